//! Validates a custom resource by its CustomResourceDefinition.

mod change;
pub(crate) mod evaluator;
pub(crate) mod field_path;
mod formats;
mod kind;
pub(crate) mod openapi;
mod operators;
pub(crate) mod programs;
mod resource;
pub(crate) mod rules;
pub(crate) mod schema;
pub(crate) mod structure;
pub(crate) mod values;

pub use kind::{CustomKind, Definition};
pub use resource::{Report, validate_metadata};
