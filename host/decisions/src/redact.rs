//! Takes the secrets out of a record.
//!
//! A module can put any function of a secret into its answer. So once anything has been
//! removed, the answer keeps only its outline.

use base64::{Engine, prelude::BASE64_STANDARD};
use plimsoll_contract::facts::Query;
use plimsoll_runtime::{
    Kind,
    redact::{self, MASK, Redactor, any},
};
use serde_json::{Map, Value};

use crate::record::{Record, Text};

/// A shorter value turns up in a Secret by chance.
const SHORTEST_TRACED: usize = 4;

/// Masks `record`, and lists in it the parts that changed.
pub(crate) fn record(record: &mut Record) {
    let mut redactor = Redactor::default();
    let (mut found, in_answer) = mask_secrets(record, &mut redactor);
    if in_answer || found.contains(&true) {
        for (found, in_copies) in found.iter_mut().zip(mask_copies(record, &redactor)) {
            *found |= in_copies;
        }
        let parts = ["settings", "input", "facts"].into_iter().zip(found);
        record.redacted.extend(parts.filter(|(_, found)| *found).map(|(part, _)| part.to_owned()));
        record.redacted.push("answer".into());
        record.answer.iter_mut().for_each(outline);
        record.fault.iter_mut().for_each(|fault| fault.message = MASK.into());
    }
}

/// Masks what shows that it is secret. Says whether the settings, the input and the facts had
/// any, and whether the answer had.
fn mask_secrets(record: &mut Record, redactor: &mut Redactor) -> ([bool; 3], bool) {
    let Record { module, settings, input, facts, answer, fault, .. } = record;
    // A value under an innocent name shows what it is by ending up in a Secret.
    let rendered = answer.as_ref().and_then(|answer| answer["objects"].as_array());
    let rendered = rendered.into_iter().flatten().filter(|object| object["kind"] == "Secret");
    let kept: Vec<_> = rendered.flat_map(contents).collect();
    let mut values = |values: &mut Map<String, Value>| {
        any(values.values_mut(), |it| trace(it, &kept, redactor)) | redactor.mask_fields(values)
    };

    let (in_settings, mut in_input) = (values(settings), values(&mut input.values));
    in_input |= any(&mut input.site, |site| {
        any(site.get_mut("spec"), |spec| trace(spec, &kept, redactor)) | redactor.mask(site)
    });
    in_input |=
        any(&mut input.files, |file| file.content.as_mut().is_none_or(|it| redactor.mask_text(it)));
    in_input |= any(&mut input.request, |request| {
        edit(request, false, |request| {
            // These files are often a Secret's data, under any name.
            let files = request.pointer_mut("/render/files").filter(|_| module.kind == Kind::Node);
            let files = files.and_then(Value::as_array_mut).into_iter().flatten();
            any(files.filter_map(|file| file.get_mut("content")), |it| redactor.hide(it))
                | redactor.mask(request)
        })
    });
    let in_facts = any(facts, |fact| {
        let kind = match &fact.query {
            Query::Object { kind, .. } | Query::List { kind, .. } => kind.as_str(),
            _ => "",
        };
        let is_secret = kind.eq_ignore_ascii_case("Secret");
        any(&mut fact.value, |json| edit(json, is_secret, |it| redactor.mask_objects(kind, it)))
    });
    let in_answer = any(answer, |answer| redactor.mask(answer))
        | any(fault, |fault| redactor.mask_text(&mut fault.message));
    ([in_settings, in_input, in_facts], in_answer)
}

/// Masks the secrets that were found wherever else they are, under whatever name.
fn mask_copies(record: &mut Record, redactor: &Redactor) -> [bool; 3] {
    let Record { settings, input, facts, .. } = record;
    let mask = |value: &mut Value| redactor.mask_known(value);
    let json = |json: &mut Text| edit(json, false, mask);
    let files = input.files.iter_mut().filter_map(|file| file.content.as_mut());
    let in_input = any(files, |text| redactor.mask_known_text(text))
        | any(input.values.values_mut().chain(&mut input.site), mask)
        | any(&mut input.request, json);
    [any(settings.values_mut(), mask), in_input, any(facts, |fact| any(&mut fact.value, json))]
}

