//! `node render`: what is delivered, and how large it may be.

use std::process::{Command, Output};

use serde_json::{Value, json};

use crate::{
    node::{AKS, TOKEN},
    shell::Shell,
};

pub(crate) const CONFIG: &str = "/opt/azure/containers/aks-node-controller-config.json";
pub(crate) const HOSTILE: &str = "a b'\"$(touch /etc/pwned)`x`\\ %h ${HOME}\nEOF\n- é: {";

pub(crate) fn join_flags(shell: &Shell) -> String {
    shell.write("token", format!("{TOKEN}\n"));
    format!(
        "--api-server 192.0.2.1:6443 --token-file token --ca-cert-hash sha256:{}",
        "ab".repeat(32)
    )
}

/// Runs `script` with the folders that bootstrap data writes to replaced by the shell's
/// `root/`, with no network, and with the shell's `bin/` first on the path.
fn boot(shell: &Shell, script: &str) -> Output {
    let setup = r#"for d in etc opt run; do mkdir -p "root/$d" && mount -n --bind "root/$d" "/$d" || exit 99; done
                   PATH=$PWD/bin:/usr/bin:/bin exec sh "$1""#;
    let mut command = Command::new("unshare");
    command.args(["-Urmn", "sh", "-c", setup, "sh", script]).current_dir(shell.path(""));
    let output = command.env("PLIMSOLL_CACHE_DIR", env!("CARGO_TARGET_TMPDIR")).output().unwrap();
    assert_ne!(output.status.code(), Some(99), "{output:?}");
    output
}

#[track_caller]
fn boots(shell: &Shell, script: &str) {
    let output = boot(shell, script);
    assert!(output.status.success(), "{output:?}");
}

/// Puts a program on the node that notes its arguments in `log`.
fn install(shell: &Shell, name: &str) {
    use std::os::unix::fs::PermissionsExt;
    let path = format!("bin/{name}");
    shell.write(&path, format!("#!/bin/sh\necho {name} \"$@\" >>log\n"));
    std::fs::set_permissions(shell.path(&path), std::fs::Permissions::from_mode(0o755)).unwrap();
}

/// Writes a cloud-config's plain files, as cloud-init would.
fn unpack(shell: &Shell, data: &str) {
    let config = plimsoll_yaml::read_one(data.as_bytes()).unwrap().unwrap().value;
    assert_eq!(config["runcmd"], json!([["/bin/sh", "/etc/plimsoll/bootstrap.sh"]]));
    for file in config["write_files"].as_array().unwrap() {
        assert_eq!(file["encoding"], Value::Null);
        shell.write(
            &format!("root{}", file["path"].as_str().unwrap()),
            file["content"].as_str().unwrap(),
        );
    }
}

