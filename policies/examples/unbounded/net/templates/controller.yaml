{% from "_helpers.yaml" import config_mount, field, image, labels, log_level, pod_annotations, probes %}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: unbounded-net-controller
  labels: {{ labels("controller") }}
  annotations: {plimsoll.dev/roll-on: unbounded-net-config}
spec:
  replicas: 1
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  selector:
    matchLabels: {app.kubernetes.io/name: unbounded-net-controller}
  template:
    metadata:
      labels: {{ labels("controller") }}
      annotations:
        {{ pod_annotations(9999) }}
        prometheus.io/scheme: https
    spec:
      serviceAccountName: unbounded-net-controller
      hostNetwork: true
      securityContext: {seccompProfile: {type: RuntimeDefault}}
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - {key: node-role.kubernetes.io/control-plane, operator: Exists}
              - matchExpressions:
                  - {key: kubernetes.azure.com/mode, operator: In, values: [system]}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: unbounded-net-controller}
      tolerations:
        - {key: CriticalAddonsOnly, operator: Equal, value: "true", effect: NoSchedule}
        - {key: net.unbounded-cloud.io/gateway-node, operator: Exists, effect: NoSchedule}
        - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
        - {key: node-role.kubernetes.io/master, operator: Exists, effect: NoSchedule}
        # No node is ready until this has given it a Pod network.
        - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoSchedule}
      containers:
        - name: controller
          image: {{ image("unbounded-net-controller") }}
          imagePullPolicy: Always
          args:
            - -v=$(LOG_LEVEL)
            - --config-file=/etc/unbounded-net/config.yaml
            - --leader-elect-resource-namespace={{ namespace }}
          env:
            - {{ field("POD_NAMESPACE", "metadata.namespace") }}
            - {{ field("POD_NAME", "metadata.name") }}
            - {{ field("POD_IP", "status.podIP") }}
            - {{ field("NODE_NAME", "spec.nodeName") }}
            - {{ log_level() }}
          ports:
            - {name: https, containerPort: 9999}
          {{ probes("https", "HTTPS") }}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {cpu: "8", memory: 8Gi}
          securityContext:
            runAsUser: 65534
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {{ config_mount() }}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: config
          configMap: {name: unbounded-net-config}
        - {name: tmp, emptyDir: {}}
---
# No selector: the controller that leads publishes its own endpoint.
apiVersion: v1
kind: Service
metadata:
  name: unbounded-net-controller
  labels: {{ labels("controller") }}
spec:
  ports:
    - {name: https, port: 9999}
