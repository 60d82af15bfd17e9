//! LimitRanges and ResourceQuotas.

use std::collections::{BTreeSet, HashSet};

use plimsoll_defaults::{Quantity, tree};
use serde_json::Value;

use super::{
    resources::{self, quantity},
    selectors,
};
use crate::{
    field::{Field, Syntax},
    syntax::{ensure, qualified_name},
};

/// From the lowest to the highest.
const BOUNDS: [&str; 4] = ["min", "defaultRequest", "default", "max"];
const SCOPES: [&str; 7] = [
    "BestEffort",
    "CrossNamespacePodAffinity",
    "NotBestEffort",
    "NotTerminating",
    "PriorityClass",
    "Terminating",
    "VolumeAttributesClass",
];

pub(super) fn limit_range(range: Field<'_>, _old: &Value) {
    let mut kinds = HashSet::new();
    for limit in range.get("spec").get("limits").items() {
        let kind = limit.get("type");
        kind.matches(|kind| {
            qualified_name(kind)?;
            let is_known =
                matches!(kind, "Container" | "PersistentVolumeClaim" | "Pod") || kind.contains('/');
            ensure(is_known, "must be `Container`, `Pod` or `PersistentVolumeClaim`")
        });
        kind.unique(&mut kinds, kind.text());
        let names: Syntax = match kind.text() {
            "Container" | "Pod" => resources::container_resource,
            _ => |name| if name == "storage" { Ok(()) } else { resources::quota_resource(name) },
        };
        for (name, amount) in
            BOUNDS.iter().chain(&["maxLimitRequestRatio"]).flat_map(|it| limit.get(it).entries())
        {
            amount.key_matches(name, names);
        }
        match kind.text() {
            "Pod" => BOUNDS[1..3]
                .iter()
                .for_each(|it| limit.get(it).forbid("may not be set for the type `Pod`")),
            "PersistentVolumeClaim"
                if !limit.get("min").has("storage") && !limit.get("max").has("storage") =>
            {
                limit.shown_as(limit.get("limits")).required("`min` or `max` must have `storage`");
            }
            _ => {}
        }
        bounds(limit);
    }
}

fn bounds(limit: Field<'_>) {
    for (index, lower) in BOUNDS.into_iter().enumerate() {
        for (name, low) in limit.get(lower).entries() {
            for higher in &BOUNDS[index + 1..] {
                let Some(high) = limit.get(higher).key(name).if_set() else { continue };
                let is_exact = (lower, *higher) == ("defaultRequest", "default")
                    && !resources::can_overcommit(name);
                // Of a default and a bound, the API server reports the default.
                let wrong = if lower == "min" && *higher != "max" { high } else { low };
                if quantity(low) > quantity(high) {
                    wrong.invalid(format!("`{lower}` may not be more than `{higher}`"));
                } else if is_exact && quantity(low) != quantity(high) {
                    wrong.invalid("must equal `default` for this resource");
                }
            }
        }
    }
    for (name, ratio) in limit.get("maxLimitRequestRatio").entries() {
        let [ratio_in, min, max] = [ratio, limit.get("min").key(name), limit.get("max").key(name)]
            .map(|it| it.if_set().and_then(|it| quantity(it).thousandths()).map(|it| it as f64));
        let is_above = ratio_in
            .zip(min.zip(max))
            .is_some_and(|(ratio, (min, max))| ratio > max / min * 1000.0);
        if quantity(ratio) < Quantity::of(&"1".into()) || is_above {
            ratio.invalid("must be between 1 and `max` divided by `min`");
        }
    }
}

pub(super) fn resource_quota(quota: Field<'_>, old: &Value) {
    let spec = quota.get("spec");
    let (hard, listed) = (spec.get("hard"), spec.get("scopes"));
    for (name, amount) in hard.entries() {
        amount.key_matches(name, resources::quota_resource);
        resources::amount(name, amount);
    }
    scopes(listed.items().map(|scope| scope.shown_as(listed)), listed, hard);
    let requirements = spec.get("scopeSelector").get("matchExpressions");
    let unindexed = requirements.items().map(|requirement| requirement.shown_as(requirements));
    scopes(unindexed.clone().map(|it| it.get("scopeName")), requirements, hard);
    for requirement in unindexed {
        selectors::operator(requirement, false);
        let has_values = matches!(
            requirement.get("scopeName").text(),
            "PriorityClass" | "VolumeAttributesClass"
        );
        if !has_values && requirement.value["operator"] != "Exists" {
            requirement.get("operator").invalid("must be `Exists` for this scope");
        }
    }
    let set = |scopes| tree::items(scopes).iter().map(tree::text).collect::<BTreeSet<_>>();
    if !old.is_null() && set(listed.value) != set(&old["spec"]["scopes"]) {
        listed.invalid("field is immutable");
    }
}

fn scopes<'a>(scopes: impl Iterator<Item = Field<'a>>, list: Field<'a>, hard: Field<'a>) {
    let mut seen = HashSet::new();
    for scope in scopes {
        scope.one_of(&SCOPES);
        if seen.insert(scope.text())
            && SCOPES.contains(&scope.text())
            && !hard.entries().all(|(name, _)| can_track(scope.text(), name))
        {
            scope
                .shown_as(list)
                .invalid("a scope does not apply to one of the resources in `hard`");
        }
    }
    if ["BestEffort", "Terminating"]
        .iter()
        .any(|it| seen.contains(it) && seen.contains(&*format!("Not{it}")))
    {
        list.invalid("may not have a scope and its opposite");
    }
}

fn can_track(scope: &str, resource: &str) -> bool {
    let compute =
        resource.strip_prefix("requests.").or(resource.strip_prefix("limits.")).unwrap_or(resource);
    let is_standard = !resource.contains('/') && resources::quota_resource(resource).is_ok();
    !is_standard
        || match scope {
            "BestEffort" => resource == "pods",
            "VolumeAttributesClass" => {
                matches!(resource, "persistentvolumeclaims" | "requests.storage")
            }
            _ => resource == "pods" || matches!(compute, "cpu" | "memory"),
        }
}
