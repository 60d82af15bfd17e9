//! Gives generated configurations to `node normalize` and to the real programs.
//!
//! `PLIMSOLL_CASES` and `PLIMSOLL_SEED` choose other cases.

use std::{fmt::Debug, fs, os::unix::net::UnixStream, path::Path};

use plimsoll_harness::{await_value, seeded};
use serde_json::json;

use super::{
    base,
    confined::{Confined, program},
    derive::PROGRAMS,
    generate::{Generator, KubeletCase, yaml},
    releases, version,
};
use crate::shell::Shell;

/// A kubelet that prints one of these has passed every check of its settings. What is left to
/// stop it is the machine: in its namespaces it may not create cgroups.
const STARTED: [&str; 3] =
    ["Starting Kubelet Plugin Manager", "Failed to create cgroup", "only supported with cgroupv2"];

/// Whether a program takes a configuration, and what it printed.
type Verdict = (bool, String);

#[derive(Default)]
struct Tally {
    taken: u32,
    refused: u32,
    mended: u32,
    /// The program refuses these, and Plimsoll's result too.
    missed: Vec<String>,
    /// Plimsoll refuses these, though the program takes them.
    wrong: Vec<String>,
}

impl Tally {
    /// `ours` is the normalized case, unless it is refused.
    fn add<C: Debug>(&mut self, case: &C, ours: Result<C, String>, oracle: impl Fn(&C) -> Verdict) {
        // A kubelet starts its parts side by side, so one that fails late may get as far as a
        // marker first, and a few of its threads can crash by themselves.
        let agrees =
            |case: &C, wanted| (0..6).map(|_| oracle(case)).find(|it| it.0 == wanted).is_some();
        let last_lines = |said: &str| said.lines().rev().take(3).collect::<Vec<_>>().join("\n");
        match ours {
            Err(_) if agrees(case, false) => self.refused += 1,
            Err(refusal) => self.wrong.push(format!("{case:?}\n{refusal}")),
            Ok(result) if !agrees(&result, true) => {
                self.missed.push(format!("{case:?}\n{}", last_lines(&oracle(&result).1)));
            }
            Ok(result) if format!("{result:?}") != format!("{case:?}") && !oracle(case).0 => {
                self.mended += 1
            }
            Ok(_) => self.taken += 1,
        }
    }

    fn finish(self, title: &str) {
        let Self { taken, refused, mended, missed, wrong } = self;
        let (lacking, bad) = (missed.len() as u32, refused + mended + missed.len() as u32);
        println!(
            "{title}: takes {}, of which {} are refused; refuses {bad}, of which {refused} are refused, {mended} mended and {lacking} missed\n{}",
            taken + wrong.len() as u32,
            wrong.len(),
            missed.join("\n\n"),
        );
        assert!(wrong.is_empty(), "refused, though {title} takes them:\n{}", wrong.join("\n\n"));
        assert!(lacking * 100 <= bad, "{title} refuses {lacking} that pass");
        assert!(taken * 10 > bad && bad * 10 > taken, "the cases are too one-sided to tell");
    }
}

/// The normalized text, or the refusal.
fn normalize(shell: &Shell, version: &str, text: &str) -> Result<String, String> {
    let ran = shell.pipe(&["node", "normalize", "-k", version, "-"], text.as_bytes());
    match ran.code {
        0 => Ok(ran.stdout),
        1 => Err(ran.stderr),
        _ => panic!("{text}\n{}", ran.stderr),
    }
}

/// A file goes to `normalize` alone, flags as text, and both together as a file for `kubeadm join`.
fn normalize_kubelet(
    shell: &Shell,
    version: &str,
    case: &KubeletCase,
) -> Result<KubeletCase, String> {
    let Some(file) = &case.file else {
        let words = case.words.iter().map(|word| format!("'{word}' ")).collect::<String>();
        let line = normalize(shell, version, &format!("--v=0 {words}"))?;
        let words = line.split('\'').enumerate().flat_map(|(index, part)| match index % 2 {
            0 => part.split_whitespace().collect(),
            _ => vec![part],
        });
        let words: Vec<_> = words.map(String::from).collect();
        let first = usize::from(words.first().is_some_and(|it| it == "--v=0"));
        return Ok(KubeletCase { file: None, words: words[first..].into() });
    };
    let flags = case.words.iter().filter_map(|word| word[2..].split_once('='));
    let join = json!({
        "apiVersion": "kubeadm.k8s.io/v1beta3",
        "kind": "JoinConfiguration",
        "nodeRegistration": {"kubeletExtraArgs": flags.collect::<serde_json::Value>()},
    });
    let join = if case.words.is_empty() { String::new() } else { format!("---\n{join}\n") };
    let text = normalize(shell, version, &(file_text(file) + &join))?;
    let (file, join) = text[4..].split_once("---\n").unwrap_or((&text, "{}"));
    let (mut file, join) = (yaml(file.as_bytes()), yaml(join.as_bytes()));
    file.as_object_mut().unwrap().retain(|key, _| key != "apiVersion" && key != "kind");
    let flags = join["nodeRegistration"]["kubeletExtraArgs"].as_object().into_iter().flatten();
    let words = flags.map(|(name, value)| format!("--{name}={}", value.as_str().unwrap()));
    Ok(KubeletCase { file: Some(file), words: words.collect() })
}

