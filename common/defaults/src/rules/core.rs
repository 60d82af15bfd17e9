//! The core group's kinds that hold no Pod.

use base64::Engine;
use serde_json::{Value, json};

use crate::{
    decode::BASE64,
    tree::{entries, fill, fill_map, items, items_mut, map_at, set, take, text},
};

pub(super) fn limit(item: &mut Value) {
    if item["type"] == "Container" {
        for (to, from) in
            [("default", "max"), ("defaultRequest", "default"), ("defaultRequest", "min")]
        {
            let defaults = item[from].clone();
            fill_map(item, to, &defaults);
        }
    }
}

pub(super) fn namespace(namespace: &mut Value) {
    let metadata = map_at(namespace, "metadata");
    if let Some(name) = metadata.get("name").cloned() {
        set(map_at(metadata, "labels"), "kubernetes.io/metadata.name", name);
    }
}

pub(super) fn node(node: &mut Value) {
    let status = map_at(node, "status");
    let capacity = status.get("capacity").cloned();
    fill(status, "allocatable", capacity);
    sync_with_list(map_at(node, "spec"), "podCIDR", "podCIDRs", None);
}

/// Makes the old field `single` agree with the `list` that replaced it. With `key`, the items are
/// maps of that one key. If the two differ, `single` wins.
pub(super) fn sync_with_list(parent: &mut Value, single: &str, list: &str, key: Option<&str>) {
    let first = &parent[list][0];
    let first = key.map_or(first, |key| &first[key]).clone();
    match parent.get(single).cloned() {
        Some(value) if value != first => {
            let item = key.map_or(value.clone(), |key| json!({key: value}));
            set(parent, list, vec![item]);
        }
        _ if first != "" => fill(parent, single, first),
        _ => {}
    }
}

/// Defaults the volume rather than its spec, since the spec gets no defaults in a VolumeAttachment.
pub(super) fn persistent_volume(volume: &mut Value) {
    let spec = map_at(volume, "spec");
    fill(spec, "persistentVolumeReclaimPolicy", "Retain");
    fill(spec, "volumeMode", "Filesystem");
}

pub(super) fn secret(secret: &mut Value) {
    for (key, value) in entries(&take(secret, "stringData")) {
        set(map_at(secret, "data"), key, BASE64.encode(text(value)));
    }
}

pub(super) fn service(service: &mut Value) {
    let spec = map_at(service, "spec");
    match text(&spec["sessionAffinity"]) {
        "None" => drop(take(spec, "sessionAffinityConfig")),
        "ClientIP" => {
            let config = map_at(map_at(spec, "sessionAffinityConfig"), "clientIP");
            fill(config, "timeoutSeconds", 3 * 60 * 60);
        }
        _ => {}
    }
    for port in items_mut(spec, "ports") {
        if port["targetPort"] == 0 || port["targetPort"] == "" {
            port["targetPort"] = port["port"].clone();
        }
    }
    let (is_internal, is_balancer) = (spec["type"] == "ClusterIP", spec["type"] == "LoadBalancer");
    let is_external = is_balancer || spec["type"] == "NodePort";
    if is_external || is_internal && !items(&spec["externalIPs"]).is_empty() {
        fill(spec, "externalTrafficPolicy", "Cluster");
    }
    if is_external || is_internal {
        fill(spec, "internalTrafficPolicy", "Cluster");
    }
    if is_balancer {
        fill(spec, "allocateLoadBalancerNodePorts", true);
        for ingress in items_mut(map_at(map_at(service, "status"), "loadBalancer"), "ingress") {
            if ingress.get("ip").is_some() {
                fill(ingress, "ipMode", "VIP");
            }
        }
    }
}
