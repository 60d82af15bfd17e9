# What kubeadm demands of its settings, in its own file and in Cluster API's objects.
format: 1
variables:
  - name: discovery
    expression: "join == null ? kubeadm.?discovery.orValue({}) : {}"
  - name: etcd
    expression: kubeadm.?etcd.?external.orValue({})
  - name: podSubnets
    expression: kubeadm.?networking.?podSubnet.orValue('').split(',').filter(it, isCIDR(it)).map(it, cidr(it))
  # Those of the API server and the controller manager, as maps.
  - name: arguments
    expression: >-
      [kubeadm.?apiServer.?extraArgs, kubeadm.?controllerManager.?extraArgs].map(it, it.orValue({})).map(all,
        type(all) == map ? all : all.transformMapEntry(i, it,
          all.slice(i + 1, size(all)).exists(later, later.name == it.name) ? {} : {it.name: it.?value.orValue('')}))
  - name: managerArguments
    expression: variables.arguments[1]
  # For IPv4 and IPv6.
  - name: maskSizes
    expression: >-
      [['ipv4', '24'], ['ipv6', '64']].map(it, variables.managerArguments[?('node-cidr-mask-size-' + it[0])].orValue(it[1]))

rules:
  - name: kubeadm-values
    require:
      kubeadm.bootstrapTokens: ValidToken list
      kubeadm.caCertPath: certificatePath
      kubeadm.certificateKey: certificateKey
      kubeadm.controlPlane.certificateKey: certificateKey
      kubeadm.controlPlane.localAPIEndpoint: ValidEndpoint
      kubeadm.localAPIEndpoint: ValidEndpoint
      kubeadm.nodeRegistration.criSocket: socket
      kubeadm.nodeRegistration.name: nodeName

  - name: kubeadm-pull-policy
    from: "1.30"
    require: {kubeadm.nodeRegistration.imagePullPolicy: pullPolicy}

  - name: kubeadm-token-expiry
    when: kubeadm.?bootstrapTokens.orValue([]).exists(it, has(it.expires))
    refuse: a bootstrap token cannot have `expires`, since kubeadm always gives it a `ttl` too
    help: use `ttl`
    at: kubeadm.bootstrapTokens

  - name: kubeadm-token-groups
    when: >-
      kubeadm.?bootstrapTokens.orValue([]).exists(it,
        size(it.?usages.orValue([])) > 0 && !('authentication' in it.usages))
    refuse: a bootstrap token's `usages` must include `authentication`, since it has groups
    at: kubeadm.bootstrapTokens

  - name: kubeadm-loopback
    when: >-
      [kubeadm.?localAPIEndpoint, kubeadm.?controlPlane.?localAPIEndpoint].unwrapOpt()
      .map(it, it.?advertiseAddress.orValue('')).exists(it, isIP(it) && ip(it).isLoopback())
    warn: kubeadm refuses a loopback `advertiseAddress`, unless the loopback interface has a global address too
    help: give the machine's own address, or leave it out

  - name: kubeadm-no-discovery
    kinds: [JoinConfiguration]
    when: join == null && !has(kubeadm.discovery)
    warn: the JoinConfiguration has no discovery, so kubeadm cannot use it yet
    help: add `discovery.bootstrapToken`, or give the token when you render it
    unlessRendered: true

  - name: kubeadm-empty-discovery
    kinds: [JoinConfiguration]
    when: join == null && has(kubeadm.discovery) && !has(kubeadm.discovery.bootstrapToken) && !has(kubeadm.discovery.file)
    refuse: "`discovery` needs `bootstrapToken` or `file`"
    at: kubeadm.discovery
    unlessRendered: true

  - name: kubeadm-two-discoveries
    when: has(variables.discovery.bootstrapToken) && has(variables.discovery.file)
    refuse: "`discovery` cannot have both `bootstrapToken` and `file`"
    at: kubeadm.discovery

  # Cluster API fills in what its objects leave out.
  - name: kubeadm-discovery
    kinds: [JoinConfiguration]
    when: join == null
    require:
      kubeadm.discovery.bootstrapToken: CompleteTokenDiscovery
      kubeadm.discovery.file: CompleteFileDiscovery

  - name: kubeadm-ca-hash
    kinds: [JoinConfiguration]
    when: >-
      has(variables.discovery.bootstrapToken)
      && size(variables.discovery.bootstrapToken.?caCertHashes.orValue([])) == 0
      && !variables.discovery.bootstrapToken.?unsafeSkipCAVerification.orValue(false)
    refuse: token discovery needs `caCertHashes`, or else `unsafeSkipCAVerification`
    at: kubeadm.discovery.bootstrapToken

  - name: cluster-values
    scope: document
    require:
      kubeadm.apiServer.certSANs: serverName list
      kubeadm.certificatesDir: absolutePath
      kubeadm.controlPlaneEndpoint: controlPlaneEndpoint
      kubeadm.dns.imageRepository: imageRepository
      kubeadm.etcd.external: ValidExternalEtcd
      kubeadm.etcd.local: ValidLocalEtcd
      kubeadm.imageRepository: imageRepository
      kubeadm.networking.dnsDomain: dnsName
      kubeadm.networking.podSubnet: subnets
      kubeadm.networking.serviceSubnet: serviceSubnets

  - name: cluster-version
    scope: document
    kinds: [ClusterConfiguration]
    require: {document.kubernetesVersion: kubeadmVersion}

  - name: encryption-algorithm
    scope: document
    before: "1.34"
    when: kubeadm.?encryptionAlgorithm.orValue('') == 'ECDSA-P384'
    refuse: kubeadm has no `encryptionAlgorithm` `ECDSA-P384` before 1.34
    help: use `ECDSA-P256`
    at: kubeadm.encryptionAlgorithm

  - name: control-plane-cloud-provider
    scope: document
    from: "1.31"
    when: variables.arguments.exists(all, !all[?'cloud-provider'].orValue('').matches('^(external)?$|[{$@]'))
    refuse: the control plane has no cloud provider of its own from 1.31
    help: give the controller manager `cloud-provider=external`, and the API server none
    at: kubeadm.controllerManager.extraArgs.cloud-provider

  - name: etcd-twice
    scope: document
    when: kubeadm.?etcd.?local.hasValue() && kubeadm.?etcd.?external.hasValue()
    refuse: "`etcd` cannot have both `local` and `external`"
    at: kubeadm.etcd

  - name: etcd-key-pair
    scope: document
    when: (variables.etcd.?certFile.orValue('') == '') != (variables.etcd.?keyFile.orValue('') == '')
    refuse: "`etcd.external` needs both `certFile` and `keyFile`, or neither"
    at: kubeadm.etcd.external

  - name: etcd-authority
    scope: document
    when: variables.etcd.?certFile.orValue('') != '' && variables.etcd.?caFile.orValue('') == ''
    refuse: "`etcd.external` needs `caFile` beside `certFile`"
    at: kubeadm.etcd.external

  - name: etcd-without-tls
    scope: document
    when: >-
      ['caFile', 'certFile', 'keyFile'].exists(it, variables.etcd[?it].orValue('') != '')
      && variables.etcd.?endpoints.orValue([]).exists(it, !it.matches(r'(?i)^https:|[{$@]'))
    refuse: the `endpoints` of `etcd.external` must use `https`, since it has certificates
    at: kubeadm.etcd.external.endpoints

  - name: node-subnets
    scope: document
    when: >-
      variables.managerArguments[?'allocate-node-cidrs'].orValue('') != 'false'
      && variables.podSubnets.exists(subnet, [int(variables.maskSizes[subnet.ip().family() == 4 ? 0 : 1])].exists(size,
        size < subnet.prefixLength() || size > subnet.prefixLength() + 16))
    refuse: each node's share of `networking.podSubnet` must fit in it, and its mask may be at most 16 bits longer
    help: kubeadm assumes a /24 or a /64, unless the controller manager has `node-cidr-mask-size-ipv4` or `-ipv6`
    at: kubeadm.networking.podSubnet

