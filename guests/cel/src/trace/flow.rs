//! Follows a value one step back through a recording, to the record that it was copied from.

use super::{
    places::{Path, Places},
    tracer::{Event, Tracer},
};
use crate::{
    Value,
    node::{Fold, Key, Loop, Node, Step},
    operators::Operator,
};

/// A record, and the keys of a part of its value.
pub(super) type Part<'a> = (usize, Path<'a>);

impl<'a> Tracer<'a, '_> {
    /// Where the part at `keys` of a record's value comes from, unless the record computes it.
    pub(super) fn source(&self, at: usize, keys: &[Value<'a>]) -> Option<Part<'a>> {
        let (first, last) = (self.children(at).next(), || self.children(at).last());
        let same = |record: usize| Some((record, keys.to_vec()));
        let rest = |record: usize| Some((record, keys.get(1..)?.to_vec()));
        match (self.node(at)?, keys.first()) {
            (Node::Local(index), _) => self.binding(at, *index, keys),
            (Node::Defined(variable, _), _) => {
                let definition = self.definitions().iter().find(|it| it.variable == *variable)?;
                same(self.root(&definition.traced)?)
            }
            (Node::Path(_, steps), _) => Some((first?, self.keys(at, steps, keys))),
            (Node::Conditional(_) | Node::Or(..) | Node::OptMap(..), _) => same(last()?),
            (Node::Binary(Operator::Add, ..), Some(Value::Int(index))) => {
                let Value::List(left) = self.value(first?)? else { return None };
                match index - left.len() as i64 {
                    ..0 => same(first?),
                    index => Some((last()?, [&[Value::Int(index)], &keys[1..]].concat())),
                }
            }
            (Node::Call(call), _) if matches!(call.name, "value" | "optional.of") => same(first?),
            (Node::Call(call), Some(Value::Int(index))) if call.name == "flatten" => {
                let depth = match self.value(last()?)? {
                    Value::Int(depth) => depth,
                    _ => 1,
                };
                let mut nested = Vec::new();
                unflatten(self.value(first?)?, depth, &mut index.clone(), &mut nested)
                    .then(|| (at + 1, [&nested, &keys[1..]].concat()))
            }
            (Node::List(items), Some(Value::Int(index))) => {
                let is_left_out = |record| self.value(record) == Some(Value::Optional(None));
                let all = self.children(at).zip(items);
                let mut kept =
                    all.filter(|(record, item)| !(item.optional && is_left_out(*record)));
                rest(kept.nth(usize::try_from(*index).ok()?)?.0)
            }
            (Node::Map(..), Some(key)) => {
                let entries =
                    self.children(at).step_by(2).zip(self.children(at).skip(1).step_by(2));
                rest(entries.filter(|(record, _)| self.value(*record) == Some(*key)).last()?.1)
            }
            (Node::Loop(each), Some(key)) => rest(self.body(each, self.producer(at, each, *key)?)?),
            _ => None,
        }
    }

    /// The iteration of a loop that gave the element `key` of its result.
    pub(super) fn producer(&self, at: usize, each: &Loop, key: Value<'a>) -> Option<usize> {
        let mut kept = self.iterations(at).filter(|it| self.body(each, *it).is_some());
        match (each.fold, key) {
            (Fold::List, Value::Int(index)) => kept.nth(usize::try_from(index).ok()?),
            (Fold::Map, _) => kept.find(|it| self.key(*it) == Some(key)),
            _ => None,
        }
    }

    pub(super) fn iterations(&self, at: usize) -> impl Iterator<Item = usize> {
        self.children(at).skip(1)
    }

    /// The record of an iteration's body, unless the filter left the element out.
    pub(super) fn body(&self, each: &Loop, iteration: usize) -> Option<usize> {
        self.children(iteration).nth(each.filter.is_some().into())
    }

    /// Whether an iteration ended in an error.
    pub(super) fn has_failed(&self, iteration: usize) -> bool {
        self.children(iteration).any(|child| self.value(child).is_none())
    }

    pub(super) fn key(&self, iteration: usize) -> Option<Value<'a>> {
        match self.records[iteration].event {
            Event::Iteration(key) => Some(key),
            Event::Node(_) => None,
        }
    }

    /// Where an iteration's element is in the object.
    pub(super) fn element(&self, iteration: usize, places: &Places<'a>) -> Option<Path<'a>> {
        let range = self.value(self.records[iteration].parent? + 1)?;
        places.find(range, &[self.key(iteration)?])
    }

    /// The keys that a selection has used, and then `more`, unless it has stopped early.
    fn keys(&self, at: usize, steps: &[Step], more: &[Value<'a>]) -> Path<'a> {
        let mut computed = self.children(at).skip(1);
        let key = |step: &Step| match step.key {
            Key::Field(name) => Some(Value::Str(name)),
            Key::Computed(_) => self.value(computed.next()?),
        };
        let mut keys: Path<'a> = steps.iter().map_while(key).collect();
        if keys.len() == steps.len() {
            keys.extend(more);
        }
        keys
    }

    /// What the macro variable `index` is bound to, where `at` reads it.
    fn binding(&self, mut at: usize, index: usize, keys: &[Value<'a>]) -> Option<Part<'a>> {
        // From the innermost variable outwards: the range or optional, and the key in a range.
        let mut bound = Vec::new();
        while let Some(parent) = self.records[at].parent {
            match (self.node(parent), self.key(at)) {
                (Some(Node::Defined(..)), _) => break,
                (Some(Node::OptMap(..)), _) if at != parent + 1 => {
                    bound.push(Some((parent + 1, None)))
                }
                (Some(Node::Loop(each)), key @ Some(_)) => {
                    bound.push(Some((parent + 1, key)));
                    // The position in a list is no part of any value.
                    let is_map = matches!(self.value(parent + 1), Some(Value::Map(_)));
                    bound.extend(each.pairs.then_some(is_map.then_some((parent + 1, key))));
                }
                _ => {}
            }
            at = parent;
        }
        let (record, key) = (*bound.iter().rev().nth(index)?)?;
        Some((record, key.iter().chain(keys).copied().collect()))
    }
}

/// Finds the indexes in the nested `list` of the element that flattening puts at `position`.
fn unflatten<'a>(list: Value<'a>, depth: i64, position: &mut i64, path: &mut Path<'a>) -> bool {
    let Value::List(items) = list else { return false };
    for (index, item) in (0..).zip(items) {
        path.push(Value::Int(index));
        let is_found = match item {
            Value::List(_) if depth > 0 => unflatten(*item, depth - 1, position, path),
            _ => std::mem::replace(position, position.saturating_sub(1)) == 0,
        };
        if is_found {
            return true;
        }
        path.pop();
    }
    false
}
