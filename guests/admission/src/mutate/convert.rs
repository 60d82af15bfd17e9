//! Converts between CEL values and JSON for mutations.

use plimsoll_cel::{Arena, Map, Value, json};
use serde_json::Value as Json;

use super::json_patch::Operation;

pub(crate) fn to_json<'a>(arena: &'a Arena, value: Value<'a>) -> Result<Json, String> {
    let entries = |map: Map<'a>| {
        let entry = |(key, value): &(Value<'a>, Value<'a>)| match key {
            Value::Str(key) => Ok(((*key).to_owned(), to_json(arena, *value)?)),
            _ => Err(format!("a key of type {} cannot be written as JSON", key.type_name())),
        };
        map.sorted(arena).iter().map(entry).collect::<Result<_, _>>().map(Json::Object)
    };
    match value {
        Value::Null => Ok(Json::Null),
        Value::Bool(flag) => Ok(flag.into()),
        Value::Int(number) => Ok(number.into()),
        Value::Uint(number) => Ok(number.into()),
        // Go writes `2.0` as `2`.
        Value::Double(n) if n.fract() == 0.0 && n.abs() < 2f64.powi(53) => Ok((n as i64).into()),
        Value::Double(number) if number.is_finite() => Ok(number.into()),
        Value::Str(text) => Ok(text.into()),
        Value::List(items) => items.iter().map(|item| to_json(arena, *item)).collect(),
        Value::Map(map) => entries(map),
        Value::Object(object) if object.type_name.starts_with("Object") => entries(object.fields),
        Value::Optional(Some(value)) => to_json(arena, *value),
        other => Err(format!("a value of type {} cannot be written as JSON", other.type_name())),
    }
}

/// Converts `after` to a CEL value that shares its unchanged parts with `old`, the CEL value of
/// `before`. The arena frees nothing, so a full copy per mutation would use up a call's memory.
pub(super) fn from_json_sharing<'a>(
    arena: &'a Arena,
    old: Option<Value<'a>>,
    before: &Json,
    after: &Json,
) -> Result<Value<'a>, json::Error> {
    match (old, after) {
        (Some(old), _) if before == after => Ok(old),
        (Some(Value::Map(old)), Json::Object(fields)) => {
            let mut entries = Vec::with_capacity(fields.len());
            for (key, value) in fields {
                let value = from_json_sharing(arena, old.field(key), &before[key], value)?;
                entries.push((Value::Str(arena.alloc_str(key)), value));
            }
            Ok(Value::Map(Map::like_json(arena, &entries)))
        }
        (Some(Value::List(old)), Json::Array(items)) => {
            let item = |(at, item): (usize, _)| {
                from_json_sharing(arena, old.get(at).copied(), &before[at], item)
            };
            let items: Vec<_> = items.iter().enumerate().map(item).collect::<Result<_, _>>()?;
            Ok(Value::list(arena, items))
        }
        _ => json::parse(arena, arena.alloc_str(&after.to_string())),
    }
}

/// The result of an `applyConfiguration`.
pub(super) fn configuration<'a>(arena: &'a Arena, value: Value<'a>) -> Result<Json, String> {
    if value.type_name() != "Object" {
        let found = value.type_name();
        return Err(format!("unsupported return type from ApplyConfiguration expression: {found}"));
    }
    check_names(arena, value, "Object")?;
    check_literals(arena, value, "Object", true)?;
    to_json(arena, value)
}

/// The result of a `jsonPatch`.
pub(super) fn operations<'a>(
    arena: &'a Arena,
    list: Value<'a>,
) -> Result<Vec<Operation<'a>>, String> {
    let wrong = || "type mismatch: the expression must evaluate to a list of JSONPatch".to_owned();
    let Value::List(items) = list else { return Err(wrong()) };
    let operation = |item: &Value<'a>| {
        let Value::Object(object) = item else { return Err(wrong()) };
        let is_known =
            |key: &Value<'_>| matches!(key.as_str(), Some("op" | "path" | "from" | "value"));
        if object.type_name != "JSONPatch"
            || !object.fields.sorted(arena).iter().all(|(key, _)| is_known(key))
        {
            return Err(wrong());
        }
        let text = |key| match item.field(key) {
            None => Ok(""),
            Some(text) => text.as_str().ok_or(format!("a JSONPatch's `{key}` must be a string")),
        };
        let value = item.field("value");
        if let Some(value @ Value::Object(object)) = value {
            check_names(arena, value, object.type_name)?;
        }
        let value = value.map(|value| to_json(arena, value)).transpose()?;
        Ok(Operation { op: text("op")?, path: text("path")?, from: text("from")?, value })
    };
    items.iter().map(operation).collect()
}

/// The type of each `Object.a.b{...}` must name the fields that lead to it.
fn check_names<'a>(arena: &'a Arena, value: Value<'a>, path: &str) -> Result<(), String> {
    match value {
        Value::Object(object) if object.type_name != path => Err(format!(
            "type mismatch: unexpected type name \"{}\", expected \"{path}\", which matches field name path from root Object type",
            object.type_name
        )),
        _ => children(arena, value, path)
            .iter()
            .try_for_each(|(path, child)| check_names(arena, *child, path)),
    }
}

/// The API server accepts a map literal only as the value of a field, and never accepts null.
fn check_literals<'a>(
    arena: &'a Arena,
    value: Value<'a>,
    path: &str,
    is_field: bool,
) -> Result<(), String> {
    match value {
        Value::Map(map) if map.is_from_json() => Ok(()),
        Value::Map(_) if !is_field => {
            Err(format!("error applying patch: write `{path}{{...}}` in place of a map literal"))
        }
        Value::Null => {
            Err(format!("error applying patch: `{path}` is null; only a JSONPatch removes a field"))
        }
        _ => {
            let are_fields = matches!(value, Value::Object(_));
            children(arena, value, path)
                .iter()
                .try_for_each(|(path, child)| check_literals(arena, *child, path, are_fields))
        }
    }
}

/// The children of `value`, each with the type name that it must have.
fn children<'a>(arena: &'a Arena, value: Value<'a>, path: &str) -> Vec<(String, Value<'a>)> {
    match value {
        Value::Object(object) => (object.fields.sorted(arena).iter())
            .map(|(key, child)| (format!("{path}.{}", key.as_str().unwrap_or_default()), *child))
            .collect(),
        Value::Map(map) => {
            map.sorted(arena).iter().map(|(_, child)| (path.into(), *child)).collect()
        }
        Value::List(items) => items.iter().map(|item| (path.into(), *item)).collect(),
        _ => Vec::new(),
    }
}
