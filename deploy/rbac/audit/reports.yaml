# Lets the operator write the reports that `--audit-reports` asks for.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: plimsoll-audit-reports
rules:
  - apiGroups: [openreports.io]
    resources: [clusterreports, reports]
    verbs: [list, create, update, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: plimsoll-audit-reports
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: plimsoll-audit-reports}
subjects:
  - {kind: ServiceAccount, name: plimsoll, namespace: plimsoll-system}
