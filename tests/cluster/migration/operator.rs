//! An applied Migration, under the operator's own roles.

use std::sync::atomic::Ordering::Relaxed;

use plimsoll_harness::await_value;
use serde_json::{Value, json};

use super::world::*;
use crate::{
    install::example::EXAMPLE,
    support::{assert_contains, condition},
};

const MIGRATION: &str = "/apis/plimsoll.dev/v1alpha1/migrations/unbounded";

#[test]
fn the_operator_runs_a_migration_in_steps_and_leaves_it_alone_once_it_is_complete() {
    let world = World::with_operator("--migration-interval=1s");
    let await_state = |type_, reason| world.await_condition(MIGRATION, type_, reason);
    let edit = |spec: Value| drop(world.patch(MIGRATION, &json!({"spec": spec})).success());
    let mut migration = World::migration();
    migration["spec"]["stopAfter"] = "Copy".into();
    world.apply(&migration);
    assert_contains(
        &condition(&await_state("Complete", "Forbidden"), "Translated")["message"],
        "migrations/run",
    );
    assert!(items(&world, SITES).is_empty());

    apply_files(
        &world,
        &["deploy/rbac/migrations/run.yaml", &format!("{EXAMPLE}/migration-rbac.yaml")],
    );
    let stopped = await_state("Complete", "Stopped");
    let reasons = ["Translated", "Copied", "Repointed", "Reaped", "CleanedUp"]
        .map(|it| condition(&stopped, it)["reason"].clone());
    assert_eq!(json!(reasons), json!(["Done", "Done", "Stopped", "Stopped", "Stopped"]));
    assert_eq!(stopped["status"]["stage"], "Repoint");

    // The new components take the shared roles, and the old Pods keep their access.
    for (path, account) in [
        ("clusterrolebindings", "machina-controller"),
        ("namespaces/kube-system/rolebindings", "metalman-controller"),
    ] {
        world.await_object(&format!("{RBAC}/{path}/{account}"), |it| {
            it["subjects"][0]["namespace"] == HOME
        });
        assert!(world.has_old_access(KUBE, account, "kube-system"), "{account}");
    }
    assert!(!world.has_old_access(KUBE, "metalman-controller", "default"));

    edit(json!({"paused": true, "stopAfter": null}));
    await_state("Complete", "Paused");
    assert!(world.has(&at(KUBE, "deployments/machina-controller")));
    edit(json!({"paused": false, "legacy": {"namespaces": [KUBE]}}));
    assert_contains(
        &condition(&await_state("Complete", "InvalidPlan"), "Complete")["message"],
        "`net` is not in one of",
    );

    world.actors.net_controller.store(false, Relaxed);
    world.create(&workload("Deployment", KUBE, "theirs", json!({"app": "theirs"}), None)).success();
    edit(json!({"legacy": {"namespaces": [KUBE, NET]}}));
    await_state("Reaped", "Done");
    await_state("CleanedUp", "Waiting");
    assert!(!world.has_old_access(KUBE, "machina-controller", "kube-system"));
    world.actors.net_controller.store(true, Relaxed);
    assert_contains(
        &condition(&await_state("CleanedUp", "Blocked"), "Complete")["message"],
        "Deployment `theirs`",
    );
    let events =
        items(&world, "/apis/events.k8s.io/v1/events?fieldSelector=regarding.kind=Migration");
    assert_eq!(json!([events.len(), events[0]["reason"]]), json!([1, "ForeignWorkloads"]));
    world.delete(&at(KUBE, "deployments/theirs")).success();
    let complete = await_state("Complete", "Done");
    world.assert_migrated();
    assert!(!world.operator.log().contains("hunter") && !world.operator.log().contains("aHVudGVy"));

    // The configuration still names the old namespace for the lease, and the flag overrides it.
    let controller = world.get(&at(HOME, "deployments/unbounded-net-controller")).success();
    assert_says(
        &controller["spec"].to_string(),
        &format!("--leader-elect-resource-namespace={HOME}"),
    );

    // A later Migration shows that the controller has reconciled since the name was reused.
    world.namespace(KUBE);
    let later = json!({"namespace": HOME, "legacy": {"namespaces": ["absent"]}});
    world.apply(&json!({"apiVersion": "plimsoll.dev/v1alpha1", "kind": "Migration", "metadata": {"name": "z"}, "spec": later}));
    world.await_condition("/apis/plimsoll.dev/v1alpha1/migrations/z", "Complete", "Done");
    world.delete(&format!("{RBAC}/clusterrolebindings/plimsoll-migration-run")).success();
    await_value(
        "the Sites",
        || items(&world, SITES),
        |all| all.iter().all(|it| condition(it, "Ready")["status"] == "True"),
    );
    assert!(world.has(&format!("/api/v1/namespaces/{KUBE}")));
    assert_eq!(world.get(MIGRATION).success()["status"], complete["status"]);
}
