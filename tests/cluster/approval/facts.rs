//! The facts that csr modules get from the cluster, and how fresh they are.

use base64::{Engine, engine::general_purpose::STANDARD};
use plimsoll_harness::await_value;
use serde_json::json;

use super::{request::*, support::*};
use crate::support::{assert_contains, assert_refused, binding, config_map, policy, rule};

#[test]
fn an_access_review_is_asked_again_until_it_allows() {
    let stage = ApprovalStage::new();
    let _operator = stage.operator(&[]);
    stage.give_roles("kubelet-serving");
    let allowed = "facts.access.allows(requester, {'verb': 'serve', 'group': 'tests.example', 'resource': 'names', 'name': request.dnsNames[0]})";
    let rules = json!({
        "facts": [{"name": "access", "type": "accessReviews"}],
        "rules": [
            {"name": "allowed", "condition": allowed, "decision": "approve", "message": "yes"},
            {"name": "not-yet", "decision": "wait", "message": "no", "retryAfterSeconds": 1},
        ],
    });
    let mut module = stage.write_module("reviewer", SERVING, rules);
    module["spec"]["grants"]["accessReviews"] = true.into();
    stage.activate(&module);

    let node = stage.node("n1");
    let [granted, other] =
        ["granted", "other"].map(|name| submit(&node, &Request::serving("n1", &[name])));
    stage.await_event(&granted, "Waiting", "rule `not-yet`");
    let rule = json!({"apiGroups": ["tests.example"], "resources": ["names"], "resourceNames": ["granted"], "verbs": ["serve"]});
    stage.allow(("Group", "system:nodes"), rule);
    stage.await_verdict(&granted, "Approved", "allowed");
    stage.await_event(&other, "Waiting", "rule `not-yet`");
    stage.assert_pending(&other);
}

#[test]
fn no_verdict_rests_on_a_watch_that_no_live_read_bears_out() {
    let stage = ApprovalStage::new();
    let operator = stage.operator(&[]);
    stage.give_roles("kubelet-serving");
    let allow = |verbs: &[&str]| {
        let rule =
            json!({"apiGroups": ["node.k8s.io"], "resources": ["runtimeclasses"], "verbs": verbs});
        stage.allow(("User", OPERATOR), rule);
    };
    allow(&["list", "watch"]);
    stage.give(&json!({"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "known"}, "handler": "known"}));
    let rules = json!({
        "facts": [{"name": "classes", "type": "objects", "apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass"}],
        "rules": [
            {"name": "missing", "condition": "!facts.classes.get(request.dnsNames[0]).hasValue()", "decision": "deny", "message": "no"},
            {"name": "held", "condition": "size(request.dnsNames) > 1 && size(facts.classes.list({'tests.example/opens': 'all'})) == 0", "decision": "wait", "retryAfterSeconds": 3600, "message": "later"},
            {"name": "present", "decision": "approve", "message": "yes"},
        ],
    });
    let mut module = stage.write_module("reader", SERVING, rules);
    module["spec"]["grants"]["read"] = json!([{"apiGroup": "node.k8s.io", "kind": "RuntimeClass"}]);
    stage.activate(&module);

    let node = stage.node("n1");
    let ask = |names: &[&str]| submit(&node, &Request::serving("n1", names));
    // The watch's cache is enough for a decision that is not permanent.
    let held = ask(&["known", "other"]);
    stage.await_event(&held, "Waiting", "rule `held`");
    assert!(operator.metric("plimsoll_fact_lookups_total", &["\"watch\""]) > 0.0);
    let (known, unknown) = (ask(&["known"]), ask(&["unknown"]));
    for request in [&known, &unknown] {
        stage.await_event(request, "ModuleFault", "which could not be looked up: runtimeclasses");
        stage.assert_pending(request);
    }

    allow(&["get", "list", "watch"]);
    stage.await_verdict(&known, "Approved", "present");
    stage.await_verdict(&unknown, "Denied", "missing");

    stage.assert_pending(&held);
    let metadata = json!({"name": "opener", "labels": {"tests.example/opens": "all"}});
    stage.give(&json!({"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": metadata, "handler": "opener"}));
    stage.await_verdict(&held, "Approved", "present");
}

#[test]
fn a_secret_is_followed_and_a_tokens_secret_half_is_never_told() {
    let stage = ApprovalStage::new();
    let operator = stage.operator(&[]);
    stage.give_roles("daemon-credentials");
    let token = "facts.secrets.get('bootstrap-token-told01').value()";
    let half = format!("string(base64.decode({token}.data['token-secret']))");
    let rules = json!({
        "facts": [{"name": "secrets", "type": "objects", "apiVersion": "v1", "kind": "Secret", "namespace": "kube-system"}],
        "rules": [
            {"name": "blocked", "condition": format!("{token}.metadata.labels.state == 'new'"), "decision": "wait", "retryAfterSeconds": 3600, "messageExpression": format!("'it is ' + {half}")},
            {"name": "told", "decision": "deny", "messageExpression": format!("'it is ' + {half}")},
        ],
    });
    let mut module = stage.write_module("teller", CLIENT, rules);
    module["spec"]["grants"]["read"] = json!([{"kind": "Secret", "namespaces": ["kube-system"]}]);
    stage.activate(&module);

    stage.token("told01", json!({"state": "new"}));
    let request =
        submit(&stage.login("system:bootstrap:told01", BOOTSTRAP_GROUP), &Request::daemon("n1"));
    stage.await_event(&request, "Waiting", "it is redacted");
    stage.token("told01", json!({"state": "old"}));
    assert_contains(&stage.await_verdict(&request, "Denied", "told")["message"], "it is redacted");

    operator.await_log("denied");
    let told = format!("{}{:?}", operator.log(), stage.events(&request));
    assert!(!told.contains(TOKEN_SECRET) && !told.contains(&STANDARD.encode(TOKEN_SECRET)));
    // The watch holds no Secret's content.
    assert_eq!(operator.metric("plimsoll_fact_lookups_total", &["\"watch\""]), 0.0);
}

#[test]
fn a_secret_that_admission_asks_for_is_kept_until_it_changes() {
    let stage = ApprovalStage::new();
    let operator = stage.operator(&[]);
    stage.give_roles("daemon-credentials");
    let set = |key: &str| {
        let metadata = json!({"namespace": "kube-system", "name": "kept", "labels": {"key": key}});
        stage.give(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata}));
    };
    set("a");
    let expression = "!has(object.data) || !(params.metadata.labels.key in object.data)";
    let mut policy =
        policy("listed", &[rule("", "configmaps", "CREATE")], expression, "listed key");
    policy["spec"]["paramKind"] = json!({"apiVersion": "v1", "kind": "Secret"});
    let mut binding = binding("listed", "Deny");
    binding["spec"]["paramRef"] =
        json!({"namespace": "kube-system", "name": "kept", "parameterNotFoundAction": "Allow"});
    let grants = json!({"read": [{"kind": "Secret", "namespaces": ["kube-system"]}]});
    stage.install("rules", &[policy, binding], json!({"grants": grants}));

    let live_reads = || {
        let count = || operator.metric("plimsoll_fact_lookups_total", &["\"live\""]);
        let before = count();
        assert_refused(&stage.dry_run(&config_map(&["a"])), "listed key");
        count() - before
    };
    await_value("a request without a live read", live_reads, |count| *count == 0.0);
    set("b");
    stage.await_admission(&config_map(&["a"]));
    assert_refused(&stage.dry_run(&config_map(&["b"])), "listed key");
}
