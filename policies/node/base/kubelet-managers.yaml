# What the kubelet's CPU, memory and topology managers demand. They start only once the kubelet has
# reached its container runtime.
format: 1
variables:
  - name: cpuOptions
    expression: "resolved.cpuManagerPolicy == 'static' ? resolved.cpuManagerPolicyOptions : {}"
  - name: cpuOptionsOn
    expression: variables.cpuOptions.filter(it, variables.cpuOptions[it].matches('^[1tT]'))
  # For each option, the releases from which it is alpha, beta and stable.
  - name: cpuOptionStages
    expression: >-
      {'full-pcpus-only': [22, 23, 33], 'distribute-cpus-across-numa': [23, 33, 99], 'align-by-socket': [25, 99, 99],
       'distribute-cpus-across-cores': [31, 99, 99], 'strict-cpu-reservation': [32, 33, 35],
       'prefer-align-cpus-by-uncorecache': [32, 34, 36]}
  - name: unavailableCpuOptions
    expression: >-
      variables.cpuOptions.filter(it, !(it in variables.cpuOptionStages) || [variables.cpuOptionStages[it]].exists(from,
        minor < from[0] || (minor < from[1] ? !gates.CPUManagerPolicyAlphaOptions : minor < from[2] && !gates.CPUManagerPolicyBetaOptions)))
  - name: topologyOptions
    expression: "resolved.topologyManagerPolicy != 'none' ? resolved.?topologyManagerPolicyOptions.orValue({}) : {}"
  - name: topologyOptionStages
    expression: "{'prefer-closest-numa-nodes': [26, 28, 32], 'max-allowable-numa-nodes': [31, 31, 35]}"
  - name: unavailableTopologyOptions
    expression: >-
      variables.topologyOptions.filter(it, !(it in variables.topologyOptionStages) || [variables.topologyOptionStages[it]].exists(from,
        minor < from[0] || (minor < from[1] ? !gates.TopologyManagerPolicyAlphaOptions : minor < from[2] && !gates.TopologyManagerPolicyBetaOptions)))

  # Each is a NUMA node, a kind of memory and a quantity.
  - name: reservedMemory
    expression: >-
      flags[?'reserved-memory'].orValue('') != ''
        ? flags['reserved-memory'].split(';').map(node, node.split(':')[1].split(',').map(it,
            [string(int(node.split(':')[0]))] + it.split('='))).flatten(1)
        : resolved.reservedMemory.map(node, node.?limits.orValue({}).map(kind,
            [string(node.?numaNode.orValue(0)), kind, string(node.limits[kind]).trim()])).flatten(1)
  # From 1.29, only a kubelet with a file has a default threshold.
  - name: memoryThreshold
    expression: >-
      minor >= 29 && !variables.hasFile && !has(effective.evictionHard) ? '0'
        : resolved.evictionHard[?'memory.available'].orValue(
            resolved.?mergeDefaultEvictionSettings.orValue(false) && !('eviction-hard' in flags) ? '100Mi' : '0')
  # The sum is not known if it depends on the machine: nodeadm reserves memory by instance type.
  - name: isMemoryKnown
    expression: >-
      (!variables.memoryThreshold.endsWith('%') || variables.memoryThreshold in ['0%', '100%'])
      && (has(resolved.kubeReserved.memory) || !(kind in ['NodeConfig', 'EKSBootstrapScript']))
  - name: withheldMemory
    expression: >-
      [resolved.kubeReserved.?memory.orValue('0'), resolved.systemReserved.?memory.orValue('0'),
       variables.memoryThreshold.endsWith('%') ? '0' : variables.memoryThreshold].map(it, quantity(it).asApproximateFloat()).sum()

