//! A blocking semaphore with a deadline.

use std::{sync::Arc, time::Instant};

use parking_lot::{Condvar, Mutex};

use crate::Fault;

pub(super) struct Semaphore {
    free: Mutex<u32>,
    freed: Condvar,
}

/// Returns its permit to the [`Semaphore`] when dropped.
pub(super) struct Permit(Arc<Semaphore>);

impl Semaphore {
    pub(super) fn new(count: u32) -> Arc<Self> {
        Arc::new(Self { free: count.into(), freed: Condvar::new() })
    }

    pub(super) fn acquire(self: &Arc<Self>, deadline: Instant) -> Result<Permit, Fault> {
        let mut free = self.free.lock();
        self.freed.wait_while_until(&mut free, |free| *free == 0, deadline);
        *free = free.checked_sub(1).ok_or(Fault::Busy)?;
        Ok(Permit(self.clone()))
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        *self.0.free.lock() += 1;
        self.0.freed.notify_one();
    }
}
