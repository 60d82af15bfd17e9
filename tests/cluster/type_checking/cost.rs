//! The cost that the API server estimates for a rule of a CustomResourceDefinition.
//!
//! The server reveals an estimate only in a refusal, as a factor by which it is over the budget,
//! with six decimals if that is below 1.5. So each rule is put in a list whose `maxItems` takes its
//! cost to 1.2 times the budget.

use plimsoll_cel::check::{Bounds, Declarations, Dialect, Parsed, Type};
use plimsoll_harness::Cluster;
use serde_json::{Map, Value, json};

use super::grammar::{Grammar, cases};

const BUDGET: u64 = 10_000_000;
const PER_DEFINITION: usize = 20;
const ITEMS: u64 = 7;
const LENGTH: u64 = 30;

fn schema(rule: &str) -> Value {
    let text = json!({"type": "string", "maxLength": LENGTH});
    let count = json!({"type": "integer"});
    let list = |items: &Value| json!({"type": "array", "maxItems": ITEMS, "items": items});
    let item = json!({"type": "object", "properties": {"name": text, "port": count}});
    json!({"type": "object", "x-kubernetes-validations": [{"rule": rule}], "properties": {
        "flag": {"type": "boolean"}, "count": count, "ratio": {"type": "number"}, "text": text,
        "any": {"x-kubernetes-int-or-string": true, "maxLength": LENGTH},
        "texts": list(&text), "counts": list(&count), "items": list(&item),
        "labels": {"type": "object", "maxProperties": ITEMS, "additionalProperties": text},
    }})
}

/// The type of [`schema`].
fn declarations() -> Declarations {
    let item = Type::object("item", [("name", Type::String), ("port", Type::Int)]);
    let fields = [
        ("flag", Type::Bool),
        ("count", Type::Int),
        ("ratio", Type::Double),
        ("text", Type::String),
        ("any", Type::Dyn),
        ("texts", Type::list(Type::String)),
        ("counts", Type::list(Type::Int)),
        ("items", Type::list(item)),
        ("labels", Type::map(Type::String, Type::String)),
    ];
    let mut declared = Declarations::new(Dialect::New);
    declared.variable("self", Type::object("self", fields));
    declared
}

/// The sizes in [`schema`]. The server skips the first step of a path, and counts four bytes for
/// each character.
fn size(path: &[&str]) -> Option<Bounds> {
    Some(Bounds::at_most(match path[1..] {
        ["texts" | "counts" | "items" | "labels"] => ITEMS,
        ["text" | "any"]
        | ["texts" | "labels", "@items" | "@values"]
        | ["items", "@items", "name"] => 4 * LENGTH,
        [] | ["flag" | "count" | "ratio"] | ["labels", "@keys"] => 0,
        ["counts" | "items", "@items"] | ["items", "@items", "port"] => 0,
        _ => return None,
    }))
}

#[test]
fn the_estimated_cost_is_the_api_servers() {
    let (cluster, declared) = (Cluster::borrow(), declarations());
    let mut grammar = Grammar::new("schema:");
    let mut rules = (0..).filter_map(|index| {
        let rule = grammar.make("bool", 1 + index % 4, 0.0);
        let parsed = Parsed::new(&rule).unwrap();
        let checked = declared.check(&parsed);
        let cost = checked.errors().is_empty().then(|| checked.cost(&size).max);
        let cost = cost.filter(|cost| (1..BUDGET / 10).contains(cost))?;
        Some((rule.clone(), cost, BUDGET * 12 / 10 / cost))
    });
    let definitions = cases(200).div_ceil(PER_DEFINITION);
    for _ in 0..definitions {
        let rules: Vec<_> = rules.by_ref().take(PER_DEFINITION).collect();
        let property = |(index, (rule, _, times)): (usize, &(String, u64, u64))| {
            (
                format!("p{index}"),
                json!({"type": "array", "maxItems": times, "items": schema(rule)}),
            )
        };
        let properties: Map<_, _> = rules.iter().enumerate().map(property).collect();
        let version = json!({"name": "v1", "served": true, "storage": true,
            "schema": {"openAPIV3Schema": {"type": "object", "properties": properties}}});
        let definition = json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": "costs.tests.example"},
            "spec": {"group": "tests.example", "scope": "Cluster", "versions": [version],
                "names": {"plural": "costs", "kind": "Cost"}},
        });
        let reply = cluster.dry_run(&definition).json();
        for (index, (rule, cost, times)) in rules.iter().enumerate() {
            let causes = reply["details"]["causes"].as_array().unwrap().iter();
            let own =
                causes.filter(|it| it["field"].as_str().unwrap().contains(&format!("[p{index}]")));
            let messages: String = own.map(|it| it["message"].as_str().unwrap()).collect();
            let factor = format!("by factor of {:.6}x", (cost * times) as f64 / BUDGET as f64);
            assert!(messages.contains(&factor), "{rule} should cost {cost}, {factor}: {messages}");
        }
    }
    println!("both give the same estimate for {} rules", definitions * PER_DEFINITION);
}
