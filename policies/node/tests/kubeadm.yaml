# kubeadm's own settings, and the control plane's flags.
cases:
  - name: takes a plain join
    kubernetesVersion: "1.34"
    input: &join {apiVersion: kubeadm.k8s.io/v1beta4, kind: JoinConfiguration, discovery: {file: {kubeConfigPath: /etc/cluster.conf}}}
    expect: {changes: []}

  - name: refuses an API version that kubeadm cannot read
    kubernetesVersion: "1.30"
    input: *join
    expect: {refusal: "cannot read `kubeadm.k8s.io/v1beta4` before 1.31"}

  - name: refuses a node's name
    kubernetesVersion: "1.34"
    input: {<<: *join, nodeRegistration: {name: pool_1}}
    expect: {refusal: "`nodeRegistration.name` must be a DNS name"}

  - name: refuses an unknown field
    kubernetesVersion: "1.34"
    input: {<<: *join, nodeRegistration: {nme: a}}
    expect: {refusal: "did you mean `name`"}

  - name: does not show a certificate key
    kubernetesVersion: "1.34"
    input: {<<: *join, controlPlane: {certificateKey: abc}}
    expect: {refusal: "as `kubeadm certs certificate-key` prints"}

  - name: takes a plain cluster
    kubernetesVersion: "1.34"
    input: &cluster {apiVersion: kubeadm.k8s.io/v1beta3, kind: ClusterConfiguration}
    expect: {changes: []}

  - name: refuses a Pod subnet with no room for a node
    kubernetesVersion: "1.34"
    input: {<<: *cluster, networking: {podSubnet: 10.244.0.0/25}}
    expect: {refusal: "each node's share"}

  - name: takes it with smaller shares
    kubernetesVersion: "1.34"
    input: {<<: *cluster, networking: {podSubnet: 10.244.0.0/25}, controllerManager: {extraArgs: {node-cidr-mask-size-ipv4: "27"}}}
    expect: {changes: []}

  - name: refuses a flag that the API server has lost
    kubernetesVersion: "1.33"
    input: {<<: *cluster, apiServer: {extraArgs: {cloud-provider: external}}}
    expect: {refusal: "kube-apiserver rejects `--cloud-provider` from 1.33"}

  - name: takes it until then
    kubernetesVersion: "1.32"
    input: {<<: *cluster, apiServer: {extraArgs: {cloud-provider: external}}}
    expect: {changes: []}

  - name: takes a flag that the help hides
    kubernetesVersion: "1.34"
    input: {<<: *cluster, apiServer: {extraArgs: {apiserver-count: "3"}}}
    expect: {changes: []}

  - name: refuses a flag's value
    kubernetesVersion: "1.34"
    input: {<<: *cluster, controllerManager: {extraArgs: {node-monitor-period: "5"}}}
    expect: {refusal: "`--node-monitor-period` must be a duration"}

  - name: refuses a locked gate of the scheduler
    kubernetesVersion: "1.34"
    input: {<<: *cluster, scheduler: {extraArgs: {feature-gates: SidecarContainers=false}}}
    expect: {refusal: "locked to `true` since 1.33"}

  - name: refuses an admission plugin that is gone
    kubernetesVersion: "1.25"
    input: {<<: *cluster, apiServer: {extraArgs: {enable-admission-plugins: "NodeRestriction,PodSecurityPolicy"}}}
    expect: {refusal: "admission plugin `PodSecurityPolicy` from 1.25"}

  - name: refuses a gate that kubeadm has lost
    kubernetesVersion: "1.34"
    input: {<<: *cluster, featureGates: {EtcdLearnerMode: true}}
    expect: {refusal: "kubeadm rejects gate `EtcdLearnerMode` from 1.33"}

  - name: refuses to fold a repeated argument into one
    kubernetesVersion: "1.30"
    input: {<<: *cluster, apiServer: {extraArgs: [{name: service-account-issuer, value: a}, {name: service-account-issuer, value: b}]}}
    expect: {refusal: "gives `service-account-issuer` several values"}

  - name: says where the control plane's timeout went
    kubernetesVersion: "1.34"
    input: {<<: *cluster, apiVersion: kubeadm.k8s.io/v1beta4, apiServer: {timeoutForControlPlane: 8m}}
    expect: {refusal: "timeouts.controlPlaneComponentHealthCheck"}

  - name: checks the control plane in a Cluster API object
    kubernetesVersion: "1.34"
    input: {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlane, spec: {kubeadmConfigSpec: {clusterConfiguration: {scheduler: {extraArgs: [{name: port, value: '0'}]}}}}}
    expect: {refusal: "kube-scheduler rejects `--port`"}

  - name: refuses an unknown field of a kubelet in kubeadm's file
    kubernetesVersion: "1.34"
    input: |
      {apiVersion: kubeadm.k8s.io/v1beta4, kind: ClusterConfiguration}
      ---
      {apiVersion: kubelet.config.k8s.io/v1beta1, kind: KubeletConfiguration, maxpods: 3}
    expect: {refusal: "did you mean `maxPods`"}

  - name: refuses a kubelet's field of a later release there
    kubernetesVersion: "1.30"
    input: |
      {apiVersion: kubeadm.k8s.io/v1beta3, kind: ClusterConfiguration}
      ---
      {apiVersion: kubelet.config.k8s.io/v1beta1, kind: KubeletConfiguration, singleProcessOOMKill: true}
    expect: {refusal: "is unknown to kubeadm before 1.32"}

  - name: refuses an unknown field of kube-proxy there
    kubernetesVersion: "1.34"
    input: |
      {apiVersion: kubeadm.k8s.io/v1beta4, kind: ClusterConfiguration}
      ---
      {apiVersion: kubeproxy.config.k8s.io/v1alpha1, kind: KubeProxyConfiguration, ipvs: {strictArp: true}}
    expect: {refusal: "did you mean `strictARP`"}

  - name: refuses two kubelets for one cluster
    kubernetesVersion: "1.34"
    input: |
      {apiVersion: kubeadm.k8s.io/v1beta4, kind: ClusterConfiguration}
      ---
      {apiVersion: kubelet.config.k8s.io/v1beta1, kind: KubeletConfiguration}
      ---
      {apiVersion: kubelet.config.k8s.io/v1beta1, kind: KubeletConfiguration}
    expect: {refusal: "a second `KubeletConfiguration`"}

  - name: takes a small Pod subnet that is not shared out
    kubernetesVersion: "1.34"
    input: {<<: *cluster, networking: {podSubnet: 10.244.0.0/25}, controllerManager: {extraArgs: {allocate-node-cidrs: "false"}}}
    expect: {changes: []}

  - name: refuses a cloud provider in the controller manager
    kubernetesVersion: "1.34"
    input: {<<: *cluster, controllerManager: {extraArgs: {cloud-provider: aws}}}
    expect: {refusal: no cloud provider of its own}

  - name: takes a class's version from its Cluster, and names the patches that are not checked
    input: |
      {apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, spec: {topology: {version: v1.34.1}}}
      ---
      {apiVersion: cluster.x-k8s.io/v1beta2, kind: ClusterClass, spec: {patches: [{name: flags, definitions: [{selector: {kind: KubeadmConfigTemplate}}]}]}}
      ---
      apiVersion: bootstrap.cluster.x-k8s.io/v1beta1
      kind: KubeadmConfigTemplate
      spec: {template: {spec: {joinConfiguration: {nodeRegistration: {kubeletExtraArgs: {v: "2", cloud-config: a}}}}}}
    expect: {changes: [removed-flag], warning: "is not checked: `flags`"}
