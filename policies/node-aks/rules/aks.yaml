# AgentBaker's rules, on top of those in `base/`, which is a link to the `node` module's.
format: 1
refuseUnreadable: true

types:
  AKSLinux:
    fields: {transparent_defrag: transparentDefrag, transparent_hugepage_support: transparentHugepages}
  transparentHugepages:
    enum: [always, madvise, never]
  transparentDefrag:
    enum: [always, defer, defer+madvise, madvise, never]

variables:
  - name: gatesInFlag
    expression: "'feature-gates' in flags || 'rotate-server-certificates' in flags || !configEnabled"
  - name: rotatesByFlag
    expression: >-
      'rotate-server-certificates' in flags
        ? flags['rotate-server-certificates'] == 'true'
        : configEnabled && config.?serverTLSBootstrap.orValue(false) == true
  - name: enforcesBoth
    expression: "'kube-reserved' in variables.enforced && 'system-reserved' in variables.enforced"
  - name: missing
    expression: >-
      [['auth_config.subscription_id', document.?auth_config.?subscription_id],
       ['cluster_config.resource_group', document.?cluster_config.?resource_group],
       ['cluster_config.location', document.?cluster_config.?location],
       ['cluster_config.cluster_network_config.vnet_name', document.?cluster_config.?cluster_network_config.?vnet_name],
       ['cluster_config.cluster_network_config.route_table', document.?cluster_config.?cluster_network_config.?route_table],
       ['api_server_config.api_server_name', document.?api_server_config.?api_server_name]]
      .filter(it, it[1].orValue('') == '').map(it, it[0])
  - name: unsizedDnsOverrides
    expression: >-
      ['vnet_dns_overrides', 'kube_dns_overrides'].map(side, variables.aksLocalDns[?side].orValue({}).transformList(domain, it,
        !has(it.max_concurrent) || !has(it.cache_duration_in_seconds)
          || it.?serve_stale.orValue('') in ['Verify', 'Immediate'] && !has(it.serve_stale_duration_in_seconds),
        side + '[' + domain + ']')).flatten()

