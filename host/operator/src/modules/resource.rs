//! The `Module` resource.

use kube::{CustomResource, CustomResourceExt};
use plimsoll_kube::api;
use plimsoll_runtime::{ModuleSource, ModuleSpec};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::shared::{
    archive,
    crd::{read_definitions, use_known_formats},
    module_status::ModuleStatus,
};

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

pub(crate) fn definitions() -> Vec<Value> {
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
    [vec![module], read_definitions(&[archive::DEFINITION])].concat()
}
