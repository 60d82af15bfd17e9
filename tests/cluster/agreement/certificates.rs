//! `csr`, `test`, `diff`, `replay` and the operator agree about certificate requests.

use std::collections::BTreeSet;

use base64::{Engine, engine::general_purpose::STANDARD};
use fastrand::Rng;
use plimsoll_harness::await_value;
use serde_json::{Value, json};

use super::run::{COSTLY, Changes, FUEL, Run, items, pick, random, rounds, text};
use crate::support::module;

const REQUESTS: usize = 40;
const COLLECTION: &str = "/apis/certificates.k8s.io/v1/certificatesigningrequests";
const HOSTS: [&str; 5] = ["a", "b", "c", "d", "e"];
/// Each signer is named for the enforced modules that claim it.
const SIGNERS: [&str; 7] = ["one", "one", "several", "several", "several", "monitored", "none"];
/// Each module's name, mode and signers.
const MODULES: [(&str, &str, &[&str]); 4] = [
    ("trial", "monitor", &["several", "monitored"]),
    ("second", "enforce", &["several"]),
    ("first-extra", "enforce", &["several"]),
    ("first", "enforce", &["several", "one"]),
];

#[test]
fn every_entry_point_gives_a_certificate_request_the_same_answer() {
    let (run, mut random) = (Run::new(), random());
    run.allow_operator(
        "signers",
        json!({"apiGroups": ["certificates.k8s.io"], "resources": ["signers"], "verbs": ["approve"]}),
    );
    run.allow_operator(
        "hosts",
        json!({"apiGroups": [""], "resources": ["configmaps"], "verbs": ["watch", "list", "get"]}),
    );
    let host = |name| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": "default", "name": name}, "data": {"rack": if name < "c" { "1" } else { "2" }}});
    let facts = HOSTS.map(host);
    facts.iter().for_each(|fact| drop(run.apply(fact)));
    run.write("facts.yaml", &facts);

    for round in rounds(2, REQUESTS) {
        let old = MODULES.map(|_| (0..5).map(|index| rule(&mut random, index)).collect::<Vec<_>>());
        let mut new = old.clone();
        for rules in &mut new {
            let index = random.usize(..rules.len());
            rules[index] = rule(&mut random, index);
        }
        let deployed = write(&run, "old", &old, "");
        write(&run, "commented", &old, "# Only a comment is new.\n");
        write(&run, "new", &new, "");

        let log = format!("operator-{round}.log");
        let operator = run.deploy(&deployed, &log, &[]);
        // The API server fills in who asks, so the offline commands get what it has stored.
        let create = |index| run.create(&request(&mut random, round, index)).success();
        let requests: Vec<_> = (0..REQUESTS).map(create).collect();
        run.write("requests.yaml", &requests);
        let [before, after] = ["old", "new"].map(|version| {
            let report =
                run.json(&format!("csr -m {version}.yaml --facts facts.yaml requests.yaml"));
            items(&report["results"]).to_vec()
        });
        assert_eq!([before.len(), after.len()], [REQUESTS; 2]);
        before.iter().for_each(|result| cover(&run, result));

        await_decisions(&run, &log, &before);
        run.undeploy(&deployed, operator);
        compare_operator(&run, &log, &before);
        run.delete(COLLECTION).success();

        MODULES.iter().for_each(|(name, ..)| compare_test(&run, name, &requests, &before));
        compare_changes(&run, &log, &before, &after);
        run.end_round(round, &[json!({"old": old}), json!({"new": new})]);
    }
    run.assert_covered(&[
        "approve",
        "deny",
        "wait",
        "ignore",
        "signer-not-claimed",
        "monitor-mode",
        "fault: error",
        "fault: fuel",
        "a fault holds back an approval",
        "a denial overrules an approval",
        "two modules reach the same verdict",
        "a monitored denial does not count",
        "a case passes",
        "a verdict changes",
        "a verdict stays",
    ]);
}

