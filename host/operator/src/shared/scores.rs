//! What this replica has counted, until it has added that to each Module's status.
//!
//! Requests reach any replica, so these counts are the one thing that a follower writes.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use kube::{Api, api::DynamicObject};
use plimsoll_decisions::{Change, Outcome};
use plimsoll_kube::api::{self, ApiError, locked};
use prometheus_client::metrics::counter::Counter;
use serde_json::json;

use crate::shared::{
    metrics::{Family, Metrics},
    module_status::{ChangeStatus, ModuleStatus, Score},
    registry::{Slot, Version},
};

const FLUSH: Duration = Duration::from_secs(2);
/// A status stays small. Further changes count as differences all the same.
const MAX_CHANGES: usize = 100;
const MAX_CHARS: usize = 300;

/// Clones share everything.
#[derive(Clone)]
pub(crate) struct Scores {
    /// By Module, each with whether it replaces the status's score rather than adding to it.
    unwritten: Arc<Mutex<HashMap<String, (Score, bool)>>>,
    decisions: Family<Counter, 2>,
}

impl Score {
    pub(crate) fn new(revisions: &str) -> Self {
        Self { revisions: revisions.into(), ..Self::default() }
    }

    pub(crate) fn note(&mut self, change: &Change, example: &str) {
        let [rule, effect, example] =
            [&change.rule, &change.effect, example].map(|it| it.chars().take(MAX_CHARS).collect());
        self.add_change(ChangeStatus { rule, effect, count: 1, example });
    }

    fn add_change(&mut self, change: ChangeStatus) {
        match self
            .changes
            .iter()
            .position(|known| (&known.rule, &known.effect) == (&change.rule, &change.effect))
        {
            Some(index) => self.changes[index].count += change.count,
            None if self.changes.len() < MAX_CHANGES => self.changes.push(change),
            None => {}
        }
    }

    fn add(&mut self, more: Self) {
        self.agreements += more.agreements;
        self.differences += more.differences;
        self.skipped += more.skipped;
        more.changes.into_iter().for_each(|change| self.add_change(change));
    }
}

impl Scores {
    pub(crate) fn new(metrics: &Metrics) -> Self {
        let help = "Decisions that were put to a candidate, by how it compares";
        let decisions =
            metrics.family("shadow_decisions", help, ["module", "result"], Counter::default);
        Self { unwritten: Arc::default(), decisions }
    }

    /// Counts one decision about `subject`; without an outcome, as skipped.
    pub(crate) fn count(
        &self,
        module: &str,
        revisions: &str,
        outcome: Option<&Outcome>,
        subject: &str,
    ) {
        let mut one = Score::new(revisions);
        let (count, result) = match outcome {
            Some(outcome) if outcome.is_same() => (&mut one.agreements, "agreement"),
            Some(Outcome::Compared { changes, .. }) => {
                changes.iter().for_each(|change| one.note(change, subject));
                (&mut one.differences, "difference")
            }
            _ => (&mut one.skipped, "skipped"),
        };
        *count = 1;
        self.decisions.with([module, result]).inc();
        let mut all = locked(&self.unwritten);
        match all.get_mut(module) {
            Some((known, _)) if known.revisions == revisions => known.add(one),
            _ => drop(all.insert(module.into(), (one, false))),
        }
    }

    /// Makes `score` the whole of a Module's.
    pub(crate) fn replace(&self, module: &str, score: Score) {
        locked(&self.unwritten).insert(module.into(), (score, true));
    }

    /// Forgets the Modules and revisions that `is_current` does not know.
    pub(crate) fn retain(&self, is_current: impl Fn(&str, &str) -> bool) {
        locked(&self.unwritten).retain(|module, (score, _)| {
            let stays = is_current(module, &score.revisions);
            if !stays {
                self.decisions.forget(module);
            }
            stays
        });
    }

    pub(crate) async fn run(self, api: Api<DynamicObject>) {
        loop {
            tokio::time::sleep(FLUSH).await;
            let take = |(module, (score, replaces)): (&String, &mut (Score, bool))| {
                let empty = Score::new(&score.revisions);
                (*score != empty || *replaces).then(|| {
                    (module.clone(), std::mem::replace(score, empty), std::mem::take(replaces))
                })
            };
            let due: Vec<_> = locked(&self.unwritten).iter_mut().filter_map(take).collect();
            for (module, score, replaces) in due {
                let written = write(&api, &module, score.clone(), replaces).await;
                if let Some(error) = written.as_ref().err().filter(|error| !error.is_conflict()) {
                    tracing::warn!(module, %error, "cannot report on the candidate");
                }
                if written != Ok(true)
                    && let Some((known, is_newer @ false)) =
                        locked(&self.unwritten).get_mut(&module)
                    && known.revisions == score.revisions
                {
                    known.add(score);
                    *is_newer = replaces;
                }
            }
        }
    }
}

/// Says whether the status was about the same revisions, as it is once the leader has them too.
async fn write(
    api: &Api<DynamicObject>,
    module: &str,
    score: Score,
    replaces: bool,
) -> Result<bool, ApiError> {
    let mut object = api::call(api.get(module)).await?;
    let Some(old) = ModuleStatus::of(&object).shadow.filter(|old| old.revisions == score.revisions)
    else {
        return Ok(false);
    };
    let mut new = if replaces { Score::new(&score.revisions) } else { old.clone() };
    new.add(score);
    if new != old {
        object.data["status"]["shadow"] = json!(new);
        api::call(api.replace_status(module, &api::post_params(), &object)).await?;
    }
    Ok(true)
}

/// The active version and the candidate.
pub(crate) type Pair<'a> = [&'a Arc<Version>; 2];

/// The two versions of `slot`, if they can be compared.
pub(crate) fn pair(slot: &Slot) -> Option<Pair<'_>> {
    let pair = [slot.active.as_ref()?, slot.candidate.as_ref()?];
    let [active, candidate] = pair.map(|version| version.loaded.module().manifest().kind);
    (active == candidate).then_some(pair)
}

/// What a score is about.
pub(crate) fn revisions(pair: Pair<'_>) -> String {
    pair.map(|version| version.revision()).join("..")
}
