# Lets the operator run a Migration. It can read every Secret and delete any namespace,
# so remove it afterwards. For a platform's own kinds, add a ClusterRole with this label.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: plimsoll-migration-run
aggregationRule:
  clusterRoleSelectors:
    - matchLabels:
        plimsoll.dev/aggregate-to-migrations: "true"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: plimsoll-migration-run
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: plimsoll-migration-run}
subjects:
  - {kind: ServiceAccount, name: plimsoll, namespace: plimsoll-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: plimsoll-migration-common
  labels:
    plimsoll.dev/aggregate-to-migrations: "true"
rules:
  - apiGroups: [""]
    resources: [namespaces, secrets]
    verbs: [get, list, create, delete]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, create, patch, delete]
  - apiGroups: ["", apps]
    resources: [daemonsets, deployments, serviceaccounts, services]
    verbs: [get, list, delete]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, delete]
  # Gates, and the audit of a namespace.
  - apiGroups: ["", apps, batch]
    resources: [cronjobs, jobs, nodes, persistentvolumeclaims, pods, replicasets, replicationcontrollers, statefulsets]
    verbs: [get, list]
  # What points into a namespace. Custom kinds are searched as far as other roles allow.
  - apiGroups: ["", networking.k8s.io, storage.k8s.io]
    resources: [ingressclasses, ingresses, persistentvolumes, storageclasses]
    verbs: [list]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [get, create]
  # Handing over, and the copies of roles that keep old Pods working meanwhile.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterrolebindings, clusterroles, rolebindings, roles]
    verbs: [get, list, create, patch, delete, bind, escalate]
  - apiGroups: [admissionregistration.k8s.io, apiregistration.k8s.io]
    resources:
      - apiservices
      - mutatingadmissionpolicies
      - mutatingadmissionpolicybindings
      - mutatingwebhookconfigurations
      - validatingadmissionpolicies
      - validatingadmissionpolicybindings
      - validatingwebhookconfigurations
    verbs: [get, list, patch]
  # The copies of guards that keep old Pods limited meanwhile.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings, validatingwebhookconfigurations]
    verbs: [create, delete]
