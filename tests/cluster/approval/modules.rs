//! Several modules for one signer, and modules that fail.

use serde_json::{Value, json};

use super::{request::*, support::*};

/// Rules that give each of these first DNS names its decision, and ignore the others.
fn by_name(decisions: &[(&str, &str)]) -> Value {
    let rule = |(name, decision): &(&str, &str)| {
        let condition = format!("request.dnsNames[0] == '{name}'");
        json!({"name": name, "condition": condition, "decision": decision, "message": "so it is"})
    };
    json!({"rules": decisions.iter().map(rule).collect::<Vec<_>>()})
}

#[test]
fn deny_beats_wait_beats_approve_and_a_fault_is_a_wait() {
    let stage = ApprovalStage::new();
    let operator = stage.operator(&[]);
    stage.give_roles("kubelet-serving");
    let first = [
        ("both", "approve"),
        ("alone", "approve"),
        ("held", "approve"),
        ("vetoed", "approve"),
        ("hopeless", "wait"),
        ("unsure", "approve"),
    ];
    stage.activate(&stage.write_module("first", SERVING, by_name(&first)));
    let second = [("both", "approve"), ("held", "wait"), ("vetoed", "deny"), ("hopeless", "deny")];
    let mut faulty = by_name(&second);
    let broken = json!({"name": "broken", "condition": "request.dnsNames[0] == 'unsure' && request.dnsNames[1] == ''", "decision": "deny", "message": "no"});
    faulty["rules"].as_array_mut().unwrap().push(broken);
    stage.activate(&stage.write_module("second", SERVING, faulty));

    let node = stage.node("n1");
    let ask = |name| submit(&node, &Request::serving("n1", &[name]));
    for (name, verdict, module) in [
        ("both", "Approved", "first"),
        ("alone", "Approved", "first"),
        ("vetoed", "Denied", "second"),
        ("hopeless", "Denied", "second"),
    ] {
        let condition = stage.await_verdict(&ask(name), verdict, name);
        assert_eq!(
            condition["message"],
            format!("plimsoll: module `{module}`, rule `{name}`: so it is")
        );
    }
    let [held, unsure] = ["held", "unsure"].map(ask);
    stage.await_event(&held, "Waiting", "module `second` says wait by rule `held`");
    stage.await_event(&unsure, "ModuleFault", "`condition` of rule `broken` failed");
    let faults = || operator.metric("plimsoll_module_faults_total", &["\"second\"", "\"error\""]);
    plimsoll_harness::await_value("a retry", faults, |count| *count >= 2.0);
    stage.assert_pending(&held);
    stage.assert_pending(&unsure);

    stage.write_module("second", SERVING, by_name(&[("vetoed", "deny")]));
    stage.await_verdict(&held, "Approved", "held");
    stage.await_verdict(&unsure, "Approved", "unsure");
    assert_eq!(stage.events(&unsure).len(), 1);
}

#[test]
fn nothing_is_decided_until_every_module_of_the_signer_has_loaded() {
    let stage = ApprovalStage::new();
    let operator = stage.operator(&[]);
    stage.activate(&documented("kubelet-client"));
    stage.give_roles("kubelet-serving");
    let early = [("good", "approve"), ("doubtful", "approve"), ("bad", "deny")];
    stage.activate(&stage.write_module("early", SERVING, by_name(&early)));
    let node = stage.node("n1");
    let ask = |name| submit(&node, &Request::serving("n1", &[name]));

    // The first request follows at once, perhaps before the operator has heard of the Module.
    let spec = json!({"grants": {"signers": [SERVING]}});
    stage.declare("late", spec);
    let requests = ["doubtful", "good", "bad"].map(ask);
    for request in &requests {
        stage.await_event(request, "ModuleNotLoaded", "module `late`");
    }
    let other_signer = submit(&node, &Request::kubelet("n1"));
    stage.await_verdict(&other_signer, "Approved", "node-renewal");
    operator.stop();
    requests.iter().for_each(|request| stage.assert_pending(request));

    // At a start, one module is always ready before the other.
    stage.write_module("late", SERVING, by_name(&[("doubtful", "deny")]));
    let _operator = stage.operator(&[]);
    let [doubtful, good, bad] = &requests;
    stage.await_verdict(doubtful, "Denied", "doubtful");
    stage.await_verdict(good, "Approved", "good");
    stage.await_verdict(bad, "Denied", "bad");
}

