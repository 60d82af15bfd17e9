//! `./dev bench overload [SECONDS]`: the webhook at saturation, beyond it, and beside a runaway.

use std::{env, error::Error, process::Command, thread, time::Duration};

use plimsoll_harness::{Load, Scratch, Served, Server};
use serde_json::json;

/// The soak is measured in this many parts.
const PARTS: u32 = 20;
const ALLOWED: &str = "\"allowed\":true";
const SHED: &str = "too many requests waiting";

fn policy(resource: &str, expression: &str) -> String {
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": [resource]});
    let spec = json!({"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": expression}]});
    json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingAdmissionPolicy", "metadata": {"name": resource}, "spec": spec}).to_string()
}

fn review(resource: &str) -> String {
    let data: serde_json::Map<_, _> =
        (0..100).map(|n| (format!("key-{n}"), json!("some value"))).collect();
    let resource = json!({"group": "", "version": "v1", "resource": resource});
    let request = json!({"uid": "1", "operation": "CREATE", "namespace": "shop", "resource": resource, "object": {"data": data}});
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request})
        .to_string()
}

/// `depth` loops within each other, over a review's hundred keys.
fn loops(depth: usize) -> String {
    (0..depth).fold("k0 != ''".into(), |inner, n| format!("object.data.all(k{n}, {inner})"))
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = env::args().skip(1);
    let plimsoll = arguments.next().ok_or("usage: bench-overload PLIMSOLL [SECONDS]")?;
    let soak = Duration::from_secs(arguments.next().map_or(Ok(600), |it| it.parse())?);
    let folder = Scratch::default();
    let modules = [("configmaps", 1), ("services", 3), ("secrets", 6)].map(|(resource, depth)| {
        format!(
            "--module={}",
            folder.write(&format!("{resource}.yaml"), policy(resource, &loops(depth))).display()
        )
    });
    let flags = [&modules[0], &modules[1], &modules[2], "--log-level=error"];
    let server = Server::serve(Command::new(plimsoll), &flags);
    let load = |resource, connections, duration| {
        Load {
            address: server.address,
            path: "/validate",
            bodies: &[review(resource)],
            connections,
            duration,
        }
        .run()
    };
    let all_allowed =
        |served: Served| match served.responses.keys().find(|it| !it.1.contains(ALLOWED)) {
            None => Ok(served),
            Some((_, other)) => Err(format!("a request that should pass got {other}")),
        };
    let seconds = Duration::from_secs;
    println!("| Work | Result |\n|---|---|");

    let (mut sizes, mut answered) = (Vec::new(), 0);
    for part in 1..=PARTS {
        answered += all_allowed(load("configmaps", 64, soak / PARTS))?.times("").len();
        sizes.push(server.memory("VmRSS"));
        eprintln!("saturating: {part} of {PARTS}");
    }
    let (first, last, most) =
        (sizes[0], sizes[sizes.len() - 1], sizes.iter().copied().fold(0.0, f64::max));
    println!(
        "| {} s at saturation, 64 connections | {answered} answers and no fault; {first:.1} MiB after {} s, {last:.1} at the end, {most:.1} at most |",
        soak.as_secs(),
        (soak / PARTS).as_secs()
    );

    let normal = all_allowed(load("configmaps", 16, seconds(10)))?;
    let (beside, runaway) = thread::scope(|scope| {
        let runaway = scope.spawn(|| load("secrets", 16, seconds(10)));
        (load("configmaps", 16, seconds(10)), runaway.join())
    });
    let (beside, runaway) = (all_allowed(beside)?, runaway.map_err(|_| "the load broke")?);
    if !runaway.times(ALLOWED).is_empty() || runaway.times("ran out of").is_empty() {
        return Err("the runaway did not run away".into());
    }
    let (before, after) = (normal.p99(""), beside.p99(""));
    println!(
        "| Beside a module that never ends, 16 connections each | p99 {after:.1?}, against {before:.1?} alone: {:.2} times; {:.2} of the rate |",
        after.div_duration_f64(before),
        beside.rate() / normal.rate()
    );

    // As many connections as the module has slots, so that none waits.
    let unhurried = all_allowed(load("services", 4, seconds(10)))?;
    for connections in [500, 2000] {
        let flood = load("services", connections, seconds(10));
        let (shed, allowed) = (flood.times(SHED), flood.times(ALLOWED));
        let median = shed.get(shed.len() / 2).ok_or("nothing was shed")?;
        println!(
            "| {connections} connections to a slow module | {} answered, {:.2} of its rate with 4 connections, p99 {:.1?}; {} shed, median {median:.1?}, p99 {:.1?}; peak {:.0} MiB |",
            allowed.len(),
            allowed.len() as f64 / flood.took.as_secs_f64() / unhurried.rate(),
            flood.p99(ALLOWED),
            shed.len(),
            flood.p99(SHED),
            server.memory("VmHWM")
        );
    }
    Ok(())
}
