---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: unbounded-net-controller
  namespace: unbounded-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: unbounded-net-controller
rules:
- apiGroups:
  - unbounded-cloud.io
  resources:
  - sites
  verbs:
  - get
  - list
  - watch
  - update
  - patch
- apiGroups:
  - unbounded-cloud.io
  resources:
  - sites/status
  verbs:
  - get
  - update
  - patch
- apiGroups:
  - net.unbounded-cloud.io
  resources:
  - gatewaypoolnodes
  - sitenodeslices
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
- apiGroups:
  - net.unbounded-cloud.io
  resources:
  - gatewaypools
  verbs:
  - get
  - list
  - watch
  - update
  - patch
- apiGroups:
  - net.unbounded-cloud.io
  resources:
  - gatewaypoolpeerings
  - sitegatewaypoolassignments
  - sitepeerings
  - sites
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - net.unbounded-cloud.io
  resources:
  - gatewaypoolnodes/status
  - gatewaypools/status
  - sitepeerings/status
  verbs:
  - get
  - update
  - patch
- apiGroups:
  - ""
  resources:
  - nodes
  verbs:
  - get
  - list
  - watch
  - update
  - patch
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - apps
  resources:
  - daemonsets
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
- apiGroups:
  - authentication.k8s.io
  resources:
  - tokenreviews
  verbs:
  - create
- apiGroups:
  - authorization.k8s.io
  resources:
  - subjectaccessreviews
  verbs:
  - create
- apiGroups:
  - admissionregistration.k8s.io
  resourceNames:
  - unbounded-net-mutating-webhook
  resources:
  - mutatingwebhookconfigurations
  verbs:
  - get
  - update
- apiGroups:
  - admissionregistration.k8s.io
  resourceNames:
  - unbounded-net-validating-webhook
  resources:
  - validatingwebhookconfigurations
  verbs:
  - get
  - update
- apiGroups:
  - apiregistration.k8s.io
  resourceNames:
  - v1alpha1.status.net.unbounded-cloud.io
  resources:
  - apiservices
  verbs:
  - get
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: unbounded-net-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: unbounded-net-controller
subjects:
- kind: ServiceAccount
  name: unbounded-net-controller
  namespace: unbounded-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: unbounded-net-controller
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
  - patch
  - delete
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - get
  - list
  - watch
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
  - unbounded-net-controller
  resources:
  - services
  verbs:
  - get
- apiGroups:
  - ""
  resourceNames:
  - unbounded-net-serving-ca
  resources:
  - configmaps
  verbs:
  - get
  - update
  - patch
- apiGroups:
  - ""
  resourceNames:
  - unbounded-net-serving-cert
  resources:
  - secrets
  verbs:
  - get
  - update
  - patch
- apiGroups:
  - ""
  resourceNames:
  - unbounded-net-controller
  resources:
  - endpoints
  verbs:
  - get
  - update
  - delete
- apiGroups:
  - discovery.k8s.io
  resourceNames:
  - unbounded-net-controller
  resources:
  - endpointslices
  verbs:
  - get
  - update
  - delete
- apiGroups:
  - ""
  resources:
  - configmaps
  - endpoints
  - secrets
  verbs:
  - create
- apiGroups:
  - discovery.k8s.io
  resources:
  - endpointslices
  verbs:
  - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: unbounded-net-controller
  namespace: unbounded-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: unbounded-net-controller
subjects:
- kind: ServiceAccount
  name: unbounded-net-controller
  namespace: unbounded-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: unbounded-net-controller
  namespace: kube-system
rules:
- apiGroups:
  - ""
  resourceNames:
  - extension-apiserver-authentication
  resources:
  - configmaps
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: unbounded-net-controller
  namespace: kube-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: unbounded-net-controller
subjects:
- kind: ServiceAccount
  name: unbounded-net-controller
  namespace: unbounded-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: unbounded-net-kube-proxy
  namespace: unbounded-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: unbounded-net-kube-proxy
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: system:node-proxier
subjects:
- kind: ServiceAccount
  name: unbounded-net-kube-proxy
  namespace: unbounded-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: unbounded-net-node
  namespace: unbounded-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: unbounded-net-node
rules:
- apiGroups:
  - unbounded-cloud.io
  resources:
  - sites
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - net.unbounded-cloud.io
  resources:
  - gatewaypoolpeerings
  - gatewaypools
  - sitegatewaypoolassignments
  - sitenodeslices
  - sitepeerings
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - net.unbounded-cloud.io
  resources:
  - gatewaypoolnodes
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
- apiGroups:
  - net.unbounded-cloud.io
  resources:
  - gatewaypoolnodes/status
  verbs:
  - get
  - update
  - patch
