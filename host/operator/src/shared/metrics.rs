//! Prometheus metrics.
//!
//! A label's value is a fixed word or comes from a loaded module, never from a
//! request, and a module's series end with the module.

use std::{
    collections::BTreeMap,
    fmt,
    sync::{Arc, LazyLock, Mutex},
    time::Duration,
};

use jiff::Timestamp;
use plimsoll_kube::api::locked;
use prometheus_client::{
    encoding::{EncodeMetric, MetricEncoder, text},
    metrics::{MetricType, counter::Counter, gauge::Gauge, histogram::Histogram},
    registry::{Metric, Registry},
};

pub(crate) const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// From a call that barely enters its guest to the longest that a webhook may take.
const SECONDS: [f64; 14] =
    [0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 2.5, 10.0, 30.0];

/// One metric's series. Unlike the library's family, it can drop all those of a module.
#[derive(Clone, Debug)]
pub(crate) struct Family<M, const N: usize> {
    labels: [&'static str; N],
    create: fn() -> M,
    series: Arc<Mutex<BTreeMap<[String; N], M>>>,
}

impl<M: Metric + Clone, const N: usize> Family<M, N> {
    fn new(labels: [&'static str; N], create: fn() -> M) -> Self {
        Self { labels, create, series: Arc::default() }
    }

    pub(crate) fn with(&self, values: [&str; N]) -> M {
        locked(&self.series).entry(values.map(String::from)).or_insert_with(self.create).clone()
    }

    /// The module is always the first label.
    pub(crate) fn forget(&self, module: &str) {
        locked(&self.series).retain(|values, _| values.first().is_none_or(|first| first != module));
    }
}

impl<M: Metric + Clone, const N: usize> EncodeMetric for Family<M, N> {
    fn encode(&self, mut encoder: MetricEncoder<'_>) -> fmt::Result {
        for (values, metric) in locked(&self.series).iter() {
            let labels: Vec<_> =
                self.labels.into_iter().zip(values.iter().map(String::as_str)).collect();
            metric.encode(encoder.encode_family(&labels)?)?;
        }
        Ok(())
    }

    fn metric_type(&self) -> MetricType {
        (self.create)().metric_type()
    }
}

/// Requests that got no AdmissionReview back, so that the API server applied the failure policy.
/// The limits that refuse them belong to the whole process, and so does the count.
pub(super) static REFUSED: LazyLock<Family<Counter, 1>> =
    LazyLock::new(|| Family::new(["reason"], Counter::default));

/// The families on the metrics page.
#[derive(Debug)]
struct Page(Mutex<Registry>);

impl Page {
    /// The help text names the labels, because a family without samples does not show them.
    fn add<M: Metric + Clone, const N: usize>(
        &self,
        name: &str,
        help: &str,
        family: Family<M, N>,
    ) -> Family<M, N> {
        let help = format!("{help}. Labels: {}", family.labels.join(", "));
        locked(&self.0).register(name, help, family.clone());
        family
    }

    fn family<M: Metric + Clone + Default, const N: usize>(
        &self,
        name: &str,
        help: &str,
        labels: [&'static str; N],
    ) -> Family<M, N> {
        self.add(name, help, Family::new(labels, M::default))
    }
}

pub(crate) struct InFlight(Gauge);

impl Drop for InFlight {
    fn drop(&mut self) {
        self.0.dec();
    }
}

/// Every metric of the process. Clones share them.
#[derive(Clone, Debug)]
pub(crate) struct Metrics(Arc<Families>);

#[derive(Debug)]
struct Families {
    page: Page,
    requests: Family<Counter, 4>,
    durations: Family<Histogram, 1>,
    violations: Family<Counter, 3>,
    in_flight: Family<Gauge, 1>,
    faults: Family<Counter, 2>,
    unchecked: Family<Counter, 2>,
    loads: Family<Counter, 2>,
    current: Family<Gauge, 1>,
    versions: Family<Gauge, 4>,
    lookups: Family<Counter, 1>,
    leader: Gauge,
    certificate_expiry: Gauge,
}

impl Metrics {
    pub(crate) fn new() -> Self {
        let mut registry = Registry::with_prefix("plimsoll");
        let (leader, certificate_expiry) = (Gauge::default(), Gauge::default());
        registry.register("leader", "Whether this replica holds the lease", leader.clone());
        registry.register(
            "certificate_expiry_timestamp_seconds",
            "When the serving certificate expires",
            certificate_expiry.clone(),
        );
        let page = Page(Mutex::new(registry));
        let help = "Connections and requests that were refused before any module saw them";
        page.add("admission_refused", help, REFUSED.clone());
        Self(Arc::new(Families {
            requests: page.family(
                "admission_requests",
                "Admission requests, by verdict",
                ["module", "phase", "mode", "verdict"],
            ),
            durations: page.add(
                "admission_duration_seconds",
                "The time to answer an admission request, including time in the queue",
                Family::new(["module"], || Histogram::new(SECONDS)),
            ),
            violations: page.family(
                "admission_violations",
                "Policy violations found",
                ["module", "policy", "action"],
            ),
            in_flight: page.family("module_calls_in_flight", "Calls that are running", ["module"]),
            faults: page.family(
                "module_faults",
                "Calls that ended without an answer",
                ["module", "reason"],
            ),
            unchecked: page.family(
                "admission_unchecked",
                "Faults that let a request pass, because their failure policy is Ignore",
                ["module", "reason"],
            ),
            loads: page.family(
                "module_loads",
                "Attempts to load a new version",
                ["module", "result"],
            ),
            current: page.family(
                "module_current",
                "Whether this replica serves the version in the Module's spec",
                ["module"],
            ),
            versions: page.family(
                "module_info",
                "The version that this replica serves",
                ["module", "kind", "version", "digest"],
            ),
            lookups: page.family(
                "fact_lookups",
                "Fact lookups, by where the reply came from",
                ["source"],
            ),
            leader,
            certificate_expiry,
            page,
        }))
    }

