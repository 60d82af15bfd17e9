//! A cluster whose operator is down, or has just come back.

use plimsoll_harness::await_value;
use serde_json::{Value, json};

use crate::support::*;

fn object(api_version: &str, kind: &str, name: &str) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}})
}

#[test]
fn webhooks_on_everything_leave_a_way_back_while_the_operator_is_down() {
    let stage = Stage::new();
    stage.namespace("network");
    stage.await_object("/api/v1/namespaces/plimsoll-system/serviceaccounts/default", |_| true);
    stage.await_object("/api/v1/namespaces/kube-system/serviceaccounts/default", |_| true);
    let flags = ["--exempt-namespace=kube-system,network"];
    let operator = stage.operator(&flags);
    stage.install(
        "closed",
        &[policy("closed", &[rule("*", "*/*", "*")], "false", "closed")],
        json!({}),
    );
    assert_refused(&stage.dry_run(&pod("default", "app")), "closed: closed");
    operator.stop();

    let unreachable = "failed calling webhook \"closed.";
    assert_refused(&stage.dry_run(&pod("default", "app")), unreachable);
    for namespace in ["plimsoll-system", "kube-system", "network"] {
        stage.dry_run(&pod(namespace, "agent")).success();
    }
    stage.dry_run(&object("coordination.k8s.io/v1", "Lease", "election")).success();
    let token = json!({"spec": {"token": "unknown"}});
    stage.send("POST", "/apis/authentication.k8s.io/v1/tokenreviews", &token).success();
    let access =
        json!({"spec": {"user": "someone", "nonResourceAttributes": {"path": "/", "verb": "get"}}});
    stage.send("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", &access).success();

    // Cluster-scoped objects are open to those who bring a cluster up, and to nobody else.
    let node = object("v1", "Node", "joining");
    stage.login("system:node:joining", "system:nodes").dry_run(&node).success();
    assert_refused(&stage.dry_run(&node), unreachable);
    let as_user = |user: &str, group: &str, create: [&str; 3]| {
        let identity = [
            format!("--as={user}"),
            format!("--as-group={group}"),
            "--as-group=system:masters".into(),
        ];
        let output = stage
            .kubectl()
            .args(identity)
            .args(["create", "--dry-run=server"])
            .args(create)
            .output()
            .unwrap();
        String::from_utf8(output.stderr).unwrap()
    };
    let class = ["priorityclass", "trial", "--value=1"];
    let namespaced = ["configmap", "trial", "--namespace=default"];
    assert_eq!(
        as_user("system:serviceaccount:network:agent", "system:serviceaccounts:network", class),
        ""
    );
    assert_eq!(as_user("system:kube-controller-manager", "any", class), "");
    assert_eq!(as_user("system:apiserver", "any", namespaced), "");
    assert!(
        as_user("system:serviceaccount:default:app", "system:serviceaccounts:default", class)
            .contains(unreachable)
    );
    assert!(
        as_user(
            "system:serviceaccount:network:agent",
            "system:serviceaccounts:network",
            namespaced
        )
        .contains(unreachable)
    );

    // The operator itself starts behind its own webhooks, and the Module can be fixed.
    stage.patch(&module_path("closed"), &json!({"spec": {"mode": "monitor"}})).success();
    let _operator = stage.operator(&flags);
    stage.await_active("closed");
    stage.dry_run(&pod("default", "app")).success();
}

#[test]
fn a_restarted_replica_denies_from_the_moment_that_it_is_ready() {
    let stage = Stage::new();
    let operator = stage.operator(&[]);
    stage.install("rules", &[forbid("a")], json!({}));
    stage.declare("broken", json!({}));
    stage.await_ready("broken", "SourceUnreadable");
    operator.stop();

    let operator = stage.operator(&[]);
    assert_eq!(operator.metric("plimsoll_module_current", &["module=\"rules\""]), 1.0);
    assert_refused(&stage.dry_run(&config_map(&["a"])), "`a` is forbidden");
}