fn signer(name: &str) -> String {
    format!("tests.example/{name}")
}

fn rule(random: &mut Rng, index: usize) -> Value {
    let (host, first) = (pick(random, &HOSTS), "request.dnsNames[0]");
    let condition = match random.u8(..10) {
        0 => format!("{first} == '{host}' && request.dnsNames[9] == ''"),
        1 => format!("request.dnsNames == ['{host}'] && {COSTLY}"),
        2 | 3 => format!("facts.hosts.get({first}).value().data.rack == '1'"),
        4 => "request.expirationSeconds > 0 && requester.username == 'admin'".into(),
        _ => format!("'{host}' in request.dnsNames"),
    };
    json!({
        "name": format!("rule-{index}"),
        "condition": condition,
        "decision": pick(random, &["approve", "approve", "approve", "deny", "wait", "ignore"]),
        "messageExpression": format!("'about ' + {first}"),
    })
}

fn request(random: &mut Rng, round: usize, index: usize) -> Value {
    let hosts: Vec<_> = (0..random.u8(1..3)).map(|_| pick(random, &HOSTS).to_owned()).collect();
    let key = rcgen::KeyPair::generate().unwrap();
    let signed = rcgen::CertificateParams::new(hosts).unwrap().serialize_request(&key).unwrap();
    json!({
        "apiVersion": "certificates.k8s.io/v1",
        "kind": "CertificateSigningRequest",
        "metadata": {"name": format!("request-{round}-{index}")},
        "spec": {
            "signerName": signer(pick(random, &SIGNERS)),
            "request": STANDARD.encode(signed.pem().unwrap()),
            "usages": ["digital signature", "server auth"],
            "expirationSeconds": random.bool().then_some(3600),
        },
    })
}

/// Writes the sources into the folder `version`, and their Modules into `VERSION.yaml`.
fn write(run: &Run, version: &str, rules: &[Vec<Value>], comment: &str) -> Vec<Value> {
    let write = |((name, mode, signers), rules): ((&str, &str, &[&str]), _)| {
        let signers: Vec<_> = signers.iter().copied().map(signer).collect();
        let hosts = json!({"name": "hosts", "type": "objects", "apiVersion": "v1", "kind": "ConfigMap", "namespace": "default"});
        let source = json!({"signers": signers, "facts": [hosts], "rules": rules});
        let source = format!("{comment}{}", plimsoll_yaml::to_string(&source));
        let file = run.files.write(&format!("{version}/{name}/rules.yaml"), source);
        let manifest = json!({"name": name, "version": "1.0.0", "kind": "csr"});
        run.write(&format!("{version}/{name}/module.yaml"), &[manifest]);
        let grants = json!({"signers": signers, "read": [{"kind": "ConfigMap"}]});
        let spec = json!({"mode": mode, "grants": grants, "limits": {"fuel": FUEL * 4}});
        module(name, file.parent().unwrap(), spec)
    };
    let deployed: Vec<_> = MODULES.into_iter().zip(rules).map(write).collect();
    run.write(&format!("{version}.yaml"), &deployed);
    deployed
}

/// One module's part in a result of `csr`; null if it does not claim the signer.
fn verdict<'a>(result: &'a Value, module: &str) -> &'a Value {
    items(&result["verdicts"]).iter().find(|it| it["module"] == module).unwrap_or(&Value::Null)
}

fn summary(verdict: &Value) -> [&str; 3] {
    ["decision", "reason", "message"].map(|field| text(&verdict[field]))
}

fn name_in(record: &Value) -> &str {
    text(&record["input"]["request"]["metadata"]["name"])
}

