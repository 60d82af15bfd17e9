//! `plimsoll csr`.

use std::{
    io::{self, Write},
    path::PathBuf,
};

use jiff::Timestamp;
use plimsoll_contract::csr::{Decision, Verdict};
use plimsoll_engine::{
    MODULE_FORMS,
    csr::{CsrOutcome, ModuleDecision, parse_time},
    text::count,
};
use plimsoll_manifests::Manifests;
use plimsoll_runtime::{Kind, Mode};

use crate::{
    Result, Status,
    flags::{self, FactsFlags, SettingsFlags},
    output::{self, Format, plain},
    progress,
};

/// Say what csr modules would decide about certificate requests, and by which rule
#[derive(clap::Args)]
pub(crate) struct Csr {
    /// CertificateSigningRequests: files, folders, or - for standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,

    #[arg(short, long = "module", required = true, value_name = "MODULE", help = MODULE_FORMS)]
    modules: Vec<String>,

    /// Decide at this time, such as 2030-01-31T12:00:00Z [default: the present]
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    now: Option<Timestamp>,

    /// Decide requests that already have a verdict as if they had none
    #[arg(long)]
    as_pending: bool,

    /// How to print the results
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,

    #[command(flatten)]
    facts: FactsFlags,

    #[command(flatten)]
    settings: SettingsFlags,
}

impl Csr {
    pub(crate) fn run(self) -> Result {
        let files = [&self.paths[..], &self.facts.facts, &self.settings.values];
        flags::check_stdin_once(&files, &self.modules)?;
        let engine = self.settings.engine()?;
        let modules = engine.load(&self.modules, Kind::Csr, &self.settings.read()?)?;
        let Manifests { objects, problems, .. } =
            progress::show("reading requests", 0, |_| Manifests::read(&self.paths));
        let (cluster, now) =
            (self.facts.cluster(&modules)?, self.now.unwrap_or_else(Timestamp::now));
        let mut report = engine.decide(&modules, &objects, &cluster, now, self.as_pending);
        report.errors.splice(..0, problems);

        let results = &report.results;
        match self.output {
            Format::Text => {
                output::results(|out| results.iter().try_for_each(|it| write(it, out)))?
            }
            Format::Json => output::json(&report)?,
        }
        let status = results.iter().map(CsrOutcome::status).max().unwrap_or(Status::Clean);
        let status = status.max(output::errors(report.errors));
        engine.report_assumed_facts(&cluster);
        if !results.is_empty() {
            output::say(&summary(results));
        }
        Ok(status)
    }
}

/// Prints the outcome after a position that editors can open, and then each module's decision.
fn write(outcome: &CsrOutcome<'_>, out: &mut dyn Write) -> io::Result<()> {
    let CsrOutcome { file, line, name, verdict: Verdict { decision, reason, message, .. }, .. } =
        outcome;
    let headline = format!("{file}:{line}: {name}: {} ({reason}): {message}", decision.as_str());
    writeln!(out, "{}", plain(&headline))?;
    for ModuleDecision { module, mode, verdict, .. } in &outcome.verdicts {
        let Verdict { decision, reason, message, details } = verdict;
        let place = details.source.as_ref().map(|at| format!(" at {at}")).unwrap_or_default();
        let decision = decision.as_str();
        let said = match mode {
            Mode::Monitor => {
                format!("{module} would {decision} (monitor mode; {reason}{place}): {message}")
            }
            Mode::Enforce
                if outcome.module.as_ref() == Some(module) && *reason == outcome.verdict.reason =>
            {
                format!("by {module}{place}")
            }
            Mode::Enforce => format!("{module} says {decision} ({reason}{place}): {message}"),
        };
        writeln!(out, "  {}", plain(&said))?;
    }
    Ok(())
}

fn summary(outcomes: &[CsrOutcome<'_>]) -> String {
    let number = |decision| outcomes.iter().filter(|it| it.verdict.decision == decision).count();
    let [approved, denied, waiting, ignored] =
        [Decision::Approve, Decision::Deny, Decision::Wait, Decision::Ignore].map(number);
    let all = count(outcomes.len(), "request");
    let summary = format!(
        "judged {all}: {approved} approved, {denied} denied, {waiting} waiting, {ignored} ignored"
    );
    match outcomes.iter().filter(|it| it.status() == Status::Failed).count() {
        0 => summary,
        faults => format!("{summary}; {faults} with a fault"),
    }
}
