//! The entries of a rule file that describe the variables of legacy environment files.

use serde::Deserialize;
use serde_json::Value;

use super::Rules;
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
    /// The flags that the node drops from a protobuf configuration, along with their fields.
    pub(crate) omits: Option<String>,
    /// Whether `meaning` gets the text after decoding it.
    pub(crate) base64: bool,
    /// What is compared in place of the text. A `value` that is a map has this form already.
    pub(crate) meaning: Option<String>,
    /// A warning that says which part of the variable does not follow from a configuration.
    pub(crate) uncompared: Option<String>,
    /// A difference is only a warning, unless the environment lacks what the configuration has.
    pub(crate) exempt: bool,
    /// No configuration sets it any longer, so it is compared only where an environment does.
    pub(crate) legacy: bool,
    pub(crate) ignored: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Content {
    Version,
    Flags,
    Labels,
    /// A KubeletConfiguration, in base64.
    Config,
    /// `NAME=VALUE` lines in any order, in base64.
    Lines,
    /// A list, with one variable for each item: the entry's name and the item's index.
    Numbered,
    /// A map of more variables, which the node keeps in a file with the entry's name.
    Variables,
}

impl Rules {
    /// The entry that describes the variable `name`.
    pub(crate) fn variable(&self, name: &str) -> Option<&Variable> {
        let numbered = || self.environment.get(name.trim_end_matches(|c: char| c.is_ascii_digit()));
        self.environment
            .get(name)
            .or_else(|| numbered().filter(|it| it.holds == Some(Content::Numbered)))
    }

    /// The names of the entries that hold `what`.
    pub(crate) fn holders(&self, what: Content) -> impl Iterator<Item = &String> {
        self.environment.iter().filter(move |(_, it)| it.holds == Some(what)).map(|(name, _)| name)
    }

    /// Whether an environment is a whole provisioning command, rather than an excerpt or some
    /// other program's file. Older commands lack the newer variables, so half of them is enough.
    pub(crate) fn is_whole_command(&self, environment: &Value) -> bool {
        let current = || self.environment.iter().filter(|(_, it)| !it.legacy && !it.ignored);
        let assigned = current().filter(|(name, _)| environment.get(name).is_some());
        assigned.count() * 2 > current().count()
    }
}
