//! Where a Pod may run: affinity, tolerations and topology.

use std::collections::HashSet;

use plimsoll_defaults::tree;

use crate::{
    builtin::selectors::{label_selector, node_selector, node_selector_term},
    field::Field,
    metadata::labels,
    syntax::{dns_label, label_value, qualified_name},
};

pub(in crate::builtin) const TAINT_EFFECTS: &[&str] =
    &["NoExecute", "NoSchedule", "PreferNoSchedule"];
const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

pub(super) fn scheduling(spec: Field<'_>) {
    labels(spec.get("nodeSelector"));
    tolerations(spec.get("tolerations"));
    spec.optional("affinity").into_iter().for_each(affinity);
    spread_constraints(spec.get("topologySpreadConstraints"));
    spec.get("preemptionPolicy").one_of(&["Never", "PreemptLowerPriority"]);
    let mut gates = HashSet::new();
    for gate in spec.get("schedulingGates").items() {
        let name = gate.get("name").shown_as(gate);
        name.matches(qualified_name);
        name.unique(&mut gates, name.text());
    }
}

pub(in crate::builtin) fn tolerations(tolerations: Field<'_>) {
    for toleration in tolerations.items() {
        let [key, operator, effect] =
            ["key", "operator", "effect"].map(|name| toleration.get(name));
        let value = toleration.get("value").shown_as(operator);
        key.empty_or_matches(qualified_name);
        operator.one_of(&["Equal", "Exists"]);
        effect.one_of(TAINT_EFFECTS);
        match operator.text() {
            "Exists" if value.is_set() => value.invalid("`Exists` takes no `value`"),
            "Exists" => {}
            _ if key.is_empty() => operator.invalid("must be `Exists` when there is no `key`"),
            _ => value.matches(label_value),
        }
        if toleration.has("tolerationSeconds") && effect.text() != "NoExecute" {
            effect.invalid("must be `NoExecute` when `tolerationSeconds` is set");
        }
    }
}

fn affinity(affinity: Field<'_>) {
    let nodes = affinity.get("nodeAffinity");
    nodes.optional(REQUIRED).into_iter().for_each(node_selector);
    for preferred in nodes.get(PREFERRED).items() {
        preferred.get("weight").within(1..=100);
        node_selector_term(preferred.get("preference"));
    }
    for pods in ["podAffinity", "podAntiAffinity"].map(|name| affinity.get(name)) {
        pods.get(REQUIRED).items().for_each(pod_term);
        for preferred in pods.get(PREFERRED).items() {
            preferred.get("weight").within(1..=100);
            pod_term(preferred.get("podAffinityTerm"));
        }
    }
}

fn pod_term(term: Field<'_>) {
    label_selector(term.get("labelSelector"));
    label_selector(term.get("namespaceSelector"));
    for namespace in term.get("namespaces").items() {
        namespace.shown_as(term.get("namespace")).matches(dns_label);
    }
    term.get("topologyKey").require_matching(qualified_name);
    label_keys(term, true);
}

/// Checks the keys that narrow the selector by the Pod's own labels. With `is_merged`, the API
/// server writes an expression for each of them into the selector.
fn label_keys(term: Field<'_>, is_merged: bool) {
    let (matched, mismatched) = (term.get("matchLabelKeys"), term.get("mismatchLabelKeys"));
    for keys in [matched, mismatched].into_iter().filter(|keys| keys.is_set()) {
        match term.has("labelSelector") {
            true => keys.items().for_each(|key| key.matches(qualified_name)),
            false => keys.forbidden("may not be set without `labelSelector`"),
        }
    }
    if matched.is_empty() {
        return;
    }
    // A Pod's selector already has one expression for each key, so only a second use is an error.
    let selector = term.get("labelSelector");
    let mut seen: HashSet<_> =
        tree::entries(&selector.value["matchLabels"]).map(|(key, _)| key.as_str()).collect();
    let expressions = selector.get("matchExpressions").items().map(|it| it.get("key").text());
    let repeated: HashSet<_> = expressions.filter(|key| !seen.insert(key)).collect();
    let opposed: HashSet<_> = mismatched.items().map(Field::text).collect();
    for (index, key) in matched.items().enumerate() {
        if is_merged && repeated.contains(key.text()) {
            key.shown_as(term.item(index)).invalid("the key is also in `labelSelector`");
        }
        if opposed.contains(key.text()) {
            key.invalid("the key is also in `mismatchLabelKeys`");
        }
    }
}

fn spread_constraints(constraints: Field<'_>) {
    let mut seen = HashSet::new();
    // The API server reports the earlier of two equal constraints.
    for constraint in (0..constraints.len()).rev().map(|index| constraints.item(index)) {
        let (key, action) = (constraint.get("topologyKey"), constraint.get("whenUnsatisfiable"));
        constraint.get("maxSkew").at_least(1);
        key.require();
        action.one_of(&["DoNotSchedule", "ScheduleAnyway"]);
        let pair = key.shown_as(constraint.get("{topologyKey, whenUnsatisfiable}"));
        pair.unique(&mut seen, (key.text(), action.text()));
        let domains = constraint.get("minDomains");
        domains.at_least(1);
        if domains.is_set() && action.text() != "DoNotSchedule" {
            domains.invalid("needs `whenUnsatisfiable: DoNotSchedule`");
        }
        for name in ["nodeAffinityPolicy", "nodeTaintsPolicy"] {
            constraint.get(name).one_of(&["Honor", "Ignore"]);
        }
        label_selector(constraint.get("labelSelector"));
        label_keys(constraint, constraint.since(34));
    }
}
