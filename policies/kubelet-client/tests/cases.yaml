format: 1
facts:
  - &token
    apiVersion: v1
    kind: Secret
    metadata: &tokenName {name: bootstrap-token-abcdef, namespace: kube-system}
    type: bootstrap.kubernetes.io/token
    stringData: &tokenData
      token-id: abcdef
      token-secret: 0123456789abcdef
      usage-bootstrap-authentication: "true"
      auth-extra-groups: system:bootstrappers:aks-flex-node
  - &store
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: aks-flex-machines, namespace: kube-system}
    data:
      n1.json: '{"properties": {"eTag": "1", "kubernetes": {"maxPods": 110, "nodeTaints": null}}}'
  - &machine
    apiVersion: cluster.x-k8s.io/v1beta2
    kind: Machine
    metadata: {name: m1, namespace: fleet}
cases:
  - name: approves a first certificate for a known Machine
    request: &first
      username: system:bootstrap:abcdef
      groups: [system:bootstrappers]
      subject: {commonName: "system:node:n1", organizations: [system:nodes]}
      usages: [digital signature, client auth]
    expect: {decision: approve, reason: node-bootstrap}

  - name: approves a renewal by a node that has no Machine
    facts:
      - {<<: *store, data: {}}
      - apiVersion: v1
        kind: Node
        metadata: {name: n1}
    request: &renewal
      <<: *first
      username: system:node:n1
      groups: [system:nodes]
    expect: {decision: approve, reason: node-renewal}

  - name: ignores an unparsable request
    request: {<<: *first, pem: nonsense}
    expect: {decision: ignore, reason: unparsable-request}

  - name: denies a bad signature
    request: {<<: *first, signatureValid: false}
    expect: {decision: deny, reason: bad-signature}

  - name: denies a common name that is no node
    request: {<<: *first, subject: {commonName: "admin", organizations: [system:nodes]}}
    expect: {decision: deny, reason: common-name-not-a-node}

  - name: denies another spelling of a node's name
    request: {<<: *first, subject: {commonName: "system:node:N1.", organizations: [system:nodes]}}
    expect: {decision: deny, reason: node-name-invalid}

  - name: denies a wildcard for a node's name
    request: {<<: *first, subject: {commonName: "system:node:*", organizations: [system:nodes]}}
    expect: {decision: deny, reason: node-name-invalid}

  - name: denies a second organization
    request:
      <<: *renewal
      subject: {commonName: "system:node:n1", organizations: [system:nodes, system:masters]}
    expect: {decision: deny, reason: wrong-organizations}

  - name: denies dnsNames
    request: {<<: *first, dnsNames: [n1]}
    expect: {decision: deny, reason: names-not-allowed}

  - name: denies ipAddresses
    request: {<<: *first, ipAddresses: [10.0.0.5]}
    expect: {decision: deny, reason: names-not-allowed}

  - name: denies emailAddresses
    request: {<<: *first, emailAddresses: [n1@example.com]}
    expect: {decision: deny, reason: names-not-allowed}

  - name: denies uris
    request: {<<: *first, uris: ["spiffe://example.com/n1"]}
    expect: {decision: deny, reason: names-not-allowed}

  - name: approves key encipherment
    request: {<<: *first, usages: [digital signature, key encipherment, client auth]}
    expect: {decision: approve, reason: node-bootstrap}

  - name: denies server auth
    request: {<<: *first, usages: [digital signature, client auth, server auth]}
    expect: {decision: deny, reason: wrong-usages}

  - name: approves the longest expiration
    request: {<<: *first, expirationSeconds: 31708800}
    expect: {decision: approve, reason: node-bootstrap}

  - name: denies a second more
    request: {<<: *first, expirationSeconds: 31708801}
    expect: {decision: deny, reason: expiration-too-long}

  - name: denies a node that asks for another's certificate
    request: {<<: *renewal, username: system:node:n2}
    expect: {decision: deny, reason: renewal-by-another-node}

  - name: denies a renewal from outside the group of nodes
    request: {<<: *renewal, groups: [system:bootstrappers]}
    expect: {decision: deny, reason: requester-not-allowed}

  - name: denies a first certificate from outside the bootstrap groups
    request: {<<: *first, username: admin, groups: [ops]}
    expect: {decision: deny, reason: requester-not-allowed}

  - name: approves a bootstrapper that is not a token
    settings: {bootstrapGroups: [system:serviceaccounts:fleet]}
    request:
      <<: *first
      username: system:serviceaccount:fleet:joiner
      groups: [system:serviceaccounts:fleet]
    expect: {decision: approve, reason: node-bootstrap}

  - name: approves a first certificate that RBAC permits
    settings: {requireAccessReview: true}
    facts:
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRoleBinding
        metadata: {name: approve}
        subjects: [{kind: Group, name: system:bootstrappers}]
        roleRef: {kind: ClusterRole, name: system:certificates.k8s.io:certificatesigningrequests:nodeclient}
    request: *first
    expect: {decision: approve, reason: node-bootstrap}

  - name: approves a renewal that RBAC permits
    settings: {requireAccessReview: true}
    facts:
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRoleBinding
        metadata: {name: approve}
        subjects: [{kind: Group, name: system:nodes}]
        roleRef: {kind: ClusterRole, name: system:certificates.k8s.io:certificatesigningrequests:selfnodeclient}
    request: *renewal
    expect: {decision: approve, reason: node-renewal}

  - name: waits while RBAC permits only renewals
    settings: {requireAccessReview: true}
    facts:
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRoleBinding
        metadata: {name: approve}
        subjects: [{kind: Group, name: system:bootstrappers}]
        roleRef: {kind: ClusterRole, name: system:certificates.k8s.io:certificatesigningrequests:selfnodeclient}
    request: *first
    expect: {decision: wait, reason: not-authorized, message: "/nodeclient"}

  - name: approves a token that is tied to the node
    settings: {tokenNodeBinding: required}
    facts:
      - <<: *token
        metadata: {<<: *tokenName, annotations: {plimsoll.dev/node: n1}}
    request: *first
    expect: {decision: approve, reason: node-bootstrap}

  - name: denies a token that is tied to another node
    facts:
      - <<: *token
        metadata: {<<: *tokenName, annotations: {plimsoll.dev/node: n2}}
    request: *first
    expect: {decision: deny, reason: token-for-another-node, message: "`n2`"}

  - name: denies a token that is tied to no node, if it must be
    settings: {tokenNodeBinding: required}
    request: *first
    expect: {decision: deny, reason: token-not-tied-to-node}

  - name: overlooks the tie if told to
    settings: {tokenNodeBinding: ignored}
    facts:
      - <<: *token
        metadata: {<<: *tokenName, annotations: {plimsoll.dev/node: n2}}
    request: *first
    expect: {decision: approve, reason: node-bootstrap}

  - name: waits for a Machine that is not there yet
    facts:
      - {<<: *store, data: {}}
    request: *first
    expect: {decision: wait, reason: machine-not-found}

  - name: waits while the store is missing
    settings: {machineConfigMapName: gone}
    request: *first
    expect: {decision: wait, reason: machine-not-found}

  - name: finds a Machine under its bare name
    facts:
      - {<<: *store, data: {n1: "{}"}}
    request: *first
    expect: {decision: approve, reason: node-bootstrap}

  - name: finds a Machine in a labelled ConfigMap
    facts:
      - {<<: *store, data: {}}
      - <<: *store
        metadata: {name: more, namespace: kube-system, labels: {plimsoll.dev/machines: "true"}}
    request: *first
    expect: {decision: approve, reason: node-bootstrap}

  - name: finds a Machine when there are only labelled ConfigMaps
    settings: {machineConfigMapName: gone}
    facts:
      - <<: *store
        metadata: {name: more, namespace: kube-system, labels: {plimsoll.dev/machines: "true"}}
    request: *first
    expect: {decision: approve, reason: node-bootstrap}

  - name: takes no Machine from an unlabelled ConfigMap
    facts:
      - {<<: *store, data: {}}
      - <<: *store
        metadata: {name: more, namespace: kube-system, labels: {}}
    request: *first
    expect: {decision: wait, reason: machine-not-found}

  - name: waits on an entry that is not JSON, without trying the other key
    facts:
      - {<<: *store, data: {n1.json: "{", n1: "{}"}}
    request: *first
    expect: {decision: wait, reason: machine-malformed}

  - name: waits on an entry that is not an object
    facts:
      - {<<: *store, data: {n1.json: "[]"}}
    request: *first
    expect: {decision: wait, reason: machine-malformed}

  - name: waits on an entry whose properties are not an object
    facts:
      - {<<: *store, data: {n1.json: '{"properties": 1}'}}
    request: *first
    expect: {decision: wait, reason: machine-malformed}

  - name: waits on an entry with a field of the wrong type
    facts:
      - {<<: *store, data: {n1.json: '{"properties": {"kubernetes": {"maxPods": "110"}}}'}}
    request: *first
    expect: {decision: wait, reason: machine-malformed}

  - name: does not let a token take the place of a node that has joined
    facts:
      - apiVersion: v1
        kind: Node
        metadata: {name: n1}
    request: *first
    expect: {decision: wait, reason: node-exists}

  - name: lets it if told to
    settings: {allowExistingNode: true}
    facts:
      - apiVersion: v1
        kind: Node
        metadata: {name: n1}
    request: *first
    expect: {decision: approve, reason: node-bootstrap}

  - name: waits until a Cluster API Machine is linked, whatever the ConfigMap holds
    settings: {machineSource: clusterApi}
    request: *first
    expect: {decision: wait, reason: machine-not-found}

  - name: approves once a Cluster API Machine is linked
    settings: {machineSource: clusterApi}
    facts:
      - <<: *machine
        metadata: {name: m1, namespace: fleet}
        status: {nodeRef: {name: n1}}
    request: *first
    expect: {decision: approve, reason: node-bootstrap}

  - name: approves a Cluster API Machine of the node's name
    settings: {machineSource: clusterApi}
    facts:
      - <<: *machine
        metadata: {name: n1, namespace: fleet}
    request: *first
    expect: {decision: approve, reason: node-bootstrap}

  - name: matches a host name with capitals and a final dot
    settings: {machineSource: clusterApi}
    facts:
      - <<: *machine
        metadata: {name: m1, namespace: fleet}
        status: {addresses: [{type: InternalDNS, address: N1.Example.com.}]}
    request:
      <<: *first
      subject: {commonName: "system:node:n1.example.com", organizations: [system:nodes]}
    expect: {decision: approve, reason: node-bootstrap}

  - name: does not match an external name
    settings: {machineSource: clusterApi}
    facts:
      - <<: *machine
        metadata: {name: m1, namespace: fleet}
        status: {addresses: [{type: ExternalDNS, address: n1}]}
    request: *first
    expect: {decision: wait, reason: machine-not-found}

  - name: does not match a Machine that has another node
    settings: {machineSource: clusterApi}
    facts:
      - <<: *machine
        metadata: {name: n1, namespace: fleet}
        status: {nodeRef: {name: n2}}
    request: *first
    expect: {decision: wait, reason: machine-not-found}

  - name: does not match a Machine that is being deleted
    settings: {machineSource: clusterApi}
    facts:
      - <<: *machine
        metadata: {name: n1, namespace: fleet, deletionTimestamp: "2029-01-01T00:00:00Z"}
    request: *first
    expect: {decision: wait, reason: machine-not-found}

  - name: matches a Machine of the named cluster
    settings: {machineSource: clusterApi, clusterApiClusterName: east, clusterApiNamespace: fleet}
    facts:
      - <<: *machine
        metadata: {name: n1, namespace: fleet, labels: {cluster.x-k8s.io/cluster-name: east}}
    request: *first
    expect: {decision: approve, reason: node-bootstrap}

  - name: does not match a Machine of another cluster
    settings: {machineSource: clusterApi, clusterApiClusterName: east}
    facts:
      - <<: *machine
        metadata: {name: n1, namespace: fleet, labels: {cluster.x-k8s.io/cluster-name: west}}
    request: *first
    expect: {decision: wait, reason: machine-not-found}

  - name: does not match a Machine in another namespace
    settings: {machineSource: clusterApi, clusterApiNamespace: other}
    facts:
      - <<: *machine
        metadata: {name: n1, namespace: fleet}
    request: *first
    expect: {decision: wait, reason: machine-not-found}
