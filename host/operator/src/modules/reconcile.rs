//! The leader's reconcile loop: writes each Module's webhooks, archive and status, in that order.
//!
//! It compares before it writes, so it sends no requests while nothing changes.

use std::time::Duration;

use futures::{FutureExt, StreamExt, stream};
use kube::{
    Api, Resource, ResourceExt,
    api::{ApiResource, DynamicObject, Patch},
};
use plimsoll_kube::api::{self, ApiError, Backoff, Mirror};
use serde_json::json;

use super::{
    registration::Registrar,
    resource::{Module, Status},
    rollback, rollout,
    status::{self, SyncErrors},
};
use crate::shared::{
    archive::{self, ArchiveError, ArchiveWriter},
    audit_status::AuditStatus,
    context::Context,
    module_status::ModuleStatus,
    registry::{LoadState, ModuleEntries, ModuleEntry},
    rollout_status::RolloutStatus,
};

/// Batches a burst of watch events, including those that this loop's own writes cause.
const DEBOUNCE: Duration = Duration::from_millis(50);
/// How many Modules are reconciled at once.
const CONCURRENCY: usize = 16;

pub(super) struct Reconciler {
    pub(super) context: Context,
    pub(super) api: Api<DynamicObject>,
    pub(super) modules: Mirror<DynamicObject>,
    pub(super) registrar: Registrar,
    pub(super) archive: ArchiveWriter,
}

impl Reconciler {
    pub(super) async fn run(mut self) {
        let mut backoff = Backoff::default();
        loop {
            let failed = self.reconcile_all().await;
            if !failed {
                backoff.reset();
            }
            tokio::select! {
                () = self.context.registry.changed() => {}
                () = self.registrar.changed() => {}
                () = self.context.webhooks.changed() => {}
                () = api::changed(&mut self.modules) => {}
                () = api::changed(&mut self.archive.blobs) => {}
                () = backoff.wait(), if failed => {}
                () = tokio::time::sleep(archive::GC_INTERVAL) => {}
            }
            tokio::time::sleep(DEBOUNCE).await;
        }
    }

    /// Returns whether anything failed.
    async fn reconcile_all(&mut self) -> bool {
        let entries = self.context.registry.snapshot().filter(|_| self.registrar.is_synced());
        let Some(entries) = entries else { return false };
        let bundle = self.context.webhooks.certificates.bundle();
        let mut names = self.registrar.modules();
        names.extend(entries.keys().cloned());

        let pruned = self.collect_garbage(&entries).await;
        let mut failed =
            pruned.inspect_err(|error| tracing::warn!(%error, "cannot delete old Blobs")).is_err();
        let one = |name| self.reconcile(name, entries.get(name), &bundle).map(move |it| (name, it));
        let all = Vec::from_iter(names.iter().map(String::as_str).map(one));
        let mut outcomes = stream::iter(all).buffer_unordered(CONCURRENCY);
        while let Some((module, outcome)) = outcomes.next().await {
            failed |= outcome.is_err();
            if let Some(error) = outcome.err().filter(|error| !error.is_conflict()) {
                tracing::warn!(module, %error, "cannot reconcile");
            }
        }
        failed
    }

    async fn collect_garbage(&self, entries: &ModuleEntries) -> Result<(), ApiError> {
        let Some(modules) = self.modules.borrow().clone() else { return Ok(()) };
        let statuses = modules.values().map(|module| ModuleStatus::of(module));
        let versions =
            statuses.flat_map(|it| [it.active, it.previous, it.rollback.and_then(|it| it.target)]);
        let rollouts: Vec<_> = modules.values().filter_map(|it| RolloutStatus::of(it)).collect();
        let earlier = rollouts.iter().flat_map(RolloutStatus::earlier).cloned();
        let recorded = versions.flatten().chain(earlier).filter_map(|it| it.archive).collect();
        let active =
            entries.values().flat_map(|it| it.active.iter().chain(it.earlier.values().flatten()));
        let loaded: Vec<_> = active.filter_map(|it| it.provenance.record.as_ref()).collect();
        self.archive.collect_garbage(recorded, &loaded).await
    }

