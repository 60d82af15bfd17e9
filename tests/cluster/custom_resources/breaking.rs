//! Changes one field of a valid object.

use fastrand::Rng;
use plimsoll_defaults::tree::{entries, items};
use serde_json::Value;

pub(super) struct Breaker {
    pub(super) random: Rng,
    /// What can replace a value.
    pub(super) values: Value,
    /// The entries that can be added to a map.
    pub(super) additions: Value,
}

impl Breaker {
    /// `object` with one change at a pointer that is not fixed, and that pointer.
    pub(super) fn change(
        &mut self,
        object: &Value,
        is_fixed: impl Fn(&str) -> bool,
    ) -> (Value, String) {
        let mut pointers = Vec::new();
        collect(object, String::new(), &mut pointers);
        pointers.retain(|pointer| !is_fixed(pointer));
        let (mut changed, pointer) = (object.clone(), self.random.choice(pointers).unwrap());
        let other = self.random.choice(items(&self.values)).unwrap().clone();
        match (self.random.u8(..6), changed.pointer_mut(&pointer).unwrap()) {
            (0, _) => remove(&mut changed, &pointer),
            (1..=4, Value::Object(map)) => {
                let (key, value) =
                    self.random.choice(Vec::from_iter(entries(&self.additions))).unwrap();
                map.insert(key.clone(), value.clone());
            }
            (1 | 2, Value::Array(list)) => list.extend(list.first().cloned()),
            (3, Value::Array(list)) => list.reverse(),
            (1 | 2, Value::String(text)) if !text.is_empty() && text.is_ascii() => {
                let at = self.random.usize(..text.len());
                let replacement =
                    self.random.choice(["", "0", "9", "f", "Z", "-", ".", " "]).unwrap();
                text.replace_range(at..=at, replacement);
            }
            (1 | 2, Value::Number(number)) if number.is_i64() => {
                *number = (number.as_i64().unwrap() + self.random.i64(-5..=5)).into();
            }
            (_, value) => *value = other,
        }
        (changed, pointer)
    }
}

fn collect(value: &Value, pointer: String, all: &mut Vec<String>) {
    for (key, value) in entries(value) {
        collect(value, format!("{pointer}/{}", key.replace('/', "~1")), all);
    }
    for (index, item) in items(value).iter().enumerate() {
        collect(item, format!("{pointer}/{index}"), all);
    }
    all.extend(Some(pointer).filter(|pointer| !pointer.is_empty()));
}

fn remove(object: &mut Value, pointer: &str) {
    let (parent, token) = pointer.rsplit_once('/').unwrap();
    match object.pointer_mut(parent).unwrap() {
        Value::Array(list) => drop(list.remove(token.parse().unwrap())),
        map => drop(map.as_object_mut().unwrap().remove(&token.replace("~1", "/"))),
    }
}
