//! Summarizes many comparisons in bounded memory.

use std::collections::BTreeMap;

use plimsoll_contract::facts::Query;
use plimsoll_runtime::{
    Fault, Output,
    redact::{self, Redactor},
};
use serde::Serialize;

use crate::compare::{Change, compare, shorten, verdict};

/// Beyond this many groups, changes are counted under `(other rules)`.
const MAX_GROUPS: usize = 1000;
/// Longer than any name in Kubernetes.
const MAX_NAME: usize = 400;

/// The result of running a new version of a module on one earlier decision.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// Both versions ran. `changes` is empty if they agree.
    Compared {
        /// The old and the new answer, in a word each; `fault` where there is none.
        verdicts: [&'static str; 2],
        /// How they differ.
        changes: Vec<Change>,
    },
    /// The new version needs a fact that was neither recorded nor supplied.
    Undetermined(Box<Query>),
    /// The recorded call faulted, so there is no answer to compare with.
    Faulted {
        /// The fault's label.
        reason: String,
    },
    /// Secrets were removed from the record, so the comparison is not conclusive.
    Redacted {
        /// Whether the two answers agree, ignoring messages and values.
        alike: bool,
    },
}

impl Outcome {
    /// Compares two calls.
    pub fn between(old: &Result<Output, Fault>, new: &Result<Output, Fault>) -> Self {
        let fault = |effect, fault: &Fault| {
            vec![Change::new("(fault)", effect).with_quote(&format!("the module {fault}"))]
        };
        let changes = match (old, new) {
            (Ok(old), Ok(new)) => compare(old, new),
            (Ok(_), Err(new)) => fault("now faults", new),
            (Err(old), Ok(_)) => fault("no longer faults", old),
            (Err(_), Err(new)) => fault("still faults", new),
        };
        let verdicts = [old, new].map(|answer| answer.as_ref().map_or("fault", verdict));
        Self::Compared { verdicts, changes }
    }

    /// Whether the versions were compared, and agree.
    pub fn is_same(&self) -> bool {
        matches!(self, Self::Compared { changes, .. } if changes.is_empty())
    }

    /// Drops the quotes, for an input that is secret.
    pub fn without_quotes(mut self) -> Self {
        if let Self::Compared { changes, .. } = &mut self {
            changes.iter_mut().for_each(|change| change.quote.clear());
        }
        self
    }

    /// Redacts the quotes. `redactor` is called only if there is a change.
    pub fn redacted(mut self, redactor: impl FnOnce() -> Redactor) -> Self {
        if let Self::Compared { changes, .. } = &mut self
            && !changes.is_empty()
        {
            let redactor = redactor();
            changes.iter_mut().for_each(|change| redactor.redact(&mut change.quote));
        }
        self
    }

    pub(crate) fn add(&mut self, change: Change) {
        if let Self::Compared { changes, .. } = self {
            changes.push(change);
        }
    }
}

/// An [`Outcome`], and the input that it is for.
pub struct Finding {
    /// The file that has the input.
    pub file: String,
    /// The line number from 1, or 0 for the whole file.
    pub line: u64,
    /// What the decision was about, such as `CREATE Pod shop/web`.
    pub subject: String,
    /// The result of the comparison.
    pub outcome: Outcome,
}

/// The totals of a comparison. Each decision counts in `decisions` and in one of the next five.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[expect(missing_docs, reason = "these count the cases of `Outcome`")]
pub struct Counts {
    pub decisions: u64,
    pub identical: u64,
    pub changed: u64,
    pub undetermined: u64,
    pub faulted: u64,
    pub redacted: u64,
    /// The redacted decisions whose answers differ, ignoring messages and values.
    pub redacted_unlike: u64,
    /// The changed decisions on which the new version faults.
    pub new_faults: u64,
}

/// The decisions that one rule changes in one way.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Group {
    /// As in [`Change`].
    pub rule: String,
    /// As in [`Change`].
    pub effect: String,
    /// The number of decisions.
    pub count: u64,
    /// A few of the decisions, those whose verdict changes first.
    pub examples: Vec<Example>,
}

/// One of a group's decisions.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[expect(missing_docs, reason = "these are as in `Finding` and `Change`")]
pub struct Example {
    pub file: String,
    pub line: u64,
    pub subject: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub detail: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub message: String,
}

/// A [`Group`], and what else is known of it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GroupDetails {
    /// The group itself.
    pub group: Group,
    /// The number of its decisions whose verdict changes.
    pub changed_verdicts: u64,
    /// One entry for each of the group's examples.
    pub examples: Vec<ExampleDetails>,
}

/// What else is known of an [`Example`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ExampleDetails {
    /// The old and the new verdict, if they differ.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdicts: Option<[&'static str; 2]>,
    /// The unified diff of a rendered object; otherwise empty.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub diff: String,
}

type Groups = BTreeMap<(String, String), GroupDetails>;

