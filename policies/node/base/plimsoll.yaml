# Plimsoll's own resources, whose `configuration` is a document of another kind.
format: 1
documents:
  plimsoll-node-config:
    apiVersions: [plimsoll.dev/v1alpha1]
    kinds: [NodeConfig]
    version: spec.kubernetesVersion
    holds: spec.configuration
  plimsoll-node-config-template:
    apiVersions: [plimsoll.dev/v1alpha1]
    kinds: [NodeConfigTemplate]
    version: spec.template.spec.kubernetesVersion
    holds: spec.template.spec.configuration
