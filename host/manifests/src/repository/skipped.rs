//! What was not checked, and why.

use serde::Serialize;

/// A file, a folder, a document or some fields that were not checked.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Skipped {
    /// The file or folder.
    pub file: String,
    /// The line, if only a part of the file was skipped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// Why.
    pub reason: Reason,
    /// More about the reason, such as the fields.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

/// Why something was not checked. Those that may hide an object from the check come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Reason {
    /// A kustomization that could not be built here.
    NotBuilt,
    /// A kustomization's entry that is on the network.
    RemoteBase,
    /// A kustomization's entry that needs a plugin, a function or Helm.
    Plugin,
    /// A kustomization's entry for a file that an earlier step has to make.
    GeneratedFile,
    /// A template of a Helm chart.
    ChartTemplate,
    /// The chart that a Flux HelmRelease installs.
    HelmRelease,
    /// What Flux or Argo CD deploys from a place that is not among the checked manifests.
    GitopsSource,
    /// A template of another tool.
    Template,
    /// A path that a pattern leaves out.
    Excluded,
    /// An object that no build keeps.
    RemovedByBuild,
    /// A part of an object, which no build applies.
    Patch,
    /// A document whose type or name SOPS has encrypted.
    Encrypted,
    /// The fields of an object that hold placeholders.
    PlaceholderFields,
    /// The fields of an object that SOPS has encrypted.
    EncryptedFields,
    /// A component that nothing uses, or an empty kustomization.
    UnusedKustomization,
    /// The configuration or the data of a generator or a transformer.
    KustomizeInput,
    /// A chart's `Chart.yaml` or values.
    ChartFile,
    /// Another tool's configuration, which looks like a manifest.
    ToolConfiguration,
    /// What an end-to-end test expects to find in a cluster.
    Assertion,
    /// A file that does not parse, and lacks the keys of a manifest.
    Unreadable,
    /// A file that holds other data.
    NoManifest,
    /// A file in which a node module finds nothing to check.
    NoNodeConfiguration,
}

impl Reason {
    /// What to call one of these, and several.
    pub fn nouns(self) -> [&'static str; 2] {
        match self {
            Self::NotBuilt => ["unbuilt kustomization", "unbuilt kustomizations"],
            Self::RemoteBase => ["remote base", "remote bases"],
            Self::Plugin => ["kustomize plugin", "kustomize plugins"],
            Self::GeneratedFile => ["file that is not generated yet", "files not generated yet"],
            Self::ChartTemplate => ["chart template", "chart templates"],
            Self::HelmRelease => ["HelmRelease's chart", "HelmReleases' charts"],
            Self::GitopsSource => {
                ["other source of Flux or Argo CD", "other sources of Flux or Argo CD"]
            }
            Self::Assertion => ["test assertion", "test assertions"],
            Self::Template => ["template", "templates"],
            Self::Excluded => ["excluded path", "excluded paths"],
            Self::RemovedByBuild => ["object that no build keeps", "objects that no build keeps"],
            Self::Patch => ["unapplied patch", "unapplied patches"],
            Self::Encrypted => ["encrypted document", "encrypted documents"],
            Self::PlaceholderFields => ["object's placeholders", "objects' placeholders"],
            Self::EncryptedFields => ["object's encrypted values", "objects' encrypted values"],
            Self::UnusedKustomization => ["unused kustomization", "unused kustomizations"],
            Self::KustomizeInput => ["kustomize input", "kustomize inputs"],
            Self::ChartFile => ["chart or values file", "chart or values files"],
            Self::ToolConfiguration => {
                ["configuration of another tool", "configurations of other tools"]
            }
            Self::Unreadable => {
                ["unparsable file with no manifest", "unparsable files with no manifest"]
            }
            Self::NoManifest => ["file with no manifest", "files with no manifest"],
            Self::NoNodeConfiguration => {
                ["file with no node configuration", "files with no node configuration"]
            }
        }
    }
}

impl Skipped {
    /// A whole file or folder.
    pub fn new(file: &str, reason: Reason) -> Self {
        Self { file: file.into(), line: None, reason, detail: None }
    }

    /// Narrows it to what starts at `line`.
    #[must_use]
    pub fn at(self, line: u32) -> Self {
        Self { line: Some(line), ..self }
    }

    /// Adds a detail.
    #[must_use]
    pub fn because(self, detail: impl Into<String>) -> Self {
        Self { detail: Some(detail.into()), ..self }
    }
}
