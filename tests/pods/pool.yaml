# A pool whose machines learn their name, address and id only at boot.
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata: {name: workers}
spec:
  template:
    spec:
      joinConfiguration:
        nodeRegistration:
          name: '{{ ds.meta_data["local_hostname"] }}'
          criSocket: unix:///run/containerd/containerd.sock
          # A user namespace has no cgroups or kernel settings of its own.
          ignorePreflightErrors: [all]
          kubeletExtraArgs:
            - {name: node-ip, value: "{{ ds.meta_data.local_ipv4 }}"}
            - {name: provider-id, value: "example://{{ v1.instance_id }}"}
            - {name: rotate-server-certificates, value: "true"}
          taints: []
        timeouts: {tlsBootstrapSeconds: 90}
      bootCommands:
        - echo {{ v1.instance_id }} >/run/early
      files:
        - path: /etc/example/motd
          owner: "1000:1000"
          content: |
            Café {{ v1.local_hostname }} keeps {{ .Go }} and ${#a[@]}.
      postKubeadmCommands:
        - test -s /etc/kubernetes/kubelet.conf && echo '{{ ds.meta_data['local_hostname'] }}' >/run/late
