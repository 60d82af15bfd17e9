//! A view of the built-in types, for code that walks them.

use crate::types::{self, Struct, Type};

/// A built-in Kubernetes type, in a stable version.
#[derive(Clone, Copy, Debug)]
pub struct Builtin(pub(crate) &'static Struct);

/// The type of a field of a [`Builtin`] or a [`crate::Layout`], as its JSON has it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Shape<S = Builtin> {
    /// Any JSON.
    Any,
    /// A boolean.
    Bool,
    /// Base64 text.
    Bytes,
    /// A number.
    Float,
    /// An integer.
    Int,
    /// An integer or text.
    IntOrString,
    /// A list of the given type.
    List(Box<Self>),
    /// A map from text to the given type.
    Map(Box<Self>),
    /// A quantity, such as `500m`.
    Quantity,
    /// Text.
    String,
    /// A map with fixed fields.
    Struct(S),
    /// An RFC 3339 time.
    Time,
}

impl Builtin {
    /// Its Go package and name, such as `core/v1.PodSpec`.
    pub fn name(self) -> &'static str {
        self.0.name
    }

    /// The names and types of its fields.
    pub fn fields(self) -> impl Iterator<Item = (&'static str, Shape)> {
        let structure = |index| Self(types::at(index));
        self.0.fields.iter().map(move |field| (field.name, Shape::of(&field.of, structure)))
    }
}

impl<S> Shape<S> {
    pub(crate) fn of(of: &Type, structure: fn(usize) -> S) -> Self {
        match of {
            Type::Any | Type::SchemaOrAny => Self::Any,
            Type::Bool => Self::Bool,
            Type::Bytes => Self::Bytes,
            Type::Float => Self::Float,
            Type::Int32 | Type::Int64 => Self::Int,
            Type::IntOrString => Self::IntOrString,
            Type::List(of) => Self::List(Self::of(of, structure).into()),
            Type::Map(of) => Self::Map(Self::of(of, structure).into()),
            Type::MicroTime | Type::Time => Self::Time,
            Type::Quantity | Type::Resource => Self::Quantity,
            Type::String => Self::String,
            Type::Struct(index) => Self::Struct(structure(*index)),
        }
    }
}
