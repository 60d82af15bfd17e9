//! Filters for semantic versions, as Kubernetes and its distributions write them.

use minijinja::{Error, State, Value};
use semver::{Comparator, Prerelease, Version};

use crate::{convert, explain::problem};

/// Parses a semantic version, and also forms such as `v1.34` and `1.34.2-gke.1`.
fn parse(state: &State, value: &Value) -> Result<Version, Error> {
    convert::defined(state, value)?;
    let Some(text) = value.as_str() else {
        let help = "quote it in the values: unquoted, 1.30 is the number 1.3";
        return Err(problem("the value is not a string, as a version must be", Some(help)));
    };
    let text = text.trim().trim_start_matches('v');
    let (numbers, rest) = text.split_at(text.find(['-', '+']).unwrap_or(text.len()));
    let padding = ".0".repeat(2_usize.saturating_sub(numbers.matches('.').count()));
    Version::parse(&format!("{numbers}{padding}{rest}"))
        .map_err(|_| problem("the value is not a version such as `1.34.2`", None))
}

pub(super) fn parts(state: &State, value: &Value) -> Result<Value, Error> {
    let version = parse(state, value)?;
    Ok(Value::from_pairs([
        ("major", Value::from(version.major)),
        ("minor", Value::from(version.minor)),
        ("patch", Value::from(version.patch)),
        ("prerelease", Value::from(version.pre.as_str())),
        ("build", Value::from(version.build.as_str())),
    ]))
}

pub(super) fn matches(state: &State, value: &Value, range: &Value) -> Result<bool, Error> {
    let version = parse(state, value)?;
    let alternatives = convert::to_text(state, range)?;
    let results = alternatives.split("||").map(|alternative| satisfies_all(&version, alternative));
    let results: Option<Vec<_>> = results.collect();
    let help = "write it as in `>=1.30 <1.35`, `~1.30` or `1.x || 2.x`";
    Ok(results
        .ok_or_else(|| problem("the range of versions cannot be read", Some(help)))?
        .contains(&true))
}

fn satisfies_all(version: &Version, mut comparisons: &str) -> Option<bool> {
    let mut all = None;
    loop {
        comparisons = comparisons.trim_start_matches([' ', ',']);
        if comparisons.is_empty() {
            return all;
        }
        let rest = comparisons.trim_start_matches(['<', '>', '=', '!', '~', '^']);
        let operator = &comparisons[..comparisons.len() - rest.len()];
        let rest = rest.trim_start();
        let bound;
        (bound, comparisons) = rest.split_at(rest.find([' ', ',']).unwrap_or(rest.len()));
        all = Some(all.unwrap_or(true) & satisfies(version, operator, bound)?);
    }
}

fn satisfies(version: &Version, operator: &str, bound: &str) -> Option<bool> {
    let (operator, expected) = match operator {
        "" if matches!(bound, "*" | "x") => return Some(true),
        "" | "==" => ("=", true),
        "!=" => ("=", false),
        other => (other, true),
    };
    // Helm needs a `-0` suffix to match pre-releases. Here they match without it.
    let bound = bound.trim_start_matches('v').trim_end_matches("-0");
    let comparator = Comparator::parse(&format!("{operator}{bound}")).ok()?;
    // A vendor's suffix looks like a pre-release, so it counts only if the bound has one.
    let same_release = (comparator.major, comparator.minor, comparator.patch)
        == (version.major, Some(version.minor), Some(version.patch));
    let mut version = version.clone();
    if comparator.pre.is_empty() || !same_release {
        version.pre = Prerelease::EMPTY;
    }
    Some(comparator.matches(&version) == expected)
}
