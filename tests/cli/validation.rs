//! The API server's own validation, offline. `tests/cluster/validation` compares it with a server.

use serde_json::{Value, json};

use crate::shell::{NO_LATEST, Shell, mutation};

const WEB: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - name: web
        image: web:1
";

fn pod(container: &str) -> String {
    format!(
        "apiVersion: v1\nkind: Pod\nmetadata: {{name: web}}\nspec:\n  containers: [{container}]\n"
    )
}

/// The policy, field and message of each violation.
fn violations(shell: &Shell, arguments: &str, code: i32) -> Value {
    let report = shell.run(&format!("check -o json {arguments}")).exits(code).json();
    let all = report["results"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|it| it["violations"].as_array().unwrap());
    all.map(|it| json!([it["module"], it["policy"], it["field"], it["message"]])).collect()
}

#[test]
fn an_invalid_field_is_a_violation_without_any_module() {
    let shell = Shell::with(&[("web.yaml", WEB)]);
    assert_eq!(violations(&shell, "web.yaml", 0), json!([]));
    shell.edit("web.yaml", "image: web:1", "image: web:1\n        imagePullPolicy: always");
    let field = "spec.template.spec.containers[0].imagePullPolicy";
    let message =
        format!("{field}: Unsupported value: must be one of `Always`, `IfNotPresent`, `Never`");
    assert_eq!(
        violations(&shell, "web.yaml", 1),
        json!([["kubernetes", "validation", field, message]])
    );
    assert_eq!(violations(&shell, "web.yaml --no-defaults -m builtin:pod-security", 0), json!([]));
}

#[test]
fn an_unknown_field_comes_with_a_suggestion() {
    let shell = Shell::with(&[(
        "web.yaml",
        &WEB.replace("image: web:1", "image: web:1\n        comand: [run]"),
    )]);
    let field = "spec.template.spec.containers[0].comand";
    let message = format!("unknown field \"{field}\"; did you mean `command`?");
    assert_eq!(
        violations(&shell, "web.yaml", 1),
        json!([["kubernetes", "unknown-field", field, message]])
    );
}

#[test]
fn validation_sees_the_mutated_object() {
    let set_image = |image| {
        let container = format!("Object.spec.containers{{name: 'web', image: '{image}'}}");
        mutation("image", &format!("Object{{spec: Object.spec{{containers: [{container}]}}}}"))
    };
    let shell = Shell::with(&[
        ("pod.yaml", &pod("{name: web}")),
        ("mends.yaml", &set_image("web:1")),
        ("breaks.yaml", &set_image(" web:1")),
    ]);
    shell.run("check pod.yaml").exits(1).prints("spec.containers[0].image: Required value");
    shell.run("check pod.yaml -m mends.yaml").exits(0);
    shell
        .run("check pod.yaml -m breaks.yaml")
        .exits(1)
        .prints("may not start or end with white space");
}

#[test]
fn policies_still_report_on_an_invalid_object() {
    let shell = Shell::with(&[
        ("pod.yaml", &pod("{name: Web, image: 'web:latest'}")),
        ("policy.yaml", NO_LATEST),
    ]);
    let found = violations(&shell, "pod.yaml -m policy.yaml", 1);
    assert_eq!([&found[0][1], &found[1][1]], ["validation", "no-latest"]);
}

#[test]
fn an_update_may_not_change_an_immutable_field() {
    let shell =
        Shell::with(&[("old.yaml", WEB), ("new.yaml", &WEB.replace("app: web", "app: shop"))]);
    shell.run("check new.yaml").exits(0);
    shell
        .run("check new.yaml --old old.yaml")
        .exits(1)
        .prints("spec.selector: Invalid value: field is immutable");
}

