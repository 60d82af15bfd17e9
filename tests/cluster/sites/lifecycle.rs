//! Scopes, conditions and admission.

use plimsoll_harness::await_value;
use serde_json::{Value, json};

use super::support::*;
use crate::support::{assert_contains, condition, module, module_path};

#[test]
fn a_per_site_component_comes_and_goes_with_each_site() {
    let platform = Platform::new("sites-scope");
    let operator = platform.start(&[]);
    let shared = annotated(account("web"), &[("shared", "true")]);
    platform.publish(
        "web",
        &[deployment("web-SITE"), preserved("web-SITE", json!({"a": "1"})), shared],
    );
    let [oslo, _, rome] = ["oslo", "lima", "rome"].map(|name| platform.enable(name, &["web"]));
    for name in ["oslo", "lima", "rome"] {
        assert_eq!(condition(&platform.await_rollout(name, "web"), "Ready")["status"], "True");
    }
    let owner = json!([{"apiVersion": "plimsoll.dev/v1alpha1", "kind": "Site", "name": "oslo", "uid": uid(&oslo)}]);
    for object in ["deployments/web-oslo", "configmaps/web-oslo"] {
        assert_eq!(platform.read(object)["metadata"]["ownerReferences"], owner);
    }
    assert_eq!(platform.read("serviceaccounts/web")["metadata"].get("ownerReferences"), None);

    platform.enable("oslo", &[]);
    platform.await_state("oslo", "web", "Disabled", "");
    assert!(!platform.has("deployments/web-oslo") && !platform.has("configmaps/web-oslo"));
    assert_eq!(platform.get(&format!("{INVENTORIES}/web.oslo")).code, 404);
    assert!(platform.has("serviceaccounts/web") && platform.has("deployments/web-lima"));

    // While the operator is down, two Sites are orphaned and made again, one without the component.
    operator.stop();
    let kept = uid(&platform.read("configmaps/web-lima"));
    let inventory = platform.get(&format!("{INVENTORIES}/web.rome")).success();
    assert_eq!(inventory["metadata"]["ownerReferences"][0]["uid"], uid(&rome));
    for name in ["lima", "rome"] {
        let paths =
            ["deployments", "configmaps"].map(|kind| platform.at(&format!("{kind}/web-{name}")));
        for path in paths.iter().chain([&format!("{INVENTORIES}/web.{name}")]) {
            platform.patch(path, &json!({"metadata": {"ownerReferences": null}})).success();
        }
        platform.delete(&format!("{SITES}/{name}")).success();
    }
    let lima = platform.enable("lima", &["web"]);
    platform.enable("rome", &[]);
    let operator = platform.start(&[]);
    platform.await_rollout("lima", "web");
    platform.await_state("rome", "web", "Disabled", "");
    let config = platform.read("configmaps/web-lima");
    assert_eq!(
        (uid(&config), &config["metadata"]["ownerReferences"][0]["uid"]),
        (kept, &uid(&lima))
    );
    assert!(
        platform.has("configmaps/web-rome"),
        "a predecessor's objects are not this Site's to delete"
    );

    drop(operator);
    platform.delete(&format!("{SITES}/lima")).success();
    let remains = || platform.has("configmaps/web-lima") || platform.has("deployments/web-lima");
    await_value("the garbage collector", remains, |remains| !remains);
    assert!(platform.has("serviceaccounts/web"));
}

#[test]
fn a_singleton_is_retained_but_never_made_from_nothing() {
    let platform = Platform::new("sites-singleton");
    let operator = platform.start(&[]);
    let publish = |name, scope, objects: &[Value]| {
        platform.release(name, &platform.source(name, scope, objects))
    };
    publish("net", "always-singleton", &[deployment("net")]);
    publish(
        "extra",
        "opt-in-singleton",
        &[config("extra", json!({"v": "VALUE"})), account("extra")],
    );
    platform.await_ready("net", "Active");
    assert!(!platform.has("deployments/net"));

    platform.enable("a", &[]);
    platform.await_rollout("a", "net");
    platform.await_state("a", "extra", "Disabled", "");
    assert_eq!(platform.read("deployments/net")["metadata"].get("ownerReferences"), None);
    assert!(!platform.has("configmaps/extra"));

    let wanting = |name, value| site(name, json!({"extra": {"enabled": true, "value": value}}));
    platform.apply(&wanting("a", "one"));
    platform.await_rollout("a", "extra");
    platform.apply(&wanting("b", "two"));
    platform.await_state("b", "extra", "Conflict", "Sites `a` and `b` disagree on `values.value`");

    // With no Site and a new process, the singleton is still repaired and upgraded, with its last
    // values.
    operator.stop();
    platform.delete(SITES).success();
    platform.delete(&platform.at("serviceaccounts/extra")).success();
    publish(
        "extra",
        "opt-in-singleton",
        &[config("extra", json!({"w": "VALUE"})), account("extra")],
    );
    let _operator = platform.start(&[]);
    platform.await_object(&platform.at("configmaps/extra"), |it| it["data"] == json!({"w": "one"}));
    platform.await_object(&platform.at("serviceaccounts/extra"), |_| true);

    let await_pass = |site| {
        platform.enable(site, &[]);
        platform.await_state(site, "extra", "Disabled", "");
    };
    await_pass("c");
    platform.delete(&platform.at("configmaps/extra")).success();
    await_pass("d");
    assert!(!platform.has("configmaps/extra"));
}

