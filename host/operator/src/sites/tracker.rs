//! Schedules the reconciliations of one set, and keeps the latest outcome.

use std::time::Duration;

use plimsoll_engine::site::{DesiredObject, SetName, Site};
use plimsoll_kube::api::Backoff;
use tokio::time::Instant;

use super::{
    outcome::{Outcome, Reason, Stop},
    set::{DesiredSet, Set},
    state::{SharedState, Snapshot},
};

const FIRST_RETRY: Duration = Duration::from_millis(250);
const LONGEST_RETRY: Duration = Duration::from_secs(30);

/// The desired state of a set, or the reason to leave the set unchanged.
pub(super) type Planned = Result<DesiredSet, Outcome>;

pub(super) struct SetTracker {
    pub(super) set: Set,
    /// `None` while the set must be left unchanged.
    desired: Option<DesiredSet>,
    /// `None` until this process has reconciled the set.
    pub(super) outcome: Option<Outcome>,
    /// Whether the desired objects have been applied.
    pub(super) applied: bool,
    /// Whether the desired state has got past any hold, so that what is left is only repair.
    is_released: bool,
    /// Whether the next change is a rollback, which no dependency may hold.
    pub(super) is_urgent: bool,
    due: Instant,
    backoff: Backoff,
}

impl SetTracker {
    pub(super) fn new(name: SetName) -> Self {
        Self {
            set: Set::new(name),
            desired: None,
            outcome: None,
            applied: false,
            is_released: false,
            is_urgent: false,
            due: Instant::now(),
            backoff: Backoff::between(FIRST_RETRY, LONGEST_RETRY),
        }
    }

    /// Sets the desired state. After an error, the set is left unchanged.
    pub(super) fn update(&mut self, site: Option<&Site>, planned: Planned) {
        let mut desired = match planned {
            Ok(desired) => desired,
            Err(outcome) => {
                (self.desired, self.applied) = (None, false);
                return self.set_outcome(site, outcome);
            }
        };
        let is_same = |old: &DesiredSet| old.deploys_as(&desired) && old.hashes == desired.hashes;
        self.is_released &= self.desired.as_ref().is_some_and(is_same);
        desired.hold.take_if(|_| self.is_released || self.is_urgent);
        if self.desired.as_ref() == Some(&desired) {
            // A set that the rollback does not change must not spend its urgency on a later change.
            self.is_urgent &= !self.is_released;
            return;
        }
        // The set becomes unready now, and not only when its reconciliation starts.
        let has_work = desired.claims().next().is_some() || self.is_unready();
        if self.desired.as_ref().map_or(has_work, |old| !old.deploys_as(&desired)) {
            self.applied = false;
            self.outcome = self.outcome.take().map(|_| Outcome::applying());
        }
        self.desired = Some(desired);
        self.backoff.reset();
        self.requeue_now();
    }

    pub(super) fn is_unready(&self) -> bool {
        self.outcome.as_ref().is_some_and(|outcome| !outcome.reason.is_ready())
    }

    /// Whether a change may be waiting for a dependency.
    pub(super) fn is_held(&self) -> bool {
        !self.is_released && self.desired.as_ref().is_some_and(|it| it.hold.is_some())
    }

    /// Whether the inventory lists more objects than are desired.
    pub(super) fn has_stale_members(&self) -> bool {
        let desired = self.desired.iter().flat_map(|desired| &desired.objects);
        let count = desired.filter(|it| !it.is_unowned()).count();
        self.set.inventory.record().is_some_and(|record| record.members.len() > count)
    }

    pub(super) fn requeue_now(&mut self) {
        self.due = Instant::now();
    }

    pub(super) fn due(&self) -> Option<Instant> {
        self.desired.as_ref().map(|_| self.due)
    }

    pub(super) fn is_due(&self) -> bool {
        self.due().is_some_and(|due| due <= Instant::now())
    }

    /// Reconciles the set, if that is due.
    pub(super) async fn run(&mut self, shared: &SharedState, snapshot: &Snapshot) {
        let Some(desired) = self.desired.clone().filter(|_| self.is_due()) else { return };

        let (mut outcome, requeue) = match self.set.reconcile(shared, snapshot, &desired).await {
            Ok(done) => {
                (self.applied, self.is_released, self.is_urgent) = (true, true, false);
                self.backoff.reset();
                done
            }
            // A dry run may fail only because a dependency has yet to provide something.
            Err(Stop::Outcome(outcome)) => {
                (desired.hold.clone().unwrap_or(outcome), self.backoff.next_delay())
            }
            Err(Stop::Raced) => {
                let retry = self.backoff.next_delay();
                // A few lost races are normal. A set that keeps losing them is not ready.
                if self.backoff.failures() < 5 {
                    self.due = Instant::now() + retry;
                    return;
                }
                (Reason::Progressing.because("held up by other writers"), retry)
            }
        };
        self.due = Instant::now() + requeue;
        if outcome.reason.is_failure() {
            let mut redactor = DesiredObject::redactor(&desired.objects);
            desired.objects.iter().for_each(|object| redactor.learn_text(&object.json));
            redactor.redact(&mut outcome.message);
        }
        shared.metrics.reconciles.with([self.set.name.component(), outcome.reason.as_str()]).inc();
        self.set_outcome(desired.site.as_ref(), outcome);
    }

    fn set_outcome(&mut self, site: Option<&Site>, outcome: Outcome) {
        if outcome.reason.is_failure() && self.outcome.as_ref() != Some(&outcome) {
            let (site, reason) = (site.map(Site::name), outcome.reason.as_str());
            let (component, error) = (self.set.name.component(), &outcome.message);
            tracing::warn!(component, site, reason, error, "cannot reconcile a component");
        }
        self.outcome = Some(outcome);
    }
}
