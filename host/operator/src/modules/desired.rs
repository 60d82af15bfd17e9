//! The desired state of a Module, from its spec and its rollback annotation.

use std::sync::Arc;

use kube::api::DynamicObject;
use plimsoll_engine::{
    json::{self, UNREADABLE},
    site::FullModuleSpec,
};
use plimsoll_runtime::{Candidate, Grants, Mode};
use serde::Deserialize;
use serde_json::Value;

use super::rollback;
use crate::shared::{
    module_status::{ModuleStatus, RollbackStatus},
    registry::{LoadProblem, LoadState, ModuleEntry, Staging},
};

#[derive(Clone)]
pub(super) struct DesiredModule {
    object: Arc<DynamicObject>,
    pub(super) status: ModuleStatus,
    pub(super) rollback: Option<RollbackStatus>,
}

impl DesiredModule {
    pub(super) fn of(object: &Arc<DynamicObject>) -> Self {
        let status = ModuleStatus::of(object);
        Self { rollback: rollback::in_force(object, &status), status, object: object.clone() }
    }

    pub(super) fn is_same(&self, other: &Self) -> bool {
        self.object.metadata.generation == other.object.metadata.generation
            && self.status.resolved == other.status.resolved
            && self.rollback == other.rollback
    }

    /// Whether the two differ at most in their candidates.
    pub(super) fn has_same_active_version(&self, other: &Self) -> bool {
        let digest = |desired: &Self| {
            desired.status.resolved.get(json::text(&desired.field("source")["oci"])).cloned()
        };
        self.without_candidate() == other.without_candidate()
            && digest(self) == digest(other)
            && self.rollback == other.rollback
    }

    /// Copies the fields that are valid even when the rest of the spec is unreadable.
    pub(super) fn copy_to(&self, entry: &mut ModuleEntry) {
        entry.generation = self.object.metadata.generation;
        entry.requested_mode = self.mode();
        entry.granted_signers = self.grants().signers;
        entry.rollback.clone_from(&self.rollback);
        entry.resolved.clear();
        entry.candidate_state = (!self.field("candidate").is_null()).then_some(LoadState::Loading);
    }

    /// Copies what Sites must obey before the spec has loaded. Returns whether any of it changed.
    pub(super) fn announce(&self, entry: &mut ModuleEntry) -> bool {
        let (generation, staging) = (self.object.metadata.generation, Staging::of(&self.object));
        if entry.latest_generation == generation && entry.staging == staging {
            return false;
        }
        let depends_on = Vec::deserialize(&self.field("component")["dependsOn"]);
        (entry.latest_generation, entry.depends_on) = (generation, depends_on.unwrap_or_default());
        entry.set_staging(staging);
        true
    }

    /// The spec's grants, which restrict whichever version is serving.
    pub(super) fn grants(&self) -> Grants {
        Grants::deserialize(self.field("grants")).unwrap_or_default()
    }

    fn field(&self, name: &str) -> &Value {
        &self.object.data["spec"][name]
    }

    fn without_candidate(&self) -> Value {
        let mut spec = self.object.data["spec"].clone();
        json::remove(&mut spec, "candidate");
        spec
    }

    fn mode(&self) -> Mode {
        let monitors = self.rollback.as_ref().is_some_and(RollbackStatus::monitors);
        let mode = Mode::deserialize(self.field("mode")).unwrap_or_default();
        if monitors { Mode::Monitor } else { mode }
    }

    /// The spec without its candidate, so that an unreadable candidate cannot invalidate it.
    pub(super) fn spec(&self) -> Result<FullModuleSpec, LoadProblem> {
        let spec = FullModuleSpec::deserialize(self.without_candidate());
        let mut spec = spec.map_err(|_| self.unreadable("settings"))?;
        spec.module.mode = self.mode();
        Ok(spec)
    }

    /// The spec once its candidate is promoted, if it has one.
    pub(super) fn candidate(&self) -> Result<Option<FullModuleSpec>, LoadProblem> {
        let Ok(mut spec) = self.spec() else { return Ok(None) };
        let candidate = Option::<Candidate>::deserialize(self.field("candidate"));
        spec.module.candidate = candidate.map_err(|_| self.unreadable("candidate"))?;
        let Some(promoted) = spec.module.promoted() else { return Ok(None) };
        spec.module = promoted;
        Ok(Some(spec))
    }

    /// Omits the parser's message, which could quote the settings. `field` may nest to any depth.
    fn unreadable(&self, field: &str) -> LoadProblem {
        let message = match self.field(field) == UNREADABLE {
            true => format!("`spec.{field}` nests too deeply; keep it within 120 levels"),
            false => "this version of Plimsoll cannot read the spec".into(),
        };
        LoadProblem { reason: "InvalidSpec", message }
    }
}
