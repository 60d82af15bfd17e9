//! The rules for `metadata`, labels and annotations, which every kind shares.

use plimsoll_contract::facts::split_api_version;
use plimsoll_defaults::tree;
use serde_json::Value;

use crate::{
    error::Cause,
    field::{Field, Syntax},
    syntax::{complete_prefix, dns_label, label_value, path_segment, qualified_name},
};

const MAX_ANNOTATION_BYTES: usize = 256 << 10;

/// Checks the `metadata` of `object`, whose name must have the syntax `name`. `old` is `null` for a
/// new object.
pub(crate) fn object_metadata(object: Field<'_>, old: &Value, name: Syntax) {
    let (metadata, old) = (object.get("metadata"), &old["metadata"]);
    let prefix = metadata.get("generateName");
    if old.is_null() {
        // As a whole name `.` is refused, but random characters follow a prefix.
        if !matches!(prefix.text(), "" | "." | "..") {
            prefix.text_matches(&complete_prefix(prefix.text()), name);
        }
        match metadata.get("name") {
            field if field.is_empty() => field.required("`name` or `generateName` is required"),
            field => [name, path_segment].into_iter().for_each(|syntax| field.matches(syntax)),
        }
        metadata.get("namespace").empty_or_matches(dns_label);
    }
    labels(metadata.get("labels"));
    annotations(metadata.get("annotations"));
    owners(metadata.get("ownerReferences"));
    finalizers(metadata.get("finalizers"), old);
}

pub(crate) fn labels(labels: Field<'_>) {
    for (key, value) in labels.entries() {
        value.shown_as(labels).key_matches(key, qualified_name);
        value.shown_as(labels).matches(label_value);
    }
}

pub(crate) fn annotations(annotations: Field<'_>) {
    let mut bytes = 0;
    for (key, value) in annotations.entries() {
        value.shown_as(annotations).key_matches(&key.to_lowercase(), qualified_name);
        bytes += key.len() + value.len();
    }
    if bytes > MAX_ANNOTATION_BYTES {
        annotations
            .report(Cause::TooLong, format!("may have at most {MAX_ANNOTATION_BYTES} bytes"));
    }
}

fn owners(owners: Field<'_>) {
    let mut controller = None;
    for owner in owners.items() {
        let field = |name| owner.get(name).shown_as(owners.get(name));
        let api_version = field("apiVersion").text();
        if split_api_version(api_version).1.is_empty() || api_version.matches('/').count() > 1 {
            field("apiVersion").invalid("must have a version");
        }
        for name in ["kind", "name", "uid"].into_iter().filter(|name| field(name).is_empty()) {
            field(name).invalid("must not be empty");
        }
        if api_version == "v1" && field("kind").text() == "Event" {
            owner.shown_as(owners).invalid("an Event cannot be an owner");
        }
        // The server drops a reference that repeats another.
        if field("controller").is_true() && *controller.get_or_insert(owner.value) != owner.value {
            owner.shown_as(owners).invalid("only one owner may be the controller");
        }
    }
}

fn finalizers(finalizers: Field<'_>, old_metadata: &Value) {
    let has = |name| tree::items(finalizers.value).iter().any(|it| it == name);
    finalizers.items().for_each(|item| item.shown_as(finalizers).matches(qualified_name));
    if has("orphan") && has("foregroundDeletion") {
        finalizers.invalid("may not have both `orphan` and `foregroundDeletion`");
    }
    let is_new = |item: Field<'_>| !tree::items(&old_metadata["finalizers"]).contains(item.value);
    if !old_metadata["deletionTimestamp"].is_null() && finalizers.items().any(is_new) {
        finalizers.forbidden("an object that is being deleted can get no new finalizer");
    }
}
