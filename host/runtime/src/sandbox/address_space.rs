//! Running where address space is limited, as by `ulimit -v`.
//!
//! Usually each memory reserves 4 GiB, which lets guests run without bounds checks. Under a limit
//! they get the checks, and a memory starts small and moves once if it outgrows that. Only a few
//! instances may be large at a time, so that no answer depends on what else is running.

use rustix::process::{Resource, getrlimit};

use super::engine::MAX_MEMORIES;

/// What the pool reserves for one memory, with its guards.
const POOLED_BYTES: u64 = (4 << 30) + (64 << 20);
/// What a memory reserves at first. A stock guest takes 2 to 6 MiB for a usual request.
pub(super) const SMALL_BYTES: u64 = 16 << 20;
/// What it reserves on top when it moves: the default limit of a module.
const GROWTH_BYTES: u64 = 256 << 20;
const GUARD_BYTES: u64 = 64 << 10;

/// How many instances fit.
#[derive(Clone, Copy)]
pub(super) struct Budget {
    pub(super) instances: u32,
    /// Of those, the ones beyond [`SMALL_BYTES`].
    pub(super) large: u32,
}

impl Budget {
    /// `None` if a pool for `instances` leaves at least as much again for the host.
    pub(super) fn of_process(instances: u32) -> Option<Self> {
        let limit = getrlimit(Resource::As).current?;
        if limit / 2 >= u64::from(instances * MAX_MEMORIES) * POOLED_BYTES {
            return None;
        }
        // A quarter each for small and large memories leaves half to the host.
        let fit = |bytes: u64| (limit / 4 / bytes).clamp(1, instances.into()) as u32;
        Some(Self { instances: fit(SMALL_BYTES), large: fit(GROWTH_BYTES) })
    }
}

/// Makes `config` reserve little.
pub(super) fn economize(config: &mut wasmtime::Config) -> &mut wasmtime::Config {
    config
        .memory_reservation(SMALL_BYTES)
        .memory_reservation_for_growth(GROWTH_BYTES)
        .memory_guard_size(GUARD_BYTES)
        .memory_may_move(true)
}
