//! How rules decide, and how they ask for facts.

use plimsoll_sdk::{Facts, contract::facts::Query, csr::Decision};
use serde_json::{Value, json};

use crate::{decide, load, pem, request, show, showing};

const FACTS: &str = "facts:
- {name: nodes, type: objects, apiVersion: v1, kind: Node}
- {name: dns, type: dns}
- {name: access, type: accessReviews}
- {name: unused, type: dns, condition: settings.limit > 2}
";

fn outcome(rules: &str, request: &Value) -> Result<(Decision, String), String> {
    let verdict = decide(&load(rules).unwrap().0, request, &Facts::default())?;
    Ok((verdict.decision, verdict.reason))
}

fn with_facts(expression: &str, facts: &Facts) -> Result<String, String> {
    decide(&showing(FACTS, expression), &request(&pem("ed25519")), facts).map(|v| v.message)
}

#[test]
fn the_first_match_decides_and_the_default_is_ignore() {
    let rules = "rules:
- {name: bob, condition: requester.username == 'bob', decision: deny, message: m}
- {name: ops, condition: size(requester.groups) > 0, decision: approve, message: m}";
    let mut request = request(&pem("ed25519"));
    assert_eq!(outcome(rules, &request), Ok((Decision::Approve, "ops".into())));
    request["spec"]["username"] = "bob".into();
    assert_eq!(outcome(rules, &request), Ok((Decision::Deny, "bob".into())));
    request["spec"] = json!({"signerName": "example.com/test"});
    assert_eq!(outcome(rules, &request), Ok((Decision::Ignore, "no-rule-matched".into())));
}

#[test]
fn ignores_other_signers_and_what_is_already_decided() {
    let rules = "rules: [{name: all, decision: approve, message: m}]";
    let with = |status: Value| {
        let mut request = request(&pem("ed25519"));
        request["status"] = status;
        outcome(rules, &request).unwrap().1
    };
    for kind in ["Approved", "Denied", "Failed"] {
        assert_eq!(
            with(json!({"conditions": [{"type": kind, "status": "True"}]})),
            "already-decided"
        );
    }
    assert_eq!(with(json!({"certificate": "YQ=="})), "already-decided");
    assert_eq!(
        with(json!({"conditions": [{"type": "Seen", "status": "True"}], "certificate": ""})),
        "all"
    );
    let other = json!({"spec": {"signerName": "example.com/other"}});
    assert_eq!(outcome(rules, &other).unwrap().1, "signer-not-claimed");
}

#[test]
fn a_broken_denial_is_a_fault_and_no_later_rule_approves() {
    let rules = "rules:
- {name: team, condition: object.metadata.labels.team != 'a', decision: deny, message: m}
- {name: all, decision: approve, message: m}";
    assert_eq!(
        outcome(rules, &request(&pem("ed25519"))).unwrap_err(),
        "rules.yaml:3:27: `condition` of rule `team` failed: no such key: labels"
    );
}

#[test]
fn never_approves_what_it_cannot_parse_or_read() {
    let rules = "rules: [{name: all, decision: approve, message: m}]";
    let problem = outcome(rules, &request("nonsense")).unwrap_err();
    assert!(problem.contains("rule `all` approves a request that cannot be parsed"), "{problem}");
    let mut request = request(&pem("ed25519"));
    request["spec"]["groups"] = "ops".into();
    assert_eq!(
        outcome(rules, &request).unwrap_err(),
        "the request's `spec.groups` must be a list of strings"
    );
}

#[test]
fn a_computed_decision_is_checked_and_only_a_wait_is_retried() {
    let rules = "rules: [{name: r, decisionExpression: requester.username, message: m, retryAfterSeconds: 5}]";
    let retry = |word: &str| {
        let mut request = request(&pem("ed25519"));
        request["spec"]["username"] = word.into();
        decide(&load(rules).unwrap().0, &request, &Facts::default())
            .map(|v| v.details.retry_after_seconds)
    };
    assert_eq!((retry("wait"), retry("deny")), (Ok(Some(5)), Ok(None)));
    assert!(retry("allow").unwrap_err().contains("rule `r` must decide `approve`"));
}

#[test]
fn a_message_is_one_short_line() {
    assert_eq!(show(r"'a\nb\u001b'", ""), r"a b\u{1b}");
    assert_eq!(show("lists.range(2000).map(_, 'x').join()", ""), "x".repeat(1000) + "…");
}

#[test]
fn a_missing_fact_is_requested_even_if_its_error_is_discarded() {
    let asked = with_facts("facts.nodes.get('n1').hasValue() || true", &Facts::default());
    assert_eq!(
        asked.unwrap_err(),
        r#"{"type":"object","apiVersion":"v1","kind":"Node","name":"n1"}"#
    );
}

