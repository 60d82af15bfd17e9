# AKSNodeConfig, a protobuf message. A node discards the fields and members that are not listed here.
format: 1
documents:
  aks:
    kinds: [AKSNodeConfig]
    type: AKSNodeConfig
    protobuf: true
    version: kubernetes_version
    arguments: dashedMap
    kubelets:
      - at: kubelet_config
        flags: kubelet_flags
        labels: kubelet_node_labels
        config: kubelet_config_file_config
        configEnabled: enable_kubelet_config_file

rules:
  - name: aks-join
    scope: document
    kinds: [AKSNodeConfig]
    when: join != null
    compute:
      document.bootstrapping_config.tls_bootstrapping_token: join.token
      document.api_server_config.api_server_name: join.apiServerEndpoint.findAll(r'^\[.*\]|^[^:]*')[0]
    reason: the node was given a token and an API server to join

  - name: aks-dropped-features
    scope: document
    kinds: [AKSNodeConfig]
    when: size(variables.aksDroppedFeatures) > 0
    warn: these entries of `enabled_features` do not reach the node
    detail: variables.aksDroppedFeatures
    help: use letters, digits and `_` in a name, with no digit first, and keep each value on one line
    at: document.enabled_features

variables:
  - name: aksFeatures
    expression: >-
      type(document.?enabled_features.orValue(null)) != map ? {} : document.enabled_features.transformMap(name, value,
        type(value) == string && name.matches('^[A-Za-z_][A-Za-z0-9_]*$') && !value.contains('\n') && !value.contains('\r'), value)
  - name: aksDroppedFeatures
    expression: >-
      type(document.?enabled_features.orValue(null)) != map ? []
        : document.enabled_features.filter(name, type(document.enabled_features[name]) == string && !(name in variables.aksFeatures))

