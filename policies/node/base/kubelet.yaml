# The kubelet's file, with the types that decoding it demands. What the kubelet then demands of the
# values is in `kubelet-values.yaml`, since a flag may replace a value before that is checked.
format: 1
versions: {oldest: "1.24", newest: "1.35"}
types:
  KubeletConfiguration:
    fields:
      apiVersion: string
      kind: string
      address: string
      allowedUnsafeSysctls: string list
      authentication: Authentication
      authorization: Authorization
      cgroupDriver: string
      cgroupRoot: string
      cgroupsPerQOS: boolean
      clusterDNS: string list
      clusterDomain: string
      configMapAndSecretChangeDetectionStrategy: string
      containerLogMaxFiles: int32
      containerLogMaxSize: quantityText
      containerLogMaxWorkers: int32
      containerLogMonitorInterval: duration
      containerRuntimeEndpoint: string
      contentType: string
      cpuCFSQuota: boolean
      cpuCFSQuotaPeriod: duration
      cpuManagerPolicy: string
      cpuManagerPolicyOptions: string map
      cpuManagerReconcilePeriod: period
      crashLoopBackOff: CrashLoopBackOff
      enableContentionProfiling: boolean
      enableControllerAttachDetach: boolean
      enableDebugFlagsHandler: boolean
      enableDebuggingHandlers: boolean
      enableProfilingHandler: boolean
      enableServer: boolean
      enableSystemLogHandler: boolean
      enableSystemLogQuery: boolean
      enforceNodeAllocatable: enforcementSet
      eventBurst: int32
      eventRecordQPS: int32
      evictionHard: thresholdTexts
      evictionMaxPodGracePeriod: int32
      evictionMinimumReclaim: thresholdTexts
      evictionPressureTransitionPeriod: period
      evictionSoft: thresholdTexts
      evictionSoftGracePeriod: durationTexts
      failCgroupV1: boolean
      failSwapOn: boolean
      featureGates: boolean map
      fileCheckFrequency: period
      hairpinMode: string
      healthzBindAddress: string
      healthzPort: int32
      httpCheckFrequency: period
      imageGCHighThresholdPercent: int32
      imageGCLowThresholdPercent: int32
      imageMaximumGCAge: period
      imageMinimumGCAge: period
      imagePullCredentialsVerificationPolicy: string
      imageServiceEndpoint: string
      iptablesDropBit: int32
      iptablesMasqueradeBit: int32
      kernelMemcgNotification: boolean
      kubeAPIBurst: int32
      kubeAPIQPS: int32
      kubeletCgroups: string
      kubeReserved: quantityTexts
      kubeReservedCgroup: string
      localStorageCapacityIsolation: boolean
      logging: Logging
      makeIPTablesUtilChains: boolean
      maxOpenFiles: integer
      maxParallelImagePulls: int32
      maxPods: int32
      memoryManagerPolicy: string
      memorySwap: MemorySwap
      memoryThrottlingFactor: number
      mergeDefaultEvictionSettings: boolean
      nodeLeaseDurationSeconds: int32
      nodeStatusMaxImages: int32
      nodeStatusReportFrequency: period
      nodeStatusUpdateFrequency: period
      oomScoreAdj: int32
      podCIDR: string
      podLogsDir: string
      podPidsLimit: integer
      podsPerCore: int32
      port: int32
      preloadedImagesVerificationAllowlist: string list
      protectKernelDefaults: boolean
      providerID: string
      qosReserved: string map
      readOnlyPort: int32
      registerNode: boolean
      registerWithTaints: AnyTaint list
      registryBurst: int32
      registryPullQPS: int32
      reservedMemory: MemoryReservation list
      reservedSystemCPUs: string
      resolvConf: string
      rotateCertificates: boolean
      runOnce: boolean
      runtimeRequestTimeout: period
      seccompDefault: boolean
      serializeImagePulls: boolean
      serverTLSBootstrap: boolean
      showHiddenMetricsForVersion: string
      shutdownGracePeriod: period
      shutdownGracePeriodByPodPriority: ShutdownPeriod list
      shutdownGracePeriodCriticalPods: period
      singleProcessOOMKill: boolean
      staticPodPath: string
      staticPodURL: secret
      staticPodURLHeader: headers
      streamingConnectionIdleTimeout: period
      syncFrequency: period
      systemCgroups: string
      systemReserved: quantityTexts
      systemReservedCgroup: string
      tlsCertFile: string
      tlsCipherSuites: string list
      tlsMinVersion: string
      tlsPrivateKeyFile: string
      topologyManagerPolicy: string
      topologyManagerPolicyOptions: string map
      topologyManagerScope: string
      tracing: Tracing
      userNamespaces: UserNamespaces
      volumePluginDir: string
      volumeStatsAggPeriod: period

  Authentication:
    fields: {anonymous: Anonymous, webhook: AuthenticationWebhook, x509: X509}
  Anonymous:
    fields: {enabled: boolean}
  AuthenticationWebhook:
    fields: {enabled: boolean, cacheTTL: period}
    jsonNames: {cacheTTL: cacheTtl}
  X509:
    fields: {clientCAFile: string}
  Authorization:
    fields: {mode: string, webhook: AuthorizationWebhook}
  AuthorizationWebhook:
    fields: {cacheAuthorizedTTL: period, cacheUnauthorizedTTL: period}
    jsonNames: {cacheAuthorizedTTL: cacheAuthorizedTtl, cacheUnauthorizedTTL: cacheUnauthorizedTtl}
  CrashLoopBackOff:
    fields: {maxContainerRestartPeriod: duration}
  Logging:
    fields: {format: string, flushFrequency: flushFrequency, options: LogOptions, verbosity: uint32, vmodule: VModule list}
  LogOptions:
    fields: {json: LogRouting, text: LogRouting}
  LogRouting:
    fields: {infoBufferSize: anyQuantity, splitStream: boolean}
  VModule:
    fields: {filePattern: string, verbosity: uint32}
  MemoryReservation:
    fields: {numaNode: int32, limits: anyQuantity map}
  MemorySwap:
    fields: {swapBehavior: string}
  ShutdownPeriod:
    fields: {priority: int32, shutdownGracePeriodSeconds: integer}
  Tracing:
    fields: {endpoint: string, samplingRatePerMillion: int32}
  UserNamespaces:
    fields: {idsPerPod: integer}
  AnyTaint:
    fields: {key: string, value: string, effect: string, timeAdded: string}

  int32: &int32 {scalar: integer, min: -2147483648, max: 2147483647, expected: a 32-bit integer}
  uint32: {scalar: integer, min: 0, max: 4294967295}

  secret: {secret: true}
  secrets: {items: secret, secret: true}
  headers: {values: secrets, secret: true}

  duration: &duration
    expected: a duration such as `30s` or `1h5m`
    check: duration(self) == duration(self)
    meaning: string(duration(self))
    nonEmpty: true
  period: {<<: *duration, nonNull: true}
  flushFrequency:
    scalar: any
    expected: a duration such as `5s`, or a number of nanoseconds
    check: type(self) == int || duration(self) == duration(self)
  anyQuantity:
    scalar: any
    expected: a quantity such as `100m` or `1Gi`
    check: type(self) in [int, double] || isQuantity(self.trim())
  ip:
    expected: an IP address
    check: isIP(self)

  # Any text decodes as these. `meaning` is for comparing.
  quantityText:
    meaning: quantity(self).asApproximateFloat()
  quantityTexts: {values: quantityText}
  thresholdTexts: {values: quantityText}
  durationText:
    meaning: string(duration(self))
  durationTexts: {values: durationText}
  enforcementSet: {items: string, unique: true, unordered: true}

  # For a flag that only a release's table has, by its type in Go.
  flag.bool: {scalar: boolean}
  flag.duration: *duration
  flag.float: {scalar: number}
  flag.float32: {scalar: number}
  flag.int: {scalar: integer}
  flag.int32: *int32
  flag.ip: {expected: an IP address, check: isIP(self.trim())}
  flag.Level: {scalar: integer, min: 0, max: 2147483647}
  flag.portRange:
    expected: a range of ports such as `30000-32767`
    check: self.matches(r'^\s*\d+([-+]\d+)?\s*$')
  flag.uint: {scalar: integer, min: 0}

