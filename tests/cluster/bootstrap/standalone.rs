//! NodeConfigs without Cluster API.

use std::process::Command;

use plimsoll_harness::await_value;
use serde_json::json;

use super::support::*;
use crate::support::{assert_contains, assert_refused};

#[test]
fn a_token_works_until_its_node_joins_and_the_data_never_changes() {
    let stage = BootstrapStage::trusted("one-node", &["--bootstrap-token-lifetime=10s"]);
    stage.ask("a", json!({"configuration": "--max-pods=30", "join": joining(Some("one-node-a"))}));
    let status = stage.await_created("a")["status"].clone();
    let (data, token, file) = (stage.data("a"), stage.token("a"), stage.join_file("a"));
    assert_eq!(status["token"]["id"], token[..6]);
    assert_eq!(status["data"]["size"], data.len());
    assert!(await_login(&stage, &token).as_array().unwrap().contains(&GROUP.into()));
    let server = kubeconfig(&stage)["clusters"][0]["cluster"]["server"].clone();
    let endpoint = &file["discovery"]["bootstrapToken"]["apiServerEndpoint"];
    assert_eq!(server, format!("https://{}", endpoint.as_str().unwrap()));
    let pinned = stage.await_object(&token_path(&token), |_| true);
    assert_eq!(pinned["metadata"]["annotations"]["plimsoll.dev/node"], "one-node-a");
    let mut kubeadm = Command::new("kubeadm");
    kubeadm.args(["config", "validate", "--config"]);
    let checked = kubeadm.arg(stage.files.write("join.json", file.to_string())).output().unwrap();
    assert!(checked.status.success(), "{checked:?}");

    stage.ask("a", json!({"configuration": "--max-pods=40", "join": joining(Some("one-node-a"))}));
    stage.await_condition(&stage.config_path("a"), "UpToDate", "SpecChanged");
    await_renewal(&stage, &token);
    // As after an outage that was longer than the token's life.
    stage.delete(&token_path(&token));
    stage
        .await_object(&token_path(&token), |it| it["metadata"]["uid"] != pinned["metadata"]["uid"]);

    stage.apply(&json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "one-node-a"}}));
    stage.await_condition(&stage.config_path("a"), "NodeJoined", "Joined");
    let joined = stage.await_object(&stage.config_path("a"), |it| it["status"]["token"].is_null());
    stage.delete("/api/v1/nodes/one-node-a").success();
    assert!(joined["metadata"]["finalizers"].is_null());
    assert!(stage.tokens(&stage, "a").is_empty());
    assert_eq!(stage.data("a"), data);
    stage.assert_untold(&token[7..]);
}

#[test]
fn data_that_many_machines_share_follows_its_spec_and_changes_its_token() {
    let stage = BootstrapStage::trusted("many-nodes", &["--bootstrap-token-lifetime=10s"]);
    stage.ask("pool", json!({"configuration": "--max-pods=30", "join": joining(None)}));
    stage.await_created("pool");
    let first = stage.token("pool");
    let second = stage.await_new_token("pool", &first);

    stage.ask("pool", json!({"configuration": "--max-pods=40", "join": joining(None)}));
    assert_eq!(reason(&stage.await_created("pool"), "UpToDate"), "UpToDate");
    let flags = stage.join_file("pool")["nodeRegistration"]["kubeletExtraArgs"].clone();
    assert_eq!(flags, json!([{"name": "max-pods", "value": "40"}]));

    // A bad edit leaves the last good data, with a token that goes on working.
    stage.ask("pool", json!({"configuration": "--max-pods=many", "join": joining(None)}));
    let refused = stage.await_problem("pool", "ConfigurationRefused", "max-pods");
    assert_eq!(refused["status"]["initialization"]["dataSecretCreated"], true);
    let (data, last) = (stage.data("pool"), stage.token("pool"));
    await_renewal(&stage, &last);
    assert_eq!(stage.data("pool"), data);

    stage.delete(&stage.config_path("pool")).success();
    stage.await_gone("pool");
    assert!(stage.tokens(&stage, "pool").is_empty());
    [first, second, last].iter().for_each(|token| stage.assert_untold(&token[7..]));
}

