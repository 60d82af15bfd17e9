//! A small installation in `old`, for which the tests play the new component's part.

use std::ops::Deref;

use plimsoll_harness::await_value;
use serde_json::{Value, json};

use super::world::{assert_says, workload};
use crate::{install::support::start_pods, support::Stage};

pub(super) struct Shop(Stage);

impl Deref for Shop {
    type Target = Stage;

    fn deref(&self) -> &Stage {
        &self.0
    }
}

pub(super) fn objects(yaml: &str) -> Vec<Value> {
    let list = plimsoll_yaml::read_one(yaml.as_bytes()).unwrap().unwrap().value;
    list.as_array().unwrap().clone()
}

impl Shop {
    pub(super) fn new() -> Self {
        let shop = Self(Stage::of_its_own());
        ["old", "new"].iter().for_each(|name| shop.namespace(name));
        shop.add(&[Self::deployment("old", "shop")]);
        shop.plan(json!([]), json!({}));
        shop
    }

    /// A Deployment whose Pods run as the ServiceAccount of the same name.
    pub(super) fn deployment(namespace: &str, name: &str) -> Value {
        let mut deployment = workload("Deployment", namespace, name, json!({"app": name}), None);
        deployment["spec"]["template"]["spec"]["serviceAccountName"] = name.into();
        deployment
    }

    pub(super) fn add(&self, objects: &[Value]) {
        objects.iter().for_each(|it| drop(self.create(it).success()));
    }

    /// A cluster-scoped kind of `shop.example/v1` that takes any field.
    pub(super) fn define(&self, kind: &str) {
        let plural = kind.to_lowercase() + "s";
        let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
        let version = json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}});
        self.add(&[json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{plural}.shop.example")},
            "spec": {"group": "shop.example", "scope": "Cluster", "names": {"kind": kind, "plural": plural}, "versions": [version]},
        })]);
    }

    pub(super) fn plan(&self, hand_over: Value, mut spec: Value) {
        spec["namespace"] = "new".into();
        spec["legacy"]["namespaces"] = json!(["old"]);
        spec["components"] = json!([{
            "name": "shop",
            "namespace": "old",
            "selectors": [{"app": "shop"}],
            "gate": [{"kind": "Deployment", "name": "shop"}],
            "handOver": hand_over,
        }]);
        let plan = json!({"apiVersion": "plimsoll.dev/v1alpha1", "kind": "Migration", "metadata": {"name": "shop"}, "spec": spec});
        self.files.write("plan.json", plan.to_string());
    }

    pub(super) fn open_gate(&self) {
        self.add(&[
            json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"namespace": "new", "name": "shop"}}),
            Self::deployment("new", "shop"),
        ]);
        let available = || {
            start_pods(self, "new");
            let deployment = self.get("/apis/apps/v1/namespaces/new/deployments/shop").success();
            deployment["status"]["availableReplicas"].clone()
        };
        await_value("the new Pod", available, |count| *count == 1);
    }

    /// Runs the plan, which must exit with `code` and print `words`.
    #[track_caller]
    pub(super) fn migrate(&self, flags: &str, code: i32, words: &str) -> String {
        let (found, out, errors) = self.run(&format!("migrate run plan.json {flags}"));
        let said = out + &errors;
        assert_eq!(found, Some(code), "{said}");
        assert_says(&said, words);
        said
    }

    pub(super) fn has(&self, path: &str) -> bool {
        let reply = self.get(path);
        assert!(reply.is_success() || reply.code == 404, "{reply:?}");
        reply.is_success() && reply.json()["metadata"]["deletionTimestamp"].is_null()
    }
}
