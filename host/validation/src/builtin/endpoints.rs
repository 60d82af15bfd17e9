//! Endpoints and EndpointSlices.

use std::collections::HashSet;

use serde_json::Value;

use super::numbers::{PROTOCOLS, port};
use crate::{
    field::{Field, Syntax},
    syntax::{
        dns_label, dns_subdomain, ensure, label_value, parse_legacy_ip, qualified_name, routable_ip,
    },
};

pub(super) fn endpoints(object: Field<'_>, _old: &Value) {
    for subset in object.get("subsets").items() {
        if !subset.has("addresses") && !subset.has("notReadyAddresses") {
            subset.required("must have `addresses` or `notReadyAddresses`");
        }
        for address in
            subset.get("addresses").items().chain(subset.get("notReadyAddresses").items())
        {
            address.get("ip").matches(routable_ip);
            host(address);
        }
        let ports = subset.get("ports");
        for entry in ports.items() {
            if ports.len() > 1 {
                entry.require_all(&["name"]);
            }
            port(entry.get("port"));
            endpoint_port(entry);
        }
    }
}

fn host(endpoint: Field<'_>) {
    endpoint.get("hostname").unset_or_matches(dns_label);
    endpoint.get("nodeName").unset_or_matches(dns_subdomain);
}

fn endpoint_port(entry: Field<'_>) {
    entry.get("name").empty_or_matches(dns_label);
    entry.get("protocol").one_of(PROTOCOLS);
    entry.get("appProtocol").unset_or_matches(qualified_name);
}

pub(super) fn endpoint_slice(slice: Field<'_>, old: &Value) {
    let (family, endpoints, ports) =
        (slice.get("addressType"), slice.get("endpoints"), slice.get("ports"));
    family.require_one_of(&["FQDN", "IPv4", "IPv6"]);
    if !old.is_null() {
        family.immutable(&old["addressType"]);
    }
    endpoints.max_len(1000);
    for endpoint in endpoints.items() {
        let addresses = endpoint.get("addresses");
        addresses.require();
        addresses.max_len(100);
        addresses.items().for_each(|it| address(it, family.text()));
        host(endpoint);
        hints(endpoint.get("hints").get("forZones"), label_value);
        hints(endpoint.get("hints").get("forNodes"), dns_subdomain);
    }
    ports.max_len(20_000);
    let mut names = HashSet::new();
    for entry in ports.items() {
        endpoint_port(entry);
        entry.get("name").unique(&mut names, entry.get("name").text());
    }
}

fn address(address: Field<'_>, family: &str) {
    match family {
        "FQDN" => address.matches(|name| {
            let name = name.strip_suffix('.').unwrap_or(name);
            dns_subdomain(name)?;
            ensure(name.contains('.'), "must be a domain with at least two labels")
        }),
        "IPv4" | "IPv6" => {
            address.matches(routable_ip);
            if parse_legacy_ip(address.text()).is_some_and(|ip| ip.is_ipv6() != (family == "IPv6"))
            {
                address.invalid("must be of the family in `addressType`");
            }
        }
        _ => {}
    }
}

fn hints(hints: Field<'_>, syntax: Syntax) {
    hints.max_len(8);
    let mut names = HashSet::new();
    for name in hints.items().map(|hint| hint.get("name")) {
        name.matches(syntax);
        name.unique(&mut names, name.text());
    }
}
