//! Reads and writes objects. A dry run keeps its writes in memory, and reads them back.

use std::collections::BTreeMap;

use kube::{Client, api::DeleteParams};
use plimsoll_contract::facts::group;
use plimsoll_engine::{json::text, site::ObjectKey};
use plimsoll_kube::{
    api::unreadable_part,
    discovery::Served,
    objects::{Listing, Remote, Run},
};
use serde_json::Value;

use super::{
    plan::Kind,
    report::{Obstacle, Result, blocked, waiting},
};

const MANAGER: &str = "plimsoll-migration";

/// Selects the objects of a list to keep in memory.
pub(super) type Filter<'a> = &'a (dyn Fn(&Value) -> bool + Sync);

pub(super) struct Cluster {
    remote: Remote,
    /// In a dry run, the objects that were written. `None` marks a deleted object.
    simulated: Option<BTreeMap<ObjectKey, Option<Value>>>,
}

impl Kind {
    pub(super) fn new(api_version: &str, kind: &str) -> Self {
        Self { api_version: api_version.into(), kind: kind.into() }
    }

    pub(super) fn definition() -> Self {
        Self::new("apiextensions.k8s.io/v1", "CustomResourceDefinition")
    }

    pub(super) fn of(object: &Value) -> Self {
        Self::new(text(&object["apiVersion"]), text(&object["kind"]))
    }

    pub(super) fn group(&self) -> &str {
        group(&self.api_version)
    }

    pub(super) fn key(&self, namespace: &str, name: &str) -> ObjectKey {
        ObjectKey::new(self.group(), &self.kind, namespace, name)
    }
}

/// Fails if `part` of `object` nests too deeply to have been read whole.
pub(super) fn check_readable(object: &Value, part: &Value) -> Result {
    match unreadable_part(part) {
        Some(_) => blocked(format!("{} nests deeper than 128 levels", ObjectKey::of(object))),
        None => Ok(()),
    }
}

impl Cluster {
    pub(super) fn new(client: Client, is_dry_run: bool) -> Self {
        Self { remote: Remote::new(client, MANAGER), simulated: is_dry_run.then(BTreeMap::new) }
    }

    pub(super) async fn find(&self, Kind { api_version, kind }: &Kind) -> Result<Option<Served>> {
        let found = self.remote.discovery.find(api_version, kind).await;
        found.map_err(|error| {
            Obstacle::from_request(format_args!("look up `{api_version}`"), &error)
        })
    }

    /// Finds `kind` in any version that the cluster serves.
    pub(super) async fn find_any(&self, kind: &Kind) -> Result<Option<Served>> {
        let found = self.remote.discovery.find_any(&kind.api_version, &kind.kind).await;
        found.map_err(|error| {
            Obstacle::from_request(format_args!("look up `{}`", kind.kind), &error)
        })
    }

    /// Fails if `kind` is not served. It may be misspelt, so its objects may still exist.
    pub(super) async fn served(&self, kind: &Kind) -> Result<Served> {
        let Kind { api_version: version, kind: name } = kind;
        let Some(served) = self.find(kind).await? else {
            return waiting(format!("the cluster does not serve the kind `{name}` of `{version}`"));
        };
        Ok(served)
    }

    /// Reads an object. The namespace `ns` is ignored for a cluster-scoped kind.
    pub(super) async fn get(&self, kind: &Kind, ns: &str, name: &str) -> Result<Option<Value>> {
        let served = self.served(kind).await?;
        let key = kind.key(if served.namespaced { ns } else { "" }, name);
        if let Some(written) = self.simulated.as_ref().and_then(|all| all.get(&key)) {
            return Ok(written.clone());
        }
        let found = self.remote.at(&served, &key).get().await;
        found.map_err(|error| Obstacle::from_request(format_args!("read {key}"), &error))
    }

    /// The live object with the kind, namespace and name of `object`.
    pub(super) async fn get_live(&self, object: &Value) -> Result<Option<Value>> {
        let key = ObjectKey::of(object);
        self.get(&Kind::of(object), &key.namespace, &key.name).await
    }

