//! Sprig's functions for maps. `set`, `unset` and the merges change their first argument.

use plimsoll_gotemplate::{
    Args, Map,
    Param::{Any, Dict, Text},
    Str, Value, types,
};

use super::{Function, Result, pure, to_text};

pub(super) static ALL: &[Function] = &[
    pure("dict", &[], |args| {
        let entry = |pair: &[Value]| {
            let key = if let Value::Str(key) = &pair[0] {
                key.clone()
            } else {
                to_text(&pair[0])?.into()
            };
            Ok((key, pair.get(1).cloned().unwrap_or_else(|| "".into())))
        };
        Ok(args.chunks(2).map(entry).collect::<Result<Map>>()?.into())
    })
    .and_any(Any),
    pure("get", &[Dict, Text], |args| {
        Ok(args.map(0).get(args.text(1)).unwrap_or_else(|| "".into()))
    }),
    pure("set", &[Dict, Text, Any], |args| {
        if args[0].ty().is_nil {
            return Err("the map is nil".into());
        }
        args.map(0).set(args.text(1), args[2].clone());
        Ok(args[0].clone())
    }),
    pure("unset", &[Dict, Text], |args| {
        args.map(0).remove(args.text(1));
        Ok(args[0].clone())
    }),
    pure("hasKey", &[Dict, Text], |args| {
        Ok(args.map(0).entries().contains_key(args.text(1)).into())
    }),
    pure("pluck", &[Text], |args| {
        Ok(Value::list(
            &types::LIST,
            (1..args.len()).filter_map(|index| args.map(index).get(args.text(0))),
        ))
    })
    .and_any(Dict),
    // Go gives these two in a random order.
    pure("keys", &[], |args| {
        let entries = (0..args.len()).flat_map(|index| args.map(index).pairs());
        Ok(Value::list(&types::STRINGS, entries.map(|(key, _)| key)))
    })
    .and_any(Dict),
    pure("values", &[Dict], |args| {
        Ok(Value::list(&types::LIST, args.map(0).entries().values().cloned()))
    }),
    pure("pick", &[Dict], |args| select(args, true)).and_any(Text),
    pure("omit", &[Dict], |args| select(args, false)).and_any(Text),
    pure("merge mustMerge", &[Dict], |args| merge_all(args, false)).and_any(Dict),
    pure("mergeOverwrite mustMergeOverwrite", &[Dict], |args| merge_all(args, true)).and_any(Dict),
    pure("dig", &[Any, Any, Any], dig).and_any(Any),
];

/// The entries whose keys are among the arguments, or are not.
fn select(args: Args<'_>, is_named: bool) -> Result {
    let test =
        |(key, _): &(Str, Value)| args.from(1).iter().any(|it| it.text() == &**key) == is_named;
    Ok(Map::from_iter(args.map(0).pairs().into_iter().filter(test)).into())
}

fn merge_all(args: Args<'_>, overwrite: bool) -> Result {
    let is_new = args[0].ty().is_nil && args.iter().any(|it| !it.ty().is_nil);
    let target = if is_new { Map::default() } else { args.map(0) };
    (1..args.len()).try_for_each(|index| merge(&target, &args.map(index), overwrite, 0))?;
    Ok(target.into())
}

/// As in Sprig, a map that `target` lacks is not copied, so the two then share it.
fn merge(target: &Map, source: &Map, overwrite: bool, depth: usize) -> Result<()> {
    let depth = Value::descend(depth)?;
    for (key, new) in source.pairs() {
        let replaces = match (target.get(&key), &new) {
            (_, Value::Nil) => overwrite,
            (Some(Value::Map(old)), Value::Map(new)) => {
                if !old.ty.is_nil && !old.is_same(new) {
                    merge(&old, new, overwrite, depth)?;
                }
                old.entries().is_empty()
            }
            (old, _) => overwrite || !old.is_some_and(|old| old.is_true()),
        };
        if replaces {
            target.entries_mut().insert(key, new);
        }
    }
    Ok(())
}

fn dig(args: Args<'_>) -> Result {
    let [keys @ .., default, start] = args.0 else { return Ok(Value::Nil) };
    if !keys.iter().all(|key| matches!(key, Value::Str(_))) {
        return Err("every key must be a string".into());
    }
    let mut value = start.clone();
    for key in keys {
        let found = match &value {
            Value::Map(map) if map.ty.name == types::MAP.name => map.get(key.text()),
            other => {
                return Err(format!("expected type {}, not {}", types::MAP.name, other.ty().name));
            }
        };
        let Some(found) = found else { return Ok(default.clone()) };
        value = found;
    }
    Ok(value)
}
