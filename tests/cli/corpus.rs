//! Verdicts recorded from a real API server, for policies that others wrote.

use std::fs;

use plimsoll_harness::without_allocations;
use serde_json::{Value, json};

use crate::shell::{Shell, corpus};

#[test]
#[ignore = "needs PLIMSOLL_CORPUS"]
fn an_outside_library_gets_its_recorded_verdicts_messages_and_defaults() {
    let (shell, mut checked) = (Shell::with(&[]), 0);
    for folder in fs::read_dir(corpus("admission")).unwrap().map(|entry| entry.unwrap().path()) {
        let Ok(expected) = fs::read(folder.join("expected.json")) else { continue };
        let expected: Vec<Value> = serde_json::from_slice(&expected).unwrap();
        let [policy, facts, objects] = ["policy.yaml", "facts.yaml", "objects.yaml"]
            .map(|name| folder.join(name).display().to_string());
        let mut arguments =
            vec!["check", "-o", "json", "--show-mutations", "-m", &policy, &objects];
        if fs::exists(&facts).unwrap() {
            arguments.extend(["--facts", &facts]);
        }
        let denies = expected.iter().any(|verdict| verdict["allowed"] == false);
        let results = shell.pipe(&arguments, b"").exits(denies.into()).json();
        let verdict = |result: &Value| match result["allowed"].as_bool().unwrap() {
            true => json!({"allowed": true}),
            false => json!({"allowed": false, "message": result["violations"][0]["message"]}),
        };
        let found: Vec<_> = results["results"].as_array().unwrap().iter().map(verdict).collect();
        assert_eq!(found, expected, "{}", folder.display());
        let served =
            plimsoll_yaml::read_all(&fs::read(folder.join("served.yaml")).unwrap()).unwrap();
        assert_eq!(served.len(), found.len());
        for (served, result) in served.into_iter().zip(results["results"].as_array().unwrap()) {
            let [mut served, ours] =
                [served.value, result["object"].clone()].map(without_allocations);
            if served["kind"] == "Secret" {
                let data = served.get_mut("data").and_then(Value::as_object_mut);
                data.into_iter().flatten().for_each(|(_, value)| *value = "(hidden)".into());
            }
            assert_eq!(
                json!(json_patch::diff(&served, &ours)),
                json!([]),
                "{objects}:{}",
                result["line"]
            );
        }
        checked += found.len();
    }
    assert!(checked > 0);
}

#[test]
#[ignore = "needs PLIMSOLL_CORPUS"]
fn pod_security_gets_every_fixture_right_with_the_servers_defaults() {
    for level in ["baseline", "restricted"] {
        for (verdict, allowed) in [("pass", true), ("fail", false)] {
            let folder = corpus(&format!("pod-security/{level}/{verdict}"));
            let (setting, path) = (format!("level={level}"), folder.display().to_string());
            let arguments =
                ["check", "-m", "builtin:pod-security", "--set", &setting, "-o", "json", &path];
            // Some fixtures have names that the API server refuses, so only the module counts.
            let violations = Shell::with(&[]).pipe(&arguments, b"").column("violations");
            let passes = |found: &Value| {
                found.as_array().unwrap().iter().all(|it| it["module"] == "kubernetes")
            };
            let verdicts: Vec<_> = violations.as_array().unwrap().iter().map(passes).collect();
            assert_eq!(verdicts, vec![allowed; fs::read_dir(folder).unwrap().count()]);
        }
    }
}

/// The guests' own tests run these expressions natively; this test runs them in the sandbox.
#[test]
#[ignore = "needs PLIMSOLL_CORPUS"]
fn every_expression_has_its_recorded_outcome() {
    let read = |name| fs::read_to_string(corpus(name)).unwrap();
    let lines = read("cel/cel-spec.jsonl") + &read("cel/kubernetes.jsonl");
    let cases: Vec<Value> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let policy = |(index, case): (usize, &Value)| {
        let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["configmaps"]});
        let validation = json!({"expression": case["expression"], "message": "false"});
        let spec =
            json!({"matchConstraints": {"resourceRules": [rule]}, "validations": [validation]});
        let (api_version, kind) = ("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy");
        json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": format!("p{index}")}, "spec": spec})
            .to_string()
    };
    let shell = Shell::with(&[(
        "object.yaml",
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {app.kubernetes.io/name: web}}, data: {'n': '3'}}",
    )]);
    let (refused, accepted): (Vec<_>, Vec<_>) =
        cases.iter().enumerate().partition(|(_, case)| case["outcome"] == "refused");
    for case in refused {
        shell.write("refused.json", policy(case));
        shell.run("check -m refused.json object.yaml").exits(2).says("--> refused.json:1:");
    }
    shell.write(
        "accepted.json",
        accepted.iter().copied().map(policy).collect::<Vec<_>>().join("\n"),
    );
    let violations =
        &shell.run("check -m accepted.json -o json object.yaml").exits(1).column("violations")[0];
    for (index, case) in accepted {
        let violation =
            violations.as_array().unwrap().iter().find(|v| v["policy"] == format!("p{index}"));
        let outcome =
            violation.map_or("true", |v| if v["message"] == "false" { "false" } else { "error" });
        assert_eq!(outcome, case["outcome"], "{}", case["expression"]);
    }
}
