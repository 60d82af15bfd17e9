{% set name = values.name | required("give `--name`") %}
{% if name == "cluster" %}
{{ fail("`--name` cannot be `cluster`, which is the cluster's own Site") }}
{% endif %}
{% set networks = [
  ["--cluster-node-cidr", values.clusterNodeCidrs | required("give `--cluster-node-cidr`")],
  ["--cluster-pod-cidr", values.clusterPodCidrs | required("give `--cluster-pod-cidr`")],
  ["--node-cidr", values.nodeCidrs | required("give `--node-cidr`")],
  ["--pod-cidr", values.podCidrs | required("give `--pod-cidr`")],
] %}
{% for flag, ours in networks %}
{% for other, theirs in networks[:loop.index0] %}
{% for one in ours %}
{% if theirs | map("cidr_overlaps", one) | select | list %}
{{ fail("`" ~ flag ~ "` overlaps `" ~ other ~ "`") }}
{% endif %}
{% endfor %}
{% endfor %}
{% endfor %}
{% macro labels(site) %}
unbounded-cloud.io/site: {{ site }}
net.unbounded-cloud.io/site: {{ site }}
{% endmacro %}
apiVersion: unbounded-cloud.io/v1alpha3
kind: Site
metadata:
  name: cluster
  labels: {{ labels("cluster") }}
spec:
  nodeCidrs: {{ values.clusterNodeCidrs }}
  podCidrAssignments:
    - cidrBlocks: {{ values.clusterPodCidrs }}
  components: {{ values.components | pick("machina") }}
---
apiVersion: unbounded-cloud.io/v1alpha3
kind: Site
metadata:
  name: {{ name }}
  labels: {{ labels(name) }}
spec:
  nodeCidrs: {{ values.nodeCidrs }}
  podCidrAssignments:
    - cidrBlocks: {{ values.podCidrs }}
  components: {{ values.components | pick("metalman", "storage") }}
---
apiVersion: net.unbounded-cloud.io/v1alpha1
kind: GatewayPool
metadata:
  name: gw-main
spec:
  nodeSelector: {net.unbounded-cloud.io/gateway: "true"}
{% for member in ["cluster", name] %}
---
apiVersion: net.unbounded-cloud.io/v1alpha1
kind: SiteGatewayPoolAssignment
metadata:
  name: {{ member }}
  labels: {{ labels(member) }}
spec:
  sites:
    - {{ member }}
  gatewayPools: [gw-main]
{% endfor %}
---
# `site init` makes a token like this one, unless one with these labels still works.
apiVersion: v1
kind: Secret
type: bootstrap.kubernetes.io/token
metadata:
  name: bootstrap-token
  namespace: kube-system
  labels:
    unbounded-cloud.io/site: {{ name }}
stringData:
  description: Joins nodes to the Site {{ name }}
  auth-extra-groups: system:bootstrappers:unbounded-agent-daemons
  usage-bootstrap-signing: "true"
