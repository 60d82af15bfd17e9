//! Strict reading of a document. A problem is noted and reading goes on, so that one load
//! reports them all.

use std::cell::RefCell;

use plimsoll_cel::did_you_mean;
use plimsoll_sdk::{Diagnostic, Position};
use plimsoll_yaml::{Document, Location};
use serde_json::Value;

/// A suggestion looks at every candidate, so only the first errors get one.
const MAX_SUGGESTIONS: usize = 100;

/// What loading has found so far.
#[derive(Default)]
pub(super) struct Findings {
    pub(super) errors: RefCell<Vec<Diagnostic>>,
    pub(super) warnings: RefCell<Vec<Diagnostic>>,
}

/// A place in a document, whether or not anything is there. Null counts as nothing.
#[derive(Clone)]
pub(super) struct Field<'d> {
    pub(super) value: &'d Value,
    /// Such as `spec.validations[0]`.
    pub(super) path: String,
    pointer: String,
    file: Option<(&'d str, &'d Document)>,
    findings: &'d Findings,
}

impl<'d> Field<'d> {
    /// `file` holds `value` or, for settings, perhaps some of it.
    pub(super) fn root(
        value: &'d Value,
        file: Option<(&'d str, &'d Document)>,
        findings: &'d Findings,
    ) -> Self {
        Self { value, path: String::new(), pointer: String::new(), file, findings }
    }

    pub(super) fn get(&self, key: &str) -> Self {
        let path = if self.path.is_empty() { key.into() } else { format!("{}.{key}", self.path) };
        let pointer = format!("{}/{}", self.pointer, key.replace('~', "~0").replace('/', "~1"));
        Self { value: &self.value[key], path, pointer, ..*self }
    }

    pub(super) fn is_set(&self) -> bool {
        !self.value.is_null()
    }

    /// Set to more than an empty string or list, which the API server takes as unset.
    pub(super) fn is_filled(&self) -> bool {
        self.is_set()
            && self.value != ""
            && self.value.as_array().is_none_or(|items| !items.is_empty())
    }

    fn place(&self, locate: impl Fn(&Document, &str) -> Location) -> Option<Position> {
        let (name, document) = self.file?;
        // A setting may have come from elsewhere than the source's own defaults.
        let written = document.value.pointer(&self.pointer).unwrap_or(&Value::Null);
        let is_there = std::ptr::eq(written, self.value) || written == self.value;
        let at = is_there.then(|| locate(document, &self.pointer))?;
        Some(Position::new(name, at.line, at.column))
    }

    /// Whether YAML took the start of the value for a tag.
    pub(super) fn has_tag(&self) -> bool {
        self.file.is_some_and(|(_, document)| document.has_tag(&self.pointer))
    }

    pub(super) fn position(&self) -> Position {
        self.place(Document::locate).unwrap_or_default()
    }

    pub(super) fn error(&self, message: String, help: Option<String>) {
        self.findings.errors.borrow_mut().push(Diagnostic {
            message,
            position: self.place(Document::locate),
            help,
        });
    }

    /// An error at a byte of this field's string.
    pub(super) fn error_inside(&self, offset: usize, message: String, help: Option<String>) {
        let position = self.place(|document, pointer| document.locate_offset(pointer, offset));
        self.findings.errors.borrow_mut().push(Diagnostic { message, position, help });
    }

    pub(super) fn error_at_key(&self, message: String, help: Option<String>) {
        let position = self.place(Document::locate_key);
        self.findings.errors.borrow_mut().push(Diagnostic { message, position, help });
    }

