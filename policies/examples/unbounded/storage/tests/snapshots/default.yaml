---
apiVersion: v1
kind: ServiceAccount
metadata:
  annotations:
    plimsoll.dev/shared: "true"
  name: unbounded-storage-supervisor
  namespace: unbounded-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  annotations:
    plimsoll.dev/shared: "true"
  name: unbounded-storage-supervisor
rules:
- apiGroups:
  - ""
  resources:
  - nodes
  verbs:
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  annotations:
    plimsoll.dev/shared: "true"
  name: unbounded-storage-supervisor
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: unbounded-storage-supervisor
subjects:
- kind: ServiceAccount
  name: unbounded-storage-supervisor
  namespace: unbounded-system
---
apiVersion: v1
data:
  config.yaml: |
    startup:
      metrics:
        addr: "127.0.0.1:9100"
kind: ConfigMap
metadata:
  annotations:
    plimsoll.dev/preserve: "true"
  labels:
    app.kubernetes.io/component: storage
    app.kubernetes.io/name: unbounded-storage-supervisor
    net.unbounded-cloud.io/site: edge
    unbounded-cloud.io/site: edge
  name: unbounded-storage-config-edge
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  annotations:
    plimsoll.dev/roll-on: unbounded-storage-config-edge
  labels:
    app.kubernetes.io/component: storage
    app.kubernetes.io/name: unbounded-storage-supervisor
    net.unbounded-cloud.io/site: edge
    unbounded-cloud.io/site: edge
  name: unbounded-storage-supervisor-edge
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: unbounded-storage-supervisor
      unbounded-cloud.io/site: edge
  template:
    metadata:
      labels:
        app.kubernetes.io/component: storage
        app.kubernetes.io/name: unbounded-storage-supervisor
        net.unbounded-cloud.io/site: edge
        unbounded-cloud.io/site: edge
    spec:
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - key: unbounded-cloud.io/site
                operator: In
                values:
                - edge
            - matchExpressions:
              - key: net.unbounded-cloud.io/site
                operator: In
                values:
                - edge
      containers:
      - args:
        - run
        env:
        - name: POD_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        - name: NODE_NAME
          valueFrom:
            fieldRef:
              fieldPath: spec.nodeName
        - name: STORAGE_DEVICE_INVENTORY_URL
          value: http://127.0.0.1:9100/inventory
        image: ghcr.io/azure/unbounded-storage-supervisor:0.1.0
        imagePullPolicy: Always
        name: run
        resources:
          requests:
            cpu: 100m
            memory: 64Mi
        securityContext:
          allowPrivilegeEscalation: true
          privileged: true
          runAsUser: 0
        volumeMounts:
        - mountPath: /etc/unbounded-storage-source
          name: source
          readOnly: true
        - mountPath: /etc/unbounded-storage
          name: config
      hostPID: true
      initContainers:
      - args:
        - install
        env:
        - name: HOST_ROOT
          value: /
        - name: SYSTEMCTL
          value: nsenter -t 1 -m -u -i -n -p systemctl
        image: ghcr.io/azure/unbounded-storage-supervisor:0.1.0
        imagePullPolicy: Always
        name: install
        securityContext:
          allowPrivilegeEscalation: true
          privileged: true
          runAsUser: 0
        volumeMounts:
        - mountPath: /opt/unbounded-storage
          name: programs
        - mountPath: /etc/systemd/system
          name: units
      priorityClassName: system-node-critical
      securityContext:
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: unbounded-storage-supervisor
      tolerations:
      - operator: Exists
      volumes:
      - configMap:
          name: unbounded-storage-config-edge
        name: source
      - hostPath:
          path: /opt/unbounded-storage
          type: DirectoryOrCreate
        name: programs
      - hostPath:
          path: /etc/systemd/system
          type: Directory
        name: units
      - hostPath:
          path: /etc/unbounded-storage
          type: DirectoryOrCreate
        name: config
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 100%
    type: RollingUpdate
