//! Checking a value against a type from the rule files.

use plimsoll_cel::did_you_mean;
use serde_json::Value;

use crate::{
    path::{self, Path},
    placeholders::is_placeholder,
    report,
    rules::{Rules, Scalar, Type},
};

/// A type error at a path inside a value.
pub(crate) struct Problem {
    pub(crate) path: Path,
    /// A phrase to follow the field's name.
    pub(crate) text: String,
    pub(crate) help: Option<String>,
    /// Whether the field is merely unknown, rather than known to be wrong.
    pub(crate) unknown: bool,
}

pub(crate) struct Checker<'r> {
    rules: &'r Rules,
    placeholders: bool,
    problems: Vec<Problem>,
}

pub(crate) fn check(rules: &Rules, of: &Type, value: &Value, placeholders: bool) -> Vec<Problem> {
    let mut checker = Checker { rules, placeholders, problems: Vec::new() };
    checker.value(of, value, &Path::default());
    checker.problems
}

impl Checker<'_> {
    fn value(&mut self, of: &Type, value: &Value, at: &Path) {
        let named = |name: &String| self.rules.type_named(name);
        match (value, &of.fields, of.values.as_ref().map(named), of.items.as_ref().map(named)) {
            (Value::String(text), ..) if self.placeholders && is_placeholder(text) => {}
            (Value::Object(_), Some(_), ..) => self.fields(of, value, at),
            (Value::Object(map), _, Some(values), _) => {
                for (key, value) in map {
                    let keys = of.keys.as_ref().map(|name| self.rules.type_named(name));
                    if self.placeholders && is_placeholder(key) {
                        continue;
                    }
                    match keys.filter(|keys| !self.fits(keys, &key[..].into())) {
                        Some(keys) => {
                            let text = format!("must be named by {}", expected(keys));
                            self.add(at.child(key), text, advice(keys, &key[..].into()), false);
                        }
                        None => self.value(values, value, &at.child(key)),
                    }
                }
            }
            (Value::Array(all), .., Some(items)) => {
                for (index, item) in all.iter().enumerate() {
                    // Go reads a null in a list of strings as an empty one.
                    let empty = (item.is_null() && is_text(items)).then(|| Value::from(""));
                    self.value(items, empty.as_ref().unwrap_or(item), &at.child(index));
                }
            }
            (_, None, None, None) if self.fits(of, value) => {}
            _ => {
                let text = format!("must be {}{}", expected(of), found(of, value));
                self.add(at.clone(), text, advice(of, value), false);
            }
        }
    }

    fn fields(&mut self, of: &Type, value: &Value, at: &Path) {
        let (Some(fields), Some(map)) = (&of.fields, value.as_object()) else { return };
        for (key, value) in map {
            match fields.get(key).map(|name| self.rules.type_named(name)) {
                Some(of) if value.is_null() && !of.non_null => {}
                Some(of) if value == "" && is_text(of) && !of.non_empty => {}
                Some(of) => self.value(of, value, &at.child(key)),
                None if of.open => {}
                None => {
                    let help = did_you_mean(key, fields.keys().map(String::as_str));
                    self.add(at.child(key), "is not a known field".into(), help, true);
                }
            }
        }
        for name in &of.required {
            if map.get(name).is_none_or(|value| value.is_null() || value == "") {
                self.add(at.clone(), format!("needs `{name}`"), None, false);
            }
        }
    }

    fn fits(&self, of: &Type, value: &Value) -> bool {
        let in_range =
            |n: i64| of.min.is_none_or(|min| n >= min) && of.max.is_none_or(|max| n <= max);
        let has_type = match (of.scalar, value) {
            // A protobuf reader ignores the members that it does not know.
            _ if of.prefix.is_some() => value.is_string() || value.is_i64(),
            (Scalar::String, Value::String(text)) => {
                of.choices.is_empty() || of.choices.contains(text)
            }
            (Scalar::Integer, _) => value.as_i64().is_some_and(in_range),
            (Scalar::Boolean, Value::Bool(_)) | (Scalar::Number, Value::Number(_)) => true,
            (scalar, _) => scalar == Scalar::Any,
        };
        has_type
            && self.rules.expressions.is_true(of.check.as_deref(), &[("self", value)]) == Ok(true)
    }

    fn add(&mut self, path: Path, text: String, help: Option<String>, unknown: bool) {
        self.problems.push(Problem { path, text, help, unknown });
    }
}

