# Each DNS name must match this. It is not anchored: write `^` and `$`.
providerRegex: .*
# Each address, asked for or resolved, must be in one of these.
providerIpPrefixes: [0.0.0.0/0, "::/0"]
# 367 days, which is also the most that can be set.
maxExpirationSec: 31708800
# How many DNS names a request may have.
allowedDnsNames: 1
# Do not require that DNS names resolve, and to the addresses in the request.
bypassDnsResolution: false
# Do not require that each DNS name is the node's name, or starts with it and a dot.
bypassHostnameCheck: false
# Ignore requests from others than nodes, instead of denying them.
ignoreNonSystemNode: false
# Ignore whatever would be denied, which leaves it to other approvers.
skipDenyStep: false
# Require each name and address to be in the Node's `status.addresses`.
requireNodeAddresses: false
# Names, addresses and prefixes of the API server, which no node gets. The names of its Service
# are always refused, and so is the Service's address unless DNS is bypassed. The default is
# kubeadm's address for that Service.
apiServerNames: [10.96.0.1]
# Names, addresses and prefixes that several Nodes may report, such as a NAT gateway's. `*` is all.
sharedAddresses: []
