//! Accessors for objects of any kind. A missing field reads as empty.

pub use plimsoll_defaults::tree::{items, take as remove, text};
use serde_json::Value;

/// Replaces a part of an object that nests too deeply to be read.
pub const UNREADABLE: &str = "(nested too deeply)";

/// The items of a list, for editing.
pub fn items_mut(value: Option<&mut Value>) -> &mut [Value] {
    value.and_then(Value::as_array_mut).map_or(&mut [], Vec::as_mut_slice)
}

/// The value of the label `name`.
pub fn label<'a>(object: &'a Value, name: &str) -> Option<&'a str> {
    object["metadata"]["labels"][name].as_str()
}

/// Whether the object is being deleted.
pub fn is_terminating(object: &Value) -> bool {
    !object["metadata"]["deletionTimestamp"].is_null()
}
