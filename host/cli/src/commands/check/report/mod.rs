//! Findings in the forms that people and CI read.

pub(crate) mod entry;
mod for_ci;
mod merged;
mod snippet;
pub(crate) mod text;

use plimsoll_engine::{Repository, admission::CheckReport};

pub(crate) use self::entry::print_faults;
use crate::{
    Error, Result,
    ci::{Format, Run, github, junit, sarif},
    output,
};

pub(super) fn print(report: &CheckReport<'_>, input: &Repository, format: Format) -> Result<()> {
    let run = Run { problems: &report.problems, notes: &report.notes, skipped: &report.skipped };
    match format {
        Format::Text => output::results(|out| text::write(report, input, true, out)),
        Format::Short => output::results(|out| text::write(report, input, false, out)),
        Format::Json => output::json(report),
        Format::Sarif => {
            let has_faults = report.findings.iter().any(|finding| !finding.faults.is_empty());
            output::json(&sarif::log(run, for_ci::annotations(report), has_faults))
        }
        Format::Junit => {
            let cases = report.findings.iter().map(for_ci::case);
            output::results(|out| junit::write("plimsoll check", run, cases, out))
        }
        Format::Github => {
            output::results(|out| github::write(run, &for_ci::annotations(report), out))
        }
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
