//! Watches that cannot go silent for long.

use std::time::Duration;

use futures::{Stream, StreamExt, stream};
use kube::{
    Api, Resource,
    runtime::watcher::{self, Event},
};

use super::{ApiError, RawObject, raw};

/// The API server ends each watch after this long, and it is resumed where it was. So one that
/// says nothing for five seconds more has lost its connection, and kube replaces it.
const WATCH_SECONDS: u32 = 25;
/// For one page of a list. It is the API server's own limit for a request.
const LIST_TIMEOUT: Duration = Duration::from_secs(60);

/// Lists and then watches what `api` and `config` select. It goes on after an error, at once, so
/// the caller pauses.
pub(crate) fn watch<K: Resource + Clone + 'static>(
    api: &Api<K>,
    config: watcher::Config,
) -> impl Stream<Item = Result<Event<RawObject<K>>, ApiError>> + Send + use<K> {
    let (api, config) = (raw(api), config.timeout(WATCH_SECONDS));
    let start = move || watcher::watcher(api.clone(), config.clone()).boxed();
    stream::unfold((start(), start, true), |(mut events, start, is_listing)| async move {
        let event = match is_listing {
            true => tokio::time::timeout(LIST_TIMEOUT, events.next()).await,
            false => Ok(events.next().await),
        };
        let Ok(event) = event else {
            return Some((Err(ApiError::timeout()), (start(), start, true)));
        };
        let event = event?.map_err(ApiError::from);
        let is_listing = matches!(event, Ok(Event::Init | Event::InitApply(_)));
        Some((event, (events, start, is_listing)))
    })
}
