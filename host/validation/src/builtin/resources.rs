//! The names and amounts of resources, such as `cpu: 500m`.

use plimsoll_defaults::Quantity;

use crate::{
    field::{Field, Syntax},
    syntax::{ensure, qualified_name},
};

const COMPUTE: [&str; 3] = ["cpu", "memory", "ephemeral-storage"];
/// The objects that a quota can count without the prefix `count/`.
const COUNTED: [&str; 9] = [
    "configmaps",
    "persistentvolumeclaims",
    "pods",
    "replicationcontrollers",
    "resourcequotas",
    "secrets",
    "services",
    "services.loadbalancers",
    "services.nodeports",
];

pub(super) fn quantity(field: Field<'_>) -> Quantity {
    Quantity::of(field.value)
}

pub(super) fn is_huge_pages(name: &str) -> bool {
    name.starts_with("hugepages-")
}

fn is_native(name: &str) -> bool {
    !name.contains('/') || name.contains("kubernetes.io/")
}

fn is_extended(name: &str) -> bool {
    !is_native(name)
        && !name.starts_with("requests.")
        && qualified_name(&format!("requests.{name}")).is_ok()
}

/// Whether a container may request less of the resource than its limit.
pub(super) fn can_overcommit(name: &str) -> bool {
    is_native(name) && !is_huge_pages(name)
}

pub(super) fn container_resource(name: &str) -> Result<(), &'static str> {
    qualified_name(name)?;
    let is_known = match name.contains('/') {
        true => is_native(name) || is_extended(name),
        false => COMPUTE.contains(&name) || is_huge_pages(name),
    };
    ensure(
        is_known,
        "must be `cpu`, `memory`, `ephemeral-storage`, `hugepages-SIZE`, or have a domain, such as `example.com/gpu`",
    )
}

pub(super) fn pod_resource(name: &str) -> Result<(), &'static str> {
    qualified_name(name)?;
    ensure(
        matches!(name, "cpu" | "memory") || is_huge_pages(name),
        "a Pod as a whole can have only `cpu`, `memory` and `hugepages-SIZE`",
    )
}

pub(super) fn quota_resource(name: &str) -> Result<(), &'static str> {
    qualified_name(name)?;
    let is_known = match name.split_once('.') {
        _ if name.contains('/') || COUNTED.contains(&name) || is_huge_pages(name) => true,
        Some(("limits", name)) => COMPUTE.contains(&name),
        Some(("requests", name)) => {
            COMPUTE.contains(&name) || name == "storage" || is_huge_pages(name)
        }
        _ => COMPUTE.contains(&name),
    };
    ensure(
        is_known,
        "must be a standard resource, such as `requests.cpu` or `pods`, or have a prefix, such as `count/`",
    )
}

pub(super) fn not_negative(field: Field<'_>) {
    if quantity(field) < Quantity::default() {
        field.invalid("may not be negative");
    }
}

pub(super) fn positive(field: Field<'_>) {
    if field.is_set() && !quantity(field).is_positive() {
        field.invalid("must be more than zero");
    }
}

/// Checks one entry of a map of resources.
pub(super) fn amount(name: &str, field: Field<'_>) {
    not_negative(field);
    let is_fraction = || quantity(field).thousandths().is_some_and(|it| it % 1000 != 0);
    if (COUNTED.contains(&name) || is_extended(name)) && is_fraction() {
        field.invalid("must be a whole number");
    }
}

fn whole_pages(name: &str, field: Field<'_>) {
    let Some(size) = name.strip_prefix("hugepages-") else { return };
    let (size, total) = (Quantity::of(&size.into()).thousandths(), quantity(field).thousandths());
    let Some((size, total)) = size.zip(total) else { return };
    let bytes = (total + 999) / 1000;
    if size <= 0 || size % 1000 != 0 || bytes % (size / 1000) != 0 {
        field.invalid("must be a whole number of pages of the size in its name");
    }
}

/// Checks `limits` and `requests`, whose keys must have the syntax `names`.
pub(super) fn requirements(resources: Field<'_>, names: Syntax) {
    let (limits, requests) = (resources.get("limits"), resources.get("requests"));
    let all = || limits.entries().chain(requests.entries());
    for (name, field) in all() {
        field.key_matches(name, names);
        amount(name, field);
        whole_pages(name, field);
    }
    for (name, request) in requests.entries() {
        let (request, is_exact) = (request.shown_as(requests), !can_overcommit(name));
        match limits.key(name).if_set().map(quantity) {
            None if is_exact => {
                request
                    .shown_as(limits)
                    .required(format!("`{name}` needs a limit equal to its request"));
            }
            Some(limit) if is_exact && quantity(request) != limit => {
                request.invalid(format!("the request for `{name}` must equal its limit"));
            }
            Some(limit) if quantity(request) > limit => {
                request.invalid(format!("the request for `{name}` may not be more than its limit"));
            }
            _ => {}
        }
    }
    if all().any(|(name, _)| is_huge_pages(name))
        && !all().any(|(name, _)| matches!(name, "cpu" | "memory"))
    {
        resources.forbidden("huge pages need `cpu` or `memory` too");
    }
}
