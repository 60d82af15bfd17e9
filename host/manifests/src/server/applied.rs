//! What `kubectl apply` would make of an update from a manifest.
//!
//! It changes only the fields that the new manifest or the previous one names. All others stay as
//! the cluster has them: defaults, allocated values, and what controllers and webhooks have added.

use std::collections::{BTreeSet, HashMap};

use plimsoll_defaults::tree::{copy, entries, fill, items, map_at, text};
use serde_json::Value;

use super::prepare::is_stored;

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
/// The fields of `spec` that a cluster chooses together, if a manifest has none of them.
const CHOSEN: [(&str, &[&str]); 3] = [
    ("PersistentVolumeClaim", &["storageClassName"]),
    ("Service", &["clusterIP", "clusterIPs", "ipFamilies"]),
    ("Service", &["healthCheckNodePort"]),
];

/// The two manifests of an update, as they are written.
pub(super) struct Applied {
    manifest: Value,
    previous: Value,
    is_old_stored: bool,
}

impl Applied {
    /// `None` unless `object` is a manifest, and replaces `old`.
    pub(super) fn of(object: &Value, old: &Value) -> Option<Self> {
        if object.is_null() || old.is_null() || is_stored(object) {
            return None;
        }
        let last_applied = text(&old["metadata"]["annotations"][LAST_APPLIED]);
        let is_old_stored = is_stored(old);
        let previous = match is_old_stored {
            true => serde_json::from_str(last_applied).unwrap_or_default(),
            false => old.clone(),
        };
        let mut manifest = object.clone();
        // The API server carries a change of a Service's address over to the list of them.
        if object["kind"] == "Service" && !object["spec"]["clusterIP"].is_null() {
            fill(
                map_at(&mut manifest, "spec"),
                "clusterIPs",
                vec![object["spec"]["clusterIP"].clone()],
            );
        }
        Some(Self { manifest, previous, is_old_stored })
    }

    /// The new and the old object that the API server would compare, from their final forms.
    pub(super) fn objects(&self, object: &Value, old: &Value) -> [Value; 2] {
        let (mut object, mut old) = (object.clone(), old.clone());
        // An old manifest has only placeholders for these, so the new one may have the real values.
        let may_be_real = !self.is_old_stored && object["spec"]["clusterIP"] != "None";
        for (_, fields) in CHOSEN.iter().filter(|(kind, _)| may_be_real && object["kind"] == *kind)
        {
            if fields.iter().all(|field| self.previous["spec"][field].is_null()) {
                fields
                    .iter()
                    .for_each(|field| copy(map_at(&mut old, "spec"), field, &object["spec"]));
            }
        }
        keep_unnamed(&mut object, &old, [&self.manifest, &self.previous]);
        [object, old]
    }
}

/// Gives `new` what `old` has wherever neither of `manifests` has anything.
fn keep_unnamed(new: &mut Value, old: &Value, manifests: [&Value; 2]) {
    if new.is_array() {
        return keep_unnamed_items(new, old, manifests);
    }
    if !new.is_object() || !old.is_object() {
        return;
    }
    let keys: BTreeSet<_> = entries(new).chain(entries(old)).map(|(key, _)| key.clone()).collect();
    for key in &keys {
        let manifests = manifests.map(|manifest| &manifest[key]);
        match new.get_mut(key) {
            _ if manifests.iter().all(|it| it.is_null()) => copy(new, key, old),
            Some(field) => keep_unnamed(field, &old[key], manifests),
            None => {}
        }
    }
}

fn item_key(item: &Value) -> Option<&str> {
    item["mountPath"].as_str().or(item["name"].as_str())
}

fn by_key(list: &Value) -> HashMap<&str, &Value> {
    items(list).iter().filter_map(|item| Some((item_key(item)?, item))).collect()
}

/// Containers, volumes and the like are merged one by one. Any other list is replaced whole.
fn keep_unnamed_items(new: &mut Value, old: &Value, manifests: [&Value; 2]) {
    let (current, earlier, named) = (by_key(new), by_key(old), manifests.map(by_key));
    if current.len() != items(new).len() || earlier.len() != items(old).len() {
        return;
    }
    let merge = |item: &Value| {
        let key = item_key(item)?;
        let manifests = named.each_ref().map(|list| list.get(key).copied().unwrap_or(&Value::Null));
        if manifests.iter().all(|it| it.is_null()) {
            return Some(item.clone());
        }
        let mut merged = (*current.get(key)?).clone();
        keep_unnamed(&mut merged, item, manifests);
        Some(merged)
    };
    let is_added = |item: &&Value| {
        item_key(item).is_some_and(|key| !earlier.contains_key(key) && named[0].contains_key(key))
    };
    *new = items(old)
        .iter()
        .filter_map(merge)
        .chain(items(new).iter().filter(is_added).cloned())
        .collect();
}
