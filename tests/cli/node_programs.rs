//! The real kubelet, kubeadm and cloud-init take what `plimsoll node` prints.
//!
//! Each runs as nobody in namespaces of its own, with no network and no container runtime.

use std::{
    env,
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::json;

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

fn program(name: &str) -> PathBuf {
    let path = env::var_os("PATH").unwrap_or_default();
    let found = env::split_paths(&path).map(|folder| folder.join(name)).find(|it| it.is_file());
    found.unwrap_or_else(|| panic!("`{name}` is not on the path; run the tests with `./dev test`"))
}

/// The kubelet on the path, and those that `PLIMSOLL_KUBELETS` lists.
fn kubelets() -> Vec<PathBuf> {
    let others = env::var("PLIMSOLL_KUBELETS").unwrap_or_default();
    others.split_whitespace().map(PathBuf::from).chain([program("kubelet")]).collect()
}

/// Whether `program ARGUMENTS` succeeds, and all that it prints. A shell reads `arguments`.
fn confined(shell: &Shell, program: &Path, arguments: &str) -> (bool, String) {
    std::fs::set_permissions(shell.path(""), std::fs::Permissions::from_mode(0o755)).unwrap();
    let is_root = shell.path("").metadata().unwrap().uid() == 0;
    let nobody = if is_root { "setpriv --reuid=65534 --regid=65534 --clear-groups" } else { "" };
    let inner = format!(
        "for d in /run /var/lib /var/log; do mount -n -t tmpfs none $d || exit; done; \
         exec /proc/self/fd/3 {arguments}"
    );
    // The program is run by file descriptor, since the user `nobody` may not reach its folder.
    let outer = format!(
        r#"exec timeout 60 {nobody} unshare -UrmpfuinC --mount-proc --kill-child sh -c "$1" 3<"$2" 2>&1"#
    );
    let mut command = Command::new("sh");
    let output = command
        .args(["-c", &outer, "sh", &inner])
        .arg(program)
        .current_dir(shell.path(""))
        .output()
        .unwrap();
    (output.status.success(), String::from_utf8_lossy(&output.stdout).into())
}

fn version(shell: &Shell, kubelet: &Path) -> String {
    let (_, text) = confined(shell, kubelet, "--version");
    text.split_whitespace().last().unwrap().into()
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
    for kubelet in kubelets() {
        let version = version(&shell, &kubelet);
        let says = |arguments: &str, text: &str| {
            let (_, output) = confined(&shell, &kubelet, arguments);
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

#[test]
fn the_tables_know_what_the_kubelets_list() {
    let (shell, flags, gates) = (Shell::with(&[]), table("flags"), table("gates"));
    for kubelet in kubelets() {
        let (version, (_, help)) =
            (version(&shell, &kubelet), confined(&shell, &kubelet, "--help"));
        let is_gone = |entry: &serde_json::Value| {
            entry["removed"].as_str().is_some_and(|it| it <= &version[1..5])
        };
        let (mut seen_flags, mut seen_gates) = (0, 0);
        for line in help.lines() {
            let word =
                line.split_whitespace().find(|word| !word.ends_with(',')).unwrap_or_default();
            if let Some(name) = word
                .strip_prefix("--")
                .filter(|it| !["help", "version"].contains(it) && line.starts_with("  "))
            {
                assert!(
                    flags.get(name).is_some_and(|flag| !is_gone(flag)),
                    "{version} has --{name}"
                );
                seen_flags += 1;
            } else if let Some(name) = word.strip_suffix("=true|false") {
                assert!(
                    gates.get(name).is_some_and(|gate| !is_gone(gate)),
                    "{version} has the gate {name}"
                );
                seen_gates += 1;
            }
        }
        assert!(seen_flags > 100 && seen_gates > 50, "{help}");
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
        confined(&shell, &program("kubeadm"), &format!("config validate --config {file}"))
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
