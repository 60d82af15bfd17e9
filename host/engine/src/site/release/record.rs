//! What the operator keeps about a chart's release, in a Secret of its own.

use std::collections::{BTreeMap, BTreeSet};

use base64::{Engine, engine::general_purpose::STANDARD};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::hooks::Hook;
use crate::site::DesiredObject;

const FORMAT: u32 = 1;
/// How many versions of a chart are remembered, to tell a rollback from an upgrade.
const MAX_SOURCES: usize = 20;

/// What brings a release to its present chart and values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum ReleaseAction {
    /// The release is new, or was never deployed completely.
    #[default]
    Install,
    /// Its chart or values have changed.
    Upgrade,
    /// It returns to an earlier version of its chart.
    Rollback,
    /// Helm has deployed this very chart with these values, so no hook runs.
    TakeOver,
    /// Its Site no longer enables it.
    Delete,
}

impl ReleaseAction {
    /// The hook events before and after the objects change, if the action has any.
    pub fn events(self) -> Option<[&'static str; 2]> {
        match self {
            Self::Install => Some(["pre-install", "post-install"]),
            Self::Upgrade => Some(["pre-upgrade", "post-upgrade"]),
            Self::Rollback => Some(["pre-rollback", "post-rollback"]),
            Self::Delete => Some(["pre-delete", "post-delete"]),
            Self::TakeOver => None,
        }
    }
}

/// The part of a release's state that rendering decides. It has no `Debug`, as it holds secrets.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ReleaseRecord {
    format: u32,
    /// `.Release.Name`.
    pub name: String,
    /// `.Release.Namespace`.
    pub namespace: String,
    /// `.Release.Revision`.
    pub revision: u32,
    /// What led to this revision.
    pub action: ReleaseAction,
    /// Tells this revision's hook objects from any that earlier ones left behind.
    pub run: String,
    /// Whether Helm's records of the release are to be deleted.
    pub retires_helm: bool,
    /// How long each hook may take.
    pub hook_timeout_seconds: u32,
    #[serde(skip)]
    pub(super) seed: String,
    #[serde(rename = "siteUID")]
    pub(super) site_uid: String,
    pub(super) unix_seconds: i64,
    /// A hash of the chart and the values.
    pub(super) inputs: String,
    /// Hashes of the chart's versions that led to this one, which is last.
    pub(super) sources: Vec<String>,
    /// The ids of the values that the latest render generated.
    pub(super) generated: BTreeSet<String>,
    /// By id, the values that were in the cluster before the chart generated them in this way.
    pub(super) kept: BTreeMap<String, String>,
    /// Helm's certificates and password hashes, by id. They hold only while nothing else changes.
    pub(super) kept_content: BTreeMap<String, String>,
    /// By workload and name, Pod annotations as they were rendered at the takeover, and as Helm had them.
    pub(super) kept_annotations: BTreeMap<String, BTreeMap<String, [String; 2]>>,
    /// These are stored because nothing is rendered for a Site that has disabled the component.
    pub(super) delete_hooks: Vec<Value>,
}

impl ReleaseRecord {
    /// The hooks that run when the release is deleted.
    pub fn delete_hooks(&self) -> Vec<Hook> {
        self.delete_hooks.iter().map(|it| Hook::new(DesiredObject::of(it))).collect()
    }

    /// Notes that the chart's version is now `source`. Returns whether it was so before another.
    pub(super) fn move_to(&mut self, source: String) -> bool {
        let earlier = self.sources.iter().position(|it| *it == source);
        let is_rollback = earlier.is_some_and(|at| at + 1 < self.sources.len());
        self.sources.truncate(earlier.unwrap_or(usize::MAX));
        self.sources.drain(..self.sources.len().saturating_sub(MAX_SOURCES - 1));
        self.sources.push(source);
        is_rollback
    }
}

/// How far the operator has got with a revision.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct ReleaseProgress {
    /// The events whose hooks have all succeeded.
    pub events: BTreeSet<String>,
    /// The Jobs and Pods of the current event that have succeeded.
    pub hooks: BTreeSet<String>,
    /// The hook that has failed.
    pub failed: Option<String>,
    /// How often a user has asked for a failed hook to run again.
    pub retries: u32,
    /// Whether what the previous revision had, and this one lacks, is gone.
    pub is_pruned: bool,
    /// Whether all objects were applied, and all hooks have succeeded.
    pub is_deployed: bool,
}

/// The content of a release's Secret.
#[derive(Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct StoredRelease {
    /// What the release is to be.
    pub record: ReleaseRecord,
    /// How far it has got.
    pub progress: ReleaseProgress,
    /// Why a hook has failed. It has a key of its own, which a user removes to try again.
    pub failure: Option<String>,
}

