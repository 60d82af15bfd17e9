//! The rights that the author of a NodeConfig cannot gain.

use std::{fs, path::Path};

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::json;

use super::support::*;

#[test]
fn there_is_no_token_for_the_operators_own_cluster_outside_the_named_namespaces() {
    let stage = BootstrapStage::new("untrusted", &["--bootstrap-own-cluster=elsewhere"]);
    stage.offer("workload", "value", kubeconfig(&stage).to_string());
    stage.ask("own", json!({"join": {"ownCluster": true, "apiServerEndpoint": "api.example:443"}}));
    stage.ask("by-kubeconfig", json!({"join": joining(None)}));
    for name in ["own", "by-kubeconfig"] {
        stage.await_withheld(name, "NotAllowed", "`--bootstrap-own-cluster=untrusted`");
        assert!(stage.tokens(&stage, name).is_empty());
    }
}

#[test]
fn the_own_cluster_takes_the_flag_and_its_role_and_gives_only_the_allowed_groups() {
    let group = "system:bootstrappers:edge";
    let stage = BootstrapStage::trusted(
        "own-cluster",
        &[&format!("--bootstrap-token-group={GROUP},{group}")],
    );
    let ask = |name: &str, group: &str| {
        let join = json!({"ownCluster": true, "apiServerEndpoint": "api.example:443", "nodeName": "own-a", "groups": [group]});
        stage.ask(name, json!({"join": join}));
    };
    ask("other-group", "system:bootstrappers:other");
    stage.await_withheld("other-group", "NotAllowed", "the group `system:bootstrappers:other`");
    ask("a", group);
    stage.await_problem("a", "WorkloadClusterFailed", "(403)");
    assert!(stage.tokens(&stage, "a").is_empty());

    let roles = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../deploy/rbac/bootstrap");
    let roles =
        plimsoll_yaml::read_all(&fs::read(roles.join("own-cluster.yaml")).unwrap()).unwrap();
    roles.iter().for_each(|role| drop(stage.apply(&role.value)));
    stage.ask("by-kubeconfig", json!({"join": joining(None)}));
    stage.await_created("a");
    stage.await_created("by-kubeconfig");
    assert_eq!(
        await_login(&stage, &stage.token("a")),
        json!(["system:bootstrappers", group, "system:authenticated"])
    );
    let discovery = |name| stage.join_file(name)["discovery"]["bootstrapToken"].clone();
    assert_eq!(discovery("a")["apiServerEndpoint"], "api.example:443");
    assert_eq!(discovery("a")["caCertHashes"], discovery("by-kubeconfig")["caCertHashes"]);

    stage.delete(&stage.config_path("a")).success();
    stage.await_gone("a");
    assert!(stage.tokens(&stage, "a").is_empty());
    roles.iter().for_each(|role| drop(stage.delete(&stage.path(&role.value)).success()));
}

#[test]
fn a_kubeconfig_runs_no_program_and_names_no_file() {
    let stage = BootstrapStage::trusted("kubeconfigs", &[]);
    let (mark, file) = (stage.files.path().join("ran"), stage.files.write("token", "a-local-file"));
    let exec = json!({"apiVersion": "client.authentication.k8s.io/v1", "command": "touch", "args": [mark]});
    let provider = json!({"name": "gcp", "config": {"cmd-path": "touch", "cmd-args": mark}});
    let cases = [
        ("exec", exec),
        ("auth-provider", provider),
        ("tokenFile", json!(file)),
        ("client-key", json!(file)),
    ];
    for (field, value) in &cases {
        let (name, mut config) = (field.to_lowercase(), kubeconfig(&stage));
        config["users"][0]["user"] = json!({*field: value});
        stage.offer(&name, "config", config.to_string());
        stage.ask(&name, json!({"join": {"kubeconfigSecret": {"name": name, "key": "config"}}}));
    }
    for (field, _) in cases {
        let message = format!("has `{field}`, which is not allowed");
        stage.await_withheld(&field.to_lowercase(), "InvalidKubeconfig", &message);
    }
    assert!(!mark.exists());
}

#[test]
fn a_secret_is_read_only_with_its_consent_and_never_overwritten() {
    let stage = BootstrapStage::trusted("consent", &[]);
    stage.apply(&stage.secret("private", "value", kubeconfig(&stage).to_string()));
    stage.ask("join", json!({"join": {"kubeconfigSecret": {"name": "private"}}}));
    let file = json!({"path": "/etc/key", "contentFrom": {"secret": {"name": "private"}}});
    stage.ask("file", json!({"files": [file], "configuration": "--max-pods=30"}));
    for name in ["join", "file"] {
        stage.await_withheld(name, "NotAllowed", "label `plimsoll.dev/node-configs=allowed`");
    }
    stage.offer("private", "value", b"\xffa-private-key");
    stage.await_created("file");
    let data = plimsoll_yaml::read_one(&stage.data("file")).unwrap().unwrap().value;
    let file = data["write_files"].as_array().unwrap().iter().find(|it| it["path"] == "/etc/key");
    assert_eq!(file.unwrap()["content"], STANDARD.encode(b"\xffa-private-key"));
    assert_eq!(file.unwrap()["permissions"], "0600");
    stage.await_withheld("join", "InvalidKubeconfig", "in the Secret `private`");
    stage.assert_untold("a-private-key");

    stage.apply(&stage.secret("taken-bootstrap-data", "value", "theirs"));
    stage.ask("taken", json!({"configuration": "--max-pods=30"}));
    stage.await_problem("taken", "SecretConflict", "is not this provider's");
    assert_eq!(stage.data("taken"), b"theirs");
}

#[test]
fn a_module_that_quotes_the_token_does_not_publish_it() {
    let stage = BootstrapStage::trusted("careless", &[]);
    let source = stage.files.path().join("careless");
    let made = crate::support::plimsoll().args(["new", "node"]).arg(&source).output().unwrap();
    assert!(made.status.success(), "{made:?}");
    let rule = json!({"name": "tell", "scope": "document", "warn": "it is", "detail": "'<' + join.token.substring(7) + '>'"});
    stage
        .files
        .write("careless/rules/tell.yaml", json!({"format": 1, "rules": [rule]}).to_string());
    stage.declare("careless", json!({}));
    stage.ask("a", json!({"module": "careless", "join": joining(Some("never-there"))}));
    let warnings = stage.await_created("a")["status"]["data"]["warnings"].to_string();
    assert!(warnings.contains("<[redacted]>"), "{warnings}");
    stage.assert_untold(&stage.token("a")[7..]);
}
