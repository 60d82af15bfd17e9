//! Configurations that have kept real nodes from starting, on their way to a Secret.

use std::process::Command;

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};

use super::support::*;
use crate::support::assert_contains;

fn kubelet(field: &str) -> String {
    format!("apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n{field}\n")
}

/// Bytes that do not compress.
fn noise(size: usize) -> String {
    let mut state = 1_u64;
    let next = |_| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        state.to_be_bytes()[0]
    };
    STANDARD.encode((0..size).map(next).collect::<Vec<_>>())
}

#[test]
fn what_would_stop_a_kubelet_is_corrected_or_never_delivered() {
    let stage = BootstrapStage::trusted("stale-settings", &[]);
    let pause = "--pod-infra-container-image=registry.k8s.io/pause:3.10";
    let runtime = "--container-runtime=remote --container-runtime-endpoint=unix:///run/c.sock";
    let gate = "--feature-gates=KubeletCredentialProviders";
    let map = json!({
        "apiVersion": "kubeadm.k8s.io/v1beta4",
        "kind": "JoinConfiguration",
        "nodeRegistration": {"kubeletExtraArgs": {"node-ip": "192.0.2.1"}},
    });
    let corrected = [
        ("dockershim", "1.24.1", json!("--network-plugin=cni"), Value::Null, "`--network-plugin`"),
        (
            "runtime",
            "1.27.0",
            json!(runtime),
            json!({"container-runtime-endpoint": "unix:///run/c.sock"}),
            "`--container-runtime`",
        ),
        ("pause", "1.35.0", json!(pause), Value::Null, "sandbox"),
        (
            "gate",
            "1.28.0",
            json!(format!("{gate}=true")),
            Value::Null,
            "KubeletCredentialProviders",
        ),
        (
            "map",
            "1.34.1",
            map,
            json!([{"name": "node-ip", "value": "192.0.2.1"}]),
            "kubeletExtraArgs",
        ),
        (
            "twice",
            "1.34.1",
            json!(kubelet("enforceNodeAllocatable: [pods, pods]")),
            Value::Null,
            "enforceNodeAllocatable",
        ),
    ];
    let refused = [
        ("locked", "1.28.0", json!(format!("{gate}=false")), "KubeletCredentialProviders"),
        ("nil", "1.34.1", json!(kubelet("evictionSoft: nil")), "evictionSoft"),
        ("unreadable", "1.34.1", json!("a: [b"), "spec.configuration:"),
    ];
    let ask = |name: &str, version: &str, configuration: &Value| {
        let join = joining(Some("never-there"));
        stage.ask(
            name,
            json!({"kubernetesVersion": version, "configuration": configuration, "join": join}),
        );
    };
    corrected.iter().for_each(|(name, version, input, ..)| ask(name, version, input));
    refused.iter().for_each(|(name, version, input, _)| ask(name, version, input));
    ask("pause-kept", "1.34.1", &json!(pause));

    for (name, _, _, flags, change) in corrected {
        assert_contains(&stage.await_created(name)["status"]["data"]["changes"][0], change);
        assert_eq!(stage.join_file(name)["nodeRegistration"]["kubeletExtraArgs"], flags, "{name}");
    }
    assert_eq!(stage.text("twice").matches("\"pods\"").count(), 1);
    stage.await_created("pause-kept");
    assert!(stage.text("pause-kept").contains("pod-infra-container-image"));
    for (name, _, _, text) in refused {
        stage.await_withheld(name, "ConfigurationRefused", text);
        assert!(stage.tokens(&stage, name).is_empty());
    }
    stage.await_problem("nil", "ConfigurationRefused", "`{}`");
}

#[test]
fn data_over_a_limit_is_compressed_or_refused_before_any_secret_is_written() {
    let stage = BootstrapStage::trusted("sizes", &[]);
    for (cloud, limit) in [("aws", 16_384), ("azure", 65_535)] {
        let name = |case: &str| format!("{cloud}-{case}");
        let ask = |case: &str, file: Value| {
            let join = joining(Some("never-there"));
            stage.ask(&name(case), json!({"cloud": cloud, "files": [file], "join": join}));
        };
        let text = "a".repeat(limit + 1);
        ask("text", json!({"path": "/etc/large", "content": text}));
        ask(
            "noise",
            json!({"path": "/etc/large", "content": noise(limit + 1), "encoding": "base64"}),
        );
        for (case, size) in [("full", limit), ("over", limit + 1)] {
            stage.apply(&stage.secret(&name(case), "userData", &text[..size]));
            stage.ask(&name(case), json!({"cloud": cloud, "userDataSecret": {"name": name(case)}}));
        }

        assert_eq!(stage.await_created(&name("text"))["status"]["data"]["compressed"], true);
        let data = stage.data(&name("text"));
        assert!(data.len() <= limit);
        let whole =
            Command::new("gzip").arg("-dc").arg(stage.files.write("data.gz", data)).output();
        assert!(String::from_utf8(whole.unwrap().stdout).unwrap().contains(&text));

        stage.await_withheld(&name("noise"), "ConfigurationRefused", &format!("is {limit} bytes"));
        assert!(stage.tokens(&stage, &name("noise")).is_empty());
        stage.await_created(&name("full"));
        let message = format!("is {} bytes, but the limit of `{cloud}` is {limit}", limit + 1);
        stage.await_withheld(&name("over"), "ConfigurationRefused", &message);
    }

    // Without a cloud, the Secret is the limit.
    stage.apply(&stage.secret("largest", "userData", "a".repeat(1 << 20)));
    stage.ask("largest", json!({"userDataSecret": {"name": "largest"}}));
    stage.await_withheld(
        "largest",
        "ConfigurationRefused",
        "is 1048576 bytes, but its Secret has room",
    );
}
