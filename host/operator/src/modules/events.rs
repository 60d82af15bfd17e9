//! The Events that tell of a change in a Module's status.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;

use crate::shared::{events::Event, module_status::ModuleStatus};

/// What is news in `new`.
pub(crate) fn between(old: &ModuleStatus, new: &ModuleStatus) -> Vec<Event> {
    let revision = |status: &ModuleStatus| status.active.as_ref().map(|it| it.revision.clone());
    let event = |condition: &Condition| {
        let before = old.condition(&condition.type_);
        let is_same = before
            .is_some_and(|it| (&it.reason, &it.message) == (&condition.reason, &condition.message));
        let holds = condition.status == "True";
        let (action, has_changed) = match condition.type_.as_str() {
            // A file can change while the spec and the condition stay the same.
            "Ready" => ("Load", !is_same || (holds && revision(old) != revision(new))),
            "Shadowing" => ("Shadow", !is_same),
            // That it is stored is news only after a failure.
            "Archived" => ("Archive", !is_same && (!holds || before.is_some())),
            _ => return None,
        };
        let note = match new.active.as_ref().filter(|_| condition.reason == "Active") {
            Some(active) => format!("version {} ({}) is serving", active.version, active.digest),
            None => condition.message.clone(),
        };
        let (reason, action) = (condition.reason.clone(), action.into());
        (has_changed && !ModuleStatus::TRANSIENT_REASONS.contains(&reason.as_str()))
            .then_some(Event { is_warning: !holds, reason, action, note })
    };
    new.conditions.iter().filter_map(event).collect()
}
