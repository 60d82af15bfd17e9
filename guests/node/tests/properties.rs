//! Property tests of the built-in rules, on seeded random configurations.

#![cfg(test)]

mod support;

use fastrand::Rng;
use plimsoll_node::Node;
use plimsoll_sdk::{
    Facts,
    node::{Answer, Configurator, Diff, File, Request},
};
use serde_json::{Map, Value, json};

use self::support::{call, module_with};

const SEEDS: u64 = 60;

const FLAGS: &[(&str, &[&str])] = &[
    ("cloud-config", &["/etc/a b.conf"]),
    ("container-runtime", &["remote"]),
    ("enforce-node-allocatable", &["pods,pods", "[pods]", "pods,kube-reserved,system-reserved"]),
    ("eviction-hard", &["memory.available<1Gi,nodefs.available<5%"]),
    ("feature-gates", &["", "B=1, A=f", "CPUManager=true", "DynamicKubeletConfig=true,Z=true"]),
    ("kube-reserved-cgroup", &["/kube"]),
    ("max-pods", &["30"]),
    ("network-plugin", &["cni"]),
    ("not-yet-invented", &["'\"#: {x"]),
    ("rotate-server-certificates", &["true", "false"]),
    ("streaming-connection-idle-timeout", &["4h"]),
    ("system-reserved-cgroup", &["/system"]),
];

/// Protobuf's name and the JSON name of each field that has two.
const NAMES: &[(&str, &str)] = &[
    ("cluster_config", "clusterConfig"),
    ("cluster_dns", "clusterDNS"),
    ("cpu_cfs_quota", "cpuCFSQuota"),
    ("enable_kubelet_config_file", "enableKubeletConfigFile"),
    ("enforce_node_allocatable", "enforceNodeAllocatable"),
    ("event_record_qps", "eventRecordQPS"),
    ("feature_gates", "featureGates"),
    ("image_gc_high_threshold_percent", "imageGCHighThresholdPercent"),
    ("kube_reserved_cgroup", "kubeReservedCgroup"),
    ("kubelet_config", "kubeletConfig"),
    ("kubelet_config_file_config", "kubeletConfigFileConfig"),
    ("kubelet_flags", "kubeletFlags"),
    ("kubernetes_version", "kubernetesVersion"),
    ("server_tls_bootstrap", "serverTLSBootstrap"),
    ("streaming_connection_idle_timeout", "streamingConnectionIdleTimeout"),
    ("vm_type", "vmType"),
];

/// The generated inputs have unknown flags and gates, which are refused by default.
fn module(name: &str) -> Node {
    module_with(name, &json!({"unknown": "warn"}))
}

/// The normalized text and the number of changes, unless it is refused.
fn normalize(node: &Node, version: &str, text: &str) -> Option<(String, usize)> {
    let request = Request { kubernetes_version: Some(version.into()), ..Request::default() };
    let Answer { details, mut files } = call(node, request, &[text]);
    assert!(!details.warnings.iter().any(|it| it.message.contains("edited in place")), "{text}");
    Some((String::from_utf8(files.pop()?.content).unwrap(), details.changes.len()))
}

fn flags(rng: &mut Rng, dashes: &str) -> Map<String, Value> {
    let mut pick = |(name, values): &(&str, &[&str])| {
        let value = json!(rng.choice(*values));
        rng.bool().then(|| (format!("{dashes}{name}"), value))
    };
    FLAGS.iter().filter_map(&mut pick).collect()
}

fn file(rng: &mut Rng) -> Map<String, Value> {
    let all = json!({
        "cluster_dns": ["10.0.0.10"],
        "cpu_cfs_quota": rng.bool(),
        "enforce_node_allocatable": rng.choice([["pods", "pods"], ["kube-reserved", "system-reserved"]]),
        "event_record_qps": rng.u8(..),
        "feature_gates": {"CPUManager": true, "DynamicKubeletConfig": rng.bool()},
        "image_gc_high_threshold_percent": 85,
        "kube_reserved_cgroup": "/kube",
        "server_tls_bootstrap": rng.bool(),
        "streaming_connection_idle_timeout": "4h",
    });
    all.as_object().unwrap().clone().into_iter().filter(|_| rng.bool()).collect()
}

fn message(rng: &mut Rng, version: &str) -> Value {
    json!({
        "version": "v1",
        "kubernetes_version": version,
        "cluster_config": {"vm_type": "VM_TYPE_VMSS"},
        "fromTheFuture": {"some_map": [1, "2", null]},
        "kubelet_config": {
            "enable_kubelet_config_file": rng.bool(),
            "kubelet_flags": flags(rng, "--"),
            "kubelet_config_file_config": file(rng),
        },
    })
}

fn json_name(name: &str) -> &str {
    NAMES.iter().find(|(own, _)| *own == name).map_or(name, |(_, json)| json)
}

