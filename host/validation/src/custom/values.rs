//! The values that a rule sees, whose types come from the schema.

use std::borrow::Cow;

use base64::{Engine, engine::general_purpose::URL_SAFE};
use plimsoll_cel::{Arena, Value};
use serde_json::Value as Json;

use super::{
    formats,
    operators::Operators,
    programs,
    schema::{INT_OR_STRING, LIST_TYPE, Schema, integer},
};

pub(crate) const RESERVED_WORDS: [&str; 21] = [
    "as",
    "break",
    "const",
    "continue",
    "else",
    "false",
    "for",
    "function",
    "if",
    "import",
    "in",
    "let",
    "loop",
    "namespace",
    "null",
    "package",
    "return",
    "true",
    "var",
    "void",
    "while",
];

/// The names by which a rule can select the field `name`.
pub(crate) fn names_in_rules(name: &str) -> impl Iterator<Item = Cow<'_, str>> {
    const ESCAPES: [(&str, &str); 4] =
        [("__", "__underscores__"), (".", "__dot__"), ("-", "__dash__"), ("/", "__slash__")];
    let escaped = ESCAPES.iter().fold(Cow::Borrowed(name), |name, (mark, escape)| {
        if name.contains(mark) { name.replace(mark, escape).into() } else { name }
    });
    let reserved = RESERVED_WORDS.contains(&name).then(|| format!("__{name}__").into());
    [Some(escaped), reserved].into_iter().flatten()
}

/// Converts JSON for one rule's node.
pub(super) struct Converter<'a, 'l> {
    pub(super) arena: &'a Arena,
    pub(super) operators: &'l Operators<'a>,
}

impl<'a> Converter<'a, '_> {
    pub(super) fn value(&self, json: &'a Json, schema: Schema<'a>) -> Value<'a> {
        match json {
            Json::Null => Value::Null,
            Json::Bool(flag) => Value::Bool(*flag),
            Json::Number(number) => match integer(json) {
                Some(whole) if schema.text("type") != "number" => Value::Int(whole),
                _ => Value::Double(number.as_f64().unwrap_or_default()),
            },
            Json::String(text) if schema.is(INT_OR_STRING) => Value::Str(text),
            // The server fails when a rule reads what it cannot parse, as most uses of `null` do.
            Json::String(text) => self.text(text, schema.text("format")).unwrap_or(Value::Null),
            Json::Array(items) => self.list(items, schema),
            Json::Object(map) => {
                let mut entries = Vec::with_capacity(map.len());
                for (key, json) in map {
                    let value = self.value(json, schema.member(key).unwrap_or(Schema::ANY));
                    if schema.property(key).is_none() {
                        entries.push((key.as_str(), value));
                    } else if !json.is_null() {
                        entries.extend(names_in_rules(key).map(|name| (self.keep(name), value)));
                    }
                }
                Value::record(self.arena, entries)
            }
        }
    }

    fn keep(&self, text: Cow<'a, str>) -> &'a str {
        match text {
            Cow::Borrowed(text) => text,
            Cow::Owned(text) => self.arena.alloc_str(&text),
        }
    }

    fn text(&self, text: &'a str, format: &str) -> Option<Value<'a>> {
        let convert = |source| programs::apply(self.arena, source, Value::Str(text)).ok();
        match format {
            // The schema's check wants the standard alphabet, but this step takes the one for URLs.
            "byte" => Some(Value::Bytes(self.arena.alloc_slice_copy(&URL_SAFE.decode(text).ok()?))),
            "date" => convert("timestamp(self + 'T00:00:00Z')"),
            "date-time" => convert("timestamp(self)"),
            "duration" => formats::duration(text).map(Value::Duration),
            _ => Some(Value::Str(text)),
        }
    }

    fn list(&self, items: &'a [Json], schema: Schema<'a>) -> Value<'a> {
        let of = schema.child("items").unwrap_or(Schema::ANY);
        let items: Vec<_> = items.iter().map(|item| self.value(item, of)).collect();
        let list = Value::list(self.arena, items);
        if matches!(schema.text(LIST_TYPE), "set" | "map") {
            let keys = schema.list_keys().flat_map(names_in_rules).map(|key| self.keep(key));
            self.operators
                .mark_unordered(list, self.arena.alloc_slice_copy(&keys.collect::<Vec<_>>()));
        }
        list
    }
}
