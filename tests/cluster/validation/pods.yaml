# Valid Pods that, between them, use nearly every field.
apiVersion: v1
kind: Pod
metadata:
  name: plain
  labels: {app: web}
  annotations: {controller.kubernetes.io/pod-deletion-cost: "5", example.com/note: text}
  finalizers: [example.com/cleanup]
spec:
  activeDeadlineSeconds: 600
  restartPolicy: OnFailure
  hostname: web
  subdomain: shop
  dnsPolicy: None
  dnsConfig: {nameservers: [10.0.0.10], searches: [shop.svc.example.com.], options: [{name: ndots, value: "2"}]}
  hostAliases: [{ip: 10.0.0.1, hostnames: [db.example.com]}]
  readinessGates: [{conditionType: example.com/ready}]
  imagePullSecrets: [{name: registry}]
  containers:
  - name: web
    image: web:1
    imagePullPolicy: Always
    terminationMessagePolicy: FallbackToLogsOnError
    ports:
    - {name: http, containerPort: 8080, hostPort: 8080, protocol: TCP}
    - {name: dns, containerPort: 53, hostPort: 53, protocol: UDP, hostIP: 10.0.0.1}
  - {name: proxy, image: "proxy:1", ports: [{containerPort: 9000, hostPort: 9000}]}
---
apiVersion: v1
kind: Pod
metadata: {name: environment}
spec:
  containers:
  - name: web
    image: web:1
    env:
    - {name: MODE, value: fast}
    - {name: NODE, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: spec.nodeName}}}
    - {name: APP, valueFrom: {fieldRef: {fieldPath: "metadata.labels['app']"}}}
    - {name: CPU, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: 1m}}}
    - {name: MEMORY, valueFrom: {resourceFieldRef: {resource: requests.memory, divisor: 1Mi}}}
    - {name: LEVEL, valueFrom: {configMapKeyRef: {name: settings, key: level}}}
    - {name: TOKEN, valueFrom: {secretKeyRef: {name: access, key: token, optional: true}}}
    envFrom: [{prefix: APP_, configMapRef: {name: settings}}, {secretRef: {name: access}}]
---
apiVersion: v1
kind: Pod
metadata: {name: probes}
spec:
  terminationGracePeriodSeconds: 60
  initContainers:
  - {name: setup, image: "setup:1", ports: [{containerPort: 80, hostPort: 80}]}
  - name: sidecar
    image: proxy:1
    restartPolicy: Always
    readinessProbe: {grpc: {port: 9000}}
    lifecycle: {preStop: {sleep: {seconds: 5}}}
  containers:
  - name: web
    image: web:1
    livenessProbe:
      httpGet: {path: /live, port: http, scheme: HTTPS, httpHeaders: [{name: X-Probe, value: live}]}
      initialDelaySeconds: 5
      successThreshold: 1
      terminationGracePeriodSeconds: 10
    readinessProbe: {tcpSocket: {port: 8080}, successThreshold: 2, periodSeconds: 5}
    startupProbe: {exec: {command: [cat, /ready]}, failureThreshold: 30, timeoutSeconds: 2}
    lifecycle: {postStart: {exec: {command: [warm]}}, preStop: {httpGet: {port: 8080}}}
---
apiVersion: v1
kind: Pod
metadata: {name: resources}
spec:
  resourceClaims: [{name: gpu, resourceClaimName: shared}, {name: nic, resourceClaimTemplateName: fast}]
  containers:
  - name: web
    image: web:1
    resizePolicy: [{resourceName: cpu, restartPolicy: NotRequired}, {resourceName: memory, restartPolicy: RestartContainer}]
    resources:
      limits: {cpu: "1", memory: 1Gi, ephemeral-storage: 1Gi, hugepages-2Mi: 4Mi, example.com/gpu: "1"}
      requests: {cpu: 100m, memory: 64Mi, hugepages-2Mi: 4Mi, example.com/gpu: "1"}
      claims: [{name: gpu}, {name: nic, request: first}]
---
apiVersion: v1
kind: Pod
metadata: {name: shared-resources}
spec:
  resources: {limits: {cpu: "2", memory: 2Gi}, requests: {cpu: "1", memory: 1Gi}}
  initContainers: [{name: setup, image: "setup:1", resources: {requests: {cpu: 500m}}}]
  containers: [{name: web, image: "web:1", resources: {limits: {cpu: "1"}, requests: {cpu: 500m, memory: 64Mi}}}]
---
apiVersion: v1
kind: Pod
metadata:
  name: security
  annotations:
    container.apparmor.security.beta.kubernetes.io/agent: localhost/agent
    seccomp.security.alpha.kubernetes.io/pod: runtime/default
spec:
  os: {name: linux}
  shareProcessNamespace: true
  securityContext:
    runAsUser: 1000
    runAsGroup: 1000
    fsGroup: 2000
    fsGroupChangePolicy: OnRootMismatch
    supplementalGroups: [3000]
    supplementalGroupsPolicy: Strict
    seLinuxChangePolicy: Recursive
    seccompProfile: {type: RuntimeDefault}
    sysctls: [{name: net.core.somaxconn, value: "1024"}, {name: kernel.shm_rmid_forced, value: "1"}]
  containers:
  - name: web
    image: web:1
    securityContext:
      runAsUser: 1001
      allowPrivilegeEscalation: false
      capabilities: {add: [NET_BIND_SERVICE], drop: [ALL]}
      procMount: Default
      seccompProfile: {type: Localhost, localhostProfile: profiles/web.json}
      appArmorProfile: {type: Unconfined}
  - name: agent
    image: agent:1
    securityContext:
      privileged: true
      capabilities: {add: [CAP_SYS_ADMIN]}
      appArmorProfile: {type: Localhost, localhostProfile: agent}
