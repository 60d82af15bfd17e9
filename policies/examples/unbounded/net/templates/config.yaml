{% set config | to_yaml %}
common:
  logLevel: {{ values.logLevel }}
controller:
  healthPort: 9999
  leaderElection:
    resourceNamespace: {{ namespace }}
    leaseDuration: 30s
    renewDeadline: 15s
  managedKubeProxy: {enabled: true}
  statusWebsocketKeepaliveInterval: 30s
  statusWsKeepaliveFailureCount: 3
node:
  healthPort: 9998
  cniConfDir: /host/etc/cni/net.d
  wireGuardDir: /host/etc/wireguard
  mtu: 0
  informerResyncPeriod: 3600s
  statusWebsocketApiserverURL: wss://$(KUBERNETES_SERVICE_HOST)/apis/status.net.unbounded-cloud.io/v1alpha1/status/nodews
{% endset %}
apiVersion: v1
kind: ConfigMap
metadata:
  name: unbounded-net-config
  annotations: {plimsoll.dev/preserve: "true"}
data:
  LOG_LEVEL: "{{ values.logLevel }}"
  config.yaml: {{ config }}
