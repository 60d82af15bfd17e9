//! The results for a fleet. As JSON, this is the output of `node check -o json`.

use plimsoll_contract::{
    Diagnostic, Position,
    node::{Change, Details, Pool},
};
use plimsoll_manifests::Skipped;
use serde::{Serialize, Serializer};

use super::versions::Running;
use crate::{Status, output::count};

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Report {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) to_version: Option<String>,
    #[serde(rename = "results", serialize_with = "with_verdicts")]
    pub(super) pools: Vec<PoolReport>,
    #[serde(rename = "errors", skip_serializing_if = "Vec::is_empty")]
    pub(super) problems: Vec<Diagnostic>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) notes: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) skipped: Vec<Skipped>,
    /// How many of the notes are about nodes whose configuration is not among the files.
    #[serde(skip)]
    pub(super) not_found: usize,
}

/// One pool at one of the versions that it runs.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PoolReport {
    pub(super) name: String,
    pub(super) kind: String,
    #[serde(flatten)]
    pub(super) position: Position,
    pub(super) kubernetes_version: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) version_from: Option<Position>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) version_assumed: bool,
    #[serde(skip)]
    pub(super) is_checked: bool,
    pub(super) refusals: Vec<Staged<Diagnostic>>,
    pub(super) changes: Vec<Staged<Change>>,
    pub(super) warnings: Vec<Staged<Diagnostic>>,
}

/// The first version at which a message applies.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Stage {
    Now,
    Upgrade,
}

#[derive(Serialize)]
pub(super) struct Staged<T> {
    pub(super) stage: Stage,
    #[serde(flatten)]
    pub(super) item: T,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Verdict {
    Ready,
    NeedsChanges,
    Refused,
    NotChecked,
}

impl Verdict {
    /// What is said of one pool, and of several.
    pub(super) fn words(self) -> [&'static str; 2] {
        match self {
            Self::Ready => ["ready", "ready"],
            Self::NeedsChanges => ["needs changes", "need changes"],
            Self::Refused => ["refused", "refused"],
            Self::NotChecked => ["not checked", "not checked"],
        }
    }
}

fn with_verdicts<S: Serializer>(pools: &[PoolReport], serializer: S) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct WithVerdict<'a> {
        verdict: Verdict,
        #[serde(flatten)]
        pool: &'a PoolReport,
    }
    serializer.collect_seq(pools.iter().map(|pool| WithVerdict { verdict: pool.verdict(), pool }))
}

impl PoolReport {
    pub(super) fn new(pool: &Pool, running: &Running) -> Self {
        let kubernetes_version = running.known().map(str::to_owned);
        Self {
            name: pool.name.clone(),
            kind: pool.kind.clone(),
            position: pool.position.clone().unwrap_or_default(),
            version_from: running.from.clone().filter(|_| kubernetes_version.is_some()),
            version_assumed: running.is_assumed && kubernetes_version.is_some(),
            kubernetes_version,
            is_checked: false,
            refusals: Vec::new(),
            changes: Vec::new(),
            warnings: Vec::new(),
        }
    }

    /// Adds the messages at the positions that `is_own` accepts, unless an earlier stage has them.
    pub(super) fn add(
        &mut self,
        stage: Stage,
        details: &Details,
        is_own: impl Fn(Option<&Position>) -> bool,
    ) {
        let refusals = details.refusals.iter().filter(|it| is_own(it.position.as_ref()));
        add_new(&mut self.refusals, stage, refusals);
        let changes = details.changes.iter().filter(|it| is_own(it.position.as_ref()));
        add_new(&mut self.changes, stage, changes);
        let placed = details.warnings.iter().filter(|it| it.position.is_some());
        add_new(&mut self.warnings, stage, placed.filter(|it| is_own(it.position.as_ref())));
    }

    pub(super) fn verdict(&self) -> Verdict {
        if !self.refusals.is_empty() {
            Verdict::Refused
        } else if !self.is_checked {
            Verdict::NotChecked
        } else if !self.changes.is_empty() {
            Verdict::NeedsChanges
        } else {
            Verdict::Ready
        }
    }
}

fn add_new<'a, T: Clone + PartialEq + 'a>(
    all: &mut Vec<Staged<T>>,
    stage: Stage,
    items: impl Iterator<Item = &'a T>,
) {
    let new = items.filter(|item| all.iter().all(|known| known.item != **item));
    let new: Vec<_> = new.map(|item| Staged { stage, item: item.clone() }).collect();
    all.extend(new);
}

impl Report {
    pub(super) fn status(&self) -> Status {
        match self.pools.iter().all(|pool| pool.verdict() == Verdict::Ready) {
            _ if !self.problems.is_empty() => Status::Failed,
            true => Status::Clean,
            false => Status::Findings,
        }
    }

    /// One line, unless there was no pool.
    pub(super) fn summary(&self) -> Option<String> {
        let verdicts =
            [Verdict::Ready, Verdict::NeedsChanges, Verdict::Refused, Verdict::NotChecked];
        let counts = verdicts.into_iter().filter_map(|verdict| {
            let pools = self.pools.iter().filter(|pool| pool.verdict() == verdict).count();
            (pools > 0).then(|| format!("{pools} {}", verdict.words()[usize::from(pools > 1)]))
        });
        let counts = counts.collect::<Vec<_>>().join(", ");
        let target = self.to_version.as_ref().map(|it| format!(" for {it}")).unwrap_or_default();
        let mut summary = format!("checked {}{target}: {counts}", count(self.pools.len(), "pool"));
        if self.not_found > 0 {
            summary += &format!("; {} not found", count(self.not_found, "configuration"));
        }
        if !self.problems.is_empty() {
            summary += &format!("; {} in the input", count(self.problems.len(), "error"));
        }
        (!self.pools.is_empty()).then_some(summary)
    }
}
