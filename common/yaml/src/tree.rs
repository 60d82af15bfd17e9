//! Builds documents from a parser's events, without recursion.

use std::{borrow::Cow, collections::BTreeMap, mem, sync::Arc};

use serde_json::{Map, Value, map::Entry};

use crate::{
    Document, Error, Location, MAX_DEPTH,
    document::{Mark, SMALL_MAP, Shape, Style, hash},
    scalar::Plain,
};

/// Puts values into the tree as it is built, so that they never pass through text.
///
/// A substituted map under a `<<` key adds the keys that its parent lacks. A
/// substituted list in `- <<: list` is spliced into the list around it.
pub trait Substitute {
    /// The value that replaces the scalar `text`, if any. `plain` is true if the scalar has neither
    /// quotes nor a tag, and `key` is its key in a map. The caller sets an error's location.
    fn substitute(
        &self,
        text: &str,
        plain: bool,
        key: Option<&str>,
    ) -> Result<Option<Value>, Error>;
}

/// The bytes that copying a value costs in the alias budget, in addition to its text.
const VALUE_WEIGHT: usize = 16;

pub(crate) struct Scalar<'a> {
    pub(crate) text: Cow<'a, str>,
    pub(crate) resolved: Plain,
    pub(crate) style: Style,
    pub(crate) tagged: bool,
    pub(crate) byte: usize,
}

#[derive(Clone)]
struct Node {
    value: Value,
    at: Location,
    shape: Shape,
    substituted: bool,
}

struct Frame {
    collection: Collection,
    at: Location,
    anchor: usize,
    /// Where this collection's children start in `Builder::pending`.
    first_child: usize,
}

enum Collection {
    List(Vec<Value>),
    Map { entries: Map<String, Value>, key: Option<(Key, Location)>, merges: Vec<Merge> },
}

enum Key {
    Name(String),
    Merge,
}

struct Merge {
    node: Node,
    /// How many of the map's own keys come before it.
    position: usize,
}

pub(crate) struct Builder<'a> {
    text: &'a str,
    shared_text: Option<Arc<str>>,
    substitute: Option<&'a dyn Substitute>,
    stack: Vec<Frame>,
    /// The marks of the children of open collections.
    pending: Vec<Mark>,
    marks: Vec<Mark>,
    anchors: BTreeMap<usize, Node>,
    alias_budget: usize,
    documents: Vec<Document>,
    /// Whether a repeated key replaces the earlier one, instead of being an error.
    pub(crate) allows_repeats: bool,
}

impl<'a> Builder<'a> {
    pub(crate) fn new(
        text: &'a str,
        alias_budget: usize,
        substitute: Option<&'a dyn Substitute>,
    ) -> Self {
        Self {
            text,
            shared_text: None,
            substitute,
            stack: Vec::with_capacity(16),
            pending: Vec::with_capacity(64),
            marks: Vec::with_capacity((text.len() / 20).min(4096)),
            anchors: BTreeMap::new(),
            alias_budget,
            documents: Vec::new(),
            allows_repeats: false,
        }
    }

    /// Discards what was built, so that another parser can start over.
    pub(crate) fn restart(&mut self) {
        let fresh = Self::new(self.text, self.alias_budget, self.substitute);
        *self = Self { allows_repeats: self.allows_repeats, ..fresh };
    }

    pub(crate) fn finish(self) -> Vec<Document> {
        self.documents
    }

    pub(crate) fn scalar(
        &mut self,
        scalar: Scalar,
        anchor: usize,
        at: Location,
    ) -> Result<(), Error> {
        let Scalar { text, resolved, style, tagged, byte } = scalar;
        let shape = Shape::Scalar(byte as u32, style);
        let plain = style == Style::Plain && !tagged;
        if let Some(substitute) = self.substitute {
            let place = |error| Error { line: at.line, column: at.column, ..error };
            let key = match self.stack.last().map(|frame| &frame.collection) {
                Some(Collection::Map { key: Some((Key::Name(key), _)), .. }) => Some(key.as_str()),
                _ => None,
            };
            if let Some(value) = substitute.substitute(&text, plain, key).map_err(place)? {
                self.check_depth(measure(&value).depth, at)?;
                return self.add(Node { value, at, shape, substituted: true }, anchor);
            }
        }
        let quote = |message| Error::new(message, at).with_help("put it in quotes if it is text");
        let is_merge = plain && text == "<<";
        if (anchor == 0 || is_merge)
            && let Some(slot) = self.empty_key_slot()
        {
            let key = match is_merge {
                true => Key::Merge,
                false => Key::Name(resolved.into_key(text).map_err(quote)?),
            };
            *slot = Some((key, at));
            if anchor != 0 {
                self.anchors
                    .insert(anchor, Node { value: "<<".into(), at, shape, substituted: false });
            }
            return Ok(());
        }
        let value = resolved.into_value(text).map_err(quote)?;
        self.add(Node { value, at, shape, substituted: false }, anchor)
    }

