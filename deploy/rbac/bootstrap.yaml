# What the bootstrap provider needs of the operator. With this alone it can touch
# no Secret: that takes a binding of plimsoll-bootstrap-secrets, below.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: plimsoll-bootstrap
rules:
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [nodeconfigs.plimsoll.dev, nodeconfigtemplates.plimsoll.dev]
    verbs: [create, patch]
  # `patch` is for the finalizer.
  - apiGroups: [plimsoll.dev]
    resources: [nodeconfigs]
    verbs: [list, watch, patch]
  - apiGroups: [plimsoll.dev]
    resources: [nodeconfigs/status]
    verbs: [update]
  - apiGroups: [cluster.x-k8s.io]
    resources: [clusters, machines, machinepools]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: plimsoll-bootstrap
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: plimsoll-bootstrap}
subjects:
  - {kind: ServiceAccount, name: plimsoll, namespace: plimsoll-system}
---
# Bind this to the operator in each namespace that has NodeConfigs.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: plimsoll-bootstrap-secrets
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, create, update]
---
# Cluster API's controllers copy templates, and own and delete the copies.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: plimsoll-cluster-api
  labels:
    cluster.x-k8s.io/aggregate-to-manager: "true"
rules:
  - apiGroups: [plimsoll.dev]
    resources: [nodeconfigs, nodeconfigtemplates]
    verbs: [get, list, watch, create, update, patch, delete]
---
# An infrastructure provider watches a pool's NodeConfig to notice new data. Azure's takes
# this role by its label. Bind it to any other that needs it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: plimsoll-cluster-api-infrastructure
  labels:
    cluster.x-k8s.io/aggregate-to-capz-manager: "true"
rules:
  - apiGroups: [plimsoll.dev]
    resources: [nodeconfigs]
    verbs: [get, list, watch]
