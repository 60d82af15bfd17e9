//! Functions on strings, and printing values, which makes the messages that users compare.

use plimsoll_gotemplate::{Value as Go, format::printf};
use regorus::Value;

use super::{Builtin, array, string};

pub(super) const BUILTINS: &[Builtin] = &[
    ("sprintf", 2, |a| {
        let operands = Vec::from_iter(a[1].as_array().ok()?.iter().map(operand));
        go_format(string(&a[0])?, &operands).map(Value::from)
    }),
    ("indexof", 2, |a| Some(positions(a)?.next().map_or(-1, |at| at as i64).into())),
    ("indexof_n", 2, |a| Some(array(positions(a)?))),
    ("substring", 3, |a| {
        let start = usize::try_from(a[1].as_i64().ok()?).ok()?;
        let length = usize::try_from(a[2].as_i64().ok()?).unwrap_or(usize::MAX);
        Some(String::from_iter(string(&a[0])?.chars().skip(start).take(length)).into())
    }),
    ("strings.replace_n", 2, |a| {
        let pairs =
            a[0].as_object().ok()?.iter_sorted().map(|(old, new)| string(old).zip(string(new)));
        Some(replace_each(&pairs.collect::<Option<Vec<_>>>()?, string(&a[1])?).into())
    }),
    ("internal.template_string", 1, |a| {
        let part = |part: &Value| match part {
            Value::Set(values) if values.len() > 1 => None,
            Value::Set(values) => Some(values.first().map_or("<undefined>".into(), plain)),
            text => Some(plain(text)),
        };
        a[0].as_array().ok()?.iter().map(part).collect::<Option<String>>().map(Value::from)
    }),
];

/// Where the second argument is in the first, in characters. The places may overlap.
fn positions(arguments: &[Value]) -> Option<impl Iterator<Item = usize>> {
    let (text, part) = (string(&arguments[0])?, string(&arguments[1]).filter(|it| !it.is_empty())?);
    Some(
        text.char_indices()
            .enumerate()
            .filter_map(move |(index, (at, _))| text[at..].starts_with(part).then_some(index)),
    )
}

/// Reads `rest` once, so that no replacement is replaced again.
fn replace_each(pairs: &[(&str, &str)], mut rest: &str) -> String {
    let mut replaced = String::new();
    while let Some(letter) = rest.chars().next() {
        let found = pairs.iter().find(|(old, _)| !old.is_empty() && rest.starts_with(old));
        let kept = &rest[..letter.len_utf8()];
        let (old, new) = found.copied().unwrap_or((kept, kept));
        replaced += new;
        rest = &rest[old.len()..];
    }
    replaced
}

fn go_format(format: &str, operands: &[Go]) -> Option<String> {
    Some(String::from_utf8_lossy(&printf(format.as_bytes(), operands).ok()?).into_owned())
}

/// OPA gives Go's `Sprintf` numbers and strings as they are, and all else as its text in Rego.
fn operand(value: &Value) -> Go {
    match value {
        Value::Number(number) => match (number.as_i64(), number.as_f64()) {
            (Some(whole), _) => Go::int(whole),
            (None, Some(fraction)) if !number.is_integer() => Go::Float(fraction),
            _ => number.format_decimal().into(),
        },
        other => plain(other).into(),
    }
}

fn plain(value: &Value) -> String {
    string(value).map_or_else(|| term(value), String::from)
}

/// A value as it is written in Rego.
fn term(value: &Value) -> String {
    let joined = |parts: &mut dyn Iterator<Item = String>| Vec::from_iter(parts).join(", ");
    match value {
        Value::Null | Value::Undefined => "null".into(),
        Value::Bool(flag) => flag.to_string(),
        Value::Number(number) => number.format_decimal(),
        Value::String(text) => go_format("%q", &[(**text).into()]).unwrap_or_default(),
        Value::Array(items) => format!("[{}]", joined(&mut items.iter().map(term))),
        Value::Set(items) if items.is_empty() => "set()".into(),
        Value::Set(items) => format!("{{{}}}", joined(&mut items.iter_sorted().map(term))),
        Value::Object(fields) => {
            let field = |(key, value)| format!("{}: {}", term(key), term(value));
            format!("{{{}}}", joined(&mut fields.iter_sorted().map(field)))
        }
    }
}
