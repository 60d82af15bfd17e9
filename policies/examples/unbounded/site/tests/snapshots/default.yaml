---
apiVersion: unbounded-cloud.io/v1alpha3
kind: Site
metadata:
  labels:
    net.unbounded-cloud.io/site: cluster
    unbounded-cloud.io/site: cluster
  name: cluster
spec:
  components:
    machina:
      enabled: true
  nodeCidrs:
  - 10.0.0.0/16
  podCidrAssignments:
  - cidrBlocks:
    - 10.1.0.0/16
---
apiVersion: unbounded-cloud.io/v1alpha3
kind: Site
metadata:
  labels:
    net.unbounded-cloud.io/site: edge
    unbounded-cloud.io/site: edge
  name: edge
spec:
  components:
    metalman:
      enabled: false
    storage:
      enabled: false
  nodeCidrs:
  - 10.2.0.0/16
  podCidrAssignments:
  - cidrBlocks:
    - 10.3.0.0/16
    - fd00::/48
---
apiVersion: net.unbounded-cloud.io/v1alpha1
kind: GatewayPool
metadata:
  name: gw-main
spec:
  nodeSelector:
    net.unbounded-cloud.io/gateway: "true"
---
apiVersion: net.unbounded-cloud.io/v1alpha1
kind: SiteGatewayPoolAssignment
metadata:
  labels:
    net.unbounded-cloud.io/site: cluster
    unbounded-cloud.io/site: cluster
  name: cluster
spec:
  gatewayPools:
  - gw-main
  sites:
  - cluster
---
apiVersion: net.unbounded-cloud.io/v1alpha1
kind: SiteGatewayPoolAssignment
metadata:
  labels:
    net.unbounded-cloud.io/site: edge
    unbounded-cloud.io/site: edge
  name: edge
spec:
  gatewayPools:
  - gw-main
  sites:
  - edge
---
apiVersion: v1
kind: Secret
metadata:
  labels:
    unbounded-cloud.io/site: edge
  name: bootstrap-token
  namespace: kube-system
stringData:
  auth-extra-groups: system:bootstrappers:unbounded-agent-daemons
  description: Joins nodes to the Site edge
  usage-bootstrap-signing: "true"
type: bootstrap.kubernetes.io/token
