//! The steps that a chart's release adds to the reconciliation of its set.

use std::time::Duration;

use kube::api::DeleteParams;
use plimsoll_engine::{
    json::{items, text},
    site::{DesiredObject, Hook, ObjectKey, ReleaseAction, StoredRelease, helm_record_labels},
};
use tokio::time::Instant;

use super::{Reconciler, served};
use crate::sites::{
    outcome::{Outcome, Reason, Result, Stop},
    ownership,
    release::{PlannedRelease, ReleaseSecret},
    state::Module,
};

/// A cluster's kinds are cached for a second.
const DISCOVERY_DELAY: Duration = Duration::from_millis(1500);

/// A revision that is being deployed or deleted.
pub(super) struct Running {
    pub(super) secret: ReleaseSecret,
    /// What the Secret is to say.
    pub(super) state: StoredRelease,
    pub(super) hooks: Vec<Hook>,
}

impl Running {
    pub(super) async fn save(&mut self) -> Result<()> {
        self.secret.write(&self.state).await
    }
}

impl Reconciler<'_> {
    /// Stores the set's release, if it has one. No object may change before that, or a crash would
    /// lose the seed that its passwords come from.
    pub(super) async fn open_release(&mut self) -> Result<Option<Running>> {
        let mut running = match &self.target.release {
            Some(planned) => self.begin_revision(planned).await?,
            None if self.target.disabled => match self.begin_deletion().await? {
                Some(running) => running,
                None => return Ok(None),
            },
            None => return Ok(None),
        };
        running.save().await?;
        Ok(Some(running))
    }

    async fn begin_revision(&mut self, planned: &PlannedRelease) -> Result<Running> {
        let (release, secret) =
            (planned.get(), ReleaseSecret::read(self.shared, &self.set.name).await?);
        let stored = secret.stored().map(|it| &it.record);
        if stored != Some(&release.record) && stored != release.base.as_ref() {
            return planned.discard();
        }
        let mut state = secret.stored().cloned().unwrap_or_default();
        if state.record.run != release.record.run {
            self.await_dependencies(planned)?;
            self.check_ownership().await?;
            self.confirm_site().await?;
            state = StoredRelease::default();
        }
        state.record = release.record.clone();
        Ok(Running { secret, state, hooks: release.hooks.clone() })
    }

    /// Stops while a dependency is not ready, and then asks for a new render: the dependency may have
    /// brought kinds that the chart looks for.
    fn await_dependencies(&mut self, planned: &PlannedRelease) -> Result<()> {
        self.check_released().inspect_err(|_| self.set.wait = Some(None))?;
        let Some(since) = &mut self.set.wait else { return Ok(()) };
        if since.get_or_insert_with(Instant::now).elapsed() < DISCOVERY_DELAY {
            return Err(Outcome::applying().into());
        }
        self.set.wait = None;
        planned.discard()
    }

    async fn begin_deletion(&mut self) -> Result<Option<Running>> {
        let secret = ReleaseSecret::read(self.shared, &self.set.name).await?;
        let Some(mut state) = secret.stored().cloned() else { return Ok(None) };
        if state.record.action != ReleaseAction::Delete {
            self.confirm_site().await?;
            state = StoredRelease::new(state.record);
            state.record.action = ReleaseAction::Delete;
        }
        let hooks = state.record.delete_hooks();
        // The hooks were stored under grants that may have been taken back since.
        if let Some(Module::Active(versions, _)) =
            self.snapshot.modules.get(self.set.name.component())
        {
            for key in hooks.iter().map(|it| &it.desired.key) {
                let (mut grants, home) = (versions.newest.loaded.grants(), &state.record.namespace);
                if grants.any(|it| {
                    it.lacks_apply(&key.group, &key.kind, key.namespace(), home).is_some()
                }) {
                    return Reason::NotGranted
                        .stop(format!("the delete hook {key} is not granted"));
                }
            }
        }
        Ok(Some(Running { secret, state, hooks }))
    }

    /// Refuses a revision whose objects belong to someone else, before any of its hooks has run.
    async fn check_ownership(&self) -> Result<()> {
        let is_new = |it: &&DesiredObject| {
            !it.is_unowned()
                && self.set.inventory.record().is_none_or(|old| !old.members.contains_key(&it.key))
        };
        for desired in self.target.objects.iter().map(AsRef::as_ref).filter(is_new) {
            // A kind that is not served has no objects. Applying reports it, if a hook does not add it.
            let (remote, key) = (&self.shared.remote, &desired.key);
            let Ok(served) = served(remote, desired).await else { continue };
            if let Some(live) =
                remote.at(&served, key).get().await.map_err(Stop::failed("read", key))?
            {
                ownership::of(desired, &live, &self.set.id, |it, id| self.is_claimed(it, id, key))?;
            }
        }
        Ok(())
    }

    /// Runs the hooks that come before the objects. Ends the reconciliation until they are done.
    pub(super) async fn run_pre_hooks(&mut self, running: &mut Running) -> Result<()> {
        let Some([event, _]) = running.state.record.action.events() else { return Ok(()) };
        self.run_hooks(running, event).await
    }

    /// Completes a revision whose objects are all applied, or all deleted. Returns whether it is
    /// complete. Until then the objects are still repaired.
    pub(super) async fn close_release(&mut self, running: &mut Running) -> Result<bool> {
        if running.state.record.retires_helm && !running.state.progress.is_deployed {
            self.delete_helm_records(&running.state).await?;
        }
        if let Some([_, event]) = running.state.record.action.events() {
            match self.run_hooks(running, event).await {
                Err(Stop::Outcome(outcome)) => {
                    self.report(outcome);
                    self.requeue = self.requeue.min(super::POLL);
                    return running.save().await.map(|()| false);
                }
                other => other?,
            }
        }
        running.state.progress.is_deployed = true;
        running.save().await.map(|()| true)
    }

    /// With its records gone, Helm can neither upgrade nor uninstall what is now the component's.
    async fn delete_helm_records(
        &self,
        StoredRelease { record, .. }: &StoredRelease,
    ) -> Result<()> {
        let (remote, all) =
            (&self.shared.remote, ObjectKey::new("", "Secret", &record.namespace, ""));
        let terms = helm_record_labels(&record.name)
            .into_iter()
            .map(|(key, value)| format!("{key}={value}"));
        let listed =
            remote.by_plural("v1", "secrets", &all).list(&Vec::from_iter(terms).join(",")).await;
        for live in items(&listed.map_err(Stop::failed("list", &"Helm's records"))?) {
            let key = ObjectKey { name: text(&live["metadata"]["name"]).into(), ..all.clone() };
            let deleted = remote
                .by_plural("v1", "secrets", &key)
                .delete(live, DeleteParams::background())
                .await;
            deleted.map_err(Stop::failed("delete", &key))?;
            self.log("pruned", &key);
        }
        Ok(())
    }
}
