//! Opening and loading modules.

use std::path::Path;

use plimsoll_contract::Diagnostic;
use plimsoll_manifests::Manifests;
use plimsoll_runtime::{
    Kind, LoadError, Loaded,
    settings::{self, Settings},
};

use super::{
    named::{LoadedModule, NamedModule, Origin},
    resource,
};
use crate::{
    engine::{Engine, Level},
    error::{Error, Result},
};

/// The ways to name a module.
pub const MODULE_FORMS: &str = "A source folder, a file or folder of admission policies, a .wasm, \
                                oci://REF, builtin:NAME, or a file or folder of Module manifests";

impl Engine {
    /// Opens and loads every module of `kind` in `sources`, each in one of the [`MODULE_FORMS`].
    /// `settings` go on top of each module's own. An error lists the problems of all modules.
    pub fn load(
        &self,
        sources: &[impl AsRef<str>],
        kind: Kind,
        settings: &Settings,
    ) -> Result<Vec<LoadedModule>> {
        let load = |source: &_| {
            let opened = self.open(AsRef::as_ref(source), Some(kind))?;
            Error::collect(opened.into_iter().map(|named| self.load_opened(named, settings)))
        };
        Ok(Error::collect(sources.iter().map(load))?.into_iter().flatten().collect())
    }

    /// Loads a module with `settings` on top of its own, and reports its warnings.
    pub fn load_opened(&self, named: NamedModule, settings: &Settings) -> Result<LoadedModule> {
        let loaded = self.try_load(&named, settings).map_err(|it| named.explain(it.diagnostics))?;
        self.warn(&named, loaded.description().warnings());
        Ok(LoadedModule { named, loaded })
    }

    /// Loads a module without reporting its warnings, and keeps the kind of an error.
    pub fn try_load(&self, named: &NamedModule, settings: &Settings) -> Result<Loaded, LoadError> {
        let mut setup = named.setup.clone();
        settings::stack(&mut setup.settings, settings);
        let task = match self.runtime.must_compile(&named.module) {
            true => "compiling the module's guest, which happens only once",
            false => "loading the module",
        };
        self.task(task, || self.runtime.load(&named.module, &setup))
    }

    /// Reports warnings about `named`, with positions in the user's files.
    pub fn warn(&self, named: &NamedModule, warnings: &[Diagnostic]) {
        let problems = named.explain(warnings.to_vec()).0;
        problems.iter().for_each(|problem| self.reporter.report(Level::Warning, problem));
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
        let (manifests, named) = if path.join("module.yaml").exists() {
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
            let (manifests, origin) = match bytes.starts_with(b"\0asm") {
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
