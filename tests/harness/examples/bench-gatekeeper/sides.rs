//! Some of the library's Constraints, as a source for Plimsoll and as a webhook in OPA.
//!
//! OPA gets less to do than in Gatekeeper: one prepared query for all templates, which is told
//! which Constraints match, and has their parameters as constants.

use std::collections::{BTreeMap, BTreeSet};

use plimsoll_harness::Scratch;
use serde_json::{Value, json};

use crate::{
    items,
    library::{Library, matches},
    text,
};

const WEBHOOK: &str = r#"package main

messages := [concat(": ", [it[0], it[1]]) | it := found[_]]

response = {"uid": input.request.uid, "allowed": true} { count(messages) == 0 }
else = {"uid": input.request.uid, "allowed": false, "status": {"message": concat("; ", messages)}}

review := {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}

found[nothing] { false; nothing := [] }
"#;

/// Writes `ours/`, `facts.yaml` and `theirs/`, and returns the body for each of `requests`.
pub(crate) fn write(
    folder: &Scratch,
    library: &Library,
    constraints: &[Value],
    requests: &[&Value],
) -> Vec<String> {
    let kinds = BTreeSet::from_iter(constraints.iter().map(|it| text(&it["kind"])));
    let templates = Vec::from_iter(kinds.iter().map(|kind| &library.templates[*kind]));
    folder.write("ours/all.yaml", documents(templates.iter().copied().chain(constraints)));
    folder.write("facts.yaml", documents(library.inventory.values()));

    kinds.iter().zip(templates).for_each(|(kind, template)| write_template(folder, kind, template));
    let mut data = json!({"inventory": {}});
    for (path, object) in &library.inventory {
        *path.iter().fold(&mut data["inventory"], |tree, key| &mut tree[key]) = object.clone();
    }
    folder.write("theirs/data.json", data.to_string());

    // Requests that match the same Constraints share a number, by which OPA indexes its rules.
    let mut groups = BTreeMap::new();
    let bodies = Vec::from_iter(requests.iter().map(|request| {
        let matching = (0..constraints.len()).filter(|at| matches(&constraints[*at], request));
        let next = groups.len();
        let group = *groups.entry(Vec::from_iter(matching)).or_insert(next);
        let (api_version, kind) = ("admission.k8s.io/v1", "AdmissionReview");
        json!({"apiVersion": api_version, "kind": kind, "request": request, "group": group})
            .to_string()
    }));
    let rules = groups.iter().flat_map(|(matching, group)| {
        matching.iter().map(|at| rule(library, &constraints[*at], *group))
    });
    folder.write("theirs/main.rego", WEBHOOK.to_owned() + &String::from_iter(rules));
    bodies
}

fn documents<'v>(objects: impl Iterator<Item = &'v Value>) -> String {
    objects.map(|it| format!("---\n{}", plimsoll_yaml::to_string(it))).collect()
}

/// As Gatekeeper does, this gives each template packages of its own.
fn write_template(folder: &Scratch, kind: &str, template: &Value) {
    let target = &template["spec"]["targets"][0];
    for (index, module) in [&target["rego"]].into_iter().chain(items(&target["libs"])).enumerate() {
        let line = |line: &str| match line.strip_prefix("package ") {
            Some(_) if index == 0 => format!("package templates.{kind}\n"),
            Some(name) => format!("package libs.{kind}.{name}\n"),
            None => line.replace("data.lib.", &format!("data.libs.{kind}.lib.")) + "\n",
        };
        folder.write(
            &format!("theirs/{kind}-{index}.rego"),
            String::from_iter(text(module).lines().map(line)),
        );
    }
}

fn rule(library: &Library, constraint: &Value, group: usize) -> String {
    let (kind, name) = (text(&constraint["kind"]), &constraint["metadata"]["name"]);
    let schema = &library.templates[kind]["spec"]["crd"]["spec"]["validation"]["openAPIV3Schema"];
    let mut parameters = constraint["spec"]["parameters"].as_object().cloned().unwrap_or_default();
    for (key, property) in schema["properties"].as_object().into_iter().flatten() {
        if let Some(default) = property.get("default") {
            parameters.entry(key).or_insert(default.clone());
        }
    }
    let input =
        format!(r#"{{"review": input.request, "parameters": {}}}"#, Value::from(parameters));
    format!(
        r#"found[[{name}, it.msg, object.get(it, "details", {{}})]] {{
            input.group == {group}
            data.templates.{kind}.violation[it] with input as {input}
        }}
        "#
    )
}
