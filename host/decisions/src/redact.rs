//! Masks the secrets in a record. The runtime's [`Redactor`] finds them.
//!
//! A module's answer can be derived from a secret in any way. So once anything has been masked, the
//! answer is reduced to its [`outline`].

use plimsoll_contract::facts::Query;
use plimsoll_runtime::{
    Kind,
    redact::{self, MASK, Redactor, visit_all},
};
use serde_json::{Map, Value};

use crate::record::{JsonText, Record};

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

/// Masks the values that are recognizable as secrets. Returns whether the settings, the input and
/// the facts had any, and whether the answer had.
fn mask_secrets(record: &mut Record, redactor: &mut Redactor) -> ([bool; 3], bool) {
    let Record { module, settings, input, facts, answer, fault, .. } = record;
    let rendered = answer.as_ref().and_then(|answer| answer["objects"].as_array());
    let secrets = redact::secret_values(rendered.map_or(&[], Vec::as_slice));
    let mut values = |values: &mut Map<String, Value>| {
        visit_all(values.values_mut(), |it| redactor.mask_parts_of(&secrets, it))
            | redactor.mask_fields(values)
    };

    let (in_settings, mut in_input) = (values(settings), values(&mut input.values));
    in_input |= visit_all(&mut input.site, |site| {
        visit_all(site.get_mut("spec"), |spec| redactor.mask_parts_of(&secrets, spec))
            | redactor.mask(site)
    });
    in_input |= visit_all(&mut input.files, |file| {
        file.content.as_mut().is_none_or(|it| redactor.mask_text(it))
    });
    in_input |= visit_all(&mut input.request, |request| {
        mask_json(request, false, |request| {
            // These files often come from a Secret, whatever their names.
            let files = request.pointer_mut("/render/files").filter(|_| module.kind == Kind::Node);
            let files = files.and_then(Value::as_array_mut).into_iter().flatten();
            visit_all(files.filter_map(|file| file.get_mut("content")), |it| redactor.hide(it))
                | redactor.mask(request)
        })
    });
    let in_facts = visit_all(facts, |fact| {
        let kind = match &fact.query {
            Query::Object { kind, .. } | Query::List { kind, .. } => kind.as_str(),
            _ => "",
        };
        let is_secret = kind.eq_ignore_ascii_case("Secret");
        visit_all(&mut fact.value, |json| {
            mask_json(json, is_secret, |it| redactor.mask_objects(kind, it))
        })
    });
    let in_answer = visit_all(answer, |answer| redactor.mask(answer))
        | visit_all(fault, |fault| redactor.mask_text(&mut fault.message));
    ([in_settings, in_input, in_facts], in_answer)
}

/// Masks other copies of the secrets that were found, whatever their field names.
fn mask_copies(record: &mut Record, redactor: &Redactor) -> [bool; 3] {
    let Record { settings, input, facts, .. } = record;
    let mask = |value: &mut Value| redactor.mask_known(value);
    let json = |json: &mut JsonText| mask_json(json, false, mask);
    let files = input.files.iter_mut().filter_map(|file| file.content.as_mut());
    let in_input = visit_all(files, |text| redactor.mask_known_text(text))
        | visit_all(input.values.values_mut().chain(&mut input.site), mask)
        | visit_all(&mut input.request, json);
    let in_facts = visit_all(facts, |fact| visit_all(&mut fact.value, json));
    [visit_all(settings.values_mut(), mask), in_input, in_facts]
}

/// Masks JSON text. Text without a secret is left byte for byte.
fn mask_json(
    JsonText(json): &mut JsonText,
    is_secret: bool,
    mask: impl FnOnce(&mut Value) -> bool,
) -> bool {
    let Ok(mut value) = serde_json::from_str(json) else {
        // Unparsable JSON, such as a deeply nested document, is dropped if it may be secret.
        let found = is_secret || redact::may_hold_secret(json);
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

/// Reduces an encoded answer to which rule decided what, without messages or values.
pub(crate) fn outline(answer: &mut Value) {
    const KEPT_FIELDS: [&str; 12] = [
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
            Value::String(_) if KEPT_FIELDS.contains(&key) => {}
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
                    if let Some(metadata) = item.get_mut("metadata") {
                        keep(metadata, &["name", "namespace"]);
                    }
                }
                "violations" => {
                    keep(item, &["policy", "binding", "action", "message", "validation"])
                }
                "patch" => keep(item, &["op"]),
                // A node rule's `action` is free text, so it is dropped.
                "changes" => keep(item, &["rule"]),
                _ => {}
            }
        }
        match key.as_str() {
            // The name of a csr rule, which is kept.
            "reason" => {}
            // Sizes reveal something about a secret, and differ once it is masked.
            "rendered" => *value = Value::Null,
            "trace" => *value = Value::Array(Vec::new()),
            _ => blank(key, value),
        }
    }
}
