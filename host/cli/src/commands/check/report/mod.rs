//! Findings in the forms that people and CI read.

pub(crate) mod entry;
mod github;
mod junit;
mod merged;
mod repository;
mod sarif;
mod snippet;
pub(crate) mod text;

use plimsoll_engine::{Repository, admission::CheckReport};

pub(crate) use self::entry::print_faults;
use crate::{Error, Result, output};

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

pub(super) fn print(report: &CheckReport<'_>, input: &Repository, format: Format) -> Result<()> {
    match format {
        Format::Text => output::results(|out| text::write(report, input, true, out)),
        Format::Short => output::results(|out| text::write(report, input, false, out)),
        Format::Json => output::json(report),
        Format::Sarif => output::json(&sarif::log(report)),
        Format::Junit => output::results(|out| junit::write(report, out)),
        Format::Github => output::results(|out| github::write(report, out)),
    }
}

/// Prints `error` as a report too, because CI could take a missing or stale one for a pass.
pub(super) fn print_error(mut error: Error, format: Format) -> Error {
    let mut report = CheckReport::default();
    report.problems = error.0.iter().map(|problem| problem.diagnostic.clone()).collect();
    let printed = print(&report, &Repository::default(), format);
    error.0.extend(printed.err().into_iter().flat_map(|other| other.0));
    error
}
