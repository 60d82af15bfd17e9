//! Protobuf's JSON mapping, which accepts several spellings of names, numbers and enums.
//!
//! A type declares one name for each field. Protobuf's own name is that name in snake case.

use serde_json::{Map, Value};

use crate::{
    path::Path,
    rules::{Rules, Scalar, Type},
    types::is_text,
};

/// The type that says which fields of the kubelet's file a message holds.
pub(crate) const KUBELET_TYPE: &str = "ProtobufKubeletConfiguration";

/// `imageGCHighThresholdPercent` is `image_gc_high_threshold_percent`.
pub(crate) fn snake(name: &str) -> String {
    let letters: Vec<char> = name.chars().collect();
    let mut out = String::new();
    for (index, letter) in letters.iter().enumerate() {
        let ends_run = letters.get(index + 1).is_some_and(char::is_ascii_lowercase);
        if letter.is_ascii_uppercase()
            && index > 0
            && (ends_run || !letters[index - 1].is_ascii_uppercase())
        {
            out.push('_');
        }
        out.push(letter.to_ascii_lowercase());
    }
    out
}

fn camel(name: &str) -> String {
    let mut words = name.split('_');
    let mut out = words.next().unwrap_or_default().to_owned();
    for word in words {
        let mut letters = word.chars();
        out.extend(letters.next().map(|first| first.to_ascii_uppercase()));
        out.extend(letters);
    }
    out
}

/// The name in lowercase without `_` and `-`, which is equal for all its spellings.
pub(crate) fn folded(name: &str) -> impl Iterator<Item = u8> {
    name.bytes().filter(|byte| !matches!(byte, b'_' | b'-')).map(|byte| byte.to_ascii_lowercase())
}

/// The declared name and the type of the field that `key` names.
pub(crate) fn field<'r>(rules: &'r Rules, of: &'r Type, key: &str) -> Option<(&'r str, &'r Type)> {
    let (name, type_name) =
        of.fields.iter().flatten().find(|(name, _)| folded(name).eq(folded(key)))?;
    let json_name = of.json_names.get(name).cloned().unwrap_or_else(|| camel(name));
    (key == name || key == json_name || key == snake(name))
        .then(|| (&name[..], rules.type_named(type_name)))
}

/// Rewrites `value` as protobuf's writer would, and adds fields that occur twice to `duplicates`.
/// Unknown fields and values of the wrong type are left unchanged.
pub(crate) fn canonicalize(
    rules: &Rules,
    of: &Type,
    value: &mut Value,
    at: &Path,
    duplicates: &mut Vec<Path>,
) {
    let named = |name: &Option<String>| name.as_ref().map(|name| rules.type_named(name));
    match (&mut *value, named(&of.values), named(&of.items)) {
        (Value::Object(map), ..) if of.fields.is_some() => {
            for (mut key, mut value) in std::mem::take(map) {
                if let Some((name, of)) = field(rules, of, &key) {
                    key = snake(name);
                    if value.is_null() {
                        continue;
                    }
                    canonicalize(rules, of, &mut value, &at.child(&key), duplicates);
                }
                if map.insert(key.clone(), value).is_some() {
                    duplicates.push(at.child(key));
                }
            }
        }
        (Value::Object(map), Some(of), _) => {
            map.iter_mut().for_each(|(key, value)| {
                canonicalize(rules, of, value, &at.child(key), duplicates)
            });
        }
        (Value::Array(items), _, Some(of)) => {
            let items = items.iter_mut().enumerate();
            items.for_each(|(index, item)| {
                canonicalize(rules, of, item, &at.child(index), duplicates)
            });
        }
        (Value::Object(_) | Value::Array(_), ..) => {}
        _ => {
            let number = value.as_f64().or_else(|| value.as_str()?.parse().ok());
            // Beyond this a float is no longer exact.
            let whole = number.filter(|n| n.fract() == 0.0 && n.abs() < 9e15).map(|n| n as i64);
            let member = whole.and_then(|n| of.choices.get(usize::try_from(n).ok()?));
            match (&of.prefix, member, whole) {
                (Some(prefix), Some(member), _) => *value = format!("{prefix}{member}").into(),
                (None, _, Some(whole)) if of.scalar == Scalar::Integer => *value = whole.into(),
                (None, ..) if of.scalar == Scalar::Number && value.is_string() => {
                    if let Some(number) = number.filter(|it| it.is_finite()) {
                        *value = whole.map_or(number.into(), Value::from);
                    }
                }
                _ => {}
            }
        }
    }
}

/// Renames fields from protobuf's names to the declared ones, or back.
pub(crate) fn rename(rules: &Rules, of: &Type, value: &Value, to_declared: bool) -> Value {
    match (value, &of.items) {
        (Value::Object(map), _) if of.fields.is_some() => {
            let entry = |(key, value): (&String, &Value)| match field(rules, of, key) {
                Some((name, of)) => {
                    let name = if to_declared { name.into() } else { snake(name) };
                    (name, rename(rules, of, value, to_declared))
                }
                None => (key.clone(), value.clone()),
            };
            Value::Object(map.iter().map(entry).collect::<Map<_, _>>())
        }
        (Value::Array(items), Some(name)) => items
            .iter()
            .map(|item| rename(rules, rules.type_named(name), item, to_declared))
            .collect(),
        _ => value.clone(),
    }
}

/// Removes the empty strings that protobuf treats as unset. `value` must use the declared names.
pub(crate) fn prune(rules: &Rules, of: &Type, value: &mut Value) {
    let (Some(fields), Some(map)) = (&of.fields, value.as_object_mut()) else { return };
    map.retain(|key, value| {
        let Some(of) = fields.get(key).map(|name| rules.type_named(name)) else { return true };
        prune(rules, of, value);
        !(is_text(of) && value == "")
    });
}

/// Leaves what protobuf's writer would give for `value`, which must use the declared names: only
/// the message's fields, under their JSON names, and without the values that mean "unset".
pub(crate) fn as_written(rules: &Rules, of: &Type, value: &mut Value) {
    let (Some(fields), Some(map)) = (&of.fields, value.as_object_mut()) else { return };
    for (key, mut value) in std::mem::take(map) {
        let Some(field) = fields.get(&key).map(|name| rules.type_named(name)) else { continue };
        as_written(rules, field, &mut value);
        let is_unset = match field.scalar {
            Scalar::Boolean => value == false,
            Scalar::Integer => value == 0,
            _ => value.as_array().is_some_and(Vec::is_empty),
        };
        if !is_unset {
            map.insert(of.json_names.get(&key).cloned().unwrap_or(key), value);
        }
    }
}
