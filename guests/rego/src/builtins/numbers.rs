//! Functions on numbers, and reading numbers, sizes and versions from text.

use std::cmp::Ordering;

use super::{Builtin, Context, Outcome};
use crate::{Value, value::number};

pub(super) const BUILTINS: &[Builtin] = &[
    ("abs", 1, |c, a| match a[0].as_float()? < 0.0 {
        true => number::subtract(c.arena, Value::Int(0), a[0]),
        false => Some(a[0]),
    }),
    ("ceil", 1, |c, a| rounded(c, a[0], f64::ceil)),
    ("floor", 1, |c, a| rounded(c, a[0], f64::floor)),
    ("round", 1, |c, a| rounded(c, a[0], f64::round)),
    ("numbers.range", 2, |c, a| range(c, a[0], a[1], 1)),
    ("numbers.range_step", 3, |c, a| range(c, a[0], a[1], a[2].as_whole()?)),
    ("bits.and", 2, |c, a| Some(c.whole(a[0].as_whole()? & a[1].as_whole()?))),
    ("bits.or", 2, |c, a| Some(c.whole(a[0].as_whole()? | a[1].as_whole()?))),
    ("bits.xor", 2, |c, a| Some(c.whole(a[0].as_whole()? ^ a[1].as_whole()?))),
    ("bits.negate", 1, |c, a| Some(c.whole(!a[0].as_whole()?))),
    ("bits.lsh", 2, |c, a| {
        let (value, places) = (a[0].as_whole()?, u16::try_from(a[1].int()?).ok()?);
        let exact = 2_i128.checked_pow(places.into()).and_then(|it| value.checked_mul(it));
        let rounded = || Value::float(c.arena, value as f64 * 2_f64.powi(places.into()));
        exact.map(|it| c.whole(it)).or_else(rounded)
    }),
    ("bits.rsh", 2, |c, a| {
        Some(c.whole(a[0].as_whole()? >> u64::try_from(a[1].int()?).ok()?.min(127)))
    }),
    ("format_int", 2, |c, a| {
        let whole = rounded(c, a[0], f64::trunc)?.as_whole()?;
        let (sign, size) = (if whole < 0 { "-" } else { "" }, whole.unsigned_abs());
        Some(c.string(match a[1].int()? {
            2 => format!("{sign}{size:b}"),
            8 => format!("{sign}{size:o}"),
            10 => format!("{sign}{size}"),
            16 => format!("{sign}{size:x}"),
            _ => return None,
        }))
    }),
    ("to_number", 1, |c, a| match a[0] {
        Value::Null => Some(Value::Int(0)),
        Value::Bool(flag) => Some(Value::Int(flag.into())),
        Value::Str(text) => number::parse(c.arena, text),
        other => other.as_float().and(Some(other)),
    }),
    ("units.parse", 1, |c, a| {
        let text = a[0].text()?.replace('"', "");
        match text.strip_suffix('m') {
            Some(size) => number::divide(c.arena, number::parse(c.arena, size)?, Value::Int(1000)),
            None => scaled(c, &text.to_lowercase()),
        }
    }),
    ("units.parse_bytes", 1, |c, a| {
        let text = a[0].text()?.replace('"', "").to_lowercase();
        // `b` is no unit by itself.
        let shorter = text.strip_suffix('b').filter(|it| it.ends_with(char::is_alphabetic));
        rounded(c, scaled(c, shorter.unwrap_or(&text))?, f64::trunc)
    }),
    ("semver.is_valid", 1, |_, a| Some(a[0].text().and_then(version).is_some().into())),
    ("semver.compare", 2, |_, a| {
        let ((one, first), (other, second)) = (version(a[0].text()?)?, version(a[1].text()?)?);
        // A version without a pre-release is the later one.
        let order = (one, first.is_empty())
            .cmp(&(other, second.is_empty()))
            .then_with(|| pre_releases(first, second));
        Some((order as i64).into())
    }),
];

fn rounded<'a>(c: &Context<'a>, value: Value<'a>, round: fn(f64) -> f64) -> Outcome<'a> {
    match value {
        Value::Float(number) => Value::float(c.arena, round(number)),
        _ => value.as_whole().and(Some(value)),
    }
}

/// It counts down if the end is the smaller.
fn range<'a>(c: &Context<'a>, start: Value<'a>, end: Value<'a>, step: i128) -> Outcome<'a> {
    let (start, end) = (start.as_whole()?, end.as_whole()?);
    let last = i128::try_from(start.abs_diff(end).checked_div(step.try_into().ok()?)?).ok()?;
    let step = if start <= end { step } else { -step };
    Some(c.array((0..=last).map(|index| c.whole(start + index * step))))
}

/// Such as `1.5gi` or `10m`, where `m` is a million.
fn scaled<'a>(c: &Context<'a>, text: &str) -> Outcome<'a> {
    let size = text.trim_end_matches(|it: char| it.is_ascii_alphabetic());
    let (prefix, base) = match &text.as_bytes()[size.len()..] {
        [] => return number::parse(c.arena, size),
        [prefix] => (prefix, 1000_i64),
        [prefix, b'i'] => (prefix, 1024),
        _ => return None,
    };
    let power = b"kmgtpe".iter().position(|it| it == prefix)? as u32 + 1;
    number::multiply(c.arena, number::parse(c.arena, size)?, base.pow(power).into())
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
