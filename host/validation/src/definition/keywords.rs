//! The rules for each keyword of a CRD's schema, and for its default values.

use std::collections::HashSet;

use serde_json::json;

use crate::{
    custom::{
        field_path, openapi, programs, rules,
        schema::{EMBEDDED, LIST_KEYS, LIST_TYPE, MAP_TYPE, PRESERVE_UNKNOWN, RULES, Schema},
        structure,
    },
    error::FieldError,
    field::Field,
};

const TYPES: [&str; 6] = ["array", "boolean", "integer", "number", "object", "string"];
const REASONS: [&str; 4] =
    ["FieldValueDuplicate", "FieldValueForbidden", "FieldValueInvalid", "FieldValueRequired"];
/// The fields that every resource has.
const RESOURCE_FIELDS: [&str; 3] = ["apiVersion", "kind", "metadata"];
const UNSUPPORTED: &str = "is not supported in a CRD";

/// Whether a node is in one of the [`RESOURCE_FIELDS`].
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Root,
    Content,
    OwnMetadata,
    EmbeddedMetadata,
}

/// Whether the server cannot tell if a schema with this error is structural.
pub(super) fn is_unsupported(error: &FieldError) -> bool {
    error.detail.ends_with(UNSUPPORTED)
}

pub(super) fn check(root: Field<'_>) {
    root.get("nullable").forbid("the root cannot be nullable");
    visit(root, root, Place::Root);
}

fn visit(root: Field<'_>, node: Field<'_>, place: Place) {
    unsupported(root, node);
    node.get("type").one_of(&TYPES);
    node.optional("pattern").into_iter().for_each(pattern);
    additional_properties(node);
    list_type(node);
    node.get(RULES).items().for_each(|each| rule(each, Schema(node.value)));
    if let Some(map_type) = node.optional(MAP_TYPE) {
        map_type.one_of(&["atomic", "granular"]);
        must_have_type(node, "object", MAP_TYPE);
    }
    if place == Place::OwnMetadata {
        node.get("default").forbid("the object's own type and metadata cannot have defaults");
    }
    if matches!(place, Place::OwnMetadata | Place::EmbeddedMetadata) {
        node.get(EMBEDDED).forbid("cannot be used inside a resource's type or metadata");
    }
    let inner = if place == Place::Root { Place::Content } else { place };
    for (name, property) in node.get("properties").entries() {
        let place = match place {
            _ if !RESOURCE_FIELDS.contains(&name) => inner,
            Place::Root => Place::OwnMetadata,
            Place::Content if node.has(EMBEDDED) => Place::EmbeddedMetadata,
            _ => inner,
        };
        visit(root, property, place);
    }
    let single = ["additionalProperties", "items", "not"].map(|keyword| node.optional(keyword));
    let lists =
        ["allOf", "anyOf", "oneOf"].into_iter().filter_map(|keyword| node.optional(keyword));
    for child in single.into_iter().flatten().chain(lists.flat_map(Field::items)) {
        if child.value.is_object() {
            visit(root, child, inner);
        }
    }
}

fn unsupported(root: Field<'_>, node: Field<'_>) {
    let keywords =
        ["$ref", "additionalItems", "definitions", "dependencies", "id", "patternProperties"];
    for field in keywords.into_iter().filter_map(|keyword| node.optional(keyword)) {
        field.forbidden(UNSUPPORTED);
    }
    if let Some(field) = node.optional("$schema") {
        field.shown_as(root).invalid(format!("`$schema` {UNSUPPORTED}"));
    }
    if node.value["items"].as_array().is_some_and(|schemas| !schemas.is_empty()) {
        node.get("items").forbidden(format!("a list of schemas {UNSUPPORTED}"));
    }
    if node.value[PRESERVE_UNKNOWN] == false {
        node.get(PRESERVE_UNKNOWN).invalid(format!("`false` {UNSUPPORTED}"));
    }
    if let Some(field) = node.optional("uniqueItems") {
        field.forbidden(format!("cannot be true; use `{LIST_TYPE}: set`"));
    }
}

fn pattern(pattern: Field<'_>) {
    // Go's engine has other limits on size.
    if let Err(reason) = programs::matches(pattern.text(), "")
        && !reason.ends_with("too large")
    {
        pattern.invalid(format!(
            "{reason}; patterns are RE2, which has no lookaround or backreferences"
        ));
    }
}

fn additional_properties(node: Field<'_>) {
    let Some(field) = node.optional("additionalProperties") else { return };
    if !field.value.is_object() && !field.value.is_boolean() {
        field.invalid("must be a schema or a boolean");
    } else if node.has("properties") && !field.is_true() {
        field.forbidden("cannot be used together with `properties`");
    }
}

/// Reports `field`, unless it has the value that `keyword` needs.
fn must_be(field: Field<'_>, wanted: &str, keyword: &str) {
    let rule = || format!("must be `{wanted}` because of `{keyword}`");
    match field.text() {
        _ if !field.is_set() => field.required(rule()),
        other if other != wanted => field.invalid(rule()),
        _ => {}
    }
}

