//! Values. They are `Copy`, and borrow from the input, the program or the call's arena.

mod json;
pub(crate) mod number;
mod print;

use std::cmp::Ordering;

use crate::{Arena, List};

/// Up to this size a scan of an object beats a binary search, since most keys differ in length.
const SMALL: usize = 24;

/// A key of an object, and its value.
pub type Entry<'a> = (Value<'a>, Value<'a>);

/// A value of Rego, ordered as in OPA. A number has the first of its three forms that can hold it.
#[derive(Clone, Copy, Debug)]
pub enum Value<'a> {
    /// `null`.
    Null,
    /// `true` or `false`.
    Bool(bool),
    /// A whole number.
    Int(i64),
    /// A larger whole number.
    Big(&'a i128),
    /// Any other finite number.
    Float(f64),
    /// A string.
    Str(&'a str),
    /// An array.
    Array(&'a [Value<'a>]),
    /// An object. Its keys are sorted and distinct.
    Object(&'a [Entry<'a>]),
    /// A set. Its members are sorted and distinct.
    Set(&'a [Value<'a>]),
}

impl<'a> Value<'a> {
    /// `{}`.
    pub const EMPTY: Self = Self::Object(&[]);

    /// A string copied into `arena`.
    pub fn string(arena: &'a Arena, text: &str) -> Self {
        Self::Str(arena.alloc_str(text))
    }

    /// An array built in `arena`.
    pub fn array(arena: &'a Arena, items: impl IntoIterator<Item = Self>) -> Self {
        Self::Array(List::from_iter_in(items, arena).into_bump_slice())
    }

    /// A set built in `arena`.
    pub fn set(arena: &'a Arena, members: impl IntoIterator<Item = Self>) -> Self {
        Self::set_of(List::from_iter_in(members, arena))
    }

    pub(crate) fn set_of(mut members: List<'a, Self>) -> Self {
        members.sort_unstable();
        members.dedup();
        Self::Set(members.into_bump_slice())
    }

    /// An object built in `arena`. Of two entries with one key, the later one wins.
    pub fn object(arena: &'a Arena, entries: impl IntoIterator<Item = Entry<'a>>) -> Self {
        Self::object_of(List::from_iter_in(entries, arena).into_bump_slice_mut())
    }

    /// [`Self::object`] for entries that are in the arena already.
    pub fn object_of(entries: &'a mut [Entry<'a>]) -> Self {
        if entries.is_sorted_by(|a, b| a.0 < b.0) {
            return Self::Object(entries);
        }
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        let mut kept = 0;
        for index in 0..entries.len() {
            kept += usize::from(kept == 0 || entries[kept - 1].0 != entries[index].0);
            entries[kept - 1] = entries[index];
        }
        Self::Object(&entries[..kept])
    }

    /// An object with string keys.
    pub fn record<const N: usize>(arena: &'a Arena, fields: [(&'a str, Self); N]) -> Self {
        Self::object_of(arena.alloc(fields.map(|(key, value)| (Self::Str(key), value))))
    }

    /// The text, if this is a string.
    #[inline]
    pub fn text(&self) -> Option<&'a str> {
        if let Self::Str(text) = *self { Some(text) } else { None }
    }

    /// The items, if this is an array or a set.
    pub fn items(&self) -> Option<&'a [Self]> {
        if let Self::Array(items) | Self::Set(items) = *self { Some(items) } else { None }
    }

    /// The entries, if this is an object.
    pub fn entries(&self) -> Option<&'a [Entry<'a>]> {
        if let Self::Object(entries) = *self { Some(entries) } else { None }
    }

    pub(crate) fn as_array(&self) -> Option<&'a [Self]> {
        if let Self::Array(items) = *self { Some(items) } else { None }
    }

    pub(crate) fn as_set(&self) -> Option<&'a [Self]> {
        if let Self::Set(members) = *self { Some(members) } else { None }
    }

    pub(crate) fn int(&self) -> Option<i64> {
        if let Self::Int(number) = *self { Some(number) } else { None }
    }

    /// `self[name]`.
    #[inline(always)]
    pub fn field(&self, name: &str) -> Option<&'a Self> {
        match *self {
            Self::Object(entries) if entries.len() <= SMALL => {
                let is_it = |key: &Self| matches!(key, Self::Str(key) if same_text(key, name));
                entries.iter().find(|entry| is_it(&entry.0)).map(|entry| &entry.1)
            }
            _ => self.search(&Value::Str(name)),
        }
    }

    /// `self[key]`.
    #[inline(never)]
    pub fn get(&self, key: &Value<'_>) -> Option<&'a Self> {
        match key {
            Value::Str(name) => self.field(name),
            _ => self.search(key),
        }
    }

    #[inline(never)]
    fn search(&self, key: &Value<'_>) -> Option<&'a Self> {
        match *self {
            Self::Array(items) => items.get(usize::try_from(key.int()?).ok()?),
            Self::Set(members) => members.get(members.binary_search_by(|it| order(it, key)).ok()?),
            Self::Object(entries) => {
                Some(&entries[entries.binary_search_by(|it| order(&it.0, key)).ok()?].1)
            }
            _ => None,
        }
    }

    /// What is under `keys`, one within the other.
    pub(crate) fn at(self, keys: &[Self]) -> Option<Self> {
        keys.iter().try_fold(self, |value, key| value.get(key).copied())
    }

    /// A copy with `leaf` under `keys`. What is in the way and is not an object becomes one.
    pub fn with(self, arena: &'a Arena, keys: &[Self], leaf: Self) -> Self {
        let Some((key, rest)) = keys.split_first() else { return leaf };
        let entries = self.entries().unwrap_or_default();
        let (before, after) = entries.split_at(entries.partition_point(|it| it.0 < *key));
        let (old, after) = match after {
            [first, others @ ..] if first.0 == *key => (first.1, others),
            _ => (Self::Null, after),
        };
        let entry = [(*key, old.with(arena, rest, leaf))];
        let all = before.iter().chain(&entry).chain(after).copied();
        Self::Object(List::from_iter_in(all, arena).into_bump_slice())
    }

    /// The number of elements, if this is a collection.
    #[inline]
    pub(crate) fn size(&self) -> Option<usize> {
        match self {
            Self::Array(items) | Self::Set(items) => Some(items.len()),
            Self::Object(entries) => Some(entries.len()),
            _ => None,
        }
    }

    /// The key and the value of the element at `index` of a collection.
    #[inline]
    pub(crate) fn element(&self, index: usize) -> Option<Entry<'a>> {
        match self {
            Self::Array(items) => Some((Self::Int(index as i64), *items.get(index)?)),
            Self::Set(members) => members.get(index).map(|it| (*it, *it)),
            Self::Object(entries) => entries.get(index).copied(),
            _ => None,
        }
    }

    /// Each key with its value. What is not a collection has none.
    pub(crate) fn elements(self) -> impl Iterator<Item = Entry<'a>> {
        (0..).map_while(move |index| self.element(index))
    }

    /// The place of its type in the order of values, and the type's name.
    pub(crate) fn kind(&self) -> (u8, &'static str) {
        match self {
            Self::Null => (0, "null"),
            Self::Bool(_) => (1, "boolean"),
            Self::Int(_) | Self::Big(_) | Self::Float(_) => (2, "number"),
            Self::Str(_) => (3, "string"),
            Self::Array(_) => (4, "array"),
            Self::Object(_) => (5, "object"),
            Self::Set(_) => (6, "set"),
        }
    }
}

