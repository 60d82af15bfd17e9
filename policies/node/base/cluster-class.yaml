# A Cluster that is made from a ClusterClass gives its version to the class's templates.
format: 1
documents:
  cluster-api-cluster:
    apiVersions: &versions [cluster.x-k8s.io/v1beta1, cluster.x-k8s.io/v1beta2]
    kinds: [Cluster]
    version: spec.topology.version
  cluster-api-class:
    apiVersions: *versions
    kinds: [ClusterClass]

variables:
  - name: nodePatches
    expression: >-
      document.?spec.?patches.orValue([]).filter(patch, has(patch.external) || patch.?definitions.orValue([]).exists(it,
        it.?selector.?kind.orValue('').matches('^(Kubeadm|NodeConfig)'))).map(patch, patch.?name.orValue(''))

rules:
  - name: cluster-class-patches
    scope: document
    kinds: [ClusterClass]
    when: size(variables.nodePatches) > 0
    warn: what these patches change in the nodes' configuration is not checked
    detail: variables.nodePatches
    help: check the objects that Cluster API makes from the class, as `kubectl get -o yaml` prints them
    at: document.spec.patches
