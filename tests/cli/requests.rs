//! `check`: what the API server adds to a manifest, and the flags that describe the request.

use serde_json::json;

use crate::shell::{Shell, pod, policy};

fn shell(resources: &str, expression: &str) -> Shell {
    Shell::with(&[("policy.yaml", &policy(resources, expression)), ("pod.yaml", &pod("web", "1"))])
}

#[test]
fn the_tolerations_that_the_server_adds_deny_offline_too() {
    let shell = shell("pods", "object.spec.tolerations.all(t, t.key == 'sometoleration')");
    shell.edit(
        "pod.yaml",
        "spec:",
        "spec:\n  tolerations: [{key: sometoleration, operator: Exists}]",
    );
    shell.run("check -m policy.yaml pod.yaml").exits(1).prints("denied by no-latest: refused");
    shell.run("check -m policy.yaml pod.yaml --no-defaults").exits(0);
}

#[test]
fn what_the_server_cannot_decode_is_an_error_and_an_unknown_field_a_violation() {
    let shell = shell("pods", "!has(object.spec.hostPid)");
    shell.edit("pod.yaml", "spec:", "spec:\n  hostPid: true");
    shell
        .run("check -m policy.yaml pod.yaml")
        .exits(1)
        .prints("unknown field \"spec.hostPid\"; did you mean `hostPID`?");
    shell.edit("pod.yaml", "hostPid: true", "overhead: {cpu: hunter2}");
    let ran = shell.run("check -m policy.yaml pod.yaml").exits(2).never_shows("hunter2");
    ran.says("`spec.overhead.cpu` must be a quantity").says("--no-defaults").says("pod.yaml:1");
    shell.run("check -m policy.yaml pod.yaml --no-defaults").exits(0);
}

#[test]
fn an_admission_plugins_assumption_is_told_and_its_refusal_is_a_denial() {
    let shell = shell("pods", "object.spec.priority < 100");
    shell.edit("pod.yaml", "spec:", "spec:\n  priorityClassName: high");
    shell
        .run("check -m policy.yaml pod.yaml")
        .exits(0)
        .says("taken to have the value 0: PriorityClass `high`");
    shell.write("class.yaml", "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 500}");
    shell.run("check -m policy.yaml pod.yaml class.yaml").exits(1).prints("denied by no-latest");
    shell.edit("pod.yaml", "spec:", "spec:\n  priority: 1");
    let ran = shell.run("check -m policy.yaml pod.yaml --facts class.yaml").exits(1);
    ran.prints("denied by Priority: `spec.priority` must be left out, or be 500");
}

#[test]
fn old_objects_make_updates_and_can_be_deleted() {
    let shell =
        shell("pods", "oldObject == null || object != null && object.spec == oldObject.spec");
    shell.write("old.yaml", format!("{}---\n{}", pod("web", "1"), pod("gone", "1")));
    shell.write("new.yaml", format!("{}---\n{}", pod("web", "2"), pod("new", "1")));
    // The old and the new object both get what the admission plugins add.
    shell.run("check -m policy.yaml pod.yaml --old old.yaml").exits(0).says("such as Pod `gone`");
    let ran = shell.run("check -m policy.yaml new.yaml --old old.yaml -o json").exits(1);
    assert_eq!(
        [ran.column("operation"), ran.column("allowed")],
        [json!(["UPDATE", null]), json!([false, true])]
    );
    shell
        .run("check -m policy.yaml new.yaml --old old.yaml --operation update")
        .exits(2)
        .says("`--old` has no Pod `new` to update");
    shell.run("check -m policy.yaml pod.yaml --operation delete").exits(1).prints("refused");
    shell
        .run("check -m policy.yaml pod.yaml --old old.yaml --operation create")
        .exits(2)
        .says("has no old object");
}

#[test]
fn a_subresource_carries_its_own_kind() {
    let shell =
        shell("pods/exec, deployments/scale", "object.kind == 'Scale' && object.spec.replicas < 5");
    shell.write(
        "scale.yaml",
        "{apiVersion: apps/v1, kind: Deployment, metadata: {name: a}, spec: {replicas: 3}}",
    );
    shell
        .run("check -m policy.yaml scale.yaml --subresource scale")
        .exits(0)
        .never_shows("no rule");
    shell.run("check -m policy.yaml pod.yaml --subresource exec").exits(1).prints("refused");
    shell
        .run("check -m policy.yaml pod.yaml --subresource pods/exec")
        .exits(2)
        .says("after the slash");
}

const RBAC: &str = "
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: leads}
roleRef: {kind: Role, name: approver}
subjects: [{kind: Group, name: leads}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: approver}
rules: [{apiGroups: [''], resources: [pods], verbs: [approve]}]
";

#[test]
fn the_authorizer_answers_from_rbac_manifests_and_their_lack_is_told() {
    let shell = shell("pods", "authorizer.requestResource.check('approve').allowed()");
    shell.write("rbac.yaml", RBAC);
    let check = |flags: &str| shell.run(&format!("check -m policy.yaml pod.yaml --as dev{flags}"));
    check(" --as-group leads --facts rbac.yaml").exits(0);
    check(" --facts rbac.yaml").exits(1).never_shows("nobody supplied");
    check(" --as-group leads")
        .exits(1)
        .prints("needs what nobody supplied: an access review of `dev`");
    shell.edit("rbac.yaml", "kind: Role, name: approver", "kind: ClusterRole, name: edit");
    let ran = check(" --as-group leads --facts rbac.yaml -o json").exits(1);
    assert_eq!(ran.column("missingFacts")[0][0]["type"], "accessReview");

    let module = "{apiVersion: plimsoll.dev/v1alpha1, kind: Module, metadata: {name: m}, spec: {source: {file: policy.yaml}}}";
    shell.write("module.yml", module);
    shell
        .run("check -m module.yml pod.yaml")
        .exits(2)
        .says("set `spec.grants.accessReviews` to `true`");
}

#[test]
fn a_loop_of_access_reviews_needs_no_round_for_each() {
    let each = "lists.range(40).filter(n, authorizer.path('/' + string(n)).check('get').allowed())";
    let shell = shell("pods", &format!("size({each}) == 40"));
    shell.run("check -m policy.yaml pod.yaml --as root --as-group system:masters").exits(0);
}

#[test]
fn says_when_the_operator_would_exempt_an_object() {
    let shell = shell("pods", "false");
    let ran = shell.run("check -m policy.yaml pod.yaml -n kube-system").exits(1);
    ran.prints("no module sees this in a cluster: the operator exempts this namespace");
    let ran =
        shell.run("check -m policy.yaml pod.yaml -n kube-system --exempt-namespace ops -o json");
    assert_eq!(ran.column("exempt"), json!([null]));
    let ran = shell.run("check -m policy.yaml pod.yaml -n ops --exempt-namespace ops -o json");
    assert_eq!(ran.column("exempt")[0]["reason"], "namespace");
}
