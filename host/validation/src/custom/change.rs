//! Pairs the values of an update with the old ones.
//!
//! The server forgives an invalid value that an update leaves as it was, which is called ratcheting.

use std::collections::HashMap;

use plimsoll_defaults::tree;
use serde_json::Value;

use super::schema::{LIST_TYPE, Schema};

/// A value, and the one that it replaces.
#[derive(Clone, Copy)]
pub(crate) struct Change<'a> {
    pub(super) schema: Schema<'a>,
    pub(super) new: &'a Value,
    pub(super) old: &'a Value,
}

impl Change<'_> {
    /// The change under `key`, if both values and the schema have it.
    pub(super) fn member(self, key: &str) -> Option<Self> {
        let (new, old) = (self.new.get(key)?, self.old.get(key)?);
        Some(Self { schema: self.schema.member(key)?, new, old })
    }

    /// The change of each item. Only an item of a list of the type `map`, with all its keys, has an
    /// old value.
    pub(super) fn items(self) -> Vec<Option<Self>> {
        let Some(schema) = self.schema.child("items").filter(|_| self.is_keyed()) else {
            return Vec::new();
        };
        let keyed = |item| (self.schema.key_of(item), item);
        let earlier: HashMap<_, _> = tree::items(self.old).iter().rev().map(keyed).collect();
        let change = |(key, new): (Vec<&Value>, _)| {
            let old = earlier.get(&key).filter(|_| !key.contains(&&Value::Null))?;
            Some(Self { schema, new, old })
        };
        tree::items(self.new).iter().map(keyed).map(change).collect()
    }

    /// As in the server, a map counts as changed if it has a field that the schema does not name.
    pub(super) fn is_unchanged(self) -> bool {
        let is_same = |change: Option<Self>| change.is_some_and(Self::is_unchanged);
        match (self.new, self.old) {
            (Value::Object(new), Value::Object(old)) => {
                new.len() == old.len() && new.keys().all(|key| is_same(self.member(key)))
            }
            (Value::Array(new), Value::Array(old)) if self.is_keyed() => {
                new.len() == old.len() && self.items().into_iter().all(is_same)
            }
            (new, old) => new == old,
        }
    }

    fn is_keyed(self) -> bool {
        self.schema.text(LIST_TYPE) == "map"
    }
}
