//! The manifests, modules and request that `explain` and `eval` share.

use std::path::PathBuf;

use plimsoll_contract::Diagnostic;
use plimsoll_engine::{
    Engine, LoadedModule, MODULE_FORMS, Repository, admission::CheckOptions, skipped_summary,
};
use plimsoll_runtime::Kind;

use crate::{
    Result,
    commands::check::input::RepositoryFlags,
    flags::{self, SettingsFlags, request::RequestFlags},
    output::Format,
};

#[derive(clap::Args)]
pub(super) struct InputFlags {
    /// Manifests or AdmissionReviews: files, folders, or - for standard input
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,

    #[arg(short, long = "module", value_name = "MODULE", help = MODULE_FORMS)]
    modules: Vec<String>,

    /// Only the objects with this name, or this KIND/NAME; * and ? are wildcards
    #[arg(long = "object", value_name = "NAME")]
    pub(super) objects: Vec<String>,

    /// How to print the results
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    pub(super) output: Format,

    #[command(flatten)]
    repository: RepositoryFlags,

    #[command(flatten)]
    pub(super) request: RequestFlags,

    #[command(flatten)]
    pub(super) settings: SettingsFlags,
}

pub(super) struct Input {
    pub(super) modules: Vec<LoadedModule>,
    pub(super) repository: Repository,
    pub(super) request: CheckOptions,
}

impl InputFlags {
    /// `others` are the other files that the command reads.
    pub(super) fn read(&self, engine: &Engine, others: &[PathBuf]) -> Result<Input> {
        let files = [&self.paths[..], &self.settings.values, &self.request.paths(), others];
        flags::check_stdin_once(&files, &self.modules)?;
        let modules = engine.load(&self.modules, Kind::Admission, &self.settings.read()?)?;
        let mut repository = self.repository.read(engine, &self.paths, &self.request)?;
        repository.notes.extend(skipped_summary(&repository.skipped));
        if repository.objects.is_empty() && repository.problems.is_empty() {
            repository.problems.push(Diagnostic::new("found no Kubernetes object"));
        }
        Ok(Input { modules, repository, request: self.request.options()? })
    }
}
