# Kubernetes approves no serving certificate itself. These rules let a node have one for
# its own names and addresses, and for nothing else.
format: 1
signers: [kubernetes.io/kubelet-serving]

checks:
  - require: size(''.find(settings.providerRegex)) == 0
    message: the setting `providerRegex` is not a regular expression
  - require: settings.providerIpPrefixes.all(prefix, isCIDR(prefix.trim()))
    messageExpression: >-
      'the setting `providerIpPrefixes` has `%s`, which is not a prefix such as `10.0.0.0/8`'
      .format(settings.providerIpPrefixes.filter(prefix, !isCIDR(prefix.trim())).slice(0, 1))
  - require: >-
      (settings.apiServerNames + settings.sharedAddresses.filter(entry, entry != '*'))
      .all(entry, isCIDR(entry) || isIP(entry) || entry.matches(r'^[\w.-]+$'))
    message: >-
      each of `apiServerNames` and `sharedAddresses` must be a DNS name, an IP address or a prefix
      such as `10.96.0.0/12`, with no port and no wildcard
  - require: settings.allowedDnsNames >= 1 && settings.allowedDnsNames <= 1000
    severity: warning
    message: the setting `allowedDnsNames` is usually between 1 and 1000

facts:
  - name: dns
    type: dns
    condition: "!settings.bypassDnsResolution"
  - name: nodes
    type: objects
    apiVersion: v1
    kind: Node

variables:
  - name: refusal
    expression: "settings.skipDenyStep ? 'ignore' : 'deny'"
  - name: node
    expression: >-
      requester.username.startsWith('system:node:')
      ? requester.username.substring(size('system:node:')) : ''
  - name: prefixes
    expression: settings.providerIpPrefixes.map(prefix, cidr(prefix.trim()))
  # Clouds report capitals, final dots and long IPv6 forms. The node's name is taken as it is,
  # or a requester called `N1` would own the names of `n1`.
  - name: names
    expression: request.dnsNames.map(name, canonicalHost(name))
  - name: hosts
    expression: variables.names + request.ipAddresses
  # Whole labels only: node `a` does not own `auth.example.com`.
  - name: foreignNames
    expression: >-
      request.dnsNames.filter(name, !settings.bypassHostnameCheck
      && !(canonicalHost(name) + '.').startsWith(variables.node + '.'))
  - name: unmatchedNames
    expression: >-
      request.dnsNames.filter(name, !name.matches(settings.providerRegex)
      && !canonicalHost(name).matches(settings.providerRegex))
  - name: namesToResolve
    expression: "settings.bypassDnsResolution ? [] : request.dnsNames"
  - name: unresolvedNames
    expression: variables.namesToResolve.filter(name, size(facts.dns.lookup(name)) == 0)
  - name: resolved
    expression: variables.namesToResolve.map(name, facts.dns.lookup(name)).flatten()
  - name: resolvedOutside
    expression: >-
      variables.resolved.filter(address, !variables.prefixes.exists(p, p.containsIP(address)))
  - name: unresolvedAddresses
    expression: >-
      request.ipAddresses.filter(address,
      size(variables.namesToResolve) > 0 && !(address in variables.resolved))
  - name: addressesOutside
    expression: >-
      request.ipAddresses.filter(address, !variables.prefixes.exists(p, p.containsIP(address)))
  - name: reported
    expression: >-
      facts.nodes.get(variables.node).?status.?addresses.orValue([])
      .map(entry, canonicalHost(entry.address))
  - name: unreported
    expression: >-
      variables.hosts.filter(host, settings.requireNodeAddresses && !(host in variables.reported))
  - name: malformedNames
    expression: >-
      request.dnsNames.filter(name,
      !canonicalHost(name).matches(r'^[a-z0-9_-]+(\.[a-z0-9_-]+)*$'))
  # The operator's Pod finds the API server's Service as any other Pod does.
  - name: serviceAddresses
    expression: >-
      settings.bypassDnsResolution ? [] : facts.dns.lookup('kubernetes.default.svc')
  # Pods trust the CA that signs serving certificates, so these would let a node pose as the
  # API server.
  - name: apiServerHosts
    expression: >-
      variables.hosts.filter(host, host.matches(r'^kubernetes(\.default(\.svc(\..+)?)?)?$')
      || settings.apiServerNames.exists(entry, isCIDR(entry)
      ? isIP(host) && cidr(entry).containsIP(host) : canonicalHost(entry) == host)
      || isIP(host) && host in variables.serviceAddresses)
  # A name belongs to the Node whose name is its longest beginning: `a.b.example.com` is
  # node `a`'s only while there is no node `a.b`.
  - name: rivalNames
    expression: >-
      variables.names.map(name, lists.range(size(name.split('.')))
      .map(last, name.split('.').slice(0, last + 1).join('.'))
      .filter(start, !(name + '.').startsWith(variables.node + '.')
      || size(start) > size(variables.node))).flatten()
  - name: rivals
    expression: facts.nodes.get(variables.rivalNames)
  - name: exclusiveHosts
    expression: >-
      variables.hosts.filter(host, host != variables.node
      && !settings.sharedAddresses.exists(entry, entry == '*' || (isCIDR(entry)
      ? isIP(host) && cidr(entry).containsIP(host) : canonicalHost(entry) == host)))
  # Pairs of a name or address, and another Node that reports it.
  - name: disputes
    expression: >-
      facts.nodes.withHost('status.addresses.address', variables.exclusiveHosts)
      .filter(other, other.metadata.name != variables.node)
      .map(other, other.?status.?addresses.orValue([])
      .filter(entry, canonicalHost(entry.address) in variables.exclusiveHosts)
      .map(entry, [entry.address, other.metadata.name])).flatten()

