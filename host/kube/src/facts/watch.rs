//! A copy of the objects of one kind.
//!
//! Of Secrets it follows the metadata, and keeps the content of those alone that it is handed.

use std::{
    collections::{BTreeMap, HashSet},
    pin::pin,
    sync::Arc,
};

use futures::StreamExt;
use kube::{Api, runtime::watcher};
use plimsoll_contract::facts::Query;
use serde_json::Value;
use tokio::{sync::watch, time::Instant};
use tokio_util::task::AbortOnDropHandle;

use super::reader::{Entry, Found, Key, Reader, kind_of, select};
use crate::{
    api::{self, ApiError, Backoff, OnError, RawObject, Update},
    discovery::Served,
};

/// Requests choose the names, so there is a bound. At it, all are forgotten and read again.
const MAX_ABSENCES: usize = 10_000;

/// What a watch holds.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Scope {
    pub(super) api_version: String,
    pub(super) kind: String,
    /// `None` for all, or for a cluster-scoped kind.
    pub(super) namespace: Option<String>,
}

enum State {
    Starting,
    /// The kind is not served. It may be later, when its definition is installed.
    Unserved,
    Broken(ApiError),
    Synced {
        resource: Served,
        objects: BTreeMap<Key, Entry>,
        /// What a live read has found to be absent, and the watch has not seen since.
        absent: HashSet<Key>,
        changed: Instant,
    },
}

/// Differs whenever a watch has seen a reason for the reply to one query to differ.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Stamp {
    /// Nothing is known, or nothing can change.
    Still,
    /// An object's `resourceVersion`, if it exists.
    Object(Option<String>),
    /// When any object last changed.
    List(Instant),
}

/// It stops when it is dropped.
pub(super) struct Watch {
    scope: Scope,
    state: watch::Sender<State>,
    _task: AbortOnDropHandle<()>,
}

impl Watch {
    pub(super) fn start(reader: Reader, scope: Scope) -> Self {
        let state = watch::Sender::new(State::Starting);
        let task = tokio::spawn(keep(reader, scope.clone(), state.clone()));
        Self { scope, state, _task: AbortOnDropHandle::new(task) }
    }

    /// Waits for the first attempt to end, and fails if the latest was forbidden.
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
        let State::Synced { resource, objects, absent, .. } = &*state else { return None };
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

    /// Keeps a live reply to `query` if the watch can keep it true: an absence, or the content
    /// that an entry lacks.
    pub(super) fn remember(&self, query: &Query, found: Option<&Arc<str>>) {
        let Query::Object { namespace, name, .. } = query else { return };
        let Some(resource) = self.resource(query).filter(|_| self.reaches(namespace)) else {
            return;
        };
        // As the API server does: a request often follows its namespace within a millisecond.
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

    /// When it last saw a change, if it is in sync.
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
    pub(super) async fn outdates(&self, query: &Query, old: &Stamp) {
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
        _ => Stamp::Still,
    }
}

/// Starts over after any error, since a resumed watch gives no sign that it has caught up.
async fn keep(reader: Reader, scope: Scope, state: watch::Sender<State>) {
    let mut backoff = Backoff::default();
    loop {
        let ended = match connect(&reader, &scope, &state).await {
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

async fn connect(
    reader: &Reader,
    scope: &Scope,
    state: &watch::Sender<State>,
) -> Result<(), ApiError> {
    let Some(resource) = reader.discovery.refresh(&scope.api_version, &scope.kind).await? else {
        return Ok(());
    };
    let Some(api) = reader.api(&resource, scope.namespace.as_deref()) else { return Ok(()) };
    if resource.is("Secret") {
        let api = api::raw_metadata(&api);
        follow(&api, &resource, state, |object| Entry::new(object.metadata, None)).await
    } else {
        follow(&api, &resource, state, |object| resource.entry(object)).await
    }
}

async fn follow<K: kube::Resource + Clone + 'static>(
    api: &Api<K>,
    resource: &Served,
    state: &watch::Sender<State>,
    entry: impl Fn(RawObject<K>) -> (Key, Entry),
) -> Result<(), ApiError> {
    let read = |object| Some(entry(object));
    let mut updates = pin!(api::updates(api, watcher::Config::default(), OnError::Relist, read));
    while let Some(update) = updates.next().await {
        match update {
            Update::Listed(objects) => {
                let (resource, absent, changed) =
                    (resource.clone(), HashSet::new(), Instant::now());
                state.send_replace(State::Synced { resource, objects, absent, changed });
            }
            Update::Changed(key, entry) => state.send_modify(|state| {
                if let State::Synced { objects, absent, changed, .. } = state {
                    *changed = Instant::now();
                    absent.remove(&key);
                    Update::Changed(key, entry).apply(objects);
                }
            }),
            Update::Failed(error) => return Err(error),
        }
    }
    Ok(())
}
