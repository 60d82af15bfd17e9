//! The entries of a rule file that describe the variables of legacy environment files.

use serde::Deserialize;

use crate::path::Path;

/// A variable of a legacy environment file.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase", expecting = "a map")]
pub(crate) struct Variable {
    pub(crate) field: Option<Path>,
    pub(crate) value: Option<String>,
    pub(crate) default: Option<String>,
    pub(crate) holds: Option<Content>,
    /// The variable that says whether the kubelet reads the file that this one holds.
    pub(crate) enabled_by: Option<String>,
    /// Report it as a difference only if the configuration has it and the environment does not.
    pub(crate) exempt: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Content {
    Version,
    Flags,
    Labels,
    /// A KubeletConfiguration, in base64.
    Config,
    /// Lines in any order, in base64.
    Lines,
}
