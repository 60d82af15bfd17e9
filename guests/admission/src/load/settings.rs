//! Applying the module's settings to its policies.

use plimsoll_cel::{Arena, Value, did_you_mean, json, names};
use plimsoll_sdk::admission::{Action, Phase};

use super::{find, reader::Reader, resources};
use crate::{
    matching::Exemption,
    policy::{Binding, ParamKind, Params, Policy},
};

const KNOWN: [&str; 3] = ["defaultAction", "policies", "exemptions"];

/// Applies the settings. A policy that they turn off is left without bindings.
pub(super) fn apply(settings: &Reader<'_>, has_schema: bool, policies: &mut [Policy]) {
    let takes_settings =
        |policy: &Policy| policy.param_kind.as_ref().is_some_and(ParamKind::is_settings);
    check_names(settings, has_schema || policies.iter().any(takes_settings));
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
            let (source, actions) = (policy.source.clone(), Vec::from_iter(default));
            policy.bindings.push(Binding {
                source,
                actions,
                set_by_settings: true,
                ..Binding::default()
            });
        }
        let params = inline_params(arena, &own.get("params"), policy)
            .or(all_settings.filter(|_| takes_settings(policy)));
        for binding in &mut policy.bindings {
            if let Some(action) = chosen {
                (binding.actions, binding.set_by_settings) = (Vec::from_iter(action), true);
            }
            if let Some(params) = params {
                binding.params = Params::Fixed(params);
            }
        }
        policy.bindings.retain(|binding| !binding.actions.is_empty());
    }
    for field in settings.get("exemptions").items() {
        exempt(&field, policies);
    }
}

/// Reports unknown settings. If the module has settings of its own, only a near miss of a standard
/// one, such as `exemption`, is reported.
fn check_names(settings: &Reader<'_>, has_own: bool) {
    for (key, field) in settings.entries().filter(|(key, _)| !KNOWN.contains(key)) {
        match did_you_mean(key, KNOWN) {
            Some(help) if has_own => {
                field.warn(format!("the setting `{}` looks misspelt", key.escape_debug()), &help)
            }
            None if has_own => {}
            help => {
                let help = help.unwrap_or_else(|| {
                    format!("this module's settings are `{}`", KNOWN.join("`, `"))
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

fn constant(arena: &'static Arena, field: &Reader<'_>) -> Value<'static> {
    json::parse(arena, arena.alloc_str(&field.value.to_string())).unwrap_or_else(|error| {
        field.invalid(&format!("cannot be read: {error}"));
        Value::Null
    })
}

fn exempt(field: &Reader<'_>, policies: &mut [Policy]) {
    field.only(&["policy", "namespaces", "selector", "reason"]);
    let name = field.require("policy").text().filter(|name| *name != "*");
    if let Some(name) = name {
        check_policy(&field.get("policy"), name, policies);
    }
    let namespaces = field.get("namespaces").items();
    let exemption = Exemption {
        namespaces: namespaces
            .iter()
            .filter_map(|item| item.name(names::dns1123_label))
            .map(str::to_owned)
            .collect(),
        selector: resources::selector(&field.get("selector")),
        reason: field.get("reason").text().map(str::to_owned),
    };
    // An empty list must never come to mean every namespace.
    if exemption.namespaces.is_empty()
        && (exemption.selector.is_empty() || field.get("namespaces").is_set())
    {
        let help = "list `namespaces`, give a `selector`, or set the policy's `action` to `off`";
        field.error(format!("{} does not say what is exempt", field.label()), Some(help.into()));
    }
    for at in name.map_or_else(|| (0..policies.len()).collect(), |name| named(policies, name)) {
        policies[at].exemptions.push(exemption.clone());
    }
}