programs:
  kube-apiserver:
    key: apiServer
    pluginFlags: [admission-control, disable-admission-plugins, enable-admission-plugins]
    flags:
      audit-log-format: auditFormat
      audit-log-maxage: size
      audit-log-maxbackup: size
      audit-log-maxsize: size
      audit-log-mode: auditMode
      audit-webhook-mode: auditMode
      authorization-mode: serverAuthorizationMode list
      logging-format: logFormat
      service-cluster-ip-range: subnets
      tls-cipher-suites: cipher list
      tls-min-version: tlsVersion
  kube-controller-manager:
    key: controllerManager
    flags: &serving {logging-format: logFormat, tls-cipher-suites: cipher list, tls-min-version: tlsVersion}
  kube-scheduler:
    key: scheduler
    flags: *serving

types:
  ValidToken:
    open: true
    fields: {groups: tokenGroup list, usages: tokenUsage list}
  kubeadmVersion:
    expected: a whole version such as `v1.34.2`, or a label such as `stable-1.34`
    check: self.matches(r'^([\w.+-]+/)*(v?1\.[1-9]\d*\.(0|[1-9]\d*)([-+].*)?|(k8s-master|(latest|stable)+(-[1-9](\.[1-9](\d)?)?)?))$')
  tokenGroup:
    expected: a group that starts with `system:bootstrappers:`
    check: self.matches('^system:bootstrappers:[a-z0-9:-]{0,255}[a-z0-9]$')
  tokenUsage:
    enum: [signing, authentication]
  ValidEndpoint:
    open: true
    fields: {advertiseAddress: advertisedAddress, bindPort: port}
  advertisedAddress:
    expected: an IP address
    check: isIP(self) || self.matches(r'^(0*(\d\d?|1\d\d|2[0-4]\d|25[0-5])(\.|$)){4}$')
  CompleteTokenDiscovery:
    open: true
    fields: {}
    required: [apiServerEndpoint, token]
  CompleteFileDiscovery:
    open: true
    fields: {kubeConfigPath: discoveryFile}
    required: [kubeConfigPath]
  discoveryFile:
    secret: true
    expected: a path or an `https` URL
    check: self.matches('(?i)^https:') || !self.matches('^[A-Za-z][A-Za-z0-9+.-]*:')
  certificatePath:
    expected: an absolute path that ends with `.crt`
    check: self.startsWith('/') && self.endsWith('.crt')
  certificateKey:
    secret: true
    expected: 64 hexadecimal digits, as `kubeadm certs certificate-key` prints
    check: self.matches('^[0-9a-fA-F]{64}$')
  socket:
    expected: a URL such as `unix:///run/containerd/containerd.sock`
    check: "!self.matches('%([^0-9a-fA-F]|.[^0-9a-fA-F]|.?$)')"
  pullPolicy:
    enum: [Always, IfNotPresent, Never]
  nodeName:
    expected: a DNS name of letters, digits, `-` and `.`
    check: "!format.dns1123Subdomain().validate(self.trim().lowerAscii()).hasValue()"
  dnsName:
    expected: a DNS name in lower case
    check: "!format.dns1123Subdomain().validate(self).hasValue()"
  certificateName:
    expected: an IP address or a DNS name in lower case, which may start with `*.`
    check: >-
      isIP(self) || !format.dns1123Subdomain().validate(self.replace('*.', 'a.', self.startsWith('*.') ? 1 : 0)).hasValue()
  serverName:
    expected: an IP address or a DNS name, which may start with `*.`
    check: >-
      isIP(self) || !format.dns1123Subdomain().validate(self.lowerAscii().replace('*.', 'a.', self.startsWith('*.') ? 1 : 0)).hasValue()
  absolutePath:
    expected: an absolute path
    check: self.startsWith('/')
  controlPlaneEndpoint:
    expected: "`HOST` or `HOST:PORT`, with an IP address or a DNS name in lower case"
    check: >-
      isIP(self) || [self.matches(r':\d*$') ? [self.substring(0, self.lastIndexOf(':')), self.find(r'\d*$')] : [self, '']].all(it,
        (it[1] == '' || int(it[1]) > 0 && int(it[1]) < 65536)
        && (isIP(it[0] == self ? self : it[0].replace('[', '').replace(']', '')) || !format.dns1123Subdomain().validate(it[0]).hasValue()))
  imageRepository:
    expected: a registry and a path in lower case, with no scheme and no tag
    check: >-
      self.matches(r'^(([A-Za-z0-9]([A-Za-z0-9.-]*[A-Za-z0-9])?|\[[0-9A-Fa-f:]+\])(:\d+)?|[a-z0-9][a-z0-9._-]*)(/[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*)*$')
  ValidLocalEtcd:
    open: true
    fields:
      dataDir: absolutePath
      imageRepository: imageRepository
      peerCertSANs: certificateName list
      serverCertSANs: certificateName list
  ValidExternalEtcd:
    open: true
    fields: {caFile: absolutePath, certFile: absolutePath, endpoints: etcdEndpoint list, keyFile: absolutePath}
  etcdEndpoint:
    expected: a URL such as `https://192.0.2.1:2379`
    check: self.matches('^[A-Za-z][A-Za-z0-9+.-]*:')
  subnets:
    expected: a subnet such as `10.244.0.0/16`, or an IPv4 and an IPv6 one with a comma between
    check: >-
      [self.split(',').map(it, cidr(it))].all(all,
        size(all.map(it, it.ip().family()).distinct()) == size(all))
  serviceSubnets:
    expected: a subnet of 16 to 2^20 addresses such as `10.96.0.0/12`, or an IPv4 and an IPv6 one with a comma between
    check: >-
      [self.split(',').map(it, cidr(it))].all(all,
        size(all.map(it, it.ip().family()).distinct()) == size(all)
        && all.map(it, (it.ip().family() == 4 ? 32 : 128) - it.prefixLength()).all(bits, bits >= 4 && bits <= 20))
  auditFormat:
    enum: [json, legacy]
  auditMode:
    enum: [batch, blocking, blocking-strict]
  serverAuthorizationMode:
    enum: [ABAC, AlwaysAllow, AlwaysDeny, Node, RBAC, Webhook]
