//! Limits each module's concurrent and waiting calls, so that a slow module starves no other.

use std::{
    num::NonZero,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU32, Ordering::Relaxed},
    },
    time::Duration,
};

use plimsoll_contract::admission::FailurePolicy;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore, SemaphorePermit},
    time::Instant,
};

use crate::shared::overload::Throttle;

/// The wait after a request has timed out in the queue: under sustained overload, shed early.
const CONGESTED_WAIT: Duration = Duration::from_millis(100);
/// The least time that a request must have left to be worth running.
const MIN_RUN_TIME: Duration = Duration::from_millis(250);

/// The size of the requests that may wait, in KiB.
const WAITING_KIB: usize = 256 << 10;
/// The minimum charge for a request. It leaves room for one request on every connection.
const MIN_KIB: usize = 64;

/// How many calls skip the inline path after an inline attempt fails.
const INLINE_SKIPS: u32 = 32;

/// Bounds the memory of the requests that wait.
#[derive(Debug)]
pub(crate) struct WaitBudget(Semaphore);

impl Default for WaitBudget {
    fn default() -> Self {
        Self(Semaphore::new(WAITING_KIB))
    }
}

impl WaitBudget {
    /// Reserves `size` bytes, or returns `None` if the budget is used up.
    pub(crate) fn reserve(&self, size: usize) -> Option<SemaphorePermit<'_>> {
        self.0.try_acquire_many((size >> 10).max(MIN_KIB).try_into().ok()?).ok()
    }
}

/// Limits the running calls of one module, and those that wait for a permit or a fact.
#[derive(Debug)]
pub(crate) struct CallQueue {
    running: Arc<Semaphore>,
    pub(crate) waiting: WaitBudget,
    /// Set when a wait times out, and cleared when a call gets a permit without waiting.
    is_congested: AtomicBool,
    inline_skips: AtomicU32,
    /// Whether the last call ran out of fuel or time.
    pub(crate) hit_limit: AtomicBool,
    /// How long the last call took.
    last_millis: AtomicU32,
    /// For the log lines about requests that were shed and refused.
    pub(crate) shed_lines: Throttle,
}

impl Default for CallQueue {
    fn default() -> Self {
        // Even on one core, a few slow calls must not block the rest. The upper bound keeps one
        // module to a quarter of the runtime's sandboxes.
        let calls = std::thread::available_parallelism().map_or(1, NonZero::get).clamp(4, 16);
        Self {
            running: Arc::new(Semaphore::new(calls)),
            waiting: WaitBudget::default(),
            is_congested: false.into(),
            inline_skips: 0.into(),
            hit_limit: false.into(),
            last_millis: 0.into(),
            shed_lines: Throttle::new(),
        }
    }
}

impl CallQueue {
    /// Tries to answer on the calling thread. After a miss the next calls skip this, unless they
    /// could then be shed behind slow calls and so be admitted unchecked.
    pub(crate) fn try_inline<T>(
        &self,
        policy: FailurePolicy,
        attempt: impl FnOnce() -> Option<T>,
    ) -> Option<T> {
        let is_skipping =
            self.inline_skips.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_ok();
        let must_try = || policy == FailurePolicy::Ignore && self.running.available_permits() == 0;
        if (is_skipping || self.hit_limit.load(Relaxed)) && !must_try() {
            return None;
        }
        let answer = attempt();
        if answer.is_none() {
            self.inline_skips.store(INLINE_SKIPS, Relaxed);
        }
        answer
    }

    /// A permit for a request that must be answered by `deadline`, or `None` to shed it.
    ///
    /// Under `Ignore`, shedding admits the request, so it waits as long as it can. Under `Fail`
    /// the client gets an error that it can retry, so an early error is better.
    pub(crate) async fn acquire(
        &self,
        policy: FailurePolicy,
        deadline: Instant,
    ) -> Option<OwnedSemaphorePermit> {
        if let Ok(permit) = self.running.clone().try_acquire_owned() {
            self.is_congested.store(false, Relaxed);
            return Some(permit);
        }
        let left = deadline.saturating_duration_since(Instant::now());
        let longest = match policy {
            FailurePolicy::Ignore => {
                let run = Duration::from_millis(self.last_millis.load(Relaxed).into());
                left - (run * 2).max(MIN_RUN_TIME).min(left / 2)
            }
            FailurePolicy::Fail if self.is_congested.load(Relaxed) => CONGESTED_WAIT,
            FailurePolicy::Fail => left / 2,
        };
        let permit = tokio::time::timeout(longest, self.running.clone().acquire_owned()).await;
        permit.inspect_err(|_| self.is_congested.store(true, Relaxed)).ok()?.ok()
    }

    pub(crate) fn record_duration(&self, took: Duration) {
        self.last_millis.store(took.as_millis().try_into().unwrap_or(u32::MAX), Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[test]
    fn the_queue_is_bounded_by_size() {
        let queue = WaitBudget::default();
        let whole = queue.reserve(WAITING_KIB << 10).unwrap();
        assert!(queue.reserve(0).is_none());
        drop(whole);
        assert!(queue.reserve(0).is_some());
    }

    #[tokio::test]
    async fn congestion_sheds_a_request_that_fails_closed_and_not_one_that_would_be_admitted() {
        let queue = CallQueue { running: Arc::new(Semaphore::new(1)), ..CallQueue::default() };
        let distant = Instant::now() + Duration::from_secs(3600);
        let running = queue.acquire(FailurePolicy::Fail, distant).await.unwrap();
        assert!(queue.acquire(FailurePolicy::Fail, Instant::now()).await.is_none());

        let mut lenient = Box::pin(queue.acquire(FailurePolicy::Ignore, distant));
        assert!((&mut lenient).now_or_never().is_none(), "it should be waiting");
        assert!(queue.acquire(FailurePolicy::Fail, distant).await.is_none());
        assert!((&mut lenient).now_or_never().is_none(), "it should still be waiting");
        drop(running);
        assert!(lenient.await.is_some());
    }
}
