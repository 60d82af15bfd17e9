//! A machine boots with rendered data, and becomes a node.

use std::{fs, os::unix::fs::MetadataExt, path::Path, process::Command};

use plimsoll_harness::{NewMachine, Server, await_value, succeed};
use serde_json::{Value, json};

use crate::support::*;

const PLIMSOLL: &str = "archive/bin/plimsoll";
const NODE: &str = "vm-7";
const SIGNERS: [(&str, &str); 2] = [
    ("kubelet-client", "kubernetes.io/kube-apiserver-client-kubelet"),
    ("kubelet-serving", "kubernetes.io/kubelet-serving"),
];

/// Starts the operator, with approvers that expect [`NODE`].
fn start_approvers(cluster: &NewMachine) -> Server {
    cluster.admit_operator(Path::new("rbac"));
    run(cluster, "kubectl apply -f rbac/signers", 0);
    let operator = Server::operator(Command::new(PLIMSOLL), cluster, &[]).ready();
    let machine = json!({"name": NODE, "properties": {}}).to_string();
    let metadata = json!({"namespace": "kube-system", "name": "aks-flex-machines"});
    cluster.apply(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {format!("{NODE}.json"): machine}}));
    let in_system = |kind| json!({"kind": kind, "namespaces": ["kube-system"]});
    let read = [
        json!([{"kind": "Node"}, in_system("ConfigMap"), in_system("Secret")]),
        json!([{"kind": "Node"}]),
    ];
    let settings = [json!({}), json!({"bypassDnsResolution": true})];
    for (((name, signer), read), settings) in SIGNERS.into_iter().zip(read).zip(settings) {
        let grants = json!({"signers": [signer], "read": read});
        declare(
            cluster,
            name,
            json!({"source": {"builtin": name}, "settings": settings, "grants": grants}),
        );
    }
    operator
}

fn render(cluster: &NewMachine) -> String {
    let (id, secret) = ("joins0", "0123456789abcdef");
    cluster.apply(&json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "type": "bootstrap.kubernetes.io/token",
        "metadata": {"namespace": "kube-system", "name": format!("bootstrap-token-{id}")},
        "stringData": {"token-id": id, "token-secret": secret, "usage-bootstrap-authentication": "true", "usage-bootstrap-signing": "true"},
    }));
    fs::write("/run/token", format!("{id}.{secret}")).unwrap();
    let line = format!(
        "node render -k 1.34 --format cloud-init --api-server {} --token-file /run/token --ca-cert-hash {} pool.yaml",
        cluster.endpoint(),
        cluster.authority_hash()
    );
    succeed(Command::new(PLIMSOLL).args(line.split(' ')))
}

#[test]
fn a_machine_that_learns_its_name_at_boot_joins_with_certificates_that_plimsoll_approved() {
    with_new_machine(|cluster| {
        let (_operator, data) = (start_approvers(cluster), render(cluster));
        assert!(!data.contains(NODE));
        let metadata = json!({"instance-id": "i-7", "local-hostname": NODE, "local-ipv4": NewMachine::ADDRESS});
        let _kubelet = cluster.boot(&data, &metadata);

        let node =
            cluster.await_condition(&format!("/api/v1/nodes/{NODE}"), "Ready", "KubeletReady");
        assert_eq!(node["spec"]["providerID"], "example://i-7");
        assert_eq!(node["status"]["addresses"][0]["address"], NewMachine::ADDRESS);
        let read = |path| fs::read_to_string(path).unwrap();
        assert_eq!(read("/run/cluster-api/bootstrap-success.complete"), "success\n");
        assert_eq!([read("/run/early"), read("/run/late")], ["i-7\n", "vm-7\n"]);
        assert_eq!(read("/etc/example/motd"), "Café vm-7 keeps {{ .Go }} and ${#a[@]}.\n");
        assert_eq!(fs::metadata("/etc/example/motd").unwrap().uid(), 1000);

        let requests =
            || cluster.get("/apis/certificates.k8s.io/v1/certificatesigningrequests").success();
        for (_, signer) in SIGNERS {
            let is_issued = |it: &Value| {
                it["spec"]["signerName"] == signer && it["status"]["certificate"].is_string()
            };
            await_value(signer, requests, |all| {
                all["items"].as_array().unwrap().iter().any(is_issued)
            });
        }
        let log = cluster.audit_log();
        let approvals: Vec<_> =
            log.iter().filter(|it| it["objectRef"]["subresource"] == "approval").collect();
        assert!(approvals.len() >= SIGNERS.len(), "{approvals:#?}");
        for approval in approvals {
            assert_eq!(
                approval["user"]["username"],
                "system:serviceaccount:plimsoll-system:plimsoll"
            );
        }
    });
}
