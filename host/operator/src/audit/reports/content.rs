//! What a module's reports say, within limits on their number and size.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::ObjectReference;
use plimsoll_engine::{
    admission::audit::{AuditResult, REPORT_API_VERSION},
    site::sha256,
};
use plimsoll_kube::api;
use serde::Serialize;
use serde_json::{
    Value, json,
    value::{RawValue, to_raw_value},
};

/// With the limit on bytes, this bounds what one module keeps in etcd.
const MAX_REPORTS: usize = 1000;
/// More than anyone reads before fixing some.
const MAX_RESULTS: usize = 250;
/// The results of one report. Each write keeps a copy in etcd until it is compacted.
const MAX_REPORT_BYTES: usize = 128 << 10;
/// The results of all of a module's reports, which are in memory until its audit ends.
const MAX_MODULE_BYTES: usize = 8 << 20;

/// The label that names a report's Module.
pub(super) const MODULE_LABEL: &str = "plimsoll.dev/audit-of";
/// The annotation by which a report is compared without being read.
pub(super) const HASH_ANNOTATION: &str = "plimsoll.dev/content-hash";
/// The annotation that counts the findings that a report does not list.
const OMITTED_ANNOTATION: &str = "plimsoll.dev/omitted-results";

/// The reports of an audit that is still running.
pub(in crate::audit) struct Drafts {
    module: String,
    uid: String,
    /// By namespace, which is empty for the ClusterReport.
    all: BTreeMap<String, Draft>,
    bytes: usize,
    omitted: usize,
}

#[derive(Default)]
struct Draft {
    /// The number of findings by outcome, listed or not.
    summary: BTreeMap<&'static str, usize>,
    /// As text, which takes a tenth of the memory of a tree.
    results: Vec<Box<RawValue>>,
    bytes: usize,
}

/// The reports that a module should have.
#[derive(Default)]
pub(in crate::audit) struct Reports {
    /// By namespace, which is empty for the ClusterReport.
    pub(in crate::audit) all: BTreeMap<String, Report>,
    /// The number of findings that none of them lists.
    pub(super) omitted: usize,
}

/// A Report or a ClusterReport.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(in crate::audit) struct Report {
    api_version: &'static str,
    kind: &'static str,
    pub(super) metadata: Value,
    source: &'static str,
    configuration: Value,
    summary: Value,
    results: Vec<Box<RawValue>>,
}

/// The name of each of a module's reports.
pub(super) fn report_name(module: &str) -> String {
    format!("plimsoll-{module}")
}

impl Drafts {
    /// No reports yet, for the Module called `module` that has `uid`.
    pub(in crate::audit) fn new(module: &str, uid: &str) -> Self {
        Self { module: module.into(), uid: uid.into(), all: BTreeMap::new(), bytes: 0, omitted: 0 }
    }

    pub(in crate::audit) fn add(&mut self, object: &ObjectReference, result: &AuditResult) {
        if self.list(object, result).is_none() {
            self.omitted += 1;
        }
    }

    /// Counts `result` in its report, and lists it. `None` if a limit prevents that.
    fn list(&mut self, object: &ObjectReference, result: &AuditResult) -> Option<()> {
        let namespace = object.namespace.clone().unwrap_or_default();
        if self.all.len() == MAX_REPORTS && !self.all.contains_key(&namespace) {
            return None;
        }
        let draft = self.all.entry(namespace).or_default();
        *draft.summary.entry(result.outcome()).or_default() += 1;
        let mut entry =
            (draft.results.len() < MAX_RESULTS).then(|| result.to_report(&self.module))?;
        entry["resources"] = json!([object]);
        let entry = to_raw_value(&entry).ok()?;
        let size = entry.get().len();
        if draft.bytes + size > MAX_REPORT_BYTES || self.bytes + size > MAX_MODULE_BYTES {
            return None;
        }
        draft.results.push(entry);
        draft.bytes += size;
        self.bytes += size;
        Some(())
    }

