# Settings that depend on defaults, gates and each other.
cases:
  - name: takes a file with nothing in it
    kubernetesVersion: "1.34"
    input: &file {apiVersion: kubelet.config.k8s.io/v1beta1, kind: KubeletConfiguration}
    expect: {changes: []}

  - name: refuses a value that conflicts with a default
    kubernetesVersion: "1.34"
    input: {<<: *file, imageGCLowThresholdPercent: 85}
    expect: {refusal: "they default to 80 and 85"}

  - name: takes the value below that
    kubernetesVersion: "1.34"
    input: {<<: *file, imageGCLowThresholdPercent: 84}
    expect: {changes: []}

  - name: reads a zero in the file as the default
    kubernetesVersion: "1.34"
    input: {<<: *file, nodeLeaseDurationSeconds: 0, port: 0, syncFrequency: 0s}
    expect: {changes: []}

  - name: reads a zero in a flag as zero
    kubernetesVersion: "1.34"
    input: --port=0
    expect: {refusal: "`--port` must be an integer from 1 to 65535"}

  - name: refuses a duration that is null
    kubernetesVersion: "1.34"
    input: {<<: *file, syncFrequency: null}
    expect: {refusal: "`syncFrequency` must be a duration"}

  - name: refuses a setting whose gate is off by default
    kubernetesVersion: "1.29"
    input: {<<: *file, imageMaximumGCAge: 24h}
    expect: {refusal: "needs the gate `ImageMaximumGCAge`"}

  - name: takes it once the gate is on by default
    kubernetesVersion: "1.30"
    input: {<<: *file, imageMaximumGCAge: 24h}
    expect: {changes: []}

  - name: takes it with all alpha gates on
    kubernetesVersion: "1.29"
    input: {<<: *file, imageMaximumGCAge: 24h, featureGates: {AllAlpha: true}}
    expect: {changes: []}

  - name: only warns of a gate's default in a release that has no table
    kubernetesVersion: "1.35"
    input: {<<: *file, enableSystemLogQuery: true}
    expect: {warning: "this assumes the defaults"}

  - name: warns of a field that this kubelet skips, and does not check it
    kubernetesVersion: "1.29"
    input: {<<: *file, containerLogMaxWorkers: 0}
    expect: {warning: "is ignored by the kubelet before 1.30"}

  - name: only warns of a flag that a file which is not at hand may suit
    kubernetesVersion: "1.34"
    input: --config=/etc/kubelet.yaml --image-gc-low-threshold=90
    expect: {warning: "this assumes the defaults"}

  - name: refuses flags that conflict whatever that file says
    kubernetesVersion: "1.34"
    input: --config=/etc/kubelet.yaml --image-gc-low-threshold=90 --image-gc-high-threshold=70
    expect: {refusal: "must be below"}

  - name: takes a bad value that a later flag replaces
    kubernetesVersion: "1.34"
    input: --max-pods=-1 --max-pods=0x20
    expect: {changes: []}

  - name: refuses a flag without its value
    kubernetesVersion: "1.34"
    input: --v=2 --cloud-provider
    expect: {refusal: "has no value for `--cloud-provider`"}

  - name: refuses a long flag with one dash
    kubernetesVersion: "1.34"
    input: --v=2 -max-pods=3
    expect: {refusal: "needs two dashes"}

  - name: refuses the static CPU policy without reserved CPU
    kubernetesVersion: "1.34"
    input: {<<: *file, cpuManagerPolicy: static, systemReserved: {cpu: 0m}}
    expect: {refusal: "needs some reserved CPU"}

  - name: refuses a CPU option behind a gate
    kubernetesVersion: "1.31"
    input: {<<: *file, cpuManagerPolicy: static, reservedSystemCPUs: "0", cpuManagerPolicyOptions: {align-by-socket: "true"}}
    expect: {refusal: "only behind a gate: `align-by-socket`"}

  - name: refuses two CPU options in one flag
    kubernetesVersion: "1.34"
    input: --cpu-manager-policy=static --reserved-cpus=0 --cpu-manager-policy-options=full-pcpus-only=true,strict-cpu-reservation=true
    expect: {refusal: "exactly one option"}

  - name: says what reserved memory must add up to
    kubernetesVersion: "1.34"
    input: {<<: *file, memoryManagerPolicy: Static, systemReserved: {memory: 2Gi}, reservedMemory: [{numaNode: 0, limits: {memory: 2Gi}}]}
    expect: {refusal: "hard eviction threshold: `2148Mi`"}

  - name: adds up repeated memory flags
    kubernetesVersion: "1.34"
    input: --memory-manager-policy=Static --eviction-hard=memory.available<100Mi --reserved-memory=0:memory=60Mi --reserved-memory=1:memory=40Mi
    expect: {changes: []}

  - name: says when that sum depends on the machine
    kubernetesVersion: "1.34"
    input: --memory-manager-policy=Static --reserved-memory=0:memory=1Gi --eviction-hard=memory.available<5%
    expect: {warning: "depends on the machine"}

  - name: refuses cipher suites that HTTP/2 cannot use
    kubernetesVersion: "1.34"
    input: {<<: *file, tlsCipherSuites: [TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384]}
    expect: {refusal: "a suite that HTTP/2 needs"}

  - name: refuses a sysctl that is not namespaced
    kubernetesVersion: "1.34"
    input: {<<: *file, allowedUnsafeSysctls: [vm.swappiness]}
    expect: {refusal: "must be a setting of `net`"}

  - name: warns of a DNS address that the kubelet skips
    kubernetesVersion: "1.34"
    input: --cluster-dns=[fd00::a]
    expect: {warning: "must be an IP address"}

  - name: says that a placeholder is not checked
    kubernetesVersion: "1.34"
    input: {<<: *file, maxPods: "${PODS}", shutdownGracePeriod: "{{ grace }}", shutdownGracePeriodCriticalPods: 10s}
    expect: {warning: "are not checked"}

  - name: checks the entries beside a placeholder
    kubernetesVersion: "1.34"
    input: --feature-gates=${GATES:-A=true,B=true},SidecarContainers=false
    expect: {refusal: "gate `SidecarContainers` cannot be `false`", warning: are not checked}

  - name: keeps a placeholder when it removes a gate
    kubernetesVersion: "1.34"
    input: --feature-gates=CPUManager=true,${GATES:-A=true,B=true}
    expect: {output: "--feature-gates=${GATES:-A=true,B=true}", warning: are not checked}

  - name: counts no default threshold for a kubelet without a file
    kubernetesVersion: "1.34"
    input: --memory-manager-policy=Static --kube-reserved=memory=1Gi --reserved-memory=0:memory=1Gi
    expect: {changes: []}

  - name: refuses an integer with a point in JSON
    kubernetesVersion: "1.34"
    input: '{"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration", "maxPods": 110.0}'
    expect: {refusal: "not the number `110.0`"}

  - name: says how a switch takes its value
    kubernetesVersion: "1.34"
    input: --fail-swap-on false
    expect: {refusal: "needs `=` between `--fail-swap-on` and `false`"}

  - name: refuses a gate that needs a file
    kubernetesVersion: "1.34"
    input: --feature-gates=KubeletCrashLoopBackOffMax=true
    expect: {refusal: set that in a KubeletConfiguration}

  - name: refuses to check static Pods without a pause
    kubernetesVersion: "1.34"
    input: --pod-manifest-path=/etc/pods --file-check-frequency=0s
    expect: {refusal: "`--file-check-frequency` must be a duration above zero"}
