//! A loaded version of a module.

use std::sync::Arc;

use plimsoll_kube::facts::ClusterFacts;
use plimsoll_runtime::{Digest, Facts, Grants, Loaded, Mode, Setup};

use super::{hook::Hook, queue::CallQueue};
use crate::shared::archive::Record;

/// A loaded module with everything that a call needs.
pub(crate) struct Version {
    /// The name of the Module resource, which need not be the module's own.
    pub(crate) name: String,
    pub(crate) loaded: Arc<Loaded>,
    /// Blocks, like the calls that it serves.
    pub(crate) facts: Arc<dyn Facts + Send + Sync>,
    /// The same facts, for an `TrackedFacts`. `None` outside a cluster.
    pub(crate) cluster: Option<Arc<ClusterFacts>>,
    /// The mode of the spec that it was loaded for.
    pub(crate) mode: Mode,
    /// Empty unless it is an admission module.
    pub(crate) hooks: Vec<Hook>,
    pub(crate) queue: CallQueue,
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
            queue: CallQueue::default(),
            provenance: Provenance::default(),
            restriction: None,
        }
    }

    /// This version as it was loaded.
    pub(crate) fn unrestricted(self: &Arc<Self>) -> Arc<Self> {
        self.restriction.as_ref().map_or(self, |(version, _)| version).clone()
    }

    /// This version, bound by `grants` as well as by its own.
    pub(crate) fn restricted(self: &Arc<Self>, grants: Grants) -> Arc<Self> {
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

pub(crate) fn mode_name(mode: Mode) -> &'static str {
    match mode {
        Mode::Enforce => "enforce",
        Mode::Monitor => "monitor",
    }
}
