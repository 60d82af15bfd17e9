{% from "_helpers.yaml" import account, bind, role %}
{{ account("metalman-controller") }}
{% call role("metalman-controller") %}
- apiGroups: [unbounded-cloud.io]
  resources: [machines]
  verbs: [get, list, watch, update, patch]
- apiGroups: [unbounded-cloud.io]
  resources: [machines/status]
  verbs: [get, update]
- apiGroups: [unbounded-cloud.io]
  resources: [machineoperations]
  verbs: [get, list, watch, delete]
- apiGroups: [unbounded-cloud.io]
  resources: [machineoperations/status]
  verbs: [get, update, patch]
- apiGroups: [""]
  resources: [configmaps, nodes, secrets]
  verbs: [get, list, watch]
{% endcall %}
{% call role("metalman-controller", namespace) %}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, create, update]
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
- apiGroups: [""]
  resources: [serviceaccounts/token]
  resourceNames: [metalman-bootstrap]
  verbs: [create]
{% endcall %}
{% call role("metalman-controller", "kube-system") %}
- apiGroups: [""]
  resources: [services]
  resourceNames: [kube-dns]
  verbs: [get]
{% endcall %}
{% call role("metalman-controller", "kube-public") %}
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [aks-cluster-metadata, cluster-info]
  verbs: [get]
{% endcall %}
{# A machine that boots over PXE joins with a token of this account. #}
{{ account("metalman-bootstrap") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: metalman-bootstrap
  annotations: {plimsoll.dev/shared: "true"}
rules:
  - apiGroups: [unbounded-cloud.io]
    resources: [machines]
    verbs: [get, create]
  - apiGroups: [unbounded-cloud.io]
    resources: [machines/status]
    verbs: [get, update, patch]
{{ bind("metalman:bootstrap-machine", "metalman-bootstrap", "metalman-bootstrap") }}
{{ bind("metalman:node-bootstrapper", "system:node-bootstrapper", "metalman-bootstrap") }}
{{ bind("metalman:node-autoapprove-bootstrap", "system:certificates.k8s.io:certificatesigningrequests:nodeclient", "metalman-bootstrap") }}
