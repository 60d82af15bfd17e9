//! The controller's metrics.

use prometheus_client::metrics::counter::Counter;

use super::outcome::Reason;
use crate::shared::metrics::{Family, Metrics};

#[derive(Clone)]
pub(super) struct SiteMetrics {
    passes: Family<Counter, 2>,
    changes: Family<Counter, 2>,
}

impl SiteMetrics {
    pub(super) fn new(metrics: &Metrics) -> Self {
        let family =
            |name, help, label| metrics.family(name, help, ["component", label], Counter::default);
        Self {
            passes: family(
                "component_passes",
                "Reconciliations of a set of a component's objects",
                "reason",
            ),
            changes: family(
                "component_changes",
                "Objects that were changed for a component",
                "action",
            ),
        }
    }

    pub(super) fn count_reconcile(&self, component: &str, reason: Reason) {
        self.passes.with([component, reason.as_str()]).inc();
    }

    pub(super) fn changed(&self, component: &str, action: &'static str) {
        self.changes.with([component, action]).inc();
    }

    pub(super) fn forget(&self, component: &str) {
        self.passes.forget(component);
        self.changes.forget(component);
    }
}
