---
apiVersion: v1
kind: ServiceAccount
metadata:
  annotations:
    plimsoll.dev/shared: "true"
  name: metalman-controller
  namespace: unbounded-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  annotations:
    plimsoll.dev/shared: "true"
  name: metalman-controller
rules:
- apiGroups:
  - unbounded-cloud.io
  resources:
  - machines
  verbs:
  - get
  - list
  - watch
  - update
  - patch
- apiGroups:
  - unbounded-cloud.io
  resources:
  - machines/status
  verbs:
  - get
  - update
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
  verbs:
  - get
  - update
  - patch
- apiGroups:
  - ""
  resources:
  - configmaps
  - nodes
  - secrets
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  annotations:
    plimsoll.dev/shared: "true"
  name: metalman-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: metalman-controller
subjects:
- kind: ServiceAccount
  name: metalman-controller
  namespace: unbounded-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  annotations:
    plimsoll.dev/shared: "true"
  name: metalman-controller
  namespace: unbounded-system
rules:
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - get
  - create
  - update
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - ""
  resourceNames:
  - metalman-bootstrap
  resources:
  - serviceaccounts/token
  verbs:
  - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  annotations:
    plimsoll.dev/shared: "true"
  name: metalman-controller
  namespace: unbounded-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: metalman-controller
subjects:
- kind: ServiceAccount
  name: metalman-controller
  namespace: unbounded-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  annotations:
    plimsoll.dev/shared: "true"
  name: metalman-controller
  namespace: kube-system
rules:
- apiGroups:
  - ""
  resourceNames:
  - kube-dns
  resources:
  - services
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  annotations:
    plimsoll.dev/shared: "true"
  name: metalman-controller
  namespace: kube-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: metalman-controller
subjects:
- kind: ServiceAccount
  name: metalman-controller
  namespace: unbounded-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  annotations:
    plimsoll.dev/shared: "true"
  name: metalman-controller
  namespace: kube-public
rules:
- apiGroups:
  - ""
  resourceNames:
  - aks-cluster-metadata
  - cluster-info
  resources:
  - configmaps
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  annotations:
    plimsoll.dev/shared: "true"
  name: metalman-controller
  namespace: kube-public
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: metalman-controller
subjects:
- kind: ServiceAccount
  name: metalman-controller
  namespace: unbounded-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  annotations:
    plimsoll.dev/shared: "true"
  name: metalman-bootstrap
  namespace: unbounded-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  annotations:
    plimsoll.dev/shared: "true"
  name: metalman-bootstrap
rules:
- apiGroups:
  - unbounded-cloud.io
  resources:
  - machines
  verbs:
  - get
  - create
- apiGroups:
  - unbounded-cloud.io
  resources:
  - machines/status
  verbs:
  - get
  - update
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  annotations:
    plimsoll.dev/shared: "true"
  name: metalman:bootstrap-machine
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: metalman-bootstrap
subjects:
- kind: ServiceAccount
  name: metalman-bootstrap
  namespace: unbounded-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  annotations:
    plimsoll.dev/shared: "true"
  name: metalman:node-bootstrapper
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: system:node-bootstrapper
subjects:
- kind: ServiceAccount
  name: metalman-bootstrap
  namespace: unbounded-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  annotations:
    plimsoll.dev/shared: "true"
  name: metalman:node-autoapprove-bootstrap
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: system:certificates.k8s.io:certificatesigningrequests:nodeclient
subjects:
- kind: ServiceAccount
  name: metalman-bootstrap
  namespace: unbounded-system
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    plimsoll.dev/recreate: "true"
  labels:
    app: unbounded-pxe
    app.kubernetes.io/component: metalman
    app.kubernetes.io/name: metalman-controller
    net.unbounded-cloud.io/site: edge
    unbounded-cloud.io/site: edge
  name: metalman-controller-edge
spec:
  replicas: 2
  selector:
    matchLabels:
      app: unbounded-pxe
      app.kubernetes.io/component: metalman
      app.kubernetes.io/name: metalman-controller
      unbounded-cloud.io/site: edge
  strategy:
    rollingUpdate:
      maxSurge: 0
      maxUnavailable: 1
    type: RollingUpdate
  template:
    metadata:
      labels:
        app: unbounded-pxe
        app.kubernetes.io/component: metalman
        app.kubernetes.io/name: metalman-controller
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
        - serve-pxe
        - --site=edge
        - --dhcp-auto-interface
        env:
        - name: POD_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        - name: METALMAN_APISERVER_URL
          value: https://api.example.com:6443
        image: ghcr.io/azure/metalman:0.1.0
        imagePullPolicy: Always
        name: metalman
        ports:
        - containerPort: 8880
          name: http
        - containerPort: 8081
          name: health
        - containerPort: 67
          name: dhcp
          protocol: UDP
        - containerPort: 69
          name: tftp
          protocol: UDP
        volumeMounts:
        - mountPath: /var/cache/metalman
          name: cache
        - mountPath: /tmp
          name: tmp
      hostNetwork: true
      serviceAccountName: metalman-controller
      volumes:
      - emptyDir: {}
        name: cache
      - emptyDir: {}
        name: tmp
