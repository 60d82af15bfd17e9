//! `plimsoll check`.

mod baseline;
pub(crate) mod input;
pub(crate) mod project;
pub(crate) mod report;

use std::path::PathBuf;

use plimsoll_contract::Diagnostic;
use plimsoll_engine::{
    Engine, LoadedModule, MODULE_FORMS, Repository,
    admission::{CheckReport, CheckSummary, Detail},
    baseline::Baseline,
    skipped_summary,
};
use plimsoll_manifests::{Reason, Skipped};
use plimsoll_runtime::Kind;

use self::{baseline::BaselineFlags, input::RepositoryFlags};
use crate::{
    Result,
    ci::Format,
    flags::{self, SettingsFlags, request::RequestFlags},
    output::{self, Level, count},
};

/// How many outdated entries of a baseline are shown. The JSON output has them all.
const MAX_STALE: usize = 10;

/// Say whether the API server and admission modules would let manifests into a cluster
///
/// Folders with a kustomization are checked as built. Flags that are not given come from the
/// nearest .plimsoll.yaml, if there is one.
#[derive(clap::Args)]
pub(crate) struct Check {
    /// Manifests or AdmissionReviews: files, folders, or - for standard input
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,

    #[arg(short, long = "module", value_name = "MODULE", help = MODULE_FORMS)]
    modules: Vec<String>,

    /// How to print the results
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,

    /// Print what mutating policies change; with -o json, each patch and final object
    #[arg(long)]
    show_mutations: bool,

    /// List what was skipped, each with its reason
    #[arg(long)]
    show_skipped: bool,

    #[command(flatten)]
    input: RepositoryFlags,

    #[command(flatten)]
    known: BaselineFlags,

    #[command(flatten)]
    request: RequestFlags,

    #[command(flatten)]
    settings: SettingsFlags,
}

impl Check {
    pub(crate) fn run(self) -> Result {
        let files = [&self.paths[..], &self.settings.values, &self.request.paths()];
        flags::check_stdin_once(&files, &self.modules)?;
        plimsoll_engine::prepare_for_check();
        let engine = self.request.apply(self.settings.engine()?).for_one_check();
        let failed = |error| report::print_error(error, self.output);
        let (modules, baseline, repository) = self.read(&engine).map_err(failed)?;
        let report = self.check(&engine, &modules, &repository, baseline).map_err(failed)?;
        report::print(&report, &repository, self.output)?;

        let CheckReport { findings, problems, notes, skipped, stale, .. } = report;
        let mut counts = CheckSummary::default();
        findings.iter().for_each(|finding| counts.add(finding));
        let summary = summary(&counts, &repository, problems.len());
        let status = counts.status().max(output::errors(problems));
        findings.iter().for_each(report::print_faults);
        stale.into_iter().take(MAX_STALE).for_each(|it| output::note(Level::Warning, it));
        output::notes(notes);
        print_skipped(&skipped, self.show_skipped);
        if !findings.is_empty() {
            output::say(&summary);
        }
        Ok(status)
    }

    fn read(&self, engine: &Engine) -> Result<(Vec<LoadedModule>, Option<Baseline>, Repository)> {
        if let Some(project) = self.input.project() {
            output::notes(vec![format!("using the project file `{}`", project.display())]);
        }
        let modules = engine.load(&self.modules, Kind::Admission, &self.settings.read()?)?;
        Ok((modules, self.known.read()?, self.input.read(engine, &self.paths, &self.request)?))
    }

    fn check<'a>(
        &self,
        engine: &Engine,
        modules: &'a [LoadedModule],
        repository: &'a Repository,
        baseline: Option<Baseline>,
    ) -> Result<CheckReport<'a>> {
        let detail = match self.output {
            _ if !self.show_mutations => Detail::Names,
            Format::Json => Detail::PatchAndObject,
            _ => Detail::Diff,
        };
        let mut options = self.request.options()?;
        options.continue_after_refusal = baseline.is_some();
        let mut report = engine.check_repository(modules, repository, options, detail)?;
        if report.findings.is_empty() && report.problems.is_empty() {
            report.problems.push(nothing_to_check(&report.skipped));
            return Ok(report);
        }
        if self.known.pass_exempt {
            report.pass_exempt();
        }
        baseline.iter().try_for_each(|it| it.apply(&mut report, repository, modules))?;
        Ok(report)
    }
}

/// Counts what was skipped on standard error, and lists it if `shows_each`.
pub(crate) fn print_skipped(skipped: &[Skipped], shows_each: bool) {
    let Some(summary) = skipped_summary(skipped) else { return };
    if !shows_each {
        return output::say(&format!("{summary}; see `--show-skipped`"));
    }
    for Skipped { file, line, reason, detail } in skipped {
        let line = line.map(|line| format!(":{line}")).unwrap_or_default();
        let detail = detail.as_ref().map(|detail| format!(": {detail}")).unwrap_or_default();
        output::say(&format!("{file}{line}: skipped, {}{detail}", reason.nouns()[0]));
    }
    output::say(&summary);
}

fn nothing_to_check(skipped: &[Skipped]) -> Diagnostic {
    let help = match skipped.iter().map(|it| it.reason).min() {
        _ if skipped.iter().any(|it| it.reason == Reason::ChartTemplate) => {
            "name a chart's folder to check it, with any values that it needs in `--chart-values`"
        }
        None | Some(Reason::NoManifest) => {
            "in a folder, only files that end in `.yaml`, `.yml` or `.json` are read"
        }
        Some(_) => "`--show-skipped` says why each file was skipped",
    };
    Diagnostic::new("found no Kubernetes object to check").with_help(help)
}

fn summary(counts: &CheckSummary, repository: &Repository, errors: usize) -> String {
    let built = match repository.built.len() {
        0 => String::new(),
        builds => format!(", with {}", count(builds, "kustomize build")),
    };
    let mut summary = format!("checked {}{built}: {counts}", count(counts.total(), "object"));
    if errors > 0 {
        summary += &format!("; {} in the input", count(errors, "error"));
    }
    summary
}
