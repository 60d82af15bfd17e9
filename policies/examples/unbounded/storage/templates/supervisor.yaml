{% from "_helpers.yaml" import field, image, labels, selector, site_affinity %}
{% set config = "unbounded-storage-config-" ~ site.metadata.name %}
{# `run` asks this address for the node's devices. #}
{% set defaults | to_yaml %}
startup:
  metrics: {addr: "127.0.0.1:9100"}
{% endset %}
{% macro container(command) %}
name: {{ command }}
image: {{ image("unbounded-storage-supervisor") }}
imagePullPolicy: Always
args:
  - {{ command }}
securityContext: {privileged: true, allowPrivilegeEscalation: true, runAsUser: 0}
{% endmacro %}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ config }}
  labels: {{ labels("unbounded-storage-supervisor") }}
  annotations: {plimsoll.dev/preserve: "true"}
data:
  config.yaml: {{ defaults }}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: unbounded-storage-supervisor-{{ site.metadata.name }}
  labels: {{ labels("unbounded-storage-supervisor") }}
  annotations:
    plimsoll.dev/roll-on: {{ config }}
spec:
  updateStrategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 100%}
  selector:
    matchLabels: {{ selector("unbounded-storage-supervisor") }}
  template:
    metadata:
      labels: {{ labels("unbounded-storage-supervisor") }}
    spec:
      serviceAccountName: unbounded-storage-supervisor
      hostPID: true
      priorityClassName: system-node-critical
      securityContext: {seccompProfile: {type: RuntimeDefault}}
      affinity: {{ site_affinity() }}
      tolerations:
        - operator: Exists
      initContainers:
        - <<: {{ container("install") | from_yaml }}
          env:
            - {name: HOST_ROOT, value: /}
            - {name: SYSTEMCTL, value: nsenter -t 1 -m -u -i -n -p systemctl}
          volumeMounts:
            - {name: programs, mountPath: /opt/unbounded-storage}
            - {name: units, mountPath: /etc/systemd/system}
      containers:
        - <<: {{ container("run") | from_yaml }}
          env:
            - {{ field("POD_NAMESPACE", "metadata.namespace") }}
            - {{ field("NODE_NAME", "spec.nodeName") }}
            - {name: STORAGE_DEVICE_INVENTORY_URL, value: "http://127.0.0.1:9100/inventory"}
          resources:
            requests: {cpu: 100m, memory: 64Mi}
          volumeMounts:
            - {name: source, mountPath: /etc/unbounded-storage-source, readOnly: true}
            - {name: config, mountPath: /etc/unbounded-storage}
      volumes:
        - name: source
          configMap:
            name: {{ config }}
        - name: programs
          hostPath: {path: /opt/unbounded-storage, type: DirectoryOrCreate}
        - name: units
          hostPath: {path: /etc/systemd/system, type: Directory}
        - name: config
          hostPath: {path: /etc/unbounded-storage, type: DirectoryOrCreate}
