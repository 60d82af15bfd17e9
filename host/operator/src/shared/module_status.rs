//! A Module's status, and access to the cluster's Modules.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::{
    Api, Client,
    api::{ApiResource, DynamicObject, GroupVersionKind},
};
use plimsoll_runtime::Mode;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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
    Api::all_with(
        client,
        &ApiResource::from_gvk(&GroupVersionKind::gvk("plimsoll.dev", "v1alpha1", "Module")),
    )
}

impl RollbackStatus {
    pub(crate) fn monitors(&self) -> bool {
        self.to == "monitor"
    }
}
