//! Components with a namespace and a scope of their own.

use plimsoll_harness::await_value;
use serde_json::{Value, json};

use super::support::*;
use crate::support::{assert_contains, condition, module, module_path};

#[test]
fn a_namespace_for_each_site_is_created_under_a_grant_and_never_owned() {
    let platform = Platform::new("sites-homes");
    let _operator = platform.start(&[]);
    let source = platform.source("web", "per-site", &[config("web", json!({"site": "SITE"}))]);
    let manifest = |kinds: &[&str]| {
        let apply =
            Value::from_iter(kinds.iter().map(|kind| json!({"apiGroup": "", "kind": kind})));
        let component = json!({"namespace": "home-{site}", "createNamespace": true});
        module("web", &source, json!({"grants": {"apply": apply}, "component": component}))
    };
    platform.apply(&manifest(&["ConfigMap"]));
    let oslo = platform.enable("oslo", &["web"]);
    platform.await_state("oslo", "web", "NotGranted", "Namespace `home-oslo` is not granted");

    let granted = manifest(&["ConfigMap", "Namespace"]);
    let file = platform.files.write("web.yaml", granted.to_string());
    let render = |flags: &[&str], list: &str| {
        let output = platform.render(&file, &oslo, &[flags, &["-o", "json"]].concat());
        assert_eq!(String::from_utf8_lossy(&output.stderr), "");
        serde_json::from_slice::<Value>(&output.stdout).unwrap()[list].as_array().unwrap().clone()
    };
    let printed = render(&[], "items");
    assert_eq!(printed[0]["metadata"], json!({"name": "home-oslo"}));
    assert_eq!(printed[1]["metadata"]["namespace"], "home-oslo");
    let changes =
        Value::from_iter(render(&["--diff"], "changes").iter().map(|it| it["object"].clone()));
    assert_eq!(changes, json!(["Namespace/home-oslo", "ConfigMap/home-oslo/web"]));

    platform.apply(&granted);
    platform.await_rollout("oslo", "web");
    assert!(render(&["--diff"], "changes").is_empty());
    let (home, config) =
        ("/api/v1/namespaces/home-oslo", "/api/v1/namespaces/home-oslo/configmaps/web");
    assert_eq!(platform.get(config).success()["data"]["site"], "oslo");
    platform.enable("oslo", &[]);
    platform.await_state("oslo", "web", "Disabled", "");
    assert_eq!(platform.get(config).code, 404);
    let kept = &platform.get(home).success()["metadata"];
    assert_eq!(kept["labels"], json!({"kubernetes.io/metadata.name": "home-oslo"}));
    assert!(kept["ownerReferences"].is_null() && kept["deletionTimestamp"].is_null());

    platform.enable("a.b", &["web"]);
    platform.await_state("a.b", "web", "InvalidValues", "`home-a.b` cannot be a namespace's name");
}

#[test]
fn the_scope_and_the_namespace_are_part_of_a_version() {
    let platform = Platform::new("sites-moves");
    let _operator = platform.start(&[]);
    let source = platform.source("web", "per-site", &[config("web", json!({}))]);
    let spec = |namespace: &str| json!({"component": {"scope": "always-singleton", "namespace": namespace, "createNamespace": true}});
    let await_in = |namespace: &str, code: u16| {
        let path = format!("/api/v1/namespaces/{namespace}/configmaps/web");
        await_value(&path, || platform.get(&path).code, |it| *it == code);
    };
    platform.release_with("web", &source, spec("moves-from"));
    platform.enable("oslo", &[]);
    platform.await_rollout("oslo", "web");
    await_in("moves-from", 200);

    platform.release_with(
        "web",
        &source,
        with(spec("moves-from"), json!({"candidate": {"settings": {"unused": 1}}})),
    );
    platform.await_object(&module_path("web"), |it| it["status"]["shadow"]["agreements"] == 2);

    platform.release_with("web", &source, spec("moves-{site}"));
    let refused = platform.await_ready("web", "InvalidSpec");
    assert_contains(&condition(&refused, "Ready")["message"], "a singleton has no Site");

    platform.release_with("web", &source, spec("moves-to"));
    await_in("moves-to", 200);
    await_in("moves-from", 404);
    platform.await_ready("web", "Active");
    assert_eq!(platform.run("module rollback web").0, Some(0));
    await_in("moves-from", 200);
    await_in("moves-to", 404);
}