pub(crate) fn is_text(of: &Type) -> bool {
    of.scalar == Scalar::String && is_scalar(of)
}

fn is_scalar(of: &Type) -> bool {
    of.fields.is_none() && of.values.is_none() && of.items.is_none()
}

fn expected(of: &Type) -> String {
    match (of.scalar, of.min, of.max) {
        _ if of.expected.is_some() => of.expected.clone().unwrap_or_default(),
        _ if of.fields.is_some() || of.values.is_some() => "a map".into(),
        _ if of.items.is_some() => "a list".into(),
        _ if !of.choices.is_empty() => format!("one of {}", report::list(&of.choices)),
        (Scalar::String, ..) => "a string".into(),
        (Scalar::Boolean, ..) => "`true` or `false`".into(),
        (Scalar::Integer, Some(min), Some(max)) => format!("an integer from {min} to {max}"),
        (Scalar::Integer, Some(min), None) => format!("an integer of at least {min}"),
        (Scalar::Integer, None, Some(max)) => format!("an integer of at most {max}"),
        (Scalar::Integer, ..) => "an integer".into(),
        (Scalar::Number, ..) => "a number".into(),
        (Scalar::Any, ..) => "something else".into(),
    }
}

/// Describes the actual value. A scalar where a collection belongs may be a misplaced secret, so
/// only its type is given.
fn found(of: &Type, value: &Value) -> String {
    let text = path::text(value);
    let shown = is_scalar(of) && !of.secret && report::may_show(&text);
    let what = match value {
        Value::String(_) if shown && is_text(of) => format!("`{text}`"),
        Value::String(_) if is_text(of) => return String::new(),
        Value::String(_) if shown => format!("the string `{text}`"),
        Value::String(_) => "a string".into(),
        Value::Number(_) if shown => format!("the number `{text}`"),
        Value::Number(_) => "a number".into(),
        Value::Bool(_) => "a boolean".into(),
        Value::Null => "null".into(),
        Value::Array(_) => "a list".into(),
        Value::Object(_) => "a map".into(),
    };
    format!(", not {what}")
}

fn advice(of: &Type, value: &Value) -> Option<String> {
    match value {
        _ if of.fields.is_some() || of.values.is_some() => {
            Some("write `{}` for an empty one".into())
        }
        _ if of.items.is_some() => Some("write it in brackets, or `[]` for an empty one".into()),
        Value::String(text) if is_text(of) => {
            did_you_mean(text, of.choices.iter().map(String::as_str))
        }
        Value::String(text)
            if serde_json::from_str::<Value>(text).is_ok_and(|it| !it.is_string()) =>
        {
            Some("write it without quotes".into())
        }
        Value::Number(_) | Value::Bool(_) if is_text(of) => Some("put it in quotes".into()),
        _ => None,
    }
}

/// Removes the repeats from lists that must have none, and returns those lists' paths.
pub(crate) fn deduplicate(rules: &Rules, of: &Type, value: &mut Value, at: &Path) -> Vec<Path> {
    match (value, &of.fields) {
        (Value::Array(items), _) if of.unique => {
            let (before, mut seen) = (items.len(), std::collections::BTreeSet::new());
            items.retain(|item| seen.insert(item.to_string()));
            if items.len() < before { vec![at.clone()] } else { Vec::new() }
        }
        (Value::Object(map), Some(fields)) => (map.iter_mut())
            .filter_map(|(key, value)| Some((rules.type_named(fields.get(key)?), key, value)))
            .flat_map(|(of, key, value)| deduplicate(rules, of, value, &at.child(key)))
            .collect(),
        _ => Vec::new(),
    }
}
