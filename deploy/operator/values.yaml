image:
  # No image is published: build it with `./dev dist`, push it, and name it here.
  repository: plimsoll
  # Empty for this release's version. It may end in a digest: 1.2.3@sha256:...
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Null leaves the number to an autoscaler.
replicas: 2
# Recreate stops every replica at once, and so every webhook.
strategy: RollingUpdate

# The opt-in roles, by their path in deploy/rbac/, such as sites/components.
roles: []

# Volumes by name, each mounted at /modules/NAME:
#   house-rules: {configMap: {name: house-rules}}
modules: {}

# The operator's environment, such as PLIMSOLL_SITE_KIND. Flags win over it.
config: {}
# Further flags of `plimsoll operator`.
args: []

# For a cluster whose network is itself a component. Each replica needs a node of its own.
hostNetwork: false
# "[::]" in an IPv6 cluster.
listenAddress: 0.0.0.0
ports:
  # The API server must reach it on the Pods. A private GKE cluster needs a firewall rule for
  # that, or else 10250 here, which is the kubelet's own with hostNetwork.
  webhook: 9443
  health: 8080
  # The Machine endpoint; 0 is off.
  machines: 0

resources:
  requests: {cpu: 100m, memory: 256Mi}
# A ResourceQuota for the class comes with it, without which GKE refuses the Pods.
priorityClassName: system-cluster-critical
nodeSelector:
  kubernetes.io/os: linux
  # That of the machine that built the image. Null for an index of several.
  kubernetes.io/arch: amd64
tolerations: []
affinity: {}
podLabels: {}
podAnnotations: {}
