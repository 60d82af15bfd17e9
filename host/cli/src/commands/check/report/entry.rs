//! A finding as the sentences that every format prints.

use plimsoll_contract::{
    Diagnostic,
    admission::{Action, FailurePolicy, Violation},
};
use plimsoll_engine::{
    Level,
    admission::{Finding, ModuleFault, ModuleViolation},
};

use crate::output;

/// How many missing facts a note lists. The JSON output has them all.
const MAX_FACTS: usize = 5;

/// One message about an object.
pub(crate) struct Entry<'a> {
    pub(crate) kind: EntryKind<'a>,
    pub(crate) severity: Level,
    /// The message, which follows the object's name. It holds the user's text, and needs escaping.
    pub(crate) text: String,
}

#[derive(Clone, Copy)]
pub(crate) enum EntryKind<'a> {
    Violation(&'a ModuleViolation<'a>),
    Warning,
    Fault,
    /// A mutation, with its diff.
    Mutation(&'a str),
}

impl Entry<'_> {
    /// The policy, or else a name that no policy can have.
    pub(crate) fn rule(&self) -> &str {
        match self.kind {
            EntryKind::Violation(found) => &found.violation.policy,
            EntryKind::Warning => "plimsoll/warning",
            EntryKind::Fault => "plimsoll/fault",
            EntryKind::Mutation(_) => "plimsoll/mutation",
        }
    }

    /// The lines that belong under the sentence.
    pub(super) fn details(&self) -> std::str::Lines<'_> {
        match self.kind {
            EntryKind::Mutation(diff) => diff.lines(),
            _ => "".lines(),
        }
    }
}

pub(crate) fn entries<'a>(finding: &'a Finding<'_>) -> Vec<Entry<'a>> {
    let mut entries = Vec::new();
    if let Some(diff) = &finding.diff {
        let (kind, text) = (EntryKind::Mutation(diff), mutators(finding));
        entries.push(Entry { kind, severity: Level::Note, text });
    }
    for found in &finding.violations {
        let Violation { policy, action, message, .. } = &found.violation;
        let (severity, outcome) = match (action, found.monitored) {
            (_, Some(Action::Deny)) => (Level::Warning, "would be denied (monitor mode) by"),
            (Action::Deny, _) => (Level::Error, "denied by"),
            (Action::Warn, _) => (Level::Warning, "warning from"),
            (Action::Audit, _) => (Level::Note, "audited by"),
        };
        // A message that quotes its expression keeps that expression's line breaks.
        let message: Vec<_> = message.lines().map(str::trim).collect();
        let text = format!("{outcome} {policy}: {}", message.join(" "));
        entries.push(Entry { kind: EntryKind::Violation(found), severity, text });
    }
    entries.extend(finding.warnings.iter().map(|warning| Entry {
        kind: EntryKind::Warning,
        severity: Level::Warning,
        text: format!("warning: {warning}"),
    }));
    entries.extend(finding.faults.iter().map(|fault| Entry {
        kind: EntryKind::Fault,
        severity: Level::Error,
        text: format!("module `{}` {}; {}", fault.module, fault.message, consequence(fault)),
    }));
    entries
}

/// The reasons why a cluster's result might differ.
pub(super) fn caveats(finding: &Finding<'_>) -> Vec<String> {
    let mut caveats = Vec::new();
    if !finding.missing_facts.is_empty() {
        let facts = finding.missing_facts.iter().take(MAX_FACTS).map(ToString::to_string);
        let facts = facts.collect::<Vec<_>>().join(", ");
        let more = if finding.missing_facts.len() > MAX_FACTS { " and more" } else { "" };
        caveats.push(format!("the verdict needs what nobody supplied: {facts}{more}"));
    }
    let exempt = finding.exempt.iter();
    caveats.extend(exempt.map(|it| format!("no module sees this in a cluster: {}", it.message)));
    caveats
}

/// An entry with its subject, details and caveats, for formats that show entries one by one.
pub(super) fn in_full(finding: &Finding<'_>, entry: &Entry<'_>) -> Vec<String> {
    let notes = caveats(finding).into_iter().map(|caveat| format!("note: {caveat}"));
    let lines = [format!("{}: {}", finding.subject(), entry.text)].into_iter();
    lines.chain(entry.details().map(str::to_owned)).chain(notes).collect()
}

fn mutators(finding: &Finding<'_>) -> String {
    let names = |monitored| {
        let all = finding.mutations.iter().filter(|changed| changed.monitored == monitored);
        let mut names: Vec<_> = all.map(|changed| changed.by.policy.as_str()).collect();
        names.dedup();
        names.join(", ")
    };
    let mut parts = Vec::new();
    match names(false) {
        _ if !finding.mutated => {}
        // Only the stock guest says which policy it was.
        names if names.is_empty() => parts.push("mutated".to_owned()),
        names => parts.push(format!("mutated by {names}")),
    }
    let monitored = Some(names(true)).filter(|names| !names.is_empty());
    parts.extend(monitored.map(|names| format!("would be mutated (monitor mode) by {names}")));
    parts.join("; ")
}

/// Prints the calls that had no answer on standard error.
pub(crate) fn print_faults(finding: &Finding<'_>) {
    for fault @ ModuleFault { module, message, .. } in &finding.faults {
        let message = format!("on {}, module `{module}` {message}", finding.subject());
        let help = Some(consequence(fault).into());
        output::note(Level::Error, Diagnostic { message, position: finding.position(), help });
    }
}

fn consequence(fault: &ModuleFault<'_>) -> &'static str {
    match fault.failure_policy {
        FailurePolicy::Fail => "by its failure policy, a cluster would refuse the object",
        FailurePolicy::Ignore => "by its failure policy, a cluster would ignore this",
    }
}

/// The message and the advice, for a format that has its own field for the position.
pub(super) fn without_position(problem: &Diagnostic) -> String {
    Diagnostic { position: None, ..problem.clone() }.to_string()
}
