//! Supervision and priority of spawned tasks.

pub(crate) const LOWEST_PRIORITY: i32 = 19;

/// Gives the calling thread the lowest priority, for good.
pub(crate) fn lower_priority() {
    // On Linux the priority is per thread. If this fails, threads just share the cores evenly.
    let _ = rustix::process::setpriority_process(None, LOWEST_PRIORITY);
}

/// Resumes the panic of a spawned task, so that a controller does not run on without it.
pub(crate) fn propagate_panic(ended: Result<(), tokio::task::JoinError>) {
    if let Some(crash) = ended.err().and_then(|error| error.try_into_panic().ok()) {
        std::panic::resume_unwind(crash);
    }
}
