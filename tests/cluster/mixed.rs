//! The policies of Kyverno, Gatekeeper and conftest behind a real API server, and `import`.

use std::{path::PathBuf, process::Command};

use plimsoll_harness::{await_value, succeed};
use serde_json::{Value, json};

use crate::support::*;

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/policies/mixed");

fn copy_source(stage: &Stage, name: &str) -> PathBuf {
    let folder = stage.files.path().join(name);
    succeed(Command::new("cp").args(["-r", SOURCE]).arg(&folder));
    folder
}

fn grants() -> Value {
    json!({"mutate": true, "read": [{"kind": "Service"}, {"apiGroup": "networking.k8s.io", "kind": "Ingress"}]})
}

fn good(name: &str) -> Value {
    let mut good = pod("mixed", name);
    good["metadata"]["labels"] = json!({"team": "shop"});
    good
}

fn with(mut object: Value, pointer: &str, value: Value) -> Value {
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    object.pointer_mut(parent).unwrap()[key] = value;
    object
}

fn named(api_version: &str, kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"namespace": "mixed", "name": name}, "spec": spec})
}

#[test]
fn one_folder_with_every_kind_is_enforced_audited_shadowed_and_replayed() {
    // The audit counts every stored Pod, and a shared control plane keeps those of other tests.
    let stage = Stage::of_its_own();
    let log = stage.files.path().join("log");
    let operator =
        stage.operator(&["--audit-interval=1s", &format!("--decision-log={}", log.display())]);
    stage.namespace("mixed");
    let unlabelled = pod("mixed", "stored");
    stage.apply(&unlabelled);
    copy_source(&stage, "rules");
    stage.declare("rules", json!({"grants": grants()}));
    stage.await_active("rules");

    stage.await_refusal(&pod("mixed", "web"), "the label team is required");
    stage.await_refusal(
        &with(good("web"), "/spec/containers/0/image", json!("redis")),
        r#"container "main" is not from"#,
    );
    stage.await_refusal(
        &with(good("web"), "/spec/hostNetwork", json!(true)),
        "the host's network is off limits",
    );
    let template = json!({"metadata": {"labels": {"app": "web"}}, "spec": good("web")["spec"]});
    let spec = json!({"selector": {"matchLabels": {"app": "web"}}, "template": template});
    stage.await_refusal(&named("apps/v1", "Deployment", "web", spec), "the label team is required");
    let subdomain =
        || stage.dry_run(&pod("mixed", "legacy")).success()["spec"]["subdomain"].clone();
    await_value("the mutation", subdomain, |subdomain| subdomain == "shared");

    let service = |name| {
        named("v1", "Service", name, json!({"type": "ExternalName", "externalName": "db.example"}))
    };
    stage.apply(&service("first"));
    stage.await_refusal(&service("second"), "Service first has that address");

    // The index follows the watch, and an object never conflicts with itself.
    let ingress = |name, host| {
        named("networking.k8s.io/v1", "Ingress", name, json!({"rules": [{"host": host}]}))
    };
    stage.apply(&ingress("first", "a.example"));
    stage.await_refusal(&ingress("second", "a.example"), "the host belongs to Ingress first");
    stage.apply(&with(ingress("first", "a.example"), "/metadata/labels", json!({"edited": "yes"})));
    let live = operator.metric("plimsoll_fact_lookups_total", &["\"live\""]);
    stage.apply(&ingress("first", "b.example"));
    stage.await_admission(&ingress("second", "a.example"));
    stage.await_refusal(&ingress("second", "b.example"), "the host belongs to Ingress first");
    assert_eq!(operator.metric("plimsoll_fact_lookups_total", &["\"live\""]), live);

    let policies = json!([{"policy": "require-team", "action": "deny", "violations": 1}]);
    stage.await_audit("rules", |audit| audit["policies"] == policies);
    let mended = json!({"metadata": {"labels": {"team": "shop"}}, "spec": {"containers": [{"name": "main", "image": "registry.example/app:latest"}]}});
    let patch = json!({"metadata": mended["metadata"]});
    stage.patch(&stage.path(&unlabelled), &patch).success();
    stage.apply(&with(good("floating"), "/spec", mended["spec"].clone()));
    let policies = json!([{"policy": "main.warn", "action": "warn", "violations": 1}]);
    stage.await_audit("rules", |audit| audit["policies"] == policies);

    let next = copy_source(&stage, "next");
    std::fs::remove_dir_all(next.join("policy")).unwrap();
    stage.declare("rules", json!({"grants": grants(), "candidate": {"source": {"file": next}}}));
    let on_host = with(good("web"), "/spec/hostNetwork", json!(true));
    let changes = || {
        assert_refused(&stage.dry_run(&on_host), "off limits");
        stage.get(&module_path("rules")).success()["status"]["shadow"]["changes"].to_string()
    };
    await_value("the candidate's difference", changes, |changes| {
        changes.contains("main.deny_host")
    });

    let (code, replayed, errors) = stage.run("replay log -m rules");
    assert!(code == Some(0) && replayed.contains(" 0 changed"), "{replayed}{errors}");
    let (code, replayed, errors) = stage.run("replay log -m next");
    assert!(code == Some(1) && replayed.contains("main.deny_host"), "{replayed}{errors}");
}

