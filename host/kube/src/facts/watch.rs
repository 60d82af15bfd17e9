//! A watched copy of the objects of one kind.
//!
//! For Secrets it watches only metadata, and caches the content of those that were read live.

use std::{
    collections::{BTreeMap, HashSet},
    sync::{Arc, Mutex},
};

use futures::StreamExt;
use kube::runtime::watcher;
use plimsoll_contract::{facts::Query, fields::FieldFilter};
use plimsoll_manifests::FieldIndex;
use serde_json::Value;
use tokio::{sync::watch, time::Instant};
use tokio_util::task::AbortOnDropHandle;

use super::reader::{Entry, Found, Key, Reader, kind_of, select};
use crate::{
    api::{self, ApiError, Backoff, OnError, Update},
    discovery::Served,
};

/// Requests choose the names, so the cached absences are limited. At the limit all are dropped.
const MAX_ABSENCES: usize = 10_000;

/// The objects that a watch covers.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Scope {
    pub(super) api_version: String,
    pub(super) kind: String,
    /// `None` for all namespaces, or for a cluster-scoped kind.
    pub(super) namespace: Option<String>,
}

enum State {
    Starting,
    /// The kind is not served yet. Its CRD may be installed later.
    Unserved,
    Broken(ApiError),
    Synced {
        resource: Served,
        objects: BTreeMap<Key, Entry>,
        /// Objects that a live read found absent, and that the watch has not seen since.
        absent: HashSet<Key>,
        changed: Instant,
        /// Its paths are added as queries name them.
        fields: Box<Mutex<FieldIndex>>,
    },
}

/// A value that changes whenever the watch sees a change that may affect one query's reply.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Stamp {
    /// The watch is not in sync, or the reply cannot change.
    Unchanging,
    /// An object's `resourceVersion`, if it exists.
    Object(Option<String>),
    /// When any object last changed.
    List(Instant),
}

/// A running watch, which stops when it is dropped.
pub(super) struct Watch {
    scope: Scope,
    state: watch::Sender<State>,
    _task: AbortOnDropHandle<()>,
}

impl Watch {
    pub(super) fn start(reader: Reader, scope: Scope) -> Self {
        let state = watch::Sender::new(State::Starting);
        let task = tokio::spawn(run(reader, scope.clone(), state.clone()));
        Self { scope, state, _task: AbortOnDropHandle::new(task) }
    }

    /// Waits for the first attempt to end. Fails if RBAC forbade the latest attempt.
    pub(super) async fn started(&self) -> Result<(), ApiError> {
        api::until(&mut self.state.subscribe(), |state| !matches!(state, State::Starting)).await;
        match &*self.state.borrow() {
            State::Broken(error) if error.is_forbidden() => Err(error.clone()),
            _ => Ok(()),
        }
    }

    pub(super) fn is_about(&self, query: &Query) -> bool {
        kind_of(query) == Some((self.scope.api_version.as_str(), self.scope.kind.as_str()))
    }

    /// How the query's kind is served, if this watch knows.
    pub(super) fn resource(&self, query: &Query) -> Option<Served> {
        match &*self.state.borrow() {
            State::Synced { resource, .. } if self.is_about(query) => Some(resource.clone()),
            _ => None,
        }
    }

    /// The reply to `query`, if this watch has one.
    pub(super) fn answer(&self, query: &Query) -> Option<Found> {
        let state = self.is_about(query).then(|| self.state.borrow())?;
        let State::Synced { resource, objects, absent, fields, .. } = &*state else { return None };
        match query {
            Query::Schema { .. } | Query::AccessReview { .. } | Query::Dns { .. } => None,
            Query::Kind { .. } => Some(Some(resource.reply())),
            Query::Object { namespace, name, .. } => {
                let key = key(namespace, name);
                match objects.get(&key) {
                    Some(entry) => entry.json.clone().map(Some),
                    None => absent.contains(&key).then_some(None),
                }
            }
            Query::List { namespace, label_selector, .. } => {
                if !self.reaches(namespace) {
                    return None;
                }
                if let Some(filter) = FieldFilter::of(label_selector) {
                    // Of Secrets only the metadata is watched.
                    if resource.is("Secret") {
                        return None;
                    }
                    let all =
                        objects.iter().filter_map(|(key, it)| Some((key, it.json.as_deref()?)));
                    let mut fields = api::locked(fields);
                    let keys = fields.select(filter, all).into_iter();
                    let within =
                        keys.filter(|key| namespace.as_ref().is_none_or(|it| *it == key.0));
                    return select(within.filter_map(|key| objects.get(key)), label_selector)
                        .map(Some);
                }
                let within = objects
                    .range((namespace.clone().unwrap_or_default(), String::new())..)
                    .take_while(|((found, _), _)| {
                        namespace.as_ref().is_none_or(|wanted| wanted == found)
                    });
                select(within.map(|(_, entry)| entry), label_selector).map(Some)
            }
        }
    }

