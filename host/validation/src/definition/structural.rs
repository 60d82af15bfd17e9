//! Checks that a schema is structural: that it gives every field a type, outside any alternative.

use plimsoll_defaults::tree;
use serde_json::{Value, json};

use super::keywords::must_have_type;
use crate::{
    custom::schema::{
        EMBEDDED, INT_OR_STRING, LIST_KEYS, LIST_TYPE, MAP_TYPE, PRESERVE_UNKNOWN, RULES,
    },
    field::Field,
};

/// The keywords that describe a field rather than restrict its value.
const NOT_IN_ALTERNATIVES: [&str; 12] = [
    "default",
    "description",
    "nullable",
    "title",
    "type",
    EMBEDDED,
    INT_OR_STRING,
    LIST_KEYS,
    LIST_TYPE,
    MAP_TYPE,
    PRESERVE_UNKNOWN,
    RULES,
];

pub(super) fn check(root: Field<'_>) {
    root.get("additionalProperties").forbid("cannot be used at the root");
    if root.has("type") && root.get("type").text() != "object" {
        root.get("type").invalid("must be `object` at the root");
    }
    own_metadata(root.get("properties").key("metadata"));
    visit(root, true);
    alternatives(root, false).for_each(|alternative| is_described(alternative, root));
}

/// The schemas directly under `allOf`, `oneOf`, `not` and perhaps `anyOf`.
fn alternatives(node: Field<'_>, skips_any_of: bool) -> impl Iterator<Item = Field<'_>> {
    let keywords = ["allOf", "oneOf"].into_iter().chain((!skips_any_of).then_some("anyOf"));
    let lists = keywords.filter_map(move |keyword| node.optional(keyword));
    lists.flat_map(Field::items).chain(node.optional("not"))
}

fn visit(node: Field<'_>, is_root: bool) {
    if node.has(EMBEDDED) {
        embedded(node);
    } else if !node.has("type") && !node.has(INT_OR_STRING) && !node.has(PRESERVE_UNKNOWN) {
        node.get("type").required("a CRD gives every field a type");
    }
    if node.value["type"] == "array" && !node.value["items"].is_object() {
        node.get("items").required("an array needs the schema of its items");
    }
    if node.has(INT_OR_STRING) {
        for field in [PRESERVE_UNKNOWN, EMBEDDED].into_iter().filter_map(|it| node.optional(it)) {
            field.invalid(format!("cannot be used together with `{INT_OR_STRING}`"));
        }
    }
    if is_root || node.has(EMBEDDED) {
        for (name, wanted) in [("apiVersion", "string"), ("kind", "string"), ("metadata", "object")]
        {
            let property = node.get("properties").key(name);
            if property.is_set() && property.value["type"] != wanted {
                property.get("type").invalid(format!("must be `{wanted}`"));
            }
        }
    }
    for (index, each) in alternatives(node, is_int_or_string(node)).enumerate() {
        alternative(each, index == 0 && node.has("allOf") && is_int_or_string(each));
    }
    let single = ["additionalProperties", "items"].into_iter().filter_map(|it| node.optional(it));
    for child in single.chain(node.get("properties").entries().map(|(_, property)| property)) {
        if child.value.is_object() {
            visit(child, false);
        }
    }
}

/// The only alternatives that may have types, in a field's schema or in the first of its `allOf`.
fn is_int_or_string(node: Field<'_>) -> bool {
    node.has("anyOf") && node.value["anyOf"] == json!([{"type": "integer"}, {"type": "string"}])
}

fn embedded(node: Field<'_>) {
    must_have_type(node, "object", EMBEDDED);
    node.get("additionalProperties").forbid("cannot be used in an embedded resource");
    if !node.has(PRESERVE_UNKNOWN) && !node.has("properties") {
        node.get("properties")
            .required(format!("an embedded resource needs it, or `{PRESERVE_UNKNOWN}`"));
    }
}

fn own_metadata(metadata: Field<'_>) {
    let is_allowed = |(keyword, value): (&String, &Value)| match keyword.as_str() {
        "properties" => {
            tree::entries(value).all(|(name, _)| name == "name" || name == "generateName")
        }
        other => matches!(other, "default" | "example" | "externalDocs" | "type"),
    };
    if !tree::entries(metadata.value).all(is_allowed) {
        metadata
            .forbidden("may only restrict `name` and `generateName`, and may have no description");
    }
}

fn alternative(node: Field<'_>, skips_any_of: bool) {
    let rule = "cannot be used inside `allOf`, `anyOf`, `oneOf` or `not`";
    let keywords = NOT_IN_ALTERNATIVES.into_iter().filter_map(|keyword| node.optional(keyword));
    keywords.for_each(|field| field.forbidden(rule));
    if node.value["additionalProperties"] != false {
        node.get("additionalProperties").forbid(rule);
    }
    node.get("properties").key("metadata").forbid(rule);
    let properties = node.get("properties").entries().map(|(_, property)| property);
    let children = properties.chain(node.optional("items")).chain(alternatives(node, skips_any_of));
    children.for_each(|child| alternative(child, false));
}

/// Checks that `described` has every field that an alternative names. The server checks this only
/// for the root's alternatives.
fn is_described<'a>(alternative: Field<'a>, described: Field<'a>) {
    if !described.is_set() {
        let rule = "an alternative names it, so it must also be described outside the alternatives";
        return alternative.shown_as(described).required(rule);
    }
    alternatives(alternative, false).for_each(|inner| is_described(inner, described));
    alternative
        .optional("items")
        .into_iter()
        .for_each(|it| is_described(it, described.get("items")));
    for (name, property) in alternative.get("properties").entries() {
        is_described(property, described.get("properties").key(name));
    }
}
