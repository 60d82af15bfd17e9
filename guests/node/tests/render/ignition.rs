//! Ignition's way to boot-time values, and Container Linux Config.

use std::process::{Command, Output};

use serde_json::{Value, json};

use crate::machine::*;

/// Runs the config's script on a machine called `vm-7.example`, whose kubeadm prints its file.
fn boot(config: &Value, afterburn: &[(&str, &str)]) -> Output {
    let setup = r#"
        mount -t tmpfs none /etc; mount -t tmpfs none /run; mount -t tmpfs none /tmp
        echo vm-7.example >/proc/sys/kernel/hostname || hostname vm-7.example
        while [ $# -gt 0 ]; do mkdir -p "${1%/*}"; printf %s "$2" >"$1"; shift 2; done
        printf '#!/bin/sh\ncat "$3"' >/run/kubeadm; chmod +x /run/kubeadm
        PATH=/run:/usr/bin:/bin exec sh /etc/plimsoll/bootstrap.sh"#;
    let mut command = Command::new("unshare");
    command.args(["-Urmnu", "sh", "-ec", setup, "sh"]).envs(afterburn.iter().copied());
    for file in config["storage"]["files"].as_array().unwrap() {
        let path = file["path"].as_str().unwrap();
        assert!(path.starts_with("/etc/"));
        command.args([path, &ignition_file(config, path)]);
    }
    command.output().unwrap()
}

#[track_caller]
fn printed(config: &Value, afterburn: &[(&str, &str)]) -> Value {
    let output = boot(config, afterburn);
    assert!(output.status.success(), "{output:?}");
    yaml(&json!(String::from_utf8(output.stdout).unwrap()))
}

fn additional(text: &str) -> Job {
    Job::spec(json!({"ignition": {"containerLinuxConfig": {"additionalConfig": text}}}))
}

#[test]
fn the_host_name_is_filled_into_settings_files_and_commands() {
    let job = Job::spec(json!({
        "joinConfiguration": {"nodeRegistration": {"name": HOST_NAME}},
        "files": [{"path": "/etc/a", "content": "file: {{ v1.local_hostname }} {{ .Go }}\n"}],
        "preKubeadmCommands": ["cat /etc/a; echo 'command: {{ local_hostname }}'"],
    }));
    let all = printed(&job.ignition(), &[]);
    assert_eq!(all["nodeRegistration"]["name"], "vm-7.example");
    assert_eq!([&all["file"], &all["command"]], ["vm-7 {{ .Go }}", "vm-7"]);
    assert!(job.warnings("ignition").contains("is taken to be the machine's host name"));
}

#[test]
fn a_clouds_values_come_from_afterburn_or_stop_the_node() {
    let job = Job::named("{{ ds.meta_data.instance_id }}");
    job.is_refused("ignition", "for which Ignition has no equivalent");
    let config = job.on("aws").ignition();
    for name in ["COREOS_EC2_INSTANCE_ID", "AFTERBURN_AWS_INSTANCE_ID"] {
        assert_eq!(printed(&config, &[(name, "i-7")])["nodeRegistration"]["name"], "i-7");
    }
    let unit = config["systemd"]["units"][0]["contents"].as_str().unwrap();
    assert!(
        unit.contains("EnvironmentFile=-/run/metadata/flatcar\n")
            && unit.contains(" afterburn.service")
    );
    for value in ["", "a' b"] {
        let output = boot(&config, &[("COREOS_EC2_INSTANCE_ID", value)]);
        assert!(!output.status.success() && output.stdout.is_empty());
        assert!(
            String::from_utf8_lossy(&output.stderr)
                .contains("no usable value for ds.meta_data.instance_id")
        );
    }
    for text in [
        "{{ v1.local_hostname | upper }}",
        "{{ v1.local_hostname[0] }}",
        "{% if v1.region %}a{% endif %}",
    ] {
        Job::named(text).on("aws").is_refused("ignition", "no equivalent");
    }
}

#[test]
fn afterburns_variables_are_filled_in_after_the_users_commands() {
    let shorten = "export COREOS_EC2_HOSTNAME=${COREOS_EC2_HOSTNAME%%.*}";
    let join = json!({"nodeRegistration": {"name": "${COREOS_EC2_HOSTNAME}"}});
    let config =
        Job::spec(json!({"joinConfiguration": join, "preKubeadmCommands": [shorten]})).ignition();
    assert_eq!(
        printed(&config, &[("COREOS_EC2_HOSTNAME", "a.b")])["nodeRegistration"]["name"],
        "a"
    );
    assert!(!boot(&config, &[]).status.success());
    Job::named("${COREOS_EC2_HOSTNAME%%.*}").is_refused("ignition", "applies an operator");
}

#[test]
fn kubeadms_file_and_unit_are_where_cluster_apis_users_expect_them() {
    let dropin =
        "systemd: {units: [{name: kubeadm.service, dropins: [{name: a.conf, contents: x}]}]}";
    let config = Job::spec(json!({
        "joinConfiguration": {"nodeRegistration": {"name": "@@NAME@@"}},
        "preKubeadmCommands": ["sed -i s/@@NAME@@/edited/ /etc/kubeadm.yml"],
        "ignition": {"containerLinuxConfig": {"additionalConfig": dropin}},
    }))
    .ignition();
    assert_eq!(printed(&config, &[])["nodeRegistration"]["name"], "edited");
    let [unit] = &config["systemd"]["units"].as_array().unwrap()[..] else { panic!("{config}") };
    assert_eq!([&unit["name"], &unit["dropins"][0]["name"]], ["kubeadm.service", "a.conf"]);
    assert!(unit["contents"].as_str().unwrap().contains(SCRIPT));
}

#[test]
fn a_container_linux_config_becomes_ignition_3() {
    let config = additional(
        "
storage:
  files:
    - {path: /etc/a, filesystem: root, mode: 0640, user: {id: 5}, contents: {inline: text}}
    - path: /opt/b
      append: true
      contents: {remote: {url: 'https://example.com/b', verification: {hash: {function: sha512, sum: ab}}}}
  links: [{path: /etc/c, target: /opt/b}]
  disks: [{device: /dev/sdb, wipe_table: true, partitions: [{size: 2GiB, type_guid: swap_partition}]}]
  filesystems: [{name: data, mount: {device: /dev/sdb1, format: swap, wipe_filesystem: true}}]
networkd: {units: [{name: a.network, contents: net}]}
passwd: {users: [{name: core, ssh_authorized_keys: [key]}]}
systemd: {units: [{name: a.service, enable: true}]}
locksmith: {reboot_strategy: off}
",
    )
    .ignition();
    let storage = &config["storage"];
    let file = |path: &str| {
        storage["files"].as_array().unwrap().iter().find(|it| it["path"] == path).unwrap()
    };
    assert_eq!([&file("/etc/a")["mode"], &file("/etc/a")["user"]["id"]], [0o640, 5]);
    let remote = json!({"source": "https://example.com/b", "verification": {"hash": "sha512-ab"}});
    assert_eq!(*file("/opt/b"), json!({"path": "/opt/b", "append": [remote]}));
    for (path, text) in [
        ("/etc/a", "text"),
        ("/etc/systemd/network/a.network", "net"),
        ("/etc/flatcar/update.conf", "REBOOT_STRATEGY=\"off\"\n"),
    ] {
        assert_eq!(ignition_file(&config, path), text);
    }
    let partition =
        json!({"number": 1, "sizeMiB": 2048, "typeGuid": "0657fd6d-a4ab-43c4-84e5-0933c84b4f4f"});
    assert_eq!(
        storage["disks"],
        json!([{"device": "/dev/sdb", "wipeTable": true, "partitions": [partition]}])
    );
    assert_eq!(
        storage["filesystems"],
        json!([{"device": "/dev/sdb1", "format": "swap", "wipeFilesystem": true}])
    );
    assert_eq!(storage["links"], json!([{"path": "/etc/c", "target": "/opt/b"}]));
    assert_eq!(
        config["passwd"],
        json!({"users": [{"name": "core", "sshAuthorizedKeys": ["key"]}]})
    );
    assert_eq!(config["systemd"]["units"][1], json!({"name": "a.service", "enabled": true}));
}

#[test]
fn refuses_a_container_linux_config_that_it_cannot_convert() {
    for (text, reason) in [
        ("etcd: {name: a}", "`etcd` cannot be converted"),
        ("systemd: {unit: []}", "did you mean `units`?"),
        ("storage: {files: [{path: /a, filesystem: oem}]}", "not on the file system `root`"),
        ("storage: {files: [{path: /a, mode: 04755}]}", "sets no other bits"),
        ("storage: {disks: [{device: /a, partitions: [{size: 1KiB}]}]}", "whole MiB"),
        ("systemd: [", "line "),
        ("- a", "must be a map"),
        ("storage: {files: ['${FILE}']}", "must be a map"),
        ("passwd: {users: [{name: '{{ v1.region }}'}]}", "only in files and commands"),
    ] {
        additional(text).is_refused("ignition", reason);
    }
    additional("systemd: {}").is_refused("cloud-init", "cloud-init cannot apply it");
}
