apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata:
  name: allowedregistries
spec:
  crd:
    spec:
      names: {kind: AllowedRegistries}
      validation:
        openAPIV3Schema:
          type: object
          properties:
            prefixes: {type: array, items: {type: string}}
  targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        package registries

        import data.lib.pods

        violation[{"msg": msg}] {
          pods.containers[container]
          not strings.any_prefix_match(container.image, input.parameters.prefixes)
          msg := sprintf("container %q is not from %v", [container.name, input.parameters.prefixes])
        }
      libs:
        - |
          package lib.pods

          containers[c] { c := input.review.object.spec.containers[_] }
          containers[c] { c := input.review.object.spec.initContainers[_] }
