//! Finds the values of an object that are not known yet: placeholders, and what SOPS has encrypted.

use std::collections::HashMap;

use plimsoll_defaults::{Builtin, Schema, tree};
use serde_json::Value;

use super::templates::{has_placeholder, may_have_placeholder};
use crate::{Object, provenance::UnknownValue};

const ENCRYPTED: &str = "ENC[";

/// Each field that does not fit its type costs one more decoding of the object.
const MAX_REMOVALS: usize = 100;

pub(super) fn is_encrypted(text: &str) -> bool {
    text.starts_with(ENCRYPTED) && text.ends_with(']')
}

/// Notes the unknown values of `object`, and removes those that the API server could not decode.
pub(super) fn mark(object: Object) -> Object {
    if !may_have_placeholder(object.json()) && !object.json().contains(ENCRYPTED) {
        return object;
    }
    let mut value = object.value();
    let has_sops = value["sops"].get("mac").is_some();
    if has_sops {
        tree::take(&mut value, "sops");
    }
    let mut unknown = Vec::new();
    collect(&value, &mut String::new(), has_sops, &mut unknown);
    if unknown.is_empty() && !has_sops {
        return object;
    }
    if let Some(builtin) = Builtin::find(&object.api_version, &object.kind) {
        remove_undecodable(Schema::Builtin(builtin), &mut value, &mut unknown);
    }
    // The API server moves a Secret's `stringData` into `data` before it validates.
    let moved = unknown.iter().filter_map(|it| {
        let key = it.pointer.strip_prefix("/stringData/")?;
        Some(UnknownValue { pointer: format!("/data/{key}"), ..it.clone() })
    });
    let moved: Vec<_> = moved.collect();
    unknown.extend(moved);
    let is_changed = has_sops || unknown.iter().any(|it| it.is_removed);
    let mut object = if is_changed { object.with_value(&value) } else { object };
    object.provenance_mut().unknown = unknown;
    object
}

fn collect(value: &Value, pointer: &mut String, has_sops: bool, found: &mut Vec<UnknownValue>) {
    let mut descend = |step: &str, child: &Value| {
        let len = pointer.len();
        pointer.push('/');
        pointer.push_str(&step.replace('~', "~0").replace('/', "~1"));
        let (text, is_key) = (tree::text(child), has_placeholder(step));
        let is_encrypted = has_sops && is_encrypted(text);
        match is_key || is_encrypted || has_placeholder(text) {
            true => found.push(UnknownValue {
                pointer: pointer.clone(),
                is_key,
                is_encrypted,
                is_removed: false,
            }),
            false => collect(child, pointer, has_sops, found),
        }
        pointer.truncate(len);
    };
    match value {
        Value::Object(map) => map.iter().for_each(|(key, child)| descend(key, child)),
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(index, child)| descend(&index.to_string(), child));
        }
        _ => {}
    }
}

/// A null decodes as the type's zero value, and keeps the indexes of a list's other items.
fn remove_undecodable(schema: Schema<'_>, value: &mut Value, unknown: &mut [UnknownValue]) {
    let remove = |value: &mut Value, it: &mut UnknownValue| {
        it.is_removed = true;
        value.pointer_mut(&it.pointer).map(Value::take);
    };
    // A Secret may have any number of keys, and no placeholder is base64.
    if value["kind"] == "Secret" {
        let data = unknown.iter_mut().filter(|it| it.pointer.starts_with("/data/"));
        data.for_each(|it| remove(value, it));
    }
    let mut left: HashMap<_, _> = unknown.iter_mut().map(|it| (it.pointer.clone(), it)).collect();
    for _ in 0..MAX_REMOVALS {
        let failure = schema.decode(&mut value.clone()).err();
        match failure.and_then(|malformed| left.remove(&malformed.pointer)) {
            Some(it) => remove(value, it),
            None => break,
        }
    }
}
