//! The `Module` resource.

use kube::CustomResource;
use plimsoll_runtime::{ModuleSource, ModuleSpec};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::shared::{
    archive,
    crd::{generated, read_definitions},
    module_status::ModuleStatus,
};

/// Which module to run, and its settings, grants, limits and mode.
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
    });
    [vec![module], read_definitions(&[archive::DEFINITION])].concat()
}
