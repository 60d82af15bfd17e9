//! The modules that have a say about one signer.

use std::{collections::BTreeMap, sync::Arc};

use kube::{
    Api, Client, ResourceExt,
    api::{DynamicObject, ListParams},
};
use plimsoll_kube::{
    api::{self, ApiError},
    facts::RecentReads,
};
use plimsoll_runtime::Mode;
use tokio::time::Instant;

use crate::shared::{
    module_status,
    registry::{Progress, Registry, Slots, Version},
};

/// A loaded module. Two are equal only if they are the same load.
#[derive(Clone)]
pub(super) struct Judge(pub(super) Arc<Version>);

impl PartialEq for Judge {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

/// Each list is in the order of the Modules' names.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Panel {
    pub(super) enforcing: Vec<Judge>,
    pub(super) monitoring: Vec<Judge>,
    /// Whether an enforced module that may claim the signer is on its way.
    loading: bool,
    /// Enforced modules that may claim the signer, and have no version to enforce.
    pub(super) broken: Vec<String>,
}

impl Panel {
    pub(super) fn of(signer: &str, slots: &Slots) -> Self {
        let mut panel = Self::default();
        for (name, slot) in slots {
            let claims = |version: &&Arc<Version>| {
                version.loaded.description().signers().iter().any(|claimed| claimed == signer)
                    && version.loaded.grants().all(|grants| is_granted(&grants.signers, signer))
            };
            let judge = slot.active.as_ref().filter(claims).cloned().map(Judge);
            // What a version claims is unknown until it loads, but it cannot exceed its grants.
            let may_claim = judge.is_some() || is_granted(&slot.granted_signers, signer);
            // A failed change can leave a version that only monitors, or is for other signers.
            let stands_in = slot.active.as_ref().is_some_and(|version| {
                version.mode == Mode::Enforce
                    && is_granted(&version.loaded.setup().grants.signers, signer)
            });
            match slot.progress {
                _ if !may_claim || slot.requested_mode == Mode::Monitor => {}
                Progress::Loading | Progress::Staged(_) => panel.loading = true,
                Progress::Failed(_) if !stands_in => panel.broken.push(name.clone()),
                Progress::Failed(_) | Progress::Current => {}
            }
            match slot.mode() {
                Mode::Enforce => panel.enforcing.extend(judge),
                Mode::Monitor => panel.monitoring.extend(judge),
            }
        }
        panel
    }

    /// Whether some module enforces, and none that should is missing.
    pub(super) fn can_decide(&self) -> bool {
        !self.enforcing.is_empty() && !self.loading && self.broken.is_empty()
    }
}

fn is_granted(grants: &[String], signer: &str) -> bool {
    let domain = signer.split_once('/').map(|(domain, _)| domain);
    let covers = |grant: &String| {
        grant == "*" || grant == signer || (domain.is_some() && grant.strip_suffix("/*") == domain)
    };
    grants.iter().any(covers)
}

/// Each Module's UID and generation, by name.
type Specs = BTreeMap<String, (String, Option<i64>)>;

/// Checks panels against the API server, since the registry follows a watch that can lag.
pub(super) struct RollCall {
    modules: Api<DynamicObject>,
    registry: Registry,
    recent: RecentReads<(), Result<Arc<Specs>, ApiError>>,
}

impl RollCall {
    pub(super) fn new(client: Client, registry: Registry) -> Self {
        Self { modules: module_status::modules(client), registry, recent: RecentReads::default() }
    }

    /// Whether `panel` follows from the Modules as they were at some time after `since`.
    pub(super) async fn confirms(
        &self,
        signer: &str,
        panel: &Panel,
        since: Instant,
    ) -> Result<bool, ApiError> {
        let live = self.recent.get(&(), since, self.read()).await?;
        let confirmed = self.registry.read_all(|slots| {
            let known = slots.iter().map(|(name, slot)| (name, &slot.uid, &slot.generation));
            known.eq(live.iter().map(|(name, (uid, generation))| (name, uid, generation)))
                && Panel::of(signer, slots) == *panel
        });
        Ok(confirmed == Some(true))
    }

    async fn read(&self) -> Result<Arc<Specs>, ApiError> {
        let listed =
            api::call(api::raw_metadata(&self.modules).list(&ListParams::default())).await?;
        let staying = listed.iter().filter(|module| module.metadata.deletion_timestamp.is_none());
        let specs = staying.map(|module| {
            (module.name_any(), (module.uid().unwrap_or_default(), module.metadata.generation))
        });
        Ok(Arc::new(specs.collect()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shared::registry::{Problem, Slot};

    fn panel(grant: &str, requested_mode: Mode, progress: Progress) -> Panel {
        let slot = Slot {
            granted_signers: vec![grant.into()],
            requested_mode,
            progress,
            ..Slot::default()
        };
        Panel::of("example.com/a", &[("m".into(), slot)].into())
    }

    #[test]
    fn a_module_that_is_not_loaded_holds_back_just_what_it_is_granted() {
        let failed = Progress::Failed(Problem { reason: "LoadFault", message: String::new() });
        for grant in ["example.com/a", "example.com/*", "*"] {
            assert!(panel(grant, Mode::Enforce, Progress::Loading).loading, "{grant}");
            assert_eq!(panel(grant, Mode::Enforce, failed.clone()).broken, ["m"]);
            assert!(panel(grant, Mode::Monitor, failed.clone()) == Panel::default());
        }
        for grant in ["example.com/ab", "example.org/*", "example.com", ""] {
            assert!(panel(grant, Mode::Enforce, Progress::Loading) == Panel::default(), "{grant}");
        }
    }
}
