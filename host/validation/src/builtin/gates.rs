//! The fields of a Pod's spec that 1.34 drops unless a feature gate is turned on.

use plimsoll_defaults::tree::{items, items_mut, take, text};
use serde_json::Value;

/// A field that the API server ignores by default.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct GatedField {
    /// The field's path in a Pod's spec, such as `volumes[].image`.
    pub path: &'static str,
    /// The feature gate that turns it on.
    pub gate: &'static str,
}

const FIELDS: [(&str, &str); 12] = [
    ("containers[].env[].valueFrom.fileKeyRef", "EnvFiles"),
    ("containers[].lifecycle.stopSignal", "ContainerStopSignals"),
    ("containers[].restartPolicy", "ContainerRestartRules"),
    ("containers[].restartPolicyRules", "ContainerRestartRules"),
    ("hostnameOverride", "HostnameOverride"),
    ("initContainers[].env[].valueFrom.fileKeyRef", "EnvFiles"),
    ("initContainers[].lifecycle.stopSignal", "ContainerStopSignals"),
    (SIDECAR, "ContainerRestartRules"),
    ("initContainers[].restartPolicyRules", "ContainerRestartRules"),
    ("volumes[].image", "ImageVolume"),
    ("volumes[].projected.sources[].clusterTrustBundle", "ClusterTrustBundleProjection"),
    ("volumes[].projected.sources[].podCertificate", "PodCertificateRequest"),
];
/// Its value `Always` needs no gate.
const SIDECAR: &str = "initContainers[].restartPolicy";

fn pod_spec(object: &Value) -> &'static str {
    match text(&object["kind"]) {
        "Pod" => "/spec",
        "PodTemplate" => "/template/spec",
        "CronJob" => "/spec/jobTemplate/spec/template/spec",
        _ => "/spec/template/spec",
    }
}

/// The gated fields that `object`, of a built-in kind, sets.
pub fn gated_fields(object: &Value) -> Vec<GatedField> {
    let Some(spec) = object.pointer(pod_spec(object)) else { return Vec::new() };
    let present = FIELDS.into_iter().filter(|(path, _)| is_set(spec, path, *path == SIDECAR));
    present.map(|(path, gate)| GatedField { path, gate }).collect()
}

fn is_set(value: &Value, path: &str, is_sidecar: bool) -> bool {
    let Some((step, rest)) = path.split_once('.') else {
        return !(value[path].is_null() || is_sidecar && value[path] == "Always");
    };
    match step.strip_suffix("[]") {
        Some(list) => items(&value[list]).iter().any(|item| is_set(item, rest, is_sidecar)),
        None => !value[step].is_null() && is_set(&value[step], rest, is_sidecar),
    }
}

/// `object` as the API server validates it by default.
pub(super) fn without_gated_fields(object: &Value) -> Value {
    let (at, mut object) = (pod_spec(object), object.clone());
    if let Some(spec) = object.pointer_mut(at) {
        FIELDS.into_iter().for_each(|(path, _)| remove(spec, path, path == SIDECAR));
    }
    object
}

fn remove(value: &mut Value, path: &str, is_sidecar: bool) {
    let Some((step, rest)) = path.split_once('.') else {
        if is_set(value, path, is_sidecar) {
            take(value, path);
        }
        return;
    };
    match (step.strip_suffix("[]"), value.get_mut(step)) {
        (Some(list), _) => {
            items_mut(value, list).iter_mut().for_each(|item| remove(item, rest, is_sidecar))
        }
        (None, Some(parent)) => {
            let was_set = is_set(parent, rest, is_sidecar);
            remove(parent, rest, is_sidecar);
            // A variable whose only source is gated is valid on a cluster that has the gate.
            if was_set && parent.as_object().is_some_and(|map| map.is_empty()) {
                take(value, step);
            }
        }
        (None, None) => {}
    }
}
