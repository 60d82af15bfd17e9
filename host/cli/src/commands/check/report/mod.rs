//! Findings in the forms that people and CI read.

pub(crate) mod entry;
mod github;
mod junit;
mod repository;
mod sarif;
mod snippet;
pub(crate) mod text;

use plimsoll_engine::admission::CheckReport;

pub(crate) use self::entry::print_faults;
use super::input::Input;
use crate::{Result, output};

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

pub(super) fn print(report: &CheckReport<'_>, input: &Input, format: Format) -> Result<()> {
    match format {
        Format::Text => output::results(|out| text::write(report, input, true, out)),
        Format::Short => output::results(|out| text::write(report, input, false, out)),
        Format::Json => output::json(report),
        Format::Sarif => output::json(&sarif::log(report)),
        Format::Junit => output::results(|out| junit::write(report, out)),
        Format::Github => output::results(|out| github::write(report, out)),
    }
}
