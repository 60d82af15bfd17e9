name: pod-security
version: 1.0.0
kind: admission
# The policies use `flatten` and literals of mixed types, which an API server would refuse.
portable: false