    pub(crate) fn open_list(&mut self, anchor: usize, at: Location) -> Result<(), Error> {
        self.open(Collection::List(Vec::new()), anchor, at)
    }

    pub(crate) fn open_map(&mut self, anchor: usize, at: Location) -> Result<(), Error> {
        self.open(
            Collection::Map { entries: Map::new(), key: None, merges: Vec::new() },
            anchor,
            at,
        )
    }

    fn open(&mut self, collection: Collection, anchor: usize, at: Location) -> Result<(), Error> {
        if self.empty_key_slot().is_some() {
            return Err(collection_as_key(at));
        }
        self.check_depth(1, at)?;
        self.stack.push(Frame { collection, at, anchor, first_child: self.pending.len() });
        Ok(())
    }

    pub(crate) fn close(&mut self) -> Result<(), Error> {
        let Some(Frame { collection, at, anchor, first_child }) = self.stack.pop() else {
            return Ok(());
        };
        let value = match collection {
            Collection::List(items) => Value::Array(items),
            Collection::Map { mut entries, mut merges, .. } => {
                if entries.is_empty() && self.splice(&mut merges) {
                    return Ok(());
                }
                if !merges.is_empty() {
                    self.merge(&mut entries, merges, first_child)?;
                }
                Value::Object(entries)
            }
        };
        if value.is_object() && self.pending.len() - first_child > SMALL_MAP {
            self.pending[first_child..].sort_by_key(|mark| mark.key_hash);
        }
        let start = self.marks.len() as u32;
        self.marks.extend(self.pending.drain(first_child..));
        let end = self.marks.len() as u32;
        let shape = if value.is_array() { Shape::List(start, end) } else { Shape::Map(start, end) };
        self.add(Node { value, at, shape, substituted: false }, anchor)
    }

    pub(crate) fn alias(&mut self, anchor: usize, at: Location) -> Result<(), Error> {
        let Some(node) = self.anchors.get(&anchor).cloned() else {
            return Err(Error::new("an alias refers to a value that contains it", at));
        };
        let size = measure(&node.value);
        self.check_depth(size.depth, at)?;
        self.charge(size.weight, at)?;
        // A scalar keeps its anchor's place, where its text is.
        let at = if matches!(node.shape, Shape::Scalar(..)) { node.at } else { at };
        self.add(Node { at, ..node }, 0)
    }

    fn empty_key_slot(&mut self) -> Option<&mut Option<(Key, Location)>> {
        match &mut self.stack.last_mut()?.collection {
            Collection::Map { key: slot @ None, .. } => Some(slot),
            _ => None,
        }
    }

    fn check_depth(&self, more: usize, at: Location) -> Result<(), Error> {
        if self.stack.len() + more > MAX_DEPTH {
            return Err(too_deep(at));
        }
        Ok(())
    }

    fn charge(&mut self, weight: usize, at: Location) -> Result<(), Error> {
        self.alias_budget = self.alias_budget.checked_sub(weight).ok_or_else(|| {
            Error::new("aliases expand the document past the limit", at)
                .with_help("look for aliases of values that are themselves made of aliases")
        })?;
        Ok(())
    }

    fn add(&mut self, node: Node, anchor: usize) -> Result<(), Error> {
        if anchor != 0 {
            self.charge(measure(&node.value).weight, node.at)?;
            self.anchors.insert(anchor, node.clone());
        }
        let mut mark = Mark { key_hash: 0, key_at: node.at, at: node.at, shape: node.shape };
        let Some(frame) = self.stack.last_mut() else {
            self.end_document(node.value, mark);
            return Ok(());
        };
        match &mut frame.collection {
            Collection::List(items) => items.push(node.value),
            Collection::Map { entries, key, merges } => match key.take() {
                None => {
                    *key = Some((Key::Name(key_of(node.value, node.at)?), node.at));
                    return Ok(());
                }
                Some((Key::Merge, _)) => {
                    merges.push(Merge { node, position: self.pending.len() - frame.first_child });
                    return Ok(());
                }
                Some((Key::Name(name), key_at)) => {
                    (mark.key_hash, mark.key_at) = (hash(&name), key_at);
                    match entries.entry(name) {
                        Entry::Vacant(entry) => _ = entry.insert(node.value),
                        Entry::Occupied(mut entry) if self.allows_repeats => {
                            _ = entry.insert(node.value)
                        }
                        Entry::Occupied(entry) => {
                            return Err(duplicate(
                                entry.key(),
                                &mark,
                                &self.pending[frame.first_child..],
                            ));
                        }
                    };
                }
            },
        }
        self.pending.push(mark);
        Ok(())
    }

