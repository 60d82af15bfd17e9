//! Brings a module's stored reports up to date, with few and slow writes.
//!
//! It compares the hashes in the reports' metadata, so a new leader rewrites nothing either.

use std::{collections::BTreeMap, pin::pin, time::Duration};

use futures::TryStreamExt;
use jiff::Timestamp;
use kube::{
    Api, Client,
    api::{DeleteParams, DynamicObject, ListParams, ObjectMeta},
};
use plimsoll_engine::admission::audit::REPORT_API_VERSION;
use plimsoll_kube::{
    api::{self, ApiError},
    discovery::Served,
    listing,
};
use serde_json::json;

use super::content::{HASH_ANNOTATION, MODULE_LABEL, Report, Reports, report_name};
use crate::{
    audit::metrics::AuditMetrics,
    shared::{audit_status::ReportsStatus, conditions},
};

/// The optional role that lets the operator write reports.
pub const REPORTS_ROLE: &str = "audit/reports";

/// The pause before each write. Modules take turns, so this limits the whole operator.
const WRITE_PAUSE: Duration = Duration::from_millis(200);
/// The writes for one module after one audit, so that its status and the next module wait little.
const MAX_WRITES: usize = 100;
/// After this many failed writes, the others wait for the next audit.
const MAX_FAILURES: usize = 10;
const PAGE_SIZE: u32 = 500;
/// The annotation with the time of a report's last write.
const WRITTEN_ANNOTATION: &str = "plimsoll.dev/written-at";

/// How far the stored reports are from the wanted ones.
#[derive(Debug, PartialEq, Eq)]
pub(in crate::audit) enum SyncState {
    Current,
    Writing,
    NotInstalled,
    Forbidden,
    Failed(String),
}

impl SyncState {
    pub(in crate::audit) fn to_status(&self, reports: &Reports) -> ReportsStatus {
        let (reason, message) = match self {
            Self::Current => ("Current", "the reports are up to date".into()),
            Self::Writing => {
                ("Writing", "some reports will be written after the next audit".into())
            }
            Self::NotInstalled => (
                "NotInstalled",
                format!(
                    "the cluster does not serve `{REPORT_API_VERSION}`; install the CRDs of OpenReports"
                ),
            ),
            Self::Forbidden => (
                "Forbidden",
                format!("the operator may not list reports; add the role `{REPORTS_ROLE}`"),
            ),
            Self::Failed(message) => ("WriteFailed", conditions::message(message)),
        };
        let (count, omitted_results) = (reports.all.len(), reports.omitted);
        ReportsStatus { reason: reason.into(), message, count, omitted_results }
    }
}

pub(in crate::audit) struct ReportWriter<'a> {
    pub(in crate::audit) client: &'a Client,
    pub(in crate::audit) module: &'a str,
    pub(in crate::audit) metrics: &'a AuditMetrics,
}

/// What is known of a stored report.
#[derive(Default)]
struct Stored {
    version: String,
    hash: String,
    written_at: String,
}

impl Stored {
    fn of(metadata: ObjectMeta) -> (String, Self) {
        let mut annotations = metadata.annotations.unwrap_or_default();
        let [hash, written_at] = [HASH_ANNOTATION, WRITTEN_ANNOTATION]
            .map(|name| annotations.remove(name).unwrap_or_default());
        let version = metadata.resource_version.unwrap_or_default();
        (metadata.namespace.unwrap_or_default(), Self { version, hash, written_at })
    }
}

