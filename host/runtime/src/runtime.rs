//! Loading modules.

use std::{
    cell::LazyCell,
    io,
    path::Path,
    sync::{Arc, OnceLock},
};

use serde_json::Value;

use crate::{
    Config, Description, Embedded, Kind, LoadError, LoadFailure, Loaded, Module, ModuleInfo,
    Observer, Setup,
    invoke::parse,
    redact::{Messages, Redactor},
    sandbox::{Engine, Sandbox},
    schema::Values,
    settings::Settings,
};

/// The WebAssembly engine that compiles and runs modules. A process needs one; clones share it.
#[derive(Clone)]
pub struct Runtime {
    engine: Arc<Engine>,
    observer: Arc<OnceLock<Arc<dyn Observer>>>,
}

impl Runtime {
    /// Starts a runtime, with a background thread that enforces deadlines.
    pub fn new(config: Config) -> Result<Self, LoadError> {
        Self::with_embedded(config, &[])
    }

    /// [`Self::new`], for a runtime that need not compile the `embedded` guests.
    pub fn with_embedded(config: Config, embedded: &[Embedded]) -> Result<Self, LoadError> {
        Ok(Self { engine: Engine::new(config, embedded)?.into(), observer: Arc::default() })
    }

    /// Compiles `module`, checks it against the contract and `setup`, and runs its `load` export.
    pub fn load(&self, module: &Module, setup: &Setup) -> Result<Loaded, LoadError> {
        let kind = module.manifest().kind;
        setup.limits.check().map_err(|problem| LoadFailure::Settings.because(problem))?;
        let guest = self.engine.guest(module)?;
        let values = Values::of(module, if kind == Kind::Render { "values" } else { "settings" })
            .map_err(LoadError::invalid)?;
        let settings = match kind {
            // A render module's values are incomplete until a call adds the Site's.
            Kind::Render => Value::Object(Settings::new()),
            _ => values.resolve(&setup.settings).map_err(|all| LoadFailure::Settings.with(all))?,
        };
        let redactor = LazyCell::new(|| Redactor::of(&settings));
        let redact = |texts: Vec<&mut String>| texts.into_iter().for_each(|it| redactor.redact(it));
        let loaded = Sandbox::load(&self.engine, guest, module, settings.to_string(), setup.limits);
        let (sandbox, json) = loaded.map_err(|mut error| {
            redact(error.diagnostics.messages());
            error
        })?;
        let mut description = match kind {
            Kind::Admission => Description::Admission(parse("its description", &json)?),
            Kind::Render => Description::Render(parse("its description", &json)?),
            Kind::Csr => Description::Csr(parse("its description", &json)?),
            Kind::Node => Description::Node(parse("its description", &json)?),
        };
        redact(description.messages());
        let missing = description.missing_grants(&setup.grants.for_kind(kind));
        if !missing.is_empty() {
            return Err(LoadFailure::NotGranted.with(missing));
        }
        let (manifest, digest) = (module.manifest().clone(), module.digest());
        let info = ModuleInfo { manifest, digest, setup: setup.clone(), description };
        Ok(Loaded::new(info, values, sandbox, self.observer.get().cloned()))
    }

    /// Sets the observer, such as a decision log, for modules that are loaded from now on. Each is
    /// observed once [`Loaded::record_as`] has named it. Only the first observer is kept.
    pub fn record_to(&self, observer: Arc<dyn Observer>) {
        self.observer.get_or_init(|| observer);
    }

    /// Whether loading `module` has to compile its guest first, which takes seconds.
    pub fn must_compile(&self, module: &Module) -> bool {
        self.engine.must_compile(module)
    }

    /// Compiles a guest for any processor of this architecture, into a package's `folder`.
    pub fn precompile(guest: &[u8], folder: &Path) -> io::Result<()> {
        Engine::precompile(guest, folder)
    }
}