# The defaults that rules depend on.
defaults:
  authorization.mode: {value: Webhook, zeroIsUnset: true}
  cgroupRoot: {value: ""}
  cgroupsPerQOS: {value: true}
  containerLogMaxSize: {value: 10Mi, zeroIsUnset: true}
  containerRuntimeEndpoint: {value: "unix:///run/containerd/containerd.sock", zeroIsUnset: true}
  cpuCFSQuotaPeriod: {value: 100ms}
  cpuManagerPolicy: {value: none, zeroIsUnset: true}
  cpuManagerPolicyOptions: {value: {}}
  enableServer: {value: true}
  enableSystemLogHandler: {value: true}
  enforceNodeAllocatable: {value: [pods]}
  evictionHard: {value: {memory.available: 100Mi}}
  evictionSoftGracePeriod: {value: {}}
  fileCheckFrequency: {value: 20s, zeroIsUnset: true}
  hairpinMode: {value: promiscuous-bridge, zeroIsUnset: true}
  healthzPort: {value: 10248}
  imageGCHighThresholdPercent: {value: 85}
  imageGCLowThresholdPercent: {value: 80}
  imageMinimumGCAge: {value: 2m, zeroIsUnset: true}
  imagePullCredentialsVerificationPolicy: {value: ""}
  kubeAPIBurst: {value: 100, zeroIsUnset: true}
  kubeAPIQPS: {value: 50}
  kubeReserved: {value: {}}
  kubeReservedCgroup: {value: ""}
  logging.flushFrequency: {value: 5s, zeroIsUnset: true}
  logging.format: {value: text, zeroIsUnset: true}
  maxOpenFiles: {value: 1000000, zeroIsUnset: true}
  memoryManagerPolicy: {value: None, zeroIsUnset: true}
  nodeLeaseDurationSeconds: {value: 40, zeroIsUnset: true}
  port: {value: 10250, zeroIsUnset: true}
  reservedMemory: {value: []}
  reservedSystemCPUs: {value: ""}
  runtimeRequestTimeout: {value: 2m, zeroIsUnset: true}
  shutdownGracePeriod: {value: 0s}
  shutdownGracePeriodCriticalPods: {value: 0s}
  syncFrequency: {value: 1m, zeroIsUnset: true}
  systemReserved: {value: {}}
  systemReservedCgroup: {value: ""}
  tlsCertFile: {value: ""}
  tlsMinVersion: {value: ""}
  tlsPrivateKeyFile: {value: ""}
  topologyManagerPolicy: {value: none, zeroIsUnset: true}
  topologyManagerScope: {value: container, zeroIsUnset: true}
