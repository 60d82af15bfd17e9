//! Finds where in an object a value is.
//!
//! Evaluation copies a string, list or map as a reference. So its address still says where it came
//! from, however many variables, loops and concatenations it has passed through.

use crate::{Value, eval::index};

/// The keys and indexes that lead from an object to one of its fields.
pub type Path<'a> = Vec<Value<'a>>;

/// The address and the length of a value's content.
type Identity = (usize, usize);

/// An index of the parts of one object.
pub struct Places<'a> {
    /// The object, and then each part with the index of its parent and its key there.
    parts: Vec<(usize, Value<'a>, Value<'a>)>,
    /// Sorted, with the index in `parts`. A map's key counts as its entry.
    identities: Vec<(Identity, usize)>,
}

impl<'a> Places<'a> {
    /// Indexes `object`, which was read by [`json::parse`](crate::json::parse).
    pub fn of(object: Value<'a>) -> Self {
        let (mut parts, mut identities) = (vec![(0, Value::Null, object)], Vec::new());
        let mut at = 0;
        while let Some(&(_, key, value)) = parts.get(at) {
            identities.extend([key, value].into_iter().filter_map(identity).map(|it| (it, at)));
            match value {
                Value::List(items) => {
                    parts.extend((0..).zip(items).map(|(index, it)| (at, Value::Int(index), *it)));
                }
                Value::Map(map) => parts.extend(map.entries().iter().map(|it| (at, it.0, it.1))),
                _ => {}
            }
            at += 1;
        }
        identities.sort_unstable_by_key(|((address, _), _)| *address);
        Self { parts, identities }
    }

    /// The path of the part at `keys` of `value`, if that or a container of it is in the object.
    /// The path ends at the first key that is missing.
    pub(super) fn find(&self, mut value: Value<'a>, keys: &[Value<'a>]) -> Option<Path<'a>> {
        let mut keys = keys.iter().copied();
        let mut path = loop {
            value = value.unwrapped();
            match self.path_of(value) {
                Some(path) => break path,
                None => value = index(value, keys.next()?).ok()??,
            }
        };
        for key in keys {
            path.push(key);
            let Ok(Some(part)) = index(value, key) else { break };
            value = part;
        }
        Some(path)
    }

    /// How many of the first keys of `path` lead to something that the object has.
    pub(super) fn existing(&self, path: &[Value<'a>]) -> usize {
        let mut value = self.parts[0].2;
        let exists = |key: &&Value<'a>| {
            let is_plain = matches!(key, Value::Str(_) | Value::Int(_));
            let part = index(value, **key).ok().flatten().filter(|_| is_plain);
            part.inspect(|part| value = *part).is_some()
        };
        path.iter().take_while(exists).count()
    }

    fn path_of(&self, value: Value<'a>) -> Option<Path<'a>> {
        let wanted = identity(value)?;
        let found = self.identities.binary_search_by_key(&wanted.0, |((address, _), _)| *address);
        let (known, mut at) = self.identities[found.ok()?];
        if known != wanted {
            return None;
        }
        let mut path = Vec::new();
        while at > 0 {
            path.push(self.parts[at].1);
            at = self.parts[at].0;
        }
        path.reverse();
        Some(path)
    }
}

/// An empty value has no address of its own.
fn identity(value: Value<'_>) -> Option<Identity> {
    let (address, length) = match value {
        Value::Str(text) => (text.as_ptr().addr(), text.len()),
        Value::List(items) => (items.as_ptr().addr(), items.len()),
        Value::Map(map) => (map.entries().as_ptr().addr(), map.len()),
        _ => return None,
    };
    (length > 0).then_some((address, length))
}
