//! NetworkPolicies, and the kinds that allocate addresses to Services.

use std::net::IpAddr;

use ipnet::IpNet;
use serde_json::Value;

use super::{
    numbers::{PROTOCOLS, port, port_or_name},
    selectors::label_selector,
};
use crate::{
    field::Field,
    syntax::{cidr, dns_subdomain, ensure, parse_legacy_cidr, path_segment},
};

pub(super) fn network_policy(policy: Field<'_>, _old: &Value) {
    let spec = policy.get("spec");
    label_selector(spec.get("podSelector"));
    for (direction, peers) in [("ingress", "from"), ("egress", "to")] {
        for rule in spec.get(direction).items() {
            rule.get("ports").items().for_each(ports);
            rule.get(peers).items().for_each(peer);
        }
    }
    let types = spec.get("policyTypes");
    types.max_len(2);
    types.items().for_each(|kind| kind.one_of(&["Egress", "Ingress"]));
}

fn ports(entry: Field<'_>) {
    entry.get("protocol").one_of(PROTOCOLS);
    let (first, last) = (entry.get("port"), entry.get("endPort"));
    port_or_name(first);
    if last.is_set() && first.value.as_i64().is_none_or(|first| first > last.int()) {
        last.invalid("needs a `port` that is a number, and no higher");
    }
    port(last);
}

fn peer(peer: Field<'_>) {
    label_selector(peer.get("podSelector"));
    label_selector(peer.get("namespaceSelector"));
    if peer.is_empty() {
        peer.required("must have `podSelector`, `namespaceSelector` or `ipBlock`");
    }
    let Some(block) = peer.optional("ipBlock") else { return };
    if peer.len() > 1 {
        peer.forbidden("may not have a selector beside `ipBlock`");
    }
    block.get("cidr").require_matching(cidr);
    let Some(network) = parse_legacy_cidr(block.get("cidr").text()) else { return };
    for exception in block.get("except").items() {
        exception.matches(cidr);
        let is_inside = |part: IpNet| {
            network.contains(&part.network()) && part.prefix_len() > network.prefix_len()
        };
        if parse_legacy_cidr(exception.text()).is_some_and(|part| !is_inside(part)) {
            exception.invalid("must be a smaller network inside `cidr`");
        }
    }
}

pub(super) fn service_cidr(object: Field<'_>, old: &Value) {
    let networks = object.get("spec").get("cidrs");
    networks.require();
    for network in networks.items() {
        network.matches(|text| {
            let is_canonical = text.parse::<IpNet>().is_ok_and(|it| it.trunc().to_string() == text);
            ensure(
                is_canonical,
                "must be a CIDR in its shortest form, with no bits after the prefix",
            )
        });
    }
    // A second network may be added.
    for (index, old) in plimsoll_defaults::tree::items(&old["spec"]["cidrs"]).iter().enumerate() {
        networks.item(index).immutable(old);
    }
    one_of_each_family(networks);
}

pub(super) fn one_of_each_family(networks: Field<'_>) {
    let v6 = networks.items().filter(|network| network.text().contains(':')).count();
    if v6 > 1 || networks.len() - v6 > 1 {
        networks.invalid("may have only one network of each family");
    }
}

pub(super) fn ip_address(object: Field<'_>, old: &Value) {
    object.get("metadata").get("name").empty_or_matches(|text| {
        ensure(
            text.parse::<IpAddr>().is_ok_and(|ip| ip.to_string() == text),
            "must be an IP address in its shortest form",
        )
    });
    let parent = object.get("spec").get("parentRef");
    if !parent.is_set() {
        return parent.required("");
    }
    parent.get("group").empty_or_matches(dns_subdomain);
    parent.get("namespace").empty_or_matches(path_segment);
    parent.get("resource").require_matching(path_segment);
    parent.get("name").require_matching(path_segment);
    if !old.is_null() {
        parent.immutable(&old["spec"]["parentRef"]);
    }
}
