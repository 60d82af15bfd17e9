//! The API server's estimate of an expression's cost, which decides whether it takes a CRD's rule.

use cel::common::ast::operators;

use super::{
    bounds::Bounds,
    call_cost::{self, Arguments, NEW_LIST},
    signatures::Pattern,
    tree::{Call, Form, Node, Selection, Variables},
    types::Type,
};
use crate::{Value, node::Fold};

const NEW_MAP: u64 = 30;
const NEW_STRUCT: u64 = 40;
const ONE: Bounds = Bounds::exactly(1);

/// Gives the length of the text, list or map at a path, if it is known.
///
/// A path is a variable's name, followed by names of fields and by `@items` or `@indices` for a
/// list and `@keys` or `@values` for a map. As in the API server, a path into a computed value
/// lacks the variable. It is never empty.
pub type Sizes<'s> = &'s dyn Fn(&[&str]) -> Option<Bounds>;

/// What is known of a node.
#[derive(Clone, Default)]
struct Estimate<'n> {
    cost: Bounds,
    size: Option<Bounds>,
    entries: Option<Entries>,
    path: Vec<&'n str>,
}

/// The sizes of what a list or a map holds.
#[derive(Clone, Copy)]
struct Entries {
    is_list: bool,
    keys: Bounds,
    values: Bounds,
}

struct Estimator<'n, 's> {
    sizes: Sizes<'s>,
    locals: Vec<(&'n str, Estimate<'n>)>,
}

pub(super) fn estimate(root: &Node<'_>, sizes: Sizes<'_>) -> Bounds {
    Estimator { sizes, locals: Vec::new() }.node(root).cost
}

