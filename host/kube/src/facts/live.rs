//! A cluster's facts for a command, which ends too soon to gain from watches.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, OnceLock},
};

use kube::Client;
use plimsoll_contract::facts::Query;
use plimsoll_runtime::{Facts, LookupError};
use tokio::runtime::Handle;

use super::{
    dns,
    reader::{Found, READ_TIMEOUT, Reader, Reply},
};
use crate::api::{ApiError, locked};

/// The cache's size: enough for the Namespaces and parameters of a large cluster several times
/// over.
const REPLY_BYTES: usize = 64 << 20;

/// The estimated size of a cache entry without its reply.
const ENTRY_BYTES: usize = 512;

/// Reads each fact from the API server when it is first asked for, and remembers the reply.
///
/// It blocks, so do not call it on an async thread.
pub struct LiveFacts {
    reader: Reader,
    runtime: Handle,
    replies: ReplyCache,
}

impl LiveFacts {
    /// The facts of the cluster that `client` reaches. Call it inside a multi-threaded runtime.
    pub fn new(client: Client) -> Self {
        Self {
            reader: Reader::new(client),
            runtime: Handle::current(),
            replies: ReplyCache::new(REPLY_BYTES),
        }
    }

    fn read(&self, query: &Query) -> Result<Found, ApiError> {
        let mut known = None;
        if let Query::Object { api_version, kind, .. } | Query::List { api_version, kind, .. } =
            query
        {
            // Cached like any reply, so that a kind that is not served is looked up only once too.
            let served = Query::Kind { api_version: api_version.clone(), kind: kind.clone() };
            if self.replies.get(&served, || self.read(&served))?.is_none() {
                return Ok(None);
            }
            known = self.runtime.block_on(self.reader.discovery.find(api_version, kind))?;
        }
        self.runtime.block_on(async {
            let read = self.reader.read(query, known);
            match query {
                // Only DNS needs a timeout here: each API request has its own.
                Query::Dns { .. } => {
                    let read = tokio::time::timeout(READ_TIMEOUT, read).await;
                    read.unwrap_or_else(|_| Err(dns::timeout()))
                }
                _ => read.await,
            }
        })
    }
}

impl Facts for LiveFacts {
    fn resolve(&self, query: &Query) -> Reply {
        self.replies.get(query, || self.read(query)).map_err(|error| LookupError(error.message))
    }
}

/// A reply that one thread fetches while others wait for it.
type Pending = Arc<OnceLock<Result<Found, ApiError>>>;

/// A cache of limited size, which evicts the least recently used replies first.
struct ReplyCache {
    limit: usize,
    generations: Mutex<Generations>,
}

/// A reply that is used moves to `young`, which replaces `old` once it holds half of the limit.
#[derive(Default)]
struct Generations {
    young: HashMap<Query, Pending>,
    old: HashMap<Query, Pending>,
    young_bytes: usize,
}

impl ReplyCache {
    fn new(limit: usize) -> Self {
        Self { limit, generations: Mutex::default() }
    }

    fn get(
        &self,
        key: &Query,
        fetch: impl FnOnce() -> Result<Found, ApiError>,
    ) -> Result<Found, ApiError> {
        let (pending, is_added) = {
            let mut all = locked(&self.generations);
            match all.young.get(key) {
                Some(pending) => (pending.clone(), false),
                None => {
                    let pending = all.old.remove(key).unwrap_or_default();
                    all.young.insert(key.clone(), pending.clone());
                    (pending, true)
                }
            }
        };
        let answer = pending.get_or_init(fetch).clone();
        if is_added {
            let all = &mut *locked(&self.generations);
            match &answer {
                Ok(value) => all.young_bytes += ENTRY_BYTES + value.as_deref().map_or(0, str::len),
                // Errors are not cached.
                Err(_) => drop((all.young.remove(key), all.old.remove(key))),
            }
            if all.young_bytes > self.limit / 2 {
                (all.old, all.young_bytes) = (std::mem::take(&mut all.young), 0);
            }
        }
        answer
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_replies_that_are_in_use_and_no_errors() {
        let cache = ReplyCache::new(8 * ENTRY_BYTES);
        let found = |value: u32| Ok(Some(value.to_string().into()));
        let get = |key: u32, reply| cache.get(&Query::Dns { name: key.to_string() }, || reply);
        assert_eq!(get(0, Err(ApiError::timeout())), Err(ApiError::timeout()));
        assert_eq!(get(0, found(7)), found(7));
        for key in 1..100 {
            assert_eq!(get(key, found(key)), found(key));
            assert_eq!(get(0, found(0)), found(7));
            let all = locked(&cache.generations);
            assert!(all.young.len() + all.old.len() <= 10);
        }
        assert_eq!(get(1, found(0)), found(0));
    }
}
