//! Nodes, classes of Pods, Leases and APIServices.

use std::collections::HashSet;

use serde_json::Value;

use super::{
    network::one_of_each_family,
    numbers::port,
    pod::{TAINT_EFFECTS, tolerations},
    resources,
};
use crate::{
    field::Field,
    metadata::labels,
    syntax::{cidr, dns_1035_label, dns_label, dns_subdomain, label_value, qualified_name},
};

const HIGHEST_USER_PRIORITY: i64 = 1_000_000_000;

pub(super) fn node(node: Field<'_>, old: &Value) {
    let (spec, mut seen) = (node.get("spec"), HashSet::new());
    for taint in spec.get("taints").shown_as(node.get("metadata").get("taints")).items() {
        taint.get("key").matches(qualified_name);
        taint.get("value").matches(label_value);
        taint.get("effect").require_one_of(TAINT_EFFECTS);
        taint.unique(&mut seen, (taint.get("key").text(), taint.get("effect").text()));
    }
    let networks = spec.get("podCIDRs");
    networks.items().for_each(|network| network.matches(cidr));
    one_of_each_family(networks);
    for name in ["podCIDRs", "providerID"].into_iter().filter(|name| !old["spec"][name].is_null()) {
        spec.get(name).immutable(&old["spec"][name]);
    }
}

pub(super) fn priority_class(class: Field<'_>, old: &Value) {
    let (name, value) = (class.get("metadata").get("name"), class.get("value"));
    match (name.text(), value.int()) {
        ("system-cluster-critical", 2_000_000_000) | ("system-node-critical", 2_000_001_000) => {}
        (text, _) if text.starts_with("system-") => {
            name.forbidden("names that start with `system-` are reserved")
        }
        (_, number) if number > HIGHEST_USER_PRIORITY => {
            value.forbidden(format!("may be at most {HIGHEST_USER_PRIORITY}"))
        }
        _ => {}
    }
    class.get("preemptionPolicy").one_of(&["Never", "PreemptLowerPriority"]);
    for name in ["value", "preemptionPolicy"].into_iter().filter(|_| !old.is_null()) {
        class.get(name).immutable(&old[name]);
    }
}

pub(super) fn runtime_class(class: Field<'_>, old: &Value) {
    if !old.is_null() {
        class.get("handler").immutable(&old["handler"]);
    }
    class.get("handler").matches(dns_label);
    let overhead = class.get("overhead");
    for (name, amount) in overhead.get("podFixed").shown_as(overhead.get("limits")).entries() {
        amount.key_matches(name, resources::container_resource);
        resources::amount(name, amount);
    }
    let (scheduling, mut seen) = (class.get("scheduling"), HashSet::new());
    labels(scheduling.get("nodeSelector"));
    tolerations(scheduling.get("tolerations"));
    for toleration in scheduling.get("tolerations").items() {
        toleration.unique(
            &mut seen,
            ["key", "operator", "value", "effect"].map(|it| toleration.get(it).text()),
        );
    }
}

pub(super) fn lease(lease: Field<'_>, _old: &Value) {
    lease.get("spec").get("leaseDurationSeconds").at_least(1);
    lease.get("spec").get("leaseTransitions").at_least(0);
}

pub(super) fn api_service(object: Field<'_>, _old: &Value) {
    let spec = object.get("spec");
    let (name, group, version) =
        (object.get("metadata").get("name"), spec.get("group"), spec.get("version"));
    if name.text() != format!("{}.{}", version.text(), group.text()) {
        name.invalid("must be `spec.version`, a dot and `spec.group`");
    }
    if group.is_set() || version.text() != "v1" {
        group.require_matching(dns_subdomain);
    }
    version.matches(dns_1035_label);
    spec.get("groupPriorityMinimum").within(1..=20_000);
    spec.get("versionPriority").within(1..=1000);
    let insecure = spec.get("insecureSkipTLSVerify");
    let Some(service) = spec.optional("service") else {
        let fields = [spec.get("caBundle"), insecure].into_iter().filter(|it| !it.is_empty());
        return fields.for_each(|field| field.invalid("needs a `service`"));
    };
    service.require_all(&["namespace", "name"]);
    port(service.get("port"));
    if insecure.is_true() && !spec.get("caBundle").is_empty() {
        insecure.invalid("may not be true beside a `caBundle`");
    }
}
