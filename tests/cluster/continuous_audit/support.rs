//! Objects and policies for audits.

use plimsoll_harness::{Server, await_value};
use serde_json::{Value, json};

use crate::support::{Stage, policy, rule};

pub(super) const OFTEN: &str = "--audit-interval=1s";
/// Only a change of a module starts an audit.
pub(super) const SELDOM: &str = "--audit-interval=1h";

/// Defines a kind whose objects no other test has.
pub(super) fn define(stage: &Stage, kind: &str) {
    stage.define(kind, json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true}));
}

pub(super) fn object(kind: &str, namespace: &str, name: &str, spec: Value) -> Value {
    let metadata = json!({"namespace": namespace, "name": name});
    json!({"apiVersion": "tests.example/v1", "kind": kind, "metadata": metadata, "spec": spec})
}

/// The policy `no-WORD`, which refuses objects of `resources` that have the label `word`.
pub(super) fn forbid_label(word: &str, resources: &[&str]) -> Value {
    let rules: Vec<_> = resources.iter().map(|resource| rule("*", resource, "CREATE")).collect();
    let expression =
        format!("!has(object.metadata.labels) || !('{word}' in object.metadata.labels)");
    policy(&format!("no-{word}"), &rules, &expression, &format!("it is {word}"))
}

pub(super) fn labelled(mut object: Value, word: &str) -> Value {
    object["metadata"]["labels"][word] = "yes".into();
    object
}

/// Waits until an audit that began after this call has been published.
#[track_caller]
pub(super) fn await_another_audit(operator: &Server) {
    let runs = || operator.metric("plimsoll_audit_runs_total", &[]);
    // One may be running, and each is counted before it is published.
    let enough = runs() + 3.0;
    await_value("more audits", runs, |runs| *runs >= enough);
}

/// How many of the operator's writes were for `resource`.
pub(super) fn writes(stage: &Stage, resource: &str) -> usize {
    stage.operator_writes().iter().filter(|it| it["objectRef"]["resource"] == resource).count()
}
