//! Lets a burst of callers share live reads, while each caller still gets a fresh result.

use std::{
    collections::HashMap,
    hash::Hash,
    sync::{Arc, Mutex},
    time::Duration,
};

use tokio::{sync::OnceCell, time::Instant};

use crate::api::locked;

/// How long after its start a read may be shared with another caller.
const MAX_AGE: Duration = Duration::from_secs(1);

type Read<V> = Arc<(Instant, OnceCell<V>)>;

/// The reads of the last second. Clones share them.
#[derive(Clone)]
pub struct RecentReads<K, V>(Arc<Mutex<HashMap<K, Read<V>>>>);

impl<K, V> Default for RecentReads<K, V> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<K, V> RecentReads<K, V>
where
    K: Clone + Eq + Hash + Send + 'static,
    V: Clone + Send + Sync + 'static,
{
    /// Shares a read of `key` that started after `since`, or else runs `read`.
    pub async fn get(&self, key: &K, since: Instant, read: impl Future<Output = V>) -> V {
        self.join(key, since).1.get_or_init(|| read).await.clone()
    }

    fn join(&self, key: &K, since: Instant) -> Read<V> {
        let mut reads = locked(&self.0);
        let is_fresh = |read: &&Read<V>| read.0 > since && read.0.elapsed() < MAX_AGE;
        if let Some(read) = reads.get(key).filter(is_fresh) {
            return read.clone();
        }
        let started = Instant::now();
        let read = Arc::new((started, OnceCell::new()));
        reads.insert(key.clone(), read.clone());
        let (this, key) = (self.clone(), key.clone());
        tokio::spawn(async move {
            tokio::time::sleep(MAX_AGE).await;
            let mut reads = locked(&this.0);
            if reads.get(&key).is_some_and(|read| read.0 == started) {
                reads.remove(&key);
            }
        });
        read
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn shares_only_a_read_that_started_after_the_caller_arrived() {
        let recent = RecentReads::default();
        let early = Instant::now() - Duration::from_millis(1);
        let first = recent.join(&"a", early);
        let second = recent.join(&"a", early);
        assert!(Arc::ptr_eq(&first, &second) || first.0.elapsed() >= MAX_AGE);
        assert_eq!(recent.get(&"a", early, async { 1 }).await, 1);
        assert_eq!(recent.get(&"b", early, async { 2 }).await, 2);
        assert_eq!(recent.get(&"a", Instant::now(), async { 3 }).await, 3);
        while !locked(&recent.0).is_empty() {
            tokio::time::sleep(MAX_AGE / 10).await;
        }
    }
}
