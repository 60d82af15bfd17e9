//! Inputs on which two entry points could easily differ. `tests/cluster/agreement` generates more.

use base64::{Engine, engine::general_purpose::STANDARD};
use plimsoll_harness::{Server, http};
use serde_json::{Value, json};

use crate::shell::{Shell, mutation, policy};

/// A Module whose policies have too little fuel for [`COSTLY`].
const LIMITED: &str = "
apiVersion: plimsoll.dev/v1alpha1
kind: Module
metadata: {name: limited}
spec: {source: {file: policies.yaml}, grants: {mutate: true}, limits: {fuel: 50000000}}";
const COSTLY: &str = "lists.range(9000).all(a, lists.range(900).all(b, a + b >= 0))";

const SITE: &str = "{apiVersion: tests.example/v1, kind: Place, metadata: {name: lima}, spec: {components: {web: {enabled: true}}}}";
const SITE_DEFINITION: &str = "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: places.tests.example}
spec:
  group: tests.example
  scope: Cluster
  names: {kind: Place, plural: places}
  versions:
  - name: v1
    served: true
    storage: true
    schema: {openAPIV3Schema: {properties: {spec: {properties: {zone: {default: south}}}}}}";

/// The review of a new object that a client sent in one version, and a webhook gets in another.
fn review(group: &str, kind: &str, [sent, presented]: [&str; 2]) -> String {
    let resource = format!("{}s", kind.to_lowercase());
    let api_version = format!("{group}/{presented}");
    let object = json!({"apiVersion": api_version.trim_start_matches('/'), "kind": kind, "metadata": {"name": "web"}});
    let request = json!({
        "uid": "1",
        "operation": "CREATE",
        "namespace": "default",
        "name": "web",
        "requestKind": {"group": group, "version": sent, "kind": kind},
        "requestResource": {"group": group, "version": sent, "resource": resource},
        "kind": {"group": group, "version": presented, "kind": kind},
        "resource": {"group": group, "version": presented, "resource": resource},
        "object": object,
    });
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request})
        .to_string()
}

fn autoscaler_review(versions: [&str; 2]) -> String {
    review("autoscaling", "HorizontalPodAutoscaler", versions)
}

/// A policy for the autoscalers that clients send as v1.
fn exact_policy(expression: &str) -> String {
    policy("horizontalpodautoscalers", expression)
        .replace("  matchConstraints:\n", "  matchConstraints:\n    matchPolicy: Exact\n")
}

fn ignoring_faults(policy: &str) -> String {
    policy.replace("\nspec:\n", "\nspec:\n  failurePolicy: Ignore\n")
}

/// Sends `review` to a new `serve` with `flags`, and returns its response.
fn serve(shell: &Shell, flags: &[&str], path: &str, review: String) -> Value {
    let server = Server::serve(shell.command(&[]), flags).ready();
    let mut reply = http::send(server.address, None, "POST", path, review).unwrap().success();
    server.stop();
    reply["response"].take()
}

#[test]
fn check_and_diff_match_exact_rules_on_the_version_that_was_sent() {
    let shell = Shell::with(&[
        ("lax.yaml", &exact_policy("true")),
        ("strict.yaml", &exact_policy("false")),
    ]);
    shell.write("to-v2.json", autoscaler_review(["v1", "v2"]));
    shell.write("to-v1.json", autoscaler_review(["v2", "v1"]));
    let checked = shell.run("check -m strict.yaml -o json to-v2.json to-v1.json").exits(1);
    assert_eq!(checked.column("allowed"), json!([false, true]));
    assert_eq!(checked.column("matched"), json!([true, false]));
    let compared = shell.run("diff lax.yaml strict.yaml to-v2.json to-v1.json").exits(1);
    compared.prints("to-v2.json").never_shows("to-v1.json");
}

