//! Counts refused connections and requests, and logs them at a limited rate.

use std::{
    sync::Mutex,
    time::{Duration, Instant},
};

use plimsoll_kube::api::locked;

use super::metrics::REFUSED;

const LOG_INTERVAL: Duration = Duration::from_secs(1);

/// Limits how often a line is logged.
#[derive(Debug, Default)]
pub(crate) struct Throttle(Mutex<(Option<Instant>, u64)>);

impl Throttle {
    pub(crate) const fn new() -> Self {
        Self(Mutex::new((None, 0)))
    }

    /// Counts an occurrence. If a log line is due, returns the count since the last line.
    pub(crate) fn should_log(&self) -> Option<u64> {
        self.should_log_every(LOG_INTERVAL)
    }

    /// The same as [`Self::should_log`], for at most one line in each `interval`.
    pub(crate) fn should_log_every(&self, interval: Duration) -> Option<u64> {
        let (last, count) = &mut *locked(&self.0);
        *count += 1;
        last.is_none_or(|last| last.elapsed() >= interval).then(|| {
            *last = Some(Instant::now());
            std::mem::take(count)
        })
    }
}

/// Records that a connection or a request was refused before any module saw it.
pub(crate) fn refused(reason: &'static str) {
    static THROTTLE: Throttle = Throttle::new();
    REFUSED.with([reason]).inc();
    if let Some(count) = THROTTLE.should_log() {
        tracing::warn!(reason, count, "refused without a verdict");
    }
}
