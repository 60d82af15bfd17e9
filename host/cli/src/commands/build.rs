//! `plimsoll build`.

use std::{
    fs,
    path::{Path, PathBuf},
};

use plimsoll_contract::Diagnostic;
use plimsoll_engine::{NamedModule, write_atomically};
use plimsoll_runtime::{LoadFailure, Module};

use crate::{
    Error, Result, Status,
    flags::SettingsFlags,
    output::{self, Level},
};

/// Seal a source into a .wasm module, and print its digest
///
/// The same source always gives the same bytes. The module is loaded once, to refuse a
/// broken one; settings given here serve only for that, and are not sealed in. A chart's
/// missing dependencies are fetched into the module.
#[derive(clap::Args)]
pub(crate) struct Build {
    /// A source folder, a Helm chart, a file or folder of admission policies, or builtin:NAME
    #[arg(default_value = ".")]
    source: String,

    /// Where to write the module [default: NAME.wasm]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    #[command(flatten)]
    settings: SettingsFlags,
}

impl Build {
    pub(crate) fn run(self) -> Result {
        let named = open_and_validate(&self.source, &self.settings)?;
        save(&named.module, self.output, "built")
    }
}

/// Opens the module that `source` names, and checks that it loads.
pub(super) fn open_and_validate(source: &str, settings: &SettingsFlags) -> Result<NamedModule> {
    let engine = settings.engine()?;
    let (named, settings) = (engine.open_with_dependencies(source)?, settings.read()?);
    match engine.try_load(&named, &settings) {
        Ok(loaded) => engine.warn(&named, loaded.description().warnings()),
        // A module may leave a required setting to whoever runs it.
        Err(error) if error.failure == LoadFailure::Settings && settings.is_empty() => {
            let message = format!("the rules were not checked, for want of settings: {error}");
            let help = "give example settings with `-f` or `--set`";
            output::note(Level::Warning, Diagnostic::new(message).with_help(help));
        }
        Err(error) => return Err(named.explain(error.diagnostics)),
    }
    Ok(named)
}

/// Writes `module` to `path`, or else to `NAME.wasm`, and prints its digest.
pub(super) fn save(module: &Module, path: Option<PathBuf>, verb: &str) -> Result {
    let manifest = module.manifest();
    let path = path.unwrap_or_else(|| format!("{}.wasm", manifest.name).into());
    check_output_path(&path)?;
    write_atomically(&path, &module.to_bytes())?;
    output::say(&format!("{verb} {} {} as {}", manifest.name, manifest.version, path.display()));
    output::results(|out| writeln!(out, "{}", module.digest()))?;
    Ok(Status::Clean)
}

/// `-o json` means a format everywhere else, and `-o policy.yaml` would destroy a source.
fn check_output_path(path: &Path) -> Result<()> {
    let holds_other_data = path.is_file()
        && fs::read(path).is_ok_and(|bytes| !bytes.is_empty() && !bytes.starts_with(b"\0asm"));
    let problem = match path.to_str() {
        Some("-" | "json" | "yaml") => "is not a file's name",
        _ if path.extension() != Some("wasm".as_ref()) && holds_other_data => {
            "exists and is not a module"
        }
        _ => return Ok(()),
    };
    let message = format!("`{}` {problem}", path.display());
    Err(Error::with_help(message, "give `-o` a name such as `rules.wasm`"))
}