#[test]
fn a_bad_signature_is_noticed_after_facts_were_gathered() {
    let rules = showing(FACTS, "request.signatureValid && !facts.nodes.get('n1').hasValue()");
    let (api_version, kind, name) = ("v1".into(), "Node".into(), "n1".into());
    let mut facts = Facts::default();
    facts.insert(&Query::Object { api_version, kind, namespace: None, name }, None);
    let seen = |name| decide(&rules, &request(&pem(name)), &facts).unwrap().message;
    assert_eq!([seen("p256"), seen("rsa1024-md5")], ["true", "false"]);
}

#[test]
fn asks_for_all_names_in_one_round() {
    let (expression, mut facts) =
        ("['a', 'b'].map(n, facts.dns.lookup(n)).flatten().join()", Facts::default());
    assert_eq!(with_facts(expression, &facts).unwrap_err().lines().count(), 2);
    facts.insert(&Query::Dns { name: "a".into() }, None);
    facts.insert(&Query::Dns { name: "b".into() }, Some(r#"["10.0.0.5"]"#.into()));
    assert_eq!(with_facts(expression, &facts).unwrap(), "10.0.0.5");
}

#[test]
fn asks_for_a_list_of_objects_in_one_round() {
    let asked = with_facts("facts.nodes.get(['a', 'b', '..'])", &Facts::default());
    assert_eq!(asked.unwrap_err().lines().count(), 2);
}

#[test]
fn a_lookup_in_the_wrong_scope_is_a_fault_and_not_an_absence() {
    for (api_version, kind, namespace, expected) in [
        ("v1", "ConfigMap", None, Err("needs a `namespace`")),
        ("v1", "ConfigMap", Some("pki"), Ok("false")),
        ("v1", "Node", Some("pki"), Err("remove the fact's `namespace`")),
        ("example.com/v1", "Block", None, Err("needs a `namespace`")),
        ("example.com/v1", "Block", Some("pki"), Ok("false")),
    ] {
        let fact = json!({"name": "it", "type": "objects", "apiVersion": api_version, "kind": kind, "namespaceExpression": format!("'{}'", namespace.unwrap_or_default())});
        let rules = showing(&format!("facts: [{fact}]\n"), "facts.it.get('a').hasValue()");
        let (api_version, kind) = (api_version.to_owned(), kind.to_owned());
        let mut facts = Facts::default();
        let served = Query::Kind { api_version: api_version.clone(), kind: kind.clone() };
        facts.insert(&served, Some(r#"{"resource": "blocks", "namespaced": true}"#.into()));
        let namespace = namespace.map(Into::into);
        facts.insert(&Query::Object { api_version, kind, namespace, name: "a".into() }, None);
        match (decide(&rules, &request(&pem("ed25519")), &facts), expected) {
            (Ok(verdict), Ok(message)) => assert_eq!(verdict.message, message),
            (Err(problem), Err(advice)) => assert!(problem.contains(advice), "{problem}"),
            (outcome, _) => panic!("{fact}: {outcome:?}"),
        }
    }
}

#[test]
fn impossible_names_are_absent_without_a_lookup() {
    for expression in [
        "['', '..', '../secrets/a', 'a%2f'].exists(n, facts.nodes.get(n).hasValue())",
        "['', 'a..b', '*.a', 'a b', '10.0.0.5'].exists(n, size(facts.dns.lookup(n)) > 0)",
    ] {
        assert_eq!(with_facts(expression, &Facts::default()).unwrap(), "false");
    }
}

#[test]
fn an_access_review_is_shaped_like_the_api_s() {
    let ask = |attributes| {
        with_facts(&format!("facts.access.allows(requester, {attributes})"), &Facts::default())
    };
    let asked: Value =
        serde_json::from_str(&ask("{'verb': 'get', 'path': '/a'}").unwrap_err()).unwrap();
    let spec = json!({"user": "ann", "groups": ["ops"], "nonResourceAttributes": {"verb": "get", "path": "/a"}});
    assert_eq!(asked, json!({"type": "accessReview", "spec": spec}));
    assert!(
        ask("{'verb': 'get', 'resources': 'pods'}").unwrap_err().ends_with("has no `resources`")
    );
    assert!(ask("{'resource': 'pods'}").unwrap_err().contains("needs a `verb`"));
}

#[test]
fn a_fact_that_is_switched_off_cannot_be_used() {
    let problem = with_facts("facts.unused.lookup('a')", &Facts::default()).unwrap_err();
    assert!(problem.ends_with("it uses a fact whose `condition` is false"), "{problem}");
}
