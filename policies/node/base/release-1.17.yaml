# Derived from the binaries of v1.17.5 by `./dev node-tables`.
format: 1
releases:
  "1.17":
    admissionPlugins: >-
      AlwaysAdmit AlwaysDeny AlwaysPullImages DefaultStorageClass DefaultTolerationSeconds
      DenyEscalatingExec DenyExecOnPrivileged EventRateLimit ExtendedResourceToleration
      ImagePolicyWebhook LimitPodHardAntiAffinityTopology LimitRanger MutatingAdmissionWebhook
      NamespaceAutoProvision NamespaceExists NamespaceLifecycle NodeRestriction
      OwnerReferencesPermissionEnforcement PersistentVolumeClaimResize PersistentVolumeLabel
      PodNodeSelector PodPreset PodSecurityPolicy PodTolerationRestriction Priority ResourceQuota
      RuntimeClass SecurityContextDeny ServiceAccount StorageObjectInUseProtection
      TaintNodesByCondition ValidatingAdmissionWebhook
    fields: >-
      address allowedUnsafeSysctls authentication authorization cgroupDriver cgroupRoot
      cgroupsPerQOS clusterDNS clusterDomain configMapAndSecretChangeDetectionStrategy
      containerLogMaxFiles containerLogMaxSize contentType cpuCFSQuota cpuCFSQuotaPeriod
      cpuManagerPolicy cpuManagerReconcilePeriod enableContentionProfiling
      enableControllerAttachDetach enableDebuggingHandlers enforceNodeAllocatable eventBurst
      eventRecordQPS evictionHard evictionMaxPodGracePeriod evictionMinimumReclaim
      evictionPressureTransitionPeriod evictionSoft evictionSoftGracePeriod failSwapOn featureGates
      fileCheckFrequency hairpinMode healthzBindAddress healthzPort httpCheckFrequency
      imageGCHighThresholdPercent imageGCLowThresholdPercent imageMinimumGCAge iptablesDropBit
      iptablesMasqueradeBit kubeAPIBurst kubeAPIQPS kubeReserved kubeReservedCgroup kubeletCgroups
      makeIPTablesUtilChains maxOpenFiles maxPods nodeLeaseDurationSeconds nodeStatusReportFrequency
      nodeStatusUpdateFrequency oomScoreAdj podCIDR podPidsLimit podsPerCore port
      protectKernelDefaults qosReserved readOnlyPort registryBurst registryPullQPS
      reservedSystemCPUs resolvConf rotateCertificates runtimeRequestTimeout serializeImagePulls
      serverTLSBootstrap staticPodPath staticPodURL staticPodURLHeader
      streamingConnectionIdleTimeout syncFrequency systemCgroups systemReserved systemReservedCgroup
      tlsCertFile tlsCipherSuites tlsMinVersion tlsPrivateKeyFile topologyManagerPolicy
      volumeStatsAggPeriod
    gates:
      alpha: >-
        APIPriorityAndFairness=false AllAlpha=false BalanceAttachedNodeVolumes=false
        BoundServiceAccountTokenVolume=false CSIMigrationAWSComplete=false
        CSIMigrationAzureDisk=false CSIMigrationAzureDiskComplete=false CSIMigrationAzureFile=false
        CSIMigrationAzureFileComplete=false CSIMigrationGCEComplete=false
        CSIMigrationOpenStack=false CSIMigrationOpenStackComplete=false
        CustomCPUCFSQuotaPeriod=false DynamicAuditing=false EphemeralContainers=false
        EvenPodsSpread=false HPAScaleToZero=false HyperVContainer=false IPv6DualStack=false
        LegacyNodeRoleBehavior=true LocalStorageCapacityIsolationFSQuotaMonitoring=false
        NodeDisruptionExclusion=false NonPreemptingPriority=false PodOverhead=false
        ProcMountType=false QOSReserved=false RemoveSelfLink=false
        ResourceLimitsPriorityFunction=false SCTPSupport=false ServiceNodeExclusion=false
        ServiceTopology=false StartupProbe=false TTLAfterFinished=false TopologyManager=false
        WinDSR=false WinOverlay=false
      beta: >-
        APIListChunking=true APIResponseCompression=true AllBeta=false
        AllowInsecureBackendProxy=true AppArmor=true BlockVolume=true CPUManager=true
        CRIContainerLogRotation=true CSIBlockVolume=true CSIDriverRegistry=true CSIInlineVolume=true
        CSIMigration=true CSIMigrationAWS=false CSIMigrationGCE=false DevicePlugins=true DryRun=true
        DynamicKubeletConfig=true EndpointSlice=false ExpandCSIVolumes=true
        ExpandInUsePersistentVolumes=true ExpandPersistentVolumes=true
        ExperimentalHostUserNamespaceDefaulting=false KubeletPodResources=true
        LocalStorageCapacityIsolation=true PodDisruptionBudget=true RemainingItemCount=true
        RotateKubeletClientCertificate=true RotateKubeletServerCertificate=true RunAsGroup=true
        RuntimeClass=true ServerSideApply=true StorageVersionHash=true StreamingProxyRedirects=true
        SupportNodePidsLimit=true SupportPodPidsLimit=true Sysctls=true TaintBasedEvictions=true
        TokenRequest=true TokenRequestProjection=true ValidateProxyRedirects=true
        VolumePVCDataSource=true VolumeSnapshotDataSource=true WindowsGMSA=true
        WindowsRunAsUserName=true
      locked: >-
        WatchBookmark=true
      other: >-
        AdvancedAuditing StorageObjectInUseProtection VolumeSubpath
    kubeadm:
      apiVersions: >-
        kubeadm.k8s.io/v1beta1 kubeadm.k8s.io/v1beta2
      gates: >-
        IPv6DualStack
    programs:
      kube-apiserver:
        flags:
          Level: >-
            v
          bool: >-
            add-dir-header allow-privileged alsologtostderr anonymous-auth
            audit-dynamic-configuration audit-log-batch-throttle-enable audit-log-truncate-enabled
            audit-webhook-batch-throttle-enable audit-webhook-truncate-enabled contention-profiling
            enable-aggregator-routing enable-bootstrap-token-auth enable-garbage-collector
            enable-inflight-quota-handler enable-logs-handler enable-swagger-ui kubelet-https
            logtostderr profiling service-account-lookup skip-headers skip-log-headers watch-cache
          cidrs: >-
            cloud-provider-gce-l7lb-src-cidrs
          duration: >-
            audit-log-batch-max-wait audit-webhook-batch-max-wait audit-webhook-initial-backoff
            authentication-token-webhook-cache-ttl authorization-webhook-cache-authorized-ttl
            authorization-webhook-cache-unauthorized-ttl etcd-compaction-interval
            etcd-count-metric-poll-period event-ttl kubelet-timeout livez-grace-period
            log-flush-frequency request-timeout service-account-max-token-expiration
            shutdown-delay-duration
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
            delete-collection-workers http2-max-streams-per-connection insecure-port
            kubernetes-service-node-port max-connection-bytes-per-sec max-mutating-requests-inflight
            max-requests-inflight min-request-timeout port secure-port target-ram-mb
          ip: >-
            address advertise-address bind-address insecure-bind-address
          mapStringBool: >-
            feature-gates
          mapStringString: >-
            oidc-required-claim runtime-config
          moduleSpec: >-
            vmodule
          namedCertKey: >-
            tls-sni-cert-key
          other: >-
            basic-auth-file cloud-provider-gce-lb-src-cidrs deserialization-cache-size
            experimental-encryption-provider-config kubelet-port kubelet-read-only-port
            service-account-api-audiences ssh-keyfile ssh-user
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
            kubelet-client-key log-dir log-file master-service-namespace oidc-ca-file oidc-client-id
            oidc-groups-claim oidc-groups-prefix oidc-issuer-url oidc-username-claim
            oidc-username-prefix proxy-client-cert-file proxy-client-key-file
            requestheader-client-ca-file service-account-issuer service-account-signing-key-file
            service-cluster-ip-range show-hidden-metrics-for-version storage-backend
            storage-media-type tls-cert-file tls-min-version tls-private-key-file token-auth-file
          stringArray: >-
            service-account-key-file
          strings: >-
            admission-control api-audiences authorization-mode cors-allowed-origins
            disable-admission-plugins enable-admission-plugins etcd-servers etcd-servers-overrides
            kubelet-preferred-address-types oidc-signing-algs requestheader-allowed-names
            requestheader-extra-headers-prefix requestheader-group-headers
            requestheader-username-headers tls-cipher-suites watch-cache-sizes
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
            enable-garbage-collector enable-hostpath-provisioner enable-taint-manager
            horizontal-pod-autoscaler-use-rest-clients leader-elect logtostderr profiling
            skip-headers skip-log-headers use-service-account-credentials
          duration: >-
            attach-detach-reconcile-sync-period authentication-token-webhook-cache-ttl
            authorization-webhook-cache-authorized-ttl authorization-webhook-cache-unauthorized-ttl
            controller-start-interval deployment-controller-sync-period
            endpoint-updates-batch-period experimental-cluster-signing-duration
            horizontal-pod-autoscaler-cpu-initialization-period
            horizontal-pod-autoscaler-downscale-stabilization
            horizontal-pod-autoscaler-initial-readiness-delay horizontal-pod-autoscaler-sync-period
            leader-elect-lease-duration leader-elect-renew-deadline leader-elect-retry-period
            log-flush-frequency min-resync-period namespace-sync-period node-monitor-grace-period
            node-monitor-period node-startup-grace-period pod-eviction-timeout
            pvclaimbinder-sync-period resource-quota-sync-period route-reconciliation-period
          endpoints: >-
            leader-elect-resource-lock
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
            large-cluster-size-threshold max-endpoints-per-slice node-cidr-mask-size
            node-cidr-mask-size-ipv4 node-cidr-mask-size-ipv6 pv-recycler-increment-timeout-nfs
            pv-recycler-minimum-timeout-hostpath pv-recycler-minimum-timeout-nfs
            pv-recycler-timeout-increment-hostpath terminated-pod-gc-threshold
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
            horizontal-pod-autoscaler-downscale-delay horizontal-pod-autoscaler-upscale-delay
            node-sync-period register-retry-count
          severity: >-
            stderrthreshold
          string: >-
            authentication-kubeconfig authorization-kubeconfig cert-dir cidr-allocator-type
            client-ca-file cloud-config cloud-provider cluster-cidr cluster-name
            cluster-signing-cert-file cluster-signing-key-file external-cloud-volume-plugin
            flex-volume-plugin-dir kube-api-content-type kubeconfig leader-elect-resource-name
            leader-elect-resource-namespace log-dir log-file master
            pv-recycler-pod-template-filepath-hostpath pv-recycler-pod-template-filepath-nfs
            requestheader-client-ca-file root-ca-file service-account-private-key-file
            service-cluster-ip-range tls-cert-file tls-min-version tls-private-key-file
          strings: >-
            authorization-always-allow-paths controllers requestheader-allowed-names
            requestheader-extra-headers-prefix requestheader-group-headers
            requestheader-username-headers tls-cipher-suites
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
            authentication-tolerate-lookup-failure contention-profiling leader-elect logtostderr
            profiling skip-headers skip-log-headers use-legacy-policy-config
          duration: >-
            authentication-token-webhook-cache-ttl authorization-webhook-cache-authorized-ttl
            authorization-webhook-cache-unauthorized-ttl leader-elect-lease-duration
            leader-elect-renew-deadline leader-elect-retry-period log-flush-frequency
          endpoints: >-
            leader-elect-resource-lock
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
            client-ca-file config kube-api-content-type kubeconfig leader-elect-resource-name
            leader-elect-resource-namespace lock-object-name lock-object-namespace log-dir log-file
            master policy-config-file policy-configmap policy-configmap-namespace
            requestheader-client-ca-file scheduler-name tls-cert-file tls-min-version
            tls-private-key-file write-config-to
          strings: >-
            authorization-always-allow-paths requestheader-allowed-names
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
          NodeStatusUpdateFrequency: >-
            cpu-manager-reconcile-period
          bool: >-
            add-dir-header alsologtostderr anonymous-auth authentication-token-webhook
            cgroups-per-qos contention-profiling cpu-cfs-quota docker-only docker-tls
            enable-cadvisor-json-endpoints enable-controller-attach-detach enable-debugging-handlers
            enable-load-reader enable-server exit-on-lock-contention
            experimental-allocatable-ignore-eviction
            experimental-check-node-capabilities-before-mount experimental-kernel-memcg-notification
            fail-swap-on keep-terminated-pod-volumes log-cadvisor-usage logtostderr
            make-iptables-util-chains protect-kernel-defaults really-crash-for-testing
            redirect-container-streaming register-node register-schedulable rotate-certificates
            rotate-server-certificates runonce serialize-image-pulls skip-headers skip-log-headers
            storage-driver-secure
          duration: >-
            authentication-token-webhook-cache-ttl authorization-webhook-cache-authorized-ttl
            authorization-webhook-cache-unauthorized-ttl cpu-cfs-quota-period
            eviction-pressure-transition-period file-check-frequency global-housekeeping-interval
            housekeeping-interval http-check-frequency image-pull-progress-deadline
            log-flush-frequency minimum-container-ttl-duration minimum-image-ttl-duration
            node-status-update-frequency runtime-request-timeout storage-driver-buffer-duration
            streaming-connection-idle-timeout sync-frequency volume-stats-agg-period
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
          mapStringBool: >-
            feature-gates
          mapStringString: >-
            eviction-hard eviction-minimum-reclaim eviction-soft eviction-soft-grace-period
            kube-reserved node-labels qos-reserved system-reserved
          moduleSpec: >-
            vmodule
          other: >-
            address healthz-bind-address manifest-url-header register-with-taints system-cgroups
          severity: >-
            stderrthreshold
          string: >-
            authorization-mode azure-container-registry-config boot-id-file
            bootstrap-checkpoint-path bootstrap-kubeconfig cert-dir cgroup-driver cgroup-root
            client-ca-file cloud-config cloud-provider cluster-domain cni-bin-dir cni-cache-dir
            cni-conf-dir config container-hints container-log-max-size container-runtime
            container-runtime-endpoint containerd cpu-manager-policy docker docker-endpoint
            docker-env-metadata-whitelist docker-root docker-tls-ca docker-tls-cert docker-tls-key
            dynamic-config-dir event-storage-age-limit event-storage-event-limit
            experimental-bootstrap-kubeconfig experimental-mounter-path hairpin-mode
            hostname-override image-service-endpoint kube-api-content-type kube-reserved-cgroup
            kubeconfig kubelet-cgroups lock-file log-dir log-file machine-id-file manifest-url
            master-service-namespace network-plugin node-ip non-masquerade-cidr pod-cidr
            pod-infra-container-image pod-manifest-path provider-id reserved-cpus resolv-conf
            root-dir runtime-cgroups seccomp-profile-root storage-driver-db storage-driver-host
            storage-driver-password storage-driver-table storage-driver-user system-reserved-cgroup
            tls-cert-file tls-min-version tls-private-key-file topology-manager-policy
            volume-plugin-dir
          strings: >-
            allowed-unsafe-sysctls cluster-dns enforce-node-allocatable tls-cipher-suites
          traceLocation: >-
            log-backtrace-at
          uint: >-
            log-file-max-size
