//! An object that is no longer rendered stays for as long as something needs it.

use serde_json::{Value, json};

use super::support::*;
use crate::install::support::start_pods;

const RBAC: &str = "rbac.authorization.k8s.io/v1";

fn service(name: &str) -> Value {
    object(
        "v1",
        "Service",
        name,
        json!({"spec": {"selector": {"app": "web"}, "ports": [{"port": 443}]}}),
    )
}

/// A webhook with no rules, which is therefore never called.
fn webhook(namespace: &str, service: &str) -> Value {
    let client = json!({"service": {"namespace": namespace, "name": service}});
    let hook = json!({"name": "a.example.com", "clientConfig": client, "sideEffects": "None", "admissionReviewVersions": ["v1"]});
    let kind = "ValidatingWebhookConfiguration";
    object("admissionregistration.k8s.io/v1", kind, namespace, json!({"webhooks": [hook]}))
}

fn rights(name: &str, account: &str) -> [Value; 2] {
    let fields = json!({"roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": name}, "subjects": [{"kind": "ServiceAccount", "name": account}]});
    [object(RBAC, "Role", name, json!({})), object(RBAC, "RoleBinding", name, fields)]
}

fn running_as(account: &str, mut deployment: Value) -> Value {
    deployment["spec"]["template"]["spec"]["serviceAccountName"] = account.into();
    deployment
}

#[test]
fn a_disabled_component_leaves_what_a_webhook_or_another_workload_needs() {
    let platform = Platform::new("sites-in-use");
    let _operator = platform.start(&[]);
    let secret = object("v1", "Secret", "key", json!({}));
    let own = [
        running_as("web", deployment("web")),
        service("web"),
        account("web"),
        secret,
        config("unused", json!({})),
    ];
    platform.publish("web", &[&own[..], &rights("web", "web")].concat());
    platform.enable("oslo", &["web"]);
    platform.await_rollout("oslo", "web");
    let hook = platform.create(&webhook(platform.namespace, "web")).success();
    let mut theirs = deployment("theirs");
    theirs["spec"]["template"]["spec"]["containers"][0]["envFrom"] =
        json!([{"secretRef": {"name": "key"}}]);
    platform.plant(theirs, "theirs");

    platform.enable("oslo", &[]);
    let why = "since ValidatingWebhookConfiguration `sites-in-use` reaches it through Service";
    platform.await_state("oslo", "web", "Progressing", why);
    assert!(!platform.has("configmaps/unused"));
    let backend = ["deployments/web", "services/web", "serviceaccounts/web", "rolebindings/web"];
    assert_eq!(backend.map(|it| platform.has(it)), [true; 4]);

    platform.delete(&platform.path(&hook)).success();
    let why =
        "Secret `sites-in-use/key` is kept, since Deployment `sites-in-use/theirs` points at it";
    platform.await_state("oslo", "web", "Progressing", why);
    assert_eq!(backend.map(|it| platform.has(it)), [false; 4]);

    let anyway = annotated(json!({}), &[("ignore-references", "true")]);
    platform.patch(&platform.at("secrets/key"), &anyway).success();
    platform.await_state("oslo", "web", "Disabled", "");
    assert!(!platform.has("secrets/key"));
}

#[test]
fn old_pods_keep_their_rights_and_their_webhook_until_the_new_ones_are_healthy() {
    let platform = Platform::new("sites-rollout");
    let _operator = platform.start(&[]);
    let hook = platform.create(&webhook(platform.namespace, "old")).success();
    let called = || {
        let live = platform.get(&platform.path(&hook)).success();
        live["webhooks"][0]["clientConfig"]["service"]["name"].clone()
    };
    let web = with(running_as("web", deployment("web")), json!({"spec": {"replicas": 1}}));
    let publish = |name, more: &[Value]| {
        let base = [web.clone(), account("web"), service("new")];
        platform.publish("web", &[&base[..], &rights(name, "web"), more].concat());
    };
    publish("first", &[config("unused", json!({}))]);
    platform.enable("oslo", &["web"]);
    platform.await_state("oslo", "web", "Progressing", "0 of 1 Pods available");

    publish("second", &[]);
    plimsoll_harness::await_value("the pruning", || platform.has("configmaps/unused"), |it| !it);
    let moved = annotated(webhook(platform.namespace, "new"), &[("adopt", "true")]);
    publish("third", &[moved]);
    platform.await_object(&platform.at("rolebindings/third"), |_| true);
    assert!(platform.has("rolebindings/first"));
    assert_eq!(called(), "old");

    start_pods(&platform, platform.namespace);
    platform.await_state("oslo", "web", "Progressing", "waits for an endpoint of Service");
    assert_eq!(called(), "old");
    let slice = json!({"metadata": {"labels": {"kubernetes.io/service-name": "new"}}, "addressType": "IPv4", "endpoints": [{"addresses": ["192.0.2.1"]}]});
    platform.plant(object("discovery.k8s.io/v1", "EndpointSlice", "new", slice), "tests");
    platform.await_rollout("oslo", "web");
    assert_eq!(called(), "new");
    assert!(!platform.has("rolebindings/first"));
}