impl ReportWriter<'_> {
    pub(in crate::audit) async fn sync(&self, wanted: &BTreeMap<String, Report>) -> SyncState {
        let stored = match self.stored().await {
            Ok(stored) => stored,
            Err(error) if error.is_not_found() => return SyncState::NotInstalled,
            Err(error) if error.is_forbidden() => return SyncState::Forbidden,
            Err(error) => return SyncState::Failed(format!("cannot list the reports: {error}")),
        };
        let (outdated, mut failures) = (outdated(wanted, &stored), Vec::new());
        for &namespace in outdated.iter().take(MAX_WRITES) {
            tokio::time::sleep(WRITE_PAUSE).await;
            let written = self.write(namespace, wanted.get(namespace), stored.get(namespace)).await;
            failures.extend(written.err().map(|error| describe(namespace, &error)));
            if failures.len() == MAX_FAILURES {
                break;
            }
        }
        match failures.into_iter().next() {
            Some(first) => SyncState::Failed(first),
            None if outdated.len() > MAX_WRITES => SyncState::Writing,
            None => SyncState::Current,
        }
    }

    fn api(&self, is_namespaced: bool, namespace: &str) -> Api<DynamicObject> {
        let (kind, plural) =
            if is_namespaced { ("Report", "reports") } else { ("ClusterReport", "clusterreports") };
        Served::new(REPORT_API_VERSION, kind, plural, is_namespaced).api(self.client, namespace)
    }

    /// The module's reports, by namespace.
    async fn stored(&self) -> Result<BTreeMap<String, Stored>, ApiError> {
        let params = ListParams::default()
            .labels(&format!("{MODULE_LABEL}={}", self.module))
            .fields(&format!("metadata.name={}", report_name(self.module)))
            .limit(PAGE_SIZE);
        let mut stored = BTreeMap::new();
        for is_namespaced in [false, true] {
            let reports = api::raw_metadata(&self.api(is_namespaced, ""));
            let mut pages = pin!(listing::pages_of(reports, params.clone()));
            while let Some((page, _)) = pages.try_next().await? {
                stored.extend(page.into_iter().map(|it| Stored::of(it.metadata)));
            }
        }
        Ok(stored)
    }

    async fn write(
        &self,
        namespace: &str,
        wanted: Option<&Report>,
        stored: Option<&Stored>,
    ) -> Result<(), ApiError> {
        let (reports, name) =
            (self.api(!namespace.is_empty(), namespace), report_name(self.module));
        let action = match wanted.cloned() {
            None => match api::call(reports.delete(&name, &DeleteParams::default())).await {
                Err(error) if !error.is_not_found() => return Err(error),
                _ => "deleted",
            },
            Some(mut report) => {
                let now = format!("{:.0}", Timestamp::now());
                report.metadata["annotations"][WRITTEN_ANNOTATION] = now.into();
                report.metadata["resourceVersion"] = json!(stored.map(|it| &it.version));
                let body =
                    serde_json::from_value(json!(report)).map_err(|_| ApiError::unreadable())?;
                let params = api::post_params();
                match stored {
                    Some(_) => api::call(reports.replace(&name, &params, &body))
                        .await
                        .map(|_| "updated")?,
                    None => api::call(reports.create(&params, &body)).await.map(|_| "created")?,
                }
            }
        };
        self.metrics.report_writes.with([action]).inc();
        Ok(())
    }
}

/// The namespaces whose report must be written or deleted. Those that have waited longest come
/// first, so that reports that change all the time cannot use up every audit's writes.
fn outdated<'a>(
    wanted: &'a BTreeMap<String, Report>,
    stored: &'a BTreeMap<String, Stored>,
) -> Vec<&'a String> {
    let differs = |(namespace, report): &(&String, &Report)| {
        stored
            .get(*namespace)
            .is_none_or(|it| report.metadata["annotations"][HASH_ANNOTATION] != it.hash)
    };
    let changed = wanted.iter().filter(differs).map(|(namespace, _)| namespace);
    let mut all: Vec<_> =
        changed.chain(stored.keys().filter(|it| !wanted.contains_key(*it))).collect();
    all.sort_by_key(|namespace| stored.get(*namespace).map(|it| &it.written_at));
    all
}

/// Leaves out a webhook's own words, which nothing has redacted and which could quote a Secret.
fn describe(namespace: &str, error: &ApiError) -> String {
    const DENIED: &str = " denied the request";
    let end = error.message.find(DENIED).map_or(error.message.len(), |at| at + DENIED.len());
    match namespace {
        "" => format!("cannot write the ClusterReport: {}", &error.message[..end]),
        _ => format!("cannot write the Report in `{namespace}`: {}", &error.message[..end]),
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::core::v1::ObjectReference;
    use plimsoll_engine::admission::audit::AuditResult;

    use super::{super::content::Drafts, *};

    #[test]
    fn missing_reports_come_first_and_then_the_oldest_but_never_an_unchanged_one() {
        let mut drafts = Drafts::new("rules", "1");
        for namespace in ["changed", "missing", "same"] {
            let object =
                ObjectReference { namespace: Some(namespace.into()), ..Default::default() };
            drafts.add(&object, &AuditResult::unreadable("no"));
        }
        let wanted = drafts.finish().all;
        let same = wanted["same"].metadata["annotations"][HASH_ANNOTATION].as_str().unwrap();
        let stored = [("changed", "old", "3"), ("fixed", "old", "2"), ("same", same, "1")].map(
            |(namespace, hash, time)| {
                (
                    namespace.into(),
                    Stored { hash: hash.into(), written_at: time.into(), ..Stored::default() },
                )
            },
        );
        assert_eq!(outdated(&wanted, &stored.into()), ["missing", "fixed", "changed"]);
    }

    #[test]
    fn a_failure_names_the_webhook_but_does_not_quote_it() {
        let error = ApiError::new("admission webhook \"a\" denied the request: it is hunter2");
        assert_eq!(
            describe("shop", &error),
            "cannot write the Report in `shop`: admission webhook \"a\" denied the request"
        );
    }
}
