//! `plimsoll replay`.

use std::path::PathBuf;

use plimsoll_engine::{MODULE_FORMS, ReplayOptions};
use plimsoll_manifests::Manifests;

use super::comparison::ReportFlags;
use crate::{
    Result, Status,
    flags::{self, SettingsFlags},
};

/// Show which recorded decisions a module would change
///
/// The operator and `serve` record decisions when given --decision-log. Each is put to the module
/// again, with the settings and facts of its record. Exits 1 if any changes or is undetermined.
#[derive(clap::Args)]
pub(crate) struct Replay {
    /// Decision logs: files, folders, or - for standard input
    #[arg(required = true, value_name = "LOG")]
    logs: Vec<PathBuf>,

    #[arg(short, long = "module", required = true, value_name = "MODULE", help = MODULE_FORMS)]
    modules: Vec<String>,

    /// Replay the records of this Module [default: those with the module's name or digest]
    #[arg(long, value_name = "NAME")]
    name: Option<String>,

    #[command(flatten)]
    report: ReportFlags,

    /// Manifests for the facts that a record lacks
    #[arg(long, value_name = "PATH")]
    facts: Vec<PathBuf>,

    #[command(flatten)]
    settings: SettingsFlags,
}

impl Replay {
    pub(crate) fn run(self) -> Result {
        flags::check_stdin_once(&[&self.logs, &self.facts, &self.settings.values], &self.modules)?;
        let (engine, mut options) = (self.settings.engine()?, ReplayOptions::default());
        (options.name, options.examples) = (self.name, self.report.examples.into());
        options.settings = self.settings.read()?;
        if !self.facts.is_empty() {
            options.facts = Some(Manifests::read(&self.facts).into_objects()?);
        }
        let mut modules = Vec::new();
        for source in &self.modules {
            modules.extend(engine.open(source, None)?);
        }
        let report = engine.replay(modules, &self.logs, &options)?;
        if report.modules.is_empty() { Ok(Status::Failed) } else { self.report.print(&report) }
    }
}
