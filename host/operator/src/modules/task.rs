//! The task of one Module, which keeps its slot as its spec and its annotation ask.

use std::{sync::Arc, time::Duration};

use plimsoll_kube::api::{self, Backoff};
use plimsoll_registry::Reference;
use plimsoll_runtime::{Mode, ModuleSource, ModuleSpec};
use tokio::sync::watch;

use super::{desired::DesiredModule, fingerprint::Fingerprint, loader::Loader};
use crate::shared::{
    archive::Record,
    module_status::VersionStatus,
    registry::{Hook, Problem, Progress, Slot, Slots, Version, mode_name},
    sources::{self, Opened},
};

/// How long the previous version's webhooks stay, for replicas that are still loading.
const RETIRED_HOOK_DELAY: Duration = Duration::from_secs(3);
/// The longest pause before a failure that may have been bad luck is tried again.
const RETRY: Duration = Duration::from_secs(60);
/// How long the old version keeps a grant that the spec has lost, while the new one is loading.
/// A new version often comes with fewer grants, and the old one should not fault meanwhile.
const REVOCATION_DELAY: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Active,
    Candidate,
}

pub(super) struct ModuleTask {
    pub(super) loader: Arc<Loader>,
    pub(super) name: String,
    pub(super) uid: String,
}

impl ModuleTask {
    pub(super) async fn run(self, mut changes: watch::Receiver<DesiredModule>) {
        let follow_spec = async {
            let mut earlier = None::<DesiredModule>;
            loop {
                let desired = changes.borrow_and_update().clone();
                // A candidate that is promoted is loaded already.
                let registry = self.loader.registry();
                let previous_candidate =
                    registry.read(&self.name, |slot| slot.candidate.clone()).flatten();
                let stays = earlier
                    .replace(desired.clone())
                    .is_some_and(|it| it.has_same_active_version(&desired));
                self.update(|slot| {
                    desired.copy_to(slot);
                    if !(stays && matches!(slot.progress, Progress::Current)) {
                        slot.progress = Progress::Loading;
                    }
                });
                let revoke = async {
                    tokio::time::sleep(REVOCATION_DELAY).await;
                    self.restrict(&desired);
                };
                let work = async {
                    tokio::join!(
                        revoke,
                        self.reconcile_active(&desired, previous_candidate.clone()),
                        self.reconcile_candidate(&desired, previous_candidate.clone())
                    )
                };
                tokio::select! {
                    () = api::changed(&mut changes) => {}
                    _ = work => api::changed(&mut changes).await,
                }
            }
        };
        tokio::join!(follow_spec, self.expire_retired());
    }

    async fn reconcile_active(
        &self,
        desired: &DesiredModule,
        previous_candidate: Option<Arc<Version>>,
    ) {
        if let Some(target) =
            desired.rollback.as_ref().and_then(|rollback| rollback.target.as_ref())
        {
            return self.roll_back(desired, target).await;
        }
        match desired.spec() {
            Ok(spec) => {
                // A registry can take minutes to fail, and requests are waiting.
                if spec.source.oci.is_some() {
                    self.restore(desired).await;
                }
                self.follow(Role::Active, desired, &spec, previous_candidate).await;
            }
            Err(problem) => self.record_failure(Role::Active, desired, problem).await,
        }
    }

    async fn reconcile_candidate(
        &self,
        desired: &DesiredModule,
        previous_candidate: Option<Arc<Version>>,
    ) {
        match desired.candidate() {
            // It needs no right to act.
            Ok(Some(spec)) => {
                let spec = ModuleSpec { mode: Mode::Monitor, ..spec };
                self.follow(Role::Candidate, desired, &spec, previous_candidate).await
            }
            Ok(None) => {
                self.update(|slot| (slot.candidate, slot.candidate_progress) = (None, None))
            }
            Err(problem) => self.record_failure(Role::Candidate, desired, problem).await,
        }
    }

