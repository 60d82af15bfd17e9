//! Comparing and pruning nested values.

use std::collections::{BTreeMap, BTreeSet};

use regorus::Value;

use super::{Builtin, array, items, string};

pub(super) const BUILTINS: &[Builtin] = &[
    ("object.subset", 2, |a| is_subset(&a[0], &a[1]).map(Value::from)),
    ("json.filter", 2, |a| {
        prune(a[0].as_object().and(Ok(&a[0])).ok()?, &borrowed(&paths(&a[1])?), true)
    }),
    ("json.remove", 2, |a| {
        prune(a[0].as_object().and(Ok(&a[0])).ok()?, &borrowed(&paths(&a[1])?), false)
    }),
];

/// `None` if the two cannot be compared.
fn is_subset(whole: &Value, part: &Value) -> Option<bool> {
    Some(match (whole, part) {
        (Value::Object(whole), Value::Object(part)) => part.iter().all(|(key, part)| {
            let is_alike =
                |whole: &Value| std::mem::discriminant(whole) == std::mem::discriminant(part);
            whole
                .get(key)
                .is_some_and(|it| it == part || is_alike(it) && is_subset(it, part) == Some(true))
        }),
        (Value::Set(whole), Value::Set(part)) => part.is_subset(whole),
        (Value::Array(whole), Value::Array(part)) => {
            part.is_empty() || whole.as_slice().windows(part.len()).any(|it| it == part.as_slice())
        }
        (Value::Array(whole), Value::Set(part)) => {
            !whole.is_empty() && part.iter().all(|it| whole.contains(it))
        }
        _ => return None,
    })
}

/// Each path is an array of keys, or keys that are separated by `/`.
fn paths(list: &Value) -> Option<Vec<Vec<Value>>> {
    let path = |path: &Value| match string(path) {
        Some("") => Some(Vec::new()),
        Some(text) => {
            let keys = text.trim_start_matches('/').split('/');
            Some(keys.map(|key| key.replace("~1", "/").replace("~0", "~").into()).collect())
        }
        None => Some(path.as_array().ok()?.to_vec()),
    };
    let all = items(list)?.into_iter().map(path).collect::<Option<Vec<_>>>()?;
    Some(all.into_iter().filter(|path| !path.is_empty()).collect())
}

fn borrowed(paths: &[Vec<Value>]) -> Vec<&[Value]> {
    paths.iter().map(Vec::as_slice).collect()
}

/// `value` with only what is at `paths` if `keeps`, or else without that. `None` if nothing is left.
fn prune(value: &Value, paths: &[&[Value]], keeps: bool) -> Option<Value> {
    if paths.iter().any(|path| path.is_empty()) {
        return keeps.then(|| value.clone());
    }
    let child = |key: &Value, child: &Value| {
        let below =
            Vec::from_iter(paths.iter().filter(|path| path[0] == *key).map(|path| &path[1..]));
        if below.is_empty() { (!keeps).then(|| child.clone()) } else { prune(child, &below, keeps) }
    };
    Some(match value {
        Value::Object(fields) => BTreeMap::from_iter(
            fields.iter().filter_map(|(key, it)| Some((key.clone(), child(key, it)?))),
        )
        .into(),
        Value::Array(items) => {
            array(items.iter().enumerate().filter_map(|(at, it)| child(&at.to_string().into(), it)))
        }
        Value::Set(items) => {
            BTreeSet::from_iter(items.iter().filter_map(|it| child(it, it))).into()
        }
        other => other.clone(),
    })
}
