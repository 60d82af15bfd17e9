//! Updates preserved ConfigMaps and Secrets, whose data belongs to their users.

use plimsoll_engine::{
    json::items,
    site::{DesiredObject, PART_OF_LABEL, SITE_LABEL, is_prunable, managed_value},
};
use serde_json::Value;

use crate::shared::config_file;

/// Returns `live` with our labels, annotations and managed keys, and everything else unchanged.
pub(super) fn merge(
    desired: &DesiredObject,
    object: &Value,
    live: &Value,
) -> Result<Value, String> {
    let mut merged = live.clone();
    if let Some(labels) = merged["metadata"]["labels"].as_object_mut() {
        labels.remove(SITE_LABEL);
    }
    let is_ours = |name: &str| name.starts_with("plimsoll.dev/") || name == PART_OF_LABEL;
    for field in ["labels", "annotations"] {
        let entries = object["metadata"][field].as_object().into_iter().flatten();
        for (name, value) in entries.filter(|(name, _)| is_ours(name)) {
            merged["metadata"][field][name] = value.clone();
        }
    }
    // Drop the owner reference to the previous Site, or the object would be deleted with that Site.
    let [ours, old] = [object, live].map(|it| items(&it["metadata"]["ownerReferences"]));
    let site = &live["metadata"]["labels"][SITE_LABEL];
    let is_replaced = |owner: &&Value| {
        (owner["name"] == *site && owner["controller"].is_null())
            || ours.iter().any(|it| it["kind"] == owner["kind"] && it["name"] == owner["name"])
    };
    let others = old.iter().filter(|it| !is_replaced(it));
    let owners: Vec<_> =
        others.chain(ours.iter().filter(|_| is_prunable(&merged))).cloned().collect();
    if owners != old {
        merged["metadata"]["ownerReferences"] = owners.into();
    }

    for path in &desired.options.managed_keys {
        let Some((key, inside)) = path.split_first() else { continue };
        let Some(value) = managed_value(object, path) else { continue };
        let invalid = || {
            format!("its `{key}` is not a YAML or JSON map that can take `{}`", inside.join("/"))
        };
        merged["data"][key] = match merged["data"][key].as_str() {
            Some(file) if !inside.is_empty() => {
                config_file::set(file, inside, value).ok_or_else(invalid)?.into()
            }
            _ => object["data"][key].clone(),
        };
    }
    Ok(merged)
}