impl StoredRelease {
    /// A revision for which nothing has been done yet.
    pub fn new(record: ReleaseRecord) -> Self {
        Self { record, ..Self::default() }
    }

    /// Reads a Secret. The error completes a sentence that starts with its name, and quotes nothing.
    pub fn read(secret: &Value) -> Result<Self, String> {
        let entry = |key: &str| secret_text(secret, key);
        let damaged =
            |key: &str| format!("has a damaged `{key}`: restore it, or delete the Secret");
        let release: Option<Value> = entry("release").and_then(|it| serde_json::from_str(&it).ok());
        let release = release.ok_or_else(|| damaged("release"))?;
        if release["format"].as_u64() > Some(FORMAT.into()) {
            return Err("was written by a newer Plimsoll".into());
        }
        let mut record = ReleaseRecord::deserialize(release).map_err(|_| damaged("release"))?;
        record.format = 0;
        record.seed = entry("seed").filter(|it| !it.is_empty()).ok_or_else(|| damaged("seed"))?;
        let progress = entry("progress").and_then(|it| serde_json::from_str(&it).ok());
        let progress = progress.ok_or_else(|| damaged("progress"))?;
        Ok(Self { record, progress, failure: entry("failure") })
    }

    /// The Secret's `data`, in the form of a merge patch.
    pub fn data(&self) -> Value {
        let record = ReleaseRecord { format: FORMAT, ..self.record.clone() };
        json!({
            "seed": STANDARD.encode(&record.seed),
            "release": STANDARD.encode(json!(record).to_string()),
            "progress": STANDARD.encode(json!(self.progress).to_string()),
            "failure": self.failure.as_ref().map(|it| STANDARD.encode(it)),
        })
    }
}

/// The text under `key` in a Secret's `data`.
pub(super) fn secret_text(secret: &Value, key: &str) -> Option<String> {
    decode(secret["data"][key].as_str()?)
}

pub(super) fn decode(base64: &str) -> Option<String> {
    String::from_utf8(STANDARD.decode(base64).ok()?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_version_that_led_to_the_present_one_is_a_rollback() {
        let mut record = ReleaseRecord::default();
        let moves = ["1", "1", "2", "3", "1", "3", "2", "3"].map(|it| record.move_to(it.into()));
        assert_eq!(moves, [false, false, false, false, true, false, false, true]);
        (0..100).for_each(|it| assert!(!record.move_to(format!("v{it}"))));
        assert_eq!(record.sources.len(), MAX_SOURCES);
    }

    #[test]
    fn format_1_is_read_whole_and_a_later_one_is_refused() {
        let release = json!({
            "format": 1, "name": "db", "namespace": "shop", "revision": 3, "action": "rollback",
            "run": "0a1b2c3d4e", "retiresHelm": true, "hookTimeoutSeconds": 300, "siteUID": "u",
            "unixSeconds": 1_767_225_600, "inputs": "i", "sources": ["s"], "generated": ["a"],
            "kept": {"a": "old"}, "keptContent": {"b": "cert"}, "deleteHooks": [{"kind": "Job"}],
            "keptAnnotations": {"apps/Deployment/shop/db": {"checksum": ["ours", "helm's"]}},
        });
        let progress = json!({
            "events": ["pre-rollback"], "hooks": ["batch/Job/shop/a"], "failed": "batch/Job/shop/b",
            "retries": 2, "isPruned": true, "isDeployed": false,
        });
        let secret = |release: &Value| {
            let texts = ["s3cret", &release.to_string(), &progress.to_string(), "it failed"];
            let keys = ["seed", "release", "progress", "failure"].into_iter();
            json!({"data": Value::from_iter(keys.zip(texts.map(|it| STANDARD.encode(it))))})
        };
        let written = json!({"data": StoredRelease::read(&secret(&release)).unwrap().data()});
        let entry = |key| secret_text(&written, key).unwrap();
        assert_eq!([entry("seed"), entry("failure")], ["s3cret", "it failed"]);
        assert_eq!(entry("release").parse::<Value>().unwrap(), release);
        assert_eq!(entry("progress").parse::<Value>().unwrap(), progress);

        let refusal = |release| StoredRelease::read(&secret(&release)).err().unwrap();
        assert_eq!(refusal(json!({"format": 2, "name": []})), "was written by a newer Plimsoll");
        assert!(refusal(json!({"format": 1, "name": []})).starts_with("has a damaged `release`"));
    }
}
