---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: machina-controller
  namespace: unbounded-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: machina-controller
rules:
- apiGroups:
  - unbounded-cloud.io
  resources:
  - machineconfigurations
  - machineconfigurationversions
  - machines
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
- apiGroups:
  - unbounded-cloud.io
  resources:
  - machineconfigurations/status
  - machineconfigurationversions/status
  - machines/status
  verbs:
  - get
  - update
  - patch
- apiGroups:
  - unbounded-cloud.io
  resources:
  - machines/finalizers
  verbs:
  - update
- apiGroups:
  - ""
  resources:
  - configmaps
  - services
  verbs:
  - get
- apiGroups:
  - ""
  resources:
  - nodes
  verbs:
  - get
  - list
  - watch
  - delete
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - certificates.k8s.io
  resources:
  - certificatesigningrequests
  verbs:
  - get
  - list
  - watch
  - update
- apiGroups:
  - certificates.k8s.io
  resources:
  - certificatesigningrequests/approval
  verbs:
  - update
- apiGroups:
  - certificates.k8s.io
  resourceNames:
  - kubernetes.io/kube-apiserver-client
  resources:
  - signers
  verbs:
  - approve
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: machina-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: machina-controller
subjects:
- kind: ServiceAccount
  name: machina-controller
  namespace: unbounded-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: machina-controller
  namespace: unbounded-system
rules:
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
- apiGroups:
  - ""
  resources:
  - configmaps
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - create
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: machina-controller
  namespace: unbounded-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: machina-controller
subjects:
- kind: ServiceAccount
  name: machina-controller
  namespace: unbounded-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: unbounded-daemon-controller-machine
rules:
- apiGroups:
  - unbounded-cloud.io
  resources:
  - machines
  verbs:
  - get
  - list
  - watch
  - create
- apiGroups:
  - unbounded-cloud.io
  resources:
  - machineoperations
  verbs:
  - get
  - list
  - watch
  - delete
- apiGroups:
  - unbounded-cloud.io
  resources:
  - machineoperations/status
  - machines/status
  verbs:
  - get
  - update
  - patch
- apiGroups:
  - unbounded-cloud.io
  resources:
  - machineconfigurationversions
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - nodes
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: unbounded-daemon-controller-machine
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: unbounded-daemon-controller-machine
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: Group
  name: unbounded-agent-daemons
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: unbounded-bootstrapper-node
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: system:node-bootstrapper
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: Group
  name: system:bootstrappers:unbounded-agent-daemons
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: unbounded-bootstrapper-node-autoapprove
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: system:certificates.k8s.io:certificatesigningrequests:nodeclient
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: Group
  name: system:bootstrappers:unbounded-agent-daemons
---
apiVersion: v1
data:
  config.yaml: |
    apiServerEndpoint: https://api.example.com:6443
    enableLeaderElection: false
    maxConcurrentReconciles: 50
    metricsAddr: ":8080"
    probeAddr: ":8081"
kind: ConfigMap
metadata:
  annotations:
    plimsoll.dev/managed-keys: config.yaml/apiServerEndpoint
    plimsoll.dev/preserve: "true"
  name: machina-config
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    plimsoll.dev/roll-on: machina-config
  labels:
    app: machina-controller
  name: machina-controller
spec:
  replicas: 1
  selector:
    matchLabels:
      app: machina-controller
  template:
    metadata:
      annotations:
        kubernetes.azure.com/set-kube-service-host-fqdn: "true"
      labels:
        app: machina-controller
    spec:
      containers:
      - args:
        - controller
        - --config=/etc/machina/config.yaml
        env:
        - name: POD_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        image: ghcr.io/azure/machina:0.1.0
        imagePullPolicy: Always
        livenessProbe:
          httpGet:
            path: /healthz
            port: health
          initialDelaySeconds: 5
          periodSeconds: 10
        name: machina-controller
        ports:
        - containerPort: 8080
          name: metrics
        - containerPort: 8081
          name: health
        readinessProbe:
          httpGet:
            path: /readyz
            port: health
          initialDelaySeconds: 3
          periodSeconds: 5
        resources:
          limits:
            cpu: 500m
            memory: 256Mi
          requests:
            cpu: 100m
            memory: 128Mi
        volumeMounts:
        - mountPath: /etc/machina/config.yaml
          name: config
          readOnly: true
          subPath: config.yaml
        - mountPath: /tmp
          name: tmp
      serviceAccountName: machina-controller
      tolerations:
      - effect: NoSchedule
        key: CriticalAddonsOnly
        operator: Equal
        value: "true"
      - effect: NoSchedule
        key: unbounded.aks.azure.com/gateway-node
        operator: Equal
        value: "true"
      volumes:
      - configMap:
          name: machina-config
        name: config
      - emptyDir: {}
        name: tmp
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app: machina-controller
  name: machina-controller
spec:
  ports:
  - name: metrics
    port: 8080
    targetPort: metrics
  selector:
    app: machina-controller
