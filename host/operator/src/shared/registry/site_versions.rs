//! The versions that a component's Sites run, which differ during a staged rollout.

use std::{collections::BTreeMap, sync::Arc};

use plimsoll_runtime::{Kind, Scope};

use super::{
    entry::ModuleEntry,
    staging::{Restored, Staging},
    version::Version,
};
use crate::shared::{module_status::VersionStatus, rollout_status::RolloutPhase};

impl ModuleEntry {
    /// Replaces `staging`, and unloads the versions that no Site runs any more.
    pub(crate) fn set_staging(&mut self, staging: Option<Staging>) {
        self.staging = staging;
        let Some(staging) = &self.staging else { return self.earlier.clear() };
        self.earlier.retain(|revision, _| {
            staging.recorded.as_ref().is_none_or(|recorded| recorded == revision)
                || staging.earlier().any(|it| it.revision == *revision)
        });
        for version in self.earlier.values_mut().flatten() {
            *version = version.restricted(staging.grants.clone());
        }
    }

    /// Keeps a version besides the active one, for the Sites that still run it.
    pub(crate) fn keep_earlier(&mut self, revision: String, version: Restored) {
        if let Some(staging) = &self.staging {
            self.earlier.insert(revision, version.map(|it| it.restricted(staging.grants.clone())));
        }
    }

    /// Keeps the version that `active` replaces, which Sites run until a rollout says otherwise.
    pub(crate) fn keep_replaced(&mut self, version: &Arc<Version>) {
        if version.loaded.module().manifest().kind == Kind::Render && self.unrecorded().is_none() {
            self.keep_earlier(version.revision(), Ok(version.clone()));
        }
    }

    /// A first version that Sites run, and that was replaced before the status could name it.
    pub(crate) fn unrecorded(&self) -> Option<&Arc<Version>> {
        self.staging.as_ref().filter(|it| it.recorded.is_none())?;
        self.earlier.values().flatten().next()
    }

    /// The versions that Sites run, and that have yet to be restored from the archive.
    pub(crate) fn unrestored(&self) -> impl Iterator<Item = &VersionStatus> {
        let all = self.staging.iter().flat_map(Staging::earlier);
        all.filter(|it| !matches!(self.find(&it.revision), Some(Ok(_))))
    }

    fn find(&self, revision: &str) -> Option<Restored> {
        let active = self.active.clone().filter(|it| it.revision() == revision);
        active.map(Ok).or_else(|| self.earlier.get(revision).cloned())
    }

    /// `None` while one of the versions is still loading.
    pub(crate) fn site_versions(&self) -> Option<SiteVersions> {
        let newest = match self.staging.as_ref().and_then(|it| it.recorded.as_ref()) {
            Some(revision) => self.find(revision)?.ok()?,
            None => self.unrecorded().or(self.active.as_ref())?.clone(),
        };
        let (mut all, mut listed, mut unlisted) = (Vec::new(), BTreeMap::new(), 0);
        if let Some(status) = self.staging.as_ref().and_then(|it| it.status.as_ref()) {
            all = status.earlier().map(|it| self.find(&it.revision)).collect::<Option<_>>()?;
            let groups = status.superseded.iter().map(|it| &it.sites).chain([&status.updated]);
            for (index, sites) in (1..).zip(groups) {
                listed.extend(sites.iter().map(|site| (site.clone(), index)));
            }
            // Otherwise one new Site would take the shared objects back to the old version.
            if status.phase != RolloutPhase::RolledBack && status.wave >= status.waves.max(1) {
                unlisted = all.len();
            }
        }
        all.push(Ok(newest.clone()));
        let target = self.rollback.as_ref().and_then(|it| it.target.as_ref());
        let status = self.staging.as_ref().and_then(|it| it.status.as_ref());
        let is_rollback = target.is_some_and(|it| it.revision == newest.revision())
            || status.is_some_and(|it| it.phase == RolloutPhase::RolledBack);
        let mut versions = SiteVersions { all, newest, listed, unlisted, is_rollback };
        if !versions.can_coexist() {
            versions.unlisted =
                std::mem::take(&mut versions.listed).into_values().fold(unlisted, usize::max);
        }
        Some(versions)
    }
}

/// Which version each Site runs.
#[derive(Clone)]
pub(crate) struct SiteVersions {
    /// Oldest first. Without a rollout there is only one.
    pub(crate) all: Vec<Restored>,
    /// The last of `all`.
    pub(crate) newest: Arc<Version>,
    /// Indexes into `all`, by the Site's name.
    listed: BTreeMap<String, usize>,
    /// The index for every other Site, and for a singleton.
    pub(crate) unlisted: usize,
    /// Whether Sites are returning to an earlier version, on request or after a failed wave.
    pub(crate) is_rollback: bool,
}

impl SiteVersions {
    pub(crate) fn index_for(&self, site: &str) -> usize {
        self.listed.get(site).copied().unwrap_or(self.unlisted)
    }

    /// The version of `site`, unless it cannot be loaded.
    pub(crate) fn get(&self, site: &str) -> Option<&Arc<Version>> {
        self.all.get(self.index_for(site))?.as_ref().ok()
    }

    /// Whether Sites can run different versions. A singleton has one copy for all of them.
    pub(crate) fn can_coexist(&self) -> bool {
        self.all.iter().flatten().all(|it| it.scope() == Scope::PerSite)
    }

    /// The scope of what is deployed.
    pub(crate) fn scope(&self) -> Scope {
        let deployed = self.all.get(self.unlisted).and_then(|it| it.as_ref().ok());
        deployed.unwrap_or(&self.newest).scope()
    }
}

impl PartialEq for SiteVersions {
    fn eq(&self, other: &Self) -> bool {
        fn identity(version: &Restored) -> Result<*const Version, &String> {
            version.as_ref().map(Arc::as_ptr)
        }
        self.all.iter().map(identity).eq(other.all.iter().map(identity))
            && (&self.listed, self.unlisted) == (&other.listed, other.unlisted)
            && self.is_rollback == other.is_rollback
    }
}