fn bytes(shell: &Shell, arguments: &str) -> Vec<u8> {
    let output = shell.command(&arguments.split(' ').collect::<Vec<_>>()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

/// Text that compresses to three quarters at best.
fn noise(len: usize) -> String {
    let letters = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let step = |state: &u64| Some(state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1));
    std::iter::successors(Some(1), step)
        .map(|it| letters[(it >> 58) as usize] as char)
        .take(len)
        .collect()
}

fn aks_with(motd: &str) -> Value {
    json!({"version": "v1", "message_of_the_day": motd})
}

fn delivered(shell: &Shell) -> Value {
    serde_json::from_slice(&shell.read(&format!("root{CONFIG}"))).unwrap()
}

fn template(content: &str) -> String {
    let spec =
        json!({"joinConfiguration": {}, "files": [{"path": "/etc/extra", "content": content}]});
    json!({"apiVersion": "bootstrap.cluster.x-k8s.io/v1beta2", "kind": "KubeadmConfig", "spec": spec}).to_string()
}

#[test]
fn a_shell_runs_the_boothook_and_leaves_the_same_json() {
    use std::os::unix::fs::MetadataExt;
    let config = aks_with(HOSTILE);
    let shell = Shell::with(&[("a.json", &config.to_string())]);
    let ran =
        shell.run("node render --format ignition,boothook --format cloud-init a.json").exits(0);
    assert!(ran.stdout.starts_with("#cloud-boothook\n#!/bin/sh\n"));
    shell.write("hook", ran.says("`boothook` wins over `cloud-init`, `ignition`").stdout);
    boots(&shell, "hook");
    assert_eq!(delivered(&shell), config);
    assert_eq!(shell.path(&format!("root{CONFIG}")).metadata().unwrap().mode() & 0o777, 0o600);
    assert_eq!(shell.path("root/etc").read_dir().unwrap().count(), 0);
    shell
        .run("node render --format ignition,cloud-init a.json")
        .exits(2)
        .says("one format is needed");
}

#[test]
fn flags_are_sorted_and_stay_text() {
    let config = json!({"version": "v1", "kubernetes_version": "1.34", "kubelet_config": {
        "kubelet_flags": {"--root-dir": HOSTILE, "--eviction-hard": "memory.available<1Gi", "--cloud-config": "a"},
        "kubelet_node_labels": {"b": "2", "a": "1"},
    }});
    let shell = Shell::with(&[("a.json", &config.to_string())]);
    let flags = shell.run("node render --format kubelet-flags a.json").exits(0).stdout;
    shell.write("script", format!("printf '%s|' {flags}"));
    assert_eq!(
        String::from_utf8(boot(&shell, "script").stdout).unwrap(),
        format!("--eviction-hard=memory.available<1Gi|--node-labels=a=1,b=2|--root-dir={HOSTILE}|")
    );

    shell.write("flags", "--root-dir='a b\"\\%h$X\n'");
    unpack(&shell, &shell.run("node render -k 1.34 --format cloud-init flags").exits(0).stdout);
    assert_eq!(
        String::from_utf8(shell.read("root/etc/systemd/system/kubelet.service.d/90-plimsoll.conf"))
            .unwrap(),
        "[Service]\nExecStart=\nExecStart=/usr/bin/kubelet \"--root-dir=a b\\\"\\\\%%h$$X\\x0a\"\n"
    );
}

#[test]
fn the_node_checks_its_configuration_with_the_same_module_before_it_joins() {
    let spec = json!({
        "joinConfiguration": {"nodeRegistration": {"kubeletExtraArgs": {"max-pods": "30", "cloud-config": "a"}}},
        "preKubeadmCommands": ["echo before >>log"], "postKubeadmCommands": ["echo 'after' >>log"],
    });
    let config = json!({"apiVersion": "bootstrap.cluster.x-k8s.io/v1beta1", "kind": "KubeadmConfig", "spec": spec});
    let shell = Shell::with(&[("a.json", &config.to_string())]);
    install(&shell, "kubeadm");
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_plimsoll"), shell.path("bin/plimsoll")).unwrap();
    shell.run("build builtin:node -o node.wasm").exits(0);
    let flags = join_flags(&shell);
    let data = shell.run(&format!("node render -k 1.34 -m node.wasm --verify-with node.wasm --format cloud-init {flags} a.json"));
    unpack(&shell, &data.exits(0).stdout);
    let (script, marker) =
        ("/etc/plimsoll/bootstrap.sh", "root/run/cluster-api/bootstrap-success.complete");
    let fails_with = |text: &str| {
        let output = boot(&shell, script);
        assert!(
            !output.status.success() && String::from_utf8_lossy(&output.stderr).contains(text),
            "{output:?}"
        );
        assert!(!shell.path(marker).exists());
    };

    shell.edit("root/etc/plimsoll/kubeadm.yaml", "max-pods", "network-plugin");
    fails_with("removed flag `--network-plugin`");
    shell.edit("root/etc/plimsoll/kubeadm.yaml", "network-plugin", "max-pods");
    shell.run("build builtin:node-aks -o node.wasm").exits(0);
    fails_with("has the digest");
    shell.run("build builtin:node -o node.wasm").exits(0);
    boots(&shell, script);
    assert_eq!(
        shell.read("log"),
        b"before\nbefore\nbefore\nkubeadm join --config /etc/plimsoll/kubeadm.yaml\nafter\n"
    );
    assert!(shell.path(marker).exists());
}

#[test]
fn ignition_carries_the_same_file() {
    let shell = Shell::with(&[("a.json", AKS)]);
    let config = shell.run("node render --format ignition a.json").exits(0).json();
    let file = &config["storage"]["files"][0];
    assert_eq!(
        (&config["ignition"]["version"], &file["path"], &file["mode"]),
        (&json!("3.4.0"), &json!(CONFIG), &json!(384))
    );
    shell.write(
        "data",
        file["contents"]["source"].as_str().unwrap().strip_prefix("data:;base64,").unwrap(),
    );
    let decoded = Command::new("base64").arg("-d").arg(shell.path("data")).output().unwrap().stdout;
    assert_eq!(decoded, bytes(&shell, "node normalize a.json"));
}

#[test]
fn one_byte_over_a_clouds_limit_is_compressed() {
    let shell = Shell::with(&[("a.json", &template("x"))]);
    let render = |cloud: &str| {
        bytes(&shell, &format!("node render -k 1.34 --format cloud-init --cloud {cloud} a.json"))
    };
    let overhead = render("aws").len() - 1;
    for (cloud, limit) in [("aws", 16_384), ("azure", 65_535), ("gcp", 262_144)] {
        shell.write("a.json", template(&"x".repeat(limit - overhead)));
        assert_eq!(render(cloud).len(), limit);
        let content = "x".repeat(limit - overhead + 1);
        shell.write("a.json", template(&content));
        let data = render(cloud);
        assert!(data.len() < limit / 4 && data == render(cloud));
        if cloud == "gcp" {
            assert!(String::from_utf8(data).unwrap().contains("encoding: gz+b64"));
            continue;
        }
        shell.write("data.gz", data);
        let plain =
            Command::new("gzip").arg("-dc").arg(shell.path("data.gz")).output().unwrap().stdout;
        assert_eq!(plain.len(), limit + 1);
        unpack(&shell, &String::from_utf8(plain).unwrap());
        assert_eq!(shell.read("root/etc/extra"), content.as_bytes());
    }
}

#[test]
fn what_cannot_fit_is_refused_with_its_size_and_the_limit() {
    let shell = Shell::with(&[
        ("a.json", &template(&noise(30_000))),
        ("b.json", &aks_with(&noise(200_000)).to_string()),
    ]);
    let ran = shell.run("node render -k 1.34 --format cloud-init --cloud aws a.json").exits(1);
    assert_eq!(ran.says("the data is 30").says("AWS user data is 16384 bytes").stdout, "");
    let ran =
        shell.run("node render --format boothook --cloud azure --fallback command b.json").exits(1);
    assert_eq!(ran.says("65535 bytes (87380 in base64)").says("the limit 131071").stdout, "");
}

#[test]
fn a_compressed_boothook_and_azures_second_route_deliver_the_same_json() {
    let config = aks_with(&"x".repeat(100_000));
    let shell = Shell::with(&[("a.json", &config.to_string())]);
    shell.write(
        "hook",
        shell
            .run("node render --format boothook --cloud azure a.json")
            .exits(0)
            .says("compressed")
            .stdout,
    );
    boots(&shell, "hook");
    assert_eq!(delivered(&shell), config);

    let config = aks_with(&noise(100_000));
    shell.write("a.json", config.to_string());
    shell
        .run("node render --format boothook --cloud azure a.json")
        .exits(1)
        .says("`--fallback FILE`");
    let ran =
        shell.run("node render --format boothook --cloud azure --fallback command a.json").exits(0);
    assert!(ran.says("the VM extension's command").stdout.len() < 100);
    boots(&shell, "command");
    assert_eq!(delivered(&shell), config);
}

#[test]
fn refuses_a_bad_token_without_showing_it() {
    let shell = Shell::with(&[("a", "--v=2")]);
    let flags = join_flags(&shell);
    shell.write("token", "not-a-token");
    let ran = shell.run(&format!("node render -k 1.34 --format cloud-init {flags} a")).exits(1);
    ran.says("must be a bootstrap token").never_shows("not-a-token");
}
