//! Verdicts that need facts, from an API server that is slow or has gone silent.

use std::time::Duration;

use plimsoll_harness::await_value;
use serde_json::{Value, json};

use crate::support::*;

const CLIENTS: usize = 150;
const LATENCY: Duration = Duration::from_millis(200);

/// A policy about new Crates that holds if `expression` does.
fn about_crates(name: &str, expression: &str) -> Value {
    policy(name, &[rule("tests.example", "crates", "CREATE")], expression, name)
}

/// One policy for each way in which a fact is looked up. Only the last denies, and only a Crate
/// that is `bad`.
fn policies() -> Vec<Value> {
    let absent: Vec<_> =
        (0..40).map(|it| json!({"namespace": "slow", "name": format!("absent-{it}")})).collect();
    let selected = json!({"namespace": "slow", "selector": {"matchLabels": {"used": "yes"}}});
    let label = "Object{metadata: Object.metadata{labels: {'seen': 'yes'}}}";
    [
        vec![mutation("schema", &[rule("tests.example", "crates", "CREATE")], label)],
        // Read one after another, these would take longer than a call may.
        with_parameters(about_crates("absent", "false"), ("v1", "ConfigMap"), &absent),
        with_parameters(
            about_crates("listed", "has(params.data.key)"),
            ("v1", "Secret"),
            &[selected],
        ),
        vec![
            about_crates("namespace", "namespaceObject.metadata.name == 'slow'"),
            // No two requests share this review.
            about_crates("access", "authorizer.requestResource.check('get').allowed()"),
            about_crates("not-bad", "!object.spec.bad"),
        ],
    ]
    .concat()
}

#[test]
fn a_burst_gets_every_verdict_right_from_a_slow_api_server_under_both_failure_policies() {
    let stage = Stage::of_its_own();
    stage.namespace("slow");
    stage.define("Crate", json!({"type": "object", "properties": {"bad": {"type": "boolean"}}}));
    let mut parameter = secret(&["key"]);
    parameter["metadata"] = json!({"namespace": "slow", "name": "used", "labels": {"used": "yes"}});
    stage.apply(&parameter);
    ["configmaps", "secrets"].iter().for_each(|resource| stage.let_operator_read("", resource));
    let (operator, proxy) = stage.proxied_operator();
    let read = json!([{"kind": "ConfigMap"}, {"kind": "Secret"}]);
    let grants = json!({"grants": {"read": read, "accessReviews": true, "mutate": true}});

    for failure_policy in ["Fail", "Ignore"] {
        let mut documents = policies();
        for document in documents.iter_mut().filter(|it| it["spec"]["matchConstraints"].is_object())
        {
            document["spec"]["failurePolicy"] = failure_policy.into();
        }
        let module = failure_policy.to_lowercase();
        stage.install(&module, &documents, grants.clone());
        let send = |name: String, bad: bool| {
            let metadata = json!({"namespace": "slow", "name": name});
            stage.dry_run(&json!({"apiVersion": "tests.example/v1", "kind": "Crate", "metadata": metadata, "spec": {"bad": bad}}))
        };
        await_value("the mutation", || send("first".into(), false).text, |it| it.contains("seen"));

        proxy.delay(LATENCY);
        let live = || operator.metric("plimsoll_fact_lookups_total", &["\"live\""]);
        let before = live();
        in_parallel(&Vec::from_iter(0..CLIENTS), |client| {
            assert_refused(&send(format!("bad-{client}"), true), "not-bad: not-bad");
            let admitted = send(format!("good-{client}"), false);
            assert_eq!(admitted.success()["metadata"]["labels"]["seen"], "yes");
            assert_eq!(admitted.warnings, [""; 0]);
        });
        // Each request has its own review. The list and the schema are shared, and no absence is read again.
        let (reads, requests) = (live() - before, 2.0 * CLIENTS as f64);
        assert!((requests..2.0 * requests).contains(&reads), "{reads} reads");
        assert_eq!(operator.metric("plimsoll_module_faults_total", &[]), 0.0);

        proxy.delay(Duration::ZERO);
        stage.delete(&module_path(&module)).success();
        await_value(
            "the webhooks to go",
            || send("last".into(), true).text,
            |it| !it.contains("seen") && !it.contains("not-bad"),
        );
    }
}

#[test]
fn an_absence_is_read_once_and_ends_when_the_object_appears() {
    let stage = Stage::new();
    stage.namespace("absences");
    stage.let_operator_read("", "configmaps");
    let operator = stage.operator(&[]);
    let closed = policy("closed", &[rule("", "secrets", "CREATE")], "false", "it is closed");
    let reference = json!({"namespace": "absences", "name": "switch"});
    let grants = json!({"grants": {"read": [{"kind": "ConfigMap"}]}});
    stage.install("rules", &with_parameters(closed, ("v1", "ConfigMap"), &[reference]), grants);
    let mut switch = config_map(&[]);
    switch["metadata"] = json!({"namespace": "absences", "name": "switch"});
    for reads in [1.0, 2.0] {
        stage.await_admission(&secret(&[]));
        (0..5).for_each(|_| drop(stage.dry_run(&secret(&[])).success()));
        assert_eq!(operator.metric("plimsoll_fact_lookups_total", &["\"live\""]), reads);
        stage.apply(&switch);
        stage.await_refusal(&secret(&[]), "it is closed");
        stage.delete(&stage.path(&switch)).success();
    }
}

#[test]
fn watches_that_go_silent_are_replaced() {
    let stage = Stage::new();
    stage.namespace("silent");
    let (_operator, proxy) = stage.proxied_operator();
    let open = "!has(namespaceObject.metadata.labels.closed)";
    let closing = policy("closing", &[rule("", "secrets", "CREATE")], open, "it is closed");
    stage.install("facts", &[closing], json!({}));
    stage.install("rules", &[forbid("a")], json!({}));
    let mut object = secret(&[]);
    object["metadata"]["namespace"] = "silent".into();
    stage.dry_run(&object).success();

    proxy.silence();
    stage
        .patch("/api/v1/namespaces/silent", &json!({"metadata": {"labels": {"closed": "yes"}}}))
        .success();
    assert_eq!(stage.run("module rollback rules --monitor").0, Some(0));
    stage.await_admission(&config_map(&["a"]));
    stage.await_refusal(&object, "it is closed");
}
