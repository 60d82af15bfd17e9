//! The `render` world.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Diagnostic, facts::Want};

/// What `load` returns.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Description {
    /// The kinds of fact that the module may ask for.
    pub facts: Vec<Want>,
    /// Warnings about source that loads but is probably a mistake.
    pub warnings: Vec<Diagnostic>,
}

/// What `render` is given.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Request {
    /// The values, merged and checked against the schema.
    pub values: Value,
    /// The namespace to render for.
    pub namespace: String,
    /// The module's own name and version.
    pub module: Identity,
    /// The Site, or other object, to render for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub site: Option<Value>,
    /// What is known of the cluster to render for.
    pub cluster: Cluster,
}

/// The cluster's details that the host supplies without a fact query.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Cluster {
    /// The API server's URL from outside the cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub api_server_endpoint: Option<String>,
}

/// A module's name and version, from `module.yaml`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Identity {
    /// The module's `name`.
    pub name: String,
    /// The module's `version`.
    pub version: String,
}

/// What `render` answers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    /// The rendered objects. Each has an `apiVersion`, a `kind` and a `metadata.name`.
    pub objects: Vec<Value>,
    /// Warnings about output that is valid but is probably a mistake.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Diagnostic>,
}
