//! How a module's answer reaches the client that sent the request.

use plimsoll_harness::eventually;
use serde_json::{Value, json};

use crate::{guest, support::*};

/// The annotations in the audit log for the creation of the ConfigMap `name`, by their last part.
fn audited(stage: &Stage, name: &str) -> Value {
    let event = eventually("an audit event", || {
        stage.audit_log().into_iter().find(|event| event["objectRef"]["name"] == name).ok_or("none")
    });
    let ours = |(key, value): (&String, &Value)| {
        Some((key.split_once(".plimsoll.dev/")?.1.to_owned(), value.clone()))
    };
    Value::Object(event["annotations"].as_object().unwrap().iter().filter_map(ours).collect())
}

#[test]
fn a_denial_lists_every_violation_with_the_status_of_the_first() {
    let stage = Stage::new();
    let operator = stage.operator(&[]);
    let mut forbidden = forbid("b");
    forbidden["spec"]["validations"][0]["reason"] = "Forbidden".into();
    stage.install("rules", &[forbid("a"), forbidden], json!({}));

    stage.dry_run(&config_map(&["c"])).success();
    let both = stage.dry_run(&config_map(&["a", "b"]));
    assert_refused(&both, "denied the request: no-a: `a` is forbidden; no-b: `b` is forbidden");
    assert_refused(&both, "admission webhook \"rules.");
    assert_eq!((both.code, &both.json()["reason"]), (422, &json!("Invalid")));
    let second = stage.dry_run(&config_map(&["b"]));
    assert_eq!((second.code, &second.json()["reason"]), (403, &json!("Forbidden")));

    assert_eq!(operator.metric("plimsoll_admission_requests_total", &["verdict=\"deny\""]), 2.0);
    assert_eq!(operator.metric("plimsoll_admission_violations_total", &["policy=\"no-a\""]), 1.0);
    let logged = operator.await_log("denied");
    assert_eq!((&logged["policies"], &logged["user"]), (&json!("no-a,no-b"), &json!("admin")));
}

#[test]
fn warnings_reach_the_user_and_annotations_the_audit_log() {
    let stage = Stage::new();
    let _operator = stage.operator(&[]);
    let long = "a-policy-whose-name-is-too-long-for-the-key-of-an-audit-annotation";
    let mut annotating = forbid("never");
    annotating["metadata"]["name"] = long.into();
    annotating["spec"]["auditAnnotations"] =
        json!([{"key": "seen", "valueExpression": "object.metadata.name"}]);
    let documents =
        [forbid("a"), binding("no-a", "Warn"), forbid("b"), binding("no-b", "Audit"), annotating];
    stage.install("rules", &documents, json!({}));

    let mut object = config_map(&["a", "b"]);
    object["metadata"]["name"] = "annotated".into();
    let reply = stage.dry_run(&object);
    reply.success();
    assert_eq!(reply.warnings, ["299 - \"no-a: `a` is forbidden\""]);

    let annotations = audited(&stage, "annotated");
    assert_contains(&annotations["validation_failure"], "\"policy\":\"no-b\"");
    let seen =
        annotations.as_object().unwrap().iter().find(|(key, _)| key.ends_with("annotation_seen"));
    assert_eq!(seen.map(|(_, value)| value), Some(&json!("annotated")), "{annotations}");
}

#[test]
fn monitor_mode_allows_and_reports_what_it_would_deny() {
    let stage = Stage::new();
    let operator = stage.operator(&[]);
    let module = stage.install("rules", &[forbid("a")], json!({"mode": "monitor"}));
    assert_eq!(module["status"]["active"]["mode"], "monitor");
    assert_eq!(stage.webhooks("rules")[0]["failurePolicy"], "Ignore");

    let mut object = config_map(&["a"]);
    object["metadata"]["name"] = "monitored".into();
    stage.dry_run(&object).success();
    let labels = ["mode=\"monitor\"", "verdict=\"deny\""];
    assert_eq!(operator.metric("plimsoll_admission_requests_total", &labels), 1.0);
    assert_eq!(operator.await_log("would deny")["name"], "monitored");
    assert_eq!(audited(&stage, "monitored")["would_deny"], "no-a: `a` is forbidden");

    stage.declare("rules", json!({"mode": "enforce"}));
    stage.await_active("rules");
    assert_refused(&stage.dry_run(&object), "`a` is forbidden");
    assert_eq!(stage.webhooks("rules")[0]["failurePolicy"], "Fail");
    assert_eq!(operator.metric("plimsoll_module_loads_total", &[]), 1.0);
}

