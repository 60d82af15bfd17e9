# What a node takes without complaint, and then does not use.
cases:
  - name: warns of a misspelt section
    input: {version: v1, kubelet_confg: {}}
    expect: {warning: "`kubelet_confg` is not a known field (did you mean `kubelet_config`?)"}

  - name: refuses a misspelt field at any depth when asked to
    settings: {unknown: refuse}
    input: {version: v1, localDnsProfile: {vnetDnsOverrides: {.: {healthCheck: {noRecursion: true}}}}}
    expect: {refusal: "healthCheck.noRecursion` is not a known field"}

  - name: warns of an unknown member
    input: {version: v1, network_config: {network_plugin: azure}}
    expect: {warning: "has `azure`, which is not a known member, so the node ignores it (use one of `NETWORK_PLUGIN_NONE`"}

  - name: refuses a member's number that is out of range when asked to
    settings: {unknown: refuse}
    input: {version: v1, workload_runtime: 7}
    expect: {refusal: "`workload_runtime` has `7`, which is not a known member"}

  - name: takes a member's number, and a fraction in quotes
    settings: {unknown: refuse}
    input: {version: v1, cluster_config: {vm_type: 2, cloud_provider_config: {backoffJitter: "1.5"}}}
    expect:
      output: {version: v1, cluster_config: {vm_type: VM_TYPE_VMSS, cloud_provider_config: {backoff_jitter: 1.5}}}

  - name: warns of a kubelet's field that the message lacks
    input: {version: v1, kubernetes_version: "1.33", kubelet_config: {kubelet_config_file_config: {kubeAPIQPS: 20}}}
    expect: {warning: "so the node discards it (set the flag `--kube-api-qps` instead)"}

  - name: warns that webhook authentication cannot be turned off in the file
    input:
      version: v1
      kubernetes_version: "1.33"
      kubelet_config:
        enable_kubelet_config_file: true
        kubelet_config_file_config:
          kind: KubeletConfiguration
          api_version: kubelet.config.k8s.io/v1beta1
          authentication: {webhook: {enabled: false}}
    expect: {warning: webhook authentication stays on}

  - name: warns of a DNS override without its numbers
    input: {version: v1, local_dns_profile: {enable_local_dns: true, kube_dns_overrides: {example.com: {max_concurrent: 10}}}}
    expect: {warning: "these overrides lack: `kube_dns_overrides[example.com]`"}

  - name: names the features that are dropped
    input: {version: v1, enabled_features: {GOOD: "true", has-dash: "true", LINES: "a\nB=1"}}
    expect: {warning: "do not reach the node: `LINES`, `has-dash`"}

  - name: refuses a feature that is not text
    input: {version: v1, enabled_features: {GOOD: true}}
    expect: {refusal: "`enabled_features.GOOD` must be a string"}