    /// Keeps the version that one spec asks for in its place, as its files change.
    async fn follow(
        &self,
        role: Role,
        desired: &DesiredModule,
        spec: &ModuleSpec,
        mut previous_candidate: Option<Arc<Version>>,
    ) {
        let mut backoff = Backoff::default();
        let mut registry_backoff = Backoff::between(Duration::from_secs(2), RETRY);
        loop {
            let fingerprint = Fingerprint::take(&spec.source).await;
            let known: Vec<_> =
                self.unrestricted().into_iter().chain(previous_candidate.take()).collect();
            let outcome = match self.open(role, desired, &spec.source, &known).await {
                Ok(opened) => self.loader.prepare(&self.name, spec, opened, &known).await,
                Err(problem) => Err(problem),
            };
            drop(known);
            // What was read may be part old and part new. Readiness cannot wait for
            // files that never rest, so the first attempt counts regardless.
            let settled = self.loader.registry().read(&self.name, Slot::is_settled) == Some(true);
            if settled && Fingerprint::take(&spec.source).await != fingerprint {
                backoff.wait().await;
                continue;
            }
            let attempt = async {
                let problem = match outcome {
                    Ok(version) => {
                        backoff.reset();
                        match role {
                            Role::Active => self.activate(version).await,
                            Role::Candidate => self.update(|slot| {
                                (slot.candidate, slot.candidate_progress) =
                                    (Some(version), Some(Progress::Current));
                            }),
                        }
                        return std::future::pending().await;
                    }
                    Err(problem) => problem,
                };
                let pause = match &spec.source.oci {
                    _ if matches!(problem.reason, "FactsForbidden" | "SignerForbidden") => {
                        backoff.next_delay()
                    }
                    // A signature follows its push within moments, but a busy registry needs rest.
                    Some(_) => registry_backoff.next_delay(),
                    None => RETRY,
                };

                self.record_failure(role, desired, problem).await;
                tokio::time::sleep(pause).await;
                self.resolve_again(desired, &spec.source).await;
            };
            tokio::select! {
                biased;
                () = attempt => {}
                () = fingerprint.outdated(&spec.source) => {}
            }
        }
    }

    /// For a tag that the status has no digest for, this ends only in a failure: once the leader
    /// has recorded one, there is a new wish.
    async fn open(
        &self,
        role: Role,
        desired: &DesiredModule,
        source: &ModuleSource,
        known: &[Arc<Version>],
    ) -> Result<Opened, Problem> {
        let Loader { sources, leadership, .. } = &*self.loader;
        let Some(reference) = sources::reference(source)? else {
            return sources.open_local(source).await;
        };
        let recorded = source.oci.as_ref().and_then(|text| desired.status.resolved.get(text));
        if let Some(digest) = reference.digest.as_ref().or(recorded) {
            let archived: Vec<_> =
                desired.status.active.iter().chain(&desired.status.previous).collect();
            return sources.open_remote(source, &reference.at(digest), known, &archived).await;
        }
        if !leadership.is_held() && role == Role::Active {
            // Readiness must not wait for a tag that the leader cannot resolve.
            let waiting = Problem {
                reason: "Resolving",
                message: "the lease holder has not resolved the tag".into(),
            };
            self.update(|slot| slot.progress = Progress::Failed(waiting));
        }
        leadership.until_held().await;
        self.resolve(source, &reference).await?;
        std::future::pending().await
    }

    async fn resolve(&self, source: &ModuleSource, tag: &Reference) -> Result<(), Problem> {
        let digest = self.loader.sources.resolve(source, tag).await?;
        self.update(|slot| slot.resolved.extend(source.oci.clone().zip(Some(digest))));
        Ok(())
    }

    /// A tag whose module has never loaded may have been pushed again to mend it.
    async fn resolve_again(&self, desired: &DesiredModule, source: &ModuleSource) {
        let recorded = source.oci.as_ref().and_then(|text| desired.status.resolved.get(text));
        let Some((tag, digest)) = sources::reference(source).ok().flatten().zip(recorded) else {
            return;
        };
        let pinned = Some(tag.at(digest).to_string());
        let has_loaded = desired
            .status
            .active
            .iter()
            .chain(&desired.status.candidate)
            .any(|it| it.oci == pinned);
        if self.loader.leadership.is_held() && !has_loaded {
            // The next attempt tells of any trouble with the registry.
            let _ = self.resolve(source, &tag).await;
        }
    }

    async fn load_archived(&self, version: &VersionStatus) -> Result<Arc<Version>, Problem> {
        let known = self.unrestricted();
        let is_it = |known: &Arc<Version>| {
            let archive = known.provenance.record.as_ref().map(Record::name);
            known.mode == version.mode && archive == version.archive
        };
        if let Some(known) = known.clone().filter(is_it) {
            return Ok(known);
        }
        let (spec, opened) = self.loader.sources.open_archived(version).await?;
        self.loader.prepare(&self.name, &spec, opened, known.as_slice()).await
    }

    /// Binds the version that is serving by the spec's grants.
    fn restrict(&self, desired: &DesiredModule) {
        let Some(active) = self.active() else { return };
        let restricted = active.restricted(desired.grants());
        if !Arc::ptr_eq(&active, &restricted) {
            self.update(|slot| slot.active = Some(restricted));
        }
    }

