{% from "_helpers.yaml" import field, image %}
{% set config | to_yaml %}
apiServerEndpoint: {{ cluster.apiServerEndpoint | required("give `--api-server-endpoint`") }}
metricsAddr: ":8080"
probeAddr: ":8081"
enableLeaderElection: false
maxConcurrentReconciles: {{ values.maxConcurrentReconciles }}
{% endset %}
apiVersion: v1
kind: ConfigMap
metadata:
  name: machina-config
  annotations:
    plimsoll.dev/preserve: "true"
    plimsoll.dev/managed-keys: config.yaml/apiServerEndpoint
data:
  config.yaml: {{ config }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: machina-controller
  labels: {app: machina-controller}
  annotations: {plimsoll.dev/roll-on: machina-config}
spec:
  replicas: 1
  selector:
    matchLabels: {app: machina-controller}
  template:
    metadata:
      labels: {app: machina-controller}
      annotations: {kubernetes.azure.com/set-kube-service-host-fqdn: "true"}
    spec:
      serviceAccountName: machina-controller
      tolerations:
        - {key: CriticalAddonsOnly, operator: Equal, value: "true", effect: NoSchedule}
        - {key: unbounded.aks.azure.com/gateway-node, operator: Equal, value: "true", effect: NoSchedule}
      containers:
        - name: machina-controller
          image: {{ image("machina") }}
          imagePullPolicy: Always
          args: [controller, --config=/etc/machina/config.yaml]
          env:
            - {{ field("POD_NAMESPACE", "metadata.namespace") }}
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: health, containerPort: 8081}
          livenessProbe: {httpGet: {path: /healthz, port: health}, initialDelaySeconds: 5, periodSeconds: 10}
          readinessProbe: {httpGet: {path: /readyz, port: health}, initialDelaySeconds: 3, periodSeconds: 5}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {cpu: 500m, memory: 256Mi}
          volumeMounts:
            - {name: config, mountPath: /etc/machina/config.yaml, subPath: config.yaml, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: config
          configMap: {name: machina-config}
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: machina-controller
  labels: {app: machina-controller}
spec:
  selector: {app: machina-controller}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
