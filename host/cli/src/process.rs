//! Adapts the process to its resource limits.

use std::{env, num::NonZero, thread};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// Linux's default ceiling, for a hard limit that is infinite.
const MAX_OPEN_FILES: u64 = 1 << 20;
/// Under a limit on address space, there is one working thread for this much of it.
const BYTES_PER_THREAD: u64 = 256 << 20;

/// Must run before any thread starts. Errors are ignored, and leave the limits unchanged.
pub(crate) fn prepare() {
    raise_open_files();
    if let Some(limit) = getrlimit(Resource::As).current {
        share_one_malloc_arena();
        limit_threads(usize::try_from(limit / BYTES_PER_THREAD).unwrap_or(usize::MAX));
    }
}

/// systemd and containerd set a soft limit of 1,024 open files, for programs that use `select`.
fn raise_open_files() {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let wanted = maximum.unwrap_or(MAX_OPEN_FILES).min(MAX_OPEN_FILES);
    if current.is_some_and(|current| current < wanted) {
        let _ = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum });
    }
}

/// glibc reserves 64 MiB for each thread that calls `malloc`, as every thread does at its start.
/// Plimsoll's own allocations go to mimalloc, so one arena is enough.
#[cfg_attr(target_env = "gnu", expect(unsafe_code, reason = "glibc has no other way to set this"))]
fn share_one_malloc_arena() {
    // SAFETY: it takes two integers, and no other thread is running.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
}

/// Each thread has its stack, its share of the heap and a guest's memory.
fn limit_threads(most: usize) {
    let chosen =
        env::var("RAYON_NUM_THREADS").ok().and_then(|it| it.parse::<NonZero<usize>>().ok());
    let usual = chosen.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZero::get);
    if usual > most {
        let _ = rayon::ThreadPoolBuilder::new().num_threads(most.max(1)).build_global();
    }
}