/// `a == b`, a word at a time: WebAssembly's `memcmp` is a loop over bytes.
#[inline]
fn same_text(a: &str, b: &str) -> bool {
    let (a, b) = (a.as_bytes(), b.as_bytes());
    let word = |chunk: &[u8; 4]| u32::from_ne_bytes(*chunk);
    a.len() == b.len()
        && match (a.last_chunk(), b.last_chunk()) {
            (Some(x), Some(y)) => {
                word(x) == word(y)
                    && a.as_chunks().0.iter().zip(b.as_chunks().0).all(|(x, y)| word(x) == word(y))
            }
            _ => a.iter().zip(b).all(|(x, y)| x == y),
        }
}

#[inline]
fn order(one: &Value<'_>, other: &Value<'_>) -> Ordering {
    match (one, other) {
        // Most strings differ in their first byte.
        (Value::Str(a), Value::Str(b)) => {
            a.as_bytes().first().cmp(&b.as_bytes().first()).then_with(|| a.cmp(b))
        }
        _ => order_of_any(one, other),
    }
}

#[inline(never)]
fn order_of_any(one: &Value<'_>, other: &Value<'_>) -> Ordering {
    use Value::{Array, Bool, Int, Object, Set};
    match (*one, *other) {
        (Int(a), Int(b)) => a.cmp(&b),
        (Bool(a), Bool(b)) => a.cmp(&b),
        (Array(a), Array(b)) | (Set(a), Set(b)) => a.cmp(b),
        (Object(a), Object(b)) => a.cmp(b),
        _ => number::order(one, other).unwrap_or_else(|| one.kind().0.cmp(&other.kind().0)),
    }
}

impl PartialEq for Value<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Str(a), Self::Str(b)) => same_text(a, b),
            _ => order_of_any(self, other).is_eq(),
        }
    }
}

impl Eq for Value<'_> {}

impl Ord for Value<'_> {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        order(self, other)
    }
}

impl PartialOrd for Value<'_> {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl From<bool> for Value<'_> {
    fn from(flag: bool) -> Self {
        Self::Bool(flag)
    }
}

impl From<i64> for Value<'_> {
    fn from(number: i64) -> Self {
        Self::Int(number)
    }
}

impl From<usize> for Value<'_> {
    fn from(count: usize) -> Self {
        Self::Int(count as i64)
    }
}

impl<'a> From<&'a str> for Value<'a> {
    fn from(text: &'a str) -> Self {
        Self::Str(text)
    }
}
