//! Webhook configurations, ValidatingAdmissionPolicies and their bindings.

use std::collections::HashSet;

use plimsoll_cel::check::policy::{Finding, refusals};
use plimsoll_defaults::tree;
use serde_json::Value;

use super::{numbers::port, selectors::label_selector};
use crate::{
    custom::values::RESERVED_WORDS,
    field::Field,
    syntax::{dns_1035_label, dns_subdomain, ensure, path_segment, qualified_name},
};

const FAILURE_POLICIES: &[&str] = &["Fail", "Ignore"];

pub(super) fn webhooks(configuration: Field<'_>, old: &Value) {
    let mut names = HashSet::new();
    for webhook in configuration.get("webhooks").items() {
        let name = webhook.get("name");
        name.require_matching(|name| {
            dns_subdomain(name)?;
            ensure(
                name.split('.').count() >= 3,
                "must be a domain with at least three labels, such as `check.example.com`",
            )
        });
        name.unique(&mut names, name.text());
        webhook.get("rules").items().for_each(rule);
        selectors(webhook);
        match_conditions(webhook.get("matchConditions"));
        let earlier = tree::items(&old["webhooks"]).iter().find(|it| it["name"] == *name.value);
        compile(webhook, earlier.unwrap_or(&Value::Null));
        webhook.get("failurePolicy").one_of(FAILURE_POLICIES);
        webhook.get("sideEffects").require_one_of(&["None", "NoneOnDryRun"]);
        webhook.get("reinvocationPolicy").one_of(&["IfNeeded", "Never"]);
        webhook.get("timeoutSeconds").within(1..=30);
        client(webhook.get("clientConfig"));
        let (versions, mut seen) = (webhook.get("admissionReviewVersions"), HashSet::new());
        for version in versions.items() {
            version.matches(dns_1035_label);
            version.unique(&mut seen, version.text());
        }
        if versions.require().is_some() && !seen.contains("v1") && !seen.contains("v1beta1") {
            versions.invalid("must have `v1` or `v1beta1`");
        }
    }
}

/// Checks a webhook's `clientConfig`.
pub(crate) fn client(config: Field<'_>) {
    match (config.optional("url"), config.optional("service")) {
        (Some(url), None) => url.matches(|url| {
            let rest =
                url.get(..8).filter(|it| it.eq_ignore_ascii_case("https://")).map(|_| &url[8..]);
            let host = rest.and_then(|rest| rest.split(['/', '?', '#']).next()).unwrap_or_default();
            let has_more =
                |mark| url.split_once(mark).is_some_and(|(_, more): (_, &str)| !more.is_empty());
            ensure(
                !host.is_empty() && !host.contains(['@', ' ']) && !has_more('?') && !has_more('#'),
                "must be `https://`, a host and an optional path, with no user, query or fragment",
            )
        }),
        (None, Some(service)) => {
            service.require_all(&["name", "namespace"]);
            port(service.get("port"));
            service.get("path").empty_or_matches(|path| {
                let rest = path.strip_prefix('/').ok_or("must start with `/`")?;
                let mut steps = rest.strip_suffix('/').unwrap_or(rest).split('/');
                ensure(
                    rest.is_empty() || steps.all(|step| dns_subdomain(step).is_ok()),
                    "each step must be lowercase letters, digits, `-` and `.`",
                )
            });
        }
        _ => config.required("must have exactly one of `url` and `service`"),
    }
}

fn selectors(owner: Field<'_>) {
    label_selector(owner.get("namespaceSelector"));
    label_selector(owner.get("objectSelector"));
    owner.get("matchPolicy").one_of(&["Equivalent", "Exact"]);
}

fn rule(rule: Field<'_>) {
    rule.require_all(&["operations", "apiGroups", "apiVersions", "resources"]);
    for list in ["operations", "apiGroups", "apiVersions"].map(|name| rule.get(name)) {
        if list.len() > 1 && list.items().any(|item| item.text() == "*") {
            list.invalid("`*` must be its only item");
        }
    }
    rule.get("operations")
        .items()
        .for_each(|it| it.one_of(&["*", "CONNECT", "CREATE", "DELETE", "UPDATE"]));
    for item in rule.get("apiVersions").items().chain(rule.get("resources").items()) {
        item.require();
    }
    rule.get("scope").one_of(&["*", "Cluster", "Namespaced"]);
    resources(rule.get("resources"));
    let mut names = HashSet::new();
    for name in rule.get("resourceNames").items() {
        name.matches(path_segment);
        name.unique(&mut names, name.text());
    }
}

/// No item may be covered by a wildcard before it.
fn resources(resources: Field<'_>) {
    let (mut earlier, mut has_star, mut ends_plain) = (HashSet::new(), false, false);
    for resource in resources.items().filter(|it| !it.is_empty()) {
        let text = resource.text();
        has_star |= text == "*";
        match text.split_once('/') {
            None => ends_plain = text != "*",
            Some((name, part))
                if earlier.contains(&(name, "*")) || earlier.contains(&("*", part)) =>
            {
                resource.invalid("a wildcard before it already covers it");
            }
            Some(pair) => drop(earlier.insert(pair)),
        }
    }
    if earlier.contains(&("*", "*")) && resources.len() > 1 || has_star && ends_plain {
        resources.invalid("has items that a wildcard already covers");
    }
}

