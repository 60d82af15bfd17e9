//! A module under the name that results use for it.

use std::path::{Path, PathBuf};

use plimsoll_contract::{Diagnostic, Position, facts::Want};
use plimsoll_manifests::{Manifests, Object};
use plimsoll_runtime::{Grants, LoadError, Loaded, Mode, Module, ModuleSpec, Setup, Source};

use super::excerpts::Excerpts;
use crate::{
    error::{Error, Problem, Result},
    site::ComponentSpec,
};

/// A module that has been opened but not loaded, with its settings, grants and mode.
#[derive(Clone)]
pub struct NamedModule {
    /// The name in results: the `Module`'s, the one in `module.yaml`, or else the path.
    pub name: String,
    /// The module's files and guest.
    pub module: Module,
    /// Its settings, grants and limits.
    pub setup: Setup,
    /// Whether its decisions take effect.
    pub mode: Mode,
    /// Whether the name, the setup and the mode come from a `Module` manifest.
    pub deployed: bool,
    origin: Origin,
    pub(super) component: ComponentSpec,
}

/// Where a module's files are, for positions that an editor can open.
#[derive(Clone)]
pub(super) enum Origin {
    Folder(PathBuf),
    PolicyFile(String),
    Sealed(String),
}

/// A module that is ready to be called.
pub struct LoadedModule {
    /// The module as it was opened.
    pub named: NamedModule,
    /// Its sandbox.
    pub loaded: Loaded,
}

impl NamedModule {
    pub(super) fn new(module: Result<Module, LoadError>, origin: Origin) -> Result<Self> {
        let module = module.map_err(|error| origin.explain(error.diagnostics, None))?;
        let name = match module.files().contains_key("module.yaml") || module.is_chart() {
            true => module.manifest().name.clone(),
            false => origin.to_string(),
        };
        // Without a `Module` manifest there are no grants to enforce: the user supplies the facts.
        let setup = Setup { grants: Grants::unrestricted(), ..Setup::default() };
        let component = ComponentSpec::default();
        Ok(Self { name, module, setup, mode: Mode::Enforce, deployed: false, origin, component })
    }

    pub(super) fn builtin(name: &str) -> Result<Self> {
        Self::new(Ok(plimsoll_stock::builtin(name)?), Origin::Sealed(format!("builtin:{name}")))
    }

    /// A version that the Module called `name` has loaded for `spec`.
    pub fn archived(name: String, module: Module, spec: &ModuleSpec) -> Result<Self> {
        Ok(Self::new(Ok(module), Origin::Sealed(name.clone()))?.deployed_as(name, spec))
    }

    pub(super) fn deployed_as(self, name: String, spec: &ModuleSpec) -> Self {
        Self { name, setup: spec.setup(), mode: spec.mode, deployed: true, ..self }
    }

    /// The `spec.component` of its `Module` manifest, which is empty without one.
    pub fn component(&self) -> &ComponentSpec {
        &self.component
    }

    /// The module at `path`, which is not a `Module` manifest.
    pub fn from_path(path: &Path) -> Result<Self> {
        let origin = match path.parent() {
            _ if path.is_dir() => Origin::Folder(path.into()),
            Some(folder) if path.ends_with("module.yaml") || path.ends_with("Chart.yaml") => {
                Origin::Folder(folder.into())
            }
            _ if path.extension().is_some_and(|it| it == "wasm" || it == "tgz") => {
                Origin::Sealed(path.display().to_string())
            }
            _ => Origin::PolicyFile(path.display().to_string()),
        };
        Self::new(plimsoll_stock::open(path), origin)
    }

    /// Makes diagnostics about this module point into the user's files.
    pub fn explain(&self, diagnostics: Vec<Diagnostic>) -> Error {
        let mut error = self.origin.explain(diagnostics, Some(&self.module));
        if self.deployed {
            for Problem { diagnostic, .. } in &mut error.0 {
                diagnostic.message = format!("Module `{}`: {}", self.name, diagnostic.message);
            }
        }
        error
    }

    /// Whether this is a source that asks for its warnings to be errors. A built module never
    /// does, since whoever runs it cannot mend it.
    pub(super) fn is_strict(&self) -> bool {
        matches!(self.origin, Origin::Folder(_)) && self.module.is_strict()
    }

