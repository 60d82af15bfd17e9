//! Strict reading of a document's fields, with errors that name the field and its position.

use std::{fmt, ptr};

use plimsoll_contract::{Diagnostic, Position, suggest};
use serde_json::{Map, Value};

use crate::{Document, Location};

/// How error messages name a [`Field`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Labels {
    /// By its path from the root: "`spec.rules[0].name`".
    Path,
    /// By its key and its parent's label: "`name` of `rules[0]`".
    KeyOfParent,
    /// By its key alone: "`name`", or "an entry of `rules`".
    Key,
}

/// A value in a document, with its position and its name for error messages.
///
/// Unlike [`Error`](crate::Error), these errors quote unknown keys and the value that
/// [`one_of`](Self::one_of) refuses.
///
/// ```
/// use plimsoll_yaml::{Field, Labels, read_one};
///
/// let document = read_one(b"rules:\n- nmae: a\n")?.ok_or("empty")?;
/// let rules = Field::root("rules.yaml", &document, Labels::Path).list("rules")?;
/// assert_eq!(
///     rules[0].only(&["name"]).unwrap_err().to_string(),
///     "rules.yaml:2:3: unknown field `rules[0].nmae` (did you mean `name`?)"
/// );
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Field<'d> {
    /// The value, which is null if the field is missing.
    pub value: &'d Value,
    /// With [`Labels::Path`] the path, and otherwise the whole label.
    name: String,
    labels: Labels,
    pointer: String,
    source: Option<(&'d str, &'d Document)>,
}

impl<'d> Field<'d> {
    /// The whole of `document`, which was read from `file`.
    pub fn root(file: &'d str, document: &'d Document, labels: Labels) -> Self {
        Self::merged(&document.value, Some((file, document)), labels)
    }

    /// A root `value` that was merged from several sources, such as a module's settings.
    /// A field has a position only if `source` has the same value at the same place.
    pub fn merged(
        value: &'d Value,
        source: Option<(&'d str, &'d Document)>,
        labels: Labels,
    ) -> Self {
        let name = if labels == Labels::Path { "" } else { "the file" };
        Self { value, name: name.into(), labels, pointer: String::new(), source }
    }

    /// The same field under another name, such as "rule `a`". With [`Labels::Path`], `name`
    /// replaces the path so far.
    #[must_use]
    pub fn renamed(&self, name: String) -> Self {
        Self { name, ..self.clone() }
    }

    /// How error messages name this field.
    pub fn label(&self) -> String {
        match self.labels {
            Labels::Path => format!("`{}`", self.name),
            _ => self.name.clone(),
        }
    }

    /// Where the value starts. A missing field has the position of its nearest ancestor.
    pub fn position(&self) -> Option<Position> {
        self.locate(Document::locate)
    }

    /// Where the field's key starts.
    pub fn key_position(&self) -> Option<Position> {
        self.locate(Document::locate_key)
    }

    /// Where byte `offset` of the field's string is in the file.
    pub fn offset_position(&self, offset: usize) -> Option<Position> {
        self.locate(|document, pointer| document.locate_offset(pointer, offset))
    }

    fn locate(&self, locate: impl Fn(&Document, &str) -> Location) -> Option<Position> {
        let (file, document) = self.source?;
        let written = document.value.pointer(&self.pointer).unwrap_or(&Value::Null);
        let is_from_source = ptr::eq(written, self.value) || written == self.value;
        let at = is_from_source.then(|| locate(document, &self.pointer))?;
        Some(Position::new(file, at.line, at.column))
    }

    /// Whether YAML read the start of the value as a tag. See [`Document::has_tag`].
    pub fn has_tag(&self) -> bool {
        self.source.is_some_and(|(_, document)| document.has_tag(&self.pointer))
    }

    /// An error at the value, whose message is the label followed by `problem`.
    pub fn error(&self, problem: &str) -> Diagnostic {
        let message = format!("{} {problem}", self.label());
        Diagnostic { message, position: self.position(), help: None }
    }

