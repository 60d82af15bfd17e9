//! `plimsoll node check`: every pool under some paths, in one report.
//!
//! ```text
//! survey: find the pools ──▶ versions: find what each runs ──▶ examine ──▶ report ──▶ print
//! ```

mod examine;
mod print;
mod report;
mod survey;
mod versions;

use std::path::PathBuf;

use plimsoll_contract::{Diagnostic, node::Request};
use plimsoll_manifests::Listing;

use self::{report::Report, survey::Survey};
use super::flags::NodeFlags;
use crate::{
    Result,
    ci::Format,
    commands::check::{input::excluded, print_skipped},
    output,
};

/// Check every pool in files and folders, and say what breaks if they all move to a version
#[derive(clap::Args)]
pub(crate) struct Check {
    /// Node configuration: files, folders, or - for standard input
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,

    /// Also check each pool for this Kubernetes version
    #[arg(long, value_name = "VERSION")]
    to_version: Option<String>,

    /// How to print the results
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,

    #[command(flatten)]
    fleet: FleetFlags,

    #[command(flatten)]
    common: NodeFlags,
}

impl Check {
    pub(super) fn run(self) -> Result {
        self.fleet.check(&self.paths, &self.common, self.to_version.as_deref(), self.output)
    }
}

#[derive(clap::Args)]
pub(super) struct FleetFlags {
    /// In a folder, leave out the paths that match, written as in .gitignore; .plimsollignore does
    /// the same
    #[arg(long, value_name = "PATTERN")]
    exclude: Vec<String>,

    /// List the files of a folder that were skipped
    #[arg(long)]
    show_skipped: bool,
}

impl FleetFlags {
    pub(super) fn check(
        &self,
        paths: &[PathBuf],
        common: &NodeFlags,
        target: Option<&str>,
        format: Format,
    ) -> Result {
        let report = self.report(paths, common, target).unwrap_or_else(|error| {
            // Still a report, because CI could take a missing or stale one for a pass.
            let problems = error.0.into_iter().map(|problem| problem.diagnostic).collect();
            Report { problems, ..Report::default() }
        });
        print::print(&report, format)?;
        let (summary, status) = (report.summary(), report.status());
        output::errors(report.problems);
        output::notes(report.notes);
        print_skipped(&report.skipped, self.show_skipped);
        summary.iter().for_each(|summary| output::say(summary));
        Ok(status)
    }

    fn report(
        &self,
        paths: &[PathBuf],
        common: &NodeFlags,
        target: Option<&str>,
    ) -> Result<Report> {
        let module = common.load(paths)?;
        module.require_pools()?;
        let given = common.kubernetes_version.as_deref();
        // A misspelt version is one error, rather than one for each file.
        for version in given.into_iter().chain(target) {
            let kubernetes_version = Some(version.into());
            module.list_pools(&Request { kubernetes_version, ..Request::default() }, &[])?;
        }
        let listing = Listing::of(paths, &excluded(&self.exclude, paths))?;
        let (survey, skipped, problems) = Survey::of(&module, listing);
        let to_version = target.map(Into::into);
        let mut report = Report { to_version, problems, skipped, ..Report::default() };
        let versions = versions::resolve(&survey, given, &mut report.notes);
        report.not_found = report.notes.len();
        examine::all(&module, &survey, versions, &mut report);
        if report.pools.is_empty() && report.problems.is_empty() {
            let problem = Diagnostic::new("found no node configuration to check");
            report.problems.push(problem.with_help("name a file to see why it was skipped"));
        }
        Ok(report)
    }
}
