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

{# Gives a ClusterRole to a group. #}
{% macro bind(name, role, group) %}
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
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: {{ group }}
{% endmacro %}