/// Masks JSON. What has no secret keeps its very bytes.
fn edit(Text(json): &mut Text, is_secret: bool, mask: impl FnOnce(&mut Value) -> bool) -> bool {
    let Ok(mut value) = serde_json::from_str(json) else {
        // What cannot be masked, such as a document nested too deeply, cannot be kept.
        let found = is_secret || redact::is_suspect(json);
        if found {
            *json = "{}".into();
        }
        return found;
    };
    let found = mask(&mut value);
    if found {
        *json = value.to_string();
    }
    found
}

/// The values of a Secret, both as stored and decoded.
fn contents(secret: &Value) -> Vec<String> {
    let data = ["data", "stringData"].into_iter().filter_map(|key| secret[key].as_object());
    let both = data.flatten().filter_map(|(_, value)| value.as_str()).flat_map(|text| {
        let decoded = BASE64_STANDARD.decode(text).unwrap_or_default();
        [text.to_owned(), String::from_utf8_lossy(&decoded).trim().to_owned()]
    });
    both.filter(|text| !text.is_empty()).collect()
}

/// Masks each value that is part of one of `kept`.
fn trace(value: &mut Value, kept: &[String], redactor: &mut Redactor) -> bool {
    let text = match value {
        _ if kept.is_empty() => return false,
        Value::Array(items) => return any(items, |item| trace(item, kept, redactor)),
        Value::Object(fields) => {
            return any(fields.values_mut(), |field| trace(field, kept, redactor));
        }
        Value::String(text) => text.trim().to_owned(),
        Value::Number(number) => number.to_string(),
        Value::Null | Value::Bool(_) => return false,
    };
    // An embedded JSON or YAML file holds it escaped.
    let escaped = Value::from(text.as_str()).to_string();
    let forms = [text.as_str(), escaped.trim_matches('"')];
    let is_kept = kept.iter().any(|secret| forms.iter().any(|form| secret.contains(form)));
    text.len() >= SHORTEST_TRACED && is_kept && redactor.hide(value)
}

/// Reduces an encoded answer to who decided what, with no words or values.
pub(crate) fn outline(answer: &mut Value) {
    const KEPT: [&str; 12] = [
        "policy",
        "binding",
        "action",
        "decision",
        "rule",
        "op",
        "file",
        "format",
        "apiVersion",
        "kind",
        "name",
        "namespace",
    ];
    fn blank(key: &str, value: &mut Value) {
        match value {
            Value::String(_) if KEPT.contains(&key) => {}
            Value::String(text) => *text = MASK.into(),
            Value::Array(items) => items.iter_mut().for_each(|item| blank(key, item)),
            Value::Object(fields) => fields.iter_mut().for_each(|(key, value)| blank(key, value)),
            _ => {}
        }
    }
    let keep = |value: &mut Value, keys: &[&str]| {
        if let Some(fields) = value.as_object_mut() {
            fields.retain(|key, _| keys.contains(&key.as_str()));
        }
    };
    let Some(fields) = answer.as_object_mut() else { return };
    for (key, value) in fields {
        for item in value.as_array_mut().into_iter().flatten() {
            match key.as_str() {
                "objects" => {
                    keep(item, &["apiVersion", "kind", "metadata"]);
                    item.get_mut("metadata")
                        .into_iter()
                        .for_each(|m| keep(m, &["name", "namespace"]));
                }
                "violations" => {
                    keep(item, &["policy", "binding", "action", "message", "validation"])
                }
                "patch" => keep(item, &["op"]),
                // A node rule's action is a sentence.
                "changes" => keep(item, &["rule"]),
                _ => {}
            }
        }
        match key.as_str() {
            // A csr rule's name.
            "reason" => {}
            // Sizes say something of a secret, and differ once it is masked.
            "rendered" => *value = Value::Null,
            "trace" => *value = Value::Array(Vec::new()),
            _ => blank(key, value),
        }
    }
}
