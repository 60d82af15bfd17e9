//! Reading JSON in which a missing value counts as an empty one.

use serde_json::Value;

/// The items of a list.
pub fn items(value: &Value) -> std::slice::Iter<'_, Value> {
    value.as_array().map_or([].iter(), |it| it.iter())
}

/// The text of a string.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
