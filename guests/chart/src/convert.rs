//! JSON as the values of templates.

use plimsoll_gotemplate::{Map, Str, Value, types};
use serde_json::Value as Json;

/// Which Go type a whole number gets.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Numbers {
    /// `float64`, as in a values file.
    Floats,
    /// `int64`, as after `--set` and in the result of `lookup`.
    Integers,
}

pub(crate) fn to_value(json: &Json, numbers: Numbers) -> Value {
    match json {
        Json::Null => Value::Nil,
        Json::Bool(value) => (*value).into(),
        Json::Number(number) => match number.as_i64().filter(|_| numbers == Numbers::Integers) {
            Some(integer) => Value::int64(integer),
            None => number.as_f64().unwrap_or_default().into(),
        },
        Json::String(text) => text.as_str().into(),
        Json::Array(items) => {
            Value::list(&types::LIST, items.iter().map(|it| to_value(it, numbers)))
        }
        Json::Object(entries) => to_map(entries, numbers).into(),
    }
}

pub(crate) fn to_map(entries: &serde_json::Map<String, Json>, numbers: Numbers) -> Map {
    entries.iter().map(|(key, value)| (key.as_bytes().into(), to_value(value, numbers))).collect()
}

/// The user's values, with integers at and below the JSON pointers in `integers`.
pub(crate) fn user_values(json: &Json, pointer: &str, integers: &[String]) -> Value {
    let child = |key: &str, json| {
        user_values(
            json,
            &format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1")),
            integers,
        )
    };
    match json {
        _ if integers.iter().any(|it| it == pointer) => to_value(json, Numbers::Integers),
        _ if !integers.iter().any(|it| it.starts_with(pointer)) => to_value(json, Numbers::Floats),
        Json::Object(entries) => {
            Map::from_iter(entries.iter().map(|(key, it)| (key.as_bytes().into(), child(key, it))))
                .into()
        }
        Json::Array(items) => Value::list(
            &types::LIST,
            items.iter().enumerate().map(|(at, it)| child(&at.to_string(), it)),
        ),
        _ => to_value(json, Numbers::Floats),
    }
}

pub(crate) fn map<const N: usize>(entries: [(&str, Value); N]) -> Map {
    entries.into_iter().map(|(key, value)| (Str::from(key.as_bytes()), value)).collect()
}
