//! A loaded version of a module.

use std::sync::Arc;

use plimsoll_engine::site::{ComponentSpec, sha256};
use plimsoll_kube::facts::ClusterFacts;
use plimsoll_runtime::{Facts, Grants, Loaded, Mode, Scope, Setup};
use serde_json::json;

use super::{hook::Hook, queue::CallQueue};
use crate::shared::archive::Record;

/// A loaded module with everything that a call needs.
pub(crate) struct Version {
    /// The name of the Module resource, which need not be the module's own.
    pub(crate) name: String,
    pub(crate) loaded: Arc<Loaded>,
    /// Answers the module's lookups. It may block.
    pub(crate) facts: Arc<dyn Facts + Send + Sync>,
    /// The same facts, for building a `TrackedFacts`. `None` outside a cluster.
    pub(crate) cluster: Option<Arc<ClusterFacts>>,
    /// The mode of the spec that it was loaded for.
    pub(crate) mode: Mode,
    /// The [versioned](ComponentSpec::versioned) part of that spec's `component`.
    pub(crate) component: ComponentSpec,
    /// Empty unless it is an admission module.
    pub(crate) hooks: Vec<Hook>,
    pub(crate) queue: CallQueue,
    pub(crate) provenance: Provenance,
    /// Set if the spec's grants differ from this version's: the unrestricted version, and those grants.
    pub(crate) restriction: Option<(Arc<Version>, Grants)>,
}

/// Where a version came from. It is empty outside a cluster.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Provenance {
    pub(crate) record: Option<Record>,
    /// The trusted key or identity that signed it.
    pub(crate) signer: Option<String>,
}

impl Version {
    pub(crate) fn new(
        name: String,
        loaded: Arc<Loaded>,
        facts: Arc<dyn Facts + Send + Sync>,
        mode: Mode,
    ) -> Self {
        Self {
            name,
            hooks: Hook::all_of(&loaded),
            loaded,
            facts,
            cluster: None,
            mode,
            component: ComponentSpec::default(),
            queue: CallQueue::default(),
            provenance: Provenance::default(),
            restriction: None,
        }
    }

    /// This version as it was loaded.
    pub(crate) fn unrestricted(self: &Arc<Self>) -> Arc<Self> {
        self.restriction.as_ref().map_or(self, |(version, _)| version).clone()
    }

    /// This version, limited to `grants` as well as to its own grants.
    pub(crate) fn restricted(self: &Arc<Self>, grants: Grants) -> Arc<Self> {
        let base = self.unrestricted();
        if base.loaded.setup().grants == grants {
            return base;
        }
        if self.restriction.as_ref().is_some_and(|(_, known)| *known == grants) {
            return self.clone();
        }
        let loaded = Arc::new(base.loaded.restricted_to(&grants));
        Arc::new(Self {
            cluster: self.cluster.clone(),
            provenance: self.provenance.clone(),
            component: self.component.clone(),
            restriction: Some((base, grants)),
            ..Self::new(self.name.clone(), loaded, self.facts.clone(), self.mode)
        })
    }

    /// A hash of everything that affects this version's decisions.
    pub(crate) fn revision(&self) -> String {
        let Setup { settings, grants, limits } = self.loaded.setup();
        let digest = self.loaded.module().digest().to_string();
        let mut parts = vec![json!(digest), json!(settings), json!(grants), json!(limits)];
        // Left out when empty, so that revisions recorded by earlier releases stay valid.
        parts.extend((!self.component.is_empty()).then(|| json!(self.component)));
        sha256(json!(parts).to_string())[..12].into()
    }

    /// `policy` as a metric's label. A guest may report any name, so only declared ones are kept.
    pub(crate) fn policy_label<'a>(&self, policy: &'a str) -> &'a str {
        let mut declared = self.hooks.iter().flat_map(|hook| &hook.route.policies);
        if declared.any(|name| name == policy) { policy } else { "other" }
    }

    /// For a render module, whether it is a singleton or runs once for each Site.
    pub(crate) fn scope(&self) -> Scope {
        self.component.scope_of(self.loaded.module().manifest())
    }
}

pub(crate) fn mode_name(mode: Mode) -> &'static str {
    match mode {
        Mode::Enforce => "enforce",
        Mode::Monitor => "monitor",
    }
}
