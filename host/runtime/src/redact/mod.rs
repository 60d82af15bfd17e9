//! Keeps secrets out of text that leaves the process.
//!
//! ```text
//! objects, settings, facts ──learn──▶ Redactor ──▶ known values out ──▶ patterns out ──▶ text
//! ```
//!
//! A [`Redactor`] learns from the inputs of one piece of work, and is applied to what others say
//! about that work: a module's words, or the API server's. It is not shared more widely, so that
//! one tenant's values never blank another's messages. Where text leaves with no input at hand, as
//! in the log, [`message`] looks for the patterns alone.

mod answers;
mod fields;
mod forms;
mod known;
mod names;
mod objects;
mod patterns;
mod quoting;
mod token;

use std::{borrow::Cow, collections::BTreeSet, fmt, ops::Range, sync::OnceLock};

use plimsoll_contract::{Diagnostic, facts::Query};
use serde_json::Value;

pub use self::objects::{HIDDEN, Marks};
pub(crate) use self::{answers::Words, token::fact};
use self::{known::Known, patterns::Genre};
use crate::{Fact, Input};

/// Stands for a secret in data, where it has to pass for a value.
pub const MASK: &str = "redacted";
/// Stands for a secret in a message.
const GAP: &str = "[redacted]";

/// The values that are known to be secret.
#[derive(Clone, Default)]
pub struct Redactor {
    values: BTreeSet<String>,
    /// The names and namespaces of objects, which every report shows anyway.
    public: BTreeSet<String>,
    /// Built for the first text, which most redactors never see.
    known: OnceLock<Known>,
    /// How many documents, each in a string of the last, are being masked.
    nesting: usize,
}

/// `text`, a message for people, without what looks like a secret.
pub fn message(text: &str) -> Cow<'_, str> {
    replace(text, patterns::find(text, Genre::Prose), |_| GAP.into())
}

/// Whether `text`, which is data that cannot be parsed, might hold a secret.
pub fn is_suspect(text: &str) -> bool {
    names::HINTS.is_match(text) || !patterns::find(text, Genre::Data).is_empty()
}

impl Redactor {
    /// Knows the secrets in `value`.
    pub fn of(value: &Value) -> Self {
        let mut redactor = Self::default();
        redactor.learn(value);
        redactor
    }

    /// Takes `value` itself for a secret.
    pub fn add(&mut self, value: &str) {
        if self.values.insert(value.trim().into()) {
            self.known.take();
        }
    }

    /// Learns the secrets anywhere in `value`: an object, a list of them, or settings.
    pub fn learn(&mut self, value: &Value) {
        self.mask(&mut value.clone());
    }

    /// [`Self::learn`], for text of any format.
    pub fn learn_text(&mut self, text: &str) {
        self.mask_text(&mut text.to_owned());
    }

    /// Learns from the replies that a module was given.
    pub fn learn_facts(&mut self, facts: &[Fact]) {
        for (query, json) in facts {
            let (Query::Object { kind, .. } | Query::List { kind, .. }, Some(json)) = (query, json)
            else {
                continue;
            };
            // Such as thousands of Machines, which are not worth parsing.
            if !kind.eq_ignore_ascii_case("Secret") && !names::HINTS.is_match(&**json) {
                continue;
            }
            match serde_json::from_str(json) {
                Ok(mut value) => _ = self.mask_objects(kind, &mut value),
                Err(_) => self.learn_text(json),
            }
        }
    }

    /// Learns from what a module was asked.
    pub fn learn_input(&mut self, input: &Input) {
        match input {
            Input::Admission { request, .. } | Input::Csr { request, .. } => {
                self.learn_text(request);
            }
            Input::Node { request, files } => {
                self.learn(&serde_json::json!(request));
                // These are often a Secret's data, under any name.
                request.render.iter().flat_map(|it| &it.files).for_each(|it| self.add(&it.content));
                files.iter().for_each(|it| self.learn_text(&String::from_utf8_lossy(&it.content)));
            }
            Input::Render { site, overrides, .. } => {
                site.iter().for_each(|site| self.learn(site));
                self.mask_fields(&mut overrides.clone());
            }
        }
    }

    /// Learns all that `other` knows.
    pub fn merge(&mut self, other: &Self) {
        self.public.extend(other.public.iter().cloned());
        other.values.iter().for_each(|value| self.add(value));
    }

    /// `text`, a message for people, without the known values and then without what looks secret.
    pub fn message(&self, text: &str) -> String {
        message(&self.without_known(text, GAP)).into_owned()
    }

    /// [`Self::message`], in place.
    pub fn redact(&self, text: &mut String) {
        *text = self.message(text);
    }

    /// Redacts a diagnostic's message and advice.
    pub fn redact_diagnostic(&self, diagnostic: &mut Diagnostic) {
        diagnostic.words().into_iter().for_each(|text| self.redact(text));
    }

    /// Masks the known values in every string of `value`, and says whether it had any.
    pub fn mask_known(&self, value: &mut Value) -> bool {
        match value {
            _ if self.values.is_empty() => false,
            Value::String(text) => self.mask_known_text(text),
            Value::Array(items) => any(items, |item| self.mask_known(item)),
            Value::Object(fields) => any(fields.values_mut(), |field| self.mask_known(field)),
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
        let known = self.known.get_or_init(|| Known::new(&self.values, &self.public));
        replace(text, known.find(text), |_| mask.into())
    }
}

impl fmt::Debug for Redactor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Redactor({} values)", self.values.len())
    }
}

/// Like `Iterator::any`, but visits every item.
pub fn any<T>(items: impl IntoIterator<Item = T>, mut visit: impl FnMut(T) -> bool) -> bool {
    items.into_iter().fold(false, |found, item| visit(item) | found)
}

/// Replaces `places`, of which those that touch become one.
fn replace(
    text: &str,
    mut places: Vec<Range<usize>>,
    mask: impl Fn(&str) -> String,
) -> Cow<'_, str> {
    if places.is_empty() {
        return text.into();
    }
    places.sort_by_key(|place| place.start);
    let whole =
        |it: Range<usize>| text.floor_char_boundary(it.start)..text.ceil_char_boundary(it.end);
    let mut places = places.into_iter().map(whole).peekable();
    let (mut masked, mut done) = (String::with_capacity(text.len()), 0);
    while let Some(Range { start, mut end }) = places.next() {
        while let Some(next) = places.next_if(|next| next.start <= end) {
            end = end.max(next.end);
        }
        masked.push_str(&text[done..start]);
        masked.push_str(&mask(&text[start..end]));
        done = end;
    }
    masked.push_str(&text[done..]);
    masked.into()
}

/// Matches bytes, which compiles and runs faster than matching characters.
#[expect(clippy::expect_used, reason = "the patterns are constant, and tested")]
fn compile(pattern: &str) -> regex::bytes::Regex {
    regex::bytes::RegexBuilder::new(pattern).unicode(false).build().expect("a valid pattern")
}
