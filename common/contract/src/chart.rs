//! What a Helm chart needs in the `render` world, beyond a render's request and answer.
//!
//! Helm takes a release's name, the cluster's version, randomness and the time from its
//! surroundings. Here they are facts, so that a render can be recorded and repeated. As for the
//! [clock](crate::clock), each is asked for as a kind that only the host serves.

use std::{collections::BTreeMap, fmt};

use serde::{Deserialize, Serialize};

use crate::facts::Query;

const API_VERSION: &str = "chart.plimsoll.dev/v1";

/// The file that makes a source a chart.
pub const METADATA_FILE: &str = "Chart.yaml";
/// The name of a chart's schema. An error that is positioned in one is about the values.
pub const SCHEMA_FILE: &str = "values.schema.json";
/// How the message of a `fail` or a `required` starts.
pub const REFUSAL: &str = "the chart refuses: ";

/// A fact that the host itself answers for a chart.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fact {
    /// A [`Release`].
    Release,
    /// The [`Capabilities`].
    Capabilities,
    /// The [`Seed`].
    Seed,
    /// The two primes of an RSA key, as an array of hexadecimal strings. The host derives them from
    /// the seed and the label, since searching for primes takes more fuel than a call has.
    Primes {
        /// The size of the key.
        bits: u32,
        /// Tells the keys of a release apart. It is no secret.
        label: String,
    },
}

impl Fact {
    /// The query for this fact.
    pub fn query(&self) -> Query {
        let kind = match self {
            Self::Release => "Release".into(),
            Self::Capabilities => "Capabilities".into(),
            Self::Seed => "Seed".into(),
            Self::Primes { bits, label } => format!("Primes/{bits}/{label}"),
        };
        Query::Kind { api_version: API_VERSION.into(), kind }
    }

    /// The fact that `query` asks for, if it is one of these.
    pub fn of(query: &Query) -> Option<Self> {
        let Query::Kind { api_version, kind } = query else { return None };
        match kind.splitn(3, '/').collect::<Vec<_>>()[..] {
            _ if api_version != API_VERSION => None,
            ["Release"] => Some(Self::Release),
            ["Capabilities"] => Some(Self::Capabilities),
            ["Seed"] => Some(Self::Seed),
            ["Primes", bits, label] => {
                Some(Self::Primes { bits: bits.parse().ok()?, label: label.into() })
            }
            _ => None,
        }
    }

    /// Whether the reply must reach no log or report.
    pub fn is_secret(&self) -> bool {
        matches!(self, Self::Seed | Self::Primes { .. })
    }
}

/// The release that a chart is rendered for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Release {
    /// `.Release.Name`.
    pub name: String,
    /// `.Release.Revision`.
    pub revision: u32,
    /// `.Release.IsUpgrade`, and the opposite of `.Release.IsInstall`.
    pub is_upgrade: bool,
    /// The time that `now` gives, and at which certificates start.
    pub unix_seconds: i64,
    /// Whether `lookup` asks for facts. If not it finds nothing, as in `helm template`.
    pub has_cluster: bool,
    /// JSON pointers to the values whose whole numbers are integers, as after `--set`. Every other
    /// number is a `float64`, as in a values file.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub integers: Vec<String>,
    /// Whether to stop once the values have been checked against the schemas.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub only_values: bool,
    /// Whether to fill [`Origin::fields`].
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub locates_fields: bool,
}

impl Default for Release {
    fn default() -> Self {
        Self {
            // As in `helm template`.
            name: "release-name".into(),
            revision: 1,
            is_upgrade: false,
            unix_seconds: 0,
            has_cluster: false,
            integers: Vec::new(),
            only_values: false,
            locates_fields: false,
        }
    }
}

/// What a chart can learn of its cluster without a grant.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Capabilities {
    /// Such as `v1.34.3-gke.1`.
    pub kubernetes_version: String,
    /// Such as `apps/v1` and `apps/v1/Deployment`.
    pub api_versions: Vec<String>,
    /// Whether `api_versions` are all that a cluster serves. If not, they add to Helm's own list.
    pub is_discovered: bool,
}

impl Default for Capabilities {
    fn default() -> Self {
        Self {
            kubernetes_version: "v1.34.0".into(),
            api_versions: Vec::new(),
            is_discovered: false,
        }
    }
}

/// The secret from which a release's passwords and keys are derived.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Seed {
    /// Any text.
    pub secret: String,
    /// Values to use instead of deriving them, by [`Generated::id`].
    pub kept: BTreeMap<String, String>,
}

impl fmt::Debug for Seed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Seed").finish_non_exhaustive()
    }
}

/// What the answer of a chart has beside its objects.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Details {
    /// Where each object comes from.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub origins: Vec<Origin>,
    /// Whether anything was derived from the seed, even if only a number.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub uses_seed: bool,
    /// The texts that were derived from the seed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub generated: Vec<Generated>,
    /// For how many seconds the certificate that ends first is valid.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shortest_validity: Option<i64>,
}

/// The file that an object comes from.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Origin {
    /// Its path in the module.
    pub file: String,
    /// Whether it is in the `crds/` of the chart or of a subchart.
    pub is_in_crds: bool,
    /// By JSON pointer, the line and column in the file of what wrote each field.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub fields: BTreeMap<String, (u32, u32)>,
}

/// A random value, a key or a certificate. It has no `Debug`, because it is a secret.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Generated {
    /// Stands for the call that made it, with its arguments.
    pub id: String,
    /// The value.
    pub text: String,
    /// Whether it states something, as a certificate or a password's hash does. Another value can
    /// take its place only if it states the same.
    pub has_content: bool,
}
