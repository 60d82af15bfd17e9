//! Checks that a schema's keywords are well formed, and finds its names and references.

use std::collections::BTreeMap;

use plimsoll_goregex::Regex;
use serde_json::Value as Json;

const TYPES: [&str; 7] = ["array", "boolean", "integer", "null", "number", "object", "string"];

#[derive(Default)]
pub(super) struct Found {
    pub(super) names: BTreeMap<String, String>,
    pub(super) references: Vec<String>,
}

pub(super) fn check(root: &Json, draft: u16) -> Result<Found, String> {
    let mut found = Found::default();
    visit(root, &mut String::new(), draft, &mut found).map(|()| found)
}

fn is_set_of(list: &Json, test: impl Fn(&str) -> bool) -> bool {
    let is_new = |all: &[Json], at: usize| {
        all[at].as_str().is_some_and(&test) && !all[..at].contains(&all[at])
    };
    list.as_array().is_some_and(|all| (0..all.len()).all(|at| is_new(all, at)))
}

fn visit(schema: &Json, pointer: &mut String, draft: u16, found: &mut Found) -> Result<(), String> {
    let keywords = match schema {
        Json::Object(keywords) => keywords,
        Json::Bool(_) => return Ok(()),
        _ => return Err(format!("`#{pointer}` must be a map")),
    };
    let length = pointer.len();
    for (keyword, value) in keywords {
        let (text, is_type) = (value.as_str(), |name: &str| TYPES.contains(&name));
        let mut inner = |step: Option<&str>, schema: &Json| {
            for step in [keyword.as_str()].into_iter().chain(step) {
                pointer.push('/');
                *pointer += &step.replace('~', "~0").replace('/', "~1");
            }
            visit(schema, pointer, draft, found).map(|()| pointer.truncate(length))
        };
        let is_valid = match (keyword.as_str(), value) {
            (
                "properties" | "patternProperties" | "definitions" | "$defs" | "dependentSchemas"
                | "dependencies",
                _,
            ) => {
                let entries = value.as_object().into_iter().flatten();
                let mut entries =
                    entries.filter(|it| !(keyword == "dependencies" && it.1.is_array()));
                entries.try_for_each(|(key, schema)| inner(Some(key), schema))?;
                value.is_object()
            }
            ("items", Json::Array(_)) if draft == 2020 => false,
            ("allOf" | "anyOf" | "oneOf" | "prefixItems" | "items", Json::Array(all)) => {
                all.iter()
                    .enumerate()
                    .try_for_each(|(at, schema)| inner(Some(&at.to_string()), schema))?;
                !all.is_empty()
            }
            ("allOf" | "anyOf" | "oneOf", _) => false,
            (
                "items"
                | "additionalProperties"
                | "additionalItems"
                | "not"
                | "contains"
                | "propertyNames"
                | "if"
                | "then"
                | "else"
                | "unevaluatedProperties"
                | "unevaluatedItems",
                _,
            ) => inner(None, value).map(|()| true)?,
            ("$ref" | "$dynamicRef" | "$recursiveRef", _) => {
                text.map(|it| found.references.push(it.into())).is_some()
            }
            ("$id" | "id" | "$anchor" | "$dynamicAnchor", Json::String(name)) => {
                let prefix = if keyword.ends_with("nchor") { "#" } else { "" };
                found
                    .names
                    .insert(format!("{prefix}{}", name.trim_end_matches('#')), pointer.clone());
                true
            }
            ("type", _) => text.is_some_and(is_type) || is_set_of(value, is_type),
            ("required", _) => is_set_of(value, |_| true),
            ("enum", _) => value.is_array(),
            ("examples", _) => value.is_array() || draft == 4,
            ("title" | "description" | "format", _) => text.is_some(),
            ("pattern", _) => text.is_some_and(|it| Regex::cached(it).is_ok()),
            ("exclusiveMinimum" | "exclusiveMaximum", _) if draft == 4 => value.is_boolean(),
            ("minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf", _) => {
                value.is_number()
            }
            (
                "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties"
                | "maxProperties",
                _,
            ) => value.as_f64().is_some_and(|it| it >= 0.0 && it.fract() == 0.0),
            _ => true,
        };
        if !is_valid {
            return Err(format!("`#{pointer}/{keyword}` does not have the form of that keyword"));
        }
    }
    Ok(())
}