fn file_text(fields: &serde_json::Value) -> String {
    let mut file = fields.clone();
    file["apiVersion"] = json!("kubelet.config.k8s.io/v1beta1");
    file["kind"] = json!("KubeletConfiguration");
    format!("---\n{file}\n")
}

/// Starts a container runtime, without which a kubelet stops before its later checks.
fn containerd(shell: &Shell) -> Confined {
    let socket = shell.path("containerd.sock");
    let config = format!(
        r#"
        version = 2
        grpc.address = {socket:?}
        plugins."io.containerd.internal.v1.opt".path = "/run/opt"
        [plugins."io.containerd.grpc.v1.cri"]
        cni.conf_dir = "/run/cni"
        disable_apparmor = true
        disable_cgroup = true
        restrict_oom_score_adj = true
        "#
    );
    shell.write("containerd.toml", config);
    let binary = program("kubelet").with_file_name("../share/node/usr/bin/containerd");
    assert!(binary.exists(), "containerd is not unpacked; `./dev test` does that with apt-get");
    let script = r#"exec "$1" --config containerd.toml >/run/log 2>&1"#;
    let running = Confined::script(&shell.path(""), script, [&binary; 2], &[""; 0]);
    await_value("containerd", || UnixStream::connect(&socket).is_ok(), |it| *it);
    running
}

fn run_kubelet(shell: &Shell, kubelet: &Path, case: &KubeletCase) -> Verdict {
    let socket = shell.path("containerd.sock");
    let mut words = vec![
        format!("--container-runtime-endpoint=unix://{}", socket.display()),
        // The certificate is made once. The API server is never there.
        "--cert-dir=certificates".into(),
        "--kubeconfig=kubeconfig".into(),
        "--fail-swap-on=false".into(),
        "--feature-gates=KubeletInUserNamespace=true".into(),
        "--volume-plugin-dir=/run/volume-plugins".into(),
    ];
    if let Some(file) = &case.file {
        shell.write("config.yaml", file_text(file));
        words.push("--config=config.yaml".into());
    }
    words.extend(case.words.iter().cloned());
    Confined::start(&shell.path(""), kubelet, &words).finish(&STARTED)
}

fn each_release(
    count: u64,
    mut run: impl FnMut(&Shell, &Path, &str, &mut Generator, &mut Tally),
    title: &str,
) {
    for folder in releases() {
        let (shell, mut tally) = (Shell::with(&[]), Tally::default());
        let version = version(&shell, &folder);
        let mut generator = Generator::new(seeded::seed(), &base());
        for _ in 0..seeded::cases(count) {
            run(&shell, &folder, &version, &mut generator, &mut tally);
        }
        tally.finish(&format!("{title} {version}"));
    }
}

#[test]
fn normalize_refuses_what_the_kubelet_refuses() {
    let kubeconfig = json!({
        "clusters": [{"name": "a", "cluster": {"server": "https://127.0.0.1:1"}}],
        "contexts": [{"name": "a", "context": {"cluster": "a"}}],
        "current-context": "a",
    });
    let home = Shell::with(&[("kubeconfig", &kubeconfig.to_string())]);
    let _runtime = containerd(&home);
    let run = |shell: &Shell,
               folder: &Path,
               version: &str,
               generator: &mut Generator,
               tally: &mut Tally| {
        let case = generator.kubelet();
        let oracle = |case: &_| run_kubelet(&home, &folder.join("kubelet"), case);
        tally.add(&case, normalize_kubelet(shell, version, &case), oracle);
    };
    each_release(150, run, "the kubelet");
}

#[test]
fn normalize_refuses_what_kubeadm_refuses() {
    let run = |shell: &Shell,
               folder: &Path,
               version: &str,
               generator: &mut Generator,
               tally: &mut Tally| {
        let oracle = |text: &String| {
            fs::write(shell.path("kubeadm.yaml"), text).unwrap();
            let arguments = ["config", "validate", "--config=kubeadm.yaml"];
            Confined::with_route(&shell.path(""), &folder.join("kubeadm"), &arguments).finish(&[])
        };
        let case = generator.kubeadm(version);
        tally.add(&case, normalize(shell, version, &case), oracle);
    };
    each_release(60, run, "kubeadm");
}

#[test]
fn normalize_refuses_the_flags_and_gates_that_the_control_plane_refuses() {
    let run = |shell: &Shell,
               folder: &Path,
               version: &str,
               generator: &mut Generator,
               tally: &mut Tally| {
        let keys = ["apiServer", "controllerManager", "scheduler"];
        let ((program, stop), key) =
            generator.rng.choice(Vec::from_iter(PROGRAMS.into_iter().zip(keys))).unwrap();
        let (name, value) = generator.argument(program);
        let oracle = |word: &String| {
            let said = Confined::start(&shell.path(""), &folder.join(program), &[stop, word])
                .finish(&[])
                .1;
            let errors =
                ["unknown flag", "invalid argument", "unrecognized feature gate", "is locked to"];
            (!errors.iter().any(|it| said.contains(it)), said)
        };
        let word = format!("--{name}={value}");
        let file = json!({"apiVersion": "kubeadm.k8s.io/v1beta3", "kind": "ClusterConfiguration", key: {"extraArgs": {name: value}}});
        tally.add(
            &word,
            normalize(shell, version, &file.to_string()).map(|_| word.clone()),
            oracle,
        );
    };
    each_release(40, run, "the control plane");
}
