# Failures that kept real nodes from starting.
cases:
  - name: drops a dockershim flag from 1.24
    kubernetesVersion: 1.24.1
    input: --network-plugin=cni --v=2
    expect: {changes: [removed-flag], output: --v=2}

  - name: drops the runtime selector from 1.27, and keeps the endpoint
    kubernetesVersion: 1.27.0
    input: --container-runtime=remote --container-runtime-endpoint=unix:///run/containerd.sock
    expect: {output: "--container-runtime-endpoint=unix:///run/containerd.sock"}

  - name: keeps the runtime selector on 1.26
    kubernetesVersion: 1.26.15
    input: --container-runtime=remote
    expect: {changes: []}

  - name: drops the pause image from 1.35
    kubernetesVersion: 1.35.0
    input: --pod-infra-container-image=registry.k8s.io/pause:3.10 --v=2
    expect: {output: --v=2}

  - name: keeps the pause image on 1.34
    kubernetesVersion: 1.34.3
    input: --pod-infra-container-image=registry.k8s.io/pause:3.10
    expect: {changes: []}

  - name: drops a removed gate, and the flag once it is empty
    kubernetesVersion: 1.28.0
    input: --feature-gates=KubeletCredentialProviders=true --v=2
    expect: {changes: [removed-gate], output: --v=2}

  - name: refuses a removed gate whose value can no longer be had
    kubernetesVersion: 1.28.0
    input: --feature-gates=KubeletCredentialProviders=false
    expect: {refusal: "cannot be `false`: it is locked to `true` since 1.26"}

  - name: refuses nil for a map
    kubernetesVersion: "1.34"
    input: {apiVersion: kubelet.config.k8s.io/v1beta1, kind: KubeletConfiguration, evictionSoft: nil}
    expect: {refusal: "`evictionSoft` must be a map, not a string (write `{}` for an empty one)"}

  - name: removes a repeated enforcement
    kubernetesVersion: "1.34"
    input: |
      apiVersion: kubelet.config.k8s.io/v1beta1
      kind: KubeletConfiguration
      enforceNodeAllocatable: [pods, pods] # merged twice
    expect:
      changes: [duplicate]
      contains: ["enforceNodeAllocatable: [pods] # merged twice"]

  - name: writes v1beta4 arguments as a list
    kubernetesVersion: "1.34"
    input:
      apiVersion: kubeadm.k8s.io/v1beta4
      kind: JoinConfiguration
      nodeRegistration: {kubeletExtraArgs: {node-ip: 192.0.2.1}}
    expect:
      warning: has no discovery
      output:
        apiVersion: kubeadm.k8s.io/v1beta4
        kind: JoinConfiguration
        nodeRegistration: {kubeletExtraArgs: [{name: node-ip, value: 192.0.2.1}]}

  - name: writes v1beta3 arguments as a map
    kubernetesVersion: "1.30"
    input:
      apiVersion: kubeadm.k8s.io/v1beta3
      kind: JoinConfiguration
      nodeRegistration:
        kubeletExtraArgs:
          - {name: node-labels, value: a=b}
          - {name: node-labels, value: c=d}
          - {name: --max-pods, value: 30}
    expect:
      warning: has no discovery
      output:
        apiVersion: kubeadm.k8s.io/v1beta3
        kind: JoinConfiguration
        nodeRegistration: {kubeletExtraArgs: {node-labels: "a=b,c=d", max-pods: "30"}}