    /// Registers a controller's own metric, whose series are the controller's to forget.
    pub(crate) fn family<M: Metric + Clone, const N: usize>(
        &self,
        name: &str,
        help: &str,
        labels: [&'static str; N],
        create: fn() -> M,
    ) -> Family<M, N> {
        self.0.page.add(name, help, Family::new(labels, create))
    }

    pub(crate) fn encode(&self) -> Result<String, fmt::Error> {
        let mut page = String::new();
        text::encode(&mut page, &locked(&self.0.page.0))?;
        Ok(page)
    }

    pub(crate) fn count_request(
        &self,
        module: &str,
        [phase, mode, verdict]: [&'static str; 3],
        took: Duration,
    ) {
        self.0.requests.with([module, phase, mode, verdict]).inc();
        self.0.durations.with([module]).observe(took.as_secs_f64());
    }

    pub(crate) fn count_violation(&self, module: &str, policy: &str, action: &'static str) {
        self.0.violations.with([module, policy, action]).inc();
    }

    /// Counts a call as running until the result is dropped.
    pub(crate) fn start_call(&self, module: &str) -> InFlight {
        let gauge = self.0.in_flight.with([module]);
        gauge.inc();
        InFlight(gauge)
    }

    pub(crate) fn count_fault(&self, module: &str, reason: &'static str) {
        self.0.faults.with([module, reason]).inc();
    }

    pub(crate) fn count_unchecked(&self, module: &str, reason: &'static str) {
        self.0.unchecked.with([module, reason]).inc();
    }

    pub(crate) fn count_load(&self, module: &str, result: &'static str) {
        self.0.loads.with([module, result]).inc();
    }

    pub(crate) fn count_lookup(&self, source: &'static str) {
        self.0.lookups.with([source]).inc();
    }

    pub(crate) fn set_current(&self, module: &str, current: bool) {
        self.0.current.with([module]).set(current.into());
    }

    pub(crate) fn set_version(&self, module: &str, kind: &str, version: &str, digest: &str) {
        self.0.versions.forget(module);
        self.0.versions.with([module, kind, version, digest]).set(1);
    }

    pub(crate) fn set_leader(&self, leading: bool) {
        self.0.leader.set(leading.into());
    }

    pub(crate) fn set_certificate_expiry(&self, expiry: Timestamp) {
        self.0.certificate_expiry.set(expiry.as_second());
    }

    pub(crate) fn forget(&self, module: &str) {
        self.0.requests.forget(module);
        self.0.durations.forget(module);
        self.0.violations.forget(module);
        self.0.in_flight.forget(module);
        self.0.faults.forget(module);
        self.0.unchecked.forget(module);
        self.0.loads.forget(module);
        self.0.current.forget(module);
        self.0.versions.forget(module);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_deleted_module_takes_its_series_along() {
        let metrics = Metrics::new();
        for module in ["kept", "gone"] {
            metrics.count_request(module, ["validate", "enforce", "deny"], Duration::ZERO);
            metrics.count_violation(module, "p", "deny");
            metrics.count_fault(module, "fuel");
            metrics.count_unchecked(module, "fuel");
            metrics.count_load(module, "loaded");
            metrics.set_current(module, true);
            metrics.set_version(module, "admission", "1.0.0", "sha256:0");
        }
        metrics.forget("gone");
        let page = metrics.encode().unwrap();
        assert!(page.contains("plimsoll_module_faults_total{module=\"kept\",reason=\"fuel\"} 1"));
        assert!(!page.contains("gone"), "{page}");
    }

    #[test]
    fn a_policy_name_stays_inside_its_label() {
        let metrics = Metrics::new();
        metrics.count_violation("m", "a\"} 1\nb", "deny");
        let page = metrics.encode().unwrap();
        assert!(page.contains(r#"policy="a\"} 1\nb",action="deny"} 1"#), "{page}");
    }
}