---
apiVersion: v1
kind: Pod
metadata: {name: user-namespace}
spec:
  hostUsers: false
  containers: [{name: web, image: "web:1", securityContext: {procMount: Unmasked}}]
---
apiVersion: v1
kind: Pod
metadata: {name: windows}
spec:
  os: {name: windows}
  hostNetwork: true
  nodeName: node-1
  securityContext: {windowsOptions: {hostProcess: true, runAsUserName: 'NT AUTHORITY\SYSTEM'}}
  containers:
  - name: agent
    image: agent:1
    ports: [{containerPort: 9100, hostPort: 9100}]
    securityContext: {windowsOptions: {hostProcess: true, gmsaCredentialSpecName: agent, gmsaCredentialSpec: "{}"}}
  - {name: logs, image: "logs:1"}
---
apiVersion: v1
kind: Pod
metadata: {name: scheduling, labels: {app: web, version: "1", tenant: a}}
spec:
  schedulingGates: [{name: example.com/quota}]
  nodeSelector: {kubernetes.io/os: linux}
  tolerations:
  - {key: dedicated, operator: Equal, value: web, effect: NoSchedule}
  - {operator: Exists, effect: NoExecute, tolerationSeconds: 60}
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
        - matchExpressions: [{key: zone, operator: In, values: [a, b]}, {key: cores, operator: Gt, values: ["4"]}]
          matchFields: [{key: metadata.name, operator: NotIn, values: [node-2]}]
      preferredDuringSchedulingIgnoredDuringExecution:
      - {weight: 10, preference: {matchExpressions: [{key: ssd, operator: Exists}, {key: tier, operator: In, values: [a]}]}}
    podAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
      - topologyKey: zone
        labelSelector: {matchLabels: {app: db}}
        namespaces: [shop]
        matchLabelKeys: [version]
        mismatchLabelKeys: [tenant]
    podAntiAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
      - weight: 100
        podAffinityTerm:
          topologyKey: kubernetes.io/hostname
          namespaceSelector: {matchLabels: {team: shop}}
          labelSelector: {matchExpressions: [{key: app, operator: In, values: [web]}]}
  topologySpreadConstraints:
  - maxSkew: 1
    minDomains: 2
    topologyKey: zone
    whenUnsatisfiable: DoNotSchedule
    nodeAffinityPolicy: Honor
    nodeTaintsPolicy: Ignore
    labelSelector: {matchLabels: {app: web}}
    matchLabelKeys: [version]
  - {maxSkew: 2, topologyKey: zone, whenUnsatisfiable: ScheduleAnyway}
  containers: [{name: web, image: "web:1"}]
---
apiVersion: v1
kind: Pod
metadata: {name: volumes}
spec:
  containers:
  - name: web
    image: web:1
    securityContext: {privileged: true}
    volumeMounts:
    - {name: cache, mountPath: /cache, subPath: web}
    - {name: host, mountPath: /host, mountPropagation: Bidirectional, subPathExpr: logs}
    - {name: settings, mountPath: /settings, readOnly: true, recursiveReadOnly: IfPossible}
    volumeDevices: [{name: disk, devicePath: /dev/disk}]
  volumes:
  - {name: cache, emptyDir: {medium: Memory, sizeLimit: 1Gi}}
  - {name: host, hostPath: {path: /var/log, type: Directory}}
  - {name: disk, persistentVolumeClaim: {claimName: disk}}
  - {name: settings, configMap: {name: settings, defaultMode: 420, items: [{key: a, path: a.conf, mode: 256}]}}
  - {name: access, secret: {secretName: access, items: [{key: token, path: token}]}}
  - {name: share, nfs: {server: nfs.example.com, path: /exports}}
  - {name: driver, csi: {driver: csi.example.com, nodePublishSecretRef: {name: access}}}
  - name: about
    downwardAPI:
      items:
      - {path: labels, fieldRef: {fieldPath: metadata.labels}}
      - {path: cpu, resourceFieldRef: {containerName: web, resource: limits.cpu}}
---
apiVersion: v1
kind: Pod
metadata: {name: generated-volumes}
spec:
  containers: [{name: web, image: "web:1"}]
  volumes:
  - name: all
    projected:
      sources:
      - secret: {name: access, items: [{key: token, path: token}]}
      - configMap: {name: settings, items: [{key: a, path: a.conf}]}
      - downwardAPI: {items: [{path: name, fieldRef: {fieldPath: metadata.name}}]}
      - serviceAccountToken: {path: identity, audience: vault, expirationSeconds: 3600}
  - name: scratch
    ephemeral:
      volumeClaimTemplate:
        metadata: {labels: {app: web}}
        spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: Pod
metadata: {name: older-volumes}
spec:
  containers: [{name: web, image: "web:1"}]
  volumes:
  - {name: a, awsElasticBlockStore: {volumeID: vol-1, partition: 1}}
  - {name: b, azureDisk: {diskName: d, diskURI: /subscriptions/d, kind: Managed, cachingMode: None}}
  - {name: c, azureFile: {secretName: access, shareName: files}}
  - {name: d, cephfs: {monitors: ["10.0.0.1:6789"]}}
  - {name: e, fc: {targetWWNs: ["500a"], lun: 1}}
  - {name: f, flexVolume: {driver: example/lvm, options: {size: big}}}
  - {name: g, gcePersistentDisk: {pdName: d}}
  - {name: h, iscsi: {targetPortal: 10.0.0.1, iqn: "iqn.2001-04.com.example:disk", lun: 0}}
  - {name: i, rbd: {monitors: ["10.0.0.1:6789"], image: d}}
  - {name: j, gitRepo: {repository: "https://example.com/a.git", directory: a}}
