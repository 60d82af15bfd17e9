//! Prometheus metrics.
//!
//! A label's value is a fixed word or comes from a loaded module, never from a
//! request, and a module's series are removed with the module.

use std::{
    collections::BTreeMap,
    fmt,
    sync::{Arc, LazyLock, Mutex},
    time::Duration,
};

use plimsoll_kube::api::locked;
use prometheus_client::{
    encoding::{EncodeMetric, MetricEncoder, text},
    metrics::{MetricType, counter::Counter, gauge::Gauge, histogram::Histogram},
    registry::{Metric, Registry},
};

pub(crate) const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Histogram buckets, from the fastest module call to the longest webhook timeout.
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

    /// Removes the series of `module`, which must be the first label.
    pub(crate) fn forget(&self, module: &str) {
        self.replace(module, []);
    }

    /// Replaces all series of `module` at once, so that no scrape sees only some of them.
    pub(crate) fn replace(&self, module: &str, new: impl IntoIterator<Item = ([String; N], M)>) {
        let mut series = locked(&self.series);
        series.retain(|values, _| values.first().is_none_or(|first| first != module));
        series.extend(new);
    }

    /// The help text names the labels, because a family without samples does not show them.
    fn register(&self, registry: &mut Registry, name: &str, help: &str) {
        let help = format!("{help}. Labels: {}", self.labels.join(", "));
        registry.register(name, help, self.clone());
    }
}

impl<M: Metric + Clone, const N: usize> EncodeMetric for Family<M, N> {
    fn encode(&self, mut encoder: MetricEncoder<'_>) -> fmt::Result {
        for (values, metric) in locked(&self.series).iter() {
            let labels =
                Vec::from_iter(self.labels.into_iter().zip(values.iter().map(String::as_str)));
            metric.encode(encoder.encode_family(&labels)?)?;
        }
        Ok(())
    }

    fn metric_type(&self) -> MetricType {
        (self.create)().metric_type()
    }
}

/// Requests that got no AdmissionReview back, so that the API server applied the failure policy.
/// It is static because the limits that refuse them apply to the whole process.
pub(super) static REFUSED: LazyLock<Family<Counter, 1>> =
    LazyLock::new(|| Family::new(["reason"], Counter::default));

pub(crate) struct InFlight(Gauge);

impl Drop for InFlight {
    fn drop(&mut self) {
        self.0.dec();
    }
}

/// Every metric of the process. Clones share them.
#[derive(Clone, Debug)]
pub(crate) struct Metrics(Arc<Families>);

impl std::ops::Deref for Metrics {
    type Target = Families;

    fn deref(&self) -> &Families {
        &self.0
    }
}

#[derive(Debug)]
pub(crate) struct Families {
    registry: Mutex<Registry>,
    requests: Family<Counter, 4>,
    durations: Family<Histogram, 1>,
    violations: Family<Counter, 3>,
    in_flight: Family<Gauge, 1>,
    faults: Family<Counter, 2>,
    unchecked: Family<Counter, 2>,
    pub(crate) loads: Family<Counter, 2>,
    pub(crate) current: Family<Gauge, 1>,
    versions: Family<Gauge, 4>,
    pub(crate) lookups: Family<Counter, 1>,
    pub(crate) leader: Gauge,
    pub(crate) certificate_expiry: Gauge,
}

impl Families {
    fn register(&self, page: &mut Registry) {
        page.register("leader", "Whether this replica holds the lease", self.leader.clone());
        let (help, expiry) = ("When the serving certificate expires", &self.certificate_expiry);
        page.register("certificate_expiry_timestamp_seconds", help, expiry.clone());
        let help = "Connections and requests that were refused before any module saw them";
        REFUSED.register(page, "admission_refused", help);
        self.requests.register(page, "admission_requests", "Admission requests, by verdict");
        let help = "The time to answer an admission request, including time in the queue";
        self.durations.register(page, "admission_duration_seconds", help);
        self.violations.register(page, "admission_violations", "Policy violations found");
        self.in_flight.register(page, "module_calls_in_flight", "Calls that are running");
        self.faults.register(page, "module_faults", "Calls that ended without an answer");
        let help = "Faults that let a request pass, because their failure policy is Ignore";
        self.unchecked.register(page, "admission_unchecked", help);
        self.loads.register(page, "module_loads", "Attempts to load a new version");
        let help = "Whether this replica serves the version in the Module's spec";
        self.current.register(page, "module_current", help);
        self.versions.register(page, "module_info", "The version that this replica serves");
        self.lookups.register(page, "fact_lookups", "Fact lookups, by where the reply came from");
    }
}