rules:
  - name: static-cpus
    when: >-
      resolved.cpuManagerPolicy == 'static' && resolved.reservedSystemCPUs == ''
      && sign(quantity(resolved.kubeReserved.?cpu.orValue('0'))) == 0
      && sign(quantity(resolved.systemReserved.?cpu.orValue('0'))) == 0
    refuse: the `cpuManagerPolicy` `static` needs some reserved CPU
    help: set `kubeReserved.cpu`, `systemReserved.cpu` or `reservedSystemCPUs`
    at: config.cpuManagerPolicy

  - name: cpu-options-without-policy
    when: size(resolved.cpuManagerPolicyOptions) > 0 && resolved.cpuManagerPolicy == 'none'
    refuse: "`cpuManagerPolicyOptions` needs the `cpuManagerPolicy` `static`"
    at: config.cpuManagerPolicyOptions

  - name: cpu-options-flag
    when: occurrences[?'cpu-manager-policy-options'].orValue([]).exists(it, it == '' || it.matches('^[^{]*,'))
    refuse: "`--cpu-manager-policy-options` takes exactly one option each time that it is given"
    help: set `cpuManagerPolicyOptions` in the kubelet's file
    at: flags.cpu-manager-policy-options

  - name: topology-options-flag
    before: "1.31"
    when: occurrences[?'topology-manager-policy-options'].orValue([]).exists(it, it == '' || it.matches('^[^{]*,'))
    refuse: "`--topology-manager-policy-options` takes exactly one option each time that it is given"
    help: set `topologyManagerPolicyOptions` in the kubelet's file
    at: flags.topology-manager-policy-options

  - name: cpu-option-values
    when: resolved.cpuManagerPolicy == 'static'
    require: {config.cpuManagerPolicyOptions: switchText map}

  - name: cpu-options
    when: minor > 0 && size(variables.unavailableCpuOptions) > 0
    refuse: this kubelet does not have these `cpuManagerPolicyOptions`, or only behind a gate
    detail: variables.unavailableCpuOptions
    help: an alpha option needs the gate `CPUManagerPolicyAlphaOptions`, and a beta one fails if `CPUManagerPolicyBetaOptions` is off
    at: config.cpuManagerPolicyOptions

  - name: cpu-option-conflict
    when: >-
      [['distribute-cpus-across-cores', 'full-pcpus-only'], ['distribute-cpus-across-cores', 'distribute-cpus-across-numa'],
       ['prefer-align-cpus-by-uncorecache', 'distribute-cpus-across-cores'], ['prefer-align-cpus-by-uncorecache', 'distribute-cpus-across-numa']]
      .exists(pair, sets.contains(variables.cpuOptionsOn, pair))
    refuse: these `cpuManagerPolicyOptions` cannot all be on at once
    detail: variables.cpuOptionsOn
    at: config.cpuManagerPolicyOptions

  - name: cpu-socket-alignment
    when: "'align-by-socket' in variables.cpuOptionsOn && resolved.topologyManagerPolicy == 'single-numa-node'"
    refuse: "`align-by-socket` cannot be used with the `topologyManagerPolicy` `single-numa-node`"
    at: config.cpuManagerPolicyOptions

  - name: topology-options
    when: minor > 0 && size(variables.unavailableTopologyOptions) > 0
    refuse: this kubelet does not have these `topologyManagerPolicyOptions`, or only behind a gate
    detail: variables.unavailableTopologyOptions
    help: check the names, or turn on `TopologyManagerPolicyBetaOptions`
    at: config.topologyManagerPolicyOptions

  - name: topology-option-values
    when: resolved.topologyManagerPolicy != 'none'
    require: {config.topologyManagerPolicyOptions: TopologyOptions}

  - name: memory-reserved-twice
    when: size(variables.reservedMemory.map(it, it.slice(0, 2)).distinct()) < size(variables.reservedMemory)
    refuse: "`reservedMemory` reserves the same kind of memory twice on one NUMA node"
    at: config.reservedMemory

  - name: static-memory
    when: resolved.memoryManagerPolicy == 'Static' && !variables.reservedMemory.exists(it, it[1] == 'memory')
    refuse: the `memoryManagerPolicy` `Static` needs some `memory` in `reservedMemory`
    help: reserve the sum of `kubeReserved`, `systemReserved` and the hard eviction threshold
    at: config.memoryManagerPolicy

  - name: reserved-memory-sum
    when: >-
      resolved.memoryManagerPolicy == 'Static' && variables.reservedMemory.exists(it, it[1] == 'memory')
      && variables.isMemoryKnown && double(variables.withheldMemory)
        != variables.reservedMemory.filter(it, it[1] == 'memory').map(it, quantity(it[2]).asApproximateFloat()).sum()
    refuse: the `memory` in `reservedMemory` must add up to `kubeReserved`, `systemReserved` and the hard eviction threshold
    detail: >-
      [int(variables.withheldMemory)].map(bytes, bytes % 1048576 == 0 ? string(bytes / 1048576) + 'Mi' : string(bytes))
    help: in a KubeletConfiguration, the threshold `memory.available` defaults to `100Mi`
    at: config.reservedMemory

  - name: reserved-memory-by-machine
    when: resolved.memoryManagerPolicy == 'Static' && !variables.isMemoryKnown
    warn: "`reservedMemory` must add up to an amount that depends on the machine, so it is not checked"
    help: set `kubeReserved.memory` and the hard eviction threshold `memory.available` as quantities
    at: config.reservedMemory

  - name: reserved-huge-pages
    when: resolved.memoryManagerPolicy == 'Static' && variables.reservedMemory.exists(it, it[1] != 'memory')
    refuse: "`reservedMemory` cannot reserve huge pages, since `kubeReserved` and `systemReserved` cannot match that"
    at: config.reservedMemory

  - name: reserved-memory-node
    when: resolved.memoryManagerPolicy == 'Static' && variables.reservedMemory.exists(it, it[0].startsWith('-'))
    refuse: the `numaNode` in `reservedMemory` cannot be negative
    at: config.reservedMemory

types:
  switchText:
    expected: the string `"true"` or `"false"`
    enum: ["1", t, T, "true", "True", "TRUE", "0", f, F, "false", "False", "FALSE"]
  TopologyOptions:
    open: true
    fields: {prefer-closest-numa-nodes: switchText, max-allowable-numa-nodes: numaNodes}
  numaNodes:
    expected: a string with a number of at least 8
    check: int(self) >= 8
