//! Accessors for objects of any kind. A missing field reads as empty.

use serde_json::Value;

/// Replaces a part of an object that nests too deeply to be read.
pub const UNREADABLE: &str = "(nested too deeply)";

/// The string in `value`.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The items of a list.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The items of a list, for editing.
pub fn items_mut(value: Option<&mut Value>) -> &mut [Value] {
    value.and_then(Value::as_array_mut).map_or(&mut [], Vec::as_mut_slice)
}

/// Removes `key` from `map` and returns its value.
pub fn remove(map: &mut Value, key: &str) -> Value {
    map.as_object_mut().and_then(|map| map.remove(key)).unwrap_or_default()
}

/// The value of the label `name`.
pub fn label<'a>(object: &'a Value, name: &str) -> Option<&'a str> {
    object["metadata"]["labels"][name].as_str()
}

/// Whether the object is being deleted.
pub fn is_terminating(object: &Value) -> bool {
    !object["metadata"]["deletionTimestamp"].is_null()
}