/// What the operator has made known about each request: its conditions, and why it waits.
fn published(run: &Run, results: &[Value]) -> Vec<BTreeSet<String>> {
    let requests = run.get(COLLECTION).success();
    let events = run.get("/api/v1/namespaces/default/events").success();
    let published = |result: &Value| {
        let name = &result["name"];
        let request = items(&requests["items"]).iter().find(|it| it["metadata"]["name"] == *name);
        let conditions = items(&request.unwrap()["status"]["conditions"]).iter();
        let events = items(&events["items"]).iter().filter(|event| {
            event["involvedObject"]["name"] == *name && event["reason"] != "MonitorDiffers"
        });
        let describe = |it: &Value| format!("{}: {}", text(&it["reason"]), text(&it["message"]));
        conditions.chain(events).map(describe).collect()
    };
    results.iter().map(published).collect()
}

/// Waits until each enforced module has seen its requests, and the outcomes are published.
fn await_decisions(run: &Run, log: &str, results: &[Value]) {
    let unfinished = || {
        let (records, published) = (run.records(log), published(run, results));
        let is_unfinished = |(result, published): &(&Value, BTreeSet<String>)| {
            let mut enforced =
                items(&result["verdicts"]).iter().filter(|it| it["mode"] == "enforce");
            let is_recorded = |verdict: &Value| {
                let mut own = records.iter().filter(|it| it["module"]["name"] == verdict["module"]);
                own.any(|record| result["name"] == name_in(record))
            };
            !enforced.all(is_recorded) || (result["decision"] != "ignore" && published.is_empty())
        };
        results.iter().zip(published).find(is_unfinished).map(|(result, _)| result)
    };
    await_value("the operator's decisions", unfinished, Option::is_none);
}

fn compare_operator(run: &Run, log: &str, results: &[Value]) {
    for (result, published) in results.iter().zip(published(run, results)) {
        let ([decision, rule, message], module) = (summary(result), text(&result["module"]));
        let decided =
            |word| format!("{word}: plimsoll: module `{module}`, rule `{rule}`: {message}");
        let expected = match (decision, rule) {
            ("approve", _) => Some(decided("Approved")),
            ("deny", _) => Some(decided("Denied")),
            ("wait", "fault") => {
                Some(message.replacen("the module", &format!("ModuleFault: module `{module}`"), 1))
            }
            ("wait", _) => {
                Some(format!("Waiting: module `{module}` says wait by rule `{rule}`: {message}"))
            }
            _ => None,
        };
        // A request that waits has an Event for each module that holds it back.
        let is_shown = |it: &String| decision != "wait" || Some(it) == expected.as_ref();
        let found: Vec<_> = match published.iter().any(is_shown) {
            true => published.into_iter().filter(is_shown).collect(),
            false => published.into_iter().collect(),
        };
        let what = format!("the operator against `csr`: {result}");
        run.compare(&what, found, Vec::from_iter(expected));
    }
    for record in run.records(log) {
        let result = results.iter().find(|it| it["name"] == name_in(&record)).unwrap();
        let verdict = verdict(result, text(&record["module"]["name"]));
        let what = format!("the operator's log against `csr`: {result}");
        run.compare(&what, &record["fault"]["reason"], &verdict["fault"]);
        if verdict["fault"].is_null() {
            run.compare(&what, summary(&record["answer"]), summary(verdict));
        }
    }
}

/// `test` runs one source, and a fault is no result there.
fn compare_test(run: &Run, module: &str, requests: &[Value], results: &[Value]) {
    let case = |(request, result): (&Value, &Value)| {
        let verdict = verdict(result, module);
        let [decision, reason, message] = summary(verdict);
        let expect = match verdict.is_null() {
            true => json!({"decision": "ignore", "reason": "signer-not-claimed"}),
            false => json!({"decision": decision, "reason": reason, "message": message}),
        };
        let case = json!({"name": result["name"], "object": request, "expect": expect});
        verdict["fault"].is_null().then_some(case)
    };
    let cases: Vec<_> = requests.iter().zip(results).filter_map(case).collect();
    run.write(&format!("old/{module}/tests/cases.yaml"), &[json!({"cases": cases})]);
    let report = run.json(&format!("test old/{module} --facts facts.yaml"));
    assert_eq!(items(&report["results"]).len(), cases.len(), "{report}");
    for result in items(&report["results"]) {
        run.compare(&format!("`test` against `csr`: {result}"), &result["passed"], &json!(true));
        run.cover("a case passes", result["passed"] == true);
    }
}

