# What to do about an unknown flag, field or gate: `warn`, `refuse`, or `auto` to refuse those that stop a program.
unknown: auto

# What `render` produces when it is given no `--format`. Of several, `boothook` wins.
formats: []

# The kubelet on a node that is set up without kubeadm.
kubeletPath: /usr/bin/kubelet

# The most Pods that a node may be set up for.
podLimit: 110
