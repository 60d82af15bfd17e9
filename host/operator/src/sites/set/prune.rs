//! Deletes what a set no longer renders, in the reverse of the order of applying.

use std::{collections::BTreeMap, time::Duration};

use kube::api::DeleteParams;
use plimsoll_engine::{json::is_terminating, site::ObjectKey};
use plimsoll_kube::objects::Handle;
use serde_json::Value;
use tokio::time::Instant;

use super::{POLL, Reconciler, SHORT_POLL};
use crate::sites::{
    inventory::Record,
    outcome::Stop,
    ownership::{self, PruneAction},
};

/// How long an object is left after it was last rendered. A move between components
/// takes two edits, which need not arrive together.
const GRACE: Duration = Duration::from_secs(2);

impl Reconciler<'_> {
    /// Takes out of `record` what is gone, or is no longer the set's to delete.
    pub(super) async fn prune(&mut self, record: &mut Record) -> Result<(), Stop> {
        let (remote, teardown) = (&self.shared.remote, self.goal.disabled);
        let mut stale = record.members.clone();
        for desired in &self.goal.objects {
            stale.remove(&desired.key);
        }
        // Forgotten unless something is still to go, so that the next object gets a grace of its own.
        let since = self.set.stale_since.take().unwrap_or_else(Instant::now);
        let (mut to_delete, mut kinds) = (BTreeMap::new(), Vec::new());
        for (key, version) in &stale {
            let Some((served, live)) =
                remote.get_any(version, key).await.map_err(Stop::failed("read", key))?
            else {
                record.members.remove(key);
                continue;
            };
            match ownership::prune_action(&live, &self.set.id, teardown) {
                PruneAction::Release => {
                    self.disown(&remote.at(&served, key), key, &live).await?;
                    record.members.remove(key);
                }
                PruneAction::Hold => {}
                // Its new set takes it from here.
                PruneAction::Delete if self.shared.is_wanted(self.snapshot, key) == Some(true) => {
                    self.again = self.again.min(POLL);
                }
                PruneAction::Delete => {
                    to_delete.insert(key.clone(), live);
                    kinds.push((key, served));
                }
            }
        }
        kinds.sort_by_key(|(key, _)| std::cmp::Reverse(key.stage()));
        let is_early = since.elapsed() < GRACE;
        let is_due = !is_early && !to_delete.is_empty();
        let in_use = if is_due { self.in_use(&to_delete).await? } else { BTreeMap::new() };
        for (key, served) in kinds {
            self.set.stale_since = Some(since);
            let live = &to_delete[key];
            if is_early || self.shared.is_wanted(self.snapshot, key) != Some(false) {
                self.wait(
                    format!("{key} is about to be deleted"),
                    GRACE.saturating_sub(since.elapsed()).max(SHORT_POLL / 4),
                );
                return Ok(());
            }
            if let Some(why) = in_use.get(key) {
                // At first it is mostly held by Pods that are about to go.
                let again = (since.elapsed() / 4).min(POLL);
                self.wait(format!("{key} is kept, since {why}"), again);
                continue;
            }
            if !is_terminating(live) {
                self.confirm_site().await?;
                let deleted =
                    remote.at(&served, key).delete(live, DeleteParams::background()).await;
                let is_gone = deleted.map_err(Stop::failed("delete", key))?;
                self.log("pruned", key);
                if is_gone {
                    record.members.remove(key);
                    continue;
                }
            }
            // Its finalizers may need what would be deleted after it.
            self.wait(format!("{key} is being deleted"), 2 * SHORT_POLL);
            return Ok(());
        }
        if in_use.is_empty() {
            self.set.stale_since = None;
        }
        Ok(())
    }

    /// An object that is to be kept must not go with the Site later.
    async fn disown(
        &mut self,
        handle: &Handle<'_>,
        key: &ObjectKey,
        live: &Value,
    ) -> Result<(), Stop> {
        let Some(site) = &self.goal.site else { return Ok(()) };
        if let Some(patch) = ownership::disowned(live, &self.set.id, &site.uid) {
            self.confirm_site().await?;
            handle.merge_patch(live, patch).await.map_err(Stop::failed("release", key))?;
        }
        Ok(())
    }
}
