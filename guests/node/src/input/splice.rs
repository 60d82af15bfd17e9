//! Editing YAML and JSON in place, so that comments, order and layout survive.
//!
//! The edits are worked out from indentation and brackets alone. The result is parsed
//! again, and is used only if it equals the intended value.

use std::ops::Range;

use plimsoll_yaml::{Document, Lines};
use serde_json::{Map, Value};

use crate::path::Path;

/// Edits `text`, which holds one document, so that it parses as `new`.
pub(super) fn splice(text: &str, new: &Value) -> Option<String> {
    let document = plimsoll_yaml::read_one(text.as_bytes()).ok()??;
    let lines = Lines::of(text);
    let mut editor = Editor { text, document: &document, lines, edits: Vec::new() };
    editor.collection(&Path::default(), &document.value, new, false)?;

    // An alias of a scalar is placed at its anchor, so one edit can come twice.
    editor.edits.sort_by_key(|(range, _)| (range.start, range.end));
    editor.edits.dedup();
    let (mut out, mut done) = (String::new(), 0);
    for (range, replacement) in &editor.edits {
        out.extend([text.get(done..range.start)?, replacement]);
        done = range.end;
    }
    out.push_str(text.get(done..)?);
    (plimsoll_yaml::read_one(out.as_bytes()).ok()??.value == *new).then_some(out)
}

struct Editor<'a> {
    text: &'a str,
    document: &'a Document,
    lines: Lines,
    edits: Vec<(Range<usize>, String)>,
}

/// An entry of a map or a list, with its old value and its new one, or `None` if it is removed.
struct Entry<'v> {
    path: Path,
    key: Option<&'v str>,
    start: usize,
    old: &'v Value,
    new: Option<&'v Value>,
}

type Added<'v> = Vec<(Option<&'v str>, &'v Value)>;

