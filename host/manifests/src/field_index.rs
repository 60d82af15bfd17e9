//! Finds the objects of one kind by the values in a field, without reading them all again.

use std::collections::{BTreeSet, HashMap};

use plimsoll_contract::fields::{FieldFilter, values_at};

/// An object's namespace, which may be empty, and its name.
type Key = (String, String);

/// With more paths than this the index starts again, so that a module cannot make it grow for ever.
const MAX_PATHS: usize = 32;

/// For each path that was asked for, the objects that have each value there.
#[derive(Debug, Default)]
pub struct FieldIndex(HashMap<String, HashMap<String, BTreeSet<Key>>>);

impl FieldIndex {
    /// The objects that `filter` selects. `objects` gives the JSON of all, and is read only for a new path.
    pub fn select<'o>(
        &mut self,
        filter: FieldFilter<'_>,
        objects: impl Iterator<Item = (&'o Key, &'o str)>,
    ) -> BTreeSet<&Key> {
        if !self.0.contains_key(filter.path) {
            if self.0.len() == MAX_PATHS {
                self.0.clear();
            }
            let by_value = self.0.entry(filter.path.into()).or_default();
            for (key, json) in objects {
                for value in values_at(filter.path, json) {
                    by_value.entry(value).or_default().insert(key.clone());
                }
            }
        }
        let by_value = &self.0[filter.path];
        filter.values.iter().filter_map(|value| by_value.get(value)).flatten().collect()
    }

    /// Follows a change of one object, whose JSON was `old` and is `new`.
    pub fn update(&mut self, key: &Key, old: Option<&str>, new: Option<&str>) {
        for (path, by_value) in &mut self.0 {
            for value in old.into_iter().flat_map(|json| values_at(path, json)) {
                if by_value.get_mut(&value).is_some_and(|keys| keys.remove(key) && keys.is_empty())
                {
                    by_value.remove(&value);
                }
            }
            for value in new.into_iter().flat_map(|json| values_at(path, json)) {
                by_value.entry(value).or_default().insert(key.clone());
            }
        }
    }
}
