{% set prefix = "system:serviceaccount:" ~ namespace ~ ":unbounded-net-" %}
{% macro restrict(name, parts) %}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ name }}
spec:
  matchConditions:
    - name: by-net
      expression: "request.userInfo.username in [{% for part in parts %}'{{ prefix }}{{ part }}'{{ ", " if not loop.last else "" }}{% endfor %}]"
  <<: {{ caller() | from_yaml }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ name }}
spec:
  policyName: {{ name }}
  validationActions: [Deny]
{% endmacro %}
{# RBAC cannot limit a create request by name, or a patch by field. #}
{% call restrict("unbounded-net-create-restriction", ["controller"]) %}
matchConstraints:
  resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: [configmaps, endpoints, secrets], operations: [CREATE]}
    - {apiGroups: [discovery.k8s.io], apiVersions: [v1], resources: [endpointslices], operations: [CREATE]}
validations:
  - expression: >-
      object.metadata.name == {
        'configmaps': 'unbounded-net-serving-ca', 'secrets': 'unbounded-net-serving-cert',
        'endpoints': 'unbounded-net-controller', 'endpointslices': 'unbounded-net-controller'
      }[request.resource.resource]
    message: the controller may create only its own certificate, CA and endpoints
{% endcall %}
{% call restrict("unbounded-net-node-field-restriction", ["controller", "node"]) %}
matchConstraints:
  resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: [nodes], operations: [UPDATE]}
# Each is a map before the update and after it.
variables:
  - {name: labels, expression: "[oldObject, object].map(node, node.metadata.?labels.orValue({}))"}
  - {name: annotations, expression: "[oldObject, object].map(node, node.metadata.?annotations.orValue({}))"}
  - {name: spec, expression: "[dyn(oldObject.spec), dyn(object.spec)]"}
validations:
  # Both site labels pass: the current one, and the older one under net.unbounded-cloud.io/.
  - expression: >-
      variables.labels.all(side, side.all(key,
        key == 'unbounded-cloud.io/site' || key.startsWith('net.unbounded-cloud.io/')
        || variables.labels[0][?key] == variables.labels[1][?key]))
    message: net may change only its own labels
  - expression: >-
      variables.annotations.all(side, side.all(key,
        key.startsWith('net.unbounded-cloud.io/')
        || variables.annotations[0][?key] == variables.annotations[1][?key]))
    message: net may change only its own annotations
  - expression: >-
      request.userInfo.username.endsWith(':unbounded-net-controller')
      || variables.annotations[0][?'net.unbounded-cloud.io/wireguard-port']
      == variables.annotations[1][?'net.unbounded-cloud.io/wireguard-port']
    message: only the controller assigns a WireGuard port
  - expression: >-
      variables.spec.all(side, side.all(key,
        key == 'podCIDR' || key == 'podCIDRs' || variables.spec[0][?key] == variables.spec[1][?key]))
    message: net may change only the Pod CIDRs in a node's spec
  - expression: oldObject.?status == object.?status
    message: a node's status is not for net to change
{% endcall %}
