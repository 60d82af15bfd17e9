//! How an operation ends.

use std::fmt;

use plimsoll_contract::Diagnostic;
use plimsoll_runtime::LoadError;

/// The overall result of an operation, and the command line's exit code. The greatest counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    /// Nothing was found.
    Clean = 0,
    /// A denial, a difference or a failed test.
    Findings = 1,
    /// A fault, a broken module or unreadable input.
    Failed = 2,
}

/// A diagnostic, and the source line that it points at.
#[derive(Clone, Debug)]
pub struct Problem {
    /// The message, its position and its advice.
    pub diagnostic: Diagnostic,
    /// Set only for a module's rules and templates, because other files may hold secrets.
    pub excerpt: Option<String>,
}

/// Why an operation could not do its job: every problem that it found.
#[derive(Debug, Default)]
pub struct Error(pub Vec<Problem>);

/// The result of the engine's operations.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// An error with one message.
    pub fn new(message: impl Into<String>) -> Self {
        Diagnostic::new(message).into()
    }

    /// An error with one message, and advice on what to do.
    pub fn with_help(message: impl Into<String>, help: impl Into<String>) -> Self {
        Diagnostic::new(message).with_help(help).into()
    }

    /// Collects all values, or else the problems of all errors.
    pub(crate) fn collect<T>(results: impl IntoIterator<Item = Result<T>>) -> Result<Vec<T>> {
        let mut problems = Vec::new();
        let results = results.into_iter();
        let values = results.filter_map(|it| it.map_err(|error| problems.extend(error.0)).ok());
        let values = values.collect();
        if problems.is_empty() { Ok(values) } else { Err(Self(problems)) }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<_> = self.0.iter().map(|it| it.diagnostic.to_string()).collect();
        f.write_str(&lines.join("\n"))
    }
}

impl std::error::Error for Error {}

impl From<Diagnostic> for Problem {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { diagnostic, excerpt: None }
    }
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        vec![diagnostic].into()
    }
}

impl From<Vec<Diagnostic>> for Error {
    fn from(diagnostics: Vec<Diagnostic>) -> Self {
        Self(diagnostics.into_iter().map(Problem::from).collect())
    }
}

impl From<LoadError> for Error {
    fn from(error: LoadError) -> Self {
        error.diagnostics.into()
    }
}

impl From<anyhow::Error> for Error {
    fn from(error: anyhow::Error) -> Self {
        Self::new(format!("{error:#}"))
    }
}
