//! JSON Patch, which in Rego reaches into sets too.

use super::{Builtin, Context, Outcome, objects};
use crate::Value;

pub(super) const BUILTINS: &[Builtin] = &[("json.patch", 2, |c, a| {
    a[1].as_array()?.iter().try_fold(a[0], |value, it| apply(c, value, it))
})];

fn apply<'a>(c: &Context<'a>, value: Value<'a>, operation: &Value<'a>) -> Outcome<'a> {
    let path = |name| objects::path(c, operation.field(name)?);
    let (target, given) = (path("path")?, operation.field("value").copied());
    let add =
        |value, new| if target.is_empty() { Some(new) } else { edit(c, value, target, Some(new)) };
    match operation.field("op")?.text()? {
        "add" => add(value, given?),
        "remove" => edit(c, value, target, None),
        "replace" if target.is_empty() => given,
        "replace" => add(edit(c, value, target, None)?, given?),
        "copy" => add(value, find(value, path("from")?)?),
        "move" => add(edit(c, value, path("from")?, None)?, find(value, path("from")?)?),
        "test" => (find(value, target)? == given?).then_some(value),
        _ => None,
    }
}

/// An index may be written as a string, and `-` is the end.
fn key_in<'a>(parent: Value<'a>, key: Value<'a>) -> Outcome<'a> {
    match (parent, key) {
        (Value::Array(items), Value::Str("-")) => Some(items.len().into()),
        (Value::Array(_), Value::Str(text)) => {
            text.parse().ok().map(Value::Int).filter(|index| index.to_string() == text)
        }
        _ => Some(key),
    }
}

fn find<'a>(value: Value<'a>, path: &[Value<'a>]) -> Outcome<'a> {
    path.iter().try_fold(value, |parent, key| parent.get(&key_in(parent, *key)?).copied())
}

/// `parent` with `new` added at `path`, or else with what is there removed.
fn edit<'a>(
    c: &Context<'a>,
    parent: Value<'a>,
    path: &[Value<'a>],
    new: Outcome<'a>,
) -> Outcome<'a> {
    let (key, rest) = path.split_first()?;
    let key = key_in(parent, *key)?;
    let is_addition = rest.is_empty() && new.is_some();
    let old = if is_addition { None } else { Some(*parent.get(&key)?) };
    let new = if rest.is_empty() { new } else { Some(edit(c, old?, rest, new)?) };
    let others = parent.elements().filter(|it| it.0 != key);
    match parent {
        Value::Object(_) => Some(c.object(others.chain(new.map(|it| (key, it))))),
        Value::Set(_) if is_addition && new != Some(key) => None,
        Value::Set(_) => Some(c.set(others.map(|it| it.0).chain(new))),
        Value::Array(items) => {
            let (before, after) = items.split_at_checked(key.int()?.try_into().ok()?)?;
            let after = &after[usize::from(!is_addition)..];
            Some(c.array(before.iter().chain(&new).chain(after).copied()))
        }
        _ => None,
    }
}
