apiVersion: test.gatekeeper.sh/v1alpha1
kind: Suite
metadata:
  name: services
tests:
  - name: addresses
    template: ../templates/addresses.yaml
    constraint: ../constraints/addresses.yaml
    cases:
      - name: alone
        object: objects/new.yaml
        assertions: [{violations: no}]
      - name: taken
        object: objects/new.yaml
        inventory: [objects/old.yaml]
        assertions: [{violations: 1, message: "^Service o.d "}, {violations: no, message: container}]
      - {name: later, skip: true}
