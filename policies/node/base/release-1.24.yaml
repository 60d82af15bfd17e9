# Derived from the binaries of v1.24.3 by `./dev node-tables`.
format: 1
releases:
  "1.24":
    admissionPlugins: >-
      AlwaysAdmit AlwaysDeny AlwaysPullImages CertificateApproval CertificateSigning
      CertificateSubjectRestriction DefaultIngressClass DefaultStorageClass DefaultTolerationSeconds
      DenyServiceExternalIPs EventRateLimit ExtendedResourceToleration ImagePolicyWebhook
      LimitPodHardAntiAffinityTopology LimitRanger MutatingAdmissionWebhook NamespaceAutoProvision
      NamespaceExists NamespaceLifecycle NodeRestriction OwnerReferencesPermissionEnforcement
      PersistentVolumeClaimResize PersistentVolumeLabel PodNodeSelector PodSecurity
      PodSecurityPolicy PodTolerationRestriction Priority ResourceQuota RuntimeClass
      SecurityContextDeny ServiceAccount StorageObjectInUseProtection TaintNodesByCondition
      ValidatingAdmissionWebhook
    fields: >-
      address allowedUnsafeSysctls authentication authorization cgroupDriver cgroupRoot
      cgroupsPerQOS clusterDNS clusterDomain configMapAndSecretChangeDetectionStrategy
      containerLogMaxFiles containerLogMaxSize contentType cpuCFSQuota cpuCFSQuotaPeriod
      cpuManagerPolicy cpuManagerPolicyOptions cpuManagerReconcilePeriod enableContentionProfiling
      enableControllerAttachDetach enableDebugFlagsHandler enableDebuggingHandlers
      enableProfilingHandler enableServer enableSystemLogHandler enforceNodeAllocatable eventBurst
      eventRecordQPS evictionHard evictionMaxPodGracePeriod evictionMinimumReclaim
      evictionPressureTransitionPeriod evictionSoft evictionSoftGracePeriod failSwapOn featureGates
      fileCheckFrequency hairpinMode healthzBindAddress healthzPort httpCheckFrequency
      imageGCHighThresholdPercent imageGCLowThresholdPercent imageMinimumGCAge iptablesDropBit
      iptablesMasqueradeBit kernelMemcgNotification kubeAPIBurst kubeAPIQPS kubeReserved
      kubeReservedCgroup kubeletCgroups logging makeIPTablesUtilChains maxOpenFiles maxPods
      memoryManagerPolicy memorySwap memoryThrottlingFactor nodeLeaseDurationSeconds
      nodeStatusMaxImages nodeStatusReportFrequency nodeStatusUpdateFrequency oomScoreAdj podCIDR
      podPidsLimit podsPerCore port protectKernelDefaults providerID qosReserved readOnlyPort
      registerNode registerWithTaints registryBurst registryPullQPS reservedMemory
      reservedSystemCPUs resolvConf rotateCertificates runOnce runtimeRequestTimeout seccompDefault
      serializeImagePulls serverTLSBootstrap showHiddenMetricsForVersion shutdownGracePeriod
      shutdownGracePeriodByPodPriority shutdownGracePeriodCriticalPods staticPodPath staticPodURL
      staticPodURLHeader streamingConnectionIdleTimeout syncFrequency systemCgroups systemReserved
      systemReservedCgroup tlsCertFile tlsCipherSuites tlsMinVersion tlsPrivateKeyFile
      topologyManagerPolicy topologyManagerScope volumePluginDir volumeStatsAggPeriod
    gates:
      alpha: >-
        APIServerIdentity=false APIServerTracing=false AllAlpha=false
        CPUManagerPolicyAlphaOptions=false CSIMigrationPortworx=false CSIMigrationRBD=false
        CSIVolumeHealth=false ContextualLogging=false CronJobTimeZone=false
        CustomCPUCFSQuotaPeriod=false CustomResourceValidationExpressions=false
        DisableCloudProviders=false DisableKubeletCloudCredentialProviders=false
        ExpandedDNSConfig=false HPAContainerMetrics=false HPAScaleToZero=false
        HonorPVReclaimPolicy=false InTreePluginAWSUnregister=false
        InTreePluginAzureDiskUnregister=false InTreePluginAzureFileUnregister=false
        InTreePluginGCEUnregister=false InTreePluginOpenStackUnregister=false
        InTreePluginPortworxUnregister=false InTreePluginRBDUnregister=false
        InTreePluginvSphereUnregister=false KubeletInUserNamespace=false
        LocalStorageCapacityIsolationFSQuotaMonitoring=false MaxUnavailableStatefulSet=false
        MemoryQoS=false MinDomainsInPodTopologySpread=false NetworkPolicyStatus=false
        NodeOutOfServiceVolumeDetach=false NodeSwap=false PodAndContainerStatsFromCRI=false
        ProcMountType=false ProxyTerminatingEndpoints=false QOSReserved=false ReadWriteOncePod=false
        RecoverVolumeExpansionFailure=false SeccompDefault=false ServerSideFieldValidation=false
        ServiceIPStaticSubrange=false StatefulSetAutoDeletePVC=false StorageVersionAPI=false
        VolumeCapacityPriority=false WinDSR=false
      beta: >-
        APIListChunking=true APIPriorityAndFairness=true APIResponseCompression=true AllBeta=false
        AnyVolumeDataSource=true AppArmor=true CPUManager=true CPUManagerPolicyBetaOptions=true
        CPUManagerPolicyOptions=true CSIInlineVolume=true CSIMigration=true CSIMigrationAWS=true
        CSIMigrationAzureFile=true CSIMigrationGCE=true CSIMigrationvSphere=false
        DaemonSetUpdateSurge=true DelegateFSGroupToCSIDriver=true DevicePlugins=true
        DisableAcceleratorUsageMetrics=true DownwardAPIHugePages=true
        EndpointSliceTerminatingCondition=true EphemeralContainers=true
        ExperimentalHostUserNamespaceDefaulting=false GRPCContainerProbe=true
        GracefulNodeShutdown=true GracefulNodeShutdownBasedOnPodPriority=true IdentifyPodOS=true
        JobMutableNodeSchedulingDirectives=true JobReadyPods=true JobTrackingWithFinalizers=false
        KubeletCredentialProviders=true KubeletPodResources=true
        KubeletPodResourcesGetAllocatable=true LegacyServiceAccountTokenNoAutoGeneration=true
        LocalStorageCapacityIsolation=true LogarithmicScaleDown=true MemoryManager=true
        MixedProtocolLBService=true NetworkPolicyEndPort=true OpenAPIEnums=true OpenAPIV3=true
        PodDeletionCost=true PodSecurity=true ProbeTerminationGracePeriod=false
        RemainingItemCount=true RotateKubeletServerCertificate=true
        ServiceInternalTrafficPolicy=true SizeMemoryBackedVolumes=true
        StatefulSetMinReadySeconds=true StorageVersionHash=true TopologyAwareHints=true
        TopologyManager=true WinOverlay=true WindowsHostProcessContainers=true
      locked: >-
        CSIMigrationOpenStack=true CSIServiceAccountToken=true CSIStorageCapacity=true
        CSIVolumeFSGroupPolicy=true CSRDuration=true ConfigurableFSGroupPolicy=true
        ControllerManagerLeaderMigration=true DefaultPodTopologySpread=true
        EfficientWatchResumption=true EndpointSlice=true EndpointSliceNodeName=true
        EndpointSliceProxying=true GenericEphemeralVolume=true IPv6DualStack=true IndexedJob=true
        IngressClassNamespacedParams=true NonPreemptingPriority=true
        PodAffinityNamespaceSelector=true PodDisruptionBudget=true PodOverhead=true
        PreferNominatedNode=true RemoveSelfLink=true SelectorIndex=true
        ServiceLBNodePortControl=true ServiceLoadBalancerClass=true
        StorageObjectInUseProtection=true SuspendJob=true TTLAfterFinished=true VolumeSubpath=true
        WatchBookmark=true WindowsEndpointSliceProxying=true
      other: >-
        AdvancedAuditing CSIMigrationAzureDisk DryRun DynamicKubeletConfig ExecProbeTimeout
        ExpandCSIVolumes ExpandInUsePersistentVolumes ExpandPersistentVolumes ServerSideApply
    kubeadm:
      apiVersions: >-
        kubeadm.k8s.io/v1beta2 kubeadm.k8s.io/v1beta3
      gates: >-
        PublicKeysECDSA RootlessControlPlane UnversionedKubeletConfigMap
    programs:
      kube-apiserver:
        flags:
          Level: >-
            v
          bool: >-
            add-dir-header allow-privileged alsologtostderr anonymous-auth
            audit-log-batch-throttle-enable audit-log-compress audit-log-truncate-enabled
            audit-webhook-batch-throttle-enable audit-webhook-truncate-enabled contention-profiling
            enable-aggregator-routing enable-bootstrap-token-auth enable-garbage-collector
            enable-logs-handler enable-priority-and-fairness log-json-split-stream logtostderr
            one-output permit-address-sharing permit-port-sharing profiling
            service-account-extend-token-expiration service-account-lookup shutdown-send-retry-after
            skip-headers skip-log-headers watch-cache
          cidrs: >-
            cloud-provider-gce-l7lb-src-cidrs
          duration: >-
            audit-log-batch-max-wait audit-webhook-batch-max-wait audit-webhook-initial-backoff
            authentication-token-webhook-cache-ttl authorization-webhook-cache-authorized-ttl
            authorization-webhook-cache-unauthorized-ttl etcd-compaction-interval
            etcd-count-metric-poll-period etcd-db-metric-poll-interval etcd-healthcheck-timeout
            event-ttl kubelet-timeout livez-grace-period log-flush-frequency request-timeout
            service-account-max-token-expiration shutdown-delay-duration
          float: >-
            goaway-chance
          float32: >-
            audit-log-batch-throttle-qps audit-webhook-batch-throttle-qps
          int: >-
            audit-log-batch-buffer-size audit-log-batch-max-size audit-log-batch-throttle-burst
            audit-log-maxage audit-log-maxbackup audit-log-maxsize audit-log-truncate-max-batch-size
            audit-log-truncate-max-event-size audit-webhook-batch-buffer-size
            audit-webhook-batch-max-size audit-webhook-batch-throttle-burst
            audit-webhook-truncate-max-batch-size audit-webhook-truncate-max-event-size
            default-not-ready-toleration-seconds default-unreachable-toleration-seconds
            default-watch-cache-size delete-collection-workers http2-max-streams-per-connection
            identity-lease-duration-seconds identity-lease-renew-interval-seconds
            kubernetes-service-node-port lease-reuse-duration-seconds max-connection-bytes-per-sec
            max-mutating-requests-inflight max-requests-inflight min-request-timeout secure-port
          ip: >-
            advertise-address bind-address
          mapStringBool: >-
            feature-gates
          mapStringString: >-
            oidc-required-claim runtime-config
          namedCertKey: >-
            tls-sni-cert-key
          other: >-
            apiserver-count cloud-provider-gce-lb-src-cidrs kubelet-port kubelet-read-only-port
            service-account-api-audiences vmodule
          portRange: >-
            service-node-port-range
          quantity: >-
            log-json-info-buffer-size
          severity: >-
            stderrthreshold
          string: >-
            admission-control-config-file audit-log-format audit-log-mode audit-log-path
            audit-log-version audit-policy-file audit-webhook-config-file audit-webhook-mode
            audit-webhook-version authentication-token-webhook-config-file
            authentication-token-webhook-version authorization-policy-file
            authorization-webhook-config-file authorization-webhook-version cert-dir client-ca-file
            cloud-config cloud-provider egress-selector-config-file encryption-provider-config
            endpoint-reconciler-type etcd-cafile etcd-certfile etcd-keyfile etcd-prefix
            external-hostname kubelet-certificate-authority kubelet-client-certificate
            kubelet-client-key log-dir log-file logging-format master-service-namespace oidc-ca-file
            oidc-client-id oidc-groups-claim oidc-groups-prefix oidc-issuer-url oidc-username-claim
            oidc-username-prefix proxy-client-cert-file proxy-client-key-file
            requestheader-client-ca-file service-account-jwks-uri service-account-signing-key-file
            service-cluster-ip-range show-hidden-metrics-for-version storage-backend
            storage-media-type tls-cert-file tls-min-version tls-private-key-file token-auth-file
            tracing-config-file
          stringArray: >-
            service-account-issuer service-account-key-file
          stringToString: >-
            allow-metric-labels
          strings: >-
            admission-control api-audiences authorization-mode cors-allowed-origins
            disable-admission-plugins disabled-metrics enable-admission-plugins etcd-servers
            etcd-servers-overrides kubelet-preferred-address-types oidc-signing-algs
            requestheader-allowed-names requestheader-extra-headers-prefix
            requestheader-group-headers requestheader-username-headers
            strict-transport-security-directives tls-cipher-suites watch-cache-sizes
          traceLocation: >-
            log-backtrace-at
          uint: >-
            log-file-max-size
      kube-controller-manager:
        flags:
          Level: >-
            v
          bool: >-
            add-dir-header allocate-node-cidrs allow-untagged-cloud alsologtostderr
            authentication-skip-lookup authentication-tolerate-lookup-failure configure-cloud-routes
            contention-profiling disable-attach-detach-reconcile-sync enable-dynamic-provisioning
            enable-garbage-collector enable-hostpath-provisioner enable-leader-migration
            enable-taint-manager leader-elect log-json-split-stream logtostderr one-output
            permit-address-sharing permit-port-sharing profiling skip-headers skip-log-headers
            use-service-account-credentials volume-host-allow-local-loopback
          duration: >-
            attach-detach-reconcile-sync-period authentication-token-webhook-cache-ttl
            authorization-webhook-cache-authorized-ttl authorization-webhook-cache-unauthorized-ttl
            cluster-signing-duration controller-start-interval endpoint-updates-batch-period
            endpointslice-updates-batch-period horizontal-pod-autoscaler-cpu-initialization-period
            horizontal-pod-autoscaler-downscale-stabilization
            horizontal-pod-autoscaler-initial-readiness-delay horizontal-pod-autoscaler-sync-period
            leader-elect-lease-duration leader-elect-renew-deadline leader-elect-retry-period
            log-flush-frequency min-resync-period mirroring-endpointslice-updates-batch-period
            namespace-sync-period node-monitor-grace-period node-monitor-period
            node-startup-grace-period pod-eviction-timeout pvclaimbinder-sync-period
            resource-quota-sync-period route-reconciliation-period
          float: >-
            horizontal-pod-autoscaler-tolerance
          float32: >-
            kube-api-qps node-eviction-rate secondary-node-eviction-rate unhealthy-zone-threshold
          int: >-
            http2-max-streams-per-connection secure-port
          int32: >-
            concurrent-deployment-syncs concurrent-endpoint-syncs concurrent-ephemeralvolume-syncs
            concurrent-gc-syncs concurrent-namespace-syncs concurrent-rc-syncs
            concurrent-replicaset-syncs concurrent-resource-quota-syncs
            concurrent-service-endpoint-syncs concurrent-service-syncs
            concurrent-serviceaccount-token-syncs concurrent-statefulset-syncs
            concurrent-ttl-after-finished-syncs kube-api-burst large-cluster-size-threshold
            max-endpoints-per-slice mirroring-concurrent-service-endpoint-syncs
            mirroring-max-endpoints-per-subset node-cidr-mask-size node-cidr-mask-size-ipv4
            node-cidr-mask-size-ipv6 pv-recycler-increment-timeout-nfs
            pv-recycler-minimum-timeout-hostpath pv-recycler-minimum-timeout-nfs
            pv-recycler-timeout-increment-hostpath terminated-pod-gc-threshold
          ip: >-
            bind-address
          mapStringBool: >-
            feature-gates
          namedCertKey: >-
            tls-sni-cert-key
          other: >-
            cloud-provider-gce-lb-src-cidrs deleting-pods-burst deleting-pods-qps
            experimental-cluster-signing-duration horizontal-pod-autoscaler-downscale-delay
            horizontal-pod-autoscaler-upscale-delay node-sync-period register-retry-count vmodule
          quantity: >-
            log-json-info-buffer-size
          severity: >-
            stderrthreshold
          string: >-
            authentication-kubeconfig authorization-kubeconfig cert-dir cidr-allocator-type
            client-ca-file cloud-config cloud-provider cluster-cidr cluster-name
            cluster-signing-cert-file cluster-signing-key-file
            cluster-signing-kube-apiserver-client-cert-file
            cluster-signing-kube-apiserver-client-key-file cluster-signing-kubelet-client-cert-file
            cluster-signing-kubelet-client-key-file cluster-signing-kubelet-serving-cert-file
            cluster-signing-kubelet-serving-key-file cluster-signing-legacy-unknown-cert-file
            cluster-signing-legacy-unknown-key-file external-cloud-volume-plugin
            flex-volume-plugin-dir kube-api-content-type kubeconfig leader-elect-resource-lock
            leader-elect-resource-name leader-elect-resource-namespace leader-migration-config
            log-dir log-file logging-format master pv-recycler-pod-template-filepath-hostpath
            pv-recycler-pod-template-filepath-nfs requestheader-client-ca-file root-ca-file
            service-account-private-key-file service-cluster-ip-range
            show-hidden-metrics-for-version tls-cert-file tls-min-version tls-private-key-file
          stringToString: >-
            allow-metric-labels
          strings: >-
            authorization-always-allow-paths controllers disabled-metrics
            requestheader-allowed-names requestheader-extra-headers-prefix
            requestheader-group-headers requestheader-username-headers tls-cipher-suites
            volume-host-cidr-denylist
          traceLocation: >-
            log-backtrace-at
          uint: >-
            log-file-max-size
      kube-scheduler:
        flags:
          Level: >-
            v
          bool: >-
            add-dir-header alsologtostderr authentication-skip-lookup
            authentication-tolerate-lookup-failure contention-profiling leader-elect
            log-json-split-stream logtostderr one-output permit-address-sharing permit-port-sharing
            profiling skip-headers skip-log-headers
          duration: >-
            authentication-token-webhook-cache-ttl authorization-webhook-cache-authorized-ttl
            authorization-webhook-cache-unauthorized-ttl leader-elect-lease-duration
            leader-elect-renew-deadline leader-elect-retry-period log-flush-frequency
            pod-max-in-unschedulable-pods-duration
          float32: >-
            kube-api-qps
          int: >-
            http2-max-streams-per-connection secure-port
          int32: >-
            kube-api-burst
          ip: >-
            bind-address
          mapStringBool: >-
            feature-gates
          namedCertKey: >-
            tls-sni-cert-key
          other: >-
            vmodule
          quantity: >-
            log-json-info-buffer-size
          severity: >-
            stderrthreshold
          string: >-
            authentication-kubeconfig authorization-kubeconfig cert-dir client-ca-file config
            kube-api-content-type kubeconfig leader-elect-resource-lock leader-elect-resource-name
            leader-elect-resource-namespace lock-object-name lock-object-namespace log-dir log-file
            logging-format master requestheader-client-ca-file show-hidden-metrics-for-version
            tls-cert-file tls-min-version tls-private-key-file write-config-to
          stringToString: >-
            allow-metric-labels
          strings: >-
            authorization-always-allow-paths disabled-metrics requestheader-allowed-names
            requestheader-extra-headers-prefix requestheader-group-headers
            requestheader-username-headers tls-cipher-suites
          traceLocation: >-
            log-backtrace-at
          uint: >-
            log-file-max-size
      kubelet:
        flags:
          Level: >-
            v
          RuntimeDefault: >-
            seccomp-default
          bool: >-
            add-dir-header alsologtostderr anonymous-auth authentication-token-webhook
            cgroups-per-qos contention-profiling cpu-cfs-quota enable-controller-attach-detach
            enable-debugging-handlers enable-load-reader enable-server exit-on-lock-contention
            experimental-allocatable-ignore-eviction experimental-kernel-memcg-notification
            fail-swap-on keep-terminated-pod-volumes kernel-memcg-notification log-cadvisor-usage
            log-json-split-stream logtostderr make-iptables-util-chains one-output
            protect-kernel-defaults register-node register-schedulable rotate-certificates
            rotate-server-certificates runonce serialize-image-pulls skip-headers skip-log-headers
            storage-driver-secure
          colonSeparatedMultimapStringString: >-
            manifest-url-header
          duration: >-
            authentication-token-webhook-cache-ttl authorization-webhook-cache-authorized-ttl
            authorization-webhook-cache-unauthorized-ttl cpu-cfs-quota-period
            cpu-manager-reconcile-period eviction-pressure-transition-period file-check-frequency
            global-housekeeping-interval housekeeping-interval http-check-frequency
            log-flush-frequency minimum-container-ttl-duration minimum-image-ttl-duration
            node-status-update-frequency runtime-request-timeout storage-driver-buffer-duration
            streaming-connection-idle-timeout sync-frequency volume-stats-agg-period
          int: >-
            application-metrics-count-limit max-open-files pod-max-pids
          int32: >-
            container-log-max-files event-burst event-qps eviction-max-pod-grace-period healthz-port
            image-gc-high-threshold image-gc-low-threshold iptables-drop-bit iptables-masquerade-bit
            kube-api-burst kube-api-qps max-pods maximum-dead-containers
            maximum-dead-containers-per-container node-status-max-images oom-score-adj pods-per-core
            port read-only-port registry-burst registry-qps
          ip: >-
            address healthz-bind-address
          mapStringBool: >-
            feature-gates
          mapStringString: >-
            cpu-manager-policy-options eviction-hard eviction-minimum-reclaim eviction-soft
            eviction-soft-grace-period kube-reserved node-labels qos-reserved system-reserved
          other: >-
            register-with-taints reserved-memory vmodule
          quantity: >-
            log-json-info-buffer-size
          severity: >-
            stderrthreshold
          string: >-
            authorization-mode azure-container-registry-config boot-id-file bootstrap-kubeconfig
            cert-dir cgroup-driver cgroup-root client-ca-file cloud-config cloud-provider
            cluster-domain config container-hints container-log-max-size container-runtime
            container-runtime-endpoint containerd containerd-namespace cpu-manager-policy
            event-storage-age-limit event-storage-event-limit experimental-mounter-path hairpin-mode
            hostname-override image-credential-provider-bin-dir image-credential-provider-config
            image-service-endpoint kube-api-content-type kube-reserved-cgroup kubeconfig
            kubelet-cgroups lock-file log-dir log-file logging-format machine-id-file manifest-url
            master-service-namespace memory-manager-policy node-ip pod-cidr
            pod-infra-container-image pod-manifest-path provider-id reserved-cpus resolv-conf
            root-dir runtime-cgroups storage-driver-db storage-driver-host storage-driver-password
            storage-driver-table storage-driver-user system-cgroups system-reserved-cgroup
            tls-cert-file tls-min-version tls-private-key-file topology-manager-policy
            topology-manager-scope volume-plugin-dir
          strings: >-
            allowed-unsafe-sysctls cluster-dns enforce-node-allocatable tls-cipher-suites
          traceLocation: >-
            log-backtrace-at
          uint: >-
            log-file-max-size
