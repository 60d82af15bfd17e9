# The variables of legacy environment files, and the values that aks-node-controller gives them from an
# AKSNodeConfig. A variable whose `field` is unset, or whose `value` reads an unset field, has its `default`.
format: 1
environment:
  # The kubelet
  KUBERNETES_VERSION: {field: kubernetes_version, holds: version}
  KUBELET_ARGS: {holds: flags}
  KUBELET_EXTRA_ARGS: {holds: flags}
  KUBELET_KUBEADM_ARGS: {holds: flags}
  # Stands for the flags of a systemd unit that are in none of the other variables.
  ExecStart: {holds: flags}
  KUBELET_FLAGS:
    holds: flags
    omits: "semver(document.kubernetes_version, true).isLessThan(semver('1.34.0')) ? [] : ['streaming-connection-idle-timeout']"
  KUBELET_NODE_LABELS: {holds: labels}
  KUBELET_CONFIG_FILE_CONTENT: {holds: config, enabledBy: KUBELET_CONFIG_FILE_ENABLED}
  KUBELET_CONFIG_FILE_ENABLED: {field: kubelet_config.enable_kubelet_config_file, default: "false"}
  KUBELET_CLIENT_CERT_CONTENT: {field: kubelet_config.kubelet_client_cert_content}
  KUBELET_CLIENT_CONTENT: {field: kubelet_config.kubelet_client_key}
  ENABLE_KUBELET_SERVING_CERTIFICATE_ROTATION: {field: kubelet_config.kubelet_config_file_config.server_tls_bootstrap, default: "false"}
  HAS_KUBELET_DISK_TYPE: {value: document.kubelet_config.kubelet_disk_type == 'KUBELET_DISK_TEMP_DISK', default: "false"}

  # Joining
  API_SERVER_NAME: {field: api_server_config.api_server_name}
  APISERVER_PUBLIC_KEY: {field: api_server_config.api_server_public_key}
  KUBE_CA_CRT: {field: kubernetes_ca_cert}
  TLS_BOOTSTRAP_TOKEN: {field: bootstrapping_config.tls_bootstrapping_token}
  ENABLE_SECURE_TLS_BOOTSTRAPPING:
    value: document.bootstrapping_config.bootstrapping_auth_method == 'BOOTSTRAPPING_AUTH_METHOD_SECURE_TLS_BOOTSTRAPPING'
    default: "false"
  CUSTOM_SECURE_TLS_BOOTSTRAPPING_CLIENT_DOWNLOAD_URL: {field: bootstrapping_config.secure_tls_bootstrapping_custom_client_download_url}
  SECURE_TLS_BOOTSTRAPPING_AAD_RESOURCE: {field: bootstrapping_config.secure_tls_bootstrapping_aad_resource}
  SECURE_TLS_BOOTSTRAPPING_GET_ACCESS_TOKEN_TIMEOUT: {field: bootstrapping_config.secure_tls_bootstrapping_get_access_token_timeout}
  SECURE_TLS_BOOTSTRAPPING_GET_ATTESTED_DATA_TIMEOUT: {field: bootstrapping_config.secure_tls_bootstrapping_get_attested_data_timeout}
  SECURE_TLS_BOOTSTRAPPING_GET_CREDENTIAL_TIMEOUT: {field: bootstrapping_config.secure_tls_bootstrapping_get_credential_timeout}
  SECURE_TLS_BOOTSTRAPPING_GET_INSTANCE_DATA_TIMEOUT: {field: bootstrapping_config.secure_tls_bootstrapping_get_instance_data_timeout}
  SECURE_TLS_BOOTSTRAPPING_GET_NONCE_TIMEOUT: {field: bootstrapping_config.secure_tls_bootstrapping_get_nonce_timeout}
  SECURE_TLS_BOOTSTRAPPING_USER_ASSIGNED_IDENTITY_ID: {field: bootstrapping_config.secure_tls_bootstrapping_user_assigned_identity_id}
  SECURE_TLS_BOOTSTRAPPING_VALIDATE_KUBECONFIG_TIMEOUT: {field: bootstrapping_config.secure_tls_bootstrapping_validate_kubeconfig_timeout}

  # Identity
  SERVICE_PRINCIPAL_CLIENT_ID: {field: auth_config.service_principal_id}
  SERVICE_PRINCIPAL_FILE_CONTENT: {field: auth_config.service_principal_secret}
  SUBSCRIPTION_ID: {field: auth_config.subscription_id}
  TENANT_ID: {field: auth_config.tenant_id}
  USER_ASSIGNED_IDENTITY_ID: {field: auth_config.assigned_identity_id}
  USE_MANAGED_IDENTITY_EXTENSION: {field: auth_config.use_managed_identity_extension, default: "false"}
  IDENTITY_BINDINGS_LOCAL_AUTHORITY_SNI: {field: service_account_image_pull_profile.local_authority_sni}
  SERVICE_ACCOUNT_IMAGE_PULL_DEFAULT_CLIENT_ID: {field: service_account_image_pull_profile.default_client_id}
  SERVICE_ACCOUNT_IMAGE_PULL_DEFAULT_TENANT_ID: {field: service_account_image_pull_profile.default_tenant_id}
  SERVICE_ACCOUNT_IMAGE_PULL_ENABLED: {field: service_account_image_pull_profile.enabled, default: "false"}

  # The cluster and its cloud provider
  LOCATION: {field: cluster_config.location}
  PRIMARY_AVAILABILITY_SET: {field: cluster_config.primary_availability_set}
  PRIMARY_SCALE_SET: {field: cluster_config.primary_scale_set}
  RESOURCE_GROUP: {field: cluster_config.resource_group}
  USE_INSTANCE_METADATA: {field: cluster_config.use_instance_metadata, default: "false"}
  VM_TYPE:
    value: "{'VM_TYPE_STANDARD': 'standard', 'VM_TYPE_VMSS': 'vmss'}[document.cluster_config.vm_type]"
  CLOUDPROVIDER_BACKOFF: {field: cluster_config.cloud_provider_config.backoff, default: "true"}
  CLOUDPROVIDER_BACKOFF_DURATION: {field: cluster_config.cloud_provider_config.backoff_duration, default: "5"}
  CLOUDPROVIDER_BACKOFF_EXPONENT: {field: cluster_config.cloud_provider_config.backoff_exponent, default: "0", meaning: double(self)}
  CLOUDPROVIDER_BACKOFF_JITTER: {field: cluster_config.cloud_provider_config.backoff_jitter, default: "0", meaning: double(self)}
  CLOUDPROVIDER_BACKOFF_MODE: {field: cluster_config.cloud_provider_config.backoff_mode, default: v2}
  CLOUDPROVIDER_BACKOFF_RETRIES: {field: cluster_config.cloud_provider_config.backoff_retries, default: "6"}
  CLOUDPROVIDER_RATELIMIT: {field: cluster_config.cloud_provider_config.rate_limit, default: "true"}
  CLOUDPROVIDER_RATELIMIT_BUCKET: {field: cluster_config.cloud_provider_config.rate_limit_bucket, default: "100"}
  CLOUDPROVIDER_RATELIMIT_BUCKET_WRITE: {field: cluster_config.cloud_provider_config.rate_limit_bucket_write, default: "100"}
  CLOUDPROVIDER_RATELIMIT_QPS: {field: cluster_config.cloud_provider_config.rate_limit_qps, default: "10", meaning: double(self)}
  CLOUDPROVIDER_RATELIMIT_QPS_WRITE: {field: cluster_config.cloud_provider_config.rate_limit_qps_write, default: "10", meaning: double(self)}
  EXCLUDE_MASTER_FROM_STANDARD_LB: {field: cluster_config.load_balancer_config.exclude_master_from_standard_load_balancer, default: "true"}
  LOAD_BALANCER_DISABLE_OUTBOUND_SNAT: {field: cluster_config.load_balancer_config.disable_outbound_snat, default: "false"}
  LOAD_BALANCER_SKU:
    value: >-
      {'LOAD_BALANCER_SKU_BASIC': 'basic', 'LOAD_BALANCER_SKU_STANDARD': 'standard'}[
        document.cluster_config.load_balancer_config.load_balancer_sku]
  MAXIMUM_LOADBALANCER_RULE_COUNT: {field: cluster_config.load_balancer_config.max_load_balancer_rule_count, default: "148"}

  # Sovereign and custom clouds
  IS_CUSTOM_CLOUD: {value: variables.aksCloud == 'akscustom'}
  TARGET_CLOUD: {value: "variables.aksCloud == 'akscustom' ? 'AzureStackCloud' : variables.aksCloud"}
  TARGET_ENVIRONMENT: {value: variables.aksCloud}
  AZURE_ENVIRONMENT_FILEPATH: {value: "variables.aksCloud == 'akscustom' ? '/etc/kubernetes/akscustom.json' : ''"}
  AKS_CUSTOM_CLOUD_CONTAINER_REGISTRY_DNS_SUFFIX: {field: custom_cloud_config.container_registry_dns_suffix}
  CUSTOM_ENV_JSON: {field: custom_cloud_config.custom_env_json_content}
  REPO_DEPOT_ENDPOINT: {value: "variables.aksCloud == 'akscustom' ? document.custom_cloud_config.repo_depot_endpoint : ''", exempt: true}
  # The controller reads a custom cloud's JSON without decoding it, so base64 gives no endpoint.
  ARM_RESOURCE_ENDPOINT:
    value: >-
      variables.aksCloud == 'akscustom'
        ? [document.custom_cloud_config.custom_env_json_content].map(json,
            json.substring(json.lowerAscii().lastIndexOf('"resourcemanagerendpoint"')).split('"')[3].replace(r'\/', '/'))[0]
        : 'https://management.' + {'AzureChinaCloud': 'chinacloudapi.cn/', 'AzureUSGovernmentCloud': 'usgovcloudapi.net/'}[
            ?variables.aksCloud].orValue('azure.com/')

  # The network
  NETWORK_SECURITY_GROUP: {field: cluster_config.cluster_network_config.security_group_name}
  ROUTE_TABLE: {field: cluster_config.cluster_network_config.route_table}
  SUBNET: {field: cluster_config.cluster_network_config.subnet}
  VIRTUAL_NETWORK: {field: cluster_config.cluster_network_config.vnet_name}
  VIRTUAL_NETWORK_RESOURCE_GROUP: {field: cluster_config.cluster_network_config.vnet_resource_group}
  NETWORK_MODE: {}
  NETWORK_PLUGIN:
    value: >-
      {'NETWORK_PLUGIN_NONE': 'none', 'NETWORK_PLUGIN_AZURE': 'azure', 'NETWORK_PLUGIN_KUBENET': 'kubenet'}[
        document.network_config.network_plugin]
  NETWORK_POLICY:
    value: >-
      {'NETWORK_POLICY_NONE': 'none', 'NETWORK_POLICY_AZURE': 'azure', 'NETWORK_POLICY_CALICO': 'calico'}[
        document.network_config.network_policy]
  ENSURE_NO_DUPE_PROMISCUOUS_BRIDGE: {value: variables.aksBridge}
  KUBENET_TEMPLATE:
    base64: true
    value: "{'network': true}"
    meaning: "{'network': self.contains('\"kubenet\"')}"
    uncompared: &template the fixed text of AgentBaker's template is not compared, only the settings in it
  IPV6_DUAL_STACK_ENABLED: {field: ipv6_dual_stack_enabled, default: "false"}
  STANDARD_SECONDARY_NIC_COUNT: {field: network_config.standard_secondary_nic_count, default: "0"}
  VNET_CNI_PLUGINS_URL: {field: network_config.vnet_cni_plugins_url}
  ENABLE_IMDS_RESTRICTION: {field: imds_restriction_config.enable_imds_restriction, default: "false"}
  INSERT_IMDS_RESTRICTION_RULE_TO_MANGLE_TABLE: {field: imds_restriction_config.insert_imds_restriction_rule_to_mangle_table, default: "false"}
  NETWORK_ISOLATED_CLUSTER_TEST_MODE: {default: "false"}
  OUTBOUND_COMMAND: {field: outbound_command}
  PRIVATE_EGRESS_PROXY_ADDRESS: {field: private_egress_proxy_address}

  # Proxies and trust
  HTTP_PROXY_URLS: {field: http_proxy_config.http_proxy}
  HTTPS_PROXY_URLS: {field: http_proxy_config.https_proxy}
  NO_PROXY_URLS: {field: http_proxy_config.no_proxy_entries}
  SHOULD_CONFIGURE_HTTP_PROXY:
    value: document.http_proxy_config.http_proxy != '' || document.http_proxy_config.https_proxy != ''
    default: "false"
  PROXY_VARS:
    value: >-
      [document.http_proxy_config].map(it,
        (size(it.?no_proxy_entries.orValue([])) > 0 ? 'export NO_PROXY=' + it.no_proxy_entries.join(',') + ';' : '')
        + (it.?https_proxy.orValue('') != '' ? 'export HTTPS_PROXY=' + it.https_proxy + ';' : '')
        + (it.?http_proxy.orValue('') != '' ? 'export http_proxy=' + it.http_proxy + ';' : ''))[0]
    meaning: self.split(';').map(it, it.trim()).filter(it, it != '').sort()
  SHOULD_CONFIGURE_HTTP_PROXY_CA: {value: document.http_proxy_config.proxy_trusted_ca != '', default: "false"}
  HTTP_PROXY_TRUSTED_CA:
    value: document.http_proxy_config.proxy_trusted_ca.replace('\n', '').replace('\r', '')
  SHOULD_CONFIGURE_CUSTOM_CA_TRUST: {value: size(document.custom_ca_certs) > 0, default: "false"}
  CUSTOM_CA_TRUST_COUNT: {value: size(document.custom_ca_certs), default: "0"}
  CUSTOM_CA_CERT_:
    holds: numbered
    value: document.custom_ca_certs.map(it, it.replace('\n', '').replace('\r', ''))

  # DNS
  CUSTOM_SEARCH_DOMAIN_NAME: {field: custom_search_domain_config.domain_name}
  CUSTOM_SEARCH_REALM_PASSWORD: {field: custom_search_domain_config.realm_password}
  CUSTOM_SEARCH_REALM_USER: {field: custom_search_domain_config.realm_user}
  HAS_CUSTOM_SEARCH_DOMAIN:
    value: "['domain_name', 'realm_user', 'realm_password'].all(key, document.custom_search_domain_config[key] != '')"
    default: "false"
  ENABLE_HOSTS_CONFIG_AGENT: {field: enable_hosts_config_agent, default: "false"}
  SHOULD_ENABLE_LOCALDNS: {field: local_dns_profile.enable_local_dns, default: "false"}
  SHOULD_ENABLE_HOSTS_PLUGIN: {value: variables.aksLocalDns.enable_hosts_plugin, default: "false"}
  LOCALDNS_CPU_LIMIT:
    value: >-
      variables.aksLocalDns.cpu_limit_in_milli_cores == 0 ? ''
        : '%.1f%%'.format([double(variables.aksLocalDns.cpu_limit_in_milli_cores) / 10.0]).replace(',', '')
    default: 200.0%
  LOCALDNS_MEMORY_LIMIT:
    value: "variables.aksLocalDns.memory_limit_in_mb == 0 ? '' : string(variables.aksLocalDns.memory_limit_in_mb) + 'M'"
    default: 128M
  LOCALDNS_CRITICAL_FQDNS:
    value: document.local_dns_profile.critical_fqdns.map(it, it.trim()).filter(it, it != '')
  LOCALDNS_HOSTS_PLUGIN_REFRESH_INTERVAL_IN_SECONDS:
    value: "[document.local_dns_profile.hosts_plugin_refresh_interval_in_seconds].filter(it, it > 0)"
  LOCALDNS_COREFILE_BASE: &corefile {base64: true, value: variables.aksDnsServers, meaning: variables.aksCorefile, uncompared: *template}
  LOCALDNS_GENERATED_COREFILE: *corefile
  LOCALDNS_COREFILE_WITH_HOSTS:
    base64: true
    value: "variables.aksDnsServers.transformMap(name, lines, name.endsWith(' .') ? (lines + ['hosts /etc/localdns/hosts']).sort() : lines)"
    meaning: variables.aksCorefile
    uncompared: *template

  # Binaries and registries
  CREDENTIAL_PROVIDER_DOWNLOAD_URL: {field: kube_binary_config.linux_credential_provider_url}
  CUSTOM_KUBE_BINARY_URL: {field: kube_binary_config.custom_kube_binary_url}
  KUBE_BINARY_URL: {field: kube_binary_config.kube_binary_url}
  PRIVATE_KUBE_BINARY_URL: {field: kube_binary_config.private_kube_binary_url}
  KUBEPROXY_URL: {field: kube_proxy_url}
  AZURE_PRIVATE_REGISTRY_SERVER: {field: azure_private_registry_server}
  BOOTSTRAP_PROFILE_CONTAINER_REGISTRY_SERVER: {field: bootstrap_profile_container_registry_server}

  # The container runtime
  ARTIFACT_STREAMING_ENABLED: {field: enable_artifact_streaming, default: "false"}
  CLI_TOOL: {default: ctr}
  CONTAINERD_DOWNLOAD_URL_BASE: {field: containerd_config.containerd_download_url_base}
  CONTAINERD_PACKAGE_URL: {field: containerd_config.containerd_package_url}
  CONTAINERD_VERSION: {field: containerd_config.containerd_version}
  IS_KATA: {field: is_kata, default: "false"}
  MOBY_VERSION: {}
  NEEDS_CGROUPV2: {field: needs_cgroupv2, default: "false"}
  RUNC_PACKAGE_URL: {field: runc_config.runc_package_url}
  RUNC_VERSION: {field: runc_config.runc_version}
  CONTAINERD_CONFIG_CONTENT: {base64: true, value: variables.aksContainerd, meaning: variables.aksContainerdFile, uncompared: *template}
  CONTAINERD_CONFIG_NO_GPU_CONTENT:
    base64: true
    value: "variables.aksContainerd.transformMap(name, value, name == 'default runtime' ? 'runc' : value)"
    meaning: variables.aksContainerdFile
    uncompared: *template
  SHOULD_CONFIG_CONTAINERD_ULIMITS: {value: has(document.?custom_linux_os_config.ulimit_config)}
  CONTAINERD_ULIMITS:
    value: >-
      '[Service] ' + document.custom_linux_os_config.ulimit_config.transformList(key, value,
        key in ['max_locked_memory', 'no_file'], (key == 'no_file' ? 'LimitNOFILE=' : 'LimitMEMLOCK=') + value).join(' ')
    meaning: self.replace('\n', ' ').split(' ').filter(it, it != '').sort()

  # The machine
  ADMINUSER: {field: linux_admin_username, default: azureuser}
  CSE_TIMEOUT: {value: "[document.cse_timeout].filter(it, it >= 1 && it <= 21600)[0]", default: "900"}
  DISABLE_PUBKEY_AUTH: {field: disable_pubkey_auth, default: "false"}
  DISABLE_SSH: {value: "!document.enable_ssh", default: "false"}
  ENABLE_UNATTENDED_UPGRADES: {field: enable_unattended_upgrade, default: "false"}
  IS_VHD: {field: is_vhd, default: "true"}
  MESSAGE_OF_THE_DAY: {field: message_of_the_day}
  PRE_PROVISION_ONLY: {field: pre_provision_only, default: "false"}
  SGX_NODE: {value: "document.vm_size in ['Standard_DC2s', 'Standard_DC4s']", default: "false"}
  SHOULD_CONFIG_SWAP_FILE:
    value: document.custom_linux_os_config.enable_swap_config && document.custom_linux_os_config.swap_file_size > 0
    default: "false"
  SWAP_FILE_SIZE_MB: {field: custom_linux_os_config.swap_file_size, default: "0"}
  SHOULD_CONFIG_TRANSPARENT_HUGE_PAGE:
    value: "['transparent_defrag', 'transparent_hugepage_support'].exists(key, document.custom_linux_os_config[key] != '')"
    default: "false"
  THP_DEFRAG: {field: custom_linux_os_config.transparent_defrag}
  THP_ENABLED: {field: custom_linux_os_config.transparent_hugepage_support}
  SKIP_WAAGENT_HOLD: {default: "true", exempt: true}
  # The defaults come first, since a later line replaces an earlier one.
  SYSCTL_CONTENT:
    holds: lines
    value: >-
      [document.?custom_linux_os_config.?sysctl_config.orValue({})].map(given,
        ['net.core.message_burst=80', 'net.core.message_cost=40', 'net.core.somaxconn=16384',
         'net.ipv4.neigh.default.gc_thresh1=4096', 'net.ipv4.neigh.default.gc_thresh2=8192',
         'net.ipv4.neigh.default.gc_thresh3=16384', 'net.ipv4.tcp_max_syn_backlog=16384', 'net.ipv4.tcp_retries2=8']
        + given.transformList(key, value, key in variables.aksSysctls && value != '',
            variables.aksSysctls[key] + '=' + (type(value) == bool ? (value ? '1' : '0') : string(value)))
        + [given.?net_ipv4_ip_local_port_range.orValue('')].filter(it, it.matches('^[0-9]{1,9} [0-9]{1,9}$'))
            .map(it, it.split(' ').map(port, int(port)))
            .filter(it, it[0] > 0 && it[1] > it[0] && it[1] > 65330).map(it, 'net.ipv4.ip_local_reserved_ports=65330')
      )[0].join('\n')

  # GPUs
  CONFIG_GPU_DRIVER_IF_NEEDED: {field: gpu_config.config_gpu_driver, default: "false"}
  ENABLE_GPU_DEVICE_PLUGIN_IF_NEEDED: {field: gpu_config.gpu_device_plugin, default: "false"}
  ENABLE_MANAGED_GPU: {field: gpu_config.enable_managed_gpu, default: "false"}
  ENABLE_MANAGED_GPU_DRA: {field: gpu_config.enable_managed_gpu_dra, default: "false"}
  GPU_INSTANCE_PROFILE: {field: gpu_config.gpu_instance_profile}
  GPU_NODE: {field: gpu_config.enable_nvidia, default: "false"}
  MANAGED_GPU_EXPERIENCE_AFEC_ENABLED: {field: gpu_config.managed_gpu_experience_afec_enabled, default: "false"}
  MIG_NODE: {value: document.gpu_config.gpu_instance_profile != '', default: "false"}
  NVIDIA_MIG_PROFILE_LAYOUT: {field: gpu_config.mig_profile_layout}
  NVIDIA_MIG_STRATEGY: {field: gpu_config.mig_strategy}
  GPU_DRIVER_TYPE: {value: variables.aksGpuDriver}
  GPU_DRIVER_VERSION:
    value: "{'cuda': 'cuda-470.82.01'}[variables.aksGpuDriver]"
    uncompared: &image what the node reads from its image's `components.json` is not compared
  GPU_IMAGE_SHA: {uncompared: *image}
  GPU_NEEDS_FABRIC_MANAGER:
    value: >-
      ['96asr_v4', '96ams_v4', '96ams_a100_v4', '96amsr_a100_v4', '112asr_a100_v4', '112amsr_a100_v4', '120asr_a100_v4',
       '120amsr_a100_v4', '46s_h100_v5', '48s_h100_v5', '50s_h100_v5', '92is_h100_v5', '92isr_h100_v5', '96is_h100_v5',
       '96isr_h100_v5', '100is_h100_v5', '100isr_h100_v5', '96is_h200_v5', '96isr_h200_v5', '96isrf_h200_v5']
      .exists(it, variables.aksSize == 'standard_nd' + it)

  # Files of the image
  CSE_CONFIG_FILEPATH: {default: /opt/azure/containers/provision_configs.sh}
  CSE_DISTRO_HELPERS_FILEPATH: {default: /opt/azure/containers/provision_source_distro.sh}
  CSE_DISTRO_INSTALL_FILEPATH: {default: /opt/azure/containers/provision_installs_distro.sh}
  CSE_HELPERS_FILEPATH: {default: /opt/azure/containers/provision_source.sh}
  CSE_INSTALL_FILEPATH: {default: /opt/azure/containers/provision_installs.sh}
  CUSTOM_SEARCH_DOMAIN_FILEPATH: {default: /opt/azure/containers/setup-custom-search-domains.sh}
  DHCPV6_CONFIG_FILEPATH: {default: /opt/azure/containers/enable-dhcpv6.sh}
  DHCPV6_SERVICE_FILEPATH: {default: /etc/systemd/system/dhcpv6.service}
  INIT_AKS_CLOUD_FILEPATH: {default: /opt/azure/containers/init-aks-cloud.sh}
  PROVISION_OUTPUT: {default: /var/log/azure/cluster-provision-cse-output.log}

  enabled_features.sh: {holds: variables, value: variables.aksFeatures}

  # Only in legacy commands. A default is the value that means what the controller does without the variable.
  BLOCK_OUTBOUND_NETWORK: {legacy: true, exempt: true, default: "false"}
  CLOUD_INIT_STATUS_SCRIPT: {legacy: true, exempt: true, default: /opt/azure/containers/cloud-init-status-check.sh}
  HYPERKUBE_URL: {legacy: true, exempt: true}
  KUBELET_IMAGE: {legacy: true}
  MCR_REPOSITORY_BASE:
    legacy: true
    exempt: true
    default: mcr.microsoft.com
    meaning: "self.endsWith('/') ? self : self + '/'"

  # Only in the commands of earlier releases
  AUDITD_ENABLED: {legacy: true, default: "false"}
  CLIENT_TLS_BOOTSTRAPPING_ENABLED: &token
    legacy: true
    value: document.bootstrapping_config.tls_bootstrapping_token != ''
    default: "false"
  ENABLE_TLS_BOOTSTRAPPING: *token
  CNI_PLUGINS_URL: {legacy: true, field: network_config.cni_plugins_url}
  CONTAINER_RUNTIME: {legacy: true, default: containerd}
  CUSTOM_SECURE_TLS_BOOTSTRAP_AAD_SERVER_APP_ID: {legacy: true}
  CUSTOM_SECURE_TLS_BOOTSTRAP_CLIENT_URL: {legacy: true}
  IS_KRUSTLET: {legacy: true, default: "false"}
  KUBELET_PRIVATE_KEY: {legacy: true}
  NEEDS_CONTAINERD: {legacy: true, default: "true"}
  NEEDS_DOCKER_LOGIN: {legacy: true, default: "false"}
  SECURE_TLS_BOOTSTRAPPING_DEADLINE: {legacy: true}
  SECURE_TLS_BOOTSTRAP_AAD_SERVER_APPLICATION_ID: {legacy: true}
  SERVICE_PRINCIPAL_CLIENT_SECRET: {legacy: true}
  TELEPORTD_PLUGIN_DOWNLOAD_URL: {legacy: true}
  TELEPORT_ENABLED: {legacy: true, default: "false"}

  # The command's own shell variables
  cloudInitExitCode: {ignored: true}
  ERR_OUTBOUND_CONN_FAIL: {ignored: true}
  PROVISION_CODE: {ignored: true}