    /// Turns a position inside the module into one in the user's files.
    pub fn locate(&self, position: &Position) -> Position {
        self.origin.locate(position)
    }

    /// The parameter objects among the module's policies, as in a file for `kubectl apply`.
    /// A deployed module has none, because the operator reads parameters only from the cluster.
    pub(crate) fn own_facts(&self, wants: &[Want]) -> Vec<Object> {
        let wanted = |object: &Object| {
            wants
                .iter()
                .any(|want| matches!(want, Want::Objects { kind, .. } if *kind == object.kind))
                || object.kind == "CustomResourceDefinition"
        };
        if self.deployed || wants.is_empty() {
            return Vec::new();
        }
        let parse = |(path, bytes): (&String, &Vec<u8>)| Manifests::parse(path, bytes).objects;
        let mut objects = Vec::from_iter(self.module.files().iter().flat_map(parse));
        // Beside Gatekeeper's Constraints, other objects are samples that its inventory never has.
        if objects.iter().any(|it| it.group() == "constraints.gatekeeper.sh") {
            let parameters = Vec::from_iter(
                objects.iter().map(|it| it.value()["spec"]["paramKind"]["kind"].take()),
            );
            objects.retain(|it| {
                it.is_definition()
                    || it.kind == "ConfigMap"
                    || parameters.iter().any(|kind| *kind == it.kind)
            });
        }
        objects.retain(wanted);
        objects
    }
}

impl NamedModule {
    /// The module of the policies in `paths`, and of the `further` files, which are not on disk.
    pub(crate) fn from_files(paths: &[PathBuf], further: Vec<(String, Vec<u8>)>) -> Result<Self> {
        let whole = |path: &PathBuf| {
            path.canonicalize()
                .map_err(|cause| Error::new(format!("cannot read `{}`: {cause}", path.display())))
        };
        let paths = Error::collect(paths.iter().map(whole))?;
        let mut folders = paths.iter().take(1).flat_map(|path| path.ancestors().skip(1));
        let root = folders
            .find(|it| paths.iter().all(|path| path.starts_with(it) && path != it))
            .unwrap_or(Path::new("/"));
        let here = std::env::current_dir().unwrap_or_default();
        let origin = Origin::Folder(root.strip_prefix(here).unwrap_or(root).into());
        let mut files = further;
        for path in &paths {
            let source = Source::read(path).map_err(|it| origin.explain(it.diagnostics, None))?;
            let folder = if path.is_dir() { path } else { path.parent().unwrap_or(root) };
            let folder = folder.strip_prefix(root).unwrap_or(folder);
            files.extend(
                source
                    .files()
                    .iter()
                    .map(|(name, it)| (folder.join(name).display().to_string(), it.clone())),
            );
        }
        Self::new(Source::new(files).and_then(|it| plimsoll_stock::build(&it, root)), origin)
    }
}

impl Origin {
    fn locate(&self, position: &Position) -> Position {
        let file = match self {
            Self::Folder(folder) => folder.join(&position.file).display().to_string(),
            Self::PolicyFile(file) => file.clone(),
            Self::Sealed(name) => format!("{name}/{}", position.file),
        };
        Position::new(file.strip_prefix("./").unwrap_or(&file), position.line, position.column)
    }

    pub(super) fn explain(&self, diagnostics: Vec<Diagnostic>, module: Option<&Module>) -> Error {
        let mut excerpts = module.map(Excerpts::of);
        let explain = |mut diagnostic: Diagnostic| {
            let excerpt = diagnostic.position.as_ref().and_then(|at| excerpts.as_mut()?.at(at));
            diagnostic.position = Some(match &diagnostic.position {
                Some(position) => self.locate(position),
                None => Position::new(self.to_string(), 0, 0),
            });
            Problem { diagnostic, excerpt }
        };
        Error(diagnostics.into_iter().map(explain).collect())
    }
}

impl std::fmt::Display for Origin {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Folder(folder) => folder.display().fmt(f),
            Self::PolicyFile(name) | Self::Sealed(name) => f.write_str(name),
        }
    }
}
