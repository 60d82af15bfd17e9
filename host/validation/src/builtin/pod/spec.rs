//! The fields of a Pod's spec that belong to no container or volume.

use std::collections::HashSet;

use plimsoll_defaults::Quantity;

use super::{container, scheduling, security, volumes};
use crate::{
    builtin::{numbers::MAX_INT32, resources},
    field::Field,
    syntax::{dns_label, dns_subdomain, ensure, ip, qualified_name},
};

const MAX_NAMESERVERS: usize = 3;
const MAX_SEARCHES: usize = 32;
const MAX_SEARCH_BYTES: usize = 2048;

/// A StatefulSet gives each Pod its host name, and the volumes that `stateful_claims` names.
pub(super) fn spec(spec: Field<'_>, stateful_claims: Option<&[&str]>) {
    let volumes = volumes::volumes(spec, stateful_claims.unwrap_or_default());
    container::all(spec, &volumes, &resource_claims(spec));
    scheduling::scheduling(spec);
    security::pod(spec);
    dns(spec);
    if stateful_claims.is_none() {
        ["hostname", "subdomain"]
            .iter()
            .for_each(|name| spec.get(name).unset_or_matches(dns_label));
    }
    pod_resources(spec);
    spec.get("restartPolicy").one_of(&["Always", "OnFailure", "Never"]);
    spec.get("activeDeadlineSeconds").within(1..=MAX_INT32);
    for name in ["serviceAccountName", "nodeName", "priorityClassName", "runtimeClassName"] {
        spec.get(name).unset_or_matches(dns_subdomain);
    }
    for gate in spec.get("readinessGates").items() {
        gate.get("conditionType").matches(qualified_name);
    }
    let overhead = spec.get("overhead");
    for (name, amount) in overhead.entries() {
        let amount = amount.shown_as(overhead.get("limits").key(name));
        amount.key_matches(name, resources::container_resource);
        resources::amount(name, amount);
    }
}

/// Returns the names of the claims.
fn resource_claims(spec: Field<'_>) -> HashSet<&str> {
    let mut names = HashSet::new();
    for claim in spec.get("resourceClaims").items() {
        claim.get("name").require_matching(dns_label);
        claim.get("name").unique(&mut names, claim.get("name").text());
        let sources = ["resourceClaimName", "resourceClaimTemplateName"].map(|it| claim.get(it));
        if sources[0].is_set() == sources[1].is_set() {
            claim.invalid(
                "must have exactly one of `resourceClaimName` and `resourceClaimTemplateName`",
            );
        }
        sources.into_iter().for_each(|name| name.unset_or_matches(dns_subdomain));
    }
    names
}

fn dns(spec: Field<'_>) {
    let (policy, config) = (spec.get("dnsPolicy"), spec.get("dnsConfig"));
    policy.one_of(&["ClusterFirst", "ClusterFirstWithHostNet", "Default", "None"]);
    let (servers, searches) = (config.get("nameservers"), config.get("searches"));
    if policy.text() == "None" && servers.is_empty() {
        let missing = if config.is_set() { servers } else { config };
        missing.required("`dnsPolicy: None` needs at least one name server in `dnsConfig`");
    }
    if servers.len() > MAX_NAMESERVERS {
        servers.invalid(format!("may have at most {MAX_NAMESERVERS} items"));
    }
    servers.items().for_each(|server| server.matches(ip));
    let bytes: usize = searches.items().map(|search| search.len() + 1).sum();
    if searches.len() > MAX_SEARCHES || bytes > MAX_SEARCH_BYTES + 1 {
        searches.invalid(format!(
            "may have at most {MAX_SEARCHES} items, of {MAX_SEARCH_BYTES} characters in all"
        ));
    }
    searches.items().for_each(|search| search.matches(search_domain));
    for option in config.get("options").items().filter(|option| !option.has("name")) {
        option.required("an option needs a `name`");
    }
    for alias in spec.get("hostAliases").items() {
        alias.get("ip").matches(ip);
        alias.get("hostnames").items().for_each(|name| name.matches(dns_subdomain));
    }
}

/// A subdomain that may end in a dot, and whose labels may have `_` anywhere but at their end.
fn search_domain(text: &str) -> Result<(), &'static str> {
    let domain = text.strip_suffix('.').unwrap_or(text);
    let plain = |label: &str| label.strip_prefix('_').unwrap_or(label).replace('_', "-");
    let labels: Vec<_> = domain.split('.').map(plain).collect();
    ensure(
        text == "." || domain.len() <= 253 && dns_subdomain(&labels.join(".")).is_ok(),
        "must be a domain of lowercase letters, digits, `-`, `_` and `.`",
    )
}

/// The resources of the Pod as a whole must cover those of its containers.
fn pod_resources(spec: Field<'_>) {
    let Some(shared) = spec.optional("resources") else { return };
    if spec.value["os"]["name"] == "windows" {
        return shared.forbidden("may not be set for a Windows Pod");
    }
    shared.get("claims").forbid("only a container can have claims");
    resources::requirements(shared, resources::pod_resource);
    for side in ["requests", "limits"] {
        for (name, amount) in shared.get(side).entries() {
            let is_summed = side == "requests" || resources::is_huge_pages(name);
            if is_summed && peak(spec, side, name) > resources::quantity(amount) {
                amount.invalid("may not be less than the containers' total");
            }
        }
    }
    let listed = shared.get("containers");
    for (index, container) in spec.get("containers").items().enumerate() {
        for (name, limit) in container.get("resources").get("limits").entries() {
            let most = shared.get("limits").key(name).if_set().map(resources::quantity);
            if most.is_some_and(|most| resources::quantity(limit) > most) {
                let shown = listed.item(index).key(name).get("limits");
                limit.shown_as(shown).invalid("may not be more than the Pod's limit");
            }
        }
    }
}

/// The most of a resource that the containers ask for at one time.
fn peak(spec: Field<'_>, side: &str, name: &str) -> Quantity {
    let own = |container: Field<'_>| Quantity::of(&container.value["resources"][side][name]);
    let (mut sidecars, mut starting) = (Quantity::default(), Quantity::default());
    for container in spec.get("initContainers").items() {
        let now = sidecars.plus(own(container));
        starting = starting.max(now);
        if container::is_sidecar(container) {
            sidecars = now;
        }
    }
    spec.get("containers").items().map(own).fold(sidecars, Quantity::plus).max(starting)
}
