//! The least that an evaluation costs in the API server, whatever the input.
//!
//! The minimum of the API server's own estimate is no such bound: it counts every item of an
//! `exists` that may stop at the first, and leaves out the body of an `all` that must see each.

use std::collections::BTreeMap;

use cel::common::ast::operators;

use super::{
    call_cost::AUTHORIZATION,
    tree::{Form, Node, Selection},
};
use crate::{Value, node::Fold};

/// The cost of a result that the expression cannot have.
const NEVER: u64 = u64::MAX;
/// Each round of `all` or `exists` reads its result so far twice, and tests it once.
const PER_ROUND: u64 = 3;

#[derive(Clone, Copy, Default)]
pub(super) struct LeastCost {
    if_true: u64,
    if_false: u64,
    /// The fewest items that the result has, if it is a list.
    pub(super) items: u64,
}

/// The fewest items of each of a policy's variables.
pub(super) type Lengths<'a> = BTreeMap<&'a str, u64>;

impl LeastCost {
    /// The least cost of any result.
    pub(super) fn any(self) -> u64 {
        self.if_true.min(self.if_false)
    }

    /// The least cost of the result `true`, or of `false` if that is the only one.
    pub(super) fn to_pass(self) -> u64 {
        if self.if_true == NEVER { self.if_false } else { self.if_true }
    }

    fn flat(cost: u64, items: u64) -> Self {
        Self { if_true: cost, if_false: cost, items }
    }

    /// Swaps the costs of the two results if `swap` is set.
    fn negated(self, swap: bool) -> Self {
        if swap { Self { if_true: self.if_false, if_false: self.if_true, ..self } } else { self }
    }
}

pub(super) fn least_cost(node: &Node<'_>, lengths: &Lengths<'_>) -> LeastCost {
    let parts: Vec<_> = node.children.iter().map(|child| least_cost(child, lengths)).collect();
    combine(node, &parts, lengths)
}

#[inline(never)]
fn combine(node: &Node<'_>, parts: &[LeastCost], lengths: &Lengths<'_>) -> LeastCost {
    let all = parts.iter().fold(0, |sum, part| add(sum, part.any()));
    match (&node.form, parts) {
        (Form::Literal(Value::Bool(value)), _) => {
            LeastCost { if_true: 0, if_false: NEVER, items: 0 }.negated(!value)
        }
        (Form::Name(_), _) => LeastCost::flat(1, 0),
        (Form::Select(field, Selection::Plain), _) => {
            let is_variable = matches!(&node.children[0].form, Form::Name(it) if it == "variables");
            LeastCost::flat(all, lengths.get(field).filter(|_| is_variable).map_or(0, |it| *it))
        }
        (Form::List, _) => {
            LeastCost::flat(all, node.children.iter().filter(|it| !it.is_optional).count() as u64)
        }
        (Form::Call(call), _) => self::call(&call.name, node, parts, all),
        (Form::Loop(fold, _), [range, filter @ .., body]) => {
            self::fold(*fold, *range, filter.first(), *body)
        }
        (Form::OptMap(..), [optional, _]) => LeastCost::flat(optional.any(), 0),
        _ => LeastCost::flat(all, 0),
    }
}

fn call(name: &str, node: &Node<'_>, parts: &[LeastCost], all: u64) -> LeastCost {
    match (name, parts) {
        (operators::LOGICAL_NOT, [operand]) => operand.negated(true),
        (operators::LOGICAL_AND | operators::LOGICAL_OR, _) => {
            // `a || b` is `!(!a && !b)`. An operand that fails does not decide the result.
            let is_or = name == operators::LOGICAL_OR;
            let (mut whole, mut before) = (LeastCost { if_true: 0, if_false: NEVER, items: 0 }, 0);
            for part in parts.iter().map(|part| part.negated(is_or)) {
                whole.if_false = whole.if_false.min(add(before, part.if_false));
                (whole.if_true, before) =
                    (add(whole.if_true, part.if_true), add(before, part.any()));
            }
            whole.negated(is_or)
        }
        (operators::CONDITIONAL, [test, yes, no]) => LeastCost {
            if_true: add(test.if_true, yes.if_true).min(add(test.if_false, no.if_true)),
            if_false: add(test.if_true, yes.if_false).min(add(test.if_false, no.if_false)),
            items: yes.items.min(no.items),
        },
        ("or" | "orValue", [first, _]) => LeastCost::flat(first.any(), 0),
        (operators::ADD, [left, right]) => LeastCost::flat(all, add(left.items, right.items)),
        ("check", _) => LeastCost::flat(add(all, AUTHORIZATION), 0),
        ("lists.range", _) => {
            let items = node.children.first().and_then(Node::count).unwrap_or(0);
            LeastCost::flat(add(all, items), items)
        }
        // Other calls may cost nothing, for a constant or an empty argument.
        _ if name.starts_with('_') && node.children.iter().all(|it| it.of.is_number()) => {
            LeastCost::flat(add(all, 1), 0)
        }
        _ => LeastCost::flat(all, 0),
    }
}

fn fold(fold: Fold, range: LeastCost, filter: Option<&LeastCost>, body: LeastCost) -> LeastCost {
    let rounds = |each: u64| match each {
        _ if range.items == 0 => range.any(),
        NEVER => NEVER,
        _ => add(range.any(), each.saturating_mul(range.items).min(NEVER - 1)),
    };
    match (fold, filter) {
        (Fold::All | Fold::Exists, _) => {
            let body = body.negated(fold == Fold::Exists);
            let (if_true, if_false) =
                (rounds(add(body.if_true, PER_ROUND)), add(range.any(), body.if_false));
            LeastCost { if_true, if_false, items: 0 }.negated(fold == Fold::Exists)
        }
        (_, Some(filter)) => {
            LeastCost::flat(rounds(filter.if_false.min(add(filter.if_true, add(body.any(), 2)))), 0)
        }
        // Each round reads the list so far, makes a list of one item, and joins the two.
        (Fold::List, None) => LeastCost::flat(rounds(add(body.any(), 2)), range.items),
        _ => LeastCost::flat(rounds(body.any()), 0),
    }
}

/// A sum that is [`NEVER`] only if a term is.
fn add(a: u64, b: u64) -> u64 {
    if a == NEVER || b == NEVER { NEVER } else { a.saturating_add(b).min(NEVER - 1) }
}
