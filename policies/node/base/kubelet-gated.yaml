# Settings that the kubelet refuses while their gate is off.
format: 1
variables:
  - name: hasFile
    expression: configEnabled || 'config' in flags || kind in ['Environment', 'EKSBootstrapScript', 'NodeConfig']
  - name: hasShutdownPeriod
    expression: >-
      duration(resolved.shutdownGracePeriod) > duration('0s')
      || duration(resolved.shutdownGracePeriodCriticalPods) > duration('0s')
  # The kubelet resets the file's `splitStream` when it reads its flags.
  - name: logOptions
    expression: >-
      ['json', 'text'].exists(format,
        flags[?('log-' + format + '-split-stream')].orValue('f').matches('^[1tT]')
        || sign(quantity(flags[?('log-' + format + '-info-buffer-size')].orValue('0'))) != 0
        || (format == 'json' || minor >= 30) && resolved.?logging.?options[?format].optMap(it,
          sign(quantity(string(it.?infoBufferSize.orValue('0')))) != 0).orValue(false))
  - name: hasShutdownPriorities
    expression: size(resolved.?shutdownGracePeriodByPodPriority.orValue([])) > 0

rules:
  - name: cfs-period-gate
    when: duration(resolved.cpuCFSQuotaPeriod) != duration('100ms') && !gates.CustomCPUCFSQuotaPeriod
    refuse: "a `cpuCFSQuotaPeriod` other than `100ms` needs the gate `CustomCPUCFSQuotaPeriod`"
    help: &help turn the gate on in `featureGates`, or remove the setting
    at: config.cpuCFSQuotaPeriod

  - name: image-age-gate
    when: has(resolved.imageMaximumGCAge) && duration(resolved.imageMaximumGCAge) != duration('0s') && !gates.ImageMaximumGCAge
    refuse: "`imageMaximumGCAge` needs the gate `ImageMaximumGCAge`"
    help: *help
    at: config.imageMaximumGCAge

  - name: serving-rotation-gate
    when: resolved.?serverTLSBootstrap.orValue(false) && !gates.RotateKubeletServerCertificate
    refuse: "`serverTLSBootstrap` needs the gate `RotateKubeletServerCertificate`"
    help: *help
    at: config.serverTLSBootstrap

  - name: shutdown-gate
    when: variables.hasShutdownPeriod && !gates.GracefulNodeShutdown
    refuse: "`shutdownGracePeriod` needs the gate `GracefulNodeShutdown`"
    help: *help
    at: config.shutdownGracePeriod

  - name: shutdown-priorities-gate
    when: variables.hasShutdownPriorities && !gates.GracefulNodeShutdownBasedOnPodPriority
    refuse: "`shutdownGracePeriodByPodPriority` needs the gate `GracefulNodeShutdownBasedOnPodPriority`"
    help: *help
    at: config.shutdownGracePeriodByPodPriority

  - name: swap-gate
    when: resolved.?memorySwap.?swapBehavior.orValue('') != '' && !gates.NodeSwap
    refuse: "`memorySwap.swapBehavior` needs the gate `NodeSwap`"
    help: *help
    at: config.memorySwap.swapBehavior

  - name: restart-period-gate
    when: resolved.?crashLoopBackOff.?maxContainerRestartPeriod.hasValue() && !gates.KubeletCrashLoopBackOffMax
    refuse: "`crashLoopBackOff.maxContainerRestartPeriod` needs the gate `KubeletCrashLoopBackOffMax`"
    help: *help
    at: config.crashLoopBackOff.maxContainerRestartPeriod

  - name: pull-verification-gate
    when: resolved.imagePullCredentialsVerificationPolicy != '' && !gates.KubeletEnsureSecretPulledImages
    refuse: "`imagePullCredentialsVerificationPolicy` needs the gate `KubeletEnsureSecretPulledImages`"
    help: *help
    at: config.imagePullCredentialsVerificationPolicy

  - name: log-query-gate
    when: resolved.?enableSystemLogQuery.orValue(false) && !gates.NodeLogQuery
    refuse: "`enableSystemLogQuery` needs the gate `NodeLogQuery`"
    help: *help
    at: config.enableSystemLogQuery

  - name: log-format-gate
    when: minor >= 25 && resolved.logging.format == 'json' && !gates.LoggingBetaOptions
    refuse: "the `logging.format` `json` needs the gate `LoggingBetaOptions`"
    help: *help
    at: config.logging.format

  - name: log-options-gate
    when: minor >= 25 && variables.logOptions && !gates.LoggingAlphaOptions
    refuse: "splitting or buffering the log needs the gate `LoggingAlphaOptions`"
    help: *help
    at: config.logging.options

  - name: tracing-gate
    when: has(resolved.tracing) && !gates.KubeletTracing
    refuse: "`tracing` needs the gate `KubeletTracing`"
    help: *help
    at: config.tracing

  - name: seccomp-gate
    when: resolved.?seccompDefault.orValue(false) && !gates.SeccompDefault
    refuse: "`seccompDefault` needs the gate `SeccompDefault`"
    help: *help
    at: config.seccompDefault

  # The kubelet fills in these two defaults when it reads a file, unless that turns the gate off.
  - name: restart-period-default
    before: "1.35"
    when: >-
      gates.KubeletCrashLoopBackOffMax && !resolved.?crashLoopBackOff.?maxContainerRestartPeriod.hasValue()
      && !config.?featureGates.?KubeletCrashLoopBackOffMax.orValue(variables.hasFile)
    refuse: the gate `KubeletCrashLoopBackOffMax` needs `crashLoopBackOff.maxContainerRestartPeriod`
    help: &inFile set that in a KubeletConfiguration, or turn the gate on there
    at: flags.feature-gates

  - name: pull-verification-default
    before: "1.35"
    when: >-
      gates.KubeletEnsureSecretPulledImages && resolved.imagePullCredentialsVerificationPolicy == ''
      && !config.?featureGates.?KubeletEnsureSecretPulledImages.orValue(variables.hasFile)
    refuse: the gate `KubeletEnsureSecretPulledImages` needs `imagePullCredentialsVerificationPolicy`
    help: *inFile
    at: flags.feature-gates
