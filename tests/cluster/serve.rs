//! `plimsoll serve`.

use std::path::Path;

use plimsoll_harness::{Authority, Credentials, Scratch, Server, eventually, http};
use serde_json::{Value, json};

use crate::{guest, support::*};

fn review(operation: &str, resource: &str, object: Value) -> String {
    json!({
        "apiVersion": "admission.k8s.io/v1",
        "kind": "AdmissionReview",
        "request": {
            "uid": "1234",
            "operation": operation,
            "kind": {"group": "", "version": "v1", "kind": "ConfigMap"},
            "resource": {"group": "", "version": "v1", "resource": resource},
            "namespace": "default",
            "name": "trial",
            "userInfo": {},
            "object": object,
            "oldObject": null,
        },
    })
    .to_string()
}

fn ask(server: &Server, path: &str, review: String) -> Value {
    http::send(server.address, None, "POST", path, review).unwrap().success()["response"].take()
}

fn text(path: &Path) -> &str {
    path.to_str().unwrap()
}

#[test]
fn every_module_checks_what_it_matches_with_the_facts_given() {
    let files = Scratch::default();
    let mut selective = binding("no-a", "Deny");
    selective["spec"]["matchResources"] =
        json!({"namespaceSelector": {"matchLabels": {"tier": "strict"}}});
    let first = files.write("first.yaml", yaml(&[forbid("a"), selective]));
    let second = files.write("second.yaml", yaml(&[forbid("b")]));
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "default", "labels": {"tier": "strict"}}});
    let facts = files.write("facts.yaml", yaml(&[namespace]));
    let server = Server::serve(
        plimsoll(),
        &["-m", text(&first), "-m", text(&second), "--facts", text(&facts)],
    )
    .ready();

    let bad = || config_map(&["a", "b"]);
    let denied = ask(&server, "/validate", review("CREATE", "configmaps", bad()));
    assert_eq!((&denied["uid"], &denied["allowed"]), (&json!("1234"), &json!(false)));
    assert_eq!(denied["status"]["message"], "no-a: `a` is forbidden; no-b: `b` is forbidden");
    for (path, review) in [
        ("/validate", review("CREATE", "configmaps", config_map(&["c"]))),
        ("/validate", review("CREATE", "secrets", bad())),
        ("/validate", review("DELETE", "configmaps", Value::Null)),
        ("/mutate", review("CREATE", "configmaps", bad())),
    ] {
        assert_eq!(ask(&server, path, review), json!({"uid": "1234", "allowed": true}));
    }
    assert_eq!(server.metric("plimsoll_admission_requests_total", &["verdict=\"deny\""]), 2.0);
    server.stop();
}

#[test]
fn what_is_not_a_review_is_refused_with_the_reason() {
    let files = Scratch::default();
    let route =
        json!({"phase": "mutate", "rules": [rule("", "configmaps", "*")], "policies": ["p"]});
    let answer = json!({"allowed": true, "patch": [{"op": "remove", "path": "/data"}]});
    guest::write_source(&files, "patcher", &[route], Some(answer));
    let server = Server::serve(plimsoll(), &["-m", text(&files.path().join("patcher"))]);

    let current = r#""apiVersion": "admission.k8s.io/v1""#;
    for (body, reason) in [
        (String::new(), "not an AdmissionReview in JSON"),
        ("[".repeat(100_000), "not an AdmissionReview in JSON"),
        (r#"{"apiVersion": "admission.k8s.io/v1beta1"}"#.into(), "`apiVersion`"),
        (format!("{{{current}}}"), "no `request`"),
        (format!(r#"{{{current}, "request": {{"uid": 1}}}}"#), "needs a `uid`"),
    ] {
        let reply = http::send(server.address, None, "POST", "/validate", body).unwrap();
        assert!(reply.code == 400 && reply.text.contains(reason), "{reason}: {reply:?}");
    }
    assert_eq!(server.probe("/validate"), Some(405));
    assert_eq!(
        ask(&server, "/mutate", review("CREATE", "configmaps", config_map(&[])))["patchType"],
        "JSONPatch"
    );
}

#[test]
fn a_replaced_certificate_is_served_and_a_mismatched_one_is_not() {
    let files = Scratch::default();
    let module = files.write("rules.yaml", yaml(&[forbid("a")]));
    let authorities = ["first", "second", "third"].map(Authority::new);
    let pairs = authorities.each_ref().map(Authority::server);
    let project = |certificate: &Credentials, key: &Credentials| {
        files.project("tls", &[("tls.crt", &certificate.certificate), ("tls.key", &key.key)])
    };
    let volume = project(&pairs[0], &pairs[0]);
    let (certificate, key) = (volume.join("tls.crt"), volume.join("tls.key"));
    let flags = ["-m", text(&module), "--tls-cert", text(&certificate), "--tls-key", text(&key)];
    let server = Server::serve(plimsoll(), &flags);
    let trusting = |index: usize| {
        http::send(
            server.address,
            Some(&authorities[index].credentials().certificate),
            "GET",
            "/readyz",
            "",
        )
    };
    trusting(0).unwrap();

    project(&pairs[1], &pairs[1]);
    eventually("the second certificate", || trusting(1));
    assert!(trusting(0).unwrap_err().to_string().contains("UnknownIssuer"));

    project(&pairs[2], &pairs[0]);
    let logged = server.await_log("keeping the previous certificate");
    assert_contains(&logged["error"], "the key does not belong to the certificate");
    trusting(1).unwrap();

    let at_start = plimsoll().args(["serve", "--listen=127.0.0.1:0"]).args(flags).output().unwrap();
    assert_eq!(at_start.status.code(), Some(2));
    assert!(
        String::from_utf8_lossy(&at_start.stderr)
            .contains("the key does not belong to the certificate")
    );

    // Overwritten in place, as an editor on Windows would save it.
    std::fs::write(&key, format!("\u{feff}{}", pairs[2].key.replace('\n', "\r\n"))).unwrap();
    eventually("the third certificate", || trusting(2));
}
