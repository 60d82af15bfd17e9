//! Each module's share of the process, so that a runaway one starves no other.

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

/// Once a wait has run out, the queue is no burst, and making more requests wait would gain nothing.
const CONGESTED_WAIT: Duration = Duration::from_millis(100);
/// The least time that a request must have left for a turn to be worth giving to it.
const MIN_RUN_TIME: Duration = Duration::from_millis(250);

/// The size of the requests that may wait, in KiB.
const WAITING_KIB: usize = 256 << 10;
/// The least that a request counts for, which makes room for one on every connection.
const MIN_KIB: usize = 64;

/// After an attempt to answer at once has failed, this many calls make none.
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
    /// Room for a request of `size` bytes, if there is any.
    pub(crate) fn reserve(&self, size: usize) -> Option<SemaphorePermit<'_>> {
        self.0.try_acquire_many((size >> 10).max(MIN_KIB).try_into().ok()?).ok()
    }
}

/// Limits the calls of one module that compute, and those that wait for a turn or a fact.
#[derive(Debug)]
pub(crate) struct CallQueue {
    running: Arc<Semaphore>,
    pub(crate) waiting: WaitBudget,
    /// From a wait that ran out until a call finds room at once.
    is_congested: AtomicBool,
    inline_skips: AtomicU32,
    /// Whether its last turn ran out of fuel or time.
    pub(crate) hit_limit: AtomicBool,
    /// How long its last turn took.
    last_millis: AtomicU32,
    /// For the log lines about requests that were shed and refused.
    pub(crate) shed_lines: Throttle,
}

impl Default for CallQueue {
    fn default() -> Self {
        // Even on one core, a few slow calls must not close the gate. At the other
        // end, one module never takes more than a quarter of the runtime's sandboxes.
        Self::new(std::thread::available_parallelism().map_or(1, NonZero::get).clamp(4, 16))
    }
}

impl CallQueue {
    fn new(calls: usize) -> Self {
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

    /// Tries to answer in place. After a miss, the next calls skip that, unless they could
    /// otherwise be admitted unchecked for having queued behind slow ones.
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
        attempt().or_else(|| {
            self.inline_skips.store(INLINE_SKIPS, Relaxed);
            None
        })
    }

    /// A turn for a request that must be answered by `deadline`, or `None` if it is to be shed.
    ///
    /// Shedding admits a request under `Ignore`, so that one waits for as long as it can. Under
    /// `Fail` the client gets an error that it can retry, and is better served by an early one.
    pub(crate) async fn acquire(
        &self,
        policy: FailurePolicy,
        deadline: Instant,
    ) -> Option<OwnedSemaphorePermit> {
        if let Ok(turn) = self.running.clone().try_acquire_owned() {
            self.is_congested.store(false, Relaxed);
            return Some(turn);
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
        let turn = tokio::time::timeout(longest, self.running.clone().acquire_owned()).await;
        turn.inspect_err(|_| self.is_congested.store(true, Relaxed)).ok()?.ok()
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
        let (queue, distant) = (CallQueue::new(1), Instant::now() + Duration::from_secs(3600));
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
