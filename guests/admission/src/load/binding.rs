//! Reading a policy's binding.

use plimsoll_cel::names;
use plimsoll_sdk::admission::{Action, Phase};

use super::{
    reader::{Reader, distinct},
    resources,
};
use crate::policy::{Binding, ParamRef, Params};

/// The binding called `name`, and its policy's name.
pub(super) fn read<'d>(
    object: &Reader<'d>,
    name: &str,
    phase: Phase,
) -> (Binding, Option<&'d str>) {
    let spec = object.get("spec");
    let fields = ["policyName", "paramRef", "matchResources", "validationActions"];
    spec.only(if phase == Phase::Mutate { &fields[..3] } else { &fields });
    let binding = Binding {
        name: Some(name.into()),
        source: object.position().unwrap_or_default(),
        resources: resources::matcher(&spec.get("matchResources")),
        params: params(&spec.get("paramRef")),
        actions: match phase {
            Phase::Mutate => vec![Action::Deny],
            Phase::Validate => actions(&spec.require("validationActions")),
        },
        set_by_settings: false,
        off_at: Vec::new(),
    };
    (binding, spec.require("policyName").name(names::dns1123_subdomain))
}

pub(super) fn actions(list: &Reader<'_>) -> Vec<Action> {
    let items = list.items();
    let choices = [("Deny", Action::Deny), ("Warn", Action::Warn), ("Audit", Action::Audit)];
    let mut actions: Vec<Action> = items.iter().filter_map(|item| item.one_of(&choices)).collect();
    actions.sort();
    actions.dedup();
    distinct(items);
    if actions.contains(&Action::Deny) && actions.contains(&Action::Warn) && !list.is_foreign {
        list.invalid("cannot have both `Deny` and `Warn`");
    }
    actions
}

fn params(field: &Reader<'_>) -> Params {
    if !field.only(&["name", "namespace", "selector", "parameterNotFoundAction"]).is_set() {
        return Params::default();
    }
    let (name, selector) = (field.get("name").text(), field.get("selector"));
    if name.is_some() == selector.is_set() {
        field.invalid("must have exactly one of `name` and `selector`");
    }
    let deny_if_missing =
        field.require("parameterNotFoundAction").one_of(&[("Allow", false), ("Deny", true)]);
    Params::Referenced(ParamRef {
        name: name.map(str::to_owned),
        namespace: field.get("namespace").text().map(str::to_owned),
        selector: resources::selector(&selector),
        deny_if_missing: deny_if_missing.unwrap_or(true),
    })
}
