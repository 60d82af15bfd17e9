//! From a MODULE argument to loaded modules.

mod excerpts;
mod flags;
pub(crate) mod registry;
pub(crate) mod resource;
mod set;

use std::path::{Path, PathBuf};

pub(crate) use flags::{FactsFlags, SettingsFlags, check_stdin_once, namespace};
use plimsoll_contract::{Diagnostic, Position, facts::Want};
use plimsoll_manifests::{Manifests, Object};
use plimsoll_runtime::{
    Config, Grants, Kind, LoadError, Loaded, Mode, Module, ModuleSpec, Runtime, Setup,
    settings::{self, Settings},
};

use crate::{
    failure::{Failure, Result},
    output::{self, Level, Report},
    progress,
};

/// What every command's help says that a module can be.
pub(crate) const HELP: &str = "A source folder, a file or folder of admission policies, a .wasm, \
                               oci://REF, builtin:NAME, or a file or folder of Module manifests";

/// A module that the user named, and the terms on which it is to run.
#[derive(Clone)]
pub(crate) struct Named {
    /// What results call it.
    pub(crate) name: String,
    pub(crate) module: Module,
    pub(crate) setup: Setup,
    pub(crate) mode: Mode,
    /// Whether a `Module` manifest set the terms.
    pub(crate) deployed: bool,
    origin: Origin,
}

/// Where a module's files are, for positions that an editor can open.
#[derive(Clone)]
enum Origin {
    Folder(PathBuf),
    PolicyFile(String),
    Sealed(String),
}

/// A named module, loaded.
pub(crate) struct Running {
    pub(crate) named: Named,
    pub(crate) loaded: Loaded,
}

pub(crate) fn runtime() -> Result<Runtime> {
    // Each slot reserves address space, and only one thread per core will call.
    let concurrency = u32::try_from(rayon::current_num_threads() + 1).unwrap_or(u32::MAX);
    Ok(Runtime::new(Config { concurrency, is_short_lived: true, ..Config::default() })?)
}

/// Loads the modules of `kind` that `arguments` name, and reports their warnings.
pub(crate) fn load_all(
    runtime: &Runtime,
    arguments: &[String],
    kind: Kind,
    settings: &Settings,
) -> Result<Vec<Running>> {
    let (mut running, mut failure) = (Vec::new(), Failure::default());
    for argument in arguments {
        let found = open(argument, Some(kind)).unwrap_or_else(|mut other| {
            failure.0.append(&mut other.0);
            Vec::new()
        });
        for named in found {
            match named.load(runtime, settings) {
                Ok(loaded) => {
                    named.warn(loaded.description().warnings());
                    running.push(Running { named, loaded });
                }
                Err(error) => failure.0.append(&mut named.explain(error.diagnostics).0),
            }
        }
    }
    if failure.0.is_empty() { Ok(running) } else { Err(failure) }
}

/// The one module that `argument` names.
pub(crate) fn open_one(argument: &str) -> Result<Named> {
    <[Named; 1]>::try_from(open(argument, None)?).map(|[one]| one).map_err(|all| {
        Failure::new(format!("`{argument}` holds {} modules, but one is needed", all.len()))
    })
}

/// The modules that `argument` names; only those of `kind`, if that is given.
pub(crate) fn open(argument: &str, kind: Option<Kind>) -> Result<Vec<Named>> {
    let mut all = if let Some(name) = argument.strip_prefix("builtin:") {
        vec![Named::builtin(name)?]
    } else if argument.starts_with("oci://") {
        vec![Named::remote(argument)?]
    } else {
        open_path(Path::new(argument))?
    };
    let Some(kind) = kind else { return Ok(all) };
    let other = all.first().map(|named| named.module.manifest().kind).filter(|_| all.len() == 1);
    all.retain(|named| named.module.manifest().kind == kind);
    match other {
        _ if !all.is_empty() => Ok(all),
        Some(other) => Err(Failure::new(format!(
            "`{argument}` is of kind `{other}`, but this command runs `{kind}` modules"
        ))),
        None => Err(Failure::new(format!("`{argument}` has no module of kind `{kind}`"))),
    }
}

/// The admission modules that these `Module` resources name.
pub(crate) fn load_deployed(
    runtime: &Runtime,
    objects: Vec<Object>,
    settings: &Settings,
) -> Result<Vec<Running>> {
    let mut running = Vec::new();
    for named in resource::open(Manifests { objects, ..Manifests::default() })? {
        let loaded = named.load(runtime, settings).map_err(|it| named.explain(it.diagnostics))?;
        running.push(Running { named, loaded });
    }
    Ok(running)
}

