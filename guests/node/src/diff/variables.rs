//! The variables that a configuration gives a node, and the form in which each is compared.

use std::collections::{BTreeMap, BTreeSet};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Map, Value, json};

use crate::{
    flags,
    rules::{Content, Rules, Variable},
    version::Version,
};

/// Each variable's text, or the map that its `meaning` would give.
pub(super) type Variables = BTreeMap<String, Value>;

/// The entry's `field` or `value` in `document`. An expression fails where it reads an unset field.
pub(super) fn evaluate(rules: &Rules, variable: &Variable, document: &Value) -> Option<Value> {
    let value = match (&variable.field, &variable.value) {
        (Some(field), _) => field.get(document).cloned(),
        (_, Some(source)) => rules.expressions.eval(source, &[("document", document)]).ok(),
        _ => None,
    };
    value.filter(|value| !value.is_null() && value != "")
}

pub(super) fn derive(rules: &Rules, document: &Value) -> Variables {
    let text = |value: &Value| Value::from(flags::format_value(rules, "", value));
    let mut all = Variables::new();
    for (name, it) in
        rules.environment.iter().filter(|(_, it)| it.holds != Some(Content::Variables))
    {
        match evaluate(rules, it, document).or_else(|| Some(it.default.as_deref()?.into())) {
            Some(Value::Array(items)) if it.holds == Some(Content::Numbered) => {
                let items = items.iter().enumerate();
                all.extend(items.map(|(index, item)| (format!("{name}{index}"), text(item))));
            }
            Some(parts @ Value::Object(_)) if it.meaning.is_some() => {
                all.insert(name.clone(), parts);
            }
            value => all.extend(value.map(|value| (name.clone(), text(&value)))),
        }
    }
    all
}

pub(super) fn decode(text: &str) -> Option<String> {
    String::from_utf8(BASE64_STANDARD.decode(text).ok()?).ok()
}

/// A form of `text` that is equal for the spellings that the node treats alike.
pub(super) fn canonical(rules: &Rules, variable: &Variable, text: String) -> Value {
    let is_encoded = variable.base64 || variable.holds == Some(Content::Lines);
    let text = match is_encoded.then(|| decode(&text)).flatten() {
        Some(decoded) => decoded,
        // It may be a misplaced secret, and a warning would name the parts that `meaning` finds.
        None if variable.base64 => return text.into(),
        None => text,
    };
    match (variable.holds, &variable.meaning) {
        (_, Some(source)) => {
            let text = Value::from(text);
            rules.expressions.eval(source, &[("self", &text)]).unwrap_or(text)
        }
        (Some(Content::Version), _) => {
            json!(Version::parse(&text).map_or(text, |it| it.to_string()))
        }
        (Some(Content::Lines), _) => settings(&text).into(),
        _ => text.into(),
    }
}

/// Reads lines as `sysctl` does: comments are skipped, and the last value of a name counts.
fn settings(text: &str) -> Map<String, Value> {
    let (mut all, mut others) = (Map::new(), BTreeSet::new());
    let is_content = |line: &&str| !line.is_empty() && !line.starts_with(['#', ';']);
    for line in text.lines().map(str::trim).filter(is_content) {
        if let Some((name, value)) = line.trim_end_matches('=').split_once('=') {
            all.insert(name.trim().into(), value.split_whitespace().collect());
        } else {
            others.insert(line);
        }
    }
    all.insert("other lines".into(), json!(others));
    all
}
