//! The OpenReports that audits write.

use plimsoll_harness::{await_value, succeed};
use serde_json::{Value, json};

use super::support::*;
use crate::support::{Stage, assert_contains, in_parallel, module_path};

const REPORTS: &str = "--audit-reports";
const API: &str = "/apis/openreports.io/v1alpha1";

/// Applies the definitions in the folder that `PLIMSOLL_OPENREPORTS` names, or else minimal ones.
fn define_reports(stage: &Stage) {
    if let Some(folder) = std::env::var_os("PLIMSOLL_OPENREPORTS") {
        succeed(stage.kubectl().args(["apply", "--server-side", "-f"]).arg(folder));
        return;
    }
    for (kind, plural, scope) in
        [("Report", "reports", "Namespaced"), ("ClusterReport", "clusterreports", "Cluster")]
    {
        let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        let version =
            json!({"name": "v1alpha1", "served": true, "storage": true, "schema": schema});
        let names = json!({"kind": kind, "plural": plural});
        stage.apply(&json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{plural}.openreports.io")},
            "spec": {"group": "openreports.io", "scope": scope, "names": names, "versions": [version]},
        }));
    }
}

fn allow_reports(stage: &Stage) {
    let role = plimsoll_yaml::read_all(include_bytes!("../../../deploy/rbac/audit/reports.yaml"));
    role.unwrap().iter().for_each(|document| drop(stage.apply(&document.value)));
}

fn report(namespace: &str) -> String {
    format!("{API}/namespaces/{namespace}/reports/plimsoll-rules")
}

/// The Reports and then the ClusterReports.
fn all_reports(stage: &Stage) -> Vec<Value> {
    let list = |plural| {
        stage.get(&format!("{API}/{plural}")).success()["items"].as_array().unwrap().clone()
    };
    ["reports", "clusterreports"].map(list).concat()
}

#[track_caller]
fn await_reports(stage: &Stage, reason: &str) -> Value {
    stage.await_audit("rules", |it| it["reports"]["reason"] == reason)["reports"].take()
}

fn account(namespace: &str, name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"namespace": namespace, "name": name}})
}

fn namespace(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
}

#[test]
fn reports_are_written_on_request_only_when_they_change_and_go_when_they_are_stale() {
    let stage = Stage::of_its_own();
    stage.apply(&labelled(namespace("few"), "worn"));
    stage.apply(&namespace("many"));
    let worn = stage.apply(&labelled(account("few", "a"), "worn"));
    for index in 0..252 {
        stage.apply(&labelled(account("many", &format!("a{index}")), "worn"));
    }
    let operator = stage.operator(&[OFTEN, REPORTS]);
    let rules = [forbid_label("worn", &["serviceaccounts", "namespaces"])];
    let module = stage.install("rules", &rules, json!({"mode": "monitor"}));
    assert_contains(&await_reports(&stage, "Forbidden")["message"], "`audit/reports`");
    allow_reports(&stage);
    assert_contains(&await_reports(&stage, "NotInstalled")["message"], "install the CRDs");
    define_reports(&stage);
    let status = await_reports(&stage, "Current");
    assert_eq!([&status["count"], &status["omittedResults"]], [3, 2]);

    let written = all_reports(&stage);
    let [few, many, cluster] = &written[..] else { panic!("{written:?}") };
    let resource = json!({"apiVersion": "v1", "kind": "ServiceAccount", "namespace": "few", "name": "a", "uid": worn["metadata"]["uid"]});
    assert_eq!(
        few["results"],
        json!([{"source": "plimsoll", "category": "rules", "policy": "no-worn", "result": "fail", "message": "it is worn", "scored": true, "resources": [resource]}])
    );
    assert_eq!(few["metadata"]["ownerReferences"][0]["uid"], module["metadata"]["uid"]);
    assert_eq!(
        (many["results"].as_array().unwrap().len(), &many["summary"]["fail"]),
        (250, &json!(252))
    );
    assert_eq!(many["metadata"]["annotations"]["plimsoll.dev/omitted-results"], "2");
    assert_eq!(cluster["results"][0]["resources"][0]["name"], "few");

    // Neither an object that passes nor a restart changes a report.
    let before = writes(&stage, "reports");
    stage.apply(&account("few", "fine"));
    await_another_audit(&operator);
    operator.stop();
    let operator = stage.operator(&[OFTEN, REPORTS]);
    await_another_audit(&operator);
    assert_eq!((all_reports(&stage), writes(&stage, "reports")), (written.clone(), before));

    stage.apply(&labelled(account("few", "b"), "worn"));
    stage.await_object(&report("few"), |it| it["summary"]["fail"] == 2);
    assert_eq!(all_reports(&stage)[1..], written[1..]);
    stage.delete(&report("many")).success();
    stage.await_object(&report("many"), |it| it["results"] == many["results"]);
    for name in ["a", "b"] {
        stage.delete(&stage.path(&account("few", name))).success();
    }
    stage.await_audit("rules", |it| it["reports"]["count"] == 2);
    assert_eq!(stage.get(&report("few")).code, 404);

    operator.stop();
    let _operator = stage.operator(&[OFTEN]);
    stage.await_audit("rules", |it| it["reports"].is_null());
    assert_eq!(all_reports(&stage).len(), 0);
}

#[test]
fn one_audit_writes_at_most_a_hundred_reports_and_they_go_with_their_module() {
    let stage = Stage::of_its_own();
    define_reports(&stage);
    allow_reports(&stage);
    in_parallel(&Vec::from_iter(0..101), |index| {
        stage.apply(&namespace(&format!("n{index}")));
        stage.apply(&labelled(account(&format!("n{index}"), "a"), "worn"));
    });
    let _operator = stage.operator(&[SELDOM, REPORTS]);
    stage.install("rules", &[forbid_label("worn", &["serviceaccounts"])], json!({}));
    assert_eq!(await_reports(&stage, "Writing")["count"], 101);
    assert_eq!(writes(&stage, "reports"), 100);
    await_reports(&stage, "Current");
    assert_eq!(all_reports(&stage).len(), 101);

    stage.delete(&module_path("rules")).success();
    await_value("the reports to go", || all_reports(&stage).len(), |count| *count == 0);
}
