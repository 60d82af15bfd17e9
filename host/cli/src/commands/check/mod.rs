//! `plimsoll check`.

pub(crate) mod finding;
mod flags;
mod input;
pub(crate) mod live;
mod old;
mod redact;
pub(crate) mod report;
pub(crate) mod stage;
pub(crate) mod tally;

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use plimsoll_contract::Diagnostic;
use plimsoll_manifests::{Manifests, Object};
use plimsoll_runtime::Kind;
use rayon::prelude::*;

pub(crate) use self::flags::{RequestFlags, SenderFlags};
use self::{
    finding::{Detail, Finding},
    input::Input,
    report::{Format, Report},
    tally::Tally,
};
use crate::{
    failure::{Failure, Result, Status},
    modules::{self, Running, SettingsFlags},
    output::{self, Level, count},
    progress,
};

/// Say whether admission modules would let manifests into a cluster
#[derive(clap::Args)]
pub(crate) struct Check {
    /// Manifests or AdmissionReviews: files, folders, or - for standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,

    #[arg(short, long = "module", required = true, value_name = "MODULE", help = modules::HELP)]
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
        let paths = self.paths.iter().chain(&self.settings.values).map(PathBuf::as_path);
        modules::check_stdin_once(
            paths.chain(self.request.paths()).chain(self.modules.iter().map(Path::new)),
        )?;
        let runtime = modules::runtime()?;
        let load =
            |settings| modules::load_all(&runtime, &self.modules, Kind::Admission, &settings);
        let loaded =
            self.settings.read().and_then(load).map_err(|failure| self.abandon(failure))?;
        let modules: Vec<_> = loaded.iter().collect();
        let mut input = Input::default();
        let Manifests { objects, mut problems, skipped } =
            progress::show("reading manifests", 0, |_| input.read(&self.paths));
        let world =
            self.request.world(&modules, &objects).map_err(|failure| self.abandon(failure))?;
        let stage = world.stage();

        let detail = match self.output {
            _ if !self.show_mutations => Detail::Names,
            Format::Json => Detail::PatchAndObject,
            _ => Detail::Diff,
        };
        let judged: Vec<_> = progress::show("checking", objects.len(), |progress| {
            let judge = |object| {
                progress.step();
                let outcome = stage.judge(&modules, object);
                outcome
                    .map(|outcome| Finding::new(<&Object>::into(object), &modules, outcome, detail))
            };
            objects.par_iter().map(judge).collect()
        });
        let (mut findings, mut tally) = (Vec::with_capacity(judged.len()), Tally::default());
        for result in judged {
            match result {
                Ok(finding) => findings.push(finding),
                Err(problem) => problems.push(problem),
            }
        }
        findings.iter().for_each(|finding| tally.add(finding));
        if findings.is_empty() && problems.is_empty() {
            problems.push(Diagnostic::new("found no Kubernetes object to check").with_help(
                "in a folder, only files that end in `.yaml`, `.yml` or `.json` are read",
            ));
        }

        let notes = [stage.notes(), guesses(&findings, &loaded)].concat();
        let report =
            Report { findings: &findings, problems: &problems, notes: &notes, input: &input };
        report.print(self.output)?;
        let status = if problems.is_empty() { tally.status() } else { Status::Failed };
        let summary = summary(&tally, problems.len(), skipped.len());
        Failure::from(problems).report();
        findings.iter().for_each(report::say_faults);
        notes.into_iter().for_each(|note| output::note(Level::Note, Diagnostic::new(note)));
        if !findings.is_empty() {
            output::say(&summary);
        }
        Ok(status)
    }

    /// CI that finds no report, or an old one, could take that for a pass.
    fn abandon(&self, mut failure: Failure) -> Failure {
        let problems: Vec<_> = failure.0.iter().map(|report| report.diagnostic.clone()).collect();
        let input = &Input::default();
        let report = Report { findings: &[], problems: &problems, notes: &[], input };
        failure.0.extend(report.print(self.output).err().into_iter().flat_map(|other| other.0));
        failure
    }
}

/// A wrong guess could make a rule miss, which matters only if some rule names the group.
fn guesses(findings: &[Finding<'_>], modules: &[Running]) -> Vec<String> {
    let rules = modules.iter().flat_map(|m| m.loaded.description().routes()).flat_map(|r| &r.rules);
    let groups: BTreeSet<&str> =
        rules.flat_map(|rule| &rule.api_groups).map(String::as_str).collect();
    let guesses: BTreeSet<_> = findings.iter().filter_map(|f| f.guess.as_ref()).collect();
    (guesses.into_iter().filter(|(group, _)| groups.contains(&**group)))
        .map(|(group, guess)| {
            format!("no CRD of `{group}` in `--facts` says otherwise, so {guess}")
        })
        .collect()
}

fn summary(tally: &Tally, unreadable: usize, skipped: usize) -> String {
    let mut summary = format!("checked {}: {tally}", count(tally.total(), "object"));
    if unreadable > 0 {
        summary += &format!("; {} in the input", count(unreadable, "error"));
    }
    if skipped > 0 {
        summary += &format!("; skipped {} with no manifest", count(skipped, "file"));
    }
    summary
}
