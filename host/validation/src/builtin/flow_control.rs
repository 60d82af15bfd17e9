//! FlowSchemas and PriorityLevelConfigurations.

use serde_json::Value;

use crate::{
    field::Field,
    syntax::{dns_label, dns_subdomain, ensure},
};

const VERBS: &[&str] = &[
    "*",
    "create",
    "delete",
    "deletecollection",
    "get",
    "list",
    "patch",
    "proxy",
    "update",
    "watch",
];

pub(super) fn flow_schema(schema: Field<'_>, _old: &Value) {
    let spec = schema.get("spec");
    // The first place belongs to the built-in schema `exempt`.
    let first = if schema.value["metadata"]["name"] == "exempt" { 1 } else { 2 };
    spec.get("matchingPrecedence").within(first..=10_000);
    let method = spec.get("distinguisherMethod");
    method.get("type").one_of(&["ByNamespace", "ByUser"]);
    spec.get("priorityLevelConfiguration").get("name").require_matching(dns_subdomain);
    for rule in spec.get("rules").items() {
        rule.get("subjects").require().into_iter().flat_map(Field::items).for_each(subject);
        if !rule.has("resourceRules") && !rule.has("nonResourceRules") {
            rule.required("must have `resourceRules` or `nonResourceRules`");
        }
        rule.get("resourceRules").items().for_each(resource_rule);
        for paths in rule.get("nonResourceRules").items() {
            verbs(paths.get("verbs"));
            let urls = paths.get("nonResourceURLs");
            list(urls);
            urls.items().filter(|url| url.text() != "*").for_each(|url| url.matches(url_pattern));
        }
    }
}

fn subject(subject: Field<'_>) {
    let kinds = [("Group", "group"), ("ServiceAccount", "serviceAccount"), ("User", "user")];
    let kind = subject.get("kind");
    kind.one_of(&kinds.map(|(kind, _)| kind));
    let Some((_, own)) = kinds.into_iter().find(|(name, _)| *name == kind.text()) else { return };
    for (_, other) in kinds.into_iter().filter(|(_, name)| *name != own) {
        subject.get(other).forbid("does not belong to the subject's `kind`");
    }
    let Some(who) = subject.get(own).require() else { return };
    who.require_all(&["name"]);
    if own == "serviceAccount" {
        who.get("namespace").require_matching(dns_label);
        who.get("name")
            .empty_or_matches(|name| if name == "*" { Ok(()) } else { dns_subdomain(name) });
    }
}

fn list(list: Field<'_>) {
    list.require();
    if list.len() > 1 && list.items().any(|item| item.text() == "*") {
        list.invalid("`*` must be its only item");
    }
}

fn verbs(verbs: Field<'_>) {
    list(verbs);
    verbs.items().for_each(|verb| verb.shown_as(verbs).one_of(VERBS));
}

fn resource_rule(rule: Field<'_>) {
    verbs(rule.get("verbs"));
    list(rule.get("apiGroups"));
    list(rule.get("resources"));
    let namespaces = rule.get("namespaces");
    if !rule.get("clusterScope").is_true() || !namespaces.is_empty() {
        list(namespaces);
    }
    namespaces.items().filter(|name| name.text() != "*").for_each(|name| name.matches(dns_label));
}

fn url_pattern(url: &str) -> Result<(), &'static str> {
    let fixed = url.strip_suffix("/*").unwrap_or(url);
    ensure(
        url.starts_with('/') && !url.contains(' ') && !url.contains("//") && !fixed.contains('*'),
        "must be a path, which may end in `/*`",
    )
}

pub(super) fn priority_level(level: Field<'_>, _old: &Value) {
    let spec = level.get("spec");
    let (kind, limited) = (spec.get("type"), spec.get("limited"));
    kind.one_of(&["Exempt", "Limited"]);
    if (kind.text() == "Exempt") != (level.value["metadata"]["name"] == "exempt") {
        kind.invalid("only the level `exempt` has the type `Exempt`");
    }
    match kind.text() {
        "Exempt" => limited.forbid("may not be set when the type is `Exempt`"),
        "Limited" => {
            spec.get("exempt").forbid("may not be set when the type is `Limited`");
            limited.require().into_iter().for_each(limits);
        }
        _ => {}
    }
}

fn limits(limited: Field<'_>) {
    limited.get("nominalConcurrencyShares").at_least(0);
    limited.get("borrowingLimitPercent").at_least(0);
    limited.get("lendablePercent").within(0..=100);
    let response = limited.get("limitResponse");
    let (kind, queuing) = (response.get("type"), response.get("queuing"));
    kind.one_of(&["Queue", "Reject"]);
    match kind.text() {
        "Reject" => queuing.forbid("may not be set when the type is `Reject`"),
        "Queue" if queuing.require().is_some() => {
            let (queues, hand) = (queuing.get("queues"), queuing.get("handSize"));
            queuing.get("queueLengthLimit").at_least(1);
            queues.within(1..=10_000_000);
            // Shuffle sharding draws a hand from a hash of 60 bits.
            let bits = (queues.int() as f64).log2() * hand.int() as f64;
            if !(1..=queues.int()).contains(&hand.int()) || bits.ceil() > 60.0 {
                hand.invalid("must be at least 1, at most `queues`, and small enough for 60 bits to choose a hand");
            }
        }
        _ => {}
    }
}
