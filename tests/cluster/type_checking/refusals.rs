//! The expressions that the API server refuses when a policy is created.

use std::collections::BTreeMap;

use plimsoll_cel::check::policy::refusals;
use plimsoll_harness::Cluster;
use serde_json::{Value, json};

use super::grammar::{Grammar, cases, rows};
use crate::support::{mutation, policy, rule};

const PER_POLICY: usize = 100;
/// Each variable is named after its rule in the grammar.
const VARIABLES: [(&str, &str); 7] = [
    ("bool", "true"),
    ("int", "1"),
    ("string", "'a'"),
    ("quantity", "quantity('1')"),
    ("strings", "['a']"),
    ("map", "{'a': 'b'}"),
    ("optional", "optional.of('a')"),
];

fn with_variables(mut object: Value) -> Value {
    let variables = VARIABLES.map(|(name, text)| json!({"name": name, "expression": text}));
    object["spec"]["variables"] = json!(variables);
    object["spec"]["paramKind"] = json!({"apiVersion": "v1", "kind": "ConfigMap"});
    object
}

fn validating() -> Value {
    with_variables(policy("typed", &[rule("", "configmaps", "CREATE")], "true", "no"))
}

fn push(object: &mut Value, list: &str, item: Value) {
    match object["spec"][list].as_array_mut() {
        Some(items) => items.push(item),
        None => object["spec"][list] = json!([item]),
    }
}

/// Asserts that both refuse the same expressions of `object`, and returns how many those are.
fn compare(cluster: &Cluster, object: &Value) -> usize {
    let reply = cluster.dry_run(object).json();
    assert!(reply["kind"] != "Status" || reply["reason"] == "Invalid", "{reply}");
    let causes = reply["details"]["causes"].as_array().into_iter().flatten();
    let theirs: BTreeMap<_, _> = causes
        .map(|it| (it["field"].as_str().unwrap().to_owned(), it["message"].to_string()))
        .collect();
    let ours: BTreeMap<_, _> = refusals(&object["spec"])
        .into_iter()
        .map(|it| {
            (format!("spec.{}[{}].{}", it.list, it.index, it.keys.join(".")), it.error.message)
        })
        .collect();
    let mut differences = Vec::new();
    for (who, found, other) in [("the server", &theirs, &ours), ("Plimsoll", &ours, &theirs)] {
        for (path, message) in found.iter().filter(|(path, _)| !other.contains_key(*path)) {
            let pointer = format!("/{}", path.replace(['.', '['], "/").replace(']', ""));
            let text = object.pointer(&pointer).unwrap_or(&Value::Null);
            differences.push(format!("only {who} refuses {text}: {message}"));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    theirs.len()
}

#[test]
fn the_same_written_expressions_are_refused() {
    let cluster = Cluster::borrow();
    let mutating = mutation("typed", &[rule("", "configmaps", "CREATE")], "Object{}");
    let (mut validating, mut mutating) = (validating(), with_variables(mutating));
    let lines: Vec<_> = rows(include_str!("written.txt")).collect();
    for (index, line) in lines.iter().enumerate() {
        let (role, text) = line.split_once(": ").unwrap_or_default();
        let name = format!("n{index}");
        let (list, item) = match role {
            "matchConditions" => (role, json!({"name": name, "expression": text})),
            "messageExpression" => ("validations", json!({"expression": "true", role: text})),
            "auditAnnotations" => (role, json!({"key": name, "valueExpression": text})),
            "applyConfiguration" | "jsonPatch" => {
                let kind = if role == "jsonPatch" { "JSONPatch" } else { "ApplyConfiguration" };
                ("mutations", json!({"patchType": kind, role: {"expression": text}}))
            }
            _ => ("validations", json!({"expression": line})),
        };
        push(if list == "mutations" { &mut mutating } else { &mut validating }, list, item);
    }
    let refused = compare(&cluster, &validating) + compare(&cluster, &mutating);
    println!("both refuse {refused} of {} written expressions", lines.len());
    assert!(refused > 100 && lines.len() - refused > 50, "{refused} of {}", lines.len());
}

#[test]
fn the_same_generated_expressions_are_refused() {
    let (cluster, mut grammar) = (Cluster::borrow(), Grammar::new("policy:"));
    let (policies, mut refused) = (cases(1000).div_ceil(PER_POLICY), 0);
    for _ in 0..policies {
        let mut object = validating();
        // Plimsoll does not report the uses of a refused variable, so these must be sound.
        for (index, (name, _)) in VARIABLES.iter().enumerate() {
            let mut changed = object.clone();
            changed["spec"]["variables"][index]["expression"] = grammar.make(name, 1, 0.1).into();
            if refusals(&changed["spec"]).is_empty() {
                object = changed;
            }
        }
        for index in 0..PER_POLICY {
            let text = grammar.make("bool", 1 + index % 4, 0.05);
            push(&mut object, "validations", json!({"expression": text}));
        }
        refused += compare(&cluster, &object);
    }
    let total = policies * PER_POLICY;
    println!("both refuse {refused} of {total} generated expressions");
    assert!((total / 10..total * 9 / 10).contains(&refused), "{refused} of {total}");
}
