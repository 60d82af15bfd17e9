# These CRDs accept any field, since the programs define them. A cluster's existing CRD is kept.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sitenodeslices.net.unbounded-cloud.io
  annotations: {plimsoll.dev/preserve: "true"}
spec:
  group: net.unbounded-cloud.io
  scope: Cluster
  names: {kind: SiteNodeSlice, plural: sitenodeslices}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sitepeerings.net.unbounded-cloud.io
  annotations: {plimsoll.dev/preserve: "true"}
spec:
  group: net.unbounded-cloud.io
  scope: Cluster
  names: {kind: SitePeering, plural: sitepeerings}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gatewaypools.net.unbounded-cloud.io
  annotations: {plimsoll.dev/preserve: "true"}
spec:
  group: net.unbounded-cloud.io
  scope: Cluster
  names: {kind: GatewayPool, plural: gatewaypools}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gatewaypoolnodes.net.unbounded-cloud.io
  annotations: {plimsoll.dev/preserve: "true"}
spec:
  group: net.unbounded-cloud.io
  scope: Cluster
  names: {kind: GatewayPoolNode, plural: gatewaypoolnodes}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gatewaypoolpeerings.net.unbounded-cloud.io
  annotations: {plimsoll.dev/preserve: "true"}
spec:
  group: net.unbounded-cloud.io
  scope: Cluster
  names: {kind: GatewayPoolPeering, plural: gatewaypoolpeerings}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sitegatewaypoolassignments.net.unbounded-cloud.io
  annotations: {plimsoll.dev/preserve: "true"}
spec:
  group: net.unbounded-cloud.io
  scope: Cluster
  names: {kind: SiteGatewayPoolAssignment, plural: sitegatewaypoolassignments}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