fn open_path(path: &Path) -> Result<Vec<Named>> {
    let (manifests, named) = if path.join("module.yaml").exists() {
        return Ok(vec![Named::path(path)?]);
    } else if path.is_dir() {
        (Manifests::read(&[path]), Named::path(path))
    } else if !path.exists() && path != Path::new(plimsoll_manifests::STDIN) {
        let name = path.to_string_lossy();
        let help = match plimsoll_stock::builtin_names().any(|builtin| builtin == name) {
            true => format!("did you mean `builtin:{name}`?"),
            false => format!("a module is: {}", HELP.replacen('A', "a", 1)),
        };
        return Err(Failure::with_help(format!("there is no file or folder `{name}`"), help));
    } else {
        // Read once, since it may be a pipe.
        let (name, bytes) = plimsoll_manifests::read_file(path)?;
        let is_wasm = bytes.starts_with(b"\0asm");
        let manifests =
            if is_wasm { Manifests::default() } else { Manifests::parse(&name, &bytes) };
        let origin = if is_wasm { Origin::Sealed(name) } else { Origin::PolicyFile(name) };
        let named = match path.ends_with("module.yaml") {
            true => Named::path(path),
            false => Named::new(plimsoll_stock::open_file(path, bytes), origin),
        };
        (manifests, named)
    };
    if manifests.objects.iter().any(resource::is_module) {
        return resource::open(manifests);
    }
    Ok(vec![named?])
}

impl Named {
    fn new(module: std::result::Result<Module, LoadError>, origin: Origin) -> Result<Self> {
        let module = module.map_err(|error| origin.explain(error.diagnostics, None))?;
        let name = match module.files().contains_key("module.yaml") {
            true => module.manifest().name.clone(),
            false => origin.to_string(),
        };
        // Without a manifest to say otherwise, the facts are the user's own to give.
        let setup = Setup { grants: Grants::unrestricted(), ..Setup::default() };
        Ok(Self { name, module, setup, mode: Mode::Enforce, deployed: false, origin })
    }

    fn builtin(name: &str) -> Result<Self> {
        Self::new(Ok(plimsoll_stock::builtin(name)?), Origin::Sealed(format!("builtin:{name}")))
    }

    fn remote(reference: &str) -> Result<Self> {
        let reference = registry::reference(reference)?;
        Self::new(Ok(registry::pull(&reference)?.module), Origin::Sealed(reference.to_string()))
    }

    /// A version that the Module called `name` has loaded for `spec`.
    pub(crate) fn archived(name: String, module: Module, spec: &ModuleSpec) -> Result<Self> {
        Ok(Self::new(Ok(module), Origin::Sealed(name.clone()))?.deployed_as(name, spec))
    }

    fn deployed_as(self, name: String, spec: &ModuleSpec) -> Self {
        Self { name, setup: spec.setup(), mode: spec.mode, deployed: true, ..self }
    }

    /// The module at `path`, which is not a `Module` manifest.
    pub(crate) fn path(path: &Path) -> Result<Self> {
        let origin = match path.parent() {
            _ if path.is_dir() => Origin::Folder(path.into()),
            Some(folder) if path.ends_with("module.yaml") => Origin::Folder(folder.into()),
            _ if path.extension() == Some("wasm".as_ref()) => {
                Origin::Sealed(path.display().to_string())
            }
            _ => Origin::PolicyFile(path.display().to_string()),
        };
        Self::new(plimsoll_stock::open(path), origin)
    }

    /// Loads the module with `settings` on top of its own.
    pub(crate) fn load(
        &self,
        runtime: &Runtime,
        settings: &Settings,
    ) -> std::result::Result<Loaded, LoadError> {
        let mut setup = self.setup.clone();
        settings::stack(&mut setup.settings, settings);
        let what = match runtime.must_compile(&self.module) {
            true => "compiling the module's guest, which happens only once",
            false => "loading the module",
        };
        progress::show(what, 0, |_| runtime.load(&self.module, &setup))
    }

    /// Makes diagnostics about this module point into the user's files.
    pub(crate) fn explain(&self, diagnostics: Vec<Diagnostic>) -> Failure {
        let mut failure = self.origin.explain(diagnostics, Some(&self.module));
        if self.deployed {
            for Report { diagnostic, .. } in &mut failure.0 {
                diagnostic.message = format!("Module `{}`: {}", self.name, diagnostic.message);
            }
        }
        failure
    }

    pub(crate) fn warn(&self, warnings: &[Diagnostic]) {
        for warning in self.explain(warnings.to_vec()).0 {
            output::report(Level::Warning, &warning);
        }
    }

    /// Where `position`, which is inside the module, is for the user.
    pub(crate) fn locate(&self, position: &Position) -> Position {
        self.origin.locate(position)
    }

    /// Parameter objects that sit among the policies, as in a file meant for `kubectl apply`.
    ///
    /// The operator never sees those, so they do not count where a `Module` is read.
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
        self.module.files().iter().flat_map(parse).filter(wanted).collect()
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

    fn explain(&self, diagnostics: Vec<Diagnostic>, module: Option<&Module>) -> Failure {
        let mut excerpts = module.map(excerpts::Excerpts::of);
        let explain = |mut diagnostic: Diagnostic| {
            let excerpt = diagnostic.position.as_ref().and_then(|at| excerpts.as_mut()?.at(at));
            diagnostic.position = Some(match &diagnostic.position {
                Some(position) => self.locate(position),
                None => Position::new(self.to_string(), 0, 0),
            });
            Report { diagnostic, excerpt }
        };
        Failure(diagnostics.into_iter().map(explain).collect())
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
