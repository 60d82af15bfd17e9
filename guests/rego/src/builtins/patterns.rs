//! Regular expressions, in Go's dialect.

use std::ops::Range;

use plimsoll_goregex::Regex;
use regorus::Value;

use super::{Builtin, array, string};

pub(super) const BUILTINS: &[Builtin] = &[
    ("re_match", 2, is_match),
    ("regex.match", 2, is_match),
    ("regex.is_valid", 1, |a| {
        Some(string(&a[0]).is_some_and(|it| Regex::cached(it).is_ok()).into())
    }),
    ("regex.find_n", 3, |a| {
        Some(array(Regex::cached(string(&a[0])?).ok()?.find(string(&a[1])?, limit(&a[2])?)))
    }),
    ("regex.find_all_string_submatch_n", 3, |a| {
        let (regex, text) = (Regex::with_groups(string(&a[0])?).ok()?, string(&a[1])?);
        let matches = regex.groups(text.as_bytes()).into_iter().take(limit(&a[2])?);
        Some(array(matches.map(|groups| array(groups.iter().map(|it| part(text, it))))))
    }),
    ("regex.split", 2, |a| split(string(&a[0])?, string(&a[1])?)),
    ("regex.replace", 3, |a| replace(string(&a[0])?, string(&a[1])?, string(&a[2])?)),
    ("regex.template_match", 4, |a| {
        let pattern = of_template(string(&a[0])?, letter(&a[2])?, letter(&a[3])?)?;
        Some(Regex::cached(&pattern).ok()?.is_match(string(&a[1])?).into())
    }),
];

fn is_match(arguments: &[Value]) -> Option<Value> {
    Some(Regex::cached(string(&arguments[0])?).ok()?.is_match(string(&arguments[1])?).into())
}

/// A negative number stands for all.
fn limit(count: &Value) -> Option<usize> {
    Some(count.as_i64().ok()?.try_into().unwrap_or(usize::MAX))
}

fn part<'t>(text: &'t str, range: &Option<Range<usize>>) -> &'t str {
    range.clone().and_then(|range| text.get(range)).unwrap_or_default()
}

pub(super) fn letter(value: &Value) -> Option<char> {
    string(value)?.parse().ok()
}

/// A pattern that matches just `letter`.
pub(super) fn escaped(letter: char) -> String {
    format!("\\x{{{:x}}}", u32::from(letter))
}

fn split(pattern: &str, text: &str) -> Option<Value> {
    let parts = Regex::cached(pattern).ok()?.split(text.as_bytes(), usize::MAX);
    Some(array(parts.into_iter().map(|part| String::from_utf8_lossy(part).into_owned())))
}

fn replace(text: &str, pattern: &str, replacement: &str) -> Option<Value> {
    let replaced =
        Regex::with_groups(pattern).ok()?.replace(text.as_bytes(), replacement.as_bytes());
    Some(String::from_utf8(replaced).ok()?.into())
}

/// In a template only what stands between `open` and `close` is a pattern.
fn of_template(template: &str, open: char, close: char) -> Option<String> {
    let (mut pattern, mut depth) = (String::from("^"), 0_u32);
    for letter in template.chars() {
        let outer = depth;
        depth = (depth + u32::from(letter == open)).checked_sub(u32::from(letter == close))?;
        match (outer, depth) {
            (0, 0) => pattern += &escaped(letter),
            (0, _) => pattern.push('('),
            (_, 0) => pattern.push(')'),
            _ => pattern.push(letter),
        }
    }
    (depth == 0).then(|| pattern + "$")
}
