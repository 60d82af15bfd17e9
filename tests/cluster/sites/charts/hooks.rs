//! Hooks: their order, their deletion and their failures.

use super::*;
use crate::support::yaml;

fn main_object() -> Value {
    let state = "{{ .Release.Name }} {{ .Release.Revision }} {{ .Release.IsUpgrade }}";
    config("main", json!({"state": state}))
}

#[test]
fn hooks_run_once_and_in_order_through_a_releases_life_though_the_operator_is_killed() {
    let platform = Platform::new("charts-hooks");
    let operator = platform.start(&[]);
    let mut kept = config("kept", json!({}));
    kept["metadata"]["annotations"] = json!({"helm.sh/resource-policy": "keep"});
    let short_lived = with(job("z-first"), json!({"spec": {"ttlSecondsAfterFinished": 0}}));
    let template = yaml(&[
        main_object(),
        kept,
        hook(job("b-third"), "pre-install", 10, "hook-succeeded"),
        hook(config("a-second", json!({})), "pre-install", 10, "hook-succeeded"),
        hook(short_lived, "pre-install", 9, ""),
        hook(job("after"), "post-install, post-upgrade", 0, ""),
        hook(job("back"), "pre-rollback", 0, ""),
        hook(job("goodbye"), "pre-delete", 0, ""),
        hook(job("gone"), "post-delete", 0, "hook-succeeded"),
        hook(job("probe"), "test", 0, ""),
    ]);
    platform.release("life", &platform.chart("life", &template));
    platform.enable("oslo", &["life"]);
    let await_hook = |event: &str, name: &str| {
        let message = format!("waits for the {event} hook Job `charts-hooks/{name}`");
        platform.await_state("oslo", "life", "Progressing", &message);
    };
    let state = || platform.read("configmaps/main")["data"]["state"].clone();

    await_hook("pre-install", "z-first");
    assert!(!platform.has("configmaps/a-second"));
    platform.finish("z-first", "Succeeded");
    await_hook("pre-install", "b-third");
    await_value("the Job's own deletion", || platform.has("jobs/z-first"), |has| !has);
    assert!(platform.has("configmaps/a-second") && !platform.has("configmaps/main"));
    let _operator = platform.restart(operator, || drop(platform.finish("b-third", "Succeeded")));
    await_hook("post-install", "after");
    assert_eq!(state(), "life-oslo 1 false");
    let first_run = platform.finish("after", "Succeeded");
    platform.await_rollout("oslo", "life");
    for (name, is_left) in [
        ("jobs/z-first", false),
        ("jobs/b-third", false),
        ("configmaps/a-second", false),
        ("jobs/after", true),
        ("jobs/probe", false),
    ] {
        assert_eq!(platform.has(name), is_left, "{name}");
    }

    platform.release("life", &platform.chart("life", &template));
    await_hook("post-upgrade", "after");
    assert_ne!(uid(&platform.finish("after", "Succeeded")), uid(&first_run));
    platform.await_rollout("oslo", "life");
    assert_eq!(state(), "life-oslo 2 true");

    assert_eq!(platform.run("module rollback life").0, Some(0));
    await_hook("pre-rollback", "back");
    assert_eq!(state(), "life-oslo 2 true");
    platform.finish("back", "Succeeded");
    platform.await_state("oslo", "life", "Reconciled", "version 1.0.0");
    assert_eq!(state(), "life-oslo 3 true");

    platform.enable("oslo", &[]);
    await_hook("pre-delete", "goodbye");
    assert!(platform.has("configmaps/main"));
    platform.finish("goodbye", "Succeeded");
    await_hook("post-delete", "gone");
    assert!(!platform.has("configmaps/main"));
    platform.finish("gone", "Succeeded");
    platform.await_state("oslo", "life", "Disabled", "");
    assert!(!platform.has("jobs/gone"));
    assert_eq!(platform.read("configmaps/kept")["metadata"]["ownerReferences"], Value::Null);
}

#[test]
fn a_failed_hook_stops_the_component_until_a_user_asks_for_it_again() {
    let platform = Platform::new("charts-failures");
    let operator = platform.start(&[]);
    let publish = |policy: &str, component: Value| {
        let hooks = [
            hook(account("helper"), "pre-install,pre-upgrade", -1, "hook-succeeded"),
            hook(job("migrate"), "pre-install,pre-upgrade", 0, policy),
        ];
        let chart = platform.chart("fails", &yaml(&[&hooks[..], &[main_object()]].concat()));
        platform.release_with("fails", &chart, json!({"component": component}));
    };
    let await_failure = |text: &str| platform.await_state("oslo", "fails", "HookFailed", text);
    let state = || platform.read("configmaps/main")["data"]["state"].clone();

    publish("", json!({}));
    platform.enable("oslo", &["fails"]);
    platform.finish("migrate", "Failed");
    await_failure("the pre-install hook Job `charts-failures/migrate` has failed: Job has reached");
    assert!(!platform.has("configmaps/main") && !platform.has("serviceaccounts/helper"));
    platform.delete(&platform.at("jobs/migrate?propagationPolicy=Background")).success();
    platform.finish("migrate", "Succeeded");
    platform.await_rollout("oslo", "fails");

    // This Job is deleted when it fails, so only the record keeps it from running again.
    publish("hook-failed", json!({}));
    platform.finish("migrate", "Failed");
    let advice =
        "remove the key `failure` from Secret `plimsoll-system/plimsoll-release-fails.oslo`";
    await_failure(advice);
    let operator = platform.restart(operator, || {});
    assert!(
        operator.await_log("cannot reconcile a component")["error"]
            .as_str()
            .unwrap()
            .contains(advice)
    );
    assert!(!platform.has("jobs/migrate"));
    assert_eq!(state(), "fails-oslo 1 false");
    platform.patch(&release_secret("fails"), &json!({"data": {"failure": null}})).success();
    platform.finish("migrate", "Succeeded");
    platform.await_rollout("oslo", "fails");
    assert_eq!(state(), "fails-oslo 2 true");

    publish("", json!({"hookTimeoutSeconds": 1}));
    await_failure("has not finished after 1 s (to run it again, delete the Job)");
    assert_eq!(state(), "fails-oslo 2 true");
    platform.finish("migrate", "Succeeded");
    platform.await_rollout("oslo", "fails");
}

#[test]
fn a_hook_needs_a_grant_and_never_replaces_someone_elses_object() {
    let platform = Platform::new("charts-foreign");
    let _operator = platform.start(&[]);
    let chart = platform
        .chart("rude", &yaml(&[main_object(), hook(account("theirs"), "pre-install", 0, "")]));
    platform.apply(&crate::support::module(
        "rude",
        &chart,
        json!({"grants": {"apply": [{"kind": "ConfigMap"}]}}),
    ));
    platform.enable("oslo", &["rude"]);
    platform.await_state(
        "oslo",
        "rude",
        "NotGranted",
        "ServiceAccount `charts-foreign/theirs` is not granted",
    );

    let theirs = platform.plant(account("theirs"), "someone");
    platform.release("rude", &chart);
    platform.await_state(
        "oslo",
        "rude",
        "Conflict",
        "`charts-foreign/theirs` exists, and is not the component's",
    );
    assert_eq!(platform.read("serviceaccounts/theirs"), theirs);
    assert!(!platform.has("configmaps/main"));
}
