//! Caches the storage, ingress and priority classes that admission plugins choose from.

use std::sync::OnceLock;

use plimsoll_defaults::tree::text;
use serde_json::Value;

use super::lookup::{Lookup, Rejection, name_of};

#[derive(Default)]
pub(super) struct Classes {
    storage: OnceLock<Option<String>>,
    ingress: OnceLock<Option<String>>,
    priority: OnceLock<Priorities>,
}

pub(super) struct Priorities {
    by_name: Vec<Value>,
    /// The global default class, or null if there is none.
    pub(super) default: Value,
}

impl Priorities {
    pub(super) fn named(&self, name: &str) -> Option<&Value> {
        self.by_name.get(self.by_name.binary_search_by(|it| name_of(it).cmp(name)).ok()?)
    }
}

impl Classes {
    pub(super) fn default_storage(&self, lookup: &Lookup<'_>) -> Result<Option<String>, Rejection> {
        let choose = |all: Vec<Value>| default_class(&all, "storageclass");
        cached(&self.storage, lookup, "storage.k8s.io/v1", "StorageClass", choose).cloned()
    }

    pub(super) fn default_ingress(&self, lookup: &Lookup<'_>) -> Result<Option<String>, Rejection> {
        let choose = |all: Vec<Value>| default_class(&all, "ingressclass");
        cached(&self.ingress, lookup, "networking.k8s.io/v1", "IngressClass", choose).cloned()
    }

    pub(super) fn priorities(&self, lookup: &Lookup<'_>) -> Result<&Priorities, Rejection> {
        cached(&self.priority, lookup, "scheduling.k8s.io/v1", "PriorityClass", |by_name| {
            let defaults = by_name.iter().filter(|class| class["globalDefault"] == true);
            let default = defaults.min_by_key(|class| class["value"].as_i64());
            Priorities { default: default.cloned().unwrap_or_default(), by_name }
        })
    }
}

/// Fills `cell` from the objects of a kind. A failed lookup is not cached.
fn cached<'c, T>(
    cell: &'c OnceLock<T>,
    lookup: &Lookup<'_>,
    api_version: &str,
    kind: &str,
    make: impl FnOnce(Vec<Value>) -> T,
) -> Result<&'c T, Rejection> {
    if let Some(value) = cell.get() {
        return Ok(value);
    }
    let all = lookup.list(api_version, kind, None)?;
    Ok(cell.get_or_init(|| make(all)))
}

/// The newest of the classes that are marked as the default, and of those the first by name.
fn default_class<'c>(classes: &'c [Value], prefix: &str) -> Option<String> {
    let is_default = |class: &&Value| {
        let is_marked = |domain| {
            class["metadata"]["annotations"][format!("{prefix}.{domain}/is-default-class")]
                == "true"
        };
        is_marked("kubernetes.io") || prefix == "storageclass" && is_marked("beta.kubernetes.io")
    };
    let created = |class: &&'c Value| text(&class["metadata"]["creationTimestamp"]);
    classes.iter().filter(is_default).rev().max_by_key(created).map(|class| name_of(class).into())
}