    /// Brings back the last good version, on a replica that has none.
    async fn restore(&self, desired: &DesiredModule) {
        let Some(last) = desired.status.active.as_ref().filter(|_| self.active().is_none()) else {
            return;
        };
        match self.load_archived(last).await {
            Ok(version) => {
                let version = version.restricted(desired.grants());
                version.loaded.record_as(&self.name);
                self.update(|slot| slot.active = Some(version.clone()));
                self.log_version(&version, "restored");
            }
            Err(Problem { message: error, .. }) => {
                tracing::warn!(module = self.name, error, "cannot restore the last good version")
            }
        }
    }

    async fn roll_back(&self, desired: &DesiredModule, target: &VersionStatus) {
        let mut backoff = Backoff::default();
        loop {
            match self.load_archived(target).await {
                Ok(version) => {
                    let active =
                        self.active().filter(|it| Arc::ptr_eq(&it.unrestricted(), &version));
                    return self
                        .activate(active.unwrap_or(version).restricted(desired.grants()))
                        .await;
                }
                Err(problem) => self.record_failure(Role::Active, desired, problem).await,
            }
            backoff.wait().await;
        }
    }

    async fn record_failure(&self, role: Role, desired: &DesiredModule, problem: Problem) {
        if role == Role::Active {
            self.restore(desired).await;
            self.restrict(desired);
            self.loader.metrics.set_current(&self.name, false);
        }
        self.loader.metrics.count_load(&self.name, "failed");
        self.update(|slot| {
            let (progress, what) = match role {
                Role::Active => (&mut slot.progress, "cannot load"),
                Role::Candidate => {
                    slot.candidate = None;
                    (slot.candidate_progress.get_or_insert_default(), "cannot load the candidate")
                }
            };
            if !matches!(progress, Progress::Failed(known) if *known == problem) {
                let (module, reason, error) = (&self.name, problem.reason, &problem.message);
                tracing::error!(module, reason, error, "{what}");
            }
            *progress = Progress::Failed(problem);
        });
    }

    async fn activate(&self, version: Arc<Version>) {
        version.loaded.record_as(&self.name);
        let previous = self.active();
        let Loader { registrar, metrics, .. } = &*self.loader;
        // With nothing to fall back on, requests are already waiting for this version.
        if previous.is_some() && !registrar.covers(&self.name, &version.hooks) {
            self.update(|slot| slot.progress = Progress::Staged(version.clone()));
            metrics.set_current(&self.name, false);
            registrar.until_covered(&self.name, &version.hooks).await;
        }
        let replaced = previous.as_ref().filter(|previous| !Arc::ptr_eq(previous, &version));
        self.update(|slot| {
            slot.retired
                .extend(replaced.iter().flat_map(|old| Hook::retired(&old.hooks, &version.hooks)));
            (slot.active, slot.progress) = (Some(version.clone()), Progress::Current);
        });
        metrics.set_current(&self.name, true);
        if previous.is_none() || replaced.is_some() {
            self.log_version(&version, "activated");
        }
    }

    fn log_version(&self, version: &Version, how: &str) {
        let (module, mode) = (&self.name, mode_name(version.mode));
        let (manifest, digest) =
            (version.loaded.module().manifest(), version.loaded.module().digest().to_string());
        self.loader.metrics.set_version(module, manifest.kind.as_str(), &manifest.version, &digest);
        tracing::info!(module, digest, version = manifest.version, mode, "{how}");
        for warning in version.loaded.description().warnings() {
            tracing::warn!(module, warning = warning.to_string(), "the module has a warning");
        }
    }

    async fn expire_retired(&self) {
        let registry = self.loader.registry();
        let count = |slots: &Slots| slots.get(&self.name).map_or(0, |slot| slot.retired.len());
        loop {
            registry.until(|slots| count(slots) > 0).await;
            let due = registry.read(&self.name, |slot| slot.retired.len()).unwrap_or_default();
            tokio::time::sleep(RETIRED_HOOK_DELAY).await;
            self.update(|slot| drop(slot.retired.drain(..due.min(slot.retired.len()))));
        }
    }

    fn active(&self) -> Option<Arc<Version>> {
        self.loader.registry().read(&self.name, |slot| slot.active.clone())?
    }

    fn unrestricted(&self) -> Option<Arc<Version>> {
        self.active().map(|active| active.unrestricted())
    }

    /// Does nothing once the slot is gone, or belongs to a new Module of the same name.
    fn update(&self, change: impl FnOnce(&mut Slot)) {
        self.loader.slots.send_if_modified(|slots| {
            let slot = slots.as_mut().and_then(|slots| slots.get_mut(&self.name));
            slot.filter(|slot| slot.uid == self.uid).map(change).is_some()
        });
    }
}