#[test]
fn a_failed_change_leaves_the_last_good_version_deciding_if_it_was_enforced() {
    let stage = ApprovalStage::new();
    let _operator = stage.operator(&[]);
    stage.give_roles("kubelet-serving");
    stage.activate(&stage.write_module("lax", SERVING, by_name(&[("n2", "approve")])));
    let node = stage.node("n1");
    let ask = || submit(&node, &Request::serving("n1", &["n2"]));
    let break_settings = || {
        let mut module = serving_module();
        module["spec"]["settings"]["allowedDnsNames"] = "many".into();
        module["spec"]["mode"] = "enforce".into();
        stage.apply(&module);
        stage.await_ready("kubelet-serving", "InvalidSettings");
    };
    let mut module = serving_module();
    module["spec"]["mode"] = "monitor".into();
    stage.activate(&module);
    stage.await_verdict(&ask(), "Approved", "n2");

    break_settings();
    let held = ask();
    stage.await_event(&held, "ModuleNotLoaded", "module `kubelet-serving`");
    stage.assert_pending(&held);
    module["spec"]["mode"] = "enforce".into();
    stage.activate(&module);
    stage.await_verdict(&held, "Denied", "dns-name-not-owned");

    break_settings();
    stage.await_verdict(&ask(), "Denied", "dns-name-not-owned");
}

#[test]
fn a_decision_is_logged_and_put_to_the_candidate() {
    let stage = ApprovalStage::new();
    let log = stage.files.path().join("decisions");
    let operator = stage.operator(&["--decision-log", log.to_str().unwrap()]);
    stage.give_roles("kubelet-serving");
    let mut module = stage.write_module("lenient", SERVING, by_name(&[("shadowed", "approve")]));
    let strict = stage.write_module("strict", SERVING, by_name(&[("shadowed", "deny")]));
    module["spec"]["candidate"] = json!({"source": strict["spec"]["source"]});
    stage.activate(&module);
    let path = crate::support::module_path("lenient");
    stage.await_condition(&path, "Shadowing", "Running");
    let request = submit(&stage.node("n1"), &Request::serving("n1", &["shadowed"]));
    stage.await_verdict(&request, "Approved", "shadowed");
    stage.await_object(&path, |it| it["status"]["shadow"]["changes"][0]["effect"] == "now denies");
    operator.stop();
    assert_eq!(stage.run("replay decisions -m lenient").0, Some(0));
    let (code, changes, _) = stage.run("replay decisions -m strict");
    assert!(code == Some(1) && changes.contains("approve → deny"), "{changes}");
}

#[test]
fn a_revoked_signer_binds_the_last_good_version() {
    let stage = ApprovalStage::new();
    let _operator = stage.operator(&[]);
    stage.give_roles("kubelet-serving");
    stage.activate(&stage.write_module("kept", SERVING, by_name(&[("other", "approve")])));
    let mut revoked = stage.write_module("revoked", SERVING, by_name(&[("own", "approve")]));
    stage.activate(&revoked);
    revoked["spec"]["grants"] = json!({});
    stage.apply(&revoked);
    stage.await_ready("revoked", "NotGranted");

    let node = stage.node("n1");
    let [own, other] = ["own", "other"].map(|name| submit(&node, &Request::serving("n1", &[name])));
    stage.await_verdict(&other, "Approved", "other");
    stage.assert_pending(&own);
}
