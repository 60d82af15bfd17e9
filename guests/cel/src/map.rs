//! Maps, which iterate in the order of their keys so that answers are reproducible.

use std::cmp::Ordering;

use crate::{Arena, Value, value::bytes_equal};

/// Up to this size a scan beats a binary search, since most keys differ in length.
/// So a small map stays as it was written, and is sorted only if it is iterated.
const SMALL: usize = 24;

pub(crate) type Entry<'a> = (Value<'a>, Value<'a>);

/// A CEL map. If two entries have the same key, the later one wins.
#[derive(Clone, Copy, Debug, Default)]
pub struct Map<'a>(&'a [Entry<'a>], bool);

impl<'a> Map<'a> {
    /// A map of `entries`, built in `arena`.
    pub fn new(
        arena: &'a Arena,
        entries: impl IntoIterator<Item = (Value<'a>, Value<'a>)>,
    ) -> Self {
        Self::from_slice(
            bumpalo::collections::Vec::from_iter_in(entries, arena).into_bump_slice_mut(),
        )
    }

    pub(crate) fn from_slice(entries: &'a mut [Entry<'a>]) -> Self {
        let repeats = |at: usize| entries[..at].iter().any(|earlier| earlier.0 == entries[at].0);
        if entries.len() > SMALL || (1..entries.len()).any(repeats) {
            Self(sort(entries), false)
        } else {
            Self(entries, false)
        }
    }

    /// Skips the check for repeated keys, which Kubernetes never sends. If a small map has one, the
    /// later entry still wins, but both add to its length.
    #[inline]
    pub(crate) fn from_json(entries: &'a mut [Entry<'a>]) -> Self {
        if entries.len() > SMALL { Self(sort(entries), true) } else { Self(entries, true) }
    }

    /// A map of `entries` that counts as read from JSON. No key may come twice.
    pub fn like_json(arena: &'a Arena, entries: &[(Value<'a>, Value<'a>)]) -> Self {
        Self::from_json(arena.alloc_slice_copy(entries))
    }

    /// Whether it was read from JSON, rather than made by an expression.
    pub fn is_from_json(&self) -> bool {
        self.1
    }

    /// The number of entries.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there is no entry.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The value under the string `name`.
    #[inline]
    pub fn field(&self, name: &str) -> Option<Value<'a>> {
        if self.0.len() > SMALL {
            return self.search(&Value::Str(name));
        }
        let is_name = |key: &Value<'_>| matches!(key, Value::Str(key) if bytes_equal(key.as_bytes(), name.as_bytes()));
        self.0.iter().rfind(|(key, _)| is_name(key)).map(|entry| entry.1)
    }

    /// The value under `key`.
    pub fn get(&self, key: &Value<'a>) -> Option<Value<'a>> {
        match key {
            Value::Str(name) => self.field(name),
            Value::Int(_) | Value::Uint(_) if self.0.len() > SMALL => self.search(key),
            _ => self.0.iter().find(|entry| entry.0 == *key).map(|entry| entry.1),
        }
    }

    /// The entries in the order of their keys: booleans, numbers, strings.
    pub fn sorted(&self, arena: &'a Arena) -> &'a [(Value<'a>, Value<'a>)] {
        if self.0.len() > SMALL || self.0.is_sorted_by(|a, b| key_order(&a.0, &b.0).is_lt()) {
            self.0
        } else {
            sort(arena.alloc_slice_copy(self.0))
        }
    }

    /// The entries, in no particular order.
    pub fn entries(&self) -> &'a [Entry<'a>] {
        self.0
    }

    fn search(&self, key: &Value<'_>) -> Option<Value<'a>> {
        let index = self.0.binary_search_by(|entry| key_order(&entry.0, key)).ok()?;
        Some(self.0[index].1)
    }
}

impl PartialEq for Map<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.len() == other.len()
            && self.0.iter().all(|(key, value)| other.get(key) == Some(*value))
    }
}

fn sort<'a>(entries: &'a mut [Entry<'a>]) -> &'a [Entry<'a>] {
    entries.sort_by(|a, b| key_order(&a.0, &b.0));
    let mut kept = 0;
    for index in 0..entries.len() {
        if kept == 0 || entries[kept - 1].0 != entries[index].0 {
            kept += 1;
        }
        entries[kept - 1] = entries[index];
    }
    &entries[..kept]
}

/// A total order of keys. Keys of types that CEL does not allow all compare equal.
fn key_order(a: &Value<'_>, b: &Value<'_>) -> Ordering {
    let rank = |key: &Value<'_>| match key {
        Value::Bool(_) => 0,
        Value::Int(_) | Value::Uint(_) => 1,
        Value::Str(_) => 2,
        _ => 3,
    };
    match (rank(a), rank(b)) {
        (x, y) if x == y && x < 3 => a.order(b).unwrap_or(Ordering::Equal),
        (x, y) => x.cmp(&y),
    }
}