#[test]
fn replay_matches_exact_rules_on_the_version_that_was_sent() {
    let shell = Shell::with(&[
        ("strict.yaml", &exact_policy("false")),
        ("commented.yaml", &format!("# A comment.\n{}", exact_policy("false"))),
        ("lax.yaml", &exact_policy("true")),
    ]);
    for (name, allowed) in [("strict", false), ("lax", true)] {
        let flags = ["-m", &format!("{name}.yaml"), "--decision-log", &format!("{name}.log")];
        let response = serve(&shell, &flags, "/validate", autoscaler_review(["v1", "v2"]));
        assert_eq!(response["allowed"], allowed);
    }
    shell.run("replay strict.log -m commented.yaml").exits(0).prints("1 identical");
    shell.run("replay lax.log -m strict.yaml").exits(1).prints("allow → deny");
}

#[test]
fn serve_applies_a_mutation_beside_one_whose_fault_is_ignored() {
    let label =
        |value: &str| format!("Object{{metadata: Object.metadata{{labels: {{'team': {value}}}}}}}");
    let costly = ignoring_faults(&mutation("costly", &label(&format!("string({COSTLY})"))));
    let policies = costly + &mutation("team", &label("'payments'"));
    let shell = Shell::with(&[("limited.yaml", LIMITED), ("policies.yaml", &policies)]);
    let response = serve(&shell, &["-m", "limited.yaml"], "/mutate", review("", "Pod", ["v1"; 2]));
    assert_eq!(response["allowed"], true, "{response}");
    assert!(response["warnings"].to_string().contains("ran out of fuel"), "{response}");
    let patch = STANDARD.decode(response["patch"].as_str().unwrap()).unwrap();
    assert!(String::from_utf8(patch).unwrap().contains("payments"));
}

#[test]
fn serve_denies_beside_a_policy_whose_fault_is_ignored() {
    let costly = policy("pods, services", COSTLY).replace("no-latest", "costly");
    let policies = ignoring_faults(&format!("{costly}---\n{}", policy("pods", "false")));
    let shell = Shell::with(&[("limited.yaml", LIMITED), ("policies.yaml", &policies)]);
    let response =
        serve(&shell, &["-m", "limited.yaml"], "/validate", review("", "Pod", ["v1"; 2]));
    assert_eq!(response["status"]["message"], "no-latest: refused", "{response}");
    assert!(response["warnings"].to_string().contains("ran out of fuel"), "{response}");
}

/// The component `web`, whose one case takes a snapshot for [`SITE`].
fn component(scope: &str, template: &str) -> Shell {
    Shell::with(&[
        ("site.yaml", SITE),
        (
            "web/module.yaml",
            &format!("{{name: web, version: 1.0.0, kind: render, scope: {scope}}}"),
        ),
        ("web/crds/place.yaml", SITE_DEFINITION),
        ("web/templates/all.yaml", template),
        (
            "web/tests/cases.yaml",
            "cases: [{name: lima, site: ../../site.yaml, expect: {snapshot: out/lima.yaml}}]",
        ),
    ])
}

#[test]
fn a_case_with_a_site_fails_where_render_refuses_the_site() {
    let account = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: web, annotations: {plimsoll.dev/prun: 'false'}}}";
    for (template, refusal) in [(account, "is not a known annotation"), ("", "rendered no object")]
    {
        let shell = component("per-site", template);
        shell.run("render -m web --site site.yaml").exits(2).says(refusal);
        shell.run("test --update web").exits(1).prints(refusal);
    }
}

#[test]
fn a_case_with_a_site_gives_templates_what_render_gives_them() {
    let template = "
apiVersion: v1
kind: ConfigMap
metadata: {name: web}
data:
  zone: {{ site.spec.zone | default('unset') if site else 'everywhere' }}";
    for (scope, line) in [("per-site", "zone: south"), ("opt-in-singleton", "zone: everywhere")] {
        let shell = component(scope, template);
        shell.run("render -m web --site site.yaml").exits(0).prints(line);
        shell.run("test --update web").exits(0);
        let snapshot = String::from_utf8(shell.read("web/tests/out/lima.yaml")).unwrap();
        assert!(snapshot.contains(line), "{snapshot}");
    }
}
