# For the built-in module `kubelet-serving`.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: plimsoll-kubelet-serving
rules:
  # Denying needs this too. Monitor mode does not.
  - apiGroups: [certificates.k8s.io]
    resources: [signers]
    resourceNames: [kubernetes.io/kubelet-serving]
    verbs: [approve]
  # To tell whose names and addresses a request has.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: plimsoll-kubelet-serving
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: plimsoll-kubelet-serving}
subjects:
  - {kind: ServiceAccount, name: plimsoll, namespace: plimsoll-system}
