//! How many instances may exist, and how their memory is reserved.
//!
//! Usually each memory reserves 4 GiB in a pool, which lets guests run without bounds checks. Where
//! address space is limited, as by `ulimit -v`, guests get the checks, and a memory starts small
//! and moves once if it grows. Only a few instances may then be large at a time, so that no answer
//! depends on what else is running.

use std::{sync::Arc, time::Instant};

use parking_lot::{Condvar, Mutex};
use rustix::process::{Resource, getrlimit};
use wasmtime::{Enabled, PoolingAllocationConfig};

use crate::{Fault, Limits};

/// Room for a guest composed of a few components. A stock guest has one of each.
pub(super) const MAX_MEMORIES: u32 = 4;
pub(super) const MAX_TABLES: u32 = 8;
/// Each shared library is an instance: Python has about 40, and one more for each native extension.
pub(super) const MAX_INSTANCES: u32 = 256;
/// A table holds a guest's function pointers; a stock guest or an interpreter has some thousands.
pub(super) const MAX_TABLE_ELEMENTS: usize = 100_000;

/// The address space that the pool reserves for one memory, with its guard pages.
const POOLED_BYTES: u64 = (4 << 30) + (64 << 20);
/// The first reservation of a memory. A stock guest takes 2 to 6 MiB for a typical request.
pub(super) const SMALL_BYTES: u64 = 16 << 20;
/// The extra reservation when a memory moves, which is a module's default limit.
const GROWTH_BYTES: u64 = 256 << 20;
const GUARD_BYTES: u64 = 64 << 10;

/// Makes calls wait while too many instances exist.
pub(super) struct Slots {
    pub(super) instances: Arc<Semaphore>,
    /// For instances beyond [`SMALL_BYTES`]. `None` unless address space is limited.
    pub(super) large: Option<Arc<Semaphore>>,
    /// For an instance that waits for its first call. There is one at most, so that others can run.
    pub(super) idle: Arc<Semaphore>,
}

impl Slots {
    /// Address space counts as limited if a pool for `instances` would take over half of it.
    pub(super) fn new(instances: u32) -> Self {
        let pooled = u64::from(instances * MAX_MEMORIES) * POOLED_BYTES;
        let Some(limit) = getrlimit(Resource::As).current.filter(|limit| limit / 2 < pooled) else {
            let idle = Semaphore::new((instances > 1).into());
            return Self { instances: Semaphore::new(instances), large: None, idle };
        };
        // A quarter each for small and large memories leaves half to the host.
        let fit = |bytes| Semaphore::new(u64::clamp(limit / 4 / bytes, 1, instances.into()) as u32);
        Self {
            instances: fit(SMALL_BYTES),
            large: Some(fit(GROWTH_BYTES)),
            idle: Semaphore::new(0),
        }
    }
}

/// A blocking semaphore with a deadline.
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

/// Configures small reservations, for a limited address space.
pub(super) fn reserve_little(config: &mut wasmtime::Config) -> &mut wasmtime::Config {
    config
        .memory_reservation(SMALL_BYTES)
        .memory_reservation_for_growth(GROWTH_BYTES)
        .memory_guard_size(GUARD_BYTES)
        .memory_may_move(true)
}

pub(super) fn pool(slots: u32) -> PoolingAllocationConfig {
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(slots)
        .max_core_instances_per_component(MAX_INSTANCES)
        .total_core_instances(slots * MAX_INSTANCES)
        .max_memories_per_module(MAX_MEMORIES)
        .max_memories_per_component(MAX_MEMORIES)
        .total_memories(slots * MAX_MEMORIES)
        .max_memory_size((Limits::MAX_MEMORY_MIB as usize) << 20)
        .max_tables_per_module(MAX_TABLES)
        .max_tables_per_component(MAX_TABLES)
        .total_tables(slots * MAX_TABLES)
        .table_elements(MAX_TABLE_ELEMENTS)
        .max_core_instance_size(16 << 20)
        .max_component_instance_size(64 << 20)
        .table_keep_resident(64 << 10);
    // If the kernel reports which pages a call wrote, restoring those is faster than unmapping
    // them. Otherwise every resident page would be rewritten after each call.
    if PoolingAllocationConfig::is_pagemap_scan_available() {
        pool.pagemap_scan(Enabled::Auto).linear_memory_keep_resident(1 << 20);
    }
    pool
}