rules:
  - name: unparsable-request
    condition: "!request.parsed"
    decision: ignore
    messageExpression: request.parseError

  - name: requester-not-a-node
    condition: variables.node == ''
    decisionExpression: "settings.ignoreNonSystemNode ? 'ignore' : variables.refusal"
    messageExpression: "'`%s` is not a node'.format([requester.username])"

  - name: bad-signature
    condition: "!request.signatureValid"
    decisionExpression: variables.refusal
    message: the request is not signed by its own key

  - name: no-names
    condition: size(request.dnsNames) + size(request.ipAddresses) == 0
    decisionExpression: variables.refusal
    message: the request has no DNS name and no IP address

  - name: common-name-mismatch
    condition: request.subject.commonName != requester.username
    decisionExpression: variables.refusal
    messageExpression: >-
      '`%s` asks for the common name `%s`'.format([requester.username, request.subject.commonName])

  - name: wrong-organizations
    condition: request.subject.organizations != ['system:nodes']
    decisionExpression: variables.refusal
    message: the organization must be `system:nodes`, and nothing else

  - name: email-or-uri-not-allowed
    condition: size(request.emailAddresses) + size(request.uris) > 0
    decisionExpression: variables.refusal
    message: the request may have no email address and no URI

  - name: wrong-usages
    condition: >-
      !sets.equivalent(request.usages.filter(usage, usage != 'key encipherment'),
      ['digital signature', 'server auth'])
    decisionExpression: variables.refusal
    message: >-
      the usages must be `digital signature` and `server auth`, and may add `key encipherment`

  - name: too-many-dns-names
    condition: size(request.dnsNames) > settings.allowedDnsNames
    decisionExpression: variables.refusal
    messageExpression: >-
      'the request has %d DNS names, but `allowedDnsNames` is %d'
      .format([size(request.dnsNames), int(settings.allowedDnsNames)])

  - name: dns-name-not-owned
    condition: size(variables.foreignNames) > 0
    decisionExpression: variables.refusal
    messageExpression: >-
      '`%s` is not a name of node `%s`'
      .format([variables.foreignNames[0], variables.node])

  - name: dns-name-not-allowed
    condition: size(variables.unmatchedNames) > 0
    decisionExpression: variables.refusal
    messageExpression: >-
      '`%s` does not match `providerRegex`'
      .format([variables.unmatchedNames[0]])

  - name: dns-name-not-resolved
    condition: size(variables.unresolvedNames) > 0
    decisionExpression: variables.refusal
    messageExpression: >-
      '`%s` does not resolve'
      .format([variables.unresolvedNames[0]])

  - name: resolved-address-not-allowed
    condition: size(variables.resolvedOutside) > 0
    decisionExpression: variables.refusal
    messageExpression: >-
      'a DNS name resolves to `%s`, which is outside `providerIpPrefixes`'
      .format([variables.resolvedOutside[0]])

  - name: ip-address-not-resolved
    condition: size(variables.unresolvedAddresses) > 0
    decisionExpression: variables.refusal
    messageExpression: >-
      'no DNS name of the request resolves to `%s`'
      .format([variables.unresolvedAddresses[0]])

  - name: ip-address-not-allowed
    condition: size(variables.addressesOutside) > 0
    decisionExpression: variables.refusal
    messageExpression: >-
      '`%s` is outside `providerIpPrefixes`'
      .format([variables.addressesOutside[0]])

  - name: expiration-too-long
    condition: request.expirationSeconds > settings.maxExpirationSec
    decisionExpression: variables.refusal
    messageExpression: >-
      'the request is for %d seconds, but at most %d are allowed'
      .format([request.expirationSeconds, int(settings.maxExpirationSec)])

  - name: dns-name-malformed
    condition: size(variables.malformedNames) > 0
    decisionExpression: variables.refusal
    messageExpression: >-
      '`%s` is a wildcard, or is otherwise not the name of one host'
      .format([variables.malformedNames[0]])

  - name: api-server-name
    condition: size(variables.apiServerHosts) > 0
    decisionExpression: variables.refusal
    messageExpression: "'`%s` belongs to the API server'.format([variables.apiServerHosts[0]])"

  - name: another-nodes-name
    condition: size(variables.rivals) > 0
    decisionExpression: variables.refusal
    messageExpression: >-
      'node `%s` asks for a name of node `%s`'
      .format([variables.node, variables.rivals[0].metadata.name])

  - name: node-addresses-pending
    condition: settings.requireNodeAddresses && size(variables.reported) == 0
    decision: wait
    messageExpression: "'node `%s` has not reported its addresses yet'.format([variables.node])"

  - name: not-a-node-address
    condition: size(variables.unreported) > 0
    decisionExpression: variables.refusal
    messageExpression: >-
      '`%s` is not among the addresses of node `%s`'
      .format([variables.unreported[0], variables.node])

  # Not a denial: an address passes to a new machine before the old one's Node is deleted.
  - name: reported-by-another-node
    condition: size(variables.disputes) > 0
    decision: wait
    messageExpression: >-
      '`%s` is an address of node `%s`; delete that Node if it is gone, or see `sharedAddresses`'
      .format(variables.disputes[0])

  - name: node-serving
    decision: approve
    messageExpression: "'node `%s` asks for its own names and addresses'.format([variables.node])"
