//! Reads and writes a Module's `status.audit`.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::{Api, api::DynamicObject};
use plimsoll_kube::api::ApiError;
use serde_json::json;

use super::schedule::Subject;
use crate::shared::{audit_status::AuditStatus, module_status};

/// Other controllers write the same status, but seldom twice in a moment.
const MAX_CONFLICTS: usize = 3;

/// The Module of `subject`, unless it has been deleted.
async fn find(
    modules: &Api<DynamicObject>,
    subject: &Subject,
) -> Result<Option<DynamicObject>, ApiError> {
    match module_status::read(modules, subject.name()).await {
        Err(error) if error.is_not_found() => Ok(None),
        live => Ok(Some(live?).filter(|it| it.metadata.uid.as_ref() == Some(&subject.uid))),
    }
}

pub(super) async fn read(
    modules: &Api<DynamicObject>,
    subject: &Subject,
) -> Result<Option<AuditStatus>, ApiError> {
    Ok(find(modules, subject).await?.as_ref().and_then(AuditStatus::of))
}

/// Writes and logs `new`, unless the status says the same already. `None` removes the field.
pub(super) async fn write(
    modules: &Api<DynamicObject>,
    subject: &Subject,
    new: Option<AuditStatus>,
) -> Result<(), ApiError> {
    let mut conflicts = 0;
    loop {
        let Some(live) = find(modules, subject).await? else { return Ok(()) };
        let old = AuditStatus::of(&live).map(|old| AuditStatus { changed_at: None, ..old });
        if old == new {
            return Ok(());
        }
        let changed_at = Some(Time(Timestamp::now()));
        let dated = new.clone().map(|new| AuditStatus { changed_at, ..new });
        match module_status::replace_field(modules, &live, "audit", json!(dated)).await {
            Err(error) if error.is_conflict() && conflicts < MAX_CONFLICTS => conflicts += 1,
            written => {
                written?;
                new.inspect(|new| log_change(subject.name(), &old.unwrap_or_default(), new));
                return Ok(());
            }
        }
    }
}

/// Logs each problem once, when it first appears in the status.
fn log_change(module: &str, old: &AuditStatus, new: &AuditStatus) {
    if (&old.revision, old.violations) != (&new.revision, new.violations) {
        let AuditStatus { revision, objects, violations, .. } = new;
        tracing::info!(module, revision, objects, violations, "audited");
    }
    for gap in new.unaudited.iter().filter(|gap| !old.unaudited.contains(gap)) {
        let (reason, error, resources) = (&gap.reason, &gap.message, gap.resources.join(","));
        tracing::warn!(module, reason, error, resources, "cannot audit some resources");
    }
    if let Some(reports) = &new.reports
        && !matches!(reports.reason.as_str(), "Current" | "Writing")
        && old.reports.as_ref().is_none_or(|old| old.reason != reports.reason)
    {
        let (reason, error) = (&reports.reason, &reports.message);
        tracing::warn!(module, reason, error, "cannot write the audit's reports");
    }
}