    /// Advice for a `name` that is none of the source's own `candidates`.
    pub(super) fn suggest<'c>(
        &self,
        name: &str,
        candidates: impl Iterator<Item = &'c str>,
    ) -> Option<String> {
        let is_early = self.findings.errors.borrow().len() < MAX_SUGGESTIONS;
        is_early.then(|| did_you_mean(name, candidates)).flatten()
    }

    pub(super) fn warn(&self, message: String, help: &str) {
        let position = self.place(Document::locate);
        self.findings.warnings.borrow_mut().push(Diagnostic {
            message,
            position,
            help: Some(help.into()),
        });
    }

    /// A warning that has its own position.
    pub(super) fn note(&self, warning: Diagnostic) {
        self.findings.warnings.borrow_mut().push(warning);
    }

    /// An error that reads "`path` `complaint`".
    pub(super) fn invalid(&self, complaint: &str) {
        self.error(format!("`{}` {complaint}", self.path), None);
    }

    /// The field `key`, which must be filled. If it is misspelt or this is no map, that is
    /// reported instead.
    pub(super) fn require(&self, key: &str) -> Self {
        let field = self.get(key);
        let explained = match self.value.as_object() {
            Some(map) => {
                !map.contains_key(key)
                    && map.keys().any(|other| did_you_mean(other, [key]).is_some())
            }
            None => self.is_set(),
        };
        if !field.is_filled() && !explained {
            field.invalid("is required");
        }
        field
    }

    /// Checks that this is a map, or unset, with no other fields than `known`.
    pub(super) fn only(&self, known: &[&str]) -> &Self {
        for (key, field) in self.entries().filter(|(key, _)| !known.contains(key)) {
            let help = did_you_mean(key, known.iter().copied()).unwrap_or_else(|| expected(known));
            field
                .error_at_key(format!("unknown field `{}`", field.path.escape_debug()), Some(help));
        }
        self
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = (&'d str, Self)> {
        if self.is_set() && !self.value.is_object() {
            self.invalid("must be a map");
        }
        self.value.as_object().into_iter().flatten().map(|(key, _)| (key.as_str(), self.get(key)))
    }

    pub(super) fn items(&self) -> Vec<Self> {
        if self.is_set() && !self.value.is_array() {
            self.invalid("must be a list");
        }
        let item = |(index, value)| Self {
            value,
            path: format!("{}[{index}]", self.path),
            pointer: format!("{}/{index}", self.pointer),
            ..*self
        };
        self.value.as_array().into_iter().flatten().enumerate().map(item).collect()
    }

    /// The string, unless it is unset or empty.
    pub(super) fn text(&self) -> Option<&'d str> {
        if self.is_set() && !self.value.is_string() {
            let help = (self.value.is_boolean() || self.value.is_number())
                .then(|| "put it in quotes".into());
            self.error(format!("`{}` must be a string", self.path), help);
        }
        self.value.as_str().filter(|text| !text.is_empty())
    }

    pub(super) fn texts(&self) -> Vec<String> {
        self.items().iter().map(|item| item.text().unwrap_or_default().into()).collect()
    }

    /// The string, which `rule` must find nothing wrong with.
    pub(super) fn name(&self, rule: fn(&str) -> Vec<String>) -> Option<&'d str> {
        let name = self.text()?;
        self.check(name, rule);
        Some(name)
    }

    pub(super) fn check(&self, name: &str, rule: fn(&str) -> Vec<String>) {
        if let Some(problem) = rule(name).first() {
            let problem = problem.split(" (e.g.").next().map(str::to_owned);
            self.error(format!("`{}` cannot be `{}`", self.path, name.escape_debug()), problem);
        }
    }

    /// What the string stands for, unless it is unset.
    pub(super) fn one_of<T: Copy>(&self, choices: &[(&str, T)]) -> Option<T> {
        let text = self.text().or(self.value.as_str())?;
        let found = choices.iter().find(|(name, _)| *name == text);
        if found.is_none() {
            let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
            let help =
                did_you_mean(text, names.iter().copied()).unwrap_or_else(|| expected(&names));
            self.error(format!("`{}` cannot be `{}`", self.path, text.escape_debug()), Some(help));
        }
        found.map(|(_, value)| *value)
    }
}

/// Reports each field that repeats an earlier one's string.
pub(super) fn distinct<'d>(fields: impl IntoIterator<Item = Field<'d>>) {
    let mut seen = std::collections::BTreeSet::new();
    for field in fields {
        if let Some(text) = field.value.as_str().filter(|text| !seen.insert(*text)) {
            field.invalid(&format!("repeats `{}`", text.escape_debug()));
        }
    }
}

fn expected(names: &[&str]) -> String {
    format!("expected one of `{}`", names.join("`, `"))
}
