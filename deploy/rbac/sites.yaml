# What the operator needs to follow Sites. It lets no component apply anything:
# for that, see sites/components.yaml.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: plimsoll-sites
rules:
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [sites.plimsoll.dev, inventories.plimsoll.dev]
    verbs: [create, patch]
  # To notice that one of the operator's own is damaged.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [list, watch]
  - apiGroups: [plimsoll.dev]
    resources: [sites]
    verbs: [get, list, watch]
  - apiGroups: [plimsoll.dev]
    resources: [sites/status]
    verbs: [patch]
  - apiGroups: [plimsoll.dev]
    resources: [inventories]
    verbs: [get, list, watch, create, patch, delete]
  # The API server's endpoint.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [cluster-info]
    verbs: [get]
  # Whether a component's webhook has a backend.
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: plimsoll-sites
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: plimsoll-sites}
subjects:
  - {kind: ServiceAccount, name: plimsoll, namespace: plimsoll-system}
---
# Each release of a chart has a Secret, with its seed and the progress of its hooks.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: plimsoll-sites
  namespace: plimsoll-system
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: plimsoll-sites
  namespace: plimsoll-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: plimsoll-sites}
subjects:
  - {kind: ServiceAccount, name: plimsoll, namespace: plimsoll-system}
---
# What components may be granted to apply: every ClusterRole that has this label.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: plimsoll-components
aggregationRule:
  clusterRoleSelectors:
    - matchLabels:
        plimsoll.dev/aggregate-to-components: "true"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: plimsoll-components
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: plimsoll-components}
subjects:
  - {kind: ServiceAccount, name: plimsoll, namespace: plimsoll-system}
