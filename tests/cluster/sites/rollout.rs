//! New versions that reach Sites in waves.

use std::{collections::BTreeMap, path::PathBuf};

use plimsoll_harness::await_value;
use serde_json::{Value, json};

use super::support::*;
use crate::support::{assert_contains, assert_refused, condition, module, module_path};

/// The next version of `web`. With a replica it never becomes healthy, since there are no nodes.
fn web(platform: &Platform, mark: &str, replicas: u8) -> PathBuf {
    let objects = [
        config("web-SITE", json!({"mark": mark, "value": "VALUE"})),
        with(deployment("web-SITE"), json!({"spec": {"replicas": replicas}})),
        annotated(config("shared", json!({"mark": mark})), &[("shared", "true")]),
        annotated(account(&format!("only-{mark}")), &[("shared", "true")]),
    ];
    platform.source("web", "per-site", &objects)
}

fn spec(rollout: Value) -> Value {
    json!({"settings": {"value": "usual"}, "rollout": rollout})
}

fn add_site(platform: &Platform, name: &str, ring: &str) {
    let site = site(name, json!({"web": {"enabled": true}}));
    platform.apply(&with(site, json!({"metadata": {"labels": {"ring": ring}}})));
}

fn canaries() -> Value {
    json!({"selector": {"matchLabels": {"ring": "canary"}}})
}

/// Each Site's ConfigMap.
fn configs(platform: &Platform) -> BTreeMap<String, Value> {
    let all = platform.read("configmaps")["items"].as_array().unwrap().clone();
    let of_site =
        |it: Value| Some((it["metadata"]["name"].as_str()?.strip_prefix("web-")?.to_owned(), it));
    all.into_iter().filter_map(of_site).collect()
}

fn marked(platform: &Platform, mark: &str) -> Vec<String> {
    configs(platform).into_iter().filter(|it| it.1["data"]["mark"] == mark).map(|it| it.0).collect()
}

#[test]
fn a_bad_version_stops_at_the_first_of_three_waves_although_the_operator_is_killed() {
    let platform = Platform::new("sites-waves");
    let operator = platform.start(&[]);
    let names: Vec<_> = (1..=30).map(|n| format!("s{n:02}")).collect();
    let first = ["s10", "s20", "s30"];
    for name in &names {
        add_site(&platform, name, if first.contains(&&**name) { "canary" } else { "main" });
    }
    let rollout =
        |timeout| spec(json!({"waves": [canaries(), {"share": "30%"}], "timeout": timeout}));
    let good = web(&platform, "good", 0);
    platform.release_with("web", &good, rollout("10s"));
    names.iter().for_each(|name| drop(platform.await_rollout(name, "web")));
    let before = configs(&platform);

    let bad = web(&platform, "bad", 1);
    platform.release_with("web", &bad, rollout("10s"));
    await_value("the first wave", || marked(&platform, "bad"), |it| !it.is_empty());
    let _operator = platform.restart(operator, || {
        let status = &platform.get(&module_path("web")).success()["status"];
        assert_eq!(status["rollout"]["phase"], "Progressing");
        [good, bad].iter().for_each(|source| std::fs::remove_dir_all(source).unwrap());
    });
    let halted = platform
        .await_object(&module_path("web"), |it| it["status"]["rollout"]["phase"] == "Halted");
    let status = &halted["status"]["rollout"];
    assert_contains(&status["message"], "not healthy after 10s: Site `s10`: Deployment");
    assert_eq!(status["updated"], json!(first));
    assert_eq!(marked(&platform, "bad"), first);
    for (name, now) in configs(&platform).iter().filter(|it| !first.contains(&&**it.0)) {
        assert_eq!(written_at(now), written_at(&before[name]), "{name}");
        platform.await_state(name, "web", "Reconciled", "version 1.0.0 is");
    }
    assert_eq!(platform.read("configmaps/shared")["data"]["mark"], "good");
    assert!(platform.has("serviceaccounts/only-good") && platform.has("serviceaccounts/only-bad"));
    let (code, out, _) = platform.run("module status web");
    assert_eq!(code, Some(1));
    assert!(out.contains("rollout    Halted: 1.0.0 to 2.0.0, wave 1 of 3, 3 of 30 Sites"), "{out}");

    // The old version, whose source is gone, still repairs, edits and creates.
    platform.delete(&platform.at("configmaps/web-s01")).success();
    platform.apply(&site("s02", json!({"web": {"enabled": true, "value": "own"}})));
    add_site(&platform, "s31", "canary");
    for (name, value) in [("s01", "usual"), ("s02", "own"), ("s31", "usual")] {
        let path = platform.at(&format!("configmaps/web-{name}"));
        platform.await_object(&path, |it| it["data"] == json!({"mark": "good", "value": value}));
    }

    // A third version begins at the first wave again, and goes all the way.
    platform.release_with("web", &web(&platform, "mended", 0), rollout("2m"));
    let done = platform.await_ready("web", "Active");
    assert_eq!(done["status"]["rollout"]["phase"], "Complete");
    assert_eq!(done["status"]["previous"]["version"], "1.0.0");
    assert_eq!(marked(&platform, "mended").len(), 31);
    let mut order = Vec::from_iter(configs(&platform));
    order.sort_by_key(|(_, object)| written_at(object));
    let wave = |range: std::ops::Range<usize>| {
        let mut names = Vec::from_iter(order[range].iter().map(|it| &*it.0));
        names.sort();
        names.join(" ")
    };
    assert_eq!(wave(0..4), "s10 s20 s30 s31");
    assert_eq!(wave(4..14), "s01 s02 s03 s04 s05 s06 s07 s08 s09 s11");
    assert_eq!(platform.read("configmaps/shared")["data"]["mark"], "mended");
    assert!(
        !platform.has("serviceaccounts/only-good") && !platform.has("serviceaccounts/only-bad")
    );
}

