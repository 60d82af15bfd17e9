//! Findings in the forms that people and CI read.

pub(crate) mod entry;
mod github;
mod junit;
mod repository;
mod sarif;
mod snippet;
pub(crate) mod text;

use plimsoll_contract::{Diagnostic, admission::FailurePolicy};
use serde::Serialize;

pub(crate) use self::entry::{Entry, Severity, What};
use super::{
    finding::{Faulted, Finding},
    input::Input,
};
use crate::{
    failure::Result,
    output::{self, Level},
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Format {
    /// A line for each finding, and source snippets for the first of them
    #[default]
    Text,
    /// Only the lines
    Short,
    /// One result for each object
    Json,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// JUnit XML, with a test case for each object
    Junit,
    /// Annotations for GitHub Actions
    Github,
}

/// Everything that a run found.
#[derive(Serialize)]
pub(super) struct Report<'a> {
    #[serde(rename = "results")]
    pub(super) findings: &'a [Finding<'a>],
    /// Input that could not be read, and so has no result.
    #[serde(rename = "errors", skip_serializing_if = "<[_]>::is_empty")]
    pub(super) problems: &'a [Diagnostic],
    /// What the verdicts take for granted.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub(super) notes: &'a [String],
    #[serde(skip)]
    pub(super) input: &'a Input,
}

impl Report<'_> {
    pub(super) fn print(&self, format: Format) -> Result<()> {
        match format {
            Format::Text => output::results(|out| text::write(self, true, out)),
            Format::Short => output::results(|out| text::write(self, false, out)),
            Format::Json => output::json(self),
            Format::Sarif => output::json(&sarif::log(self)),
            Format::Junit => output::results(|out| junit::write(self, out)),
            Format::Github => output::results(|out| github::write(self, out)),
        }
    }
}

/// Tells standard error of the calls that had no answer.
pub(crate) fn say_faults(finding: &Finding<'_>) {
    for fault @ Faulted { module, message, .. } in &finding.faults {
        let message = format!("on {}, module `{module}` {message}", finding.subject());
        let help = Some(consequence(fault).into());
        output::note(Level::Error, Diagnostic { message, position: finding.position(), help });
    }
}

fn consequence(fault: &Faulted<'_>) -> &'static str {
    match fault.failure_policy {
        FailurePolicy::Fail => "by its failure policy, a cluster would refuse the object",
        FailurePolicy::Ignore => "by its failure policy, a cluster would ignore this",
    }
}

/// The message and the advice, for a format that has a field for the place.
fn unplaced(problem: &Diagnostic) -> String {
    Diagnostic { position: None, ..problem.clone() }.to_string()
}
