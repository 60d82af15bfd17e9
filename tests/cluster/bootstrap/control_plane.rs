//! Machines that join the control plane, and who may have the cluster's root keys.

use std::fs;

use base64::{Engine, engine::general_purpose::STANDARD};
use plimsoll_harness::{Scratch, await_value};
use serde_json::{Value, json};

use super::{
    cluster_api::{cluster, install, machine, owned},
    support::*,
};
use crate::support::assert_refused;

const SUFFIXES: [&str; 5] = ["ca", "sa", "proxy", "etcd", "apiserver-etcd-client"];

fn key(suffix: &str) -> String {
    format!("what only {suffix} knows")
}

fn join(stage: &BootstrapStage, name: &str, spec: Value) {
    let machine = machine(stage, name);
    let label = json!({"metadata": {"labels": {"cluster.x-k8s.io/control-plane": ""}}});
    stage.patch(&stage.path(&machine), &label).success();
    stage.apply(&owned(stage.config(name, spec), &machine));
}

#[test]
fn only_a_control_plane_machine_gets_the_root_keys_and_only_once_they_are_labelled() {
    let folder = Scratch::default();
    let log = folder.path().join("decisions.jsonl");
    let stage =
        BootstrapStage::trusted("capi-keys", &[&format!("--decision-log={}", log.display())]);
    install(&stage);
    cluster(&stage, &stage, false);
    join(&stage, "stacked", json!({}));
    stage.await_withheld("stacked", "SecretNotFound", "`blue-ca`");
    let secrets = SUFFIXES.map(|suffix| {
        let mut secret = stage.secret(&format!("blue-{suffix}"), "tls.key", key(suffix));
        secret["data"]["tls.crt"] = STANDARD.encode(format!("public {suffix}")).into();
        stage.path(&stage.apply(&secret))
    });
    let command =
        "label secret blue-ca blue-sa blue-proxy blue-etcd plimsoll.dev/node-configs=control-plane";
    stage.await_withheld("stacked", "NotAllowed", command);
    assert!(stage.tokens(&stage, "stacked").is_empty());

    let label = json!({"metadata": {"labels": {"plimsoll.dev/node-configs": "control-plane"}}});
    secrets.iter().for_each(|secret| drop(stage.patch(secret, &label).success()));
    let etcd = json!({"caFile": "/etcd/ca", "certFile": "/etcd/crt", "keyFile": "/etcd/key"});
    join(
        &stage,
        "external",
        json!({"controlPlane": {"certificatesDir": "/pki/", "externalEtcd": etcd}}),
    );
    join(
        &stage,
        "tokenless",
        json!({"configuration": "--max-pods=30", "join": {"enabled": false}}),
    );
    let worker = |name, spec| stage.apply(&owned(stage.config(name, spec), &machine(&stage, name)));
    worker("worker", json!({}));
    worker("pretender", json!({"controlPlane": {}}));
    let source = json!({"secret": {"name": "blue-ca", "key": "tls.key"}});
    worker("by-name", json!({"files": [{"path": "/a", "contentFrom": source}]}));

    for name in ["stacked", "external", "tokenless", "worker"] {
        stage.await_created(name);
    }
    let public = |suffix: &str| Some((format!("public {suffix}").into_bytes(), json!("0640")));
    let private = |suffix: &str| Some((key(suffix).into_bytes(), json!("0600")));
    for (suffix, certificate, stem) in [
        ("ca", "ca.crt", "ca"),
        ("sa", "sa.pub", "sa"),
        ("proxy", "front-proxy-ca.crt", "front-proxy-ca"),
        ("etcd", "etcd/ca.crt", "etcd/ca"),
    ] {
        let written = |file: &str| stage.written("stacked", &format!("/etc/kubernetes/pki/{file}"));
        assert_eq!(written(certificate), public(suffix));
        assert_eq!(written(&format!("{stem}.key")), private(suffix));
    }
    let file = stage.join_file("stacked");
    assert!(file["controlPlane"].is_object(), "{file}");
    // Without a list, kubeadm sets the control plane's own taint.
    assert_eq!(file["nodeRegistration"]["taints"], Value::Null);
    await_login(&stage, &stage.token("stacked"));

    assert_eq!(stage.written("external", "/pki/ca.key"), private("ca"));
    assert_eq!(stage.written("external", "/etcd/ca"), public("etcd"));
    assert_eq!(stage.written("external", "/etcd/key"), private("apiserver-etcd-client"));
    assert_eq!(stage.written("external", "/pki/etcd/ca.key"), None);
    for name in ["tokenless", "worker"] {
        assert_eq!(stage.written(name, "/etc/kubernetes/pki/ca.key"), None);
    }
    stage.await_withheld("pretender", "InvalidSpec", "`controlPlane` is only for a Machine");
    stage.await_withheld("by-name", "NotAllowed", "`plimsoll.dev/node-configs=allowed`");
    let standalone = stage.config("s", json!({"standalone": true, "controlPlane": {}}));
    assert_refused(&stage.dry_run(&standalone), "excludes `standalone: true`");

    let read = || fs::read_to_string(&log).unwrap_or_default();
    let decisions = await_value("the decisions", read, |it| it.contains("/etcd/key"));
    for secret in SUFFIXES.map(key) {
        stage.assert_untold(&secret);
        assert!(!decisions.contains(&secret) && !decisions.contains(&STANDARD.encode(&secret)));
    }
}
