//! Counts how each candidate compares with the active version, and adds that to the status.
//!
//! Requests reach any replica, so these counts are the only thing that a follower writes.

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
    registry::{ModuleEntry, Version},
};

const FLUSH_INTERVAL: Duration = Duration::from_secs(2);
/// Keeps the status small. Further changes are not listed, but still count as differences.
const MAX_CHANGES: usize = 100;
const MAX_CHARS: usize = 300;

/// This replica's counts that are not in a status yet. Clones share them.
#[derive(Clone)]
pub(crate) struct Scores {
    /// Scores by Module name. The flag means: replace the status's score instead of adding to it.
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
        let is_same = |it: &ChangeStatus| it.rule == change.rule && it.effect == change.effect;
        match self.changes.iter().position(is_same) {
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
        let help = "Decisions that a candidate was also asked for, by whether it agreed";
        let decisions =
            metrics.family("shadow_decisions", help, ["module", "result"], Counter::default);
        Self { unwritten: Arc::default(), decisions }
    }

    /// Counts one decision about `subject`. Without an outcome it counts as skipped.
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

    /// Replaces a Module's score instead of adding to it.
    pub(crate) fn replace(&self, module: &str, score: Score) {
        locked(&self.unwritten).insert(module.into(), (score, true));
    }

    /// Drops the counts of each Module and revisions for which `is_current` is false.
    pub(crate) fn retain(&self, is_current: impl Fn(&str, &str) -> bool) {
        let mut all = locked(&self.unwritten);
        for (module, _) in all.extract_if(|module, it| !is_current(module, &it.0.revisions)) {
            self.decisions.forget(&module);
        }
    }

    pub(crate) async fn run(self, api: Api<DynamicObject>) {
        loop {
            tokio::time::sleep(FLUSH_INTERVAL).await;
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
                // Keep unwritten counts for the next flush, unless a newer score replaces them.
                let mut all = locked(&self.unwritten);
                if written != Ok(true)
                    && let Some((known, is_newer @ false)) = all.get_mut(&module)
                    && known.revisions == score.revisions
                {
                    known.add(score);
                    *is_newer = replaces;
                }
            }
        }
    }
}

/// Returns false, without writing, while the leader's status is about other revisions.
async fn write(
    api: &Api<DynamicObject>,
    module: &str,
    score: Score,
    replaces: bool,
) -> Result<bool, ApiError> {
    let mut object = api::call(api.get(module)).await?;
    let old = ModuleStatus::of(&object).shadow.filter(|old| old.revisions == score.revisions);
    let Some(old) = old else { return Ok(false) };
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

/// The two versions of `entry`, if they can be compared.
pub(crate) fn pair(entry: &ModuleEntry) -> Option<Pair<'_>> {
    let pair = [entry.active.as_ref()?, entry.candidate.as_ref()?];
    let [active, candidate] = pair.map(|version| version.loaded.module().manifest().kind);
    (active == candidate).then_some(pair)
}

/// The value of [`Score::revisions`] for `pair`.
pub(crate) fn revisions(pair: Pair<'_>) -> String {
    pair.map(|version| version.revision()).join("..")
}
