//! The one watch loop: kube's watcher, with timeouts and a backoff.

use std::{collections::BTreeMap, future::ready, time::Duration};

use futures::{Stream, StreamExt, stream};
use kube::{
    Api, Resource,
    runtime::watcher::{self, Event},
};

use super::{ApiError, Backoff, RawObject, raw};

/// The API server ends each watch after this long, and kube resumes it. A watch that stays silent
/// for five seconds more has lost its connection, and kube replaces it.
const WATCH_SECONDS: u32 = 25;
/// The timeout for one page of a list. It is the API server's own limit for a request.
const LIST_TIMEOUT: Duration = Duration::from_secs(60);

/// How a watch continues after an error.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnError {
    /// From the last version seen. No event tells when the watch has caught up.
    Resume,
    /// With a new list, whose end tells the caller that its copy is current again.
    Relist,
}

/// Lists and then watches the objects that `api` and `config` select. The stream never ends: after
/// an error it backs off and continues.
pub fn watch<K: Resource + Clone + 'static>(
    api: &Api<K>,
    config: watcher::Config,
    on_error: OnError,
) -> impl Stream<Item = Result<Event<RawObject<K>>, ApiError>> + Send + use<K> {
    let (api, config) = (raw(api), config.timeout(WATCH_SECONDS));
    let start = move || watcher::watcher(api.clone(), config.clone()).boxed();
    let state = (start(), start, Backoff::default(), Duration::ZERO, true);
    stream::unfold(state, move |(mut events, start, mut backoff, delay, is_listing)| async move {
        if !delay.is_zero() {
            tokio::time::sleep(delay).await;
        }
        let (event, timed_out) = match is_listing {
            false => (events.next().await?.map_err(ApiError::from), false),
            true => match tokio::time::timeout(LIST_TIMEOUT, events.next()).await {
                Ok(event) => (event?.map_err(ApiError::from), false),
                Err(_) => (Err(ApiError::timeout()), true),
            },
        };
        let restarts = timed_out || (event.is_err() && on_error == OnError::Relist);
        if restarts {
            events = start();
        }
        // With `Relist`, a reset would let a watch that keeps failing list again without a pause.
        if on_error == OnError::Resume && matches!(event, Ok(Event::InitDone | Event::Apply(_))) {
            backoff.reset();
        }
        let delay = if event.is_err() { backoff.next_delay() } else { Duration::ZERO };
        let is_listing = restarts || matches!(event, Ok(Event::Init | Event::InitApply(_)));
        Some((event, (events, start, backoff, delay, is_listing)))
    })
}

/// A change to a local copy of some objects.
pub enum Update<K, V> {
    /// A complete list, which replaces the copy.
    Listed(BTreeMap<K, V>),
    /// One object's new value, or `None` if it was deleted.
    Changed(K, Option<V>),
    /// The watch failed, so the copy may be out of date.
    Failed(ApiError),
}

impl<K: Ord, V> Update<K, V> {
    /// Brings `copy` up to date.
    pub fn apply(self, copy: &mut BTreeMap<K, V>) {
        match self {
            Self::Listed(all) => *copy = all,
            Self::Changed(key, Some(value)) => drop(copy.insert(key, value)),
            Self::Changed(key, None) => drop(copy.remove(&key)),
            Self::Failed(_) => {}
        }
    }
}

/// A [`watch`] that reports each list whole. `read` turns an object into a key and a value as soon
/// as it arrives, or returns `None` to skip it.
pub fn updates<R: Resource + Clone + 'static, K: Ord, V>(
    api: &Api<R>,
    config: watcher::Config,
    on_error: OnError,
    read: impl Fn(RawObject<R>) -> Option<(K, V)>,
) -> impl Stream<Item = Update<K, V>> {
    let mut listed = BTreeMap::new();
    watch(api, config, on_error).filter_map(move |event| {
        ready(match event {
            Ok(Event::Init) => {
                listed.clear();
                None
            }
            Ok(Event::InitApply(object)) => {
                listed.extend(read(object));
                None
            }
            Ok(Event::InitDone) => Some(Update::Listed(std::mem::take(&mut listed))),
            Ok(Event::Apply(it)) => read(it).map(|(key, value)| Update::Changed(key, Some(value))),
            Ok(Event::Delete(it)) => read(it).map(|(key, _)| Update::Changed(key, None)),
            Err(error) => Some(Update::Failed(error)),
        })
    })
}
