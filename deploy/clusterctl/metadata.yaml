# The contract of Cluster API that each release series meets. `clusterctl upgrade` needs the
# earlier series too, so add a new one and keep the rest.
apiVersion: clusterctl.cluster.x-k8s.io/v1alpha3
kind: Metadata
releaseSeries:
  - {major: 0, minor: 1, contract: v1beta2}
