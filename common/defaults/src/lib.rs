//! Decodes and defaults an object as kube-apiserver 1.34 does.
//!
//! The server reads JSON into Go structs, fills in defaults, and writes JSON again for policies. So
//! unknown fields and most zero values are dropped, some empty structs appear, and quantities and
//! times take their canonical form. This is a pure function, which host and guests share.
//!
//! No error quotes a value, since any value may be a secret.

mod custom;
mod decode;
mod image;
mod kinds;
mod layout;
mod merge;
mod quantity;
mod quantity_syntax;
mod rules;
mod shape;
pub mod tree;
mod types;

use std::fmt;

pub use kinds::{BuiltinKind, builtin_kinds};
pub use layout::Layout;
pub use quantity::Quantity;
pub use quantity_syntax::{Notation, QuantityError, QuantityParts};
use serde_json::Value;
pub use shape::{Builtin, Shape};

use crate::decode::{Decoder, Path};

/// The schema of a kind.
#[derive(Clone, Copy, Debug)]
pub enum Schema<'a> {
    /// A built-in kind.
    Builtin(Builtin),
    /// The `openAPIV3Schema` of its CustomResourceDefinition.
    Custom(&'a Value),
    /// No schema is known.
    Unknown,
}

/// A value that the server cannot decode.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Malformed {
    /// The JSON pointer of the value.
    pub pointer: String,
    /// Names the field, and what it must be.
    pub message: String,
}

/// A field that its kind does not have, and that decoding dropped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnknownField {
    /// Its path as the API server writes it, such as `spec.containers[0].imag`.
    pub path: String,
    /// Its JSON pointer.
    pub pointer: String,
    /// Its own name.
    pub name: String,
    /// The fields that are allowed in its place.
    pub known: Vec<String>,
}

impl Builtin {
    /// The type of `kind` in `api_version`, if Kubernetes has one. The first call reads a table.
    pub fn find(api_version: &str, kind: &str) -> Option<Self> {
        types::find(&types::name_of(api_version, kind)?).map(Self)
    }

    /// Go's zero value of `status`, which has no defaults, if the type has that field.
    pub fn empty_status(self) -> Option<Value> {
        self.0.field("status").map(decode::zero)
    }
}

impl Schema<'_> {
    /// Decodes and defaults `object`, and returns the paths of the unknown fields that it dropped.
    pub fn apply(self, object: &mut Value) -> Result<Vec<String>, Malformed> {
        self.decode(object).map(paths)
    }

    /// [`Self::apply`], with more about each unknown field.
    pub fn decode(self, object: &mut Value) -> Result<Vec<UnknownField>, Malformed> {
        match self {
            Self::Builtin(Builtin(of)) => {
                let mut decoder = Decoder::default();
                decoder.structure(of, object, &Path::Root)?;
                Ok(decoder.unknown)
            }
            Self::Custom(schema) => custom::apply_schema(schema, object, true),
            Self::Unknown => Ok(Vec::new()),
        }
    }

    /// [`Self::apply`] after a mutation. A custom resource is not pruned again until it is stored.
    pub fn reapply(self, object: &mut Value) -> Result<Vec<String>, Malformed> {
        match self {
            Self::Custom(schema) => custom::apply_schema(schema, object, false).map(paths),
            _ => self.apply(object),
        }
    }

    /// Merges an apply configuration into `object`, as a mutating policy does.
    pub fn merge(self, object: &mut Value, configuration: Value) -> Result<(), String> {
        merge::merge(self, object, configuration, false)
    }

    /// [`Self::merge`], which also replaces atomic lists and maps, as server-side apply does.
    pub fn merge_replacing(self, object: &mut Value, configuration: Value) -> Result<(), String> {
        merge::merge(self, object, configuration, true)
    }
}

fn paths(fields: Vec<UnknownField>) -> Vec<String> {
    fields.into_iter().map(|field| field.path).collect()
}

impl fmt::Display for Malformed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Malformed {}
