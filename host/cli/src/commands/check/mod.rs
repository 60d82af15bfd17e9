//! `plimsoll check`.

mod input;
pub(crate) mod report;

use std::path::PathBuf;

use plimsoll_contract::Diagnostic;
use plimsoll_engine::{
    MODULE_FORMS,
    admission::{CheckReport, CheckSummary, Detail},
};
use plimsoll_manifests::Manifests;
use plimsoll_runtime::Kind;

use self::{input::Input, report::Format};
use crate::{
    Error, Result,
    flags::{self, SettingsFlags, request::RequestFlags},
    output::{self, count},
    progress,
};

/// Say whether admission modules would let manifests into a cluster
#[derive(clap::Args)]
pub(crate) struct Check {
    /// Manifests or AdmissionReviews: files, folders, or - for standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,

    #[arg(short, long = "module", value_name = "MODULE", help = MODULE_FORMS)]
    modules: Vec<String>,

    /// How to print the results
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,

    /// Print what mutating policies change; with -o json, each patch and final object
    #[arg(long)]
    show_mutations: bool,

    #[command(flatten)]
    request: RequestFlags,

    #[command(flatten)]
    settings: SettingsFlags,
}

impl Check {
    pub(crate) fn run(self) -> Result {
        let files = [&self.paths[..], &self.settings.values, &self.request.paths()];
        flags::check_stdin_once(&files, &self.modules)?;
        let engine = crate::engine()?;
        let load = |settings| engine.load(&self.modules, Kind::Admission, &settings);
        let modules = self.settings.read().and_then(load).map_err(|it| self.report_error(it))?;
        let mut input = Input::default();
        let Manifests { objects, problems, skipped } =
            progress::show("reading manifests", 0, |_| input.read(&self.paths));
        let detail = match self.output {
            _ if !self.show_mutations => Detail::Names,
            Format::Json => Detail::PatchAndObject,
            _ => Detail::Diff,
        };
        let check = |options| engine.check(&modules, &objects, options, detail);
        let mut report =
            self.request.options().and_then(check).map_err(|it| self.report_error(it))?;
        report.problems.splice(..0, problems);
        if report.findings.is_empty() && report.problems.is_empty() {
            report.problems.push(Diagnostic::new("found no Kubernetes object to check").with_help(
                "in a folder, only files that end in `.yaml`, `.yml` or `.json` are read",
            ));
        }

        report::print(&report, &input, self.output)?;
        let CheckReport { findings, problems, notes } = report;
        let mut counts = CheckSummary::default();
        findings.iter().for_each(|finding| counts.add(finding));
        let summary = summary(&counts, problems.len(), skipped.len());
        let status = counts.status().max(output::errors(problems));
        findings.iter().for_each(report::print_faults);
        output::notes(notes);
        if !findings.is_empty() {
            output::say(&summary);
        }
        Ok(status)
    }

    /// Prints `error` as a report too, because CI could take a missing or stale one for a pass.
    fn report_error(&self, mut error: Error) -> Error {
        let problems = error.0.iter().map(|problem| problem.diagnostic.clone()).collect();
        let report = CheckReport { problems, ..CheckReport::default() };
        let printed = report::print(&report, &Input::default(), self.output);
        error.0.extend(printed.err().into_iter().flat_map(|other| other.0));
        error
    }
}

fn summary(counts: &CheckSummary, unreadable: usize, skipped: usize) -> String {
    let mut summary = format!("checked {}: {counts}", count(counts.total(), "object"));
    if unreadable > 0 {
        summary += &format!("; {} in the input", count(unreadable, "error"));
    }
    if skipped > 0 {
        summary += &format!("; skipped {} with no manifest", count(skipped, "file"));
    }
    summary
}
