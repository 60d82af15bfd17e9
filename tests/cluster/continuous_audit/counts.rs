//! What audits put in a Module's status and in the metrics.

use plimsoll_harness::{await_value, markers::marker};
use serde_json::{Value, json};

use super::support::*;
use crate::{
    secrets::{assert_untold, secret},
    support::{Stage, assert_contains, module_path, pod, policy, rule, too_deep, with_parameters},
};

#[test]
fn counts_follow_changed_and_deleted_objects_and_are_written_only_when_they_change() {
    let stage = Stage::new();
    define(&stage, "Parcel");
    stage.namespace("parcels");
    let parcel = |namespace, name| object("Parcel", namespace, name, json!({}));
    stage.apply(&parcel("parcels", "a"));
    for (namespace, name) in [("parcels", "b"), ("parcels", "c"), ("kube-system", "exempt")] {
        stage.apply(&labelled(parcel(namespace, name), "torn"));
    }
    let operator = stage.operator(&[OFTEN]);
    stage.install("rules", &[forbid_label("torn", &["parcels"])], json!({}));

    let audit = stage.await_audit("rules", |_| true);
    assert_eq!(audit["message"], "0 violations in 0 objects; 1 resource not audited");
    let gap = &audit["unaudited"][0];
    assert_eq!(
        [&audit["complete"], &gap["reason"], &gap["resources"]],
        [&json!(false), &json!("Forbidden"), &json!(["parcels.tests.example"])]
    );
    assert_contains(&gap["message"], "plimsoll.dev/aggregate-to-facts");
    assert_eq!(operator.metric("plimsoll_audit_unaudited_resources", &[]), 1.0);
    await_another_audit(&operator);
    assert_eq!(operator.log().matches("cannot audit some resources").count(), 1);

    stage.let_operator_read("tests.example", "parcels");
    let audit = stage.await_audit("rules", |it| it["complete"] == true);
    assert_eq!([&audit["objects"], &audit["violatingObjects"], &audit["violations"]], [3, 2, 2]);
    assert_eq!(
        audit["policies"],
        json!([{"policy": "no-torn", "action": "deny", "violations": 2}])
    );
    assert_eq!(
        audit["examples"][0],
        json!({"kind": "Parcel", "namespace": "parcels", "name": "b", "policy": "no-torn", "action": "deny", "message": "it is torn"})
    );
    let series = ["module=\"rules\"", "policy=\"no-torn\"", "action=\"deny\""];
    assert_eq!(operator.metric("plimsoll_audit_violations", &series), 2.0);
    let before = writes(&stage, "modules");
    await_another_audit(&operator);
    assert_eq!(writes(&stage, "modules"), before);

    stage.apply(&parcel("parcels", "b"));
    let audit = stage.await_audit("rules", |it| it["violations"] == 1);
    assert_eq!(audit["examples"][0]["name"], "c");
    stage.delete(&stage.path(&parcel("parcels", "c"))).success();
    stage.await_audit("rules", |it| it["message"] == "0 violations in 2 objects");
    assert!(!operator.metrics().contains("no-torn"));

    stage.delete(&module_path("rules")).success();
    await_value("the series to go", || operator.metrics(), |it| !it.contains("module=\"rules\""));
}

#[test]
fn a_new_version_new_settings_and_a_new_mode_each_start_an_audit_that_decides_nothing() {
    let stage = Stage::new();
    stage.namespace("judged");
    for (name, word) in [("a", "dusty"), ("b", "rusty"), ("c", "rusty")] {
        stage.apply(&labelled(pod("judged", name), word));
    }
    let log = stage.files.path().join("decisions.log");
    let operator = stage.operator(&[SELDOM, &format!("--decision-log={}", log.display())]);
    let spec = |mode: &str, action: &str| {
        let candidate = json!({"settings": {"defaultAction": "audit"}});
        json!({"mode": mode, "settings": {"defaultAction": action}, "candidate": candidate})
    };
    let counts = |policy: &str, action: &str, count: u64| json!([{"policy": policy, "action": action, "violations": count}]);

    stage.install("rules", &[forbid_label("dusty", &["pods"])], spec("monitor", "deny"));
    stage.await_condition(&module_path("rules"), "Shadowing", "Running");
    let audit = stage.await_audit("rules", |it| it["mode"] == "monitor");
    assert_eq!(audit["policies"], counts("no-dusty", "deny", 1));
    stage.mount("rules", &[forbid_label("rusty", &["pods"])]);
    stage.await_audit("rules", |it| it["policies"] == counts("no-rusty", "deny", 2));
    stage.declare("rules", spec("monitor", "warn"));
    stage.await_audit("rules", |it| it["policies"] == counts("no-rusty", "warn", 2));
    stage.declare("rules", spec("enforce", "warn"));
    stage.await_audit("rules", |it| it["mode"] == "enforce");

    // One real request shows that the log and the scores were listening.
    stage.await_admission(&pod("judged", "real"));
    await_value(
        "a comparison",
        || operator.metric("plimsoll_shadow_decisions_total", &[]),
        |it| *it > 0.0,
    );
    assert_eq!(operator.metric("plimsoll_shadow_decisions_total", &["\"difference\""]), 0.0);
    assert_eq!(operator.metric("plimsoll_admission_violations_total", &[]), 0.0);
    operator.stop();
    let decisions = std::fs::read_to_string(log).unwrap();
    assert!(decisions.contains("real") && !decisions.contains("enforcementPoint"), "{decisions}");
}

