//! Services.

use std::collections::HashSet;

use plimsoll_defaults::tree;
use serde_json::Value;

use super::numbers::{PROTOCOLS, port, port_or_name};
use crate::{
    field::Field,
    metadata::labels,
    syntax::{cidr, dns_label, dns_subdomain, ip, parse_legacy_ip, qualified_name, routable_ip},
};

const SOURCE_RANGES: &str = "service.beta.kubernetes.io/load-balancer-source-ranges";

pub(super) fn service(service: Field<'_>, old: &Value) {
    let spec = service.get("spec");
    let kind = spec.get("type");
    kind.one_of(&["ClusterIP", "ExternalName", "LoadBalancer", "NodePort"]);
    labels(spec.get("selector"));
    ports(spec);
    match kind.text() {
        "ExternalName" => external_name(spec),
        _ => cluster_ips(spec),
    }
    spec.get("externalIPs").items().for_each(|address| address.matches(routable_ip));
    spec.get("sessionAffinity").one_of(&["ClientIP", "None"]);
    if spec.value["sessionAffinity"] == "ClientIP" {
        spec.get("sessionAffinityConfig").get("clientIP").get("timeoutSeconds").within(1..=86400);
    }
    traffic(spec);
    let annotations = service.get("metadata").get("annotations");
    load_balancer(spec, annotations.key(SOURCE_RANGES));
    let [mode, hints] =
        ["service.kubernetes.io/topology-mode", "service.kubernetes.io/topology-aware-hints"]
            .map(|key| annotations.key(key));
    if mode.is_set() && hints.is_set() && mode.value != hints.value {
        mode.invalid(
            "must be the same as the annotation `service.kubernetes.io/topology-aware-hints`",
        );
    }
    if !old.is_null() {
        update(spec, &old["spec"]);
    }
}

fn is_headless(spec: Field<'_>) -> bool {
    spec.value["clusterIP"] == "None"
}

fn ports(spec: Field<'_>) {
    let ports = spec.get("ports");
    if !is_headless(spec) && spec.value["type"] != "ExternalName" {
        ports.require();
    }
    let (mut names, mut numbers, mut node_ports) = (HashSet::new(), HashSet::new(), HashSet::new());
    for entry in ports.items() {
        match entry.get("name") {
            name if name.is_set() => {
                name.matches(dns_label);
                name.unique(&mut names, name.text());
            }
            name if ports.len() > 1 => name.required("each of several ports needs a name"),
            _ => {}
        }
        let protocol = entry.get("protocol");
        protocol.one_of(PROTOCOLS);
        port(entry.get("port"));
        port_or_name(entry.get("targetPort"));
        entry.get("appProtocol").unset_or_matches(qualified_name);
        entry.unique(&mut numbers, (protocol.text(), entry.get("port").int()));
        let Some(node_port) = entry.optional("nodePort") else { continue };
        node_port.unique(&mut node_ports, (protocol.text(), node_port.int()));
        // The range of node ports is a flag of the API server, which a dry run does not consult.
        if spec.value["type"] == "ClusterIP" {
            node_port.forbidden("may not be set when the type is `ClusterIP`");
        }
    }
}

fn external_name(spec: Field<'_>) {
    let why = "may not be set when the type is `ExternalName`";
    spec.get("clusterIP").shown_as(spec.get("clusterIPs")).forbid(why);
    ["clusterIPs", "ipFamilies", "ipFamilyPolicy"]
        .iter()
        .for_each(|name| spec.get(name).forbid(why));
    spec.get("externalName")
        .require_matching(|name| dns_subdomain(name.strip_suffix('.').unwrap_or(name)));
}

