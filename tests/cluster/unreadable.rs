//! Objects that the API server stores, and that nest too deeply for the host's parser.

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn a_deep_module_harms_only_itself_and_can_be_rolled_back() {
    let stage = Stage::new();
    let operator = stage.operator(&[]);
    stage.install("rules", &[forbid("a")], json!({}));
    stage.install("deep", &[forbid("b")], json!({}));
    let status = |text: &str| {
        let said = || stage.run("module status").1;
        plimsoll_harness::await_value(text, said, |said| said.contains(text))
    };
    let change = |spec: Value| {
        assert!(stage.patch(&module_path("deep"), &json!({"spec": spec})).is_success())
    };

    change(json!({"candidate": {"settings": too_deep()}}));
    assert!(status("InvalidSpec: `spec.candidate` nests too deeply").contains("deep: Active"));
    change(json!({"candidate": null, "settings": too_deep()}));
    assert!(
        status("deep: InvalidSpec: `spec.settings` nests too deeply").contains("rules: Active")
    );

    operator.stop();
    let _operator = stage.operator(&[]);
    for key in ["a", "b"] {
        assert_refused(&stage.dry_run(&config_map(&[key])), &format!("`{key}` is forbidden"));
    }
    assert_eq!(stage.run("audit -n kube-public").0, Some(0));
    assert_eq!(stage.run("module rollback deep").0, Some(0));
}

#[test]
fn a_deep_object_breaks_no_parameter_and_no_audit() {
    let stage = Stage::new();
    stage.namespace("deep");
    stage.define("Nest", json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true}));
    stage.let_operator_read("tests.example", "nests");
    let create = |name: &str, used: &str, more: Value| {
        let metadata = json!({"namespace": "deep", "name": name, "labels": {"used": used}});
        let spec = json!({"key": name, "more": more});
        let reply = stage.create(&json!({"apiVersion": "tests.example/v1", "kind": "Nest", "metadata": metadata, "spec": spec}));
        assert!(reply.is_success(), "{}", reply.code);
    };
    create("listed", "no", too_deep());
    create("flat", "yes", json!(1));
    let _operator = stage.operator(&[]);
    let keys = policy(
        "keys",
        &[rule("", "configmaps", "CREATE")],
        "!(params.spec.key in object.data)",
        "listed key",
    );
    let selected = json!({"namespace": "deep", "selector": {"matchLabels": {"used": "yes"}}});
    let grants = json!({"grants": {"read": [{"apiGroup": "tests.example", "kind": "Nest"}]}});
    stage.install(
        "rules",
        &with_parameters(keys, ("tests.example/v1", "Nest"), &[selected]),
        grants,
    );
    assert_refused(&stage.dry_run(&config_map(&["flat"])), "listed key");

    // A deep object that the selector matches is a parameter like any other.
    create("watched", "yes", too_deep());
    stage.await_refusal(&config_map(&["watched"]), "listed key");
    stage.dry_run(&config_map(&["listed"])).success();

    // The same holds for `check`, where files take precedence over the cluster.
    let metadata = json!({"namespace": "deep", "name": "filed", "labels": {"used": "yes"}});
    let filed = json!({"apiVersion": "tests.example/v1", "kind": "Nest", "metadata": metadata, "spec": {"key": "filed"}});
    stage.files.write("filed.json", filed.to_string());
    for key in ["watched", "filed"] {
        stage.files.write("object.json", config_map(&[key]).to_string());
        let (code, findings, errors) =
            stage.run("check -m rules --live --facts filed.json object.json");
        assert!(code == Some(1) && findings.contains("listed key"), "{findings}{errors}");
    }

    stage.mount(
        "none",
        &[policy("none", &[rule("tests.example", "nests", "CREATE")], "false", "never")],
    );
    let (code, findings, errors) = stage.run("audit -m none -n deep");
    assert_eq!((code, findings.as_str()), (Some(2), "Nest deep/flat: denied by none: never\n"));
    assert!(errors.contains("cannot judge Nest `listed`: it nests too deeply"), "{errors}");
}
