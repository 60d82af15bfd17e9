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
    let office = Office::new();
    let operator = office.operator(&[]);
    office.give_roles("kubelet-serving");
    let first = [
        ("both", "approve"),
        ("alone", "approve"),
        ("held", "approve"),
        ("vetoed", "approve"),
        ("hopeless", "wait"),
        ("unsure", "approve"),
    ];
    office.appoint(&office.author("first", SERVING, by_name(&first)));
    let second = [("both", "approve"), ("held", "wait"), ("vetoed", "deny"), ("hopeless", "deny")];
    let mut faulty = by_name(&second);
    let broken = json!({"name": "broken", "condition": "request.dnsNames[0] == 'unsure' && request.dnsNames[1] == ''", "decision": "deny", "message": "no"});
    faulty["rules"].as_array_mut().unwrap().push(broken);
    office.appoint(&office.author("second", SERVING, faulty));

    let node = office.node("n1");
    let ask = |name| submit(&node, &Request::serving("n1", &[name]));
    for (name, verdict, module) in [
        ("both", "Approved", "first"),
        ("alone", "Approved", "first"),
        ("vetoed", "Denied", "second"),
        ("hopeless", "Denied", "second"),
    ] {
        let condition = office.await_verdict(&ask(name), verdict, name);
        assert_eq!(
            condition["message"],
            format!("plimsoll: module `{module}`, rule `{name}`: so it is")
        );
    }
    let [held, unsure] = ["held", "unsure"].map(ask);
    office.await_event(&held, "Waiting", "module `second` says wait by rule `held`");
    office.await_event(&unsure, "ModuleFault", "`condition` of rule `broken` failed");
    let faults = || operator.metric("plimsoll_module_faults_total", &["\"second\"", "\"error\""]);
    plimsoll_harness::await_value("a retry", faults, |count| *count >= 2.0);
    office.assert_pending(&held);
    office.assert_pending(&unsure);

    office.author("second", SERVING, by_name(&[("vetoed", "deny")]));
    office.await_verdict(&held, "Approved", "held");
    office.await_verdict(&unsure, "Approved", "unsure");
    assert_eq!(office.events(&unsure).len(), 1);
}

#[test]
fn nothing_is_decided_until_every_module_of_the_signer_has_loaded() {
    let office = Office::new();
    let operator = office.operator(&[]);
    office.appoint(&documented("kubelet-client"));
    office.give_roles("kubelet-serving");
    let early = [("good", "approve"), ("doubtful", "approve"), ("bad", "deny")];
    office.appoint(&office.author("early", SERVING, by_name(&early)));
    let node = office.node("n1");
    let ask = |name| submit(&node, &Request::serving("n1", &[name]));

    // The first request follows at once, perhaps before the operator has heard of the Module.
    let spec = json!({"grants": {"signers": [SERVING]}});
    office.declare("late", spec);
    let requests = ["doubtful", "good", "bad"].map(ask);
    for request in &requests {
        office.await_event(request, "ModuleNotLoaded", "module `late`");
    }
    let other_signer = submit(&node, &Request::kubelet("n1"));
    office.await_verdict(&other_signer, "Approved", "node-renewal");
    operator.stop();
    requests.iter().for_each(|request| office.assert_pending(request));

    // At a start, one module is always ready before the other.
    office.author("late", SERVING, by_name(&[("doubtful", "deny")]));
    let _operator = office.operator(&[]);
    let [doubtful, good, bad] = &requests;
    office.await_verdict(doubtful, "Denied", "doubtful");
    office.await_verdict(good, "Approved", "good");
    office.await_verdict(bad, "Denied", "bad");
}

#[test]
fn a_failed_change_leaves_the_last_good_version_deciding_if_it_was_enforced() {
    let office = Office::new();
    let _operator = office.operator(&[]);
    office.give_roles("kubelet-serving");
    office.appoint(&office.author("lax", SERVING, by_name(&[("n2", "approve")])));
    let node = office.node("n1");
    let ask = || submit(&node, &Request::serving("n1", &["n2"]));
    let spoil = || {
        let mut module = serving_module();
        module["spec"]["settings"]["allowedDnsNames"] = "many".into();
        module["spec"]["mode"] = "enforce".into();
        office.apply(&module);
        office.await_ready("kubelet-serving", "InvalidSettings");
    };
    let mut module = serving_module();
    module["spec"]["mode"] = "monitor".into();
    office.appoint(&module);
    office.await_verdict(&ask(), "Approved", "n2");

    spoil();
    let held = ask();
    office.await_event(&held, "ModuleNotLoaded", "module `kubelet-serving`");
    office.assert_pending(&held);
    module["spec"]["mode"] = "enforce".into();
    office.appoint(&module);
    office.await_verdict(&held, "Denied", "dns-name-not-owned");

    spoil();
    office.await_verdict(&ask(), "Denied", "dns-name-not-owned");
}

#[test]
fn a_decision_is_logged_and_put_to_the_candidate() {
    let office = Office::new();
    let log = office.files.path().join("decisions");
    let operator = office.operator(&["--decision-log", log.to_str().unwrap()]);
    office.give_roles("kubelet-serving");
    let mut module = office.author("lenient", SERVING, by_name(&[("shadowed", "approve")]));
    let strict = office.author("strict", SERVING, by_name(&[("shadowed", "deny")]));
    module["spec"]["candidate"] = json!({"source": strict["spec"]["source"]});
    office.appoint(&module);
    let path = crate::support::module_path("lenient");
    office.await_condition(&path, "Shadowing", "Running");
    let request = submit(&office.node("n1"), &Request::serving("n1", &["shadowed"]));
    office.await_verdict(&request, "Approved", "shadowed");
    office.await_object(&path, |it| it["status"]["shadow"]["changes"][0]["effect"] == "now denies");
    operator.stop();
    assert_eq!(office.run("replay decisions -m lenient").0, Some(0));
    let (code, changes, _) = office.run("replay decisions -m strict");
    assert!(code == Some(1) && changes.contains("approve → deny"), "{changes}");
}

#[test]
fn a_revoked_signer_binds_the_last_good_version() {
    let office = Office::new();
    let _operator = office.operator(&[]);
    office.give_roles("kubelet-serving");
    office.appoint(&office.author("kept", SERVING, by_name(&[("other", "approve")])));
    let mut revoked = office.author("revoked", SERVING, by_name(&[("own", "approve")]));
    office.appoint(&revoked);
    revoked["spec"]["grants"] = json!({});
    office.apply(&revoked);
    office.await_ready("revoked", "NotGranted");

    let node = office.node("n1");
    let [own, other] = ["own", "other"].map(|name| submit(&node, &Request::serving("n1", &[name])));
    office.await_verdict(&other, "Approved", "other");
    office.assert_pending(&own);
}
