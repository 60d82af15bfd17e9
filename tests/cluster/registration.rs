//! The webhook configurations that the operator maintains.

use plimsoll_harness::{await_value, http};
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn an_edited_or_deleted_registration_is_repaired() {
    let stage = Stage::new();
    let _operator = stage.operator(&[]);
    stage.install("rules", &[forbid("a")], json!({}));
    let path = registration_path("rules");
    let original = stage.get(&path).success();
    let is_whole = |found: &Value| {
        found["webhooks"] == original["webhooks"]
            && found["metadata"]["labels"] == original["metadata"]["labels"]
    };
    let set = |path: &str, value: Value| json!([{"op": "add", "path": path, "value": value}]);
    for edit in [
        set("/webhooks/0/failurePolicy", json!("Ignore")),
        set("/webhooks/0/matchConditions", json!([{"name": "never", "expression": "false"}])),
        set("/webhooks/0/objectSelector", json!({"matchLabels": {"a": "b"}})),
        set("/webhooks", json!([])),
        set("/metadata/labels", json!({})),
    ] {
        assert!(!is_whole(&stage.patch(&path, &edit).success()));
        stage.await_object(&path, is_whole);
    }
    stage.delete(&path).success();
    stage.await_object(&path, is_whole);
    stage.await_refusal(&config_map(&["a"]), "`a` is forbidden");
}

#[test]
fn a_deleted_module_takes_its_webhooks_and_metrics_along() {
    let stage = Stage::new();
    let operator = stage.operator(&[]);
    let module = stage.install("rules", &[forbid("a")], json!({}));
    let owner =
        stage.get(&registration_path("rules")).success()["metadata"]["ownerReferences"][0].clone();
    assert_eq!(owner["uid"], module["metadata"]["uid"]);

    // No request fails in the time between the two deletions.
    under_load(
        || drop(stage.dry_run(&config_map(&[])).success()),
        || {
            stage.delete(&module_path("rules")).success();
            await_value(
                "the webhooks to go",
                || stage.get(&registration_path("rules")).code,
                |code| *code == 404,
            );
        },
    );
    stage.await_admission(&config_map(&["a"]));
    assert_eq!(operator.metric("plimsoll_module_info", &[]), 0.0);
}

#[test]
fn a_steady_cluster_sees_no_write_but_the_lease_even_across_a_restart() {
    let stage = Stage::new();
    let flags = ["--lease-duration=5s"];
    let operator = stage.operator(&flags);
    let everywhere = policy("everywhere", &[rule("*", "*", "CONNECT")], "true", "never");
    stage.install("rules", &[forbid("a"), everywhere], json!({}));
    stage.declare("broken", json!({}));
    stage.await_ready("broken", "SourceUnreadable");
    stage.await_audit("rules", |_| true);

    // The lease's renewals measure the time.
    let is_lease = |event: &Value| event["objectRef"]["resource"] == "leases";
    let next_writes = |renewals: usize| {
        let skipped = stage.operator_writes().len();
        let enough =
            |events: &Vec<Value>| events.iter().filter(|event| is_lease(event)).count() >= renewals;
        await_value("renewals", || stage.operator_writes().split_off(skipped), enough)
    };
    next_writes(1);
    let start = stage.operator_writes().len();
    next_writes(3);
    operator.stop();
    let _operator = stage.operator(&flags);
    next_writes(3);

    let writes = stage.operator_writes().split_off(start);
    let others = writes.iter().filter(|event| !is_lease(event)).map(|event| &event["requestURI"]);
    let others: Vec<_> = others.filter(|uri| !uri.to_string().contains("dryRun=All")).collect();
    // Every start applies the definitions, which changes nothing.
    assert_eq!(others.len(), plimsoll_operator::definitions().len(), "{others:?}");
    others.iter().for_each(|uri| assert_contains(uri, "/customresourcedefinitions/"));
}

#[test]
fn in_a_cluster_the_webhooks_name_the_operators_service() {
    let stage = Stage::new();
    let operator = stage.replica(&["--service=hooks", "--service-port=8443"]);
    stage.install("rules", &[forbid("a")], json!({}));
    let service = &stage.webhooks("rules")[0]["clientConfig"]["service"];
    assert_eq!([&service["namespace"], &service["name"]], ["plimsoll-system", "hooks"]);
    assert_eq!(service["port"], 8443);
    assert_contains(&service["path"], "/validate/rules/");

    let bundle = crate::certificates::stored(&stage, "ca.crt");
    let error =
        http::send(operator.address, Some(&bundle), "GET", "/", "").unwrap_err().to_string();
    assert!(error.contains("only valid for DnsName(\"hooks.plimsoll-system.svc\")"), "{error}");
}

#[test]
fn a_module_with_more_webhooks_than_one_object_holds_changes_and_rotates_without_a_gap() {
    let stage = Stage::new();
    let operator = stage.operator(&["--certificate-lifetime=200s"]);
    let library = |numbers: std::ops::Range<usize>| {
        let about = |number| {
            // Rules for different versions cannot share a webhook.
            let mut rules = [rule("tests.example", "things", "CREATE")];
            rules[0]["apiVersions"] = json!([format!("a{number}")]);
            policy(&format!("p{number}"), &rules, "true", "never")
        };
        let mut last = forbid("a");
        last["spec"]["matchConstraints"]["resourceRules"][0]["apiVersions"] = json!(["v1"]);
        numbers.map(about).chain([last]).collect::<Vec<_>>()
    };
    let parts = || {
        let all =
            stage.get("/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations");
        let all = all.success()["items"].as_array().unwrap().clone();
        all.into_iter()
            .filter(|it| it["metadata"]["ownerReferences"][0]["name"] == "library")
            .collect::<Vec<_>>()
    };
    let webhooks =
        || parts().iter().map(|it| it["webhooks"].as_array().unwrap().len()).sum::<usize>();
    stage.install("library", &library(0..10), json!({}));

    // The one webhook that matters here is the last, and so moves from part to part.
    let request = || assert_refused(&stage.dry_run(&config_map(&["a"])), "`a` is forbidden");
    under_load(request, || {
        stage.mount("library", &library(0..900));
        await_value("all webhooks", webhooks, |count| *count == 901);
        assert!(parts().len() > 1);
        stage.delete("/api/v1/namespaces/plimsoll-system/secrets/plimsoll-webhook-tls").success();
        let certificates = || operator.log().matches("serving a new certificate").count();
        await_value("the rotation", certificates, |count| *count >= 2);
        stage.mount("library", &library(5..15));
        await_value("one part", || (parts().len(), webhooks()), |it| *it == (1, 11));
    });
    stage.await_active("library");
}
