//! The number of a release.

use std::{fmt, str::FromStr};

use super::table::TABLE;

/// A minor release of Kubernetes, such as 1.34.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct KubernetesVersion(pub(super) u8);

/// The release whose defaults and validation Plimsoll follows.
impl Default for KubernetesVersion {
    fn default() -> Self {
        Self(34)
    }
}

impl KubernetesVersion {
    /// The newest release whose kinds and fields are known.
    pub fn newest_known() -> Self {
        TABLE.releases.last().copied().map(Self).unwrap_or_default()
    }

    /// Whether this release's kinds and fields are known.
    pub fn is_known(self) -> bool {
        self <= Self::newest_known()
    }

    /// The second number, such as 34.
    pub fn minor(self) -> u8 {
        self.0
    }

    /// This release, or the newest known one in place of a later one.
    pub(super) fn row(self) -> u8 {
        self.min(Self::newest_known()).0
    }
}

/// Reads `1.30`, `v1.30.4` or a distribution's `1.30.4-eks-1`.
impl FromStr for KubernetesVersion {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let minor = || {
            let rest = text.trim().trim_start_matches('v').strip_prefix("1.")?;
            rest.split(['.', '-', '+']).next()?.parse().ok()
        };
        let version = minor().map(Self).ok_or("write it like `1.30` or `v1.30.4`")?;
        match TABLE.releases.first().copied().map(Self) {
            Some(oldest) if version < oldest => {
                Err(format!("the oldest known release is {oldest}"))
            }
            _ => Ok(version),
        }
    }
}

impl fmt::Display for KubernetesVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}", self.0)
    }
}
