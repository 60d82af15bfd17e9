//! Finds the field of an object that decided a recorded outcome.
//!
//! The search goes back from the result, through the operands that decided it, to reads of the
//! object. Where several fields share the blame, the answer is their nearest common ancestor.

use super::{
    causes::Causes,
    places::{Path, Places},
    tracer::{Traced, Tracer},
};
use crate::{
    Value,
    eval::index,
    node::{Fold, Loop, Node},
    operators::Operator,
};

/// A search that visits more records, or goes deeper, has no answer.
const MAX_VISITS: usize = 20_000;
const MAX_DEPTH: usize = 200;

impl<'a> Tracer<'a, '_> {
    /// The field that gave `traced` its outcome. For a missing field, it is the nearest ancestor
    /// that exists. The path is empty if the expression does not reveal a field.
    pub fn deciding_field(&self, traced: &Traced<'a>, places: &Places<'a>) -> Path<'a> {
        let mut search = FieldSearch { tracer: self, places, visits: 0, depth: 0 };
        let mut path =
            self.root(traced).map(|at| search.value(at, &[]).common()).unwrap_or_default();
        path.truncate(if search.visits > MAX_VISITS { 0 } else { places.existing(&path) });
        path
    }
}

struct FieldSearch<'t, 'a, 'p> {
    tracer: &'t Tracer<'a, 'p>,
    places: &'t Places<'a>,
    visits: usize,
    depth: usize,
}

