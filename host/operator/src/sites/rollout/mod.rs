//! Advances each unfinished rollout, by writing its Module's `status.rollout`.
//!
//! Nothing here touches a Site. Components follow the status once the watch reports it, so a leader
//! that is killed at any point leaves its successor the whole state.

mod step;

use std::time::Duration;

use jiff::Timestamp;
use kube::{Api, api::DynamicObject};
use plimsoll_engine::site::Site;
use plimsoll_kube::api::{self, ApiError};
use serde_json::json;

use self::step::{Member, Step};
use super::state::{DEBOUNCE, Module, SharedState, Snapshot};
use crate::shared::{
    context::Context,
    module_status,
    registry::ModuleEntry,
    rollout_status::{RolloutPhase, RolloutStatus},
};

/// How often timeouts are checked and failed writes are retried.
const TICK: Duration = Duration::from_secs(1);

pub(super) async fn run(shared: &SharedState, context: &Context) {
    let (mut registry, mut snapshots) = (context.registry.clone(), shared.snapshot.subscribe());
    let (mut progress, leading_since) = (shared.progress.subscribe(), Timestamp::now());
    let modules = module_status::modules(context.client.clone());
    loop {
        let snapshot = snapshots.borrow_and_update().clone();
        progress.mark_unchanged();
        let mut is_busy = false;
        for (name, entry) in registry.snapshot().unwrap_or_default() {
            let Some(old) = entry.staging.as_ref().and_then(|it| it.status.as_ref()) else {
                continue;
            };
            let Some(new) = advance(shared, &snapshot, (&name, &entry), old, leading_since) else {
                continue;
            };
            is_busy |= new.phase == RolloutPhase::Progressing || new != *old;
            if new != *old
                && let Err(error) = write(&modules, (&name, &entry), old, &new).await
                && !error.is_conflict()
            {
                tracing::warn!(component = name, %error, "cannot record a rollout's progress");
            }
        }
        tokio::select! {
            () = registry.changed() => {}
            () = api::changed(&mut snapshots) => {}
            () = api::changed(&mut progress), if is_busy => {}
            () = tokio::time::sleep(TICK), if is_busy => {}
        }
        tokio::time::sleep(2 * DEBOUNCE).await;
    }
}

/// The next status; `None` while the Sites or the versions are not known, or the spec is invalid.
fn advance(
    shared: &SharedState,
    snapshot: &Snapshot,
    (name, entry): (&str, &ModuleEntry),
    old: &RolloutStatus,
    leading_since: Timestamp,
) -> Option<RolloutStatus> {
    let Module::Active(versions, is_paused) = snapshot.modules.get(name)? else { return None };
    // The snapshot may lag behind the entry.
    if versions.all.len() < 2 || versions.newest.revision() != old.to.revision {
        return None;
    }
    let progress = shared.progress.borrow();
    let is_wanted =
        |site: &&Site| versions.all.iter().flatten().any(|it| site.wants(name, it.scope()));
    let member = |site| Member { site, progress: progress.get(name, site) };
    let step = Step {
        spec: entry.staging.as_ref()?.spec.as_ref()?,
        members: snapshot.sites.as_ref()?.iter().filter(is_wanted).map(member).collect(),
        is_divisible: versions.can_coexist(),
        is_paused: *is_paused,
        now: Timestamp::now(),
        leading_since,
    };
    Some(step.advance(old))
}

/// Writes `new`, unless the spec or the rollout has changed since `entry` was read.
async fn write(
    modules: &Api<DynamicObject>,
    (name, entry): (&str, &ModuleEntry),
    old: &RolloutStatus,
    new: &RolloutStatus,
) -> Result<(), ApiError> {
    let live = module_status::read(modules, name).await?;
    if live.metadata.uid.as_ref() != Some(&entry.uid)
        || live.metadata.generation != entry.latest_generation
        || RolloutStatus::of(&live).as_ref() != Some(old)
    {
        return Ok(());
    }
    module_status::replace_field(modules, &live, "rollout", json!(new)).await?;
    if (old.phase, old.wave) != (new.phase, new.wave) {
        let (version, phase, wave) = (&new.to.version, new.phase, new.wave);
        tracing::info!(component = name, version, ?phase, wave, "a rollout has advanced");
    }
    Ok(())
}
