//! Reading `matchConstraints`, `matchResources` and label selectors.

use plimsoll_cel::names;
use plimsoll_sdk::{
    admission::{MatchPolicy, Rule, Scope},
    contract::selector::{LabelSelector, Operator, Requirement},
};

use super::reader::{Reader, distinct};
use crate::matching::{Matcher, NamedRule};

pub(super) fn matcher(field: &Reader<'_>) -> Matcher {
    field.only(&[
        "resourceRules",
        "excludeResourceRules",
        "matchPolicy",
        "namespaceSelector",
        "objectSelector",
    ]);
    let match_policies = [("Exact", MatchPolicy::Exact), ("Equivalent", MatchPolicy::Equivalent)];
    Matcher {
        rules: field.get("resourceRules").items().iter().map(rule).collect(),
        excluded: field.get("excludeResourceRules").items().iter().map(rule).collect(),
        match_policy: field.get("matchPolicy").one_of(&match_policies).unwrap_or_default(),
        namespaces: selector(&field.get("namespaceSelector")),
        objects: selector(&field.get("objectSelector")),
        takes_generated_names: field.is_foreign,
    }
}

pub(super) fn rule(field: &Reader<'_>) -> NamedRule {
    field.only(&["apiGroups", "apiVersions", "operations", "resources", "resourceNames", "scope"]);
    let list = |key: &str| {
        let list = if field.is_foreign { field.get(key) } else { field.require(key) };
        if field.is_foreign && !list.is_filled() {
            field.warn(
                format!("this rule has no `{key}`, so it matches nothing"),
                "list them, or write `['*']`",
            );
        }
        let texts = list.texts();
        let everything = if key == "resources" { "*/*" } else { "*" };
        if texts.len() > 1 && texts.iter().any(|text| text == everything) {
            list.invalid(&format!("cannot list anything beside `{everything}`"));
        }
        for item in list.value.is_array().then(|| list.items()).into_iter().flatten() {
            if key != "apiGroups" && !item.is_filled() {
                item.invalid("cannot be empty");
            } else if item.value.is_string() {
                check_entry(key, &item);
            }
        }
        texts
    };
    let scopes =
        [("*", Scope::Any), ("Cluster", Scope::Cluster), ("Namespaced", Scope::Namespaced)];
    let rule = Rule {
        operations: list("operations"),
        api_groups: list("apiGroups"),
        api_versions: list("apiVersions"),
        resources: list("resources"),
        scope: field.get("scope").one_of(&scopes).unwrap_or_default(),
    };
    check_overlap(&field.get("resources"), &rule.resources);
    let names = field.get("resourceNames");
    if names.value.is_array() {
        distinct(names.items());
    }
    NamedRule { rule, names: names.texts() }
}

fn check_entry(list: &str, item: &Reader<'_>) {
    let text = item.value.as_str().unwrap_or_default();
    let help = match list {
        "operations" => {
            item.one_of(&["CREATE", "UPDATE", "DELETE", "CONNECT", "*"].map(|name| (name, ())));
            return;
        }
        "resources" if text.contains(char::is_uppercase) => {
            "resources are lowercase and plural, such as `pods`"
        }
        "apiGroups" if matches!(text, "core" | "v1") => "the core group is the empty string",
        "apiGroups" | "apiVersions" if text.contains('/') => {
            "`apps/v1` is the group `apps` and the version `v1`"
        }
        _ => return,
    };
    item.warn(format!("`{}` in `{list}` matches nothing", text.escape_debug()), help);
}

/// Reports resources that a wildcard already covers. Like the API server, this checks only earlier
/// wildcards and only the last plain resource.
fn check_overlap(field: &Reader<'_>, resources: &[String]) {
    let plain = || resources.iter().filter(|resource| !resource.contains('/'));
    if plain().any(|resource| resource == "*")
        && plain().next_back().is_some_and(|last| last != "*")
    {
        field.invalid("cannot list a resource beside `*`");
    }
    for (index, entry) in resources.iter().enumerate() {
        let Some((resource, subresource)) = entry.split_once('/') else { continue };
        let wildcards = [format!("{resource}/*"), format!("*/{subresource}")];
        if let Some(wildcard) =
            resources[..index].iter().find(|earlier| wildcards.contains(earlier))
        {
            field.invalid(&format!("cannot list `{entry}` beside `{wildcard}`"));
        }
    }
}

pub(super) fn selector(field: &Reader<'_>) -> LabelSelector {
    field.only(&["matchLabels", "matchExpressions"]);
    let labels = field.get("matchLabels");
    let label = |(key, value): (&str, Reader<'_>)| {
        labels.check(key, names::qualified_name);
        (key.into(), value.name(names::label_value).unwrap_or_default().into())
    };
    LabelSelector {
        match_labels: labels.entries().map(label).collect(),
        match_expressions: field
            .get("matchExpressions")
            .items()
            .iter()
            .filter_map(requirement)
            .collect(),
    }
}

fn requirement(field: &Reader<'_>) -> Option<Requirement> {
    field.only(&["key", "operator", "values"]);
    let key = field.require("key").name(names::qualified_name);
    let operator = field.require("operator").one_of(&[
        ("In", Operator::In),
        ("NotIn", Operator::NotIn),
        ("Exists", Operator::Exists),
        ("DoesNotExist", Operator::DoesNotExist),
    ])?;
    let takes_values = matches!(operator, Operator::In | Operator::NotIn);
    let values = if takes_values { field.require("values") } else { field.get("values") };
    if values.is_filled() && !takes_values {
        values.invalid("must be empty with this operator");
    }
    let values = values
        .items()
        .iter()
        .map(|value| value.name(names::label_value).unwrap_or_default().into())
        .collect();
    Some(Requirement { key: key?.into(), operator, values })
}
