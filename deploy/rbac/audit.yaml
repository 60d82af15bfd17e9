# Lets the operator audit the kinds that policies are usually about. Secrets, ConfigMaps and
# custom resources are left out: a ClusterRole labelled `plimsoll.dev/aggregate-to-facts` adds
# them. An audit only lists, but a module that may list a kind as a fact must get and watch it too.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: plimsoll-audit
rules:
  - apiGroups: [""]
    resources:
      - persistentvolumeclaims
      - pods
      - podtemplates
      - replicationcontrollers
      - serviceaccounts
      - services
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, replicasets, statefulsets]
    verbs: [get, list, watch]
  - apiGroups: [batch]
    resources: [cronjobs, jobs]
    verbs: [get, list, watch]
  - apiGroups: [autoscaling, networking.k8s.io, policy]
    resources: [horizontalpodautoscalers, ingresses, networkpolicies, poddisruptionbudgets]
    verbs: [get, list, watch]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterrolebindings, clusterroles, rolebindings, roles]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: plimsoll-audit
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: plimsoll-audit}
subjects:
  - {kind: ServiceAccount, name: plimsoll, namespace: plimsoll-system}
