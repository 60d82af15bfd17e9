//! How much of a node's type the API server knows.
//!
//! `+`, `<` and `in` cost 1 on `dyn` operands, and cost by size once the overload is known. The
//! levels of a type are counted: `dyn` has 0, `list(dyn)` has 1, and `string` has all.

use super::Compiler;
use crate::{
    node::{Fold, Node},
    operators::Operator,
};

const ALL: u8 = u8::MAX;

impl Compiler<'_> {
    /// Whether the API server finds exactly one overload for `left operator right`.
    pub(super) fn has_known_overload(&self, operator: Operator, [left, right]: &[Node; 2]) -> bool {
        match operator {
            Operator::Equal | Operator::NotEqual => true,
            Operator::In => self.typed(right) > 0,
            _ => self.typed(right) > 0 || self.typed(left) > 0,
        }
    }

    pub(super) fn typed(&self, node: &Node) -> u8 {
        let least = |nodes: &mut dyn Iterator<Item = &Node>| {
            nodes.map(|node| self.typed(node)).min().unwrap_or(ALL).saturating_add(1)
        };
        match node {
            Node::Local(index) => self.typed_locals.get(*index).copied().unwrap_or(0),
            Node::Variable(variable) if self.typed_variables.contains(variable) => ALL,
            Node::Variable(_) | Node::OptMap(..) => 0,
            Node::Defined(_, program) => program.typed,
            Node::Path(root, steps) => {
                self.typed(root).saturating_sub(u8::try_from(steps.len()).unwrap_or(ALL))
            }
            Node::Conditional(parts) => self.typed(&parts[1]).min(self.typed(&parts[2])),
            Node::Or(operands, _) => self.typed(&operands[0]),
            Node::Binary(operator, ..) if operator.returns_bool() => ALL,
            Node::Binary(.., false) => 0,
            Node::Binary(_, operands, true) => match operands.each_ref().map(|it| self.typed(it)) {
                // A string stays a string, but a list's elements become `dyn`.
                [0, _] | [_, 0] => 1,
                [left, right] => left.min(right),
            },
            Node::Call(call) => match (call.name, call.arguments.first()) {
                ("value" | "optional.of", Some(operand)) => self.typed(operand),
                ("first" | "last" | "min" | "max" | "sum", Some(list)) => {
                    self.typed(list).saturating_sub(1)
                }
                ("distinct" | "flatten" | "reverse" | "slice" | "sort", Some(list)) => {
                    self.typed(list).saturating_sub(u8::from(call.name == "flatten")).max(1)
                }
                _ => ALL,
            },
            Node::List(items) => least(&mut items.iter().map(|item| &item.value)),
            Node::Map(_, entries) => least(&mut entries.iter().map(|(_, item)| &item.value)),
            Node::Loop(each) => match each.fold {
                Fold::All | Fold::Exists | Fold::ExistsOne => ALL,
                Fold::List | Fold::Map => each.typed.saturating_add(1),
                Fold::MapEntries => each.typed,
                Fold::SortBy => self.typed(&each.range).max(1),
            },
            Node::Constant(_) | Node::Folded(_) => ALL,
            Node::Has(..) | Node::Not(_) | Node::Logic(..) | Node::Search(..) => ALL,
        }
    }
}
