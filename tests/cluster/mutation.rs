//! Mutating policies and the authorizer in the webhook.

use plimsoll_harness::await_value;
use serde_json::{Value, json};

use crate::support::*;

const SIDECAR: &str =
    "Object{spec: Object.spec{containers: [Object.spec.containers{name: 'mesh', image: 'mesh'}]}}";
const AS_USER: &str = "Object{spec: Object.spec{containers: object.spec.containers.map(c, \
    Object.spec.containers{name: c.name, securityContext: Object.spec.containers.securityContext{runAsUser: 7}})}}";

#[test]
fn a_module_patches_once_it_is_granted_and_check_foresees_the_result() {
    let stage = Stage::new();
    let _operator = stage.operator(&[]);
    let rules = [rule("", "pods", "CREATE")];
    // This policy comes first by name, and so must be reinvoked for the sidecar.
    let mut first = mutation("as-user", &rules, AS_USER);
    first["spec"]["reinvocationPolicy"] = "IfNeeded".into();
    let all_set = "object.spec.containers.all(c, c.securityContext.runAsUser == 7)";
    stage.mount(
        "mesh",
        &[first, mutation("sidecar", &rules, SIDECAR), policy("set", &rules, all_set, "unset")],
    );
    stage.declare("mesh", json!({}));
    assert_contains(
        &condition(&stage.await_ready("mesh", "NotGranted"), "Ready")["message"],
        "grants.mutate",
    );

    stage.declare("mesh", json!({"grants": {"mutate": true}}));
    stage.await_active("mesh");
    let pod = pod("default", "meshed");
    let served = await_value(
        "the sidecar",
        || stage.dry_run(&pod).json(),
        |it| it["spec"]["containers"][1].is_object(),
    );
    assert_eq!(served["spec"]["containers"][1]["securityContext"], json!({"runAsUser": 7}));

    let file = stage.files.write("pod.json", pod.to_string());
    let mut check = plimsoll();
    check
        .args(["check", "--show-mutations", "-o", "json", "-m"])
        .arg(stage.files.path().join("mesh"))
        .arg(file);
    let report: Value = serde_json::from_slice(&check.output().unwrap().stdout).unwrap();
    assert_eq!(
        without_allocations(report["results"][0]["object"].clone()),
        without_allocations(served)
    );
}

#[test]
fn a_custom_kinds_lists_merge_by_the_schema_that_the_cluster_publishes() {
    let stage = Stage::new();
    let _operator = stage.operator(&[]);
    let item =
        json!({"type": "object", "required": ["name"], "properties": {"name": {"type": "string"}}});
    let parts = json!({"type": "array", "items": item, "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"]});
    let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"parts": parts}}});
    stage.apply(&json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "kits.merging.example"},
        "spec": {
            "group": "merging.example", "scope": "Namespaced", "names": {"plural": "kits", "kind": "Kit"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    }));
    let add = mutation(
        "add",
        &[rule("merging.example", "kits", "CREATE")],
        "Object{parts: [Object.parts{name: 'b'}]}",
    );
    stage.install("kits", &[add], json!({"grants": {"mutate": true}}));
    let kit = json!({"apiVersion": "merging.example/v1", "kind": "Kit", "metadata": {"name": "a"}, "parts": [{"name": "a"}]});
    await_value(
        "the merge",
        || stage.dry_run(&kit).json(),
        |it| it["parts"] == json!([{"name": "a"}, {"name": "b"}]),
    );
}

#[test]
fn the_authorizer_asks_the_cluster_in_the_webhook_and_with_live() {
    let stage = Stage::new();
    let _operator = stage.operator(&[]);
    stage.namespace("authorized");
    let role = |verbs: &[&str]| {
        let (api_version, metadata) =
            ("rbac.authorization.k8s.io/v1", json!({"name": "lead", "namespace": "authorized"}));
        let rules = json!([{"apiGroups": [""], "resources": ["configmaps"], "verbs": verbs}]);
        stage.apply(&json!({"apiVersion": api_version, "kind": "Role", "metadata": metadata, "rules": rules}));
        let (role, subjects) =
            (json!({"kind": "Role", "name": "lead"}), json!([{"kind": "User", "name": "lead"}]));
        stage.apply(&json!({"apiVersion": api_version, "kind": "RoleBinding", "metadata": metadata, "roleRef": role, "subjects": subjects}));
    };
    let approves = "authorizer.requestResource.check('approve').allowed()";
    let approval =
        policy("approval", &[rule("", "configmaps", "CREATE")], approves, "needs approval");
    stage.install("approval", &[approval], json!({"grants": {"accessReviews": true}}));
    let (lead, mut object) = (stage.login("lead", "people"), config_map(&[]));
    object["metadata"]["namespace"] = "authorized".into();
    let file = stage.files.write("object.json", object.to_string());
    let check = || {
        let mut check = against(&stage, plimsoll());
        check
            .args(["check", "--live", "--as", "lead", "-m"])
            .arg(stage.files.path().join("approval"))
            .arg(&file);
        check.output().unwrap().status.code()
    };
    role(&["create"]);
    await_value(
        "a denial",
        || lead.dry_run(&object).refusal(),
        |it| it.as_ref().is_some_and(|it| it.contains("needs approval")),
    );
    assert_eq!(check(), Some(1));
    role(&["create", "approve"]);
    await_value("admission", || lead.dry_run(&object).refusal(), Option::is_none);
    assert_eq!(check(), Some(0));
}
