# EKS: nodeadm's NodeConfig, and the older images' `bootstrap.sh`.
format: 1
documents:
  eks:
    apiVersions: [node.eks.aws/v1alpha1]
    kinds: [NodeConfig]
    type: EKSNodeConfig
    arguments: joinedWords
    kubelets:
      - at: spec.kubelet
        flags: flags
        config: config
        # Those of the image's settings that a rule can depend on.
        defaults: &image
          cgroupDriver: systemd
          cgroupRoot: /
          evictionHard: {memory.available: 100Mi, nodefs.available: 10%, nodefs.inodesFree: 5%}
          featureGates: {RotateKubeletServerCertificate: true}
          # The amounts grow with the instance, and include memory.
          kubeReserved: {cpu: 60m, ephemeral-storage: 1Gi}
          kubeReservedCgroup: /runtime
          serializeImagePulls: false
          serverTLSBootstrap: true
          systemReservedCgroup: /system
        defaultsFrom:
          "1.34": {shutdownGracePeriod: 2m30s, shutdownGracePeriodCriticalPods: 30s}

  # One call of `bootstrap.sh`. Its flags are under `customized` if the user data also changes the
  # kubelet's file.
  eks-bootstrap:
    kinds: [EKSBootstrapScript]
    type: EKSBootstrapScript
    arguments: words
    placeholders: true
    kubelets:
      - {at: kubelet, flags: flags, defaults: *image}
      - {at: customized, flags: flags, defaults: {}, partial: true}

types:
  EKSNodeConfig:
    fields: {apiVersion: string, kind: string, metadata: EKSDocument, spec: EKSSpec}
  EKSDocument: {open: true, fields: {}}
  EKSSpec:
    fields:
      cluster: EKSCluster
      containerd: EKSContainerd
      featureGates: EKSFeatureGates
      instance: EKSInstance
      kubelet: EKSKubelet
  EKSCluster:
    fields:
      apiServerEndpoint: string
      certificateAuthority: eksBase64
      cidr: eksRange
      enableOutpost: boolean
      id: string
      name: string
  EKSContainerd:
    fields: {baseRuntimeSpec: EKSDocument, config: eksSecret}
  EKSFeatureGates:
    fields: {FastImagePull: boolean, InstanceIdNodeName: boolean}
  EKSInstance:
    fields: {environment: eksServices, localStorage: EKSLocalStorage, network: EKSNetwork}
  EKSLocalStorage:
    fields: {disabledMounts: string list, mountPath: string, strategy: eksStrategy}
  EKSNetwork:
    fields: {domains: string list, nameservers: string list}
  EKSKubelet:
    fields: {config: KubeletConfiguration, flags: any, maxPodsExpression: string}
  eksServices: {values: eksVariables}
  # nodeadm takes a service or a variable with no value.
  eksVariables:
    scalar: any
    secret: true
    expected: a map of strings, with quotes around numbers and booleans
    check: self == null || (type(self) == map && self.all(name, type(self[name]) == string))
  eksSecret: {secret: true}
  eksBase64:
    expected: base64, as `aws eks describe-cluster` prints it
    check: >-
      self.replace('\n', '').replace('\r', '')
        .matches('^([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$')
  eksRange:
    expected: a range of addresses such as `10.100.0.0/16`
    check: isCIDR(self)
  eksStrategy:
    expected: one of `RAID0`, `RAID10`, `Mount`
    check: self.lowerAscii() in ['raid0', 'raid10', 'mount', 'none']

  EKSBootstrapScript: {open: true, fields: {options: EKSBootstrapOptions}}
  # Each takes a value. `bootstrap.sh` counts every other word as an argument.
  EKSBootstrapOptions:
    fields:
      --apiserver-endpoint: string
      --aws-api-retry-attempts: string
      --b64-cluster-ca: eksBase64
      --cluster-id: string
      --container-runtime: string
      --containerd-config-file: string
      --dns-cluster-ip: string
      --docker-config-json: eksSecret
      --enable-docker-bridge: string
      --enable-local-outpost: string
      --ip-family: eksFamily
      --local-disks: eksDisks
      --mount-bpf-fs: string
      --pause-container-account: string
      --pause-container-version: string
      --service-ipv4-cidr: string
      --service-ipv6-cidr: string
      --use-max-pods: string
  eksFamily:
    expected: "`ipv4` or `ipv6`"
    check: self.lowerAscii() in ['ipv4', 'ipv6']
  eksDisks:
    enum: [raid0, raid10, mount, none]

variables:
  - name: eksMissing
    expression: >-
      ['name', 'apiServerEndpoint', 'certificateAuthority', 'cidr']
        .filter(it, document.?spec.?cluster[?it].orValue('') == '')
  # The settings with a placeholder of a shell, Terraform or Jinja.
  - name: eksUnfilled
    expression: >-
      flags.filter(it, flags[it].matches(r'\$[{(A-Z]|\{[{%]|@@.*@@')).map(it, '--' + it)
      + config.filter(it, type(config[it]) == string && config[it].matches(r'\$[{(A-Z]|\{[{%]|@@.*@@'))
  - name: eksUnfilledCluster
    expression: >-
      ['name', 'apiServerEndpoint', 'id']
        .filter(it, string(document.?spec.?cluster[?it].orValue('')).matches(r'\$[{(A-Z]|\{[{%]|@@.*@@'))
  - name: eksUnknownMounts
    expression: >-
      document.?spec.?instance.?localStorage.?disabledMounts.orValue([])
        .filter(it, !(it in ['Containerd', 'PodLogs', 'SOCI']))
  # Whether an argument that is known only at boot could be any option.
  - name: eksIsOpen
    expression: document.arguments.exists(it, it != document.arguments[0] && it.startsWith('${'))
  # With these two, `bootstrap.sh` does not ask EKS about the cluster.
  - name: eksIsOffline
    expression: >-
      !variables.eksIsOpen
      && ['--b64-cluster-ca', '--apiserver-endpoint'].all(it, document.options[?it].orValue('') != '')