#[test]
fn a_module_with_no_source_and_no_archive_keeps_its_webhooks_and_failure_policy() {
    let stage = Stage::new();
    let operator = stage.operator(&[]);
    let mut lenient = forbid_in("b", &["secrets"]);
    lenient["spec"]["failurePolicy"] = "Ignore".into();
    stage.install("rules", &[forbid("a"), lenient], json!({}));
    let registered = stage.webhooks("rules");
    operator.stop();

    stage.files.project("rules", &[("policies.yaml", "{")]);
    stage.delete("/apis/plimsoll.dev/v1alpha1/blobs").success();
    let _operator = stage.operator(&[]);
    let module = stage.await_ready("rules", "LoadRefused");
    assert_eq!(condition(&module, "Serving")["status"], "False");
    assert_eq!(stage.webhooks("rules"), registered);
    assert_refused(&stage.dry_run(&config_map(&[])), "module `rules` is not loaded: policies.yaml");
    stage.dry_run(&secret(&["b"])).success();

    stage.declare("rules", json!({"mode": "monitor"}));
    stage.await_admission(&config_map(&[]));
    stage.declare("rules", json!({"mode": "enforce"}));
    stage.await_ready("rules", "LoadRefused");
    assert_eq!(stage.webhooks("rules"), registered);

    stage.mount("rules", &[forbid("a")]);
    stage.await_refusal(&config_map(&["a"]), "`a` is forbidden");
}

#[test]
fn webhooks_can_be_removed_while_the_operator_is_down() {
    let stage = Stage::new();
    let operator = stage.operator(&[]);
    stage.install("kept", &[forbid("a")], json!({}));
    stage.install("deleted", &[forbid_in("a", &["secrets"])], json!({}));
    operator.stop();
    assert_refused(&stage.dry_run(&secret(&[])), "failed calling webhook \"deleted.");

    // The garbage collector takes up to a minute to notice a new kind.
    stage.delete(&module_path("deleted")).success();
    stage.await_admission(&secret(&[]));
    assert_refused(&stage.dry_run(&config_map(&[])), "failed calling webhook \"kept.");

    let kinds = "validatingwebhookconfigurations,mutatingwebhookconfigurations";
    let all = ["delete", kinds, "-l", "app.kubernetes.io/managed-by=plimsoll"];
    assert!(stage.kubectl().args(all).output().unwrap().status.success());
    stage.await_admission(&config_map(&["a"]));

    let _operator = stage.operator(&[]);
    stage.await_refusal(&config_map(&["a"]), "`a` is forbidden");
}

#[test]
fn an_operator_outside_the_cluster_restarts_although_its_modules_refuse_everything() {
    let stage = Stage::of_its_own();
    // No exemption covers this user, unlike the operator's ServiceAccount.
    let flag = format!("--kubeconfig={}", stage.kubeconfig("admin").display());
    let operator = stage.operator(&[&flag]);
    stage.install(
        "closed",
        &[policy("closed", &[rule("*", "*/*", "*")], "false", "closed")],
        json!({}),
    );
    operator.stop();
    let definition = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/blobs.plimsoll.dev";
    let unlabel = json!({"metadata": {"labels": null}});
    let is_labelled = |found: &Value| found["metadata"]["labels"].is_object();
    assert!(!is_labelled(&stage.patch(definition, &unlabel).success()));

    // As if an earlier version had registered the webhook, with fewer exemptions.
    let conditions = json!([{"op": "replace", "path": "/webhooks/0/matchConditions", "value": [
        {"name": "leases", "expression": "request.resource.resource != 'leases'"},
    ]}]);
    stage.patch(&registration_path("closed"), &conditions).success();
    await_value("the webhook", || stage.patch(definition, &unlabel).refusal(), Option::is_some);

    let _operator = stage.operator(&[&flag]);
    stage.await_refusal(&config_map(&[]), "closed: closed");
    stage.await_object(definition, is_labelled);
    assert_eq!(stage.run("module rollback closed --monitor").0, Some(0));
    stage.await_admission(&config_map(&[]));
}
