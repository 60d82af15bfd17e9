//! Whole commands: `check` beside conftest, and `render` beside `helm template`.

use std::{
    collections::BTreeSet,
    fs,
    process::Command,
    time::{Duration, Instant},
};

use plimsoll_harness::{
    Scratch,
    json::{items, text},
};
use serde_json::Value;

use crate::{Result, row, workload};
/// Reduces an output to its results, so that the two sides can be compared.
type Meaning = fn(&[u8]) -> Result<BTreeSet<String>>;

struct Run {
    took: Duration,
    peak_kib: f64,
    meaning: BTreeSet<String>,
}

pub(crate) fn measure(folder: &Scratch) -> Result {
    workload::component(folder);
    for (count, label, rounds) in
        [(1, "one Pod", 15), (2_000, "2,000 Pods", 5), (20_000, "20,000 Pods", 3)]
    {
        folder.write("pods.yaml", workload::pods(count));
        let ours =
            ("bare/bin/plimsoll check -m rules.yaml -o json pods.yaml", our_denials as Meaning);
        let theirs = ("conftest test -o json pods.yaml", their_denials as Meaning);
        compare(folder, &format!("`check`, {label}"), rounds, ours, theirs)?;
        if count <= 2_000 {
            let ours =
                ("bare/bin/plimsoll check -m policy -o json pods.yaml", our_messages as Meaning);
            compare(folder, &format!("`check`, {label}, the same Rego"), rounds, ours, theirs)?;
        }
    }
    folder.write("pods.yaml", workload::pods(1));
    let check = "bare/bin/plimsoll check -m rules.yaml -o json pods.yaml";
    first_and_second(folder, (check, our_denials))?;
    let edit = |round| {
        let rules = include_str!("rules.yaml")
            .replace("example.com/'", &format!("example.com/' + '{round}'.substring(0, 0)"));
        folder.write("edited.yaml", rules);
        Ok(run(folder, ("bare/bin/plimsoll check -m edited.yaml -o json pods.yaml", our_denials))?
            .took)
    };
    let slowest =
        (0..15).map(edit).collect::<Result<Vec<_>>>()?.into_iter().max().unwrap_or_default();
    row(
        "First verdict after an edit, slowest of 15",
        &format!("{} ms", slowest.as_millis()),
        "",
        "",
    );
    let (ours, theirs) = ("bare/bin/plimsoll render -m module", "helm template chart");
    compare(folder, "`render`, 20 objects", 15, (ours, objects), (theirs, objects))?;
    compare(
        folder,
        "`render`, the same as a chart",
        15,
        ("bare/bin/plimsoll render -m chart", objects),
        (theirs, objects),
    )?;
    let ours = format!("env PLIMSOLL_CACHE_DIR=/dev/null {ours}");
    compare(folder, "`render`, 20 objects, no cache", 15, (&ours, objects), (theirs, objects))
}

/// Compares a run that has an empty cache with the next one on the same cache.
fn first_and_second(folder: &Scratch, (line, meaning): (&str, Meaning)) -> Result {
    let mut times = [Vec::new(), Vec::new()];
    for round in 0..15 {
        let line = format!("env PLIMSOLL_CACHE_DIR=cache-{round} {line}");
        let runs = [run(folder, (&line, meaning))?, run(folder, (&line, meaning))?];
        if runs[0].meaning != runs[1].meaning {
            return Err("the first and the second run do not give the same results".into());
        }
        times.iter_mut().zip(runs).for_each(|(times, run)| times.push(run.took));
    }
    let [first, second] = times.map(|mut all| *all.select_nth_unstable(7).1);
    let ratio = format!("{:.2} times as long", first.div_duration_f64(second));
    let work = "The first `check`, with an empty cache, against the second";
    row(work, &format!("{first:.1?}"), &format!("{second:.1?}"), &ratio);
    Ok(())
}

/// Runs the two in turn, so that both meet the same load, and prints the medians.
fn compare(
    folder: &Scratch,
    work: &str,
    rounds: usize,
    ours: (&str, Meaning),
    theirs: (&str, Meaning),
) -> Result<()> {
    // Fills the compile cache and the page cache.
    run(folder, ours)?;
    let (mut our_runs, mut their_runs) = (Vec::new(), Vec::new());
    for _ in 0..rounds {
        let (our, their) = (run(folder, ours)?, run(folder, theirs)?);
        if our.meaning != their.meaning || our.meaning.is_empty() {
            return Err(format!("{work}: the two sides do not give the same results").into());
        }
        our_runs.push(our);
        their_runs.push(their);
    }
    let [our, their] = [our_runs, their_runs].map(|mut runs| {
        runs.sort_by_key(|run| run.took);
        runs.swap_remove(rounds / 2)
    });
    let cost = |run: &Run| {
        format!("{:.1} ms, {:.0} MiB", run.took.as_secs_f64() * 1000.0, run.peak_kib / 1024.0)
    };
    let (speed, memory) = (their.took.div_duration_f64(our.took), our.peak_kib / their.peak_kib);
    row(
        work,
        &cost(&our),
        &cost(&their),
        &format!("{speed:.2} times as fast, {memory:.2} of the memory"),
    );
    Ok(())
}

fn run(folder: &Scratch, (line, meaning): (&str, Meaning)) -> Result<Run> {
    let mut command = Command::new("time");
    command.args(["--quiet", "--format=%M", "--output=peak"]).args(line.split(' '));
    command.current_dir(folder.path()).env("PLIMSOLL_CACHE_DIR", folder.path());
    let started = Instant::now();
    let output = command.env("KUBECONFIG", "/dev/null").output()?;
    let took = started.elapsed();
    let meaning = meaning(&output.stdout).map_err(|error| {
        format!("`{line}`: {error}\n{}", String::from_utf8_lossy(&output.stderr))
    })?;
    let peak_kib = fs::read_to_string(folder.path().join("peak"))?.trim().parse()?;
    Ok(Run { took, peak_kib, meaning })
}

fn our_denials(output: &[u8]) -> Result<BTreeSet<String>> {
    let report: Value = serde_json::from_slice(output)?;
    let denials = items(&report["results"]).flat_map(|result| {
        let name = text(&result["name"]);
        items(&result["violations"])
            .map(move |broken| format!("{name} {}", text(&broken["message"])))
    });
    Ok(denials.collect())
}

/// The rules in Rego put the Pod's name in their messages themselves.
fn our_messages(output: &[u8]) -> Result<BTreeSet<String>> {
    Ok(our_denials(output)?
        .iter()
        .filter_map(|it| Some(it.split_once(' ')?.1.to_owned()))
        .collect())
}

fn their_denials(output: &[u8]) -> Result<BTreeSet<String>> {
    let report: Value = serde_json::from_slice(output)?;
    let failures = items(&report).flat_map(|file| items(&file["failures"]));
    Ok(failures.map(|failure| text(&failure["msg"]).to_owned()).collect())
}

fn objects(output: &[u8]) -> Result<BTreeSet<String>> {
    Ok(plimsoll_yaml::read_all(output)?.iter().map(|document| document.value.to_string()).collect())
}
