//! ConfigMaps and Secrets whose data is their users'.

use plimsoll_engine::{
    json::items,
    site::{DesiredObject, PART_OF_LABEL, SITE_LABEL, is_prunable, managed_value},
};
use serde_json::Value;

use crate::shared::config_file;

/// `live` with our marks and managed keys, and everything else as it is.
pub(super) fn merged(
    desired: &DesiredObject,
    object: &Value,
    live: &Value,
) -> Result<Value, String> {
    let mut merged = live.clone();
    if let Some(labels) = merged["metadata"]["labels"].as_object_mut() {
        labels.remove(SITE_LABEL);
    }
    for field in ["labels", "annotations"] {
        let ours = object["metadata"][field].as_object().into_iter().flatten();
        for (name, value) in
            ours.filter(|(name, _)| name.starts_with("plimsoll.dev/") || *name == PART_OF_LABEL)
        {
            merged["metadata"][field][name] = value.clone();
        }
    }
    // The reference to the Site that it last belonged to would have it collected with that Site.
    let (ours, site) =
        (items(&object["metadata"]["ownerReferences"]), &live["metadata"]["labels"][SITE_LABEL]);
    let is_replaced = |owner: &&Value| {
        (owner["name"] == *site && owner["controller"].is_null())
            || ours.iter().any(|it| it["kind"] == owner["kind"] && it["name"] == owner["name"])
    };
    let others = items(&live["metadata"]["ownerReferences"]).iter().filter(|it| !is_replaced(it));
    let owners: Vec<_> =
        others.chain(ours.iter().filter(|_| is_prunable(&merged))).cloned().collect();
    if owners != items(&live["metadata"]["ownerReferences"]) {
        merged["metadata"]["ownerReferences"] = owners.into();
    }

    for path in &desired.options.managed_keys {
        let (Some((key, inside)), Some(value)) = (path.split_first(), managed_value(object, path))
        else {
            continue;
        };
        merged["data"][key] = match merged["data"][key].as_str() {
            Some(file) if !inside.is_empty() => config_file::set(file, inside, value)
                .ok_or_else(|| {
                    format!(
                        "its `{key}` is not a YAML or JSON map that can take `{}`",
                        inside.join("/")
                    )
                })?
                .into(),
            _ => object["data"][key].clone(),
        };
    }
    Ok(merged)
}
