//! `./dev bench`: Plimsoll beside OPA, conftest and Helm, once both have given the same results.

mod charts;
mod offline;
mod webhook;
mod workload;

use std::{env, error::Error, fs, process::Command};

use plimsoll_harness::Scratch;

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result {
    let plimsoll = env::args_os().nth(1).ok_or("usage: bench-peers PLIMSOLL [CHART]...")?;
    let folder = Scratch::default();
    fs::copy(&plimsoll, folder.write("bare/bin/plimsoll", ""))?;
    folder.write("rules.yaml", include_str!("rules.yaml"));
    folder.write("policy/rules.rego", include_str!("rules.rego"));
    println!("| Work | Plimsoll | Peer | Ratio |\n|---|---|---|---|");
    let charts = Vec::from_iter(env::args().skip(2));
    if !charts.is_empty() {
        return charts::measure(&folder, &charts);
    }
    webhook::measure(&folder)?;
    offline::measure(&folder)
}

fn row(work: &str, ours: &str, theirs: &str, ratio: &str) {
    println!("| {work} | {ours} | {theirs} | {ratio} |");
}

/// The words of `line`, run in `folder`.
fn command(folder: &Scratch, line: &str) -> Command {
    let mut command = Command::new("env");
    command.args(line.split_whitespace()).current_dir(folder.path());
    command.env("PLIMSOLL_CACHE_DIR", folder.path());
    command
}

fn output(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.output()?;
    match output.status.success() {
        true => Ok(output.stdout),
        false => Err(format!("{command:?}: {}", String::from_utf8_lossy(&output.stderr)).into()),
    }
}
