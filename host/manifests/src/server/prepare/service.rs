//! Gives a Service placeholders for the addresses and ports that the API server would allocate.

use std::collections::HashSet;

use plimsoll_defaults::tree::{fill, items, items_mut, set, take, text};
use serde_json::{Value, json};

const LAST_NODE_PORT: i64 = 32767;

fn is_balancer(spec: &Value) -> bool {
    spec["type"] == "LoadBalancer"
}

fn has_node_ports(spec: &Value) -> bool {
    spec["type"] == "NodePort" || is_balancer(spec)
}

fn has_health_port(spec: &Value) -> bool {
    is_balancer(spec) && spec["externalTrafficPolicy"] == "Local"
}

/// `old` is the spec that an update replaces, or null.
pub(super) fn allocate(spec: &mut Value, old: &Value) {
    if !old.is_null() {
        drop_fields_of_the_old_type(spec, old);
    }
    if spec["type"] != "ExternalName" {
        addresses(spec, old);
        node_ports(spec, old);
    }
}

/// A change of type may leave the fields that no longer apply as they were.
fn drop_fields_of_the_old_type(spec: &mut Value, old: &Value) {
    let has_address: fn(&Value) -> bool = |spec| spec["type"] != "ExternalName";
    let is_external = |spec: &Value| {
        has_node_ports(spec) || spec["type"] == "ClusterIP" && !spec["externalIPs"].is_null()
    };
    for (applies, fields) in [
        (has_address, &["clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy"][..]),
        (is_balancer, &["allocateLoadBalancerNodePorts", "loadBalancerClass"]),
        (has_health_port, &["healthCheckNodePort"]),
        (is_external, &["externalTrafficPolicy"]),
    ] {
        for field in fields {
            if applies(old) && !applies(spec) && spec[field] == old[field] {
                take(spec, field);
            }
        }
    }
    let (earlier, now) = (used_node_ports(old), used_node_ports(spec));
    if has_node_ports(old) && !has_node_ports(spec) && now.is_subset(&earlier) {
        items_mut(spec, "ports").iter_mut().for_each(|port| drop(take(port, "nodePort")));
    }
}

/// The cluster is taken to have IPv4, and IPv6 only if the Service asks for it.
fn addresses(spec: &mut Value, old: &Value) {
    let is_changed = !spec["clusterIP"].is_null() && spec["clusterIP"] != old["clusterIP"];
    if is_changed && (spec["clusterIPs"].is_null() || spec["clusterIPs"] == old["clusterIPs"]) {
        set(spec, "clusterIPs", vec![spec["clusterIP"].clone()]);
    }
    let is_single = spec["ipFamilyPolicy"] == "SingleStack";
    for field in ["clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy"] {
        fill(spec, field, old[field].clone());
        // Going back to one family releases the second address.
        if is_single && spec[field] == old[field] && items(&old[field]).len() > 1 {
            set(spec, field, vec![old[field][0].clone()]);
        }
    }
    // Such a Service needs no address, so it can have both IP families.
    let is_headless_without_selector =
        spec["clusterIP"] == "None" && spec.get("selector").is_none();
    let policy = if is_headless_without_selector { "RequireDualStack" } else { "SingleStack" };
    fill(spec, "ipFamilyPolicy", policy);
    if spec["clusterIPs"].is_null() {
        let address = if spec["ipFamilies"][0] == "IPv6" { "fd00:10:96::" } else { "10.96.0.0" };
        fill(spec, "clusterIP", address);
        fill(spec, "clusterIPs", vec![spec["clusterIP"].clone()]);
    }
    let family = |address| if text(address).contains(':') { "IPv6" } else { "IPv4" };
    let families = match is_headless_without_selector && spec["ipFamilyPolicy"] != "SingleStack" {
        true => json!(["IPv4", "IPv6"]),
        false => items(&spec["clusterIPs"]).iter().map(family).collect(),
    };
    fill(spec, "ipFamilies", families);
}

fn used_node_ports(spec: &Value) -> HashSet<i64> {
    items(&spec["ports"]).iter().filter_map(|port| port["nodePort"].as_i64()).collect()
}

fn node_ports(spec: &mut Value, old: &Value) {
    let chosen = used_node_ports(spec);
    let mut taken = &chosen | &used_node_ports(old);
    taken.extend([&*spec, old].iter().filter_map(|spec| spec["healthCheckNodePort"].as_i64()));
    let mut free = (1..=LAST_NODE_PORT).rev().filter(|port| !taken.contains(port));
    if has_node_ports(spec) && spec["allocateLoadBalancerNodePorts"] != false {
        for port in items_mut(spec, "ports").iter_mut().filter(|port| port["nodePort"].is_null()) {
            let earlier =
                items(&old["ports"]).iter().find(|earlier| earlier["name"] == port["name"]);
            let earlier =
                earlier.and_then(|it| it["nodePort"].as_i64()).filter(|it| !chosen.contains(it));
            fill(port, "nodePort", earlier.or_else(|| free.next()));
        }
    }
    if has_health_port(spec) {
        fill(spec, "healthCheckNodePort", old["healthCheckNodePort"].as_i64().or(free.next()));
    }
}
