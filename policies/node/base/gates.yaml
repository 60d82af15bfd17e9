# When gates were locked or removed in releases that have no `release-*.yaml`.
format: 1
gates:
  AdvancedAuditing: {locked: "1.27", to: true, removed: "1.28"}
  AggregatedDiscoveryRemoveBetaType: {locked: "1.35", to: true}
  AllowOverwriteTerminationGracePeriodSeconds: {locked: "1.35", to: false}
  AllowServiceLBStatusOnNonLB: {removed: "1.35"}
  APISelfSubjectReview: {locked: "1.28", to: true}
  ComponentSLIs: {removed: "1.35"}
  ControllerManagerLeaderMigration: {removed: "1.27"}
  CPUManager: {locked: "1.26", to: true}
  CronJobsScheduledAnnotation: {removed: "1.35"}
  CronJobTimeZone: {locked: "1.27", to: true}
  CSIInlineVolume: {removed: "1.27"}
  CSIMigration: {removed: "1.27"}
  CSIMigrationAWS: {removed: "1.27"}
  CSIMigrationAzureDisk: {removed: "1.27"}
  CSIMigrationAzureFile: {locked: "1.27", to: true}
  CSIMigrationGCE: {removed: "1.28"}
  CSIMigrationOpenStack: {removed: "1.26"}
  CSIMigrationvSphere: {locked: "1.27", to: true}
  CSIStorageCapacity: {removed: "1.28"}
  CSRDuration: {removed: "1.26"}
  DaemonSetUpdateSurge: {removed: "1.27"}
  DefaultPodTopologySpread: {removed: "1.26"}
  DelegateFSGroupToCSIDriver: {locked: "1.26", to: true, removed: "1.28"}
  DevicePlugins: {locked: "1.26", to: true, removed: "1.28"}
  DisableAcceleratorUsageMetrics: {removed: "1.28"}
  DisableAllocatorDualWrite: {locked: "1.35", to: true}
  DownwardAPIHugePages: {locked: "1.27", to: true}
  DryRun: {locked: "1.26", to: true, removed: "1.28"}
  DynamicKubeletConfig: {removed: "1.26"}
  DynamicResourceAllocation: {locked: "1.35", to: true}
  EndpointSliceTerminatingCondition: {locked: "1.26", to: true, removed: "1.28"}
  EphemeralContainers: {removed: "1.27"}
  ExecProbeTimeout: {locked: "1.35", to: true}
  ExpandCSIVolumes: {removed: "1.27"}
  ExpandedDNSConfig: {locked: "1.28", to: true}
  ExpandInUsePersistentVolumes: {removed: "1.27"}
  ExpandPersistentVolumes: {removed: "1.27"}
  ExperimentalHostUserNamespaceDefaulting: {locked: "1.28", to: false}
  GRPCContainerProbe: {locked: "1.27", to: true}
  IdentifyPodOS: {removed: "1.27"}
  ImageMaximumGCAge: {locked: "1.35", to: true}
  IndexedJob: {removed: "1.26"}
  InPlacePodVerticalScaling: {locked: "1.35", to: true}
  IPTablesOwnershipCleanup: {locked: "1.28", to: true}
  IPv6DualStack: {removed: "1.27"}
  JobManagedBy: {locked: "1.35", to: true}
  JobMutableNodeSchedulingDirectives: {locked: "1.27", to: true}
  JobTrackingWithFinalizers: {locked: "1.26", to: true}
  KubeletCredentialProviders: {locked: "1.26", to: true, removed: "1.28"}
  KubeletPodResources: {locked: "1.28", to: true}
  KubeletPodResourcesGetAllocatable: {locked: "1.28", to: true}
  LegacyServiceAccountTokenNoAutoGeneration: {locked: "1.27", to: true}
  LegacyServiceAccountTokenTracking: {locked: "1.28", to: true}
  LoadBalancerIPMode: {removed: "1.35"}
  LocalStorageCapacityIsolation: {removed: "1.27"}
  MigrationRBD: {removed: "1.24"}
  MinimizeIPTablesRestore: {locked: "1.28", to: true}
  MixedProtocolLBService: {locked: "1.26", to: true, removed: "1.28"}
  NetworkPolicyEndPort: {removed: "1.27"}
  NetworkPolicyStatus: {removed: "1.28"}
  NodeOutOfServiceVolumeDetach: {locked: "1.28", to: true}
  NonPreemptingPriority: {removed: "1.26"}
  OpenAPIV3: {locked: "1.27", to: true}
  PodAffinityNamespaceSelector: {removed: "1.26"}
  PodHasNetworkCondition: {removed: "1.28"}
  PodIndexLabel: {removed: "1.35"}
  PodObservedGenerationTracking: {locked: "1.35", to: true}
  PodOverhead: {removed: "1.26"}
  PodSecurity: {removed: "1.28"}
  PreferNominatedNode: {removed: "1.26"}
  PreferSameTrafficDistribution: {locked: "1.35", to: true}
  ProbeHostPodSecurityStandards: {removed: "1.35"}
  ProbeTerminationGracePeriod: {locked: "1.28", to: true}
  ProxyTerminatingEndpoints: {locked: "1.28", to: true}
  RetroactiveDefaultStorageClass: {locked: "1.28", to: true}
  SeccompDefault: {locked: "1.27", to: true}
  ServerSideApply: {locked: "1.26", to: true}
  ServerSideFieldValidation: {locked: "1.27", to: true}
  ServiceInternalTrafficPolicy: {locked: "1.26", to: true, removed: "1.28"}
  ServiceIPStaticSubrange: {locked: "1.26", to: true, removed: "1.28"}
  ServiceLBNodePortControl: {removed: "1.26"}
  ServiceLoadBalancerClass: {removed: "1.26"}
  SizeMemoryBackedVolumes: {removed: "1.35"}
  StatefulSetAutoDeletePVC: {removed: "1.35"}
  StatefulSetMinReadySeconds: {removed: "1.27"}
  StrictCostEnforcementForVAP: {removed: "1.35"}
  StrictCostEnforcementForWebhooks: {removed: "1.35"}
  SupplementalGroupsPolicy: {locked: "1.35", to: true}
  SuspendJob: {removed: "1.26"}
  SystemdWatchdog: {locked: "1.35", to: true}
  TopologyManager: {locked: "1.27", to: true}
  UserNamespacesPodSecurityStandards: {removed: "1.35"}
  UserNamespacesStatelessPodsSupport: {removed: "1.28"}
  WindowsHostProcessContainers: {locked: "1.26", to: true, removed: "1.28"}
