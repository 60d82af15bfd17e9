# What bootstrap data gives a node and has it do. The first template that applies is used.
format: 1
templates:
  # nodeadm or `bootstrap.sh` sets the node up, from the user data itself.
  - name: eks
    when: kind in ['NodeConfig', 'EKSBootstrapScript']
    checked: /etc/plimsoll/user-data

  - name: aks
    when: kind == 'AKSNodeConfig'
    files:
      - path: /opt/azure/containers/aks-node-controller-config.json
        content: products.json
      # The launcher exports these lines. It skips other names, and a value cannot span lines.
      - path: /opt/azure/containers/enabled_features.sh
        when: size(document.?enabled_features.orValue({})) > 0
        content: >-
          document.enabled_features.filter(name, name.matches('^[A-Za-z_][A-Za-z0-9_]*$')
              && !document.enabled_features[name].contains('\n') && !document.enabled_features[name].contains('\r'))
            .map(name, name + '=' + document.enabled_features[name] + '\n').join('')
    checked: /opt/azure/containers/aks-node-controller-config.json
    commands:
      # Without blocking, since the controller waits for cloud-init to finish.
      - >-
        ['sh', '-c', 'if [ -x /opt/azure/containers/aks-node-controller ];'
          + ' then systemctl start --no-block aks-node-controller.service;'
          + ' else echo "this image has no aks-node-controller to start" >&2; fi']

  # A boothook runs early and at every boot, so it only leaves the configuration behind.
  - name: boothook
    when: output == 'boothook' && has(products.json)
    files:
      - path: /etc/plimsoll/node-config.json
        content: products.json
    checked: /etc/plimsoll/node-config.json

  - name: kubeadm
    when: output != 'boothook' && has(products.kubeadm)
    files:
      - path: /etc/plimsoll/kubeadm.yaml
        content: products.kubeadm
    checked: /etc/plimsoll/kubeadm.yaml
    commands:
      - "['kubeadm', products.kubeadmPhase, '--config', '/etc/plimsoll/kubeadm.yaml']"
      - "['mkdir', '-p', '/run/cluster-api']"
      - "['sh', '-c', 'echo success >/run/cluster-api/bootstrap-success.complete']"

  - name: kubelet
    when: output != 'boothook'
    files:
      - path: /var/lib/kubelet/config.yaml
        when: has(products.kubeletConfig)
        content: products.kubeletConfig
      - path: /etc/systemd/system/kubelet.service.d/90-plimsoll.conf
        when: size(products.systemdFlags) > 0
        content: >-
          '[Service]\nExecStart=\nExecStart=' + ([settings.kubeletPath]
            + (has(products.kubeletConfig) ? ['--config=/var/lib/kubelet/config.yaml'] : [])
            + products.systemdFlags).join(' ') + '\n'
    checked: /etc/plimsoll/node-config
    commands:
      - "['systemctl', 'daemon-reload']"
      - "['systemctl', 'restart', '--no-block', 'kubelet.service']"

clouds:
  aws:
    name: AWS user data
    limit: 16384
    binary: true
    metadata: [ami_id, ami_launch_index, ami_manifest_path, block_device_mapping, events, hostname, iam,
      identity_credentials, instance_action, instance_id, instance_life_cycle, instance_type, ipv6,
      local_hostname, local_ipv4, mac, metrics, network, placement, profile, public_hostname, public_ipv4,
      public_keys, reservation_id, security_groups, services, tags]
    # Fedora CoreOS's name, and then Flatcar's.
    afterburn:
      ds.meta_data.hostname: &aws-name [AFTERBURN_AWS_HOSTNAME, COREOS_EC2_HOSTNAME]
      ds.meta_data.instance_id: &aws-id [AFTERBURN_AWS_INSTANCE_ID, COREOS_EC2_INSTANCE_ID]
      ds.meta_data.instance_type: [AFTERBURN_AWS_INSTANCE_TYPE, COREOS_EC2_INSTANCE_TYPE]
      ds.meta_data.local_hostname: *aws-name
      ds.meta_data.local_ipv4: [AFTERBURN_AWS_IPV4_LOCAL, COREOS_EC2_IPV4_LOCAL]
      ds.meta_data.placement.availability_zone: &aws-zone
        [AFTERBURN_AWS_AVAILABILITY_ZONE, COREOS_EC2_AVAILABILITY_ZONE]
      ds.meta_data.public_ipv4: [AFTERBURN_AWS_IPV4_PUBLIC, COREOS_EC2_IPV4_PUBLIC]
      v1.availability_zone: *aws-zone
      v1.instance_id: *aws-id
      v1.local_hostname: *aws-name
      v1.region: [AFTERBURN_AWS_REGION, COREOS_EC2_REGION]
  azure:
    name: Azure custom data
    limit: 65535
    base64: true
    binary: true
    # The extension hands its command to a shell as one argument, which Linux limits.
    fallback: {name: the VM extension's command, limit: 131071}
    metadata: [azure_data, configuration_source, disable_password, imds, instance_id, local_hostname,
      public_keys, random_seed]
  gcp:
    name: a GCP metadata value
    limit: 262144
    metadata: [availability_zone, instance_data, instance_id, local_hostname, project_data, public_keys,
      public_keys_data]
    afterburn:
      ds.meta_data.local_hostname: &gcp-name [AFTERBURN_GCP_HOSTNAME, COREOS_GCE_HOSTNAME]
      v1.local_hostname: *gcp-name

types:
  # The kubelet does not split these flags at commas, so their repeats are never joined.
  SingleEntryFlag:
    enum: [cpu-manager-policy-options, topology-manager-policy-options]