variables:
  - name: aksCloud
    expression: >-
      document.?custom_cloud_config.?custom_cloud_env_name.orValue('').lowerAscii() == 'akscustom' ? 'akscustom'
      : [document.?cluster_config.?location.orValue('').trim().replace(' ', '').lowerAscii()].map(it,
          it.startsWith('china') ? 'AzureChinaCloud'
          : it in ['germanycentral', 'germanynortheast'] ? 'AzureGermanCloud'
          : it.startsWith('usgov') || it.startsWith('usdod') ? 'AzureUSGovernmentCloud'
          : 'AzurePublicCloud')[0]

  - name: aksBridge
    expression: >-
      document.?network_config.?network_plugin.orValue('') == 'NETWORK_PLUGIN_KUBENET'
      && document.network_config.?network_policy.orValue('') != 'NETWORK_POLICY_CALICO'

  - name: aksSize
    expression: document.?vm_size.orValue('').lowerAscii()
  - name: aksGpuDriver
    expression: >-
      ['24lds', '36ds', '36lds', '72ds', '72lds', '128ds', '128lds', '144ds', '144lds', '256ds', '256lds', '288ds', '288lds',
       '320ds', '320lds'].exists(it, variables.aksSize == 'standard_nc' + it + '_xl_rtxpro6000bse_v6') ? 'grid-v20'
      : ['6ads', '12ads', '18ads', '36ads', '36adms', '72ads'].exists(it, variables.aksSize == 'standard_nv' + it + '_a10_v5')
        || ['8ads', '16ads', '32ads'].exists(it, variables.aksSize == 'standard_nc' + it + '_a10_v4') ? 'grid'
      : variables.aksSize.startsWith('standard_nc') && !variables.aksSize.contains('_v') ? 'cuda'
      : 'cuda-lts'

  # The kernel's name for each field of `sysctl_config`.
  - name: aksSysctls
    expression: >-
      (['fs.aio-max-nr', 'fs.file-max', 'fs.inotify.max_user_watches', 'fs.nr_open', 'kernel.threads-max',
        'net.netfilter.nf_conntrack_buckets', 'net.netfilter.nf_conntrack_max',
        'vm.max_map_count', 'vm.swappiness', 'vm.vfs_cache_pressure']
      + ['netdev_max_backlog', 'optmem_max', 'rmem_default', 'rmem_max', 'somaxconn', 'wmem_default', 'wmem_max']
          .map(it, 'net.core.' + it)
      + ['ip_local_port_range', 'neigh.default.gc_thresh1', 'neigh.default.gc_thresh2', 'neigh.default.gc_thresh3',
         'tcp_fin_timeout', 'tcp_keepalive_intvl', 'tcp_keepalive_probes', 'tcp_keepalive_time', 'tcp_max_syn_backlog',
         'tcp_max_tw_buckets', 'tcp_tw_reuse'].map(it, 'net.ipv4.' + it))
      .transformMapEntry(index, name, {name.replace('.', '_').replace('-', '_').replace('_keepalive_intvl', 'keepalive_intvl'): name})

  # containerd's settings, from the configuration and then from the file in `self`. The file has two layouts,
  # and the node chooses by the containerd that it has.
  - name: aksContainerd
    expression: >-
      {'root': document.?kubelet_config.?container_data_dir.orValue(''),
       'sandbox image': document.?kube_binary_config.?pod_infra_container_image_url.orValue(''),
       'default runtime': document.?gpu_config.?enable_nvidia.orValue(false) ? 'nvidia-container-runtime' : 'runc',
       'artifact streaming': document.?enable_artifact_streaming.orValue(false),
       'kata': document.?is_kata.orValue(false),
       'kubenet': variables.aksBridge}
  - name: aksContainerdFile
    expression: >-
      [self.split('\n').map(line, line.split('=', 2).map(it, it.trim().replace('"', ''))).filter(it, size(it) == 2)].map(all,
        {'root': all.filter(it, it[0] == 'root').map(it, it[1]).join(),
         'sandbox image': all.filter(it, it[0] in ['sandbox', 'sandbox_image']).map(it, it[1]).join(),
         'default runtime': all.filter(it, it[0] == 'default_runtime_name').map(it, it[1]).join(),
         'artifact streaming': ['snapshotter', 'overlaybd'] in all,
         'kata': ['runtime_type', 'io.containerd.kata.v2'] in all,
         'kubenet': all.exists(it, it[0] == 'conf_template')})[0]

  # The directives of each local DNS server that depend on the configuration, and then those in the Corefile in `self`.
  - name: aksLocalDns
    expression: "document.?local_dns_profile.?enable_local_dns.orValue(false) ? document.local_dns_profile : {}"
  - name: aksDnsServers
    expression: >-
      (['vnet_dns_overrides', 'kube_dns_overrides'].map(side, variables.aksLocalDns[?side].orValue({}).transformList(domain, it, [
        side + ' ' + domain,
        ['forward . ' + ((side == 'kube_dns_overrides' || domain != '.')
            && (domain.endsWith('cluster.local') || it.?forward_destination.orValue('') == 'ClusterCoreDNS')
          ? optional.ofNonZeroValue(document.?cluster_config.?cluster_network_config.?core_dns_service_ip.orValue('')).orValue('10.0.0.10')
          : '168.63.129.16'),
         'policy ' + {'RoundRobin': 'round_robin', 'Random': 'random'}[?it.?forward_policy.orValue('')].orValue('sequential'),
         'max_concurrent ' + string(it.?max_concurrent.orValue('<nil>')),
         'cache ' + string(it.?cache_duration_in_seconds.orValue('<nil>')),
         {'Error': 'errors', 'Log': 'log'}[?it.?query_logging.orValue('')].orValue(''),
         {'ForceTCP': 'force_tcp', 'PreferUDP': 'prefer_udp'}[?it.?protocol.orValue('')].orValue(''),
         it.?failfast_all_unhealthy_upstreams.orValue(false) ? 'failfast_all_unhealthy_upstreams' : '',
         it.?serve_stale.orValue('') in ['Verify', 'Immediate']
           ? 'serve_stale ' + string(it.?serve_stale_duration_in_seconds.orValue('<nil>')) + 's ' + it.serve_stale.lowerAscii() : '',
         it.?health_check.?duration.orValue('') == '' ? '' : 'health_check ' + it.health_check.duration
           + (it.health_check.?no_rec.orValue(false) ? ' no_rec' : '')
           + (it.health_check.?domain.orValue('') == '' ? '' : ' domain ' + it.health_check.domain)
        ].filter(line, line != '').sort()]))
      .flatten() + (size(variables.aksLocalDns) > 0 ? [['health check', []]] : []))
      .transformMapEntry(index, server, {server[0]: server[1]})
  - name: aksCorefile
    expression: >-
      self.split('\n}').map(block, block.split('\n').map(line, line.replace(' {', '').trim()).filter(line, line != '' && !line.startsWith('#')))
      .filter(lines, size(lines) > 0)
      .transformMapEntry(index, lines, {
        ('whoami' in lines ? 'health check'
          : ('bind 169.254.10.11' in lines ? 'kube' : 'vnet') + '_dns_overrides ' + lines[0].replace(':53', '')):
        lines.filter(line, line.split(' ')[0] in ['cache', 'errors', 'failfast_all_unhealthy_upstreams', 'force_tcp', 'forward',
          'health_check', 'hosts', 'log', 'max_concurrent', 'policy', 'prefer_udp', 'serve_stale']).sort()})
