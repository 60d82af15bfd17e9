//! The modules that claim one signer.

use std::{collections::BTreeMap, sync::Arc};

use kube::{
    Api, Client, ResourceExt,
    api::{DynamicObject, ListParams},
};
use plimsoll_kube::{
    api::{self, ApiError},
    facts::RecentReads,
};
use plimsoll_runtime::{Grants, Mode};
use tokio::time::Instant;

use crate::shared::{
    module_status,
    registry::{LoadState, ModuleEntries, Registry, Version},
};

/// A loaded module. Two are equal only if they are the same load.
#[derive(Clone)]
pub(super) struct ActiveVersion(pub(super) Arc<Version>);

impl PartialEq for ActiveVersion {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

/// Each list is in the order of the Modules' names.
#[derive(Clone, Default, PartialEq)]
pub(super) struct SignerModules {
    pub(super) enforcing: Vec<ActiveVersion>,
    pub(super) monitoring: Vec<ActiveVersion>,
    /// Whether an enforced module that may claim the signer is still loading.
    loading: bool,
    /// Enforced modules that may claim the signer, and have no version to enforce.
    pub(super) broken: Vec<String>,
}

impl SignerModules {
    pub(super) fn of(signer: &str, entries: &ModuleEntries) -> Self {
        let mut modules = Self::default();
        for (name, entry) in entries {
            let claims = |version: &&Arc<Version>| version.loaded.claims(signer);
            let version = entry.active.as_ref().filter(claims).cloned().map(ActiveVersion);
            // A version's signers are unknown until it loads, but they cannot exceed its grants.
            let may_claim =
                version.is_some() || Grants::covers_signer(&entry.granted_signers, signer);
            // A failed change can leave a version that only monitors, or is for other signers.
            let has_fallback = entry.active.as_ref().is_some_and(|version| {
                version.mode == Mode::Enforce
                    && Grants::covers_signer(&version.loaded.setup().grants.signers, signer)
            });
            match entry.state {
                _ if !may_claim || entry.requested_mode == Mode::Monitor => {}
                LoadState::Loading | LoadState::Staged(_) => modules.loading = true,
                LoadState::Failed(_) if !has_fallback => modules.broken.push(name.clone()),
                LoadState::Failed(_) | LoadState::Current => {}
            }
            match entry.mode() {
                Mode::Enforce => modules.enforcing.extend(version),
                Mode::Monitor => modules.monitoring.extend(version),
            }
        }
        modules
    }

    /// Whether a module is enforced, and no other enforced module is loading or broken.
    pub(super) fn can_decide(&self) -> bool {
        !self.enforcing.is_empty() && !self.loading && self.broken.is_empty()
    }
}

/// Each Module's UID and generation, by name.
type Specs = BTreeMap<String, (String, Option<i64>)>;

/// Checks the modules in use against the API server, since the registry follows a watch that can lag.
pub(super) struct FreshnessCheck {
    api: Api<DynamicObject>,
    registry: Registry,
    recent: RecentReads<(), Result<Arc<Specs>, ApiError>>,
}

impl FreshnessCheck {
    pub(super) fn new(client: Client, registry: Registry) -> Self {
        Self { api: module_status::modules(client), registry, recent: RecentReads::default() }
    }

    /// Whether `modules` matches the Module resources as they were at some time after `since`.
    pub(super) async fn confirms(
        &self,
        signer: &str,
        modules: &SignerModules,
        since: Instant,
    ) -> Result<bool, ApiError> {
        let live = self.recent.get(&(), since, self.read()).await?;
        let confirmed = self.registry.read_all(|entries| {
            let known = entries.iter().map(|(name, entry)| (name, &entry.uid, &entry.generation));
            known.eq(live.iter().map(|(name, (uid, generation))| (name, uid, generation)))
                && SignerModules::of(signer, entries) == *modules
        });
        Ok(confirmed == Some(true))
    }

    async fn read(&self) -> Result<Arc<Specs>, ApiError> {
        let listed = api::call(api::raw_metadata(&self.api).list(&ListParams::default())).await?;
        let existing = listed.iter().filter(|module| module.metadata.deletion_timestamp.is_none());
        let specs = existing.map(|module| {
            (module.name_any(), (module.uid().unwrap_or_default(), module.metadata.generation))
        });
        Ok(Arc::new(specs.collect()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shared::registry::{LoadProblem, ModuleEntry};

    fn modules(grant: &str, requested_mode: Mode, state: LoadState) -> SignerModules {
        let entry = ModuleEntry {
            granted_signers: vec![grant.into()],
            requested_mode,
            state,
            ..ModuleEntry::default()
        };
        SignerModules::of("example.com/a", &[("m".into(), entry)].into())
    }

    #[test]
    fn a_module_that_is_not_loaded_blocks_only_its_granted_signers() {
        let failed = LoadState::Failed(LoadProblem { reason: "LoadFault", message: String::new() });
        for grant in ["example.com/a", "example.com/*", "*"] {
            assert!(modules(grant, Mode::Enforce, LoadState::Loading).loading, "{grant}");
            assert_eq!(modules(grant, Mode::Enforce, failed.clone()).broken, ["m"]);
            assert!(modules(grant, Mode::Monitor, failed.clone()) == SignerModules::default());
        }
        for grant in ["example.com/ab", "example.org/*", "example.com", ""] {
            assert!(
                modules(grant, Mode::Enforce, LoadState::Loading) == SignerModules::default(),
                "{grant}"
            );
        }
    }
}
