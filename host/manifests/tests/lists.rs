//! List queries against manifests.

use std::sync::Arc;

use plimsoll_contract::{facts::Query, selector::LabelSelector};
use plimsoll_manifests::{Cluster, Object};
use serde_json::{Value, json};

#[test]
fn an_indexed_list_equals_a_full_scan_and_is_cached() {
    let mut all = Vec::new();
    for namespace in ["a", "ab", "b"] {
        for n in 0..6 {
            let mut labels = json!({"half": (n % 2).to_string(), "third": (n % 3).to_string()});
            labels[format!("only-{n}")] = "".into();
            let metadata =
                json!({"namespace": namespace, "name": format!("c{n}"), "labels": labels});
            all.push(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}));
        }
    }
    let objects: Vec<_> =
        all.iter().rev().map(|it| Object::new("a".into(), 1, it).unwrap()).collect();
    let cluster = Cluster::new(&objects, &[]).unwrap();
    let test = |key: &str, operator: &str, values: &[&str]| json!([{"key": key, "operator": operator, "values": values}]);
    for selector in [
        json!({}),
        json!({"matchLabels": {"half": "1", "third": "0"}}),
        json!({"matchLabels": {"half": "2"}}),
        json!({"matchExpressions": test("third", "In", &["2", "0", "2"])}),
        json!({"matchExpressions": test("third", "NotIn", &["1"]), "matchLabels": {"half": "0"}}),
        json!({"matchExpressions": test("only-4", "Exists", &[])}),
        json!({"matchExpressions": test("only-4", "DoesNotExist", &[])}),
    ] {
        let selector: LabelSelector = serde_json::from_value(selector).unwrap();
        for namespace in [None, Some("a"), Some("aa"), Some("ab"), Some("b"), Some("c")] {
            let query = Query::List {
                api_version: "v1".into(),
                kind: "ConfigMap".into(),
                namespace: namespace.map(String::from),
                label_selector: selector.clone(),
            };
            let wanted = all.iter().filter(|it| {
                namespace.is_none_or(|namespace| it["metadata"]["namespace"] == namespace)
                    && selector.matches(|key| it["metadata"]["labels"][key].as_str())
            });
            let reply = cluster.supplied(&query).unwrap();
            let found: Vec<Value> = serde_json::from_str(&reply).unwrap();
            let id =
                |it: &Value| [it["metadata"]["namespace"].clone(), it["metadata"]["name"].clone()];
            let found = Vec::from_iter(found.iter().map(id));
            assert_eq!(found, Vec::from_iter(wanted.map(id)), "{query:?}");
            assert!(Arc::ptr_eq(&reply, &cluster.supplied(&query).unwrap()));
        }
    }
}