fn cluster_ips(spec: Field<'_>) {
    let (addresses, families, policy) =
        (spec.get("clusterIPs"), spec.get("ipFamilies"), spec.get("ipFamilyPolicy"));
    let first = spec.get("clusterIP").shown_as(addresses.item(0));
    if !spec.has("clusterIP") {
        addresses.invalid("may not be set without `clusterIP`");
    } else if first.value != addresses.item(0).value {
        addresses.invalid("its first item must be the same as `clusterIP`");
    }
    policy.one_of(&["PreferDualStack", "RequireDualStack", "SingleStack"]);
    if policy.text() == "SingleStack" && (addresses.len() == 2 || families.len() == 2) {
        policy.invalid(
            "must be `PreferDualStack` or `RequireDualStack` for two addresses or families",
        );
    }
    let mut seen = HashSet::new();
    for family in families.items() {
        family.one_of(&["IPv4", "IPv6"]);
        family.unique(&mut seen, family.text());
    }
    if is_headless(spec) {
        if matches!(spec.get("type").text(), "LoadBalancer" | "NodePort") {
            first.invalid("only a Service of type `ClusterIP` can be headless");
        }
        if addresses.len() > 1 {
            addresses.invalid("`None` must be its only item");
        }
        return;
    }
    let mut seen = HashSet::new();
    for (index, address) in addresses.items().enumerate() {
        let address = if index == 0 && first.value == address.value { first } else { address };
        address.matches(ip);
        let Some(is_v6) = parse_legacy_ip(address.text()).map(|ip| ip.is_ipv6()) else { continue };
        if !seen.insert(is_v6) {
            addresses.invalid("may have only one address of each family");
        }
        if families.value[index] == if is_v6 { "IPv4" } else { "IPv6" } {
            address.invalid("must be of the family in `ipFamilies`");
        }
    }
}

fn traffic(spec: Field<'_>) {
    let (kind, external) = (spec.get("type").text(), spec.get("externalTrafficPolicy"));
    if matches!(kind, "LoadBalancer" | "NodePort") || kind == "ClusterIP" && spec.has("externalIPs")
    {
        external.one_of(&["Cluster", "Local"]);
    } else if external.is_set() {
        external.invalid("may be set only on a Service that is reachable from outside");
    }
    let health = spec.get("healthCheckNodePort");
    if kind == "LoadBalancer" && external.text() == "Local" {
        port(health);
    } else if health.is_set() {
        health.invalid("needs the type `LoadBalancer` and `externalTrafficPolicy: Local`");
    }
    spec.get("internalTrafficPolicy").one_of(&["Cluster", "Local"]);
    spec.get("trafficDistribution").one_of(&["PreferClose", "PreferSameNode", "PreferSameZone"]);
}

fn load_balancer<'a>(spec: Field<'a>, annotation: Field<'a>) {
    let ranges =
        spec.get("loadBalancerSourceRanges").shown_as(spec.get("LoadBalancerSourceRanges"));
    let class = spec.get("loadBalancerClass");
    // The annotation counts only without the field.
    let source = if ranges.is_set() { ranges } else { annotation };
    if spec.value["type"] != "LoadBalancer" {
        let fields = [source, class, spec.get("allocateLoadBalancerNodePorts")];
        return fields.iter().for_each(|field| field.forbid("needs the type `LoadBalancer`"));
    }
    class.unset_or_matches(qualified_name);
    ranges.items().for_each(|range| range.text_matches(range.text().trim(), cidr));
    if !source.text().trim().is_empty() {
        source.text().split(',').for_each(|range| source.text_matches(range.trim(), cidr));
    }
}

fn update(spec: Field<'_>, old: &Value) {
    let types = [spec.get("type").text(), tree::text(&old["type"])];
    if types == ["LoadBalancer"; 2] {
        spec.get("loadBalancerClass").immutable(&old["loadBalancerClass"]);
    }
    let health = spec.get("healthCheckNodePort");
    if health.is_set() && !old["healthCheckNodePort"].is_null() {
        health.immutable(&old["healthCheckNodePort"]);
    }
    if types.contains(&"ExternalName") {
        return;
    }
    // A second address and family may be added or removed, and a headless Service has no address.
    let lists: &[_] =
        if is_headless(spec) { &["clusterIPs"] } else { &["clusterIPs", "ipFamilies"] };
    for list in lists {
        spec.get(list)
            .items()
            .zip(tree::items(&old[list]))
            .for_each(|(new, old)| new.immutable(old));
    }
}
