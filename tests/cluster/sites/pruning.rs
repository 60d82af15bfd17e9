//! Which objects are pruned, and above all which are not.

use serde_json::json;

use super::support::*;

#[test]
fn only_what_the_component_made_and_may_delete_is_pruned() {
    let platform = Platform::new("sites-prune");
    let _operator = platform.start(&[]);
    let plain = |name| config(name, json!({}));
    let frame = object("v1", "Namespace", "sites-prune-more", json!({}));
    let kept = annotated(plain("kept"), &[("prune", "false")]);
    let finalized =
        with(account("finalized"), json!({"metadata": {"finalizers": ["tests.example/hold"]}}));
    platform.publish(
        "web",
        &[
            plain("stays"),
            plain("stale"),
            plain("pinned"),
            plain("replaced"),
            kept,
            frame,
            finalized,
        ],
    );
    platform.enable("oslo", &["web"]);
    platform.await_rollout("oslo", "web");

    // A controller copies its parent's labels onto a child.
    let labels =
        json!({"metadata": {"labels": platform.read("configmaps/stale")["metadata"]["labels"]}});
    platform.plant(with(plain("child"), labels.clone()), "copier");
    let pinned = platform.at("configmaps/pinned");
    platform
        .patch(&pinned, &json!({"metadata": {"annotations": {"plimsoll.dev/prune": "false"}}}))
        .success();
    platform.await_object(&pinned, |it| it["metadata"].get("ownerReferences").is_none());

    // While a broken version is out, one of the inventory's objects becomes someone else's.
    platform.publish("web", &[]);
    platform.await_state("oslo", "web", "EmptyRender", "");
    platform.delete(&platform.at("configmaps/replaced")).success();
    platform.plant(with(plain("replaced"), labels), "copier");

    platform.publish("web", &[plain("stays")]);
    platform.await_object(&platform.at("serviceaccounts/finalized"), |it| {
        it["metadata"]["deletionTimestamp"].is_string()
    });
    platform.await_state(
        "oslo",
        "web",
        "Progressing",
        "ServiceAccount `sites-prune/finalized` is being deleted",
    );
    platform
        .patch(
            &platform.at("serviceaccounts/finalized"),
            &json!({"metadata": {"finalizers": null}}),
        )
        .success();
    platform.await_rollout("oslo", "web");
    assert!(!platform.has("configmaps/stale"));
    for name in ["kept", "pinned", "child", "replaced"] {
        assert_eq!(
            platform.read(&format!("configmaps/{name}"))["metadata"].get("ownerReferences"),
            None,
            "{name}"
        );
    }
    let frame = platform.get("/api/v1/namespaces/sites-prune-more").success();
    assert_eq!(
        (&frame["status"]["phase"], frame["metadata"].get("ownerReferences")),
        (&json!("Active"), None)
    );
    let inventory = platform.get(&format!("{INVENTORIES}/web.oslo")).success();
    assert_eq!(
        inventory["spec"]["objects"],
        json!([{"apiVersion": "v1", "kind": "ConfigMap", "namespace": "sites-prune", "name": "stays"}])
    );
}

#[test]
fn an_object_moves_between_components_without_being_deleted() {
    let platform = Platform::new("sites-move");
    let _operator = platform.start(&[]);
    let (moved, anchor) = (config("moved", json!({})), account);
    platform.publish("old", &[moved.clone(), anchor("old")]);
    platform.publish("new", &[moved.clone(), anchor("new")]);
    platform.enable("oslo", &["old"]);
    platform.await_rollout("oslo", "old");
    platform.await_state("oslo", "new", "Disabled", "");
    let first = uid(&platform.read("configmaps/moved"));
    let assert_moved_to = |component: &str| {
        let moved = platform.read("configmaps/moved");
        assert_eq!(
            (uid(&moved), &moved["metadata"]["labels"]["plimsoll.dev/component"]),
            (first.clone(), &json!(component))
        );
    };

    platform.enable("oslo", &["new"]);
    platform.await_rollout("oslo", "new");
    platform.await_state("oslo", "old", "Disabled", "");
    assert_moved_to("new");

    // The next owner renders the object first, and is refused until the last owner releases it.
    platform.enable("oslo", &["new", "old"]);
    platform.await_state("oslo", "old", "Conflict", "belongs to component `new`");
    platform.publish("new", &[anchor("new")]);
    platform.await_rollout("oslo", "new");
    platform.await_rollout("oslo", "old");
    assert_moved_to("old");

    platform.publish("old", &[annotated(moved, &[("shared", "true")]), anchor("old")]);
    platform.await_rollout("oslo", "old");
    assert_moved_to("old");
    assert_eq!(platform.read("configmaps/moved")["metadata"].get("ownerReferences"), None);
}
