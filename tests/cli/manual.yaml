# The files that the manual's commands name. A key lists files with the same content.
pods.yaml manifests/pods.yaml app.yaml before.yaml: |
  apiVersion: v1
  kind: Pod
  metadata:
    name: good
  spec:
    containers:
      - name: app
        image: app:1
  ---
  apiVersion: v1
  kind: Pod
  metadata: {name: bad}
  spec: {containers: [{name: app, image: "app:latest"}]}
pod.yaml: |
  {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: app, image: "app:1"}]}}
policy.yaml policies.yaml no-latest.yaml kubescape/policies.yaml: |
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata: {name: no-latest}
  spec:
    matchConstraints:
      resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
    validations:
      - {expression: "object.spec.containers.all(c, !c.image.endsWith(':latest'))", message: images must be pinned}
kubescape/bindings.yaml: |
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata: {name: no-latest}
  spec: {policyName: no-latest, validationActions: [Deny]}
request.yaml: |
  apiVersion: certificates.k8s.io/v1
  kind: CertificateSigningRequest
  metadata: {name: csr-1}
  spec:
    signerName: example.com/nodes
    username: system:node:a
    groups: [system:nodes]
    usages: [digital signature, client auth]
    request: bm8gcmVxdWVzdA==
oslo.yaml: |
  {apiVersion: plimsoll.dev/v1alpha1, kind: Site, metadata: {name: oslo}, spec: {components: {modules: {enabled: true}}}}
kubelet.yaml: |
  {apiVersion: kubelet.config.k8s.io/v1beta1, kind: KubeletConfiguration, maxPods: 30}
user-data nodeconfig.yaml: |
  apiVersion: node.eks.aws/v1alpha1
  kind: NodeConfig
  spec:
    cluster: {name: a, apiServerEndpoint: "https://api.example.com", certificateAuthority: Y2E=, cidr: 10.100.0.0/16}
pools/edge.yaml: |
  apiVersion: bootstrap.cluster.x-k8s.io/v1beta1
  kind: KubeadmConfigTemplate
  metadata: {name: general}
  spec:
    template:
      spec:
        joinConfiguration:
          nodeRegistration:
            kubeletExtraArgs:
              max-pods: "30"
  ---
  apiVersion: cluster.x-k8s.io/v1beta1
  kind: MachineDeployment
  metadata: {name: general}
  spec: {template: {spec: {version: v1.30.2, bootstrap: {configRef: {name: general}}}}}
  ---
  apiVersion: bootstrap.cluster.x-k8s.io/v1beta1
  kind: KubeadmConfigTemplate
  metadata: {name: gpu}
  spec:
    template:
      spec:
        joinConfiguration:
          nodeRegistration:
            kubeletExtraArgs:
              keep-terminated-pod-volumes: "false"
cluster/namespaces.yaml: |
  {apiVersion: v1, kind: Namespace, metadata: {name: default}}
token: abcdef.0123456789abcdef
config.json old.json: |
  {"version": "v1", "kubernetes_version": "1.34.3", "auth_config": {"service_principal_secret": "a"},
   "kubelet_config": {"kubelet_flags": {"--max-pods": "30"}, "enable_kubelet_config_file": true}}
new.json: |
  {"version": "v1", "kubernetes_version": "1.34.3", "auth_config": {"service_principal_secret": "b"},
   "kubelet_config": {"kubelet_flags": {"--max-pods": "50"}, "enable_kubelet_config_file": true,
     "kubelet_config_file_config": {"eviction_hard": {"pid.available": "2000"}}}}
my-chart/Chart.yaml: |
  {apiVersion: v2, name: my-chart, version: 1.2.3}
my-chart/templates/config.yaml: |
  {apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ .Release.Name }}"}}
prod.yaml: |
  replicas: 2
