//! Supervision of spawned tasks.

/// A controller that has lost a part of itself must not look healthy.
pub(crate) fn propagate_panic(ended: Result<(), tokio::task::JoinError>) {
    if let Some(crash) = ended.err().and_then(|error| error.try_into_panic().ok()) {
        std::panic::resume_unwind(crash);
    }
}
