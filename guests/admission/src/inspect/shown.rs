//! Values and paths in the forms that an inspection has for them.

use std::fmt::Write;

use plimsoll_cel::{Arena, Outcome, Value};
use plimsoll_sdk::admission::inspect::{ELLIPSIS, SHOWN_CHARS, Shown, cut};
use serde_json::Value as Json;

/// The host's parser takes 128 levels, and the inspection needs a few of its own.
const MAX_DEPTH: usize = 100;

/// How much of a value is shown.
#[derive(Clone, Copy)]
pub(super) struct ShowLimit {
    values: usize,
    chars: usize,
}

impl ShowLimit {
    /// For a value on the way to a result.
    pub(super) const STEP: Self = Self { values: 16, chars: SHOWN_CHARS };
    /// For the value that the user has asked for. Any object that etcd stores fits in practice.
    pub(super) const RESULT: Self = Self { values: 200_000, chars: 1 << 20 };
}

/// `outcome` is `None` for a remark.
pub(super) fn show<'a>(
    arena: &'a Arena,
    text: String,
    outcome: Option<Outcome<'a>>,
    path: Option<Vec<Value<'a>>>,
    mut limit: ShowLimit,
) -> Shown {
    let value = outcome.and_then(Result::ok);
    Shown {
        text,
        type_name: value.map(|value| value.type_name().into()),
        value: value.map_or(Json::Null, |value| json(arena, value, &mut limit, 0)),
        error: outcome.and_then(Result::err).map(|error| error.0.into()),
        field: path.filter(|path| !path.is_empty()).map(|path| field(&path)),
    }
}

fn json<'a>(arena: &'a Arena, value: Value<'a>, limit: &mut ShowLimit, depth: usize) -> Json {
    limit.values = limit.values.saturating_sub(1);
    match value {
        _ if depth > MAX_DEPTH => ELLIPSIS.into(),
        Value::Null | Value::Optional(None) => Json::Null,
        Value::Optional(Some(value)) => json(arena, *value, limit, depth + 1),
        Value::Bool(flag) => flag.into(),
        Value::Int(number) => number.into(),
        Value::Uint(number) => number.into(),
        Value::Double(number) if number.is_finite() => number.into(),
        Value::Str(text) => cut(text, limit.chars).into(),
        Value::List(items) => {
            let mut list = Vec::new();
            for item in items {
                if limit.values == 0 {
                    list.push(ELLIPSIS.into());
                    break;
                }
                list.push(json(arena, *item, limit, depth + 1));
            }
            list.into()
        }
        Value::Map(entries) | Value::Object(&plimsoll_cel::Object { fields: entries, .. }) => {
            let mut map = serde_json::Map::new();
            for (key, value) in entries.sorted(arena) {
                if limit.values == 0 {
                    map.insert(ELLIPSIS.into(), ELLIPSIS.into());
                    break;
                }
                let key = cut(&key.to_text().unwrap_or_default(), limit.chars);
                map.insert(key, json(arena, *value, limit, depth + 1));
            }
            map.into()
        }
        other => cut(&other.to_text().unwrap_or_default(), limit.chars).into(),
    }
}

/// Such as `spec.containers[1].image` or `metadata.labels[example.com/team]`.
pub(super) fn field(path: &[Value<'_>]) -> String {
    let mut field = String::new();
    for key in path {
        let is_word =
            |name: &str| !name.is_empty() && name.bytes().all(|it| it.is_ascii_alphanumeric());
        // Writing to a string cannot fail.
        let _ = match *key {
            Value::Str(name) if is_word(name) && field.is_empty() => write!(field, "{name}"),
            Value::Str(name) if is_word(name) => write!(field, ".{name}"),
            Value::Str(name) => write!(field, "[{name}]"),
            Value::Int(index) => write!(field, "[{index}]"),
            _ => Ok(()),
        };
    }
    field
}

pub(super) fn pointer(path: &[Value<'_>]) -> String {
    let token = |key: &Value<'_>| match *key {
        Value::Str(name) if name.contains(['~', '/']) => name.replace('~', "~0").replace('/', "~1"),
        Value::Str(name) => name.into(),
        Value::Int(index) => index.to_string(),
        _ => String::new(),
    };
    path.iter().fold(String::new(), |pointer, key| pointer + "/" + &token(key))
}
