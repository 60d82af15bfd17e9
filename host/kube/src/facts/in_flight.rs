//! Lets callers that need the same fact at the same time share one lookup.

use std::{
    collections::HashMap,
    hash::Hash,
    sync::{Arc, Mutex},
    time::Duration,
};

use futures::{FutureExt, channel::oneshot, future::Shared};

use crate::api::locked;

type Lookup<V> = Shared<oneshot::Receiver<V>>;

/// The lookups that are in flight. Clones share them.
#[derive(Clone)]
pub(super) struct InFlight<K, V>(Arc<Mutex<HashMap<K, Lookup<V>>>>);

impl<K, V> Default for InFlight<K, V> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<K, V> InFlight<K, V>
where
    K: Clone + Eq + Hash + Send + 'static,
    V: Clone + Send + Sync + 'static,
{
    /// Joins the lookup of `key` that is in flight, or starts one. Returns `None` if it panicked. A
    /// lookup outlives the caller that started it, and returns how long its result may be reused.
    pub(super) async fn get<F>(&self, key: &K, look_up: impl FnOnce() -> F) -> Option<V>
    where
        F: Future<Output = (V, Duration)> + Send + 'static,
    {
        let lookup = locked(&self.0)
            .entry(key.clone())
            .or_insert_with(|| self.start(key, look_up()))
            .clone();
        lookup.await.ok()
    }

    fn start(
        &self,
        key: &K,
        lookup: impl Future<Output = (V, Duration)> + Send + 'static,
    ) -> Lookup<V> {
        let (this, key, (sender, result)) = (self.clone(), key.clone(), oneshot::channel());
        tokio::spawn(async move {
            match tokio::spawn(lookup).await {
                Ok((value, lifetime)) if !lifetime.is_zero() => {
                    let _ = sender.send(value);
                    tokio::time::sleep(lifetime).await;
                    locked(&this.0).remove(&key);
                }
                // Remove it first, so that a caller who asks again starts a new lookup.
                outcome => {
                    locked(&this.0).remove(&key);
                    let _ = outcome.map(|(value, _)| sender.send(value));
                }
            }
        });
        result.shared()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn shares_a_lookup_until_it_ends_even_if_its_first_caller_leaves() {
        let lookups = InFlight::default();
        let giving = |value| move || async move { (value, Duration::ZERO) };
        assert_eq!(lookups.get(&"a", giving(1)).now_or_never(), None);
        let both = tokio::join!(lookups.get(&"a", giving(2)), lookups.get(&"b", giving(3)));
        assert_eq!(both, (Some(1), Some(3)));
        assert_eq!(lookups.get(&"a", giving(4)).await, Some(4));
    }
}
