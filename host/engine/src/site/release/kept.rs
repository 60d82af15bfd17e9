//! Finds the values that a cluster already has, where a chart would generate new ones.
//!
//! That happens at a takeover from Helm, and when a new version of a chart generates a password in
//! another place than the old one did.

use std::collections::BTreeMap;

use base64::{Engine, engine::general_purpose::STANDARD};
use plimsoll_contract::chart::Generated;
use serde_json::Value;

use super::record::decode;
use crate::site::{ObjectKey, hash::template_pointer};

/// A shorter text could be in a field by chance.
const MIN_LENGTH: usize = 4;

/// The texts of an object by their JSON pointers, with a Secret's decoded.
fn texts(object: &Value) -> BTreeMap<String, String> {
    fn walk(value: &Value, at: String, found: &mut BTreeMap<String, String>) {
        match value {
            Value::String(text) => drop(found.insert(at, text.clone())),
            Value::Array(all) => {
                (0..).zip(all).for_each(|(index, it)| walk(it, format!("{at}/{index}"), found))
            }
            Value::Object(all) => {
                all.iter().for_each(|(key, it)| walk(it, format!("{at}/{key}"), found))
            }
            _ => {}
        }
    }
    let mut found = BTreeMap::new();
    walk(object, String::new(), &mut found);
    if object["kind"] != "Secret" {
        return found;
    }
    let plain = found.into_iter().filter_map(|(at, text)| match at.strip_prefix("/stringData/") {
        Some(key) => Some((format!("/data/{key}"), text)),
        None if at.starts_with("/data/") => Some((at, decode(&text)?)),
        None => Some((at, text)),
    });
    plain.collect()
}

/// What `old` has in the place where `new` has `part`.
fn counterpart<'a>(new: &str, old: &'a str, part: &str) -> Option<&'a str> {
    let (before, after) = new.split_once(part)?;
    let between = old.strip_prefix(before).and_then(|it| it.strip_suffix(after));
    // The text around it differs if that has generated values too, which keep their lengths.
    let in_place =
        || old.get(before.len()..before.len() + part.len()).filter(|_| old.len() == new.len());
    let is_framed = |_: &&str| {
        let end = before.len() + part.len();
        let edges = [before.len().wrapping_sub(1), end];
        edges.iter().all(|at| new.as_bytes().get(*at) == old.as_bytes().get(*at))
    };
    between.or_else(|| in_place().filter(is_framed)).filter(|it| !it.is_empty())
}

/// Whether `object` has one of the `values`.
pub(super) fn has_any(object: &Value, values: &[&Generated]) -> bool {
    !find(object, object, values).is_empty()
}

/// By id, what `old` has in the place where `new` has each of the `values`.
pub(super) fn find(new: &Value, old: &Value, values: &[&Generated]) -> BTreeMap<String, String> {
    let (new, old) = (texts(new), texts(old));
    let pairs = Vec::from_iter(new.iter().filter_map(|(at, new)| Some((new, old.get(at)?))));
    let find_one = |value: &&Generated| {
        let encoded = STANDARD.encode(&value.text);
        let text = pairs.iter().find_map(|(new, old)| {
            let plain = counterpart(new, old, &value.text).map(String::from);
            plain.or_else(|| decode(counterpart(new, old, &encoded)?))
        });
        Some((value.id.clone(), text?))
    };
    values.iter().filter(|it| it.text.len() >= MIN_LENGTH).filter_map(find_one).collect()
}

fn pod_annotations(workload: &Value) -> String {
    format!("{}/metadata/annotations", template_pointer(&ObjectKey::of(workload)))
}

/// The Pod annotations that differ, each as `new` and as `old` has it.
///
/// Helm renders a file again to take its checksum, with random values that are recorded nowhere.
pub(super) fn differing_annotations(new: &Value, old: &Value) -> BTreeMap<String, [String; 2]> {
    let at = pod_annotations(new);
    let all =
        new.pointer(&at).and_then(Value::as_object).filter(|_| ObjectKey::of(new).is_workload());
    let pairs = all.into_iter().flatten().filter_map(|(name, new)| {
        let pair = [new.as_str()?, old.pointer(&at)?[name].as_str()?];
        (pair[0] != pair[1]).then(|| (name.clone(), pair.map(String::from)))
    });
    pairs.collect()
}

/// Puts Helm's annotations back, and forgets those that the chart has changed since.
pub(super) fn restore_annotations(workload: &mut Value, kept: &mut BTreeMap<String, [String; 2]>) {
    let mut all = workload.pointer_mut(&pod_annotations(workload));
    kept.retain(|name, [rendered, helm]| {
        let value = all.as_mut().and_then(|it| it.get_mut(name)).filter(|it| **it == **rendered);
        value.map(|value| *value = helm.as_str().into()).is_some()
    });
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn found(new: Value, old: Value, texts: &[&str]) -> Vec<String> {
        let generated =
            |text: &&str| serde_json::from_value(json!({"id": text, "text": text})).unwrap();
        let values: Vec<Generated> = texts.iter().map(generated).collect();
        find(&new, &old, &Vec::from_iter(&values)).into_values().collect()
    }

    #[test]
    fn finds_the_old_value_in_any_encoding_and_inside_other_text() {
        let secret = |field: &str, text: &str| json!({"kind": "Secret", field: {"key": text}});
        let data = |text: &str| secret("data", &STANDARD.encode(text));
        assert_eq!(found(secret("stringData", "aaaa"), data("longer"), &["aaaa"]), ["longer"]);
        assert_eq!(found(data("YWFhYQ=="), data("b2xk"), &["aaaa"]), ["old"]);
        assert_eq!(found(data("db://u:aaaa@h"), data("db://u:old@h"), &["aaaa"]), ["old"]);
        assert_eq!(
            found(data("aaaa:bbbb"), data("cccc:dddd"), &["aaaa", "bbbb"]),
            ["cccc", "dddd"]
        );
    }

    #[test]
    fn keeps_nothing_from_a_field_that_is_empty_or_means_something_else() {
        let object = |text: &str| json!({"kind": "ConfigMap", "data": {"key": text}});
        for old in ["", "other=thing", "something else entirely"] {
            assert_eq!(found(object("pass=aaaa;x"), object(old), &["aaaa"]), [""; 0], "{old}");
        }
        assert_eq!(found(object("aaaa"), object(""), &["aaaa"]), [""; 0]);
    }
}
