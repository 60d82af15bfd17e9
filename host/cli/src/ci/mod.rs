//! The report formats that CI systems read. A command describes its results in these types.

pub(crate) mod github;
pub(crate) mod junit;
mod repository;
pub(crate) mod sarif;

use plimsoll_contract::{Diagnostic, Position};
use plimsoll_engine::{Level, skipped_summary};
use plimsoll_manifests::Skipped;

/// The rule under which input that cannot be read is reported.
const INPUT_RULE: &str = "plimsoll/input";

/// The `-o` of a command that has a report for CI.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    /// A line for each finding, and for manifests, source snippets for the first of them
    #[default]
    Text,
    /// Only the lines
    Short,
    /// One result for each object or pool
    Json,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// JUnit XML, with a test case for each object or pool
    Junit,
    /// Annotations for GitHub Actions
    Github,
}

impl Format {
    /// Whether a command that prints no report has this format too.
    pub(crate) fn is_basic(self) -> bool {
        matches!(self, Self::Text | Self::Json)
    }
}

/// What a run has to say besides its results.
#[derive(Clone, Copy)]
pub(crate) struct Run<'a> {
    /// Why some input was not checked.
    pub(crate) problems: &'a [Diagnostic],
    pub(crate) notes: &'a [String],
    pub(crate) skipped: &'a [Skipped],
}

impl Run<'_> {
    fn all_notes(&self) -> impl Iterator<Item = String> {
        self.notes.iter().cloned().chain(skipped_summary(self.skipped))
    }
}

/// One message about one subject, such as an object or a pool. Its text is not escaped yet.
pub(crate) struct Annotation<'a> {
    pub(crate) severity: Level,
    pub(crate) rule: String,
    /// Describes the rule. It is called once for each rule.
    pub(crate) describe: Box<dyn Fn() -> String + 'a>,
    pub(crate) subject: String,
    /// The message alone. With the subject and the rule, it identifies the finding across runs.
    pub(crate) text: String,
    /// The message with its subject and details.
    pub(crate) lines: Vec<String>,
    pub(crate) place: Option<Position>,
    /// Where the rule is written.
    pub(crate) source: Option<&'a Position>,
}

/// One subject, as a test case.
pub(crate) struct Case {
    pub(crate) name: String,
    pub(crate) place: Position,
    pub(crate) failure: Option<Failure>,
    /// The messages that do not fail it.
    pub(crate) output: Vec<String>,
}

pub(crate) struct Failure {
    /// Whether the subject could not be checked, rather than failed the check.
    pub(crate) is_error: bool,
    pub(crate) rule: String,
    pub(crate) lines: Vec<String>,
}

/// The message and the advice, for a format that has its own field for the position.
pub(crate) fn without_position(problem: &Diagnostic) -> String {
    Diagnostic { position: None, ..problem.clone() }.to_string()
}
