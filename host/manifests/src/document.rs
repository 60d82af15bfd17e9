//! Extracts the objects from one YAML document, as kubectl does.

use std::sync::Arc;

use plimsoll_contract::{Diagnostic, Position};
use plimsoll_defaults::tree::text;
use plimsoll_yaml::Document;
use serde_json::Value;

use crate::{Object, files::Origin};

pub(crate) enum Item {
    Object(Object),
    Problem(Diagnostic),
    /// A document that is not meant as a manifest, and its line.
    NotManifest(u32),
}

struct Reader<'a> {
    file: &'a Arc<str>,
    document: &'a Document,
    origin: Origin,
    found: Vec<Item>,
}

pub(crate) fn items(file: &Arc<str>, document: &Document, origin: Origin) -> Vec<Item> {
    let mut reader = Reader { file, document, origin, found: Vec::new() };
    match &document.value {
        // A bare array, as `jq` prints for a List's items. kubectl does not accept it.
        Value::Array(entries) if origin != Origin::Hidden && entries.iter().any(is_manifest) => {
            for (index, entry) in entries.iter().enumerate() {
                reader.entry(&format!("/{index}"), entry);
            }
        }
        // kubectl treats any kind with `items` as a list, and drops its other fields.
        value if is_manifest(value) && value.get("items").is_some() => reader.list("", value),
        value if value.get("kind").is_some() && holds_manifests(value) => reader.list("", value),
        value if is_manifest(value) => reader.entry("", value),
        _ => reader.found.push(Item::NotManifest(document.line)),
    }
    reader.found
}

/// Requires two of the three fields, so that a typo in one is an error but `Chart.yaml` is not.
fn is_manifest(value: &Value) -> bool {
    let fields = ["apiVersion", "kind", "metadata"].iter().filter(|key| value.get(key).is_some());
    fields.count() >= 2 && !text(&value["apiVersion"]).starts_with("kustomize.config.k8s.io/")
}

fn holds_manifests(value: &Value) -> bool {
    value["items"].as_array().is_some_and(|entries| entries.iter().any(is_manifest))
}

fn is_named(value: &Value) -> bool {
    ["name", "generateName"].iter().any(|key| !text(&value["metadata"][key]).is_empty())
}

impl Reader<'_> {
    /// Reads an object or a nested list. kubectl sends a nested list as it is, or refuses the whole
    /// document. Other tools expand nested lists, so they are expanded here.
    fn entry(&mut self, at: &str, value: &Value) {
        let kind = text(&value["kind"]);
        let is_list = match value.get("items") {
            _ if kind == "List" || holds_manifests(value) => true,
            Some(_) => kind.ends_with("List") && !is_named(value),
            None => false,
        };
        if is_list { self.list(at, value) } else { self.object(at, value) }
    }

    fn list(&mut self, at: &str, list: &Value) {
        let entries = match &list["items"] {
            Value::Array(entries) => entries,
            Value::Null => return,
            _ if self.origin == Origin::Hidden => return,
            _ => return self.problem(&format!("{at}/items"), "`items` must be a list".into()),
        };
        let kind = text(&list["kind"]);
        let item_kind = kind.strip_suffix("List").unwrap_or(kind);
        for (index, entry) in entries.iter().enumerate() {
            let at = format!("{at}/items/{index}");
            // The API server leaves the type out of a typed list's items.
            if entry.is_object() && text(&entry["kind"]).is_empty() && !item_kind.is_empty() {
                let mut entry = entry.clone();
                entry["apiVersion"] = list["apiVersion"].clone();
                entry["kind"] = item_kind.into();
                self.entry(&at, &entry);
            } else {
                self.entry(&at, entry);
            }
        }
    }

    fn object(&mut self, at: &str, value: &Value) {
        let is_typed = !text(&value["apiVersion"]).is_empty() && !text(&value["kind"]).is_empty();
        // A hidden file such as a kubeconfig, from which kubectl could create nothing.
        if self.origin == Origin::Hidden && !(is_typed && is_named(value)) {
            return;
        }
        let line = if at.is_empty() { self.document.line } else { self.document.locate(at).line };
        match Object::check(self.file.clone(), line, value) {
            Ok(mut object) => {
                object.pointer = at.into();
                self.found.push(Item::Object(object));
            }
            Err(_) if !value.is_object() => {
                self.problem(at, "each of a list's items must be a Kubernetes object".into());
            }
            Err(problem) => self.problem(&format!("{at}{}", problem.pointer), problem.message),
        }
    }

    fn problem(&mut self, at: &str, message: String) {
        let at = self.document.locate(at);
        let position = Position::new(&**self.file, at.line, at.column);
        self.found.push(Item::Problem(Diagnostic::new(message).at(position)));
    }
}
