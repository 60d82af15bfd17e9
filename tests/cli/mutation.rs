//! Mutating policies offline.

use serde_json::json;

use crate::shell::{NO_LATEST, Shell, mutation, pod};

const PIN: &str = "[JSONPatch{op: 'replace', path: '/spec/containers/0/image', value: 'app:1'}]";

fn shell(expression: &str) -> Shell {
    let policies = format!("{NO_LATEST}{}", mutation("pin", expression));
    Shell::with(&[("policy.yaml", &policies), ("pod.yaml", &pod("web", "latest"))])
}

#[test]
fn validation_sees_what_mutation_left() {
    let shell = shell(PIN);
    assert_eq!(shell.run("check -m policy.yaml pod.yaml").exits(0).says("1 mutated").stdout, "");
    let ran = shell.run("check -m policy.yaml pod.yaml --show-mutations").exits(0);
    ran.prints("Pod default/web: mutated by pin")
        .prints("-  - image: app:latest")
        .prints("+  - image: app:1");
    let ran = shell.run("check -m policy.yaml pod.yaml --show-mutations -o json");
    assert_eq!(
        ran.column("patch"),
        json!([[{"op": "replace", "path": "/spec/containers/0/image", "value": "app:1"}]])
    );
}

#[test]
fn without_defaults_a_patch_adds_none() {
    let shell = shell("Object{metadata: Object.metadata{labels: {'a': 'b'}}}");
    shell.edit("pod.yaml", "spec:", "spec:\n  fromALaterVersion: 1");
    let ran = shell.run("check -m policy.yaml pod.yaml --show-mutations -o json --no-defaults");
    assert_eq!(
        ran.column("patch"),
        json!([[{"op": "add", "path": "/metadata/labels", "value": {"a": "b"}}]])
    );
}

#[test]
fn only_a_module_with_the_grant_patches_and_only_when_it_is_enforced() {
    let shell = shell(PIN);
    let check = |spec: &str| {
        let head = "apiVersion: plimsoll.dev/v1alpha1, kind: Module, metadata: {name: m}";
        shell.write(
            "m.yaml",
            format!("{{{head}, spec: {{source: {{file: policy.yaml}}, {spec}}}}}"),
        );
        shell.run("check -m m.yaml pod.yaml --show-mutations")
    };
    check("").exits(2).says("set `spec.grants.mutate` to `true`");
    check("grants: {mutate: true}").exits(0).prints("mutated by pin");
    let ran = check("grants: {mutate: true}, mode: monitor").exits(0);
    ran.prints("would be mutated (monitor mode) by pin")
        .prints("would be denied (monitor mode) by no-latest");
    let ran = check("grants: {mutate: true}, settings: {policies: {pin: {action: warn}}}").exits(1);
    ran.prints("warning from pin: it would change /spec/containers/0/image");
}

#[test]
fn a_mutation_that_cannot_be_made_says_why() {
    for (expression, why) in [
        (
            "[JSONPatch{op: 'add', path: '/spec/a/b', value: 1}]",
            "operation 0 does not apply: its path is missing",
        ),
        (
            "[JSONPatch{op: 'add', path: '/spec/hostPid', value: true}]",
            "unknown field `spec.hostPid`",
        ),
        ("[JSONPatch{op: 'set', path: '/spec'}]", "`op` must be add, remove"),
        (
            "Object{spec: Object.spec{nodeSelector: {'a': 'b'}}}",
            "may not mutate atomic arrays, maps or structs: .spec.nodeSelector",
        ),
        (
            "Object{spec: Object.spec{volumes: [{'name': 'a'}]}}",
            "write `Object.spec.volumes{...}` in place of a map literal",
        ),
        ("Object{spec: Object.spec{hostPID: 'yes'}}", "`spec.hostPID` must be `true` or `false`"),
        ("Object{spec: Object.metadata{}}", "expected \"Object.spec\""),
    ] {
        shell(expression)
            .run("check -m policy.yaml pod.yaml")
            .exits(1)
            .prints("denied by pin: ")
            .prints(why);
    }
}

