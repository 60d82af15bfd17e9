//! Validates an object as kube-apiserver does, between mutation and the validating policies.
//!
//! Objects must already be decoded and defaulted, as `plimsoll-defaults` does. Where a rule depends
//! on a cluster's flags or state, the most permissive cluster is assumed: refusing what a server
//! takes is the worse fault.
//!
//! No error quotes a value, since any value may be a secret.

mod builtin;
mod custom;
mod definition;
mod error;
mod field;
mod metadata;
mod syntax;
mod versions;

pub use builtin::{GatedField, gated_fields, validate_builtin};
pub use custom::{CustomKind, Definition, Report, validate_metadata};
pub use definition::validate_definition;
pub use error::{Cause, FieldError};
pub use versions::{Availability, KubernetesVersion, UnknownFields, kind_of_any_release};
