//! The operator dies between two writes. The tests pause it there by withholding the right to the
//! second.

use plimsoll_harness::Balancer;
use serde_json::{Value, json};

use super::support::*;

fn role(name: &str, verbs: &[&str]) -> Value {
    json!({
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": "ClusterRole",
        "metadata": {"name": name},
        "rules": [{"apiGroups": [""], "resources": ["secrets", "nodes"], "verbs": verbs}],
    })
}

#[test]
fn a_crash_at_any_step_leaves_no_stray_token_and_changes_no_data() {
    let mut stage = BootstrapStage::trusted("crashes", &[]);
    let mut config = kubeconfig(&stage);
    let issue = "/api/v1/namespaces/crashes/serviceaccounts/default/token";
    let issued = stage.send("POST", issue, &json!({"spec": {}})).success();
    config["users"][0]["user"] = json!({"token": issued["status"]["token"]});
    stage.offer("workload", "value", config.to_string());
    stage.apply(&role("crashes", &["get"]));
    stage.apply(&json!({
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": "ClusterRoleBinding",
        "metadata": {"name": "crashes"},
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "crashes"},
        "subjects": [{"kind": "ServiceAccount", "namespace": "crashes", "name": "default"}],
    }));

    // A crash after the data is written, before the token. Nothing points to the data yet.
    stage.ask("a", json!({"join": joining(Some("crashes-a"))}));
    let held = stage.await_problem("a", "WorkloadClusterFailed", "cannot write the token's Secret");
    assert!(held["status"]["ready"].is_null() && held["status"]["dataSecretName"].is_null());
    let (data, token) = (stage.data("a"), stage.token("a"));
    stage.assert_untold(&token[7..]);
    stage.crash();
    stage.apply(&role("crashes", &["get", "create", "update", "deletecollection"]));
    stage.start();
    stage.await_created("a");
    await_login(&stage, &token);

    // A crash after the token is written, before the status.
    stage.crash();
    let status = format!("{}/status", stage.config_path("a"));
    stage.patch(&status, &json!({"status": null})).success();
    stage.start();
    assert_eq!(stage.await_created("a")["status"]["token"]["id"], token[..6]);
    assert_eq!((stage.data("a"), stage.tokens(&stage, "a").len()), (data, 1));
    assert_eq!(stage.server().metric("plimsoll_bootstrap_actions_total", &[]), 0.0);

    // A deletion while the operator is down.
    stage.crash();
    stage.delete(&stage.config_path("a")).success();
    stage.start();
    stage.await_gone("a");
    assert!(stage.tokens(&stage, "a").is_empty());
}

#[test]
fn no_token_is_made_for_data_that_cannot_be_stored() {
    let stage = BootstrapStage::trusted("read-only", &[]);
    stage.apply(&role("read-only", &["get"]));
    stage.bind("read-only");
    let bindings = "/apis/rbac.authorization.k8s.io/v1/namespaces/read-only/rolebindings";
    stage.delete(&format!("{bindings}/plimsoll-bootstrap-secrets")).success();
    let review = json!({"spec": {
        "user": "system:serviceaccount:plimsoll-system:plimsoll",
        "resourceAttributes": {"namespace": "read-only", "resource": "secrets", "verb": "create"},
    }});
    let ask = || stage.send("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", &review);
    plimsoll_harness::await_value(
        "the right to go",
        || ask().success(),
        |it| it["status"]["allowed"] == false,
    );

    stage.ask("a", json!({"join": joining(None)}));
    stage.await_withheld("a", "Forbidden", "cannot write the Secret `a-bootstrap-data`");
    assert!(stage.tokens(&stage, "a").is_empty());
}

#[test]
fn a_cluster_that_is_gone_is_reported_and_does_not_block_a_deletion() {
    let stage = BootstrapStage::trusted("unreachable", &["--bootstrap-token-lifetime=10s"]);
    stage.ask("a", json!({"join": joining(Some("never-there"))}));
    stage.await_created("a");
    let (nowhere, mut config) = (Balancer::default(), kubeconfig(&stage));
    config["clusters"][0]["cluster"]["server"] = format!("https://{}", nowhere.address).into();
    stage.offer("workload", "value", config.to_string());
    let cut_off = stage.await_problem("a", "WorkloadClusterFailed", "cannot reach the API server");
    assert_eq!(cut_off["status"]["ready"], true);
    stage.delete(&stage.config_path("a")).success();
    stage.await_gone("a");
    stage.server().await_log("leaving a token to expire");
}
