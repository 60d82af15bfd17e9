# Kubernetes' own approver lets any bootstrap token become any node. These rules give a
# first certificate only to a known Machine, and a renewal only to the node itself.
format: 1
signers: [kubernetes.io/kube-apiserver-client-kubelet]

facts:
  - name: configMaps
    type: objects
    apiVersion: v1
    kind: ConfigMap
    namespaceExpression: settings.machineConfigMapNamespace
    condition: settings.machineSource == 'configMap'
  - name: machines
    type: objects
    apiVersionExpression: "'cluster.x-k8s.io/' + settings.clusterApiVersion"
    kind: Machine
    namespaceExpression: settings.clusterApiNamespace
    condition: settings.machineSource == 'clusterApi'
  - name: secrets
    type: objects
    apiVersion: v1
    kind: Secret
    namespace: kube-system
    condition: settings.tokenNodeBinding != 'ignored'
  - name: nodes
    type: objects
    apiVersion: v1
    kind: Node
    condition: "!settings.allowExistingNode"
  - name: access
    type: accessReviews
    condition: settings.requireAccessReview

variables:
  - name: node
    expression: >-
      request.subject.commonName.startsWith('system:node:')
      ? request.subject.commonName.substring(size('system:node:')) : ''
  - name: renewal
    expression: requester.username == request.subject.commonName
  - name: permission
    expression: "variables.renewal ? 'selfnodeclient' : 'nodeclient'"
  - name: withToken
    expression: requester.username.startsWith('system:bootstrap:')
  - name: tokenId
    expression: requester.username.substring(size('system:bootstrap:'))
  - name: token
    expression: facts.secrets.get('bootstrap-token-' + variables.tokenId)
  - name: tokenNode
    expression: variables.token.?metadata.?annotations[?'plimsoll.dev/node']
  - name: namedStore
    expression: facts.configMaps.get(settings.machineConfigMapName)
  - name: labelledStores
    expression: "facts.configMaps.list({'plimsoll.dev/machines': 'true'})"
  # The named ConfigMap goes first, so the others are read only if it lacks the Machine.
  - name: entry
    expression: >-
      variables.namedStore.?data[?variables.node + '.json']
      .or(variables.namedStore.?data[?variables.node])
      .or(variables.labelledStores
        .map(store, store.?data[?variables.node + '.json'].or(store.?data[?variables.node]))
        .filter(entry, entry.hasValue())[?0].orValue(optional.none()))
  - name: machine
    expression: parseJSON(variables.entry.value())
  # Each field, if it is set, has the type that agents expect.
  - name: wellFormed
    expression: >-
      isJSON(variables.entry.value()) && type(variables.machine) == map
      && [variables.machine.?properties].all(properties,
        type(properties.orValue(null)) in [map, null_type]
        && [properties.?kubernetes].all(kubernetes,
          type(kubernetes.orValue(null)) in [map, null_type]
          && [[variables.machine.?id, string], [variables.machine.?name, string],
              [variables.machine[?'type'], string], [properties.?eTag, string],
              [properties.?provisioningState, string], [kubernetes.?orchestratorVersion, string],
              [kubernetes.?currentOrchestratorVersion, string], [kubernetes.?maxPods, int],
              [kubernetes.?nodeLabels, map], [kubernetes.?nodeTaints, list],
              [kubernetes.?kubeletConfig, map]
            ].all(field, type(field[0].orValue(null)) in [field[1], null_type])))
  - name: candidates
    expression: >-
      facts.machines.list(settings.clusterApiClusterName == ''
      ? {} : {'cluster.x-k8s.io/cluster-name': settings.clusterApiClusterName})
      .filter(machine, !has(machine.metadata.deletionTimestamp))
  # A Machine that has a node stands for that node alone. Until then it goes by its own
  # name and its host names, which clouds report with capitals and final dots.
  - name: inClusterApi
    expression: >-
      variables.candidates.exists(machine, machine.?status.?nodeRef.?name.orValue('') != ''
      ? machine.status.nodeRef.name == variables.node
      : machine.metadata.name == variables.node
      || machine.?status.?addresses.orValue([]).exists(entry,
      entry['type'] in ['Hostname', 'InternalDNS']
      && entry.address.lowerAscii() in [variables.node, variables.node + '.']))