    fn reaches(&self, namespace: &Option<String>) -> bool {
        self.scope.namespace.is_none() || self.scope.namespace == *namespace
    }

    /// Caches a live reply that the watch can invalidate: an absence, or the content of a Secret.
    pub(super) fn cache_reply(&self, query: &Query, found: Option<&Arc<str>>) {
        let Query::Object { namespace, name, .. } = query else { return };
        let Some(resource) = self.resource(query).filter(|_| self.reaches(namespace)) else {
            return;
        };
        // Like the API server, never cache an absent Namespace: a request often follows the
        // creation of its namespace within a millisecond.
        if resource.is("Namespace") || (found.is_some() && !resource.is("Secret")) {
            return;
        }
        let object: Value = found.and_then(|json| json.parse().ok()).unwrap_or_default();
        self.state.send_if_modified(|state| {
            let State::Synced { objects, absent, .. } = state else { return false };
            let key = key(namespace, name);
            match (objects.get_mut(&key), found) {
                (Some(entry), Some(json))
                    if object["metadata"]["resourceVersion"] == *entry.version =>
                {
                    entry.json = Some(json.clone());
                }
                (None, None) => {
                    if absent.len() == MAX_ABSENCES {
                        absent.clear();
                    }
                    absent.insert(key);
                }
                _ => {}
            }
            false
        });
    }

    /// When the watch last saw a change, if it is in sync.
    pub(super) fn changed(&self) -> Option<Instant> {
        match &*self.state.borrow() {
            State::Synced { changed, .. } => Some(*changed),
            _ => None,
        }
    }

    pub(super) fn stamp(&self, query: &Query) -> Stamp {
        stamp(&self.state.borrow(), query)
    }

    /// Waits until the stamp of `query` is no longer `old`.
    pub(super) async fn until_changed(&self, query: &Query, old: &Stamp) {
        api::until(&mut self.state.subscribe(), |state| stamp(state, query) != *old).await;
    }
}

fn key(namespace: &Option<String>, name: &str) -> Key {
    (namespace.clone().unwrap_or_default(), name.into())
}

fn stamp(state: &State, query: &Query) -> Stamp {
    match (state, query) {
        (State::Synced { objects, .. }, Query::Object { namespace, name, .. }) => {
            Stamp::Object(objects.get(&key(namespace, name)).map(|entry| entry.version.clone()))
        }
        (State::Synced { changed, .. }, Query::List { .. }) => Stamp::List(*changed),
        _ => Stamp::Unchanging,
    }
}

/// Keeps `state` current. After an error it repeats discovery, since the kind may have been
/// removed.
async fn run(reader: Reader, scope: Scope, state: watch::Sender<State>) {
    let mut backoff = Backoff::default();
    loop {
        let ended = match follow(&reader, &scope, &state).await {
            Ok(()) => State::Unserved,
            Err(error) => {
                tracing::warn!(api_version = scope.api_version, kind = scope.kind, %error, "cannot watch facts");
                State::Broken(error)
            }
        };
        state.send_replace(ended);
        backoff.wait().await;
    }
}

/// Watches until the first error. It returns at once if the kind is not served in the scope.
async fn follow(
    reader: &Reader,
    scope: &Scope,
    state: &watch::Sender<State>,
) -> Result<(), ApiError> {
    let Some(resource) = reader.discovery.refresh(&scope.api_version, &scope.kind).await? else {
        return Ok(());
    };
    let Some(api) = reader.api(&resource, scope.namespace.as_deref()) else { return Ok(()) };
    let (config, metadata) = (watcher::Config::default(), api::raw_metadata(&api));
    let mut updates = match resource.is("Secret") {
        true => api::updates(&metadata, config, OnError::Relist, |it| {
            Some(Entry::new(it.metadata, None))
        })
        .boxed(),
        false => api::updates(&api, config, OnError::Relist, |it| Some(resource.entry(it))).boxed(),
    };

    while let Some(update) = updates.next().await {
        match update {
            Update::Listed(objects) => {
                let (resource, absent, changed) =
                    (resource.clone(), HashSet::new(), Instant::now());
                let fields = Box::default();
                state.send_replace(State::Synced { resource, objects, absent, changed, fields });
            }
            Update::Changed(key, entry) => state.send_modify(|state| {
                if let State::Synced { objects, absent, changed, fields, .. } = state {
                    *changed = Instant::now();
                    absent.remove(&key);
                    let [old, new] =
                        [objects.get(&key), entry.as_ref()].map(|it| it?.json.as_deref());
                    api::locked(fields).update(&key, old, new);
                    Update::Changed(key, entry).apply(objects);
                }
            }),
            Update::Failed(error) => return Err(error),
        }
    }
    Ok(())
}
