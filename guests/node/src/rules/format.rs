//! The entries of a rule file, in format 1. `docs/reference/node-rules.md` describes each field.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::{path::Path, version::Release};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a map")]
pub(crate) struct Versions {
    pub(crate) oldest: Option<Release>,
    pub(crate) newest: Option<Release>,
}

/// The schema of a value.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase", expecting = "a map")]
pub(crate) struct Type {
    pub(crate) scalar: Scalar,
    pub(crate) fields: Option<BTreeMap<String, String>>,
    pub(crate) required: Vec<String>,
    /// Unknown fields are expected, so they get no warning.
    pub(crate) open: bool,
    /// Protobuf's JSON names, for the fields whose own name is not that.
    pub(crate) json_names: BTreeMap<String, String>,
    pub(crate) items: Option<String>,
    pub(crate) unique: bool,
    pub(crate) unordered: bool,
    pub(crate) keys: Option<String>,
    pub(crate) values: Option<String>,
    #[serde(rename = "enum")]
    pub(crate) choices: Vec<String>,
    /// Makes `enum` a protobuf enumeration, numbered from 0.
    pub(crate) prefix: Option<String>,
    pub(crate) min: Option<i64>,
    pub(crate) max: Option<i64>,
    pub(crate) check: Option<String>,
    pub(crate) expected: Option<String>,
    /// An empty string is an error, rather than an unset field.
    pub(crate) non_empty: bool,
    /// So is a null.
    pub(crate) non_null: bool,
    pub(crate) meaning: Option<String>,
    pub(crate) secret: bool,
}

