# kubeadm's file. Its v1beta3 writes arguments as a map, and v1beta4 as a list.
format: 1
documents:
  kubeadm-init-v1beta3: &init
    apiVersions: [kubeadm.k8s.io/v1beta3]
    kinds: [InitConfiguration]
    type: InitConfigurationV1beta3
    beside: &components {KubeletConfiguration: KubeletConfiguration, KubeProxyConfiguration: KubeProxyConfiguration}
    strictFrom: "1.27"
    arguments: map
    kubelets:
      - &kubelet
        kubeadm: init
        flags: nodeRegistration.kubeletExtraArgs
        taints: nodeRegistration.taints
        sharesConfig: true
  kubeadm-init-v1beta4:
    <<: *init
    apiVersions: [kubeadm.k8s.io/v1beta4]
    type: InitConfigurationV1beta4
    arguments: list

  kubeadm-join-v1beta3: &join
    apiVersions: [kubeadm.k8s.io/v1beta3]
    kinds: [JoinConfiguration]
    type: JoinConfigurationV1beta3
    strictFrom: "1.27"
    arguments: map
    kubelets:
      - {<<: *kubelet, kubeadm: join}
  kubeadm-join-v1beta4:
    <<: *join
    apiVersions: [kubeadm.k8s.io/v1beta4]
    since: "1.31"
    type: JoinConfigurationV1beta4
    arguments: list

  kubeadm-cluster-v1beta3: &cluster
    apiVersions: [kubeadm.k8s.io/v1beta3]
    kinds: [ClusterConfiguration]
    type: ClusterConfigurationV1beta3
    beside: *components
    strictFrom: "1.27"
    version: kubernetesVersion
    arguments: map
    otherArguments:
      - apiServer.extraArgs
      - controllerManager.extraArgs
      - etcd.local.extraArgs
      - scheduler.extraArgs
  kubeadm-cluster-v1beta4:
    <<: *cluster
    type: ClusterConfigurationV1beta4
    apiVersions: [kubeadm.k8s.io/v1beta4]
    arguments: list

rules:
  - name: kubeadm-discovery-timeout
    scope: document
    kinds: [JoinConfiguration]
    when: document.apiVersion == 'kubeadm.k8s.io/v1beta4' && document.?discovery.?timeout.hasValue()
    compute:
      document.timeouts.discovery: document.?timeouts.?discovery.orValue(document.discovery.timeout)
    remove: [document.discovery.timeout]
    reason: v1beta4 keeps the discovery timeout under `timeouts`

  - name: kubeadm-control-plane-timeout
    scope: document
    kinds: [ClusterConfiguration]
    when: document.apiVersion == 'kubeadm.k8s.io/v1beta4' && document.?apiServer.?timeoutForControlPlane.hasValue()
    refuse: v1beta4 has no `apiServer.timeoutForControlPlane`
    help: move it to `timeouts.controlPlaneComponentHealthCheck` in the InitConfiguration and each JoinConfiguration
    at: document.apiServer.timeoutForControlPlane

