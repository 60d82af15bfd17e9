//! Pods, and what they share with their templates.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::core::sync_with_list;
use crate::{
    Quantity, image,
    tree::{entries, fill, fill_map, items, items_mut, map_at, set, take_entry, text},
};

type Amounts = BTreeMap<String, Quantity>;

pub(super) fn container(container: &mut Value) {
    let policy = image::pull_policy(text(&container["image"]));
    fill(container, "imagePullPolicy", policy);
    fill(container, "terminationMessagePath", "/dev/termination-log");
    fill(container, "terminationMessagePolicy", "File");
}

pub(super) fn volume(volume: &mut Value) {
    if entries(volume).all(|(key, _)| key == "name") {
        set(volume, "emptyDir", json!({}));
    }
}

pub(super) fn spec(spec: &mut Value) {
    if let Some(name) = spec.get("serviceAccountName").or(spec.get("serviceAccount")).cloned() {
        set(spec, "serviceAccountName", name.clone());
        set(spec, "serviceAccount", name);
    }
}

/// Removes the obsolete init container annotations, as the API server does.
pub(super) fn drop_retired_annotations(pod: &mut Value) {
    for key in [
        "pod.alpha.kubernetes.io/init-containers",
        "pod.alpha.kubernetes.io/init-container-statuses",
        "pod.beta.kubernetes.io/init-containers",
        "pod.beta.kubernetes.io/init-container-statuses",
    ] {
        if pod["metadata"]["annotations"].get(key).is_some() {
            take_entry(map_at(pod, "metadata"), "annotations", key);
        }
    }
}

/// The defaults that apply to a Pod but not to a Pod template.
pub(super) fn pod(pod: &mut Value) {
    drop_retired_annotations(pod);
    sync_with_list(map_at(pod, "status"), "podIP", "podIPs", Some("ip"));
    let spec = map_at(pod, "spec");
    fill(spec, "enableServiceLinks", true);
    if spec["terminationGracePeriodSeconds"].as_i64().is_some_and(|seconds| seconds < 0) {
        set(spec, "terminationGracePeriodSeconds", 1);
    }
    let on_host = spec["hostNetwork"] == true;
    for list in ["containers", "initContainers"] {
        for container in items_mut(spec, list) {
            let resources = map_at(container, "resources");
            if let Some(limits) = resources.get("limits").cloned() {
                fill_map(resources, "requests", &limits);
            }
            for port in items_mut(container, "ports").iter_mut().filter(|_| on_host) {
                let number = port["containerPort"].as_i64().filter(|number| *number != 0);
                fill(port, "hostPort", number);
            }
        }
    }
    if entries(&spec["resources"]).any(|(key, _)| key != "claims") {
        pod_resources(spec);
    }
}

/// Completes the resources of the Pod as a whole from those of its containers.
fn pod_resources(spec: &mut Value) {
    let (limits, requests) = (total(spec, "limits"), total(spec, "requests"));
    let resources = map_at(spec, "resources");
    let is_hugepages = |name: &str| name.starts_with("hugepages-");
    for (name, amount) in limits {
        if is_hugepages(&name) && resources["requests"].get(&name).is_none() {
            fill(map_at(resources, "limits"), &name, amount.to_string());
        }
    }
    let Some(limits) = resources.get("limits").cloned() else { return };
    let is_shared = |name: &str| matches!(name, "cpu" | "memory");
    for (name, amount) in requests.iter().filter(|(name, _)| is_shared(name)) {
        fill(map_at(resources, "requests"), name, amount.to_string());
    }
    for (name, amount) in entries(&limits).filter(|(name, _)| is_shared(name) || is_hugepages(name))
    {
        fill(map_at(resources, "requests"), name, amount.clone());
    }
}

/// The peak total of the containers' `limits` or `requests`. A sidecar runs alongside every
/// container that starts after it.
fn total(spec: &Value, field: &str) -> Amounts {
    let add = |sum: &mut Amounts, container: &Value| {
        for (name, amount) in entries(&container["resources"][field]) {
            let entry = sum.entry(name.clone()).or_default();
            *entry = entry.plus(Quantity::of(amount));
        }
    };
    let raise = |peak: &mut Amounts, amounts: Amounts| {
        for (name, amount) in amounts {
            let entry = peak.entry(name).or_insert(amount);
            *entry = amount.max(*entry);
        }
    };
    let [mut running, mut sidecars, mut starting] = [(); 3].map(|()| Amounts::new());
    items(&spec["containers"]).iter().for_each(|container| add(&mut running, container));
    for container in items(&spec["initContainers"]) {
        if container["restartPolicy"] == "Always" {
            add(&mut running, container);
            add(&mut sidecars, container);
            raise(&mut starting, sidecars.clone());
        } else {
            let mut now = Amounts::new();
            add(&mut now, container);
            for (name, amount) in &sidecars {
                let entry = now.entry(name.clone()).or_default();
                *entry = entry.plus(*amount);
            }
            raise(&mut starting, now);
        }
    }
    raise(&mut running, starting);
    running
}
