//! The policies of Kyverno, Gatekeeper and conftest, and lookups.

#![expect(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

#[path = "../common/mod.rs"]
#[expect(dead_code, reason = "other tests use the rest")]
mod common;
mod conftest;
mod gatekeeper;
mod kyverno;
mod lookups;

use plimsoll_admission::MixedAdmission;
use plimsoll_sdk::{
    Diagnostic,
    admission::{Admitter, Description},
};
use serde_json::{Value, json};

type Module = MixedAdmission<true>;

fn try_load(
    files: &[(&str, &str)],
    settings: Value,
) -> Result<(Module, Description), Vec<Diagnostic>> {
    Module::load(files.iter().copied().collect(), settings)
}

fn load(text: &str) -> (Module, Description) {
    try_load(&[("a.yaml", text)], json!({})).unwrap_or_else(|errors| panic!("{errors:?}"))
}

/// The errors of a load, or else its warnings.
fn diagnostics(files: &[(&str, &str)]) -> String {
    let found = try_load(files, json!({})).map_or_else(|errors| errors, |it| it.1.warnings);
    Vec::from_iter(found.iter().map(ToString::to_string)).join("\n")
}

fn object(text: &str) -> Value {
    common::documents(text).remove(0)
}

fn pod() -> Value {
    object(
        "{apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop, labels: {app: web}}, spec: {containers: [{name: a, image: nginx}]}}",
    )
}

/// The action and message of each violation.
fn verdict(module: &Module, request: &Value, cluster: &[Value]) -> Vec<String> {
    let violations = common::admit(module, request, cluster).0.violations;
    violations.iter().map(|it| format!("{} {}", it.action.as_str(), it.message)).collect()
}

/// [`verdict`] on the creation of [`pod`], in an empty cluster.
fn on_pod(text: &str) -> Vec<String> {
    verdict(&load(text).0, &common::create(&pod()), &[])
}

fn at(point: &str, mut request: Value) -> Value {
    request["enforcementPoint"] = point.into();
    request
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in: {text}");
}
