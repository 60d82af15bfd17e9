//! The `Module` resource.

use kube::CustomResource;
use plimsoll_engine::site::{FullModuleSpec, Wave};
use plimsoll_runtime::ModuleSource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::shared::{
    archive,
    audit_status::AuditStatus,
    crd::{generated, read_definitions},
    module_status::ModuleStatus,
    rollout_status::RolloutStatus,
};

/// Which module to run, and its settings, grants, limits and mode.
#[derive(Clone, Debug, CustomResource, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "plimsoll.dev",
    version = "v1alpha1",
    kind = "Module",
    category = "plimsoll",
    doc = "A sealed WebAssembly module that the Plimsoll operator loads and runs.",
    status = "Status",
    printcolumn = r#"{"name": "Kind", "type": "string", "jsonPath": ".status.active.kind"}"#,
    printcolumn = r#"{"name": "Version", "type": "string", "jsonPath": ".status.active.version"}"#,
    printcolumn = r#"{"name": "Mode", "type": "string", "jsonPath": ".status.active.mode"}"#,
    printcolumn = r#"{"name": "Ready", "type": "string", "jsonPath": ".status.conditions[?(@.type==\"Ready\")].status"}"#,
    printcolumn = r#"{"name": "Reason", "type": "string", "jsonPath": ".status.conditions[?(@.type==\"Ready\")].reason"}"#,
    printcolumn = r#"{"name": "Candidate", "type": "string", "jsonPath": ".status.candidate.version"}"#,
    printcolumn = r#"{"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"}"#,
    printcolumn = r#"{"name": "Digest", "type": "string", "priority": 1, "jsonPath": ".status.active.digest"}"#,
    printcolumn = r#"{"name": "Message", "type": "string", "priority": 1, "jsonPath": ".status.conditions[?(@.type==\"Ready\")].message"}"#,
    printcolumn = r#"{"name": "Audit", "type": "string", "priority": 1, "jsonPath": ".status.audit.message"}"#
)]
pub(crate) struct Spec {
    #[serde(flatten)]
    module: FullModuleSpec,
}

/// The state of the Module, as reported by the leader replica.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Status {
    #[serde(flatten)]
    pub(super) module: ModuleStatus,
    /// The latest staged rollout, if the spec has a `rollout`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) rollout: Option<RolloutStatus>,
    /// What the latest audit of stored objects found, for an admission module.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) audit: Option<AuditStatus>,
}

pub(crate) fn definitions() -> Vec<Value> {
    let rule = json!([{
        "rule": "[has(self.builtin), has(self.file), has(self.oci)].exists_one(given, given)",
        "message": ModuleSource::RULE,
    }]);
    // The name becomes part of a webhook's name and a label's value.
    let module = generated::<Module>(Some(63), |schema| {
        let fields = &mut schema["properties"]["spec"]["properties"];
        fields["source"]["x-kubernetes-validations"] = rule.clone();
        fields["candidate"]["properties"]["source"]["x-kubernetes-validations"] = rule;
        fields["rollout"]["properties"]["waves"]["items"]["x-kubernetes-validations"] =
            json!([{"rule": "has(self.selector) != has(self.share)", "message": Wave::RULE}]);
    });
    [vec![module], read_definitions(&[archive::DEFINITION])].concat()
}