impl<'n> Estimator<'n, '_> {
    fn node(&mut self, node: &'n Node<'n>) -> Estimate<'n> {
        let mut found = match &node.form {
            Form::Literal(value) => Estimate { size: Some(size_of(value)), ..Estimate::default() },
            Form::Name(name) => return self.name(name, &node.of),
            Form::Loop(fold, variables) => self.fold(*fold, *variables, &node.children),
            Form::OptMap(variable, is_flat) => {
                self.optional_map(variable, *is_flat, &node.children)
            }
            _ => {
                let children: Vec<_> = node.children.iter().map(|it| self.node(it)).collect();
                self.combine(node, children)
            }
        };
        found.size = found.size.or_else(|| self.size_at(&found.path, &node.of));
        found
    }

    fn size_at(&self, path: &[&str], of: &Type) -> Option<Bounds> {
        let given = if path.is_empty() { None } else { (self.sizes)(path) };
        given.or(is_scalar(of).then_some(ONE))
    }

    #[inline(never)]
    fn name(&self, name: &'n str, of: &Type) -> Estimate<'n> {
        let local = self.locals.iter().rfind(|local| local.0 == name).map(|it| it.1.clone());
        let found = local.unwrap_or_else(|| Estimate { path: vec![name], ..Estimate::default() });
        Estimate { cost: ONE, size: self.size_at(&found.path, of).or(found.size), ..found }
    }

    #[inline(never)]
    fn combine(&self, node: &'n Node<'n>, children: Vec<Estimate<'n>>) -> Estimate<'n> {
        let cost: Bounds = children.iter().map(|child| child.cost).sum();
        let sizes = |first, step| {
            let sizes = children.iter().skip(first).step_by(step).map(Estimate::size);
            sizes.reduce(Bounds::union).unwrap_or_default()
        };
        let collection = |base, length: usize, entries| Estimate {
            cost: cost + base,
            size: Some(Bounds::exactly(length as u64)),
            entries: Some(entries),
            path: Vec::new(),
        };
        match &node.form {
            Form::Call(call) => self.call(node, call, &children),
            Form::List => {
                let entries = Entries { is_list: true, keys: ONE, values: sizes(0, 1) };
                collection(NEW_LIST, children.len(), entries)
            }
            Form::Map => {
                let entries = Entries { is_list: false, keys: sizes(0, 2), values: sizes(1, 2) };
                collection(NEW_MAP, children.len() / 2, entries)
            }
            Form::Select(field, Selection::Plain) => {
                let is_counted = matches!(node.children[0].of, Type::Map(..) | Type::Struct(_));
                Estimate { cost: cost + u64::from(is_counted), ..children[0].part(field, None) }
            }
            Form::Select(_, Selection::Optional) => Estimate::costing(cost + 1),
            Form::Select(_, Selection::Test) => Estimate::costing(cost),
            _ => Estimate::costing(cost + NEW_STRUCT),
        }
    }

    fn call(&self, node: &Node<'_>, call: &Call<'_>, children: &[Estimate<'n>]) -> Estimate<'n> {
        let operands: Bounds = children.iter().map(|child| child.cost).sum();
        match (&*call.name, children) {
            ("dyn", [only]) => return Estimate { cost: operands + 1, path: Vec::new(), ..*only },
            (operators::LOGICAL_AND | operators::LOGICAL_OR, [first, ..]) => {
                return Estimate::costing(Bounds { min: first.cost.min, ..operands });
            }
            (operators::CONDITIONAL, [test, yes, no]) => {
                let (cost, size) =
                    (test.cost + yes.cost.union(no.cost), yes.size().union(no.size()));
                return Estimate {
                    size: Some(size),
                    entries: merge(yes, no),
                    ..Estimate::costing(cost)
                };
            }
            _ => {}
        }
        let item_size = || {
            let path = children.first().map(|list| &list.path[..]).filter(|it| !it.is_empty());
            let size = path.and_then(|path| (self.sizes)(&[path, &["@items"]].concat()));
            size.unwrap_or(Bounds::UNKNOWN)
        };
        let sizes: Vec<_> = children.iter().map(|child| child.size).collect();
        let arguments = Arguments { nodes: &node.children, sizes: &sizes, item_size: &item_size };
        let (mut found, mut own) = (Estimate::default(), None::<Bounds>);
        for (patterns, _) in &call.overloads {
            let (cost, size) =
                call_cost::estimate(&call.name, call.is_method, patterns, &arguments);
            own = Some(own.map_or(cost, |own| own.union(cost)));
            found.size = found.size.into_iter().chain(size).reduce(Bounds::union);
            match (&*call.name, patterns.first(), children) {
                (operators::INDEX, Some(from @ (Pattern::List(_) | Pattern::Map(..))), [of, _]) => {
                    let step = if matches!(from, Pattern::List(_)) { "@items" } else { "@values" };
                    found = of.part(step, of.entries.map(|it| it.values));
                }
                (operators::ADD, _, [left, right]) => found.entries = merge(left, right),
                _ => {}
            }
            found.size = found.size.or_else(|| self.size_at(&found.path, &node.of));
        }
        Estimate { cost: operands + own.unwrap_or_default(), ..found }
    }

    /// The constants are the costs of what the macro expands to: mostly reading its result so far.
    #[inline(never)]
    fn fold(&mut self, fold: Fold, names: Variables<'n>, nodes: &'n [Node<'n>]) -> Estimate<'n> {
        let [over, filter @ .., last] = nodes else { return Estimate::default() };
        let (range, outer) = (self.node(over), self.locals.len());
        let is_list = range.entries.map_or(matches!(over.of, Type::List(_)), |it| it.is_list);
        let [keys, values] = if is_list { ["@indices", "@items"] } else { ["@keys", "@values"] };
        let key = range.part(keys, range.entries.map(|it| it.keys));
        let value = range.part(values, range.entries.map(|it| it.values));
        match names {
            (first, Some(second)) => self.locals.extend([(first, key), (second, value)]),
            (only, None) => self.locals.push((only, if is_list { value } else { key })),
        }
        let filter = filter.first().map(|filter| self.node(filter).cost);
        let body = self.node(last);
        self.locals.truncate(outer);

        let unless_decided = Bounds::at_most(body.cost.max);
        let (fixed, step) = match fold {
            Fold::All => (1, unless_decided + 3),
            Fold::Exists => (1, unless_decided + 4),
            Fold::ExistsOne => (2, body.cost + Bounds { min: 1, max: 2 }),
            Fold::List | Fold::SortBy => (NEW_LIST + 1, body.cost + NEW_LIST + 2),
            Fold::Map => (NEW_MAP + 1, body.cost + 3),
            Fold::MapEntries => (NEW_MAP + 1, body.cost + 2),
        };
        let step = filter.map_or(step, |filter| filter + step.union(ONE));
        let cost = range.cost + range.size() * step + fixed;
        let (cost, size) = match fold {
            Fold::All | Fold::Exists | Fold::ExistsOne => (cost, Some(ONE)),
            Fold::List | Fold::Map | Fold::MapEntries => (cost, Some(range.size())),
            Fold::SortBy => {
                let by_text = matches!(last.of, Type::String | Type::Bytes | Type::Dyn);
                let (sorting, size) = call_cost::sorting(range.size(), by_text);
                (cost + sorting + NEW_LIST + 2, size)
            }
        };
        let items = Entries { is_list: true, keys: ONE, values: Bounds::at_most(body.size().max) };
        Estimate { cost, size, entries: (fold == Fold::List).then_some(items), path: Vec::new() }
    }

    /// The macro expands to a conditional that evaluates the optional again if it has a value.
    #[inline(never)]
    fn optional_map(
        &mut self,
        name: &'n str,
        is_flat: bool,
        nodes: &'n [Node<'n>],
    ) -> Estimate<'n> {
        let [optional, body] = nodes else { return Estimate::default() };
        let unwrapping = self.node(optional).cost + 1;
        self.locals.push((name, Estimate::default()));
        let present = unwrapping + self.node(body).cost + NEW_LIST + u64::from(!is_flat);
        self.locals.pop();
        Estimate::costing(unwrapping + present.union(ONE))
    }
}

impl<'n> Estimate<'n> {
    fn costing(cost: Bounds) -> Self {
        Self { cost, ..Self::default() }
    }

    fn size(&self) -> Bounds {
        self.size.unwrap_or(Bounds::UNKNOWN)
    }

    /// A field, an item or a key of this value.
    fn part(&self, step: &'n str, size: Option<Bounds>) -> Self {
        Self { size, path: [&self.path[..], &[step]].concat(), ..Self::default() }
    }
}

fn merge(a: &Estimate<'_>, b: &Estimate<'_>) -> Option<Entries> {
    let (a, b) = (a.entries?, b.entries?);
    Some(Entries { keys: a.keys.union(b.keys), values: a.values.union(b.values), ..a })
}

fn size_of(literal: &Value<'_>) -> Bounds {
    Bounds::exactly(match literal {
        Value::Str(text) => text.chars().count() as u64,
        Value::Bytes(bytes) => bytes.len() as u64,
        _ => 1,
    })
}

fn is_scalar(of: &Type) -> bool {
    match of {
        Type::Optional(value) => is_scalar(value),
        _ => of.is_number() || matches!(of, Type::Bool | Type::Duration | Type::Timestamp),
    }
}
