//! The `spec` of a `Module` resource, which means the same offline as in a cluster.

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Grants, Limits, settings::Settings};

/// The configuration that a module is loaded with.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Setup {
    /// Merged over the module's `values.yaml`.
    pub settings: Settings,
    /// The module's permissions.
    pub grants: Grants,
    /// The resource limits of one call.
    pub limits: Limits,
}

/// A module and its configuration.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ModuleSpec {
    /// Where the module comes from.
    pub source: ModuleSource,
    /// Merged over the module's `values.yaml`; `null` removes a key.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    #[schemars(schema_with = "any_object")]
    pub settings: Map<String, Value>,
    /// The module's permissions.
    #[serde(default)]
    pub grants: Grants,
    /// The resource limits of one call.
    #[serde(default)]
    pub limits: Limits,
    /// Whether the module's decisions take effect.
    #[serde(default)]
    pub mode: Mode,
    /// A new version that runs in shadow: its answers are compared, but have no effect.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub candidate: Option<Candidate>,
}

/// The next version of a module. Each field that is given replaces that of the spec, whole.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Candidate {
    /// Where the candidate comes from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<ModuleSource>,
    /// The candidate's settings.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "any_object")]
    pub settings: Option<Map<String, Value>>,
    /// The module's permissions.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grants: Option<Grants>,
    /// The resource limits of one call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limits: Option<Limits>,
}

/// Where a module comes from. Exactly one of `builtin`, `file` and `oci` is set.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ModuleSource {
    /// The name of a module inside the binary, such as `pod-security`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub builtin: Option<String>,
    /// The path of a `.wasm` module, a policy file or a source folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// A module in a registry: `oci://HOST/PATH:TAG` or `oci://HOST/PATH@sha256:HEX`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub oci: Option<String>,
    /// For `oci`: a `kubernetes.io/dockerconfigjson` Secret in the operator's namespace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pull_secret: Option<String>,
}

/// Whether a module's decisions take effect.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// Decisions take effect.
    #[default]
    Enforce,
    /// Decisions are only reported.
    Monitor,
}

impl ModuleSource {
    /// The error message for a source that sets none or several of these fields.
    pub const RULE: &str = "give exactly one of `builtin`, `file` and `oci`";
}

impl ModuleSpec {
    /// The spec once its candidate is promoted, if it has one.
    pub fn promoted(&self) -> Option<Self> {
        let Candidate { source, settings, grants, limits } = self.candidate.clone()?;
        Some(Self {
            source: source.unwrap_or_else(|| self.source.clone()),
            settings: settings.unwrap_or_else(|| self.settings.clone()),
            grants: grants.unwrap_or_else(|| self.grants.clone()),
            limits: limits.unwrap_or(self.limits),
            mode: self.mode,
            candidate: None,
        })
    }

    /// The part of the spec that [`crate::Runtime::load`] takes.
    pub fn setup(&self) -> Setup {
        Setup { settings: self.settings.clone(), grants: self.grants.clone(), limits: self.limits }
    }
}

/// The CustomResourceDefinition schema of an object with arbitrary fields, such as settings.
pub fn any_object(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}
