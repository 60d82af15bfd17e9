//! Checks that documents are Kubernetes objects, and collects them.

use std::collections::BTreeMap;

use plimsoll_sdk::{Diagnostic, Position};
use plimsoll_yaml::Document;
use serde_json::Value as Json;

use crate::{
    convert,
    output::{Block, Content, Output},
    tree,
};

/// Patterns for the fields that must be strings. `*` is each entry of a map, `#` each item of a
/// list, and a final `?` allows null.
const IN_METADATA: &[&str] = &["name?", "namespace?", "labels/*", "annotations/*"];
const IN_CONTAINERS: &[&str] =
    &["name", "image?", "command/#", "args/#", "env/#/name", "env/#/value?"];
const CONTAINERS: &[&str] = &["containers", "initContainers", "ephemeralContainers"];

fn string_fields(group: &str, kind: &str) -> Vec<String> {
    let below = |parent: &str, fields: &[&str]| -> Vec<_> {
        fields.iter().map(|field| format!("{parent}/{field}")).collect()
    };
    let (own, pod): (&[&str], _) = match (group, kind) {
        ("", "ConfigMap") => (&["data/*", "binaryData/*"], None),
        ("", "Secret") => (&["data/*", "stringData/*"], None),
        ("", "Service") => (&["spec/selector/*"], None),
        ("", "Pod") => (&[], Some("")),
        ("", "PodTemplate") => (&[], Some("/template")),
        ("", "ReplicationController") => (&["spec/selector/*"], Some("/spec/template")),
        ("apps", _) | ("batch", "Job") => {
            (&["spec/selector/matchLabels/*"], Some("/spec/template"))
        }
        ("batch", "CronJob") => (&["spec/schedule"], Some("/spec/jobTemplate/spec/template")),
        ("policy", "PodDisruptionBudget") => (&["spec/selector/matchLabels/*"], None),
        ("networking.k8s.io", "NetworkPolicy") => (&["spec/podSelector/matchLabels/*"], None),
        _ => (&[], None),
    };
    let mut fields = [below("/metadata", IN_METADATA), below("", own)].concat();
    if let Some(pod) = pod {
        fields.extend(below(&format!("{pod}/metadata"), IN_METADATA));
        fields.push(format!("{pod}/spec/nodeSelector/*"));
        fields.extend(
            CONTAINERS.iter().flat_map(|it| below(&format!("{pod}/spec/{it}/#"), IN_CONTAINERS)),
        );
    }
    fields
}

/// The first value that matches `pattern` and has the wrong type: its path in reverse, the value,
/// and the expected type.
fn find_type_error<'a>(
    value: &'a Json,
    pattern: &str,
) -> Option<(Vec<String>, &'a Json, &'static str)> {
    let Some(pattern) = pattern.strip_prefix('/') else {
        let fine = value.is_string() || (value.is_null() && pattern == "?");
        return (!fine).then(|| (Vec::new(), value, "a string"));
    };
    let (step, rest) = pattern.split_at(pattern.find(['/', '?']).unwrap_or(pattern.len()));
    let descend = |key: &dyn ToString, child| {
        let mut found = find_type_error(child, rest)?;
        found.0.push(key.to_string());
        Some(found)
    };
    match (step, value) {
        (_, Json::Null) => None,
        ("#", Json::Array(items)) => {
            items.iter().zip(0..).find_map(|(it, index)| descend(&index, it))
        }
        ("#", _) => Some((Vec::new(), value, "a list")),
        ("*", Json::Object(map)) => map.iter().find_map(|(key, it)| descend(key, it)),
        (_, Json::Object(map)) => descend(&step, map.get(step)?),
        _ => Some((Vec::new(), value, "a map")),
    }
}

pub(crate) struct Objects<'a> {
    namespace: &'a str,
    values: Vec<Json>,
    /// Where each group, kind, namespace and name was rendered.
    seen: BTreeMap<[String; 4], Option<Position>>,
}

/// A document, with the data that maps its parts back to a template.
struct Origin<'a> {
    document: Document,
    output: &'a Output,
    block: &'a Block,
}

impl<'a> Objects<'a> {
    pub(crate) fn new(namespace: &'a str) -> Self {
        Self { namespace, values: Vec::new(), seen: BTreeMap::new() }
    }

    pub(crate) fn into_values(self) -> Vec<Json> {
        self.values
    }

    pub(crate) fn add(
        &mut self,
        mut document: Document,
        output: &Output,
        block: &Block,
    ) -> Result<(), Diagnostic> {
        let value = document.value.take();
        self.add_at(value, "", &Origin { document, output, block })
    }

