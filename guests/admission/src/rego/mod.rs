//! Policies in Rego.

pub(crate) mod conftest;
pub(crate) mod gatekeeper;

use std::{collections::BTreeMap, fmt::Debug};

use plimsoll_cel::{Arena, Value};
use plimsoll_rego::Value as Rego;
use plimsoll_sdk::{Missing, admission::Check};

use crate::request::Request;

/// A rule in Rego that gives messages.
pub(crate) trait RegoCheck: Debug {
    /// The rule's name and place.
    fn check(&self) -> &Check;

    fn evaluate(&self, request: &Request<'_>) -> Result<RuleResult, Missing>;
}

pub(crate) enum RuleResult {
    Messages(Vec<String>),
    /// conftest's `exception` turns the rule off for this object.
    Excepted,
    Error(String),
}

/// Converts a value that was read from JSON.
fn convert<'a>(arena: &'a Arena, value: Value<'a>) -> Rego {
    match value {
        Value::Bool(flag) => flag.into(),
        Value::Int(number) => number.into(),
        Value::Uint(number) => number.into(),
        Value::Double(number) => number.into(),
        Value::Str(text) => text.into(),
        Value::List(items) => Vec::from_iter(items.iter().map(|it| convert(arena, *it))).into(),
        Value::Map(map) => {
            let entries = map
                .sorted(arena)
                .iter()
                .map(|(key, it)| (convert(arena, *key), convert(arena, *it)));
            BTreeMap::from_iter(entries).into()
        }
        _ => Rego::Null,
    }
}

/// The new object, or the old one for a deletion.
fn object<'r>(request: &'r Request<'_>) -> &'r Rego {
    request.for_rego[0].get_or_init(|| convert(request.arena, request.current_object()))
}

/// The elements of a set or an array. Any other value has none.
fn elements(value: &Rego) -> Vec<&Rego> {
    match value {
        Rego::Set(items) => items.iter_sorted().collect(),
        Rego::Array(items) => items.iter().collect(),
        _ => Vec::new(),
    }
}

/// The time, if the rule wants it.
fn time(request: &Request<'_>, is_wanted: bool) -> Result<Option<i64>, Missing> {
    if is_wanted { request.time() } else { Ok(None) }
}
