//! API server behaviour that the harness's server lacks: HTTP/1.1, odd lists and `Retry-After`.

use std::sync::{Arc, Mutex};

use plimsoll_harness::{Credentials, Exchange, Gateway, free_address};
use serde_json::{Value, json};

use crate::shell::{NO_LATEST, Ran, Shell};

/// A certificate for `name` that signs itself and is marked as an authority's, as
/// `openssl req -x509` makes one. It is valid until the start of `year`.
pub(crate) fn self_signed(name: &str, year: i32) -> Credentials {
    let (mut params, key) = (
        rcgen::CertificateParams::new([name.into()]).unwrap(),
        rcgen::KeyPair::generate().unwrap(),
    );
    params.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    params.not_after = rcgen::date_time_ymd(year, 1, 1);
    Credentials { certificate: params.self_signed(&key).unwrap().pem(), key: key.serialize_pem() }
}

fn discovery(path: &str) -> Option<Value> {
    let pods = json!({"name": "pods", "singularName": "pod", "kind": "Pod", "namespaced": true, "verbs": ["create", "list"]});
    match path {
        "/version" => Some(json!({"major": "1", "minor": "30"})),
        "/apis" => Some(json!({"groups": []})),
        "/api/v1" => Some(json!({"groupVersion": "v1", "resources": [pods]})),
        _ => None,
    }
}

fn audit(cluster: Value, shell: &Shell) -> Ran {
    let config = json!({
        "clusters": [{"name": "a", "cluster": cluster}],
        "contexts": [{"name": "a", "context": {"cluster": "a"}}],
        "current-context": "a",
    });
    shell.write("kubeconfig", config.to_string());
    shell.run("audit -m policy.yaml --kubeconfig kubeconfig")
}

/// Audits a server that gives these answers, in turn, when it is asked for Pods. Also returns the
/// number of unused answers.
fn audit_with(answers: &[(u16, &'static str, &'static str)]) -> (Ran, usize) {
    let tls = self_signed("127.0.0.1", 3000);
    let shell = Shell::with(&[("policy.yaml", NO_LATEST), ("ca.pem", &tls.certificate)]);
    let (server, left) =
        (Gateway::start(free_address(), Some(tls)), Arc::new(Mutex::new(answers.to_vec())));
    let answers = left.clone();
    server.handle(move |exchange| match discovery(&exchange.path) {
        Some(body) => Exchange::reply(200, "a: b", &body.to_string()),
        None => {
            let (status, header, body) = answers.lock().unwrap().remove(0);
            Exchange::reply(status, header, body)
        }
    });
    let url = format!("https://{}", server.address);
    let ran = audit(json!({"server": url, "certificate-authority": "ca.pem"}), &shell);
    (ran, left.lock().unwrap().len())
}

const EMPTY: (u16, &str, &str) = (200, "a: b", r#"{"kind": "PodList", "metadata": {}}"#);

#[test]
fn a_list_without_items_is_empty_but_something_else_is_no_list() {
    audit_with(&[EMPTY]).0.exits(0).says("audited 0 objects");
    audit_with(&[(200, "a: b", r#"{"kind": "Status"}"#)]).0.exits(2).says("unexpected shape");
}

#[test]
fn a_request_is_repeated_only_when_the_server_says_when() {
    let busy = (429, "retry-after: 0", "busy");
    audit_with(&[busy, (503, "retry-after: 0", ""), EMPTY]).0.exits(0);
    let (ran, left) = audit_with(&[busy; 12]);
    ran.exits(2).says("cannot list `pods`: busy");
    assert_eq!(left, 1);
    for refusal in [(503, "a: b", "down"), (429, "retry-after: 33", "down")] {
        audit_with(&[refusal, EMPTY]).0.exits(2).says("cannot list `pods`: down");
    }
}

#[test]
fn requests_for_a_plain_server_go_to_the_proxy_whole() {
    let (shell, proxy) =
        (Shell::with(&[("policy.yaml", NO_LATEST)]), Gateway::start(free_address(), None));
    proxy.handle(|exchange| match exchange.path.strip_prefix("http://cluster.invalid/prefix") {
        Some(path) if exchange.header("proxy-authorization") == "Basic YTpi" => {
            Exchange::reply(200, "a: b", &discovery(path).unwrap_or(json!({})).to_string())
        }
        _ => Exchange::reply(407, "a: b", ""),
    });
    let url = format!("http://a:b@{}", proxy.address);
    audit(json!({"server": "http://cluster.invalid/prefix/", "proxy-url": url}), &shell).exits(0);
}
