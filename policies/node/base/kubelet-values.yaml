# What the kubelet demands of each single value, once its flags have overridden its file.
format: 1
rules:
  - name: kubelet-values
    require:
      config.address: ip
      config.allowedUnsafeSysctls: sysctl list
      config.authorization.mode: authorizationMode
      config.configMapAndSecretChangeDetectionStrategy: changeDetection
      config.containerLogMaxFiles: logFiles
      config.containerLogMaxSize: logSize
      config.containerLogMaxWorkers: positive
      config.containerLogMonitorInterval: logInterval
      config.containerRuntimeEndpoint: runtimeEndpoint
      config.cpuManagerPolicy: cpuManagerPolicy
      config.crashLoopBackOff.maxContainerRestartPeriod: restartPeriod
      config.enforceNodeAllocatable: enforcement list
      config.eventBurst: count
      config.eventRecordQPS: count
      config.evictionHard: thresholds
      config.evictionMinimumReclaim: reclaims
      config.evictionSoft: thresholds
      config.evictionSoftGracePeriod: gracePeriods
      config.hairpinMode: hairpinMode
      config.healthzPort: port
      config.imageGCHighThresholdPercent: percent
      config.imageGCLowThresholdPercent: percent
      config.imageMaximumGCAge: age
      config.imageServiceEndpoint: imageEndpoint
      config.iptablesDropBit: bit
      config.iptablesMasqueradeBit: bit
      config.kubeAPIBurst: count
      config.kubeAPIQPS: count
      config.logging.flushFrequency: interval
      config.logging.format: logFormat
      config.logging.verbosity: count
      config.logging.vmodule: ValidVModule list
      config.maxOpenFiles: openFiles
      config.maxParallelImagePulls: positive
      config.maxPods: count
      config.memoryManagerPolicy: memoryManagerPolicy
      config.memoryThrottlingFactor: factor
      config.nodeLeaseDurationSeconds: positive
      config.nodeStatusMaxImages: limit
      config.oomScoreAdj: oomScore
      config.podLogsDir: cleanPath
      config.podsPerCore: count
      config.port: servingPort
      config.qosReserved: qosReservations
      config.readOnlyPort: port
      config.registryBurst: count
      config.registryPullQPS: count
      config.reservedMemory: ValidReservation list
      config.reservedSystemCPUs: cpuSet
      config.runtimeRequestTimeout: positiveDuration
      config.syncFrequency: positiveDuration
      config.tlsCipherSuites: cipher list
      config.tlsMinVersion: tlsVersion
      config.topologyManagerPolicy: topologyManagerPolicy
      config.topologyManagerScope: topologyManagerScope
      config.tracing.endpoint: tracingEndpoint
      config.tracing.samplingRatePerMillion: perMillion
      config.userNamespaces.idsPerPod: idsPerPod
      flags.global-housekeeping-interval: positiveDuration
      flags.log-flush-frequency: positiveDuration
      flags.minimum-container-ttl-duration: age
      flags.node-labels: labels
      flags.root-dir: folder
      # kubeadm passes these on as a flag.
      kubeadm.nodeRegistration.taints: ValidTaint list

  - name: reservations
    when: resolved.?reservedSystemCPUs.orValue('') == ''
    require: {config.kubeReserved: reservations, config.systemReserved: reservations}

  # The kubelet replaces their `cpu` with the size of that set.
  - name: reservations-beside-cpus
    when: resolved.?reservedSystemCPUs.orValue('') != ''
    require: {config.kubeReserved: OtherReservations, config.systemReserved: OtherReservations}

  - name: kernel-sysctls
    from: "1.29"
    require: {config.allowedUnsafeSysctls: knownSysctl list}

  - name: file-check
    when: resolved.?staticPodPath.orValue('') != ''
    require: {config.fileCheckFrequency: positiveDuration}

  - name: kubelet-advice
    advise:
      config.cgroupDriver: cgroupDriver
      config.clusterDNS: ip list
      config.podPidsLimit: limit

