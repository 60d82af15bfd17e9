//! Applying the module's settings to its policies.

use std::rc::Rc;

use plimsoll_cel::{Arena, Value, did_you_mean, json, names};
use plimsoll_sdk::{
    admission::{Action, Phase},
    contract::glob,
};

use super::{find, reader::Reader, resources};
use crate::{
    exemption::{Exemption, Expiry},
    policy::{Binding, Dialect, ParamKind, Params, Policy},
};

const KNOWN: [&str; 3] = ["defaultAction", "policies", "exemptions"];

/// Applies the settings. A policy that they turn off is left without bindings.
pub(super) fn apply(settings: &Reader<'_>, has_schema: bool, policies: &mut [Policy]) {
    let takes_settings =
        |policy: &Policy| policy.param_kind.as_ref().is_some_and(ParamKind::is_settings);
    let mut known = Vec::from(KNOWN);
    let has = |is_of: fn(&Dialect) -> bool| policies.iter().any(|it| is_of(&it.dialect));
    known.extend(has(|it| matches!(it, Dialect::Conftest)).then_some("conftest"));
    known.extend(has(|it| matches!(it, Dialect::Gatekeeper(_))).then_some("gatekeeper"));
    check_names(settings, &known, has_schema || policies.iter().any(takes_settings));
    let default = action(&settings.get("defaultAction")).unwrap_or(Some(Action::Deny));
    let overrides = settings.get("policies");
    for (name, field) in overrides.entries() {
        field.only(&["action", "params"]);
        check_policy(&field, name, policies);
    }

    let arena: &'static Arena = Box::leak(Box::default());
    let all_settings = policies.iter().any(takes_settings).then(|| constant(arena, settings));
    for policy in policies.iter_mut() {
        let own = overrides.get(&policy.name);
        let chosen = action(&own.get("action"));
        if policy.bindings.is_empty() {
            policy.bindings.push(Binding::unnamed(&policy.source, Vec::new()));
        }
        let params = inline_params(arena, &own.get("params"), policy)
            .or(all_settings.filter(|_| takes_settings(policy)));
        for binding in &mut policy.bindings {
            if binding.set_by_settings {
                binding.actions.extend(default);
            }
            if let Some(action) = chosen {
                (binding.actions, binding.set_by_settings) = (Vec::from_iter(action), true);
            }
            if let Some(params) = params {
                binding.params = Params::Fixed(params);
            }
        }
        policy.bindings.retain(|binding| !binding.actions.is_empty());
        policy.turned_off_by = policy.bindings.is_empty().then(|| match chosen {
            Some(_) => format!("policies.{}.action", policy.name),
            None => "defaultAction".into(),
        });
    }
    for field in &settings.get("exemptions").items() {
        let exemption = Rc::new(exemption(field));
        for at in exempted_policies(field, policies) {
            policies[at].exemptions.push(exemption.clone());
        }
    }
}

/// Reports unknown settings. If the module has settings of its own, only a near miss of a standard
/// one, such as `exemption`, is reported.
fn check_names(settings: &Reader<'_>, known: &[&str], has_own: bool) {
    for (key, field) in settings.entries().filter(|(key, _)| !known.contains(key)) {
        match did_you_mean(key, known.iter().copied()) {
            Some(help) if has_own => {
                field.warn(format!("the setting `{}` looks misspelt", key.escape_debug()), &help)
            }
            None if has_own => {}
            help => {
                let help = help.unwrap_or_else(|| {
                    format!("this module's settings are `{}`", known.join("`, `"))
                });
                field.error_at_key(format!("unknown setting `{}`", key.escape_debug()), Some(help));
            }
        }
    }
}

/// The indexes of the policies called `name`. A mutating and a validating one may share it.
fn named(policies: &[Policy], name: &str) -> Vec<usize> {
    [Phase::Mutate, Phase::Validate].iter().filter_map(|it| find(policies, *it, name)).collect()
}

fn check_policy(field: &Reader<'_>, name: &str, policies: &[Policy]) {
    let names = || policies.iter().map(|policy| policy.name.as_str());
    if named(policies, name).is_empty() {
        let examples = || {
            format!("its policies include `{}`", names().take(5).collect::<Vec<_>>().join("`, `"))
        };
        let message = format!(
            "the settings name policy `{}`, which this module does not have",
            name.escape_debug()
        );
        field.error_at_key(message, Some(field.suggest(name, names()).unwrap_or_else(examples)));
    }
}

