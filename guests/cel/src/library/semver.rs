//! Semantic versions.

use std::cmp::Ordering;

use crate::{Arena, Error, Outcome, Value::*};

overloads! { arena;
    function "semver"(Str(text)) => parse(arena, text, false);
    function "semver"(Str(text), Bool(normalize)) => parse(arena, text, normalize);
    function "isSemver"(Str(text)) => Ok(Bool(parse(arena, text, false).is_ok()));
    function "isSemver"(Str(text), Bool(normalize)) => Ok(Bool(parse(arena, text, normalize).is_ok()));
    method "major"(Semver(version)) => Ok(Int(version.numbers[0] as i64));
    method "minor"(Semver(version)) => Ok(Int(version.numbers[1] as i64));
    method "patch"(Semver(version)) => Ok(Int(version.numbers[2] as i64));
    method "compareTo"(Semver(a), Semver(b)) => Ok(Int(a.compare(b) as i64));
    method "isLessThan"(Semver(a), Semver(b)) => Ok(Bool(a.compare(b).is_lt()));
    method "isGreaterThan"(Semver(a), Semver(b)) => Ok(Bool(a.compare(b).is_gt()));
}

/// A semantic version, without the build metadata that no function looks at.
#[derive(Clone, Copy, Debug)]
pub struct Version<'a> {
    numbers: [u64; 3],
    prerelease: Option<&'a str>,
}

impl std::fmt::Display for Version<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [major, minor, patch] = self.numbers;
        write!(f, "{major}.{minor}.{patch}")?;
        self.prerelease.iter().try_for_each(|prerelease| write!(f, "-{prerelease}"))
    }
}

fn parse<'a>(arena: &'a Arena, text: &'a str, normalize: bool) -> Outcome<'a> {
    let text =
        if normalize { normalized(text).map(|text| &*arena.alloc_str(&text)) } else { Some(text) };
    let text = text.ok_or(Error("short version cannot contain PreRelease/Build meta data"))?;
    match Version::parse(text) {
        Some(version) => Ok(Semver(arena.alloc(version))),
        None if text.is_empty() => Err(Error("Version string empty")),
        None if text.matches('.').count() < 2 => Err(Error("No Major.Minor.Patch elements found")),
        None => Err(Error("invalid semantic version")),
    }
}

/// Drops a leading `v` and leading zeros, and supplies a missing minor and patch.
fn normalized(text: &str) -> Option<String> {
    let unpadded = |part: &str| match part.trim_start_matches('0') {
        rest if part.len() > 1 && !rest.starts_with(|c: char| c.is_ascii_digit()) => {
            format!("0{rest}")
        }
        rest if part.len() > 1 => rest.to_owned(),
        _ => part.to_owned(),
    };
    let mut parts: Vec<String> =
        text.strip_prefix('v').unwrap_or(text).splitn(3, '.').map(unpadded).collect();
    if parts.len() < 3 && parts.last()?.contains(['+', '-']) {
        return None;
    }
    parts.resize(3, "0".into());
    Some(parts.join("."))
}

fn is_numeric(part: &str) -> bool {
    part.bytes().all(|byte| byte.is_ascii_digit())
}

fn number(part: &str) -> Option<u64> {
    (is_numeric(part) && (part == "0" || !part.starts_with('0'))).then(|| part.parse().ok())?
}

impl<'a> Version<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let cut = |text: &'a str, at: char| {
            text.split_once(at).map_or((text, None), |(a, b)| (a, Some(b)))
        };
        let (text, build) = cut(text, '+');
        let (core, prerelease) = cut(text, '-');
        let is_word = |part: &str| {
            !part.is_empty() && part.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-')
        };
        let is_identifier =
            |part: &str| is_word(part) && (!is_numeric(part) || number(part).is_some());
        build.is_none_or(|build| build.split('.').all(is_word)).then_some(())?;
        prerelease
            .is_none_or(|prerelease| prerelease.split('.').all(is_identifier))
            .then_some(())?;
        let numbers = core.split('.').map(number).collect::<Option<Vec<_>>>()?.try_into().ok()?;
        Some(Self { numbers, prerelease })
    }

    pub(crate) fn compare(&self, other: &Self) -> Ordering {
        // Numbers sort before words, as `Ok` does before `Err`.
        let parts = |text: &'a str| text.split('.').map(|part| number(part).ok_or(part));
        self.numbers.cmp(&other.numbers).then_with(|| match (self.prerelease, other.prerelease) {
            (Some(a), Some(b)) => parts(a).cmp(parts(b)),
            (a, b) => a.is_none().cmp(&b.is_none()),
        })
    }
}
