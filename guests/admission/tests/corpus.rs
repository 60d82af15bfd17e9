//! Third-party policies and Pods, with the verdicts that Kubernetes gave them.

#![cfg(test)]

mod common;

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use common::{admit, create, documents, try_load};
use serde_json::{Value, json};

fn entries(folder: &str) -> Vec<PathBuf> {
    let folder = Path::new(&env::var("PLIMSOLL_CORPUS").unwrap()).join(folder);
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[test]
#[ignore = "needs PLIMSOLL_CORPUS"]
fn every_case_gets_its_recorded_verdict_and_message() {
    let mut count = 0;
    for folder in entries("admission").into_iter().filter(|path| path.is_dir()) {
        let read = |name| fs::read_to_string(folder.join(name));
        let (module, description) =
            try_load(&[("policy.yaml", &read("policy.yaml").unwrap())], json!({})).unwrap();
        // The API server took each of these, and none misspells a field.
        for warning in description.warnings {
            assert!(warning.message.contains("kubectl debug"), "{}: {warning}", folder.display());
        }
        let cluster = documents(read("facts.yaml").unwrap_or_default());
        let objects = documents(read("served.yaml").unwrap());
        let expected: Vec<Value> = serde_json::from_str(&read("expected.json").unwrap()).unwrap();
        assert_eq!(objects.len(), expected.len());
        for (index, (object, expected)) in objects.iter().zip(expected).enumerate() {
            let (answer, _) = admit(&module, &create(object), &cluster);
            let message = answer.violations.first().map(|violation| violation.message.as_str());
            let expected = (expected["allowed"] == true, expected["message"].as_str());
            assert_eq!((answer.allowed, message), expected, "{} object {index}", folder.display());
            count += 1;
        }
    }
    assert!(count > 300, "only {count} cases were found");
}

#[test]
#[ignore = "needs PLIMSOLL_CORPUS"]
fn pod_security_agrees_with_the_fixtures_of_kubernetes() {
    let policies = include_str!("../../../policies/pod-security/policies.yaml");
    let mut count = 0;
    for level in ["baseline", "restricted"] {
        let (module, _) =
            try_load(&[("policies.yaml", policies)], json!({"level": level})).unwrap();
        for (verdict, allowed) in [("pass", true), ("fail", false)] {
            for file in entries(&format!("pod-security/{level}/{verdict}")) {
                let (answer, _) =
                    admit(&module, &create(&documents(fs::read(&file).unwrap())[0]), &[]);
                assert_eq!(answer.allowed, allowed, "{}: {answer:?}", file.display());
                for violation in answer.violations {
                    assert!(
                        !violation.message.contains("expression"),
                        "{}: {violation:?}",
                        file.display()
                    );
                }
                count += 1;
            }
        }
    }
    assert!(count > 100, "only {count} fixtures were found");
}