    pub(in crate::audit) fn finish(mut self) -> Reports {
        let drafts = std::mem::take(&mut self.all).into_iter();
        let all =
            drafts.map(|(namespace, draft)| (namespace.clone(), self.report(&namespace, draft)));
        Reports { all: all.collect(), omitted: self.omitted }
    }

    fn report(&self, namespace: &str, Draft { summary, results, .. }: Draft) -> Report {
        let owner = json!({"apiVersion": "plimsoll.dev/v1alpha1", "kind": "Module", "name": self.module, "uid": self.uid});
        let mut metadata = json!({"name": report_name(&self.module), "labels": api::labels(), "ownerReferences": [owner]});
        metadata["labels"][MODULE_LABEL] = json!(self.module);
        if !namespace.is_empty() {
            metadata["namespace"] = json!(namespace);
        }
        let omitted = summary.values().sum::<usize>() - results.len();
        if omitted > 0 {
            metadata["annotations"][OMITTED_ANNOTATION] = omitted.to_string().into();
        }
        let with = |outcome| summary.get(outcome).copied().unwrap_or_default();
        let mut report = Report {
            api_version: REPORT_API_VERSION,
            kind: if namespace.is_empty() { "ClusterReport" } else { "Report" },
            metadata,
            source: "plimsoll",
            configuration: json!({"limits": {"maxResults": MAX_RESULTS, "statusFilter": ["fail", "warn", "error"]}}),
            summary: json!({"pass": 0, "fail": with("fail"), "warn": with("warn"), "error": with("error"), "skip": 0}),
            results,
        };
        let hash = sha256(serde_json::to_vec(&report).unwrap_or_default());
        report.metadata["annotations"][HASH_ANNOTATION] = hash.into();
        report
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The reports for `each` findings with a message of `size` bytes in each of `namespaces`.
    fn reports(namespaces: usize, each: usize, size: usize) -> Reports {
        let (mut drafts, result) =
            (Drafts::new("rules", "1"), AuditResult::unreadable(&"x".repeat(size)));
        for index in 0..namespaces {
            let object =
                ObjectReference { namespace: Some(format!("n{index:04}")), ..Default::default() };
            (0..each).for_each(|_| drafts.add(&object, &result));
        }
        drafts.finish()
    }

    fn bytes(report: &Report) -> usize {
        report.results.iter().map(|it| it.get().len()).sum()
    }

    #[test]
    fn a_report_counts_every_finding_and_says_how_many_it_does_not_list() {
        for (each, omitted) in [(MAX_RESULTS, Value::Null), (MAX_RESULTS + 2, json!("2"))] {
            let report = &reports(1, each, 1).all["n0000"];
            assert_eq!(
                (report.results.len(), &report.summary["error"]),
                (MAX_RESULTS, &json!(each))
            );
            assert_eq!(report.metadata["annotations"][OMITTED_ANNOTATION], omitted);
        }
    }

    #[test]
    fn the_bytes_of_one_report_and_of_all_are_limited() {
        let Reports { all, omitted } = reports(70, 140, 900);
        assert!((MAX_REPORT_BYTES - 2000..=MAX_REPORT_BYTES).contains(&bytes(&all["n0000"])));
        let total: usize = all.values().map(bytes).sum();
        assert!((MAX_MODULE_BYTES - 2000..=MAX_MODULE_BYTES).contains(&total));
        assert_eq!(omitted + all.values().map(|it| it.results.len()).sum::<usize>(), 70 * 140);
        assert_eq!((bytes(&all["n0069"]), &all["n0069"].summary["error"]), (0, &json!(140)));
    }

    #[test]
    fn the_number_of_reports_is_limited() {
        for (namespaces, omitted) in [(MAX_REPORTS, 0), (MAX_REPORTS + 1, 2)] {
            let found = reports(namespaces, 2, 1);
            assert_eq!((found.all.len(), found.omitted), (MAX_REPORTS, omitted));
        }
    }
}
