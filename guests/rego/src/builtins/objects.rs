//! Reading, comparing, merging and pruning objects.

use super::{Builtin, Context, Outcome};
use crate::Value;

pub(super) const BUILTINS: &[Builtin] = &[
    ("object.get", 3, |_, a| {
        a[0].entries()?;
        let found = match a[1] {
            Value::Array(path) => a[0].at(path),
            key => a[0].get(&key).copied(),
        };
        found.or(Some(a[2]))
    }),
    ("object.keys", 1, |c, a| Some(c.set(a[0].entries()?.iter().map(|it| it.0)))),
    ("object.filter", 2, |c, a| select(c, a, true)),
    ("object.remove", 2, |c, a| select(c, a, false)),
    ("object.subset", 2, |_, a| is_subset(&a[0], &a[1]).map(Value::from)),
    ("object.union", 2, |c, a| union(c, a[0], a[1])),
    ("object.union_n", 1, |c, a| {
        a[0].as_array()?.iter().try_fold(Value::EMPTY, |all, it| union(c, all, *it))
    }),
    ("json.filter", 2, |c, a| prune_object(c, a, true)),
    ("json.remove", 2, |c, a| prune_object(c, a, false)),
];

/// The entries whose keys are listed, or else the others.
fn select<'a>(c: &Context<'a>, arguments: &[Value<'a>], keeps: bool) -> Outcome<'a> {
    let keys = match arguments[1] {
        Value::Array(keys) => c.set(keys.iter().copied()),
        other => other.size().and(Some(other))?,
    };
    let kept = arguments[0].entries()?.iter().filter(|it| keys.get(&it.0).is_some() == keeps);
    Some(c.object(kept.copied()))
}

/// `None` unless both are objects.
fn union<'a>(c: &Context<'a>, one: Value<'a>, other: Value<'a>) -> Outcome<'a> {
    let (first, second) = (one.entries()?, other.entries()?);
    let merged = second
        .iter()
        .map(|&(key, new)| (key, one.get(&key).and_then(|old| union(c, *old, new)).unwrap_or(new)));
    Some(c.object(first.iter().copied().chain(merged)))
}

/// `None` if the two cannot be compared.
fn is_subset<'a>(whole: &Value<'a>, part: &Value<'a>) -> Option<bool> {
    Some(match (*whole, *part) {
        (Value::Object(_), Value::Object(part)) => part.iter().all(|(key, part)| {
            whole.get(key).is_some_and(|it| {
                it == part || it.kind() == part.kind() && is_subset(it, part) == Some(true)
            })
        }),
        (Value::Set(_), Value::Set(part)) => part.iter().all(|it| whole.get(it).is_some()),
        (Value::Array(whole), Value::Array(part)) => {
            part.is_empty() || whole.windows(part.len()).any(|it| it == part)
        }
        (Value::Array(whole), Value::Set(part)) => {
            !whole.is_empty() && part.iter().all(|it| whole.contains(it))
        }
        _ => return None,
    })
}

/// An array of keys, or keys that are separated by `/`.
pub(super) fn path<'a>(c: &Context<'a>, path: &Value<'a>) -> Option<&'a [Value<'a>]> {
    match path.text() {
        Some("") => Some(&[]),
        Some(text) => {
            let keys = text.trim_start_matches('/').split('/');
            c.array(keys.map(|key| c.string(key.replace("~1", "/").replace("~0", "~")))).items()
        }
        None => path.as_array(),
    }
}

fn prune_object<'a>(c: &Context<'a>, arguments: &[Value<'a>], keeps: bool) -> Outcome<'a> {
    arguments[0].entries()?;
    let mut paths =
        arguments[1].items()?.iter().map(|it| path(c, it)).collect::<Option<Vec<_>>>()?;
    paths.retain(|path| !path.is_empty());
    prune(c, arguments[0], &paths, keeps)
}

/// `value` with only what is at `paths` if `keeps`, or else without that. `None` if nothing is left.
fn prune<'a>(
    c: &Context<'a>,
    value: Value<'a>,
    paths: &[&[Value<'a>]],
    keeps: bool,
) -> Outcome<'a> {
    if paths.iter().any(|path| path.is_empty()) {
        return keeps.then_some(value);
    }
    let child = |key: Value<'a>, child: Value<'a>| {
        let below =
            Vec::from_iter(paths.iter().filter(|path| path[0] == key).map(|path| &path[1..]));
        if below.is_empty() { (!keeps).then_some(child) } else { prune(c, child, &below, keeps) }
    };
    let elements = value.elements();
    Some(match value {
        Value::Object(_) => c.object(elements.filter_map(|(key, it)| Some((key, child(key, it)?)))),
        Value::Array(_) => {
            c.array(elements.filter_map(|(at, it)| child(c.string(at.to_string()), it)))
        }
        Value::Set(_) => c.set(elements.filter_map(|(key, it)| child(key, it))),
        other => other,
    })
}
