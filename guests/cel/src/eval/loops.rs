//! The macros that bind variables.

use bumpalo::collections::Vec as ArenaVec;

use super::Scope;
use crate::{
    Arena, Error, Map, Outcome, Value, library,
    node::{Fold, Loop, Node},
    trace::{Observer, cost},
};

impl<'a> Scope<'a, '_> {
    #[inline(never)]
    pub(super) fn opt_map<'p>(
        &mut self,
        [target, body]: &'p [Node; 2],
        flat: bool,
        observer: &mut impl Observer<'a, 'p>,
    ) -> Outcome<'a> {
        let before = observer.tracer().map_or(0, |tracer| tracer.cost());
        let Value::Optional(target) = self.node(target, observer)? else {
            return Err(Error::NO_OVERLOAD);
        };
        if let Some(tracer) = observer.tracer() {
            let once = tracer.cost().saturating_sub(before);
            tracer.charge(|| cost::opt_map(once, target.is_some(), flat));
        }
        let Some(value) = target else { return Ok(Value::Optional(None)) };
        self.locals.push(*value);
        let outcome = self.node(body, observer);
        self.locals.pop();
        outcome.map(|value| if flat { value } else { Value::optional(self.arena, Some(value)) })
    }

    #[inline(never)]
    pub(super) fn comprehension<'p>(
        &mut self,
        each: &'p Loop,
        observer: &mut impl Observer<'a, 'p>,
    ) -> Outcome<'a> {
        let range = match self.operand(&each.range, observer)? {
            Value::List(items) => Range::List(items),
            Value::Map(map) if each.fold != Fold::SortBy => Range::Map(map.sorted(self.arena)),
            other => return Err(not_iterable(self.arena, other)),
        };
        let first = self.locals.len();
        self.locals.resize(first + 1 + usize::from(each.pairs), Value::Null);
        let outcome = match each.fold {
            Fold::All | Fold::Exists => self.all_or_exists(each, range, first, observer),
            _ => self.collect_results(each, range, first, observer),
        };
        self.locals.truncate(first);
        outcome
    }

    /// Binds the loop's variables to element `index`, and returns its index or key.
    #[inline(always)]
    fn bind(
        &mut self,
        each: &Loop,
        range: Range<'a>,
        first: usize,
        index: usize,
    ) -> Option<Value<'a>> {
        let (key, value) = match range {
            Range::List(items) => (Value::Int(index as i64), *items.get(index)?),
            Range::Map(entries) => *entries.get(index)?,
        };
        if each.pairs {
            self.locals[first + 1] = value;
        }
        self.locals[first] = if each.pairs || matches!(range, Range::Map(_)) { key } else { value };
        Some(key)
    }

    fn all_or_exists<'p>(
        &mut self,
        each: &'p Loop,
        range: Range<'a>,
        first: usize,
        observer: &mut impl Observer<'a, 'p>,
    ) -> Outcome<'a> {
        let short_circuit = each.fold == Fold::Exists;
        let (mut failure, mut index) = (None, 0);
        while let Some(key) = self.bind(each, range, first, index) {
            index += 1;
            observer.enter_iteration(key);
            let holds = self.test(&each.body, observer);
            observer.leave_iteration(
                || range.element(index - 1),
                || cost::iteration(each, Some(Value::Null)),
            );
            match holds {
                Ok(value) if value == short_circuit => {
                    observer.charge(|| if index < range.len() { cost::condition(each) } else { 0 });
                    return Ok(Value::Bool(short_circuit));
                }
                Ok(_) => {}
                Err(error) => failure = failure.or(Some(error)),
            }
        }
        failure.map_or(Ok(Value::Bool(!short_circuit)), Err)
    }

    #[inline(never)]
    fn collect_results<'p>(
        &mut self,
        each: &'p Loop,
        range: Range<'a>,
        first: usize,
        observer: &mut impl Observer<'a, 'p>,
    ) -> Outcome<'a> {
        let mut items = ArenaVec::new_in(self.arena);
        let mut entries = ArenaVec::new_in(self.arena);
        let (mut matches, mut index, mut failure) = (0, 0, None);
        while let Some(key) = self.bind(each, range, first, index) {
            index += 1;
            observer.enter_iteration(key);
            let value = match each.filter.as_ref().map_or(Ok(true), |it| self.test(it, observer)) {
                Ok(true) => self.operand(&each.body, observer),
                Ok(false) => {
                    observer.leave_iteration(
                        || range.element(index - 1),
                        || cost::iteration(each, None),
                    );
                    continue;
                }
                Err(error) => Err(error),
            };
            observer
                .leave_iteration(|| range.element(index - 1), || cost::iteration(each, value.ok()));
            match (each.fold, value) {
                // Continue, so that the host learns of all the loop's missing facts in one round.
                (_, Err(error)) => failure = failure.or(Some(error)),
                (Fold::ExistsOne, Ok(Value::Bool(holds))) => matches += usize::from(holds),
                (Fold::List, Ok(value)) => items.push(value),
                (Fold::Map, Ok(value)) => entries.push((key, value)),
                (Fold::MapEntries, Ok(Value::Map(map))) => {
                    entries.extend_from_slice(map.sorted(self.arena))
                }
                (Fold::SortBy, Ok(key)) => entries.push((key, self.locals[first])),
                _ => return Err(failure.unwrap_or(Error::NO_OVERLOAD)),
            }
        }
        if let Some(error) = failure {
            return Err(error);
        }
        let entries = entries.into_bump_slice_mut();
        match each.fold {
            Fold::ExistsOne => Ok(Value::Bool(matches == 1)),
            Fold::List => Ok(Value::List(items.into_bump_slice())),
            Fold::SortBy => {
                observer.charge(|| cost::sorting(entries.len(), entries.first().map(|it| it.0)));
                library::sort_by_keys(self.arena, entries)
            }
            _ => match (entries.len(), Map::from_slice(entries)) {
                (count, map) if count == map.len() => Ok(Value::Map(map)),
                _ => Err(Error("insert failed: key already exists")),
            },
        }
    }
}

#[derive(Clone, Copy)]
enum Range<'a> {
    List(&'a [Value<'a>]),
    Map(&'a [(Value<'a>, Value<'a>)]),
}

impl<'a> Range<'a> {
    fn element(self, index: usize) -> Value<'a> {
        match self {
            Self::List(items) => items[index],
            Self::Map(entries) => entries[index].1,
        }
    }

    fn len(self) -> usize {
        match self {
            Self::List(items) => items.len(),
            Self::Map(entries) => entries.len(),
        }
    }
}

#[cold]
fn not_iterable<'a>(arena: &'a Arena, value: Value<'a>) -> Error<'a> {
    let go_type = match value {
        Value::Null => "types.Null",
        Value::Bool(_) => "types.Bool",
        Value::Int(_) => "types.Int",
        Value::Double(_) => "types.Double",
        Value::Str(_) => "types.String",
        Value::Optional(_) => "*types.Optional",
        other => other.type_name(),
    };
    Error::format(arena, format_args!("got '{go_type}', expected iterable type"))
}