    /// The field `key`, whose value is null if it is missing.
    #[must_use]
    pub fn child(&self, key: &str) -> Self {
        let name = match self.labels {
            Labels::Path if self.name.is_empty() => key.into(),
            Labels::Path => format!("{}.{key}", self.name),
            Labels::KeyOfParent if !self.pointer.is_empty() => {
                format!("`{}` of {}", key.escape_debug(), self.name)
            }
            Labels::KeyOfParent | Labels::Key => format!("`{}`", key.escape_debug()),
        };
        let pointer = format!("{}/{}", self.pointer, key.replace('~', "~0").replace('/', "~1"));
        Self { value: &self.value[key], name, pointer, ..*self }
    }

    /// The field `key` if the key is present, even with a null value.
    pub fn get(&self, key: &str) -> Option<Self> {
        self.value.get(key).map(|_| self.child(key))
    }

    /// The field `key`, unless it is missing or null.
    pub fn optional(&self, key: &str) -> Option<Self> {
        self.get(key).filter(|field| !field.value.is_null())
    }

    /// The field `key`, which must be present.
    pub fn required(&self, key: &str) -> Result<Self, Diagnostic> {
        self.get(key).ok_or_else(|| self.error(&format!("needs `{key}`")))
    }

    /// Checks that the value is a map whose keys are all in `known`.
    pub fn only(&self, known: &[&str]) -> Result<(), Diagnostic> {
        self.map()?;
        self.unknown_fields(known).next().map_or(Ok(()), Err)
    }

    /// An error for each key that is not in `known`.
    pub fn unknown_fields(&self, known: &[&str]) -> impl Iterator<Item = Diagnostic> {
        let keys = self.value.as_object().into_iter().flat_map(Map::keys);
        keys.filter(|key| !known.contains(&key.as_str())).map(|key| {
            let field = self.child(key);
            let name = if self.labels == Labels::Path { &field.name } else { key };
            Diagnostic {
                message: format!("unknown field `{}`", name.escape_debug()),
                position: field.key_position(),
                help: suggest::advice(key, known.iter().copied()),
            }
        })
    }

    /// The value, which must be a map.
    pub fn map(&self) -> Result<&'d Map<String, Value>, Diagnostic> {
        self.value.as_object().ok_or_else(|| self.error("must be a map"))
    }

    /// The items of the value, which must be a list.
    pub fn items(&self) -> Result<Vec<Self>, Diagnostic> {
        let items = self.value.as_array().ok_or_else(|| self.error("must be a list"))?;
        let key = self.pointer.rsplit('/').next().unwrap_or_default();
        let item = |(index, value)| {
            let name = match self.labels {
                Labels::Path => format!("{}[{index}]", self.name),
                Labels::KeyOfParent => format!("`{key}[{index}]`"),
                Labels::Key => format!("an entry of {}", self.name),
            };
            Self { value, name, pointer: format!("{}/{index}", self.pointer), ..*self }
        };
        Ok(items.iter().enumerate().map(item).collect())
    }

    /// The items of the list at `key`, or none if it is missing or null.
    pub fn list(&self, key: &str) -> Result<Vec<Self>, Diagnostic> {
        self.optional(key).map_or(Ok(Vec::new()), |list| list.items())
    }

    /// The value, which must be a string that is not blank.
    pub fn text(&self) -> Result<&'d str, Diagnostic> {
        match self.value {
            Value::String(text) if !text.trim().is_empty() => Ok(text),
            Value::String(_) | Value::Null => Err(self.error("is empty")),
            _ => Err(self.error("must be a string").with_help("put it in quotes")),
        }
    }

    /// The value, which must be a boolean.
    pub fn boolean(&self) -> Result<bool, Diagnostic> {
        self.value.as_bool().ok_or_else(|| self.error("must be `true` or `false`"))
    }

    /// The value, which must be one of the strings in `known`.
    pub fn one_of(&self, known: &[&str]) -> Result<&'d str, Diagnostic> {
        let text = self.text()?;
        if known.contains(&text) { Ok(text) } else { Err(self.not_one_of(text, known)) }
    }

    /// The error for a value, `text`, that is not in `known`.
    pub fn not_one_of(&self, text: &str, known: &[&str]) -> Diagnostic {
        let help = suggest::advice(text, known.iter().copied());
        Diagnostic { help, ..self.error(&format!("cannot be `{}`", text.escape_debug())) }
    }
}

/// Leaves out the value, which may be secret.
impl fmt::Debug for Field<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Field").field("pointer", &self.pointer).finish_non_exhaustive()
    }
}
