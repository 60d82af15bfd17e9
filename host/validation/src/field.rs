//! A cursor over an object, through which rules read values and report errors.

use std::{cell::RefCell, collections::HashSet, fmt::Write, hash::Hash, ops::RangeInclusive};

use bumpalo::Bump;
use plimsoll_defaults::{Quantity, tree};
use serde_json::Value;

use crate::{
    KubernetesVersion,
    error::{Cause, FieldError},
};

/// The most errors that are reported for one object.
const MAX_ERRORS: usize = 100;

/// A rule for text, which returns what is wrong with it.
pub(crate) type Syntax = fn(&str) -> Result<(), &'static str>;

/// A place in an object. A missing field is `null`, and reads as Go's zero value.
#[derive(Clone, Copy)]
pub(crate) struct Field<'a> {
    pub(crate) value: &'a Value,
    /// The way to the value in the JSON.
    pointer: &'a Step<'a>,
    /// The way as the API server names it, which follows its internal types.
    path: &'a Step<'a>,
    run: &'a Run,
}

enum Step<'a> {
    Root,
    Name(&'a Step<'a>, &'a str),
    Key(&'a Step<'a>, &'a str),
    Index(&'a Step<'a>, usize),
}

#[derive(Default)]
struct Run {
    release: KubernetesVersion,
    steps: Bump,
    errors: RefCell<Vec<FieldError>>,
}

/// Runs `rules` on the root of `object`, and returns what they report.
pub(crate) fn validate(object: &Value, rules: impl FnOnce(Field<'_>)) -> Vec<FieldError> {
    validate_in(KubernetesVersion::default(), object, rules)
}

/// [`validate`], for rules that differ between releases.
pub(crate) fn validate_in(
    release: KubernetesVersion,
    object: &Value,
    rules: impl FnOnce(Field<'_>),
) -> Vec<FieldError> {
    let run = Run { release, ..Run::default() };
    rules(Field { value: object, pointer: &Step::Root, path: &Step::Root, run: &run });
    run.errors.into_inner()
}

/// Moving.
impl<'a> Field<'a> {
    fn child(self, value: &'a Value, step: impl Fn(&'a Step<'a>) -> Step<'a>) -> Self {
        let pointer = &*self.run.steps.alloc(step(self.pointer));
        let path = match std::ptr::eq(self.path, self.pointer) {
            true => pointer,
            false => self.run.steps.alloc(step(self.path)),
        };
        Self { value, pointer, path, run: self.run }
    }

    /// The field of a struct, whose path is `.name`.
    pub(crate) fn get(self, name: &'a str) -> Self {
        self.child(&self.value[name], |parent| Step::Name(parent, name))
    }

    /// [`Self::get`], if the field is present.
    pub(crate) fn optional(self, name: &'a str) -> Option<Self> {
        let value = self.value.get(name).filter(|value| !value.is_null())?;
        Some(self.child(value, |parent| Step::Name(parent, name)))
    }

    /// The entry of a map, whose path is `[key]`.
    pub(crate) fn key(self, key: &'a str) -> Self {
        self.child(&self.value[key], |parent| Step::Key(parent, key))
    }

    pub(crate) fn item(self, index: usize) -> Self {
        self.child(&self.value[index], |parent| Step::Index(parent, index))
    }

    pub(crate) fn items(self) -> impl Iterator<Item = Self> + Clone {
        (0..tree::items(self.value).len()).map(move |index| self.item(index))
    }

    pub(crate) fn entries(self) -> impl Iterator<Item = (&'a str, Self)> {
        tree::entries(self.value)
            .map(move |(key, value)| (&**key, self.child(value, |parent| Step::Key(parent, key))))
    }

    /// This field, reported under the path of `other`.
    pub(crate) fn shown_as(self, other: Self) -> Self {
        Self { path: other.path, ..self }
    }
}

/// Reading.
impl<'a> Field<'a> {
    /// Whether the API server is of the release 1.`minor`, or a later one.
    pub(crate) fn since(self, minor: u8) -> bool {
        self.run.release.minor() >= minor
    }

    pub(crate) fn is_set(self) -> bool {
        !self.value.is_null()
    }

    pub(crate) fn has(self, name: &str) -> bool {
        !self.value[name].is_null()
    }

    /// Whether it is missing, or is text, a list or a map with nothing in it.
    pub(crate) fn is_empty(self) -> bool {
        self.value.is_null()
            || self.len() == 0 && !self.value.is_number() && !self.value.is_boolean()
    }

    /// The bytes of text, or the items of a list or a map.
    pub(crate) fn len(self) -> usize {
        match self.value {
            Value::String(text) => text.len(),
            Value::Array(items) => items.len(),
            Value::Object(map) => map.len(),
            _ => 0,
        }
    }

    pub(crate) fn text(self) -> &'a str {
        tree::text(self.value)
    }

    pub(crate) fn int(self) -> i64 {
        self.value.as_i64().unwrap_or(0)
    }

    pub(crate) fn is_true(self) -> bool {
        self.value == true
    }
}

/// Reporting.
impl Field<'_> {
    pub(crate) fn report(self, cause: Cause, detail: impl Into<String>) {
        self.add_error(cause, detail.into(), false);
    }

    #[cold]
    fn add_error(self, cause: Cause, detail: String, is_about_key: bool) {
        let mut errors = self.run.errors.borrow_mut();
        if errors.len() == MAX_ERRORS {
            return;
        }
        let (mut path, mut pointer) = Default::default();
        self.path.write_path(&mut path);
        self.pointer.write_pointer(&mut pointer);
        let error = FieldError { path, pointer, cause, detail, is_about_key };
        if !errors.contains(&error) {
            errors.push(error);
        }
    }

    /// Runs `rules` on this field, and returns whether they reported nothing.
    pub(crate) fn passes(self, rules: impl FnOnce(Self)) -> bool {
        let before = self.run.errors.borrow().len();
        rules(self);
        self.run.errors.borrow().len() == before
    }

    pub(crate) fn required(self, detail: impl Into<String>) {
        self.report(Cause::Required, detail);
    }

    pub(crate) fn invalid(self, detail: impl Into<String>) {
        self.report(Cause::Invalid, detail);
    }

    pub(crate) fn forbidden(self, detail: impl Into<String>) {
        self.report(Cause::Forbidden, detail);
    }

    /// Reports an empty field, and returns any other.
    pub(crate) fn require(self) -> Option<Self> {
        if self.is_empty() {
            self.required("");
        }
        self.non_empty()
    }

    pub(crate) fn if_set(self) -> Option<Self> {
        self.is_set().then_some(self)
    }

    /// Reports each of the fields `names` that is empty.
    pub(crate) fn require_all(self, names: &[&'static str]) {
        for name in names {
            self.get(name).require();
        }
    }

    pub(crate) fn non_empty(self) -> Option<Self> {
        (!self.is_empty()).then_some(self)
    }

    /// Reports a field that is present.
    pub(crate) fn forbid(self, detail: &str) {
        if self.is_set() {
            self.forbidden(detail);
        }
    }

    /// Checks the text, even if it is missing.
    pub(crate) fn matches(self, syntax: Syntax) {
        self.text_matches(self.text(), syntax);
    }

    /// Checks the text, if the field is present.
    pub(crate) fn unset_or_matches(self, syntax: Syntax) {
        self.if_set().into_iter().for_each(|field| field.matches(syntax));
    }

    /// Checks the key of this entry of a map.
    pub(crate) fn key_matches(self, key: &str, syntax: Syntax) {
        if let Err(rule) = syntax(key) {
            self.add_error(Cause::Invalid, rule.into(), true);
        }
    }

    /// Checks text that comes from this field's value.
    pub(crate) fn text_matches(self, text: &str, syntax: Syntax) {
        if let Err(rule) = syntax(text) {
            self.invalid(rule);
        }
    }

    /// Checks text that must not be empty.
    pub(crate) fn require_matching(self, syntax: Syntax) {
        self.require().into_iter().for_each(|field| field.matches(syntax));
    }

    /// Checks text that may be empty.
    pub(crate) fn empty_or_matches(self, syntax: Syntax) {
        self.non_empty().into_iter().for_each(|field| field.matches(syntax));
    }

    /// Checks an enumeration, if the field is present.
    pub(crate) fn one_of(self, values: &[&str]) {
        if self.is_set() && !values.contains(&self.text()) {
            let shown: Vec<_> = values.iter().copied().filter(|it| !it.is_empty()).collect();
            self.report(Cause::Unsupported, format!("must be one of `{}`", shown.join("`, `")));
        }
    }

    pub(crate) fn require_one_of(self, values: &[&str]) {
        match self.is_empty() {
            true => self.required(format!("must be one of `{}`", values.join("`, `"))),
            false => self.one_of(values),
        }
    }

    /// Checks an integer, if the field is present.
    pub(crate) fn within(self, range: RangeInclusive<i64>) {
        if self.is_set() && !range.contains(&self.int()) {
            self.invalid(format!("must be between {} and {}", range.start(), range.end()));
        }
    }

    /// Checks an integer, if the field is present.
    pub(crate) fn at_least(self, least: i64) {
        if self.is_set() && self.int() < least {
            self.invalid(format!("must be at least {least}"));
        }
    }

    /// Checks the bytes of text, or the items of a list or a map.
    pub(crate) fn max_len(self, most: usize) {
        match self.value {
            _ if self.len() <= most => {}
            Value::String(_) => {
                self.report(Cause::TooLong, format!("may have at most {most} bytes"))
            }
            _ => self.report(Cause::TooMany, format!("may have at most {most} items")),
        }
    }

    /// Reports this field if `seen` already has `key`.
    pub(crate) fn unique<K: Eq + Hash>(self, seen: &mut HashSet<K>, key: K) {
        if !seen.insert(key) {
            self.report(Cause::Duplicate, "an earlier item has the same");
        }
    }

    /// Reports this field if an update changes it from `old`.
    pub(crate) fn immutable(self, old: &Value) {
        if !same(self.value, old) {
            self.invalid("field is immutable");
        }
    }
}

/// Whether the API server takes two values as equal: `1Gi` is `1024Mi`, and an empty list is none.
pub(crate) fn same(a: &Value, b: &Value) -> bool {
    same_as(a, b, false)
}

fn same_as(a: &Value, b: &Value, holds_quantities: bool) -> bool {
    const QUANTITIES: [&str; 6] =
        ["capacity", "divisor", "limits", "overhead", "requests", "sizeLimit"];
    match (a, b) {
        (Value::String(_), Value::String(_)) if holds_quantities => {
            Quantity::of(a) == Quantity::of(b)
        }
        (Value::Array(_) | Value::Null, Value::Array(_) | Value::Null) => {
            let (a, b) = (tree::items(a), tree::items(b));
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b))
        }
        (Value::Object(first), Value::Object(second)) => {
            let mut keys =
                first.keys().chain(second.keys().filter(|key| !first.contains_key(*key)));
            keys.all(|key| {
                same_as(&a[key], &b[key], holds_quantities || QUANTITIES.contains(&key.as_str()))
            })
        }
        _ => a == b,
    }
}

impl Step<'_> {
    fn write_path(&self, out: &mut String) {
        let (Self::Name(parent, _) | Self::Key(parent, _) | Self::Index(parent, _)) = self else {
            return;
        };
        parent.write_path(out);
        let _ = match self {
            Self::Name(_, name) if out.is_empty() => write!(out, "{name}"),
            Self::Name(_, name) => write!(out, ".{name}"),
            Self::Key(_, key) => write!(out, "[{key}]"),
            Self::Index(_, index) => write!(out, "[{index}]"),
            Self::Root => Ok(()),
        };
    }

    fn write_pointer(&self, out: &mut String) {
        let (parent, token) = match self {
            Self::Root => return,
            Self::Name(parent, key) | Self::Key(parent, key) => {
                (parent, key.replace('~', "~0").replace('/', "~1"))
            }
            Self::Index(parent, index) => (parent, index.to_string()),
        };
        parent.write_pointer(out);
        out.push('/');
        out.push_str(&token);
    }
}
