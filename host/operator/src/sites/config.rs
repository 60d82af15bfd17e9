//! The Site controller's settings.

use std::{fmt, str::FromStr};

use plimsoll_engine::site::ObjectKey;

/// How to run this controller.
#[derive(Clone, Debug, Default)]
pub struct Config {
    /// The kind of the resource that lists where components run.
    pub site_kind: SiteKind,
    /// What templates see as `namespace`. By default, the operator's own.
    pub namespace: Option<String>,
    /// What templates see as `cluster.apiServerEndpoint`. By default, it is discovered.
    pub api_server_endpoint: Option<String>,
}

/// A cluster-scoped kind with `spec.components`, written as `GROUP/VERSION/KIND`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SiteKind {
    /// Such as `plimsoll.dev`.
    pub group: String,
    /// Such as `v1alpha1`.
    pub version: String,
    /// Such as `Site`.
    pub kind: String,
}

impl SiteKind {
    /// The `apiVersion` of its objects.
    pub fn api_version(&self) -> String {
        format!("{}/{}", self.group, self.version)
    }

    pub(super) fn key(&self, name: &str) -> ObjectKey {
        ObjectKey::new(&self.group, &self.kind, "", name)
    }
}

impl Default for SiteKind {
    fn default() -> Self {
        Self { group: "plimsoll.dev".into(), version: "v1alpha1".into(), kind: "Site".into() }
    }
}

impl FromStr for SiteKind {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_word = |part: &str| {
            part.starts_with(|it: char| it.is_ascii_alphanumeric())
                && part.bytes().all(|b| b.is_ascii_alphanumeric() || b"-.".contains(&b))
        };
        match text.split('/').collect::<Vec<_>>()[..] {
            [group, version, kind] if [group, version, kind].into_iter().all(is_word) => {
                Ok(Self { group: group.into(), version: version.into(), kind: kind.into() })
            }
            _ => Err("expected GROUP/VERSION/KIND, such as `example.com/v1/Site`"),
        }
    }
}

impl fmt::Display for SiteKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.api_version(), self.kind)
    }
}