#[test]
fn a_deletion_has_a_null_object_and_meets_only_its_own_policies() {
    let stage = Stage::new();
    let _operator = stage.operator(&[]);
    let mut object = config_map(&["a"]);
    object["metadata"]["name"] = "deleted".into();
    stage.apply(&object);
    let delete = || stage.delete(&format!("{}?dryRun=All", stage.path(&object)));
    let on_delete = |expression| {
        policy("deletions", &[rule("", "configmaps", "DELETE")], expression, "it stays")
    };

    stage.install("creations", &[forbid("a")], json!({}));
    delete().success();

    let mut careless = on_delete("object.metadata.name != ''");
    careless["spec"]["failurePolicy"] = "Ignore".into();
    stage.install("lenient", &[careless.clone()], json!({}));
    delete().success();

    careless["spec"]["failurePolicy"] = "Fail".into();
    stage.install("strict", &[careless], json!({}));
    assert_refused(
        &delete(),
        "deletions: expression 'object.metadata.name != ''' resulted in error",
    );

    stage.install(
        "strict",
        &[on_delete("object != null || !('a' in oldObject.data)")],
        json!({"limits": {"fuel": 1_000_000_000}}),
    );
    assert_refused(&delete(), "deletions: it stays");
}

#[test]
fn ephemeral_containers_meet_the_policies_that_list_their_subresource() {
    let stage = Stage::new();
    let _operator = stage.operator(&[]);
    let pod = pod("default", "debugged");
    stage.apply(&pod);
    let debug = || {
        let container =
            json!({"name": "shell", "image": "busybox:1", "securityContext": {"privileged": true}});
        let path = format!("{}/ephemeralcontainers?dryRun=All", stage.path(&pod));
        stage.patch(&path, &json!({"spec": {"ephemeralContainers": [container]}}))
    };

    let imported =
        policy("imported", &[rule("", "pods", "*")], "size(object.spec.containers) == 0", "no");
    let module = stage.install("imported", &[imported], json!({}));
    debug().success();
    assert_contains(&module["status"]["active"]["warnings"][0], "pods/ephemeralcontainers");

    stage.declare("shipped", json!({"source": {"builtin": "pod-security"}}));
    assert_eq!(stage.await_active("shipped")["status"]["active"]["name"], "pod-security");
    assert_refused(&debug(), "container `shell` must not set securityContext.privileged");
}

#[test]
fn a_pod_that_predates_a_shipped_policy_can_lose_its_finalizer() {
    let stage = Stage::new();
    let _operator = stage.operator(&[]);
    let mut pod = pod("default", "finalized");
    pod["metadata"]["finalizers"] = json!(["example.com/hold"]);
    pod["spec"]["hostPID"] = true.into();
    stage.apply(&pod);
    let release = || {
        stage.patch(
            &format!("{}?dryRun=All", stage.path(&pod)),
            &json!({"metadata": {"finalizers": null}}),
        )
    };

    stage.declare("shipped", json!({"source": {"builtin": "pod-security"}}));
    stage.await_active("shipped");
    release().success();
    let mut another = pod.clone();
    another["metadata"]["name"] = "another".into();
    assert_refused(&stage.dry_run(&another), "host-namespaces: ");

    // An imported policy keeps the verdict that Kubernetes would give.
    let imported = policy(
        "imported",
        &[rule("", "pods", "UPDATE")],
        "!has(object.spec.hostPID)",
        "no hostPID",
    );
    stage.install("imported", &[imported], json!({}));
    assert_refused(&release(), "imported: no hostPID");
}

#[test]
fn a_patch_is_applied_unless_its_module_only_monitors() {
    let stage = Stage::new();
    let _operator = stage.operator(&[]);
    let route =
        json!({"phase": "mutate", "rules": [rule("", "secrets", "CREATE")], "policies": ["label"]});
    let patch = json!([{"op": "add", "path": "/metadata/labels", "value": {"patched": "yes"}}]);
    guest::write_source(
        &stage.files,
        "labeller",
        &[route],
        Some(json!({"allowed": true, "patch": patch})),
    );
    let labels = || stage.dry_run(&secret(&[])).success()["metadata"]["labels"].clone();

    stage.declare("labeller", json!({"grants": {"mutate": true}}));
    plimsoll_harness::await_value("the patch", labels, |labels| {
        *labels == json!({"patched": "yes"})
    });
    stage.declare("labeller", json!({"grants": {"mutate": true}, "mode": "monitor"}));
    stage.await_active("labeller");
    assert_eq!(labels(), Value::Null);
}
