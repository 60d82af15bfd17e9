# Derived from the binaries of v1.21.2 by `./dev node-tables`.
format: 1
releases:
  "1.21":
    admissionPlugins: >-
      AlwaysAdmit AlwaysDeny AlwaysPullImages CertificateApproval CertificateSigning
      CertificateSubjectRestriction DefaultIngressClass DefaultStorageClass DefaultTolerationSeconds
      DenyServiceExternalIPs EventRateLimit ExtendedResourceToleration ImagePolicyWebhook
      LimitPodHardAntiAffinityTopology LimitRanger MutatingAdmissionWebhook NamespaceAutoProvision
      NamespaceExists NamespaceLifecycle NodeRestriction OwnerReferencesPermissionEnforcement
      PersistentVolumeClaimResize PersistentVolumeLabel PodNodeSelector PodSecurityPolicy
      PodTolerationRestriction Priority ResourceQuota RuntimeClass SecurityContextDeny
      ServiceAccount StorageObjectInUseProtection TaintNodesByCondition ValidatingAdmissionWebhook
    fields: >-
      address allowedUnsafeSysctls authentication authorization cgroupDriver cgroupRoot
      cgroupsPerQOS clusterDNS clusterDomain configMapAndSecretChangeDetectionStrategy
      containerLogMaxFiles containerLogMaxSize contentType cpuCFSQuota cpuCFSQuotaPeriod
      cpuManagerPolicy cpuManagerReconcilePeriod enableContentionProfiling
      enableControllerAttachDetach enableDebugFlagsHandler enableDebuggingHandlers
      enableProfilingHandler enableServer enableSystemLogHandler enforceNodeAllocatable eventBurst
      eventRecordQPS evictionHard evictionMaxPodGracePeriod evictionMinimumReclaim
      evictionPressureTransitionPeriod evictionSoft evictionSoftGracePeriod failSwapOn featureGates
      fileCheckFrequency hairpinMode healthzBindAddress healthzPort httpCheckFrequency
      imageGCHighThresholdPercent imageGCLowThresholdPercent imageMinimumGCAge iptablesDropBit
      iptablesMasqueradeBit kernelMemcgNotification kubeAPIBurst kubeAPIQPS kubeReserved
      kubeReservedCgroup kubeletCgroups logging makeIPTablesUtilChains maxOpenFiles maxPods
      memoryManagerPolicy nodeLeaseDurationSeconds nodeStatusMaxImages nodeStatusReportFrequency
      nodeStatusUpdateFrequency oomScoreAdj podCIDR podPidsLimit podsPerCore port
      protectKernelDefaults providerID qosReserved readOnlyPort registryBurst registryPullQPS
      reservedMemory reservedSystemCPUs resolvConf rotateCertificates runOnce runtimeRequestTimeout
      serializeImagePulls serverTLSBootstrap showHiddenMetricsForVersion shutdownGracePeriod
      shutdownGracePeriodCriticalPods staticPodPath staticPodURL staticPodURLHeader
      streamingConnectionIdleTimeout syncFrequency systemCgroups systemReserved systemReservedCgroup
      tlsCertFile tlsCipherSuites tlsMinVersion tlsPrivateKeyFile topologyManagerPolicy
      topologyManagerScope volumePluginDir volumeStatsAggPeriod
    gates:
      alpha: >-
        APIServerIdentity=false AllAlpha=false AnyVolumeDataSource=false
        BalanceAttachedNodeVolumes=false CSIVolumeHealth=false
        ControllerManagerLeaderMigration=false CustomCPUCFSQuotaPeriod=false
        DaemonSetUpdateSurge=false EndpointSliceTerminatingCondition=false EphemeralContainers=false
        HPAContainerMetrics=false HPAScaleToZero=false InTreePluginAWSUnregister=false
        InTreePluginAzureDiskUnregister=false InTreePluginAzureFileUnregister=false
        InTreePluginGCEUnregister=false InTreePluginOpenStackUnregister=false
        InTreePluginvSphereUnregister=false IndexedJob=false IngressClassNamespacedParams=false
        KubeletCredentialProviders=false KubeletPodResourcesGetAllocatable=false
        LocalStorageCapacityIsolationFSQuotaMonitoring=false LogarithmicScaleDown=false
        MemoryManager=false MixedProtocolLBService=false NetworkPolicyEndPort=false
        PodAffinityNamespaceSelector=false PodDeletionCost=false PreferNominatedNode=false
        ProbeTerminationGracePeriod=false ProcMountType=false QOSReserved=false
        ServiceInternalTrafficPolicy=false ServiceLBNodePortControl=false
        ServiceLoadBalancerClass=false ServiceTopology=false SizeMemoryBackedVolumes=false
        StorageVersionAPI=false SuspendJob=false TopologyAwareHints=false
        VolumeCapacityPriority=false WinDSR=false
      beta: >-
        APIListChunking=true APIPriorityAndFairness=true APIResponseCompression=true AllBeta=false
        AppArmor=true BoundServiceAccountTokenVolume=true CPUManager=true CSIInlineVolume=true
        CSIMigration=true CSIMigrationAWS=false CSIMigrationAzureDisk=false
        CSIMigrationAzureFile=false CSIMigrationGCE=false CSIMigrationOpenStack=true
        CSIMigrationvSphere=false CSIMigrationvSphereComplete=false CSIServiceAccountToken=true
        CSIStorageCapacity=true CSIVolumeFSGroupPolicy=true ConfigurableFSGroupPolicy=true
        CronJobControllerV2=true DefaultPodTopologySpread=true DevicePlugins=true
        DisableAcceleratorUsageMetrics=true DownwardAPIHugePages=false DynamicKubeletConfig=true
        EfficientWatchResumption=true EndpointSliceProxying=true ExpandCSIVolumes=true
        ExpandInUsePersistentVolumes=true ExpandPersistentVolumes=true
        ExperimentalHostUserNamespaceDefaulting=false GenericEphemeralVolume=true
        GracefulNodeShutdown=true HugePageStorageMediumSize=true IPv6DualStack=true
        KubeletPodResources=true LocalStorageCapacityIsolation=true NamespaceDefaultLabelName=true
        NonPreemptingPriority=true PodOverhead=true RemainingItemCount=true RemoveSelfLink=true
        RotateKubeletServerCertificate=true ServerSideApply=true SetHostnameAsFQDN=true
        StorageVersionHash=true TTLAfterFinished=true TopologyManager=true
        ValidateProxyRedirects=true WarningHeaders=true WinOverlay=true
        WindowsEndpointSliceProxying=true
      locked: >-
        AllowInsecureBackendProxy=true CRIContainerLogRotation=true EndpointSlice=true
        EndpointSliceNodeName=true ImmutableEphemeralVolumes=true LegacyNodeRoleBehavior=false
        NodeDisruptionExclusion=true PodDisruptionBudget=true RootCAConfigMap=true RunAsGroup=true
        RuntimeClass=true SCTPSupport=true SelectorIndex=true ServiceAccountIssuerDiscovery=true
        ServiceAppProtocol=true ServiceNodeExclusion=true StartupProbe=true
        SupportNodePidsLimit=true SupportPodPidsLimit=true Sysctls=true
        VolumeSnapshotDataSource=true WatchBookmark=true
      other: >-
        AdvancedAuditing DryRun ExecProbeTimeout StorageObjectInUseProtection
        StreamingProxyRedirects VolumeSubpath
    kubeadm:
      apiVersions: >-
        kubeadm.k8s.io/v1beta1 kubeadm.k8s.io/v1beta2
      gates: >-
        IPv6DualStack PublicKeysECDSA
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
            enable-logs-handler enable-priority-and-fairness enable-swagger-ui
            experimental-logging-sanitization kubelet-https logtostderr one-output
            permit-address-sharing permit-port-sharing profiling
            service-account-extend-token-expiration service-account-lookup skip-headers
            skip-log-headers watch-cache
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
            apiserver-count audit-log-batch-buffer-size audit-log-batch-max-size
            audit-log-batch-throttle-burst audit-log-maxage audit-log-maxbackup audit-log-maxsize
            audit-log-truncate-max-batch-size audit-log-truncate-max-event-size
            audit-webhook-batch-buffer-size audit-webhook-batch-max-size
            audit-webhook-batch-throttle-burst audit-webhook-truncate-max-batch-size
            audit-webhook-truncate-max-event-size default-not-ready-toleration-seconds
            default-unreachable-toleration-seconds default-watch-cache-size
            delete-collection-workers http2-max-streams-per-connection
            identity-lease-duration-seconds identity-lease-renew-interval-seconds
            kubernetes-service-node-port lease-reuse-duration-seconds max-connection-bytes-per-sec
            max-mutating-requests-inflight max-requests-inflight min-request-timeout secure-port
          ip: >-
            advertise-address bind-address
          mapStringBool: >-
            feature-gates
          mapStringString: >-
            oidc-required-claim runtime-config
          moduleSpec: >-
            vmodule
          namedCertKey: >-
            tls-sni-cert-key
          other: >-
            address cloud-provider-gce-lb-src-cidrs deserialization-cache-size
            experimental-encryption-provider-config insecure-bind-address insecure-port kubelet-port
            kubelet-read-only-port port service-account-api-audiences ssh-keyfile ssh-user
            target-ram-mb
          portRange: >-
            service-node-port-range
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
            requestheader-client-ca-file service-account-issuer service-account-jwks-uri
            service-account-signing-key-file service-cluster-ip-range
            show-hidden-metrics-for-version storage-backend storage-media-type tls-cert-file
            tls-min-version tls-private-key-file token-auth-file
          stringArray: >-
            service-account-key-file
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
        lacksGates: >-
          ControllerManagerLeaderMigration
      kube-controller-manager:
        flags:
          Level: >-
            v
          bool: >-
            add-dir-header allocate-node-cidrs allow-untagged-cloud alsologtostderr
            authentication-skip-lookup authentication-tolerate-lookup-failure configure-cloud-routes
            contention-profiling disable-attach-detach-reconcile-sync enable-dynamic-provisioning
            enable-garbage-collector enable-hostpath-provisioner enable-leader-migration
            enable-taint-manager experimental-logging-sanitization
            horizontal-pod-autoscaler-use-rest-clients leader-elect logtostderr one-output
            permit-address-sharing permit-port-sharing profiling skip-headers skip-log-headers
            use-service-account-credentials volume-host-allow-local-loopback
          duration: >-
            attach-detach-reconcile-sync-period authentication-token-webhook-cache-ttl
            authorization-webhook-cache-authorized-ttl authorization-webhook-cache-unauthorized-ttl
            cluster-signing-duration controller-start-interval deployment-controller-sync-period
            endpoint-updates-batch-period endpointslice-updates-batch-period
            horizontal-pod-autoscaler-cpu-initialization-period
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
            http2-max-streams-per-connection port secure-port
          int32: >-
            concurrent-deployment-syncs concurrent-endpoint-syncs concurrent-gc-syncs
            concurrent-namespace-syncs concurrent-rc-syncs concurrent-replicaset-syncs
            concurrent-resource-quota-syncs concurrent-service-endpoint-syncs
            concurrent-service-syncs concurrent-serviceaccount-token-syncs
            concurrent-statefulset-syncs concurrent-ttl-after-finished-syncs kube-api-burst
            large-cluster-size-threshold max-endpoints-per-slice
            mirroring-concurrent-service-endpoint-syncs mirroring-max-endpoints-per-subset
            node-cidr-mask-size node-cidr-mask-size-ipv4 node-cidr-mask-size-ipv6
            pv-recycler-increment-timeout-nfs pv-recycler-minimum-timeout-hostpath
            pv-recycler-minimum-timeout-nfs pv-recycler-timeout-increment-hostpath
            terminated-pod-gc-threshold
          ip: >-
            address bind-address
          mapStringBool: >-
            feature-gates
          moduleSpec: >-
            vmodule
          namedCertKey: >-
            tls-sni-cert-key
          other: >-
            cloud-provider-gce-lb-src-cidrs deleting-pods-burst deleting-pods-qps
            experimental-cluster-signing-duration horizontal-pod-autoscaler-downscale-delay
            horizontal-pod-autoscaler-upscale-delay node-sync-period register-retry-count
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
            authentication-tolerate-lookup-failure contention-profiling
            experimental-logging-sanitization leader-elect logtostderr one-output
            permit-address-sharing permit-port-sharing profiling skip-headers skip-log-headers
            use-legacy-policy-config
          duration: >-
            authentication-token-webhook-cache-ttl authorization-webhook-cache-authorized-ttl
            authorization-webhook-cache-unauthorized-ttl leader-elect-lease-duration
            leader-elect-renew-deadline leader-elect-retry-period log-flush-frequency
          float32: >-
            kube-api-qps
          int: >-
            http2-max-streams-per-connection port secure-port
          int32: >-
            hard-pod-affinity-symmetric-weight kube-api-burst
          ip: >-
            bind-address
          mapStringBool: >-
            feature-gates
          moduleSpec: >-
            vmodule
          namedCertKey: >-
            tls-sni-cert-key
          severity: >-
            stderrthreshold
          string: >-
            address algorithm-provider authentication-kubeconfig authorization-kubeconfig cert-dir
            client-ca-file config kube-api-content-type kubeconfig leader-elect-resource-lock
            leader-elect-resource-name leader-elect-resource-namespace lock-object-name
            lock-object-namespace log-dir log-file logging-format master policy-config-file
            policy-configmap policy-configmap-namespace requestheader-client-ca-file scheduler-name
            show-hidden-metrics-for-version tls-cert-file tls-min-version tls-private-key-file
            write-config-to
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
        lacksGates: >-
          ControllerManagerLeaderMigration
      kubelet:
        flags:
          Level: >-
            v
          bool: >-
            add-dir-header alsologtostderr anonymous-auth authentication-token-webhook
            cgroups-per-qos contention-profiling cpu-cfs-quota docker-only docker-tls
            enable-controller-attach-detach enable-debugging-handlers enable-load-reader
            enable-server exit-on-lock-contention experimental-allocatable-ignore-eviction
            experimental-check-node-capabilities-before-mount experimental-kernel-memcg-notification
            experimental-logging-sanitization fail-swap-on keep-terminated-pod-volumes
            kernel-memcg-notification log-cadvisor-usage logtostderr make-iptables-util-chains
            one-output protect-kernel-defaults really-crash-for-testing redirect-container-streaming
            register-node register-schedulable rotate-certificates rotate-server-certificates
            runonce serialize-image-pulls skip-headers skip-log-headers storage-driver-secure
          colonSeparatedMultimapStringString: >-
            manifest-url-header
          duration: >-
            authentication-token-webhook-cache-ttl authorization-webhook-cache-authorized-ttl
            authorization-webhook-cache-unauthorized-ttl cpu-cfs-quota-period
            cpu-manager-reconcile-period eviction-pressure-transition-period file-check-frequency
            global-housekeeping-interval housekeeping-interval http-check-frequency
            image-pull-progress-deadline log-flush-frequency minimum-container-ttl-duration
            minimum-image-ttl-duration node-status-update-frequency runtime-request-timeout
            storage-driver-buffer-duration streaming-connection-idle-timeout sync-frequency
            volume-stats-agg-period
          float: >-
            chaos-chance
          int: >-
            application-metrics-count-limit max-open-files pod-max-pids
          int32: >-
            container-log-max-files event-burst event-qps eviction-max-pod-grace-period healthz-port
            image-gc-high-threshold image-gc-low-threshold iptables-drop-bit iptables-masquerade-bit
            kube-api-burst kube-api-qps max-pods maximum-dead-containers
            maximum-dead-containers-per-container network-plugin-mtu node-status-max-images
            oom-score-adj pods-per-core port read-only-port registry-burst registry-qps
          ip: >-
            address healthz-bind-address
          mapStringBool: >-
            feature-gates
          mapStringString: >-
            eviction-hard eviction-minimum-reclaim eviction-soft eviction-soft-grace-period
            kube-reserved node-labels qos-reserved system-reserved
          moduleSpec: >-
            vmodule
          other: >-
            register-with-taints reserved-memory
          severity: >-
            stderrthreshold
          string: >-
            authorization-mode azure-container-registry-config boot-id-file bootstrap-kubeconfig
            cert-dir cgroup-driver cgroup-root client-ca-file cloud-config cloud-provider
            cluster-domain cni-bin-dir cni-cache-dir cni-conf-dir config container-hints
            container-log-max-size container-runtime container-runtime-endpoint containerd
            containerd-namespace cpu-manager-policy docker docker-endpoint
            docker-env-metadata-whitelist docker-root docker-tls-ca docker-tls-cert docker-tls-key
            dynamic-config-dir event-storage-age-limit event-storage-event-limit
            experimental-bootstrap-kubeconfig experimental-mounter-path hairpin-mode
            hostname-override image-credential-provider-bin-dir image-credential-provider-config
            image-service-endpoint kube-api-content-type kube-reserved-cgroup kubeconfig
            kubelet-cgroups lock-file log-dir log-file logging-format machine-id-file manifest-url
            master-service-namespace memory-manager-policy network-plugin node-ip
            non-masquerade-cidr pod-cidr pod-infra-container-image pod-manifest-path provider-id
            reserved-cpus resolv-conf root-dir runtime-cgroups seccomp-profile-root
            storage-driver-db storage-driver-host storage-driver-password storage-driver-table
            storage-driver-user system-cgroups system-reserved-cgroup tls-cert-file tls-min-version
            tls-private-key-file topology-manager-policy topology-manager-scope volume-plugin-dir
          strings: >-
            allowed-unsafe-sysctls cluster-dns enforce-node-allocatable tls-cipher-suites
          traceLocation: >-
            log-backtrace-at
          uint: >-
            log-file-max-size
        lacksGates: >-
          ControllerManagerLeaderMigration
