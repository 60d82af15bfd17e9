apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: unique-hosts
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [networking.k8s.io], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [ingresses]}
  variables:
    - name: hosts
      expression: object.spec.?rules.orValue([]).filter(rule, has(rule.host)).map(rule, rule.host)
    - name: others
      expression: cluster.find('networking.k8s.io/v1', 'Ingress', '', 'spec.rules.host', variables.hosts)
  validations:
    - expression: size(variables.others) == 0
      messageExpression: "'the host belongs to Ingress ' + variables.others[0].metadata.name"
