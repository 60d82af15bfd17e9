//! The state of each Module on this replica.

use std::{collections::BTreeMap, sync::Arc};

use plimsoll_kube::api;
use plimsoll_runtime::{LoadError, Mode};
use tokio::sync::watch;

use super::{
    staging::{Restored, Staging},
    version::Version,
};
use crate::shared::{module_status::RollbackStatus, registry::Hook};

/// Why the version in a spec failed to load.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct LoadProblem {
    /// The condition's reason, from a fixed set.
    pub(crate) reason: &'static str,
    pub(crate) message: String,
}

impl LoadProblem {
    pub(crate) fn new(reason: &'static str, message: impl Into<String>) -> Self {
        Self { reason, message: message.into() }
    }
}

impl From<LoadError> for LoadProblem {
    fn from(error: LoadError) -> Self {
        Self::new(error.failure.reason(), error.to_string())
    }
}

/// The load state of the version that a spec names.
#[derive(Clone, Default)]
pub(crate) enum LoadState {
    #[default]
    Loading,
    /// Loaded, and waiting for its webhooks to be registered.
    Staged(Arc<Version>),
    /// It is the active version.
    Current,
    Failed(LoadProblem),
}

/// This replica's state for one Module.
#[derive(Clone, Default)]
pub(crate) struct ModuleEntry {
    pub(crate) uid: String,
    /// The generation of the spec that `state` is about.
    pub(crate) generation: Option<i64>,
    pub(crate) state: LoadState,
    /// The mode in the spec, whether or not the spec loads.
    pub(crate) requested_mode: Mode,
    /// The spec's `grants.signers`, which bound the signers of a version that has not loaded.
    pub(crate) granted_signers: Vec<String>,
    /// The last good version.
    pub(crate) active: Option<Arc<Version>>,
    /// The load state of `spec.candidate`, if there is one. It is never `Staged`.
    pub(crate) candidate_state: Option<LoadState>,
    /// The candidate, once it has loaded. Its decisions have no effect.
    pub(crate) candidate: Option<Arc<Version>>,
    /// The rollback that `state` is about.
    pub(crate) rollback: Option<RollbackStatus>,
    /// Tags that this replica has resolved as the leader, for the status.
    pub(crate) resolved: BTreeMap<String, String>,
    /// The webhooks of the version before, which other replicas may still be running.
    pub(crate) retired: Vec<Hook>,
    /// Whether the source's files have changed since `state` was set.
    pub(crate) is_reloading: bool,
    /// The generation that the watch last reported. `depends_on` and `staging` are about it.
    pub(crate) latest_generation: Option<i64>,
    /// The spec's `component.dependsOn`.
    pub(crate) depends_on: Vec<String>,
    /// Set if the spec has a `rollout`.
    pub(crate) staging: Option<Staging>,
    /// The versions that Sites run besides the active one, by revision.
    pub(crate) earlier: BTreeMap<String, Restored>,
}

impl ModuleEntry {
    /// The effective mode. `monitor` applies at once, since it is used in emergencies. `enforce`
    /// applies once its version has loaded, so that a trial version is never enforced by accident.
    pub(crate) fn mode(&self) -> Mode {
        match (self.requested_mode, &self.active) {
            (Mode::Enforce, Some(active)) => active.mode,
            (mode, _) => mode,
        }
    }

    /// Whether some version has loaded, or the first attempt has failed.
    pub(crate) fn has_loaded_or_failed(&self) -> bool {
        self.active.is_some() || matches!(self.state, LoadState::Failed(_))
    }
}

/// The entries by the Module's name.
pub(crate) type ModuleEntries = BTreeMap<String, ModuleEntry>;

/// A live view of every Module. It is empty until they are first listed.
#[derive(Clone)]
pub(crate) struct Registry(pub(crate) watch::Receiver<Option<ModuleEntries>>);

impl Registry {
    /// `None` until the Modules are first listed.
    pub(crate) fn snapshot(&mut self) -> Option<ModuleEntries> {
        self.0.borrow_and_update().clone()
    }

    /// Waits for a change since the last snapshot.
    pub(crate) async fn changed(&mut self) {
        api::changed(&mut self.0).await;
    }

    /// Reads the entry called `name` without copying it.
    pub(crate) fn read<T>(&self, name: &str, read: impl FnOnce(&ModuleEntry) -> T) -> Option<T> {
        self.0.borrow().as_ref()?.get(name).map(read)
    }

    /// Reads every entry without copying it.
    pub(crate) fn read_all<T>(&self, read: impl FnOnce(&ModuleEntries) -> T) -> Option<T> {
        self.0.borrow().as_ref().map(read)
    }

    /// Waits until `condition` is true of the entries.
    pub(crate) async fn until(&self, mut condition: impl FnMut(&ModuleEntries) -> bool) {
        api::until(&mut self.0.clone(), |it| it.as_ref().is_some_and(&mut condition)).await;
    }
}
