//! Checks a Constraint's parameters against its template's schema, and fills in their defaults.
//!
//! Gatekeeper refuses such a Constraint, and a rule that finds no parameter usually lets all pass.

use plimsoll_goregex::Regex;
use plimsoll_sdk::contract::suggest::advice;
use serde_json::{Map, Value};

use crate::load::{objects::Foreign, reader::Reader};

/// The parameters with their defaults, or null if there are none.
pub(super) fn read(parameters: &Reader<'_>, template: &Foreign<'_>) -> Value {
    let validation = &template.object.value["spec"]["crd"]["spec"]["validation"];
    let is_legacy =
        validation["legacySchema"].as_bool().unwrap_or(!template.api_version.ends_with("/v1"));
    let schema = &validation["openAPIV3Schema"];
    match parameters.is_set() {
        true => complete(parameters, schema, is_legacy),
        false => schema["default"].clone(),
    }
}

fn complete(field: &Reader<'_>, schema: &Value, keeps_unknown: bool) -> Value {
    if let Some(problem) = problem(field.value, schema) {
        field.invalid(&problem);
        return field.value.clone();
    }
    match field.value {
        Value::Array(_) => {
            field.items().iter().map(|it| complete(it, &schema["items"], keeps_unknown)).collect()
        }
        Value::Object(_) if schema.is_object() => object(field, schema, keeps_unknown).into(),
        other => other.clone(),
    }
}

fn object(field: &Reader<'_>, schema: &Value, keeps_unknown: bool) -> Map<String, Value> {
    let properties = || schema["properties"].as_object().into_iter().flatten();
    let mut fields = Map::new();
    for (key, value) in field.entries() {
        let own = schema["properties"].get(key).or(schema.get("additionalProperties"));
        if own.is_none() && !keeps_unknown && schema["x-kubernetes-preserve-unknown-fields"] != true
        {
            let help = advice(key, properties().map(|(name, _)| name.as_str()));
            value.error_at_key(format!("the template has no parameter {}", value.label()), help);
        }
        // As in a custom resource, a null is dropped unless the schema allows it.
        if value.is_set() || own.is_none_or(|it| it["nullable"] == true) {
            fields.insert(key.into(), complete(&value, own.unwrap_or(&Value::Null), keeps_unknown));
        }
    }
    for (key, default) in properties().filter_map(|(key, own)| Some((key, own.get("default")?))) {
        fields.entry(key).or_insert_with(|| default.clone());
    }
    let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    required
        .filter(|key| !fields.contains_key(*key))
        .for_each(|key| field.get(key).invalid("is required"));
    fields
}

/// What is wrong with `value` itself, as the end of a sentence.
fn problem(value: &Value, schema: &Value) -> Option<String> {
    let (fits, name) = match schema["type"].as_str().unwrap_or_default() {
        "array" => (value.is_array(), "a list"),
        "boolean" => (value.is_boolean(), "`true` or `false`"),
        "integer" => (value.as_f64().is_some_and(|it| it.fract() == 0.0), "a whole number"),
        "number" => (value.is_number(), "a number"),
        "object" => (value.is_object(), "a map"),
        "string" => (value.is_string(), "a string"),
        _ => (true, ""),
    };
    let numbers = |key| value.as_f64().zip(schema.get(key).and_then(Value::as_f64));
    let is_unmatched =
        |(text, pattern): (&str, &str)| Regex::new(pattern).is_ok_and(|it| !it.is_match(text));
    Some(if value.is_null() {
        return None;
    } else if !fits {
        format!("must be {name}")
    } else if schema["enum"].as_array().is_some_and(|choices| !choices.contains(value)) {
        format!("must be one of {}", schema["enum"])
    } else if numbers("minimum").is_some_and(|(number, least)| number < least) {
        format!("must be at least {}", schema["minimum"])
    } else if numbers("maximum").is_some_and(|(number, most)| number > most) {
        format!("must be at most {}", schema["maximum"])
    } else if value.as_str().zip(schema["pattern"].as_str()).is_some_and(is_unmatched) {
        format!("must match the pattern {}", schema["pattern"])
    } else {
        return None;
    })
}
