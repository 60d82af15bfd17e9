cases:
  - name: takes a NodeConfig with every field
    kubernetesVersion: "1.34"
    input: &nodeConfig
      apiVersion: node.eks.aws/v1alpha1
      kind: NodeConfig
      metadata: {creationTimestamp: null}
      spec:
        cluster: &cluster {name: shop, apiServerEndpoint: "https://api.example.com", certificateAuthority: Y2E=, cidr: "fd00::/108"}
        containerd: {config: "[metrics]\naddress = ':1338'", baseRuntimeSpec: {process: {rlimits: []}}}
        featureGates: {InstanceIdNodeName: true}
        instance:
          environment: {default: {NO_PROXY: localhost}, kubelet: null}
          localStorage: {strategy: raid0, mountPath: /mnt, disabledMounts: [PodLogs]}
          network: {nameservers: [10.0.0.2], domains: [example.com]}
        kubelet: {config: {maxPods: 58}, flags: [--v=2], maxPodsExpression: "max_pods < 30 ? max_pods : 30"}
    expect: {changes: []}

  - name: warns of a managed node group's NodeConfig
    kubernetesVersion: "1.34"
    input: {<<: *nodeConfig, spec: {kubelet: {flags: [--v=2]}}}
    expect: {warning: "managed node group"}

  - name: refuses half a cluster
    kubernetesVersion: "1.34"
    input: {<<: *nodeConfig, spec: {cluster: {<<: *cluster, cidr: ""}}}
    expect: {refusal: "fields of `spec.cluster`: `cidr`"}

  - name: refuses a cluster range without a length
    kubernetesVersion: "1.34"
    input: {<<: *nodeConfig, spec: {cluster: {<<: *cluster, cidr: 10.100.0.0}}}
    expect: {refusal: "a range of addresses"}

  - name: refuses a certificate that is not base64
    kubernetesVersion: "1.34"
    input: {<<: *nodeConfig, spec: {cluster: {<<: *cluster, certificateAuthority: Y2E}}}
    expect: {refusal: "must be base64"}

  - name: refuses an Outpost without an ID
    kubernetesVersion: "1.34"
    input: {<<: *nodeConfig, spec: {cluster: {<<: *cluster, enableOutpost: true}}}
    expect: {refusal: "needs `spec.cluster.id`"}

  - name: refuses a template's placeholder in the cluster
    kubernetesVersion: "1.34"
    input: {<<: *nodeConfig, spec: {cluster: {<<: *cluster, name: "${name}"}}}
    expect: {refusal: "have one: `name`"}

  - name: refuses a command in a flag
    kubernetesVersion: "1.34"
    input: {<<: *nodeConfig, spec: {cluster: *cluster, kubelet: {flags: [--hostname-override=$(hostname)]}}}
    expect: {refusal: "as text in: `--hostname-override`", warning: not checked}

  - name: warns of a misspelt field
    kubernetesVersion: "1.34"
    input: {<<: *nodeConfig, spec: {cluster: *cluster, kubelet: {flag: []}}}
    expect: {warning: "did you mean `flags`"}

  - name: warns of a gate that is not nodeadm's
    kubernetesVersion: "1.34"
    input: {<<: *nodeConfig, spec: {cluster: *cluster, featureGates: {NodeSwap: true}}}
    expect: {warning: "`spec.featureGates.NodeSwap` is not a known field"}

  - name: refuses a number in the environment
    kubernetesVersion: "1.34"
    input: {<<: *nodeConfig, spec: {cluster: *cluster, instance: {environment: {default: {RETRIES: 3}}}}}
    expect: {refusal: "a map of strings"}

  - name: refuses an unknown storage strategy
    kubernetesVersion: "1.34"
    input: {<<: *nodeConfig, spec: {cluster: *cluster, instance: {localStorage: {strategy: RAID5}}}}
    expect: {refusal: "one of `RAID0`"}

  - name: warns of an unknown mount
    kubernetesVersion: "1.34"
    input: {<<: *nodeConfig, spec: {cluster: *cluster, instance: {localStorage: {disabledMounts: [Logs]}}}}
    expect: {warning: "`disabledMounts`: `Logs`"}

  - name: refuses containerd's settings unless they are TOML
    kubernetesVersion: "1.34"
    input: {<<: *nodeConfig, spec: {cluster: *cluster, containerd: {config: "a = 1\nb: 2"}}}
    expect: {refusal: "in its line 2"}

  - name: warns of an expression that nodeadm ignores
    kubernetesVersion: "1.34"
    input: {<<: *nodeConfig, spec: {cluster: *cluster, kubelet: {maxPodsExpression: maxPods + 2}}}
    expect: {warning: "does not compile"}

  - name: takes quotes and several flags in an entry
    kubernetesVersion: "1.34"
    input: {<<: *nodeConfig, spec: {cluster: *cluster, kubelet: {flags: ['--node-labels="a=b,c=d" --v 2']}}}
    expect: {changes: []}

  - name: refuses reserved CPUs beside nodeadm's cgroups
    kubernetesVersion: "1.34"
    input: {<<: *nodeConfig, spec: {cluster: *cluster, kubelet: {config: {reservedSystemCPUs: "0"}}}}
    expect: {refusal: "reservedSystemCPUs"}

  - name: takes reserved CPUs once those are cleared
    kubernetesVersion: "1.34"
    input: {<<: *nodeConfig, spec: {cluster: *cluster, kubelet: {config: {reservedSystemCPUs: "0", kubeReservedCgroup: "", systemReservedCgroup: ""}}}}
    expect: {changes: []}

  - name: counts on nodeadm's reservations
    kubernetesVersion: "1.34"
    input: {<<: *nodeConfig, spec: {cluster: *cluster, kubelet: {config: {cpuManagerPolicy: static, enforceNodeAllocatable: [pods, kube-reserved]}}}}
    expect: {changes: []}

  - name: counts on nodeadm's shutdown period
    kubernetesVersion: "1.34"
    input: {<<: *nodeConfig, spec: {cluster: *cluster, kubelet: {config: {shutdownGracePeriodCriticalPods: 1m}}}}
    expect: {changes: []}

  - name: knows that there is none before 1.34
    kubernetesVersion: "1.33"
    input: {<<: *nodeConfig, spec: {cluster: *cluster, kubelet: {config: {shutdownGracePeriodCriticalPods: 1m}}}}
    expect: {refusal: "shutdownGracePeriod"}

  - name: counts on bootstrap.sh's reservations
    kubernetesVersion: "1.32"
    input: |
      #!/bin/bash
      /etc/eks/bootstrap.sh shop --kubelet-extra-args '--cpu-manager-policy=static --enforce-node-allocatable=pods,kube-reserved'
    expect: {changes: []}

  - name: takes reserved CPUs, for which bootstrap.sh leaves its cgroups out
    kubernetesVersion: "1.32"
    input: |
      #!/bin/bash
      /etc/eks/bootstrap.sh shop --kubelet-extra-args --reserved-cpus=0
    expect: {changes: []}

  - name: refuses a soft threshold without a grace period
    kubernetesVersion: "1.32"
    input: |
      #!/bin/bash
      /etc/eks/bootstrap.sh shop --kubelet-extra-args '--eviction-soft=memory.available<1Gi'
    expect: {refusal: "evictionSoftGracePeriod"}

  - name: only warns of that if the script changes the kubelet's file
    kubernetesVersion: "1.32"
    input: |
      #!/bin/bash
      cp /opt/ours.json /etc/kubernetes/kubelet/kubelet-config.json
      /etc/eks/bootstrap.sh shop --kubelet-extra-args '--eviction-soft=memory.available<1Gi'
    expect: {warning: evictionSoftGracePeriod}

  - name: refuses a call without a cluster
    kubernetesVersion: "1.32"
    input: |
      #!/bin/bash
      /etc/eks/bootstrap.sh --use-max-pods false
    expect: {refusal: "needs the cluster's name"}

  - name: warns of flags outside the quotes
    kubernetesVersion: "1.32"
    input: |
      #!/bin/bash
      /etc/eks/bootstrap.sh shop --kubelet-extra-args --v=2 --max-pods=9
    expect: {warning: "ignores this argument"}

  - name: refuses Docker
    kubernetesVersion: "1.32"
    input: |
      #!/bin/bash
      /etc/eks/bootstrap.sh shop --container-runtime dockerd
    expect: {refusal: "only `--container-runtime containerd`"}

  - name: refuses two IP families
    kubernetesVersion: "1.32"
    input: |
      #!/bin/bash
      /etc/eks/bootstrap.sh shop --ip-family ipv4 --service-ipv6-cidr fd00::/108
    expect: {refusal: "cannot be used with `--ip-family ipv4`"}

  - name: refuses IPv6 without a DNS address
    kubernetesVersion: "1.32"
    input: |
      #!/bin/bash
      /etc/eks/bootstrap.sh shop --b64-cluster-ca Y2E= --apiserver-endpoint https://api.example.com --ip-family ipv6
    expect: {refusal: "needs `--service-ipv6-cidr`"}

  - name: refuses a local Outpost without an ID
    kubernetesVersion: "1.32"
    input: |
      #!/bin/bash
      /etc/eks/bootstrap.sh shop --b64-cluster-ca Y2E= --apiserver-endpoint https://api.example.com --enable-local-outpost true
    expect: {refusal: "needs `--cluster-id`"}

  - name: warns of bootstrap.sh from 1.33
    kubernetesVersion: "1.33"
    input: |
      #!/bin/bash
      /etc/eks/bootstrap.sh shop
    expect: {warning: "only up to Kubernetes 1.32"}
