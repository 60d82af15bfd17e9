//! `==` and `+` in rules, where lists of the types `set` and `map` have no order.

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
};

use plimsoll_cel::{Arena, Outcome, Value};

use super::programs;

/// How many values the operators may compare or copy for one object. The cost that is counted here
/// does not grow with their operands, so it alone would not bound the work.
const MAX_STEPS: usize = 10_000_000;
/// How many bytes of text count as one step.
const BYTES_PER_STEP: usize = 16;

/// The operators of one node's rules.
pub(super) struct Operators<'a> {
    /// A CEL list cannot carry its type, so an unordered one is known by its address in the arena.
    unordered: RefCell<HashMap<*const Value<'a>, Keys<'a>>>,
    steps: Cell<usize>,
}

/// The fields that identify an item; none for a set.
type Keys<'a> = &'a [&'a str];

impl<'a> Operators<'a> {
    /// Operators for an object whose other nodes have taken `steps`.
    pub(super) fn after(steps: usize) -> Self {
        Self { unordered: RefCell::default(), steps: steps.into() }
    }

    pub(super) fn steps(&self) -> usize {
        self.steps.get()
    }

    pub(super) fn is_exhausted(&self) -> bool {
        self.steps() > MAX_STEPS
    }

    fn count(&self, operand: Value<'_>) {
        let size = match operand {
            Value::List(items) => items.len(),
            Value::Str(text) => text.len() / BYTES_PER_STEP,
            Value::Bytes(bytes) => bytes.len() / BYTES_PER_STEP,
            _ => 0,
        };
        self.steps.update(|steps| steps + 1 + size);
    }

    pub(super) fn mark_unordered(&self, list: Value<'a>, keys: Keys<'a>) {
        if let Value::List(items @ [_, ..]) = list {
            self.unordered.borrow_mut().insert(items.as_ptr(), keys);
        }
    }

    fn keys_of(&self, items: &[Value<'a>]) -> Option<Keys<'a>> {
        self.unordered.borrow().get(&items.as_ptr()).copied().filter(|_| !items.is_empty())
    }

    /// As in the server, the left side decides whether order matters.
    pub(super) fn equal(&self, arena: &'a Arena, left: Value<'a>, right: Value<'a>) -> bool {
        self.count(left);
        let equal = |left, right| self.equal(arena, left, right);
        match (left, right) {
            (Value::List(left), Value::List(right)) if left.len() == right.len() => {
                let Some(keys) = self.keys_of(left) else {
                    return left.iter().zip(right).all(|(left, right)| equal(*left, *right));
                };
                let places = places(left, keys);
                right.iter().all(|item| {
                    places.get(&identity(item, keys)).is_some_and(|at| equal(left[*at], *item))
                })
            }
            (Value::Map(left), Value::Map(right)) if left.len() == right.len() => {
                let mut entries = left.sorted(arena).iter();
                entries.all(|(key, left)| right.get(key).is_some_and(|right| equal(*left, right)))
            }
            (Value::Optional(Some(left)), Value::Optional(Some(right))) => equal(*left, *right),
            _ => left == right,
        }
    }

    /// An item of the right side replaces the one with the same identity, or else is appended.
    pub(super) fn add(&self, arena: &'a Arena, left: Value<'a>, right: Value<'a>) -> Outcome<'a> {
        self.count(left);
        self.count(right);
        if let (Value::List(left), Value::List(right)) = (left, right)
            && let Some(keys) = self.keys_of(left)
        {
            let (mut items, mut places) = (left.to_vec(), places(left, keys));
            for item in right {
                let place = *places.entry(identity(item, keys)).or_insert(items.len());
                match items.get_mut(place) {
                    Some(earlier) => *earlier = *item,
                    None => items.push(*item),
                }
            }
            let sum = Value::list(arena, items);
            self.mark_unordered(sum, keys);
            return Ok(sum);
        }
        programs::combine(arena, "self + oldSelf", [left, right])
    }
}

fn places(items: &[Value<'_>], keys: Keys<'_>) -> HashMap<String, usize> {
    items.iter().map(|item| identity(item, keys)).zip(0..).collect()
}

fn identity(item: &Value<'_>, keys: Keys<'_>) -> String {
    match keys {
        [] => format!("{item:?}"),
        _ => keys.iter().map(|key| format!("{:?}", item.field(key))).collect(),
    }
}