impl Editor<'_> {
    fn start_of(&self, path: &Path) -> Option<usize> {
        self.lines.offset(self.document.locate(&path.pointer()))
    }

    /// Edits inside a collection, or leaves no edit if it has to be replaced whole.
    fn collection(&mut self, path: &Path, old: &Value, new: &Value, in_flow: bool) -> Option<()> {
        let start = self.start_of(path)?;
        if self.text[start..].starts_with('*') {
            // An alias needs no edit if its anchor gets the same one. The final parse checks that.
            return Some(());
        }
        let (entries, added) = self.match_entries(path, old, new)?;
        entries.iter().find(|entry| entry.new.is_some())?;
        let count = self.edits.len();
        let done = match in_flow || self.text[start..].starts_with(['{', '[']) {
            true => self.flow(start, &entries, &added),
            false => self.block(&entries, &added),
        };
        if done.is_none() {
            self.edits.truncate(count);
        }
        done
    }

    fn match_entries<'v>(
        &self,
        path: &Path,
        old: &'v Value,
        new: &'v Value,
    ) -> Option<(Vec<Entry<'v>>, Added<'v>)> {
        let mut entries = Vec::new();
        let added = match (old, new) {
            (Value::Object(old), Value::Object(new)) => {
                for (key, old) in old {
                    let path = path.child(key);
                    let start = self.lines.offset(self.document.locate_key(&path.pointer()))?;
                    entries.push(Entry { path, key: Some(key), start, old, new: new.get(key) });
                }
                entries.sort_by_key(|entry| entry.start);
                let added = new.iter().filter(|(key, _)| !old.contains_key(*key));
                added.map(|(key, value)| (Some(&key[..]), value)).collect()
            }
            (Value::Array(old), Value::Array(new)) => {
                let mut rest = new.iter().peekable();
                for (index, old) in old.iter().enumerate() {
                    let (path, new) =
                        (path.child(index), rest.next_if(|new| is_same_item(old, new)));
                    entries.push(Entry { start: self.start_of(&path)?, path, key: None, old, new });
                }
                rest.map(|item| (None, item)).collect()
            }
            _ => return None,
        };
        Some((entries, added))
    }

    fn flow(&mut self, start: usize, entries: &[Entry<'_>], added: &Added<'_>) -> Option<()> {
        let end_of = |editor: &Self, entry: &Entry<'_>| {
            editor.token_end(editor.start_of(&entry.path)?, true)
        };
        let (first, last) = (entries.first()?, entries.last()?);
        let last_kept = entries.iter().rposition(|entry| entry.new.is_some())?;
        let lead = self.text.get(start + 1..first.start)?;
        let indent =
            lead.contains('\n').then(|| &self.text[self.lines.start(first.start)..first.start]);
        let written = |value: &Value| match indent {
            Some(indent) => format!("{value:#}").replace('\n', &format!("\n{indent}")),
            None => value.to_string(),
        };
        for (index, entry) in entries.iter().enumerate().take(last_kept + 1) {
            match entry.new {
                None => self.edits.push((entry.start..entries[index + 1].start, String::new())),
                Some(new) if new == entry.old => {}
                Some(new) => {
                    if self.collection(&entry.path, entry.old, new, true).is_none() {
                        let span = self.start_of(&entry.path)?..end_of(self, entry)?;
                        self.edits.push((span, written(new)));
                    }
                }
            }
        }
        let gap = indent.map_or(", ".into(), |indent| format!(",\n{indent}"));
        let entry = |(key, value): &(Option<&str>, &Value)| match key {
            Some(key) => format!("{gap}{}: {}", Value::from(*key), written(value)),
            None => format!("{gap}{}", written(value)),
        };
        let tail = end_of(self, &entries[last_kept])?..end_of(self, last)?;
        self.edits.push((tail, added.iter().map(entry).collect()));
        Some(())
    }

    fn block(&mut self, entries: &[Entry<'_>], added: &Added<'_>) -> Option<()> {
        let (mut indent, mut end) = (0, 0);
        for entry in entries {
            let start = match entry.key {
                Some(_) => entry.start,
                None => (self.text.as_bytes()[..entry.start].windows(2))
                    .rposition(|pair| matches!(pair, [b'-', b' ' | b'\n']))?,
            };
            let line = self.lines.start(start);
            indent = start - line;
            end = self.block_end(start, indent, entry.key.is_some());
            match entry.new {
                None if self.text[line..start].trim().is_empty() => {
                    self.edits.push((line..(end + 1).min(self.text.len()), String::new()));
                }
                None => return None,
                Some(new) if new == entry.old => {}
                Some(new) => {
                    if self.collection(&entry.path, entry.old, new, false).is_none() {
                        let edit = self.scalar(entry, new, end);
                        self.edits.push(edit.unwrap_or((start..end, yaml(entry.key, new, indent))));
                    }
                }
            }
        }
        let margin = " ".repeat(indent);
        let at = (end + 1).min(self.text.len());
        let opening = if at == end && !added.is_empty() { "\n" } else { "" };
        let entry = |&(key, value): &(_, &Value)| format!("{margin}{}\n", yaml(key, value, indent));
        self.edits.push((
            at..at,
            added.iter().map(entry).fold(opening.into(), |all: String, it| all + &it),
        ));
        Some(())
    }

    /// Replaces only the value, where it is one token, to keep a comment that follows it.
    fn scalar(&self, entry: &Entry<'_>, new: &Value, end: usize) -> Option<(Range<usize>, String)> {
        let start = self.start_of(&entry.path)?;
        let written = plimsoll_yaml::to_string(new);
        let is_token = !(entry.old.is_null() || self.text.get(entry.start..end)?.contains('\n'));
        let is_scalar = !(new.is_object() || new.is_array()) && written.lines().count() == 1;
        (is_token && is_scalar && !entry.old.is_object())
            .then(|| Some((start..self.token_end(start, false)?, written.trim_end().into())))?
    }

    /// The end of the last line of the entry at `start`.
    fn block_end(&self, start: usize, indent: usize, in_map: bool) -> usize {
        let mut lines = self.text[start..].split('\n');
        let mut end = start + lines.next().unwrap_or_default().len();
        let mut at = end;
        for line in lines {
            at += line.len() + 1;
            let content = line.trim_start_matches(' ');
            let depth = line.len() - content.len();
            let is_item = content == "-" || content.starts_with("- ");
            if content.is_empty() || (content.starts_with('#') && depth <= indent) {
                continue;
            }
            if depth < indent || (depth == indent && !(in_map && is_item)) {
                break;
            }
            end = at;
        }
        end
    }

    /// The end of the scalar or bracketed collection at `start`.
    fn token_end(&self, start: usize, in_flow: bool) -> Option<usize> {
        let (rest, mut depth, mut quote) = (&self.text[start..], 0, None);
        if !rest.starts_with(['{', '[', '"', '\'']) {
            let ends = |c: char| c == '\n' || (in_flow && ",]}".contains(c));
            let token = rest.split(ends).next()?.split(" #").next()?;
            return Some(start + token.trim_end().len());
        }
        let mut bytes = rest.bytes().enumerate().peekable();
        while let Some((at, byte)) = bytes.next() {
            match (quote, byte) {
                (Some(b'"'), b'\\') => _ = bytes.next(),
                (Some(b'\''), b'\'') if bytes.next_if(|(_, next)| *next == b'\'').is_some() => {}
                (Some(opened), _) if byte == opened => quote = None,
                (None, b'"' | b'\'') => quote = Some(byte),
                (None, b'{' | b'[') => depth += 1,
                (None, b'}' | b']') => depth -= 1,
                _ => {}
            }
            if depth == 0 && quote.is_none() {
                return Some(start + at + 1);
            }
        }
        None
    }
}

/// Whether `new` is `old`, perhaps edited, rather than another item.
fn is_same_item(old: &Value, new: &Value) -> bool {
    match (old, new) {
        // An entry that holds several flags can have lost its first.
        (Value::String(old), Value::String(new)) => {
            let name = new.split(['=', ' ']).next();
            old.split(' ').any(|word| word.split('=').next() == name)
        }
        (Value::Object(old), Value::Object(new)) => old.get("name") == new.get("name"),
        _ => old == new,
    }
}

/// An entry in block style, without the first line's indentation and the last newline.
fn yaml(key: Option<&str>, value: &Value, indent: usize) -> String {
    let entry = match key {
        Some(key) => Value::Object(Map::from_iter([(key.to_owned(), value.clone())])),
        None => Value::Array(vec![value.clone()]),
    };
    let text = plimsoll_yaml::to_string(&entry);
    text.trim_end_matches('\n').replace('\n', &format!("\n{}", " ".repeat(indent)))
}
