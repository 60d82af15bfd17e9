//! The annotation that overrides a spec until it names another version. GitOps leaves it alone.

use kube::{ResourceExt, api::DynamicObject};
use plimsoll_runtime::Digest;
use serde_json::json;

use crate::shared::module_status::{ModuleStatus, RollbackStatus, VersionStatus};

/// On a Module: `previous`, the digest of the previous version, or `monitor`.
pub const ANNOTATION: &str = "plimsoll.dev/rollback";

/// Stands for the version that a spec names. A candidate, a grant, a limit, the mode and the
/// pull secret are left out: editing one must not bring back what was rolled back.
fn subject(module: &DynamicObject) -> String {
    let (source, settings) = (&module.data["spec"]["source"], &module.data["spec"]["settings"]);
    let settings = settings
        .as_object()
        .map_or(settings, |map| if map.is_empty() { &serde_json::Value::Null } else { settings });
    let parts = json!([source["builtin"], source["file"], source["oci"], settings]);
    Digest::of(parts.to_string().as_bytes()).hex().chars().take(12).collect()
}

/// What `status.rollback` is to be. Every replica comes to the same, without waiting for the leader.
pub(crate) fn record(module: &DynamicObject, status: &ModuleStatus) -> Option<RollbackStatus> {
    let (to, generation) = (module.annotations().get(ANNOTATION)?, module.metadata.generation?);
    if let Some(known) = status.rollback.as_ref().filter(|known| known.to == *to) {
        // An earlier version of Plimsoll recorded only the generation.
        let earlier = || (known.generation == generation).then(|| subject(module));
        return Some(RollbackStatus {
            overrides: known.overrides.clone().or_else(earlier),
            ..known.clone()
        });
    }
    let is_named = |version: &&VersionStatus| {
        let manifest = version.oci.as_deref().and_then(|oci| oci.split_once('@'));
        to == "previous"
            || version.digest == *to
            || manifest.is_some_and(|(_, digest)| digest == to)
    };
    let mut known = status.rollback_target(module).into_iter().chain(&status.previous);
    let (target, overrides) = (known.find(is_named).cloned(), Some(subject(module)));
    Some(RollbackStatus { to: to.clone(), generation, overrides, target })
}

/// The rollback that holds now.
pub(crate) fn in_force(module: &DynamicObject, status: &ModuleStatus) -> Option<RollbackStatus> {
    record(module, status).filter(|rollback| rollback.overrides == Some(subject(module)))
}

impl ModuleStatus {
    /// The version before the one that the spec of `module` names. While that one has not come
    /// to serve, it is the active version.
    pub fn rollback_target(&self, module: &DynamicObject) -> Option<&VersionStatus> {
        let is_behind = self.observed_generation != module.metadata.generation
            || self.condition("Serving").is_some_and(|it| it.reason != "Current");
        if is_behind { self.active.as_ref() } else { self.previous.as_ref() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rollback_that_was_recorded_by_generation_holds_until_the_source_changes() {
        let mut module: DynamicObject = serde_json::from_value(json!({
            "metadata": {"generation": 2, "annotations": {ANNOTATION: "monitor"}},
            "spec": {"source": {"file": "a"}},
            "status": {"rollback": {"to": "monitor", "generation": 2}},
        }))
        .unwrap();
        let holds = |module: &DynamicObject| in_force(module, &ModuleStatus::of(module));
        module.data["status"]["rollback"] = json!(holds(&module).unwrap());
        module.metadata.generation = Some(3);
        module.data["spec"] = json!({"source": {"file": "a"}, "settings": {}, "candidate": {}});
        assert!(holds(&module).is_some());
        module.data["spec"]["source"]["file"] = "b".into();
        assert!(holds(&module).is_none());
    }
}
