//! Decides for which Sites a component's changes must wait for its dependencies.

use std::{collections::HashMap, time::Duration};

use plimsoll_engine::site::{Dependencies, Site};
use plimsoll_runtime::Scope;

use super::{
    outcome::{Outcome, Reason},
    progress::AllProgress,
    state::{Latest, Module, Snapshot},
};
use crate::shared::registry::{LoadState, ModuleEntry};

/// How long a new version waits for news of its dependencies. Modules that are changed together
/// arrive one by one, and files are checked only every second.
pub(super) const SETTLE_TIME: Duration = Duration::from_secs(2);

pub(super) fn latest(entry: &ModuleEntry) -> Latest {
    let is_settled = entry.generation == entry.latest_generation && !entry.is_reloading;
    match (&entry.state, &entry.active) {
        (LoadState::Current, Some(active)) if is_settled => Ok(active.revision()),
        (LoadState::Failed(_), _) if is_settled => Err("whose latest version cannot be loaded"),
        _ => Err("which is loading"),
    }
}

/// Why a component's changes must wait.
#[derive(Default)]
pub(super) struct Holds {
    /// Keyed by the Site's UID.
    sites: HashMap<String, Outcome>,
    /// For a singleton, or for the objects that Sites share.
    pub(super) common: Option<Outcome>,
}

impl Holds {
    /// `is_new` tells whether the component's version is younger than [`SETTLE_TIME`].
    pub(super) fn new(
        (name, scope): (&str, Scope),
        is_new: bool,
        snapshot: &Snapshot,
        progress: &AllProgress,
    ) -> Self {
        let (needed, mut holds) = (snapshot.dependencies.of(name), Self::default());
        if needed.as_ref().is_ok_and(Vec::is_empty) {
            return holds;
        }
        let settling = Reason::Progressing.because("waits for any change to its dependencies");
        let mut is_any_free = false;
        for site in snapshot.sites.iter().flatten().filter(|site| site.wants(name, scope)) {
            let hold = match &needed {
                Err(cycle) => Some(Reason::DependencyCycle.because(cycle)),
                Ok(needed) => (needed.iter())
                    .filter_map(|other| check(other, site, snapshot, progress).err())
                    .chain(is_new.then(|| settling.clone()))
                    .reduce(Outcome::worst),
            };
            is_any_free |= hold.is_none();
            holds.common = holds.common.or_else(|| hold.clone());
            holds.sites.extend(hold.map(|hold| (site.uid.clone(), hold)));
        }
        // A Site that may go ahead needs the shared objects, whereas a singleton serves every Site.
        holds.common.take_if(|_| is_any_free && scope == Scope::PerSite);
        holds
    }

    pub(super) fn of(&self, site: &Site) -> Option<&Outcome> {
        self.sites.get(&site.uid)
    }
}

/// Checks that the dependency `name` is ready for `site`, at its latest version.
fn check(
    name: &str,
    site: &Site,
    snapshot: &Snapshot,
    progress: &AllProgress,
) -> Result<(), Outcome> {
    let wait = |why: &str| Reason::Progressing.because(format!("waits for `{name}`, {why}"));
    let (Some(module), Some(latest)) = (snapshot.modules.get(name), snapshot.latest.get(name))
    else {
        let message = format!("depends on `{name}`, but there is no render Module of that name");
        return Err(Reason::DependencyMissing.because(message));
    };
    let revision = latest.as_ref().map_err(|why| wait(why))?;
    let Module::Active(versions, _) = module else { return Err(wait("which is loading")) };
    Dependencies::check_enabled(site, name, versions.newest.scope())
        .map_err(|problem| Reason::DependencyMissing.because(problem))?;
    let at = site.name();
    match progress.get(name, site) {
        Some(it) if it.revision != *revision => {
            Err(wait(&format!("whose latest version has not reached Site `{at}`")))
        }
        Some(it) if it.outcome.reason.is_ready() => Ok(()),
        _ => Err(wait(&format!("which is not ready for Site `{at}`"))),
    }
}
