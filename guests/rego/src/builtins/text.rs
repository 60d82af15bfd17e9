//! Printing values, which makes the messages that users compare.

use plimsoll_gotemplate::{Value as Go, format::printf};
use regorus::Value;

use super::{Builtin, string};

pub(super) const BUILTINS: &[Builtin] = &[
    ("sprintf", 2, |a| {
        let operands = Vec::from_iter(a[1].as_array().ok()?.iter().map(operand));
        go_format(string(&a[0])?, &operands).map(Value::from)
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
pub(super) fn term(value: &Value) -> String {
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