/// `Some(None)` is `off`, which YAML reads as false unless it is quoted.
fn action(field: &Reader<'_>) -> Option<Option<Action>> {
    if field.value == false {
        return Some(None);
    }
    field.one_of(&[
        ("deny", Some(Action::Deny)),
        ("warn", Some(Action::Warn)),
        ("audit", Some(Action::Audit)),
        ("off", None),
    ])
}

fn inline_params(
    arena: &'static Arena,
    field: &Reader<'_>,
    policy: &Policy,
) -> Option<Value<'static>> {
    // A Constraint has taken its own from there, since its template checks and completes them.
    if let Dialect::Gatekeeper(_) = policy.dialect {
        return None;
    }
    if field.is_set() && policy.param_kind.is_none() {
        field.error_at_key(
            format!("policy `{}` takes no parameters", policy.name),
            Some("it has no `paramKind`".into()),
        );
    } else if field.is_set() && !field.value.is_object() {
        field.invalid("must be a map");
    }
    field.is_set().then(|| constant(arena, field))
}

pub(super) fn constant(arena: &'static Arena, field: &Reader<'_>) -> Value<'static> {
    json::parse(arena, arena.alloc_str(&field.value.to_string())).unwrap_or_else(|error| {
        field.invalid(&format!("cannot be read: {error}"));
        Value::Null
    })
}

/// The indexes of the policies that an exemption names.
fn exempted_policies(exemption: &Reader<'_>, policies: &[Policy]) -> Vec<usize> {
    let field = exemption.require("policy");
    let Some(name) = field.text() else { return Vec::new() };
    if !glob::is_pattern(name) {
        check_policy(&field, name, policies);
        return named(policies, name);
    }
    let matching = (0..policies.len()).filter(|at| glob::matches(name, &policies[*at].name));
    let matching = Vec::from_iter(matching);
    if matching.is_empty() {
        check_policy(&field, name, policies);
    }
    matching
}

fn exemption(field: &Reader<'_>) -> Exemption {
    const LISTS: [&str; 3] = ["namespaces", "names", "kinds"];
    field.only(&[&LISTS[..], &["policy", "selector", "expires", "reason"]].concat());
    let patterns = |key, validate| {
        let items = field.get(key).items();
        Vec::from_iter(items.iter().filter_map(|item| item.name(validate)).map(str::to_owned))
    };
    let exemption = Exemption {
        policy: field.value["policy"].as_str().unwrap_or_default().into(),
        namespaces: patterns("namespaces", |it| names::dns1123_label(&it.replace(['*', '?'], "a"))),
        names: patterns("names", name_pattern),
        kinds: patterns("kinds", kind_pattern),
        selector: resources::selector(&field.get("selector")),
        expiry: field.value.get("expires").and_then(|_| expiry(&field.get("expires"))),
        reason: field.get("reason").text().map(str::to_owned),
    };
    // An empty list must never come to mean everything. Released settings may leave `namespaces` blank.
    let is_written =
        |key: &str| field.value.get(key).is_some_and(|it| key != "namespaces" || !it.is_null());
    let lists = [&exemption.namespaces, &exemption.names, &exemption.kinds];
    if lists.iter().all(|list| list.is_empty()) && exemption.selector.is_empty()
        || LISTS.iter().zip(lists).any(|(key, list)| list.is_empty() && is_written(key))
    {
        let help = "list `namespaces`, `names` or `kinds`, give a `selector`, or set the policy's `action` to `off`";
        field.error(format!("{} does not say what is exempt", field.label()), Some(help.into()));
    }
    exemption
}

fn name_pattern(pattern: &str) -> Vec<String> {
    let help = "a name has no `/`; put the namespace in `namespaces` and the kind in `kinds`";
    Vec::from_iter(pattern.contains('/').then(|| help.into()))
}

fn kind_pattern(pattern: &str) -> Vec<String> {
    let is_valid = pattern.starts_with(|c: char| c.is_ascii_uppercase() || c == '*' || c == '?')
        && pattern.chars().all(|c| c.is_ascii_alphanumeric() || "*?.-".contains(c));
    let help = "write a kind such as `Deployment`, or with its group, `Deployment.apps`";
    Vec::from_iter((!is_valid).then(|| help.into()))
}

/// A value that is not a time is an error even if it is empty, or the exemption would never end.
pub(super) fn expiry(field: &Reader<'_>) -> Option<Expiry> {
    let expiry = field.value.as_str().and_then(Expiry::parse);
    if expiry.is_none() {
        let help = "write a date such as `2030-01-31`, or a time such as `2030-01-31T12:00:00Z`";
        field.error(format!("{} is not a date or a time", field.label()), Some(help.into()));
    }
    expiry
}
