//! Label selectors and node selectors.

use plimsoll_contract::selector::LabelSelector;
use serde_json::Value;

use crate::{
    field::Field,
    metadata::labels,
    syntax::{dns_subdomain, label_value, qualified_name},
};

pub(super) fn label_selector(selector: Field<'_>) {
    labels(selector.get("matchLabels"));
    for requirement in selector.get("matchExpressions").items() {
        operator(requirement, false);
        requirement.get("key").matches(qualified_name);
        requirement.get("values").items().for_each(|value| value.matches(label_value));
    }
}

/// Checks that a requirement has the values that its operator needs.
pub(super) fn operator(requirement: Field<'_>, can_compare: bool) {
    let (operator, values) = (requirement.get("operator"), requirement.get("values"));
    match operator.text() {
        "In" | "NotIn" if values.is_empty() => values.required("`In` and `NotIn` need values"),
        "Exists" | "DoesNotExist" if !values.is_empty() => {
            values.forbidden("`Exists` and `DoesNotExist` take no values");
        }
        "Gt" | "Lt" if can_compare && values.len() != 1 => {
            values.required("`Gt` and `Lt` need exactly one value");
        }
        "In" | "NotIn" | "Exists" | "DoesNotExist" => {}
        "Gt" | "Lt" if can_compare => {}
        _ if can_compare => {
            operator.invalid("must be `In`, `NotIn`, `Exists`, `DoesNotExist`, `Gt` or `Lt`")
        }
        _ => operator.invalid("must be `In`, `NotIn`, `Exists` or `DoesNotExist`"),
    }
}

/// Whether `selector` picks an object with `labels`. A malformed selector has its own error, and so
/// counts as a match.
pub(super) fn selects(selector: Field<'_>, labels: &Value) -> bool {
    let selector = serde_json::from_value::<LabelSelector>(selector.value.clone());
    selector.map_or(true, |selector| selector.matches(|key| labels.get(key)?.as_str()))
}

/// Reports that a template's `labels` lack what the selector wants, at the first of `wanted` that
/// differs, if that is the cause.
pub(super) fn report_mismatch<'a>(labels: Field<'a>, wanted: Field<'a>) {
    let differing = wanted.entries().find(|(key, value)| labels.value[key] != *value.value);
    let label = differing.map_or(labels, |(key, _)| labels.key(key).shown_as(labels));
    label.invalid("`selector` does not match the template's labels");
}

pub(super) fn node_selector(selector: Field<'_>) {
    let terms = selector.get("nodeSelectorTerms");
    terms.require();
    for term in terms.items() {
        node_selector_term(term);
        let requirements = term.get("matchExpressions").items().filter(|it| it.since(33));
        requirements.flat_map(|it| it.get("values").items()).for_each(|it| it.matches(label_value));
    }
}

pub(super) fn node_selector_term(term: Field<'_>) {
    for requirement in term.get("matchExpressions").items() {
        operator(requirement, true);
        requirement.get("key").matches(qualified_name);
    }
    for requirement in term.get("matchFields").items() {
        let (operator, values) = (requirement.get("operator"), requirement.get("values"));
        if !matches!(operator.text(), "In" | "NotIn") {
            operator.invalid("must be `In` or `NotIn`");
        } else if values.len() != 1 {
            values.required("a field is matched against exactly one value");
        }
        match requirement.get("key") {
            key if key.text() != "metadata.name" => key.invalid("must be `metadata.name`"),
            _ => values.items().for_each(|name| name.matches(dns_subdomain)),
        }
    }
}