impl Metrics {
    pub(crate) fn new() -> Self {
        let all = Families {
            registry: Mutex::new(Registry::with_prefix("plimsoll")),
            requests: Family::new(["module", "phase", "mode", "verdict"], Counter::default),
            durations: Family::new(["module"], || Histogram::new(SECONDS)),
            violations: Family::new(["module", "policy", "action"], Counter::default),
            in_flight: Family::new(["module"], Gauge::default),
            faults: Family::new(["module", "reason"], Counter::default),
            unchecked: Family::new(["module", "reason"], Counter::default),
            loads: Family::new(["module", "result"], Counter::default),
            current: Family::new(["module"], Gauge::default),
            versions: Family::new(["module", "kind", "version", "digest"], Gauge::default),
            lookups: Family::new(["source"], Counter::default),
            leader: Gauge::default(),
            certificate_expiry: Gauge::default(),
        };
        all.register(&mut locked(&all.registry));
        Self(Arc::new(all))
    }

    /// Registers a controller's own metric. The controller must remove its stale series itself.
    pub(crate) fn family<M: Metric + Clone, const N: usize>(
        &self,
        name: &str,
        help: &str,
        labels: [&'static str; N],
        create: fn() -> M,
    ) -> Family<M, N> {
        let family = Family::new(labels, create);
        family.register(&mut locked(&self.registry), name, help);
        family
    }

    pub(crate) fn encode(&self) -> Result<String, fmt::Error> {
        let mut page = String::new();
        text::encode(&mut page, &locked(&self.registry)).map(|()| page)
    }

    pub(crate) fn count_request(&self, module: &str, labels: [&'static str; 3], took: Duration) {
        let [phase, mode, verdict] = labels;
        self.requests.with([module, phase, mode, verdict]).inc();
        self.durations.with([module]).observe(took.as_secs_f64());
    }

    pub(crate) fn count_violation(&self, module: &str, policy: &str, action: &'static str) {
        self.violations.with([module, policy, action]).inc();
    }

    /// Counts a call as running until the result is dropped.
    pub(crate) fn start_call(&self, module: &str) -> InFlight {
        let gauge = self.in_flight.with([module]);
        gauge.inc();
        InFlight(gauge)
    }

    pub(crate) fn count_fault(&self, module: &str, reason: &'static str) {
        self.faults.with([module, reason]).inc();
    }

    pub(crate) fn count_unchecked(&self, module: &str, reason: &'static str) {
        self.unchecked.with([module, reason]).inc();
    }

    pub(crate) fn set_version(&self, module: &str, kind: &str, version: &str, digest: &str) {
        self.versions.forget(module);
        self.versions.with([module, kind, version, digest]).set(1);
    }

    pub(crate) fn forget(&self, module: &str) {
        self.requests.forget(module);
        self.durations.forget(module);
        self.violations.forget(module);
        self.in_flight.forget(module);
        self.faults.forget(module);
        self.unchecked.forget(module);
        self.loads.forget(module);
        self.current.forget(module);
        self.versions.forget(module);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn forgetting_a_module_removes_its_series() {
        let metrics = Metrics::new();
        for module in ["kept", "gone"] {
            metrics.count_request(module, ["validate", "enforce", "deny"], Duration::ZERO);
            metrics.count_violation(module, "p", "deny");
            metrics.count_fault(module, "fuel");
            metrics.count_unchecked(module, "fuel");
            metrics.loads.with([module, "loaded"]).inc();
            metrics.current.with([module]).set(1);
            metrics.set_version(module, "admission", "1.0.0", "sha256:0");
        }
        metrics.forget("gone");
        let page = metrics.encode().unwrap();
        assert!(page.contains("plimsoll_module_faults_total{module=\"kept\",reason=\"fuel\"} 1"));
        assert!(!page.contains("gone"), "{page}");
    }

    #[test]
    fn a_policy_name_is_escaped_in_its_label() {
        let metrics = Metrics::new();
        metrics.count_violation("m", "a\"} 1\nb", "deny");
        let page = metrics.encode().unwrap();
        assert!(page.contains(r#"policy="a\"} 1\nb",action="deny"} 1"#), "{page}");
    }
}
