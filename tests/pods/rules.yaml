# It reads the Namespace, so each verdict needs a fact.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: reserved-key
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE]}
    namespaceSelector:
      matchExpressions: [{key: reserves, operator: Exists}]
  validations:
    - expression: "!(namespaceObject.metadata.labels.reserves in object.data)"
      message: the key is reserved
