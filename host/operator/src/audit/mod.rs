//! The audit controller: judges the stored objects again, when a module changes and on a schedule.
//!
//! ```text
//! Schedule ──▶ Worker: list a page, judge it, rest ──▶ Findings ──▶ metrics, reports, status
//! ```
//!
//! Only the leader audits. The worker has threads and a connection of its own, so nothing here
//! waits in a webhook's queue or counts as an admission request.

mod controller;
mod facts;
mod findings;
mod metrics;
mod pace;
mod reports;
mod scan;
mod schedule;
mod status;
mod worker;

use std::{sync::Arc, time::Duration};

use plimsoll_engine::exemptions::Exemptions;
use tokio::task::JoinSet;

pub use self::reports::sync::REPORTS_ROLE;
use self::{controller::Controller, metrics::AuditMetrics, worker::Worker};
use crate::shared::context::Context;

/// How the operator audits.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Config {
    /// The pause between two audits of all modules. `None` turns audits off.
    pub interval: Option<Duration>,
    /// Whether to write OpenReports.
    pub reports: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self { interval: Some(Duration::from_secs(60)), reports: false }
    }
}

/// Starts the controller. With audits off, it only removes what earlier audits have published.
pub(crate) fn start(
    context: &Context,
    config: Config,
    cluster: kube::Config,
    exemptions: Arc<Exemptions>,
    tasks: &mut JoinSet<()>,
) -> anyhow::Result<()> {
    let controller = Arc::new(Controller {
        worker: Worker::start(cluster, exemptions, config.reports)?,
        metrics: AuditMetrics::new(&context.metrics),
        client: context.client.clone(),
        registry: context.registry.clone(),
        interval: config.interval,
    });
    tasks.spawn(context.leadership.clone().run(move || controller.clone().run()));
    Ok(())
}
