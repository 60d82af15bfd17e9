//! Computes a Module's status from its entry, and the Events for a change of status.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use plimsoll_kube::api::ApiError;
use plimsoll_registry::Reference;

use crate::shared::{
    archive::ArchiveError,
    conditions,
    events::Event,
    module_status::{ModuleStatus, Score, VersionStatus},
    registry::{LoadState, ModuleEntry, Version},
    rollout_status::{RolloutPhase, RolloutStatus},
    scores,
    text::first_lines,
};

/// Keeps the status small, however many warnings a module has.
const MAX_WARNINGS: usize = 20;

/// The errors of the leader's writes for one Module.
pub(crate) struct SyncErrors {
    pub(crate) registration: Option<ApiError>,
    pub(crate) archive: Option<ArchiveError>,
}

/// The reason and the message of `Ready`.
fn readiness(
    entry: &ModuleEntry,
    errors: &SyncErrors,
    rollout: Option<&RolloutStatus>,
) -> (&'static str, String) {
    let undo =
        "change the source or the settings, or remove the annotation `plimsoll.dev/rollback`";
    match (&entry.state, &errors.registration, &entry.rollback) {
        (LoadState::Failed(problem), ..) => (problem.reason, problem.message.clone()),
        (_, Some(error), _) => ("RegistrationFailed", format!("cannot register the webhooks: {error}")),
        (LoadState::Loading, ..) => ("Loading", "the module is loading".into()),
        (LoadState::Staged(_), ..) => ("Registering", "the module's webhooks are being registered".into()),
        (LoadState::Current, _, None) => {
            rollout.and_then(rollout_readiness).unwrap_or(("Active", "the spec is in effect".into()))
        }
        (LoadState::Current, _, Some(rollback)) => match &rollback.target {
            Some(target) => ("RolledBack", format!("version {} serves in place of the spec{}; {undo}", target.version, revoked(entry))),
            None if rollback.monitors() => ("RolledBack", format!("the module only monitors; {undo}")),
            None => (
                "InvalidRollback",
                "the spec is in effect: a rollback is to `monitor`, or to `status.previous`, as `previous` or by its digest".into(),
            ),
        },
    }
}

/// A clause about the first grant that the active version has lost, or nothing.
fn revoked(entry: &ModuleEntry) -> String {
    let lacking = entry.active.iter().flat_map(|active| active.loaded.revoked());
    lacking.take(1).map(|first| format!(", and faults where {} any more", first.message)).collect()
}

pub(super) fn is_rolled_back(entry: &ModuleEntry) -> bool {
    entry.rollback.as_ref().is_some_and(|rollback| rollback.target.is_some())
}

/// The next `status.previous`. A version that was rolled back never becomes the previous one.
pub(crate) fn previous<'a>(
    old: &'a ModuleStatus,
    entry: &ModuleEntry,
) -> Option<&'a VersionStatus> {
    let new = entry.active.as_ref().filter(|_| !is_rolled_back(entry));
    let is_replaced = |old: &&VersionStatus| new.is_some_and(|it| it.revision() != old.revision);
    old.active.as_ref().filter(is_replaced).or(old.previous.as_ref())
}

/// The next status. It keeps the `resolved` and `rollback` of `old`, which the caller updates.
pub(crate) fn next(
    old: &ModuleStatus,
    entry: &ModuleEntry,
    errors: &SyncErrors,
    rollout: Option<&RolloutStatus>,
) -> ModuleStatus {
    let (reason, message) = readiness(entry, errors, rollout);
    let (serving_reason, serving) = match (&entry.active, &entry.state) {
        (None, _) => ("NotLoaded", "no version is loaded"),
        (Some(_), LoadState::Current) if is_rolled_back(entry) => {
            ("Previous", "the previous version is serving")
        }
        (Some(_), LoadState::Current) => ("Current", "the version in the spec is serving"),
        (Some(_), _) => ("LastGood", "the last good version is serving"),
    };
    let mut conditions = Vec::new();
    let mut add = |type_, is_true, reason: &str, message: &str| {
        // Start from the old condition, to keep its transition time.
        conditions.extend(old.condition(type_).cloned());
        conditions::set(&mut conditions, entry.generation, type_, (is_true, reason, message));
    };
    add("Ready", reason == "Active", reason, &message);
    add("Serving", entry.active.is_some(), serving_reason, &format!("{serving}{}", revoked(entry)));
    if entry.active.is_some() {
        let (reason, message) = match &errors.archive {
            None => ("Stored", "the version that is serving is stored in the cluster".into()),
            Some(ArchiveError::Lost(blob)) => (
                "PreviousLost",
                format!(
                    "the previous version cannot be rolled back to: its Blob `{blob}` is missing or damaged"
                ),
            ),
            Some(ArchiveError::Failed(error)) => {
                ("StoreFailed", format!("cannot store the module: {error}"))
            }
        };
        add("Archived", reason == "Stored", reason, &message);
    }
    let pair = scores::pair(entry);
    if let Some(state) = &entry.candidate_state {
        let (reason, message) = match state {
            LoadState::Failed(problem) => (problem.reason, problem.message.as_str()),
            LoadState::Current if pair.is_some() => ("Running", "the candidate runs in shadow"),
            LoadState::Current => {
                ("NothingToCompare", "no version of the candidate's kind is serving")
            }
            _ => ("Loading", "the candidate is loading"),
        };
        add("Shadowing", reason == "Running", reason, message);
    }

    let active =
        entry.active.as_ref().map(|it| VersionStatus { mode: entry.mode(), ..describe(it) });
    let candidate = entry.candidate.as_deref().map(describe);
    let score = |revisions: String| {
        let old = old.shadow.clone().filter(|it| it.revisions == revisions);
        old.unwrap_or_else(|| Score::new(&revisions))
    };
    ModuleStatus {
        observed_generation: entry.generation,
        // A version that did not reach every Site is not one to return to.
        previous: rollout.map(|it| &it.from).or(previous(old, entry)).cloned(),
        // If the last good version could not be restored, keep the name of its Blob.
        active: active.or_else(|| old.active.clone()),
        candidate: candidate.map(|version| VersionStatus { archive: None, ..version }),
        shadow: pair.map(scores::revisions).map(score),
        conditions,
        ..old.clone()
    }
}

