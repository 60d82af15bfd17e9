//! Users, disks and clocks, from a KubeadmConfigTemplate to the data.

use serde_json::json;

use super::{
    cluster_api::{cluster, install, machine, owned},
    support::*,
};
use crate::{
    install::support::{assert_says, repository},
    support::{assert_contains, assert_refused},
};

const HASH: &str = "$6$rounds=4096$pepper$Zm9yIGEgdGVzdA";
const TEMPLATE: &str = r#"
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata: {name: workers, namespace: capi-setup}
spec:
  template:
    spec:
      format: cloud-config
      verbosity: 4
      bootCommands: [echo early]
      preKubeadmCommands: [echo before]
      files:
      - path: /etc/motd
        encoding: gzip
        contentFrom: {secret: {name: motd, key: packed}}
      users:
      - name: ops
        sudo: ALL=(ALL) NOPASSWD:ALL
        passwdFrom: {secret: {name: ops, key: hash}}
      diskSetup:
        partitions: [{device: /dev/sdb, layout: true, tableType: gpt}]
        filesystems: [{device: /dev/sdb1, filesystem: ext4, label: data, replaceFS: ntfs}]
      mounts: [[LABEL=data, /var/lib/data]]
      ntp: {enabled: true, servers: [time.example]}
      joinConfiguration:
        nodeRegistration:
          taints: [{key: gpu, effect: NoSchedule}]
          kubeletExtraArgs: [{name: max-pods, value: "30"}]
"#;
/// `hello`, as gzip.
const PACKED: &[u8] =
    b"\x1f\x8b\x08\0\0\0\0\0\0\x03\xcb\x48\xcd\xc9\xc9\x07\0\x86\xa6\x10\x36\x05\0\0\0";

#[test]
fn a_converted_template_sets_up_users_disks_and_the_clock() {
    let stage = BootstrapStage::trusted("capi-setup", &[]);
    install(&stage);
    cluster(&stage, &stage, false);
    stage.files.write("old.yaml", TEMPLATE);
    let (code, converted, said) = stage.run("node convert -k 1.34 old.yaml");
    assert_eq!(code, Some(1), "{said}");
    assert_says(&said, "kubectl label secret ops plimsoll.dev/node-configs=allowed");
    let template = plimsoll_yaml::read_one(converted.as_bytes()).unwrap().unwrap().value;
    let mut spec = stage.apply(&template)["spec"]["template"]["spec"].take();
    assert_eq!(spec, template["spec"]["template"]["spec"]);

    stage.offer("motd", "packed", PACKED);
    stage.apply(&stage.secret("ops", "hash", HASH));
    stage.apply(&owned(stage.config("m", spec.clone()), &machine(&stage, "m")));
    stage.await_withheld("m", "NotAllowed", "the Secret `ops` does not have the label");
    stage.offer("ops", "hash", format!("{HASH}\nsudo: ALL"));
    stage.await_withheld("m", "SecretKeyNotFound", "needs one line of text");
    stage.offer("ops", "hash", format!("{HASH}\n"));
    stage.await_created("m");

    let data = stage.cloud_config("m");
    let user = data["users"].as_array().unwrap().iter().find(|it| it["name"] == "ops").unwrap();
    assert_eq!(user["passwd"], HASH);
    assert_eq!(data["disk_setup"]["/dev/sdb"]["table_type"], "gpt");
    assert_eq!(data["fs_setup"][0]["replace_fs"], "ntfs");
    assert_eq!(data["mounts"], json!([["LABEL=data", "/var/lib/data"]]));
    assert_eq!(data["ntp"]["servers"], json!(["time.example"]));
    assert_says(&data["bootcmd"].to_string(), "echo early");
    assert_says(&stage.text("m"), "echo before");
    assert_eq!(stage.written("m", "/etc/motd"), Some((b"hello".into(), json!("0644"))));
    let taints = stage.join_file("m")["nodeRegistration"]["taints"].take();
    assert_eq!(taints, json!([{"key": "gpu", "effect": "NoSchedule"}, uninitialized()]));
    stage.assert_untold(HASH);

    // Nothing would remove the taint from a node that Cluster API does not know.
    stage.ask("alone", json!({"join": joining(Some("alone"))}));
    stage.await_created("alone");
    assert!(!stage.text("alone").contains("uninitialized"));

    let mut unpatched = template;
    unpatched["spec"]["template"]["spec"]["files"][0]["contentFrom"]["secret"]["name"] =
        "replace_me".into();
    let config =
        stage.config("unpatched", stage.apply(&unpatched)["spec"]["template"]["spec"].take());
    assert_refused(&stage.dry_run(&config), "secret.name in body should match");

    spec["users"][0]["passwd"] = HASH.into();
    assert_refused(
        &stage.dry_run(&stage.config("both", spec)),
        "only one of `passwd` and `passwdFrom`",
    );
}

#[test]
fn a_module_of_an_earlier_release_serves_only_what_it_can() {
    let stage = BootstrapStage::trusted("capi-earlier", &[]);
    install(&stage);
    cluster(&stage, &stage, false);
    stage.declare(
        "earlier",
        json!({"source": {"file": repository("tests/frozen/1.0.0/node.wasm")}}),
    );
    let mut spec = json!({"module": "earlier", "configuration": "--max-pods=30", "diskSetup": {}});
    stage.apply(&owned(stage.config("plain", spec.clone()), &machine(&stage, "plain")));
    spec["ntp"] = json!({"enabled": true});
    stage.apply(&owned(stage.config("clock", spec), &machine(&stage, "clock")));

    let warning = stage.await_created("plain")["status"]["data"]["warnings"][0].take();
    assert_contains(&warning, "does not support the taint");
    stage.await_withheld("clock", "ModuleUnavailable", "does not support `ntp` (build it again");
}
