//! The controller's metrics.

use prometheus_client::metrics::counter::Counter;

use crate::shared::metrics::{Family, Metrics};

#[derive(Clone)]
pub(super) struct SiteMetrics {
    pub(super) reconciles: Family<Counter, 2>,
    pub(super) changes: Family<Counter, 2>,
}

impl SiteMetrics {
    pub(super) fn new(metrics: &Metrics) -> Self {
        let family =
            |name, help, label| metrics.family(name, help, ["component", label], Counter::default);
        let help = "Reconciliations of a set of a component's objects";
        let reconciles = family("component_passes", help, "reason");
        let help = "Objects that were changed for a component";
        Self { reconciles, changes: family("component_changes", help, "action") }
    }

    pub(super) fn forget(&self, component: &str) {
        self.reconciles.forget(component);
        self.changes.forget(component);
    }
}
