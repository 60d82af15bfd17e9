//! One request at a time: `serve` beside OPA's server, and `bench` beside `opa bench`.

use std::{
    collections::BTreeSet,
    net::SocketAddr,
    time::{Duration, Instant},
};

use plimsoll_harness::{Load, Process, Scratch, Served, free_address, http};
use serde_json::Value;

use crate::{Result, command, output, row, workload};

const ROUNDS: usize = 5;
const MODULES: usize = 200;

/// The Rego that turns conftest's rules into a webhook.
const REVIEW: &str = r#"
response := {"uid": input.request.uid, "allowed": true} if count(broken) == 0

else := {"uid": input.request.uid, "allowed": false, "status": {"message": concat("; ", broken)}}

review := {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}
"#;

pub(crate) fn measure(folder: &Scratch) -> Result {
    let rules = include_str!("rules.rego").lines().filter(|line| !line.starts_with("deny"));
    folder.write(
        "webhook.rego",
        rules.collect::<Vec<_>>().join("\n").replace("input.", "input.request.object.") + REVIEW,
    );
    // This runs first, since it fills the compile cache.
    let bare = include_str!("rules.rego").lines().filter(|line| !line.starts_with("deny"));
    folder.write("house.rego", Vec::from_iter(bare).join("\n") + "\ndeny := broken\n");
    for (module, remark) in [("rules.yaml", ""), ("house.rego", ", the same Rego")] {
        one_call(folder, module, remark)?;
        throughput(folder, module, remark)?;
    }
    many_modules(folder)
}

fn start(folder: &Scratch, line: &str) -> (Process, SocketAddr) {
    let address = free_address();
    (Process::listening(&mut command(folder, &format!("{line}={address}")), address), address)
}

/// For each request, its uid and the rule that it breaks.
fn verdicts(served: &Served) -> Result<BTreeSet<(usize, String)>> {
    let verdict = |(index, body): &(usize, String)| {
        let response = serde_json::from_str::<Value>(body)?["response"].take();
        let rule = response["status"]["message"]
            .as_str()
            .unwrap_or_default()
            .replace("house-rules: ", "")
            .replace("main.deny: ", "");
        Ok((*index, format!("{} {} {rule}", response["uid"], response["allowed"])))
    };
    served.responses.keys().map(verdict).collect()
}

fn throughput(folder: &Scratch, module: &str, remark: &str) -> Result {
    let (ours, our_address) =
        start(folder, &format!("bare/bin/plimsoll serve -m {module} --log-level=error --listen"));
    let (theirs, their_address) = start(
        folder,
        "opa run --server --skip-version-check --log-level=error webhook.rego --addr",
    );
    let bodies: Vec<_> = (0..50).map(workload::review).collect();
    let run = |address, path| {
        Load { address, path, bodies: &bodies, connections: 16, duration: Duration::from_secs(3) }
            .run()
    };
    let (mut our_runs, mut their_runs) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        let (our, their) =
            (run(our_address, "/validate"), run(their_address, "/v0/data/main/review"));
        if verdicts(&our)? != verdicts(&their)? || our.times("\"allowed\":false").is_empty() {
            return Err("the two webhooks do not give the same verdicts".into());
        }
        our_runs.push((our.rate(), our.p99("")));
        their_runs.push((their.rate(), their.p99("")));
    }
    let [our, their] = [our_runs, their_runs].map(|mut runs| {
        runs.sort_by(|a, b| a.0.total_cmp(&b.0));
        runs[ROUNDS / 2]
    });
    let cost = |(rate, p99): (f64, Duration), process: &Process| {
        format!("{rate:.0} a second, p99 {p99:.1?}, {:.0} MiB", process.memory("VmHWM"))
    };
    let ratio = format!(
        "{:.2} times as many, {:.2} of the p99",
        our.0 / their.0,
        our.1.div_duration_f64(their.1)
    );
    row(
        &format!("Webhook, 16 connections{remark}"),
        &cost(our, &ours),
        &cost(their, &theirs),
        &ratio,
    );
    Ok(())
}

/// The Pod breaks no rule, so each side evaluates all of them.
fn one_call(folder: &Scratch, module: &str, remark: &str) -> Result {
    folder.write("review.json", workload::review(1));
    let mean = |line: &str, read: fn(&Value) -> Option<f64>| -> Result<f64> {
        let report = serde_json::from_slice(&output(&mut command(folder, line))?)?;
        Ok(read(&report).ok_or("the report has no time")? / 1000.0)
    };
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        ours.push(mean(
            &format!("bare/bin/plimsoll bench -m {module} review.json --duration=1s -o json"),
            |it| {
                it["results"][0]["nanoseconds"]["mean"]
                    .as_f64()
                    .filter(|_| it["results"][0]["allowed"] == true)
            },
        )?);
        let line =
            "opa bench -d webhook.rego -i review.json --metrics=false -f json data.main.review";
        theirs.push(mean(line, |it| Some(it["T"].as_f64()? / it["N"].as_f64()?))?);
    }
    let [our, their] = [ours, theirs].map(|mut runs| {
        runs.sort_by(f64::total_cmp);
        runs[ROUNDS / 2]
    });
    row(
        &format!("One call{remark}"),
        &format!("{our:.0} µs"),
        &format!("{their:.0} µs"),
        &format!("{:.2} times as fast", their / our),
    );
    Ok(())
}

fn many_modules(folder: &Scratch) -> Result {
    let mut line = String::from("bare/bin/plimsoll serve --log-level=error");
    for index in 0..MODULES {
        let rules = include_str!("rules.yaml").replace("house-rules", &format!("rules-{index}"));
        folder.write(&format!("many/{index}.yaml"), rules);
        line += &format!(" -m many/{index}.yaml");
    }
    let started = Instant::now();
    let (server, address) = start(folder, &(line + " --listen"));
    let refusal = http::send(address, None, "POST", "/validate", workload::review(0))?.text;
    let took = started.elapsed();
    if refusal.matches(": unprivileged").count() != MODULES {
        return Err("not every module has judged the request".into());
    }
    // Snapshots are files in memory, which count for a process only where it has read them.
    let memory = server.memory("VmHWM") + server.memory_files();
    row("200 modules, until each has answered", &format!("{took:.1?}, {memory:.0} MiB"), "", "");
    Ok(())
}
