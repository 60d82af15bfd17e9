//! Makes an audit rest for three quarters of its time.
//!
//! A low priority alone would spare neither the API server nor a container's CPU limit. Waiting
//! for a page counts as work, so an audit slows down when the API server does.

use std::time::{Duration, Instant};

const REST_PER_WORK: u32 = 3;
/// Shorter rests would mostly be spent on waking up.
const MIN_WORK: Duration = Duration::from_millis(5);
/// So that one request that times out does not stop the audit for minutes.
const MAX_REST: Duration = Duration::from_secs(5);

pub(super) struct Pace {
    working_since: Instant,
}

impl Pace {
    pub(super) fn start() -> Self {
        Self { working_since: Instant::now() }
    }

    /// Blocks for the rest that the work so far has earned.
    pub(super) fn rest(&mut self) {
        if let Some(rest) = rest_after(self.working_since.elapsed()) {
            std::thread::sleep(rest);
            self.working_since = Instant::now();
        }
    }
}

fn rest_after(work: Duration) -> Option<Duration> {
    (work >= MIN_WORK).then(|| MAX_REST.min(work * REST_PER_WORK))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rest_is_three_times_the_work_within_its_limits() {
        let rest = |work| rest_after(Duration::from_millis(work)).map(|it| it.as_millis());
        assert_eq!([4, 5, 1000, 60_000].map(rest), [None, Some(15), Some(3000), Some(5000)]);
    }
}
