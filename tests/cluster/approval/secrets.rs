//! A rule whose message is made of a Secret.

use plimsoll_harness::markers::marker;
use serde_json::json;

use super::{request::*, support::*};
use crate::{
    secrets::{assert_untold, secret},
    support::assert_contains,
};

#[test]
fn a_verdict_and_its_events_hold_no_secret_of_a_fact_or_a_setting() {
    let stage = ApprovalStage::new();
    let operator = stage.operator(&["--decision-log=-"]);
    stage.give_roles("daemon-credentials");
    let found = "facts.secrets.get('told').value()";
    let words =
        format!("'it is ' + string(base64.decode({found}.data.key)) + ' ' + settings.apiKey");
    let rules = json!({
        "facts": [{"name": "secrets", "type": "objects", "apiVersion": "v1", "kind": "Secret", "namespace": "kube-system"}],
        "rules": [
            {"name": "held", "condition": format!("!has({found}.metadata.labels)"), "decision": "wait", "messageExpression": words},
            {"name": "told", "decision": "deny", "messageExpression": words},
        ],
    });
    let mut module = stage.write_module("careless", CLIENT, rules);
    module["spec"]["grants"]["read"] = json!([{"kind": "Secret", "namespaces": ["kube-system"]}]);
    module["spec"]["settings"] = json!({"apiKey": marker("Setting")});
    stage.files.write("careless/values.yaml", "apiKey: ''");
    let mut fact = secret("kube-system", "told", "Fact");
    stage.give(&fact);
    stage.activate(&module);

    let request =
        submit(&stage.login("system:bootstrap:told02", BOOTSTRAP_GROUP), &Request::daemon("n1"));
    stage.await_event(&request, "Waiting", "it is [redacted] [redacted]");
    fact["metadata"]["labels"] = json!({"state": "old"});
    stage.apply(&fact);
    let verdict = stage.await_verdict(&request, "Denied", "told");
    assert_contains(&verdict["message"], "it is [redacted] [redacted]");
    assert_untold(&stage, &operator, &[]);
}
