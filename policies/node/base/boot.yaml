# What cloud-init's Jinja can refer to. A tag that has none of these variables stays text.
format: 1
types:
  InstanceData:
    fields:
      <<: &standard
        availability_zone: any
        cloud_id: any
        cloud_name: any
        distro: any
        distro_release: any
        distro_version: any
        instance_id: any
        kernel_release: any
        local_hostname: any
        machine: any
        platform: any
        public_ssh_keys: any
        python_version: any
        region: any
        subplatform: any
        system_platform: any
        variant: any
      ds: Datasource
      merged_cfg: any
      merged_system_cfg: any
      sys_info: any
      v1: StandardInstanceData
  StandardInstanceData:
    fields: *standard

  # Each datasource has keys of its own, so an unknown one is refused only if it looks misspelt.
  Datasource:
    open: true
    fields: {dynamic: any, ec2_metadata: any, meta_data: DatasourceMetadata, network_json: any}
  DatasourceMetadata:
    open: true
    fields:
      ami_id: any
      availability_zone: any
      hostname: any
      imds: any
      instance_id: any
      instance_type: any
      ipv6: any
      launch_index: any
      local_hostname: any
      local_ipv4: any
      local_ipv6: any
      mac: any
      meta: any
      name: any
      network: any
      placement: any
      project_id: any
      public_hostname: any
      public_ipv4: any
      public_keys: any
      region: any
      tags: any
      uuid: any
      zone: any

  JinjaFilter:
    enum: [abs, attr, batch, capitalize, center, count, d, default, dictsort, e, escape, filesizeformat,
      first, float, forceescape, format, groupby, indent, int, items, join, last, length, list, lower, map,
      max, min, pprint, random, reject, rejectattr, replace, reverse, round, safe, select, selectattr,
      slice, sort, string, striptags, sum, title, tojson, trim, truncate, unique, upper, urlencode, urlize,
      wordcount, wordwrap, xmlattr]