#[test]
fn an_applied_manifest_keeps_what_the_cluster_has_added() {
    let claim = json!({
        "apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data"},
        "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "2Gi"}}},
    });
    let mut stored = claim.clone();
    json_patch::merge(
        &mut stored,
        &json!({
            "metadata": {"uid": "1", "resourceVersion": "7"},
            "spec": {"volumeName": "disk-1", "storageClassName": "fast", "resources": {"requests": {"storage": "1Gi"}}},
            "status": {"phase": "Bound", "capacity": {"storage": "1Gi"}},
        }),
    );
    let shell = Shell::with(&[("new.json", &claim.to_string()), ("old.json", &stored.to_string())]);
    assert_eq!(violations(&shell, "new.json --old old.json", 0), json!([]));
    shell.edit("new.json", "2Gi", "512Mi");
    shell.run("check new.json --old old.json").exits(1).prints("a claim cannot shrink");
}

#[test]
fn a_claims_class_may_move_from_its_annotation_to_its_field_but_not_change() {
    const ANNOTATION: &str = "volume.beta.kubernetes.io/storage-class";
    let stored = |(annotation, field): (Option<&str>, Option<&str>)| {
        let annotations = annotation.map(|class| json!({ANNOTATION: class}));
        json!({
            "apiVersion": "v1", "kind": "PersistentVolumeClaim",
            "metadata": {"name": "data", "uid": "1", "resourceVersion": "7", "annotations": annotations},
            "spec": {"accessModes": ["ReadWriteOnce"], "storageClassName": field, "resources": {"requests": {"storage": "1Gi"}}},
        })
        .to_string()
    };
    let at_annotation = format!("metadata.annotations.{ANNOTATION}");
    for (old, new, refused) in [
        (Some(""), (None, None), None),
        (None, (Some(""), None), None),
        (Some("fast"), (None, Some("fast")), None),
        (Some("fast"), (None, None), Some(&*at_annotation)),
        (Some("fast"), (Some("slow"), Some("fast")), Some(&at_annotation)),
        (Some("fast"), (Some("fast"), Some("slow")), Some("spec")),
    ] {
        let shell = Shell::with(&[("old.json", &stored((old, None))), ("new.json", &stored(new))]);
        let found = violations(&shell, "new.json --old old.json", refused.is_some().into());
        assert_eq!(found[0][2], json!(refused), "{old:?} {new:?} {found}");
    }
}

#[test]
fn an_update_from_a_manifest_changes_only_what_the_manifests_name() {
    let service = |more: &str| {
        format!(
            "apiVersion: v1\nkind: Service\nmetadata: {{name: web}}\nspec: {{ports: [{{port: 80}}], {more}}}\n"
        )
    };
    let job = |more: &str| {
        let template = "{spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}";
        format!(
            "apiVersion: batch/v1\nkind: Job\nmetadata: {{name: a}}\nspec: {{template: {template}, {more}}}\n"
        )
    };
    let stored = |manifest: String| {
        manifest.replace("{name: web}", "{name: web, uid: '1', resourceVersion: '7'}")
    };
    let version = |version: &str| WEB.replace("app: web", &format!("app: '{version}'"));
    let balancer = "type: LoadBalancer";
    let with_class = format!("{balancer}, loadBalancerClass: example.com/a");
    for (old, new, field) in [
        (pod("{name: web, image: web}"), pod("{name: web, image: 'web:1'}"), None),
        (pod("{name: web, image: web, tty: true}"), pod("{name: web, image: web}"), Some("spec")),
        (
            stored(pod("{name: web, image: web}, {name: mesh, image: mesh}")),
            pod("{name: web, image: web}"),
            None,
        ),
        (
            stored(pod("{name: web, image: web}")),
            pod("{name: web}"),
            Some("spec.containers[0].image"),
        ),
        (job(""), job("parallelism: 3"), None),
        (job("completions: 2"), job("completions: 3"), Some("spec.completions")),
        (stored(service(&with_class)), service(balancer), None),
        (service(&with_class), service(balancer), Some("spec.loadBalancerClass")),
        (service(""), service("clusterIP: 10.96.0.10"), None),
        (service(""), service("clusterIP: None"), Some("spec.clusterIPs[0]")),
        (
            service("clusterIP: 10.96.0.9"),
            service("clusterIP: 10.96.0.10"),
            Some("spec.clusterIPs[0]"),
        ),
        (version("1.1"), version("1.10"), Some("spec.selector")),
    ] {
        let shell = Shell::with(&[("old.yaml", &old), ("new.yaml", &new)]);
        let found = violations(&shell, "new.yaml --old old.yaml", field.is_some().into());
        assert_eq!(found[0][2], json!(field), "{old}{new}{found}");
    }
}

