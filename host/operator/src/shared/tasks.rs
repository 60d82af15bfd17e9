//! Supervision of spawned tasks.

/// Resumes the panic of a spawned task, so that a controller does not run on without it.
pub(crate) fn propagate_panic(ended: Result<(), tokio::task::JoinError>) {
    if let Some(crash) = ended.err().and_then(|error| error.try_into_panic().ok()) {
        std::panic::resume_unwind(crash);
    }
}
