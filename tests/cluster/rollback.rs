//! Which version a rollback restores, how long it lasts, and which replicas follow it.

use plimsoll_harness::{Cosign, await_value};
use serde_json::{Value, json};

use crate::support::*;

/// Changes the Module `rules` to the folder `version`, which forbids the key of that name.
fn change_to(stage: &Stage, version: &str) {
    stage.mount(version, &[forbid(version)]);
    stage.declare("rules", spec(stage, version));
    stage.await_active("rules");
}

fn spec(stage: &Stage, version: &str) -> Value {
    json!({"source": {"file": stage.files.path().join(version)}})
}

#[track_caller]
fn roll_back(stage: &Stage, flags: &str) {
    let (code, said, errors) = stage.run(format!("module rollback rules {flags}").trim());
    assert_eq!(code, Some(0), "{said}{errors}");
}

#[track_caller]
fn await_only(stage: &Stage, version: &str) {
    let refused =
        || ["one", "two", "three"].map(|key| stage.dry_run(&config_map(&[key])).refusal());
    await_value(version, refused, |all| {
        let all: Vec<_> = all.iter().flatten().collect();
        all.len() == 1 && all[0].contains(&format!("`{version}` is forbidden"))
    });
}

#[test]
fn a_rollback_goes_to_the_version_before_the_bad_one() {
    let stage = Stage::new();
    let _operator = stage.operator(&[]);
    let break_it = || {
        stage.declare("rules", spec(&stage, "missing"));
        stage.await_ready("rules", "SourceUnreadable");
    };
    change_to(&stage, "one");
    assert!(stage.run("module rollback rules").2.contains("has no previous version"));
    for (good, next) in [("one", "two"), ("two", "three")] {
        break_it();
        roll_back(&stage, "");
        await_only(&stage, good);
        change_to(&stage, next);
    }
    roll_back(&stage, "");
    await_only(&stage, "two");
}

#[test]
fn a_rollback_holds_until_the_spec_names_another_version() {
    let stage = Stage::new();
    let operator = stage.operator(&[]);
    change_to(&stage, "one");
    change_to(&stage, "two");
    stage.mount("three", &[forbid("three")]);
    roll_back(&stage, "");
    let request = || drop(stage.dry_run(&config_map(&["two"])).success());
    under_load(request, || {
        for change in [
            json!({"candidate": spec(&stage, "three")}),
            json!({"limits": {"timeoutSeconds": 5}}),
            json!({"grants": {"dns": true}}),
            json!({"mode": "monitor"}),
            json!({"mode": "enforce"}),
        ] {
            stage.patch(&module_path("rules"), &json!({"spec": change})).success();
            stage.await_ready("rules", "RolledBack");
        }
    });
    operator.stop();
    let _operator = stage.operator(&[]);
    await_only(&stage, "one");

    stage.await_condition(&module_path("rules"), "Shadowing", "Running");
    assert_eq!(stage.run("module promote rules").0, Some(0));
    await_only(&stage, "three");
    roll_back(&stage, "--monitor");
    stage
        .patch(&module_path("rules"), &json!({"spec": {"settings": {"defaultAction": "deny"}}}))
        .success();
    assert_eq!(stage.await_active("rules")["metadata"]["annotations"], Value::Null);
}

#[test]
fn audit_uses_the_version_that_is_serving() {
    let stage = Stage::new();
    stage.namespace("rolled-back");
    for key in ["one", "two"] {
        let mut object = config_map(&[key]);
        object["metadata"] = json!({"namespace": "rolled-back", "name": key});
        stage.apply(&object);
    }
    let _operator = stage.operator(&[]);
    let audit = || stage.run("audit -n rolled-back");
    let denies = |key: &str| {
        let (code, findings, errors) = audit();
        let expected =
            format!("ConfigMap rolled-back/{key}: denied by no-{key}: `{key}` is forbidden\n");
        assert_eq!((code, findings), (Some(1), expected), "{errors}");
    };
    change_to(&stage, "one");
    change_to(&stage, "two");
    denies("two");
    roll_back(&stage, "");
    denies("one");
    roll_back(&stage, "--monitor");
    assert_eq!(audit().0, Some(0));
    roll_back(&stage, "--clear");
    stage.declare("rules", spec(&stage, "missing"));
    stage.await_ready("rules", "SourceUnreadable");
    denies("two");
}

#[test]
fn with_a_trusted_key_a_file_rolls_back_only_while_it_is_unchanged() {
    let (stage, key) = (Stage::new(), Cosign::generate());
    let _operator =
        stage.operator(&[&format!("--trusted-key={}", key.path("cosign.pub").display())]);
    change_to(&stage, "one");
    change_to(&stage, "two");
    roll_back(&stage, "");
    await_only(&stage, "one");
    roll_back(&stage, "--clear");

    stage.mount("one", &[forbid("three")]);
    let (code, _, errors) = stage.run("module rollback rules");
    assert!(code == Some(2) && errors.contains("its file has changed or gone"), "{errors}");
    await_only(&stage, "two");
}

#[test]
fn a_module_gets_an_event_for_each_change_of_its_state() {
    let stage = Stage::new();
    let _operator = stage.operator(&[]);
    change_to(&stage, "one");
    stage.declare("rules", spec(&stage, "missing"));
    let uid = stage.await_ready("rules", "SourceUnreadable")["metadata"]["uid"].take();
    roll_back(&stage, "");
    let path = format!(
        "/api/v1/namespaces/default/events?fieldSelector=involvedObject.uid={}",
        uid.as_str().unwrap()
    );
    let found = stage.await_object(&path, |list| list["items"].as_array().unwrap().len() >= 3);
    let mut events = found["items"].as_array().unwrap().clone();
    events.sort_by_key(|event| event["eventTime"].to_string());
    assert_eq!(
        events.iter().map(|it| json!([it["type"], it["reason"]])).collect::<Value>(),
        json!([["Normal", "Active"], ["Warning", "SourceUnreadable"], ["Warning", "RolledBack"]])
    );
    assert_contains(&events[0]["message"], "is serving");
}
