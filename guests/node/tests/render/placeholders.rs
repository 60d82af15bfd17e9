//! clusterctl can fill the output in, as it would have the input.

use serde_json::{Value, json};

use crate::machine::*;

/// What clusterctl does, for the placeholders of these tests.
fn substitute(text: &str) -> String {
    let values = [
        ("${CLUSTER}", "edge"),
        ("${PODS}", "110"),
        ("${KEY:=\"\"}", "key"),
        ("${KEY:=}", "key"),
        ("${LOCK:=true}", "true"),
        ("${DATA_B64}", "ZGF0YQ=="),
    ];
    let fill =
        |part: &str| values.iter().fold(part.to_owned(), |text, (from, to)| text.replace(from, to));
    text.split("$$").map(fill).collect::<Vec<_>>().join("$")
}

fn template() -> Job {
    let arguments = json!([{"name": "max-pods", "value": "${PODS}"}]);
    Job::spec(json!({
        "joinConfiguration": {"nodeRegistration": {"name": HOST_NAME, "kubeletExtraArgs": arguments}},
        "files": [
            {"path": "/etc/a", "content": "#!/bin/sh\necho é ${CLUSTER} $${HOME} $${#a[@]} $$1\n"},
            {"path": "/etc/b", "encoding": "base64", "content": "${DATA_B64}"},
        ],
        "users": [{"name": "a", "lockPassword": "${LOCK:=true}", "sshAuthorizedKeys": ["${KEY:=\"\"}"]}],
    }))
}

#[track_caller]
fn assert_filled(file: impl Fn(&str) -> Value) {
    assert_eq!(yaml(&file(KUBEADM))["nodeRegistration"]["kubeletExtraArgs"][0]["value"], "110");
    assert_eq!(file("/etc/a"), "#!/bin/sh\necho é edge ${HOME} ${#a[@]} $1\n");
    assert_eq!(file("/etc/b"), "data");
}

#[test]
fn placeholders_survive_in_cloud_init() {
    let config = cloud_init(&[substitute(&template().text("cloud-init"))]).remove(0);
    assert_filled(|path| config["files"][path].clone());
    assert_eq!(
        config["users"],
        json!([{"name": "a", "lock_passwd": true, "ssh_authorized_keys": ["key"]}])
    );
    assert!(
        template().warnings("cloud-init").contains("keeps clusterctl's placeholders: `CLUSTER`")
    );
}

#[test]
fn placeholders_survive_in_ignition() {
    let mut job = template();
    job.inputs[0] = job.inputs[0].replace("\"lockPassword\":\"${LOCK:=true}\",", "");
    let config: Value = substitute(&job.text("ignition")).parse().unwrap();
    assert_filled(|path| ignition_file(&config, path).into());
    assert_eq!(config["passwd"]["users"][0]["sshAuthorizedKeys"], json!(["key"]));
    // This one decides which files there are.
    template().is_refused("ignition", "fill it in first");
}

#[test]
fn placeholders_survive_in_the_kubelets_own_formats() {
    let file =
        "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\nmaxPods: ${PODS}\n";
    let job = Job::of(file).without_token();
    assert_eq!(substitute(&job.text("kubelet-config")).parse::<Value>().unwrap()["maxPods"], 110);
    assert!(job.text("boothook").contains("${PODS}"));
    let data = Job::of("--max-pods=${PODS}").without_token().text("cloud-init");
    assert!(substitute(&data).contains(" \"--max-pods=110\"\n"), "{data}");
}

#[test]
fn compression_hides_no_placeholder() {
    let content = "x".repeat(20_000) + "${CLUSTER}";
    let join = json!({"nodeRegistration": {"name": "${CLUSTER}"}});
    let job = Job::spec(
        json!({"joinConfiguration": join, "files": [{"path": "/a", "content": content}]}),
    );
    job.on("aws").is_refused("cloud-init", "would hide clusterctl's placeholders");

    // With no other sign of clusterctl, it may be the shell's.
    let said = Job::with_file(&content).on("aws").warnings("cloud-init");
    assert!(
        said.contains("encodes `CLUSTER`, taken to be variables of the node's shell"),
        "{said}"
    );
    assert_eq!(Job::with_file("A=1; echo ${A} ${HOME} ${b}").warnings("ignition"), "");
}