impl Type {
    /// The name under which a rule file describes the flags of one of Go's types.
    pub(crate) fn name_for_go(of: &str) -> String {
        format!("flag.{of}")
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Scalar {
    #[default]
    String,
    Boolean,
    Integer,
    Number,
    Any,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase", expecting = "a map")]
pub(crate) struct Flag {
    pub(crate) field: Option<Path>,
    #[serde(rename = "type")]
    pub(crate) type_name: Option<String>,
    pub(crate) separator: Option<String>,
    /// An entry of a map may be a name alone.
    pub(crate) value_optional: bool,
    /// What to put between the values of a repeated flag, if not the comma of a list or a map.
    pub(crate) join_with: Option<String>,
    /// A repeat replaces the earlier value, though that is a list or a map.
    pub(crate) last_wins: bool,
    pub(crate) added: Option<Release>,
    pub(crate) removed: Option<Release>,
    pub(crate) advice: Option<String>,
    /// Whether any release's table has it. If not, there is no need to search them.
    #[serde(skip)]
    pub(crate) is_derived: bool,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a map")]
pub(crate) struct Gate {
    pub(crate) added: Option<Release>,
    pub(crate) locked: Option<Release>,
    pub(crate) to: Option<bool>,
    pub(crate) removed: Option<Release>,
}

/// The value of a kubelet's setting that neither its file nor a flag gives.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase", expecting = "a map")]
pub(crate) struct DefaultValue {
    pub(crate) value: Value,
    /// In the file, though not in a flag, a zero or an empty string stands for the default.
    pub(crate) zero_is_unset: bool,
}

/// A program of the control plane.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase", expecting = "a map")]
pub(crate) struct Program {
    /// The field of a ClusterConfiguration that holds its arguments.
    pub(crate) key: String,
    /// The types of the flags that take less than their type in Go allows.
    pub(crate) flags: BTreeMap<String, String>,
    /// The flags that list admission plugins.
    pub(crate) plugin_flags: Vec<String>,
}

/// Where a kind of document keeps its version, flags and kubelet settings.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase", expecting = "a map")]
pub(crate) struct Layout {
    pub(crate) api_versions: Vec<String>,
    pub(crate) kinds: Vec<String>,
    #[serde(rename = "type")]
    pub(crate) type_name: Option<String>,
    /// The first release whose kubeadm reads this API version.
    pub(crate) since: Option<Release>,
    pub(crate) protobuf: bool,
    /// The release from which its reader refuses a field that it does not know.
    pub(crate) strict_from: Option<Release>,
    /// The other kinds that its reader takes from the same file, with their types.
    pub(crate) beside: BTreeMap<String, String>,
    /// Values may be `${NAME}` or `{{ name }}`, which something else fills in later.
    pub(crate) placeholders: bool,
    pub(crate) version: Option<Path>,
    /// The name of the object that `version` is for, if not this one.
    pub(crate) version_for: Option<Path>,
    pub(crate) arguments: Style,
    pub(crate) other_arguments: Vec<Path>,
    pub(crate) kubelets: Vec<KubeletLayout>,
    /// The field in which it holds a document of another kind, which configures the node.
    pub(crate) holds: Option<Path>,
    /// Where Cluster API's `files` and commands are.
    pub(crate) extras: Option<Path>,
}

impl Layout {
    /// Where its ClusterConfiguration is, which holds the API server's arguments.
    pub(crate) fn cluster(&self) -> Option<Path> {
        let [cluster @ .., _, _] = &self.other_arguments.first()?.0[..] else { return None };
        Some(Path(cluster.into()))
    }

    pub(crate) fn joins(&self) -> bool {
        self.kubelets.iter().any(|kubelet| kubelet.kubeadm == Some(Phase::Join))
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase", expecting = "a map")]
pub(crate) struct KubeletLayout {
    /// The base of the other paths. If nothing is there, the document has no such kubelet.
    pub(crate) at: Path,
    pub(crate) flags: Option<Path>,
    pub(crate) config: Option<Path>,
    pub(crate) config_enabled: Option<Path>,
    pub(crate) shares_config: bool,
    /// The KubeletConfiguration that lies under the document's own, and what later releases add.
    pub(crate) defaults: Option<Value>,
    pub(crate) defaults_from: BTreeMap<Release, Value>,
    /// The kubelet has other settings too, which are not at hand.
    pub(crate) partial: bool,
    pub(crate) labels: Option<Path>,
    pub(crate) taints: Option<Path>,
    /// The kubeadm phase that `at` configures.
    pub(crate) kubeadm: Option<Phase>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Phase {
    Init,
    Join,
}

/// How a document writes a command line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Style {
    /// `{max-pods: "30"}`
    #[default]
    Map,
    /// `{--max-pods: "30"}`
    DashedMap,
    /// `[{name: max-pods, value: "30"}]`
    List,
    /// `[--max-pods=30]`
    Words,
    /// `['--node-labels="a=b" --v=2']`, whose entries are joined and then split like a line.
    JoinedWords,
    /// `--max-pods=30 --v=2`
    Line,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase", expecting = "a map")]
pub(crate) struct Rule {
    pub(crate) name: String,
    pub(crate) scope: Scope,
    pub(crate) kinds: Vec<String>,
    pub(crate) from: Option<Release>,
    pub(crate) before: Option<Release>,
    pub(crate) when: Option<String>,
    pub(crate) set: BTreeMap<Target, Value>,
    pub(crate) compute: BTreeMap<Target, String>,
    pub(crate) remove: Vec<Target>,
    pub(crate) tidy: Vec<Target>,
    pub(crate) reason: Option<String>,
    pub(crate) refuse: Option<String>,
    pub(crate) warn: Option<String>,
    /// The names of the types that targets must have, or should have.
    pub(crate) require: BTreeMap<Target, String>,
    pub(crate) advise: BTreeMap<Target, String>,
    /// Rendering mends the problem, or reports it itself.
    pub(crate) unless_rendered: bool,
    pub(crate) detail: Option<String>,
    pub(crate) help: Option<String>,
    pub(crate) at: Option<Target>,
}

impl Rule {
    pub(crate) fn has_types(&self) -> bool {
        !self.require.is_empty() || !self.advise.is_empty()
    }

    pub(crate) fn targets(&self) -> impl Iterator<Item = &Target> {
        self.set.keys().chain(self.compute.keys()).chain(&self.remove).chain(&self.tidy)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Scope {
    #[default]
    Kubelet,
    Document,
}

/// Something that a rule edits or points at.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub(crate) enum Target {
    Flag(String),
    /// An entry of `--feature-gates`.
    Gate(String),
    Config(String),
    /// A field of a kubelet's InitConfiguration or JoinConfiguration, or of a document's
    /// ClusterConfiguration, wherever the document keeps that.
    Kubeadm(String),
    Document(String),
}

impl TryFrom<String> for Target {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.split_once('.').filter(|(_, rest)| !rest.is_empty()) {
            Some(("flags", name)) => Ok(Self::Flag(name.trim_start_matches('-').into())),
            Some(("gates", name)) => Ok(Self::Gate(name.into())),
            Some(("config", path)) => Ok(Self::Config(path.into())),
            Some(("kubeadm", path)) => Ok(Self::Kubeadm(path.into())),
            Some(("document", path)) => Ok(Self::Document(path.into())),
            _ => Err(format!(
                "`{text}` must start with `flags.`, `gates.`, `config.`, `kubeadm.` or `document.`"
            )),
        }
    }
}
