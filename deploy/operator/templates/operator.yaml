{# The chart is translated from this file, so keep to the forms that it already uses. #}
apiVersion: v1
kind: ConfigMap
metadata:
  name: plimsoll-config
  namespace: {{ namespace }}
  labels:
    app.kubernetes.io/name: plimsoll
{% if values.config | default(false) %}
data: {{ values.config }}
{% endif %}
---
apiVersion: v1
kind: Service
metadata:
  name: plimsoll
  namespace: {{ namespace }}
  labels:
    app.kubernetes.io/name: plimsoll
spec:
  selector:
    app.kubernetes.io/name: plimsoll
  ports:
    - {name: webhook, port: 443, targetPort: webhook, protocol: TCP}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: plimsoll
  namespace: {{ namespace }}
  labels:
    app.kubernetes.io/name: plimsoll
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: plimsoll
{# A cluster may keep a class to the namespaces that have a quota for it. kube-system has its own. #}
{% if values.priorityClassName | default(false) %}
{% if namespace != "kube-system" %}
---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: plimsoll
  namespace: {{ namespace }}
  labels:
    app.kubernetes.io/name: plimsoll
spec:
  {# It is there to permit. A real limit would also count the namespace's other Pods. #}
  hard: {pods: 1G}
  scopeSelector:
    matchExpressions:
      - scopeName: PriorityClass
        operator: In
        values:
          - {{ values.priorityClassName }}
{% endif %}
{% endif %}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: plimsoll
  namespace: {{ namespace }}
  labels:
    app.kubernetes.io/name: plimsoll
spec:
  {% if values.replicas | default(false) %}
  replicas: {{ values.replicas }}
  {% endif %}
  strategy:
    {% if values.strategy | default("") == "Recreate" %}
    type: Recreate
    {% else %}
    type: RollingUpdate
    {% if values.hostNetwork | default(false) %}
    {# Two Pods cannot hold one port. #}
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
    {% else %}
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
    {% endif %}
    {% endif %}
  selector:
    matchLabels:
      app.kubernetes.io/name: plimsoll
  template:
    metadata:
      labels:
        app.kubernetes.io/name: plimsoll
        {% if values.ports.machines | default(false) %}
        plimsoll.dev/serves-machines: "true"
        {% endif %}
        {% for key, value in values.podLabels | default({}) | items %}
        {{ key }}: {{ value }}
        {% endfor %}
      annotations:
        plimsoll.dev/config-hash: {{ values.config | default({}) | sha256 }}
        {% for key, value in values.podAnnotations | default({}) | items %}
        {{ key }}: {{ value }}
        {% endfor %}
    spec:
      serviceAccountName: plimsoll
      {# A Service called plimsoll would otherwise set variables that look like settings. #}
      enableServiceLinks: false
      {# The shutdown delay, and then 30 s of draining. #}
      terminationGracePeriodSeconds: 45
      {% if values.priorityClassName | default(false) %}
      priorityClassName: {{ values.priorityClassName }}
      {% endif %}
      {% if values.imagePullSecrets | default(false) %}
      imagePullSecrets: {{ values.imagePullSecrets }}
      {% endif %}
      {% if values.hostNetwork | default(false) %}
      hostNetwork: true
      {# The cluster's own DNS needs the network that is not there yet. #}
      dnsPolicy: Default
      {% endif %}
      {% if values.nodeSelector | default(false) %}
      nodeSelector: {{ values.nodeSelector }}
      {% endif %}
      {% if values.affinity | default(false) %}
      affinity: {{ values.affinity }}
      {% endif %}
      tolerations:
        - {key: CriticalAddonsOnly, operator: Exists}
        {% if values.hostNetwork | default(false) %}
        - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
        - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoSchedule}
        - {key: node.kubernetes.io/network-unavailable, operator: Exists, effect: NoSchedule}
        {% endif %}
        {% for toleration in values.tolerations | default([]) %}
        - {{ toleration }}
        {% endfor %}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: plimsoll
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: operator
          {% if values.image.tag | default(false) %}
          image: {{ values.image.repository ~ ":" ~ values.image.tag }}
          {% else %}
          image: {{ values.image.repository ~ ":" ~ module.version }}
          {% endif %}
          {% if values.image.pullPolicy | default(false) %}
          imagePullPolicy: {{ values.image.pullPolicy }}
          {% endif %}
          args:
            - operator
            - {{ "--listen=" ~ values.listenAddress ~ ":" ~ values.ports.webhook }}
            - {{ "--health-listen=" ~ values.listenAddress ~ ":" ~ values.ports.health }}
            {% if values.ports.machines | default(false) %}
            - {{ "--listen-address=" ~ values.listenAddress ~ ":" ~ values.ports.machines }}
            {% endif %}
            {% for argument in values.args | default([]) %}
            - {{ argument }}
            {% endfor %}
          env:
            {# Below the volume's root, since the cache must belong to this user alone. #}
            - {name: PLIMSOLL_CACHE_DIR, value: /cache/guests}
          envFrom:
            - configMapRef: {name: plimsoll-config}
          ports:
            - name: webhook
              containerPort: {{ values.ports.webhook }}
              protocol: TCP
            - name: health
              containerPort: {{ values.ports.health }}
              protocol: TCP
            {% if values.ports.machines | default(false) %}
            - name: machines
              containerPort: {{ values.ports.machines }}
              protocol: TCP
            {% endif %}
          startupProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 2
            failureThreshold: 135
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 2
            timeoutSeconds: 5
          {% if values.resources | default(false) %}
          resources: {{ values.resources }}
          {% endif %}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: cache, mountPath: /cache}
            {% for name, volume in values.modules | default({}) | items %}
            - name: {{ "module-" ~ name }}
              mountPath: {{ "/modules/" ~ name }}
              readOnly: true
            {% endfor %}
      volumes:
        - name: cache
          emptyDir: {sizeLimit: 1Gi}
        {% for name, volume in values.modules | default({}) | items %}
        - name: {{ "module-" ~ name }}
          {% for key, value in volume | items %}
          {{ key }}: {{ value }}
          {% endfor %}
        {% endfor %}
