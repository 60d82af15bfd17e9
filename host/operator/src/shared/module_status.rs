//! A Module's status, and access to the cluster's Modules.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::{
    Api, Client, ResourceExt,
    api::{ApiResource, DynamicObject, GroupVersionKind},
};
use plimsoll_kube::api::{self, ApiError};
use plimsoll_runtime::Mode;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// The state of the Module, as reported by the leader replica.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ModuleStatus {
    /// The generation of the spec that this describes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// The version that is serving. After a failed change it is the last good one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub active: Option<VersionStatus>,
    /// The version that served before the active one. Once the spec is in effect, a rollback returns to it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous: Option<VersionStatus>,
    /// The candidate version, which runs in shadow: its decisions are only compared.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub candidate: Option<VersionStatus>,
    /// How the candidate compares with the active version, on all replicas together.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shadow: Option<Score>,
    /// The digest that each tag in the spec was resolved to.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub resolved: BTreeMap<String, String>,
    /// The rollback that the annotation `plimsoll.dev/rollback` requests.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rollback: Option<RollbackStatus>,
    /// `Ready`: the spec is in effect. `Serving`: some version is serving. `Archived`: that version
    /// is stored in the cluster. `Shadowing`: the candidate is running.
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
    /// The kind of module, such as `admission` or `render`.
    pub kind: String,
    /// Whether its decisions take effect.
    pub mode: Mode,
    /// A hash of the digest, the settings, the grants, the limits and where a component is deployed.
    pub revision: String,
    /// For a module from a registry, the reference with the digest of its manifest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub oci: Option<String>,
    /// The SHA-256 of the trusted key that signed it, or the trusted identity and its issuer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signed_by: Option<String>,
    /// The Blob from which it can be loaded again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub archive: Option<String>,
    /// Likely mistakes in the module that did not prevent it from loading.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// A requested rollback.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RollbackStatus {
    /// The annotation's value.
    pub to: String,
    /// The generation of the spec when the rollback was requested.
    pub generation: i64,
    /// A hash of the source and the settings that it overrides. A change of either ends it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub overrides: Option<String>,
    /// The version that the rollback returns to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<VersionStatus>,
}

/// How a candidate compares: by decisions, or for a render module by objects.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Score {
    /// The revisions of the active version and the candidate. The counts reset when either changes.
    pub revisions: String,
    /// The number of comparisons in which both versions gave the same result.
    pub agreements: u64,
    /// The number of comparisons with different results, including faults of the candidate.
    pub differences: u64,
    /// The number of skipped comparisons: the candidate was too slow, or the active version faulted.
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
    /// What the candidate would do differently, such as `now denies`.
    pub effect: String,
    /// How many times this difference occurred.
    pub count: u64,
    /// The first request that showed it, or the fields that differ.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub example: String,
}

impl ModuleStatus {
    /// The status of `module`, or an empty one if it cannot be parsed.
    pub fn of(module: &DynamicObject) -> Self {
        Self::deserialize(&module.data["status"]).unwrap_or_default()
    }

    /// The condition of this type.
    pub fn condition(&self, type_: &str) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.type_ == type_)
    }
}

/// Modules as plain JSON, so that one unreadable Module does not fail a whole list.
pub fn modules(client: Client) -> Api<DynamicObject> {
    let kind = GroupVersionKind::gvk("plimsoll.dev", "v1alpha1", "Module");
    Api::all_with(client, &ApiResource::from_gvk(&kind))
}

/// Reads one Module, even if its spec is unreadable.
pub(crate) async fn read(
    modules: &Api<DynamicObject>,
    name: &str,
) -> Result<DynamicObject, ApiError> {
    api::call(api::raw(modules).get(name)).await?.outline().ok_or_else(ApiError::unreadable)
}

/// Replaces one field of the status of `live`, or fails with a conflict if that has changed.
pub(crate) async fn replace_field(
    modules: &Api<DynamicObject>,
    live: &DynamicObject,
    field: &str,
    value: Value,
) -> Result<(), ApiError> {
    let name = live.name_any();
    let mut body = json!({
        "apiVersion": "plimsoll.dev/v1alpha1",
        "kind": "Module",
        "metadata": {"name": name, "resourceVersion": live.metadata.resource_version},
        "status": live.data["status"],
    });
    body["status"][field] = value;
    let (modules, params) = (api::raw(modules), api::post_params());
    api::call(modules.replace_subresource("status", &name, &params, &body)).await.map(drop)
}

impl RollbackStatus {
    pub(crate) fn monitors(&self) -> bool {
        self.to == "monitor"
    }
}
