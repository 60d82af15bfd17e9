//! The real kubelet, kubeadm and cloud-init take what `plimsoll node` prints.
//!
//! Each runs as nobody in namespaces of its own, with no network.

mod confined;
mod derive;
mod differential;
mod generate;

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::json;

use self::confined::{Confined, program};
use crate::{
    node::AKS,
    node_render::{HOSTILE, join_flags},
    shell::{Shell, repository},
};

/// The kubelet prints this once it has accepted its flags and file, and looks for a runtime.
const ACCEPTED: &str = "validate CRI v1 runtime API";

const HARMLESS: &str = "\
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
address: 127.0.0.1
readOnlyPort: 0
healthzPort: 0
makeIPTablesUtilChains: false
containerRuntimeEndpoint: unix:///run/none.sock
authentication: {webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
";

/// The module's folder of rules.
fn base() -> PathBuf {
    repository("policies/node/base").into()
}

/// The folders of Kubernetes' programs that `PLIMSOLL_RELEASES` lists, or else that on the path.
fn releases() -> Vec<PathBuf> {
    match env::var("PLIMSOLL_RELEASES") {
        Ok(folders) => folders.lines().map(PathBuf::from).collect(),
        Err(_) => vec![program("kubelet").with_file_name("")],
    }
}

/// All that the kubelet in `folder` prints. A shell reads `arguments`.
fn kubelet(shell: &Shell, folder: &Path, arguments: &str) -> String {
    let (script, kubelet) = (format!("exec timeout 60 \"$1\" {arguments}"), folder.join("kubelet"));
    Confined::script(&shell.path(""), &script, [&kubelet; 2], &[""; 0]).finish(&[]).1
}

fn version(shell: &Shell, folder: &Path) -> String {
    let text = kubelet(shell, folder, "--version");
    text.split_whitespace().last().unwrap().split(['-', '+']).next().unwrap().into()
}

fn table(name: &str) -> serde_json::Map<String, serde_json::Value> {
    let file = std::fs::read(repository(&format!("policies/node/base/{name}.yaml"))).unwrap();
    plimsoll_yaml::read_one(&file).unwrap().unwrap().value[name].as_object().unwrap().clone()
}

#[test]
fn kubelets_take_the_flags_and_files_that_they_rejected() {
    // Every flag and gate that was ever removed. A kubelet must accept those that the module keeps.
    let removed = |name| table(name).into_iter().filter(|(_, it)| it.get("removed").is_some());
    let flags = removed("flags").map(|(name, flag)| match (&name[..], flag["type"].as_str()) {
        (_, Some("boolean")) => format!("--{name}=false"),
        ("iptables-drop-bit", _) => format!("--{name}=15"),
        _ => format!("--{name}=14"),
    });
    let gates: serde_json::Map<_, _> = removed("gates")
        .filter(|(name, gate)| gate["to"].is_boolean() && !name.starts_with("ProbeHost"))
        .filter(|(_, gate)| gate["locked"].as_str() <= Some("1.29"))
        .map(|(name, gate)| (name, gate["to"].clone()))
        .collect();
    let stale_file =
        format!("{HARMLESS}enforceNodeAllocatable: [pods, pods]\nfeatureGates: {}\n", json!(gates));
    let stale_flags = format!(
        "{} --feature-gates=KubeletCredentialProviders=true --enforce-node-allocatable=[pods] \
         '--eviction-hard=memory.available<100Mi' --node-labels=pool=a",
        flags.collect::<Vec<_>>().join(" ")
    );
    let shell = Shell::with(&[
        ("harmless.yaml", HARMLESS),
        ("stale.yaml", &stale_file),
        ("flags", &stale_flags),
    ]);
    for folder in releases() {
        let version = version(&shell, &folder);
        let says = |arguments: &str, text: &str| {
            let output = kubelet(&shell, &folder, arguments);
            assert!(output.contains(text), "{version} {arguments}:\n{output}");
            assert!(!output.contains("lenient decoding"), "{version}:\n{output}");
        };
        let plimsoll =
            |command: &str| shell.run(&format!("node {command} -k {version}")).exits(0).stdout;
        says(&format!("--config harmless.yaml {stale_flags}"), "unknown flag");
        says(
            &format!("--config harmless.yaml {}", plimsoll("render --format kubelet-flags flags")),
            ACCEPTED,
        );
        says("--config stale.yaml", "unrecognized feature gate");
        for command in ["normalize stale.yaml", "render --format kubelet-config stale.yaml"] {
            shell.write("fresh", plimsoll(command));
            says("--config fresh", ACCEPTED);
        }
    }
}

/// `./dev node-tables` runs this with `PLIMSOLL_UPDATE=1`.
#[test]
fn the_node_tables_are_those_of_the_binaries() {
    let scratch = Shell::with(&[]);
    for folder in releases() {
        let (name, table) = derive::table(&base(), &folder, &scratch.path(""));
        if env::var_os("PLIMSOLL_UPDATE").is_some() {
            fs::write(base().join(&name), &table).unwrap();
        }
        let stored = fs::read_to_string(base().join(&name)).unwrap_or_default();
        let difference = table.lines().zip(stored.lines()).find(|(a, b)| a != b);
        assert!(table == stored, "`{name}` is stale; set PLIMSOLL_UPDATE=1: {difference:?}");
    }
}

#[test]
fn kubeadm_validates_what_it_rejected_and_what_is_rendered() {
    let join = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: JoinConfiguration\n\
        nodeRegistration: {name: a, criSocket: 'unix:///run/none.sock', kubeletExtraArgs: {node-ip: 192.0.2.1, max-pods: 30}}\n\
        discovery:\n  timeout: 1m\n  bootstrapToken:\n    apiServerEndpoint: 192.0.2.1:6443\n    \
        token: abcdef.0123456789abcdef\n    unsafeSkipCAVerification: true\n";
    let shell = Shell::with(&[("join.yaml", join), ("aks.json", AKS), ("kubelet.yaml", HARMLESS)]);
    let validate = |file: &str| {
        let arguments = ["config", "validate", "--config", file];
        Confined::with_route(&shell.path(""), &program("kubeadm"), &arguments).finish(&[])
    };
    let (valid, output) = validate("join.yaml");
    assert!(!valid && output.contains("kubeletExtraArgs"), "{output}");
    let render = format!("render --format kubeadm {}", join_flags(&shell));
    for command in [
        "normalize -k 1.34 join.yaml".into(),
        "render --format kubeadm -k 1.30 join.yaml".into(),
        format!("{render} aks.json"),
        format!("{render} -k 1.34 kubelet.yaml"),
    ] {
        shell.write("out.yaml", shell.run(&format!("node {command}")).exits(0).stdout);
        let (valid, output) = validate("out.yaml");
        assert!(valid, "{command}:\n{output}");
    }
}

#[test]
fn cloud_inits_schema_takes_the_cloud_config() {
    let python = program("python");
    let unpacked = python.with_file_name("../share/cloud-init/usr/lib/python3/dist-packages");
    assert!(unpacked.exists(), "cloud-init is not unpacked; `./dev test` does that with apt-get");
    let files = json!([
        {"path": "/etc/a", "content": HOSTILE, "owner": "a:b", "permissions": "0755", "append": true},
        {"path": "/etc/b", "content": "x".repeat(20_000)},
    ]);
    let spec = json!({"joinConfiguration": {}, "files": files, "preKubeadmCommands": [HOSTILE]});
    let config = json!({"apiVersion": "bootstrap.cluster.x-k8s.io/v1beta2", "kind": "KubeadmConfig", "spec": spec});
    let shell = Shell::with(&[
        ("capi.json", &config.to_string()),
        ("aks.json", AKS),
        ("kubelet.yaml", HARMLESS),
    ]);
    // Runs only the validation that `cloud-init schema` calls.
    let check = |data: &str| {
        shell.write("data", data);
        let mut command = Command::new("unshare");
        command.arg("-Urn").arg(&python).args([
            "-B",
            "-m",
            "cloudinit.config.schema",
            "--config-file",
        ]);
        command.arg(shell.path("data")).env("PYTHONPATH", &unpacked).output().unwrap()
    };
    let output = check("#cloud-config\nwrite_files: [{path: /a, encoding: rot13}]\n");
    assert!(
        String::from_utf8_lossy(&output.stderr).contains("write_files.0.encoding"),
        "{output:?}"
    );
    let join = join_flags(&shell);
    for input in [
        "aks.json",
        "kubelet.yaml",
        &format!("{join} capi.json"),
        "--cloud aws --text-only capi.json",
    ] {
        let output = check(
            &shell.run(&format!("node render -k 1.34 --format cloud-init {input}")).exits(0).stdout,
        );
        assert!(output.status.success(), "{input}: {output:?}");
    }
}
