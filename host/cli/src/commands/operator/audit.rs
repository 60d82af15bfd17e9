//! The operator's flags for the audit.

use std::time::Duration;

use plimsoll_operator::audit::Config;

use super::duration::duration;

#[derive(clap::Args)]
#[group(id = "audit")]
#[command(next_help_heading = "Audit")]
pub(super) struct Flags {
    /// The pause between two audits of the stored objects, or `off` for no audits
    #[arg(long, env = "PLIMSOLL_AUDIT_INTERVAL", value_name = "DURATION", default_value = "1m", value_parser = interval)]
    audit_interval: Interval,

    /// Write what audits find as Reports and ClusterReports of openreports.io
    #[arg(long, env = "PLIMSOLL_AUDIT_REPORTS", value_name = "BOOL", action = clap::ArgAction::Set, value_parser = switch)]
    #[arg(num_args = 0..=1, require_equals = true, default_value = "false", default_missing_value = "true")]
    audit_reports: bool,
}

/// `None` is off. Clap would take a bare `Option` for a flag that may be absent.
#[derive(Clone)]
struct Interval(Option<Duration>);

impl Flags {
    pub(super) fn config(self) -> Config {
        let mut config = Config::default();
        (config.interval, config.reports) = (self.audit_interval.0, self.audit_reports);
        config
    }
}

fn interval(text: &str) -> Result<Interval, String> {
    Ok(Interval(match text {
        // A chart or a ConfigMap leaves a setting out by leaving it empty.
        "" => Config::default().interval,
        "off" => None,
        _ => Some(duration("1s", "7d")(text).map_err(|expected| expected + ", or `off`")?),
    }))
}

fn switch(text: &str) -> Result<bool, &'static str> {
    match text {
        "true" => Ok(true),
        "false" | "" => Ok(false),
        _ => Err("expected `true` or `false`"),
    }
}
