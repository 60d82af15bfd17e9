//! Counts and logs what the process turns away, without adding to the load that it reports.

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

    /// Notes an occurrence. If a line is due, returns how many there were since the last.
    pub(crate) fn due(&self) -> Option<u64> {
        self.due_every(LOG_INTERVAL)
    }

    /// The same as [`Self::due`], for at most one line in each `interval`.
    pub(crate) fn due_every(&self, interval: Duration) -> Option<u64> {
        let (last, count) = &mut *locked(&self.0);
        *count += 1;
        last.is_none_or(|last| last.elapsed() >= interval).then(|| {
            *last = Some(Instant::now());
            std::mem::take(count)
        })
    }
}

/// Notes that a connection or a request was refused before any module saw it.
pub(crate) fn refused(reason: &'static str) {
    static LINES: Throttle = Throttle::new();
    REFUSED.with([reason]).inc();
    if let Some(count) = LINES.due() {
        tracing::warn!(reason, count, "refused without a verdict");
    }
}
