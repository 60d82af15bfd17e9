# kube-proxy's file, which kubeadm decodes strictly if it is in kubeadm's own.
format: 1
types:
  KubeProxyConfiguration:
    fields:
      apiVersion: string
      kind: string
      bindAddress: string
      bindAddressHardFail: boolean
      clientConnection: ClientConnection
      clusterCIDR: string
      configSyncPeriod: period
      conntrack: Conntrack
      detectLocal: DetectLocal
      detectLocalMode: string
      enableProfiling: boolean
      featureGates: boolean map
      healthzBindAddress: string
      hostnameOverride: string
      iptables: IPTables
      ipvs: IPVS
      logging: Logging
      metricsBindAddress: string
      mode: string
      nftables: NFTables
      nodePortAddresses: string list
      oomScoreAdj: int32
      portRange: string
      showHiddenMetricsForVersion: string
      windowsRunAsService: boolean
      winkernel: WinKernel
  ClientConnection:
    fields: {acceptContentTypes: string, burst: int32, contentType: string, kubeconfig: string, qps: number}
  Conntrack:
    fields:
      maxPerCore: int32
      min: int32
      tcpBeLiberal: boolean
      tcpCloseWaitTimeout: duration
      tcpEstablishedTimeout: duration
      udpStreamTimeout: period
      udpTimeout: period
  DetectLocal:
    fields: {bridgeInterface: string, interfaceNamePrefix: string}
  NFTables:
    fields: &tables {masqueradeAll: boolean, masqueradeBit: int32, minSyncPeriod: period, syncPeriod: period}
  IPTables:
    fields: {<<: *tables, localhostNodePorts: boolean}
  IPVS:
    fields:
      excludeCIDRs: string list
      minSyncPeriod: period
      scheduler: string
      strictARP: boolean
      syncPeriod: period
      tcpFinTimeout: period
      tcpTimeout: period
      udpTimeout: period
  WinKernel:
    fields: {enableDSR: boolean, forwardHealthCheckVip: boolean, networkName: string, rootHnsEndpointName: string, sourceVip: string}