types:
  AKSNodeConfig:
    fields:
      api_server_config: AKSApiServer
      auth_config: AKSAuth
      azure_private_registry_server: string
      bootstrap_profile_container_registry_server: string
      bootstrapping_config: AKSBootstrapping
      cluster_config: AKSCluster
      containerd_config: AKSContainerd
      cse_timeout: int32
      custom_ca_certs: string list
      custom_cloud_config: AKSCustomCloud
      custom_linux_os_config: AKSLinux
      custom_search_domain_config: AKSSearchDomain
      disable_custom_data: boolean
      disable_pubkey_auth: boolean
      enable_artifact_streaming: boolean
      enable_hosts_config_agent: boolean
      enable_ssh: boolean
      enable_unattended_upgrade: boolean
      enabled_features: secret map
      gpu_config: AKSGpu
      http_proxy_config: AKSProxy
      imds_restriction_config: AKSImds
      ipv6_dual_stack_enabled: boolean
      is_kata: boolean
      is_vhd: boolean
      kube_binary_config: AKSBinaries
      kube_proxy_url: string
      kubelet_config: AKSKubelet
      kubernetes_ca_cert: string
      kubernetes_version: string
      linux_admin_username: string
      local_dns_profile: AKSLocalDns
      message_of_the_day: string
      needs_cgroupv2: boolean
      network_config: AKSNetwork
      outbound_command: secret
      pre_provision_only: boolean
      private_egress_proxy_address: secret
      provision_output: string
      runc_config: AKSRunc
      service_account_image_pull_profile: AKSImagePull
      version: string
      vm_size: string
      workload_runtime: AKSWorkloadRuntime
  AKSApiServer:
    fields:
      api_server_name: string
      api_server_public_key: string
  AKSAuth:
    fields:
      assigned_identity_id: string
      service_principal_id: string
      service_principal_secret: secret
      subscription_id: string
      tenant_id: string
      use_managed_identity_extension: boolean
  AKSBinaries:
    fields:
      custom_kube_binary_url: secret
      kube_binary_url: string
      linux_credential_provider_url: string
      pod_infra_container_image_url: string
      private_kube_binary_url: secret
  AKSBootstrapping:
    fields:
      bootstrapping_auth_method: AKSAuthMethod
      cluster_join_method: AKSJoinMethod
      secure_tls_bootstrapping_aad_resource: string
      secure_tls_bootstrapping_custom_client_download_url: secret
      secure_tls_bootstrapping_get_access_token_timeout: string
      secure_tls_bootstrapping_get_attested_data_timeout: string
      secure_tls_bootstrapping_get_credential_timeout: string
      secure_tls_bootstrapping_get_instance_data_timeout: string
      secure_tls_bootstrapping_get_nonce_timeout: string
      secure_tls_bootstrapping_user_assigned_identity_id: string
      secure_tls_bootstrapping_validate_kubeconfig_timeout: string
      tls_bootstrapping_token: secret
  AKSCloudProvider:
    fields:
      backoff: boolean
      backoff_duration: int32
      backoff_exponent: number
      backoff_jitter: number
      backoff_mode: string
      backoff_retries: int32
      rate_limit: boolean
      rate_limit_bucket: int32
      rate_limit_bucket_write: int32
      rate_limit_qps: number
      rate_limit_qps_write: number
  AKSCluster:
    fields:
      cloud_provider_config: AKSCloudProvider
      cluster_network_config: AKSClusterNetwork
      load_balancer_config: AKSLoadBalancer
      location: string
      primary_availability_set: string
      primary_scale_set: string
      resource_group: string
      use_instance_metadata: boolean
      vm_type: AKSVmType
  AKSClusterNetwork:
    fields:
      core_dns_service_ip: string
      route_table: string
      security_group_name: string
      subnet: string
      vnet_name: string
      vnet_resource_group: string
  AKSContainerd:
    fields:
      containerd_download_url_base: string
      containerd_package_url: string
      containerd_version: string
  AKSCustomCloud:
    fields:
      container_registry_dns_suffix: string
      custom_cloud_env_name: string
      custom_env_json_content: secret
      repo_depot_endpoint: string
  AKSDnsHealthCheck:
    fields:
      domain: string
      duration: string
      no_rec: boolean
  AKSDnsOverride:
    fields:
      cache_duration_in_seconds: int32
      failfast_all_unhealthy_upstreams: boolean
      forward_destination: string
      forward_policy: string
      health_check: AKSDnsHealthCheck
      max_concurrent: int32
      protocol: string
      query_logging: string
      serve_stale: string
      serve_stale_duration_in_seconds: int32
  AKSGpu:
    fields:
      config_gpu_driver: boolean
      enable_amd_gpu: boolean
      enable_managed_gpu: boolean
      enable_managed_gpu_dra: boolean
      enable_nvidia: boolean
      gpu_device_plugin: boolean
      gpu_instance_profile: string
      managed_gpu_experience_afec_enabled: boolean
      mig_profile_layout: string list
      mig_strategy: string
  AKSImagePull:
    fields:
      default_client_id: string
      default_tenant_id: string
      enabled: boolean
      local_authority_sni: string
  AKSImds:
    fields:
      enable_imds_restriction: boolean
      insert_imds_restriction_rule_to_mangle_table: boolean
  AKSKubelet:
    fields:
      container_data_dir: string
      enable_kubelet_config_file: boolean
      kubelet_client_cert_content: string
      kubelet_client_key: secret
      kubelet_config_file_config: KubeletConfiguration
      kubelet_disk_type: AKSDisk
      kubelet_flags: any
      kubelet_node_labels: labels
  AKSLinux:
    fields:
      enable_swap_config: boolean
      swap_file_size: int32
      sysctl_config: AKSSysctls
      transparent_defrag: string
      transparent_hugepage_support: string
      ulimit_config: AKSUlimits
  AKSLoadBalancer:
    fields:
      disable_outbound_snat: boolean
      exclude_master_from_standard_load_balancer: boolean
      load_balancer_sku: AKSLoadBalancerSku
      max_load_balancer_rule_count: int32
  AKSLocalDns:
    fields:
      cpu_limit_in_milli_cores: int32
      critical_fqdns: string list
      enable_hosts_plugin: boolean
      enable_local_dns: boolean
      hosts_plugin_refresh_interval_in_seconds: int32
      kube_dns_overrides: AKSDnsOverride map
      memory_limit_in_mb: int32
      vnet_dns_overrides: AKSDnsOverride map
  AKSNetwork:
    fields:
      cni_plugins_url: string
      network_plugin: AKSNetworkPlugin
      network_policy: AKSNetworkPolicy
      standard_secondary_nic_count: int32
      vnet_cni_plugins_url: string
  AKSProxy:
    fields:
      http_proxy: secret
      https_proxy: secret
      no_proxy_entries: string list
      proxy_trusted_ca: string
  AKSRunc:
    fields:
      runc_package_url: string
      runc_version: string
  AKSSearchDomain:
    fields:
      domain_name: string
      realm_password: secret
      realm_user: string
  AKSSysctls:
    fields:
      fs_aio_max_nr: int32
      fs_file_max: int32
      fs_inotify_max_user_watches: int32
      fs_nr_open: int32
      kernel_threads_max: int32
      net_core_netdev_max_backlog: int32
      net_core_optmem_max: int32
      net_core_rmem_default: int32
      net_core_rmem_max: int32
      net_core_somaxconn: int32
      net_core_wmem_default: int32
      net_core_wmem_max: int32
      net_ipv4_ip_local_port_range: string
      net_ipv4_neigh_default_gc_thresh1: int32
      net_ipv4_neigh_default_gc_thresh2: int32
      net_ipv4_neigh_default_gc_thresh3: int32
      net_ipv4_tcp_fin_timeout: int32
      net_ipv4_tcp_keepalive_probes: int32
      net_ipv4_tcp_keepalive_time: int32
      net_ipv4_tcp_max_syn_backlog: int32
      net_ipv4_tcp_max_tw_buckets: int32
      net_ipv4_tcp_tw_reuse: boolean
      net_ipv4_tcpkeepalive_intvl: int32
      net_netfilter_nf_conntrack_buckets: int32
      net_netfilter_nf_conntrack_max: int32
      vm_max_map_count: int32
      vm_swappiness: int32
      vm_vfs_cache_pressure: int32
  AKSUlimits:
    fields:
      max_locked_memory: string
      no_file: string

  # The part of the kubelet's file that the message holds, and the names under which the node writes it.
  # A `boolean` or an `integer` here cannot tell zero from unset, so the node leaves a zero out.
  ProtobufKubeletConfiguration:
    fields:
      address: any
      allowedUnsafeSysctls: any
      apiVersion: any
      authentication: ProtobufAuthentication
      authorization: ProtobufAuthorization
      cgroupsPerQOS: any
      clusterDNS: any
      clusterDomain: any
      containerLogMaxFiles: any
      containerLogMaxSize: any
      cpuCFSQuota: any
      cpuCFSQuotaPeriod: any
      cpuManagerPolicy: any
      enforceNodeAllocatable: any
      eventRecordQPS: any
      evictionHard: any
      evictionMaxPodGracePeriod: integer
      evictionSoft: any
      evictionSoftGracePeriod: any
      failSwapOn: any
      featureGates: any
      imageGCHighThresholdPercent: any
      imageGCLowThresholdPercent: any
      kind: any
      kubeReserved: any
      kubeReservedCgroup: any
      maxPods: any
      nodeStatusReportFrequency: any
      nodeStatusUpdateFrequency: any
      podPidsLimit: any
      protectKernelDefaults: boolean
      readOnlyPort: integer
      resolvConf: any
      rotateCertificates: boolean
      seccompDefault: boolean
      serializeImagePulls: any
      serverTLSBootstrap: boolean
      staticPodPath: any
      streamingConnectionIdleTimeout: any
      systemReserved: any
      systemReservedCgroup: any
      tlsCertFile: any
      tlsCipherSuites: any
      tlsPrivateKeyFile: any
      topologyManagerPolicy: any
  ProtobufAuthentication:
    fields: {anonymous: ProtobufAnonymous, webhook: ProtobufAuthenticationWebhook, x509: any}
  ProtobufAnonymous:
    fields: {enabled: boolean}
  ProtobufAuthenticationWebhook:
    fields: {enabled: boolean, cacheTTL: any}
    jsonNames: {cacheTTL: cacheTtl}
  ProtobufAuthorization:
    fields: {mode: any, webhook: ProtobufAuthorizationWebhook}
  ProtobufAuthorizationWebhook:
    fields: {cacheAuthorizedTTL: any, cacheUnauthorizedTTL: any}
    jsonNames: {cacheAuthorizedTTL: cacheAuthorizedTtl, cacheUnauthorizedTTL: cacheUnauthorizedTtl}

  AKSAuthMethod:
    prefix: BOOTSTRAPPING_AUTH_METHOD_
    enum: [UNSPECIFIED, BOOTSTRAP_TOKEN, SECURE_TLS_BOOTSTRAPPING, ARC_MSI, AZURE_MSI]
  AKSDisk:
    prefix: KUBELET_DISK_
    enum: [UNSPECIFIED, OS_DISK, TEMP_DISK]
  AKSJoinMethod:
    prefix: CLUSTER_JOIN_METHOD_
    enum: [UNSPECIFIED, GENERATE_CSR, USE_BOOTSTRAPPING_AUTH]
  AKSLoadBalancerSku:
    prefix: LOAD_BALANCER_SKU_
    enum: [UNSPECIFIED, BASIC, STANDARD]
  AKSNetworkPlugin:
    prefix: NETWORK_PLUGIN_
    enum: [UNSPECIFIED, NONE, AZURE, KUBENET]
  AKSNetworkPolicy:
    prefix: NETWORK_POLICY_
    enum: [UNSPECIFIED, NONE, AZURE, CALICO]
  AKSVmType:
    prefix: VM_TYPE_
    enum: [UNSPECIFIED, STANDARD, VMSS]
  AKSWorkloadRuntime:
    prefix: WORKLOAD_RUNTIME_
    enum: [UNSPECIFIED, OCI_CONTAINER]
