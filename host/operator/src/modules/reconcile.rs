//! The leader's loop: each Module's webhooks and archive, and then its status.
//!
//! It compares before it writes, so a steady cluster sees no request from it.

use std::time::Duration;

use futures::{FutureExt, StreamExt, stream};
use kube::{
    Api, Resource,
    api::{ApiResource, DynamicObject, Patch, PatchParams},
};
use plimsoll_kube::api::{self, ApiError, Backoff, Mirror};
use serde_json::json;

use super::{
    events,
    registration::Registrar,
    resource::Module,
    rollback,
    status::{self, SyncErrors},
};
use crate::shared::{
    archive::{self, Archive, ArchiveError, Stored},
    context::Context,
    module_status::ModuleStatus,
    registry::{Progress, Slot, Slots},
};

/// Lets a burst of changes, or the echo of this loop's own writes, arrive together.
const DEBOUNCE: Duration = Duration::from_millis(50);
/// Modules whose writes are in flight at once.
const CONCURRENCY: usize = 16;

#[derive(Clone)]
pub(super) struct Reconciler {
    pub(super) context: Context,
    pub(super) api: Api<DynamicObject>,
    pub(super) modules: Mirror<DynamicObject>,
    pub(super) registrar: Registrar,
}

impl Reconciler {
    pub(super) async fn run(mut self) {
        let mut backoff = Backoff::default();
        self.archive().reset().await;
        let mut stored = self.archive().watch();
        loop {
            let failed = self.reconcile_all(&stored).await;
            if !failed {
                backoff.reset();
            }
            tokio::select! {
                () = self.context.registry.changed() => {}
                () = self.registrar.changed() => {}
                () = self.context.webhooks.changed() => {}
                () = api::changed(&mut self.modules) => {}
                () = api::changed(&mut stored) => {}
                () = backoff.wait(), if failed => {}
                () = tokio::time::sleep(archive::SWEEP_INTERVAL) => {}
            }
            tokio::time::sleep(DEBOUNCE).await;
        }
    }

    fn archive(&self) -> &Archive {
        &self.context.sources.archive
    }

