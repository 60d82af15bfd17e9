apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata:
  name: uniqueaddress
spec:
  crd:
    spec:
      names: {kind: UniqueAddress}
  targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        package addresses

        violation[{"msg": msg}] {
          other := data.inventory.namespace[_]["v1"]["Service"][name]
          name != input.review.object.metadata.name
          other.spec.externalName == input.review.object.spec.externalName
          msg := sprintf("Service %v has that address", [name])
        }