    fn end_document(&mut self, value: Value, root: Mark) {
        let marks = mem::take(&mut self.marks);
        self.anchors.clear();
        if !value.is_null() {
            let text = Arc::clone(self.shared_text.get_or_insert_with(|| self.text.into()));
            self.documents.push(Document { value, line: root.at.line, root, marks, text });
        }
    }

    /// Adds the items of `- <<: list` to the list around it, if that is what just closed.
    fn splice(&mut self, merges: &mut [Merge]) -> bool {
        let ([Merge { node, .. }], Some(Frame { collection: Collection::List(list), .. })) =
            (merges, self.stack.last_mut())
        else {
            return false;
        };
        match &mut node.value {
            Value::Array(items) if node.substituted => {
                let mark = Mark { key_hash: 0, key_at: node.at, at: node.at, shape: node.shape };
                self.pending.extend(items.iter().map(|_| mark));
                list.append(items);
                true
            }
            Value::Null => node.substituted,
            _ => false,
        }
    }

    /// As in go-yaml v2, a merge overrides the keys above it, and the keys below override it.
    fn merge(
        &mut self,
        entries: &mut Map<String, Value>,
        merges: Vec<Merge>,
        first_child: usize,
    ) -> Result<(), Error> {
        let own = self.pending.split_off(first_child);
        // `entries` has the keys, but only `own` has their order.
        let order: BTreeMap<_, _> = own.iter().zip(0..).map(|(it, at)| (it.key_hash, at)).collect();
        let mut merged = Map::new();
        let mut overriding = Vec::new();
        for Merge { node, position } in merges {
            let overrides = |key_hash: u64| {
                !node.substituted && order.get(&key_hash).is_some_and(|at: &usize| *at < position)
            };
            let own_mark = Mark { key_hash: 0, key_at: node.at, at: node.at, shape: node.shape };
            let sources = match (node.value, node.shape) {
                (Value::Null, _) if node.substituted => Vec::new(),
                (Value::Array(items), Shape::List(start, end)) => {
                    let marks = &self.marks[start as usize..end as usize];
                    items.into_iter().zip(marks.iter().copied()).rev().collect()
                }
                (value, _) => vec![(value, own_mark)],
            };
            for (source, mark) in sources {
                let Value::Object(source) = source else {
                    return Err(Error::new("`<<` can only merge a map or a list of maps", node.at));
                };
                let marks = match mark.shape {
                    Shape::Map(start, end) => self.marks[start as usize..end as usize].to_vec(),
                    _ => source.keys().map(|key| Mark { key_hash: hash(key), ..mark }).collect(),
                };
                overriding.extend(marks.iter().filter(|mark| overrides(mark.key_hash)).copied());
                self.pending.extend(marks);
                for (key, value) in source {
                    match entries.get_mut(&key) {
                        Some(own) if overrides(hash(&key)) => *own = value,
                        Some(_) => {}
                        None => drop(merged.insert(key, value)),
                    }
                }
            }
        }
        entries.append(&mut merged);
        self.pending.extend(own.into_iter().chain(overriding));
        Ok(())
    }
}

pub(crate) fn too_deep(at: Location) -> Error {
    Error::new(format!("maps and lists nest more than {MAX_DEPTH} deep"), at)
}

fn collection_as_key(at: Location) -> Error {
    Error::new("a map or a list is used as a key", at)
}

fn key_of(value: Value, at: Location) -> Result<String, Error> {
    match value {
        Value::String(key) => Ok(key),
        Value::Bool(_) | Value::Number(_) => Ok(value.to_string()),
        Value::Null => Err(Error::new("a key is empty or null", at)),
        Value::Array(_) | Value::Object(_) => Err(collection_as_key(at)),
    }
}

fn duplicate(key: &str, second: &Mark, siblings: &[Mark]) -> Error {
    let first = siblings.iter().find(|mark| mark.key_hash == second.key_hash).unwrap_or(second);
    let key: String = key.chars().take(100).flat_map(char::escape_debug).collect();
    let message = format!("duplicate key `{key}`, first set on line {}", first.key_at.line);
    Error::new(message, second.key_at).with_help(match key.as_str() {
        "apiVersion" | "kind" => "put a `---` line between objects",
        _ => "remove one of them",
    })
}

struct Size {
    weight: usize,
    depth: usize,
}

fn measure(value: &Value) -> Size {
    let around = |size: Size, (key_len, child): (usize, &Value)| {
        let child = measure(child);
        Size {
            weight: size.weight + key_len + child.weight,
            depth: size.depth.max(child.depth + 1),
        }
    };
    let empty = Size { weight: VALUE_WEIGHT, depth: 1 };
    match value {
        Value::Array(items) => items.iter().map(|item| (0, item)).fold(empty, around),
        Value::Object(map) => map.iter().map(|(key, item)| (key.len(), item)).fold(empty, around),
        _ => Size { weight: VALUE_WEIGHT + value.as_str().map_or(0, str::len), depth: 0 },
    }
}