types:
  InitConfigurationV1beta3:
    fields: &initFields
      apiVersion: string
      kind: string
      bootstrapTokens: BootstrapToken list
      certificateKey: secret
      localAPIEndpoint: APIEndpoint
      nodeRegistration: NodeRegistrationV1beta3
      patches: Patches
      skipPhases: string list
  InitConfigurationV1beta4:
    fields:
      <<: *initFields
      dryRun: boolean
      nodeRegistration: NodeRegistrationV1beta4
      timeouts: Timeouts
  BootstrapToken:
    fields: {description: string, expires: time, groups: string list, token: givenToken, ttl: duration, usages: string list}
  APIEndpoint:
    fields: {advertiseAddress: string, bindPort: int32}
  JoinControlPlane:
    fields: {certificateKey: secret, localAPIEndpoint: APIEndpoint}

  ClusterConfigurationV1beta3:
    fields: &clusterFields
      apiVersion: string
      kind: string
      apiServer: APIServerV1beta3
      certificatesDir: string
      clusterName: string
      controlPlaneEndpoint: string
      controllerManager: ComponentV1beta3
      dns: DNSV1beta3
      etcd: EtcdV1beta3
      featureGates: boolean map
      imageRepository: string
      kubernetesVersion: string
      networking: Networking
      scheduler: ComponentV1beta3
  ClusterConfigurationV1beta4:
    fields:
      <<: *clusterFields
      apiServer: APIServerV1beta4
      caCertificateValidityPeriod: duration
      certificateValidityPeriod: duration
      controllerManager: ComponentV1beta4
      dns: DNSV1beta4
      encryptionAlgorithm: encryptionAlgorithm
      etcd: EtcdV1beta4
      proxy: Proxy
      scheduler: ComponentV1beta4
  ComponentV1beta3:
    fields: &component {extraArgs: any, extraVolumes: HostPathMount list}
  ComponentV1beta4:
    fields: &newComponent {<<: *component, extraArgs: Argument list, extraEnvs: EnvVar list}
  APIServerV1beta3:
    fields: {<<: *component, certSANs: string list, timeoutForControlPlane: duration}
  APIServerV1beta4:
    # A rule refuses `timeoutForControlPlane`, and says where it went.
    fields: {<<: *newComponent, certSANs: string list, timeoutForControlPlane: any}
  Argument:
    fields: {name: string, value: secret}
  EnvVar:
    fields: {name: string, value: secret, valueFrom: EnvSource}
  EnvSource:
    fields: {configMapKeyRef: any map, fieldRef: any map, fileKeyRef: any map, resourceFieldRef: any map, secretKeyRef: any map}
  HostPathMount:
    fields: {hostPath: string, mountPath: string, name: string, pathType: string, readOnly: boolean}
  DNSV1beta3:
    fields: &image {imageRepository: string, imageTag: string}
  DNSV1beta4:
    fields: {<<: *image, disabled: boolean}
  Proxy:
    fields: {disabled: boolean}
  Networking:
    fields: {dnsDomain: string, podSubnet: string, serviceSubnet: string}
  EtcdV1beta3:
    fields: {external: ExternalEtcd, local: LocalEtcdV1beta3}
  EtcdV1beta4:
    fields: {external: ExternalEtcd, local: LocalEtcdV1beta4}
  LocalEtcdV1beta3:
    fields: &etcd {<<: *image, dataDir: string, extraArgs: any, peerCertSANs: string list, serverCertSANs: string list}
  LocalEtcdV1beta4:
    fields: {<<: *etcd, extraArgs: Argument list, extraEnvs: EnvVar list}
  ExternalEtcd:
    fields: {caFile: string, certFile: string, endpoints: string list, httpEndpoints: string list, keyFile: string}
  encryptionAlgorithm:
    enum: [RSA-2048, RSA-3072, RSA-4096, ECDSA-P256, ECDSA-P384]
  time:
    expected: a time such as `2030-01-31T12:00:00Z`
    check: timestamp(self) == timestamp(self)

  JoinConfigurationV1beta3:
    fields: &joinFields
      apiVersion: string
      kind: string
      caCertPath: string
      controlPlane: JoinControlPlane
      discovery: DiscoveryV1beta3
      nodeRegistration: NodeRegistrationV1beta3
      patches: Patches
      skipPhases: string list
  JoinConfigurationV1beta4:
    fields:
      <<: *joinFields
      discovery: DiscoveryV1beta4
      dryRun: boolean
      nodeRegistration: NodeRegistrationV1beta4
      timeouts: Timeouts

  NodeRegistrationV1beta3:
    fields: &registrationFields
      criSocket: string
      ignorePreflightErrors: string list
      imagePullPolicy: string
      kubeletExtraArgs: any
      name: string
      taints: AnyTaint list
  NodeRegistrationV1beta4:
    fields: {<<: *registrationFields, imagePullSerial: boolean, kubeletExtraArgs: Argument list}

  DiscoveryV1beta3:
    fields: {bootstrapToken: TokenDiscovery, file: FileDiscovery, tlsBootstrapToken: token, timeout: duration}
  DiscoveryV1beta4:
    fields: {bootstrapToken: TokenDiscovery, file: FileDiscovery, tlsBootstrapToken: token}
  TokenDiscovery:
    fields: {apiServerEndpoint: endpoint, caCertHashes: hash list, token: token, unsafeSkipCAVerification: boolean}
  FileDiscovery:
    fields: {kubeConfigPath: string}
  Patches:
    fields: {directory: string}
  Timeouts:
    fields:
      controlPlaneComponentHealthCheck: duration
      discovery: duration
      etcdAPICall: duration
      kubeletHealthCheck: duration
      kubernetesAPICall: duration
      tlsBootstrap: duration
      upgradeManifests: duration

  token: &token
    secret: true
    expected: a bootstrap token, which is 6 and then 16 lowercase letters or digits with a dot between
    check: self.matches(r'^[a-z0-9]{6}\.[a-z0-9]{16}$')
  givenToken: {<<: *token, nonEmpty: true}
  hash:
    expected: "`sha256:` and 64 hexadecimal digits"
    check: self.matches('^sha256:[0-9a-fA-F]{64}$')
  endpoint:
    expected: "`HOST:PORT`"
    check: self.matches(r'^([^:\[\]]*|\[[^\[\]]*\]):[^:\[\]]*$')
