cases:
  - name: takes a full and valid command line
    kubernetesVersion: "1.34"
    input: --eviction-hard=memory.available<100Mi,nodefs.available<7.5% --kube-reserved=cpu=100m,memory=1Gi --node-labels=node.kubernetes.io/pool=a,team= --register-with-taints=a=b:NoSchedule,c:NoExecute --cluster-dns=10.0.0.10,fd00::a --sync-frequency 1m --fail-swap-on=F --rotate-certificates
    expect: {changes: []}

  - name: drops a flag that is written as two words, or with underscores
    kubernetesVersion: "1.34"
    input: --network_plugin cni --logtostderr --v 2
    expect: {output: --v 2}

  - name: counts a release candidate as its release
    kubernetesVersion: "1.34.0-rc.1"
    input: --cloud-config=/etc/cloud.conf --v=2
    expect: {output: --v=2}

  - name: warns of a version that is newer than the tables
    kubernetesVersion: "1.36"
    input: --v=2
    expect: {warning: "1.36 is newer than 1.35"}

  - name: keeps an unknown flag with a warning, when told to
    kubernetesVersion: "1.34"
    settings: {unknown: warn}
    input: --max-pod=3
    expect: {changes: [], warning: "did you mean `--max-pods`"}

  - name: refuses an unknown flag
    kubernetesVersion: "1.34"
    input: --max-pod=3
    expect: {refusal: "`--max-pod` is not a known flag"}

  - name: refuses a flag that is yet to come
    kubernetesVersion: "1.30"
    input: --fail-cgroupv1
    expect: {refusal: "before 1.31"}

  - name: refuses a locked gate's other value
    kubernetesVersion: "1.34"
    input: --feature-gates=SidecarContainers=false
    expect: {refusal: "locked to `true` since 1.33"}

  - name: keeps a gate's other value until it is locked
    kubernetesVersion: "1.32"
    input: --feature-gates=SidecarContainers=false
    expect: {changes: []}

  - name: refuses a misspelt gate
    kubernetesVersion: "1.34"
    input: --feature-gates=MemoryQOS=true
    expect: {refusal: "did you mean `MemoryQoS`"}

  - name: refuses a gate that is yet to come
    kubernetesVersion: "1.30"
    input: --feature-gates=ImageVolume=true
    expect: {refusal: "gate `ImageVolume` is not known before 1.31"}

  - name: refuses a gate without a value
    kubernetesVersion: "1.34"
    input: --feature-gates=A
    expect: {refusal: "entries are written `NAME=VALUE`"}

  - name: refuses a gate that is not a boolean, even if it is repeated
    kubernetesVersion: "1.34"
    input: --feature-gates=MemoryQoS=yes,MemoryQoS=true
    expect: {refusal: "`MemoryQoS` in `--feature-gates` must be `true` or `false`"}

  - name: refuses a threshold with the wrong sign
    kubernetesVersion: "1.34"
    input: --eviction-hard=memory.available=1Gi
    expect: {refusal: "`NAME<VALUE`"}

  - name: refuses a label that the kubelet may not set
    kubernetesVersion: "1.34"
    input: --node-labels=node-role.kubernetes.io/worker=
    expect: {refusal: "`node-role.kubernetes.io/worker`"}

  - name: refuses a label's value
    kubernetesVersion: "1.34"
    input: --node-labels=a=b/c
    expect: {refusal: "`a` in `--node-labels` must be at most 63"}

  - name: refuses a taint's effect
    kubernetesVersion: "1.34"
    input: --register-with-taints=a=b:Never
    expect: {refusal: "with the effect `NoSchedule`"}

  - name: takes the brackets out of the enforcement flag
    kubernetesVersion: "1.34"
    input: --enforce-node-allocatable=[pods]
    expect: {output: --enforce-node-allocatable=pods}

  - name: drops the flag that never was
    kubernetesVersion: "1.34"
    input: --node-status-report-frequency=5m --v=2
    expect: {output: --v=2}

  - name: refuses a quantity
    kubernetesVersion: "1.34"
    input: {apiVersion: kubelet.config.k8s.io/v1beta1, kind: KubeletConfiguration, kubeReserved: {memory: 1GB}}
    expect: {refusal: "`kubeReserved.memory` must be a quantity"}

  - name: refuses a reservation that is a number
    kubernetesVersion: "1.34"
    input: {apiVersion: kubelet.config.k8s.io/v1beta1, kind: KubeletConfiguration, kubeReserved: {cpu: 1}}
    expect: {refusal: "put it in quotes"}

  - name: refuses a percentage above 100
    kubernetesVersion: "1.34"
    input: {apiVersion: kubelet.config.k8s.io/v1beta1, kind: KubeletConfiguration, evictionHard: {nodefs.available: 110%}}
    expect: {refusal: "up to `100%`"}

  - name: refuses a misspelt signal
    kubernetesVersion: "1.34"
    input: {apiVersion: kubelet.config.k8s.io/v1beta1, kind: KubeletConfiguration, evictionHard: {memory.availabe: 1Gi}}
    expect: {refusal: "did you mean `memory.available`"}

  - name: refuses a soft threshold without a grace period
    kubernetesVersion: "1.34"
    input: {apiVersion: kubelet.config.k8s.io/v1beta1, kind: KubeletConfiguration, evictionSoft: {memory.available: 1Gi}}
    expect: {refusal: "need an entry in `evictionSoftGracePeriod`: `memory.available`"}

  - name: warns of a cgroup driver that the kubelet takes for another
    kubernetesVersion: "1.34"
    input: {apiVersion: kubelet.config.k8s.io/v1beta1, kind: KubeletConfiguration, cgroupDriver: Systemd}
    expect: {warning: "did you mean `systemd`"}

  - name: refuses a number in quotes
    kubernetesVersion: "1.34"
    input: {apiVersion: kubelet.config.k8s.io/v1beta1, kind: KubeletConfiguration, maxPods: "30"}
    expect: {refusal: "write it without quotes"}

  - name: refuses a duration without a unit
    kubernetesVersion: "1.34"
    input: {apiVersion: kubelet.config.k8s.io/v1beta1, kind: KubeletConfiguration, syncFrequency: "30"}
    expect: {refusal: "must be a duration"}

  - name: warns of a taint without an effect
    kubernetesVersion: "1.34"
    input: {apiVersion: kubelet.config.k8s.io/v1beta1, kind: KubeletConfiguration, registerWithTaints: [{key: a}]}
    expect: {warning: "has no effect"}

  - name: refuses garbage collection thresholds in the wrong order
    kubernetesVersion: "1.34"
    input: {apiVersion: kubelet.config.k8s.io/v1beta1, kind: KubeletConfiguration, imageGCHighThresholdPercent: 70, imageGCLowThresholdPercent: 80}
    expect: {refusal: "must be below"}

  - name: refuses an enforced reservation without its cgroup
    kubernetesVersion: "1.34"
    input: {apiVersion: kubelet.config.k8s.io/v1beta1, kind: KubeletConfiguration, enforceNodeAllocatable: [pods, kube-reserved]}
    expect: {refusal: "needs `kubeReservedCgroup`"}

  - name: keeps an unknown field, with a warning
    kubernetesVersion: "1.34"
    input: {apiVersion: kubelet.config.k8s.io/v1beta1, kind: KubeletConfiguration, maxpods: 3}
    expect: {changes: [], warning: "did you mean `maxPods`"}

  - name: leaves cgroups and the streaming timeout alone
    kubernetesVersion: "1.34"
    input: {apiVersion: kubelet.config.k8s.io/v1beta1, kind: KubeletConfiguration, kubeReservedCgroup: /runtime, streamingConnectionIdleTimeout: 4h}
    expect: {changes: []}
