//! `check`: verdicts, facts, settings and reports.

use serde_json::json;

use crate::shell::{NO_LATEST, Ran, Shell, pod};

fn shell() -> Shell {
    let pods = format!("{}---\n{}", pod("good", "1"), pod("bad", "latest"));
    Shell::with(&[("policy.yaml", NO_LATEST), ("pods.yaml", &pods)])
}

/// A policy for namespaces labelled `tier: prod`, with the forbidden tag as a parameter.
fn with_facts() -> Shell {
    let shell = shell();
    shell.edit("policy.yaml", "':latest'", "params.data.tag");
    shell.edit(
        "policy.yaml",
        "  validations:",
        "  paramKind: {apiVersion: v1, kind: ConfigMap}\n  validations:",
    );
    shell.edit(
        "policy.yaml",
        "pinned\n",
        "pinned
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: prod}
spec:
  policyName: no-latest
  validationActions: [Deny]
  paramRef: {name: tags, namespace: rules, parameterNotFoundAction: Deny}
  matchResources: {namespaceSelector: {matchLabels: {tier: prod}}}
",
    );
    shell.write(
        "ns.yaml",
        "{apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {tier: prod}}}",
    );
    shell.write("tags.yaml", TAGS);
    shell
}

const TAGS: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: tags, namespace: rules}\ndata: {tag: ':1'}\n";

fn module(spec: &str) -> String {
    format!(
        "apiVersion: plimsoll.dev/v1alpha1\nkind: Module\nmetadata: {{name: pins}}\nspec: {spec}\n"
    )
}

#[test]
fn reports_a_denial_with_its_file_and_line() {
    let expected = Ran {
        code: 1,
        stdout: "pods.yaml:17: Pod default/bad: denied by no-latest: images must be pinned\n"
            .into(),
        stderr: "checked 2 objects: 1 allowed, 1 denied\n".into(),
    };
    assert_eq!(shell().run("check -m policy.yaml pods.yaml -o short"), expected);
}

#[test]
fn json_has_one_result_for_each_object_in_order() {
    let violation = json!({
        "module": "policy.yaml", "policy": "no-latest", "action": "deny", "validation": 0,
        "message": "images must be pinned", "source": {"file": "policy.yaml", "line": 13, "column": 19},
        "field": "spec.containers[0].image", "location": {"file": "pods.yaml", "line": 17, "column": 5},
    });
    let result = |line, name, violations: &[_]| {
        json!({
            "file": "pods.yaml", "line": line, "kind": "Pod", "namespace": "team", "name": name,
            "allowed": violations.is_empty(), "matched": true, "violations": violations,
        })
    };
    assert_eq!(
        shell().run("check -m policy.yaml -n team -o json pods.yaml").exits(1).json(),
        json!({"results": [result(1, "good", &[]), result(10, "bad", &[violation])]})
    );
}

#[test]
fn every_module_has_its_say() {
    let shell = shell();
    shell.edit("pods.yaml", "spec:", "spec:\n  hostPID: true");
    let ran = shell.run("check -m policy.yaml -m builtin:pod-security pods.yaml").exits(1);
    ran.prints("good: denied by host-namespaces").prints("bad: denied by no-latest");
}

#[test]
fn settings_change_the_action_or_exempt() {
    let shell = shell();
    let ran = shell.run("check -m policy.yaml --set defaultAction=warn pods.yaml");
    ran.exits(0).prints("bad: warning from no-latest");
    shell.write(
        "v.yaml",
        "exemptions: [{policy: no-latest, namespaces: [lab], reason: experiments}]",
    );
    shell.run("check -m policy.yaml -f v.yaml -n lab pods.yaml").exits(0);
    shell.run("check -m policy.yaml -f v.yaml pods.yaml").exits(1);
    shell
        .run("check -m policy.yaml --set defaultActon=warn pods.yaml")
        .exits(2)
        .says("`defaultAction`");
}

#[test]
fn facts_decide_and_missing_ones_are_named() {
    let shell = with_facts();
    let check = |rest: &str| shell.run(&format!("check -m policy.yaml -o json {rest}"));
    assert_eq!(
        check("--facts ns.yaml --facts tags.yaml pods.yaml").column("allowed"),
        json!([false, true])
    );
    check("pods.yaml").exits(0).says("taken as newly created, unlabelled: Namespace `default`");
    check("--facts ns.yaml pods.yaml").exits(1).says("taken as absent: ConfigMap `rules/tags`");
    // A Namespace among the manifests counts as existing when its Pods are checked.
    assert_eq!(
        check("--facts tags.yaml pods.yaml ns.yaml").column("allowed"),
        json!([false, true, true])
    );
    shell.write("twin.yaml", TAGS.replace(":1", ":2"));
    check("--facts tags.yaml --facts twin.yaml pods.yaml")
        .exits(2)
        .says("already have another ConfigMap `tags`");
}

#[test]
fn parameters_beside_the_policies_are_facts() {
    let shell = with_facts();
    shell.edit("policy.yaml", "---\n", &format!("---\n{TAGS}---\n"));
    let ran = shell.run("check -m policy.yaml --facts ns.yaml -o json pods.yaml");
    assert_eq!(ran.column("allowed"), json!([false, true]));
}

