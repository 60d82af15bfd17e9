//! Facts that record each query, so that the replies can be confirmed and watched for changes.

use std::{
    cell::{Cell, RefCell},
    sync::Arc,
};

use futures::{
    StreamExt,
    future::join_all,
    stream::{self, FuturesUnordered},
};
use plimsoll_contract::facts::Query;
use plimsoll_runtime::{Facts, LookupError, Replies};
use tokio::time::Instant;

use super::{
    cluster::{CONCURRENT_READS, ClusterFacts},
    limiter,
    listing::Listing,
    reader::Reply,
    watch::{Stamp, Watch},
};

/// One module's facts for one decision. Every method but [`TrackedFacts::outdated`] blocks.
pub struct TrackedFacts {
    facts: Arc<ClusterFacts>,
    /// No live read is older than this.
    since: Instant,
    trusts_watches: Cell<bool>,
    /// The replies that came from a watch.
    unconfirmed: RefCell<Vec<(Query, Arc<str>)>>,
    stamps: RefCell<Vec<(Arc<Watch>, Query, Stamp)>>,
}

impl TrackedFacts {
    /// Live reads will be no older than `since`, the time at which the decision was asked for.
    pub fn new(facts: Arc<ClusterFacts>, since: Instant) -> Self {
        let (unconfirmed, stamps) = Default::default();
        Self { facts, since, trusts_watches: Cell::new(true), unconfirmed, stamps }
    }

    /// Whether live reads confirm every reply so far. After this call, all replies are read live.
    pub fn confirm(&self) -> bool {
        self.trusts_watches.set(false);
        let unconfirmed = self.unconfirmed.take();
        let holds = unconfirmed.iter().map(|(query, watched)| async move {
            matches!(self.read(query).await, Ok(Some(live)) if live == *watched)
        });
        limiter::wait(&self.facts.runtime, join_all(holds)).into_iter().all(|holds| holds)
    }

    /// Ends once a queried object may have changed. Access reviews and DNS answers are not watched.
    pub fn outdated(self) -> impl Future<Output = ()> + Send + 'static {
        let stamps = self.stamps.into_inner().into_iter();
        let mut changes: FuturesUnordered<_> = stamps
            .map(|(watch, query, stamp)| async move { watch.until_changed(&query, &stamp).await })
            .collect();
        async move {
            if changes.next().await.is_none() {
                std::future::pending().await
            }
        }
    }

    fn watches(&self, query: &Query) -> impl Iterator<Item = &Arc<Watch>> {
        self.facts.watches.iter().filter(move |watch| watch.is_about(query))
    }

    async fn read(&self, query: &Query) -> Reply {
        // The read must be newer than the last stamped change, or `outdated` would miss that
        // change.
        let changes = self.watches(query).filter_map(|watch| watch.changed());
        let since = changes.fold(self.since, Instant::max);
        let Some((whole, filter)) = Listing::split(query) else {
            return self.facts.cache.recent.get(query, since, self.facts.read(query)).await;
        };
        let list = async {
            let Some(list) = self.facts.read(&whole).await? else { return Ok(None) };
            let listing = Listing::new(&list, filter.path);
            Ok(Some(listing.map_err(|error| LookupError(error.to_string()))?.into()))
        };
        let key = (whole.clone(), filter.path.into());
        let listing = self.facts.cache.listings.get(&key, since, list).await?;
        Ok(listing.map(|listing| listing.select(filter.values)))
    }

    async fn reply(&self, query: &Query) -> Reply {
        // Stamped first, so that a change during the read is not missed.
        let stamps = self.watches(query).map(|it| (it.clone(), query.clone(), it.stamp(query)));
        self.stamps.borrow_mut().extend(stamps);
        // An absence is always read live: the missing object has often been created just now.
        if self.trusts_watches.get()
            && let Some(Some(watched)) = self.facts.watched(query)
        {
            self.unconfirmed.borrow_mut().push((query.clone(), watched.clone()));
            return Ok(Some(watched));
        }
        self.read(query).await
    }
}

impl Facts for TrackedFacts {
    fn resolve(&self, query: &Query) -> Reply {
        limiter::wait(&self.facts.runtime, self.reply(query))
    }

    fn resolve_all<'a>(&'a self, queries: &'a [Query]) -> Replies<'a> {
        let replies = stream::iter(queries).map(|query| self.reply(query));
        let mut replies = Box::pin(replies.buffered(CONCURRENT_READS));
        Box::new(std::iter::from_fn(move || limiter::wait(&self.facts.runtime, replies.next())))
    }
}