fn expression(field: Field<'_>) {
    if field.text().trim().is_empty() {
        field.required("");
    }
}

/// Compiles the expressions of a policy's spec or of a webhook.
fn compile(owner: Field<'_>, old: &Value) {
    for Finding { list, index, keys, error, .. } in refusals(owner.value) {
        let field = keys.iter().copied().fold(owner.get(list).item(index), Field::get);
        // An expression that is already stored may use libraries that a new one may not.
        let is_stored =
            |item| keys.iter().fold(item, |value: &Value, key| &value[key]) == field.value;
        if !tree::items(&old[list]).iter().any(is_stored) {
            field.invalid(format!("does not compile: {error}"));
        }
    }
}

fn match_conditions(conditions: Field<'_>) {
    conditions.max_len(64);
    let mut names = HashSet::new();
    for condition in conditions.items() {
        let name = condition.get("name");
        name.require_matching(qualified_name);
        name.unique(&mut names, name.text());
        expression(condition.get("expression"));
    }
}

fn match_resources(matching: Field<'_>) {
    selectors(matching);
    matching
        .get("resourceRules")
        .items()
        .chain(matching.get("excludeResourceRules").items())
        .for_each(rule);
}

pub(super) fn policy(policy: Field<'_>, old: &Value) {
    let spec = policy.get("spec");
    spec.get("failurePolicy").one_of(FAILURE_POLICIES);
    if let Some(kind) = spec.optional("paramKind") {
        kind.get("kind").require_matching(|kind| dns_1035_label(&kind.to_lowercase()));
        kind.get("apiVersion").require_matching(|text| {
            let (group, version) = text.split_once('/').unwrap_or(("", text));
            if group.is_empty() { Ok(()) } else { dns_subdomain(group) }
                .and(dns_1035_label(version))
        });
    }
    if let Some(matching) = spec.get("matchConstraints").require() {
        matching.require_all(&["resourceRules"]);
        match_resources(matching);
    }
    match_conditions(spec.get("matchConditions"));
    compile(spec, &old["spec"]);
    for variable in spec.get("variables").items() {
        variable.get("name").require_matching(|name| {
            ensure(!RESERVED_WORDS.contains(&name), "may not be a word that CEL reserves")?;
            let is_word = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            ensure(
                is_word && !name.starts_with(|c: char| c.is_ascii_digit()),
                "must be a CEL identifier",
            )
        });
        expression(variable.get("expression"));
    }
    let (validations, annotations) = (spec.get("validations"), spec.get("auditAnnotations"));
    if validations.is_empty() && annotations.is_empty() {
        validations.required("a policy needs `validations` or `auditAnnotations`");
    }
    for validation in validations.items() {
        expression(validation.get("expression"));
        validation.get("message").unset_or_matches(|text| {
            ensure(
                !text.trim().is_empty() && !text.trim().contains('\n'),
                "must be one line that is not blank",
            )
        });
        let is_not_blank = |text: &str| ensure(!text.trim().is_empty(), "may not be blank");
        validation.get("messageExpression").unset_or_matches(is_not_blank);
        validation.get("reason").one_of(&["Forbidden", "Invalid", "RequestEntityTooLarge"]);
    }
    annotations.max_len(20);
    let mut keys = HashSet::new();
    for annotation in annotations.items() {
        let key = annotation.get("key");
        key.text_matches(
            &format!("{}/{}", policy.get("metadata").get("name").text(), key.text()),
            qualified_name,
        );
        key.unique(&mut keys, key.text());
        expression(annotation.get("valueExpression"));
    }
}

pub(super) fn binding(binding: Field<'_>, _old: &Value) {
    let spec = binding.get("spec");
    spec.get("policyName").require_matching(dns_subdomain);
    match_resources(spec.get("matchResources"));
    let (actions, mut seen) = (spec.get("validationActions"), HashSet::new());
    actions.require();
    for action in actions.items() {
        action.one_of(&["Audit", "Deny", "Warn"]);
        action.unique(&mut seen, action.text());
    }
    if seen.contains("Deny") && seen.contains("Warn") {
        actions.invalid("may not have both `Deny` and `Warn`");
    }
    let Some(parameters) = spec.optional("paramRef") else { return };
    let name = parameters.get("name");
    match (name.is_set(), parameters.has("selector")) {
        (false, false) => parameters.required("must have `name` or `selector`"),
        (true, true) => name.forbidden("may not be set beside `selector`"),
        _ => name.matches(path_segment),
    }
    label_selector(parameters.get("selector").shown_as(parameters.get("labelSelector")));
    parameters.get("parameterNotFoundAction").require_one_of(&["Allow", "Deny"]);
}
