//! `plimsoll audit`.

mod deployed;
mod listing;
mod report;

use std::sync::Arc;

use plimsoll_contract::Diagnostic;
use plimsoll_engine::{
    LoadedModule,
    admission::{CheckInputs, CheckSummary, Checker, Detail, Finding, Origin},
};
use plimsoll_runtime::Kind;
use rayon::prelude::*;

use self::{
    listing::{Listed, Resource},
    report::{Format, Printer},
};
use super::kube::{KubeFlags, Live};
use crate::{
    Error, Result,
    flags::{self, SettingsFlags, request::SenderFlags},
    output::{self, count},
    progress::{self, Progress},
};

/// Report which of a cluster's objects its admission modules would deny today
///
/// Each object is validated as if it were being created as it is stored. Nothing is written.
#[derive(clap::Args)]
pub(crate) struct Audit {
    /// Use this module instead of the cluster's Modules; it is named as for `check`
    #[arg(short, long = "module", value_name = "MODULE")]
    modules: Vec<String>,

    /// Read only this namespace [default: all, and the cluster-scoped objects]
    #[arg(short, long, value_parser = flags::namespace)]
    namespace: Option<String>,

    /// How to print the results
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,

    /// How many objects to read, and hold in memory, at a time
    #[arg(long, value_name = "COUNT", default_value_t = 250, value_parser = clap::value_parser!(u16).range(1..))]
    chunk_size: u16,

    #[command(flatten)]
    sender: SenderFlags,

    #[command(flatten)]
    kube: KubeFlags,

    #[command(flatten)]
    settings: SettingsFlags,
}

/// An audit under way.
struct Run<'a> {
    checker: Checker<'a>,
    modules: &'a [LoadedModule],
    printer: Printer,
    counts: CheckSummary,
    exempt: usize,
}

impl Audit {
    pub(crate) fn run(self) -> Result {
        flags::check_stdin_once(&[&self.settings.values], &self.modules)?;
        let (engine, settings) = (self.settings.engine()?, self.settings.read()?);
        let live = Arc::new(Live::connect(&self.kube)?);
        let modules = &match self.modules.is_empty() {
            true => deployed::load(&live, &engine, &settings)?,
            false => engine.load(&self.modules, Kind::Admission, &settings)?,
        };
        let (resources, mut problems) =
            listing::resources(&live, modules, self.namespace.is_some())?;
        let inputs = CheckInputs::for_audit(live.clone(), self.sender.options());
        let (checker, printer) = (inputs.checker(), Printer::new(self.output));
        let mut run = Run { checker, modules, printer, counts: CheckSummary::default(), exempt: 0 };
        progress::show("auditing", 0, |progress| {
            for resource in &resources {
                progress.begin(&format!("auditing {}", resource.plural));
                let pages = resource.pages(&live, self.namespace.as_deref(), self.chunk_size);
                for page in pages {
                    match page {
                        Ok((objects, remaining)) => {
                            progress.remaining(objects.len() + remaining);
                            problems.extend(run.page(resource, objects, progress)?);
                        }
                        Err(problem) => problems.push(problem),
                    }
                }
            }
            Ok::<_, Error>(())
        })?;
        run.printer.finish(&run.counts, &problems)?;
        let status = run.counts.status().max(output::errors(problems));
        output::notes(run.checker.notes());
        let mut summary =
            format!("audited {}: {}", count(run.counts.total(), "object"), run.counts);
        if run.exempt > 0 {
            summary += &format!("; skipped {} that the operator exempts", run.exempt);
        }
        output::say(&summary);
        Ok(status)
    }
}

impl Run<'_> {
    /// Checks and prints one page, and returns the objects that could not be checked.
    fn page(
        &mut self,
        resource: &Resource,
        page: Vec<Listed>,
        progress: &Progress,
    ) -> Result<Vec<Diagnostic>> {
        let (checker, modules) = (&self.checker, self.modules);
        let check = |listed: Listed| {
            progress.step();
            let (object, uid) = listed?;
            let outcome = checker
                .check(modules, &object)
                .map_err(|problem| resource.cannot_judge(&object.name, &problem.message))?;
            let origin = Origin::Cluster { api_version: object.api_version, uid };
            Ok(Finding::new(origin, modules, outcome, Detail::Names))
        };
        let results: Vec<Result<_, Diagnostic>> = page.into_par_iter().map(check).collect();
        let (mut findings, mut problems) = (Vec::new(), Vec::new());
        for result in results {
            match result {
                Ok(finding) if finding.exempt.is_some() => self.exempt += 1,
                Ok(finding) => {
                    self.counts.add(&finding);
                    findings.push(finding);
                }
                Err(problem) => problems.push(problem),
            }
        }
        progress.aside(|| self.printer.print(&findings))?;
        Ok(problems)
    }
}
