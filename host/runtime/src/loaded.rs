//! A module that is ready to be called, and the observers of its calls.

use std::sync::{Arc, OnceLock, PoisonError, RwLock, Weak};

use plimsoll_contract::Diagnostic;
use serde_json::Value;

use crate::{
    Call, Description, Digest, Fault, Grants, Kind, Manifest, Module, Setup,
    redact::Redactor,
    rounds::Rounds,
    sandbox::Sandbox,
    schema::Values,
    settings::{self, Settings},
};

/// A [`Module`] that has been compiled and set up by [`crate::Runtime::load`].
///
/// Call the method for its [`Kind`]: [`Self::admit`], [`Self::decide`], [`Self::configure`] or
/// [`Self::render`]. Each call runs in a new instance, so any number may run at once.
pub struct Loaded {
    shared: Arc<Shared>,
    /// The grants of the setup, then any from [`Self::restricted_to`]. All must allow an action.
    grants: Arc<[Grants]>,
    /// The runtime's observer, which is notified only once `name` is set.
    log: Option<Arc<dyn Observer>>,
    name: OnceLock<String>,
    watchers: RwLock<Vec<Weak<dyn Observer>>>,
}

struct Shared {
    info: Arc<ModuleInfo>,
    values: Values,
    sandbox: Sandbox,
    redactor: OnceLock<Redactor>,
}

/// Which module was loaded, and how. Holding this does not keep the module's code in memory.
pub struct ModuleInfo {
    /// The module's `module.yaml`.
    pub manifest: Manifest,
    /// The SHA-256 of the module.
    pub digest: Digest,
    /// The settings, grants and limits that it was loaded with.
    pub setup: Setup,
    /// What it declared when it was loaded.
    pub description: Description,
}

/// Is notified of finished calls. Both methods run on the caller's thread, so neither may block.
pub trait Observer: Send + Sync {
    /// Whether to be notified of one call to a module of `kind`. `false` saves copying the call.
    fn wants(&self, kind: Kind) -> bool;

    /// Receives a call that `module` has finished.
    fn observe(&self, module: &Loaded, call: Arc<Call>);
}

impl Loaded {
    pub(crate) fn new(
        info: ModuleInfo,
        values: Values,
        sandbox: Sandbox,
        log: Option<Arc<dyn Observer>>,
    ) -> Self {
        let grants = [info.setup.grants.for_kind(info.manifest.kind)].into();
        let (redactor, name, watchers) = Default::default();
        let shared = Arc::new(Shared { info: info.into(), values, sandbox, redactor });
        Self { shared, grants, log, name, watchers }
    }

    /// The module that was loaded.
    pub fn module(&self) -> &Module {
        &self.shared.sandbox.module
    }

    /// The module's identity, setup and description, in a form that is cheap to keep.
    pub fn info(&self) -> &Arc<ModuleInfo> {
        &self.shared.info
    }

    /// The settings, grants and limits that the module was loaded with.
    pub fn setup(&self) -> &Setup {
        &self.info().setup
    }

    /// The requests, signers and facts that the module declared when it was loaded.
    pub fn description(&self) -> &Description {
        &self.info().description
    }

    /// A redactor for the secrets in the module's settings and its `values.yaml`.
    pub fn redactor(&self) -> &Redactor {
        self.shared.redactor.get_or_init(|| {
            let of_chart =
                self.module().files().get("values.yaml").filter(|_| self.module().is_chart());
            let of_chart = of_chart
                .and_then(|it| plimsoll_yaml::helm::read_values(str::from_utf8(it).ok()?).ok());
            let defaults = of_chart.as_ref().unwrap_or(&self.shared.values.defaults);
            Redactor::of(&serde_json::json!([defaults, self.setup().settings]))
        })
    }

