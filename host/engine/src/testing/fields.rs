//! What the cases of all kinds share: common fields, ways to read them, and outcomes.

use std::path::{Path, PathBuf};

use plimsoll_contract::{Diagnostic, Position};
use plimsoll_manifests::{Manifests, Object};
use plimsoll_yaml::Field;
use serde_json::Value;

pub(super) type Read<T> = Result<T, Diagnostic>;

/// The fields that a case of any kind may have.
pub(super) const COMMON_FIELDS: [&str; 4] = ["name", "settings", "facts", "expect"];

pub(super) enum Outcome {
    Passed,
    Updated,
    /// The lines describe the differences.
    Differs(Vec<String>),
}

/// What case files need beyond [`Field`].
pub(super) trait CaseField {
    fn location(&self) -> Position;
    /// A string that is not empty. Unlike [`Field::text`] it may be blank, as test input can be.
    fn string(&self) -> Read<&str>;
    fn optional_string(&self, key: &str) -> Read<Option<String>>;
    /// A path relative to the case file.
    fn path(&self) -> Read<PathBuf>;
    /// Objects written in place or named by a path, or a list of either.
    fn objects(&self) -> Read<Vec<Object>>;
    fn object(&self) -> Read<Object>;
}

impl CaseField for Field<'_> {
    fn location(&self) -> Position {
        self.position().unwrap_or_default()
    }

    fn string(&self) -> Read<&str> {
        self.value.as_str().filter(|text| !text.is_empty()).map_or_else(|| self.text(), Ok)
    }

    fn optional_string(&self, key: &str) -> Read<Option<String>> {
        self.optional(key).map(|field| field.string().map(str::to_owned)).transpose()
    }

    fn path(&self) -> Read<PathBuf> {
        Ok(Path::new(&self.location().file).with_file_name("").join(self.string()?))
    }

    fn objects(&self) -> Read<Vec<Object>> {
        match self.value {
            Value::Array(_) => {
                Ok(self.items()?.iter().map(Self::objects).collect::<Read<Vec<_>>>()?.concat())
            }
            Value::String(_) => {
                Manifests::read(&[self.path()?]).into_objects().map_err(|mut problems| {
                    let problem = problems.remove(0);
                    Diagnostic { position: problem.position.or(self.position()), ..problem }
                })
            }
            value => {
                let position = self.location();
                let object = Object::new(position.file.as_str().into(), position.line, value);
                Ok(vec![object.map_err(|problem| Diagnostic::new(problem).at(position))?])
            }
        }
    }

    fn object(&self) -> Read<Object> {
        <[Object; 1]>::try_from(self.objects()?)
            .map(|[object]| object)
            .map_err(|all| self.error(&format!("must be one object, but is {}", all.len())))
    }
}
