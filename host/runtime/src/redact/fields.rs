//! Finds secrets in JSON by their location, field name or format, then masks and remembers them.

use std::{borrow::Cow, ops::Range};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Map, Value};

use super::{
    Redactor, formats,
    names::{Sensitivity, is_placeholder, is_reference, mask_for},
    patterns,
    text::{MASK, TextKind, replace, visit_all},
};

/// The fields of a bootstrap token's Secret that are not secret, and that modules need.
const TOKEN_FIELDS: [&str; 5] = [
    "token-id",
    "expiration",
    "auth-extra-groups",
    "usage-bootstrap-authentication",
    "usage-bootstrap-signing",
];
/// Maps with user-chosen keys, whose values are secrets or references to secrets.
const COLLECTIONS: [&str; 5] = ["secrets", "credentials", "passwords", "tokens", "apikeys"];
/// How many levels of JSON inside strings are parsed. Deeper levels are searched as text.
const MAX_NESTING: usize = 4;
pub(super) const DATA_FIELDS: [&str; 2] = ["data", "stringData"];

/// Each of these methods returns whether it masked anything.
impl Redactor {
    /// Masks the secrets anywhere in `value`.
    pub fn mask(&mut self, value: &mut Value) -> bool {
        match value {
            Value::String(text) => self.mask_text(text),
            Value::Array(items) => {
                self.mask_arguments(items.iter_mut().collect())
                    | visit_all(items, |it| self.mask(it))
            }
            Value::Object(fields) => self.mask_fields(fields),
            _ => false,
        }
    }

    /// [`Self::mask`], for an object of `kind` or a list of them, which need not name their kind.
    pub fn mask_objects(&mut self, kind: &str, value: &mut Value) -> bool {
        match value {
            Value::Array(all) => visit_all(all, |one| self.mask_objects(kind, one)),
            Value::Object(fields) => self.mask_map(fields, kind.eq_ignore_ascii_case("Secret")),
            other => self.mask(other),
        }
    }

    /// [`Self::mask`], for a map.
    pub fn mask_fields(&mut self, fields: &mut Map<String, Value>) -> bool {
        self.mask_map(fields, false)
    }

    fn mask_map(&mut self, fields: &mut Map<String, Value>, is_secret: bool) -> bool {
        let text = |key: &str| fields.get(key).and_then(Value::as_str);
        let is_secret = is_secret || text("kind") == Some("Secret");
        // The objects of a request, and the items of a list, need not name their kind.
        let items_are_secrets = text("kind") == Some("SecretList")
            || fields.get("resource").is_some_and(|it| it["resource"] == "secrets");
        // An environment variable, a header, a kubeadm argument or a patch.
        let pair = ["name", "key", "path"].into_iter().filter_map(text).map(Sensitivity::of).max();
        if let Some(metadata) = fields.get("metadata") {
            let names = ["name", "namespace"].into_iter().filter_map(|it| metadata[it].as_str());
            self.public.extend(names.map(str::to_owned));
        }

        let mut found = is_secret && self.mask_secret(fields);
        if fields.contains_key("command") && fields.contains_key("args") {
            let mut parts: Vec<_> =
                fields.iter_mut().filter(|(key, _)| *key == "command" || *key == "args").collect();
            parts.sort_by_key(|(key, _)| *key == "args");
            let parts = parts.into_iter().filter_map(|(_, part)| part.as_array_mut());
            found |= self.mask_arguments(parts.flatten().collect());
        }
        for (key, value) in fields {
            found |= match key.as_str() {
                "data" | "stringData" if is_secret => false,
                "object" | "oldObject" | "items" if items_are_secrets => {
                    self.mask_objects("Secret", value)
                }
                "binaryData" => self.mask_encoded(value),
                "value" => self.mask_named(pair.unwrap_or(Sensitivity::Public), key, value),
                _ => self.mask_named(Sensitivity::of(key), key, value),
            };
        }
        found
    }

    fn mask_named(&mut self, name: Sensitivity, key: &str, value: &mut Value) -> bool {
        let mut scalar = |name, value: &mut Value| self.mask_scalar(name, value);
        let found = match &mut *value {
            Value::Array(items) => visit_all(items, |item| scalar(name, item)),
            Value::Object(fields) => {
                let is_collection = COLLECTIONS.iter().any(|it| key.eq_ignore_ascii_case(it));
                visit_all(fields, |(key, field)| match key.as_str() {
                    "value" => scalar(name, field),
                    _ if is_collection && !is_reference(key) => {
                        scalar(Sensitivity::Ambiguous, field)
                    }
                    _ => false,
                })
            }
            other => scalar(name, other),
        };
        found | self.mask(value)
    }

    fn mask_scalar(&mut self, name: Sensitivity, value: &mut Value) -> bool {
        let is_covered = match &*value {
            Value::String(text) => name.covers(text),
            other => other.is_number() && name == Sensitivity::Secret,
        };
        is_covered && self.hide(value)
    }

