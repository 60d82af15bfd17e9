//! Renders each Site with the version that it runs, and merges what the versions have in common.

use std::{collections::HashSet, sync::Arc};

use plimsoll_engine::site::{Destination, Objects, SharedObjects, Site};
use plimsoll_runtime::Scope;

use super::{
    outcome::{Outcome, Reason},
    renders::RenderCache,
    set::DesiredSet,
    tracker::Planned,
};
use crate::shared::registry::{SiteVersions, Version};

/// The plan for the common set, and one for each Site.
pub(super) type Plans = (Planned, Vec<Planned>);

/// The renders of each version that Sites run.
pub(super) struct Renders {
    pub(super) versions: SiteVersions,
    /// One for each of `versions.all`.
    caches: Vec<Result<RenderCache, Outcome>>,
}

pub(super) fn set_of(objects: Objects) -> DesiredSet {
    DesiredSet { objects, ..DesiredSet::default() }
}

impl Renders {
    /// Reuses what is still valid of `old`.
    pub(super) async fn new(
        old: Option<Self>,
        versions: &SiteVersions,
        destination: &Destination,
        operator_namespace: &str,
    ) -> Self {
        let mut known = Vec::from_iter(old.into_iter().flat_map(|it| it.caches).flatten());
        let mut caches = Vec::new();
        for version in &versions.all {
            let is_current = |it: &RenderCache, version: &Arc<Version>| {
                Arc::ptr_eq(&it.version, version) && it.destination == *destination
            };
            caches.push(match version {
                Err(why) => Err(Reason::ModuleNotReady.because(why)),
                Ok(version) => Ok(match known.iter().position(|it| is_current(it, version)) {
                    Some(index) => known.swap_remove(index),
                    None => {
                        RenderCache::new(version.clone(), destination.clone(), operator_namespace)
                            .await
                    }
                }),
            });
        }
        Self { versions: versions.clone(), caches }
    }

    /// The renders of a singleton's one version.
    pub(super) fn singleton(&mut self) -> Result<&mut RenderCache, Outcome> {
        self.caches[self.versions.unlisted].as_mut().map_err(|outcome| outcome.clone())
    }

    /// The CRDs of all versions. The newest wins, because the first wave needs it.
    pub(super) fn definitions(&self) -> Planned {
        let all = || self.caches.iter().rev().flatten().map(|it| &it.definitions);
        let valid = merge(all().flatten().cloned());
        let problem = all().find_map(|it| it.clone().err());
        valid.map(set_of).ok_or_else(|| problem.unwrap_or_else(Outcome::applying))
    }

    /// What keeps the version at `index` from being applied, if `blocker` describes the CRDs.
    pub(super) fn blocker(&self, index: usize, blocker: Option<&Outcome>) -> Option<Outcome> {
        // The trouble of a new version's CRDs must not stop the Sites that it has not reached.
        let is_newest = index + 1 == self.caches.len();
        let general = blocker.filter(|it| is_newest || it.reason == Reason::Paused).cloned();
        general.or_else(|| self.caches[index].as_ref().ok()?.definitions.clone().err())
    }

    pub(super) async fn plan_per_site(&mut self, name: &str, sites: &[Site]) -> Plans {
        let Self { versions, caches } = self;
        let input = |site: &Site| Some((Some(site.clone()), site.values(name, Scope::PerSite)?));
        for (index, cache) in caches.iter_mut().enumerate() {
            let own = sites.iter().filter(|site| versions.index_for(site.name()) == index);
            if let Ok(cache) = cache {
                cache.update(own.filter_map(input).collect()).await;
            }
        }
        let mut shared = Vec::from_iter(caches.iter().map(|_| SharedObjects::default()));
        let plan_site = |site: &Site| {
            if !site.wants(name, Scope::PerSite) {
                return Ok(DesiredSet { disabled: true, ..DesiredSet::default() });
            }
            let index = versions.index_for(site.name());
            let cache = caches[index].as_ref().map_err(Outcome::clone)?;
            let (plan, release) = cache.get(Some(site))?;
            shared[index].add(site, &plan)?;
            Ok(DesiredSet { release, ..set_of(plan.own.clone()) })
        };
        let site_plans: Vec<Planned> = sites.iter().map(plan_site).collect();
        let partial = site_plans.iter().any(Result::is_err);
        let shared = Vec::from_iter(shared.into_iter().map(SharedObjects::finish));
        let oldest_known = shared.iter().position(Option::is_some).unwrap_or(0);
        let only_create = (sites.iter().zip(&site_plans))
            .any(|(site, plan)| plan.is_err() && versions.index_for(site.name()) < oldest_known);
        // The oldest version wins, or a change to a shared object would reach every Site at once.
        let common = merge(shared.into_iter().flatten());
        let common = common.map(|objects| DesiredSet { partial, only_create, ..set_of(objects) });
        (common.ok_or_else(|| Reason::Disabled.because("")), site_plans)
    }
}

/// The objects of all `lists`, each from the first list that has it; `None` if there is no list.
fn merge(mut lists: impl Iterator<Item = Objects>) -> Option<Objects> {
    let mut merged = lists.next()?;
    for list in lists {
        let known: HashSet<_> = merged.iter().map(|it| it.key.clone()).collect();
        merged.extend(list.into_iter().filter(|it| !known.contains(&it.key)));
        merged.sort_by_key(|it| it.key.stage());
    }
    Some(merged)
}
