//! A cluster's facts for a command, which ends too soon to gain from watches.

use std::{
    collections::HashMap,
    hash::Hash,
    sync::{Arc, Mutex, OnceLock},
};

use kube::Client;
use plimsoll_contract::facts::Query;
use plimsoll_runtime::{Facts, LookupError};
use tokio::runtime::Handle;

use super::{
    READ_TIMEOUT, Reply, dns,
    reader::{Reader, Resource, kind_of},
};
use crate::api::{ApiError, locked};

/// Every Namespace and parameter of a large cluster, several times over.
const REPLY_BYTES: usize = 64 << 20;
const KIND_BYTES: usize = 4 << 20;
/// What a question and its place in a map count for, beside the answer.
const ENTRY_BYTES: usize = 512;

/// Reads each fact from the API server when it is first asked for, and remembers the reply.
///
/// It blocks, so it is not for the async threads.
pub struct LiveFacts {
    reader: Reader,
    runtime: Handle,
    kinds: Memory<(String, String), Option<Resource>>,
    replies: Memory<Query, Option<Arc<str>>>,
}

impl LiveFacts {
    /// The cluster that `client` reaches. It must be called within a runtime that has threads.
    pub fn new(client: Client) -> Self {
        Self {
            reader: Reader::new(client),
            runtime: Handle::current(),
            kinds: Memory::new(KIND_BYTES, |_| 0),
            replies: Memory::new(REPLY_BYTES, |reply| reply.as_deref().map_or(0, str::len)),
        }
    }

    fn read(&self, query: &Query) -> Result<Option<Arc<str>>, ApiError> {
        let mut known = None;
        if let Some((api_version, kind)) = kind_of(query) {
            let discover = || self.runtime.block_on(self.reader.discover(api_version, kind));
            known = self.kinds.get(&(api_version.into(), kind.into()), discover)?;
            if known.is_none() {
                return Ok(None);
            }
        }
        self.runtime.block_on(async {
            let read = self.reader.read(query, known);
            match query {
                // Each request to the API server has a limit of its own.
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

/// An answer that one thread fetches while others wait for it.
type Pending<V> = Arc<OnceLock<Result<V, ApiError>>>;

/// Answers up to a size. Those that have gone unused for longest are forgotten first.
struct Memory<K, V> {
    limit: usize,
    size: fn(&V) -> usize,
    generations: Mutex<Generations<K, V>>,
}

/// Whatever is used moves to `young`, which replaces `old` once it holds half of the limit.
struct Generations<K, V> {
    young: HashMap<K, Pending<V>>,
    old: HashMap<K, Pending<V>>,
    young_bytes: usize,
}

impl<K: Clone + Eq + Hash, V: Clone> Memory<K, V> {
    fn new(limit: usize, size: fn(&V) -> usize) -> Self {
        let empty = Generations { young: HashMap::new(), old: HashMap::new(), young_bytes: 0 };
        Self { limit, size, generations: Mutex::new(empty) }
    }

    fn get(&self, key: &K, fetch: impl FnOnce() -> Result<V, ApiError>) -> Result<V, ApiError> {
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
                Ok(value) => all.young_bytes += ENTRY_BYTES + (self.size)(value),
                // The next attempt may do better.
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
    fn remembers_what_is_in_use_but_no_failure() {
        let memory = Memory::<u32, u32>::new(8 * ENTRY_BYTES, |_| 0);
        assert_eq!(memory.get(&0, || Err(ApiError::timeout())), Err(ApiError::timeout()));
        assert_eq!(memory.get(&0, || Ok(7)), Ok(7));
        for key in 1..100 {
            assert_eq!(memory.get(&key, || Ok(key)), Ok(key));
            assert_eq!(memory.get(&0, || Ok(0)), Ok(7));
            let all = locked(&memory.generations);
            assert!(all.young.len() + all.old.len() <= 10);
        }
        assert_eq!(memory.get(&1, || Ok(0)), Ok(0));
    }
}
