# Lets the operator audit every kind, and so lets it read every Secret. A ClusterRole for
# the kinds that a Module names under `status.audit.unaudited` gives away less.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: plimsoll-audit-all-kinds
rules:
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: plimsoll-audit-all-kinds
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: plimsoll-audit-all-kinds}
subjects:
  - {kind: ServiceAccount, name: plimsoll, namespace: plimsoll-system}
