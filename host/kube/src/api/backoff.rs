//! Delays between retries.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use tokio::time::Instant;

/// Delays that double while an operation keeps failing.
#[derive(Debug)]
pub struct Backoff {
    first: Duration,
    longest: Duration,
    failures: usize,
    last_failure: Option<Instant>,
}

impl Default for Backoff {
    /// At most 10 seconds, because admission requests may be refused until the retry succeeds.
    fn default() -> Self {
        Self::between(Duration::from_millis(250), Duration::from_secs(10))
    }
}

impl Backoff {
    /// Delays that start at `first` and grow to `longest`.
    pub fn between(first: Duration, longest: Duration) -> Self {
        Self { first, longest, failures: 0, last_failure: None }
    }

    /// Counts a failure, and returns the delay before the next attempt.
    pub fn next_delay(&mut self) -> Duration {
        // A watch that has recovered may report nothing, so a long gap counts as a success.
        let last = self.last_failure.replace(Instant::now());
        if last.is_some_and(|at| at.elapsed() > 6 * self.longest) {
            self.reset();
        }
        let delays = ExponentialBuilder::new().with_min_delay(self.first).with_max_times(32);
        let delay = delays.with_max_delay(self.longest).build().nth(self.failures);
        self.failures += 1;
        delay.unwrap_or(self.longest)
    }

    /// Counts a failure, and sleeps until the next attempt.
    pub async fn wait(&mut self) {
        tokio::time::sleep(self.next_delay()).await;
    }

    /// The number of failures since the last success.
    pub fn failures(&self) -> usize {
        self.failures
    }

    /// Counts a success.
    pub fn reset(&mut self) {
        self.failures = 0;
    }
}