    async fn reconcile(
        &self,
        name: &str,
        entry: Option<&ModuleEntry>,
        ca: &str,
    ) -> Result<(), ApiError> {
        let registration = match self.registrar.sync(name, entry, ca).await {
            // Set `Ready` only once the watch reports the write: the API server uses a watch too.
            Ok(true) => return Ok(()),
            Ok(false) => None,
            Err(error) if error.is_conflict() => return Err(error),
            Err(error) => Some(error),
        };
        let mut errors = SyncErrors { registration, archive: None };
        let object = self.modules.borrow().as_ref().and_then(|all| all.get(name).cloned());
        if let (Some(entry), Some(object)) = (entry, object)
            && object.metadata.uid.as_ref() == Some(&entry.uid)
        {
            errors.archive = self.store(entry, &ModuleStatus::of(&object)).await.err();
            match &errors.archive {
                // Another leader has just stored the Blob, and the watch is about to report it.
                Some(ArchiveError::Failed(error)) if error.is_conflict() => {
                    return Err(error.clone());
                }
                _ if object.metadata.generation != entry.generation => {}
                _ => self.update_status(&object, entry, &errors).await?,
            }
        }
        match errors {
            SyncErrors { registration: Some(error), .. }
            | SyncErrors { archive: Some(ArchiveError::Failed(error)), .. } => Err(error),
            _ => Ok(()),
        }
    }

    /// Stores the active and the previous version in the archive, and any other that Sites run.
    async fn store(&self, entry: &ModuleEntry, old: &ModuleStatus) -> Result<(), ArchiveError> {
        let Some(active) = &entry.active else { return Ok(()) };
        if let Some(record) = &active.provenance.record {
            self.archive.store(record, active.loaded.module()).await?;
        }
        for version in entry.earlier.values().flatten() {
            if let Some(record) = &version.provenance.record {
                self.archive.store(record, version.loaded.module()).await?;
            }
        }
        let previous = status::previous(old, entry).and_then(|version| version.archive.as_ref());
        let Some(name) = previous else { return Ok(()) };
        self.archive.store_named(name).await
    }

    async fn update_status(
        &self,
        object: &DynamicObject,
        entry: &ModuleEntry,
        errors: &SyncErrors,
    ) -> Result<(), ApiError> {
        // The raw API does not parse the response, whose spec may be unreadable.
        let (api, name, old) = (api::raw(&self.api), object.name_any(), ModuleStatus::of(object));
        let recorded = rollback::requested(object, &old);
        let in_force = rollback::in_force(object, &old);
        if in_force != entry.rollback {
            return Ok(());
        }
        let mut metadata = json!({"resourceVersion": object.metadata.resource_version});
        if recorded != in_force {
            metadata["annotations"] = json!({rollback::ANNOTATION: null});
            let patch = Patch::Merge(json!({"metadata": metadata}));
            return api::call(api.patch(&name, &Default::default(), &patch)).await.map(drop);
        }
        // A new leader that is still loading must not overwrite the last leader's status.
        let is_loading = matches!(entry.state, LoadState::Loading)
            || matches!(entry.candidate_state, Some(LoadState::Loading)) && old.candidate.is_some();
        let catching_up =
            is_loading && old.observed_generation == entry.generation && old.rollback == recorded;
        let old_rollout = RolloutStatus::of(object);
        let (mut new, rollout) = if catching_up {
            (old.clone(), old_rollout.clone())
        } else {
            let rollout = rollout::next(object, &old, entry);
            (status::next(&old, entry, errors, rollout.as_ref()), rollout)
        };
        let spec = &object.data["spec"];
        new.resolved.extend(entry.resolved.clone());
        new.resolved.retain(|tag, _| {
            spec["source"]["oci"] == *tag || spec["candidate"]["source"]["oci"] == *tag
        });
        new.rollback = recorded;
        if new == old && rollout == old_rollout {
            return Ok(());
        }
        metadata["name"] = json!(name);
        let (version, kind) = (Module::api_version(&()), Module::kind(&()));
        let status = Status { module: new.clone(), rollout, audit: AuditStatus::of(object) };
        let body =
            json!({"apiVersion": version, "kind": kind, "metadata": metadata, "status": status});
        let params = api::post_params();
        match api::call(api.replace_subresource("status", &name, &params, &body)).await {
            Err(error) if error.is_not_found() => return Ok(()),
            written => drop(written?),
        }
        // Not awaited, because a Module may itself deny Events, or be slow to admit them.
        let (events, changes) = (self.context.events.clone(), status::events(&old, &new));
        let about = object.object_ref(&ApiResource::erase::<Module>(&()));
        tokio::spawn(async move {
            for event in changes {
                events.publish(&about, event).await;
            }
        });
        Ok(())
    }
}
