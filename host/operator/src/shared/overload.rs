//! Counts and logs what the process turns away, without adding to the load that it reports.

use std::{
    sync::{LazyLock, Mutex},
    time::{Duration, Instant},
};

use plimsoll_kube::api::locked;
use prometheus_client::metrics::counter::Counter;

use crate::shared::metrics::Family;

const LOG_INTERVAL: Duration = Duration::from_secs(1);

/// Requests that got no AdmissionReview back, so that the API server applied the failure policy.
/// The limits behind it are the whole process's, and so is the count.
pub(crate) static REFUSED: LazyLock<Family<Counter, 1>> =
    LazyLock::new(|| Family::new(["reason"], Counter::default));

/// Lets one line a second through.
#[derive(Debug, Default)]
pub(crate) struct Throttle(Mutex<(Option<Instant>, u64)>);

impl Throttle {
    pub(crate) const fn new() -> Self {
        Self(Mutex::new((None, 0)))
    }

    /// Notes an occurrence. If a line is due, returns how many there were since the last.
    pub(crate) fn due(&self) -> Option<u64> {
        let (last, count) = &mut *locked(&self.0);
        *count += 1;
        last.is_none_or(|last| last.elapsed() >= LOG_INTERVAL).then(|| {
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