#[test]
fn a_mistake_that_a_cluster_has_stored_may_stay_but_not_be_added() {
    let stored = |schedule: &str, suspend: bool| {
        let template = json!({"spec": {"restartPolicy": "Never", "containers": [{"name": "a", "image": "a"}]}});
        json!({
            "apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "a", "uid": "1", "resourceVersion": "7"},
            "spec": {"schedule": schedule, "suspend": suspend, "jobTemplate": {"spec": {"template": template}}},
        })
        .to_string()
    };
    let shell = Shell::with(&[
        ("plain.json", &stored("0 * * * *", false)),
        ("old.json", &stored("TZ=UTC 0 * * * *", false)),
        ("new.json", &stored("TZ=UTC 0 * * * *", true)),
    ]);
    shell.run("check new.json --old old.json").exits(0);
    shell.run("check new.json --old plain.json").exits(1).prints("set `timeZone` instead");
}

#[test]
fn a_service_of_either_family_is_valid() {
    for spec in [
        "clusterIP: 'fd00::1'",
        "ipFamilies: [IPv6]",
        "ipFamilies: [IPv6, IPv4], ipFamilyPolicy: RequireDualStack",
    ] {
        let service = format!(
            "apiVersion: v1\nkind: Service\nmetadata: {{name: web}}\nspec: {{ports: [{{port: 80}}], {spec}}}\n"
        );
        assert_eq!(
            violations(&Shell::with(&[("a.yaml", &service)]), "a.yaml", 0),
            json!([]),
            "{spec}"
        );
    }
}

#[test]
fn a_policy_among_the_manifests_must_compile() {
    let shell = Shell::with(&[("policy.yaml", NO_LATEST)]);
    shell.run("check policy.yaml").exits(0);
    shell.edit("policy.yaml", "endsWith(':latest')", "endsWith(1)");
    shell
        .run("check policy.yaml")
        .exits(1)
        .prints("spec.validations[0].expression: Invalid value: does not compile");
}

#[test]
fn a_field_behind_a_feature_gate_is_accepted_with_a_note() {
    let pod =
        pod("{name: web, image: web}") + "  volumes: [{name: data, image: {reference: data}}]\n";
    Shell::with(&[("pod.yaml", &pod)])
        .run("check pod.yaml")
        .exits(0)
        .says("the feature gate `ImageVolume`");
}

#[test]
fn no_error_quotes_a_value_and_their_number_is_bounded() {
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\ntype: kubernetes.io/dockerconfigjson\n\
                  stringData:\n  .dockerconfigjson: hunter2hunter2\n";
    let many = pod(&vec!["{name: web}"; 500].join(", "));
    let shell = Shell::with(&[("secret.yaml", secret), ("many.yaml", &many)]);
    shell
        .run("check secret.yaml")
        .exits(1)
        .prints("must hold a JSON object")
        .never_shows("hunter2");
    assert_eq!(violations(&shell, "many.yaml", 1).as_array().unwrap().len(), 100);
}

#[test]
fn a_namespace_needs_pod_security_labels_that_the_server_can_read() {
    let check = |label: &str| {
        let namespace = format!(
            "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: a\n  labels:\n    pod-security.kubernetes.io/{label}\n"
        );
        Shell::with(&[("a.yaml", &namespace)]).run("check a.yaml")
    };
    check("enforce: Restricted")
        .exits(1)
        .prints("must be `privileged`, `baseline` or `restricted`");
    check("warn-version: v1.30.1").exits(1).prints("must be `latest`, or a release");
    check("audit-version: v1.99").exits(0).says("1 allowed");
}
