//! The fields that the API server adds when it stores a new Pod.

use plimsoll_defaults::{
    Quantity,
    tree::{entries, fill, items, items_mut, map_at, push, set, text},
};
use serde_json::{Value, json};

/// The fixed value of every timestamp that the API server would set.
pub(super) const EPOCH: &str = "1970-01-01T00:00:00Z";

pub(super) fn prepare(pod: &mut Value) {
    let metadata = pod["metadata"].clone();
    let spec = map_at(pod, "spec");
    for kind in ["podAffinity", "podAntiAffinity"] {
        let Some(terms) = spec.get_mut("affinity").and_then(|all| all.get_mut(kind)) else {
            continue;
        };
        for term in items_mut(terms, "requiredDuringSchedulingIgnoredDuringExecution") {
            expand_label_keys(term, &metadata["labels"]);
        }
        for weighted in items_mut(terms, "preferredDuringSchedulingIgnoredDuringExecution") {
            expand_label_keys(map_at(weighted, "podAffinityTerm"), &metadata["labels"]);
        }
    }
    for constraint in items_mut(spec, "topologySpreadConstraints") {
        expand_label_keys(constraint, &metadata["labels"]);
    }
    app_armor(spec, &metadata["annotations"]);
    let mut status = json!({"phase": "Pending", "qosClass": quality_of_service(spec)});
    if !items(&spec["schedulingGates"]).is_empty() {
        status["conditions"] = json!([{
            "type": "PodScheduled",
            "status": "False",
            "reason": "SchedulingGated",
            "message": "Scheduling is blocked due to non-empty scheduling gates",
            "lastProbeTime": null,
            "lastTransitionTime": EPOCH,
        }]);
    }
    set(pod, "status", status);
}

/// Expands `matchLabelKeys` and `mismatchLabelKeys` into the selector.
fn expand_label_keys(term: &mut Value, labels: &Value) {
    for (list, operator) in [("matchLabelKeys", "In"), ("mismatchLabelKeys", "NotIn")] {
        let keys = term[list].clone();
        let Some(selector) = term.get_mut("labelSelector") else { return };
        for key in items(&keys) {
            let Some(value) = labels.get(text(key)) else { continue };
            let expression = json!({"key": key, "operator": operator, "values": [value]});
            push(selector, "matchExpressions", expression);
        }
    }
}

/// Copies the older annotations to the fields that replaced them.
fn app_armor(spec: &mut Value, annotations: &Value) {
    if entries(annotations).next().is_none() || spec["os"]["name"] == "windows" {
        return;
    }
    let shared = spec["securityContext"]["appArmorProfile"].clone();
    for list in ["initContainers", "containers"] {
        for container in items_mut(spec, list) {
            let name = text(&container["name"]);
            let key = format!("container.apparmor.security.beta.kubernetes.io/{name}");
            let profile = match text(&annotations[key]) {
                "runtime/default" => json!({"type": "RuntimeDefault"}),
                "unconfined" => json!({"type": "Unconfined"}),
                other => match other.strip_prefix("localhost/").filter(|name| !name.is_empty()) {
                    Some(name) => json!({"type": "Localhost", "localhostProfile": name}),
                    None => continue,
                },
            };
            if profile != shared {
                fill(map_at(container, "securityContext"), "appArmorProfile", profile);
            }
        }
    }
}

fn quality_of_service(spec: &Value) -> &'static str {
    let containers = items(&spec["containers"]).iter().chain(items(&spec["initContainers"]));
    let all: Vec<_> = match spec.get("resources") {
        Some(shared) => vec![shared],
        None => containers.map(|container| &container["resources"]).collect(),
    };
    let amounts = |side: &str, name: &str| -> Vec<Quantity> {
        all.iter().map(|it| Quantity::of(&it[side][name])).filter(|it| it.is_positive()).collect()
    };
    let sum = |amounts: Vec<Quantity>| amounts.into_iter().reduce(Quantity::plus);
    let is_guaranteed = |name| {
        let limits = amounts("limits", name);
        limits.len() == all.len() && sum(limits) == sum(amounts("requests", name))
    };
    let is_unset =
        |name| amounts("limits", name).is_empty() && amounts("requests", name).is_empty();
    match ["cpu", "memory"] {
        names if names.into_iter().all(is_unset) => "BestEffort",
        names if names.into_iter().all(is_guaranteed) => "Guaranteed",
        _ => "Burstable",
    }
}