- apiGroups:
  - ""
  resources:
  - nodes
  verbs:
  - get
  - watch
  - patch
- apiGroups:
  - status.net.unbounded-cloud.io
  resourceNames:
  - node
  resources:
  - token
  verbs:
  - create
- apiGroups:
  - status.net.unbounded-cloud.io
  resourceNames:
  - nodews
  resources:
  - status
  verbs:
  - get
- apiGroups:
  - status.net.unbounded-cloud.io
  resourceNames:
  - push
  resources:
  - status
  verbs:
  - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: unbounded-net-node
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: unbounded-net-node
subjects:
- kind: ServiceAccount
  name: unbounded-net-node
  namespace: unbounded-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
  name: unbounded-net-status-viewer
rules:
- apiGroups:
  - status.net.unbounded-cloud.io
  resourceNames:
  - viewer
  resources:
  - token
  verbs:
  - create
- apiGroups:
  - status.net.unbounded-cloud.io
  resourceNames:
  - dashboard
  - json
  resources:
  - status
  verbs:
  - get
---
apiVersion: v1
data:
  LOG_LEVEL: "2"
  config.yaml: |
    common:
      logLevel: 2
    controller:
      healthPort: 9999
      leaderElection:
        leaseDuration: 30s
        renewDeadline: 15s
        resourceNamespace: unbounded-system
      managedKubeProxy:
        enabled: true
      statusWebsocketKeepaliveInterval: 30s
      statusWsKeepaliveFailureCount: 3
    node:
      cniConfDir: /host/etc/cni/net.d
      healthPort: 9998
      informerResyncPeriod: 3600s
      mtu: 0
      statusWebsocketApiserverURL: wss://$(KUBERNETES_SERVICE_HOST)/apis/status.net.unbounded-cloud.io/v1alpha1/status/nodews
      wireGuardDir: /host/etc/wireguard
kind: ConfigMap
metadata:
  annotations:
    plimsoll.dev/preserve: "true"
  name: unbounded-net-config
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    plimsoll.dev/roll-on: unbounded-net-config
  labels:
    app.kubernetes.io/component: controller
    app.kubernetes.io/name: unbounded-net-controller
  name: unbounded-net-controller
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: unbounded-net-controller
  strategy:
    rollingUpdate:
      maxSurge: 0
      maxUnavailable: 1
    type: RollingUpdate
  template:
    metadata:
      annotations:
        kubernetes.azure.com/set-kube-service-host-fqdn: "true"
        prometheus.io/path: /metrics
        prometheus.io/port: "9999"
        prometheus.io/scheme: https
        prometheus.io/scrape: "true"
      labels:
        app.kubernetes.io/component: controller
        app.kubernetes.io/name: unbounded-net-controller
    spec:
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - key: node-role.kubernetes.io/control-plane
                operator: Exists
            - matchExpressions:
              - key: kubernetes.azure.com/mode
                operator: In
                values:
                - system
      containers:
      - args:
        - -v=$(LOG_LEVEL)
        - --config-file=/etc/unbounded-net/config.yaml
        - --leader-elect-resource-namespace=unbounded-system
        env:
        - name: POD_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        - name: POD_NAME
          valueFrom:
            fieldRef:
              fieldPath: metadata.name
        - name: POD_IP
          valueFrom:
            fieldRef:
              fieldPath: status.podIP
        - name: NODE_NAME
          valueFrom:
            fieldRef:
              fieldPath: spec.nodeName
        - name: LOG_LEVEL
          valueFrom:
            configMapKeyRef:
              key: LOG_LEVEL
              name: unbounded-net-config
        image: ghcr.io/azure/unbounded-net-controller:0.1.0
        imagePullPolicy: Always
        livenessProbe:
          httpGet:
            path: /healthz
            port: https
            scheme: HTTPS
          initialDelaySeconds: 10
          periodSeconds: 15
          timeoutSeconds: 5
        name: controller
        ports:
        - containerPort: 9999
          name: https
        readinessProbe:
          httpGet:
            path: /readyz
            port: https
            scheme: HTTPS
          initialDelaySeconds: 5
          periodSeconds: 5
          timeoutSeconds: 5
        resources:
          limits:
            cpu: "8"
            memory: 8Gi
          requests:
            cpu: 100m
            memory: 128Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
          runAsNonRoot: true
          runAsUser: 65534
        volumeMounts:
        - mountPath: /etc/unbounded-net/config.yaml
          name: config
          readOnly: true
          subPath: config.yaml
        - mountPath: /tmp
          name: tmp
      hostNetwork: true
      securityContext:
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: unbounded-net-controller
      tolerations:
      - effect: NoSchedule
        key: CriticalAddonsOnly
        operator: Equal
        value: "true"
      - effect: NoSchedule
        key: net.unbounded-cloud.io/gateway-node
        operator: Exists
      - effect: NoSchedule
        key: node-role.kubernetes.io/control-plane
        operator: Exists
      - effect: NoSchedule
        key: node-role.kubernetes.io/master
        operator: Exists
      - effect: NoSchedule
        key: node.kubernetes.io/not-ready
        operator: Exists
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            app.kubernetes.io/name: unbounded-net-controller
        maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
      volumes:
      - configMap:
          name: unbounded-net-config
        name: config
      - emptyDir: {}
        name: tmp
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/component: controller
    app.kubernetes.io/name: unbounded-net-controller
  name: unbounded-net-controller