#[test]
fn a_malformed_mutating_policy_does_not_load() {
    for (from, to, why) in [
        ("  reinvocationPolicy: Never\n", "", "`spec.reinvocationPolicy` is required"),
        ("operations: [CREATE],", "operations: [DELETE],", "cannot list `DELETE`"),
        (
            "patchType: JSONPatch",
            "patchType: ApplyConfiguration",
            "does not go with this `patchType`",
        ),
        ("patchType: JSONPatch", "patchType: JsonPatch", "did you mean `JSONPatch`?"),
        (PIN, "Object{}", "must evaluate to list, not Object"),
    ] {
        let shell = shell(PIN);
        shell.edit("policy.yaml", from, to);
        shell.run("check -m policy.yaml pod.yaml").exits(2).says(why);
    }
}

#[test]
fn a_secrets_diff_shows_no_value() {
    let shell = shell("[JSONPatch{op: 'copy', from: '/data/a', path: '/data/b'}]");
    shell.write(
        "s.yaml",
        "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: hunter2}}",
    );
    for format in ["text", "json", "sarif", "junit", "github"] {
        let ran = shell
            .run(&format!("check -m policy.yaml s.yaml --show-mutations -o {format}"))
            .exits(0);
        ran.prints("(hidden)").never_shows("hunter2").never_shows("aHVudGVyMg");
    }
}

#[test]
fn cases_check_the_mutated_object_and_coverage_lists_what_they_miss() {
    let shell = shell(PIN);
    shell.write("m/policy.yaml", shell.read("policy.yaml"));
    shell.write("m/tests/pod.yaml", shell.read("pod.yaml"));
    let case = "- {name: pins, object: pod.yaml, expect: {allowed: true, object: {spec: {containers: [{image: 'app:1'}]}}}}\n";
    shell.write("m/tests/cases.yaml", format!("cases:\n{case}"));
    let ran = shell.run("test m --coverage").exits(0).prints("coverage: 0 of 2 rules");
    ran.prints("m/policy.yaml:13:19: no-latest: no case fails it: images must be pinned")
        .prints("pin: no case is left alone by it");

    shell.write("m/tests/pinned.yaml", pod("web", "1"));
    let more = "- {name: keeps, object: pinned.yaml, expect: {allowed: true}}
- {name: update, object: pod.yaml, oldObject: pinned.yaml, expect: {allowed: false}}";
    shell.write("m/tests/cases.yaml", format!("cases:\n{case}{more}"));
    shell.run("test m --coverage").exits(0).prints("coverage: 2 of 2 rules").never_shows("no case");
    assert_eq!(shell.run("test m --coverage -o json").json()["coverage"][0]["failed"], true);

    shell.edit("m/tests/cases.yaml", "app:1", "app:2");
    shell
        .run("test m")
        .exits(1)
        .prints("`object.spec.containers[0].image`: expected \"app:2\", but found \"app:1\"");
}

#[test]
fn a_field_that_the_crd_lacks_is_pruned_only_after_validation_has_seen_it() {
    let rules = "matchConstraints: {resourceRules: [{apiGroups: ['*'], apiVersions: ['*'], resources: [widgets], operations: [CREATE]}]}";
    let patch = "[JSONPatch{op: 'add', path: '/extra', value: 1}]";
    let policies = format!(
        "{{apiVersion: admissionregistration.k8s.io/v1beta1, kind: MutatingAdmissionPolicy, metadata: {{name: add}}, spec: {{{rules}, reinvocationPolicy: Never, mutations: [{{patchType: JSONPatch, jsonPatch: {{expression: \"{patch}\"}}}}]}}}}
---
{{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {{name: sees}}, spec: {{{rules}, validations: [{{expression: has(object.extra)}}]}}}}"
    );
    let objects = "{apiVersion: a.example/v1, kind: Widget, metadata: {name: w}}
---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.a.example}, spec: {group: a.example, scope: Cluster, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}";
    let shell = Shell::with(&[]);
    shell.write("policies.yaml", format!("---\n{policies}"));
    shell.write("objects.yaml", format!("---\n{objects}"));
    let report =
        shell.run("check -m policies.yaml objects.yaml -o json --show-mutations").exits(0).json();
    assert_eq!(report["results"][0]["patch"][0]["path"], "/extra");
    assert_eq!(report["results"][0]["object"].get("extra"), None);
}

