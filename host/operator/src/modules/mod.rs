//! The modules that this replica runs, of every kind.

pub(crate) mod archive;
pub(crate) mod events;
mod fingerprint;
mod keeper;
mod loader;
mod prepare;
mod rights;
pub(crate) mod rollback;
pub(crate) mod serving;
mod source;
mod wish;

use std::{collections::BTreeMap, sync::Arc};

use plimsoll_runtime::{Digest, Facts, Grants, LoadError, Loaded, Mode, Setup};
use tokio::sync::watch;

use self::archive::Record;
pub(crate) use self::{loader::Loader, source::Sources};
use crate::{
    admission::Gate, api, facts::ClusterFacts, registration::Hook, resource::RollbackStatus,
};

/// A loaded module with everything that a call needs.
pub(crate) struct Version {
    /// The name of the Module resource, which need not be the module's own.
    pub(crate) name: String,
    pub(crate) loaded: Arc<Loaded>,
    /// Blocks, like the calls that it serves.
    pub(crate) facts: Arc<dyn Facts + Send + Sync>,
    /// The same facts, for an `Inquiry`. `None` outside a cluster.
    pub(crate) cluster: Option<Arc<ClusterFacts>>,
    /// The mode of the spec that it was loaded for.
    pub(crate) mode: Mode,
    /// Empty unless it is an admission module.
    pub(crate) hooks: Vec<Hook>,
    pub(crate) gate: Gate,
    pub(crate) provenance: Provenance,
    /// If it serves in place of a spec with other grants: itself as it was loaded, and those.
    pub(crate) restriction: Option<(Arc<Version>, Grants)>,
}

/// Where a version came from. It is empty outside a cluster.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Provenance {
    pub(crate) record: Option<Record>,
    /// The trusted key that signed it.
    pub(crate) signer: Option<String>,
}

impl Version {
    pub(crate) fn new(
        name: String,
        loaded: Arc<Loaded>,
        facts: Arc<dyn Facts + Send + Sync>,
        mode: Mode,
    ) -> Self {
        let hooks = Hook::all_of(&loaded);
        Self {
            name,
            hooks,
            loaded,
            facts,
            cluster: None,
            mode,
            gate: Gate::default(),
            provenance: Provenance::default(),
            restriction: None,
        }
    }

    /// This version as it was loaded.
    fn unrestricted(self: &Arc<Self>) -> Arc<Self> {
        self.restriction.as_ref().map_or(self, |(version, _)| version).clone()
    }

    /// This version, bound by `grants` as well as by its own.
    fn restricted(self: &Arc<Self>, grants: Grants) -> Arc<Self> {
        let whole = self.unrestricted();
        if whole.loaded.setup().grants == grants {
            return whole;
        }
        if self.restriction.as_ref().is_some_and(|(_, known)| *known == grants) {
            return self.clone();
        }
        let loaded = Arc::new(whole.loaded.restricted_to(&grants));
        Arc::new(Self {
            cluster: self.cluster.clone(),
            provenance: self.provenance.clone(),
            restriction: Some((whole, grants)),
            ..Self::new(self.name.clone(), loaded, self.facts.clone(), self.mode)
        })
    }

    /// The same for two versions that are bound to decide alike.
    pub(crate) fn revision(&self) -> String {
        let Setup { settings, grants, limits } = self.loaded.setup();
        let all = serde_json::json!([
            self.loaded.module().digest().to_string(),
            settings,
            grants,
            limits
        ]);
        Digest::of(all.to_string().as_bytes()).hex().chars().take(12).collect()
    }
}

/// Why the version that a spec asks for is not serving.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Problem {
    /// For the condition; one of a closed set.
    pub(crate) reason: &'static str,
    pub(crate) message: String,
}

impl From<LoadError> for Problem {
    fn from(error: LoadError) -> Self {
        Self { reason: error.failure.reason(), message: error.to_string() }
    }
}

/// How far the version that a spec asks for has come.
#[derive(Clone, Default)]
pub(crate) enum Progress {
    #[default]
    Loading,
    /// Loaded, and waiting for its webhooks to be registered.
    Staged(Arc<Version>),
    /// It is the active version.
    Current,
    Failed(Problem),
}

/// One Module resource, as this replica has it.
#[derive(Clone, Default)]
pub(crate) struct Slot {
    pub(crate) uid: String,
    /// The generation of the spec that `progress` is about.
    pub(crate) generation: Option<i64>,
    pub(crate) progress: Progress,
    /// What the spec asks for, whether or not it loads.
    pub(crate) requested_mode: Mode,
    /// The spec's `grants.signers`: the most that a version which is not loaded can claim.
    pub(crate) granted_signers: Vec<String>,
    /// The last good version.
    pub(crate) active: Option<Arc<Version>>,
    /// How far `spec.candidate` has come, if there is one. It is never staged.
    pub(crate) candidate_progress: Option<Progress>,
    /// The candidate, once it has loaded. It decides nothing.
    pub(crate) candidate: Option<Arc<Version>>,
    /// The rollback that `progress` is about.
    pub(crate) rollback: Option<RollbackStatus>,
    /// Tags that this replica has resolved as the leader, for the status.
    pub(crate) resolved: BTreeMap<String, String>,
    /// The webhooks of the version before, which other replicas may still be running.
    pub(crate) retired: Vec<Hook>,
}

impl Slot {
    /// `monitor` takes effect at once, since it is a way out of trouble. `enforce`
    /// waits for its own version, so that a trial version is never enforced by accident.
    pub(crate) fn mode(&self) -> Mode {
        match (self.requested_mode, &self.active) {
            (Mode::Enforce, Some(active)) => active.mode,
            (mode, _) => mode,
        }
    }

    /// Whether some version has loaded, or the first attempt has failed.
    pub(crate) fn is_settled(&self) -> bool {
        self.active.is_some() || matches!(self.progress, Progress::Failed(_))
    }
}

/// Slots by the Module's name.
pub(crate) type Slots = BTreeMap<String, Slot>;

/// A live view of every Module. It is empty until they are first listed.
#[derive(Clone)]
pub(crate) struct Registry(watch::Receiver<Option<Slots>>);

impl Registry {
    /// `None` until the Modules are first listed.
    pub(crate) fn snapshot(&mut self) -> Option<Slots> {
        self.0.borrow_and_update().clone()
    }

    /// Waits for a change since the last snapshot.
    pub(crate) async fn changed(&mut self) {
        api::changed(&mut self.0).await;
    }

    /// Reads the slot called `name` without copying it.
    pub(crate) fn read<T>(&self, name: &str, read: impl FnOnce(&Slot) -> T) -> Option<T> {
        self.0.borrow().as_ref()?.get(name).map(read)
    }

    /// Reads every slot without copying it.
    pub(crate) fn read_all<T>(&self, read: impl FnOnce(&Slots) -> T) -> Option<T> {
        self.0.borrow().as_ref().map(read)
    }

    /// Waits until `holds` is true of the slots.
    pub(crate) async fn until(&self, mut holds: impl FnMut(&Slots) -> bool) {
        api::until(&mut self.0.clone(), |slots| slots.as_ref().is_some_and(&mut holds)).await;
    }
}

pub(crate) fn mode_name(mode: Mode) -> &'static str {
    match mode {
        Mode::Enforce => "enforce",
        Mode::Monitor => "monitor",
    }
}