    /// Says whether anything failed.
    async fn reconcile_all(&mut self, stored: &Stored) -> bool {
        let Some(slots) = self.context.registry.snapshot().filter(|_| self.registrar.is_synced())
        else {
            return false;
        };
        let bundle = self.context.webhooks.certificates.bundle();
        let mut names = self.registrar.modules();
        names.extend(slots.keys().cloned());

        let swept = self.sweep(&slots).await;
        let mut failed =
            swept.inspect_err(|error| tracing::warn!(%error, "cannot sweep the archive")).is_err();
        let one =
            |name| self.reconcile(name, slots.get(name), &bundle, stored).map(move |it| (name, it));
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

    async fn sweep(&self, slots: &Slots) -> Result<(), ApiError> {
        let Some(modules) = self.modules.borrow().clone() else { return Ok(()) };
        let statuses = modules.values().map(|module| ModuleStatus::of(module));
        let versions =
            statuses.flat_map(|it| [it.active, it.previous, it.rollback.and_then(|it| it.target)]);
        let recorded = versions.filter_map(|version| version?.archive).collect();
        let active = slots.values().filter_map(|slot| slot.active.as_ref());
        let loaded: Vec<_> = active.filter_map(|it| it.provenance.record.as_ref()).collect();
        self.archive().sweep(recorded, &loaded).await
    }

    async fn reconcile(
        &self,
        module: &str,
        slot: Option<&Slot>,
        bundle: &str,
        stored: &Stored,
    ) -> Result<(), ApiError> {
        let registration = match self.registrar.sync(module, slot, bundle).await {
            // `Ready` waits for the watch to report the write, as the API server's own must.
            Ok(true) => return Ok(()),
            Ok(false) => None,
            Err(error) if error.is_conflict() => return Err(error),
            Err(error) => Some(error),
        };
        let mut errors = SyncErrors { registration, archive: None };
        let object = self.modules.borrow().as_ref().and_then(|all| all.get(module).cloned());
        if let (Some(slot), Some(object)) = (slot, object)
            && object.metadata.uid.as_ref() == Some(&slot.uid)
        {
            errors.archive = self.store(slot, &ModuleStatus::of(&object), stored).await.err();
            match &errors.archive {
                // Another leader has just stored it, which the watch is about to report.
                Some(ArchiveError::Failed(error)) if error.is_conflict() => {
                    return Err(error.clone());
                }
                _ if object.metadata.generation != slot.generation => {}
                _ => self.update_status(module, &object, slot, &errors).await?,
            }
        }
        match errors {
            SyncErrors { registration: Some(error), .. }
            | SyncErrors { archive: Some(ArchiveError::Failed(error)), .. } => Err(error),
            _ => Ok(()),
        }
    }

    /// Keeps the active version in the archive, and the one before it.
    async fn store(
        &self,
        slot: &Slot,
        old: &ModuleStatus,
        stored: &Stored,
    ) -> Result<(), ArchiveError> {
        let Some(active) = &slot.active else { return Ok(()) };
        if let Some(record) = &active.provenance.record {
            self.archive().store(record, active.loaded.module(), stored).await?;
        }
        match status::previous(old, slot).and_then(|version| version.archive.as_ref()) {
            Some(name) => self.archive().store_named(name, stored).await,
            None => Ok(()),
        }
    }

    async fn update_status(
        &self,
        module: &str,
        object: &DynamicObject,
        slot: &Slot,
        errors: &SyncErrors,
    ) -> Result<(), ApiError> {
        let old = ModuleStatus::of(object);
        let (recorded, in_force) =
            (rollback::record(object, &old), rollback::in_force(object, &old));
        if in_force != slot.rollback {
            return Ok(());
        }
        if recorded != in_force {
            let metadata = json!({"resourceVersion": object.metadata.resource_version, "annotations": {rollback::ANNOTATION: null}});
            let patch = Patch::Merge(json!({"metadata": metadata}));
            return api::call(api::raw(&self.api).patch(module, &PatchParams::default(), &patch))
                .await
                .map(drop);
        }
        // A new leader that is still loading knows less than its predecessor wrote.
        let is_loading = matches!(slot.progress, Progress::Loading)
            || matches!(slot.candidate_progress, Some(Progress::Loading))
                && old.candidate.is_some();
        let catching_up =
            is_loading && old.observed_generation == slot.generation && old.rollback == recorded;
        let mut new = if catching_up { old.clone() } else { status::next(&old, slot, errors) };
        let spec = &object.data["spec"];
        new.resolved.extend(slot.resolved.clone());
        new.resolved.retain(|tag, _| {
            spec["source"]["oci"] == *tag || spec["candidate"]["source"]["oci"] == *tag
        });
        new.rollback = recorded;
        if new == old {
            return Ok(());
        }
        match self.write_status(module, object, &new).await {
            Err(error) if error.is_not_found() => return Ok(()),
            written => written?,
        }
        // Not awaited: a Module may itself deny Events, or be slow to judge them.
        let (events, changes) = (self.context.events.clone(), events::between(&old, &new));
        let about = object.object_ref(&ApiResource::erase::<Module>(&()));
        tokio::spawn(async move {
            for event in changes {
                events.publish(&about, event).await;
            }
        });
        Ok(())
    }

    /// Neither sends nor parses the spec, which may be unreadable.
    async fn write_status(
        &self,
        module: &str,
        object: &DynamicObject,
        status: &ModuleStatus,
    ) -> Result<(), ApiError> {
        let body = json!({
            "apiVersion": "plimsoll.dev/v1alpha1",
            "kind": "Module",
            "metadata": {"name": module, "resourceVersion": object.metadata.resource_version},
            "status": status,
        });
        let (api, params) = (api::raw(&self.api), api::post_params());
        api::call(api.replace_subresource("status", module, &params, &body)).await.map(drop)
    }
}
