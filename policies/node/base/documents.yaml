# The documents that hold little but a kubelet's settings.
format: 1
documents:
  kubelet:
    apiVersions: [kubelet.config.k8s.io/v1beta1]
    kinds: [KubeletConfiguration]
    type: KubeletConfiguration
    kubelets:
      - config: ""

  # A text file of flags, and an environment file.
  flags:
    kinds: [KubeletFlags]
    arguments: line
    kubelets:
      - flags: flags
  environment:
    kinds: [Environment]
    version: KUBERNETES_VERSION
    arguments: line
    kubelets:
      - at: ""