rules:
  - name: unparsable-request
    condition: "!request.parsed"
    decision: ignore
    messageExpression: request.parseError

  - name: bad-signature
    condition: "!request.signatureValid"
    decision: deny
    message: the request is not signed by its own key

  - name: common-name-not-a-node
    condition: variables.node == ''
    decision: deny
    messageExpression: >-
      'the common name `%s` is not `system:node:` and a name'.format([request.subject.commonName])

  # Such a requester could ask for the serving certificate of the node that it resembles.
  - name: node-name-invalid
    condition: format.dns1123Subdomain().validate(variables.node).hasValue()
    decision: deny
    messageExpression: >-
      'no Node can be called `%s`; its name must be a DNS name in lower case'
      .format([variables.node])

  - name: wrong-organizations
    condition: request.subject.organizations != ['system:nodes']
    decision: deny
    message: the organization must be `system:nodes`, and nothing else

  - name: names-not-allowed
    condition: >-
      size(request.dnsNames + request.ipAddresses + request.emailAddresses + request.uris) > 0
    decision: deny
    message: a client certificate may have no alternative name

  - name: wrong-usages
    condition: >-
      !sets.equivalent(request.usages.filter(usage, usage != 'key encipherment'),
      ['digital signature', 'client auth'])
    decision: deny
    message: >-
      the usages must be `digital signature` and `client auth`, and may add `key encipherment`

  - name: expiration-too-long
    condition: request.expirationSeconds > settings.maxExpirationSeconds
    decision: deny
    messageExpression: >-
      'the request is for %d seconds, but at most %d are allowed'
      .format([request.expirationSeconds, int(settings.maxExpirationSeconds)])

  - name: renewal-by-another-node
    condition: "!variables.renewal && requester.username.startsWith('system:node:')"
    decision: deny
    messageExpression: >-
      '`%s` asks for the certificate of node `%s`'.format([requester.username, variables.node])

  - name: requester-not-allowed
    condition: >-
      !sets.intersects(requester.groups, variables.renewal ? ['system:nodes'] : settings.bootstrapGroups)
    decision: deny
    messageExpression: >-
      '`%s` is not in %s'.format([requester.username,
      variables.renewal ? '`system:nodes`' : 'any of `bootstrapGroups`'])

  - name: not-authorized
    condition: >-
      settings.requireAccessReview && !facts.access.allows(requester, {
      'verb': 'create', 'group': 'certificates.k8s.io',
      'resource': 'certificatesigningrequests', 'subresource': variables.permission})
    decision: wait
    messageExpression: >-
      '`%s` may not create `certificatesigningrequests/%s`'
      .format([requester.username, variables.permission])
    retryAfterSeconds: 30

  # Needs no Machine, so that losing the store does not expire every node.
  - name: node-renewal
    condition: variables.renewal
    decision: approve
    messageExpression: "'node `%s` renews its own certificate'.format([variables.node])"

  - name: token-not-tied-to-node
    condition: >-
      settings.tokenNodeBinding == 'required'
      && !(variables.withToken && variables.tokenNode.hasValue())
    decision: deny
    messageExpression: >-
      '`%s` is not a token with the annotation `plimsoll.dev/node`'.format([requester.username])

  - name: token-for-another-node
    condition: >-
      variables.withToken && settings.tokenNodeBinding != 'ignored'
      && variables.tokenNode.orValue(variables.node) != variables.node
    decision: deny
    messageExpression: >-
      'token `%s` is tied to node `%s`, not `%s`'
      .format([variables.tokenId, variables.tokenNode.value(), variables.node])

  # A node may well boot before its Machine is written.
  - name: machine-not-found
    condition: >-
      settings.machineSource == 'configMap' ? !variables.entry.hasValue() : !variables.inClusterApi
    decision: wait
    messageExpression: "'there is no Machine for node `%s` yet'.format([variables.node])"

  - name: machine-malformed
    condition: settings.machineSource == 'configMap' && !variables.wellFormed
    decision: wait
    messageExpression: "'the entry for Machine `%s` is malformed'.format([variables.node])"

  - name: node-exists
    condition: "!settings.allowExistingNode && facts.nodes.get(variables.node).hasValue()"
    decision: wait
    messageExpression: >-
      'node `%s` has already joined; delete its Node to let it join again'.format([variables.node])

  - name: node-bootstrap
    decision: approve
    messageExpression: "'node `%s` is a known Machine'.format([variables.node])"
