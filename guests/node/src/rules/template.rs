//! The entries of a rule file that describe bootstrap data: templates and clouds.

use std::collections::BTreeMap;

use serde::Deserialize;

/// The files to write and the commands to run on a node.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a map")]
pub(crate) struct Template {
    pub(crate) name: String,
    pub(crate) when: Option<String>,
    pub(crate) files: Vec<TemplateFile>,
    /// The file that the node checks against the module.
    pub(crate) checked: String,
    pub(crate) commands: Vec<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a map")]
pub(crate) struct TemplateFile {
    pub(crate) path: String,
    pub(crate) content: String,
    pub(crate) when: Option<String>,
    pub(crate) permissions: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a map")]
pub(crate) struct Cloud {
    /// The cloud's name for the bootstrap data.
    pub(crate) name: String,
    pub(crate) limit: usize,
    /// Whether the cloud's errors count base64 characters. If so, ours give that count too.
    #[serde(default)]
    pub(crate) base64: bool,
    #[serde(default)]
    pub(crate) binary: bool,
    pub(crate) fallback: Option<Fallback>,
    /// The keys that cloud-init has under `ds.meta_data` there.
    pub(crate) metadata: Option<Vec<String>>,
    /// For each of cloud-init's values, the variables of Afterburn that may hold it.
    #[serde(default)]
    pub(crate) afterburn: BTreeMap<String, Vec<String>>,
}

/// A second channel through which a cloud can deliver data that exceeds its limit.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a map")]
pub(crate) struct Fallback {
    pub(crate) name: String,
    pub(crate) limit: usize,
}