rules:
  - name: eks-no-cluster
    scope: document
    kinds: [NodeConfig]
    when: >-
      size(variables.eksMissing) == 4
      && [document.?spec, document.?spec.?cluster].all(it, type(it.orValue({})) == map)
    warn: no NodeConfig has `spec.cluster`, so the node joins only if a managed node group or Karpenter adds it
    help: if that matters, give the cluster's `name`, `apiServerEndpoint`, `certificateAuthority` and `cidr`

  - name: eks-incomplete-cluster
    scope: document
    kinds: [NodeConfig]
    when: size(variables.eksMissing) in [1, 2, 3]
    refuse: nodeadm stops without these fields of `spec.cluster`
    detail: variables.eksMissing
    help: give them, or leave `spec.cluster` out if a managed node group or Karpenter adds it
    at: document.spec.cluster

  - name: eks-outpost
    scope: document
    kinds: [NodeConfig]
    when: >-
      size(variables.eksMissing) < 4 && document.spec.cluster.?enableOutpost.orValue(false) == true
      && document.spec.cluster.?id.orValue('') == ''
    refuse: "`enableOutpost` needs `spec.cluster.id`"
    help: give the ID that `aws eks describe-cluster` prints
    at: document.spec.cluster.enableOutpost

  - name: eks-placeholder
    kinds: [NodeConfig]
    when: size(variables.eksUnfilled) > 0
    refuse: nodeadm fills in no placeholder, so the kubelet would get one as text in
    detail: variables.eksUnfilled
    help: fill it in first; for a value known only at boot, have a script write a file in `/etc/eks/nodeadm.d`

  - name: eks-cluster-placeholder
    scope: document
    kinds: [NodeConfig]
    when: size(variables.eksUnfilledCluster) > 0
    refuse: nodeadm fills in no placeholder, and these fields of `spec.cluster` have one
    detail: variables.eksUnfilledCluster
    help: check the user data after your template has been rendered
    at: document.spec.cluster

  - name: eks-disabled-mounts
    scope: document
    kinds: [NodeConfig]
    when: size(variables.eksUnknownMounts) > 0
    warn: nodeadm ignores these entries of `disabledMounts`
    detail: variables.eksUnknownMounts
    help: it knows `Containerd`, `PodLogs` and `SOCI`
    at: document.spec.instance.localStorage.disabledMounts

  - name: eks-bootstrap-cluster
    scope: document
    kinds: [EKSBootstrapScript]
    when: document.arguments[?0].orValue('').matches('^(-|$)')
    refuse: "`bootstrap.sh` needs the cluster's name as its first argument that is no option"
    help: write `/etc/eks/bootstrap.sh CLUSTER --OPTION VALUE`, with no `=` after an option

  - name: eks-bootstrap-ignored
    scope: document
    kinds: [EKSBootstrapScript]
    when: document.arguments.exists(index, it, index > 0 && !it.startsWith('${'))
    # A stray word can be part of a secret, so it is not quoted.
    warn: "`bootstrap.sh` ignores this argument, like any after the cluster's name that is none of its options"
    help: put a space after each option, not `=`, and each value in one pair of quotes
    at: document.arguments

  - name: eks-bootstrap-runtime
    scope: document
    kinds: [EKSBootstrapScript]
    from: "1.24"
    when: "!document.options[?'--container-runtime'].orValue('').matches(r'^(containerd)?$|\\$\\{')"
    refuse: "`bootstrap.sh` takes only `--container-runtime containerd` from 1.24"
    help: remove the option
    at: document.options.--container-runtime

  - name: eks-bootstrap-family
    scope: document
    kinds: [EKSBootstrapScript]
    when: >-
      document.options[?'--ip-family'].orValue('').lowerAscii() == 'ipv4'
      && document.options[?'--service-ipv6-cidr'].orValue('').contains(':')
    refuse: "`--service-ipv6-cidr` cannot be used with `--ip-family ipv4`"
    help: remove one of them
    at: document.options.--ip-family

  - name: eks-bootstrap-dns
    scope: document
    kinds: [EKSBootstrapScript]
    when: >-
      variables.eksIsOffline && document.options[?'--ip-family'].orValue('').lowerAscii() == 'ipv6'
      && !('--service-ipv6-cidr' in document.options || '--dns-cluster-ip' in document.options)
    refuse: "`--ip-family ipv6` needs `--service-ipv6-cidr` or `--dns-cluster-ip`"
    at: document.options.--ip-family

  - name: eks-bootstrap-outpost
    scope: document
    kinds: [EKSBootstrapScript]
    when: >-
      variables.eksIsOffline && document.options[?'--enable-local-outpost'].orValue('') == 'true'
      && !('--cluster-id' in document.options)
    refuse: "`--enable-local-outpost true` needs `--cluster-id`"
    at: document.options.--enable-local-outpost

  - name: eks-bootstrap-retired
    scope: document
    kinds: [EKSBootstrapScript]
    from: "1.33"
    warn: Amazon's images have `bootstrap.sh` only up to Kubernetes 1.32
    help: write a NodeConfig, unless your image brings its own script
