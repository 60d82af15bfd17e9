//! A cluster's facts for the operator: from shared watches where possible, and otherwise read live.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, Weak},
    time::Duration,
};

use futures::{Stream, StreamExt, stream};
use kube::Client;
use plimsoll_contract::{
    chart,
    facts::{Query, Want},
};
use plimsoll_runtime::{Facts, Kind, Loaded, LookupError, Replies};
use tokio::{runtime::Handle, sync::Semaphore, time::Instant};

use super::{
    dns,
    in_flight::InFlight,
    limiter,
    listing::Listing,
    reader::{Found, READ_TIMEOUT, Reader, Reply},
    recent::RecentReads,
    watch::{Scope, Watch},
};
use crate::{
    api::{ApiError, Backoff, locked},
    discovery::Served,
};

/// How long a load waits for its watches. After that, the module serves while they catch up.
const SYNC_TIMEOUT: Duration = Duration::from_secs(5);
/// The most live reads that one module has in flight, so that it cannot overload the API server.
pub(super) const CONCURRENT_READS: usize = 128;
/// How long "this kind is not served" is cached. No watch reports that a kind was installed.
const UNSERVED_LIFETIME: Duration = Duration::from_secs(1);

/// The watches and live reads that all modules share. Clones share them too.
#[derive(Clone)]
pub struct Cache {
    reader: Reader,
    watches: Arc<Mutex<HashMap<Scope, Weak<Watch>>>>,
    /// The live reads of [`TrackedFacts`](super::TrackedFacts).
    pub(super) recent: RecentReads<Query, Reply>,
    /// The same for lists that they filter, by the whole list and the field.
    pub(super) listings: RecentReads<(Query, String), ListingReply>,
    /// All other live reads.
    in_flight: InFlight<Query, Read>,
    on_lookup: LookupObserver,
}