/// The same message in any of protobuf's spellings, with its keys in any order.
fn respell(rng: &mut Rng, value: &Value) -> String {
    match value {
        Value::Object(map) => {
            let entry = |(key, value): (&String, &Value)| {
                let key = if rng.bool() { json_name(key) } else { key };
                format!("{}: {}", json!(key), respell(rng, value))
            };
            let mut entries: Vec<_> = map.iter().map(entry).collect();
            if map.contains_key("version") && rng.bool() {
                entries.push("\"vmSize\": null".into());
            }
            rng.shuffle(&mut entries);
            format!("{{{}}}", entries.join(","))
        }
        Value::Number(number) if rng.bool() => format!("\"{number}\""),
        Value::String(text) if text == "VM_TYPE_VMSS" && rng.bool() => "2".into(),
        other => other.to_string(),
    }
}

/// A kubeadm file, each of whose documents is YAML, JSON or JSON on one line.
fn kubeadm(rng: &mut Rng) -> String {
    let map = flags(rng, "");
    let list: Value =
        map.iter().map(|(name, value)| json!({"name": name, "value": value})).collect();
    let join = json!({
        "apiVersion": rng.choice(["kubeadm.k8s.io/v1beta3", "kubeadm.k8s.io/v1beta4"]),
        "kind": "JoinConfiguration",
        "nodeRegistration": {"kubeletExtraArgs": rng.choice([map.into(), list]), "name": "a"},
    });
    let mut kubelet =
        json!({"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration"});
    file(rng).into_iter().for_each(|(name, value)| kubelet[json_name(&name)] = value);
    let mut write = |value: &Value| match rng.u8(..3) {
        0 => format!("# a comment\n{}", plimsoll_yaml::to_string(value)),
        1 => format!("{value:#}\n"),
        _ => format!("{value}\n"),
    };
    format!("{}---\n{}", write(&join), write(&kubelet))
}

fn version(rng: &mut Rng) -> String {
    format!("1.{}.{}", rng.u8(23..=36), rng.u8(..2))
}

#[test]
fn normalizing_twice_equals_normalizing_once() {
    let mut changed = 0;
    for node in [module("node"), module("node-aks")] {
        for seed in 0..SEEDS {
            let rng = &mut Rng::with_seed(seed);
            let version = version(rng);
            for text in [message(rng, &version).to_string(), kubeadm(rng)] {
                let Some((once, changes)) = normalize(&node, &version, &text) else { continue };
                assert_eq!(
                    normalize(&node, &version, &once),
                    Some((once.clone(), 0)),
                    "seed {seed}"
                );
                assert_eq!(
                    once.matches("# a comment").count(),
                    text.matches("# a comment").count()
                );
                changed += u64::from(changes > 0);
            }
        }
    }
    assert!(changed > 2 * SEEDS, "only {changed} inputs tried anything");
}

#[test]
fn spelling_and_key_order_do_not_matter() {
    let mut accepted = 0;
    for node in [module("node"), module("node-aks")] {
        for seed in 0..SEEDS {
            let rng = &mut Rng::with_seed(seed);
            let version = version(rng);
            let message = message(rng, &version);
            let texts = [message.to_string(), respell(rng, &message)];
            let [plain, respelt] =
                [0, 1].map(|at| normalize(&node, &version, &texts[at]).map(|it| it.0));
            assert_eq!(plain, respelt, "seed {seed}: {}", texts[1]);
            accepted += u64::from(plain.is_some());

            let request = Request { diff: Some(Diff::default()), ..Request::default() };
            let differences = call(&node, request, &[&texts[0], &texts[1]]).details.differences;
            assert_eq!(differences, [], "seed {seed}");
        }
    }
    assert!(accepted > SEEDS, "only {accepted} inputs tried anything");
}

#[test]
fn damaged_input_is_answered_without_a_panic() {
    let (node, mut answered) = (module("node-aks"), 0);
    for seed in 0..SEEDS * 4 {
        let rng = &mut Rng::with_seed(seed);
        let texts = [
            kubeadm(rng),
            "--v 2 \\\n--network-plugin='é b' # c\n".into(),
            "KUBELET_FLAGS=\"--docker é --v=1\"; a\n".into(),
        ];
        let mut letters: Vec<char> = rng.choice(texts).unwrap().chars().collect();
        for _ in 0..rng.usize(1..4) {
            let at = rng.usize(..letters.len());
            letters[at] = rng.choice("é\n\"'\\-:#&* ,[]{}=".chars().collect::<Vec<_>>()).unwrap();
        }
        let input = File { path: "input".into(), content: String::from_iter(letters).into_bytes() };
        let request = Request { kubernetes_version: Some("1.34".into()), ..Request::default() };
        let answer = node.configure(request, vec![input], &Facts::default());
        let answer = answer.unwrap_or_else(|stop| panic!("seed {seed}: {stop:?}"));
        assert_ne!(answer.files.is_empty(), answer.details.refusals.is_empty(), "seed {seed}");
        answered += answer.files.len();
    }
    assert!(answered > 20, "only {answered} inputs got past the reader");
}
