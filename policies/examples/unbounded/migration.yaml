# From `unbounded-kube` and `unbounded-net` into one namespace, and from legacy Sites to new ones.
apiVersion: plimsoll.dev/v1alpha1
kind: Migration
metadata:
  name: unbounded
spec:
  namespace: unbounded-system
  legacy:
    namespaces: [unbounded-kube, unbounded-net]
    definitions: [sites.net.unbounded-cloud.io]

  translate:
    source: {file: /modules/legacy}
    inputs:
      - {name: sites, apiVersion: net.unbounded-cloud.io/v1alpha1, kind: Site}
      - {name: deployments, apiVersion: apps/v1, kind: Deployment}
      - {name: daemonSets, apiVersion: apps/v1, kind: DaemonSet}
    # They are inferred from workloads that the migration goes on to delete.
    ignore: [spec.components]

  copy:
    skip:
      - {kind: Secret, type: helm.sh/release.v1}
      # The new controller makes its own, for its new address.
      - {kind: Secret, name: unbounded-net-serving-cert}
      - {kind: ConfigMap, name: unbounded-net-serving-ca}

  repoint:
    - apiVersion: unbounded-cloud.io/v1alpha3
      kind: Machine
      field: spec.pxe.redfish.passwordRef
      to: Secret
      optional: true
    - apiVersion: unbounded-cloud.io/v1alpha3
      kind: Machine
      field: spec.pxe.pullSecretRef
      to: Secret
      optional: true
    - apiVersion: unbounded-cloud.io/v1alpha3
      kind: Machine
      field: spec.pxe.netbootPullSecretRef
      to: Secret
      optional: true
    - apiVersion: unbounded-cloud.io/v1alpha3
      kind: Machine
      field: spec.ssh.privateKeyRef
      to: Secret
      optional: true
    - apiVersion: unbounded-cloud.io/v1alpha3
      kind: Machine
      field: spec.ssh.bastion.privateKeyRef
      to: Secret
      optional: true
    - apiVersion: unbounded-cloud.io/v1alpha3
      kind: MachineOperationCredential
      field: spec.auth.secretRef
      to: Secret
      optional: true
    - apiVersion: unbounded-cloud.io/v1alpha3
      kind: Machine
      field: spec.pxe.cloudInit.userDataConfigMapRef
      to: ConfigMap

  components:
    - name: machina
      namespace: unbounded-kube
      selectors:
        - {app: machina-controller}
      config:
        name: machina-config
        keep: [config.yaml/apiServerEndpoint]
      handOver:
        - {apiVersion: &rbac rbac.authorization.k8s.io/v1, kind: ClusterRole, names: &machina [machina-controller, unbounded-daemon-controller-machine]}
        - {apiVersion: *rbac, kind: ClusterRoleBinding, names: *machina}
        - {apiVersion: *rbac, kind: ClusterRoleBinding, names: [unbounded-bootstrapper-node, unbounded-bootstrapper-node-autoapprove]}
      gate:
        - {kind: Deployment, name: machina-controller}

    - name: metalman
      namespace: unbounded-kube
      selectors:
        - {app: unbounded-pxe}
        - {app.kubernetes.io/name: metalman-controller}
      forEach: {apiVersion: unbounded-cloud.io/v1alpha3, kind: Site, when: spec.components.metalman.enabled}
      handOver:
        - {apiVersion: *rbac, kind: ClusterRole, names: [metalman-controller, metalman-bootstrap]}
        - {apiVersion: *rbac, kind: ClusterRoleBinding, names: &metalman [metalman-controller]}
        - {apiVersion: *rbac, kind: ClusterRoleBinding, names: ["metalman:bootstrap-machine", "metalman:node-bootstrapper", "metalman:node-autoapprove-bootstrap"]}
        - {apiVersion: *rbac, kind: Role, namespace: kube-system, names: *metalman}
        - {apiVersion: *rbac, kind: RoleBinding, namespace: kube-system, names: *metalman}
        - {apiVersion: *rbac, kind: Role, namespace: kube-public, names: *metalman}
        - {apiVersion: *rbac, kind: RoleBinding, namespace: kube-public, names: *metalman}
      gate:
        # It cannot be ready while the old one holds its host ports.
        - {kind: Deployment, name: metalman-controller-$(name), state: Exists}

    - name: storage
      namespace: unbounded-kube
      selectors:
        - {app.kubernetes.io/name: unbounded-storage-supervisor}
      forEach: {apiVersion: unbounded-cloud.io/v1alpha3, kind: Site, when: spec.components.storage.enabled}
      config:
        name: unbounded-storage-config
        to: unbounded-storage-config-$(name)
      handOver:
        - {apiVersion: *rbac, kind: ClusterRole, names: [unbounded-storage-supervisor]}
        - {apiVersion: *rbac, kind: ClusterRoleBinding, names: [unbounded-storage-supervisor]}
      gate:
        - {kind: DaemonSet, name: unbounded-storage-supervisor-$(name), nodeCidrs: spec.nodeCidrs}

    - name: net
      namespace: unbounded-net
      selectors:
        - {app.kubernetes.io/name: unbounded-net-controller}
        - {app.kubernetes.io/name: unbounded-net-node}
        - {app.kubernetes.io/name: unbounded-net-kube-proxy}
      config:
        name: unbounded-net-config
      handOver:
        - {apiVersion: *rbac, kind: ClusterRole, names: [unbounded-net-controller, unbounded-net-node, unbounded-net-status-viewer]}
        - {apiVersion: *rbac, kind: ClusterRoleBinding, names: [unbounded-net-controller, unbounded-net-node, unbounded-net-kube-proxy]}
        - {apiVersion: *rbac, kind: Role, namespace: kube-system, names: [unbounded-net-controller]}
        - {apiVersion: *rbac, kind: RoleBinding, namespace: kube-system, names: [unbounded-net-controller]}
        - {apiVersion: &admission admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, names: [unbounded-net-validating-webhook]}
        - {apiVersion: *admission, kind: MutatingWebhookConfiguration, names: [unbounded-net-mutating-webhook]}
        - {apiVersion: *admission, kind: ValidatingAdmissionPolicy, names: &policies [unbounded-net-create-restriction, unbounded-net-node-field-restriction]}
        - {apiVersion: *admission, kind: ValidatingAdmissionPolicyBinding, names: *policies}
        - {apiVersion: apiregistration.k8s.io/v1, kind: APIService, names: [v1alpha1.status.net.unbounded-cloud.io]}
      gate:
        # Both hold host ports, so the network has a brief gap.
        - {kind: Deployment, name: unbounded-net-controller, state: Exists}
        - {kind: DaemonSet, name: unbounded-net-node, state: Exists}

  cleanUp:
    gate:
      - {kind: Deployment, name: unbounded-net-controller}
    dependents:
      - apiVersion: net.unbounded-cloud.io/v1alpha1
        kind: SiteNodeSlice
        owner: {apiVersion: unbounded-cloud.io/v1alpha3, kind: Site}
        ownerName: siteName
    finalizers: [net.unbounded-cloud.io/protection]