    /// The values of a render's request. For a chart they are only the user's, and unchecked.
    pub(crate) fn request_values(&self, overrides: &Settings) -> Result<Value, Vec<Diagnostic>> {
        let mut settings = self.setup().settings.clone();
        settings::stack(&mut settings, overrides);
        if self.module().is_chart() {
            Ok(settings.into())
        } else {
            self.shared.values.resolve(&settings)
        }
    }

    /// The same module, limited to what both its setup's grants and `grants` allow. A call that
    /// needs more ends in a [`Fault`].
    pub fn restricted_to(&self, grants: &Grants) -> Self {
        let grants = [self.grants[0].clone(), grants.for_kind(self.info().manifest.kind)].into();
        Self { grants, log: self.log.clone(), name: self.name.clone(), ..self.unobserved() }
    }

    /// The grants of the setup, then any from [`Self::restricted_to`]. All must allow an action.
    pub fn grants(&self) -> impl Iterator<Item = &Grants> {
        self.grants.iter()
    }

    /// Whether the module decides requests for `signer`: it declares it, and is granted it.
    pub fn claims(&self, signer: &str) -> bool {
        self.description().signers().iter().any(|declared| declared == signer)
            && self.grants().all(|grants| Grants::covers_signer(&grants.signers, signer))
    }

    /// A diagnostic for each grant that the module needs and [`Self::restricted_to`] has removed.
    pub fn revoked(&self) -> Vec<Diagnostic> {
        self.grants().skip(1).flat_map(|it| self.description().missing_grants(it)).collect()
    }

    /// Whether calls start from a memory snapshot. If not, each reruns `load`, which is slower.
    pub fn is_snapshotted(&self) -> bool {
        self.shared.sandbox.is_snapshotted()
    }

    /// Takes the snapshot now. A short-lived runtime otherwise waits for a third call, and runs
    /// `load` again for that and for the second.
    pub fn prepare_for_many_calls(&self) {
        self.shared.sandbox.is_snapshotted();
    }

    /// Reports this module's calls to the runtime's observer from now on, under `name`.
    pub fn record_as(&self, name: &str) {
        self.name.get_or_init(|| name.to_owned());
    }

    /// The name that was given to [`Self::record_as`].
    pub fn recorded_name(&self) -> Option<&str> {
        self.name.get().map(String::as_str)
    }

    /// Reports this module's calls to `observer`, for as long as the observer lives.
    pub fn watch(&self, observer: Weak<dyn Observer>) {
        let mut watchers = self.watchers.write().unwrap_or_else(PoisonError::into_inner);
        watchers.retain(|watcher| watcher.strong_count() > 0);
        watchers.push(observer);
    }

    /// The same module, with no observers.
    pub(crate) fn unobserved(&self) -> Self {
        let (log, name, watchers) = Default::default();
        Self { shared: self.shared.clone(), grants: self.grants.clone(), log, name, watchers }
    }

    /// The observers to notify of one call.
    pub(crate) fn observers(&self) -> Vec<Arc<dyn Observer>> {
        let watchers = self.watchers.read().unwrap_or_else(PoisonError::into_inner);
        let log = self.log.iter().filter(|_| self.name.get().is_some()).cloned();
        let all = log.chain(watchers.iter().filter_map(Weak::upgrade));
        all.filter(|observer| observer.wants(self.info().manifest.kind)).collect()
    }

    /// The state of the facts loop for a new call.
    pub(crate) fn rounds(&self) -> Rounds {
        Rounds::new(self.setup().limits, self.grants.clone())
    }

    /// The sandbox, if the module is of the `expected` kind.
    pub(crate) fn sandbox(&self, expected: Kind) -> Result<&Sandbox, Fault> {
        let kind = self.info().manifest.kind;
        let problem = || Diagnostic::new(format!("its kind is `{kind}`, not `{expected}`"));
        if kind == expected { Ok(&self.shared.sandbox) } else { Err(Fault::Error(vec![problem()])) }
    }
}

impl std::fmt::Debug for Loaded {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        // The settings are left out, since they may hold secrets.
        write!(f, "Loaded({:?})", self.module())
    }
}
