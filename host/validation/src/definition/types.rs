//! The CEL type of a schema, and the sizes from which the server estimates a rule's cost.

use std::sync::LazyLock;

use plimsoll_cel::check::{Bounds, Type};
use plimsoll_defaults::tree;
use serde_json::{Value, json};

use crate::custom::{
    schema::{EMBEDDED, INT_OR_STRING, Schema},
    values::names_in_rules,
};

/// The largest request that the server takes, which bounds whatever the schema does not.
const MAX_REQUEST_BYTES: u64 = 3 << 20;
/// The longest duration or time, in bytes of JSON.
const MAX_TIME_BYTES: u64 = 32;
const DATE_BYTES: u64 = 12;

/// What a rule can read of any resource.
static RESOURCE: LazyLock<Value> = LazyLock::new(|| {
    let text = json!({"type": "string"});
    let metadata = json!({"type": "object", "properties": {"generateName": text, "name": text}});
    json!({"apiVersion": text, "kind": text, "metadata": metadata})
});

/// A schema as a rule sees it.
#[derive(Clone, Copy)]
pub(super) struct Typed<'a> {
    schema: Schema<'a>,
    is_resource: bool,
}

impl<'a> Typed<'a> {
    pub(super) fn new(schema: Schema<'a>, is_root: bool) -> Self {
        Self { schema, is_resource: is_root || schema.is(EMBEDDED) }
    }

    /// A list's item or a map's value.
    fn element(self) -> Option<Self> {
        let keyword = match self.schema.text("type") {
            "array" => "items",
            "object" => "additionalProperties",
            _ => return None,
        };
        self.schema.child(keyword).map(|schema| Self::new(schema, false))
    }

    /// A resource's own description of its type and metadata counts only if it is complete.
    fn fields(self) -> impl Iterator<Item = (&'a str, Self)> {
        let own = &self.schema.0["properties"];
        let names = [
            "/apiVersion",
            "/kind",
            "/metadata/properties/name",
            "/metadata/properties/generateName",
        ];
        let is_replaced = self.is_resource && !names.iter().all(|name| own.pointer(name).is_some());
        let standard = if is_replaced { &*RESOURCE } else { &Value::Null };
        let own = tree::entries(own).filter(move |(name, _)| standard.get(name).is_none());
        own.chain(tree::entries(standard)).map(|(name, it)| (&**name, Self::new(Schema(it), false)))
    }

    /// The type, unless the schema has none. Each object is a type of its own, called by its path.
    pub(super) fn cel_type(self, path: &str) -> Option<Type> {
        let element = || self.element()?.cel_type(&format!("{path}[]"));
        Some(match (self.schema.text("type"), self.schema.text("format")) {
            _ if self.schema.is(INT_OR_STRING) => Type::Dyn,
            ("array", _) => Type::list(element()?),
            ("boolean", _) => Type::Bool,
            ("integer", _) => Type::Int,
            ("number", _) => Type::Double,
            ("object", _) if self.element().is_some() => Type::map(Type::String, element()?),
            ("object", _) => {
                let mut fields = Vec::new();
                for (name, field) in self.fields() {
                    let Some(of) = field.cel_type(&format!("{path}.{name}")) else { continue };
                    fields.extend(names_in_rules(name).map(|name| (name, of.clone())));
                }
                Type::object(path, fields)
            }
            ("string", "byte") => Type::Bytes,
            ("string", "date" | "date-time") => Type::Timestamp,
            ("string", "duration") => Type::Duration,
            ("string", _) => Type::String,
            _ => return None,
        })
    }

    /// The size of what a rule reaches from this value by `steps`.
    pub(super) fn size_at(self, steps: &[&str]) -> Option<Bounds> {
        let Some((step, rest)) = steps.split_first() else {
            return Some(Bounds::at_most(self.max_size()));
        };
        match *step {
            _ if self.schema.is(INT_OR_STRING) => None,
            // The server gives a map's keys no length.
            "@keys" if self.schema.text("type") == "object" => {
                self.element().map(|_| Bounds::at_most(0))
            }
            "@items" | "@values" => self.element()?.size_at(rest),
            _ => {
                let is_named =
                    |(name, _): &(&str, Self)| names_in_rules(name).any(|it| it == *step);
                self.fields().find(is_named)?.1.size_at(rest)
            }
        }
    }

    /// How many such values fit in a request.
    pub(super) fn max_count(self) -> u64 {
        MAX_REQUEST_BYTES / (self.min_bytes() + 1)
    }

    /// The most bytes, items or entries.
    fn max_size(self) -> u64 {
        let limit =
            |keyword| self.schema[keyword].as_i64().map(|limit| limit.max(0).unsigned_abs());
        let room = MAX_REQUEST_BYTES - 2;
        let fitting = |overhead| self.element().map_or(0, |it| room / (it.min_bytes() + overhead));
        let bytes = limit("maxLength").map(|characters| characters.saturating_mul(4));
        let longest = self.schema.list("enum").iter().map(|it| tree::text(it).len() as u64).max();
        match (self.schema.text("type"), self.schema.text("format")) {
            _ if self.schema.is(INT_OR_STRING) => bytes.unwrap_or(room),
            ("array", _) => limit("maxItems").unwrap_or_else(|| fitting(1)),
            ("object", _) if self.element().is_some() => {
                limit("maxProperties").unwrap_or_else(|| fitting(6))
            }
            ("string", "byte") => limit("maxLength").unwrap_or(room),
            ("string", "date") => DATE_BYTES,
            ("string", "date-time" | "duration") => MAX_TIME_BYTES,
            ("string", _) => bytes.or(longest).unwrap_or(room),
            _ => 0,
        }
    }

    /// The fewest bytes of JSON.
    fn min_bytes(self) -> u64 {
        match (self.schema.text("type"), self.schema.text("format")) {
            _ if self.schema.is(INT_OR_STRING) => 1,
            ("boolean", _) => 4,
            ("integer" | "number", _) => 1,
            ("object", _) if self.element().is_none() => {
                let is_needed = |(name, field): &(&str, Self)| {
                    self.schema.list("required").iter().any(|it| it == name)
                        && field.schema["default"].is_null()
                        && field.cel_type("").is_some()
                };
                let bytes = |(name, field): (&str, Self)| name.len() as u64 + 4 + field.min_bytes();
                2 + self.fields().filter(is_needed).map(bytes).sum::<u64>()
            }
            ("string", "date") => DATE_BYTES,
            ("string", "date-time") => 21,
            ("string", "duration") => 3,
            _ => 2,
        }
    }
}
