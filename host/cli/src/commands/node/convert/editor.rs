//! Edits one YAML document as text, which keeps its comments and the quotes around placeholders.
//!
//! Each edit is made on the value too, and the text is parsed again. If the two differ, as in flow
//! style or with anchors, the document is written anew from the value.

use std::ops::Range;

use plimsoll_yaml::{Document, Lines, Location};
use serde_json::{Value, json};

use super::placeholders;

/// Each edit parses the document, so after this many the rest are made on the value alone.
const MAX_TEXT_EDITS: usize = 500;
/// A character that makes the YAML writer quote a string, and how the writer spells it.
const FORCE_QUOTES: (char, &str) = ('\u{fffe}', "\\uFFFE");

pub(super) struct Editor {
    pub(super) value: Value,
    /// The text and its parse, until an edit cannot be made in it.
    source: Option<(String, Document)>,
    /// The strings with placeholders that were in quotes, and so stay strings once filled in.
    quoted: Vec<String>,
    edits: usize,
}

/// The lines of an entry of a block map.
struct Entry {
    lines: Range<usize>,
    indent: usize,
}

impl Editor {
    pub(super) fn new(text: &str) -> Option<Self> {
        let document = parse(text)?;
        let mut quoted = Vec::new();
        find_quoted((text, &Lines::of(text), &document), "", &document.value, &mut quoted);
        let value = document.value.clone();
        Some(Self { value, source: Some((text.into(), document)), quoted, edits: 0 })
    }

    /// The text, and whether it was written anew.
    pub(super) fn finish(mut self) -> (String, bool) {
        if let Some((text, _)) = self.source {
            return (text, false);
        }
        force_quotes(&mut self.value, &self.quoted);
        (plimsoll_yaml::to_string(&self.value).replace(FORCE_QUOTES.1, ""), true)
    }

    pub(super) fn get(&self, pointer: &str) -> &Value {
        self.value.pointer(pointer).unwrap_or(&Value::Null)
    }

    /// Replaces the string at `pointer`, if there is one.
    pub(super) fn set(&mut self, pointer: &str, new: &str) {
        let Some(Value::String(slot)) = self.value.pointer_mut(pointer) else { return };
        let old = std::mem::replace(slot, new.into());
        self.edit(|text, document| replace_word(text, document.locate(pointer), &old, new));
    }

    /// Renames the entry `old` of the map at `parent`, if there is one.
    pub(super) fn rename(&mut self, parent: &str, old: &str, new: &str) {
        let Some(value) = self.take(parent, old) else { return };
        self.put(parent, new, value);
        let pointer = child(parent, old);
        self.edit(|text, document| replace_word(text, document.locate_key(&pointer), old, new));
    }

    /// Removes an entry of the map at `parent`, and returns its value.
    pub(super) fn remove(&mut self, parent: &str, key: &str) -> Option<Value> {
        let value = self.take(parent, key)?;
        let is_emptied = *self.get(parent) == json!({});
        self.edit(|text, document| {
            let Entry { lines, indent } = entry(text, document.locate_key(&child(parent, key)))?;
            let (before, after) = (&text[..lines.start], &text[lines.end..]);
            // The entry may share its line with the dash of a list item.
            let lead = text.get(lines.start..lines.start + indent)?;
            Some(match (is_emptied, lead.trim().is_empty()) {
                (true, _) => format!("{before}{lead}{{}}\n{after}"),
                (false, true) => format!("{before}{after}"),
                (false, false) => format!("{before}{lead}{}", after.get(indent..)?),
            })
        });
        Some(value)
    }

    /// Adds an entry to the map at `parent`, or fills one that is null.
    pub(super) fn insert(&mut self, parent: &str, key: &str, value: Value) {
        self.remove(parent, key);
        let sibling = self.get(parent).as_object().and_then(|map| map.keys().next_back().cloned());
        let written = plimsoll_yaml::to_string(&json!({key: value}));
        self.put(parent, key, value);
        self.edit(|text, document| {
            let Some(sibling) = sibling else {
                let Entry { lines, indent } = entry(text, document.locate_key(parent))?;
                let before = text[..lines.end].trim_end().strip_suffix("{}")?.trim_end();
                return Some(format!(
                    "{before}\n{}{}",
                    indented(&written, indent + 2),
                    &text[lines.end..]
                ));
            };
            let Entry { lines, indent } =
                entry(text, document.locate_key(&child(parent, &sibling)))?;
            let (before, after) = text.split_at(lines.end);
            let gap = if before.ends_with('\n') { "" } else { "\n" };
            Some(format!("{before}{gap}{}{after}", indented(&written, indent)))
        });
    }

