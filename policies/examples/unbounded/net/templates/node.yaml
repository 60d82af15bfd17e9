{% from "_helpers.yaml" import config_mount, field, image, labels, log_level, pod_annotations, probes %}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: unbounded-net-node
  labels: {{ labels("node") }}
  annotations: {plimsoll.dev/roll-on: unbounded-net-config}
spec:
  updateStrategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 100%}
  selector:
    matchLabels: {app.kubernetes.io/name: unbounded-net-node}
  template:
    metadata:
      labels: {{ labels("node") }}
      annotations: {{ pod_annotations(9998) }}
    spec:
      serviceAccountName: unbounded-net-node
      hostNetwork: true
      hostPID: true
      priorityClassName: system-node-critical
      securityContext: {seccompProfile: {type: RuntimeDefault}}
      tolerations:
        - operator: Exists
      initContainers:
        - name: install-cni-plugins
          image: {{ image("unbounded-net-node") }}
          imagePullPolicy: Always
          command: [/usr/local/bin/node-agent-init.sh]
          securityContext: {privileged: true, allowPrivilegeEscalation: true, runAsUser: 0}
          volumeMounts:
            - {name: cni-bin, mountPath: /host/opt/cni/bin}
      containers:
        - name: node
          image: {{ image("unbounded-net-node") }}
          imagePullPolicy: Always
          args: [-v=$(LOG_LEVEL), --config-file=/etc/unbounded-net/config.yaml]
          env:
            - {{ field("POD_NAMESPACE", "metadata.namespace") }}
            - {{ field("NODE_NAME", "spec.nodeName") }}
            - {{ log_level() }}
          ports:
            - {name: health, containerPort: 9998}
            - {name: healthcheck, containerPort: 9997, protocol: UDP}
          {{ probes("health", "HTTP") }}
          resources:
            requests: {cpu: 100m, memory: 64Mi}
          securityContext: {privileged: true, allowPrivilegeEscalation: true, runAsUser: 0, readOnlyRootFilesystem: true}
          volumeMounts:
            - {{ config_mount() }}
            - {name: ca, mountPath: /var/run/secrets/unbounded-net, readOnly: true}
            - {name: cni-conf, mountPath: /host/etc/cni/net.d}
            - {name: iproute2, mountPath: /etc/iproute2}
            - {name: wireguard, mountPath: /host/etc/wireguard}
            - {name: tmp, mountPath: /tmp}
            - {name: var-tmp, mountPath: /var/tmp}
      volumes:
        - name: config
          configMap: {name: unbounded-net-config}
        # It does not exist until the controller has started.
        - name: ca
          configMap: {name: unbounded-net-serving-ca, optional: true}
        - name: cni-bin
          hostPath: {path: /opt/cni/bin, type: DirectoryOrCreate}
        - name: cni-conf
          hostPath: {path: /etc/cni/net.d, type: DirectoryOrCreate}
        - name: iproute2
          hostPath: {path: /etc/iproute2, type: DirectoryOrCreate}
        - name: wireguard
          hostPath: {path: /etc/wireguard, type: DirectoryOrCreate}
        - {name: tmp, emptyDir: {}}
        - {name: var-tmp, emptyDir: {}}
