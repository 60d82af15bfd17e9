//! Reading numbers, sizes and versions from text.

use std::cmp::Ordering;

use regorus::Value;

use super::{Builtin, string};

pub(super) const BUILTINS: &[Builtin] = &[
    ("to_number", 1, |a| match &a[0] {
        Value::Null => Some(0.into()),
        Value::Bool(flag) => Some(i64::from(*flag).into()),
        Value::Number(_) => Some(a[0].clone()),
        other => number(string(other)?),
    }),
    ("units.parse_bytes", 1, |a| bytes(&string(&a[0])?.replace('"', "").to_lowercase())),
    ("semver.is_valid", 1, |a| Some(string(&a[0]).and_then(version).is_some().into())),
    ("semver.compare", 2, |a| {
        let ((one, first), (other, second)) = (version(string(&a[0])?)?, version(string(&a[1])?)?);
        // A version without a pre-release is the later one.
        let order = (one, first.is_empty())
            .cmp(&(other, second.is_empty()))
            .then_with(|| pre_releases(first, second));
        Some((order as i64).into())
    }),
];

fn number(text: &str) -> Option<Value> {
    let fraction = || text.parse::<f64>().ok().filter(|it| it.is_finite()).map(Value::from);
    text.parse::<i128>().ok().map(Value::from).or_else(fraction)
}

/// Such as `1.5gi` or `10mb`. What is left of a byte is dropped.
fn bytes(text: &str) -> Option<Value> {
    let size = text.trim_end_matches(|it: char| it.is_ascii_alphabetic());
    let unit = &text[size.len()..];
    let (prefix, base) = match unit.as_bytes() {
        [] => return number(size).and_then(|it| it.as_number().ok().map(|it| it.floor().into())),
        [prefix] | [prefix, b'b'] => (prefix, 1000_u64),
        [prefix, b'i'] | [prefix, b'i', b'b'] => (prefix, 1024),
        _ => return None,
    };
    let power = b"kmgtpe".iter().position(|it| it == prefix)? as u32 + 1;
    // Scaling the digits as a whole number keeps `0.3k` from becoming 299.
    let (whole, fraction) = size.split_once('.').unwrap_or((size, ""));
    let exact = [whole, fraction].concat().parse::<i128>().ok().and_then(|digits| {
        Some(
            digits.checked_mul(base.pow(power).into())?
                / 10_i128.checked_pow(fraction.len() as u32)?,
        )
    });
    let rounded = || Some((size.parse::<f64>().ok()? * base.pow(power) as f64) as i128);
    exact.or_else(rounded).map(Value::from)
}

/// The three numbers and the pre-release. Unlike the standard, OPA takes a `v` and leading zeros.
fn version(text: &str) -> Option<([u64; 3], &str)> {
    let text = text.strip_prefix('v').unwrap_or(text);
    let (text, build) = text.split_once('+').unwrap_or((text, ""));
    let (core, pre_release) = text.split_once('-').unwrap_or((text, ""));
    let is_word =
        |it: &str| !it.is_empty() && it.chars().all(|it| it.is_ascii_alphanumeric() || it == '-');
    let is_valid =
        [pre_release, build].iter().all(|it| it.is_empty() || it.split('.').all(is_word));
    let numbers = core.split('.').map(|it| it.parse().ok()).collect::<Option<Vec<_>>>()?;
    Some((numbers.try_into().ok().filter(|_| is_valid)?, pre_release))
}

fn pre_releases(one: &str, other: &str) -> Ordering {
    // `Ok` sorts first, as a number must before a word.
    let [one, other] =
        [one, other].map(|text| text.split('.').map(|it| it.parse::<u64>().or(Err(it))));
    one.cmp(other)
}
