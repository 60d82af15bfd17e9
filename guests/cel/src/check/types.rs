//! The types of expressions.

use std::{collections::BTreeMap, fmt, rc::Rc};

/// A message names this many of the structs that a value may be.
const MAX_NAMED: usize = 3;

/// The type of an expression.
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs, reason = "the simple types have CEL's names")]
pub enum Type {
    /// Any type; it is known only during evaluation.
    Dyn,
    Null,
    Bool,
    Int,
    Uint,
    Double,
    String,
    Bytes,
    Duration,
    Timestamp,
    List(Rc<Type>),
    Map(Rc<Type>, Rc<Type>),
    Optional(Rc<Type>),
    /// The type of `type(x)`, with the type of `x`.
    Meta(Rc<Type>),
    /// A type without fields that a library defines, such as `kubernetes.Quantity`.
    Library(&'static str),
    /// A type with named fields.
    Struct(Struct),
    /// A type that is still being inferred. No result has one.
    Parameter(usize),
    /// The type of something that has an error. It fits everywhere, so that no more errors follow.
    Unknown,
}

/// The fields of a type, which are looked up only when an expression selects them.
pub trait Structure {
    /// Two structs are the same type if they have the same name.
    fn name(&self) -> &str;

    /// What messages call it.
    fn title(&self) -> &str {
        self.name()
    }

    /// The type of the field that an expression writes as `name`.
    fn field(&self, name: &str) -> Option<Type>;

    /// The names to suggest for a misspelt field.
    fn field_names(&self) -> Vec<String>;
}

/// A [`Structure`], or several if a value may be any of them.
#[derive(Clone)]
pub struct Struct(Rc<[Rc<dyn Structure>]>);

struct Listed {
    name: String,
    fields: BTreeMap<String, Type>,
}

impl Type {
    /// `list(item)`.
    pub fn list(item: Self) -> Self {
        Self::List(item.into())
    }

    /// `map(key, value)`.
    pub fn map(key: Self, value: Self) -> Self {
        Self::Map(key.into(), value.into())
    }

    /// `optional_type(value)`.
    pub fn optional(value: Self) -> Self {
        Self::Optional(value.into())
    }

    /// A struct whose fields are looked up on demand.
    pub fn structure(structure: Rc<dyn Structure>) -> Self {
        Self::Struct(Struct([structure].into()))
    }

    /// A struct with the given fields.
    pub fn object<N: Into<String>>(
        name: &str,
        fields: impl IntoIterator<Item = (N, Self)>,
    ) -> Self {
        let fields = fields.into_iter().map(|(name, of)| (name.into(), of)).collect();
        Self::structure(Rc::new(Listed { name: name.into(), fields }))
    }

    /// The types that this one is made of.
    pub(super) fn parts(&self) -> impl Iterator<Item = &Self> {
        let parts = match self {
            Self::List(part) | Self::Optional(part) | Self::Meta(part) => [Some(part), None],
            Self::Map(key, value) => [Some(key), Some(value)],
            _ => [None, None],
        };
        parts.into_iter().flatten().map(Rc::as_ref)
    }

    /// This type with each of its parts replaced.
    pub(super) fn with_parts(&self, mut replace: impl FnMut(&Self) -> Self) -> Self {
        match self {
            Self::List(item) => Self::list(replace(item)),
            Self::Map(key, value) => Self::map(replace(key), replace(value)),
            Self::Optional(value) => Self::optional(replace(value)),
            Self::Meta(of) => Self::Meta(replace(of).into()),
            _ => self.clone(),
        }
    }

    pub(super) fn is_number(&self) -> bool {
        matches!(self, Self::Int | Self::Uint | Self::Double)
    }

    /// The type of a value that has one of two types. Null and `{}` add nothing to the other.
    pub(super) fn either(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Null | Self::Parameter(_), known) | (known, Self::Null | Self::Parameter(_)) => {
                known.clone()
            }
            (Self::Struct(a), Self::Struct(b)) => Self::Struct(a.either(b)),
            (known @ Self::Struct(_), Self::Map(key, _))
            | (Self::Map(key, _), known @ Self::Struct(_))
                if **key == Self::Null =>
            {
                known.clone()
            }
            (Self::List(a), Self::List(b)) => Self::list(a.either(b)),
            (Self::Optional(a), Self::Optional(b)) => Self::optional(a.either(b)),
            (Self::Map(a, x), Self::Map(b, y)) => Self::map(a.either(b), x.either(y)),
            _ if self == other => self.clone(),
            _ => Self::Dyn,
        }
    }
}

impl Struct {
    /// The type of a field, if any of the structures has it.
    pub(super) fn field(&self, name: &str) -> Option<Type> {
        self.0.iter().filter_map(|member| member.field(name)).reduce(|a, b| a.either(&b))
    }

    pub(super) fn field_names(&self) -> Vec<String> {
        let mut names: Vec<_> = self.0.iter().flat_map(|member| member.field_names()).collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    fn either(&self, other: &Self) -> Self {
        let is_new = |member: &&Rc<dyn Structure>| !self.names().any(|name| name == member.name());
        Self(self.0.iter().chain(other.0.iter().filter(is_new)).cloned().collect())
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|member| member.name())
    }
}

impl Structure for Listed {
    fn name(&self) -> &str {
        &self.name
    }

    fn field(&self, name: &str) -> Option<Type> {
        self.fields.get(name).cloned()
    }

    fn field_names(&self) -> Vec<String> {
        self.fields.keys().cloned().collect()
    }
}

impl PartialEq for Struct {
    fn eq(&self, other: &Self) -> bool {
        self.names().eq(other.names())
    }
}

impl fmt::Debug for Struct {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.names()).finish()
    }
}

impl fmt::Display for Struct {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let titles: Vec<_> = self.0.iter().take(MAX_NAMED).map(|member| member.title()).collect();
        write!(f, "{}{}", titles.join(" | "), if self.0.len() > MAX_NAMED { " | ..." } else { "" })
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Dyn | Self::Parameter(_) | Self::Unknown => "dyn",
            Self::Null => "null",
            Self::Bool => "bool",
            Self::Int => "int",
            Self::Uint => "uint",
            Self::Double => "double",
            Self::String => "string",
            Self::Bytes => "bytes",
            Self::Duration => "duration",
            Self::Timestamp => "timestamp",
            Self::Library(name) => name,
            Self::List(item) => return write!(f, "list({item})"),
            Self::Map(key, value) => return write!(f, "map({key}, {value})"),
            Self::Optional(value) => return write!(f, "optional({value})"),
            Self::Meta(of) => return write!(f, "type({of})"),
            Self::Struct(of) => return write!(f, "{of}"),
        })
    }
}
