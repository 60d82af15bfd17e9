//! The task that loads one Module's active version and candidate into its entry.

use std::{sync::Arc, time::Duration};

use futures::{FutureExt, future::join3};
use plimsoll_engine::site::FullModuleSpec;
use plimsoll_kube::api::{self, Backoff};
use plimsoll_registry::{Client, Reference};
use plimsoll_runtime::{Mode, ModuleSource};
use tokio::sync::watch;

use super::{desired::DesiredModule, fingerprint::Fingerprint, loader::Loader};
use crate::shared::{
    archive::Record,
    context::Context,
    module_status::VersionStatus,
    registry::{Hook, LoadProblem, LoadState, ModuleEntries, ModuleEntry, Version, mode_name},
    sources::{self, Artifact},
};

/// How long the previous version's webhooks stay, for replicas that are still loading.
const RETIRED_HOOK_DELAY: Duration = Duration::from_secs(3);
/// The longest delay before a failed load is retried.
const MAX_RETRY_DELAY: Duration = Duration::from_secs(60);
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
            let mut last = None::<DesiredModule>;
            loop {
                let desired = changes.borrow_and_update().clone();
                // If the change promotes the candidate, its loaded version is reused.
                let candidate = self.read(|entry| entry.candidate.clone()).flatten();
                let last = last.replace(desired.clone());
                let is_same_version = last.is_some_and(|it| it.has_same_active_version(&desired));
                self.update(|entry| {
                    desired.copy_to(entry);
                    if !(is_same_version && matches!(entry.state, LoadState::Current)) {
                        entry.state = LoadState::Loading;
                    }
                });
                let work = join3(
                    tokio::time::sleep(REVOCATION_DELAY).map(|()| self.restrict(&desired)),
                    self.reconcile_active(&desired, candidate.clone()),
                    self.reconcile_candidate(&desired, candidate),
                );
                tokio::select! {
                    () = api::changed(&mut changes) => {}
                    _ = work => api::changed(&mut changes).await,
                }
            }
        };
        tokio::join!(follow_spec, self.expire_retired(), self.restore_earlier());
    }

    async fn reconcile_active(&self, desired: &DesiredModule, reusable: Option<Arc<Version>>) {
        if let Some(target) = desired.rollback.as_ref().and_then(|it| it.target.as_ref()) {
            return self.roll_back(desired, target).await;
        }
        match desired.spec() {
            Ok(spec) => {
                // Serve from the archive meanwhile, since a registry can take minutes to fail.
                if spec.module.source.oci.is_some() {
                    self.restore(desired).await;
                }
                self.keep_loaded(Role::Active, desired, &spec, reusable).await;
            }
            Err(problem) => self.record_failure(Role::Active, desired, problem).await,
        }
    }

    async fn reconcile_candidate(&self, desired: &DesiredModule, reusable: Option<Arc<Version>>) {
        match desired.candidate() {
            Ok(Some(mut spec)) => {
                // In monitor mode the candidate needs no RBAC permission to write.
                spec.module.mode = Mode::Monitor;
                self.keep_loaded(Role::Candidate, desired, &spec, reusable).await
            }
            Ok(None) => self.set_candidate(None),
            Err(problem) => self.record_failure(Role::Candidate, desired, problem).await,
        }
    }

    /// Loads the version that `spec` names, retries failures, and reloads when its files change.
    async fn keep_loaded(
        &self,
        role: Role,
        desired: &DesiredModule,
        full: &FullModuleSpec,
        mut reusable: Option<Arc<Version>>,
    ) {
        let (spec, mut backoff) = (&full.module, Backoff::default());
        let mut registry_backoff = Backoff::between(Duration::from_secs(2), MAX_RETRY_DELAY);
        loop {
            let fingerprint = Fingerprint::take(&spec.source).await;
            let active = self.active().map(|it| it.unrestricted());
            let known: Vec<_> = active.into_iter().chain(reusable.take()).collect();
            let result = match self.open(role, desired, &spec.source, &known).await {
                Ok(artifact) => self.loader.prepare(&self.name, full, artifact, &known).await,
                Err(problem) => Err(problem),
            };
            drop(known);
            // Files that changed during the read may be inconsistent, so read them again. The
            // first attempt always counts, or files that keep changing would block readiness.
            let settled = self.read(ModuleEntry::has_loaded_or_failed) == Some(true);
            if settled && Fingerprint::take(&spec.source).await != fingerprint {
                backoff.wait().await;
                continue;
            }
            let attempt = async {
                let problem = match result {
                    Ok(version) => {
                        backoff.reset();
                        match role {
                            Role::Active => self.activate(version).await,
                            Role::Candidate => self.set_candidate(Some(version)),
                        }
                        return std::future::pending().await;
                    }
                    Err(problem) => problem,
                };
                let pause = match problem.reason {
                    "FactsForbidden" | "SignerForbidden" => backoff.next_delay(),
                    // Retry soon, since a signature follows its push, but then back off.
                    _ if spec.source.oci.is_some() => registry_backoff.next_delay(),
                    _ => MAX_RETRY_DELAY,
                };
                self.record_failure(role, desired, problem).await;
                tokio::time::sleep(pause).await;
                self.resolve_again(desired, &spec.source).await;
            };
            tokio::select! {
                biased;
                () = attempt => {}
                () = fingerprint.wait_for_change(&spec.source) => {
                    self.update(|entry| entry.is_reloading |= role == Role::Active);
                }
            }
        }
    }

    /// For a tag without a digest in the status, this returns only on failure: when the leader
    /// records the digest, the desired state changes and the caller is cancelled.
    async fn open(
        &self,
        role: Role,
        desired: &DesiredModule,
        source: &ModuleSource,
        known: &[Arc<Version>],
    ) -> Result<Artifact, LoadProblem> {
        let Context { sources, leadership, .. } = &self.loader.context;
        let Some(reference) = sources::reference(source)? else {
            return sources.open_local(source).await;
        };
        let recorded = source.oci.as_ref().and_then(|text| desired.status.resolved.get(text));
        if let Some(digest) = reference.digest.as_ref().or(recorded) {
            return sources
                .open_remote(source, &reference.at(digest), known, &desired.status)
                .await;
        }
        if !leadership.is_held() && role == Role::Active {
            // Readiness must not wait for a tag that the leader cannot resolve.
            let waiting =
                LoadProblem::new("Resolving", "the lease holder has not resolved the tag");
            self.update(|entry| entry.state = LoadState::Failed(waiting));
        }
        leadership.until_held().await;
        self.resolve(source, &reference).await?;
        std::future::pending().await
    }

    async fn resolve(&self, source: &ModuleSource, tag: &Reference) -> Result<(), LoadProblem> {
        let sources = &self.loader.context.sources;
        let digest = sources.call_registry(source, tag, Client::resolve).await?;
        self.update(|entry| entry.resolved.extend(source.oci.clone().zip(Some(digest))));
        Ok(())
    }

    /// Resolves a tag again if its module has never loaded, since a fix may have been pushed.
    async fn resolve_again(&self, desired: &DesiredModule, source: &ModuleSource) {
        let status = &desired.status;
        let recorded = source.oci.as_ref().and_then(|it| status.resolved.get(it));
        let (Some(digest), Ok(Some(tag))) = (recorded, sources::reference(source)) else { return };
        let pinned = Some(tag.at(digest).to_string());
        let has_loaded = status.active.iter().chain(&status.candidate).any(|it| it.oci == pinned);
        if self.loader.context.leadership.is_held() && !has_loaded {
            // The next load reports any registry error.
            let _ = self.resolve(source, &tag).await;
        }
    }

    pub(super) async fn load_archived(
        &self,
        version: &VersionStatus,
    ) -> Result<Arc<Version>, LoadProblem> {
        let known = self.active().map(|it| it.unrestricted());
        let is_same = |known: &Arc<Version>| {
            let archive = known.provenance.record.as_ref().map(Record::name);
            known.mode == version.mode && archive == version.archive
        };
        if let Some(known) = known.clone().filter(is_same) {
            return Ok(known);
        }
        let (spec, artifact) = self.loader.context.sources.open_archived(version).await?;
        self.loader.prepare(&self.name, &spec, artifact, known.as_slice()).await
    }

    /// Restricts the active version to the spec's grants.
    fn restrict(&self, desired: &DesiredModule) {
        let Some(active) = self.active() else { return };
        let restricted = active.restricted(desired.grants());
        if !Arc::ptr_eq(&active, &restricted) {
            self.update(|entry| entry.active = Some(restricted));
        }
    }

    /// Loads the last good version from the archive, if this replica has no active version.
    async fn restore(&self, desired: &DesiredModule) {
        let last = desired.status.active.as_ref().filter(|_| self.active().is_none());
        let Some(last) = last else { return };
        match self.load_archived(last).await {
            Ok(version) => {
                let version = version.restricted(desired.grants());
                version.loaded.record_as(&self.name);
                self.update(|entry| entry.active = Some(version.clone()));
                self.log_version(&version, "restored");
            }
            Err(LoadProblem { message: error, .. }) => {
                tracing::warn!(module = self.name, error, "cannot restore the last good version")
            }
        }
    }

    async fn roll_back(&self, desired: &DesiredModule, target: &VersionStatus) {
        let mut backoff = Backoff::default();
        loop {
            match self.load_archived(target).await {
                Ok(version) => {
                    let same = self.active().filter(|it| Arc::ptr_eq(&it.unrestricted(), &version));
                    let version = same.unwrap_or(version).restricted(desired.grants());
                    return self.activate(version).await;
                }
                Err(problem) => self.record_failure(Role::Active, desired, problem).await,
            }
            backoff.wait().await;
        }
    }

    async fn record_failure(&self, role: Role, desired: &DesiredModule, problem: LoadProblem) {
        let metrics = &self.loader.context.metrics;
        if role == Role::Active {
            self.restore(desired).await;
            self.restrict(desired);
            metrics.current.with([&self.name]).set(0);
        }
        metrics.loads.with([&self.name, "failed"]).inc();
        self.update(|entry| {
            entry.is_reloading &= role != Role::Active;
            let (state, what) = match role {
                Role::Active => (&mut entry.state, "cannot load"),
                Role::Candidate => {
                    entry.candidate = None;
                    (entry.candidate_state.get_or_insert_default(), "cannot load the candidate")
                }
            };
            if !matches!(state, LoadState::Failed(known) if *known == problem) {
                let (module, reason, error) = (&self.name, problem.reason, &problem.message);
                tracing::error!(module, reason, error, "{what}");
            }
            *state = LoadState::Failed(problem);
        });
    }

    async fn activate(&self, version: Arc<Version>) {
        version.loaded.record_as(&self.name);
        let previous = self.active();
        let Loader { registrar, context: Context { metrics, .. }, .. } = &*self.loader;
        // Without a previous version, requests are already waiting, so activate at once.
        if previous.is_some() && !registrar.covers(&self.name, &version.hooks) {
            self.update(|entry| entry.state = LoadState::Staged(version.clone()));
            metrics.current.with([&self.name]).set(0);
            registrar.until_covered(&self.name, &version.hooks).await;
        }
        let replaced = previous.as_ref().filter(|previous| !Arc::ptr_eq(previous, &version));
        let retired = replaced.iter().flat_map(|old| Hook::retired(&old.hooks, &version.hooks));
        self.update(|entry| {
            entry.retired.extend(retired);
            if let Some(old) = replaced {
                entry.keep_replaced(old);
            }
            entry.is_reloading = false;
            (entry.active, entry.state) = (Some(version.clone()), LoadState::Current);
        });
        metrics.current.with([&self.name]).set(1);
        if previous.is_none() || replaced.is_some() {
            self.log_version(&version, "activated");
        }
    }

    fn log_version(&self, version: &Version, how: &str) {
        let (module, mode, code) = (&self.name, mode_name(version.mode), version.loaded.module());
        let (manifest, digest) = (code.manifest(), code.digest().to_string());
        let metrics = &self.loader.context.metrics;
        metrics.set_version(module, manifest.kind.as_str(), &manifest.version, &digest);
        tracing::info!(module, digest, version = manifest.version, mode, "{how}");
        for warning in version.loaded.description().warnings() {
            tracing::warn!(module, warning = warning.to_string(), "the module has a warning");
        }
    }

    async fn expire_retired(&self) {
        let count = |entries: &ModuleEntries| {
            entries.get(&self.name).map_or(0, |entry| entry.retired.len())
        };
        loop {
            self.loader.context.registry.until(|entries| count(entries) > 0).await;
            let due = self.read(|entry| entry.retired.len()).unwrap_or_default();
            tokio::time::sleep(RETIRED_HOOK_DELAY).await;
            self.update(|entry| drop(entry.retired.drain(..due.min(entry.retired.len()))));
        }
    }

    fn set_candidate(&self, version: Option<Arc<Version>>) {
        let state = version.as_ref().map(|_| LoadState::Current);
        self.update(|entry| (entry.candidate, entry.candidate_state) = (version, state));
    }

    pub(super) fn read<T>(&self, read: impl FnOnce(&ModuleEntry) -> T) -> Option<T> {
        self.loader.context.registry.read(&self.name, read)
    }

    fn active(&self) -> Option<Arc<Version>> {
        self.read(|entry| entry.active.clone())?
    }

    /// Does nothing once the entry is gone, or belongs to a new Module of the same name.
    pub(super) fn update(&self, change: impl FnOnce(&mut ModuleEntry)) {
        self.loader.entries.send_if_modified(|entries| {
            let entry = entries.as_mut().and_then(|entries| entries.get_mut(&self.name));
            entry.filter(|entry| entry.uid == self.uid).map(change).is_some()
        });
    }
}
