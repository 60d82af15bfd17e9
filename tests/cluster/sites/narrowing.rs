//! No CRD loses what its objects need, unless an annotation allows it.

use serde_json::{Value, json};

use super::support::*;
use crate::support::yaml;

const FIELDS: &str = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties";

/// A definition whose objects have these fields of text in their spec.
fn with_fields(group: &str, names: &[&str]) -> Value {
    let fields: Value = names.iter().map(|it| (*it, json!({"type": "string"}))).collect();
    let mut definition = definition(group, "Cluster", &["v1"]);
    definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"] =
        json!({"type": "object", "properties": {"spec": {"type": "object", "properties": fields}}});
    definition
}

/// Releases a version that has `definition` in `crds/`, and a ConfigMap called `marker`.
fn release(platform: &Platform, definition: Value, marker: &str) {
    let source = platform.source("web", "always-singleton", &[config(marker, json!({}))]);
    std::fs::create_dir(source.join("crds")).unwrap();
    std::fs::write(source.join("crds/things.yaml"), yaml(&[definition])).unwrap();
    platform.release("web", &source);
}

#[test]
fn a_component_narrows_its_definition_only_while_it_is_empty_or_when_told_to() {
    let platform = Platform::new("sites-narrow");
    platform.allow("narrow.example");
    let _operator = platform.start(&[]);
    let publish =
        |fields, marker| release(&platform, with_fields("narrow.example", fields), marker);
    platform.enable("oslo", &[]);
    for fields in [&["a", "unused"][..], &["a"], &["a", "b"]] {
        publish(fields, "first");
        platform.await_rollout("oslo", "web");
    }
    let spec = json!({"a": "1", "b": "2"});
    let thing = object("narrow.example/v1", "Thing", "one", json!({"spec": spec}));
    platform.create(&thing).success();
    let stored = || platform.get(&platform.path(&thing)).success()["spec"].clone();

    // The version before `b` works with the live definition, so a rollback goes through.
    publish(&["a"], "rolled-back");
    platform.await_state("oslo", "web", "DefinitionKept", "would prune the field `spec.b`");
    platform.await_object(&platform.at("configmaps/rolled-back"), |_| true);
    assert_eq!(stored(), spec);

    // This version would write `c`, which the live definition prunes.
    publish(&["a", "c"], "renamed");
    platform.await_state("oslo", "web", "Conflict", "`plimsoll.dev/allow-narrowing: \"true\"`");
    assert!(!platform.has("configmaps/renamed"));
    assert_eq!(stored(), spec);

    let path = format!("{DEFINITIONS}/things.narrow.example");
    platform.patch(&path, &annotated(json!({}), &[("allow-narrowing", "true")])).success();
    platform.await_rollout("oslo", "web");
    platform.await_object(&platform.path(&thing), |it| it["spec"] == json!({"a": "1"}));
}

#[test]
fn somebody_elses_definition_loses_nothing_unless_it_is_adopted() {
    let platform = Platform::new("sites-foreign-kind");
    let _operator = platform.start(&[]);
    let mut theirs = with_fields("foreign.example", &["a"]);
    theirs["spec"]["versions"][0]["additionalPrinterColumns"] =
        json!([{"name": "A", "type": "string", "jsonPath": ".spec.a"}]);
    let (path, theirs) = (platform.path(&theirs), platform.create(&theirs).success());
    let stub = definition("foreign.example", "Cluster", &["v1"]);
    platform.enable("oslo", &[]);

    release(&platform, stub.clone(), "stub");
    platform.await_state("oslo", "web", "Conflict", "drop the column `A`");
    release(&platform, annotated(stub.clone(), &[("preserve", "true")]), "stub");
    platform.await_rollout("oslo", "web");
    let newer = definition("foreign.example", "Cluster", &["v1", "v2"]);
    release(&platform, annotated(newer, &[("preserve", "true")]), "stub");
    platform.await_state("oslo", "web", "Conflict", "does not serve `v2`");
    assert_eq!(platform.get(&path).success()["spec"], theirs["spec"]);

    release(&platform, annotated(stub.clone(), &[("adopt", "true")]), "stub");
    platform.await_rollout("oslo", "web");
    assert_eq!(platform.get(&path).success()["spec"]["versions"], stub["spec"]["versions"]);
}

#[test]
fn the_operator_keeps_the_fields_that_a_later_release_gave_its_own_definitions() {
    let stage = crate::support::Stage::of_its_own();
    let mut all = plimsoll_operator::definitions().into_iter();
    let mut later = all.find(|it| it["spec"]["names"]["kind"] == "Migration").unwrap();
    let fields = later.pointer_mut(FIELDS).unwrap().as_object_mut().unwrap();
    fields.insert("later".into(), json!({"type": "string"}));
    fields.remove("paused");
    let path = stage.path(&stage.apply(&later));
    let spec = json!({"namespace": "a", "legacy": {}, "later": "kept"});
    let migration = object("plimsoll.dev/v1alpha1", "Migration", "a", json!({"spec": spec}));
    stage.create(&migration).success();

    let _operator = stage.operator(&["--migrations=false"]);
    let has = |it: &Value, field: &str| it.pointer(&format!("{FIELDS}/{field}")).is_some();
    assert!(has(&stage.await_object(&path, |it| has(it, "paused")), "later"));
    // The same holds when the definition is repaired.
    stage.patch(&path, &json!([{"op": "remove", "path": format!("{FIELDS}/paused")}])).success();
    assert!(has(&stage.await_object(&path, |it| has(it, "paused")), "later"));
    assert_eq!(stage.get(&stage.path(&migration)).success()["spec"]["later"], "kept");
}
