//! A Module's status, from what this replica knows of it.

use plimsoll_kube::api::ApiError;

use crate::shared::{
    archive::ArchiveError,
    conditions,
    module_status::{ModuleStatus, Score, VersionStatus},
    registry::{Progress, Slot, Version},
    scores,
    text::first_lines,
};

/// A status stays small however much a guest has to say.
const MAX_WARNINGS: usize = 20;

/// What went wrong as the leader acted on a slot.
#[derive(Default)]
pub(crate) struct SyncErrors {
    pub(crate) registration: Option<ApiError>,
    pub(crate) archive: Option<ArchiveError>,
}

/// The reason and the message of `Ready`.
fn readiness(slot: &Slot, errors: &SyncErrors) -> (&'static str, String) {
    let undo =
        "change the source or the settings, or remove the annotation `plimsoll.dev/rollback`";
    match (&slot.progress, &errors.registration, &slot.rollback) {
        (Progress::Failed(problem), ..) => (problem.reason, problem.message.clone()),
        (_, Some(error), _) => ("RegistrationFailed", format!("cannot register the webhooks: {error}")),
        (Progress::Loading, ..) => ("Loading", "the module is loading".into()),
        (Progress::Staged(_), ..) => ("Registering", "the module's webhooks are being registered".into()),
        (Progress::Current, _, None) => ("Active", "the spec is in effect".into()),
        (Progress::Current, _, Some(rollback)) => match &rollback.target {
            Some(target) => ("RolledBack", format!("version {} serves in place of the spec{}; {undo}", target.version, revoked(slot))),
            None if rollback.monitors() => ("RolledBack", format!("the module only monitors; {undo}")),
            None => (
                "InvalidRollback",
                "the spec is in effect: a rollback is to `monitor`, or to `status.previous`, as `previous` or by its digest".into(),
            ),
        },
    }
}

/// Says so if the version that is serving lacks a grant that it was loaded with.
fn revoked(slot: &Slot) -> String {
    let lacking = slot.active.iter().flat_map(|active| active.loaded.revoked());
    lacking.take(1).map(|first| format!(", and faults where {} any more", first.message)).collect()
}

fn is_rolled_back(slot: &Slot) -> bool {
    slot.rollback.as_ref().is_some_and(|rollback| rollback.target.is_some())
}

/// What `status.previous` is to be. A version that was rolled back never becomes it.
pub(crate) fn previous<'a>(old: &'a ModuleStatus, slot: &Slot) -> Option<&'a VersionStatus> {
    let is_replaced = |old: &&VersionStatus| {
        !is_rolled_back(slot)
            && slot.active.as_ref().is_some_and(|new| new.revision() != old.revision)
    };
    old.active.as_ref().filter(is_replaced).or(old.previous.as_ref())
}

/// The status that follows `old`, apart from its tags and its rollback.
pub(crate) fn next(old: &ModuleStatus, slot: &Slot, errors: &SyncErrors) -> ModuleStatus {
    let (reason, message) = readiness(slot, errors);
    let serving = match (&slot.active, &slot.progress) {
        (None, _) => ("NotLoaded", "no version is loaded"),
        (Some(_), Progress::Current) if is_rolled_back(slot) => {
            ("Previous", "the previous version is serving")
        }
        (Some(_), Progress::Current) => ("Current", "the version in the spec is serving"),
        (Some(_), _) => ("LastGood", "the last good version is serving"),
    };
    let archived = slot.active.as_ref().map(|_| match &errors.archive {
        None => ("Stored", "the version that is serving is stored in the cluster".into()),
        Some(ArchiveError::Lost(blob)) => ("PreviousLost", format!("the previous version cannot be rolled back to: its Blob `{blob}` is missing or damaged")),
        Some(ArchiveError::Failed(error)) => ("StoreFailed", format!("cannot store the module: {error}")),
    });
    let pair = scores::pair(slot);
    let shadowing = slot.candidate_progress.as_ref().map(|progress| match (progress, pair) {
        (Progress::Failed(problem), _) => (problem.reason, problem.message.as_str()),
        (Progress::Current, Some(_)) => ("Running", "the candidate runs in shadow"),
        (Progress::Current, None) => {
            ("NothingToCompare", "no version of the candidate's kind is serving")
        }
        _ => ("Loading", "the candidate is loading"),
    });
    let serving_message = format!("{}{}", serving.1, revoked(slot));
    let new = |type_, state| conditions::new(old.condition(type_), slot.generation, type_, state);
    let conditions = [
        Some(new("Ready", (reason == "Active", reason, &message))),
        Some(new("Serving", (slot.active.is_some(), serving.0, &serving_message))),
        archived
            .as_ref()
            .map(|(reason, text)| new("Archived", (*reason == "Stored", reason, text))),
        shadowing.map(|(reason, text)| new("Shadowing", (reason == "Running", reason, text))),
    ];

    // A leader that could not restore the last good version must not forget where it is kept.
    let active = slot
        .active
        .as_deref()
        .map(|version| VersionStatus { mode: slot.mode(), ..describe(version) })
        .or_else(|| old.active.clone());
    let score = |revisions: String| {
        old.shadow
            .clone()
            .filter(|it| it.revisions == revisions)
            .unwrap_or(Score { revisions, ..Score::default() })
    };
    ModuleStatus {
        observed_generation: slot.generation,
        previous: previous(old, slot).cloned(),
        active,
        candidate: slot
            .candidate
            .as_deref()
            .map(|version| VersionStatus { archive: None, ..describe(version) }),
        shadow: pair.map(scores::revisions).map(score),
        conditions: conditions.into_iter().flatten().collect(),
        ..old.clone()
    }
}

fn describe(version: &Version) -> VersionStatus {
    let record = version.provenance.record.as_ref();
    let pinned = record.and_then(|record| {
        let reference: plimsoll_registry::Reference =
            record.spec.source.oci.as_ref()?.parse().ok()?;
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
