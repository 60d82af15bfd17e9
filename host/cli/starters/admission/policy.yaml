# An ordinary ValidatingAdmissionPolicy. Add more here, or in any other YAML file.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: require-team-label
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [apps]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [deployments, statefulsets, daemonsets]
  # An object that is older than the policy must be able to lose its finalizers, or it could never
  # be deleted. So an update counts only if it changes the labels or the spec.
  matchConditions:
    - name: changes-the-workload
      expression: >-
        oldObject == null ||
        object.metadata.?labels != oldObject.metadata.?labels || object.?spec != oldObject.?spec
  validations:
    - expression: object.metadata.?labels.?team.orValue('') != ''
      message: every workload needs a `team` label
