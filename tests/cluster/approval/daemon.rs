//! A daemon's credentials: bootstrap tokens, Machines and live reads.

use std::path::{Path, PathBuf};

use base64::{Engine, engine::general_purpose::STANDARD};
use plimsoll_harness::eventually;
use serde_json::{Value, json};

use super::{request::*, support::*};
use crate::machines::proxy::{LISTEN, PROXY, in_own_network, publish, put_machine};

/// Runs `kubectl` as the user of `kubeconfig` until it succeeds, and returns what it prints.
fn kubectl(stage: &ApprovalStage, kubeconfig: &Path, arguments: &[&str]) -> Value {
    eventually("kubectl to succeed", || {
        let output =
            stage.kubectl().env("KUBECONFIG", kubeconfig).args(arguments).output().unwrap();
        serde_json::from_slice(&output.stdout).map_err(|_| String::from_utf8(output.stderr))
    })
}

/// Asks for a certificate with one kubeconfig, and returns one that has the certificate.
fn enrol(stage: &ApprovalStage, kubeconfig: &Path, rule: &str) -> PathBuf {
    let request = Request::daemon("flex-1");
    let file = stage.files.write("request.json", request.object.to_string());
    let created =
        kubectl(stage, kubeconfig, &["create", "--raw", REQUESTS, "-f", file.to_str().unwrap()]);
    let name = created["metadata"]["name"].as_str().unwrap();
    stage.await_verdict(name, "Approved", rule);
    let (certificate, key) = (stage.await_certificate(name), STANDARD.encode(request.key));
    stage.kubeconfig(name, json!({"client-certificate-data": certificate, "client-key-data": key}))
}

#[test]
fn a_token_leads_to_a_certificate_that_reads_its_machine_and_renews() {
    in_own_network(|| {
        let stage = ApprovalStage::new();
        let operator = stage.operator(&[LISTEN]);
        stage.activate(&documented("daemon-credentials"));
        put_machine(&stage, "flex-1", &json!({"name": "flex-1", "properties": {"eTag": "goal-7"}}));
        publish(&stage, &[&operator]);
        let token = stage.token("enrol1", json!({"kubernetes.azure.com/managedby": "aks"}));

        let bootstrap = stage.kubeconfig("token", json!({"token": token}));
        let first = enrol(&stage, &bootstrap, "daemon-bootstrap");
        stage.delete("/api/v1/namespaces/kube-system/secrets/bootstrap-token-enrol1").success();
        let second = enrol(&stage, &first, "daemon-renewal");
        for kubeconfig in [first, second] {
            let identity = kubectl(&stage, &kubeconfig, &["auth", "whoami", "-o=json"]);
            assert_eq!(identity["status"]["userInfo"]["username"], "system:node:flex-1");
            let path = format!("{PROXY}/machines/flex-1");
            let machine = kubectl(&stage, &kubeconfig, &["get", "--raw", &path]);
            assert_eq!(machine["properties"]["eTag"], "goal-7");
        }
    });
}

#[test]
fn a_machine_counts_from_the_moment_that_it_is_added_or_removed() {
    let stage = ApprovalStage::new();
    let _operator = stage.operator(&[]);
    stage.activate(&documented("daemon-credentials"));
    let daemon = stage.bootstrapper("stale1");
    let ask = |node| submit(&daemon, &Request::daemon(node));

    for _ in 0..3 {
        stage.machines(&["flex-1"]);
        stage.await_verdict(&ask("flex-1"), "Approved", "daemon-bootstrap");
        stage.machines(&["flex-2"]);
        stage.await_verdict(&ask("flex-1"), "Denied", "machine-not-found");
    }
}
