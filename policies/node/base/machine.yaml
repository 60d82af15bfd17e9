# What bootstrap data can set up on a machine, in the form of Cluster API's KubeadmConfig.
format: 1
types:
  MachineSetup:
    fields:
      bootCommands: secret list
      clusterConfiguration: any
      diskSetup: DiskSetup
      files: MachineFile list
      format: bootstrapFormat
      ignition: IgnitionSetup
      initConfiguration: any
      joinConfiguration: any
      mounts: MountEntry list
      ntp: TimeSetup
      postKubeadmCommands: secret list
      preKubeadmCommands: secret list
      useExperimentalRetryJoin: noRetry
      users: MachineUser list
      verbosity: count
  bootstrapFormat:
    enum: [cloud-config, ignition]
  noRetry:
    scalar: boolean
    check: "!self"
    expected: "`false` or absent, since Cluster API has removed that script"

  MachineFile:
    fields:
      append: boolean
      content: secret
      contentFormat: contentFormat
      contentFrom: SecretSource
      encoding: string
      owner: string
      path: string
      permissions: string
    required: [path]
  contentFormat:
    enum: [Raw, Template]
  SecretSource:
    fields: {secret: SecretKey}
  SecretKey:
    fields: {key: string, name: string}
    required: [key, name]

  MachineUser:
    fields:
      gecos: oneLine
      groups: oneLine
      homeDir: oneLine
      inactive: boolean
      lockPassword: boolean
      name: oneLine
      passwd: secret
      passwdFrom: SecretSource
      primaryGroup: oneLine
      shell: oneLine
      sshAuthorizedKeys: secret list
      sudo: string
    required: [name]
  oneLine:
    check: "!self.matches('[[:cntrl:]]')"
    expected: one line of text
  TimeSetup:
    fields: {enabled: boolean, servers: oneLine list}

  DiskSetup:
    fields: {filesystems: DiskFilesystem list, partitions: DiskPartitions list}
  DiskPartitions:
    fields: {device: oneLine, diskLayout: DiskShare list, layout: boolean, overwrite: boolean, tableType: tableType}
    required: [device]
  DiskShare:
    fields: {partitionType: oneLine, percentage: diskPercentage}
    required: [percentage]
  diskPercentage: {scalar: integer, min: 1, max: 100}
  tableType:
    enum: [gpt, mbr]
  DiskFilesystem:
    fields:
      device: oneLine
      extraOpts: string list
      filesystem: oneLine
      label: oneLine
      overwrite: boolean
      partition: oneLine
      replaceFS: oneLine
    required: [device, filesystem]
  MountEntry: {items: oneLine}

  IgnitionSetup:
    fields: {containerLinuxConfig: AdditionalIgnition}
  AdditionalIgnition:
    fields: {additionalConfig: secret, strict: boolean}

  # The part of a Container Linux Config that has an equivalent in Ignition 3.
  ContainerLinuxConfig:
    fields:
      ignition: LinuxIgnition
      locksmith: LinuxLocksmith
      networkd: LinuxUnits
      passwd: LinuxAccounts
      storage: LinuxStorage
      systemd: LinuxUnits
      update: LinuxUpdate
  LinuxIgnition:
    fields: {config: LinuxConfigs, security: LinuxSecurity, timeouts: LinuxTimeouts}
  LinuxConfigs:
    fields: {append: LinuxSource list, replace: LinuxSource}
  LinuxSecurity:
    fields: {tls: LinuxAuthorities}
  LinuxAuthorities:
    fields: {certificate_authorities: LinuxSource list}
  LinuxTimeouts:
    fields: {http_response_headers: count, http_total: count}
  LinuxSource:
    fields: {source: secret, verification: LinuxVerification}
    required: [source]
  LinuxVerification:
    fields: {hash: any}
  LinuxLocksmith:
    fields: {group: string, reboot_strategy: any, window_length: string, window_start: string}
  LinuxUpdate:
    fields: {group: string, server: string}

  LinuxUnits:
    fields: {units: LinuxUnit list}
  LinuxUnit:
    fields: {contents: secret, dropins: LinuxDropin list, enable: boolean, enabled: boolean, mask: boolean, name: unitName}
    required: [name]
  LinuxDropin:
    fields: {contents: secret, name: dropinName}
    required: [name]
  unitName:
    check: self.matches(r'^[^/]+\.[a-z]+$')
    expected: a unit's name with its type, such as `a.service`
  dropinName:
    check: self.matches(r'^[^/]+\.conf$')
    expected: a name that ends in `.conf`

  LinuxAccounts:
    fields: {groups: LinuxGroup list, users: LinuxUser list}
  LinuxGroup:
    fields: {gid: count, name: string, password_hash: secret, system: boolean}
    required: [name]
  LinuxUser:
    fields:
      gecos: string
      groups: string list
      home_dir: string
      name: string
      no_create_home: boolean
      no_log_init: boolean
      no_user_group: boolean
      password_hash: secret
      primary_group: string
      shell: string
      ssh_authorized_keys: secret list
      system: boolean
      uid: count
    required: [name]

  LinuxStorage:
    fields:
      directories: LinuxDirectory list
      disks: LinuxDisk list
      files: LinuxFile list
      filesystems: LinuxFilesystem list
      links: LinuxLink list
      raid: LinuxRaid list
  LinuxDirectory:
    fields:
      <<: &entry {filesystem: string, group: LinuxOwner, overwrite: boolean, path: linuxPath, user: LinuxOwner}
      mode: linuxMode
    required: [path]
  LinuxFile:
    fields: {<<: *entry, append: boolean, contents: LinuxContents, mode: linuxMode}
    required: [path]
  LinuxLink:
    fields: {<<: *entry, hard: boolean, target: string}
    required: [path, target]
  linuxPath:
    check: self.startsWith('/')
    expected: an absolute path
  linuxMode:
    scalar: integer
    min: 0
    max: 511
    expected: a mode from `0000` to `0777`, since Ignition 3.4 sets no other bits
  LinuxOwner:
    fields: {id: count, name: string}
  LinuxContents:
    fields: {inline: secret, remote: LinuxRemote}
  LinuxRemote:
    fields: {compression: string, url: secret, verification: LinuxVerification}
  LinuxDisk:
    fields: {device: linuxPath, partitions: LinuxPartition list, wipe_table: boolean}
    required: [device]
  LinuxPartition:
    fields: {guid: string, label: string, number: count, size: any, start: any, type_guid: string}
  LinuxFilesystem:
    fields: {mount: LinuxFormat, name: string}
    required: [mount]
  LinuxFormat:
    fields: {device: linuxPath, format: string, label: string, options: string list, uuid: string, wipe_filesystem: boolean}
    required: [device, format]
  LinuxRaid:
    fields: {devices: string list, level: string, name: string, options: string list, spares: count}
    required: [devices, level, name]
