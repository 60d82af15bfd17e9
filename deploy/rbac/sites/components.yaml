# Lets the operator apply the kinds that components usually have. With `escalate` and
# `bind` that is as much as an administrator may do, so take out what yours do not need.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: plimsoll-components-common
  labels:
    plimsoll.dev/aggregate-to-components: "true"
rules:
  - apiGroups: [""]
    resources:
      - configmaps
      - namespaces
      - persistentvolumeclaims
      - pods
      - secrets
      - serviceaccounts
      - services
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, statefulsets]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [batch]
    resources: [cronjobs, jobs]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [autoscaling, networking.k8s.io, policy, scheduling.k8s.io]
    resources:
      - horizontalpodautoscalers
      - ingressclasses
      - ingresses
      - networkpolicies
      - poddisruptionbudgets
      - priorityclasses
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterrolebindings, clusterroles, rolebindings, roles]
    verbs: [get, list, watch, create, patch, delete]
  # A component's roles have rights that the operator itself lacks.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles, roles]
    verbs: [bind, escalate]
  - apiGroups: [apiextensions.k8s.io, apiregistration.k8s.io]
    resources: [apiservices, customresourcedefinitions]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [admissionregistration.k8s.io]
    resources:
      - mutatingwebhookconfigurations
      - validatingadmissionpolicies
      - validatingadmissionpolicybindings
      - validatingwebhookconfigurations
    verbs: [get, list, watch, create, patch, delete]
  # To see what still points at an object before it is pruned.
  - apiGroups: ["", admissionregistration.k8s.io, storage.k8s.io]
    resources:
      - mutatingadmissionpolicies
      - mutatingadmissionpolicybindings
      - persistentvolumes
      - storageclasses
    verbs: [list]
