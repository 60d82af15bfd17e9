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
  annotations: {plimsoll.dev/shared: "true"}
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
  annotations: {plimsoll.dev/shared: "true"}
rules: {{ caller() | from_yaml }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ kind }}Binding
metadata:
  name: {{ name }}
  {% if where %}
  namespace: {{ where }}
  {% endif %}
  annotations: {plimsoll.dev/shared: "true"}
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
  annotations: {plimsoll.dev/shared: "true"}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ role }}
subjects:
  - kind: ServiceAccount
    name: {{ account }}
    namespace: {{ namespace }}
{% endmacro %}

{# A node may carry either key while the older one is phased out, and terms are ORed. #}
{% macro site_affinity() %}
nodeAffinity:
  requiredDuringSchedulingIgnoredDuringExecution:
    nodeSelectorTerms:
      {% for key in ["unbounded-cloud.io/site", "net.unbounded-cloud.io/site"] %}
      - matchExpressions:
          - key: {{ key }}
            operator: In
            values:
              - {{ site.metadata.name }}
      {% endfor %}
{% endmacro %}

{% macro selector(name) %}
app.kubernetes.io/name: {{ name }}
app.kubernetes.io/component: metalman
<<: {app: unbounded-pxe}
unbounded-cloud.io/site: {{ site.metadata.name }}
{% endmacro %}

{# The older key stays out of selectors, which could never drop it. #}
{% macro labels(name) %}
{{ selector(name) }}
net.unbounded-cloud.io/site: {{ site.metadata.name }}
{% endmacro %}
