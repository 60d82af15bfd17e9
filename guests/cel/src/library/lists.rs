//! Lists and sets.

use std::cmp::Ordering;

use bumpalo::collections::Vec as ArenaVec;

use crate::{Arena, Error, Outcome, Value, Value::*, map::Entry, operators::Operator};

/// The API server charges for each element, so its cost limit stops any longer range.
const MAX_RANGE: i64 = 1_000_000;

overloads! { arena;
    // Like `min` and `max`, this ignores a pair that has no order.
    method "isSorted"(List(items)) => Ok(Bool(items.is_sorted_by(|a, b| a.order(b) != Some(Ordering::Greater))));
    method "sum"(List(items)) => match items {
        [] => Ok(Int(0)),
        [first @ (Int(_) | Uint(_) | Double(_) | Duration(_)), rest @ ..] =>
            rest.iter().try_fold(*first, |sum, item| Operator::Add.apply(arena, sum, *item)),
        _ => Err(Error("no such overload: sum(list)")),
    };
    method "min"(List(items)) => min_or_max(items, Ordering::Less, Error("min called on empty list"));
    method "max"(List(items)) => min_or_max(items, Ordering::Greater, Error("max called on empty list"));
    method "indexOf"(List(items), target) => Ok(index(items.iter().position(|item| *item == target)));
    method "lastIndexOf"(List(items), target) => Ok(index(items.iter().rposition(|item| *item == target)));

    method "slice"(List(items), Int(start), Int(end)) => slice(arena, items, start, end);
    method "flatten"(List(items)) => flatten(arena, items, 1);
    method "flatten"(List(items), Int(depth)) => flatten(arena, items, depth);
    method "sort"(List(items)) => sort_by_keys(arena, arena.alloc_slice_fill_iter(items.iter().map(|item| (*item, *item))));
    method "reverse"(List(items)) => Ok(Value::list(arena, items.iter().rev().copied()));
    method "distinct"(List(items)) => {
        let mut kept = ArenaVec::new_in(arena);
        for item in items {
            if !kept.contains(item) {
                kept.push(*item);
            }
        }
        Ok(List(kept.into_bump_slice()))
    };
    function "lists.range"(Int(end)) => match end {
        ..=MAX_RANGE => Ok(Value::list(arena, (0..end).map(Int))),
        _ => Err(Error("operation cancelled: actual cost limit exceeded")),
    };

    function "sets.contains"(List(a), List(b)) => Ok(Bool(covers(a, b)));
    function "sets.equivalent"(List(a), List(b)) => Ok(Bool(covers(a, b) && covers(b, a)));
    function "sets.intersects"(List(a), List(b)) => Ok(Bool(a.iter().any(|item| b.contains(item))));
}

fn covers<'a>(all: &[Value<'a>], some: &[Value<'a>]) -> bool {
    some.iter().all(|item| all.contains(item))
}

fn index<'a>(found: Option<usize>) -> Value<'a> {
    Int(found.map_or(-1, |index| index as i64))
}

fn min_or_max<'a>(items: &[Value<'a>], better: Ordering, empty: Error<'a>) -> Outcome<'a> {
    let pick = |best: Value<'a>, item: Value<'a>| {
        if item.order(&best) == Some(better) { item } else { best }
    };
    items.iter().copied().reduce(pick).ok_or(empty)
}

fn slice<'a>(arena: &'a Arena, items: &'a [Value<'a>], start: i64, end: i64) -> Outcome<'a> {
    let problem = if start < 0 || end < 0 {
        "negative indexes not supported".into()
    } else if start > end {
        "start index must be less than or equal to end index".into()
    } else if end > items.len() as i64 {
        format!("list is length {}", items.len())
    } else {
        return Ok(List(&items[start as usize..end as usize]));
    };
    Err(Error::format(arena, format_args!("cannot slice({start}, {end}), {problem}")))
}

fn flatten<'a>(arena: &'a Arena, items: &[Value<'a>], depth: i64) -> Outcome<'a> {
    fn append<'a>(flat: &mut ArenaVec<'a, Value<'a>>, items: &[Value<'a>], depth: i64) {
        for item in items {
            match item {
                List(inner) if depth > 0 => append(flat, inner, depth - 1),
                _ => flat.push(*item),
            }
        }
    }
    if depth < 0 {
        return Err(Error("level must be non-negative"));
    }
    let mut flat = ArenaVec::new_in(arena);
    append(&mut flat, items, depth);
    Ok(List(flat.into_bump_slice()))
}

/// The entries' values, in the order of their keys.
pub(crate) fn sort_by_keys<'a>(arena: &'a Arena, entries: &mut [Entry<'a>]) -> Outcome<'a> {
    if entries.iter().any(|(key, _)| key.order(key).is_none()) {
        return Err(Error("list elements must be comparable"));
    }
    if entries.windows(2).any(|pair| pair[0].0.type_name() != pair[1].0.type_name()) {
        return Err(Error("list elements must have the same type"));
    }
    entries.sort_by(|a, b| a.0.order(&b.0).unwrap_or(Ordering::Equal));
    Ok(Value::list(arena, entries.iter().map(|entry| entry.1)))
}
