//! Measures the operator with 20 Sites and with 200, each on a control plane of its own.

use std::{
    env,
    error::Error,
    fs,
    path::{self, Path},
    process::Command,
    thread::sleep,
    time::{Duration, Instant},
};

use plimsoll_harness::{ControlPlane, Scratch, Server};
use serde_json::{Value, json};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

const SITES: &str = "/apis/plimsoll.dev/v1alpha1/sites";
const IDLE: Duration = Duration::from_secs(60);
const TIMEOUT: Duration = Duration::from_secs(900);

fn main() -> Outcome {
    let plimsoll = path::absolute(env::args_os().nth(1).ok_or("usage: bench-sites PLIMSOLL")?)?;
    println!("Sites  converge  operator CPU  write requests  peak memory  idle minute's writes");
    let (few, many) = (measure(&plimsoll, 20, false)?, measure(&plimsoll, 200, true)?);
    let [time, cpu, writes] = [0, 1, 2].map(|figure| many[figure] / few[figure]);
    println!(
        "Ten times the Sites took {time:.1} times as long, {cpu:.1} times the CPU and {writes:.1} times the requests."
    );
    Ok(())
}

/// Returns the seconds to converge, the CPU seconds and the write requests.
fn measure(plimsoll: &Path, count: usize, idle: bool) -> Outcome<[f64; 3]> {
    let (cluster, files) = (ControlPlane::start(), Scratch::default());
    let role =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../../deploy/rbac/sites/components.yaml");
    if !cluster
        .kubectl()
        .args(["create", "--validate=false", "-f"])
        .arg(role)
        .output()?
        .status
        .success()
    {
        return Err("cannot give the operator its rights".into());
    }
    // The shell writes its process id, and then execs the operator.
    let (pid, mut command) = (files.path().join("pid"), Command::new("sh"));
    command.args(["-c", r#"echo $$ >"$0"; exec "$@""#]).arg(&pid).arg(plimsoll);
    let operator = Server::operator(command, &cluster, &[]).ready();
    let process = Path::new("/proc").join(fs::read_to_string(pid)?.trim());

    files.write("app/module.yaml", "{name: app, version: 1.0.0, kind: render, scope: per-site}");
    files.write("app/templates/all.yaml", include_str!("component.yaml"));
    let spec = json!({"source": {"file": files.path().join("app")}, "grants": {"apply": [{"apiGroup": "*", "kind": "*"}]}});
    cluster.apply(&json!({"apiVersion": "plimsoll.dev/v1alpha1", "kind": "Module", "metadata": {"name": "app"}, "spec": spec}));
    cluster.await_condition("/apis/plimsoll.dev/v1alpha1/modules/app", "Ready", "Active");

    let writes = || {
        let is_lease = |event: &Value| event["objectRef"]["resource"] == "leases";
        cluster.operator_writes().iter().filter(|event| !is_lease(event)).count()
    };
    let (before, cpu, started) = (writes(), cpu_seconds(&process)?, Instant::now());
    for index in 0..count {
        let (metadata, spec) = (
            json!({"name": format!("site-{index}")}),
            json!({"components": {"app": {"enabled": true}}}),
        );
        cluster.apply(&json!({"apiVersion": "plimsoll.dev/v1alpha1", "kind": "Site", "metadata": metadata, "spec": spec}));
    }
    while ready(&cluster.get(SITES).success()) < count {
        if started.elapsed() > TIMEOUT {
            return Err("the Sites did not become ready".into());
        }
        sleep(started.elapsed() / 50);
    }
    let (took, cpu) = (started.elapsed().as_secs_f64(), cpu_seconds(&process)? - cpu);
    // The Event that says so follows the last condition.
    sleep(Duration::from_secs(2));
    let converged = writes();
    let idle_writes = idle.then(|| {
        sleep(IDLE);
        (writes() - converged).to_string()
    });
    let (requests, memory) = (converged - before, operator.memory("VmHWM").round());
    println!(
        "{count:5}  {took:6.1} s  {cpu:10.2} s  {requests:14}  {memory:7} MiB  {:>20}",
        idle_writes.as_deref().unwrap_or("-")
    );
    Ok([took, cpu, requests as f64])
}

fn ready(list: &Value) -> usize {
    let sites = list["items"].as_array().into_iter().flatten();
    let conditions = sites.filter_map(|site| site["status"]["conditions"].as_array()).flatten();
    conditions.filter(|it| it["type"] == "AppReady" && it["reason"] == "Reconciled").count()
}

fn cpu_seconds(process: &Path) -> Outcome<f64> {
    let stat = fs::read_to_string(process.join("stat"))?;
    // User and system time, in hundredths of a second, counted from after the program's name.
    let times = stat.rsplit(") ").next().unwrap_or_default().split(' ').skip(11).take(2);
    Ok(times.map(str::parse::<f64>).sum::<Result<f64, _>>()? / 100.0)
}
