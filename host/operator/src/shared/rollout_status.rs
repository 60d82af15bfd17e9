//! A Module's `status.rollout`: the only record of which Site runs which version.
//!
//! The Module controller begins a rollout, in the same write that changes `status.active`. The Site
//! controller advances it. Both write conditionally, and Sites follow only what has been written.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use kube::api::DynamicObject;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::module_status::VersionStatus;

/// How far a new version has spread over the Sites.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct RolloutStatus {
    /// Where the rollout stands.
    pub phase: RolloutPhase,
    /// What it is waiting for, or why it failed.
    pub message: String,
    /// The last version that was rolled out completely. Sites run it until their wave.
    pub from: VersionStatus,
    /// The new version.
    pub to: VersionStatus,
    /// The current wave, counted from 1. It is 0 before the first.
    pub wave: usize,
    /// The number of waves.
    pub waves: usize,
    /// The number of Sites that enable the component.
    pub sites: usize,
    /// The Sites that have been given the new version, until all have.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub updated: Vec<String>,
    /// The updated Sites that were unhealthy before, and so are not waited for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub excused: Vec<String>,
    /// The versions of unfinished earlier rollouts that some Sites still run, oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub superseded: Vec<SupersededVersion>,
    /// When the wave's timeout began. It is unset while the wave is paused or waits for a dependency.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waiting_since: Option<MicroTime>,
    /// Since when the updated Sites have all been healthy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub healthy_since: Option<MicroTime>,
    /// Whether the wave has been healthy, and then stopped being so.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub relapsed: bool,
    /// A hash of `spec.rollout`. When that changes, an unfinished rollout returns to its first wave.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub spec_hash: String,
}

/// Where a rollout stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum RolloutPhase {
    /// A wave is under way.
    #[default]
    Progressing,
    /// A wave has failed, and every Site keeps its version.
    Halted,
    /// A wave has failed, and every Site returns to the old version.
    RolledBack,
    /// Every Site has the new version.
    Complete,
}

/// A version whose rollout was overtaken by the next.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct SupersededVersion {
    /// The version.
    pub version: VersionStatus,
    /// The Sites that run it until their wave.
    pub sites: Vec<String>,
}

impl RolloutStatus {
    /// The reason of a Module's `Ready` condition while a rollout is progressing.
    pub const PROGRESSING_REASON: &str = "RollingOut";

    /// The latest rollout of `module`, if it has had one.
    pub fn of(module: &DynamicObject) -> Option<Self> {
        Option::deserialize(&module.data["status"]["rollout"]).ok()?
    }

    /// Whether some Sites may still run another version than the new one.
    pub fn is_unfinished(&self) -> bool {
        self.phase != RolloutPhase::Complete
    }

    /// The versions besides the new one that Sites may be running, oldest first.
    pub(crate) fn earlier(&self) -> impl Iterator<Item = &VersionStatus> {
        let all = [&self.from].into_iter().chain(self.superseded.iter().map(|it| &it.version));
        all.filter(|_| self.is_unfinished())
    }
}
