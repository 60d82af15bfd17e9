//! Opening and loading modules.

use std::path::Path;

use plimsoll_contract::Diagnostic;
use plimsoll_manifests::Manifests;
use plimsoll_runtime::{
    Kind, LoadError, LoadFailure, Loaded,
    settings::{self, Settings},
};
use plimsoll_stock::chart;

use super::{
    named::{LoadedModule, NamedModule, Origin},
    resource,
};
use crate::{
    engine::Engine,
    error::{Error, Problem, Result},
};

/// The ways to name a module.
pub const MODULE_FORMS: &str = "A source folder, a Helm chart, a file or folder of admission policies, \
                                a .wasm, oci://REF, builtin:NAME, or a file or folder of Module manifests";

impl Engine {
    /// Opens and loads every module of `kind` in `sources`, each in one of the [`MODULE_FORMS`].
    /// `settings` go on top of each module's own, and a setting that only some modules have goes
    /// to those. An error lists the problems of all modules.
    pub fn load(
        &self,
        sources: &[impl AsRef<str>],
        kind: Kind,
        settings: &Settings,
    ) -> Result<Vec<LoadedModule>> {
        let (mut opened, mut unopened) = (Vec::new(), Vec::new());
        for source in sources {
            match self.open(source.as_ref(), Some(kind)) {
                Ok(modules) => opened.extend(modules),
                Err(error) => unopened.push(Err(error)),
            }
        }
        // A setting may be meant for a module that could not be opened.
        if !unopened.is_empty() && !settings.is_empty() {
            opened.clear();
        }
        let shares = NamedModule::share_settings(&opened, settings);
        let (mut warnings, mut refusals) = (Vec::new(), Vec::new());
        let load = |(named, settings): (NamedModule, Settings)| {
            let loaded = self.load_leniently(&named, &settings);
            let loaded = loaded.map_err(|error| named.explain(error.diagnostics))?;
            for found in named.explain(loaded.description().warnings().to_vec()).0 {
                let is_fatal = self.is_strict(&named) && !found.diagnostic.is_advice();
                if is_fatal { refusals.push(found) } else { warnings.push(found) }
            }
            Ok(LoadedModule { named, loaded })
        };
        let mut results = unopened;
        results.extend(opened.into_iter().zip(shares).map(load));
        self.report_warnings(warnings);
        results.extend(self.refuse_warnings(refusals).err().map(Err));
        Error::collect(results)
    }

    /// Loads a module with `settings` on top of its own, and reports its warnings.
    pub fn load_opened(&self, named: NamedModule, settings: &Settings) -> Result<LoadedModule> {
        let loaded = self.try_load(&named, settings).map_err(|it| named.explain(it.diagnostics))?;
        self.warn(&named, loaded.description().warnings());
        Ok(LoadedModule { named, loaded })
    }

    /// Loads a module without reporting its warnings, and keeps the kind of an error.
    pub fn try_load(&self, named: &NamedModule, settings: &Settings) -> Result<Loaded, LoadError> {
        let loaded = self.load_leniently(named, settings)?;
        if self.is_strict(named) {
            let warnings = loaded
                .description()
                .warnings()
                .iter()
                .filter(|it| !it.is_advice())
                .cloned()
                .map(Problem::from);
            self.refuse_warnings(warnings.collect()).map_err(|Error(problems)| LoadError {
                failure: LoadFailure::Refused,
                diagnostics: problems.into_iter().map(|problem| problem.diagnostic).collect(),
            })?;
        }
        Ok(loaded)
    }

    fn is_strict(&self, named: &NamedModule) -> bool {
        self.is_strict || named.is_strict()
    }

    /// [`Self::try_load`] for a module whose warnings are never errors.
    pub(crate) fn load_leniently(
        &self,
        named: &NamedModule,
        settings: &Settings,
    ) -> Result<Loaded, LoadError> {
        let mut setup = named.setup.clone();
        settings::stack(&mut setup.settings, settings);
        let task = match self.runtime.must_compile(&named.module) {
            true => "compiling the module's guest, which happens only once",
            false => "loading the module",
        };
        let loaded = self.task(task, || self.runtime.load(&named.module, &setup))?;
        if !self.defers_snapshots && named.module.manifest().kind != Kind::Render {
            loaded.prepare_for_many_calls();
        }
        Ok(loaded)
    }

    /// Reports warnings about `named`, with positions in the user's files. Many are summarized.
    pub fn warn(&self, named: &NamedModule, warnings: &[Diagnostic]) {
        self.report_warnings(named.explain(warnings.to_vec()).0);
    }

    /// Opens the modules in `source` without loading them; only those of `kind`, if that is given.
    pub fn open(&self, source: &str, kind: Option<Kind>) -> Result<Vec<NamedModule>> {
        let mut all = if let Some(name) = source.strip_prefix("builtin:") {
            vec![NamedModule::builtin(name)?]
        } else if source.starts_with("oci://") {
            vec![self.open_remote(source)?]
        } else {
            self.open_path(Path::new(source))?
        };
        let Some(kind) = kind else { return Ok(all) };
        let other = all.first().map(|it| it.module.manifest().kind).filter(|_| all.len() == 1);
        all.retain(|named| named.module.manifest().kind == kind);
        match other {
            _ if !all.is_empty() => Ok(all),
            Some(other) => Err(Error::new(format!(
                "`{source}` is of kind `{other}`, but this command runs `{kind}` modules"
            ))),
            None => Err(Error::new(format!("`{source}` has no module of kind `{kind}`"))),
        }
    }

    /// Like [`Self::open`], for a source that must hold exactly one module.
    pub fn open_one(&self, source: &str, kind: Option<Kind>) -> Result<NamedModule> {
        <[_; 1]>::try_from(self.open(source, kind)?).map(|[one]| one).map_err(|all| {
            let (count, kind) = (all.len(), kind.map(|it| format!("{it} ")).unwrap_or_default());
            Error::new(format!("`{source}` holds {count} {kind}modules, but one is needed"))
        })
    }

    fn open_path(&self, path: &Path) -> Result<Vec<NamedModule>> {
        let (manifests, named) =
            if path.join("module.yaml").exists() || chart::folder_at(path).is_some() {
                return Ok(vec![NamedModule::from_path(path)?]);
            } else if path.is_dir() {
                (Manifests::read(&[path]), NamedModule::from_path(path))
            } else if !path.exists() && path != Path::new(plimsoll_manifests::STDIN) {
                let name = path.to_string_lossy();
                let help = match plimsoll_stock::builtin_names().any(|builtin| builtin == name) {
                    true => format!("did you mean `builtin:{name}`?"),
                    false => format!("a module is: {}", MODULE_FORMS.replacen('A', "a", 1)),
                };
                return Err(Error::with_help(format!("there is no file or folder `{name}`"), help));
            } else {
                // Read the file only once, since it may be a pipe.
                let (name, bytes) = plimsoll_manifests::read_file(path)?;
                let (manifests, origin) =
                    match bytes.starts_with(b"\0asm") || chart::is_archive(&bytes) {
                        true => (Manifests::default(), Origin::Sealed(name)),
                        false => (Manifests::parse(&name, &bytes), Origin::PolicyFile(name)),
                    };
                let named = match path.ends_with("module.yaml") {
                    true => NamedModule::from_path(path),
                    false => NamedModule::new(plimsoll_stock::open_file(path, bytes), origin),
                };
                (manifests, named)
            };
        if manifests.objects.iter().any(resource::is_module) {
            return self.open_manifests(manifests);
        }
        Ok(vec![named?])
    }
}
