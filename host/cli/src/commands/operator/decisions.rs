//! The flags of the decision log, which `operator` and `serve` share.

use std::{path::PathBuf, sync::Arc, time::Duration};

use plimsoll_decisions::{Log, LogConfig};
use plimsoll_runtime::Runtime;

use crate::{Error, Result};

/// How long a process that is leaving waits for the log, whose reader may be stuck.
const LAST_FLUSH: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
#[group(id = "decisions")]
#[command(next_help_heading = "Decision log")]
pub(crate) struct Flags {
    /// Record decisions here, for `plimsoll replay`; - is standard output
    #[arg(long, env = "PLIMSOLL_DECISION_LOG", value_name = "FILE")]
    decision_log: Option<String>,

    /// The share of admission decisions to record, from 0 to 1
    #[arg(long, env = "PLIMSOLL_DECISION_LOG_SAMPLE", value_name = "SHARE", default_value = "1", value_parser = share)]
    decision_log_sample: f64,

    /// Rotate the file at this many MiB
    #[arg(long, env = "PLIMSOLL_DECISION_LOG_MAX_MIB", value_name = "MIB", default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..))]
    decision_log_max_mib: u32,

    /// How many rotated files to keep
    #[arg(long, env = "PLIMSOLL_DECISION_LOG_KEEP", value_name = "COUNT", default_value_t = 4, value_parser = clap::value_parser!(u32).range(..=1000))]
    decision_log_keep: u32,
}

/// Writes what is still queued when it is dropped.
pub(crate) struct Recording(Arc<Log>);

impl Flags {
    /// Records the decisions of the modules that `runtime` loads from now on, if asked to.
    pub(crate) fn start(&self, runtime: &Runtime) -> Result<Option<Recording>> {
        // A chart or a ConfigMap leaves a setting out by leaving it empty.
        let Some(target) = self.decision_log.as_deref().filter(|path| !path.is_empty()) else {
            return Ok(None);
        };
        let config = LogConfig {
            path: (target != "-").then(|| PathBuf::from(target)),
            sample: self.decision_log_sample,
            max_bytes: u64::from(self.decision_log_max_mib) << 20,
            keep: self.decision_log_keep,
        };
        let log = Log::open(config).map_err(|error| {
            Error::new(format!("cannot write the decision log `{target}`: {error}"))
        })?;
        runtime.record_to(log.clone());
        Ok(Some(Recording(log)))
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        if !self.0.flush(LAST_FLUSH) {
            tracing::warn!("the last decisions could not be written to the decision log");
        }
    }
}

fn share(text: &str) -> Result<f64, &'static str> {
    let share = text.parse().ok().filter(|share| (0.0..=1.0).contains(share));
    share.ok_or("expected a number from 0 to 1, such as 0.05")
}
