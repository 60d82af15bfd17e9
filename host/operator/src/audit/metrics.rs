//! The controller's metrics. Only the leader has series of a module.

use std::{sync::atomic::AtomicU64, time::Duration};

use jiff::Timestamp;
use plimsoll_contract::admission::Action;
use prometheus_client::metrics::{counter::Counter, gauge::Gauge};

use super::findings::Findings;
use crate::shared::metrics::{Family, Metrics};

type Count = Gauge<u64, AtomicU64>;

#[derive(Clone)]
pub(super) struct AuditMetrics {
    violations: Family<Count, 3>,
    objects: Family<Count, 1>,
    violating_objects: Family<Count, 1>,
    faulted_objects: Family<Count, 1>,
    unaudited_resources: Family<Count, 1>,
    finished: Family<Gauge, 1>,
    duration: Family<Gauge<f64, AtomicU64>, 1>,
    runs: Family<Counter, 1>,
    pub(super) report_writes: Family<Counter, 1>,
}

impl AuditMetrics {
    pub(super) fn new(metrics: &Metrics) -> Self {
        let count = |name, help| metrics.family(name, help, ["module"], Count::default);
        Self {
            violations: metrics.family(
                "audit_violations",
                "Violations among the stored objects, in the latest audit",
                ["module", "policy", "action"],
                Count::default,
            ),
            objects: count("audit_objects", "Objects that the latest audit judged"),
            violating_objects: count(
                "audit_violating_objects",
                "Audited objects that have a violation",
            ),
            faulted_objects: count(
                "audit_faulted_objects",
                "Audited objects that got no verdict from some policy",
            ),
            unaudited_resources: count(
                "audit_unaudited_resources",
                "Resources whose objects are missing from the latest audit",
            ),
            finished: metrics.family(
                "audit_finished_timestamp_seconds",
                "When the latest audit finished",
                ["module"],
                Gauge::default,
            ),
            duration: metrics.family(
                "audit_duration_seconds",
                "How long the latest audit took, with its rests",
                ["module"],
                Gauge::default,
            ),
            runs: metrics.family(
                "audit_runs",
                "Audits that have finished",
                ["module"],
                Counter::default,
            ),
            report_writes: metrics.family(
                "audit_report_writes",
                "Writes of OpenReports",
                ["action"],
                Counter::default,
            ),
        }
    }

    pub(super) fn record(&self, module: &str, findings: &Findings, took: Duration) {
        let series = |((policy, action), count): (&(String, Action), &u64)| {
            let gauge = Count::default();
            gauge.set(*count);
            ([module, policy, action.as_str()].map(String::from), gauge)
        };
        self.violations.replace(module, findings.violations.iter().map(series));
        self.objects.with([module]).set(findings.objects);
        self.violating_objects.with([module]).set(findings.violating_objects);
        self.faulted_objects.with([module]).set(findings.faulted_objects);
        self.unaudited_resources.with([module]).set(findings.gaps.len() as u64);
        self.finished.with([module]).set(Timestamp::now().as_second());
        self.duration.with([module]).set(took.as_secs_f64());
        self.runs.with([module]).inc();
    }

    pub(super) fn forget(&self, module: &str) {
        self.violations.forget(module);
        self.objects.forget(module);
        self.violating_objects.forget(module);
        self.faulted_objects.forget(module);
        self.unaudited_resources.forget(module);
        self.finished.forget(module);
        self.duration.forget(module);
        self.runs.forget(module);
    }
}
