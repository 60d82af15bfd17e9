# What the kubelet demands of settings that depend on each other or on its version.
format: 1
variables:
  # Brackets and spaces are what printing a Go list leaves behind.
  - name: enforced
    expression: effective.?enforceNodeAllocatable.orValue([]).map(it, it.replace('[', '').replace(']', '').trim())
  - name: reservedLabels
    expression: >-
      labels.filter(key,
        key.matches(r'^([^/]*\.)?(kubernetes|k8s)\.io/')
        && !key.matches(r'^([^/]*\.)?(kubelet|node)\.kubernetes\.io/')
        && !(key in [
          'beta.kubernetes.io/arch', 'beta.kubernetes.io/instance-type', 'beta.kubernetes.io/os',
          'failure-domain.beta.kubernetes.io/region', 'failure-domain.beta.kubernetes.io/zone',
          'kubernetes.io/arch', 'kubernetes.io/hostname', 'kubernetes.io/os',
          'topology.kubernetes.io/region', 'topology.kubernetes.io/zone']))
  - name: withoutGrace
    expression: >-
      resolved.?evictionSoft.orValue({}).filter(it,
        !(resolved.evictionSoft[it] in ['0%', '100%']) && !(it in resolved.evictionSoftGracePeriod))
  - name: readOnlyPort
    expression: "resolved.?readOnlyPort.orValue(variables.hasFile ? 0 : 10255)"
  # Each is a key and an effect.
  - name: taints
    expression: >-
      'register-with-taints' in flags
        ? flags['register-with-taints'].split(',').filter(it, it.matches(r'^[^{]*:\w+$')).map(it, [it.find('^[^=:]*'), it.find('[^:]*$')])
        : kubeadm.?nodeRegistration.?taints.orValue([]).map(it, [it.?key.orValue(''), it.?effect.orValue('')])
  - name: nodeAddresses
    expression: flags[?'node-ip'].orValue('').split(',').map(it, it.trim()).filter(it, isIP(it))

