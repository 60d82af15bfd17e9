//! A file of objects, and what there is to say about each.

use std::ops::Range;

use plimsoll_contract::{Diagnostic, Position};
use plimsoll_engine::json::{items, text};
use plimsoll_yaml::Document;
use serde_json::Value;

use super::{editor::Editor, placeholders};
use crate::output::Level;

pub(super) struct File {
    name: String,
    text: String,
    is_hidden: bool,
    parts: Vec<Part>,
    pub(super) objects: Vec<Object>,
    /// Any level but `Note` needs the user's action.
    pub(super) findings: Vec<(Level, Diagnostic)>,
}

/// One YAML document.
struct Part {
    range: Range<usize>,
    original: Document,
    editor: Editor,
}

/// An object as it was read: a document, or an item of a List.
#[derive(Clone)]
pub(super) struct Object {
    part: usize,
    /// Its JSON pointer in the document.
    pub(super) root: String,
    pub(super) value: Value,
}

impl Object {
    pub(super) fn kind(&self) -> &str {
        text(&self.value["kind"])
    }

    pub(super) fn name(&self) -> &str {
        text(&self.value["metadata"]["name"])
    }

    pub(super) fn group(&self) -> &str {
        text(&self.value["apiVersion"]).rsplit_once('/').map_or("", |(group, _)| group)
    }

    pub(super) fn get(&self, pointer: &str) -> &Value {
        self.value.pointer(pointer).unwrap_or(&Value::Null)
    }

    /// Whether this may be in `namespace`. What names none goes wherever the file is applied.
    pub(super) fn may_be_in(&self, namespace: &Value) -> bool {
        let own = self.get("/metadata/namespace");
        text(own).is_empty() || text(namespace).is_empty() || own == namespace
    }
}

impl File {
    pub(super) fn read(name: String, bytes: &[u8]) -> Result<Self, Diagnostic> {
        let text = plimsoll_yaml::decode(bytes).map_err(|error| error.diagnostic(&name))?;
        Self::parse(&name, &text, false)
            .or_else(|error| Self::parse(&name, &placeholders::hide(&text).ok_or(error)?, true))
    }

    fn parse(name: &str, whole: &str, is_hidden: bool) -> Result<Self, Diagnostic> {
        let (mut parts, mut objects) = (Vec::new(), Vec::new());
        for chunk in plimsoll_yaml::split(whole) {
            let start = chunk.text().as_ptr().addr() - whole.as_ptr().addr();
            let end = start + chunk.text().len();
            let documents = match chunk.parse() {
                // Another kind may be valid only once its placeholders are filled in.
                Err(_)
                    if is_hidden
                        && placeholders::is_in(chunk.text())
                        && !chunk.text().contains("KubeadmConfig") =>
                {
                    continue;
                }
                parsed => parsed.map_err(|error| error.diagnostic(name))?,
            };
            let Some(original) = documents.into_iter().next() else { continue };
            let editor = Editor::new(chunk.text()).ok_or_else(|| {
                Diagnostic::new(
                    "a document must be separated from the next by `---` on a line of its own",
                )
                .at(Position::new(name, chunk.line(), 0))
            })?;
            let (part, value) = (parts.len(), &original.value);
            if text(&value["kind"]).ends_with("List") {
                objects.extend(items(&value["items"]).iter().enumerate().map(|(index, item)| {
                    Object { part, root: format!("/items/{index}"), value: item.clone() }
                }));
            } else {
                objects.push(Object { part, root: String::new(), value: value.clone() });
            }
            parts.push(Part { range: start..end, original, editor });
        }
        Ok(Self {
            name: name.into(),
            text: whole.into(),
            is_hidden,
            parts,
            objects,
            findings: Vec::new(),
        })
    }

    /// The editor of the document that holds `object`. Its pointers start with the object's `root`.
    pub(super) fn editor(&mut self, object: &Object) -> &mut Editor {
        &mut self.parts[object.part].editor
    }

    /// Records a finding about the field of `object` at `pointer`.
    pub(super) fn report(
        &mut self,
        level: Level,
        object: &Object,
        pointer: &str,
        mut found: Diagnostic,
    ) {
        let document = &self.parts[object.part].original;
        let at = document.locate_key(&format!("{}{pointer}", object.root));
        found.position = Some(Position::new(&self.name, at.line, at.column));
        let message = format!("{} `{}`: {}", object.kind(), object.name(), found.message);
        found.message = placeholders::reveal(&message);
        found.help = found.help.map(|help| placeholders::reveal(&help));
        self.findings.push((level, found));
    }

    /// Records a loss, or something that the user must do.
    pub(super) fn warn(&mut self, object: &Object, pointer: &str, message: String, help: &str) {
        self.report(Level::Warning, object, pointer, Diagnostic::new(message).with_help(help));
    }

    /// The edited text, and the findings in the order of their lines.
    pub(super) fn finish(mut self) -> (String, Vec<(Level, Diagnostic)>) {
        let (mut out, mut copied) = (String::new(), 0);
        for Part { range, original, editor } in self.parts {
            out += &self.text[copied..range.start];
            copied = range.end;
            let old = &self.text[range];
            let (new, is_rewritten) = editor.finish();
            // A document in braces needs no separator, and one may share its separator's line.
            if is_rewritten && (old.trim_start().starts_with('{') || old.starts_with("---")) {
                let separator = |is_needed| if is_needed { "---\n" } else { "" };
                let before = separator(!out.is_empty() && !out.ends_with("---\n"));
                let after = separator(self.text[copied..].trim_start().starts_with('{'));
                out.extend([before, &new, after]);
            } else {
                out += &new;
            }
            if is_rewritten {
                let note = Diagnostic::new(
                    "this document is written anew, without its comments and anchors",
                );
                let position = Position::new(&self.name, original.line, 0);
                self.findings.push((Level::Note, note.at(position)));
            }
        }
        out += &self.text[copied..];
        self.findings.sort_by(|(_, a), (_, b)| a.position.cmp(&b.position));
        (if self.is_hidden { placeholders::reveal(&out) } else { out }, self.findings)
    }
}
