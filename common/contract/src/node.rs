//! The `node` world.
//!
//! | Job | Inputs | Files of the answer |
//! |---|---|---|
//! | normalize | one | the input, normalized, in its own format |
//! | render | one, or none for a node that only joins | the data; then the fallback, if one was taken |
//! | diff | two, or one with `toVersion` | none |
//!
//! An answer that has refusals has no files.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Diagnostic, Position, facts::Want};

/// What `load` returns.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Description {
    /// The kinds of fact that the module may ask for.
    pub facts: Vec<Want>,
    /// Warnings about source that loads but is probably a mistake.
    pub warnings: Vec<Diagnostic>,
    /// The oldest Kubernetes release that the rules cover, such as `1.24`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub oldest_version: Option<String>,
    /// The newest Kubernetes release that the rules cover.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub newest_version: Option<String>,
}

/// What `configure` is to do with its inputs. Without `render` or `diff`, it normalizes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Request {
    /// The version to configure for, if not the one in the inputs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kubernetes_version: Option<String>,
    /// Normalize, then render the result in another format.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub render: Option<Render>,
    /// Compare the inputs instead of normalizing them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<Diff>,
}

/// More of a request. Its fields cross in the same JSON object as those of [`Request`].
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Options {
    /// The name of the [`Pool`] to render, where the input has several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pool: Option<String>,
    /// How to set up the machine: `users`, `diskSetup`, `mounts`, `ntp` and so on, as in the spec
    /// of Cluster API's KubeadmConfig.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub setup: Map<String, Value>,
    /// Taints that the node registers with, besides its own.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub taints: Vec<Value>,
    /// Join the control plane. The cluster's certificates must be among [`Render::files`].
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub control_plane: bool,
    /// Only list the inputs' pools, and the references to pools. An input that is not meant as a
    /// node's configuration has none, and is no error.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub list_pools: bool,
}

/// Leaves out `setup`, which can hold passwords.
impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Options").field("pool", &self.pool).finish_non_exhaustive()
    }
}

/// The JSON of a request.
#[derive(Serialize, Deserialize)]
#[doc(hidden)]
pub struct RequestJson {
    #[serde(flatten)]
    pub request: Request,
    #[serde(flatten)]
    pub options: Options,
}

/// The options of a render.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Render {
    /// `kubelet-flags`, `kubelet-config`, `kubeadm`, `cloud-init`, `ignition` or `boothook`,
    /// which wins over any other. With none, the module's settings decide.
    pub formats: Vec<String>,
    /// The cloud whose size limit the data must meet: `azure`, `aws` or `gcp`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cloud: Option<String>,
    /// Whether the caller can deliver a second file through the cloud's fallback channel.
    pub allow_fallback: bool,
    /// Do not gzip the data as a whole, for a consumer that takes only text. Files inside it are
    /// still compressed.
    pub text_only: bool,
    /// How the node finds and trusts its cluster. It replaces the input's own discovery.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub join: Option<Join>,
    /// The module with which the node checks its configuration before the kubelet starts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verify: Option<Verify>,
    /// More files to write on the node.
    pub files: Vec<ExtraFile>,
    /// Shell commands to run before the node is configured.
    pub pre_commands: Vec<String>,
    /// Shell commands to run afterwards.
    pub post_commands: Vec<String>,
}

/// Token discovery, as `kubeadm join` takes it.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Join {
    /// `HOST:PORT`.
    pub api_server_endpoint: String,
    /// A bootstrap token, `ID.SECRET`.
    pub token: String,
    /// Each is `sha256:` and the hash of a CA's public key, in hexadecimal.
    pub ca_cert_hashes: Vec<String>,
}

impl fmt::Debug for Join {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Join({})", self.api_server_endpoint)
    }
}

/// The module with which a node verifies its configuration.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Verify {
    /// Where the node finds it: `oci://REF`, a path there, or `builtin:NAME`.
    pub module: String,
    /// `sha256:HEX`. The node refuses any other module.
    pub digest: String,
}

/// A file for the node, in the shape that Cluster API's kubeadm provider gives one.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ExtraFile {
    /// The absolute path.
    pub path: String,
    /// Text, unless `encoding` says otherwise.
    pub content: String,
    /// `base64` or `gzip+base64`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub encoding: Option<String>,
    /// In octal; `0644` unless given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub permissions: Option<String>,
    /// `USER` or `USER:GROUP`; root unless given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    /// Add to the file instead of replacing it.
    pub append: bool,
}

