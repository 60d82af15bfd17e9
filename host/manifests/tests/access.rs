//! Access reviews, answered from RBAC manifests.

#![cfg(test)]

use plimsoll_contract::facts::Query;
use plimsoll_manifests::{Cluster, Manifests};
use plimsoll_runtime::Facts;
use serde_json::{Value, json};

fn cluster(text: &str) -> Result<Cluster, String> {
    let objects = Manifests::parse("rbac.yaml", text.as_bytes()).into_objects().unwrap();
    Cluster::new(&objects, &[]).map_err(|problems| problems[0].to_string())
}

#[test]
fn answers_as_the_rbac_authorizer_does() {
    let cluster = cluster(include_str!("access/rbac.yaml")).unwrap();
    let reviews = plimsoll_yaml::read_one(include_bytes!("access/reviews.yaml")).unwrap().unwrap();
    for (answer, allowed) in [("allowed", true), ("refused", false)] {
        for spec in reviews.value[answer].as_array().unwrap() {
            let query = Query::AccessReview { spec: serde_json::from_value(spec.clone()).unwrap() };
            let reply: Value = cluster.resolve(&query).unwrap().unwrap().parse().unwrap();
            assert_eq!(reply, json!({"allowed": allowed}), "{spec}");
        }
    }
}

#[test]
fn refuses_a_malformed_role() {
    let role = "{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: a}, rules: [{verbs: get}]}";
    let error = cluster(role).unwrap_err();
    assert_eq!(error, "rbac.yaml:1: in Role `a`, `rules[0].verbs` must be a list");
}
