//! What a Module says about its staged rollout.

use std::sync::Arc;

use kube::api::DynamicObject;
use plimsoll_engine::site::RolloutSpec;
use plimsoll_runtime::{Grants, Kind};
use serde::Deserialize;

use super::version::Version;
use crate::shared::{
    module_status::{ModuleStatus, VersionStatus},
    rollout_status::RolloutStatus,
};

/// A version, or why it cannot be loaded.
pub(crate) type Restored = Result<Arc<Version>, String>;

/// What a Module that has `spec.rollout` says about its rollout.
#[derive(Clone, PartialEq)]
pub(crate) struct Staging {
    /// `None` if it is invalid. The rollout then stands still.
    pub(crate) spec: Option<RolloutSpec>,
    /// `None` unless a rollout is unfinished.
    pub(crate) status: Option<RolloutStatus>,
    /// The revision in `status.active`. A later one reaches no Site until the status has it.
    pub(super) recorded: Option<String>,
    /// The spec's grants, which restrict the earlier versions too.
    pub(super) grants: Grants,
}

impl Staging {
    pub(crate) fn of(module: &DynamicObject) -> Option<Self> {
        let spec = &module.data["spec"];
        let rollout = spec.get("rollout").filter(|it| !it.is_null())?;
        let active = ModuleStatus::of(module).active;
        Some(Self {
            spec: RolloutSpec::deserialize(rollout).ok().filter(|it| it.check().is_ok()),
            status: RolloutStatus::of(module).filter(RolloutStatus::is_unfinished),
            recorded: active.filter(|it| it.kind == Kind::Render.as_str()).map(|it| it.revision),
            grants: Grants::deserialize(&spec["grants"]).unwrap_or_default(),
        })
    }

    pub(super) fn earlier(&self) -> impl Iterator<Item = &VersionStatus> {
        self.status.iter().flat_map(RolloutStatus::earlier)
    }
}