types:
  count: {scalar: integer, min: 0, max: 2147483647}
  positive: {scalar: integer, min: 1, max: 2147483647}
  limit: {scalar: integer, min: -1}
  bit: {scalar: integer, min: 0, max: 31}
  logFiles: {scalar: integer, min: 2, max: 2147483647}
  oomScore: {scalar: integer, min: -1000, max: 1000}
  percent: {scalar: integer, min: 0, max: 100}
  perMillion: {scalar: integer, min: 0, max: 1000000}
  port: {scalar: integer, min: 0, max: 65535}
  servingPort: {scalar: integer, min: 1, max: 65535}
  size: {scalar: integer, min: 0}
  openFiles: {scalar: integer, min: 1}
  factor:
    scalar: number
    expected: a number above 0 and up to 1
    check: double(self) > 0.0 && double(self) <= 1.0
  idsPerPod:
    scalar: integer
    expected: a positive multiple of 65536, below 2^32
    check: int(self) > 0 && int(self) % 65536 == 0 && int(self) < 4294967296

  age:
    expected: a duration that is not negative
    check: duration(self) >= duration('0s')
    nonEmpty: true
  positiveDuration:
    expected: a duration above zero
    check: duration(self) > duration('0s')
  interval:
    scalar: any
    expected: a duration above zero
    check: "type(self) == int ? self > 0 : duration(self) > duration('0s')"
  logInterval:
    expected: a duration of at least `3s`
    check: duration(self) >= duration('3s')
  restartPeriod:
    expected: a duration from `1s` to `5m`
    check: duration(self) >= duration('1s') && duration(self) < duration('300.001s')
  shutdownPeriod:
    expected: "`0s`, or a duration of at least `1s`"
    check: duration(self) == duration('0s') || duration(self) >= duration('1s')
  cfsPeriod:
    expected: a duration from `1ms` to `1s`
    check: duration(self) >= duration('1ms') && duration(self) <= duration('1s')

  quantity:
    nonEmpty: true
    expected: a quantity such as `100m` or `1Gi`, not below zero
    check: isQuantity(self) && sign(quantity(self)) >= 0
  logSize:
    nonEmpty: true
    expected: a quantity of whole bytes, such as `50M`, `10Mi` or `1536Ki`
    check: isQuantity(self) && quantity(self).isInteger()
  cpuSet:
    expected: a set of CPUs such as `0-3,8`
    check: >-
      self.matches(r'^\+?\d+(-\+?\d+)?(,\+?\d+(-\+?\d+)?)*$')
      && self.split(',').all(it, int(it.split('-')[0]) <= int(it.split('-').last().value()))
  cleanPath:
    expected: a path in ASCII, with no `.`, no `..` and no `/` at its end
    # The kubelet resolves and cleans a relative path itself.
    check: >-
      self.matches(r'^[\x00-\x7f]*$')
      && (self == '/' || !self.startsWith('/') || !self.matches(r'/\.{0,2}(/|$)'))
  imageEndpoint: &endpoint
    expected: a socket such as `unix:///run/containerd/containerd.sock`
    check: self.matches('^(unix:|npipe:|/)')
  runtimeEndpoint: {<<: *endpoint, nonEmpty: true}
  folder:
    expected: a folder
    check: self != ''
    nonEmpty: true
  tracingEndpoint:
    expected: "`HOST:PORT`, or a URL of the scheme `dns`, `unix` or `unix-abstract`"
    check: >-
      self.matches('^(unix|unix-abstract)://')
      || self.matches(r'^(dns://)?([^/\s:]*|\[[^\]]*\])(:\d*)?(/.*)?$') && (self.startsWith('dns://') || !self.contains('//'))
  sysctl:
    expected: a setting of `net`, `fs.mqueue` or the kernel's `shm`, `msg` and `sem`, which may end with `*`
    check: >-
      self.matches(r'^([a-z0-9]([-_a-z0-9]*[a-z0-9])?[./])*([a-z0-9][-_a-z0-9]*)?[a-z0-9*]$')
      && self.matches(r'^(net[./]|fs[./]mqueue[./]|kernel[./](sem\*?$|shm|msg))')
  knownSysctl:
    expected: one of the kernel's own settings, such as `kernel.shmmax`, or else `kernel.shm*` or `kernel.msg*`
    check: >-
      !self.matches('^kernel[./](shm|msg)')
      || self.matches(r'^kernel[./](shm(all|max|mni|_rmid_forced)?|msg(max|mnb|mni)?)\*?$')

  reservations: {keys: reservable, values: quantity}
  OtherReservations:
    fields: {cpu: any, ephemeral-storage: quantity, memory: quantity, pid: quantity}
  reservable:
    enum: [cpu, memory, ephemeral-storage, pid]
  qosReservations: {keys: qosResource, values: wholePercentage}
  qosResource:
    enum: [memory]
  wholePercentage:
    expected: a whole percentage from `0%` to `100%`
    check: self.matches(r'^\+?0*(\d\d?|100)%+$')
  ValidReservation:
    open: true
    fields: {limits: memoryLimits}
  memoryLimits: {keys: memoryKind, values: reservedQuantity}
  memoryKind:
    expected: "`memory` or `hugepages-SIZE`"
    check: self == 'memory' || self.startsWith('hugepages-')
  reservedQuantity:
    scalar: any
    expected: a quantity other than zero
    check: sign(quantity(string(self).trim())) != 0
  ValidVModule:
    open: true
    fields: {filePattern: filePattern}
    required: [filePattern]
  filePattern:
    expected: a pattern without `=` and `,`
    check: "!self.matches('[=,]')"

  thresholds: {keys: signal, values: threshold}
  reclaims: {keys: signal, values: reclaim}
  gracePeriods: {keys: signal, values: age}
  signal:
    enum:
      - memory.available
      - allocatableMemory.available
      - nodefs.available
      - nodefs.inodesFree
      - imagefs.available
      - imagefs.inodesFree
      - containerfs.available
      - containerfs.inodesFree
      - pid.available
  threshold:
    expected: a quantity above zero such as `100Mi`, or a percentage from `0%` up to `100%`
    check: >-
      self.endsWith('%')
        ? [double(self.find('^.*[^%]'))].all(it, it >= 0.0 && it <= 100.0)
        : isQuantity(self) && sign(quantity(self)) > 0
  reclaim:
    expected: a quantity such as `100Mi`, or a percentage above `0%`
    check: "self.endsWith('%') ? double(self.find('^.*[^%]')) > 0.0 : isQuantity(self) && sign(quantity(self)) >= 0"

  ValidTaint:
    open: true
    fields: &taint {key: labelKey, value: labelValue, effect: taintEffect}
    required: [key]
  # One that the API server takes too.
  Taint:
    fields: {<<: *taint, timeAdded: string}
    required: [key, effect]
  RegisteredTaint:
    open: true
    fields: {<<: *taint, timeAdded: absent}
    required: [key]
  absent:
    expected: left out
    check: "false"
  labels: {keys: labelKey, values: labelValue}
  labelKey:
    expected: a key such as `example.com/pool`, with at most 63 characters after the slash
    check: "!format.qualifiedName().validate(self).hasValue()"
  labelValue:
    expected: at most 63 letters, digits, `-`, `_` and `.`, with a letter or digit at each end
    check: "!format.labelValue().validate(self).hasValue()"
  taints: {items: taint, unordered: true}
  taint:
    expected: "`KEY=VALUE:EFFECT` or `KEY:EFFECT`, with the effect `NoSchedule`, `PreferNoSchedule` or `NoExecute`"
    check: >-
      self.matches('^[^=:]+(=[^=:]*)?:(NoSchedule|PreferNoSchedule|NoExecute)-?$')
      && !format.qualifiedName().validate(self.split(':')[0].split('=')[0]).hasValue()
      && !format.labelValue().validate(self.split(':')[0].split('=')[?1].orValue('')).hasValue()
  taintEffect:
    enum: [NoSchedule, PreferNoSchedule, NoExecute]

  enforcement:
    enum: [none, pods, kube-reserved, system-reserved, kube-reserved-compressible, system-reserved-compressible]
  authorizationMode:
    nonEmpty: true
    enum: [AlwaysAllow, Webhook]
  cgroupDriver:
    enum: [cgroupfs, systemd]
  changeDetection:
    enum: [Get, Cache, Watch]
  cpuManagerPolicy:
    nonEmpty: true
    enum: [none, static]
  hairpinMode:
    nonEmpty: true
    enum: [promiscuous-bridge, hairpin-veth, none]
  logFormat:
    nonEmpty: true
    enum: [text, json]
  memoryManagerPolicy:
    nonEmpty: true
    enum: [None, Static]
  swapBehavior:
    enum: [NoSwap, LimitedSwap]
  earlySwapBehavior:
    enum: [LimitedSwap, UnlimitedSwap]
  pullVerification:
    enum: [NeverVerify, NeverVerifyPreloadedImages, NeverVerifyAllowlistedImages, AlwaysVerify]
  imagePattern:
    expected: an image's name with no tag, or a prefix that ends with `/*`
    check: self.matches(r'^[^\s*/][^\s*]*/\*$') || (self.matches(r'^[^\s*@]+$') && !self.matches(':[^/]*$|/.*[A-Z]'))
  tlsVersion:
    enum: [VersionTLS10, VersionTLS11, VersionTLS12, VersionTLS13]
  topologyManagerPolicy:
    nonEmpty: true
    enum: [none, best-effort, restricted, single-numa-node]
  topologyManagerScope:
    nonEmpty: true
    enum: [container, pod]
  cipher:
    expected: a cipher suite that `kubelet --help` lists
    enum:
      - TLS_AES_128_GCM_SHA256
      - TLS_AES_256_GCM_SHA384
      - TLS_CHACHA20_POLY1305_SHA256
      - TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA
      - TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA256
      - TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256
      - TLS_ECDHE_ECDSA_WITH_AES_256_CBC_SHA
      - TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384
      - TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305
      - TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256
      - TLS_ECDHE_ECDSA_WITH_RC4_128_SHA
      - TLS_ECDHE_RSA_WITH_3DES_EDE_CBC_SHA
      - TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA
      - TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA256
      - TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256
      - TLS_ECDHE_RSA_WITH_AES_256_CBC_SHA
      - TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384
      - TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305
      - TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256
      - TLS_ECDHE_RSA_WITH_RC4_128_SHA
      - TLS_RSA_WITH_3DES_EDE_CBC_SHA
      - TLS_RSA_WITH_AES_128_CBC_SHA
      - TLS_RSA_WITH_AES_128_CBC_SHA256
      - TLS_RSA_WITH_AES_128_GCM_SHA256
      - TLS_RSA_WITH_AES_256_CBC_SHA
      - TLS_RSA_WITH_AES_256_GCM_SHA384
      - TLS_RSA_WITH_RC4_128_SHA