spec:
  ports:
  - name: https
    port: 9999
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  annotations:
    plimsoll.dev/roll-on: unbounded-net-config
  labels:
    app.kubernetes.io/component: node
    app.kubernetes.io/name: unbounded-net-node
  name: unbounded-net-node
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: unbounded-net-node
  template:
    metadata:
      annotations:
        kubernetes.azure.com/set-kube-service-host-fqdn: "true"
        prometheus.io/path: /metrics
        prometheus.io/port: "9998"
        prometheus.io/scrape: "true"
      labels:
        app.kubernetes.io/component: node
        app.kubernetes.io/name: unbounded-net-node
    spec:
      containers:
      - args:
        - -v=$(LOG_LEVEL)
        - --config-file=/etc/unbounded-net/config.yaml
        env:
        - name: POD_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        - name: NODE_NAME
          valueFrom:
            fieldRef:
              fieldPath: spec.nodeName
        - name: LOG_LEVEL
          valueFrom:
            configMapKeyRef:
              key: LOG_LEVEL
              name: unbounded-net-config
        image: ghcr.io/azure/unbounded-net-node:0.1.0
        imagePullPolicy: Always
        livenessProbe:
          httpGet:
            path: /healthz
            port: health
            scheme: HTTP
          initialDelaySeconds: 10
          periodSeconds: 15
          timeoutSeconds: 5
        name: node
        ports:
        - containerPort: 9998
          name: health
        - containerPort: 9997
          name: healthcheck
          protocol: UDP
        readinessProbe:
          httpGet:
            path: /readyz
            port: health
            scheme: HTTP
          initialDelaySeconds: 5
          periodSeconds: 5
          timeoutSeconds: 5
        resources:
          requests:
            cpu: 100m
            memory: 64Mi
        securityContext:
          allowPrivilegeEscalation: true
          privileged: true
          readOnlyRootFilesystem: true
          runAsUser: 0
        volumeMounts:
        - mountPath: /etc/unbounded-net/config.yaml
          name: config
          readOnly: true
          subPath: config.yaml
        - mountPath: /var/run/secrets/unbounded-net
          name: ca
          readOnly: true
        - mountPath: /host/etc/cni/net.d
          name: cni-conf
        - mountPath: /etc/iproute2
          name: iproute2
        - mountPath: /host/etc/wireguard
          name: wireguard
        - mountPath: /tmp
          name: tmp
        - mountPath: /var/tmp
          name: var-tmp
      hostNetwork: true
      hostPID: true
      initContainers:
      - command:
        - /usr/local/bin/node-agent-init.sh
        image: ghcr.io/azure/unbounded-net-node:0.1.0
        imagePullPolicy: Always
        name: install-cni-plugins
        securityContext:
          allowPrivilegeEscalation: true
          privileged: true
          runAsUser: 0
        volumeMounts:
        - mountPath: /host/opt/cni/bin
          name: cni-bin
      priorityClassName: system-node-critical
      securityContext:
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: unbounded-net-node
      tolerations:
      - operator: Exists
      volumes:
      - configMap:
          name: unbounded-net-config
        name: config
      - configMap:
          name: unbounded-net-serving-ca
          optional: true
        name: ca
      - hostPath:
          path: /opt/cni/bin
          type: DirectoryOrCreate
        name: cni-bin
      - hostPath:
          path: /etc/cni/net.d
          type: DirectoryOrCreate
        name: cni-conf
      - hostPath:
          path: /etc/iproute2
          type: DirectoryOrCreate
        name: iproute2
      - hostPath:
          path: /etc/wireguard
          type: DirectoryOrCreate
        name: wireguard
      - emptyDir: {}
        name: tmp
      - emptyDir: {}
        name: var-tmp
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 100%
    type: RollingUpdate
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  annotations:
    plimsoll.dev/ca-from: ConfigMap/unbounded-net-serving-ca/ca.crt
  name: unbounded-net-validating-webhook
