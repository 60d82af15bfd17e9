//! An expression with the type of each of its parts.

use std::borrow::Cow;

use super::{signatures::Overload, types::Type};
use crate::{Value, node::Fold};

pub(super) struct Node<'t> {
    /// The parser's number for it, which gives its position.
    pub(super) id: u64,
    pub(super) of: Type,
    pub(super) form: Form<'t>,
    pub(super) children: Vec<Node<'t>>,
    /// Whether it is an item of a literal, written with `?`.
    pub(super) is_optional: bool,
}

/// What a node does, and what its children are.
pub(super) enum Form<'t> {
    Literal(Value<'t>),
    Name(Cow<'t, str>),
    /// The operand.
    Select(&'t str, Selection),
    /// The arguments, a method's receiver first.
    Call(Call<'t>),
    /// The items.
    List,
    /// Keys and values in turn.
    Map,
    /// The fields' values.
    Struct,
    /// The range, the filter if there is one, and the body.
    Loop(Fold, Variables<'t>),
    /// The optional and the body, of `optFlatMap` if the flag is set and else of `optMap`.
    OptMap(&'t str, bool),
}

/// A macro's variable, and its second one if it has two.
pub(super) type Variables<'t> = (&'t str, Option<&'t str>);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Selection {
    /// `a.b`
    Plain,
    /// `a.?b`
    Optional,
    /// `has(a.b)`
    Test,
}

pub(super) struct Call<'t> {
    pub(super) name: Cow<'t, str>,
    pub(super) is_method: bool,
    /// Those that the arguments fit. With a `dyn` argument, there may be several.
    pub(super) overloads: Vec<&'static Overload>,
}

impl<'t> Node<'t> {
    pub(super) fn new(id: u64, of: Type, form: Form<'t>, children: Vec<Self>) -> Self {
        Self { id, of, form, children, is_optional: false }
    }

    pub(super) fn literal(&self) -> Option<Value<'t>> {
        match self.form {
            Form::Literal(value) => Some(value),
            _ => None,
        }
    }

    /// The value of an integer literal, or 0 for a negative one.
    pub(super) fn count(&self) -> Option<u64> {
        match self.literal()? {
            Value::Int(count) => Some(u64::try_from(count).unwrap_or(0)),
            _ => None,
        }
    }
}
