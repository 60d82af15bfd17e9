# What the generator draws from: values near the edges of what a kubelet takes, on both sides.
# None depends on the machine, beyond its having two CPUs and one NUMA node.

# Fields of the file. One that has a flag is also tried as that flag.
fields:
  address: [127.0.0.1, "::", 0.0.0.0, "", localhost, 1.2.3]
  allowedUnsafeSysctls: [[net.core.somaxconn], ["kernel.msg*", "net.*"], [vm.swappiness], ["*"], ["kernel.*"], [kernel.sem], [net/ipv4/tcp_syncookies], ["Net.core"], ["fs.mqueue.*"], ["kernel.shm*"], [kernel.shmall], [kernel.shm], ["net*"], ["net.core.a b"], [""], [kernel.msgmax], [kernel.msgsize], ["net.ipv4.conf.*.rp_filter"]]
  authentication.anonymous.enabled: [true, false, "no"]
  authentication.webhook.cacheTTL: [0s, -1s, 2m, "2", 120]
  authorization.mode: [Webhook, AlwaysAllow, webhook, RBAC, ""]
  cgroupDriver: [cgroupfs, Systemd, ""]
  cgroupsPerQOS: [true, false]
  clusterDNS: [[10.96.0.10], [dns.example.com], [], [10.96.0.10, "fd00::a"], ["10.96.0.10:53"]]
  clusterDomain: [cluster.local, "", "not a domain", 5]
  configMapAndSecretChangeDetectionStrategy: [Get, Cache, Watch, watch, ""]
  containerLogMaxFiles: [-1, 0, 1, 2, 5]
  containerLogMaxSize: [10Mi, "0", "-1", 10MB, 1.5Mi, 1m, "", 1e3, "1e3", 10mi]
  containerLogMaxWorkers: [-1, 0, 1, 4]
  containerLogMonitorInterval: [0s, 1s, 2999ms, 3s, -5s]
  contentType: [application/json, application/vnd.kubernetes.protobuf, ""]
  cpuCFSQuota: [true, false]
  cpuCFSQuotaPeriod: [0s, 100ms, 0.1s, 50ms, 1ms, 999us, 1s, 1001ms, -1ms]
  cpuManagerPolicy: [none, static, Static, None, ""]
  cpuManagerPolicyOptions: [{}, {full-pcpus-only: "true"}, {full-pcpus-only: "maybe"}, {full-pcpus-only: true}, {nonsense: "true"}, {distribute-cpus-across-numa: "true"}, {align-by-socket: "true"}, {align-by-socket: "false"}, {distribute-cpus-across-cores: "true"}, {strict-cpu-reservation: "true"}, {prefer-align-cpus-by-uncorecache: "true"}, {full-pcpus-only: "true", distribute-cpus-across-cores: "true"}, {distribute-cpus-across-numa: "true", distribute-cpus-across-cores: "true"}, {distribute-cpus-across-numa: "true", prefer-align-cpus-by-uncorecache: "1"}, {distribute-cpus-across-cores: "true", prefer-align-cpus-by-uncorecache: "true"}]
  cpuManagerReconcilePeriod: [0s, 10s, -1s]
  crashLoopBackOff.maxContainerRestartPeriod: [0s, 999ms, 1s, 300s, 301s]
  enableServer: [true, false]
  enableSystemLogHandler: [true, false]
  enableSystemLogQuery: [true, false]
  enforceNodeAllocatable: [[], [pods], [none], [none, pods], [pods, pods], [Pods], [""], [kube-reserved], [pods, system-reserved], [system-reserved-compressible], [kube-reserved-compressible], [system-reserved, system-reserved-compressible], [kube-reserved, kube-reserved-compressible], [none, none]]
  eventBurst: [-1, 0, 100]
  eventRecordQPS: [-1, 0, 50, 1.5]
  evictionHard: [{}, {memory.available: 100Mi}, {memory.available: "0"}, {memory.available: 0Mi}, {memory.available: "0%"}, {memory.available: "100%"}, {nodefs.available: "101%"}, {nodefs.available: "-1%"}, {nodefs.available: "5.5%"}, {nodefs.available: "1e1%"}, {nodefs.available: "5 %"}, {nodefs.available: "5%%"}, {nodefs.available: "%"}, {memory.available: "-1Mi"}, {memory.available: 100MB}, {memory.available: 100}, {memory.available: ""}, {memory.free: 1Gi}, {memory.free: "0%"}, {pid.available: "10%"}, {containerfs.available: "10%"}, {allocatableMemory.available: 100Mi}, {imagefs.inodesFree: "5%", memory.available: 200Mi}, {imagefs.available: "5%"}]
  evictionMaxPodGracePeriod: [-1, 0, 60]
  evictionMinimumReclaim: [{memory.available: "0"}, {memory.available: 0Mi}, {nodefs.available: "0%"}, {nodefs.available: "5%"}, {nodefs.available: "150%"}, {nodefs.available: "-1"}, {nodefs.available: "-1%"}, {disk: 1Gi}, {memory.available: lots}]
  evictionPressureTransitionPeriod: [0s, -1m, 5m]
  evictionSoft: [{memory.available: 500Mi}, {memory.available: "0%"}, {memory.available: "100%"}, {memory.available: "0"}, {nodefs.available: "15%"}, {disk: "15%"}]
  evictionSoftGracePeriod: [{memory.available: 1m}, {memory.available: 0s}, {memory.available: "0"}, {memory.available: -1s}, {memory.available: "60"}, {nodefs.available: 1m30s}, {disk: 1m}, {memory.available: 1d}]
  fileCheckFrequency: [0s, -1s, 20s]
  hairpinMode: [hairpin-veth, none, promiscuous-bridge, veth, ""]
  healthzBindAddress: [127.0.0.1, localhost, ""]
  healthzPort: [-1, 0, 10248, 65535, 65536]
  httpCheckFrequency: [0s, -1s]
  imageGCHighThresholdPercent: [-1, 0, 50, 80, 81, 100, 101]
  imageGCLowThresholdPercent: [-1, 0, 49, 84, 85, 100]
  imageMaximumGCAge: [0s, -1h, 1m, 2m, 121s, 168h, 7d]
  imageMinimumGCAge: [0s, -1s, 2m, 200h]
  imagePullCredentialsVerificationPolicy: ["", NeverVerify, AlwaysVerify, NeverVerifyAllowlistedImages, Sometimes]
  iptablesDropBit: [-1, 0, 14, 31, 32]
  iptablesMasqueradeBit: [-1, 15, 31, 32]
  kubeAPIBurst: [-1, 0, 100]
  kubeAPIQPS: [-1, 0, 50]
  kubeReserved: [{cpu: 100m}, {cpu: "0"}, {cpu: "1", memory: 1Gi}, {memory: 1Gi}, {memory: "-1"}, {memory: 1GB}, {cpu: 1}, {pid: "1000"}, {pids: "1000"}, {ephemeral-storage: 1Mi}, {hugepages-2Mi: 1Gi}, {memory: ""}, {memory: "10%"}, {memory: "-0"}]
  kubeReservedCgroup: [/kube, kube.slice, ""]
  localStorageCapacityIsolation: [true, false]
  logging.flushFrequency: [0, 5000000000, 5s, 0s, -1s, "5", true]
  logging.format: [text, json, JSON, ""]
  logging.options: [{json: {infoBufferSize: "0"}}, {json: {infoBufferSize: 0}}, {json: {splitStream: true}}, {json: {infoBufferSize: 1Ki}}, {text: {splitStream: true}}, {text: {infoBufferSize: "0"}}, {json: {infoBufferSize: big}}]
  logging.verbosity: [-1, 0, 2, 2147483648, "2"]
  logging.vmodule: [[{filePattern: a, verbosity: 2}], [{filePattern: "", verbosity: 2}], [{filePattern: "a=b", verbosity: 2}], [a=2], []]
  maxOpenFiles: [-1, 0, 1000000]
  maxParallelImagePulls: [-1, 0, 1, 5]
  maxPods: [-1, 0, 110, 2147483648, "110", 1.5]
  memoryManagerPolicy: [None, Static, static, none, BestEffort, ""]
  memorySwap.swapBehavior: ["", NoSwap, LimitedSwap, UnlimitedSwap, limited]
  memoryThrottlingFactor: [-0.5, 0, 0.9, 1, 1.5, "0.9"]
  mergeDefaultEvictionSettings: [true, false, "yes"]
  nodeLeaseDurationSeconds: [-1, 0, 40]
  nodeStatusMaxImages: [-2, -1, 0, 50]
  nodeStatusReportFrequency: [0s, -1s, 5m]
  nodeStatusUpdateFrequency: [0s, -1s, 10s]
  oomScoreAdj: [-1001, -999, 0, 1000, 1001]
  podCIDR: [10.0.0.0/24, nonsense]
  podLogsDir: [/var/log/pods, /var/log/pods/, logs, "", /var/log/../log/p, /var/log/pöds, /var//log/p, /var/log/./p]
  podPidsLimit: [-2, -1, 0, 1024]
  podsPerCore: [-1, 0, 10]
  port: [-1, 0, 10250, 65534, 65536]
  preloadedImagesVerificationAllowlist: [[], [registry.example.com/a], ["registry.example.com/*"], ["*"], ["registry.example.com/a:1"], ["registry.example.com/*/b"], [" a"], ["/*"]]
  providerID: ["example://a", ""]
  qosReserved: [{memory: "50%"}, {memory: "100%"}, {memory: "150%"}, {memory: "50"}, {memory: "5.5%"}, {memory: "-1%"}, {cpu: "50%"}]
  readOnlyPort: [-1, 0, 10255, 65536, 10250]
  registerWithTaints: [[{key: a, value: b, effect: NoSchedule}], [{key: a}], [{key: a, effect: Never}], [{key: "a b", effect: NoSchedule}], [{key: a, value: "b/c", effect: NoSchedule}], [{effect: NoSchedule}], [{key: a, effect: NoExecute, timeAdded: "2026-01-01T00:00:00Z"}], [{key: a, effect: NoSchedule}, {key: a, effect: NoSchedule}], ["a=b:NoSchedule"]]
  registryBurst: [-1, 0, 10]
  registryPullQPS: [-1, 0, 5]
  reservedMemory: [[{numaNode: 0, limits: {memory: 100Mi}}], [{numaNode: 0, limits: {memory: 1124Mi}}], [{numaNode: 0, limits: {memory: 1Gi}}], [{numaNode: 0, limits: {memory: 1224Mi}}], [{numaNode: 0, limits: {memory: 200Mi}}], [{numaNode: 0, limits: {memory: 104857600}}], [{limits: {memory: 100Mi}}], [{numaNode: 0, limits: {memory: "0"}}], [{numaNode: 0, limits: {memory: "-1Mi"}}], [{numaNode: 0, limits: {cpu: "1"}}], [{numaNode: 0, limits: {memory: much}}], [{numaNode: 0, limits: {memory: 50Mi}}, {numaNode: 0, limits: {memory: 50Mi}}], [{numaNode: 0, limits: {memory: 100Mi, hugepages-2Mi: 2Mi}}], [{numaNode: -1, limits: {memory: 100Mi}}], []]
  reservedSystemCPUs: ["0", "0-0", "3-1", "0,", a, "0, 0", "-1", " 0", "+0", "", 0]
  rotateCertificates: [true, false]
  runOnce: [false]
  runtimeRequestTimeout: [0s, 2m, -1s]
  seccompDefault: [true, false]
  serializeImagePulls: [true, false]
  serverTLSBootstrap: [true, false]
  showHiddenMetricsForVersion: ["", "1.33", "1.34", "1.28", latest]
  shutdownGracePeriod: [0s, 500ms, 1s, 30s, -1s]
  shutdownGracePeriodByPodPriority: [[], [{priority: 0, shutdownGracePeriodSeconds: 20}], [{priority: 0, shutdownGracePeriodSeconds: -1}], [{priority: high}]]
  shutdownGracePeriodCriticalPods: [0s, 500ms, 10s, 30s, 1m, -1s]
  singleProcessOOMKill: [true]
  streamingConnectionIdleTimeout: [0s, "0", 4h, -1s, "", 1.5h, 1h30, .5s, +1m, 1µs, 9999999h]
  syncFrequency: [0s, 1m, -1s, 60]
  systemCgroups: [/system.slice, ""]
  systemReserved: [{cpu: 500m}, {memory: 100Mi}, {cpu: 0m}, {gpu: "1"}]
  systemReservedCgroup: [/system, ""]
  tlsCipherSuites: [[TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256], [TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384], [TLS_AES_128_GCM_SHA256], [TLS_NONE], [""], [], [TLS_RSA_WITH_RC4_128_SHA, TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256], [" TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256"]]
  tlsMinVersion: [VersionTLS12, VersionTLS13, VersionTLS10, TLS1.2, ""]
  topologyManagerPolicy: [none, best-effort, restricted, single-numa-node, None, ""]
  topologyManagerPolicyOptions: [{prefer-closest-numa-nodes: "true"}, {prefer-closest-numa-nodes: "perhaps"}, {max-allowable-numa-nodes: "8"}, {max-allowable-numa-nodes: "7"}, {max-allowable-numa-nodes: many}, {nonsense: "true"}]
  topologyManagerScope: [container, pod, node, ""]
  tracing: [{}, {samplingRatePerMillion: 1000000}, {samplingRatePerMillion: 1000001}, {samplingRatePerMillion: -1}, {endpoint: "localhost:4317"}, {endpoint: "https://localhost:4317"}, {endpoint: "dns://localhost:4317"}, {endpoint: "unix:///run/trace.sock"}, {endpoint: "localhost:port"}, {endpoint: "local host:1"}]
  userNamespaces.idsPerPod: [0, 1000, 65536, 131072, -65536, 4294967296]
  volumeStatsAggPeriod: [0s, -1s, 1m]
  featureGates: [{}, {MemoryQoS: true}, {MemoryQOS: true}, {MemoryQoS: "true"}, {SidecarContainers: false}, {SidecarContainers: true}, {CPUManager: true}, {CPUManager: false}, {DynamicKubeletConfig: false}, {AllBeta: true}, {ImageVolume: true}, {RotateKubeletServerCertificate: false}, {KubeletTracing: false}, {PodSecurity: true}, {InPlacePodVerticalScaling: false}, {DynamicResourceAllocation: false}]
  maxpods: [30]

# Words of a command line that no field has.
words:
  - [--cloud-provider=external, --cloud-provider=nimbus, --cloud-provider=]
  - [--node-ip=127.0.0.1, --node-ip=node, "--node-ip=10.0.0.1,fd00::1", "--node-ip=10.0.0.1,10.0.0.2", "--node-ip=::", "--node-ip=0.0.0.0,::", --node-ip=, "--node-ip=10.0.0.1,", --node-ip=010.0.0.1, "--node-ip=10.0.0.1,fd00::1,10.0.0.2", --node-ip=10.0.0.1/24]
  - [--hostname-override=a, --hostname-override=Node_1, --hostname-override=]
  - [--node-labels=a=b, --node-labels=a, "--node-labels=a=b,", --node-labels=a=b=c, --node-labels==b, --node-labels=node-role.kubernetes.io/a=, --node-labels=node.kubernetes.io/a=b, --node-labels=x.k8s.io/a=b, --node-labels=notkubernetes.io/a=b, --node-labels=a/b/c=d, --node-labels=a=-b, --node-labels=, --node-labels=kubernetes.io/os=linux, --node-labels=node-restriction.kubernetes.io/a=b, --node-labels=A.com/b=c]
  - ["--register-with-taints=a=b:NoSchedule", --register-with-taints=a, --register-with-taints=a=b, "--register-with-taints=a:", "--register-with-taints=a=:NoExecute", "--register-with-taints=a:NoSchedule,a:NoSchedule", "--register-with-taints=a:NoSchedule,", --register-with-taints=, "--register-with-taints=a:NoSchedule-", "--register-with-taints=a=b=c:NoSchedule", "--register-with-taints=a:NoSchedule,a:NoExecute"]
  - ["--reserved-memory=0:memory=100Mi", "--reserved-memory=0:memory=1124Mi", "--reserved-memory=memory=1Gi", "--reserved-memory=0:cpu=1", "--reserved-memory=0:memory", "--reserved-memory=a:memory=1Gi", "--reserved-memory=0:memory=50Mi;0:memory=50Mi", "--reserved-memory=0:memory=0", --reserved-memory=, "--reserved-memory=0:memory=1GB"]
  - [--max-pods=0x20, --max-pods=010, --max-pods=09, --max-pods=1_000, --max-pods=+5, --max-pods=, --max-pods 30, --max-pods, --v=2 -max-pods=30, --max_pods=30, --Max-Pods=30, --max-pods=-1 --max-pods=30, --max-pods=x --max-pods=30, --v=2 ---max-pods=30, --max-pods=1e2]
  - [--rotate-certificates true, --rotate-certificates, --rotate-certificates=T, --rotate-certificates=yes, --rotate-certificates=]
  - [-v=2, --v=1 -v 2, --v=1 -v2, --v=two, --v=-1, --v=, --v=0x2]
  - [--vmodule=a=2, --vmodule=a, --vmodule=a=b, "--vmodule=a=2,b*=3", --vmodule=]
  - [--exit-on-lock-contention, --exit-on-lock-contention --lock-file=/run/lock]
  - [--feature-gates=MemoryQoS, --feature-gates=MemoryQoS=1, "--feature-gates=MemoryQoS=true,", --feature-gates=, "--feature-gates=kube:MemoryQoS=true"]
  - [--log-flush-frequency=0, --log-flush-frequency=5s, --log-flush-frequency=5, --log-json-split-stream, --log-json-info-buffer-size=1Ki, --log-json-info-buffer-size=0, --log-text-split-stream, --log-json-info-buffer-size=big]
  - [--network-plugin=cni, --container-runtime=remote, --cloud-config=, --keep-terminated-pod-volumes=false, --pod-infra-container-image=registry.example.com/pause, --no-such-flag=1, --allow-privileged=true, --fail-cgroupv1=false, --node-status-report-frequency=5m]
  - [--maximum-dead-containers=-1, --maximum-dead-containers-per-container=-5, --minimum-container-ttl-duration=-1s, --minimum-container-ttl-duration=1m]
  - [--housekeeping-interval=10s, --housekeeping-interval=10, --application-metrics-count-limit=x]
  - ["--manifest-url-header=a:b", --manifest-url-header=ab]
  - [--image-credential-provider-bin-dir=/usr/bin]

# Settings whose values depend on each other. Those under `with` are always set; of the fields and
# gates, some are. A field takes one of its values above.
groups:
  - {fields: [imageGCHighThresholdPercent, imageGCLowThresholdPercent]}
  - {fields: [imageMaximumGCAge, imageMinimumGCAge], gates: [ImageMaximumGCAge]}
  - {fields: [shutdownGracePeriod, shutdownGracePeriodCriticalPods, shutdownGracePeriodByPodPriority], gates: [GracefulNodeShutdown, GracefulNodeShutdownBasedOnPodPriority]}
  - {fields: [cgroupsPerQOS, enforceNodeAllocatable, kubeReservedCgroup, systemReservedCgroup, reservedSystemCPUs]}
  - {fields: [cpuCFSQuotaPeriod, cpuCFSQuota], gates: [CustomCPUCFSQuotaPeriod, AllAlpha]}
  - {with: {cpuManagerPolicy: static}, fields: [kubeReserved, systemReserved, reservedSystemCPUs]}
  - {with: {cpuManagerPolicy: static, kubeReserved: {cpu: 500m}}, fields: [cpuManagerPolicyOptions], gates: [CPUManagerPolicyAlphaOptions, CPUManagerPolicyBetaOptions]}
  - {with: {cpuManagerPolicy: static, reservedSystemCPUs: "0", featureGates: {CPUManagerPolicyAlphaOptions: true}}, fields: [cpuManagerPolicyOptions, topologyManagerPolicy]}
  - {with: {memoryManagerPolicy: Static}, fields: [reservedMemory]}
  - {with: {memoryManagerPolicy: Static, kubeReserved: {memory: 1Gi}}, fields: [reservedMemory, systemReserved]}
  - {with: {memoryManagerPolicy: Static, reservedMemory: [{numaNode: 0, limits: {memory: 100Mi}}]}, fields: [evictionHard, mergeDefaultEvictionSettings]}
  - {with: {topologyManagerPolicy: best-effort}, fields: [topologyManagerPolicyOptions, topologyManagerScope], gates: [TopologyManagerPolicyBetaOptions]}
  - {fields: [evictionSoft, evictionSoftGracePeriod]}
  - {fields: [maxParallelImagePulls, serializeImagePulls]}
  - {fields: [enableSystemLogQuery, enableSystemLogHandler], gates: [NodeLogQuery]}
  - {fields: [memorySwap.swapBehavior], gates: [NodeSwap]}
  - {fields: [crashLoopBackOff.maxContainerRestartPeriod], gates: [KubeletCrashLoopBackOffMax]}
  - {with: {featureGates: {KubeletEnsureSecretPulledImages: true}}, fields: [imagePullCredentialsVerificationPolicy, preloadedImagesVerificationAllowlist]}
  - {with: {featureGates: {KubeletEnsureSecretPulledImages: true}, imagePullCredentialsVerificationPolicy: NeverVerifyAllowlistedImages}, fields: [preloadedImagesVerificationAllowlist]}
  - {fields: [serverTLSBootstrap], gates: [RotateKubeletServerCertificate, AllBeta]}
  - {fields: [logging.format, logging.options, logging.vmodule], gates: [LoggingAlphaOptions, LoggingBetaOptions]}
  - {with: {staticPodPath: /run/pods}, fields: [fileCheckFrequency]}
  - {fields: [tracing], gates: [KubeletTracing]}
  - {fields: [tlsCipherSuites, tlsMinVersion]}
  - {fields: [port, readOnlyPort, healthzPort, enableServer]}
  - {fields: [userNamespaces.idsPerPod], gates: [UserNamespacesSupport]}
  - {fields: [qosReserved], gates: [QOSReserved]}
  - {with: {cgroupRoot: /}, fields: [systemCgroups]}