/// The reason and the message of `Ready`, unless the rollout is complete.
fn rollout_readiness(rollout: &RolloutStatus) -> Option<(&'static str, String)> {
    let RolloutStatus { from, to, wave, waves, message, .. } = rollout;
    let (old, new) = (&from.version, &to.version);
    Some(match rollout.phase {
        RolloutPhase::Complete => return None,
        RolloutPhase::Progressing if *wave == 0 => {
            (RolloutStatus::PROGRESSING_REASON, format!("version {new} is about to be rolled out"))
        }
        RolloutPhase::Progressing => (
            RolloutStatus::PROGRESSING_REASON,
            format!("version {new} is in wave {wave} of {waves}"),
        ),
        RolloutPhase::Halted => {
            ("RolloutHalted", format!("version {new} failed in wave {wave} of {waves}: {message}"))
        }
        RolloutPhase::RolledBack => (
            "RolloutUndone",
            format!(
                "version {new} failed in wave {wave} of {waves}, so Sites run version {old}: {message}"
            ),
        ),
    })
}

pub(super) fn describe(version: &Version) -> VersionStatus {
    let record = version.provenance.record.as_ref();
    let pinned = record.and_then(|record| {
        let reference: Reference = record.spec.source.oci.as_ref()?.parse().ok()?;
        Some(reference.at(&record.origin.as_ref()?.digest()).to_string())
    });
    let (module, warnings) = (version.loaded.module(), version.loaded.description().warnings());
    let warnings = warnings.iter().map(|warning| conditions::message(&warning.to_string()));
    VersionStatus {
        digest: module.digest().to_string(),
        name: module.manifest().name.clone(),
        version: module.manifest().version.clone(),
        kind: module.manifest().kind.to_string(),
        mode: version.mode,
        revision: version.revision(),
        oci: pinned,
        signed_by: version.provenance.signer.clone(),
        archive: record.map(|record| record.name()),
        warnings: first_lines(warnings, MAX_WARNINGS),
    }
}

/// The Events for the conditions that changed from `old` to `new`.
pub(crate) fn events(old: &ModuleStatus, new: &ModuleStatus) -> Vec<Event> {
    let revision = |status: &ModuleStatus| status.active.as_ref().map(|it| it.revision.clone());
    let event = |Condition { type_, status, reason, message, .. }: &Condition| {
        let (before, is_true) = (old.condition(type_), status == "True");
        let is_same = before.is_some_and(|it| it.reason == *reason && it.message == *message);
        let (action, has_changed) = match type_.as_str() {
            // A file can change while the spec and the condition stay the same.
            "Ready" => ("Load", !is_same || (is_true && revision(old) != revision(new))),
            "Shadowing" => ("Shadow", !is_same),
            // Report a successful store only after a failure.
            "Archived" => ("Archive", !is_same && (!is_true || before.is_some())),
            _ => return None,
        };
        let note = match new.active.as_ref().filter(|_| reason == "Active") {
            Some(active) => format!("version {} ({}) is serving", active.version, active.digest),
            None => message.clone(),
        };
        let is_warning = !is_true && reason != RolloutStatus::PROGRESSING_REASON;
        let (reason, action) = (reason.clone(), action.into());
        (has_changed && !ModuleStatus::TRANSIENT_REASONS.contains(&reason.as_str()))
            .then_some(Event { is_warning, reason, action, note })
    };
    new.conditions.iter().filter_map(event).collect()
}
