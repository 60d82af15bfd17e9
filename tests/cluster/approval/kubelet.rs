//! A real kubelet's TLS bootstrap.

use std::{env, fs, os::unix::fs::chown, process::Command};

use base64::{Engine, engine::general_purpose::STANDARD};
use plimsoll_harness::{Process, Scratch, eventually};
use serde_json::{Value, json};

use super::{request::Request, support::*};
use crate::machines::proxy::in_own_network;

const NODE: &str = "n1.example.com";
const NOBODY: u32 = 65534;

const CONFIG: &str = "
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
address: 127.0.0.1
readOnlyPort: 0
healthzPort: 0
makeIPTablesUtilChains: false
containerRuntimeEndpoint: unix:///run/none.sock
authentication: {webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
# With rotation it would bootstrap in the background, and exit first for want of a runtime.
rotateCertificates: false
";

/// Starts a kubelet that has no privilege, and that can write to `home` alone.
fn start(home: &Scratch, bootstrap: &[u8]) -> Process {
    let path = env::var_os("PATH").unwrap_or_default();
    let mut installed = env::split_paths(&path).map(|folder| folder.join("kubelet"));
    let installed = installed.find(|file| file.is_file());
    let installed = installed.expect("no `kubelet`; `./dev` installs it and puts it on the PATH");
    // Other users may be unable to read the folder where the kubelet is installed.
    fs::copy(installed, home.path().join("kubelet")).unwrap();
    let files = [home.write("bootstrap", bootstrap), home.write("config.yaml", CONFIG)];

    let mut command = Command::new("setpriv");
    command.arg("--no-new-privs");
    // A user other than root is alone in the namespace that makes it root here.
    let users = fs::read_to_string("/proc/self/uid_map").unwrap();
    let [_, outside, count] = users.split_whitespace().take(3).collect::<Vec<_>>()[..] else {
        panic!("{users}")
    };
    if outside == "0" || count != "1" {
        for owned in files.into_iter().chain([home.path().into(), home.path().join("kubelet")]) {
            chown(owned, Some(NOBODY), Some(NOBODY)).unwrap();
        }
        command
            .args([format!("--reuid={NOBODY}"), format!("--regid={NOBODY}")])
            .arg("--clear-groups");
    }
    let script = format!(
        "for folder in /run /var/lib /var/log; do mount -t tmpfs none $folder; done
         exec ./kubelet --config config.yaml --bootstrap-kubeconfig bootstrap \
           --kubeconfig kubeconfig --cert-dir pki --hostname-override {NODE}"
    );
    command
        .args(["unshare", "--map-root-user", "--mount", "--pid", "--uts", "--ipc", "--cgroup"])
        .args(["--mount-proc", "--kill-child", "sh", "-ec", &script])
        .current_dir(home.path())
        .env_clear()
        .env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin");
    Process::start(&mut command)
}

fn define_machines(stage: &ApprovalStage) {
    stage.apply(&json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "machines.cluster.x-k8s.io"},
        "spec": {
            "group": "cluster.x-k8s.io",
            "scope": "Namespaced",
            "names": {"kind": "Machine", "plural": "machines"},
            "versions": [{"name": "v1beta2", "served": true, "storage": true,
                "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}}}],
        },
    }));
}

#[test]
fn a_kubelet_that_comes_before_its_machine_joins_and_renews() {
    in_own_network(|| {
        let stage = ApprovalStage::new();
        let _operator = stage.operator(&[]);
        define_machines(&stage);
        stage.activate(&documented("kubelet-client-cluster-api"));
        let token = stage.token("kublet", json!({}));
        let bootstrap = stage.kubeconfig("bootstrap", json!({"token": token}));
        // A kubelet gives up if it is refused, so the token and its role must have arrived.
        eventually("the token to work", || {
            let mut can = stage.kubectl();
            can.env("KUBECONFIG", &bootstrap).args(["auth", "can-i", "create", "csr"]);
            let output = can.output().unwrap();
            if output.status.success() { Ok(()) } else { Err(output) }
        });

        let home = Scratch::default();
        let kubelet = start(&home, &fs::read(bootstrap).unwrap());
        let request = kubelet.await_that("its request", || {
            let name = stage.get(REQUESTS).success()["items"][0]["metadata"]["name"].clone();
            name.as_str().map(String::from).ok_or("none yet")
        });
        stage.await_event(&request, "Waiting", "rule `machine-not-found`");
        stage.assert_pending(&request);

        stage.apply(&json!({
            "apiVersion": "cluster.x-k8s.io/v1beta2",
            "kind": "Machine",
            "metadata": {"name": "pool-x7k2", "labels": {"cluster.x-k8s.io/cluster-name": "edge"}},
            "status": {"addresses": [{"type": "InternalDNS", "address": "N1.Example.com."}]},
        }));
        stage.await_verdict(&request, "Approved", "node-bootstrap");
        // The kubelet exits by itself, since there is no container runtime.
        kubelet.await_exit();
        assert!(home.path().join("kubeconfig").exists(), "{}", kubelet.log());

        let pair =
            STANDARD.encode(fs::read(home.path().join("pki/kubelet-client-current.pem")).unwrap());
        let user = json!({"client-certificate-data": pair, "client-key-data": pair});
        let renewal = stage.files.write("renewal.json", Request::kubelet(NODE).object.to_string());
        let mut create = stage.kubectl();
        create.env("KUBECONFIG", stage.kubeconfig("node", user));
        let output =
            create.args(["create", "--raw", REQUESTS, "-f"]).arg(renewal).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        let created: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(created["spec"]["username"], format!("system:node:{NODE}"));
        let renewal = created["metadata"]["name"].as_str().unwrap();
        stage.await_verdict(renewal, "Approved", "node-renewal");
        stage.await_certificate(renewal);
    });
}
