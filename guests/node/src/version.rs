//! Kubernetes versions, and the releases at which rules begin and end.

use std::fmt;

use plimsoll_sdk::Diagnostic;
use serde::Deserialize;

/// The version that a node is configured for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Version(semver::Version);

impl Version {
    /// Parses a semantic version, with or without `v` and the patch, or kubeadm's `stable-1.34`.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let labels = ["stable-", "latest-", "v"];
        let text = labels.iter().find_map(|label| text.strip_prefix(label)).unwrap_or(text);
        let (core, rest) = text.split_at(text.find(['-', '+']).unwrap_or(text.len()));
        let patch = if core.matches('.').count() == 1 { ".0" } else { "" };
        let mut version = semver::Version::parse(&format!("{core}{patch}{rest}")).ok()?;
        version.build = semver::BuildMetadata::EMPTY;
        Some(Self(version))
    }

    pub(crate) fn requested(text: &str) -> Result<Self, Diagnostic> {
        Self::parse(text).ok_or_else(|| {
            Diagnostic::new(format!("`{text}` is not a Kubernetes version"))
                .with_help("write it like `1.34` or `v1.34.2`")
        })
    }

    pub(crate) fn release(&self) -> Release {
        Release { major: self.0.major, minor: self.0.minor, patch: None }
    }

    pub(crate) fn minor(&self) -> u64 {
        self.0.minor
    }

    /// Whether this is `release` or later. A release candidate counts as `1.34`, since it has that
    /// release's flags, but not as `1.34.0`.
    pub(crate) fn is_at_least(&self, release: &Release) -> bool {
        match release.patch {
            None => self.release() >= *release,
            Some(patch) => self.0 >= semver::Version::new(release.major, release.minor, patch),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A Kubernetes release, as a rule file names it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "serde_json::Value")]
pub(crate) struct Release {
    major: u64,
    minor: u64,
    patch: Option<u64>,
}

impl Release {
    pub(crate) fn next(&self) -> Self {
        Self { minor: self.minor + 1, patch: None, ..*self }
    }
}

impl TryFrom<serde_json::Value> for Release {
    type Error = &'static str;

    fn try_from(value: serde_json::Value) -> Result<Self, Self::Error> {
        let text = value.as_str().ok_or("a version needs quotes, or `1.30` would read as `1.3`")?;
        let parts: Result<Vec<u64>, _> = text.split('.').map(str::parse).collect();
        match parts.as_deref() {
            Ok(&[major, minor]) => Ok(Self { major, minor, patch: None }),
            Ok(&[major, minor, patch]) => Ok(Self { major, minor, patch: Some(patch) }),
            _ => Err("a version is written like `1.34` or `1.34.0`"),
        }
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)?;
        self.patch.iter().try_for_each(|patch| write!(f, ".{patch}"))
    }
}