    /// Moves the entry `key` of the map at `parent` into the `spec` of `object`, which takes its
    /// place as the entry `new`.
    pub(super) fn wrap(&mut self, parent: &str, key: &str, new: &str, mut object: Value) {
        let Some(value) = self.take(parent, key) else { return };
        let head = plimsoll_yaml::to_string(&json!({new: object})) + "  spec:\n";
        object["spec"][key] = value;
        self.put(parent, new, object);
        self.edit(|text, document| {
            let Entry { lines, indent } = entry(text, document.locate_key(&child(parent, key)))?;
            let (before, after) = (&text[..lines.start], &text[lines.end..]);
            Some(format!("{before}{}{}{after}", indented(&head, indent), indented(&text[lines], 4)))
        });
    }

    fn take(&mut self, parent: &str, key: &str) -> Option<Value> {
        self.value.pointer_mut(parent)?.as_object_mut()?.remove(key)
    }

    fn put(&mut self, parent: &str, key: &str, value: Value) {
        if let Some(Value::Object(map)) = self.value.pointer_mut(parent) {
            map.insert(key.into(), value);
        }
    }

    fn edit(&mut self, change: impl FnOnce(&str, &Document) -> Option<String>) {
        self.edits += 1;
        let source = self.source.take().filter(|_| self.edits <= MAX_TEXT_EDITS);
        let text = source.and_then(|(text, document)| change(&text, &document));
        self.source = text.and_then(|text| {
            let document = parse(&text).filter(|it| it.value == self.value)?;
            Some((text, document))
        });
    }
}

/// The JSON pointer of the entry `key` of the map at `parent`.
pub(super) fn child(parent: &str, key: &str) -> String {
    format!("{parent}/{}", key.replace('~', "~0").replace('/', "~1"))
}

fn parse(text: &str) -> Option<Document> {
    plimsoll_yaml::read_one(text.as_bytes()).ok()?
}

/// Replaces `old`, which starts at `at` or after a quote there.
fn replace_word(text: &str, at: Location, old: &str, new: &str) -> Option<String> {
    let start = Lines::of(text).offset(at)?;
    let start = start + usize::from(text[start..].starts_with(['"', '\'']));
    Some(format!("{}{new}{}", &text[..start], text[start..].strip_prefix(old)?))
}

fn entry(text: &str, key: Location) -> Option<Entry> {
    let index = Lines::of(text);
    let start = index.start(index.offset(key)?);
    let indent = (key.column as usize).checked_sub(1)?;
    let mut lines = text[start..].split_inclusive('\n');
    let mut end = start + lines.next()?.len();
    let mut seen = end;
    for line in lines {
        seen += line.len();
        let content = line.trim_start_matches(' ');
        let depth = line.len() - content.len();
        let is_item = depth == indent && content.split_whitespace().next() == Some("-");
        match content.trim_start().chars().next() {
            None => {}
            Some(_) if depth > indent || is_item => end = seen,
            Some('#') => {}
            Some(_) => break,
        }
    }
    Some(Entry { lines: start..end, indent })
}

fn indented(text: &str, by: usize) -> String {
    let pad = |line: &str| " ".repeat(if line == "\n" { 0 } else { by }) + line;
    text.split_inclusive('\n').map(pad).collect()
}

fn find_quoted(
    source: (&str, &Lines, &Document),
    at: &str,
    value: &Value,
    found: &mut Vec<String>,
) {
    let (text, lines, document) = source;
    match value {
        Value::String(string) if placeholders::is_in(string) && !string.contains('\n') => {
            let start = lines.offset(document.locate(at));
            if start.is_some_and(|start| text[start..].starts_with(['"', '\'', '|', '>'])) {
                found.push(string.clone());
            }
        }
        Value::Array(items) => (items.iter().enumerate())
            .for_each(|(index, item)| find_quoted(source, &format!("{at}/{index}"), item, found)),
        Value::Object(map) => {
            map.iter().for_each(|(key, value)| find_quoted(source, &child(at, key), value, found));
        }
        _ => {}
    }
}

fn force_quotes(value: &mut Value, quoted: &[String]) {
    match value {
        Value::String(string) if quoted.contains(string) => string.push(FORCE_QUOTES.0),
        Value::Array(items) => items.iter_mut().for_each(|it| force_quotes(it, quoted)),
        Value::Object(map) => map.values_mut().for_each(|it| force_quotes(it, quoted)),
        _ => {}
    }
}