impl<'a> FieldSearch<'_, 'a, '_> {
    fn visit(&mut self, search: impl FnOnce(&mut Self) -> Option<Causes<'a>>) -> Causes<'a> {
        self.visits += if self.depth < MAX_DEPTH { 1 } else { MAX_VISITS };
        if self.visits > MAX_VISITS {
            self.visits = MAX_VISITS + 1;
            return Causes::default();
        }
        self.depth += 1;
        let causes = search(self);
        self.depth -= 1;
        causes.unwrap_or_default()
    }

    fn in_object(&self, at: usize, keys: &[Value<'a>]) -> Option<Path<'a>> {
        self.places.find(self.tracer.value(at)?, keys)
    }

    /// Why the part at `keys` of a record has its value, or why the record is an error.
    fn value(&mut self, at: usize, keys: &[Value<'a>]) -> Causes<'a> {
        self.visit(|search| {
            if let Some(path) = search.in_object(at, keys) {
                return Some(Causes::field(path));
            }
            // A complaint names the container, but is about the test that put it in its list.
            let reason = match search.is_message(at, keys) {
                true => search.membership(at, keys),
                false => Causes::default(),
            };
            if reason.is_empty() { search.computed(at, keys) } else { Some(reason) }
        })
    }

    fn is_message(&self, at: usize, keys: &[Value<'a>]) -> bool {
        let part = |value: Value<'a>, key: &Value<'a>| index(value.unwrapped(), *key).ok()?;
        let found = self.tracer.value(at).and_then(|value| keys.iter().try_fold(value, part));
        !keys.is_empty() && matches!(found, Some(Value::Str(text)) if text.contains(' '))
    }

    /// [`Self::value`], for a value that is not itself a string, list or map of the object.
    fn computed(&mut self, at: usize, keys: &[Value<'a>]) -> Option<Causes<'a>> {
        let tracer = self.tracer;
        let (node, outcome) = (tracer.node(at)?, tracer.value(at));
        let failed = || tracer.children(at).find(|child| tracer.value(*child).is_none());
        if let Some(failed) = outcome.is_none().then(failed).flatten() {
            return Some(self.value(failed, &[]));
        }
        let copied = tracer.source(at, keys).map(|(from, keys)| (from, self.value(from, &keys)));
        Some(match (node, copied) {
            (Node::Conditional(_), Some((branch, causes))) if self.is_literal(branch) => {
                causes.or_else(|| self.value(at + 1, &[]))
            }
            (Node::Or(..), Some((from, causes))) if from != at + 1 => {
                self.value(at + 1, keys).and(causes)
            }
            // A field can be the key of a lookup in parameters or in a literal.
            (Node::Path(..), Some((_, causes))) => {
                causes.or_else(|| self.all(tracer.children(at).skip(1)))
            }
            (_, Some((_, causes))) => causes,
            (Node::Has(_, field), _) => self.value(at + 1, &[Value::Str(field)]).presence(),
            (Node::Logic(short_circuit, _), _) if outcome == Some(Value::Bool(*short_circuit)) => {
                self.value(tracer.children(at).last()?, &[])
            }
            (Node::Logic(..), _) => (tracer.children(at).map(|it| self.value(it, &[])))
                .fold(Causes::default(), Causes::and_operand),
            (Node::Binary(operator, ..), _) => {
                self.binary(*operator, at + 1, tracer.children(at).last()?)?
            }
            (Node::Call(call), _) if call.name == "hasValue" => self.value(at + 1, &[]).presence(),
            (Node::Loop(each), _) => self.comprehension(at, each)?,
            _ => self.all(tracer.children(at)),
        })
    }

    fn is_literal(&self, at: usize) -> bool {
        matches!(self.tracer.node(at), Some(Node::Constant(_) | Node::List(_) | Node::Map(..)))
    }

    fn all(&mut self, records: impl Iterator<Item = usize>) -> Causes<'a> {
        records.map(|at| self.value(at, &[])).fold(Causes::default(), Causes::and)
    }

    fn binary(&mut self, operator: Operator, left: usize, right: usize) -> Option<Causes<'a>> {
        let (a, b) = (self.tracer.value(left)?, self.tracer.value(right)?);
        let list = self.tested_for_elements(operator, left, b);
        if let Some(list) = list.or_else(|| self.tested_for_elements(Operator::Equal, right, a)) {
            let first = [Value::Int(0)];
            let is_made = matches!(self.tracer.value(list), Some(Value::List([_, ..])))
                && self.in_object(list, &[]).is_none();
            return Some(match is_made {
                true => self.membership(list, &first).or_else(|| self.value(list, &first)),
                false => self.value(list, &[]).presence(),
            });
        }
        let other = match (operator, b) {
            (Operator::In, Value::Map(_)) => self.value(right, &[a]).presence(),
            (Operator::In, Value::List(items)) => {
                let position = items.iter().position(|item| *item == a);
                self.value(right, position.map(|at| Value::Int(at as i64)).as_slice())
            }
            _ => self.value(right, &[]),
        };
        let causes = self.value(left, &[]).and(other);
        Some(if a == Value::Null || b == Value::Null { causes.presence() } else { causes })
    }

    /// The record of `list`, if `at operator other` is such a test as `size(list) == 0`.
    fn tested_for_elements(
        &self,
        operator: Operator,
        at: usize,
        other: Value<'a>,
    ) -> Option<usize> {
        use Operator::{Equal, GreaterOrEqual, Less, NotEqual};
        let is_size = matches!(self.tracer.node(at)?, Node::Call(call) if call.name == "size");
        match (operator, other) {
            (Less | GreaterOrEqual, Value::Int(1)) | (_, Value::Int(0)) if is_size => Some(at + 1),
            (Equal | NotEqual, Value::List([])) => {
                matches!(self.tracer.value(at)?, Value::List([_, ..])).then_some(at)
            }
            _ => None,
        }
    }

    fn comprehension(&mut self, at: usize, each: &Loop) -> Option<Causes<'a>> {
        let tracer = self.tracer;
        let Some(outcome) = tracer.value(at) else {
            let failed = tracer.iterations(at).find(|it| tracer.has_failed(*it))?;
            return Some(self.iteration(failed, tracer.children(failed).last()?));
        };
        let counts = |body: &usize| match each.fold {
            Fold::All => tracer.value(*body) == Some(Value::Bool(false)),
            Fold::Exists | Fold::ExistsOne => tracer.value(*body) == Some(Value::Bool(true)),
            _ => true,
        };
        let body = |iteration| Some((iteration, tracer.body(each, iteration).filter(counts)?));
        let mut counted = tracer.iterations(at).filter_map(body).peekable();
        if counted.peek().is_none() {
            return Some(self.exhausted(at));
        }
        let causes = counted.map(|(iteration, body)| match outcome {
            Value::Bool(_) => self.iteration(iteration, body),
            _ => self.value(body, &[]),
        });
        Some(causes.fold(Causes::default(), Causes::and))
    }

    /// Why `test`, the filter or the body of an iteration, singled out the element.
    fn iteration(&mut self, iteration: usize, test: usize) -> Causes<'a> {
        let causes = self.value(test, &[]);
        match self.tracer.element(iteration, self.places) {
            Some(element) => causes.within(element),
            None => causes,
        }
    }

    /// Why a loop found no element. That is the fault of the list, if it is the object's.
    fn exhausted(&mut self, at: usize) -> Causes<'a> {
        let (tracer, range) = (self.tracer, at + 1);
        let Some(first) = tracer.iterations(at).next() else { return self.value(range, &[]) };
        let container = |iteration| {
            let mut path = tracer.element(iteration, self.places)?;
            path.pop();
            Some(Causes::field(path))
        };
        let lists = match self.is_literal(range) {
            true => Causes::default(),
            false => {
                tracer.iterations(at).filter_map(container).fold(Causes::default(), Causes::and)
            }
        };
        match lists.is_empty() {
            true => self.all(tracer.iterations(at).flat_map(|it| tracer.children(it))),
            false => self.all(tracer.children(first)).outside(&lists).and(lists),
        }
    }

    /// Why the element at `keys` of a record's value is in its list, if a test put it there.
    fn membership(&mut self, at: usize, keys: &[Value<'a>]) -> Causes<'a> {
        self.visit(|search| {
            let (tracer, (_, list)) = (search.tracer, keys.split_last()?);
            if search.in_object(at, list).is_some() {
                return None;
            }
            let (from, inner) = tracer.source(at, keys)?;
            let causes = search.membership(from, &inner);
            Some(match tracer.node(at)? {
                _ if !causes.is_empty() => causes,
                Node::Conditional(_) if search.is_literal(from) => search.value(at + 1, &[]),
                Node::Loop(each) => {
                    let iteration = tracer.producer(at, each, keys[0])?;
                    match each.filter {
                        Some(_) => search.iteration(iteration, iteration + 1),
                        None => search.membership(at + 1, &[tracer.key(iteration)?]),
                    }
                }
                _ => causes,
            })
        })
    }
}
