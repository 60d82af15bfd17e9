{% from "_helpers.yaml" import account, bind, role %}
{{ account("machina-controller") }}
{% call role("machina-controller") %}
- apiGroups: [unbounded-cloud.io]
  resources: [machineconfigurations, machineconfigurationversions, machines]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [unbounded-cloud.io]
  resources: [machineconfigurations/status, machineconfigurationversions/status, machines/status]
  verbs: [get, update, patch]
- apiGroups: [unbounded-cloud.io]
  resources: [machines/finalizers]
  verbs: [update]
- apiGroups: [""]
  resources: [configmaps, services]
  verbs: [get]
- apiGroups: [""]
  resources: [nodes]
  verbs: [get, list, watch, delete]
- apiGroups: [""]
  resources: [secrets]
  verbs: [get, list, watch]
- apiGroups: [certificates.k8s.io]
  resources: [certificatesigningrequests]
  verbs: [get, list, watch, update]
- apiGroups: [certificates.k8s.io]
  resources: [certificatesigningrequests/approval]
  verbs: [update]
- apiGroups: [certificates.k8s.io]
  resources: [signers]
  resourceNames: [kubernetes.io/kube-apiserver-client]
  verbs: [approve]
{% endcall %}
{% call role("machina-controller", namespace) %}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [""]
  resources: [configmaps]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
{% endcall %}
{# For the agent on each machine, once it has a certificate. #}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: unbounded-daemon-controller-machine
rules:
  - apiGroups: [unbounded-cloud.io]
    resources: [machines]
    verbs: [get, list, watch, create]
  - apiGroups: [unbounded-cloud.io]
    resources: [machineoperations]
    verbs: [get, list, watch, delete]
  - apiGroups: [unbounded-cloud.io]
    resources: [machineoperations/status, machines/status]
    verbs: [get, update, patch]
  - apiGroups: [unbounded-cloud.io]
    resources: [machineconfigurationversions]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch]
{{ bind("unbounded-daemon-controller-machine", "unbounded-daemon-controller-machine", "unbounded-agent-daemons") }}
{# The group of the token that `site init` makes. #}
{% set joining = "system:bootstrappers:unbounded-agent-daemons" %}
{{ bind("unbounded-bootstrapper-node", "system:node-bootstrapper", joining) }}
{{ bind("unbounded-bootstrapper-node-autoapprove", "system:certificates.k8s.io:certificatesigningrequests:nodeclient", joining) }}
