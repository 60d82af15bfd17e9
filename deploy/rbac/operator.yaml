# The operator's identity, and everything that it may do. The end-to-end tests
# run it under exactly these roles.
apiVersion: v1
kind: Namespace
metadata:
  name: plimsoll-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: plimsoll
  namespace: plimsoll-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: plimsoll
rules:
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [modules.plimsoll.dev, blobs.plimsoll.dev]
    verbs: [create, patch]
  # It patches a Module only to remove a rollback's annotation.
  - apiGroups: [plimsoll.dev]
    resources: [modules]
    verbs: [get, list, watch, patch]
  - apiGroups: [plimsoll.dev]
    resources: [blobs]
    verbs: [get, list, watch, create, delete]
  - apiGroups: [plimsoll.dev]
    resources: [modules/status]
    verbs: [update]
  # Each Module has configurations of its own, so their names are not known here.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
    verbs: [list, watch, create, update, delete]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  # Those about a cluster-scoped object, such as a Module, are in the namespace `default`.
  - apiGroups: ["", events.k8s.io]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: plimsoll
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: plimsoll}
subjects:
  - {kind: ServiceAccount, name: plimsoll, namespace: plimsoll-system}
---
# What modules may be granted to read: every ClusterRole that has this label.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: plimsoll-facts
aggregationRule:
  clusterRoleSelectors:
    - matchLabels:
        plimsoll.dev/aggregate-to-facts: "true"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: plimsoll-facts
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: plimsoll-facts}
subjects:
  - {kind: ServiceAccount, name: plimsoll, namespace: plimsoll-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: plimsoll
  namespace: plimsoll-system
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [plimsoll-webhook-tls]
    verbs: [get, list, watch, update]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [plimsoll-operator]
    verbs: [get, update]
  # RBAC cannot limit a create request by name, and Modules name their own pull secrets.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create, get]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: plimsoll
  namespace: plimsoll-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: plimsoll}
subjects:
  - {kind: ServiceAccount, name: plimsoll, namespace: plimsoll-system}