#[test]
fn ready_means_healthy_and_other_writers_keep_their_status() {
    let platform = Platform::new("sites-health");
    platform.namespace("sites-health");
    let _operator = platform.start(&[]);
    let web = |image: &str| {
        let pod = json!({"spec": {"containers": [{"name": "main", "image": image}]}});
        with(deployment("web-SITE"), json!({"spec": {"replicas": 1, "template": pod}}))
    };
    let run_pods = || {
        for pod in platform.read("pods")["items"].as_array().unwrap() {
            let status = json!({"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}});
            platform.patch(
                &platform.at(&format!("pods/{}/status", pod["metadata"]["name"].as_str().unwrap())),
                &status,
            );
        }
    };
    let path = format!("{SITES}/oslo");
    platform.enable("oslo", &["web"]);
    assert_contains(
        &condition(&platform.await_condition(&path, "Ready", "ModuleNotReady"), "Ready")["message"],
        "`web`: there is no render Module",
    );
    let theirs =
        json!({"type": "GatewayReady", "status": "True", "reason": "Reconciled", "message": "up"});
    platform
        .patch(
            &format!("{path}/status"),
            &json!({"status": {"nodeCount": 3, "conditions": [theirs]}}),
        )
        .success();

    platform.publish("web", &[web("registry.example/app:1")]);
    platform.await_state(
        "oslo",
        "web",
        "Progressing",
        "Deployment `sites-health/web-oslo` has 0 of 1 Pods available",
    );
    let table = platform.kubectl().args(["get", "sites.plimsoll.dev"]).output().unwrap().stdout;
    assert!(String::from_utf8(table).unwrap().contains("has 0 of 1 Pods available"));
    run_pods();
    platform.await_rollout("oslo", "web");

    // The old Pod is available all along.
    platform.publish("web", &[web("registry.example/app:2")]);
    platform.await_state("oslo", "web", "Progressing", "still has old Pods");
    run_pods();
    platform.await_rollout("oslo", "web");

    platform.delete(&module_path("web")).success();
    let site = platform.await_condition(&path, "Ready", "ModuleNotReady");
    assert_eq!(site["status"]["conditions"].as_array().unwrap().len(), 2, "{site}");
    assert_eq!(
        (condition(&site, "GatewayReady"), &site["status"]["nodeCount"]),
        (&theirs, &json!(3))
    );
    assert!(platform.has("deployments/web-oslo"));
    platform.delete(&platform.at("deployments/web-oslo")).success();
}

#[test]
fn a_refused_render_deletes_nothing_and_holds_up_no_other() {
    let platform = Platform::new("sites-failure");
    let _operator = platform.start(&[]);
    let good = config("bad-SITE", json!({}));
    platform.publish("bad", std::slice::from_ref(&good));
    let oslo = platform.enable("oslo", &["bad", "fine"]);
    platform.await_rollout("oslo", "bad");

    let elsewhere = with(account("spy"), json!({"metadata": {"namespace": "kube-system"}}));
    let invalid = with(deployment("web-SITE"), json!({"spec": {"replicas": -1}}));
    let typo = with(deployment("web-SITE"), json!({"spec": {"replcas": 1}}));
    let grant = "ServiceAccount `kube-system/spy` is not granted (add `{apiGroup: \"\", kind: ServiceAccount, namespaces: [kube-system]}`";
    for (objects, reason, text) in [
        (vec![], "EmptyRender", "rendered no object"),
        (vec![config("a", json!({"v": "VALUE"}))], "RenderFailed", "`values.value` is undefined"),
        (vec![account("first"), elsewhere], "NotGranted", grant),
        (vec![account("first"), invalid], "ReconcileError", "spec.replicas: Invalid value"),
        (vec![account("first"), typo], "ReconcileError", "replcas"),
    ] {
        platform.publish("bad", &objects);
        platform.publish("fine", &[config("fine-SITE", json!({"after": text.len().to_string()}))]);
        platform.await_state("oslo", "bad", reason, text);
        assert_eq!(condition(&platform.await_rollout("oslo", "fine"), "Ready")["reason"], reason);
    }
    // By the time that one component has pruned, the other would have too.
    platform.publish("fine", &[account("fine-SITE")]);
    platform.await_rollout("oslo", "fine");
    assert!(!platform.has("configmaps/fine-oslo"));
    assert!(platform.has("configmaps/bad-oslo") && !platform.has("serviceaccounts/first"));

    let events = format!(
        "/api/v1/events?fieldSelector=involvedObject.uid={},reason=NotGranted",
        uid(&oslo).as_str().unwrap()
    );
    let event = &platform.await_object(&events, |list| list["items"][0].is_object())["items"][0];
    assert_eq!(event["type"], "Warning");
    assert_contains(&event["message"], "`bad`: ServiceAccount `kube-system/spy`");

    let endless = platform.source("bad", "per-site", &[]);
    let template = "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}";
    std::fs::write(endless.join("templates/all.yaml"), template).unwrap();
    platform.apply(&module("bad", &endless, json!({"limits": {"fuel": 100_000_000}})));
    platform.await_state("oslo", "bad", "RenderFault", "fuel");

    let paused = platform.source("bad", "per-site", &[good, account("paused")]);
    platform.apply(&module(
        "bad",
        &paused,
        json!({"mode": "monitor", "grants": {"apply": [{"kind": "*"}]}}),
    ));
    platform.await_state("oslo", "bad", "Paused", "monitor mode");
    assert!(!platform.has("serviceaccounts/paused"));
}

#[test]
fn values_are_checked_at_admission_but_never_block_recovery() {
    let platform = Platform::new("sites-admission");
    let operator = platform.start(&[]);
    let source =
        platform.source("web", "per-site", &[config("web-SITE", json!({"v": "is VALUE"}))]);
    std::fs::write(
        source.join("values.schema.json"),
        r#"{"properties": {"value": {"type": "integer"}}}"#,
    )
    .unwrap();
    let giving = |name, value: Value| site(name, json!({"web": {"enabled": true, "value": value}}));
    platform.apply(&giving("early", json!("hunter2")));
    platform.release("web", &source);
    platform.await_state(
        "early",
        "web",
        "InvalidValues",
        "`values.value` is not of type \"integer\"",
    );

    let wrong = giving("late", json!("hunter2"));
    platform.await_refusal(&wrong, "component `web`: `values.value` is not of type \"integer\"");
    assert!(!platform.dry_run(&wrong).text.contains("hunter2"));
    platform.dry_run(&giving("late", json!(1))).success();
    let early = format!("{SITES}/early");
    platform.patch(&early, &json!({"spec": {"region": "north"}})).success();
    platform.patch(&early, &json!({"spec": {"components": {"web": {"enabled": false}}}})).success();

    drop(operator);
    await_value(
        "admission without an operator",
        || platform.dry_run(&wrong).refusal(),
        Option::is_none,
    );
}

#[test]
fn a_revoked_grant_binds_the_last_good_version_of_a_component() {
    let platform = Platform::new("sites-revoked");
    let _operator = platform.start(&[]);
    platform.publish("app", &[config("app-SITE", json!({}))]);
    platform.enable("oslo", &["app"]);
    platform.await_rollout("oslo", "app");

    let broken = json!({"source": {"file": "/absent"}, "grants": {"apply": [{"kind": "ConfigMap", "namespaces": []}]}});
    platform.patch(&module_path("app"), &json!({"spec": broken})).success();
    platform.await_ready("app", "SourceUnreadable");
    platform.enable("rome", &["app"]);
    for site in ["oslo", "rome"] {
        platform.await_state(site, "app", "NotGranted", "is not granted");
    }
    assert!(platform.has("configmaps/app-oslo") && !platform.has("configmaps/app-rome"));
}
