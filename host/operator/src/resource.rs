//! The `Module` resource.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::{
    Api, Client, CustomResource, CustomResourceExt,
    api::{ApiResource, DynamicObject},
};
use plimsoll_runtime::{Mode, ModuleSource, ModuleSpec};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{api, approval, bootstrap, machines, migration, modules::archive, sites};

/// A module, and the terms on which it runs.
#[derive(Clone, Debug, CustomResource, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "plimsoll.dev",
    version = "v1alpha1",
    kind = "Module",
    category = "plimsoll",
    doc = "A sealed WebAssembly module that the Plimsoll operator loads and runs.",
    status = "ModuleStatus",
    printcolumn = r#"{"name": "Kind", "type": "string", "jsonPath": ".status.active.kind"}"#,
    printcolumn = r#"{"name": "Version", "type": "string", "jsonPath": ".status.active.version"}"#,
    printcolumn = r#"{"name": "Mode", "type": "string", "jsonPath": ".status.active.mode"}"#,
    printcolumn = r#"{"name": "Ready", "type": "string", "jsonPath": ".status.conditions[?(@.type==\"Ready\")].status"}"#,
    printcolumn = r#"{"name": "Reason", "type": "string", "jsonPath": ".status.conditions[?(@.type==\"Ready\")].reason"}"#,
    printcolumn = r#"{"name": "Candidate", "type": "string", "jsonPath": ".status.candidate.version"}"#,
    printcolumn = r#"{"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"}"#,
    printcolumn = r#"{"name": "Digest", "type": "string", "priority": 1, "jsonPath": ".status.active.digest"}"#,
    printcolumn = r#"{"name": "Message", "type": "string", "priority": 1, "jsonPath": ".status.conditions[?(@.type==\"Ready\")].message"}"#
)]
pub(crate) struct Spec {
    #[serde(flatten)]
    module: ModuleSpec,
}

/// What the replica that holds the lease has made of the spec.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ModuleStatus {
    /// The generation of the spec that this describes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// The version that is serving. After a failed change it is the last good one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub active: Option<VersionStatus>,
    /// The version that served before it. A rollback returns to it once the spec is serving.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous: Option<VersionStatus>,
    /// The version that runs in shadow.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub candidate: Option<VersionStatus>,
    /// How the candidate compares with the active version, on all replicas together.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shadow: Option<Score>,
    /// The digest that each tag in the spec was resolved to.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub resolved: BTreeMap<String, String>,
    /// What has been made of the annotation `plimsoll.dev/rollback`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rollback: Option<RollbackStatus>,
    /// `Ready`: the spec is in effect. `Serving`: some version is. `Archived`: it would outlive
    /// its source. `Shadowing`: the candidate runs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
}

/// A version that has loaded.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct VersionStatus {
    /// The SHA-256 of the module, as `plimsoll inspect` shows it.
    pub digest: String,
    /// The name in its `module.yaml`.
    pub name: String,
    /// The version in its `module.yaml`.
    pub version: String,
    /// The job that it does, such as `admission` or `render`.
    pub kind: String,
    /// Whether its decisions take effect.
    pub mode: Mode,
    /// A hash of the digest, the settings, the grants and the limits.
    pub revision: String,
    /// For a module from a registry, the reference with the digest of its manifest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub oci: Option<String>,
    /// The SHA-256 of the trusted key that signed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signed_by: Option<String>,
    /// The Blob from which it can be loaded again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub archive: Option<String>,
    /// What loaded, but is probably not what the author meant.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// A rollback that was asked for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RollbackStatus {
    /// The annotation's value.
    pub to: String,
    /// The generation of the spec when it was asked for.
    pub generation: i64,
    /// A hash of the source and the settings that it overrides. A change of either ends it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub overrides: Option<String>,
    /// The version that it returns to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<VersionStatus>,
}

/// How a candidate compares: by decisions, or for a render module by objects.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Score {
    /// The two revisions. Counting starts anew when either changes.
    pub revisions: String,
    /// Where both do the same.
    pub agreements: u64,
    /// Where they do not, faults of the candidate included.
    pub differences: u64,
    /// What was not compared, since the candidate was behind or the active version faulted.
    pub skipped: u64,
    /// The differences by rule, or the objects that would change.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<ChangeStatus>,
}

/// One way in which a candidate differs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ChangeStatus {
    /// The policy, the rule or the object.
    pub rule: String,
    /// What it would do, such as `now denies`.
    pub effect: String,
    /// How often.
    pub count: u64,
    /// The first request that showed it, or the fields that differ.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub example: String,
}

impl ModuleStatus {
    /// The status of `module`. One that this version cannot read counts as empty.
    pub fn of(module: &DynamicObject) -> Self {
        Self::deserialize(&module.data["status"]).unwrap_or_default()
    }

    /// The condition of this type.
    pub fn condition(&self, type_: &str) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.type_ == type_)
    }
}

/// Modules as plain JSON, so that one that this version cannot read spoils no list.
pub fn modules(client: Client) -> Api<DynamicObject> {
    Api::all_with(client, &ApiResource::erase::<Module>(&()))
}

/// The CustomResourceDefinitions that the operator applies when it starts.
pub fn definitions() -> Vec<Value> {
    let mut module = json!(Module::crd());
    module["metadata"]["labels"] = json!(api::labels());
    let schema = &mut module["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
    use_known_formats(schema);
    // The name becomes part of a webhook's name and a label's value.
    schema["properties"]["metadata"] =
        json!({"type": "object", "properties": {"name": {"type": "string", "maxLength": 63}}});
    for source in [
        "/properties/spec/properties/source",
        "/properties/spec/properties/candidate/properties/source",
    ] {
        if let Some(source) = schema.pointer_mut(source) {
            source["x-kubernetes-validations"] = json!([{
                "rule": "[has(self.builtin), has(self.file), has(self.oci)].exists_one(given, given)",
                "message": ModuleSource::RULE,
            }]);
        }
    }
    let others = [
        approval::definitions(),
        bootstrap::definitions(),
        machines::definitions(),
        migration::definitions(),
        sites::definitions(),
        read_definitions(&[archive::DEFINITION]),
    ];
    [vec![module], others.concat()].concat()
}

/// Definitions that are written in YAML, with the operator's labels.
pub(crate) fn read_definitions(texts: &[&str]) -> Vec<Value> {
    let read = |yaml: &&str| {
        let mut definition = plimsoll_yaml::read_one(yaml.as_bytes()).ok()??.value;
        for (name, value) in api::labels() {
            definition["metadata"]["labels"][name] = value.into();
        }
        Some(definition)
    };
    texts.iter().filter_map(read).collect()
}

/// The API server warns about integer formats other than its own two.
pub(crate) fn use_known_formats(schema: &mut Value) {
    if schema["format"].as_str().is_some_and(|format| format.starts_with("uint")) {
        schema["format"] = "int64".into();
    }
    schema.as_object_mut().into_iter().flat_map(|map| map.values_mut()).for_each(use_known_formats);
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_definition_of_the_operator_is_exempt() {
        let all = crate::definitions();
        let names: std::collections::BTreeSet<_> =
            all.iter().filter_map(|it| it["metadata"]["name"].as_str()).collect();
        assert_eq!(names, plimsoll_engine::exemptions::DEFINITIONS.into());
    }
}
