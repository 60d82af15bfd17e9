format: 1
facts:
  - apiVersion: plimsoll.dev/v1alpha1
    kind: DNSAnswers
    metadata: {name: dns}
    answers:
      n1: [10.0.0.5]
      n1.example.com: [10.0.0.5, "fd00::5"]
      auth.example.com: [10.0.0.5]
cases:
  - name: approves an ECDSA key without key encipherment
    request: &n1
      username: system:node:n1
      groups: [system:nodes]
      subject: {commonName: "system:node:n1", organizations: [system:nodes]}
      usages: [digital signature, server auth]
      dnsNames: [n1]
      ipAddresses: [10.0.0.5]
    expect: {decision: approve, reason: node-serving}

  - name: approves an ECDSA key with key encipherment
    request: {<<: *n1, usages: [digital signature, key encipherment, server auth]}
    expect: {decision: approve, reason: node-serving}

  - name: ignores an unparsable request
    request: {<<: *n1, pem: nonsense}
    expect: {decision: ignore, reason: unparsable-request}

  - name: denies another product's request
    request: {<<: *n1, username: system:serviceaccount:db:installer}
    expect: {decision: deny, reason: requester-not-a-node}

  - name: ignores another product's request if told to
    settings: {ignoreNonSystemNode: true}
    request: {<<: *n1, username: system:serviceaccount:db:installer}
    expect: {decision: ignore, reason: requester-not-a-node}

  - name: still denies a node when others are ignored
    settings: {ignoreNonSystemNode: true}
    request: {<<: *n1, dnsNames: [n2]}
    expect: {decision: deny, reason: dns-name-not-owned}

  - name: denies a node with no name
    request:
      <<: *n1
      username: "system:node:"
      subject: {commonName: "system:node:", organizations: [system:nodes]}
    expect: {decision: deny, reason: requester-not-a-node}

  - name: leaves a failure to others if told not to deny
    settings: {skipDenyStep: true}
    request: {<<: *n1, dnsNames: [n2]}
    expect: {decision: ignore, reason: dns-name-not-owned}

  - name: denies a bad signature
    request: {<<: *n1, signatureValid: false}
    expect: {decision: deny, reason: bad-signature}

  - name: denies a request with no name
    request: {<<: *n1, dnsNames: [], ipAddresses: []}
    expect: {decision: deny, reason: no-names}

  - name: approves an address alone, with no lookup
    request: {<<: *n1, dnsNames: [], ipAddresses: [10.9.9.9]}
    expect: {decision: approve, reason: node-serving}

  - name: approves a DNS name alone
    request: {<<: *n1, ipAddresses: []}
    expect: {decision: approve, reason: node-serving}

  - name: denies another node's common name
    request: {<<: *n1, username: system:node:n2}
    expect: {decision: deny, reason: common-name-mismatch}

  - name: denies a second organization
    request:
      <<: *n1
      subject: {commonName: "system:node:n1", organizations: [system:nodes, system:masters]}
    expect: {decision: deny, reason: wrong-organizations}

  - name: denies no organization
    request: {<<: *n1, subject: {commonName: "system:node:n1", organizations: []}}
    expect: {decision: deny, reason: wrong-organizations}

  - name: denies an email address
    request: {<<: *n1, emailAddresses: [n1@example.com]}
    expect: {decision: deny, reason: email-or-uri-not-allowed}

  - name: denies a URI
    request: {<<: *n1, uris: ["spiffe://example.com/n1"]}
    expect: {decision: deny, reason: email-or-uri-not-allowed}

  - name: denies client auth
    request: {<<: *n1, usages: [digital signature, server auth, client auth]}
    expect: {decision: deny, reason: wrong-usages}

  - name: denies usages without digital signature
    request: {<<: *n1, usages: [key encipherment, server auth]}
    expect: {decision: deny, reason: wrong-usages}

  - name: denies a second DNS name
    request: {<<: *n1, dnsNames: [n1, n1.example.com]}
    expect: {decision: deny, reason: too-many-dns-names}

  - name: approves as many DNS names as are allowed
    settings: {allowedDnsNames: 2}
    request: {<<: *n1, dnsNames: [n1, n1.example.com], ipAddresses: ["fd00::5"]}
    expect: {decision: approve, reason: node-serving}

  - name: denies a name that merely starts with the node's
    request: &a
      <<: *n1
      username: system:node:a
      subject: {commonName: "system:node:a", organizations: [system:nodes]}
      dnsNames: [auth.example.com]
    expect: {decision: deny, reason: dns-name-not-owned, message: "`auth.example.com`"}

  - name: approves any name if the host name check is bypassed
    settings: {bypassHostnameCheck: true}
    request: *a
    expect: {decision: approve, reason: node-serving}

  - name: disregards case and a final dot
    settings: {providerRegex: '^n\d\.example\.com$'}
    request: {<<: *n1, dnsNames: [N1.Example.com.]}
    expect: {decision: approve, reason: node-serving}

  - name: denies a name whose first label is longer than the node's
    request: {<<: *n1, dnsNames: [N10.example.com]}
    expect: {decision: deny, reason: dns-name-not-owned}

  - name: gives a requester in capitals no name of the node in lower case
    request:
      <<: *n1
      username: system:node:N1
      subject: {commonName: "system:node:N1", organizations: [system:nodes]}
      dnsNames: [N1]
    expect: {decision: deny, reason: dns-name-not-owned}

  - name: approves a name that matches the pattern anywhere
    settings: {providerRegex: example}
    request: {<<: *n1, dnsNames: [n1.example.com]}
    expect: {decision: approve, reason: node-serving}

  - name: denies a name that does not match the pattern
    settings: {providerRegex: '\.example\.com$'}
    request: *n1
    expect: {decision: deny, reason: dns-name-not-allowed}

  - name: keeps the pattern when the host name check is bypassed
    settings: {providerRegex: ^a$, bypassHostnameCheck: true}
    request: *a
    expect: {decision: deny, reason: dns-name-not-allowed}

  - name: denies a name that does not resolve
    request: {<<: *n1, dnsNames: [n1.example.org]}
    expect: {decision: deny, reason: dns-name-not-resolved}

  - name: denies a name that no resolver would take
    request: {<<: *n1, dnsNames: ["n1.*"]}
    expect: {decision: deny, reason: dns-name-not-resolved}

  - name: denies a name that resolves outside the prefixes
    settings: {providerIpPrefixes: [10.0.0.0/8]}
    request: {<<: *n1, dnsNames: [n1.example.com]}
    expect: {decision: deny, reason: resolved-address-not-allowed, message: "fd00::5"}

  - name: denies an address that no name resolves to
    request: {<<: *n1, ipAddresses: [10.0.0.5, 10.0.0.6]}
    expect: {decision: deny, reason: ip-address-not-resolved, message: "10.0.0.6"}

  - name: approves an address within the prefixes when resolution is bypassed
    settings: {bypassDnsResolution: true, providerIpPrefixes: [10.0.0.0/8]}
    request: {<<: *n1, dnsNames: [n1.example.org]}
    expect: {decision: approve, reason: node-serving}

  - name: denies an address outside the prefixes when resolution is bypassed
    settings: {bypassDnsResolution: true, providerIpPrefixes: [10.0.0.0/8]}
    request: {<<: *n1, ipAddresses: [192.0.2.5]}
    expect: {decision: deny, reason: ip-address-not-allowed, message: "192.0.2.5"}

  - name: takes an IPv4-mapped address as IPv4
    settings: {providerIpPrefixes: [10.0.0.0/8]}
    request: {<<: *n1, ipAddresses: ["::ffff:10.0.0.5"]}
    expect: {decision: approve, reason: node-serving}

  - name: does not let an IPv4-mapped address in through an IPv6 prefix
    settings: {providerIpPrefixes: [10.0.0.0/8, "::/0"]}
    request: {<<: *n1, dnsNames: [], ipAddresses: ["::ffff:192.0.2.5"]}
    expect: {decision: deny, reason: ip-address-not-allowed}

  - name: approves the longest expiration
    request: {<<: *n1, expirationSeconds: 31708800}
    expect: {decision: approve, reason: node-serving}

  - name: denies a second more
    settings: {maxExpirationSec: 3600}
    request: {<<: *n1, expirationSeconds: 3601}
    expect: {decision: deny, reason: expiration-too-long}

  - name: waits for a Node that does not exist yet
    settings: {requireNodeAddresses: true}
    request: *n1
    expect: {decision: wait, reason: node-addresses-pending}

  - name: waits for a Node that has reported no address
    settings: {requireNodeAddresses: true}
    facts:
      - apiVersion: v1
        kind: Node
        metadata: {name: n1}
    request: *n1
    expect: {decision: wait, reason: node-addresses-pending}

  - name: approves once the Node has the addresses, however they are spelt
    settings: {requireNodeAddresses: true}
    facts:
      - apiVersion: v1
        kind: Node
        metadata: {name: n1}
        status:
          addresses:
            - {type: InternalDNS, address: "N1.Example.com."}
            - {type: InternalIP, address: "10.0.0.5"}
            - {type: InternalIP, address: "FD00:0:0::5"}
    request: {<<: *n1, dnsNames: [n1.example.com], ipAddresses: [10.0.0.5, "fd00::5"]}
    expect: {decision: approve, reason: node-serving}

  - name: denies an address that is not the Node's
    settings: {requireNodeAddresses: true}
    facts:
      - apiVersion: v1
        kind: Node
        metadata: {name: n1}
        status:
          addresses:
            - {type: Hostname, address: "n1"}
            - {type: InternalIP, address: "10.0.0.6"}
    request: *n1
    expect: {decision: deny, reason: not-a-node-address, message: "10.0.0.5"}

  - name: denies a name that is not the Node's
    settings: {requireNodeAddresses: true}
    facts:
      - apiVersion: v1
        kind: Node
        metadata: {name: n1}
        status:
          addresses:
            - {type: InternalIP, address: "10.0.0.5"}
    request: *n1
    expect: {decision: deny, reason: not-a-node-address, message: "`n1` is not"}

  - name: denies a wildcard whatever is bypassed
    settings: &unchecked {bypassHostnameCheck: true, bypassDnsResolution: true}
    request: {<<: *n1, dnsNames: ["*.default.svc"]}
    expect: {decision: deny, reason: dns-name-malformed}

  - name: denies a wildcard under the node's own name
    settings: *unchecked
    request: {<<: *n1, dnsNames: ["n1.*.example.com"]}
    expect: {decision: deny, reason: dns-name-malformed}

  - name: denies a name with a space in it
    settings: *unchecked
    request: {<<: *n1, dnsNames: ["kubernetes.default "]}
    expect: {decision: deny, reason: dns-name-malformed}

  - name: denies the short name of the API server
    settings: *unchecked
    request: {<<: *n1, dnsNames: [Kubernetes.]}
    expect: {decision: deny, reason: api-server-name}

  - name: denies the API server's name in any cluster domain
    settings: *unchecked
    request: {<<: *n1, dnsNames: [KUBERNETES.default.svc.edge.example.]}
    expect: {decision: deny, reason: api-server-name}

  - name: approves a name that only begins like the API server's
    settings: *unchecked
    request: {<<: *n1, dnsNames: [kubernetes.example.com]}
    expect: {decision: approve, reason: node-serving}

  - name: denies kubeadm's address for the API server's Service
    settings: *unchecked
    request: {<<: *n1, ipAddresses: ["::ffff:10.96.0.1"]}
    expect: {decision: deny, reason: api-server-name}

  - name: denies the address to which the API server's Service resolves
    facts:
      - apiVersion: plimsoll.dev/v1alpha1
        kind: DNSAnswers
        metadata: {name: service}
        answers: {kubernetes.default.svc: [172.20.0.1]}
    request: {<<: *n1, dnsNames: [], ipAddresses: [172.20.0.1]}
    expect: {decision: deny, reason: api-server-name, message: "172.20.0.1"}

  - name: denies a name that the settings give the API server
    settings: {<<: *unchecked, apiServerNames: [API.example.com.]}
    request: {<<: *n1, dnsNames: [api.example.com]}
    expect: {decision: deny, reason: api-server-name}

  - name: denies an address in a prefix that the settings give the API server
    settings: {<<: *unchecked, apiServerNames: [10.43.0.0/16]}
    request: {<<: *n1, ipAddresses: [10.43.0.1]}
    expect: {decision: deny, reason: api-server-name}

  - name: denies another Node's name under any domain
    settings: *unchecked
    facts: &nodes
      - apiVersion: v1
        kind: Node
        metadata: {name: n1}
        status: {addresses: [{type: InternalIP, address: 10.0.0.5}]}
      - apiVersion: v1
        kind: Node
        metadata: {name: n1.west}
      - apiVersion: v1
        kind: Node
        metadata: {name: n2}
        status:
          addresses:
            - {type: InternalDNS, address: Host-7.Example.com.}
            - {type: InternalIP, address: "FD00:0:0::6"}
            - {type: ExternalIP, address: 192.0.2.1}
    request: {<<: *n1, dnsNames: [N2.example.org]}
    expect: {decision: deny, reason: another-nodes-name, message: "`n2`"}

  - name: denies a name that a Node with a longer name owns
    settings: {bypassDnsResolution: true}
    facts: *nodes
    request: {<<: *n1, dnsNames: [n1.west.example.com]}
    expect: {decision: deny, reason: another-nodes-name, message: "`n1.west`"}

  - name: approves the name of the Node with the longer name
    settings: *unchecked
    facts: *nodes
    request: {<<: *n1, username: "system:node:n1.west", subject: {commonName: "system:node:n1.west", organizations: [system:nodes]}, dnsNames: [n1.west], ipAddresses: []}
    expect: {decision: approve, reason: node-serving}

  - name: approves what only the node itself reports
    settings: *unchecked
    facts: *nodes
    request: {<<: *n1, dnsNames: [n1.east.example.com]}
    expect: {decision: approve, reason: node-serving}

  - name: waits while another Node reports the name
    settings: *unchecked
    facts: *nodes
    request: {<<: *n1, dnsNames: [host-7.example.com]}
    expect: {decision: wait, reason: reported-by-another-node, message: "node `n2`"}

  - name: waits while another Node reports the address
    facts: *nodes
    request: {<<: *n1, dnsNames: [], ipAddresses: ["fd00::6"]}
    expect: {decision: wait, reason: reported-by-another-node}

  - name: approves an address that nodes share
    settings: {<<: *unchecked, sharedAddresses: [192.0.2.0/24]}
    facts: *nodes
    request: {<<: *n1, ipAddresses: [192.0.2.1]}
    expect: {decision: approve, reason: node-serving}

  - name: denies another Node's name even if every address is shared
    settings: {<<: *unchecked, sharedAddresses: ["*"]}
    facts: *nodes
    request: {<<: *n1, dnsNames: [n2]}
    expect: {decision: deny, reason: another-nodes-name}