#[test]
fn a_failed_version_is_rolled_back_once_and_tried_again_only_on_request() {
    let platform = Platform::new("sites-undo");
    let operator = platform.start(&[]);
    add_site(&platform, "lima", "main");
    add_site(&platform, "oslo", "canary");
    platform.release_with(
        "web",
        &web(&platform, "good", 0),
        json!({"settings": {"value": "usual"}}),
    );
    let untouched = ["oslo", "lima"].map(|name| {
        platform.await_rollout(name, "web");
        written_at(&configs(&platform)[name])
    })[1];

    // The change that adds the waves is already subject to them.
    let bad = web(&platform, "bad", 1);
    let rollout = |then| spec(json!({"waves": [canaries()], "timeout": "4s", "onFailure": then}));
    platform.release_with("web", &bad, rollout("RollBack"));
    let undone = platform.await_ready("web", "RolloutUndone");
    let message = &condition(&undone, "Ready")["message"];
    assert_contains(message, "failed in wave 1 of 2, so Sites run version 1.0.0: not healthy");
    platform.await_state("oslo", "web", "Reconciled", "version 1.0.0 is");
    await_value("pruning", || platform.has("serviceaccounts/only-bad"), |has| !has);

    let _operator = platform.restart(operator, || {
        platform.delete(&platform.at("configmaps/web-oslo")).success();
    });
    let repaired = platform.await_object(&platform.at("configmaps/web-oslo"), |_| true);
    assert_eq!(repaired["data"]["mark"], "good");
    let rollout_now = platform.await_ready("web", "RolloutUndone")["status"]["rollout"].clone();
    assert_eq!(rollout_now, undone["status"]["rollout"]);

    platform.release_with("web", &bad, rollout("Halt"));
    platform.await_ready("web", "RolloutHalted");
    assert_eq!(marked(&platform, "bad"), ["oslo"]);

    // After a second bad version, a rollback still returns to the one that every Site had.
    platform.release_with("web", &web(&platform, "worse", 1), rollout("Halt"));
    platform.await_ready("web", "RolloutHalted");
    assert_eq!(marked(&platform, "worse"), ["oslo"]);
    let (code, out, errors) = platform.run("module rollback web");
    assert!(code == Some(0) && out.contains("version 1.0.0 serves"), "{out}{errors}");
    platform.await_state("oslo", "web", "Reconciled", "version 1.0.0 is");

    let (code, out, errors) = platform.run("module rollback web --clear");
    assert!(code == Some(0) && out.contains("RollingOut"), "{out}{errors}");
    platform.await_ready("web", "RolloutHalted");
    assert_eq!(written_at(&configs(&platform)["lima"]), untouched);
}

#[test]
fn new_settings_wait_for_the_wave_to_stay_healthy_and_a_superseded_version_keeps_its_sites() {
    let platform = Platform::new("sites-soak");
    let operator = platform.start(&[]);
    let source = web(&platform, "good", 0);
    let release = |value: &str, waves: Value, healthy_for: &str| {
        let rollout = json!({"waves": waves, "healthyFor": healthy_for});
        platform.release_with(
            "web",
            &source,
            json!({"settings": {"value": value}, "rollout": rollout}),
        );
    };
    let values =
        || Value::from_iter(configs(&platform).values().map(|it| it["data"]["value"].clone()));
    let await_watching = |revision: &Value| {
        let module = platform.await_object(&module_path("web"), |it| {
            let rollout = &it["status"]["rollout"];
            rollout["message"] == "must stay healthy for 1h"
                && rollout["to"]["revision"] != *revision
        });
        module["status"]["rollout"]["to"]["revision"].clone()
    };
    release("one", json!([]), "0s");
    for name in ["a", "b", "c"] {
        add_site(&platform, name, "main");
        platform.await_rollout(name, "web");
    }
    release("two", json!([{"share": "60%"}]), "1h");
    let second = await_watching(&Value::Null);
    assert_eq!(values(), json!(["two", "two", "one"]));
    release("three", json!([{"share": "1%"}]), "1h");
    await_watching(&second);
    let _operator = platform.restart(operator, || {
        platform.delete(&platform.at("configmaps")).success();
    });
    await_value("the repair", values, |it| *it == json!(["three", "two", "one"]));
    release("three", json!([{"share": "1%"}]), "1s");
    platform.await_ready("web", "Active");
    assert_eq!(values(), json!(["three", "three", "three"]));
}