#[test]
fn a_reinvoked_mutation_sees_what_the_plugins_did_to_the_container_that_it_added() {
    let mutations = [
        "Object{metadata: Object.metadata{labels: {'seen': string(size(object.spec.containers.filter(c, !has(c.volumeMounts))))}}}",
        "Object{spec: Object.spec{containers: [Object.spec.containers{name: 'added', image: 'a'}]}}",
        "Object{metadata: Object.metadata{labels: {'bare-' + object.metadata.labels.seen: ''}}}",
    ];
    let mutations = mutations.map(|it| serde_json::json!({"patchType": "ApplyConfiguration", "applyConfiguration": {"expression": it}}));
    let rule = serde_json::json!({"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], "operations": ["CREATE"]});
    let spec = serde_json::json!({"matchConstraints": {"resourceRules": [rule]}, "reinvocationPolicy": "IfNeeded", "mutations": mutations});
    let policy = serde_json::json!({"apiVersion": "admissionregistration.k8s.io/v1beta1", "kind": "MutatingAdmissionPolicy", "metadata": {"name": "a"}, "spec": spec});
    let shell =
        Shell::with(&[("policy.json", &policy.to_string()), ("pod.yaml", &pod("web", "1"))]);
    shell
        .run("check -m policy.json pod.yaml --show-mutations")
        .exits(0)
        .prints("bare-0")
        .never_shows("bare-1");
}

/// The outcomes were recorded from kube-apiserver 1.34.3, for a custom resource.
#[test]
fn a_test_operation_treats_null_as_the_api_server_does() {
    let spec = json!({"size": "a", "colour": null, "parts": [null], "inner": {"a": null}, "empty": {}, "none": []});
    let test =
        |path: &str, value: &str| format!("JSONPatch{{op: 'test', path: '/spec/{path}'{value}}}");
    let add = "JSONPatch{op: 'add', path: '/spec/x', value: null}, ";
    let cases = [
        (test("missing", ", value: null"), "unchanged"),
        (test("colour", ", value: null"), "unchanged"),
        (test("parts/0", ", value: null"), "unchanged"),
        (test("size", ", value: null"), "unchanged"),
        (test("size", ""), "unchanged"),
        (test("empty", ", value: null"), "patched"),
        (test("none", ", value: null"), "patched"),
        (test("inner", ", value: {'a': null}"), "patched"),
        (test("inner", ", value: {'b': null}"), "unchanged"),
        (add.to_owned() + &test("x", ", value: null"), "patched"),
        (test("missing", ""), "failed"),
        (test("parts", ", value: [null]"), "failed"),
    ];
    let (mut policies, mut widgets) = (String::new(), String::new());
    for (index, (guard, _)) in cases.iter().enumerate() {
        let patch = format!("[{guard}, JSONPatch{{op: 'add', path: '/spec/done', value: true}}]");
        let resources = format!("[widgets], resourceNames: [w{index}]");
        let policy = mutation(&format!("p{index}"), &patch).replace("[pods, secrets]", &resources);
        policies += &policy
            .replace("['']", "[example.com]")
            .replace("spec:", "spec:\n  failurePolicy: Ignore");
        let widget = json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": format!("w{index}")}, "spec": spec});
        widgets += &format!("---\n{widget}\n");
    }
    let shell = Shell::with(&[("policy.yaml", &policies), ("widgets.yaml", &widgets)]);
    let report = shell.run("check -m policy.yaml widgets.yaml -o json").exits(1).json();
    for ((guard, expected), result) in cases.iter().zip(report["results"].as_array().unwrap()) {
        let outcome = match result["violations"][0]["message"].as_str() {
            Some(message) if message.contains("the API server fails the request") => "failed",
            Some(message) => message,
            None if result["mutations"].is_array() => "patched",
            None => "unchanged",
        };
        assert_eq!(outcome, *expected, "{guard}");
    }
}
