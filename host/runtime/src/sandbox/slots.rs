//! A count of things that calls take turns at.

use std::{
    sync::{
        Arc, Condvar, Mutex, PoisonError,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
    time::Instant,
};

use super::engine::lock;
use crate::Fault;

pub(super) struct Slots {
    free: Mutex<u32>,
    freed: Condvar,
    /// Saves a system call for each slot that is freed while nobody waits.
    waiting: AtomicU32,
}

/// One of some [`Slots`], until it is dropped.
pub(super) struct Slot(Arc<Slots>);

impl Slots {
    pub(super) fn new(count: u32) -> Arc<Self> {
        Arc::new(Self { free: count.into(), freed: Condvar::new(), waiting: 0.into() })
    }

    /// Waits for a free one.
    pub(super) fn take(self: &Arc<Self>, deadline: Instant) -> Result<Slot, Fault> {
        let mut free = lock(&self.free);
        if *free == 0 {
            let patience = deadline.saturating_duration_since(Instant::now());
            self.waiting.fetch_add(1, Relaxed);
            (free, _) = (self.freed)
                .wait_timeout_while(free, patience, |free| *free == 0)
                .unwrap_or_else(PoisonError::into_inner);
            self.waiting.fetch_sub(1, Relaxed);
        }
        *free = free.checked_sub(1).ok_or(Fault::Busy)?;
        Ok(Slot(self.clone()))
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        *lock(&self.0.free) += 1;
        if self.0.waiting.load(Relaxed) > 0 {
            self.0.freed.notify_one();
        }
    }
}