    /// Lists objects by namespace and name. An empty `namespace` means all namespaces.
    pub(super) async fn list(&self, kind: &Kind, namespace: &str) -> Result<Vec<Value>> {
        self.select(&self.served(kind).await?, namespace, Listing::All, &|_| true).await
    }

    /// Lists each of `kinds`, which are pairs of an API version and a kind.
    pub(super) async fn list_all(&self, kinds: &[(&str, &str)], ns: &str) -> Result<Vec<Value>> {
        let mut all = Vec::new();
        for (version, kind) in kinds {
            all.extend(self.list(&Kind::new(version, kind), ns).await?);
        }
        Ok(all)
    }

    /// Like [`Self::list`], but holds only the objects that `keep` accepts.
    pub(super) async fn select(
        &self,
        served: &Served,
        namespace: &str,
        listing: Listing<'_>,
        keep: Filter<'_>,
    ) -> Result<Vec<Value>> {
        let mut all = BTreeMap::new();
        let mut collect = |object: Value| {
            if keep(&object) {
                all.insert(ObjectKey::of(&object), Some(object));
            }
        };
        self.each(served, namespace, listing, &mut collect).await?;
        for (key, written) in self.simulated.iter().flatten() {
            if key.group_kind() == (served.resource.group.as_str(), served.resource.kind.as_str())
                && (!served.namespaced || namespace.is_empty() || namespace == key.namespace)
            {
                all.insert(key.clone(), written.clone().filter(keep));
            }
        }
        Ok(all.into_values().flatten().collect())
    }

    /// Visits the live objects, without a dry run's writes.
    pub(super) async fn each(
        &self,
        served: &Served,
        namespace: &str,
        listing: Listing<'_>,
        visit: &mut (dyn FnMut(Value) + Send),
    ) -> Result {
        let listed = self.remote.each(served, namespace, listing, visit).await;
        listed.map_err(|it| {
            Obstacle::from_request(format_args!("list {}", served.resource.plural), &it)
        })
    }

    /// Validates the creation of `object` with a server-side dry run.
    pub(super) async fn try_create(&self, object: &Value) -> Result {
        let (served, key) = (self.served(&Kind::of(object)).await?, ObjectKey::of(object));
        match self.remote.at(&served, &key).create_strictly(object, Run::Dry).await {
            // A 404 is ignored, because a dry run has not created the namespace.
            Err(error) if !error.is_not_found() => {
                Err(Obstacle::from_request(format_args!("create {key}"), &error))
            }
            _ => Ok(()),
        }
    }

    /// What the server would store if `live` were changed to `after`.
    pub(super) async fn try_update(&self, live: &Value, after: &Value) -> Result<Value> {
        let (served, key) = (self.served(&Kind::of(live)).await?, ObjectKey::of(live));
        let tried = self.remote.at(&served, &key).edit(live, after, Run::Dry).await;
        tried.map_err(|error| Obstacle::from_request(format_args!("compare {key}"), &error))
    }

    /// Creates, updates or deletes an object. It fails if the live object is no longer `before`.
    pub(super) async fn write(
        &mut self,
        verb: &str,
        before: Option<&Value>,
        after: Option<&Value>,
    ) -> Result {
        let Some(object) = before.or(after) else { return Ok(()) };
        let key = ObjectKey::of(object);
        if let Some(simulated) = &mut self.simulated {
            simulated.insert(key, after.cloned());
            return Ok(());
        }
        let handle = self.remote.at(&self.served(&Kind::of(object)).await?, &key);
        let written = match (before, after) {
            (None, _) => handle.create_strictly(object, Run::Real).await.map(drop),
            (_, Some(after)) => handle.edit(object, after, Run::Real).await.map(drop),
            (_, None) => handle.delete(object, DeleteParams::background()).await.map(drop),
        };
        written.map_err(|error| Obstacle::from_request(format_args!("{verb} {key}"), &error))
    }
}
