//! One reason for which the API server refuses an object.

use std::fmt;

use plimsoll_contract::suggest;
use plimsoll_defaults::UnknownField;

/// What is wrong with one field of an object.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FieldError {
    /// The field as the API server names it, such as `spec.containers[0].name`.
    pub path: String,
    /// The JSON pointer of the field. It can be more exact than the path, or name a missing field.
    pub pointer: String,
    /// The kind of mistake.
    pub cause: Cause,
    /// The rule that the field breaks; empty if the cause says it all.
    pub detail: String,
    /// Whether the mistake is in the field's key, whatever its value is.
    pub is_about_key: bool,
}

/// The kinds of mistake that the API server tells apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// The field is missing or empty.
    Required,
    /// The value is malformed or out of range.
    Invalid,
    /// The value is not one of an enumeration's.
    Unsupported,
    /// The field may not be set, or changed, here.
    Forbidden,
    /// An earlier item has the same value.
    Duplicate,
    /// The value refers to something that the object lacks.
    NotFound,
    /// The text has too many bytes.
    TooLong,
    /// The list or map has too many items.
    TooMany,
    /// The kind has no such field.
    UnknownField,
    /// The API server does not serve the kind in this version.
    NotServed,
}

impl Cause {
    /// The rule under which reports and baselines list a mistake of this kind.
    pub fn rule(self) -> &'static str {
        match self {
            Self::UnknownField => "unknown-field",
            Self::NotServed => "api-version",
            _ => "validation",
        }
    }
}

impl From<UnknownField> for FieldError {
    fn from(UnknownField { path, pointer, name, known }: UnknownField) -> Self {
        let detail = suggest::did_you_mean(&name, known.iter().map(String::as_str));
        let (cause, detail) = (Cause::UnknownField, detail.unwrap_or_default());
        Self { path, pointer, cause, detail, is_about_key: true }
    }
}

/// In the form of the API server's own messages, but without the value.
impl fmt::Display for FieldError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { path, cause, detail, .. } = self;
        let cause = match cause {
            Cause::Required => "Required value",
            Cause::Invalid => "Invalid value",
            Cause::Unsupported => "Unsupported value",
            Cause::Forbidden => "Forbidden",
            Cause::Duplicate => "Duplicate value",
            Cause::NotFound => "Not found",
            Cause::TooLong => "Too long",
            Cause::TooMany => "Too many",
            Cause::NotServed => return f.write_str(detail),
            Cause::UnknownField if detail.is_empty() => {
                return write!(f, "unknown field \"{path}\"");
            }
            Cause::UnknownField => return write!(f, "unknown field \"{path}\"; {detail}"),
        };
        let parts = [path, cause, detail].into_iter().filter(|part| !part.is_empty());
        f.write_str(&parts.collect::<Vec<_>>().join(": "))
    }
}
