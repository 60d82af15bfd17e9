//! The facts that modules get from the cluster.

use plimsoll_harness::await_value;
use serde_json::{Value, json};

use crate::support::*;

/// Refuses ConfigMaps that have the key in the parameter's `data.key`.
fn parameterized(api_version: &str, kind: &str, reference: Value) -> Vec<Value> {
    let rules = [rule("", "configmaps", "CREATE")];
    let policy = policy(
        "listed",
        &rules,
        "!has(object.data) || !(params.data.key in object.data)",
        "listed key",
    );
    with_parameters(policy, (api_version, kind), &[reference])
}

#[test]
fn parameters_need_a_grant_and_the_operators_own_leave() {
    let stage = Stage::new();
    let operator = stage.operator(&[]);
    stage.namespace("parameters");
    let reference = json!({"namespace": "parameters", "name": "keys"});
    stage.mount("rules", &parameterized("v1", "ConfigMap", reference));

    stage.declare("rules", json!({}));
    assert_contains(
        &condition(&stage.await_ready("rules", "NotGranted"), "Ready")["message"],
        "spec.grants.read",
    );
    stage.declare(
        "rules",
        json!({"grants": {"read": [{"kind": "ConfigMap", "namespaces": ["parameters"]}]}}),
    );
    let forbidden = stage.await_ready("rules", "FactsForbidden");
    assert_contains(&condition(&forbidden, "Ready")["message"], "configmaps is forbidden");
    stage.let_operator_read("", "configmaps");
    stage.await_active("rules");
    stage.dry_run(&config_map(&["a"])).success();

    // The absence is cached until the watch sees the object.
    let keys = |key| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": "parameters", "name": "keys"}, "data": {"key": key}});
    stage.apply(&keys("a"));
    stage.await_refusal(&config_map(&["a"]), "listed key");
    stage.apply(&keys("b"));
    stage.await_refusal(&config_map(&["b"]), "listed key");
    let lookups =
        |source: &str| operator.metric("plimsoll_fact_lookups_total", &[&format!("\"{source}\"")]);
    let ask = || {
        assert_refused(&stage.dry_run(&config_map(&["b"])), "listed key");
        lookups("watch")
    };
    await_value("a lookup in the watch", ask, |count| *count > 0.0);

    // Once the watch cannot be renewed, the lookup fails. That is a fault, and not an absence.
    stage.delete(&stage.path(&keys(""))).success();
    stage.await_admission(&config_map(&["b"]));
    stage.delete("/apis/rbac.authorization.k8s.io/v1/clusterroles/read-configmaps").success();
    stage
        .patch(
            "/apis/rbac.authorization.k8s.io/v1/clusterroles/plimsoll-facts",
            &json!({"rules": []}),
        )
        .success();
    stage.await_refusal(
        &config_map(&["b"]),
        "needs ConfigMap `parameters/keys`, which could not be looked up",
    );
}

#[test]
fn a_kind_that_is_defined_later_is_found_and_selected_by_label() {
    let stage = Stage::new();
    let operator = stage.operator(&[]);
    stage.let_operator_read("tests.example", "keys");
    let documents = parameterized(
        "tests.example/v1",
        "Key",
        json!({"selector": {"matchLabels": {"used": "yes"}}}),
    );
    stage.install(
        "rules",
        &documents,
        json!({"grants": {"read": [{"apiGroup": "tests.example", "kind": "Key"}]}}),
    );
    assert_refused(
        &stage.dry_run(&config_map(&["a"])),
        "failed to find resource referenced by paramKind",
    );

    stage.apply(&json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "keys.tests.example"},
        "spec": {
            "group": "tests.example",
            "scope": "Cluster",
            "names": {"kind": "Key", "plural": "keys"},
            "versions": [{"name": "v1", "served": true, "storage": true,
                "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}}}],
        },
    }));
    for (key, used) in [("b", "no"), ("a", "yes")] {
        let metadata = json!({"name": key, "labels": {"used": used}});
        stage.apply(&json!({"apiVersion": "tests.example/v1", "kind": "Key", "metadata": metadata, "data": {"key": key}}));
    }
    stage.await_refusal(&config_map(&["a"]), "listed key");
    let ask = || {
        stage.dry_run(&config_map(&["b"])).success();
        operator.metric("plimsoll_fact_lookups_total", &["\"watch\""])
    };
    await_value("a lookup in the watch", ask, |count| *count > 0.0);
    assert_refused(&stage.dry_run(&config_map(&["a"])), "listed key");
}

#[test]
fn a_namespace_selector_sees_a_namespace_from_the_moment_that_it_exists() {
    let stage = Stage::new();
    let _operator = stage.operator(&[]);
    let mut selective = binding("no-a", "Deny");
    selective["spec"]["matchResources"] =
        json!({"namespaceSelector": {"matchLabels": {"tier": "strict"}}});
    stage.install("rules", &[forbid("a"), selective], json!({}));
    stage.dry_run(&config_map(&["a"])).success();

    let namespace = |tier| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "tiered", "labels": {"tier": tier}}});
    let mut object = config_map(&["a"]);
    object["metadata"]["namespace"] = "tiered".into();
    stage.apply(&namespace("strict"));
    assert_refused(&stage.dry_run(&object), "`a` is forbidden");
    stage.apply(&namespace("lax"));
    stage.await_admission(&object);
}

#[test]
fn a_mutation_follows_a_schema_that_changes() {
    let stage = Stage::new();
    let _operator = stage.operator(&[]);
    let label = |key| {
        let expression =
            format!("Object{{metadata: Object.metadata{{labels: {{'{key}': 'yes'}}}}}}");
        mutation(key, &[rule("tests.example", "boxs", "CREATE")], &expression)
    };
    // The second mutation sees the first one's result pruned by the schema.
    stage.install(
        "labels",
        &[label("first"), label("second")],
        json!({"grants": {"mutate": true}}),
    );
    for field in ["width", "height"] {
        stage.define("Box", json!({"type": "object", "properties": {field: {"type": "integer"}}}));
        let object = json!({"apiVersion": "tests.example/v1", "kind": "Box", "metadata": {"name": "a"}, "spec": {field: 1}});
        await_value(
            field,
            || stage.dry_run(&object).json(),
            |it| it["metadata"]["labels"]["second"] == "yes" && it["spec"][field] == 1,
        );
    }
}
