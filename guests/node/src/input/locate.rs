//! Finds the position in the file, and the author's spelling, of a path in an object.

use std::{
    cell::{OnceCell, RefCell},
    collections::BTreeMap,
};

use plimsoll_sdk::Position;
use plimsoll_yaml::Lines;
use serde_json::Value;

use super::{Input, environment};
use crate::{path::Path, protobuf::folded};

/// A path inside one of an input's objects.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ObjectPath {
    pub(crate) object: usize,
    pub(crate) path: Path,
}

impl ObjectPath {
    pub(crate) fn root(object: usize) -> Self {
        Self { object, path: Path::default() }
    }

    pub(crate) fn join(&self, path: &Path) -> Self {
        Self { object: self.object, path: self.path.join(path) }
    }

    pub(crate) fn child(&self, step: &str) -> Self {
        Self { object: self.object, path: self.path.child(step) }
    }
}

/// Lookup tables that save each message a search of the whole file. Each is built on first use.
#[derive(Default)]
pub(super) struct Index {
    lines: OnceCell<Lines>,
    /// Where the last value of each variable starts.
    variables: OnceCell<BTreeMap<String, usize>>,
    /// Every offset at which each flag is written.
    flags: OnceCell<BTreeMap<String, Vec<usize>>>,
    /// The keys of each collection, by object and path.
    spellings: RefCell<BTreeMap<(usize, Vec<String>), Spellings>>,
}

/// The keys of a map, or the indexes of a list's named items, by their [`folded`] names.
type Spellings = BTreeMap<Vec<u8>, String>;

impl Input<'_> {
    pub(crate) fn get(&self, place: &ObjectPath) -> Option<&Value> {
        place.path.get(&self.objects[place.object].value)
    }

    pub(crate) fn set(&mut self, place: &ObjectPath, value: Value) -> bool {
        place.path.set(&mut self.objects[place.object].value, value)
    }

    /// The path in the author's spelling, and its position or else its parent's.
    pub(crate) fn locate(&self, place: &ObjectPath) -> (String, Position) {
        if let Some(found) = self.user_data.as_ref().and_then(|data| data.locate(place)) {
            return found;
        }
        let object = &self.objects[place.object];
        let Some((_, document)) = self.documents.get(object.document) else {
            return (place.path.to_string(), self.locate_in_text(&place.path));
        };
        let mut value = object.root.get(&document.value);
        let mut written = Path::default();
        for step in &place.path.0 {
            let found = value.and_then(|value| self.child((place.object, &written), value, step));
            written.0.push(found.as_ref().map_or(step, |(step, _)| step).clone());
            value = found.map(|(_, value)| value);
        }
        let at = document.locate_key(&object.root.join(&written).pointer());
        let name = if written.0.is_empty() { object.kind.clone() } else { written.to_string() };
        (name, Position::new(&self.name, at.line, at.column))
    }

    /// The entry that `step` names: a key in any spelling, an index, or a flag in a list.
    fn child<'v>(
        &self,
        (object, path): (usize, &Path),
        value: &'v Value,
        step: &str,
    ) -> Option<(String, &'v Value)> {
        let entry = |step: &str| match value {
            Value::Array(items) => items.get(step.parse::<usize>().ok()?),
            _ => value.get(step),
        };
        if let Some(found) = entry(step) {
            return Some((step.into(), found));
        }
        let mut known = self.index.spellings.borrow_mut();
        let steps = known.entry((object, path.0.clone())).or_insert_with(|| spellings(value));
        let step = steps.get(&Vec::from_iter(folded(step)))?;
        Some((step.clone(), entry(step)?))
    }

    fn locate_in_text(&self, path: &Path) -> Position {
        let variables = self.index.variables.get_or_init(|| {
            let all = environment::by_name(&self.assignments).into_iter();
            all.map(|(name, pieces)| (name.into(), pieces[0].span.start)).collect()
        });
        let start = path.0.first().and_then(|name| variables.get(name)).copied().unwrap_or(0);
        let flag = path.0.get(1).and_then(|name| {
            let offsets = self.index.flags.get_or_init(|| flags_in(&self.text)).get(name)?;
            offsets.get(offsets.partition_point(|at| *at < start)).copied()
        });
        self.position_of(flag.unwrap_or(start))
    }

    pub(super) fn position_of(&self, offset: usize) -> Position {
        let at = self.index.lines.get_or_init(|| Lines::of(&self.text)).location(offset);
        Position::new(&self.name, at.line, at.column)
    }
}

/// If two entries have the same folded name, the first wins.
fn spellings(value: &Value) -> Spellings {
    let mut found = Spellings::new();
    for key in value.as_object().into_iter().flat_map(|map| map.keys()) {
        found.entry(folded(key).collect()).or_insert_with(|| key.clone());
    }
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        // An entry of a NodeConfig's flags can hold several.
        let flags = item.as_str().into_iter().flat_map(str::split_whitespace);
        for name in
            item["name"].as_str().into_iter().chain(flags.filter_map(|it| it.split('=').next()))
        {
            found.entry(folded(name).collect()).or_insert_with(|| index.to_string());
        }
    }
    found
}

fn flags_in(text: &str) -> BTreeMap<String, Vec<usize>> {
    let mut found = BTreeMap::<_, Vec<_>>::new();
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '-' | '_' | '.'));
    for word in words.filter(|word| word.starts_with("--")) {
        let at = word.as_ptr().addr() - text.as_ptr().addr();
        found.entry(word.trim_start_matches('-').replace('_', "-")).or_default().push(at);
    }
    found
}
