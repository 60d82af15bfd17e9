# These CRDs accept any field, since the programs define them. A cluster's existing CRD is kept.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: machines.unbounded-cloud.io
  annotations: {plimsoll.dev/preserve: "true"}
spec:
  group: unbounded-cloud.io
  scope: Cluster
  names: {kind: Machine, plural: machines}
  versions:
    - name: v1alpha3
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: machineoperations.unbounded-cloud.io
  annotations: {plimsoll.dev/preserve: "true"}
spec:
  group: unbounded-cloud.io
  scope: Cluster
  names: {kind: MachineOperation, plural: machineoperations}
  versions:
    - name: v1alpha3
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: machineoperationcredentials.unbounded-cloud.io
  annotations: {plimsoll.dev/preserve: "true"}
spec:
  group: unbounded-cloud.io
  scope: Cluster
  names: {kind: MachineOperationCredential, plural: machineoperationcredentials}
  versions:
    - name: v1alpha3
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: machineconfigurations.unbounded-cloud.io
  annotations: {plimsoll.dev/preserve: "true"}
spec:
  group: unbounded-cloud.io
  scope: Cluster
  names: {kind: MachineConfiguration, plural: machineconfigurations}
  versions:
    - name: v1alpha3
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: machineconfigurationversions.unbounded-cloud.io
  annotations: {plimsoll.dev/preserve: "true"}
spec:
  group: unbounded-cloud.io
  scope: Cluster
  names: {kind: MachineConfigurationVersion, plural: machineconfigurationversions}
  versions:
    - name: v1alpha3
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
