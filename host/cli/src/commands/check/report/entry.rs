//! A finding as the sentences that every format prints.

use std::path::Path;

use plimsoll_contract::{
    Diagnostic, Position,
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
    /// How many other builds give the same message about the same line.
    pub(super) other_builds: usize,
}

#[derive(Clone, Copy)]
pub(crate) enum EntryKind<'a> {
    Violation(&'a ModuleViolation<'a>),
    Warning,
    Fault,
    /// A mutation, with its diff.
    Mutation(&'a str),
}

impl<'a> Entry<'a> {
    fn new(kind: EntryKind<'a>, severity: Level, text: String) -> Self {
        Self { kind, severity, text, other_builds: 0 }
    }

    pub(super) fn violation(&self) -> Option<&'a ModuleViolation<'a>> {
        match self.kind {
            EntryKind::Violation(found) => Some(found),
            _ => None,
        }
    }

    pub(super) fn is_baselined(&self) -> bool {
        self.violation().is_some_and(|found| found.baselined)
    }

    /// The line that the entry is about.
    pub(super) fn place(&self, finding: &Finding<'_>) -> Option<Position> {
        finding.place(self.violation())
    }

    /// The message, and what made the object unless its place says that.
    pub(super) fn with_origin(&self, finding: &Finding<'_>) -> String {
        let file = self.place(finding).map(|it| it.file);
        let is_rendered = file == finding.position().map(|it| it.file);
        let origin = match (finding.kustomization, finding.template, self.other_builds) {
            (Some(folder), _, 0)
                if file.as_ref().is_some_and(|it| Path::new(it).starts_with(folder)) =>
            {
                String::new()
            }
            (Some(folder), _, 0) => format!(" (in the build of {folder})"),
            (Some(folder), _, more) => format!(" (in the build of {folder}, and {more} more)"),
            (None, Some(template), _) if is_rendered => format!(" (from {template})"),
            _ => String::new(),
        };
        format!("{}{origin}", self.text)
    }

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
        entries.push(Entry::new(kind, Level::Note, text));
    }
    for found in &finding.violations {
        let Violation { policy, action, message, .. } = &found.violation;
        let (severity, outcome) = match (action, found.monitored) {
            (_, Some(Action::Deny)) => (Level::Warning, "would be denied (monitor mode) by"),
            (Action::Deny, _) if found.baselined => (Level::Note, "denied (in the baseline) by"),
            (Action::Deny, _) if finding.is_exempt_from(found) => {
                (Level::Note, "would be denied (exempt) by")
            }
            (Action::Deny, _) => (Level::Error, "denied by"),
            (Action::Warn, _) => (Level::Warning, "warning from"),
            (Action::Audit, _) => (Level::Note, "audited by"),
        };
        // A message that quotes its expression keeps that expression's line breaks.
        let message: Vec<_> = message.lines().map(str::trim).collect();
        let is_validation = found.is_from_api_server() && api_server_rule(policy).is_some();
        let author = if is_validation { "the API server" } else { policy };
        let text = format!("{outcome} {author}: {}", message.join(" "));
        entries.push(Entry::new(EntryKind::Violation(found), severity, text));
    }
    for warning in &finding.warnings {
        entries.push(Entry::new(EntryKind::Warning, Level::Warning, format!("warning: {warning}")));
    }
    for fault in &finding.faults {
        let text = format!("module `{}` {}; {}", fault.module, fault.message, consequence(fault));
        entries.push(Entry::new(EntryKind::Fault, Level::Error, text));
    }
    entries
}

/// What one of the API server's own rules asks for. Its admission plugins are not among these.
pub(super) fn api_server_rule(policy: &str) -> Option<&'static str> {
    match policy {
        "validation" => Some("The object must pass the API server's own validation."),
        "unknown-field" => Some("The object must have only the fields that its kind defines."),
        "api-version" => Some("The API server must serve the object's kind in this version."),
        _ => None,
    }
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
    let lines = [format!("{}: {}", finding.subject(), entry.with_origin(finding))].into_iter();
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
