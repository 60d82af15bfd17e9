//! Functions on arrays and sets.

use std::slice;

use super::{Builtin, operators::select};
use crate::{Value, value::number};

pub(super) const BUILTINS: &[Builtin] = &[
    ("count", 1, |_, a| Some(a[0].size().or_else(|| Some(a[0].text()?.chars().count()))?.into())),
    ("sum", 1, |c, a| {
        a[0].items()?.iter().try_fold(Value::Int(0), |sum, it| number::add(c.arena, sum, *it))
    }),
    ("product", 1, |c, a| {
        a[0].items()?.iter().try_fold(Value::Int(1), |all, it| number::multiply(c.arena, all, *it))
    }),
    ("max", 1, |_, a| a[0].items()?.iter().max().copied()),
    ("min", 1, |_, a| a[0].items()?.iter().min().copied()),
    ("sort", 1, |c, a| {
        let items = c.arena.alloc_slice_copy(a[0].items()?);
        items.sort_unstable();
        Some(Value::Array(items))
    }),
    ("all", 1, |_, a| Some(a[0].items()?.iter().all(|it| matches!(it, Value::Bool(true))).into())),
    ("any", 1, |_, a| Some(a[0].items()?.iter().any(|it| matches!(it, Value::Bool(true))).into())),
    ("array.concat", 2, |c, a| {
        Some(c.array(a[0].as_array()?.iter().chain(a[1].as_array()?).copied()))
    }),
    ("array.flatten", 1, |c, a| {
        let inner =
            a[0].as_array()?.iter().flat_map(|it| it.as_array().unwrap_or(slice::from_ref(it)));
        Some(c.array(inner.copied()))
    }),
    ("array.reverse", 1, |c, a| Some(c.array(a[0].as_array()?.iter().rev().copied()))),
    ("array.slice", 3, |_, a| {
        let items = a[0].as_array()?;
        let end = a[2].int()?.clamp(0, items.len() as i64);
        Some(Value::Array(&items[a[1].int()?.clamp(0, end) as usize..end as usize]))
    }),
    ("intersection", 1, |c, a| match a[0].as_set()? {
        [] => Some(a[0]),
        sets => sets.iter().try_fold(sets[0], |common, it| select(c, common, *it, true)),
    }),
    ("union", 1, |c, a| {
        let sets = a[0].as_set()?.iter().map(Value::as_set).collect::<Option<Vec<_>>>()?;
        Some(c.set(sets.into_iter().flatten().copied()))
    }),
];
