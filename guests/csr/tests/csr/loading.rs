//! Loading `rules.yaml`: the description, errors and warnings.

use plimsoll_sdk::contract::facts::Want;
use serde_json::json;

use crate::{lines, load, load_file};

const RULE: &str = "rules: [{name: all, decision: deny, message: m}]";

#[track_caller]
fn refuses(rest: &str, expected: &str) {
    let found = load(rest).err().unwrap_or_default();
    assert!(found.contains(expected), "`{expected}` is not in `{found}`");
}

fn rule(field: &str) -> String {
    format!("rules:\n- name: r\n  decision: deny\n  message: m\n  {field}\n")
}

#[test]
fn signers_and_facts_follow_the_settings() {
    let file = format!(
        "signersExpression: settings.signers
facts:
- {{name: dns, type: dns, condition: settings.resolve}}
- {{name: maps, type: objects, apiVersion: v1, kind: ConfigMap, namespaceExpression: settings.ns}}
{RULE}"
    );
    let settings =
        json!({"signers": ["b.io/x", "a.io/x", "a.io/x"], "resolve": false, "ns": "ops"});
    let (_, description) = load_file(&file, settings).unwrap();
    assert_eq!(description.signers, ["a.io/x", "b.io/x"]);
    let (api_version, kind) = ("v1".into(), "ConfigMap".into());
    assert_eq!(
        description.facts,
        [Want::Objects { api_version, kind, namespace: Some("ops".into()) }]
    );
}

#[test]
fn checks_refuse_or_warn_of_settings() {
    let check = |fields| format!("checks: [{{message: too low, {fields}}}]\n{RULE}");
    assert_eq!(load(&check("require: settings.limit > 1")).unwrap().1.warnings, []);
    refuses(&check("require: settings.limit > 2"), "rules.yaml:2:10: too low");
    refuses(
        &check("require: size(settings.limit) > 2"),
        "too low (`require` of `checks[0]` failed",
    );
    refuses(&check("require: request.parsed"), "`request` is not known at load");
    let (_, description) = load(&check("require: false, severity: warning")).unwrap();
    assert_eq!(lines(&description.warnings), "rules.yaml:2:10: too low");
}

#[test]
fn reports_a_mistake_at_its_position() {
    refuses(&rule("conditon: 'true'"), "6:3: unknown field `conditon` (did you mean `condition`?)");
    refuses(&rule("condition:"), "`condition` of rule `r` is empty");
    refuses(
        &rule("condition: request.dnsName == []"),
        "`request` has no field `dnsName` (did you mean `dnsNames`?)",
    );
    refuses(&rule("condition: settings.limits > 1"), "`settings` has no field `limits`");
    refuses(&rule("condition: \"'yes'\""), "must be of type `bool`, but is of type `string`");
    refuses(&rule("condition: facts.dns.lookup('a') == []"), "no fact is declared");
    refuses(&rule("messageExpression: \"'m'\""), "cannot stand beside `message`");
    refuses(&rule("retryAfterSeconds: 5"), "goes only with `wait`");
    refuses(&RULE.replace("deny", "allow"), "`decision` of rule `all` cannot be `allow`");
    refuses(&RULE.replace("all", "All"), "`name` of `rules[0]` cannot be `All`");
    refuses(&RULE.replace("}]", "}, {name: all}]"), "repeats `all`");
    refuses("rules: []", "needs at least one entry in `rules`");
    refuses("format: 2\nnew: 1", "`format` must be the number 1");
}

#[test]
fn refuses_a_negation_that_yaml_would_drop() {
    for condition in
        ["!request.parsed", "! request.parsed", "!request.parsed && request.signatureValid"]
    {
        for gap in [" ", "\n    "] {
            refuses(
                &rule(&format!("condition:{gap}{condition}")),
                "starts with `!`, which YAML takes as a tag",
            );
        }
    }
}

#[test]
fn refuses_signers_that_match_nothing() {
    let problem = |signers| load_file(&format!("{signers}\n{RULE}"), json!({})).err().unwrap();
    assert!(problem("").ends_with("the file needs `signers`"));
    assert!(problem("signers: []").ends_with("`signers` names no signer"));
    for wrong in ["signers: [kubelet-serving]", "signers: [kubernetes.io/*]"] {
        assert!(problem(wrong).contains("which is not a signer's name"));
    }
}

#[test]
fn reports_every_broken_rule_and_warns_of_an_unreachable_one() {
    assert_eq!(load("rules: [{name: a}, {name: b}]").err().unwrap().lines().count(), 2);
    let (_, description) =
        load(&RULE.replace("}]", "}, {name: late, decision: deny, message: m}]")).unwrap();
    assert!(
        lines(&description.warnings)
            .ends_with("rule `late` is never reached, since `all` has no condition")
    );
}