/// `diff` and `replay` must report the requests for which a module has two different verdicts.
fn compare_changes(run: &Run, log: &str, before: &[Value], after: &[Value]) {
    let select = |holds: &dyn Fn(&str, &str, &Value, &Value) -> bool| -> Changes {
        let names = |module: &str| {
            let pairs = before
                .iter()
                .zip(after)
                .map(|(old, new)| (text(&old["name"]), verdict(old, module), verdict(new, module)));
            let pairs = pairs.filter(|(name, old, new)| holds(module, name, old, new));
            pairs.map(|(name, ..)| name.to_owned()).collect()
        };
        MODULES.iter().map(|(module, ..)| (module.to_string(), names(module))).collect()
    };
    let faults = |verdict: &Value| verdict.get("fault").is_some();
    let differ = |old: &Value, new: &Value| summary(old) != summary(new);
    for (old, new) in before.iter().zip(after) {
        let [old, new] = [old, new].map(|result| verdict(result, "first"));
        run.cover("a verdict changes", differ(old, new) && !faults(old) && !faults(new));
        run.cover("a verdict stays", !differ(old, new) && !faults(old) && !old.is_null());
    }

    // A module that faults has no answer to compare, so `diff` reports it even if both versions do.
    let diff =
        |version| run.diff(&format!("old.yaml {version}.yaml --facts facts.yaml requests.yaml"));
    run.compare("`diff` of a new comment", diff("commented"), select(&|_, _, old, _| faults(old)));
    let expected = select(&|_, _, old, new| faults(old) || differ(old, new));
    run.compare("`diff` of a new version", diff("new"), expected);

    // `replay` skips recorded faults. A monitored module may miss a request that is soon decided.
    let records = run.records(log);
    let is_recorded = |module: &str, name: &str| {
        records.iter().any(|record| record["module"]["name"] == module && name_in(record) == name)
    };
    let replay = |version| {
        let arguments = format!("-m {version}.yaml --facts facts.yaml");
        run.replay(log, &arguments, "/input/request/metadata/name")
    };
    for version in ["old", "commented"] {
        run.compare(
            &format!("`replay` with {version}"),
            replay(version),
            select(&|_, _, _, _| false),
        );
    }
    let expected = select(&|module, name, old, new| {
        is_recorded(module, name) && !faults(old) && differ(old, new)
    });
    run.compare("`replay` with a new version", replay("new"), expected);
}

/// Notes the kinds of outcome that `result` shows.
fn cover(run: &Run, result: &Value) {
    let [decision, reason, _] = summary(result);
    let count = |mode: &str, decision: &str| {
        let verdicts = items(&result["verdicts"]).iter();
        verdicts.filter(|it| it["mode"] == mode && it["decision"] == decision).count()
    };
    run.cover(decision, result["module"].is_string());
    run.cover(reason, true);
    for verdict in items(&result["verdicts"]) {
        run.cover(&format!("fault: {}", text(&verdict["fault"])), verdict["mode"] == "enforce");
    }
    let approvals = count("enforce", "approve");
    run.cover("a fault holds back an approval", reason == "fault" && approvals > 0);
    run.cover("a denial overrules an approval", decision == "deny" && approvals > 0);
    run.cover("two modules reach the same verdict", decision == "approve" && approvals > 1);
    run.cover(
        "a monitored denial does not count",
        decision != "deny" && count("enforce", decision) > 0 && count("monitor", "deny") > 0,
    );
}
