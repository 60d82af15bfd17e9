//! The rollback annotation, which overrides a spec until the spec names another version. It is
//! an annotation so that GitOps tools do not revert it.

use kube::{ResourceExt, api::DynamicObject};
use plimsoll_engine::site::sha256;
use serde_json::json;

use crate::shared::{
    module_status::{ModuleStatus, RollbackStatus, VersionStatus},
    rollout_status::RolloutStatus,
};

/// On a Module: `previous`, the digest of the previous version, or `monitor`.
pub const ANNOTATION: &str = "plimsoll.dev/rollback";

/// Identifies the version that a spec names. The candidate, grants, limits, mode and pull secret
/// are left out, so that editing them does not end a rollback.
fn spec_hash(module: &DynamicObject) -> String {
    let (source, settings) = (&module.data["spec"]["source"], &module.data["spec"]["settings"]);
    let settings = (*settings != json!({})).then_some(settings);
    let parts = json!([source["builtin"], source["file"], source["oci"], settings]);
    sha256(parts.to_string())[..12].into()
}

/// The next `status.rollback`. Every replica computes the same, without waiting for the leader.
pub(crate) fn requested(module: &DynamicObject, status: &ModuleStatus) -> Option<RollbackStatus> {
    let (to, generation) = (module.annotations().get(ANNOTATION)?, module.metadata.generation?);
    if let Some(known) = status.rollback.as_ref().filter(|known| known.to == *to) {
        // An earlier version of Plimsoll recorded only the generation.
        let earlier = || (known.generation == generation).then(|| spec_hash(module));
        let overrides = known.overrides.clone().or_else(earlier);
        return Some(RollbackStatus { overrides, ..known.clone() });
    }
    let is_named = |version: &&VersionStatus| {
        let manifest = version.oci.as_deref().and_then(|oci| Some(oci.split_once('@')?.1));
        to == "previous" || version.digest == *to || manifest == Some(to)
    };
    let mut known = status.rollback_target(module).into_iter().chain(&status.previous);
    let (target, overrides) = (known.find(is_named).cloned(), Some(spec_hash(module)));
    Some(RollbackStatus { to: to.clone(), generation, overrides, target })
}

/// The requested rollback, unless the spec has since named another version.
pub(crate) fn in_force(module: &DynamicObject, status: &ModuleStatus) -> Option<RollbackStatus> {
    requested(module, status).filter(|rollback| rollback.overrides == Some(spec_hash(module)))
}

impl ModuleStatus {
    /// The version that a rollback of `module` returns to: the previous one, or the active one
    /// while the version in the spec is not serving yet. During a staged rollout it is always the
    /// previous one, which is the last that reached every Site.
    pub fn rollback_target(&self, module: &DynamicObject) -> Option<&VersionStatus> {
        let is_selected_by = self.observed_generation != module.metadata.generation
            || self.condition("Serving").is_some_and(|it| it.reason != "Current");
        let is_rolling_out = RolloutStatus::of(module).is_some_and(|it| it.is_unfinished());
        if is_selected_by && !is_rolling_out {
            self.active.as_ref()
        } else {
            self.previous.as_ref()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rollback_recorded_by_generation_lasts_until_the_source_changes() {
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
