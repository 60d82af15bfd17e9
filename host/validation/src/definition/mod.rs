//! Validates a CustomResourceDefinition itself.

mod expressions;
mod keywords;
mod spec;
mod structural;
mod types;
mod version;

pub use spec::validate_definition;
