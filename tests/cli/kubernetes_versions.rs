//! `check --kubernetes-version`: which kinds and fields a release serves.

use serde_json::{Value, json};

use crate::shell::{Ran, Shell, pod};

fn check(manifest: &str, flags: &str) -> Ran {
    Shell::with(&[("a.yaml", manifest)]).run(format!("check a.yaml {flags}").trim_end())
}

fn object(api_version: &str, kind: &str) -> String {
    format!("apiVersion: {api_version}\nkind: {kind}\nmetadata: {{name: a}}\n")
}

fn with_spec(spec: &str) -> String {
    pod("a", "1").replace("spec:", &format!("spec:\n  {spec}"))
}

fn only_violation(ran: &Ran) -> Value {
    let violations = ran.column("violations")[0].clone();
    assert_eq!(violations.as_array().map(Vec::len), Some(1), "{ran:#?}");
    violations[0].clone()
}

#[test]
fn a_version_that_is_not_served_is_a_violation_that_names_its_replacement() {
    for (api_version, kind, release, message) in [
        (
            "extensions/v1beta1",
            "Ingress",
            "1.34",
            "was removed in Kubernetes 1.22; use `networking.k8s.io/v1`",
        ),
        (
            "extensions/v1beta1",
            "Deployment",
            "1.16",
            "was removed in Kubernetes 1.16; use `apps/v1`",
        ),
        (
            "autoscaling/v2beta2",
            "HorizontalPodAutoscaler",
            "1.26",
            "in Kubernetes 1.26; use `autoscaling/v2`",
        ),
        (
            "policy/v1beta1",
            "PodSecurityPolicy",
            "v1.25.3",
            "in Kubernetes 1.25; use Pod Security admission",
        ),
        (
            "batch/v1",
            "CronJob",
            "1.20.4-eks-1",
            "came in Kubernetes 1.21, after 1.20; use `batch/v1beta1`",
        ),
        (
            "apps/v2",
            "Deployment",
            "1.34",
            "Kubernetes 1.34 has no `apps/v2` Deployment; use `apps/v1`",
        ),
        ("app/v1", "Deployment", "1.34", "has no `app/v1` Deployment; use `apps/v1`"),
        ("apps/v1", "Deploy", "1.34", "has no `apps/v1` Deploy"),
        ("batch/v1beta1", "CronJob", "1.99", "was removed in Kubernetes 1.25; use `batch/v1`"),
    ] {
        let ran =
            check(&object(api_version, kind), &format!("-o json --kubernetes-version {release}"));
        let violation = only_violation(&ran.exits(1));
        assert!(violation["message"].as_str().unwrap().contains(message), "{violation}");
        assert_eq!([&violation["module"], &violation["policy"]], ["kubernetes", "api-version"]);
    }
    check(&object("batch/v1beta1", "CronJob"), "").exits(1).prints("was removed");
    check(&object("batch/v1beta1", "CronJob"), "-m builtin:pod-security --no-defaults").exits(0);
}

#[test]
fn a_served_version_passes_with_its_deprecation_and_what_is_assumed() {
    let job = object("batch/v1beta1", "CronJob");
    check(&job, "--kubernetes-version 1.20").exits(0).never_shows("deprecated");
    check(&job, "--kubernetes-version 1.24")
        .exits(0)
        .prints("deprecated since Kubernetes 1.21, and is removed in 1.25; use `batch/v1`")
        .says("only metadata was validated for CronJob (batch/v1beta1)");
    check(&object("v1", "Endpoints"), "")
        .exits(0)
        .prints("use `discovery.k8s.io/v1` EndpointSlice");
    check(&object("admissionregistration.k8s.io/v1beta1", "MutatingAdmissionPolicy"), "")
        .exits(0)
        .says("is off by default; the cluster is assumed to turn it on");
}

#[test]
fn a_field_is_known_only_in_the_releases_that_have_it() {
    let gated = with_spec("schedulingGates: [{name: a}]");
    check(&gated, "--kubernetes-version 1.26").exits(0).says("values are validated as in 1.29");
    let violation = only_violation(&check(&gated, "-o json --kubernetes-version 1.25").exits(1));
    assert_eq!(
        [&violation["field"], &violation["message"]],
        [
            &json!("spec.schedulingGates"),
            &json!(
                "unknown field \"spec.schedulingGates\"; it came in Kubernetes 1.26, after 1.25"
            )
        ]
    );
    let claimed = with_spec("resourceClaims: [{name: a, source: {resourceClaimName: b}}]");
    check(&claimed, "--kubernetes-version 1.30").exits(0);
    check(&claimed, "").exits(1).prints("it was removed in Kubernetes 1.31");
}

#[test]
fn a_release_beyond_the_table_refuses_nothing_that_it_could_have() {
    check(&with_spec("teleport: true"), "--kubernetes-version 1.99")
        .exits(0)
        .prints("unknown field \"spec.teleport\"");
    check(&object("apps/v2", "Deployment"), "--kubernetes-version 1.99")
        .exits(0)
        .says("is assumed to be served by Kubernetes 1.99");
}

#[test]
fn a_release_that_cannot_be_meant_is_a_usage_error() {
    for (release, message) in
        [("latest", "like `1.30`"), ("2.0", "like `1.30`"), ("1.3", "is 1.15")]
    {
        check(&pod("a", "1"), &format!("--kubernetes-version {release}")).exits(2).says(message);
    }
}

/// Each verdict is that of the release's own kube-apiserver.
#[test]
fn a_rule_holds_from_the_release_that_brought_it() {
    let stateful_set = object("apps/v1", "StatefulSet")
        + "spec:\n  selector: {matchLabels: {a: b}}\n  template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a}]}}\n";
    let autoscaler = object("autoscaling/v2", "HorizontalPodAutoscaler")
        + "spec: {maxReplicas: 2, scaleTargetRef: {kind: Deployment, name: a}}\n";
    let users = with_spec("hostUsers: false\n  hostPID: true");
    for (manifest, last, reason) in [
        (&stateful_set, 33, "containers[0].image: Required value"),
        (&autoscaler, 33, "must have a group"),
        (&users, 32, "may not be set when `hostUsers` is false"),
    ] {
        let ran = check(manifest, &format!("--kubernetes-version 1.{last}")).exits(0);
        ran.prints("warning: Kubernetes 1.34 would refuse this").prints(reason);
        check(manifest, &format!("--kubernetes-version 1.{}", last + 1)).exits(1).prints(reason);
    }
    check(&users, "--kubernetes-version 1.32")
        .says("in 1.32, `spec.hostUsers` of a Pod needs the feature gate `UserNamespacesSupport`");

    let variable = pod("a", "1") + "    env: [{name: 'a:b'}]\n";
    check(&variable, "--kubernetes-version 1.31").exits(1).prints("before Kubernetes 1.32");
    check(&variable, "--kubernetes-version 1.32").exits(0);
}
