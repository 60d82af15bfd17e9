//! Checks what Kubernetes adds to OpenAPI: embedded resources, and lists with unique items.

use std::collections::HashSet;

use plimsoll_defaults::tree;
use serde_json::Value;

use super::schema::{EMBEDDED, LIST_TYPE, Schema};
use crate::{error::Cause, field::Field, metadata, syntax};

/// Calls `visit` for `field`, and for each value inside it that has a schema.
fn walk<'a>(field: Field<'a>, schema: Schema<'_>, visit: &mut impl FnMut(Field<'a>, Schema<'_>)) {
    visit(field, schema);
    if let Some(of) = schema.child("items") {
        field.items().for_each(|item| walk(item, of, visit));
    }
    for (key, _) in tree::entries(field.value).filter(|(_, it)| it.is_object() || it.is_array()) {
        if let Some(of) = schema.member(key) {
            walk(member(field, schema, key), of, visit);
        }
    }
}

/// The value under `key`, named as a field or as a map's entry.
pub(super) fn member<'a>(field: Field<'a>, schema: Schema<'_>, key: &'a str) -> Field<'a> {
    if schema.property(key).is_some() { field.get(key) } else { field.key(key) }
}

/// Checks each embedded resource, and returns whether all have an `apiVersion` and a `kind`.
pub(crate) fn embedded_resources(field: Field<'_>, schema: Schema<'_>) -> bool {
    let mut are_complete = true;
    walk(field, schema, &mut |field, schema| {
        if schema.is(EMBEDDED) && field.value.is_object() {
            are_complete &= field.has("apiVersion") && field.has("kind");
            embedded_resource(field);
        }
    });
    are_complete
}

fn embedded_resource(resource: Field<'_>) {
    let (api_version, kind) = (resource.get("apiVersion"), resource.get("kind"));
    for field in [api_version, kind] {
        match field.value {
            Value::Null => field.required("an embedded resource needs it"),
            _ if field.text().is_empty() => field.invalid("must be a string, and not empty"),
            _ => {}
        }
    }
    if api_version.text().matches('/').count() > 1 {
        api_version.invalid("must be a version, with or without a group and `/` before it");
    }
    if !kind.text().is_empty() {
        kind_name(kind);
    }
    // An embedded resource needs no name, as an object that is being updated does not.
    let is_named = !resource.get("metadata").get("name").is_empty();
    let old = if is_named { Value::Null } else { serde_json::json!({"metadata": {}}) };
    metadata::object_metadata(resource, &old, syntax::path_segment);
    resource.get("metadata").get("namespace").empty_or_matches(syntax::dns_label);
}

/// Checks the name of a kind.
pub(crate) fn kind_name(kind: Field<'_>) {
    if syntax::dns_1035_label(&kind.text().to_lowercase()).is_err() {
        kind.invalid("must be at most 63 letters, digits and `-`, starting with a letter and not ending with `-`");
    }
}

/// Checks the lists of the types `set` and `map`. Each repeated item is reported once.
pub(super) fn unique_items(field: Field<'_>, schema: Schema<'_>) {
    walk(field, schema, &mut |list, schema| {
        let list_type = schema.text(LIST_TYPE);
        if !matches!(list_type, "set" | "map") {
            return;
        }
        let (mut seen, mut reported) = (HashSet::new(), HashSet::new());
        for item in list.items().filter(|item| list_type == "set" || item.value.is_object()) {
            let key = if list_type == "set" { vec![item.value] } else { schema.key_of(item.value) };
            if !seen.insert(key.clone()) && reported.insert(key) {
                let keys: String = schema.list_keys().map(|key| format!(" `{key}`")).collect();
                let keys = keys.replace("` `", "` and `");
                item.report(
                    Cause::Duplicate,
                    format!(
                        "an earlier item has the same{}",
                        if keys.is_empty() { " value" } else { &keys }
                    ),
                );
            }
        }
    });
}