rules:
  - name: aks-json
    scope: document
    when: "kind == 'AKSNodeConfig' ? syntax != 'json' : kind == 'KubeletFlags'"
    refuse: the configuration is not a JSON object

  - name: aks-version
    scope: document
    kinds: [AKSNodeConfig]
    when: "!(document.?version.orValue('') in ['v0', 'v1'])"
    refuse: "`version` must be `v1` or `v0`"
    at: document.version

  - name: aks-version-deprecated
    scope: document
    kinds: [AKSNodeConfig]
    when: document.?version.orValue('') == 'v0'
    warn: "`version` `v0` is deprecated"
    help: "`v1` means the same"
    at: document.version

  - name: aks-windows
    scope: document
    when: >-
      settings.os == 'windows'
      || ['os', 'os_type', 'osType', 'os_sku', 'osSku'].exists(key,
        key in document && type(document[key]) == string && document[key].lowerAscii().contains('windows'))
    refuse: a Windows node cannot be configured this way

  - name: aks-windows-kubelet
    when: >-
      flags.exists(name, name.startsWith('windows-'))
      || ['kubernetes.io/os', 'beta.kubernetes.io/os', 'kubernetes.azure.com/os-sku'].exists(key,
        labels[?key].orValue('').lowerAscii().startsWith('windows'))
    refuse: the kubelet's flags or labels are those of a Windows node, which cannot be configured this way

  - name: aks-pre-provision
    scope: document
    kinds: [AKSNodeConfig]
    when: document.?pre_provision_only.orValue(false) == true
    refuse: a node with `pre_provision_only` cannot be configured this way
    at: document.pre_provision_only

  - name: aks-required-fields
    scope: document
    kinds: [AKSNodeConfig]
    when: settings.requiredFields && size(variables.missing) > 0
    refuse: required fields are missing
    detail: variables.missing

  # The next four are about the files that aks-node-controller writes from the message.
  - name: aks-file-kind
    kinds: [AKSNodeConfig]
    when: configEnabled && !(has(config.kind) && has(config.apiVersion))
    warn: the node writes the kubelet's file with no `kind` or no `apiVersion`, and the kubelet cannot read it
    help: "give `kubelet_config_file_config` `kind: KubeletConfiguration` and `api_version: kubelet.config.k8s.io/v1beta1`"

  - name: aks-file-cache-times
    kinds: [AKSNodeConfig]
    when: >-
      configEnabled && (has(config.?authentication.webhook.cacheTTL)
        || has(config.?authorization.webhook.cacheAuthorizedTTL) || has(config.?authorization.webhook.cacheUnauthorizedTTL))
    warn: the node writes a webhook's cache times under names that the kubelet ignores
    help: use `--authentication-token-webhook-cache-ttl` and `--authorization-webhook-cache-{authorized,unauthorized}-ttl`

  - name: aks-file-webhook-off
    kinds: [AKSNodeConfig]
    when: configEnabled && config.?authentication.webhook.enabled.orValue(true) == false && !('authentication-token-webhook' in flags)
    warn: the node leaves this `false` out of the kubelet's file, so webhook authentication stays on
    help: use `--authentication-token-webhook=false`
    at: config.authentication.webhook.enabled

  - name: aks-local-dns-numbers
    scope: document
    kinds: [AKSNodeConfig]
    when: size(variables.unsizedDnsOverrides) > 0
    warn: the node writes `<nil>` into its Corefile for a number that these overrides lack
    detail: variables.unsizedDnsOverrides
    help: set `max_concurrent`, `cache_duration_in_seconds` and, with `serve_stale`, `serve_stale_duration_in_seconds`
    at: document.local_dns_profile

  - name: aks-dockershim-flags
    remove:
      - flags.cni-bin-dir
      - flags.cni-cache-dir
      - flags.cni-conf-dir
      - flags.docker-endpoint
      - flags.dynamic-config-dir
      - flags.image-pull-progress-deadline
      - flags.network-plugin
      - flags.network-plugin-mtu
      - flags.non-masquerade-cidr
    reason: AKS nodes run containerd, and the kubelet rejects it from 1.24

  - name: aks-serving-rotation-flag
    when: variables.gatesInFlag && variables.rotatesByFlag
    set: {gates.RotateKubeletServerCertificate: true}
    reason: the serving certificate is rotated

  - name: aks-serving-rotation-file
    when: config.?serverTLSBootstrap.orValue(false) == true
    set: {config.featureGates.RotateKubeletServerCertificate: true}
    reason: the serving certificate is rotated

  - name: aks-dynamic-config-gone
    from: "1.24"
    remove: [gates.DynamicKubeletConfig, config.featureGates.DynamicKubeletConfig]
    reason: dynamic configuration is gone from 1.24

  - name: aks-dynamic-config-flag
    from: "1.11"
    before: "1.24"
    when: variables.gatesInFlag
    set: {gates.DynamicKubeletConfig: false}
    reason: AKS turns dynamic configuration off

  - name: aks-dynamic-config-file
    from: "1.11"
    before: "1.24"
    set: {config.featureGates.DynamicKubeletConfig: false}
    reason: AKS turns dynamic configuration off

  - name: aks-accelerator-metrics-flag
    from: "1.20"
    before: "1.25"
    when: variables.gatesInFlag
    set: {gates.DisableAcceleratorUsageMetrics: false}
    reason: AKS keeps accelerator metrics until 1.25

  - name: aks-accelerator-metrics-file
    from: "1.20"
    before: "1.25"
    set: {config.featureGates.DisableAcceleratorUsageMetrics: false}
    reason: AKS keeps accelerator metrics until 1.25

  - name: aks-sorted-gates
    tidy: [flags.feature-gates]
    reason: AKS writes the gates sorted, and no flag for none

  - name: aks-reserved-cgroups-file
    when: variables.enforcesBoth
    set:
      config.kubeReservedCgroup: /kubereserved.slice
      config.systemReservedCgroup: /system.slice
    reason: both reservations are enforced, and the image has these slices

  - name: aks-reserved-cgroups-flags
    when: variables.enforcesBoth && 'enforce-node-allocatable' in flags
    set:
      flags.kube-reserved-cgroup: /kubereserved.slice
      flags.system-reserved-cgroup: /system.slice
    reason: both reservations are enforced, and the image has these slices

  - name: aks-reserved-cgroups-in-file-only
    when: variables.enforcesBoth && !('enforce-node-allocatable' in flags)
    remove: [flags.kube-reserved-cgroup, flags.system-reserved-cgroup]
    reason: the file enforces the reservations, and names their cgroups

  # AgentBaker clears both unless both are enforced, and the kubelet then refuses to
  # enforce the one. So an enforced reservation keeps its cgroup.
  - name: aks-unused-kube-cgroup
    when: "!variables.enforced.exists(it, it.startsWith('kube-reserved'))"
    remove: [flags.kube-reserved-cgroup, config.kubeReservedCgroup]
    reason: "`kube-reserved` is not enforced"

  - name: aks-unused-system-cgroup
    when: "!variables.enforced.exists(it, it.startsWith('system-reserved'))"
    remove: [flags.system-reserved-cgroup, config.systemReservedCgroup]
    reason: "`system-reserved` is not enforced"

  - name: aks-streaming-timeout
    from: 1.34.0
    remove: [flags.streaming-connection-idle-timeout, config.streamingConnectionIdleTimeout]
    reason: AKS drops this deprecated setting from 1.34.0
