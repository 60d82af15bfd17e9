//! The functions that operators stand for, and those on types.

use super::{Builtin, Context, Outcome};
use crate::{Value, value::number};

pub(super) const BUILTINS: &[Builtin] = &[
    ("equal", 2, |_, a| Some((a[0] == a[1]).into())),
    ("neq", 2, |_, a| Some((a[0] != a[1]).into())),
    ("lt", 2, |_, a| Some((a[0] < a[1]).into())),
    ("lte", 2, |_, a| Some((a[0] <= a[1]).into())),
    ("gt", 2, |_, a| Some((a[0] > a[1]).into())),
    ("gte", 2, |_, a| Some((a[0] >= a[1]).into())),
    ("plus", 2, |c, a| number::add(c.arena, a[0], a[1])),
    ("minus", 2, |c, a| difference(c, a).or_else(|| number::subtract(c.arena, a[0], a[1]))),
    ("mul", 2, |c, a| number::multiply(c.arena, a[0], a[1])),
    ("div", 2, |c, a| number::divide(c.arena, a[0], a[1])),
    ("rem", 2, |c, a| Some(c.whole(a[0].as_whole()?.checked_rem(a[1].as_whole()?)?))),
    ("and", 2, |c, a| select(c, a[0], a[1], true)),
    ("or", 2, |c, a| Some(c.set(a[0].as_set()?.iter().chain(a[1].as_set()?).copied()))),
    ("set_diff", 2, difference),
    ("internal.member_2", 2, |_, a| {
        Some(Value::Bool(match a[1] {
            Value::Set(_) => a[1].get(&a[0]).is_some(),
            other => other.elements().any(|(_, value)| value == a[0]),
        }))
    }),
    ("internal.member_3", 3, |_, a| Some((a[2].get(&a[0]) == Some(&a[1])).into())),
    ("type_name", 1, |_, a| Some(a[0].kind().1.into())),
    ("is_null", 1, |_, a| Some(matches!(a[0], Value::Null).into())),
    ("is_boolean", 1, |_, a| Some(matches!(a[0], Value::Bool(_)).into())),
    ("is_number", 1, |_, a| Some(a[0].as_float().is_some().into())),
    ("is_string", 1, |_, a| Some(a[0].text().is_some().into())),
    ("is_array", 1, |_, a| Some(a[0].as_array().is_some().into())),
    ("is_object", 1, |_, a| Some(a[0].entries().is_some().into())),
    ("is_set", 1, |_, a| Some(a[0].as_set().is_some().into())),
    ("cast_null", 1, |_, a| matches!(a[0], Value::Null).then_some(a[0])),
    ("cast_boolean", 1, |_, a| matches!(a[0], Value::Bool(_)).then_some(a[0])),
    ("cast_string", 1, |_, a| a[0].text().map(Value::Str)),
    ("cast_array", 1, |_, a| a[0].items().map(Value::Array)),
    ("cast_object", 1, |_, a| a[0].entries().map(Value::Object)),
    ("cast_set", 1, |c, a| Some(c.set(a[0].items()?.iter().copied()))),
    ("trace", 1, |_, a| a[0].text().and(Some(true.into()))),
];

fn difference<'a>(c: &Context<'a>, arguments: &[Value<'a>]) -> Outcome<'a> {
    select(c, arguments[0], arguments[1], false)
}

/// The members of the set `one` that the set `other` has, or else those that it lacks.
pub(super) fn select<'a>(
    c: &Context<'a>,
    one: Value<'a>,
    other: Value<'a>,
    has: bool,
) -> Outcome<'a> {
    let (members, others) = (one.as_set()?, other.as_set()?);
    let kept = members.iter().filter(|it| others.binary_search(it).is_ok() == has);
    c.array(kept.copied()).items().map(Value::Set)
}
