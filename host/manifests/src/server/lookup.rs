//! How the offline API server finds other objects: in the manifests, then in a live cluster.

use std::{
    collections::BTreeSet,
    sync::{Mutex, MutexGuard, PoisonError},
};

use plimsoll_contract::facts::{Query, Served};
use plimsoll_defaults::tree;
use plimsoll_runtime::Facts;
use serde_json::Value;

use crate::{Cluster, Object, kinds::known_kind};

/// How many assumptions are recorded, which is enough for a hint.
const MAX_ASSUMPTIONS: usize = 20;

/// Why the API server would reject a request before any policy sees it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Rejection {
    /// The object cannot be decoded, or a lookup that it needs has failed.
    #[error("{0}")]
    Unusable(String),
    /// One of the API server's built-in admission plugins refuses the request.
    #[error("{message}")]
    Forbidden {
        /// The plugin's name, such as `ServiceAccount`.
        plugin: &'static str,
        /// The plugin's reason.
        message: String,
    },
}

impl From<String> for Rejection {
    fn from(message: String) -> Self {
        Self::Unusable(message)
    }
}

pub(super) struct Lookup<'a> {
    pub(super) cluster: &'a Cluster,
    pub(super) live: Option<&'a (dyn Facts + Sync)>,
    pub(super) assumptions: Mutex<BTreeSet<String>>,
}

impl Lookup<'_> {
    pub(super) fn assumptions(&self) -> MutexGuard<'_, BTreeSet<String>> {
        self.assumptions.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn assume(&self, assumption: String) {
        let mut all = self.assumptions();
        if all.len() < MAX_ASSUMPTIONS {
            all.insert(assumption);
        }
    }

    pub(super) fn served(&self, object: &Object) -> Result<Option<Served>, Rejection> {
        if let Some(served) = self.cluster.served(object.group(), &object.kind) {
            return Ok(Some(served));
        }
        let (api_version, kind) = (object.api_version.clone(), object.kind.clone());
        let served = self.query_live(&Query::Kind { api_version, kind })?;
        let served = served.and_then(|served| serde_json::from_value(served).ok());
        Ok(served.or_else(|| known_kind(object.group(), &object.kind)))
    }

    pub(super) fn query_live(&self, query: &Query) -> Result<Option<Value>, Rejection> {
        let Some(live) = self.live else { return Ok(None) };
        let failed = |error| format!("cannot look up {query}: {error}");
        Ok(live.resolve(query).map_err(failed)?.and_then(|json| serde_json::from_str(&json).ok()))
    }

    /// Gets an object for an admission plugin.
    pub(super) fn get(
        &self,
        api_version: &str,
        kind: &str,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<Option<Value>, Rejection> {
        let (api_version, kind, namespace) =
            (api_version.into(), kind.into(), namespace.map(String::from));
        let query = Query::Object { api_version, kind, namespace, name: name.into() };
        match self.cluster.supplied(&query) {
            Some(json) => Ok(serde_json::from_str(&json).ok()),
            None => self.query_live(&query),
        }
    }

    /// Lists objects for an admission plugin, sorted by name.
    pub(super) fn list(
        &self,
        api_version: &str,
        kind: &str,
        namespace: Option<&str>,
    ) -> Result<Vec<Value>, Rejection> {
        let (api_version, kind, namespace) =
            (api_version.into(), kind.into(), namespace.map(String::from));
        let query =
            Query::List { api_version, kind, namespace, label_selector: Default::default() };
        let supplied =
            self.cluster.supplied(&query).and_then(|json| serde_json::from_str(&json).ok());
        let lists = [supplied, self.query_live(&query)?];
        let mut all: Vec<_> = lists.iter().flatten().flat_map(tree::items).cloned().collect();
        all.sort_by(|a, b| name_of(a).cmp(name_of(b)));
        all.dedup_by(|a, b| name_of(a) == name_of(b));
        Ok(all)
    }
}

pub(super) fn name_of(object: &Value) -> &str {
    tree::text(&object["metadata"]["name"])
}
