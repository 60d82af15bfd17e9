//! The flags that several commands share.

pub(crate) mod chart;
mod clock;
mod file;
pub(crate) mod keyless;
pub(crate) mod registry;
pub(crate) mod request;
mod set;
pub(crate) mod warnings;

use std::path::{Path, PathBuf};

use plimsoll_contract::{Diagnostic, Position};
use plimsoll_engine::{Engine, LoadedModule, facts_from_manifests};
use plimsoll_manifests::{Cluster, Manifests, Object, STDIN};
use plimsoll_runtime::{
    Manifest,
    settings::{self, Settings},
};
use serde_json::Value;

use self::{set::Typing, warnings::WarningFlags};
use crate::{Error, Result};

#[derive(Debug, Default, clap::Args)]
#[command(next_help_heading = "Settings (later ones win, in the order listed here)")]
pub(crate) struct SettingsFlags {
    /// Merge a YAML or JSON file over the module's values.yaml; null removes a key
    #[arg(short = 'f', long = "values", value_name = "FILE")]
    pub(crate) values: Vec<PathBuf>,

    /// Set a value to any JSON, such as 'ratio=0.5' or 'ports=[80,443]'
    #[arg(long, value_name = "KEY=JSON")]
    set_json: Vec<String>,

    /// Set a value as Helm does, such as 'image.tag=v2', 'args={-v,-x}' or 'limits=null'
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,

    /// Set a value that stays text, even if it is 'true' or '42'
    #[arg(long, value_name = "KEY=TEXT")]
    set_string: Vec<String>,

    #[command(flatten)]
    pub(crate) warnings: WarningFlags,
}

impl SettingsFlags {
    /// An engine that treats a module's warnings as these flags say.
    pub(crate) fn engine(&self) -> Result<Engine> {
        Ok(self.warnings.apply(crate::engine()?))
    }

    /// The settings to load modules with.
    pub(crate) fn read(&self) -> Result<Settings> {
        let (settings, refusal) = self.read_as_helm()?;
        refusal.map_or(Ok(settings), Err)
    }

    /// The JSON pointers of the whole numbers that `--set` gives, which Helm types differently.
    pub(crate) fn integers(&self) -> Vec<String> {
        let mut all = Settings::new();
        self.set.iter().for_each(|argument| _ = set::assign(&mut all, argument, Typing::Inferred));
        set::integers(&all.into(), "")
    }

    /// The settings, and an error for any module but a chart if only Helm's YAML allows a file.
    pub(crate) fn read_as_helm(&self) -> Result<(Settings, Option<Error>)> {
        let (mut all, refusal) = read_values(&self.values)?;
        for (flag, arguments, typing) in [
            ("--set-json", &self.set_json, Typing::Json),
            ("--set", &self.set, Typing::Inferred),
            ("--set-string", &self.set_string, Typing::Text),
        ] {
            for argument in arguments {
                set::assign(&mut all, argument, typing)
                    .map_err(|problem| Error::new(format!("in `{flag}`, {problem}")))?;
            }
        }
        Ok((all, refusal))
    }
}

/// See [`SettingsFlags::read_as_helm`].
pub(crate) fn read_values(paths: &[PathBuf]) -> Result<(Settings, Option<Error>)> {
    let (mut all, mut refusal) = (Settings::new(), None);
    for path in paths {
        let (name, bytes) = plimsoll_manifests::read_file(path)?;
        let documents = match plimsoll_yaml::read_all(&bytes) {
            Ok(documents) => documents,
            Err(error) => {
                let layer = plimsoll_yaml::decode(&bytes)
                    .and_then(|it| plimsoll_yaml::helm::read_values(&it));
                settings::stack(&mut all, &layer.map_err(|_| error.diagnostic(&name))?);
                refusal.get_or_insert(error.diagnostic(&name).into());
                continue;
            }
        };
        for document in documents {
            let Value::Object(layer) = &document.value else {
                let position = Position::new(name, document.line, 0);
                return Err(Diagnostic::new("values must be a map").at(position).into());
            };
            settings::stack(&mut all, layer);
        }
    }
    Ok((all, refusal))
}

#[derive(Debug, Default, clap::Args)]
pub(crate) struct FactsFlags {
    /// Manifests that stand in for the cluster: Namespaces, parameters, CRDs, RBAC
    #[arg(long, value_name = "PATH")]
    pub(crate) facts: Vec<PathBuf>,
}

impl FactsFlags {
    pub(crate) fn read(&self) -> Result<Vec<Object>> {
        Ok(Manifests::read(&self.facts).into_objects()?)
    }

    pub(crate) fn cluster(&self, modules: &[LoadedModule]) -> Result<Cluster> {
        facts_from_manifests(&self.read()?, modules, Vec::new())
    }
}

/// Refuses a second `-`, whose reader would silently find standard input empty.
pub(crate) fn check_stdin_once(files: &[&[PathBuf]], modules: &[String]) -> Result<()> {
    let paths = files.iter().copied().flatten().map(PathBuf::as_path);
    match paths.chain(modules.iter().map(Path::new)).filter(|it| *it == Path::new(STDIN)).count() {
        0 | 1 => Ok(()),
        _ => Err(Error::new("`-` is given more than once, but there is only one standard input")),
    }
}

/// Parses `--namespace`.
pub(crate) fn namespace(name: &str) -> Result<String, &'static str> {
    if Manifest::is_name(name) { Ok(name.to_owned()) } else { Err(Manifest::NAME_RULE) }
}

pub(crate) fn namespace_or_none(name: &str) -> Result<String, &'static str> {
    if name.is_empty() { Ok(String::new()) } else { namespace(name) }
}
