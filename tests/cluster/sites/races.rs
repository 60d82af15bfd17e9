//! Other clients write between the operator's read and its write.

use std::net::TcpListener;

use plimsoll_harness::eventually;
use serde_json::json;

use super::support::*;
use crate::support::rule;

/// Runs `meanwhile` while the API server holds a request of the operator's for a ConfigMap.
///
/// The hold is a webhook that never answers, and is ignored once its socket closes.
fn interleave(
    platform: &Platform,
    (operation, dry_run): (&str, bool),
    provoke: impl FnOnce(),
    meanwhile: impl FnOnce(),
) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let condition = format!(
        "request.userInfo.username.endsWith(':plimsoll') && request.namespace == '{}' && request.dryRun == {dry_run}",
        platform.namespace
    );
    platform.apply(&json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "ValidatingWebhookConfiguration",
        "metadata": {"name": "hold"},
        "webhooks": [{
            "name": "hold.tests.example",
            "rules": [rule("", "configmaps", operation)],
            "matchConditions": [{"name": "operator", "expression": condition}],
            "clientConfig": {"url": format!("https://{}/", listener.local_addr().unwrap())},
            "failurePolicy": "Ignore",
            "timeoutSeconds": 30,
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
        }],
    }));
    platform.catch_up();
    provoke();
    let held = eventually("the operator's request", || listener.accept());
    meanwhile();
    drop((listener, held));
}

#[test]
fn the_winner_of_a_race_to_create_a_preserved_config_map_is_kept() {
    let platform = Platform::new("sites-race-create");
    let _operator = platform.start(&[]);
    platform.publish("web", &[preserved("settings", json!({"level": "default"}))]);
    interleave(
        &platform,
        ("CREATE", false),
        || drop(platform.enable("oslo", &["web"])),
        || drop(platform.plant(config("settings", json!({"level": "mine"})), "user")),
    );
    platform.await_rollout("oslo", "web");
    let settings = platform.read("configmaps/settings");
    assert_eq!(settings["data"], json!({"level": "mine"}));
    assert_eq!(settings["metadata"]["ownerReferences"][0]["name"], "oslo");
}

#[test]
fn an_object_that_is_replaced_while_it_is_pruned_survives() {
    let platform = Platform::new("sites-race-delete");
    let _operator = platform.start(&[]);
    platform.publish("web", &[account("stays"), config("stale", json!({}))]);
    platform.enable("oslo", &["web"]);
    platform.await_rollout("oslo", "web");
    let replace = || {
        platform.delete(&platform.at("configmaps/stale")).success();
        platform.plant(config("stale", json!({"owner": "user"})), "user");
    };
    interleave(
        &platform,
        ("DELETE", false),
        || platform.publish("web", &[account("stays")]),
        replace,
    );
    platform.await_rollout("oslo", "web");
    assert_eq!(platform.read("configmaps/stale")["data"], json!({"owner": "user"}));
}

#[test]
fn a_site_that_is_replaced_during_a_pass_gets_nothing_of_its_predecessors() {
    let platform = Platform::new("sites-race-site");
    let _operator = platform.start(&[]);
    platform.publish("web", &[config("settings", json!({}))]);
    let replace = || {
        platform.delete(&format!("{SITES}/oslo")).success();
        platform.apply(&site("oslo", json!({"web": {"enabled": false}})));
    };
    interleave(&platform, ("CREATE", true), || drop(platform.enable("oslo", &["web"])), replace);
    platform.await_state("oslo", "web", "Disabled", "");
    let is_real =
        |line: &String| line.contains(&platform.at("configmaps")) && !line.contains("dryRun");
    assert_eq!(platform.writes().into_iter().find(is_real), None);
}
