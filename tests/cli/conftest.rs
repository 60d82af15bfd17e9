//! `check` against the real conftest, on the policies in `tests/policies/conftest`.

use std::{collections::BTreeSet, process::Command};

use fastrand::Rng;
use plimsoll_harness::seeded;
use serde_json::{Value, json};

use crate::shell::*;

fn one_of(random: &mut Rng, choices: Value) -> Value {
    random.choice(choices.as_array().unwrap()).unwrap().clone()
}

fn without_nulls(mut value: Value) -> Value {
    value.as_object_mut().unwrap().retain(|_, field| !field.is_null());
    value
}

fn container(random: &mut Rng, name: &str) -> Value {
    let images = json!([
        "registry.example/app:1.2.3",
        "registry.example/a/b:1",
        "mirror.example/a/b:latest",
        "redis"
    ]);
    let contexts = json!([
        null, {}, {"privileged": true}, {"privileged": false, "runAsUser": 0}, {"runAsUser": 7},
        {"capabilities": {"drop": ["ALL"]}}, {"capabilities": {"drop": []}}, {"capabilities": {}},
    ]);
    without_nulls(json!({
        "name": name,
        "image": one_of(random, images),
        "securityContext": one_of(random, contexts),
        "resources": one_of(random, json!([null, {"limits": {"memory": "700Mi"}}, {"limits": {"memory": "1.5G"}}])),
        "env": one_of(random, json!([null, [], [{"name": "A", "value": "1"}, {"name": "TOKEN"}]])),
    }))
}

fn workload(random: &mut Rng, index: usize) -> Value {
    let containers = Vec::from_iter(
        ["a", "b", "c"][..random.usize(1..4)].iter().map(|it| container(random, it)),
    );
    let init = random.bool().then(|| [container(random, "init")]);
    let pod = without_nulls(
        json!({"containers": containers, "initContainers": init, "restartPolicy": "Never"}),
    );
    let labels = json!([null, {"team": "a"}, {"team": "a", "app": "b", "trusted": "yes"}, {"trusted": "partly"}]);
    let (labels, namespace) =
        (one_of(random, labels), one_of(random, json!([null, "default", "shop"])));
    let metadata = without_nulls(
        json!({"name": format!("w{index}"), "namespace": namespace, "labels": labels}),
    );
    let job = json!({"template": {"spec": pod}});
    let (api_version, kind, spec) = match random.u8(..3) {
        0 => ("v1", "Pod", pod),
        1 => ("batch/v1", "Job", job),
        _ => ("batch/v1", "CronJob", json!({"schedule": "@daily", "jobTemplate": {"spec": job}})),
    };
    json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec})
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

#[test]
fn check_gives_the_failures_and_warnings_of_conftest() {
    let mut random = Rng::with_seed(seeded::seed());
    let objects = (0..seeded::cases(300) as usize)
        .map(|index| format!("---\n{}\n", workload(&mut random, index)));
    let shell = Shell::with(&[("objects.yaml", &String::from_iter(objects))]);
    let source = repository("tests/policies/conftest");

    let mut conftest = Command::new("conftest");
    conftest
        .current_dir(&source)
        .args(["test", "--data=data", "--output=json"])
        .arg(shell.path("objects.yaml"));
    let report = Ran::of(conftest.output().expect("`conftest` is not on the PATH")).exits(1).json();
    let mut theirs = BTreeSet::new();
    for (list, action) in [("failures", "deny"), ("warnings", "warn")] {
        for found in items(&report).flat_map(|file| items(&file[list])) {
            let rule = found["metadata"]["query"].as_str().unwrap().trim_start_matches("data.");
            theirs.insert(format!("{action} {rule} {}", found["msg"].as_str().unwrap()));
        }
    }

    let report =
        shell.run(&format!("check -m {source} --no-defaults -o json objects.yaml")).exits(1).json();
    let violations = items(&report["results"]).flat_map(|result| items(&result["violations"]));
    let line =
        |it: &Value| ["action", "policy", "message"].map(|key| it[key].as_str().unwrap()).join(" ");
    let ours = BTreeSet::from_iter(violations.map(line));
    assert_eq!(Vec::from_iter(ours.symmetric_difference(&theirs)), [""; 0]);
    let rules = BTreeSet::from_iter(ours.iter().map(|line| line.split(' ').nth(1)));
    assert_eq!(rules.len(), 9, "some rule never fires: {rules:?}");
}

#[test]
fn rego_in_any_encoding_and_either_version_is_a_module() {
    let rule = "package main\r\n\r\ndeny[msg] {\r\n  input.kind == \"Pod\"\r\n  msg := \"größer\"\r\n}\r\n";
    let shell = Shell::with(&[("pod.yaml", &pod("web", "1"))]);
    let utf16 = Vec::from_iter(format!("\u{feff}{rule}").encode_utf16().flat_map(u16::to_le_bytes));
    for bytes in [rule.into(), format!("\u{feff}{rule}").into_bytes(), utf16] {
        shell.write("policy/rule.rego", bytes);
        for module in ["policy", "policy/rule.rego"] {
            shell.run(&format!("check -m {module} pod.yaml")).exits(1).prints("größer");
        }
    }
}

#[test]
fn a_rule_that_runs_out_of_fuel_is_never_green() {
    let rule = "package main\ndeny contains \"x\" if { some a in numbers.range(1, 9999); some b in numbers.range(1, 9999); a == -b }";
    let module = "{apiVersion: plimsoll.dev/v1alpha1, kind: Module, metadata: {name: slow}, spec: {source: {file: policy}, limits: {fuel: 10000000}}}";
    let shell = Shell::with(&[
        ("policy/slow.rego", rule),
        ("slow.yaml", module),
        ("pod.yaml", &pod("web", "1")),
    ]);
    shell.run("check -m slow.yaml pod.yaml").exits(2).says("ran out of fuel");
}
