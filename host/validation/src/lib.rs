//! Validates an object as kube-apiserver does, between mutation and the validating policies.
//!
//! Objects must already be decoded and defaulted, as `plimsoll-defaults` does. The rules are those of the
//! default feature gates. What depends on a cluster's state is accepted, since refusing what a
//! server takes is the worse fault.
//!
//! No error quotes a value other than a name, since any value may be a secret.

mod builtin;
mod custom;
mod definition;
mod error;
mod field;
mod metadata;
mod syntax;
mod versions;

pub use builtin::{GatedField, gated_fields, job_labels, validate_builtin};
pub use custom::{CustomKind, Definition, Report, validate_metadata};
pub use definition::validate_definition;
pub use error::{Cause, FieldError};
pub use versions::{Availability, KubernetesVersion, UnknownFields, kind_of_any_release};