/// Reports the `type` of a node, unless it is the one that `keyword` needs.
pub(super) fn must_have_type(node: Field<'_>, wanted: &str, keyword: &str) {
    must_be(node.get("type"), wanted, keyword);
}

fn list_type(node: Field<'_>) {
    if node.has(LIST_KEYS) {
        must_be(node.get(LIST_TYPE), "map", LIST_KEYS);
    }
    let Some(list_type) = node.optional(LIST_TYPE) else { return };
    let item = node.get("items");
    list_type.one_of(&["atomic", "map", "set"]);
    must_have_type(node, "array", LIST_TYPE);
    if list_type.text() == "map" {
        list_keys(node);
    }
    if matches!(list_type.text(), "map" | "set") {
        item.get("nullable").forbid("the items of a set or a keyed list cannot be null");
    }
    let is_set = list_type.text() == "set" && node.get("type").text() == "array";
    let merging = match item.get("type").text() {
        "array" if is_set => item.optional(LIST_TYPE),
        "object" if is_set => Some(item.get(MAP_TYPE)),
        _ => None,
    };
    if let Some(merging) = merging.filter(|it| it.text() != "atomic") {
        merging.invalid("must be `atomic` for the items of a set");
    }
}

fn list_keys(list: Field<'_>) {
    let (keys, item) = (list.get(LIST_KEYS), list.get("items"));
    keys.require();
    if !item.value.is_object() {
        return item.required("a keyed list needs one schema for its items");
    }
    if item.get("type").text() != "object" {
        return item.get("type").invalid("must be `object` for the items of a keyed list");
    }
    let mut seen = HashSet::new();
    for key in keys.items() {
        let property = item.get("properties").key(key.text());
        if !seen.insert(key.text()) {
            key.shown_as(keys).invalid("has the same key twice");
        }
        if !property.is_set() {
            key.shown_as(keys).invalid("each key must be a property of the items");
            continue;
        }
        if matches!(property.get("type").text(), "array" | "object") {
            property.get("type").invalid("a list's key cannot be a list or an object");
        }
        if !property.has("default") && !Schema(item.value).list("required").contains(key.value) {
            property.get("default").required("a list's key must be required, or have a default");
        }
        property.get("nullable").forbid("a list's key cannot be null");
    }
}

fn rule(rule: Field<'_>, schema: Schema<'_>) {
    let [source, message, computed, path] =
        ["rule", "message", "messageExpression", "fieldPath"].map(|name| rule.get(name));
    let is_blank = |field: Field<'_>| field.text().trim().is_empty();
    let has_lines = |field: Field<'_>| field.text().trim().contains(['\n', '\r']);
    if is_blank(source) {
        source.required("");
    } else if message.is_set() && is_blank(message) || has_lines(message) {
        message.invalid("must be one line, and not blank");
    } else if has_lines(source) && !message.is_set() {
        message.required("a rule of several lines needs one");
    }
    if computed.is_set() && is_blank(computed) {
        computed.required("must not be blank");
    }
    rule.get("reason").one_of(&REASONS);
    if field_path::resolve(path.text(), schema).is_none() {
        path.invalid("must be the path of a field below this one, such as `.name` or `['a.b']`");
    }
}

/// Checks each default value against its own schema. The server does not look inside maps.
pub(super) fn defaults(root: Field<'_>) {
    defaults_below(root, true);
}

fn defaults_below(node: Field<'_>, is_resource: bool) {
    if let Some(default) = node.optional("default") {
        check_default(default, Schema(node.value));
    }
    let has_own_rules = |name: &str| is_resource && RESOURCE_FIELDS.contains(&name);
    let properties = node.get("properties").entries().filter(|(name, _)| !has_own_rules(name));
    for child in properties.map(|(_, property)| property).chain(node.optional("items")) {
        defaults_below(child, child.has(EMBEDDED));
    }
}

fn check_default(default: Field<'_>, schema: Schema<'_>) {
    if default.value.is_object() || default.value.is_array() {
        let (outer, mut object) =
            (json!({"properties": {"it": schema.0}}), json!({"it": default.value}));
        let unknown = plimsoll_defaults::Schema::Custom(&outer).decode(&mut object);
        // Decoding also fills in the defaults below this one, which are checked on their own.
        let is_own = |pointer: &str| {
            !pointer.contains("/metadata/")
                && default.value.pointer(&pointer["/it".len()..]).is_some()
        };
        if let Some(field) = unknown.iter().flatten().find(|field| is_own(&field.pointer)) {
            default.invalid(format!("has the unknown field `{}`", field.name));
        }
    }
    let findings = openapi::check(default, schema, None);
    if structure::embedded_resources(default, schema) && findings.report() && findings.is_valid() {
        rules::check_default(default, schema);
    }
}
