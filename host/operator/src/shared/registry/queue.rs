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
/// The same for each call in the queue, if that is longer. Clients retry at once, so without it
/// a flood would spend all of the processor on being refused.
const CONGESTED_WAIT_EACH: Duration = Duration::from_millis(1);
/// The least time that a request must have left to be worth running.
const MIN_RUN_TIME: Duration = Duration::from_millis(250);

/// The size of the requests that may wait, in KiB.
const WAITING_KIB: usize = 256 << 10;
/// The minimum charge for a request. It leaves room for one request on every connection.
const MIN_KIB: usize = 64;

/// How many calls skip the inline path after an inline attempt fails.
const INLINE_SKIPS: u32 = 32;

/// Counts down the attempts to leave out after one has failed.
#[derive(Debug, Default)]
struct Skips(AtomicU32);

impl Skips {
    fn take(&self) -> bool {
        self.0.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_ok()
    }

    fn attempt<T>(&self, attempt: impl FnOnce() -> Option<T>) -> Option<T> {
        attempt().or_else(|| {
            self.0.store(INLINE_SKIPS, Relaxed);
            None
        })
    }
}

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
    /// Each call that waits for a permit holds a clone.
    queued: Arc<()>,
    inline_skips: Skips,
    together_skips: Skips,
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
            queued: Arc::default(),
            inline_skips: Skips::default(),
            together_skips: Skips::default(),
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
        let must_try = || policy == FailurePolicy::Ignore && self.running.available_permits() == 0;
        if (self.inline_skips.take() || self.hit_limit.load(Relaxed)) && !must_try() {
            return None;
        }
        self.inline_skips.attempt(attempt)
    }

    /// Tries to answer several routes in one call on the calling thread, unless that failed lately.
    pub(crate) fn try_together<T>(&self, attempt: impl FnOnce() -> Option<T>) -> Option<T> {
        if self.together_skips.take() { None } else { self.together_skips.attempt(attempt) }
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
        let longest = self.longest_wait(policy, deadline.saturating_duration_since(Instant::now()));
        let _queued = self.queued.clone();
        let permit = tokio::time::timeout(longest, self.running.clone().acquire_owned()).await;
        permit.inspect_err(|_| self.is_congested.store(true, Relaxed)).ok()?.ok()
    }

    fn longest_wait(&self, policy: FailurePolicy, left: Duration) -> Duration {
        match policy {
            FailurePolicy::Ignore => {
                let run = Duration::from_millis(self.last_millis.load(Relaxed).into());
                left - (run * 2).max(MIN_RUN_TIME).min(left / 2)
            }
            FailurePolicy::Fail if self.is_congested.load(Relaxed) => {
                let queued = u32::try_from(Arc::strong_count(&self.queued)).unwrap_or(u32::MAX);
                (CONGESTED_WAIT_EACH * queued).max(CONGESTED_WAIT).min(left / 2)
            }
            FailurePolicy::Fail => left / 2,
        }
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

    #[test]
    fn a_longer_queue_is_shed_more_slowly_but_in_time() {
        let queue = CallQueue { is_congested: true.into(), ..CallQueue::default() };
        let wait = |calls: usize| {
            let _others = vec![queue.queued.clone(); calls - 1];
            queue.longest_wait(FailurePolicy::Fail, Duration::from_secs(6)).as_millis()
        };
        assert_eq!([1, 100, 2000, 4000].map(wait), [100, 100, 2000, 3000]);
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
