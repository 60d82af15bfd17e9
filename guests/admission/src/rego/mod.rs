//! Policies in Rego.

pub(crate) mod conftest;
pub(crate) mod gatekeeper;

use std::{
    cell::{OnceCell, RefCell},
    fmt::Debug,
};

use plimsoll_cel::{Arena, Value};
use plimsoll_rego::{Evaluation, Value as Rego};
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

/// What is made once for a request, however many policies in Rego it meets.
#[derive(Default)]
pub(crate) struct Shared<'a> {
    /// Gatekeeper's `input.review`.
    review: OnceCell<Rego<'a>>,
    /// conftest's rules are one program, so a rule that several of them use runs once.
    conftest: RefCell<Option<Evaluation<'a>>>,
}

/// Converts a value that was read from JSON. Its strings stay where they are.
#[inline]
fn convert<'a>(arena: &'a Arena, value: &Value<'a>) -> Rego<'a> {
    if let Value::Str(text) = value { Rego::Str(text) } else { convert_other(arena, value) }
}

fn convert_other<'a>(arena: &'a Arena, value: &Value<'a>) -> Rego<'a> {
    match *value {
        Value::Bool(flag) => flag.into(),
        Value::Int(number) => number.into(),
        Value::Uint(number) => Rego::whole(arena, number.into()),
        Value::Double(number) => Rego::float(arena, number).unwrap_or(Rego::Null),
        Value::List(items) => {
            Rego::Array(arena.alloc_slice_fill_iter(items.iter().map(|it| convert(arena, it))))
        }
        Value::Map(map) => {
            let entries =
                map.entries().iter().map(|it| (convert(arena, &it.0), convert(arena, &it.1)));
            Rego::object_of(arena.alloc_slice_fill_iter(entries))
        }
        _ => Rego::Null,
    }
}

/// The elements of a set or an array. Any other value has none.
fn elements<'a>(value: Option<Rego<'a>>) -> &'a [Rego<'a>] {
    value.and_then(|it| it.items()).unwrap_or_default()
}

/// The time, if the rule wants it.
fn time(request: &Request<'_>, is_wanted: bool) -> Result<Option<i64>, Missing> {
    if is_wanted { request.time() } else { Ok(None) }
}