impl fmt::Debug for ExtraFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ExtraFile({})", self.path)
    }
}

/// The options of a diff.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Diff {
    /// Compare the one input with what it would become at this version.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to_version: Option<String>,
}

/// An input or output file.
#[derive(Clone, PartialEq, Eq)]
pub struct File {
    /// The file's name in diagnostics.
    pub path: String,
    /// Its bytes.
    pub content: Vec<u8>,
}

impl fmt::Debug for File {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "File({}, {} bytes)", self.path, self.content.len())
    }
}

/// What `configure` answers.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Answer {
    /// What was done, and why.
    pub details: Details,
    /// The output files.
    pub files: Vec<File>,
}

/// An answer to a request that has [`Options`].
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Outcome {
    /// The answer itself.
    pub answer: Answer,
    /// The pools that the inputs configure.
    pub pools: Vec<Pool>,
    /// False for a module that ignores the options and lists no pools.
    pub knows_options: bool,
}

impl Outcome {
    /// The outcome from a guest that has read the options.
    pub fn new(answer: Answer, pools: Vec<Pool>) -> Self {
        Self { answer, pools, knows_options: true }
    }

    /// Splits the outcome into the two parts in which it crosses.
    #[doc(hidden)]
    pub fn into_parts(self) -> (DetailsJson, Vec<File>) {
        let pools = self.knows_options.then_some(self.pools);
        (DetailsJson { details: self.answer.details, pools }, self.answer.files)
    }

    #[doc(hidden)]
    pub fn from_parts(DetailsJson { details, pools }: DetailsJson, files: Vec<File>) -> Self {
        let knows_options = pools.is_some();
        Self { answer: Answer { details, files }, pools: pools.unwrap_or_default(), knows_options }
    }
}

/// The JSON of an answer.
#[derive(Serialize, Deserialize)]
#[doc(hidden)]
pub struct DetailsJson {
    #[serde(flatten)]
    details: Details,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pools: Option<Vec<Pool>>,
}

/// Nodes that share one configuration.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Pool {
    /// Its name, which is unique in its file.
    pub name: String,
    /// The kind of the document that configures it.
    pub kind: String,
    /// The Kubernetes version that its file gives it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// Where its configuration starts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub position: Option<Position>,
    /// The last line of its configuration.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_line: Option<u32>,
    /// The name by which other objects refer to its document.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub object_name: Option<String>,
    /// The namespace of its document.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// Whether this is an object, such as a MachineDeployment, that only gives the version of the
    /// document that `kind` and `object_name` identify. `name` is then that object's own.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_reference: bool,
}

/// The part of an answer that crosses as JSON. It never holds a secret.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Details {
    /// Why the configuration cannot be used.
    pub refusals: Vec<Diagnostic>,
    /// Warnings about configuration that is accepted but is probably a mistake.
    pub warnings: Vec<Diagnostic>,
    /// What normalizing changed, or what an upgrade would.
    pub changes: Vec<Change>,
    /// How two inputs differ, sorted by name.
    pub differences: Vec<Difference>,
    /// What `render` produced.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rendered: Option<Rendered>,
}

/// One edit to a configuration.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Change {
    /// The rule or table that caused the change.
    pub rule: String,
    /// What was done, such as "removed flag `--network-plugin`".
    pub action: String,
    /// The reason for the change.
    pub reason: String,
    /// The position in the input.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub position: Option<Position>,
}

/// One line, for logs and conditions.
impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(position) = &self.position {
            write!(f, "{position}: ")?;
        }
        write!(f, "{}: {} [{}]", self.action, self.reason, self.rule)
    }
}

/// A setting on which two inputs disagree.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Difference {
    /// The flag, field or variable.
    pub name: String,
    /// `only-in-first`, `only-in-second` or `differs`.
    pub kind: String,
    /// Its value in the first input, where that is known not to be secret.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first: Option<String>,
    /// Its value in the second input, on the same condition.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub second: Option<String>,
}

/// Describes the first file of a render.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Rendered {
    /// The format that was chosen.
    pub format: String,
    /// The size in bytes, before any base64 encoding that the cloud's API requires.
    pub size: u64,
    /// The cloud's limit on `size`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<u64>,
    /// Whether the data, or the files inside it, had to be compressed.
    pub compressed: bool,
    /// The cloud's fallback channel, if a second file must be delivered through it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fallback: Option<String>,
}
