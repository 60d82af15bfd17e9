//! Begins and ends a staged rollout when the active version changes. The Site controller runs its
//! waves.

use kube::api::DynamicObject;
use plimsoll_runtime::Kind;

use super::status;
use crate::shared::{
    module_status::{ModuleStatus, VersionStatus},
    registry::{LoadState, ModuleEntry},
    rollout_status::{RolloutStatus, SupersededVersion},
};

/// The next `status.rollout` of `module`, whose status is `old`.
pub(super) fn next(
    module: &DynamicObject,
    old: &ModuleStatus,
    entry: &ModuleEntry,
) -> Option<RolloutStatus> {
    // A rollback is for emergencies, so it reaches every Site at once.
    let is_rolled_back = status::is_rolled_back(entry) && matches!(entry.state, LoadState::Current);
    if module.data["spec"]["rollout"].is_null() || is_rolled_back {
        return None;
    }
    let before =
        old.active.clone().or_else(|| entry.unrecorded().map(|it| status::describe(it)))?;
    let known = RolloutStatus::of(module);
    match entry.active.as_deref().map(status::describe) {
        Some(active) if active.revision != before.revision => begin(known, before, active),
        _ => known,
    }
}

fn begin(
    known: Option<RolloutStatus>,
    before: VersionStatus,
    active: VersionStatus,
) -> Option<RolloutStatus> {
    let brief = |version| VersionStatus { warnings: Vec::new(), ..version };
    let (from, mut superseded) = match known.filter(RolloutStatus::is_unfinished) {
        Some(RolloutStatus { from, to, updated, mut superseded, .. }) => {
            superseded.push(SupersededVersion { version: to, sites: updated });
            (from, superseded)
        }
        None => (brief(before), Vec::new()),
    };
    let are_components = [&from, &active].iter().all(|it| it.kind == Kind::Render.as_str());
    if !are_components || from.revision == active.revision {
        return None;
    }
    let same = superseded.extract_if(.., |it| it.version.revision == active.revision);
    let updated = same.flat_map(|it| it.sites).collect();
    superseded.retain(|it| !it.sites.is_empty());
    let (to, message) = (brief(active), "the first wave is about to begin".into());
    Some(RolloutStatus { from, to, updated, superseded, message, ..RolloutStatus::default() })
}
