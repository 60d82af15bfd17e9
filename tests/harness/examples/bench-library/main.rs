//! `./dev bench library FILE...`: the time that a library of policies adds to a request, as a
//! Module and as the API server's own ValidatingAdmissionPolicies.
//!
//! One API server has both, each in a namespace of its own, and neither in a third.

mod deployments;

use std::{
    collections::BTreeSet,
    env,
    error::Error,
    fs, path,
    process::Command,
    time::{Duration, Instant},
};

use plimsoll_harness::{ControlPlane, Scratch, Server, await_value};
use serde_json::{Value, json};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

const USAGE: &str = "usage: bench-library PLIMSOLL FILE...";
const NAMESPACES: [&str; 3] = ["unchecked", "module", "built-in"];
const WARM_UP: usize = 50;
const REQUESTS: usize = 500;

fn main() -> Result {
    let mut arguments = env::args().skip(1);
    let plimsoll = path::absolute(arguments.next().ok_or(USAGE)?)?;
    let policies = read_policies(arguments)?;
    let (plane, folder) = (ControlPlane::start(), Scratch::default());
    NAMESPACES.into_iter().for_each(|name| plane.namespace(name));
    let mut command = Command::new(plimsoll);
    command.env("PLIMSOLL_CACHE_DIR", folder.path());
    let exempt = ["--exempt-namespace=unchecked", "--exempt-namespace=built-in"];
    let operator = Server::operator(command, &plane, &exempt).ready();
    policies.iter().for_each(|policy| drop(plane.apply(policy)));

    println!("| Work | No policy | Plimsoll adds | Built in adds | Ratio |\n|---|---|---|---|---|");
    for action in ["Deny", "Warn"] {
        eprintln!("measuring {} policies with the action {action}", policies.len());
        bind(&plane, &folder, &policies, action);
        await_value("equal verdicts", || disagreements(&plane, action), Vec::is_empty);
        let names =
            ["plimsoll_admission_requests_total", "plimsoll_admission_duration_seconds_sum"];
        let before = names.map(|name| operator.metric(name, &[]));
        let [none, ours, theirs] = medians(&plane)?.map(|it| it.as_secs_f64() * 1000.0);
        let [calls, seconds] = [0, 1]
            .map(|at| (operator.metric(names[at], &[]) - before[at]) / (WARM_UP + REQUESTS) as f64);
        let (ours, theirs) = (ours - none, theirs - none);
        println!(
            "| {} policies, `{action}` | {none:.2} ms | {ours:.2} ms; webhook calls: {calls:.0}, with a mean of {:.2} ms in the operator | {theirs:.2} ms | {:.1} times as fast |",
            policies.len(),
            seconds * 1000.0,
            theirs / ours
        );
    }
    Ok(())
}

/// The policies in `files` that take no parameters.
fn read_policies(files: impl Iterator<Item = String>) -> Result<Vec<Value>> {
    let mut policies = Vec::new();
    for file in files {
        let bytes = fs::read(&file).map_err(|error| format!("{file}: {error}"))?;
        policies.extend(plimsoll_yaml::read_all(&bytes)?.into_iter().map(|it| it.value));
    }
    policies.retain(|it| it["kind"] == "ValidatingAdmissionPolicy");
    let all = policies.len();
    policies.retain(|it| it["spec"]["paramKind"].is_null());
    eprintln!("left out {} policies that take parameters", all - policies.len());
    if policies.is_empty() { Err(USAGE.into()) } else { Ok(policies) }
}

/// Gives every policy the action `action`, on both sides.
fn bind(plane: &ControlPlane, folder: &Scratch, policies: &[Value], action: &str) {
    let binding = |policy: &Value| {
        json!({
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": "ValidatingAdmissionPolicyBinding",
            "metadata": {"name": policy["metadata"]["name"]},
            "spec": {"policyName": policy["metadata"]["name"], "validationActions": [action]},
        })
    };
    let mut source = String::new();
    for policy in policies {
        let mut binding = binding(policy);
        source += &format!("---\n{policy}\n---\n{binding}\n");
        let labels = json!({"kubernetes.io/metadata.name": "built-in"});
        binding["spec"]["matchResources"] = json!({"namespaceSelector": {"matchLabels": labels}});
        plane.apply(&binding);
    }
    let module = plane.apply(&json!({
        "apiVersion": "plimsoll.dev/v1alpha1",
        "kind": "Module",
        "metadata": {"name": "library"},
        "spec": {"source": {"file": folder.write(&format!("{action}.yaml"), source)}},
    }));
    plane.await_condition(&plane.path(&module), "Ready", "Active");
    // The webhooks of the version before stay for a few seconds.
    let path = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/library.modules.plimsoll.dev";
    let failure_policy = if action == "Deny" { "Fail" } else { "Ignore" };
    plane.await_object(path, |found| {
        let mut webhooks = found["webhooks"].as_array().into_iter().flatten();
        action == "Deny" || webhooks.all(|it| it["failurePolicy"] == failure_policy)
    });
}

/// The Deployments about which the two sides differ, or say nothing.
fn disagreements(plane: &ControlPlane, action: &str) -> Vec<String> {
    let (mut found, mut has_objected) = (Vec::new(), false);
    for (name, mut deployment) in deployments::variants() {
        let [ours, theirs] = ["module", "built-in"].map(|namespace| {
            deployment["metadata"]["namespace"] = namespace.into();
            plane.dry_run(&deployment)
        });
        // A message follows the policy's name, which each side writes in its own way.
        let messages = |warnings: &[String], after: &str| {
            BTreeSet::from_iter(
                warnings.iter().filter_map(|it| Some(it.split_once(after)?.1.to_owned())),
            )
        };
        let agrees = match (ours.refusal(), theirs.refusal()) {
            // The API server reports one violation, and Plimsoll all of them.
            (Some(all), Some(one)) => {
                action == "Deny"
                    && one.split_once("denied request: ").is_some_and(|it| all.contains(it.1))
            }
            (None, None) => messages(&ours.warnings, ": ") == messages(&theirs.warnings, "': "),
            _ => false,
        };
        has_objected |= theirs.refusal().is_some() || !theirs.warnings.is_empty();
        if !agrees {
            let [ours, theirs] = [ours, theirs].map(|it| (it.refusal(), it.warnings));
            found.push(format!("{name}: {ours:?}, but built in: {theirs:?}"));
        }
    }
    found.extend((!has_objected).then(|| "no policy objects to any Deployment".into()));
    found
}

/// The median time of a dry run in each namespace. They take turns, so that all meet the same load.
fn medians(plane: &ControlPlane) -> Result<[Duration; 3]> {
    let (mut deployment, mut times) = (deployments::compliant(), NAMESPACES.map(|_| Vec::new()));
    for round in 0..WARM_UP + REQUESTS {
        // Each request leaves garbage for the next to collect, so the order varies too.
        for side in [[0, 1, 2], [0, 2, 1]][round % 2] {
            deployment["metadata"]["namespace"] = NAMESPACES[side].into();
            let started = Instant::now();
            let reply = plane.dry_run(&deployment);
            times[side].extend((round >= WARM_UP).then(|| started.elapsed()));
            if let Some(refusal) = reply.refusal() {
                return Err(format!("the benchmark's Deployment must be allowed: {refusal}").into());
            }
        }
    }
    Ok(times.map(|mut all| *all.select_nth_unstable(REQUESTS / 2).1))
}
