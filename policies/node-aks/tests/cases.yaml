# AgentBaker's rules, in its own order.
cases:
  - name: refuses another version
    input: {version: v2}
    expect: {refusal: "`version` must be `v1` or `v0`"}

  - name: takes v0, with a warning
    input: {version: v0}
    expect: {warning: deprecated}

  - name: refuses a huge page mode
    input: {version: v1, custom_linux_os_config: {transparent_hugepage_support: defer}}
    expect: {refusal: "must be one of `always`, `madvise`, `never`"}

  - name: refuses a defragmentation mode
    input: {version: v1, custom_linux_os_config: {transparent_defrag: often}}
    expect: {refusal: "transparent_defrag` must be one of"}

  - name: needs no Kubernetes version without a kubelet
    input: {version: v1, custom_linux_os_config: {transparent_defrag: defer+madvise, transparent_hugepage_support: ""}}
    expect: {changes: []}

  - name: refuses a Kubernetes version that is none
    input: {version: v1, kubernetes_version: "latest", kubelet_config: {}}
    expect:
      refusal: "`kubernetes_version` must be a Kubernetes version"

  - name: refuses a gate without a name
    input: {version: v1, kubernetes_version: "1.33", kubelet_config: {kubelet_flags: {--feature-gates: "=true"}}}
    expect:
      refusal: "`NAME=VALUE`"

  - name: drops dockershim flags
    input: {version: v1, kubernetes_version: "v1.24.1", kubelet_config: {enable_kubelet_config_file: true, kubelet_flags: {--network-plugin: cni, --v: "2"}}}
    expect:
      warning: no `kind`
      output: {version: v1, kubernetes_version: "v1.24.1", kubelet_config: {enable_kubelet_config_file: true, kubelet_flags: {--v: "2"}}}

  - name: turns the rotation gate on for the flag
    input: {version: v1, kubernetes_version: "1.33", kubelet_config: {kubelet_flags: {--rotate-server-certificates: "true"}}}
    expect:
      output: {version: v1, kubernetes_version: "1.33", kubelet_config: {kubelet_flags: {--rotate-server-certificates: "true", --feature-gates: RotateKubeletServerCertificate=true}}}

  - name: takes only `true` as rotation
    input: {version: v1, kubernetes_version: "1.33", kubelet_config: {kubelet_flags: {--rotate-server-certificates: "True"}}}
    expect:
      changes: []

  - name: turns the rotation gate on in a file, even outside file mode
    input: {version: v1, kubernetes_version: "1.33", kubelet_config: {kubelet_config_file_config: {server_tls_bootstrap: true}}}
    expect:
      output: {version: v1, kubernetes_version: "1.33", kubelet_config: {kubelet_config_file_config: {server_tls_bootstrap: true, feature_gates: {RotateKubeletServerCertificate: true}}}}

  - name: drops dynamic configuration and keeps accelerator metrics on 1.24
    input: {version: v1, kubernetes_version: "1.24.0", kubelet_config: {enable_kubelet_config_file: true, kubelet_flags: {--feature-gates: "DynamicKubeletConfig=true"}}}
    expect:
      warning: no `kind`
      output: {version: v1, kubernetes_version: "1.24.0", kubelet_config: {enable_kubelet_config_file: true, kubelet_flags: {--feature-gates: "DisableAcceleratorUsageMetrics=false"}}}

  - name: turns dynamic configuration off before 1.24
    input: {version: v1, kubernetes_version: "1.23.5", kubelet_config: {}}
    expect:
      warning: older than 1.24
      contains: ["DisableAcceleratorUsageMetrics=false,DynamicKubeletConfig=false"]

  - name: sorts the gates, of which the last duplicate wins
    input: {version: v1, kubernetes_version: "1.33", kubelet_config: {kubelet_flags: {--feature-gates: "MemoryQoS=1, AllBeta=t,,MemoryQoS=F"}}}
    expect:
      output: {version: v1, kubernetes_version: "1.33", kubelet_config: {kubelet_flags: {--feature-gates: "AllBeta=true,MemoryQoS=false"}}}

  - name: drops an empty gates flag
    input: {version: v1, kubernetes_version: "1.33", kubelet_config: {kubelet_flags: {--feature-gates: " , "}}}
    expect:
      output: {version: v1, kubernetes_version: "1.33", kubelet_config: {kubelet_flags: {}}}

  - name: forces both cgroups when the flag enforces both
    input: {version: v1, kubernetes_version: "1.33", kubelet_config: {kubelet_config_file_config: {}, kubelet_flags: {--enforce-node-allocatable: "[pods, kube-reserved, system-reserved]", --kube-reserved-cgroup: /a}}}
    expect:
      output: {version: v1, kubernetes_version: "1.33", kubelet_config: {kubelet_config_file_config: {kube_reserved_cgroup: /kubereserved.slice, system_reserved_cgroup: /system.slice}, kubelet_flags: {--enforce-node-allocatable: "pods,kube-reserved,system-reserved", --kube-reserved-cgroup: /kubereserved.slice, --system-reserved-cgroup: /system.slice}}}

  - name: keeps the cgroups in the file when the file enforces both
    input: {version: v1, kubernetes_version: "1.33", kubelet_config: {enable_kubelet_config_file: true, kubelet_flags: {--kube-reserved-cgroup: /a}, kubelet_config_file_config: {enforce_node_allocatable: [kube-reserved, system-reserved]}}}
    expect:
      warning: no `kind`
      output: {version: v1, kubernetes_version: "1.33", kubelet_config: {enable_kubelet_config_file: true, kubelet_flags: {}, kubelet_config_file_config: {enforce_node_allocatable: [kube-reserved, system-reserved], kube_reserved_cgroup: /kubereserved.slice, system_reserved_cgroup: /system.slice}}}

  - name: clears cgroups that nothing enforces
    input: {version: v1, kubernetes_version: "1.33", kubelet_config: {kubelet_flags: {--system-reserved-cgroup: /b}, kubelet_config_file_config: {kube_reserved_cgroup: /a}}}
    expect:
      output: {version: v1, kubernetes_version: "1.33", kubelet_config: {kubelet_flags: {}, kubelet_config_file_config: {}}}

  - name: keeps the cgroup of the one reservation that is enforced
    input: {version: v1, kubernetes_version: "1.33", kubelet_config: {kubelet_flags: {--enforce-node-allocatable: kube-reserved, --kube-reserved-cgroup: /a, --system-reserved-cgroup: /b}}}
    expect:
      output: {version: v1, kubernetes_version: "1.33", kubelet_config: {kubelet_flags: {--enforce-node-allocatable: kube-reserved, --kube-reserved-cgroup: /a}}}

  - name: drops the streaming timeout from 1.34.0
    input: {version: v1, kubernetes_version: "1.34.0", kubelet_config: {kubelet_flags: {--streaming-connection-idle-timeout: 4h}, kubelet_config_file_config: {streaming_connection_idle_timeout: 4h}}}
    expect:
      output: {version: v1, kubernetes_version: "1.34.0", kubelet_config: {kubelet_flags: {}, kubelet_config_file_config: {}}}

  - name: keeps the streaming timeout on a candidate for 1.34.0
    input: {version: v1, kubernetes_version: "1.34.0-rc.1", kubelet_config: {kubelet_flags: {--streaming-connection-idle-timeout: 4h}, kubelet_config_file_config: {streaming_connection_idle_timeout: 4h}}}
    expect:
      changes: []

  - name: has the tables of `node`
    input: {version: v1, kubernetes_version: "1.35.0", kubelet_config: {kubelet_flags: {--pod-infra-container-image: pause}}}
    expect:
      output: {version: v1, kubernetes_version: "1.35.0", kubelet_config: {kubelet_flags: {}}}

  - name: refuses a Windows node by its labels
    input: {version: v1, kubernetes_version: "1.33", kubelet_config: {kubelet_node_labels: {kubernetes.io/os: windows}}}
    expect:
      refusal: "Windows node"

  - name: refuses a Windows node by the setting
    settings: {os: windows}
    input: {version: v1}
    expect: {refusal: "Windows node"}

  - name: refuses pre-provisioning alone
    input: {version: v1, preProvisionOnly: true}
    expect: {refusal: "pre_provision_only"}

  - name: refuses an empty payload
    input: ""
    expect: {refusal: "is empty"}

  - name: refuses an empty object
    input: {}
    expect: {refusal: "is empty"}

  - name: refuses a list
    input: []
    expect: {refusal: "not a JSON object"}

  - name: refuses YAML
    input: "version: v1"
    expect: {refusal: "not a JSON object"}

  - name: refuses a field in two spellings
    input: {version: v1, vm_size: a, vmSize: b}
    expect: {refusal: "given twice"}

  - name: names the required fields that are missing
    settings: {requiredFields: true}
    input: {version: v1, auth_config: {subscription_id: s}, cluster_config: {location: l}}
    expect: {refusal: "missing: `cluster_config.resource_group`, `cluster_config.cluster_network_config.vnet_name`"}

  - name: renders the kubelet's own spelling
    format: kubelet-config
    input: {version: v1, kubernetes_version: "1.33", kubelet_config: {enable_kubelet_config_file: true, kubelet_config_file_config: {clusterDNS: [10.0.0.10], maxPods: "30", authentication: {webhook: {cacheTtl: 2m}}}}}
    expect: {warning: names that the kubelet ignores, output: {apiVersion: kubelet.config.k8s.io/v1beta1, kind: KubeletConfiguration, clusterDNS: [10.0.0.10], maxPods: 30, authentication: {webhook: {cacheTTL: 2m}}}}
