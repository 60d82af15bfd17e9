# The kubelet's flags. One that has a `field` takes that field's type.
format: 1
flags:
  address: {field: address, type: ip}
  allowed-unsafe-sysctls: {field: allowedUnsafeSysctls}
  anonymous-auth: {field: authentication.anonymous.enabled}
  application-metrics-count-limit: {type: integer}
  authentication-token-webhook: {field: authentication.webhook.enabled}
  authentication-token-webhook-cache-ttl: {field: authentication.webhook.cacheTTL}
  authorization-mode: {field: authorization.mode}
  authorization-webhook-cache-authorized-ttl: {field: authorization.webhook.cacheAuthorizedTTL}
  authorization-webhook-cache-unauthorized-ttl: {field: authorization.webhook.cacheUnauthorizedTTL}
  boot-id-file: {type: string}
  bootstrap-kubeconfig: {type: string}
  cert-dir: {type: string}
  cgroup-driver: {field: cgroupDriver}
  cgroup-root: {field: cgroupRoot}
  cgroups-per-qos: {field: cgroupsPerQOS}
  client-ca-file: {field: authentication.x509.clientCAFile}
  cloud-provider: {type: string}
  cluster-dns: {field: clusterDNS}
  cluster-domain: {field: clusterDomain}
  config: {type: string}
  config-dir: {type: string}
  container-hints: {type: string}
  container-log-max-files: {field: containerLogMaxFiles}
  container-log-max-size: {field: containerLogMaxSize}
  container-runtime-endpoint: {field: containerRuntimeEndpoint}
  containerd: {type: string}
  containerd-namespace: {type: string}
  contention-profiling: {field: enableContentionProfiling}
  cpu-cfs-quota: {field: cpuCFSQuota}
  cpu-cfs-quota-period: {field: cpuCFSQuotaPeriod}
  cpu-manager-policy: {field: cpuManagerPolicy}
  cpu-manager-policy-options: {field: cpuManagerPolicyOptions}
  cpu-manager-reconcile-period: {field: cpuManagerReconcilePeriod}
  enable-controller-attach-detach: {field: enableControllerAttachDetach}
  enable-debugging-handlers: {field: enableDebuggingHandlers}
  enable-load-reader: {type: boolean}
  enable-server: {field: enableServer}
  enforce-node-allocatable: {field: enforceNodeAllocatable}
  event-burst: {field: eventBurst}
  event-qps: {field: eventRecordQPS}
  event-storage-age-limit: {type: string}
  event-storage-event-limit: {type: string}
  eviction-hard: {field: evictionHard, separator: "<"}
  eviction-max-pod-grace-period: {field: evictionMaxPodGracePeriod}
  eviction-minimum-reclaim: {field: evictionMinimumReclaim}
  eviction-pressure-transition-period: {field: evictionPressureTransitionPeriod}
  eviction-soft: {field: evictionSoft, separator: "<"}
  eviction-soft-grace-period: {field: evictionSoftGracePeriod}
  exit-on-lock-contention: {type: boolean}
  experimental-allocatable-ignore-eviction: {type: boolean}
  experimental-mounter-path: {type: string}
  fail-cgroupv1: {field: failCgroupV1}
  fail-swap-on: {field: failSwapOn}
  feature-gates: {field: featureGates}
  file-check-frequency: {field: fileCheckFrequency}
  global-housekeeping-interval: {type: duration}
  hairpin-mode: {field: hairpinMode}
  healthz-bind-address: {field: healthzBindAddress, type: ip}
  healthz-port: {field: healthzPort}
  hostname-override: {type: string}
  housekeeping-interval: {type: duration}
  http-check-frequency: {field: httpCheckFrequency}
  image-credential-provider-bin-dir: {type: string}
  image-credential-provider-config: {type: string}
  image-gc-high-threshold: {field: imageGCHighThresholdPercent}
  image-gc-low-threshold: {field: imageGCLowThresholdPercent}
  image-service-endpoint: {field: imageServiceEndpoint}
  kernel-memcg-notification: {field: kernelMemcgNotification}
  kube-api-burst: {field: kubeAPIBurst}
  kube-api-content-type: {field: contentType}
  kube-api-qps: {field: kubeAPIQPS}
  kube-reserved: {field: kubeReserved}
  kube-reserved-cgroup: {field: kubeReservedCgroup}
  kubeconfig: {type: string}
  kubelet-cgroups: {field: kubeletCgroups}
  local-storage-capacity-isolation: {field: localStorageCapacityIsolation}
  lock-file: {type: string}
  log-cadvisor-usage: {type: boolean}
  log-flush-frequency: {type: duration}
  log-json-info-buffer-size: {type: anyQuantityFlag}
  log-json-split-stream: {type: boolean}
  log-text-info-buffer-size: {type: anyQuantityFlag}
  log-text-split-stream: {type: boolean}
  logging-format: {field: logging.format}
  machine-id-file: {type: string}
  make-iptables-util-chains: {field: makeIPTablesUtilChains}
  manifest-url: {field: staticPodURL}
  manifest-url-header: {type: headerList, joinWith: ","}
  max-open-files: {field: maxOpenFiles}
  max-pods: {field: maxPods}
  maximum-dead-containers: {type: int32}
  maximum-dead-containers-per-container: {type: int32}
  memory-manager-policy: {field: memoryManagerPolicy}
  minimum-container-ttl-duration: {type: duration}
  minimum-image-ttl-duration: {field: imageMinimumGCAge}
  node-ip: {type: string}
  node-labels: {type: string map, valueOptional: true}
  node-status-max-images: {field: nodeStatusMaxImages}
  node-status-update-frequency: {field: nodeStatusUpdateFrequency}
  oom-score-adj: {field: oomScoreAdj}
  pod-cidr: {field: podCIDR}
  pod-manifest-path: {field: staticPodPath}
  pod-max-pids: {field: podPidsLimit}
  pods-per-core: {field: podsPerCore}
  port: {field: port}
  protect-kernel-defaults: {field: protectKernelDefaults}
  provider-id: {field: providerID}
  qos-reserved: {field: qosReserved}
  read-only-port: {field: readOnlyPort}
  register-node: {field: registerNode}
  register-with-taints: {type: taints, lastWins: true}
  registry-burst: {field: registryBurst}
  registry-qps: {field: registryPullQPS}
  reserved-cpus: {field: reservedSystemCPUs}
  reserved-memory: {type: reservedMemory, joinWith: ;}
  resolv-conf: {field: resolvConf}
  root-dir: {type: string}
  rotate-certificates: {field: rotateCertificates}
  rotate-server-certificates: {field: serverTLSBootstrap}
  runonce: {field: runOnce}
  runtime-cgroups: {type: string}
  runtime-request-timeout: {field: runtimeRequestTimeout}
  seccomp-default: {field: seccompDefault}
  serialize-image-pulls: {field: serializeImagePulls}
  storage-driver-buffer-duration: {type: duration}
  storage-driver-db: {type: string}
  storage-driver-host: {type: string}
  storage-driver-password: {type: secret}
  storage-driver-secure: {type: boolean}
  storage-driver-table: {type: string}
  storage-driver-user: {type: string}
  streaming-connection-idle-timeout: {field: streamingConnectionIdleTimeout}
  sync-frequency: {field: syncFrequency}
  system-cgroups: {field: systemCgroups}
  system-reserved: {field: systemReserved}
  system-reserved-cgroup: {field: systemReservedCgroup}
  tls-cert-file: {field: tlsCertFile}
  tls-cipher-suites: {field: tlsCipherSuites}
  tls-min-version: {field: tlsMinVersion}
  tls-private-key-file: {field: tlsPrivateKeyFile}
  topology-manager-policy: {field: topologyManagerPolicy}
  topology-manager-policy-options: {field: topologyManagerPolicyOptions}
  topology-manager-scope: {field: topologyManagerScope}
  v: {field: logging.verbosity}
  vmodule: {type: vmodule, joinWith: ","}
  volume-plugin-dir: {field: volumePluginDir}
  volume-stats-agg-period: {field: volumeStatsAggPeriod}

  # The releases' tables come from Linux, whose kubelet lacks these.
  windows-priorityclass: {type: string}
  windows-service: {type: boolean}

  cni-bin-dir: {removed: "1.24"}
  cni-cache-dir: {removed: "1.24"}
  cni-conf-dir: {removed: "1.24"}
  docker: {removed: "1.24"}
  docker-endpoint: {removed: "1.24"}
  docker-env-metadata-whitelist: {removed: "1.24"}
  docker-only: {type: boolean, removed: "1.24"}
  docker-root: {removed: "1.24"}
  docker-tls: {type: boolean, removed: "1.24"}
  docker-tls-ca: {removed: "1.24"}
  docker-tls-cert: {removed: "1.24"}
  docker-tls-key: {removed: "1.24"}
  dynamic-config-dir: {removed: "1.24"}
  experimental-check-node-capabilities-before-mount: {type: boolean, removed: "1.24"}
  experimental-logging-sanitization: {type: boolean, removed: "1.24"}
  image-pull-progress-deadline: {removed: "1.24"}
  network-plugin:
    removed: "1.24"
    advice: the container runtime sets up the network
  network-plugin-mtu: {removed: "1.24"}
  non-masquerade-cidr: {removed: "1.24"}
  really-crash-for-testing: {type: boolean, removed: "1.24"}

  experimental-kernel-memcg-notification:
    type: boolean
    removed: "1.25"
    advice: set `kernelMemcgNotification` instead

  add-dir-header: {type: boolean, removed: "1.26"}
  alsologtostderr: {type: boolean, removed: "1.26"}
  log-backtrace-at: {removed: "1.26"}
  log-dir: {removed: "1.26"}
  log-file: {removed: "1.26"}
  log-file-max-size: {removed: "1.26"}
  logtostderr: {type: boolean, removed: "1.26"}
  one-output: {type: boolean, removed: "1.26"}
  skip-headers: {type: boolean, removed: "1.26"}
  skip-log-headers: {type: boolean, removed: "1.26"}
  stderrthreshold: {removed: "1.26"}

  container-runtime:
    removed: "1.27"
    advice: the runtime's endpoint is all that it needs
  master-service-namespace: {removed: "1.27"}

  azure-container-registry-config:
    removed: "1.30"
    advice: use `--image-credential-provider-config` and `--image-credential-provider-bin-dir`

  iptables-drop-bit: {removed: "1.31"}
  iptables-masquerade-bit: {removed: "1.31"}
  keep-terminated-pod-volumes: {type: boolean, removed: "1.31"}

  cloud-config:
    removed: "1.34"
    advice: use `--cloud-provider=external`
  register-schedulable:
    type: boolean
    removed: "1.34"
    advice: use `registerWithTaints`

  pod-infra-container-image:
    removed: "1.35"
    advice: set the container runtime's sandbox image instead

types:
  anyQuantityFlag:
    expected: a quantity such as `1Ki`
    check: isQuantity(self)
    nonEmpty: true
  headerList:
    secret: true
    expected: a list of `NAME:VALUE`
    check: self.split(',').all(it, it == '' || it.contains(':'))
  reservedMemory:
    expected: "`NODE:RESOURCE=QUANTITY`, such as `0:memory=1Gi`, with `;` between NUMA nodes"
    check: >-
      self.split(';').all(node, node.matches(r'^[-+]?\d+:[^:]*$') && node.split(':')[1].split(',').all(it,
        it.matches('^(memory|hugepages-[^=]*)=[^=]+$') && sign(quantity(it.split('=')[1])) != 0))
  vmodule:
    expected: a list of `PATTERN=LEVEL`
    check: self.split(',').all(it, it.matches(r'^([^=]+=\d+)?$'))