#[test]
fn kyverno_reads_a_custom_resource_by_its_plural_under_a_grant() {
    let stage = Stage::new();
    let _operator = stage.operator(&[]);
    stage.namespace("mixed");
    stage.define(
        "TeamQuota",
        json!({"type": "object", "properties": {"open": {"type": "boolean"}}}),
    );
    stage.let_operator_read("tests.example", "teamquotas");
    stage.apply(&named("tests.example/v1", "TeamQuota", "shop", json!({"open": false})));
    let test = "resource.get('tests.example/v1', 'teamquotas', 'mixed', 'shop').spec.open";
    let spec = json!({
        "matchConstraints": {"resourceRules": [rule("", "pods", "CREATE")]},
        "validations": [{"expression": test, "message": "closed"}],
    });
    let policy = json!({"apiVersion": "policies.kyverno.io/v1", "kind": "ValidatingPolicy", "metadata": {"name": "quota"}, "spec": spec});
    stage.install("rules", &[policy], json!({}));
    stage.await_refusal(&good("web"), "TeamQuota `mixed/shop`");
    stage.declare(
        "rules",
        json!({"grants": {"read": [{"apiGroup": "tests.example", "kind": "TeamQuota"}]}}),
    );
    stage.await_refusal(&good("web"), "quota: closed");
}

/// Stores `object` under a definition that takes any content.
fn store(stage: &Stage, object: &Value) {
    let (group, version) = object["apiVersion"].as_str().unwrap().split_once('/').unwrap();
    let kind = object["kind"].as_str().unwrap();
    let plural =
        kind.to_lowercase().replace("policy", "policie").trim_end_matches('s').to_owned() + "s";
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let namespace = object["metadata"]["namespace"].as_str();
    stage.apply(&json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}")},
        "spec": {
            "group": group,
            "scope": if namespace.is_some() { "Namespaced" } else { "Cluster" },
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": version, "served": true, "storage": true, "schema": schema}],
        },
    }));
    let within = namespace.map(|it| format!("/namespaces/{it}")).unwrap_or_default();
    let path = format!("/apis/{group}/{version}{within}/{plural}");
    stage.await_object(&path, |_| true);
    stage.send("POST", &path, object).success();
}

#[test]
fn import_takes_what_can_run_and_names_the_rest() {
    let stage = Stage::of_its_own();
    let (code, _, errors) = stage.run("import none");
    assert!(code == Some(2) && errors.contains("the cluster has no policy"), "{errors}");

    let read = |file: &str| {
        plimsoll_yaml::read_all(&std::fs::read(format!("{SOURCE}/{file}.yaml")).unwrap()).unwrap()
    };
    let files = [
        "kyverno/policies",
        "templates/registries",
        "constraints/registries",
        "constraints/addresses",
    ];
    let mut objects = Vec::from_iter(files.into_iter().flat_map(read).map(|it| it.value));
    let signed = with(
        objects[0].clone(),
        "/spec/validations/0/expression",
        json!("image.GetMetadata('a') != null"),
    );
    objects.push(with(signed, "/metadata/name", json!("signed")));
    objects.push(json!({"apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy", "metadata": {"name": "old"}}));
    objects.iter().for_each(|object| store(&stage, object));
    let unused = [rule("", "podtemplates", "CREATE")];
    for object in [
        policy("unbound", &unused, "false", "no"),
        policy("bound", &unused, "false", "no"),
        binding("bound", "Deny"),
    ] {
        stage.apply(&object);
    }

    let (code, listed, errors) = stage.run("import taken");
    assert_eq!(code, Some(1), "{errors}");
    for line in [
        "left out PolicyException `default/legacy`: its namespace is not trusted",
        "left out ValidatingAdmissionPolicy `unbound`: it has no binding",
        "left out UniqueAddress `unique-address`: there is no ConstraintTemplate",
        "left out ValidatingPolicy `signed`: it calls `image.GetMetadata`",
        "left out ClusterPolicy `old`: Kyverno has deprecated",
    ] {
        assert!(listed.contains(line), "{line}:\n{listed}");
    }
    assert!(
        errors.contains("imported 6 objects") && errors.contains("spec.grants.mutate"),
        "{errors}"
    );
    assert!(stage.run("import taken").2.contains("is not an empty folder"));

    stage.run("import whole --exception-namespace default");
    stage.files.write("pod.json", pod("default", "legacy").to_string());
    assert_eq!(stage.run("check --strict -m whole pod.json").0, Some(0));
    assert!(stage.run("check -m taken pod.json").1.contains("the label team is required"));
}
