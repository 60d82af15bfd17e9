//! Which modules are to be audited, and when.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use plimsoll_runtime::{Grants, Kind, Mode};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::metrics::AuditMetrics;
use crate::shared::registry::{ModuleEntries, ModuleEntry, Version};

/// Changes within this time share one audit, and so one list of each kind.
const SETTLE_TIME: Duration = Duration::from_secs(2);
/// How soon an audit is repeated that could not finish its work, unless the interval is shorter.
const RETRY_DELAY: Duration = Duration::from_secs(30);

/// One version of one Module, in one mode.
pub(super) struct Subject {
    pub(super) uid: String,
    pub(super) version: Arc<Version>,
    pub(super) revision: String,
    pub(super) mode: Mode,
    /// False if audits are off or the module is of another kind. Old results are then removed.
    pub(super) is_audited: bool,
    /// Cancelled once the Module has changed or gone, or this replica has stopped leading.
    pub(super) outdated: CancellationToken,
}

impl Subject {
    pub(super) fn name(&self) -> &str {
        &self.version.name
    }

    /// Whether an audit of `entry` would be an audit of this.
    fn is_of(&self, entry: &ModuleEntry) -> bool {
        fn restriction(version: &Version) -> Option<&Grants> {
            version.restriction.as_ref().map(|(_, grants)| grants)
        }
        let is_same = |active: &Arc<Version>| {
            Arc::ptr_eq(active, &self.version)
                || (active.revision() == self.revision
                    && restriction(active) == restriction(&self.version))
        };
        entry.uid == self.uid
            && entry.mode() == self.mode
            && entry.active.as_ref().is_some_and(is_same)
    }
}

struct Scheduled {
    subject: Arc<Subject>,
    /// Set if it must not wait for the next audit of all modules.
    due: Option<Instant>,
    /// Whether a request of its last audit failed in a way that may pass.
    was_interrupted: bool,
}

/// The leader's plan. Dropping it cancels the running audit, and removes the metrics' series.
pub(super) struct Schedule {
    modules: BTreeMap<String, Scheduled>,
    interval: Option<Duration>,
    /// When all modules are audited next. `None` while they are, or if audits are off.
    next_round: Option<Instant>,
    metrics: AuditMetrics,
}

impl Schedule {
    pub(super) fn new(interval: Option<Duration>, metrics: AuditMetrics) -> Self {
        Self { modules: BTreeMap::new(), interval, next_round: None, metrics }
    }

    /// Schedules the modules that are new or have changed, and forgets those that are gone.
    pub(super) fn follow(&mut self, entries: &ModuleEntries) {
        let is_outdated = |name: &String, known: &mut Scheduled| {
            entries.get(name).is_none_or(|entry| !known.subject.is_of(entry))
        };
        let outdated: BTreeMap<_, _> = self.modules.extract_if(.., is_outdated).collect();
        let due = Some(self.after(SETTLE_TIME));
        for (name, entry) in entries {
            let Some(version) = entry.active.as_ref() else { continue };
            let is_admission = version.loaded.module().manifest().kind == Kind::Admission;
            self.modules.entry(name.clone()).or_insert_with(|| {
                let subject = Subject {
                    uid: entry.uid.clone(),
                    version: version.clone(),
                    revision: version.revision(),
                    mode: entry.mode(),
                    is_audited: is_admission && self.interval.is_some(),
                    outdated: CancellationToken::new(),
                };
                Scheduled { subject: subject.into(), due, was_interrupted: false }
            });
        }
        for (name, old) in outdated {
            old.subject.outdated.cancel();
            // Like the status, the series of a changed module stay until its next audit.
            let new = self.modules.get(&name).map(|it| &it.subject);
            if !new.is_some_and(|new| new.is_audited && new.uid == old.subject.uid) {
                self.metrics.forget(&name);
            }
        }
    }

    /// Waits until some module is due. The interval starts at the first call after a round.
    pub(super) async fn until_due(&mut self) {
        self.next_round = self.next_round.or(self.interval.map(|pause| Instant::now() + pause));
        match self.modules.values().filter_map(|it| it.due).chain(self.next_round).min() {
            Some(due) => tokio::time::sleep_until(due).await,
            None => std::future::pending().await,
        }
    }

    /// The modules to audit now. All that are waiting go together, even if some are not due yet.
    pub(super) fn take_due(&mut self) -> Vec<Arc<Subject>> {
        let is_round = self.next_round.take_if(|due| *due <= Instant::now()).is_some();
        let take = |it: &mut Scheduled| {
            let is_due = it.due.take().is_some() || (is_round && it.subject.is_audited);
            is_due.then(|| it.subject.clone())
        };
        self.modules.values_mut().filter_map(take).collect()
    }

    /// Records whether the audit of `subject` was interrupted, and returns the same of the last.
    pub(super) fn note_interruption(&mut self, subject: &Subject, is_interrupted: bool) -> bool {
        self.find(subject)
            .is_some_and(|it| std::mem::replace(&mut it.was_interrupted, is_interrupted))
    }

    /// Audits `subject` again soon.
    pub(super) fn retry(&mut self, subject: &Subject) {
        let due = self.after(RETRY_DELAY);
        if let Some(known) = self.find(subject) {
            known.due = Some(due);
        }
    }

    fn find(&mut self, subject: &Subject) -> Option<&mut Scheduled> {
        self.modules.get_mut(subject.name()).filter(|_| !subject.outdated.is_cancelled())
    }

    fn after(&self, delay: Duration) -> Instant {
        Instant::now() + self.interval.map_or(delay, |interval| interval.min(delay))
    }
}

impl Drop for Schedule {
    fn drop(&mut self) {
        self.follow(&ModuleEntries::new());
    }
}
