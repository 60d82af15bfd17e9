//! The kinds that run or scale Pods.

use serde_json::{Value, json};

use crate::tree::{fill, fill_map, items_mut, map_at, set};

/// The target CPU utilization of an autoscaler that has no metrics.
const CPU_PERCENT: u8 = 80;

pub(super) fn deployment_strategy(strategy: &mut Value) {
    if strategy["type"] == "RollingUpdate" {
        fill_map(strategy, "rollingUpdate", &json!({"maxUnavailable": "25%", "maxSurge": "25%"}));
    }
}

pub(super) fn daemon_set(set: &mut Value) {
    let annotations = map_at(map_at(set, "metadata"), "annotations");
    fill(annotations, "deprecated.daemonset.template.generation", "0");
    let strategy = map_at(map_at(set, "spec"), "updateStrategy");
    if strategy["type"] == "RollingUpdate" {
        fill_map(strategy, "rollingUpdate", &json!({"maxUnavailable": 1, "maxSurge": 0}));
    }
}

pub(super) fn stateful_set(spec: &mut Value) {
    let strategy = map_at(spec, "updateStrategy");
    if strategy.get("type").is_none() {
        set(strategy, "type", "RollingUpdate");
        map_at(strategy, "rollingUpdate");
    }
    if strategy["type"] == "RollingUpdate"
        && let Some(rolling) = strategy.get_mut("rollingUpdate")
    {
        fill(rolling, "partition", 0);
    }
    let retain = json!({"whenDeleted": "Retain", "whenScaled": "Retain"});
    fill_map(spec, "persistentVolumeClaimRetentionPolicy", &retain);
    for claim in items_mut(spec, "volumeClaimTemplates") {
        set(claim, "apiVersion", "v1");
        set(claim, "kind", "PersistentVolumeClaim");
    }
}

pub(super) fn replication_controller(controller: &mut Value) {
    let labels = inherit_labels(controller);
    fill(map_at(controller, "spec"), "selector", labels);
}

/// Defaults the Job rather than its spec, since the spec gets no defaults in a CronJob.
pub(super) fn job(job: &mut Value) {
    inherit_labels(job);
    let spec = map_at(job, "spec");
    if spec.get("parallelism").is_none() {
        set(spec, "parallelism", 1);
        fill(spec, "completions", 1);
    }
    let retries = spec.get("backoffLimitPerIndex").map_or(6, |_| i32::MAX);
    fill(spec, "backoffLimit", retries);
    let replaced = spec.get("podFailurePolicy").map_or("TerminatingOrFailed", |_| "Failed");
    fill(spec, "podReplacementPolicy", replaced);
    fill(spec, "completionMode", "NonIndexed");
    fill(spec, "suspend", false);
    fill(spec, "manualSelector", false);
}

/// Copies the template's labels to an object that has none, and returns the template's labels.
fn inherit_labels(object: &mut Value) -> Value {
    let labels = object["spec"]["template"]["metadata"]["labels"].clone();
    fill(map_at(object, "metadata"), "labels", labels.clone());
    labels
}

pub(super) fn autoscaler_v1(autoscaler: &mut Value) {
    let annotations = &autoscaler["metadata"]["annotations"];
    if annotations.get("autoscaling.alpha.kubernetes.io/metrics").is_none() {
        fill(map_at(autoscaler, "spec"), "targetCPUUtilizationPercentage", CPU_PERCENT);
    }
}

pub(super) fn autoscaler_v2(spec: &mut Value) {
    let target = json!({"type": "Utilization", "averageUtilization": CPU_PERCENT});
    let cpu = json!({"type": "Resource", "resource": {"name": "cpu", "target": target}});
    fill(spec, "metrics", vec![cpu]);
    if let Some(behavior) = spec.get_mut("behavior") {
        let double = json!({"type": "Percent", "value": 100, "periodSeconds": 15});
        let four = json!({"type": "Pods", "value": 4, "periodSeconds": 15});
        let down = json!({"selectPolicy": "Max", "policies": [double]});
        let up = json!({"selectPolicy": "Max", "policies": [four, double], "stabilizationWindowSeconds": 0});
        fill_map(behavior, "scaleUp", &up);
        fill_map(behavior, "scaleDown", &down);
    }
}