#[test]
fn a_module_manifests_terms_hold_offline() {
    let shell = with_facts();
    let check = |spec: &str| {
        shell.write(
            "module/m.yaml",
            module(&format!("{{source: {{file: ../policy.yaml}}, {spec}}}")),
        );
        shell.run("check -m module --facts ns.yaml --facts tags.yaml pods.yaml")
    };
    let grants = "grants: {read: [{kind: ConfigMap, namespaces: [rules]}]}";
    check(grants).exits(1).prints("good: denied by no-latest");
    check("")
        .exits(2)
        .says("Module `pins`: the module reads ConfigMap objects in namespace `rules`");
    check(&format!("{grants}, mode: monitor"))
        .exits(0)
        .prints("would be denied (monitor mode) by no-latest");
    check(&format!("{grants}, settings: {{policies: {{no-latest: {{action: warn}}}}}}"))
        .exits(0)
        .prints("warning");
    check(&format!("{grants}, limits: {{fuel: 1000}}"))
        .exits(2)
        .says("ran out of fuel (the limit is 1000)");
    check("grant: {}").exits(2).says("unknown field `spec.grant`").says("did you mean `grants`?");
}

#[test]
fn a_mounted_file_is_found_beside_its_manifest() {
    let shell = shell();
    shell.write("m.yaml", module("{source: {file: /no/such/mount/policy.yaml}}"));
    shell.run("check -m m.yaml pods.yaml").exits(1).prints("denied by no-latest");
    shell.write("m.yaml", module("{source: {file: /no/such/mount/other.wasm}}"));
    shell.run("check -m m.yaml pods.yaml").exits(2).says("a copy at `other.wasm` will do");
}

#[test]
fn a_crd_names_the_resource_and_without_one_the_guess_is_told() {
    let shell = shell();
    shell.edit("policy.yaml", "['']", "[example.com]");
    shell.edit("policy.yaml", "[pods, pods/ephemeralcontainers]", "[mice]");
    shell.write(
        "m.yaml",
        pod("m", "latest").replace("v1", "example.com/v1").replace("Pod", "Mouse"),
    );
    shell
        .run("check -m policy.yaml m.yaml")
        .exits(0)
        .says("Mouse is taken as the namespaced resource `mouses`");
    shell.write(
        "crd.yaml",
        "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: mice.example.com},
          spec: {group: example.com, scope: Cluster, names: {kind: Mouse, plural: mice}}}",
    );
    shell
        .run("check -m policy.yaml --facts crd.yaml m.yaml")
        .exits(1)
        .prints("m.yaml:8: Mouse m: denied");
}

#[test]
fn a_deletion_has_no_object() {
    let shell = shell();
    let review = |old| {
        let resource = json!({"group": "", "version": "v1", "resource": "pods"});
        let request = json!({
            "operation": "DELETE", "resource": resource, "namespace": "team", "name": "web",
            "object": null, "oldObject": old,
        });
        json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request})
    };
    shell.write(
        "reviews.json",
        format!("{}\n{}", review(json!(null)), review(json!({"kind": "Pod"}))),
    );
    let check = || shell.run("check -m policy.yaml -o json reviews.json");
    assert_eq!(check().exits(0).column("matched"), json!([false, false]));
    shell.edit("policy.yaml", "CREATE, UPDATE", "DELETE");
    assert_eq!(
        check().exits(1).prints("resulted in error").column("allowed"),
        json!([false, false])
    );
    shell.edit("policy.yaml", "spec:", "spec:\n  failurePolicy: Ignore");
    assert_eq!(check().exits(0).column("matched"), json!([true, true]));
}

#[test]
fn a_slip_in_a_rule_is_shown_in_place() {
    let shell = shell();
    shell.edit("policy.yaml", "object.spec", "objet.spec");
    let ran = shell.run("check -m policy.yaml pods.yaml").exits(2).says("did you mean `object`?");
    ran.says("  --> policy.yaml:13:19\n   |     - expression: objet.spec")
        .says("\n   |                   ^\n");
}

#[test]
fn a_wrong_module_argument_gets_advice() {
    let shell = shell();
    shell
        .run("check -m pod-security pods.yaml")
        .exits(2)
        .says("did you mean `builtin:pod-security`?");
    shell
        .run("check -m builtin:pod-securty pods.yaml")
        .exits(2)
        .says("did you mean `pod-security`?");
    shell.run("check -m pods.yaml policy.yaml").exits(2).says("ValidatingAdmissionPolicy");
    shell.run("check -m - -").exits(2).says("only one standard input");
}

#[test]
fn a_name_cannot_drive_the_terminal_or_forge_a_line() {
    let shell = shell();
    shell.write("pods.yaml", pod(r#""a\n::error::\e[2J""#, "latest"));
    shell
        .run("check -m policy.yaml pods.yaml")
        .exits(1)
        .prints(r"Pod default/a\n::error::\u{1b}[2J: denied");
}

#[test]
fn a_closed_pipe_changes_no_exit_code() {
    let shell = shell();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = shell
        .command(&["check", "-m", "policy.yaml", "pods.yaml"])
        .stdout(writer)
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_eq!(output.stderr, b"checked 2 objects: 1 allowed, 1 denied\n");
}
