//! The types of field selections, and advice for a field that does not exist.

use std::collections::VecDeque;

use cel::IdedExpr;

use super::{
    checker::Checker,
    parsed::Place,
    tree::{Form, Node, Selection},
    types::{Struct, Type},
};
use crate::did_you_mean;

/// A suggestion compares every name, and a caller's struct may have any number of fields.
const MAX_CANDIDATES: usize = 200;
/// How many structs are searched for a field that was selected at the wrong level.
const MAX_SEARCHED: usize = 30;

impl<'t> Checker<'_, 't> {
    #[inline(never)]
    pub(super) fn select(
        &mut self,
        id: u64,
        operand: &'t IdedExpr,
        field: &'t str,
        selection: Selection,
    ) -> Node<'t> {
        let operand = self.node(operand);
        let of = self.selected(&operand, field, selection);
        Node::new(id, of, Form::Select(field, selection), vec![operand])
    }

    #[inline(never)]
    pub(super) fn selected(&mut self, operand: &Node<'_>, field: &str, how: Selection) -> Type {
        let (whole, at) = (self.types.resolve(&operand.of), Place::Field(operand.id, field));
        let (from, is_optional) = match &whole {
            Type::Optional(value) => (&**value, true),
            other => (other, how == Selection::Optional),
        };
        let of = match from {
            Type::Map(_, value) => Type::clone(value),
            Type::Struct(of) => self.field(of, field, at),
            Type::Null if self.is_lenient() => Type::Null,
            Type::Dyn | Type::Unknown | Type::Parameter(_) => {
                self.types.fit([(&Type::Dyn, from)]);
                Type::Dyn
            }
            _ => {
                let help = matches!(from, Type::List(_))
                    .then(|| "select it from the items, with `.all(...)` or an index".into());
                self.error(at, format!("`{from}` has no field `{field}`"), help)
            }
        };
        match how {
            Selection::Test => Type::Bool,
            _ if is_optional => Type::optional(of),
            _ => of,
        }
    }

    pub(super) fn field(&mut self, of: &Struct, field: &str, at: Place<'_>) -> Type {
        of.field(field).unwrap_or_else(|| {
            let help = self.has_room().then(|| advice(of, field)).flatten();
            self.error(at, format!("`{of}` has no field `{}`", field.escape_debug()), help)
        })
    }
}

#[cold]
fn advice(of: &Struct, field: &str) -> Option<String> {
    did_you_mean(field, of.field_names().iter().map(String::as_str).take(MAX_CANDIDATES)).or_else(
        || {
            let mut pending = VecDeque::from([(String::new(), of.clone())]);
            for _ in 0..MAX_SEARCHED {
                let (path, of) = pending.pop_front()?;
                let names = of.field_names();
                if names.iter().any(|name| name == field) {
                    return Some(format!("did you mean `{path}{field}`?"));
                }
                // Every object has these two, and a field is seldom meant to be in them.
                let is_likely =
                    |name: &&str| !matches!(*name, "metadata" | "status") || path.is_empty();
                for name in names.iter().map(String::as_str).filter(is_likely).take(MAX_CANDIDATES)
                {
                    if let Some(Type::Struct(inner)) = of.field(name) {
                        pending.push_back((format!("{path}{name}."), inner));
                    }
                }
            }
            None
        },
    )
}
