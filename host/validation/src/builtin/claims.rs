//! PersistentVolumeClaims, on their own or as templates.

use plimsoll_defaults::{Quantity, tree};
use serde_json::Value;

use super::{resources, selectors::label_selector};
use crate::{
    field::{Field, same},
    syntax::dns_subdomain,
};

const CLASS_ANNOTATION: &str = "volume.beta.kubernetes.io/storage-class";

pub(super) fn claim(claim: Field<'_>, old: &Value) {
    spec(claim.get("spec"));
    if !old.is_null() {
        update(claim, old);
    }
}

pub(super) fn spec(spec: Field<'_>) {
    access_modes(spec.get("accessModes"));
    label_selector(spec.get("selector"));
    let storage = size(spec);
    storage.require().into_iter().for_each(resources::positive);
    for name in ["storageClassName", "volumeAttributesClassName"] {
        spec.get(name).empty_or_matches(dns_subdomain);
    }
    spec.get("volumeMode").one_of(&["Block", "Filesystem"]);
    let sources = ["dataSource", "dataSourceRef"].map(|name| spec.optional(name));
    // A reference to another namespace is behind a feature gate.
    if spec.get("dataSourceRef").has("namespace") {
        return;
    }
    for source in sources.into_iter().flatten() {
        source.require_all(&["name", "kind"]);
        source.get("apiGroup").empty_or_matches(dns_subdomain);
        if source.get("apiGroup").is_empty() && source.value["kind"] != "PersistentVolumeClaim" {
            source.invalid("needs an `apiGroup`, unless its kind is `PersistentVolumeClaim`");
        }
    }
    if let [Some(source), Some(reference)] = sources
        && source.value != reference.value
    {
        source.shown_as(spec).invalid("`dataSource` must be the same as `dataSourceRef`");
    }
}

fn size(spec: Field<'_>) -> Field<'_> {
    let resources = spec.get("resources");
    resources.get("requests").shown_as(resources).key("storage")
}

pub(super) fn access_modes(modes: Field<'_>) {
    modes.require();
    for mode in modes.items().map(|mode| mode.shown_as(modes)) {
        mode.one_of(&["ReadOnlyMany", "ReadWriteMany", "ReadWriteOnce", "ReadWriteOncePod"]);
    }
    let is_single = |mode: Field<'_>| mode.text() == "ReadWriteOncePod";
    if modes.items().any(is_single) && !modes.items().all(is_single) {
        modes.forbidden("`ReadWriteOncePod` excludes the other modes");
    }
}

fn update(claim: Field<'_>, old: &Value) {
    let (spec, old_spec) = (claim.get("spec"), &old["spec"]);
    // An old object that is only a manifest has no real status, and has probably been bound.
    let may_be_bound =
        old["status"]["phase"] == "Bound" || old["metadata"]["resourceVersion"].is_null();
    let class = claim.get("metadata").get("annotations").get(CLASS_ANNOTATION);
    let old_class = &old["metadata"]["annotations"][CLASS_ANNOTATION];
    let has_moved_to_field = !old_class.is_null() && spec.value["storageClassName"] == *old_class;
    // The API server takes an empty annotation and a missing one as the same.
    if class.text() != tree::text(old_class) && (class.is_set() || !has_moved_to_field) {
        class.immutable(old_class);
    }
    let may_change = |name: &str| match name {
        "volumeName" => old_spec[name].is_null(),
        "storageClassName" => {
            old_spec[name].is_null() && (old_class.is_null() || has_moved_to_field)
        }
        "volumeAttributesClassName" => may_be_bound,
        "resources" => {
            let [new, old] = [spec.value, old_spec].map(|spec| {
                let mut resources = spec["resources"].clone();
                tree::take_entry(&mut resources, "requests", "storage");
                resources
            });
            may_be_bound && same(&new, &old)
        }
        _ => false,
    };
    let mut names = tree::entries(spec.value).chain(tree::entries(old_spec)).map(|(name, _)| name);
    if let Some(name) =
        names.find(|name| !same(&spec.value[name], &old_spec[name]) && !may_change(name))
    {
        spec.forbidden(format!(
            "an update changes `{name}`, but may only change a bound claim's size and `volumeAttributesClassName`"
        ));
    }
    // A size may come down again only to recover from an expansion that has failed.
    let (new_size, capacity) =
        (resources::quantity(size(spec)), &old["status"]["capacity"]["storage"]);
    let old_size = &old_spec["resources"]["requests"]["storage"];
    let capacity = if old["metadata"]["resourceVersion"].is_null() { old_size } else { capacity };
    if new_size < Quantity::of(old_size) && new_size <= Quantity::of(capacity) {
        spec.get("resources").get("requests").get("storage").forbidden("a claim cannot shrink");
    }
}
