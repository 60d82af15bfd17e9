//! Values. They are `Copy`, and borrow from the input, the program or the call's arena.

use std::{cmp::Ordering, net::IpAddr};

use crate::{
    Arena, Error, Map,
    library::{Amount, Parts, Prefix, Version},
};

/// The result of evaluating an expression.
pub type Outcome<'a> = Result<Value<'a>, Error<'a>>;

/// A CEL value. `==` is CEL's: numbers of different types can be equal.
#[derive(Clone, Copy, Debug)]
pub enum Value<'a> {
    /// `null`.
    Null,
    /// `bool`.
    Bool(bool),
    /// `int`.
    Int(i64),
    /// `uint`.
    Uint(u64),
    /// `double`.
    Double(f64),
    /// `string`.
    Str(&'a str),
    /// `bytes`.
    Bytes(&'a [u8]),
    /// `list`.
    List(&'a [Value<'a>]),
    /// `map`.
    Map(Map<'a>),
    /// `optional_type`.
    Optional(Option<&'a Value<'a>>),
    /// A duration in nanoseconds.
    Duration(i64),
    /// A time in the years 1 to 9999: seconds since 1970, nanoseconds, and the offset in minutes
    /// east of UTC with which it prints.
    Timestamp(i64, u32, i16),
    /// A type, by name.
    Type(&'a str),
    /// The result of `quantity`.
    Quantity(&'a Amount),
    /// The result of `url`.
    Url(&'a Parts<'a>),
    /// The result of `ip`.
    Ip(&'a IpAddr),
    /// The result of `cidr`.
    Cidr(&'a Prefix),
    /// The result of `semver`.
    Semver(&'a Version<'a>),
    /// A named format, such as `format.uuid()`.
    Format(&'a str),
    /// A value of a type that a guest defines.
    Object(&'a Object<'a>),
}

/// A value of a type that a guest defines. Selecting a field reads `fields`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Object<'a> {
    /// Such as `JSONPatch` or `Object.spec`.
    pub type_name: &'a str,
    /// The object's fields.
    pub fields: Map<'a>,
}

impl<'a> Value<'a> {
    /// A string copied into `arena`.
    pub fn string(arena: &'a Arena, text: &str) -> Self {
        Self::Str(arena.alloc_str(text))
    }

    /// A list built in `arena`.
    pub fn list(arena: &'a Arena, items: impl IntoIterator<Item = Self>) -> Self {
        Self::List(bumpalo::collections::Vec::from_iter_in(items, arena).into_bump_slice())
    }

    /// A map with string keys, built in `arena`.
    pub fn record(arena: &'a Arena, fields: impl IntoIterator<Item = (&'a str, Self)>) -> Self {
        Self::Map(Map::new(arena, fields.into_iter().map(|(key, value)| (Self::Str(key), value))))
    }

    /// An optional built in `arena`.
    pub fn optional(arena: &'a Arena, value: Option<Self>) -> Self {
        Self::Optional(value.map(|value| &*arena.alloc(value)))
    }

    /// The field called `name`, if this is a map or an object that has it.
    #[inline]
    pub fn field(&self, name: &str) -> Option<Self> {
        match self {
            Self::Map(map) => map.field(name),
            Self::Object(object) => object.fields.field(name),
            _ => None,
        }
    }

    /// The text, if this is a string.
    pub fn as_str(&self) -> Option<&'a str> {
        match *self {
            Self::Str(text) => Some(text),
            _ => None,
        }
    }

    /// The value as text for a person, unless it holds other values.
    pub fn to_text(&self) -> Option<String> {
        crate::library::text_of(*self)
    }

    /// The value inside an optional that has one, and otherwise the value itself.
    pub(crate) fn unwrapped(self) -> Self {
        match self {
            Self::Optional(Some(value)) => value.unwrapped(),
            _ => self,
        }
    }

    /// The name that `type` gives.
    pub fn type_name(&self) -> &'a str {
        match self {
            Self::Null => "null_type",
            Self::Bool(_) => "bool",
            Self::Int(_) => "int",
            Self::Uint(_) => "uint",
            Self::Double(_) => "double",
            Self::Str(_) => "string",
            Self::Bytes(_) => "bytes",
            Self::List(_) => "list",
            Self::Map(_) => "map",
            Self::Optional(_) => "optional_type",
            Self::Duration(_) => "google.protobuf.Duration",
            Self::Timestamp(..) => "google.protobuf.Timestamp",
            Self::Type(_) => "type",
            Self::Quantity(_) => "kubernetes.Quantity",
            Self::Url(_) => "kubernetes.URL",
            Self::Ip(_) => "net.IP",
            Self::Cidr(_) => "net.CIDR",
            Self::Semver(_) => "kubernetes.Semver",
            Self::Format(_) => "kubernetes.NamedFormat",
            Self::Object(object) => object.type_name,
        }
    }

    /// The ordering that `<` uses, or `None` for values that it cannot compare.
    pub(crate) fn order(&self, other: &Value<'_>) -> Option<Ordering> {
        use Value::*;
        match (*self, *other) {
            (Int(a), Int(b)) | (Duration(a), Duration(b)) => Some(a.cmp(&b)),
            (Uint(a), Uint(b)) => Some(a.cmp(&b)),
            (Int(a), Uint(b)) => Some(i128::from(a).cmp(&b.into())),
            (Uint(a), Int(b)) => Some(i128::from(a).cmp(&b.into())),
            (Str(a), Str(b)) => Some(a.cmp(b)),
            (Bytes(a), Bytes(b)) => Some(a.cmp(b)),
            (Bool(a), Bool(b)) => Some(a.cmp(&b)),
            (Timestamp(a, x, _), Timestamp(b, y, _)) => Some((a, x).cmp(&(b, y))),
            _ => self.as_double()?.partial_cmp(&other.as_double()?),
        }
    }

    pub(crate) fn as_double(&self) -> Option<f64> {
        match *self {
            Self::Int(number) => Some(number as f64),
            Self::Uint(number) => Some(number as f64),
            Self::Double(number) => Some(number),
            _ => None,
        }
    }
}

impl PartialEq for Value<'_> {
    fn eq(&self, other: &Self) -> bool {
        use Value::*;
        match (*self, *other) {
            (Str(a), Str(b)) | (Type(a), Type(b)) | (Format(a), Format(b)) => {
                bytes_equal(a.as_bytes(), b.as_bytes())
            }
            (Bool(a), Bool(b)) => a == b,
            (Null, Null) => true,
            (List(a), List(b)) => a == b,
            (Map(a), Map(b)) => a == b,
            (Optional(a), Optional(b)) => a == b,
            (Quantity(a), Quantity(b)) => a.compare(b).is_eq(),
            (Url(a), Url(b)) => a == b,
            (Ip(a), Ip(b)) => a == b,
            (Cidr(a), Cidr(b)) => a == b,
            (Semver(a), Semver(b)) => a.compare(b).is_eq(),
            (Object(a), Object(b)) => a == b,
            _ => self.order(other) == Some(Ordering::Equal),
        }
    }
}

/// `a == b`, a word at a time: WebAssembly's `memcmp` is a loop over bytes.
#[inline]
pub(crate) fn bytes_equal(a: &[u8], b: &[u8]) -> bool {
    fn same_words(a: &[u8], b: &[u8]) -> bool {
        let word = |chunk: &[u8; 4]| u32::from_ne_bytes(*chunk);
        match (a.last_chunk(), b.last_chunk()) {
            (Some(x), Some(y)) => {
                word(x) == word(y)
                    && a.as_chunks().0.iter().zip(b.as_chunks().0).all(|(x, y)| word(x) == word(y))
            }
            _ => a.iter().zip(b).all(|(x, y)| x == y),
        }
    }
    a.len() == b.len() && same_words(a, b)
}
