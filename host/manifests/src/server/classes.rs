//! The classes that admission plugins choose among, read once and not for each object.

use std::sync::OnceLock;

use plimsoll_defaults::tree::text;
use serde_json::Value;

use super::{Rejection, Server, name_of};

#[derive(Default)]
pub(super) struct Classes {
    storage: OnceLock<Option<String>>,
    ingress: OnceLock<Option<String>>,
    priority: OnceLock<Priorities>,
}

pub(super) struct Priorities {
    by_name: Vec<Value>,
    /// Null if there is none.
    pub(super) default: Value,
}

impl Priorities {
    pub(super) fn named(&self, name: &str) -> Option<&Value> {
        self.by_name.get(self.by_name.binary_search_by(|it| name_of(it).cmp(name)).ok()?)
    }
}

impl Server<'_> {
    pub(super) fn default_storage_class(&self) -> Result<Option<&str>, Rejection> {
        let choose = |all: Vec<Value>| default_class(&all, "storageclass");
        Ok(self
            .once(&self.classes.storage, "storage.k8s.io/v1", "StorageClass", choose)?
            .as_deref())
    }

    pub(super) fn default_ingress_class(&self) -> Result<Option<&str>, Rejection> {
        let choose = |all: Vec<Value>| default_class(&all, "ingressclass");
        Ok(self
            .once(&self.classes.ingress, "networking.k8s.io/v1", "IngressClass", choose)?
            .as_deref())
    }

    pub(super) fn priorities(&self) -> Result<&Priorities, Rejection> {
        self.once(&self.classes.priority, "scheduling.k8s.io/v1", "PriorityClass", |by_name| {
            let defaults = by_name.iter().filter(|class| class["globalDefault"] == true);
            let default = defaults.min_by_key(|class| class["value"].as_i64());
            Priorities { default: default.cloned().unwrap_or_default(), by_name }
        })
    }

    /// A lookup that fails is tried again for the next object.
    fn once<'c, T>(
        &self,
        cell: &'c OnceLock<T>,
        api_version: &str,
        kind: &str,
        make: impl FnOnce(Vec<Value>) -> T,
    ) -> Result<&'c T, Rejection> {
        if let Some(made) = cell.get() {
            return Ok(made);
        }
        let all = self.list(api_version, kind, None)?;
        Ok(cell.get_or_init(|| make(all)))
    }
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
