{% macro service() %}
name: unbounded-net-controller
namespace: {{ namespace }}
port: 9999
{% endmacro %}
{% set ca = {"plimsoll.dev/ca-from": "ConfigMap/unbounded-net-serving-ca/ca.crt"} %}
{% if values.register %}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: unbounded-net-validating-webhook
  annotations: {{ ca }}
webhooks:
  - name: validate.net.unbounded-cloud.io
    clientConfig:
      service:
        {{ service() }}
        path: /validate
    rules:
      - {apiGroups: [unbounded-cloud.io], apiVersions: [v1alpha3], resources: [sites], operations: [CREATE, UPDATE]}
      - apiGroups: [net.unbounded-cloud.io]
        apiVersions: [v1alpha1]
        resources: [gatewaypoolpeerings, gatewaypools, sitegatewaypoolassignments, sitepeerings]
        operations: [CREATE, UPDATE]
    failurePolicy: Ignore
    timeoutSeconds: 5
    sideEffects: None
    admissionReviewVersions: [v1]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: unbounded-net-mutating-webhook
  annotations: {{ ca }}
webhooks:
  - name: nodes.unbounded-cloud.io
    clientConfig:
      service:
        {{ service() }}
        path: /mutate-nodes
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [nodes], operations: [CREATE]}
    failurePolicy: Ignore
    timeoutSeconds: 5
    sideEffects: None
    admissionReviewVersions: [v1]
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1alpha1.status.net.unbounded-cloud.io
  annotations: {{ ca }}
spec:
  group: status.net.unbounded-cloud.io
  version: v1alpha1
  groupPriorityMinimum: 1000
  versionPriority: 100
  service: {{ service() }}
{% endif %}
