//! Deletes what a set no longer renders, in the reverse of the order of applying.

use std::{collections::BTreeMap, time::Duration};

use kube::api::DeleteParams;
use plimsoll_engine::{json::is_terminating, site::ObjectKey};
use plimsoll_kube::api::locked;
use tokio::time::Instant;

use super::{POLL, Reconciler, SHORT_POLL};
use crate::sites::{
    inventory::Record,
    outcome::{Result, Stop},
    ownership::{self, PruneAction},
};

/// How long an object is kept after it was last rendered. Moving it between components takes two
/// edits, which may not arrive together.
const GRACE: Duration = Duration::from_secs(2);

impl Reconciler<'_> {
    /// Prunes stale members, and removes from `record` those that are gone or were released.
    pub(super) async fn prune(&mut self, record: &mut Record) -> Result<()> {
        let (remote, teardown) = (&self.shared.remote, self.target.disabled);
        let mut stale = record.members.clone();
        for desired in &self.target.objects {
            stale.remove(&desired.key);
        }
        // The time is restored only while a deletion is pending, so each gets its own grace period.
        let since = self.set.stale_since.take().unwrap_or_else(Instant::now);
        let (mut to_delete, mut ordered) = (BTreeMap::new(), Vec::new());
        for (key, version) in &stale {
            let found = remote.get_any(version, key).await.map_err(Stop::failed("read", key))?;
            let Some((served, live)) = found else {
                record.members.remove(key);
                continue;
            };
            match ownership::prune_action(&live, &self.set.id, teardown) {
                PruneAction::Release => {
                    // An object that is kept must not be garbage-collected with the Site later.
                    if let Some(site) = &self.target.site
                        && let Some(patch) = ownership::disown_patch(&live, &self.set.id, &site.uid)
                    {
                        self.confirm_site().await?;
                        let patched = remote.at(&served, key).merge_patch(&live, patch).await;
                        patched.map_err(Stop::failed("release", key))?;
                    }
                    record.members.remove(key);
                }
                PruneAction::Keep => {}
                // Another set renders the object now, and will take it over.
                PruneAction::Delete if self.is_rendered(key) == Some(true) => {
                    self.requeue = self.requeue.min(POLL);
                }
                PruneAction::Delete => {
                    to_delete.insert(key.clone(), live);
                    ordered.push((key, served));
                }
            }
        }
        if !ordered.is_empty() {
            self.check_released()?;
        }
        ordered.sort_by_key(|(key, _)| std::cmp::Reverse(key.stage()));
        let in_grace = since.elapsed() < GRACE;
        let is_due = !in_grace && !to_delete.is_empty();
        let in_use = if is_due { self.in_use(&to_delete).await? } else { BTreeMap::new() };
        for (key, served) in ordered {
            self.set.stale_since = Some(since);
            let live = &to_delete[key];
            if in_grace || self.is_rendered(key) != Some(false) {
                let delay = GRACE.saturating_sub(since.elapsed()).max(SHORT_POLL / 4);
                self.wait(format!("{key} is about to be deleted"), delay);
                return Ok(());
            }
            if let Some(why) = in_use.get(key) {
                // Poll quickly at first, when the referrers are usually Pods that are stopping.
                let requeue = (since.elapsed() / 4).min(POLL);
                self.wait(format!("{key} is kept, since {why}"), requeue);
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
            // The object's finalizers may need the objects that are deleted after it.
            self.wait(format!("{key} is being deleted"), 2 * SHORT_POLL);
            return Ok(());
        }
        if in_use.is_empty() {
            self.set.stale_since = None;
        }
        Ok(())
    }

    /// Whether any set renders `key`; `None` until all components have rendered the latest epoch.
    fn is_rendered(&self, key: &ObjectKey) -> Option<bool> {
        let snapshot = self.snapshot;
        if snapshot.loading || self.shared.snapshot.borrow().epoch != snapshot.epoch {
            return None;
        }
        let all = locked(&self.shared.claims);
        snapshot.components().try_fold(false, |found, name| {
            let claims = all.get(name).filter(|it| it.epoch == snapshot.epoch)?;
            Some(found || claims.rendered.contains_key(key))
        })
    }
}