webhooks:
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: unbounded-net-controller
      namespace: unbounded-system
      path: /validate
      port: 9999
  failurePolicy: Ignore
  name: validate.net.unbounded-cloud.io
  rules:
  - apiGroups:
    - unbounded-cloud.io
    apiVersions:
    - v1alpha3
    operations:
    - CREATE
    - UPDATE
    resources:
    - sites
  - apiGroups:
    - net.unbounded-cloud.io
    apiVersions:
    - v1alpha1
    operations:
    - CREATE
    - UPDATE
    resources:
    - gatewaypoolpeerings
    - gatewaypools
    - sitegatewaypoolassignments
    - sitepeerings
  sideEffects: None
  timeoutSeconds: 5
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  annotations:
    plimsoll.dev/ca-from: ConfigMap/unbounded-net-serving-ca/ca.crt
  name: unbounded-net-mutating-webhook
webhooks:
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: unbounded-net-controller
      namespace: unbounded-system
      path: /mutate-nodes
      port: 9999
  failurePolicy: Ignore
  name: nodes.unbounded-cloud.io
  rules:
  - apiGroups:
    - ""
    apiVersions:
    - v1
    operations:
    - CREATE
    resources:
    - nodes
  sideEffects: None
  timeoutSeconds: 5
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  annotations:
    plimsoll.dev/ca-from: ConfigMap/unbounded-net-serving-ca/ca.crt
  name: v1alpha1.status.net.unbounded-cloud.io
spec:
  group: status.net.unbounded-cloud.io
  groupPriorityMinimum: 1000
  service:
    name: unbounded-net-controller
    namespace: unbounded-system
    port: 9999
  version: v1alpha1
  versionPriority: 100
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: unbounded-net-create-restriction
spec:
  matchConditions:
  - expression: request.userInfo.username in ['system:serviceaccount:unbounded-system:unbounded-net-controller']
    name: by-net
  matchConstraints:
    resourceRules:
    - apiGroups:
      - ""
      apiVersions:
      - v1
      operations:
      - CREATE
      resources:
      - configmaps
      - endpoints
      - secrets
    - apiGroups:
      - discovery.k8s.io
      apiVersions:
      - v1
      operations:
      - CREATE
      resources:
      - endpointslices
  validations:
  - expression: |-
      object.metadata.name == {
        'configmaps': 'unbounded-net-serving-ca', 'secrets': 'unbounded-net-serving-cert',
        'endpoints': 'unbounded-net-controller', 'endpointslices': 'unbounded-net-controller'
      }[request.resource.resource]
    message: the controller may create only its own certificate, CA and endpoints
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: unbounded-net-create-restriction
spec:
  policyName: unbounded-net-create-restriction
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: unbounded-net-node-field-restriction
spec:
  matchConditions:
  - expression: request.userInfo.username in ['system:serviceaccount:unbounded-system:unbounded-net-controller', 'system:serviceaccount:unbounded-system:unbounded-net-node']
    name: by-net
  matchConstraints:
    resourceRules:
    - apiGroups:
      - ""
      apiVersions:
      - v1
      operations:
      - UPDATE
      resources:
      - nodes
  validations:
  - expression: |-
      variables.labels.all(side, side.all(key,
        key == 'unbounded-cloud.io/site' || key.startsWith('net.unbounded-cloud.io/')
        || variables.labels[0][?key] == variables.labels[1][?key]))
    message: net may change only its own labels
  - expression: |-
      variables.annotations.all(side, side.all(key,
        key.startsWith('net.unbounded-cloud.io/')
        || variables.annotations[0][?key] == variables.annotations[1][?key]))
    message: net may change only its own annotations
  - expression: request.userInfo.username.endsWith(':unbounded-net-controller') || variables.annotations[0][?'net.unbounded-cloud.io/wireguard-port'] == variables.annotations[1][?'net.unbounded-cloud.io/wireguard-port']
    message: only the controller assigns a WireGuard port
  - expression: |-
      variables.spec.all(side, side.all(key,
        key == 'podCIDR' || key == 'podCIDRs' || variables.spec[0][?key] == variables.spec[1][?key]))
    message: net may change only the Pod CIDRs in a node's spec
  - expression: oldObject.?status == object.?status
    message: a node's status is not for net to change
  variables:
  - expression: "[oldObject, object].map(node, node.metadata.?labels.orValue({}))"
    name: labels
  - expression: "[oldObject, object].map(node, node.metadata.?annotations.orValue({}))"
    name: annotations
  - expression: "[dyn(oldObject.spec), dyn(object.spec)]"
    name: spec
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: unbounded-net-node-field-restriction
spec:
  policyName: unbounded-net-node-field-restriction
  validationActions:
  - Deny
