//! The set of known secrets, and their removal from text.

use std::{borrow::Cow, collections::BTreeSet, fmt, sync::OnceLock};

use plimsoll_contract::Diagnostic;
use serde_json::Value;

use super::{
    known::SecretIndex,
    names, patterns,
    text::{MASK, MESSAGE_MASK, TextKind, replace, visit_all},
};

/// Collects secret values from objects and settings, and removes them from messages and data.
#[derive(Clone, Default)]
pub struct Redactor {
    values: BTreeSet<String>,
    /// The names and namespaces of objects, which every report shows anyway.
    pub(super) public: BTreeSet<String>,
    /// Built on first use, since most redactors never search any text.
    known: OnceLock<SecretIndex>,
    /// The current depth of JSON inside strings, while masking.
    pub(super) nesting: usize,
}

/// Masks whatever looks like a secret in `text`, a message for people.
pub fn message(text: &str) -> Cow<'_, str> {
    replace(text, patterns::find(text, TextKind::Message), |_| MESSAGE_MASK.into())
}

/// Compiles the patterns that most requests need, which otherwise happens on their first use.
pub fn prepare() {
    patterns::find("me@example.com, system:authenticated, token: none", TextKind::Data);
}

/// Whether `text`, which is data that cannot be parsed, might hold a secret.
pub fn may_hold_secret(text: &str) -> bool {
    names::KEYWORDS.is_match(text) || !patterns::find(text, TextKind::Data).is_empty()
}

impl Redactor {
    /// Adds `value` to the known secrets.
    pub fn add(&mut self, value: &str) {
        if self.values.insert(value.trim().into()) {
            self.known.take();
        }
    }

    /// Adds the secrets that `other` knows.
    pub fn merge(&mut self, other: &Self) {
        self.public.extend(other.public.iter().cloned());
        other.values.iter().for_each(|value| self.add(value));
    }

    /// Masks the known secrets in `text`, a message for people, and then whatever looks like one.
    pub fn message(&self, text: &str) -> String {
        message(&self.without_known(text, MESSAGE_MASK)).into_owned()
    }

    /// [`Self::message`], in place.
    pub fn redact(&self, text: &mut String) {
        *text = self.message(text);
    }

    /// Redacts a diagnostic's message and help.
    pub fn redact_diagnostic(&self, diagnostic: &mut Diagnostic) {
        self.redact(&mut diagnostic.message);
        diagnostic.help.iter_mut().for_each(|text| self.redact(text));
    }

    /// Masks the known secrets in every string of `value`, and returns whether there were any.
    pub fn mask_known(&self, value: &mut Value) -> bool {
        match value {
            _ if self.values.is_empty() => false,
            Value::String(text) => self.mask_known_text(text),
            Value::Array(items) => visit_all(items, |item| self.mask_known(item)),
            Value::Object(fields) => visit_all(fields.values_mut(), |field| self.mask_known(field)),
            _ => false,
        }
    }

    /// [`Self::mask_known`], for text.
    pub fn mask_known_text(&self, text: &mut String) -> bool {
        let Cow::Owned(masked) = self.without_known(text, MASK) else { return false };
        *text = masked;
        true
    }

    fn without_known<'a>(&self, text: &'a str, mask: &str) -> Cow<'a, str> {
        if self.values.is_empty() {
            return text.into();
        }
        let known = self.known.get_or_init(|| SecretIndex::new(&self.values, &self.public));
        replace(text, known.find(text), |_| mask.into())
    }
}

impl fmt::Debug for Redactor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Redactor({} values)", self.values.len())
    }
}
