//! Grants that are taken away from a module that is serving.

use serde_json::{Value, json};

use crate::support::*;

const NOT_GRANTED: &str = "asked for ConfigMap `granted/terms`, which it is not granted";

/// A cluster with a parameter, and the policies that refuse a Secret with its name.
fn with_a_parameter() -> (Stage, Vec<Value>) {
    let stage = Stage::new();
    stage.namespace("granted");
    stage.let_operator_read("", "configmaps");
    let mut terms = config_map(&[]);
    terms["metadata"] = json!({"namespace": "granted", "name": "terms"});
    stage.apply(&terms);
    let mut reading = policy("reading", &[rule("", "secrets", "CREATE")], "false", "unread");
    reading["spec"]["validations"][0]["messageExpression"] =
        "'read ' + params.metadata.name".into();
    let reference = json!({"namespace": "granted", "name": "terms"});
    (stage, with_parameters(reading, ("v1", "ConfigMap"), &[reference]))
}

fn may_read(namespaces: &[&str]) -> Value {
    json!({"grants": {"read": [{"kind": "ConfigMap", "namespaces": namespaces}]}})
}

#[test]
fn a_revoked_read_binds_the_last_good_version_even_across_a_restart() {
    let (stage, policies) = with_a_parameter();
    let mut operator = stage.operator(&[]);
    // An empty list, as a template may leave it, grants no namespace.
    for revoked in [json!({}), may_read(&["other"]), may_read(&[])] {
        stage.install("rules", &policies, may_read(&["granted"]));
        assert_refused(&stage.dry_run(&secret(&[])), "read terms");
        stage.declare("rules", revoked);
        let module = stage.await_ready("rules", "NotGranted");
        assert_contains(&condition(&module, "Serving")["message"], "not granted any more");
        assert_refused(&stage.dry_run(&secret(&[])), NOT_GRANTED);
        operator.stop();
        operator = stage.operator(&[]);
        assert_refused(&stage.dry_run(&secret(&[])), NOT_GRANTED);
    }
}

#[test]
fn a_version_that_needs_less_arrives_without_a_fault_and_a_rollback_regains_no_grant() {
    let (stage, policies) = with_a_parameter();
    let operator = stage.operator(&[]);
    stage.install("rules", &policies, may_read(&["granted"]));
    stage.mount("next", &[forbid_in("a", &["secrets"])]);
    let next = json!({"source": {"file": stage.files.path().join("next")}});
    under_load(
        || assert!(stage.dry_run(&secret(&["a"])).refusal().is_some()),
        || {
            stage.declare("rules", next);
            stage.await_active("rules");
        },
    );
    assert_eq!(operator.metric("plimsoll_module_faults_total", &[]), 0.0);

    assert!(stage.run("module rollback rules").1.contains("not granted any more"));
    stage.await_refusal(&secret(&[]), NOT_GRANTED);
    stage.patch(&module_path("rules"), &json!({"spec": may_read(&["granted"])})).success();
    stage.await_refusal(&secret(&[]), "read terms");
}

#[test]
fn a_revoked_right_to_mutate_ends_the_patches() {
    let stage = Stage::new();
    let _operator = stage.operator(&[]);
    let label = "Object{metadata: Object.metadata{labels: {'seen': 'yes'}}}";
    let policies = [mutation("label", &[rule("", "secrets", "CREATE")], label)];
    stage.install("rules", &policies, json!({"grants": {"mutate": true}}));
    plimsoll_harness::await_value(
        "the label",
        || stage.dry_run(&secret(&[])).text,
        |it| it.contains("seen"),
    );
    stage.declare("rules", json!({}));
    stage.await_refusal(&secret(&[]), "is not granted `mutate`");
}