#[test]
fn user_data_is_delivered_byte_for_byte_once_its_secret_and_key_exist() {
    let stage = BootstrapStage::bare("user-data", &[]);
    stage.ask("a", json!({"userDataSecret": {"name": "worker-user-data"}, "format": "ignition"}));
    stage.await_withheld("a", "Forbidden", "bind the ClusterRole `plimsoll-bootstrap-secrets`");
    stage.bind("plimsoll-bootstrap-secrets");
    let missing = stage.await_withheld("a", "SecretNotFound", "`worker-user-data` does not exist");
    assert!(missing["status"]["failureReason"].is_null());
    stage.apply(&stage.secret("worker-user-data", "userdata", "x"));
    stage.await_withheld("a", "SecretKeyNotFound", "`worker-user-data` has no key `userData`");

    let bytes = b"\xef\xbb\xbfthe-users-own\r\n\0\xff {{ x }} ";
    stage.apply(&stage.secret("worker-user-data", "userData", bytes));
    stage.await_created("a");
    let secret = stage.get(&stage.data_path("a")).success();
    assert_eq!(decode(&secret["data"]["value"]), bytes);
    assert_eq!(decode(&secret["data"]["format"]), b"ignition");
    assert_eq!(secret["data"].as_object().unwrap().len(), 2);
    let events = "/api/v1/namespaces/user-data/events?fieldSelector=reason=SecretNotFound";
    let events = stage.await_object(events, |list| list["items"][0].is_object());
    assert_contains(&events["items"][0]["message"], "`worker-user-data`");
    stage.assert_untold("the-users-own");

    stage.apply(&stage.secret("worker-user-data", "userData", "later"));
    await_value("the new data", || stage.data("a"), |data| data == b"later");
}

#[test]
fn the_rules_are_those_of_the_module_that_the_config_names() {
    let stage = BootstrapStage::new("modules", &[]);
    let message = json!({"version": "v1", "kubernetesVersion": "1.34.1", "kubeletConfig": {
        "kubeletFlags": {"--streaming-connection-idle-timeout": "4h", "--max-pods": "30"},
    }});
    let spec = json!({"module": "aks", "format": "boothook", "configuration": message, "verifyWith": "/opt/node.wasm"});
    stage.ask("a", spec);
    stage.await_withheld("a", "ModuleUnavailable", "the Module `aks` does not exist");
    stage.declare("aks", json!({"source": {"builtin": "node-aks"}, "mode": "monitor"}));
    stage.await_withheld("a", "ModuleUnavailable", "is in monitor mode");
    stage.declare("aks", json!({"source": {"builtin": "node-aks"}}));
    let data = stage.await_created("a")["status"]["data"].clone();
    let digest = stage.await_ready("aks", "Active")["status"]["active"]["digest"].clone();
    assert_eq!(data["moduleDigest"], digest);
    assert!(
        data["changes"].to_string().contains("`--streaming-connection-idle-timeout`"),
        "{data}"
    );
    let text = stage.text("a");
    assert!(text.starts_with("#cloud-boothook\n") && text.contains(digest.as_str().unwrap()));
}

#[test]
fn the_api_server_refuses_a_spec_that_cannot_work() {
    let stage = BootstrapStage::bare("schema", &[]);
    let own = json!({"ownCluster": true, "apiServerEndpoint": "api.example:6443"});
    let file = json!({"path": "/a", "content": "", "contentFrom": {"secret": {"name": "a"}}});
    for (spec, message) in [
        (json!({"join": own}), "need `standalone: true`"),
        (json!({"standalone": true, "join": {}}), "give exactly one of"),
        (
            json!({"standalone": true, "join": {"ownCluster": true}}),
            "needs `join.apiServerEndpoint`",
        ),
        (json!({"join": {"apiServerEndpoint": "https://api.example"}}), "join.apiServerEndpoint"),
        (json!({"format": "kubelet-flags"}), "Unsupported value"),
        (json!({"userDataSecret": {"name": "../a"}}), "userDataSecret.name"),
        (json!({"files": [file]}), "give only one of"),
    ] {
        assert_refused(&stage.dry_run(&stage.config("a", spec.clone())), message);
        let mut template = stage.config("a", json!({"template": {"spec": spec}}));
        template["kind"] = "NodeConfigTemplate".into();
        assert_refused(&stage.dry_run(&template), message);
    }
}
