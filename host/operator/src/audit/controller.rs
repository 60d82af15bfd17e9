//! The leader's loop: audits the modules that are due, and publishes what it finds.

use std::{pin::pin, sync::Arc, time::Duration};

use kube::Client;
use plimsoll_kube::api::ApiError;

use super::{
    metrics::AuditMetrics,
    reports::{
        content::Reports,
        sync::{ReportWriter, SyncState},
    },
    scan::Audit,
    schedule::{Schedule, Subject},
    status,
    worker::Worker,
};
use crate::shared::{audit_status::ReportsStatus, module_status, registry::Registry};

pub(super) struct Controller {
    pub(super) worker: Worker,
    pub(super) metrics: AuditMetrics,
    pub(super) client: Client,
    pub(super) registry: Registry,
    pub(super) interval: Option<Duration>,
}

impl Controller {
    pub(super) async fn run(self: Arc<Self>) {
        let mut schedule = Schedule::new(self.interval, self.metrics.clone());
        let mut registry = self.registry.clone();
        loop {
            schedule.follow(&registry.snapshot().unwrap_or_default());
            tokio::select! {
                () = registry.changed() => {}
                () = schedule.until_due() => self.audit_due(&mut schedule).await,
            }
        }
    }

    async fn audit_due(&self, schedule: &mut Schedule) {
        let (audited, others): (Vec<_>, Vec<_>) =
            schedule.take_due().into_iter().partition(|it| it.is_audited);
        for subject in others {
            self.attempt(schedule, &subject, self.withdraw(&subject)).await;
        }
        for audit in self.following(schedule, self.worker.audit(audited)).await {
            let (subject, is_interrupted) =
                (audit.subject.clone(), audit.findings.is_interrupted());
            let was_interrupted = schedule.note_interruption(&subject, is_interrupted);
            // One failed request would otherwise delete reports that the next audit writes again.
            if is_interrupted && !was_interrupted {
                schedule.retry(&subject);
            } else {
                self.attempt(schedule, &subject, self.publish(audit)).await;
            }
        }
    }

    /// Awaits `work`, and meanwhile keeps the schedule current, which cancels what is outdated.
    async fn following<T>(&self, schedule: &mut Schedule, work: impl Future<Output = T>) -> T {
        let (mut registry, mut work) = (self.registry.clone(), pin!(work));
        loop {
            schedule.follow(&registry.snapshot().unwrap_or_default());
            tokio::select! {
                result = &mut work => return result,
                () = registry.changed() => {}
            }
        }
    }

    /// Runs `writes` while `subject` is current, and retries unless they return that they are done.
    async fn attempt(
        &self,
        schedule: &mut Schedule,
        subject: &Subject,
        writes: impl Future<Output = Result<bool, ApiError>>,
    ) {
        let result = self.following(schedule, subject.outdated.run_until_cancelled(writes)).await;
        if let Some(Err(error)) = &result {
            tracing::warn!(module = subject.name(), %error, "cannot publish the audit");
        }
        if result != Some(Ok(true)) {
            schedule.retry(subject);
        }
    }

    /// Returns whether no write is left for a later audit.
    async fn publish(&self, audit: Audit) -> Result<bool, ApiError> {
        let Audit { subject, findings, reports, took } = audit;
        self.metrics.record(subject.name(), &findings, took);
        let mut new = findings.into_status(&subject.revision, subject.mode);
        let is_done = match reports {
            Some(reports) => {
                let state = self.writer(&subject).sync(&reports.all).await;
                new.reports = Some(state.to_status(&reports));
                state != SyncState::Writing
            }
            None => {
                new.reports = self.remove_reports(&subject).await?;
                new.reports.is_none()
            }
        };
        let modules = module_status::modules(self.client.clone());
        status::write(&modules, &subject, Some(new)).await.map(|()| is_done)
    }

    /// Removes all that earlier audits have published, and returns whether that is done.
    async fn withdraw(&self, subject: &Subject) -> Result<bool, ApiError> {
        if self.remove_reports(subject).await?.is_some() {
            return Ok(false);
        }
        let modules = module_status::modules(self.client.clone());
        status::write(&modules, subject, None).await.map(|()| true)
    }

    /// Deletes the module's reports, if its status tells of any. Returns a status while some are left.
    async fn remove_reports(&self, subject: &Subject) -> Result<Option<ReportsStatus>, ApiError> {
        let modules = module_status::modules(self.client.clone());
        if status::read(&modules, subject).await?.is_none_or(|old| old.reports.is_none()) {
            return Ok(None);
        }
        let none = Reports::default();
        Ok(match self.writer(subject).sync(&none.all).await {
            // Without the right to delete them, the reports stay until their Module goes.
            SyncState::Current | SyncState::NotInstalled | SyncState::Forbidden => None,
            unfinished => Some(unfinished.to_status(&none)),
        })
    }

    fn writer<'a>(&'a self, subject: &'a Subject) -> ReportWriter<'a> {
        ReportWriter { client: &self.client, module: subject.name(), metrics: &self.metrics }
    }
}
