//! An object that nests too deeply holds up only a migration that needs to read it.

use serde_json::json;

use super::shop::{Shop, objects};
use crate::support::{await_words, too_deep};

#[test]
fn a_deep_migration_is_refused_and_the_next_one_runs() {
    let shop = Shop::new();
    let mut definitions = plimsoll_operator::definitions();
    definitions.retain(|it| it["spec"]["names"]["kind"] == "Migration");
    shop.add(&definitions);
    let translate = json!({"source": {"builtin": "none"}, "inputs": [], "settings": too_deep()});
    let migration = |name, translate| {
        let spec = json!({"namespace": "new", "legacy": {"namespaces": ["absent"]}, "translate": translate});
        json!({"apiVersion": "plimsoll.dev/v1alpha1", "kind": "Migration", "metadata": {"name": name}, "spec": spec})
    };
    let (deep, flat) = (migration("deep", translate), migration("flat", json!(null)));
    assert!(shop.create(&deep).is_success() && shop.create(&flat).is_success());

    let _operator = shop.operator(&[]);
    shop.await_condition(&shop.path(&flat), "Complete", "Done");
    await_words(&shop, &shop.path(&deep), &["InvalidPlan", "nests deeper than 128 levels"]);
}

#[test]
fn a_deep_object_is_repointed_whole_unless_the_reference_cannot_be_seen() {
    let shop = Shop::new();
    shop.define("Till");
    shop.add(&objects(
        r#"
- {apiVersion: v1, kind: Secret, metadata: {namespace: old, name: key}}
"#,
    ));
    let key = json!({"namespace": "old", "name": "key"});
    let till = |name, spec| json!({"apiVersion": "shop.example/v1", "kind": "Till", "metadata": {"name": name}, "spec": spec});
    let beside = till("beside", json!({"keys": [key], "notes": too_deep()}));
    let within = till("within", json!({"keys": [key, too_deep()]}));
    assert!(shop.create(&beside).is_success() && shop.create(&within).is_success());
    let reference = json!({"apiVersion": "shop.example/v1", "kind": "Till", "field": "spec.keys", "to": "Secret"});
    shop.plan(json!([]), json!({"repoint": [reference]}));

    shop.migrate("--timeout=2m", 1, "Till `within` nests deeper than 128 levels");
    await_words(&shop, &shop.path(&beside), &[r#""namespace":"new""#, &too_deep().to_string()]);
    assert!(shop.delete(&shop.path(&within)).is_success());
    shop.open_gate();
    shop.migrate("--timeout=2m", 0, "the legacy installation is gone");
}
