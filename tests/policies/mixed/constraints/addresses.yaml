apiVersion: constraints.gatekeeper.sh/v1beta1
kind: UniqueAddress
metadata:
  name: unique-address
spec:
  match:
    kinds: [{apiGroups: [""], kinds: [Service]}]
