apiVersion: constraints.gatekeeper.sh/v1beta1
kind: AllowedRegistries
metadata:
  name: own-registry
spec:
  match:
    kinds: [{apiGroups: [""], kinds: [Pod]}]
  parameters:
    prefixes: [registry.example/]