    fn add_at(
        &mut self,
        mut object: Json,
        pointer: &str,
        origin: &Origin,
    ) -> Result<(), Diagnostic> {
        if !object.is_object() {
            let message = format!("expected an object, found {}", convert::kind(&object));
            return Err(origin.problem(pointer, message));
        }
        let is_list = object["kind"].as_str().is_some_and(|kind| {
            kind == "List"
                || (kind.ends_with("List")
                    && object["items"].is_array()
                    && object["metadata"]["name"].is_null())
        });
        if is_list {
            let pointer = format!("{pointer}/items");
            return match object["items"].take() {
                Json::Null => Ok(()),
                Json::Array(items) => (items.into_iter().zip(0..)).try_for_each(|(item, index)| {
                    self.add_at(item, &format!("{pointer}/{index}"), origin)
                }),
                _ => Err(origin.problem(&pointer, "the `items` of a `List` must be a list".into())),
            };
        }

        let required = |field: &str| match object.pointer(field) {
            Some(Json::String(text)) if !text.is_empty() => Ok(text.as_str()),
            None | Some(Json::Null | Json::String(_)) => {
                let message = format!("the object has no `{}`", field[1..].replace('/', "."));
                Err(origin.problem(&format!("{pointer}{field}"), message))
            }
            Some(other) => {
                let path: Vec<_> = field[1..].split('/').map(String::from).collect();
                Err(origin.type_error(pointer, &path, other, "a string"))
            }
        };
        let (version, kind, name) =
            (required("/apiVersion")?, required("/kind")?, required("/metadata/name")?);
        let group = version.split_once('/').map_or("", |(group, _)| group);
        for pattern in string_fields(group, kind) {
            if let Some((mut path, found, expected)) = find_type_error(&object, &pattern) {
                path.reverse();
                return Err(origin.type_error(pointer, &path, found, expected));
            }
        }

        let namespace = object["metadata"]["namespace"].as_str().filter(|it| !it.is_empty());
        let identity = [group, kind, namespace.unwrap_or(self.namespace), name].map(String::from);
        let position =
            origin.output.line_position(origin.block, origin.document.locate(pointer).line);
        if let Some(first) = self.seen.insert(identity, position.clone()) {
            let first = first.map(|first| format!(", first at {first}")).unwrap_or_default();
            let (kind, name) = (kind.escape_debug(), name.escape_debug());
            let message = format!("the `{kind}` named `{name}` is rendered twice{first}");
            return Err(Diagnostic {
                message,
                position,
                help: Some("give one another name".into()),
            });
        }
        self.values.push(object);
        Ok(())
    }
}

impl Origin<'_> {
    fn problem(&self, pointer: &str, message: String) -> Diagnostic {
        let at = self.document.locate(pointer);
        match tree::placeholder_at(self.output, self.block, at)
            .filter(|placeholder| placeholder.location.is_some())
        {
            Some(placeholder) => Diagnostic {
                message: format!("{message}, from `{}`", self.output.expression(placeholder)),
                position: self.output.position(placeholder.location),
                help: None,
            },
            None => Diagnostic {
                message,
                position: self.output.line_position(self.block, at.line),
                help: None,
            },
        }
    }

    fn type_error(
        &self,
        object: &str,
        path: &[String],
        found: &Json,
        expected: &str,
    ) -> Diagnostic {
        let (mut pointer, mut field) = (object.to_owned(), String::new());
        for step in path {
            pointer += &format!("/{}", step.replace('~', "~0").replace('/', "~1"));
            field += &match step.chars().all(|c| c.is_ascii_alphabetic()) {
                true => format!(".{step}"),
                false => format!("[{}]", step.escape_debug()),
            };
        }
        let message =
            format!("`{}` must be {expected}, but is {}", &field[1..], convert::kind(found));
        let placeholder =
            tree::placeholder_at(self.output, self.block, self.document.locate(&pointer));
        let help = match (found, placeholder) {
            _ if expected != "a string" => {
                "print the value alone and unquoted, without `to_yaml`".into()
            }
            (Json::Null, _) => "give it a value, or write `\"\"`".into(),
            (Json::Array(_) | Json::Object(_), _) => {
                "pass it through `to_yaml` or `to_json`, or quote it if it is text".into()
            }
            (_, Some(placeholder)) => match &placeholder.content {
                Content::Value(Json::Array(_) | Json::Object(_)) => "quote it in the values".into(),
                Content::Block(block, _) if block.text.contains([':', '\n']) => {
                    "quote it in that block".into()
                }
                _ => format!("quote it: `\"{{{{ {} }}}}\"`", self.output.expression(placeholder)),
            },
            (_, None) => String::from("quote it"),
        };
        self.problem(&pointer, message).with_help(help)
    }
}
