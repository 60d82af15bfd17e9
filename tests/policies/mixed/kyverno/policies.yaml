apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata:
  name: require-team
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}
  validations:
    - expression: object.metadata.?labels.team.hasValue()
      message: the label team is required
---
apiVersion: policies.kyverno.io/v1
kind: MutatingPolicy
metadata:
  name: add-subdomain
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
  mutations:
    - patchType: ApplyConfiguration
      applyConfiguration:
        expression: "Object{spec: Object.spec{subdomain: 'shared'}}"
---
apiVersion: policies.kyverno.io/v1
kind: PolicyException
metadata:
  name: legacy
  namespace: default
spec:
  policyRefs: [{name: require-team, kind: ValidatingPolicy}]
  matchConditions:
    - {name: by-name, expression: "object.metadata.name == 'legacy'"}
