{# A version may name a branch, and a tag cannot hold its `/`. #}
{% macro image(name) %}
"{{ values.registry }}/{{ name }}:{{ values.version | default(module.version) | replace("/", "-") }}"
{% endmacro %}

{% macro field(name, path) %}
name: {{ name }}
valueFrom:
  fieldRef:
    fieldPath: {{ path }}
{% endmacro %}

{% macro account(name) %}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ name }}
  namespace: {{ namespace }}
{% endmacro %}

{# A Role in `where`, or else a ClusterRole, bound to the account of the same name. #}
{% macro role(name, where=none) %}
{% set kind = "Role" if where else "ClusterRole" %}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ kind }}
metadata:
  name: {{ name }}
  {% if where %}
  namespace: {{ where }}
  {% endif %}
rules: {{ caller() | from_yaml }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ kind }}Binding
metadata:
  name: {{ name }}
  {% if where %}
  namespace: {{ where }}
  {% endif %}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ kind }}
  name: {{ name }}
subjects:
  - kind: ServiceAccount
    name: {{ name }}
    namespace: {{ namespace }}
{% endmacro %}

{# Gives a ClusterRole to an account. #}
{% macro bind(name, role, account) %}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ name }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ role }}
subjects:
  - kind: ServiceAccount
    name: {{ account }}
    namespace: {{ namespace }}
{% endmacro %}

{% macro labels(part) %}
app.kubernetes.io/name: unbounded-net-{{ part }}
app.kubernetes.io/component: {{ part }}
{% endmacro %}

{% macro pod_annotations(port) %}
kubernetes.azure.com/set-kube-service-host-fqdn: "true"
prometheus.io/scrape: "true"
prometheus.io/path: /metrics
prometheus.io/port: "{{ port }}"
{% endmacro %}

{% macro log_level() %}
name: LOG_LEVEL
valueFrom:
  configMapKeyRef: {name: unbounded-net-config, key: LOG_LEVEL}
{% endmacro %}

{% macro config_mount() %}
{name: config, mountPath: /etc/unbounded-net/config.yaml, subPath: config.yaml, readOnly: true}
{% endmacro %}

{% macro probes(port, scheme) %}
{% for probe, path, delay, period in [["liveness", "/healthz", 10, 15], ["readiness", "/readyz", 5, 5]] %}
{{ probe }}Probe:
  httpGet:
    path: {{ path }}
    port: {{ port }}
    scheme: {{ scheme }}
  initialDelaySeconds: {{ delay }}
  periodSeconds: {{ period }}
  timeoutSeconds: 5
{% endfor %}
{% endmacro %}
