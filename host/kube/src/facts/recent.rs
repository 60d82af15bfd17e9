//! Lets a burst of callers share live reads, while each caller still gets a fresh result.

use std::{
    collections::HashMap,
    hash::Hash,
    sync::{Arc, Mutex},
    time::Duration,
};

use tokio::{sync::OnceCell, time::Instant};
use tokio_util::sync::CancellationToken;

use crate::api::locked;

/// How long after its start a read may be shared with another caller.
const MAX_AGE: Duration = Duration::from_secs(1);

struct Read<V> {
    started: Instant,
    result: OnceCell<V>,
    ended: CancellationToken,
}

/// The reads of the last second. Clones share them.
#[derive(Clone)]
pub struct RecentReads<K, V>(Arc<Mutex<HashMap<K, Arc<Read<V>>>>>);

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
    ///
    /// It first waits for a read that started too early, so that all who arrive during one read
    /// share the next.
    pub async fn get(&self, key: &K, since: Instant, read: impl Future<Output = V>) -> V {
        let early = locked(&self.0).get(key).filter(|read| read.started <= since).cloned();
        if let Some(early) = early {
            let _ = tokio::time::timeout_at(early.started + MAX_AGE, early.ended.cancelled()).await;
        }
        let shared = self.join(key, since);
        let _ends = shared.ended.drop_guard_ref();
        shared.result.get_or_init(|| read).await.clone()
    }

    fn join(&self, key: &K, since: Instant) -> Arc<Read<V>> {
        let mut reads = locked(&self.0);
        let is_fresh = |it: &&Arc<Read<V>>| it.started > since && it.started.elapsed() < MAX_AGE;
        if let Some(read) = reads.get(key).filter(is_fresh) {
            return read.clone();
        }
        let started = Instant::now();
        let (result, ended) = Default::default();
        let read = Arc::new(Read { started, result, ended });
        reads.insert(key.clone(), read.clone());
        let (this, key) = (self.clone(), key.clone());
        tokio::spawn(async move {
            tokio::time::sleep(MAX_AGE).await;
            let mut reads = locked(&this.0);
            if reads.get(&key).is_some_and(|read| read.started == started) {
                reads.remove(&key);
            }
        });
        read
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[tokio::test]
    async fn callers_that_arrive_during_a_read_share_the_next() {
        let (recent, (reply, slow)) = (RecentReads::default(), tokio::sync::oneshot::channel());
        let started = Instant::now();
        let mut first = Box::pin(recent.get(&"a", started, slow.map(Result::unwrap)));
        assert_eq!((&mut first).now_or_never(), None);
        let later = [2, 3].map(|value| recent.get(&"a", Instant::now(), async move { value }));
        let answer = async { reply.send(1).unwrap() };
        let (later, (), first) = tokio::join!(futures::future::join_all(later), answer, first);
        assert_eq!(first, 1);
        assert!(later == [2, 2] || started.elapsed() >= MAX_AGE, "{later:?}");
    }

    #[tokio::test]
    async fn shares_only_a_read_that_started_after_the_caller_arrived() {
        let recent = RecentReads::default();
        let early = Instant::now() - Duration::from_millis(1);
        let first = recent.join(&"a", early);
        let second = recent.join(&"a", early);
        assert!(Arc::ptr_eq(&first, &second) || first.started.elapsed() >= MAX_AGE);
        assert_eq!(recent.get(&"a", early, async { 1 }).await, 1);
        assert_eq!(recent.get(&"b", early, async { 2 }).await, 2);
        assert_eq!(recent.get(&"a", Instant::now(), async { 3 }).await, 3);
        while !locked(&recent.0).is_empty() {
            tokio::time::sleep(MAX_AGE / 10).await;
        }
    }
}
