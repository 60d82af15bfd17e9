//! Sprig's functions for lists, defaults and types.

use std::rc::Rc;

use plimsoll_gotemplate::{
    Args,
    Param::{Any, Bool, Int, Text},
    Value, types,
};

use super::{Function, Result, math::integer, pure};

pub(super) static ALL: &[Function] = &[
    pure("default", &[Any], |args| {
        Ok(args.get(1).filter(|it| it.is_true()).unwrap_or(&args[0]).clone())
    })
    .and_any(Any),
    pure("empty", &[Any], |args| Ok((!args[0].is_true()).into())),
    pure("coalesce", &[], |args| {
        Ok(args.iter().find(|it| it.is_true()).cloned().unwrap_or_default())
    })
    .and_any(Any),
    pure("all", &[], |args| Ok(args.iter().all(Value::is_true).into())).and_any(Any),
    pure("any", &[], |args| Ok(args.iter().any(Value::is_true).into())).and_any(Any),
    pure("ternary", &[Any, Any, Bool], |args| Ok(args[usize::from(!args[2].is_true())].clone())),
    pure("typeOf", &[Any], |args| Ok(args[0].ty().name.into())),
    pure("typeIs", &[Text, Any], |args| Ok((args[1].ty().name.as_bytes() == args.text(0)).into())),
    pure("typeIsLike", &[Text, Any], |args| {
        let name = args[1].ty().name;
        Ok([name, name.trim_start_matches('*')].map(str::as_bytes).contains(&args.text(0)).into())
    }),
    pure("kindOf", &[Any], |args| Ok(args[0].ty().kind.into())),
    pure("kindIs", &[Text, Any], |args| Ok((args[1].ty().kind.as_bytes() == args.text(0)).into())),
    pure("deepEqual", &[Any, Any], |args| Ok(args[0].deep_equals(&args[1]).into())),
    pure("deepCopy mustDeepCopy", &[Any], |args| match args[0].is_nil() {
        true => Err("nil cannot be copied".into()),
        false => args[0].deep_copy(),
    }),
    pure("list tuple", &[], |args| Ok(args.to_vec().into())).and_any(Any),
    pure("append push mustAppend mustPush", &[Any, Any], |args| {
        Ok([&items(&args[0])?, args.from(1)].concat().into())
    }),
    pure("prepend mustPrepend", &[Any, Any], |args| {
        Ok([args.from(1), &items(&args[0])?].concat().into())
    }),
    pure("first mustFirst", &[Any], |args| {
        Ok(items(&args[0])?.first().cloned().unwrap_or_default())
    }),
    pure("last mustLast", &[Any], |args| Ok(items(&args[0])?.last().cloned().unwrap_or_default())),
    pure("rest mustRest", &[Any], |args| {
        Ok(or_nil(items(&args[0])?.split_first().map(|it| it.1.to_vec())))
    }),
    pure("initial mustInitial", &[Any], |args| {
        Ok(or_nil(items(&args[0])?.split_last().map(|it| it.1.to_vec())))
    }),
    pure("reverse mustReverse", &[Any], |args| {
        Ok(Value::list(&types::LIST, items(&args[0])?.iter().rev().cloned()))
    }),
    pure("compact mustCompact", &[Any], |args| keep(&args[0], |item, _| item.is_true())),
    pure("uniq mustUniq", &[Any], |args| keep(&args[0], |item, kept| !contains(kept, item))),
    pure("without mustWithout", &[Any], |args| {
        keep(&args[0], |item, _| !contains(args.from(1), item))
    })
    .and_any(Any),
    pure("has mustHas", &[Any, Any], |args| {
        Ok((!args[1].is_nil() && contains(&items(&args[1])?, &args[0])).into())
    }),
    pure("concat", &[], |args| {
        let lists = args.iter().map(items).collect::<Result<Vec<_>>>()?;
        let all: Vec<_> = lists.iter().flat_map(|list| list.iter().cloned()).collect();
        Ok(or_nil(Some(all).filter(|all| !all.is_empty())))
    })
    .and_any(Any),
    pure("slice mustSlice", &[Any], slice).and_any(Any),
    pure("chunk mustChunk", &[Int, Any], |args| {
        let size = usize::try_from(args.int(0).min(i32::MAX.into())).ok().filter(|size| *size > 0);
        let (all, size) = (items(&args[1])?, size.ok_or("the size must be positive")?);
        Ok(Value::list(&types::LISTS, all.chunks(size).map(<[Value]>::to_vec)))
    }),
];

fn items(value: &Value) -> Result<Rc<Vec<Value>>> {
    value.items().ok_or_else(|| format!("expected a list, not type {}", value.ty().name))
}

/// Go's nil slice is empty, but is `null` in YAML and JSON.
fn or_nil(items: Option<Vec<Value>>) -> Value {
    Value::list(
        if items.is_some() { &types::LIST } else { &types::NIL_LIST },
        items.unwrap_or_default(),
    )
}

fn contains(list: &[Value], value: &Value) -> bool {
    list.iter().any(|item| item.deep_equals(value))
}

/// The items for which `test` holds, given those that were kept before.
fn keep(list: &Value, test: impl Fn(&Value, &[Value]) -> bool) -> Result {
    let mut kept = Vec::new();
    for item in items(list)?.iter() {
        if test(item, &kept) {
            kept.push(item.clone());
        }
    }
    Ok(kept.into())
}

fn slice(args: Args<'_>) -> Result {
    let all = items(&args[0])?;
    if all.is_empty() {
        return Ok(Value::Nil);
    }
    let bound =
        |index, default| args.get(index).map_or(Some(default), |it| integer(it).try_into().ok());
    let part = bound(1, 0).zip(bound(2, all.len())).and_then(|(start, end)| all.get(start..end));
    Ok(Value::list(args[0].ty(), part.ok_or("the bounds are out of range")?.to_vec()))
}
