//! When a set is looked at, and what came of it.

use std::time::Duration;

use plimsoll_engine::site::{DesiredObject, SetName, Site};
use plimsoll_kube::api::Backoff;
use tokio::time::Instant;

use super::{
    outcome::{Outcome, Reason, Stop},
    set::{DesiredSet, Set},
    state::{SharedState, Snapshot},
};

/// Retries start this soon, and double up to the longest pause.
const FIRST_RETRY: Duration = Duration::from_millis(250);
const LONGEST_RETRY: Duration = Duration::from_secs(30);

/// What a set is to be, or why it is left as it is.
pub(super) type Planned = Result<DesiredSet, Outcome>;

pub(super) struct SetTracker {
    pub(super) set: Set,
    /// `None` while it is to be left as it is.
    goal: Option<DesiredSet>,
    /// `None` until this process has looked.
    pub(super) outcome: Option<Outcome>,
    /// Whether the goal's objects have been applied.
    pub(super) applied: bool,
    due: Instant,
    backoff: Backoff,
}

impl SetTracker {
    pub(super) fn new(name: SetName) -> Self {
        Self {
            set: Set::new(name),
            goal: None,
            outcome: None,
            applied: false,
            due: Instant::now(),
            backoff: Backoff::between(FIRST_RETRY, LONGEST_RETRY),
        }
    }

    /// Sets the goal. After an error, the set is left as it is.
    pub(super) fn update(&mut self, component: &str, site: Option<&Site>, planned: Planned) {
        let goal = match planned {
            Ok(goal) => goal,
            Err(outcome) => {
                (self.goal, self.applied) = (None, false);
                return self.set_outcome(component, site, outcome);
            }
        };
        if self.goal.as_ref() == Some(&goal) {
            return;
        }
        // From this moment, and not only once its turn has come, it is not ready.
        let has_work = !goal.objects.is_empty() || self.is_unready();
        if self.goal.as_ref().map_or(has_work, |old| old.objects != goal.objects) {
            self.applied = false;
            self.outcome =
                self.outcome.take().map(|_| Reason::Progressing.because("being applied"));
        }
        self.goal = Some(goal);
        self.backoff.reset();
        self.wake();
    }

    pub(super) fn is_unready(&self) -> bool {
        self.outcome.as_ref().is_some_and(|outcome| !outcome.reason.is_ready())
    }

    /// Whether its inventory lists more than its goal has.
    pub(super) fn has_leftovers(&self) -> bool {
        let wanted = self.goal.as_ref().map_or(0, |goal| goal.objects.len());
        self.set.inventory.record().is_some_and(|record| record.members.len() > wanted)
    }

    pub(super) fn wake(&mut self) {
        self.due = Instant::now();
    }

    pub(super) fn due(&self) -> Option<Instant> {
        self.goal.as_ref().map(|_| self.due)
    }

    pub(super) fn is_due(&self) -> bool {
        self.due().is_some_and(|due| due <= Instant::now())
    }

    /// Makes a pass, if one is due.
    pub(super) async fn run(&mut self, component: &str, shared: &SharedState, snapshot: &Snapshot) {
        let Some(goal) = self.goal.clone().filter(|_| self.is_due()) else { return };

        let (outcome, again) = match self.set.sync(shared, snapshot, &goal).await {
            Ok((outcome, again)) => {
                self.applied = true;
                self.backoff.reset();
                (Some(outcome), again)
            }
            Err(stop) => {
                let retry = self.backoff.next_delay();
                match stop {
                    Stop::Because(outcome) => (Some(outcome), retry),
                    // Once is no news, but a set that never gets its turn is not ready.
                    Stop::Raced if self.backoff.failures() < 5 => (None, retry),
                    Stop::Raced => {
                        (Some(Reason::Progressing.because("held up by other writers")), retry)
                    }
                }
            }
        };
        self.due = Instant::now() + again;
        if let Some(mut outcome) = outcome {
            if outcome.reason.is_failure() {
                let mut redactor = DesiredObject::redactor(&goal.objects);
                goal.objects.iter().for_each(|desired| redactor.learn_text(&desired.json));
                redactor.redact(&mut outcome.message);
            }
            shared.metrics.count_reconcile(component, outcome.reason);
            self.set_outcome(component, goal.site.as_ref(), outcome);
        }
    }

    fn set_outcome(&mut self, component: &str, site: Option<&Site>, outcome: Outcome) {
        if outcome.reason.is_failure() && self.outcome.as_ref() != Some(&outcome) {
            let (site, reason) = (site.map(Site::name), outcome.reason.as_str());
            let error = &outcome.message;
            tracing::warn!(component, site, reason, error, "cannot reconcile a component");
        }
        self.outcome = Some(outcome);
    }
}
