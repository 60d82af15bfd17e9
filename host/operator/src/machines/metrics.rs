//! The endpoint's metrics.

use axum::http::StatusCode;
use prometheus_client::metrics::counter::Counter;

use crate::shared::metrics::{Family, Metrics};

/// No label's value comes from a request.
#[derive(Clone)]
pub(super) struct Counters {
    requests: Family<Counter, 1>,
    lookups: Family<Counter, 1>,
    reports: Family<Counter, 1>,
}

impl Counters {
    pub(super) fn new(metrics: &Metrics) -> Self {
        let family = |name, help, label| metrics.family(name, help, [label], Counter::default);
        Self {
            requests: family("machine_requests", "Requests to the Machine endpoint", "code"),
            lookups: family("machine_lookups", "Machines looked up, by where", "source"),
            reports: family("machine_reports", "Status reports, by what became of them", "result"),
        }
    }

    pub(super) fn request(&self, status: StatusCode) {
        self.requests.with([status.as_str()]).inc();
    }

    pub(super) fn lookup(&self, source: &'static str) {
        self.lookups.with([source]).inc();
    }

    pub(super) fn report(&self, result: &'static str) {
        self.reports.with([result]).inc();
    }
}
