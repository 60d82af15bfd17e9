//! Helpers for editing JSON. They accept a value of any type, and never leave a stray `null`.

use serde_json::{Map, Value};

/// The text of `value`, or else the empty string.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The items of `value`, or else none.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The entries of `value`, or else none.
pub fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// The items of the list at `key`, or else none.
pub fn items_mut<'a>(parent: &'a mut Value, key: &str) -> &'a mut [Value] {
    parent.get_mut(key).and_then(Value::as_array_mut).map_or(&mut [], Vec::as_mut_slice)
}

/// The value at `key`, which is `null` if it is new. `parent` becomes a map if it is not one.
fn slot<'a>(parent: &'a mut Value, key: &str) -> &'a mut Value {
    if !parent.is_object() {
        *parent = Map::new().into();
    }
    &mut parent[key]
}

/// The map at `key`, created if it is missing.
pub fn map_at<'a>(parent: &'a mut Value, key: &str) -> &'a mut Value {
    let child = slot(parent, key);
    if !child.is_object() {
        *child = Map::new().into();
    }
    child
}

/// Sets `key`.
pub fn set(parent: &mut Value, key: &str, value: impl Into<Value>) {
    *slot(parent, key) = value.into();
}

/// Sets `key`, unless it has a value or `value` is `null`.
pub fn fill(parent: &mut Value, key: &str, value: impl Into<Value>) {
    if parent.get(key).is_none_or(Value::is_null)
        && let value = value.into()
        && !value.is_null()
    {
        set(parent, key, value);
    }
}

/// Gives the map at `key` each entry of `defaults` that it lacks.
pub fn fill_map(parent: &mut Value, key: &str, defaults: &Value) {
    for (name, value) in entries(defaults) {
        fill(map_at(parent, key), name, value.clone());
    }
}

/// Adds `item` to the list at `key`, created if it is missing.
pub fn push(parent: &mut Value, key: &str, item: impl Into<Value>) {
    match slot(parent, key) {
        Value::Array(items) => items.push(item.into()),
        other => *other = vec![item.into()].into(),
    }
}

/// Removes `key`, and returns its value or else `null`.
pub fn take(parent: &mut Value, key: &str) -> Value {
    parent.as_object_mut().and_then(|map| map.remove(key)).unwrap_or_default()
}

/// Removes `name` from the map at `key`, and removes the map too if that leaves it empty.
pub fn take_entry(parent: &mut Value, key: &str, name: &str) -> Value {
    let Some(Value::Object(map)) = parent.get_mut(key) else { return Value::Null };
    let taken = map.remove(name).unwrap_or_default();
    if map.is_empty() {
        take(parent, key);
    }
    taken
}

/// Copies `key` from `source`, or removes it if `source` lacks it.
pub fn copy(parent: &mut Value, key: &str, source: &Value) {
    match source.get(key) {
        Some(value) => set(parent, key, value.clone()),
        None => drop(take(parent, key)),
    }
}