rules:
  - name: enforcement-brackets
    when: flags[?'enforce-node-allocatable'].orValue('').matches(r'[\[\] ]')
    compute:
      flags.enforce-node-allocatable: flags['enforce-node-allocatable'].findAll(r'[^\[\], ]+')
    reason: the kubelet takes brackets and spaces as part of the names

  - name: status-report-frequency
    when: "'node-status-report-frequency' in flags"
    remove: [flags.node-status-report-frequency]
    reason: the kubelet has no such flag; its file has `nodeStatusReportFrequency`

  - name: reserved-label
    when: size(variables.reservedLabels) > 0
    refuse: the kubelet may not give itself these labels of `kubernetes.io` or `k8s.io`
    detail: variables.reservedLabels
    help: use `node.kubernetes.io/` or a prefix of your own, or label the Node once it has joined
    at: flags.node-labels

  - name: image-gc-thresholds
    when: resolved.imageGCLowThresholdPercent >= resolved.imageGCHighThresholdPercent
    refuse: "`imageGCLowThresholdPercent` must be below `imageGCHighThresholdPercent`"
    detail: "[resolved.imageGCLowThresholdPercent, resolved.imageGCHighThresholdPercent]"
    help: they default to 80 and 85, and a flag overrides the file
    at: config.imageGCLowThresholdPercent

  - name: image-ages
    when: >-
      has(resolved.imageMaximumGCAge) && duration(resolved.imageMaximumGCAge) > duration('0s')
      && duration(resolved.imageMaximumGCAge) <= duration(resolved.imageMinimumGCAge)
    refuse: "`imageMaximumGCAge` must be longer than `imageMinimumGCAge`"
    help: "`imageMinimumGCAge` defaults to `2m`"
    at: config.imageMaximumGCAge

  - name: soft-eviction-grace
    when: size(variables.withoutGrace) > 0
    refuse: these `evictionSoft` thresholds need an entry in `evictionSoftGracePeriod`
    detail: variables.withoutGrace
    at: config.evictionSoft

  - name: enforce-none
    when: "'none' in variables.enforced && size(variables.enforced) > 1"
    refuse: "`enforceNodeAllocatable` cannot have `none` beside other entries"
    at: config.enforceNodeAllocatable

  - name: enforce-without-cgroups
    when: "!resolved.cgroupsPerQOS && resolved.enforceNodeAllocatable.exists(it, it != 'none' || minor < 30)"
    refuse: "`enforceNodeAllocatable` needs `cgroupsPerQOS`"
    help: it defaults to `[pods]`, so set it to `[]`, or turn `cgroupsPerQOS` on
    at: config.cgroupsPerQOS

  - name: enforce-compressible
    before: "1.32"
    when: variables.enforced.exists(it, it.endsWith('-compressible'))
    refuse: "`enforceNodeAllocatable` has no `-compressible` entries before 1.32"
    help: enforce the whole reservation, or move to that version
    at: config.enforceNodeAllocatable

  - name: enforce-twice
    when: variables.enforced.exists(it, (it + '-compressible') in variables.enforced)
    refuse: "`enforceNodeAllocatable` cannot have a reservation beside its `-compressible` form"
    help: keep one of the two
    at: config.enforceNodeAllocatable

  - name: kube-reserved-cgroup
    when: variables.enforced.exists(it, it.startsWith('kube-reserved')) && resolved.kubeReservedCgroup == ''
    refuse: enforcing `kube-reserved` needs `kubeReservedCgroup` or `--kube-reserved-cgroup`
    at: config.enforceNodeAllocatable

  - name: system-reserved-cgroup
    when: variables.enforced.exists(it, it.startsWith('system-reserved')) && resolved.systemReservedCgroup == ''
    refuse: enforcing `system-reserved` needs `systemReservedCgroup` or `--system-reserved-cgroup`
    at: config.enforceNodeAllocatable

  - name: system-cgroups
    when: resolved.?systemCgroups.orValue('') != '' && resolved.cgroupRoot == ''
    refuse: "`systemCgroups` needs `cgroupRoot`"
    help: set `cgroupRoot` to `/`
    at: config.systemCgroups

  - name: reserved-cpus
    when: resolved.reservedSystemCPUs != '' && (resolved.kubeReservedCgroup != '' || resolved.systemReservedCgroup != '')
    refuse: "`reservedSystemCPUs` cannot be used with `kubeReservedCgroup` or `systemReservedCgroup`"
    at: config.reservedSystemCPUs

  - name: parallel-pulls
    when: resolved.?serializeImagePulls.orValue(false) == true && resolved.?maxParallelImagePulls.orValue(1) > 1
    refuse: "`maxParallelImagePulls` cannot be above 1 while `serializeImagePulls` is true"
    at: config.maxParallelImagePulls

  - name: shutdown-periods
    when: >-
      gates.GracefulNodeShutdown && duration(resolved.shutdownGracePeriodCriticalPods) > duration('0s')
      && duration(resolved.shutdownGracePeriodCriticalPods) > duration(resolved.shutdownGracePeriod)
    refuse: "`shutdownGracePeriodCriticalPods` cannot be longer than `shutdownGracePeriod`"
    help: "`shutdownGracePeriod` is the whole time, and defaults to `0s`"
    at: config.shutdownGracePeriodCriticalPods

  - name: shutdown-period-values
    when: gates.GracefulNodeShutdown
    require:
      config.shutdownGracePeriod: shutdownPeriod
      config.shutdownGracePeriodCriticalPods: shutdownPeriod

  - name: shutdown-twice
    when: variables.hasShutdownPriorities && variables.hasShutdownPeriod
    refuse: "`shutdownGracePeriodByPodPriority` cannot be used with `shutdownGracePeriod` or `shutdownGracePeriodCriticalPods`"
    help: keep one of the two ways
    at: config.shutdownGracePeriodByPodPriority

  - name: cfs-period
    when: gates.CustomCPUCFSQuotaPeriod
    require: {config.cpuCFSQuotaPeriod: cfsPeriod}

  - name: swap-behavior
    from: "1.30"
    when: gates.NodeSwap
    require: {config.memorySwap.swapBehavior: swapBehavior}

  - name: early-swap-behavior
    before: "1.30"
    when: gates.NodeSwap
    require: {config.memorySwap.swapBehavior: earlySwapBehavior}

  - name: pull-verification
    when: gates.KubeletEnsureSecretPulledImages
    require:
      config.imagePullCredentialsVerificationPolicy: pullVerification
      config.preloadedImagesVerificationAllowlist: imagePattern list

  - name: pull-allowlist
    when: >-
      size(resolved.?preloadedImagesVerificationAllowlist.orValue([])) > 0
      && resolved.imagePullCredentialsVerificationPolicy != 'NeverVerifyAllowlistedImages'
    refuse: "`preloadedImagesVerificationAllowlist` needs the `imagePullCredentialsVerificationPolicy` `NeverVerifyAllowlistedImages`"
    at: config.preloadedImagesVerificationAllowlist

  - name: log-query-handler
    when: resolved.?enableSystemLogQuery.orValue(false) && !resolved.enableSystemLogHandler
    refuse: "`enableSystemLogQuery` needs `enableSystemLogHandler`"
    at: config.enableSystemLogQuery

  - name: log-modules
    when: >-
      (size(resolved.?logging.?vmodule.orValue([])) > 0 || flags[?'vmodule'].orValue('') != '')
      && resolved.logging.format != 'text'
    refuse: "`logging.vmodule` works only with the `logging.format` `text`"
    at: config.logging.format

  - name: hidden-metrics
    when: minor > 0 && !(resolved.?showHiddenMetricsForVersion.orValue('') in ['', '1.' + string(minor - 1)])
    refuse: "`showHiddenMetricsForVersion` can only be the release before the kubelet's"
    detail: "'1.' + string(minor - 1)"
    at: config.showHiddenMetricsForVersion

  - name: run-once
    from: "1.32"
    when: resolved.?runOnce.orValue(false)
    refuse: the kubelet rejects `runOnce` from 1.32
    help: remove it
    at: config.runOnce

  - name: http2-cipher
    when: >-
      size(resolved.?tlsCipherSuites.orValue([])) > 0 && resolved.enableServer && resolved.tlsMinVersion != 'VersionTLS13'
      && !resolved.tlsCipherSuites.exists(it, it.matches('^TLS_ECDHE_(RSA|ECDSA)_WITH_AES_128_GCM_SHA256$'))
    refuse: "`tlsCipherSuites` lacks a suite that HTTP/2 needs"
    help: add `TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256` or `TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256`
    at: config.tlsCipherSuites

  - name: serving-key-pair
    when: (resolved.tlsCertFile == '') != (resolved.tlsPrivateKeyFile == '') && !resolved.?serverTLSBootstrap.orValue(false)
    refuse: "`tlsCertFile` and `tlsPrivateKeyFile` go together"
    at: config.tlsCertFile

  - name: tracing-resolver
    from: "1.29"
    before: "1.31"
    when: resolved.?tracing.?endpoint.orValue('').matches('^dns://[^/]*/?$')
    refuse: "`tracing.endpoint` has no address after its name server"
    help: write `dns:///HOST:PORT`, or just `HOST:PORT`
    at: config.tracing.endpoint

  - name: same-port
    when: variables.readOnlyPort == resolved.port && resolved.enableServer
    refuse: "`readOnlyPort` cannot be the same as `port`"
    help: they default to 10255 in flags, and to 10250
    at: config.readOnlyPort

  - name: same-health-port
    when: resolved.healthzPort == resolved.port && resolved.enableServer
    refuse: "`healthzPort` cannot be the same as `port`"
    help: they default to 10248 and 10250
    at: config.healthzPort

  - name: same-read-only-port
    when: resolved.healthzPort > 0 && resolved.healthzPort == variables.readOnlyPort
    warn: "`healthzPort` is the same as `readOnlyPort`, so the kubelet stops if that server starts second"
    at: config.healthzPort

  - name: registered-taints
    when: "!('register-with-taints' in flags)"
    require: {config.registerWithTaints: RegisteredTaint list}

  - name: api-burst
    when: resolved.kubeAPIBurst == 0 && resolved.kubeAPIQPS > 0
    refuse: "`--kube-api-burst` must be above zero while `--kube-api-qps` is"
    at: config.kubeAPIBurst

  - name: repeated-taint
    when: size(variables.taints.distinct()) < size(variables.taints)
    refuse: two taints have the same key and effect
    help: keep one of them
    at: flags.register-with-taints

  # The kubelet starts with these, but the API server then refuses its Node.
  - name: taint-effect
    when: >-
      resolved.?registerWithTaints.orValue([]).exists(it, it.?effect.orValue('') == '')
      || variables.taints.exists(it, it[1] == '')
    warn: a taint has no effect, so the API server will not register the node
    help: give it `NoSchedule`, `PreferNoSchedule` or `NoExecute`
    at: config.registerWithTaints

  - name: blank-node-name
    when: flags[?'hostname-override'].orValue('').matches(r'^\s+$')
    refuse: "`--hostname-override` is only white space"
    help: give a name, or leave the flag out
    at: flags.hostname-override

  - name: node-name
    advise: {flags.hostname-override: nodeName}
    help: the API server will not register a node of this name

  - name: windows-flags
    when: kind != 'AKSNodeConfig' && flags.exists(name, name.startsWith('windows-'))
    warn: only the kubelet for Windows has these flags, and its other settings are checked as for Linux
    detail: flags.filter(name, name.startsWith('windows-')).map(name, '--' + name)

  - name: log-level
    when: "!flags[?'v'].orValue('0').matches(r'^\\d+$|\\{')"
    refuse: "`--v` must be a whole number in decimal"
    at: flags.v

  - name: credential-provider
    when: >-
      (flags[?'image-credential-provider-bin-dir'].orValue('') == '') != (flags[?'image-credential-provider-config'].orValue('') == '')
      && !(kind in ['NodeConfig', 'EKSBootstrapScript', 'Environment'])
    refuse: "`--image-credential-provider-bin-dir` and `--image-credential-provider-config` go together"
    at: flags.image-credential-provider-config

  - name: lock-file
    when: flags[?'exit-on-lock-contention'].orValue('f').matches('^[1tT]') && flags[?'lock-file'].orValue('') == ''
    refuse: "`--exit-on-lock-contention` needs `--lock-file`"
    at: flags.exit-on-lock-contention

  - name: node-addresses
    when: >-
      size(variables.nodeAddresses) > 2 || size(variables.nodeAddresses) == 2
        && (ip(variables.nodeAddresses[0]).family() == ip(variables.nodeAddresses[1]).family()
          || variables.nodeAddresses.exists(it, ip(it).isUnspecified()))
    refuse: "`--node-ip` must be one address, or else an IPv4 and an IPv6 one, neither of which is `0.0.0.0` or `::`"
    at: flags.node-ip

  - name: node-address-syntax
    when: "!flags[?'node-ip'].orValue('').matches(r'^$|\\{') && size(variables.nodeAddresses) < size(flags['node-ip'].split(','))"
    warn: the kubelet ignores what is not an IP address in `--node-ip`
    at: flags.node-ip

  # Each provider is followed by the release that removed it.
  - name: in-tree-cloud-provider
    when: >-
      minor > 0 && !flags[?'cloud-provider'].orValue('').matches('^(external)?$|[{$@]')
      && (minor >= {'openstack': 26, 'aws': 27, 'azure': 30, 'vsphere': 30, 'gce': 31}[?flags['cloud-provider']].orValue(0)
        || gates.DisableCloudProviders)
    refuse: this kubelet has no such cloud provider of its own
    detail: flags['cloud-provider']
    help: use `--cloud-provider=external` and run the cloud's controller manager
    at: flags.cloud-provider