#[test]
fn a_singleton_is_one_wave_and_a_failed_render_does_not_wait_for_the_timeout() {
    let platform = Platform::new("sites-one-wave");
    let _operator = platform.start(&[]);
    add_site(&platform, "lima", "main");
    add_site(&platform, "oslo", "canary");
    let release = |data: Value| {
        let source = platform.source("web", "opt-in-singleton", &[config("web", data)]);
        let rollout = json!({"waves": [canaries()], "timeout": "1h", "onFailure": "RollBack"});
        platform.release_with("web", &source, json!({"rollout": rollout}));
    };
    release(json!({"mark": "one"}));
    platform.await_rollout("lima", "web");
    release(json!({"mark": "two"}));
    assert_eq!(platform.await_ready("web", "Active")["status"]["rollout"]["waves"], 1);
    assert_eq!(platform.read("configmaps/web")["data"]["mark"], "two");
    release(json!({"mark": "VALUE"}));
    let undone = platform.await_ready("web", "RolloutUndone");
    assert_contains(
        &condition(&undone, "Ready")["message"],
        "wave 1 of 1, so Sites run version 2.0.0",
    );
    platform.await_state("lima", "web", "Reconciled", "version 2.0.0 is");
}

#[test]
fn an_old_version_that_has_lost_a_grant_keeps_its_shared_objects_until_the_last_wave() {
    let platform = Platform::new("sites-revoked");
    let _operator = platform.start(&[]);
    add_site(&platform, "lima", "main");
    add_site(&platform, "oslo", "canary");
    platform.release_with("web", &web(&platform, "good", 0), spec(json!({})));
    ["lima", "oslo"].iter().for_each(|name| drop(platform.await_rollout(name, "web")));
    let shared = annotated(config("shared", json!({"mark": "next"})), &[("shared", "true")]);
    let source = platform.source("web", "per-site", &[config("web-SITE", json!({})), shared]);
    let release = |healthy_for: &str| {
        let grants = json!({"apply": [{"apiGroup": "", "kind": "ConfigMap"}]});
        let rollout = json!({"waves": [canaries()], "healthyFor": healthy_for});
        platform.release_with("web", &source, json!({"grants": grants, "rollout": rollout}));
    };
    release("1h");
    platform.await_state("lima", "web", "NotGranted", "is not granted");
    platform.await_rollout("oslo", "web");
    assert_eq!(platform.read("configmaps/shared")["data"]["mark"], "good");
    release("0s");
    platform.await_rollout("lima", "web");
    assert_eq!(platform.read("configmaps/shared")["data"]["mark"], "next");
}

#[test]
fn invalid_waves_are_refused_and_release_nothing() {
    let platform = Platform::new("sites-bad-waves");
    let _operator = platform.start(&[]);
    add_site(&platform, "oslo", "canary");
    let good = web(&platform, "good", 0);
    for (rollout, problem) in [
        (json!({"waves": [{}]}), "give exactly one of `selector` and `share`"),
        (json!({"waves": [{"share": "0%"}]}), "spec.rollout.waves[0].share"),
        (json!({"timeout": "soon"}), "spec.rollout.timeout"),
    ] {
        assert_refused(&platform.dry_run(&module("web", &good, spec(rollout))), problem);
    }
    platform.release_with("web", &good, spec(json!({})));
    platform.await_rollout("oslo", "web");
    let selector = json!({"matchExpressions": [{"key": "ring", "operator": "In"}]});
    let invalid = spec(json!({"waves": [{"selector": selector}]}));
    platform.release_with("web", &web(&platform, "next", 0), invalid);
    let refused = platform.await_ready("web", "InvalidSpec");
    assert_contains(&condition(&refused, "Ready")["message"], "`In` and `NotIn` need `values`");
    assert_eq!(refused["status"]["active"]["version"], "1.0.0");

    platform.apply(&module(
        "rules",
        &good,
        json!({"source": {"builtin": "pod-security"}, "rollout": {}}),
    ));
    let refused = platform.await_ready("rules", "InvalidSpec");
    assert_contains(&condition(&refused, "Ready")["message"], "is for render modules");
}
