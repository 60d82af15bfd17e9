//! Reads fields by the API server's rules. An error is recorded and reading continues, so that
//! one load reports every error.

use std::{cell::RefCell, collections::BTreeSet, ops::Deref};

use plimsoll_sdk::{Diagnostic, Position, contract::suggest::did_you_mean};
use plimsoll_yaml::Field;

/// A suggestion compares every candidate, so only the first errors get one.
const MAX_SUGGESTIONS: usize = 100;

/// The errors and warnings of one load.
#[derive(Default)]
pub(super) struct Diagnostics {
    pub(super) errors: RefCell<Vec<Diagnostic>>,
    pub(super) warnings: RefCell<Vec<Diagnostic>>,
    /// The warnings about policies that cannot run. They become errors if no policy is left.
    pub(super) skipped: RefCell<Vec<Diagnostic>>,
}

impl Diagnostics {
    pub(super) fn skip(&self, what: &str, reason: &str, position: Option<Position>, help: &str) {
        let (message, help) = (format!("{what} is skipped: {reason}"), Some(help.into()));
        self.skipped.borrow_mut().push(Diagnostic { message, position, help });
    }
}

/// A [`Field`] that records its errors instead of returning them. Null counts as unset.
#[derive(Clone)]
pub(super) struct Reader<'d> {
    pub(super) field: Field<'d>,
    pub(super) diagnostics: &'d Diagnostics,
    /// Whether the field is in an object of Kyverno or Gatekeeper, which check less than Kubernetes
    /// does in its own policies.
    pub(super) is_foreign: bool,
}

impl<'d> Deref for Reader<'d> {
    type Target = Field<'d>;

    fn deref(&self) -> &Field<'d> {
        &self.field
    }
}

impl<'d> Reader<'d> {
    pub(super) fn get(&self, key: &str) -> Self {
        Self { field: self.field.child(key), ..*self }
    }

    pub(super) fn is_set(&self) -> bool {
        !self.value.is_null()
    }

    /// Whether it is set, and not to an empty string or list, which the API server treats as unset.
    pub(super) fn is_filled(&self) -> bool {
        self.is_set()
            && self.value != ""
            && self.value.as_array().is_none_or(|items| !items.is_empty())
    }

    pub(super) fn report(&self, error: Diagnostic) {
        self.diagnostics.errors.borrow_mut().push(error);
    }

    pub(super) fn error(&self, message: String, help: Option<String>) {
        self.report(Diagnostic { message, position: self.position(), help });
    }

    pub(super) fn error_at_key(&self, message: String, help: Option<String>) {
        self.report(Diagnostic { message, position: self.key_position(), help });
    }

    /// Reports an error whose message is the field's path followed by `problem`.
    pub(super) fn invalid(&self, problem: &str) {
        self.report(self.field.error(problem));
    }

    pub(super) fn warn(&self, message: String, help: &str) {
        let warning = Diagnostic { message, position: self.position(), help: Some(help.into()) };
        self.diagnostics.warnings.borrow_mut().push(warning);
    }

    /// Reports that `what`, such as "policy `a`", is left out for `reason`.
    pub(super) fn skip(&self, what: &str, reason: &str, help: &str) {
        self.diagnostics.skip(what, reason, self.position(), help);
    }

    pub(super) fn flag(&self) -> Option<bool> {
        self.read(Field::boolean)
    }

    /// A suggestion for `name` among `candidates`, of which the source can have any number.
    pub(super) fn suggest<'c>(
        &self,
        name: &str,
        candidates: impl Iterator<Item = &'c str>,
    ) -> Option<String> {
        let is_early = self.diagnostics.errors.borrow().len() < MAX_SUGGESTIONS;
        is_early.then(|| did_you_mean(name, candidates)).flatten()
    }

    /// The value as `read` reads it. `None` if it is unset, or if `read` fails, which is reported.
    fn read<T>(&self, read: impl Fn(&Field<'d>) -> Result<T, Diagnostic>) -> Option<T> {
        self.is_set().then(|| read(&self.field))?.map_err(|error| self.report(error)).ok()
    }

    /// The field `key`, which must be filled. Its absence is not reported if another error
    /// explains it: the key is misspelt, or this value is not a map.
    pub(super) fn require(&self, key: &str) -> Self {
        let field = self.get(key);
        let explained = match self.value.as_object() {
            Some(map) => {
                !self.is_foreign
                    && !map.contains_key(key)
                    && map.keys().any(|other| did_you_mean(other, [key]).is_some())
            }
            None => self.is_set(),
        };
        if !field.is_filled() && !explained {
            field.invalid("is required");
        }
        field
    }

    /// Checks that the value is unset, or a map whose keys are all in `known`.
    pub(super) fn only(&self, known: &[&str]) -> &Self {
        self.read(Field::map);
        // A later release of the other engine may have the field.
        let list =
            if self.is_foreign { &self.diagnostics.warnings } else { &self.diagnostics.errors };
        list.borrow_mut().extend(self.unknown_fields(known));
        self
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = (&'d str, Self)> {
        self.read(Field::map).into_iter().flatten().map(|(key, _)| (key.as_str(), self.get(key)))
    }

    pub(super) fn items(&self) -> Vec<Self> {
        self.read(Field::items).into_iter().flatten().map(|field| Self { field, ..*self }).collect()
    }

    /// The string, unless it is unset or empty.
    pub(super) fn text(&self) -> Option<&'d str> {
        if self.is_set() && !self.value.is_string() {
            let help = (self.value.is_boolean() || self.value.is_number())
                .then(|| "put it in quotes".into());
            self.report(Diagnostic { help, ..self.field.error("must be a string") });
        }
        self.value.as_str().filter(|text| !text.is_empty())
    }

    pub(super) fn texts(&self) -> Vec<String> {
        self.items().iter().map(|item| item.text().unwrap_or_default().into()).collect()
    }

    /// The string, which must pass `validate`.
    pub(super) fn name(&self, validate: fn(&str) -> Vec<String>) -> Option<&'d str> {
        let name = self.text()?;
        self.check(name, validate);
        Some(name)
    }

    pub(super) fn check(&self, name: &str, validate: fn(&str) -> Vec<String>) {
        if let Some(problem) = validate(name).first().filter(|_| !self.is_foreign) {
            let help = problem.split(" (e.g.").next().map(str::to_owned);
            self.error(format!("{} cannot be `{}`", self.label(), name.escape_debug()), help);
        }
    }

    /// The value that `choices` pairs with the string, unless it is unset.
    pub(super) fn one_of<T: Copy>(&self, choices: &[(&str, T)]) -> Option<T> {
        let text = self.text().or(self.value.as_str())?;
        let found = choices.iter().find(|(name, _)| *name == text);
        if found.is_none() {
            let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
            self.report(self.not_one_of(text, &names));
        }
        found.map(|(_, value)| *value)
    }
}

/// Reports each field whose string repeats that of an earlier field.
pub(super) fn distinct<'d>(fields: impl IntoIterator<Item = Reader<'d>>) {
    let mut seen = BTreeSet::new();
    for field in fields.into_iter().filter(|field| !field.is_foreign) {
        if let Some(text) = field.value.as_str().filter(|text| !seen.insert(*text)) {
            field.invalid(&format!("repeats `{}`", text.escape_debug()));
        }
    }
}
