//! Puts one request to the API server and to the offline one, and compares the answers.

use std::collections::{BTreeMap, BTreeSet};

use plimsoll_defaults::tree::{items, text};
use plimsoll_harness::{Client, eventually, http::Reply};
use plimsoll_manifests::{Cause, Change, Cluster, FieldError, KubernetesVersion, Object, Server};
use serde_json::Value;

/// A creation, or an update if there is an old object.
pub(super) struct Case {
    pub(super) object: Value,
    pub(super) old: Option<Value>,
    /// The URL of the object's collection.
    pub(super) collection: String,
    pub(super) changed: String,
}

impl Case {
    fn ask(&self, client: &Client) -> Reply {
        let (collection, query) = (&self.collection, "dryRun=All&fieldValidation=Strict");
        let (method, path) = match self.old.as_ref().map(|old| text(&old["metadata"]["name"])) {
            Some(name) => ("PUT", format!("{collection}/{name}?{query}")),
            None => ("POST", format!("{collection}?{query}")),
        };
        // The server panics, and drops the connection, on some CRDs that it would refuse.
        let dropped = || Reply { code: 500, text: "{}".into(), warnings: Vec::new() };
        let mut object = self.object.clone();
        // The server's controllers may write a CRD's status after the old object was read.
        eventually("an update without a conflict", || {
            let reply = client.attempt(method, &path, &object).unwrap_or_else(dropped);
            if reply.code != 409 || self.old.is_none() {
                return Ok(reply);
            }
            let stored = client.get(&path).success();
            object["metadata"]["resourceVersion"] = stored["metadata"]["resourceVersion"].clone();
            Err(reply)
        })
    }

    /// The errors, or the message for an object that cannot be decoded.
    fn check(&self, server: &Server<'_>) -> Result<Vec<FieldError>, String> {
        let old = self.old.as_ref().map(manifest).transpose()?;
        let operation = if old.is_some() { "UPDATE" } else { "CREATE" };
        let change = Change { operation, old: old.as_ref(), ..Change::create("default") };
        let admission = server.receive(&manifest(&self.object)?, change);
        Ok(admission.map_err(|rejection| rejection.to_string())?.finish().errors)
    }
}

fn manifest(value: &Value) -> Result<Object, String> {
    Object::new("case.yaml".into(), 1, value)
}

/// Fails on any wrong refusal, and if more than `tolerated` cases are missed or get other fields.
pub(super) fn compare(client: &Client, definitions: &[Value], cases: &[Case], tolerated: usize) {
    let facts: Vec<_> = definitions.iter().map(|crd| manifest(crd).unwrap()).collect();
    let cluster = Cluster::new(&facts, &[]).unwrap();
    let server = Server::new(&cluster).validating(KubernetesVersion::default());
    let (mut counts, mut wrong) = (BTreeMap::<_, usize>::new(), Vec::new());
    for case in cases {
        let (reply, ours) = (case.ask(client), case.check(&server));
        let difference = match &ours {
            Ok(errors) if errors.is_empty() => (!reply.is_success()).then_some("missed"),
            _ if reply.is_success() => Some("wrongly refused"),
            Ok(errors) if !has_same_fields(&reply, errors) => Some("other fields"),
            _ => None,
        };
        let verdict = if reply.is_success() { "accepted" } else { "refused" };
        *counts.entry(difference.unwrap_or(verdict)).or_default() += 1;
        wrong.extend(difference.map(|difference| {
            let ours = ours.map(|errors| Vec::from_iter(errors.iter().map(ToString::to_string)));
            let (at, theirs) = (&case.changed, reply.refusal().unwrap_or_default());
            let (new, old) = (case.object.pointer(at), case.old.as_ref().map(|old| old.pointer(at)));
            let [new, old] = [new, old.flatten()].map(|it| it.map_or("nothing".into(), Value::to_string));
            format!("{difference}: {at} is {new:.300}, was {old:.100}\n  server: {theirs:.600}\n  ours: {ours:?}")
        }));
    }
    eprintln!("{counts:?}");
    let agrees = wrong.len() <= tolerated && !counts.contains_key("wrongly refused");
    assert!(agrees, "{}", wrong[..wrong.len().min(40)].join("\n"));
    assert!(
        ["accepted", "refused"].iter().all(|verdict| counts[verdict] * 10 > cases.len()),
        "one verdict is rare: {counts:?}"
    );
    let assumptions = server.assumptions();
    assert!(assumptions.is_empty(), "{assumptions:?}");
}

/// The server stops at an unknown field, and names no field for a failure of `anyOf`, `oneOf`, `not`
/// or a rule of the root. For a CRD it adds errors that follow from the first.
fn has_same_fields(reply: &Reply, errors: &[FieldError]) -> bool {
    let status = reply.json();
    if reply.code != 422 {
        let message = text(&status["message"]);
        let mut unknown = errors.iter().filter(|error| error.cause == Cause::UnknownField);
        return !message.contains("strict decoding error")
            || unknown.any(|error| message.contains(&format!("unknown field \"{}\"", error.path)));
    }
    let causes = items(&status["details"]["causes"]).iter();
    let mut theirs: BTreeSet<_> =
        causes.map(|it| text(&it["field"]).replace("default.[", "default[")).collect();
    let has_unnamed = theirs.remove("<nil>");
    let ours: BTreeSet<_> = errors.iter().map(|error| error.path.clone()).collect();
    match status["details"]["kind"] == "CustomResourceDefinition" {
        // The server swaps the name and the namespace of a conversion's Service, and reports a rule
        // that does not compile at a default that the rule applies to.
        true if theirs.iter().any(|it| it.contains(".service.name")) => ours.len() == theirs.len(),
        true if reply.text.contains("rule compile error") => {
            ours.iter().all(|it| it.ends_with(".rule"))
        }
        true => ours.is_subset(&theirs),
        false => ours == theirs || has_unnamed && theirs.is_subset(&ours),
    }
}
