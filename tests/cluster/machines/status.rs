//! How status reports are stored.

use jiff::Timestamp;
use plimsoll_harness::await_value;
use serde_json::{Value, json};

use super::{
    proxy::kubectl,
    support::{ABSENT, Endpoint, NAMED, Store},
};

const REPORTS: &str = "plimsoll_machine_reports_total";

fn report(endpoint: Endpoint, machine: &str, status: Value) {
    let body = json!({"properties": {"eTag": "theirs", "status": status}}).to_string();
    assert_eq!(endpoint.send("PATCH", &format!("/machines/{machine}/status"), &body).code, 204);
}

#[test]
fn a_report_to_any_replica_shows_in_kubectl_until_its_machine_is_deleted() {
    let store = Store::new("machine-status");
    store.fill(NAMED, &[("n1.json", "{}"), ("n2.json", "{}")]);
    let ((first, one), (second, other)) = (store.serve(), store.serve());
    one.await_outcome("n0", ABSENT);
    let (machine, stored) = (one.get("n1").text, store.get(&store.config_map(NAMED)).success());
    let path = store.status("n1");

    let failed = json!({"provisioningState": "Failed", "observedSettingsVersion": "v7", "message": "no\ndisk"});
    report(one, "n1", failed);
    store.await_object(&path, |_| true);
    let table = kubectl(&store, &["get", "machinestatuses", "-n", store.namespace]);
    let words: Vec<_> = table.split_whitespace().collect();
    assert_eq!(
        words[..8],
        ["NAME", "STATE", "OBSERVED", "REPORTED", "MESSAGE", "n1", "Failed", "v7"]
    );
    assert_eq!(words[9..], ["no", "disk"], "{table}");

    // Each replica paces its writes, so they can land in another order than the reports came.
    for _ in 0..3 {
        report(one, "n1", json!({"provisioningState": "Reconciling"}));
    }
    report(other, "n1", json!({"provisioningState": "Succeeded"}));
    report(other, "n2", json!({"provisioningState": "Pending"}));
    // A replica that stops writes its pending reports.
    second.stop();
    store.get(&store.status("n2")).success();
    let settled = || first.metric(REPORTS, &["stored"]) + first.metric(REPORTS, &["superseded"]);
    await_value("the first replica's writes", settled, |count| *count == 4.0);
    let mut status = store.get(&path).success()["status"].take();
    assert!(status.as_object_mut().unwrap().remove("reportTime").is_some());
    assert_eq!(status, json!({"provisioningState": "Succeeded", "observedSettingsVersion": "v7"}));
    assert_eq!(one.get("n1").text, machine);
    assert_eq!(store.get(&store.config_map(NAMED)).success(), stored);

    store.fill(NAMED, &[("n2.json", "{}")]);
    await_value("the status to go", || store.get(&path).code, |code| *code == 404);
    store.get(&store.status("n2")).success();
}

#[test]
fn every_report_is_accepted_but_what_is_stored_is_bounded() {
    let store = Store::new("machine-flood");
    store.fill(NAMED, &[("n1.json", "{}")]);
    let (operator, endpoint) = store.serve();
    endpoint.await_outcome("n0", ABSENT);
    let count = |result: &str| operator.metric(REPORTS, &[&format!("result=\"{result}\"")]);

    report(endpoint, "stranger", json!({"provisioningState": "Failed"}));
    report(endpoint, "n1", json!({"provisioningState": 5}));
    let padded = |size: usize| {
        let body = json!({"properties": {"status": {"message": "x".repeat(2000)}}}).to_string();
        let body = " ".repeat(size - body.len()) + &body;
        assert_eq!(endpoint.send("PATCH", "/machines/n1/status", &body).code, 204);
    };
    padded((64 << 10) + 1);
    assert_eq!(
        ["unknown-machine", "malformed", "too-large", "stored"].map(count),
        [1.0, 1.0, 1.0, 0.0]
    );
    padded(64 << 10);
    let path = store.status("n1");
    assert_eq!(store.await_object(&path, |_| true)["status"]["message"], "x".repeat(1023) + "…");

    let started = Timestamp::now();
    for n in 1..=200 {
        report(endpoint, "n1", json!({"message": n.to_string()}));
    }
    let last = store.await_object(&path, |found| found["status"]["message"] == "200");
    // However slow the machine is, writes for one Machine are a second apart.
    let writes = last["metadata"]["generation"].as_i64().unwrap() - 1;
    assert!(writes <= Timestamp::now().duration_since(started).as_secs() + 2, "{writes} writes");
    assert_eq!(store.get(&store.status("stranger")).code, 404);
}