type LookupObserver = Arc<dyn Fn(&'static str) + Send + Sync>;
type ListingReply = Result<Option<Arc<Listing>>, LookupError>;
type Read = Result<Found, ApiError>;

impl Cache {
    /// `on_lookup` is called for each lookup with its source: `watch`, `live` or `failed`.
    pub fn new(client: Client, on_lookup: impl Fn(&'static str) + Send + Sync + 'static) -> Self {
        let (watches, recent, listings, in_flight) = Default::default();
        Self {
            reader: Reader::new(client),
            watches,
            recent,
            listings,
            in_flight,
            on_lookup: Arc::new(on_lookup),
        }
    }

    /// The connection to the cluster.
    pub fn client(&self) -> &Client {
        &self.reader.discovery.client
    }

    /// Starts the watches for `loaded`. It fails only if RBAC forbids one.
    pub async fn subscribe(&self, loaded: &Loaded) -> Result<ClusterFacts, ApiError> {
        let watches: Vec<_> = scopes(loaded).into_iter().map(|scope| self.watch(scope)).collect();
        let started = futures::future::try_join_all(watches.iter().map(|watch| watch.started()));
        if let Ok(Err(forbidden)) = tokio::time::timeout(SYNC_TIMEOUT, started).await {
            return Err(forbidden);
        }
        let limit = Duration::from_secs(loaded.setup().limits.timeout_seconds.into());
        let timeout = READ_TIMEOUT.min(limit);
        let (reads, runtime) = (Arc::new(Semaphore::new(CONCURRENT_READS)), Handle::current());
        Ok(ClusterFacts { cache: self.clone(), watches, timeout, reads, runtime })
    }

    fn watch(&self, scope: Scope) -> Arc<Watch> {
        let mut watches = locked(&self.watches);
        watches.retain(|_, watch| watch.strong_count() > 0);
        watches.get(&scope).and_then(Weak::upgrade).unwrap_or_else(|| {
            let watch = Arc::new(Watch::start(self.reader.clone(), scope.clone()));
            watches.insert(scope, Arc::downgrade(&watch));
            watch
        })
    }

    /// One live read, which has to wait for a permit of `reads`.
    async fn read(
        &self,
        query: &Query,
        known: Option<Served>,
        reads: &Semaphore,
        timeout: Duration,
    ) -> Read {
        let read = async {
            // DNS has its own limit, so that a dead resolver delays no other kind of fact.
            let _permit = match query {
                Query::Dns { .. } => None,
                _ => reads.acquire().await.ok(),
            };
            self.reader.read(query, known).await
        };
        let read =
            tokio::time::timeout(timeout, read).await.unwrap_or_else(|_| Err(timeout_error(query)));
        (self.on_lookup)(if read.is_ok() { "live" } else { "failed" });
        read
    }
}

fn timeout_error(query: &Query) -> ApiError {
    match query {
        Query::Dns { .. } => dns::timeout(),
        _ => ApiError::timeout(),
    }
}

/// The scopes that `loaded` declares, narrowed to its grants.
fn scopes(loaded: &Loaded) -> Vec<Scope> {
    let is_admission = loaded.module().manifest().kind == Kind::Admission;
    let mut scopes = Vec::new();
    for want in loaded.description().facts() {
        let Want::Objects { api_version, kind, namespace } = want else { continue };
        let scope =
            |namespace| Scope { api_version: api_version.clone(), kind: kind.clone(), namespace };
        let grants =
            loaded.setup().grants.read.iter().filter(|grant| grant.names(api_version, kind));
        let everywhere = grants.clone().any(|grant| grant.namespaces.is_empty())
            || (is_admission && api_version == "v1" && kind == "Namespace");
        if namespace.is_some() || everywhere {
            scopes.push(scope(namespace.clone()));
        } else {
            scopes.extend(grants.flat_map(|grant| &grant.namespaces).cloned().map(Some).map(scope));
        }
    }
    scopes
}

/// One module's facts. Its [`Facts`] methods block, so do not call them on an async thread.
pub struct ClusterFacts {
    pub(super) cache: Cache,
    pub(super) watches: Vec<Arc<Watch>>,
    timeout: Duration,
    reads: Arc<Semaphore>,
    pub(super) runtime: Handle,
}

impl ClusterFacts {
    /// The replies to `queries`, in order. Live reads run concurrently.
    pub fn replies<'a>(&'a self, queries: &'a [Query]) -> impl Stream<Item = Reply> + Send + 'a {
        let replies: Vec<_> = queries.iter().map(|query| self.reply(query)).collect();
        stream::iter(replies).buffered(CONCURRENT_READS)
    }

    async fn reply(&self, query: &Query) -> Reply {
        match self.watched(query) {
            Some(found) => Ok(found),
            // Boxed, so that the common reply from a watch does not carry a request's large future.
            None => Box::pin(self.read_shared(query)).await.map_err(|it| LookupError(it.message)),
        }
    }

    pub(super) fn watched(&self, query: &Query) -> Option<Found> {
        let known = self.watches.iter().find_map(|watch| watch.answer(query))?;
        (self.cache.on_lookup)("watch");
        Some(known)
    }

    fn resource(&self, query: &Query) -> Option<Served> {
        self.watches.iter().find_map(|watch| watch.resource(query))
    }

    /// A live read that is not shared with other callers.
    pub(super) async fn read(&self, query: &Query) -> Reply {
        let read = self.cache.read(query, self.resource(query), &self.reads, self.timeout).await;
        read.map_err(|error| LookupError(error.message))
    }

    /// A live read that is shared with other callers, and retried after transient errors.
    async fn read_shared(&self, query: &Query) -> Read {
        let (deadline, mut backoff) = (Instant::now() + self.timeout, Backoff::default());
        let start = || {
            let (cache, query, known, reads) =
                (self.cache.clone(), query.clone(), self.resource(query), self.reads.clone());
            async move {
                let read = cache.read(&query, known, &reads, READ_TIMEOUT).await;
                let is_unserved = matches!((&query, &read), (Query::Kind { .. }, Ok(None)));
                // A chart's capabilities say which kinds are not served, too.
                let is_unserved =
                    is_unserved || (read.is_ok() && chart::Fact::of(&query).is_some());
                (read, if is_unserved { UNSERVED_LIFETIME } else { Duration::ZERO })
            }
        };
        loop {
            let read =
                tokio::time::timeout_at(deadline, self.cache.in_flight.get(query, start)).await;
            let error = match read.ok().flatten().ok_or_else(|| timeout_error(query))? {
                Ok(found) => {
                    self.watches.iter().for_each(|watch| watch.cache_reply(query, found.as_ref()));
                    return Ok(found);
                }
                Err(error) => error,
            };
            let again = Instant::now() + backoff.next_delay();
            // The DNS resolver retries by itself.
            if !error.is_transient() || again >= deadline || matches!(query, Query::Dns { .. }) {
                return Err(error);
            }
            tokio::time::sleep_until(again).await;
        }
    }
}

impl Facts for ClusterFacts {
    fn resolve(&self, query: &Query) -> Reply {
        limiter::wait(&self.runtime, self.reply(query))
    }

    fn resolve_all<'a>(&'a self, queries: &'a [Query]) -> Replies<'a> {
        let mut replies = Box::pin(self.replies(queries));
        Box::new(std::iter::from_fn(move || limiter::wait(&self.runtime, replies.next())))
    }
}
