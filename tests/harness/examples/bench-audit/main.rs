//! `./dev bench audit [COUNT]`: the webhook's latency under a steady load, without an audit and
//! during an audit of 20,000 Pods. The Pods and the rules are those of `bench peers`.

#[path = "../bench-peers/workload.rs"]
#[expect(dead_code, reason = "only its Pods are needed here")]
mod workload;

use std::{
    env,
    error::Error,
    path::{self, Path},
    process::Command,
    thread,
    time::{Duration, Instant},
};

use plimsoll_harness::{Client, ControlPlane, Scratch, Server, WebhookClient, await_value};
use serde_json::{Value, json};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

/// Clients that store the Pods side by side.
const WRITERS: usize = 16;
/// The time between two requests of the load.
const PERIOD: Duration = Duration::from_millis(5);
/// One in this many requests goes through the API server, as a dry run.
const THROUGH_SERVER: usize = 5;
const WITHOUT_AUDIT: Duration = Duration::from_secs(10);
/// The load ends after this time even if the audit has not, as with a debug binary.
const LONGEST_AUDIT: Duration = Duration::from_secs(180);
const REGISTRATION: &str = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/rules.modules.plimsoll.dev";
const MODULE: &str = "/apis/plimsoll.dev/v1alpha1/modules/rules";

fn main() -> Outcome {
    let mut arguments = env::args().skip(1);
    let plimsoll = path::absolute(arguments.next().ok_or("usage: bench-audit PLIMSOLL [COUNT]")?)?;
    let count = arguments.next().map_or(Ok(20_000), |it| it.parse())?;
    let (plane, cache) = (ControlPlane::start(), Scratch::default());
    let operator = |flag: &str| {
        let mut command = Command::new(&plimsoll);
        command.env("PLIMSOLL_CACHE_DIR", cache.path());
        Server::operator(command, &plane, &[flag]).ready()
    };
    plane.namespace("shop");
    store(&plane, count);

    // The first operator compiles the guest, so that neither measured one has that in its memory.
    let first = operator("--audit-interval=off");
    let rules = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/bench-peers/rules.yaml");
    plane.apply(&json!({
        "apiVersion": "plimsoll.dev/v1alpha1",
        "kind": "Module",
        "metadata": {"name": "rules"},
        "spec": {"source": {"file": rules}},
    }));
    plane.await_condition(MODULE, "Ready", "Active");
    first.stop();

    let idle = operator("--audit-interval=off");
    let normal = load(&plane, &idle, count, WITHOUT_AUDIT)?;
    let normal_memory = idle.memory("VmHWM");
    idle.stop();

    // A new leader begins an audit after two seconds, which the load spends on warming up.
    let auditing = operator("--audit-interval=1h");
    let during = load(&plane, &auditing, count, LONGEST_AUDIT)?;
    println!("| Measure | Without an audit | During the audit | Ratio |\n|---|---|---|---|");
    for (index, way) in ["the webhook", "a dry run through the API server"].iter().enumerate() {
        for percent in [50, 99] {
            let [before, after] =
                [&normal[index], &during[index]].map(|it| it[it.len() * percent / 100]);
            let ratio = after.div_duration_f64(before);
            println!("| p{percent} of {way} | {before:.2?} | {after:.2?} | {ratio:.2} |");
        }
    }
    let memory = auditing.memory("VmHWM");
    println!(
        "| The operator's peak memory | {normal_memory:.0} MiB | {memory:.0} MiB | {:.2} |",
        memory / normal_memory
    );
    if !has_audited(&auditing) {
        println!("\nThe audit had not finished after {LONGEST_AUDIT:?}.");
        return Ok(());
    }
    let module = plane.await_object(MODULE, |it| it["status"]["audit"].is_object());
    let (audit, took) =
        (&module["status"]["audit"], auditing.metric("plimsoll_audit_duration_seconds", &[]));
    if audit["objects"] != count || audit["violatingObjects"] != count.div_ceil(10) {
        return Err(format!("the audit's counts are wrong: {audit}").into());
    }
    println!(
        "\nThe audit took {took:.1} s, and found {}.",
        audit["message"].as_str().unwrap_or_default()
    );
    Ok(())
}

fn pod(index: usize) -> Value {
    let review = workload::review(index).parse::<Value>();
    review.map(|mut it| it["request"]["object"].take()).unwrap_or_default()
}

fn store(client: &Client, count: usize) {
    let started = Instant::now();
    thread::scope(|scope| {
        for first in 0..WRITERS {
            scope.spawn(move || {
                for index in (first..count).step_by(WRITERS) {
                    let reply = client.create(&pod(index));
                    assert!(reply.is_success(), "{reply:?}");
                }
            });
        }
    });
    eprintln!("stored {count} Pods in {:.0?}", started.elapsed());
}

fn has_audited(operator: &Server) -> bool {
    operator.metric("plimsoll_audit_runs_total", &[]) > 0.0
}

/// Sends requests for `limit`, or until an audit has finished. Returns the sorted times of those
/// that went straight to the webhook, and of those that went through the API server.
fn load(
    plane: &ControlPlane,
    operator: &Server,
    count: usize,
    limit: Duration,
) -> Outcome<[Vec<Duration>; 2]> {
    const WARM_UP: Duration = Duration::from_secs(2);
    const REQUESTS_PER_LOOK: usize = 100;
    let address = operator.address.to_string();
    let registration = plane.await_object(REGISTRATION, |it| it.to_string().contains(&address));
    let mut webhook = WebhookClient::connect(&registration["webhooks"][0]);
    // The first of these Pods breaks a rule, and the second none. Neither is stored.
    let [denied, allowed] = [0, 1].map(|offset| count.next_multiple_of(10) + offset);
    let refusal = || plane.dry_run(&pod(denied)).refusal().unwrap_or_default();
    await_value("the webhook", refusal, |it| it.contains("denied the request"));

    let (review, pod) = (workload::review(allowed), pod(allowed));
    let (mut times, started) = ([Vec::new(), Vec::new()], Instant::now());
    for index in 0.. {
        let is_look = index % REQUESTS_PER_LOOK == 0;
        if started.elapsed() > WARM_UP + limit || (is_look && has_audited(operator)) {
            break;
        }
        let (sent, is_through_server) = (Instant::now(), index % THROUGH_SERVER == 0);
        let is_allowed = match is_through_server {
            true => plane.dry_run(&pod).is_success(),
            false => webhook.call(&review).contains("\"allowed\":true"),
        };
        let took = sent.elapsed();
        if !is_allowed {
            return Err("a request of the load was refused".into());
        }
        times[usize::from(is_through_server)].extend((sent > started + WARM_UP).then_some(took));
        thread::sleep(PERIOD.saturating_sub(took));
    }
    times.iter_mut().for_each(|it| it.sort_unstable());
    if times[1].is_empty() {
        return Err("the audit was too short to measure; store more Pods".into());
    }
    Ok(times)
}
