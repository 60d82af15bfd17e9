//! What `./dev demo` runs. It really runs every command that it prints.

mod site;

use std::{
    env,
    error::Error,
    io::{IsTerminal, stdout},
    path::{self, Path, PathBuf},
    process::Command,
};

use plimsoll_harness::{ControlPlane, Scratch, Server};

type Outcome = Result<(), Box<dyn Error>>;

const FILES: [(&str, &str); 3] = [
    ("rules-v1.yaml", include_str!("rules-v1.yaml")),
    ("rules-v2.yaml", include_str!("rules-v2.yaml")),
    ("house-rules.yaml", include_str!("house-rules.yaml")),
];

fn main() -> Outcome {
    let plimsoll = path::absolute(env::args_os().nth(1).ok_or("usage: demo PLIMSOLL")?)?;
    let folder = Scratch::default();
    for (name, content) in FILES {
        folder.write(name, content);
    }
    let policies = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../policies");
    std::os::unix::fs::symlink(policies, folder.path().join("policies"))?;
    let mut shell = Shell { folder: folder.path(), plimsoll: &plimsoll, cluster: None };

    heading("Render a component, and check it without a cluster");
    shell.run("plimsoll render -m policies/examples/web >web.yaml && grep '^kind:' web.yaml", 0)?;
    shell.run("plimsoll check -m builtin:pod-security -m rules-v1.yaml web.yaml", 0)?;
    shell.run("plimsoll render -m policies/examples/web --set replicas=1 >single.yaml", 0)?;
    shell.run("plimsoll check -m rules-v1.yaml single.yaml", 1)?;

    heading("Start a throwaway control plane and the operator");
    let cluster = ControlPlane::start();
    let mut operator = Command::new(&plimsoll);
    operator.current_dir(folder.path());
    let operator = Server::operator(operator, &cluster, &site::FLAGS).ready();
    shell.cluster = Some(&cluster);
    shell.run("plimsoll build rules-v1.yaml -o rules-v1.wasm", 0)?;
    shell.run("kubectl apply -f house-rules.yaml", 0)?;
    shell.await_module()?;

    heading("The API server gives the same verdicts");
    shell.run("kubectl create -f single.yaml --dry-run=server", 1)?;
    shell.run("kubectl create -f web.yaml", 0)?;
    let outside = "kubectl create deployment cache --image=redis:7 --replicas=2 --dry-run=server";
    shell.run(outside, 0)?;

    heading("Swap the module while the operator runs");
    shell.run("plimsoll build rules-v2.yaml -o rules-v2.wasm", 0)?;
    shell.run(r#"kubectl patch module house-rules --type=merge -p '{"spec":{"source":{"file":"rules-v2.wasm"}}}'"#, 0)?;
    shell.await_module()?;
    shell.run(outside, 1)?;

    site::show(&shell, &cluster)?;

    heading("Clean up");
    operator.stop();
    drop(cluster);
    println!("The operator, the control plane and their files are gone.");
    Ok(())
}

fn heading(text: &str) {
    let styled = stdout().is_terminal() && env::var_os("NO_COLOR").is_none();
    let (on, off) = if styled { ("\x1b[1m", "\x1b[0m") } else { ("", "") };
    println!("\n{on}# {text}{off}");
}

struct Shell<'a> {
    folder: &'a Path,
    plimsoll: &'a Path,
    cluster: Option<&'a ControlPlane>,
}

impl Shell<'_> {
    /// Shows `line` and runs it. Any exit code but `expected` ends the demo.
    fn run(&self, line: &str, expected: i32) -> Outcome {
        println!("\n$ {line}");
        let path = env::var_os("PATH").unwrap_or_default();
        let path =
            self.plimsoll.parent().map(PathBuf::from).into_iter().chain(env::split_paths(&path));
        let mut command = Command::new("sh");
        command.args(["-c", line]).current_dir(self.folder).env("PATH", env::join_paths(path)?);
        if let Some(cluster) = self.cluster {
            command.envs(
                cluster.kubectl().get_envs().filter_map(|(name, value)| Some((name, value?))),
            );
        }
        match command.status()? {
            status if status.code() == Some(expected) => Ok(()),
            status => Err(format!("expected exit code {expected}, but found {status}").into()),
        }
    }

    fn await_module(&self) -> Outcome {
        self.run("kubectl wait module house-rules --for=condition=Ready --timeout=2m", 0)?;
        self.run("kubectl get modules -o wide", 0)
    }
}
