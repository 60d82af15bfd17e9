//! The hashes that roll a workload when its configuration changes.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::key::{ObjectKey, sha256};

/// The annotation of a Pod template that holds the hash.
pub const HASH_ANNOTATION: &str = "plimsoll.dev/config-hash";

/// The payload hashes of ConfigMaps and Secrets.
pub type Hashes = BTreeMap<ObjectKey, String>;

/// The hash of the data of a ConfigMap or a Secret.
pub fn payload_hash(object: &Value) -> String {
    let part = |field: &str| object[field].as_object().cloned().unwrap_or_default();
    sha256(json!({"binaryData": part("binaryData"), "data": part("data")}).to_string())
}

/// Puts `hash` on the Pod template of a workload, whose shape `ApplyOptions::read` has checked.
pub fn set_config_hash(workload: &mut Value, hash: &str) {
    if let Some(template) = workload.pointer_mut(template_pointer(&ObjectKey::of(workload))) {
        template["metadata"]["annotations"][HASH_ANNOTATION] = hash.into();
    }
}

pub(super) fn template_pointer(workload: &ObjectKey) -> &'static str {
    match &*workload.kind {
        "CronJob" => "/spec/jobTemplate/spec/template",
        "Pod" => "",
        _ => "/spec/template",
    }
}
