//! Versions and ranges of versions, as Helm reads them.
//!
//! Cargo's `semver` crate differs in most of what charts use: `v1.2`, `1.x`, `||`, and `>=1.20-0`
//! matching every prerelease of every later version.

mod range;

use std::{cmp::Ordering, fmt};

pub use range::Range;

/// A version, such as `v1.2` or `1.2.3-rc.1+linux`.
#[derive(Clone, Debug, Default)]
pub struct Version {
    /// The major, minor and patch numbers.
    pub numbers: [u64; 3],
    /// What follows `-`, if anything.
    pub prerelease: String,
    /// What follows `+`, if anything. It has no effect on the order.
    pub metadata: String,
}

impl Version {
    /// Reads a version. It may start with `v`, and lack its minor and patch numbers.
    pub fn parse(text: &str) -> Option<Self> {
        let (core, prerelease, metadata) = split(text)?;
        let mut numbers = [0; 3];
        for (index, part) in core.split('.').enumerate() {
            *numbers.get_mut(index)? = number(part)?;
        }
        let has_leading_zero =
            |part: &str| part.len() > 1 && part.starts_with('0') && is_digits(part);
        (!prerelease.split('.').any(has_leading_zero)).then(|| Self {
            numbers,
            prerelease: prerelease.into(),
            metadata: metadata.into(),
        })
    }

    /// The order of versions. A prerelease comes before its release.
    pub fn compare(&self, other: &Self) -> Ordering {
        fn parts(version: &Version) -> impl Iterator<Item = Result<u64, &str>> {
            version.prerelease.split('.').map(|part| number(part).ok_or(part))
        }
        let key = |version: &Self| (version.numbers, version.prerelease.is_empty());
        key(self).cmp(&key(other)).then_with(|| parts(self).cmp(parts(other)))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [major, minor, patch] = self.numbers;
        write!(f, "{major}.{minor}.{patch}")?;
        let suffixes = [('-', &self.prerelease), ('+', &self.metadata)];
        suffixes
            .iter()
            .filter(|it| !it.1.is_empty())
            .try_for_each(|(mark, text)| write!(f, "{mark}{text}"))
    }
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

fn number(text: &str) -> Option<u64> {
    text.parse().ok().filter(|_| is_digits(text))
}

/// Splits a version into its numbers, its prerelease and its metadata.
fn split(text: &str) -> Option<(&str, &str, &str)> {
    fn cut(text: &str, mark: char) -> Option<(&str, &str)> {
        let is_word = |part: &str| {
            !part.is_empty() && part.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'-')
        };
        match text.split_once(mark) {
            Some((before, after)) => after.split('.').all(is_word).then_some((before, after)),
            None => Some((text, "")),
        }
    }
    let (rest, metadata) = cut(text.strip_prefix('v').unwrap_or(text), '+')?;
    let (core, prerelease) = cut(rest, '-')?;
    Some((core, prerelease, metadata))
}