/// A summary of how two versions of a module differ over many [`Finding`]s.
#[derive(Clone, Debug, Default)]
pub struct DiffSummary {
    /// The totals.
    pub counts: Counts,
    /// The number of decisions that changed, by their old and new verdict.
    pub verdicts: BTreeMap<[&'static str; 2], u64>,
    changes: Groups,
    lacking: Groups,
    examples: usize,
}

impl DiffSummary {
    /// An empty summary that keeps up to `examples` examples for each group.
    pub fn new(examples: usize) -> Self {
        Self { examples, ..Self::default() }
    }

    /// Counts one decision.
    pub fn add(&mut self, finding: &Finding) {
        let counts = &mut self.counts;
        counts.decisions += 1;
        match &finding.outcome {
            outcome if outcome.is_same() => counts.identical += 1,
            Outcome::Compared { verdicts, changes } => {
                counts.changed += 1;
                counts.new_faults += u64::from(verdicts[1] == "fault");
                if verdicts[0] != verdicts[1] {
                    *self.verdicts.entry(*verdicts).or_default() += 1;
                }
                for change in changes {
                    add_to_group(&mut self.changes, self.examples, finding, change);
                }
            }
            Outcome::Undetermined(query) => {
                counts.undetermined += 1;
                let category = match &**query {
                    Query::Object { kind, .. } | Query::List { kind, .. } => kind,
                    Query::Kind { .. } | Query::Schema { .. } => "(kinds)",
                    Query::AccessReview { .. } => "(access reviews)",
                    Query::Dns { .. } => "(DNS)",
                };
                let missing =
                    Change::new(category, "is not recorded").with_quote(&format!("needs {query}"));
                add_to_group(&mut self.lacking, self.examples, finding, &missing);
            }
            Outcome::Faulted { .. } => counts.faulted += 1,
            Outcome::Redacted { alike } => {
                counts.redacted += 1;
                counts.redacted_unlike += u64::from(!alike);
            }
        }
    }

    /// The groups of [`Self::changes_in_detail`].
    pub fn changes(&self) -> Vec<&Group> {
        self.changes_in_detail().into_iter().map(|details| &details.group).collect()
    }

    /// The changes by rule and effect: those that change the most verdicts, then the most frequent.
    pub fn changes_in_detail(&self) -> Vec<&GroupDetails> {
        by_importance(&self.changes)
    }

    /// The groups of [`Self::lacking_in_detail`].
    pub fn lacking(&self) -> Vec<&Group> {
        self.lacking_in_detail().into_iter().map(|details| &details.group).collect()
    }

    /// The kinds of missing fact that left decisions undetermined, the most frequent first.
    pub fn lacking_in_detail(&self) -> Vec<&GroupDetails> {
        by_importance(&self.lacking)
    }
}

fn add_to_group(groups: &mut Groups, limit: usize, finding: &Finding, change: &Change) {
    let mut key = (shorten(&change.rule, MAX_NAME), change.effect.clone());
    if groups.len() >= MAX_GROUPS && !groups.contains_key(&key) {
        key.0 = "(other rules)".into();
    }
    let (rule, effect) = key.clone();
    let GroupDetails { group, changed_verdicts, examples } =
        groups.entry(key).or_insert(GroupDetails {
            group: Group { rule, effect, count: 0, examples: Vec::new() },
            changed_verdicts: 0,
            examples: Vec::new(),
        });
    let Finding { file, line, subject, outcome } = finding;
    let verdicts = match outcome {
        Outcome::Compared { verdicts: [old, new], .. } if old != new => Some([*old, *new]),
        _ => None,
    };
    group.count += 1;
    *changed_verdicts += u64::from(verdicts.is_some());
    let place =
        examples.partition_point(|earlier| earlier.verdicts.is_some() || verdicts.is_none());
    if place < limit {
        // A report often has more readers than the input, so secrets are masked.
        let (message, diff) = change.split_quote();
        let [message, diff] = [message, diff].map(|text| redact::message(text).into_owned());
        let (file, subject, detail) = (file.clone(), subject.clone(), change.detail.clone());
        group.examples.insert(place, Example { file, line: *line, subject, detail, message });
        examples.insert(place, ExampleDetails { verdicts, diff });
        group.examples.truncate(limit);
        examples.truncate(limit);
    }
}

fn by_importance(groups: &Groups) -> Vec<&GroupDetails> {
    let mut all: Vec<_> = groups.values().collect();
    all.sort_by_key(|it| std::cmp::Reverse((it.changed_verdicts, it.group.count)));
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_every_change_but_keeps_a_bounded_number_of_groups_and_examples() {
        let mut summary = DiffSummary::new(2);
        for line in 0..MAX_GROUPS as u64 + 10 {
            let changes = vec![Change::new(line.to_string(), "added")];
            let outcome = Outcome::Compared { verdicts: ["accept"; 2], changes };
            summary.add(&Finding { file: "log".into(), line, subject: String::new(), outcome });
        }
        let groups = summary.changes();
        assert_eq!((summary.counts.changed, groups.len()), (1010, MAX_GROUPS + 1));
        assert_eq!((&*groups[0].rule, groups[0].count), ("(other rules)", 10));
        assert_eq!(groups[0].examples.len(), 2);
    }
}