#[test]
fn only_the_leader_audits_and_turning_audits_off_removes_the_counts() {
    let stage = Stage::new();
    let leader = stage.operator(&[OFTEN]);
    leader.await_metric("plimsoll_leader", &[], 1.0);
    let follower = stage.replica(&[OFTEN]);
    stage.install("rules", &[forbid_label("led", &["pods"])], json!({}));
    await_another_audit(&leader);
    assert_eq!(follower.metric("plimsoll_audit_runs_total", &[]), 0.0);
    leader.stop();
    await_another_audit(&follower);
    stage.await_audit("rules", |it| it["complete"] == true);
    follower.stop();

    let operator = stage.operator(&["--audit-interval=off"]);
    let module = stage.await_object(&module_path("rules"), |it| it["status"]["audit"].is_null());
    assert!(module["status"]["active"].is_object());
    assert_eq!(operator.metric("plimsoll_audit_runs_total", &[]), 0.0);
}

#[test]
fn a_wildcard_names_the_kinds_that_it_cannot_list_but_no_noise_and_nothing_exempt() {
    let stage = Stage::of_its_own();
    stage.namespace("wild");
    stage.apply(&labelled(pod("wild", "a"), "wild"));
    let _operator = stage.operator(&[OFTEN]);
    stage.install("rules", &[forbid_label("wild", &["*"])], json!({}));
    let audit = stage.await_audit("rules", |_| true);
    assert_eq!(audit["violations"], 1, "{audit}");
    let named = audit["unaudited"][0]["resources"].as_array().unwrap();
    let is_named = |resource: &str| named.contains(&json!(resource));
    assert_eq!(["secrets", "configmaps"].map(is_named), [true; 2]);
    let others =
        ["events", "events.events.k8s.io", "leases.coordination.k8s.io", "deployments.apps"];
    assert_eq!(others.map(is_named), [false; 4]);

    // The API server cannot find this Service, so the API is down.
    let service = json!({"namespace": "wild", "name": "absent"});
    stage.apply(&json!({
        "apiVersion": "apiregistration.k8s.io/v1",
        "kind": "APIService",
        "metadata": {"name": "v1.down.example"},
        "spec": {"group": "down.example", "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1, "service": service},
    }));
    let audit = stage.await_audit("rules", |it| it["unaudited"][0]["reason"] == "DiscoveryFailed");
    assert_eq!(audit["unaudited"][0]["resources"], json!(["down.example/v1"]));
    assert_eq!(audit["violations"], 1);
}

#[test]
fn faults_are_counted_and_a_module_that_keeps_running_out_of_fuel_holds_up_no_other() {
    let stage = Stage::new();
    define(&stage, "Bundle");
    stage.let_operator_read("tests.example", "bundles");
    assert!(stage.create(&object("Bundle", "default", "a-deep-one", too_deep())).is_success());
    for index in 0..12 {
        stage.apply(&labelled(
            object("Bundle", "default", &format!("b{index}"), json!({})),
            "loose",
        ));
    }
    let _operator = stage.operator(&[OFTEN]);
    let rules = [forbid_label("loose", &["bundles"])];
    stage.install("starved", &rules, json!({"limits": {"fuel": 1000}}));
    stage.install("fed", &rules, json!({}));

    let fed = stage.await_audit("fed", |it| it["objects"] == 13);
    assert_eq!(fed["message"], "12 violations in 13 objects; no verdict for 1");
    assert_eq!(
        [&fed["complete"], &fed["examples"][3]["fault"]],
        [&json!(false), &json!("unreadable")]
    );
    assert_contains(&fed["examples"][3]["message"], "nests too deeply");

    let starved = stage.await_audit("starved", |it| it["objects"] != 0);
    assert_eq!([&starved["objects"], &starved["faultedObjects"]], [11, 11]);
    assert_eq!(
        [&starved["unaudited"][0]["reason"], &starved["examples"][1]["fault"]],
        ["TooManyFaults", "fuel"]
    );
}

#[test]
fn no_status_holds_a_message_that_could_be_made_from_a_secret() {
    let stage = Stage::new();
    stage.namespace("withheld");
    stage.let_operator_read("", "secrets");
    stage.apply(&secret("withheld", "key", "Audited"));
    let mut account = json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"namespace": "withheld", "name": "key"}});
    account["metadata"]["annotations"] = json!({"password": marker("Annotation")});
    stage.apply(&account);
    let telling = |name, resource, message: &str| {
        let holds = "object.metadata.namespace != 'withheld' || object.metadata.name != 'key'";
        let mut policy = policy(name, &[rule("", resource, "CREATE")], holds, "no");
        policy["spec"]["validations"][0]["messageExpression"] =
            format!("'it is ' + {message}").into();
        policy
    };
    let operator = stage.operator(&[OFTEN, "--log-level=debug"]);
    let message = |module: &str, documents: &[Value]| {
        stage.install(module, documents, json!({"grants": {"read": [{"kind": "Secret"}]}}));
        stage.await_audit(module, |it| it["violations"] == 1)["examples"][0]["message"].take()
    };

    let own = telling("own", "secrets", "object.data.key.upperAscii()");
    assert_contains(&message("own", &[own]), "withheld");
    let read = telling("read", "serviceaccounts", "params.data.key.upperAscii()");
    let reference = json!({"namespace": "withheld", "name": "key"});
    assert_contains(
        &message("read", &with_parameters(read, ("v1", "Secret"), &[reference])),
        "withheld",
    );
    let plain = telling("plain", "serviceaccounts", "object.metadata.annotations.password");
    assert_eq!(message("plain", &[plain]), "it is [redacted]");
    assert_untold(
        &stage,
        &operator,
        &[&module_path("own"), &module_path("read"), &module_path("plain")],
    );
}
