//! `plimsoll migrate`.

use std::{
    io::{self, Write},
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use plimsoll_contract::Diagnostic;
use plimsoll_manifests::Manifests;
use plimsoll_operator::migration::{self, Entry, Job, Plan, Report, Stage, State};
use plimsoll_runtime::Kind;
use serde_json::json;

use super::{
    kube::{KubeFlags, block_on},
    operator::duration,
};
use crate::{
    Error, Result, Status, flags,
    output::{self, Format, count, plain},
    progress::{self, Progress},
};

/// The delay between passes while a stage is waiting.
const POLL_INTERVAL: Duration = Duration::from_secs(1);

/// Failed passes in a row, with no write, after which the cluster is taken to be gone.
const MAX_FAILURES: u32 = 30;

/// Retire a legacy installation, by a Migration's plan
#[derive(clap::Subcommand)]
pub(crate) enum Migrate {
    /// Print every write and delete, and each closed gate; it changes nothing
    Plan {
        #[command(flatten)]
        target: Target,

        /// How to print it
        #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
        output: Format,
    },
    /// Migrate until nothing is left; it is safe to interrupt, and to run again
    ///
    /// Exits 1 if something needs a decision, or is still awaited at the timeout.
    Run {
        #[command(flatten)]
        target: Target,

        /// How long to wait for gates and deletions; 0s is one pass
        #[arg(long, value_name = "DURATION", default_value = "30m", value_parser = duration("0s", "7d"))]
        timeout: Duration,
    },
}

#[derive(clap::Args)]
pub(crate) struct Target {
    /// A Migration manifest, or - for standard input
    #[arg(value_name = "FILE")]
    file: PathBuf,

    /// Translate with this module, instead of the one in spec.translate.source
    #[arg(short, long, value_name = "MODULE")]
    module: Option<String>,

    /// The last stage to run, instead of spec.stopAfter
    #[arg(long, value_name = "STAGE", value_parser = stage())]
    stop_after: Option<Stage>,

    #[command(flatten)]
    kube: KubeFlags,
}

fn stage() -> impl TypedValueParser<Value = Stage> {
    let find =
        |name: String| Stage::ALL.into_iter().find(|it| it.as_str() == name).ok_or("no stage");
    PossibleValuesParser::new(Stage::ALL.map(Stage::as_str)).try_map(find)
}

impl Migrate {
    pub(crate) fn run(self) -> Result {
        match self {
            Self::Plan { target, output } => {
                let job = target.job()?;
                let dry_run = async { Ok(job.dry_run(target.kube.client().await?).await) };
                show(&progress::show("reading the cluster", 0, |_| block_on(dry_run))?, output)
            }
            Self::Run { target, timeout } => {
                let job = target.job()?;
                if job.plan.paused {
                    return Err(Error::with_help(
                        "the Migration is paused",
                        "remove `spec.paused`",
                    ));
                }
                progress::show("migrating", 0, |it| block_on(run(&job, &target.kube, timeout, it)))
            }
        }
    }
}

impl Target {
    fn job(&self) -> Result<Job> {
        flags::check_stdin_once(&[std::slice::from_ref(&self.file)], self.module.as_slice())?;
        let mut all = Manifests::read(&[&self.file]).into_objects()?;
        all.retain(|object| object.is("plimsoll.dev", "Migration"));
        let [object] = all.as_slice() else {
            let (file, found) = (self.file.display(), count(all.len(), "Migration"));
            return Err(Error::new(format!("`{file}` holds {found}, but one is needed")));
        };
        let place = |problem: Diagnostic| problem.at(object.position());
        let mut plan: Plan = plimsoll_engine::read_spec(object).map_err(place)?;
        plan.stop_after = self.stop_after.or(plan.stop_after);
        let problems: Vec<_> =
            plan.problems().into_iter().map(Diagnostic::new).map(place).collect();
        if !problems.is_empty() {
            return Err(problems.into());
        }
        let mut translator = None;
        if let Some((source, setup)) = plan.translator() {
            let engine = crate::engine()?;
            let mut named = match &self.module {
                Some(module) => engine.open_one(module, None)?,
                None => engine.open_source(source, object, "spec.translate.source", place)?,
            };
            if named.module.manifest().kind != Kind::Render {
                return Err(Error::new(format!("`{}` is not a render module", named.name)));
            }
            named.setup = setup;
            let loaded = engine.try_load(&named, &Default::default());
            translator = Some(Arc::new(loaded.map_err(|it| named.explain(it.diagnostics))?));
        }
        let home = std::env::var("POD_NAMESPACE").ok().map(|it| it.trim().into());
        let home = home.or_else(plimsoll_operator::pod_namespace);
        Ok(Job { plan, translator, home, regarding: None })
    }
}

fn worst(reports: &[Report]) -> State {
    reports.iter().map(|report| report.state).max().unwrap_or(State::Done)
}

fn label(state: State) -> String {
    format!("{state:?}").to_lowercase()
}

fn show(reports: &[Report], format: Format) -> Result {
    match format {
        Format::Json => output::json(&json!({"stages": reports}))?,
        Format::Text => output::results(|out| reports.iter().try_for_each(|it| describe(it, out)))?,
    }
    let entries = || reports.iter().flat_map(|report| &report.entries);
    let writes =
        |held| entries().filter(|it| matches!(it, Entry::Write(it) if it.held == held)).count();
    let (now, later) = (count(writes(false), "write"), writes(true));
    output::say(&format!("{now} now, and {later} later; nothing was changed"));
    let mut obstacles = reports.iter().flat_map(Report::obstacles);
    Ok(match worst(reports) {
        _ if obstacles.any(|it| matches!(it.state, State::Failed | State::Forbidden)) => {
            Status::Failed
        }
        State::Blocked => Status::Findings,
        _ => Status::Clean,
    })
}

fn describe(Report { stage, state, entries }: &Report, out: &mut dyn Write) -> io::Result<()> {
    let remark = match state {
        State::Stopped => " the plan stops before this",
        State::Done if entries.is_empty() => " nothing to do",
        State::Pending if entries.is_empty() => " nothing so far",
        _ => "",
    };
    writeln!(out, "{}:{remark}", stage.as_str())?;
    entries.iter().try_for_each(|entry| {
        let (label, text) = match entry {
            Entry::Write(write) => {
                (if write.held { "later" } else { "now" }.into(), write.to_string())
            }
            Entry::Obstacle(obstacle) => (label(obstacle.state), obstacle.message.clone()),
        };
        writeln!(out, "  {label:<8} {}", plain(&text))
    })
}

async fn run(job: &Job, kube: &KubeFlags, timeout: Duration, progress: &Progress) -> Result {
    let (client, started) = (kube.client().await?, Instant::now());
    let print = |stage: Stage, write: &migration::Write| {
        let line = format!("{}: {write}", stage.as_str());
        // A closed pipe must not stop the migration half way.
        let _ = progress.aside(|| output::results(|out| writeln!(out, "{}", plain(&line))));
    };
    let (mut printed, mut failures) = (Vec::new(), 0);
    loop {
        let reports = job.pass(client.clone(), &print).await;
        let mut lines = Vec::new();
        for report in &reports {
            let line = |it: &migration::Obstacle| {
                format!("{}: {}: {}", report.stage.as_str(), label(it.state), it.message)
            };
            lines.extend(report.obstacles().map(line));
        }
        progress.aside(|| {
            lines.iter().filter(|it| !printed.contains(*it)).for_each(|it| output::say(it))
        });
        printed = lines;
        let (state, first) = (worst(&reports), reports.iter().find(|it| it.state != State::Done));
        let stage = first.map_or("", |report| report.stage.as_str());
        let has_written = reports.iter().any(Report::has_written);
        failures = if state == State::Failed && !has_written { failures + 1 } else { 0 };
        let timed_out = started.elapsed() >= timeout || failures >= MAX_FAILURES;
        let again = "run this again to go on";
        let (status, summary) = match state {
            State::Done => (Status::Clean, "the legacy installation is gone".into()),
            State::Stopped => (Status::Clean, format!("stopped before `{stage}`, as asked")),
            State::Blocked => {
                (Status::Findings, format!("`{stage}` is blocked; mend that, and {again}"))
            }
            State::Forbidden => (Status::Failed, format!("`{stage}` lacks a right; {again}")),
            State::Failed if timed_out => {
                (Status::Failed, format!("`{stage}` has failed; {again}"))
            }
            _ if timed_out => (Status::Findings, format!("`{stage}` is still waiting; {again}")),
            _ => {
                progress.begin(&format!("{stage}: waiting"));
                // A first failure is most often a race with another writer.
                let is_quick = failures == 1 || has_written;
                tokio::time::sleep(if is_quick { POLL_INTERVAL / 10 } else { POLL_INTERVAL }).await;
                continue;
            }
        };
        progress.aside(|| output::say(&summary));
        return Ok(status);
    }
}