    /// Masks a command's arguments, in which the preceding flag identifies a secret.
    fn mask_arguments(&mut self, mut words: Vec<&mut Value>) -> bool {
        let flag = |word: &Value| word.as_str().filter(|it| it.starts_with('-')).map(str::to_owned);
        if !words.iter().any(|word| flag(word).is_some()) {
            return false;
        }
        let (mut found, mut name) = (false, Sensitivity::Public);
        for word in &mut words {
            let is_next_flag = flag(word).is_some_and(|it| it.starts_with("--"));
            found |= !is_next_flag && self.mask_scalar(name, word);
            name = flag(word)
                .filter(|it| !it.contains('='))
                .map_or(Sensitivity::Public, |it| Sensitivity::of(&it));
        }

        let (mut line, mut starts) = (String::new(), Vec::new());
        for word in &words {
            starts.push(line.len());
            line.extend([word.as_str().unwrap_or("?"), " "]);
        }
        let (mut ranges, mut within) = (Vec::new(), vec![Vec::new(); words.len()]);
        formats::find(&line, TextKind::Data, &mut ranges);
        for range in ranges {
            let index = starts.partition_point(|start| *start <= range.start) - 1;
            within[index].push(range.start - starts[index]..range.end - starts[index]);
        }
        for (word, mut ranges) in words.into_iter().zip(within) {
            if let Value::String(text) = word {
                ranges.iter_mut().for_each(|range| range.end = range.end.min(text.len()));
                ranges.retain(|range| !range.is_empty());
                found |= self.mask_ranges(text, ranges);
            }
        }
        found
    }

    /// Masks a ConfigMap's `binaryData`.
    fn mask_encoded(&mut self, files: &mut Value) -> bool {
        visit_all(files.as_object_mut().into_iter().flatten(), |(key, file)| {
            let bytes =
                BASE64_STANDARD.decode(file.as_str().unwrap_or_default()).unwrap_or_default();
            let mut text = String::from_utf8_lossy(&bytes).into_owned();
            let found =
                text != MASK && (Sensitivity::of(key).covers(&text) | self.mask_text(&mut text));
            found && self.hide_as(file, &BASE64_STANDARD.encode(MASK))
        })
    }

    /// Masks a Secret's data, and the annotations that copy any of it.
    fn mask_secret(&mut self, secret: &mut Map<String, Value>) -> bool {
        let is_token = secret.get("type").is_some_and(|it| it == "bootstrap.kubernetes.io/token");
        let (mut data_secrets, mut found) = (Self::default(), false);
        let masks = [BASE64_STANDARD.encode(MASK), MASK.into()];
        for (field, mask) in DATA_FIELDS.into_iter().zip(masks) {
            match secret.get_mut(field) {
                Some(Value::Object(data)) => {
                    let is_public = |key: &str| is_token && TOKEN_FIELDS.contains(&key);
                    let private = data.iter_mut().filter(|(key, _)| !is_public(key));
                    found |= visit_all(private, |(_, value)| data_secrets.hide_as(value, &mask));
                }
                Some(malformed) => found |= data_secrets.hide(malformed),
                None => {}
            }
        }
        let annotations = secret.get_mut("metadata").and_then(|all| all.get_mut("annotations"));
        for (_, value) in annotations.and_then(Value::as_object_mut).into_iter().flatten() {
            let Value::String(text) = value else { continue };
            // Tools store manifests here, which may hold an earlier value and omit their kind.
            if self.mask_document("Secret", text) == Some(true)
                || data_secrets.mask_known_text(text)
            {
                (*text, found) = (MASK.into(), true);
            }
        }
        self.merge(&data_secrets);
        found
    }

    /// Masks all of `value`, unless it is empty or a placeholder.
    pub fn hide(&mut self, value: &mut Value) -> bool {
        let mask = mask_for(value.as_str().unwrap_or_default());
        !value.as_str().is_some_and(is_placeholder) && self.hide_as(value, &mask)
    }

    fn hide_as(&mut self, value: &mut Value, mask: &str) -> bool {
        match &*value {
            Value::Null => return false,
            Value::String(text) if text.is_empty() || text == mask => return false,
            Value::String(text) => self.add(text),
            other => self.add(&other.to_string()),
        }
        *value = mask.into();
        true
    }

    /// Masks the secrets in text of any format.
    pub fn mask_text(&mut self, text: &mut String) -> bool {
        self.mask_document("", text).unwrap_or_else(|| {
            let ranges = patterns::find(text, TextKind::Data);
            self.mask_ranges(text, ranges)
        })
    }

    /// Masks `text` if it is JSON, such as the manifest that `kubectl apply` saves, or else `None`.
    fn mask_document(&mut self, kind: &str, text: &mut String) -> Option<bool> {
        if self.nesting == MAX_NESTING || !text.trim_start().starts_with(['{', '[']) {
            return None;
        }
        let mut document = serde_json::from_str(text).ok()?;
        self.nesting += 1;
        let found = self.mask_objects(kind, &mut document);
        self.nesting -= 1;
        if found {
            *text = document.to_string();
        }
        Some(found)
    }

    fn mask_ranges(&mut self, text: &mut String, ranges: Vec<Range<usize>>) -> bool {
        ranges.iter().filter_map(|range| text.get(range.clone())).for_each(|it| self.add(it));
        let Cow::Owned(masked) = replace(text, ranges, mask_for) else { return false };
        *text = masked;
        true
    }
}
