//! The rules for Kubernetes' own kinds.

use serde_json::Value;

use crate::{error::FieldError, field, metadata, syntax};

/// Validates an object of a built-in kind. `old` is `null` unless the request is an update.
pub fn validate_builtin(object: &Value, old: &Value) -> Vec<FieldError> {
    field::validate(object, |object| metadata::object_metadata(object, old, syntax::path_segment))
}
