//! Goals: statements taken apart, with their names resolved, and not yet in order.

use crate::{
    Value,
    code::{Callee, Change, Comparison, NodeId},
    syntax::Collection,
};

/// An index in the variables of a rule.
pub(super) type Variable = usize;

/// A term that needs no evaluation, and so can be a pattern too.
#[derive(Clone)]
pub(super) enum Shape {
    Variable(Variable),
    Constant(Value<'static>),
    Input,
    /// An object's keys and values alternate.
    Collection(Collection, Vec<Shape>),
}

#[derive(Clone)]
pub(super) enum Goal {
    /// Runs once all of its parts can.
    All(Vec<Goal>),
    Unify(Shape, Shape),
    Holds(Shape),
    Compare(Comparison, Shape, Shape),
    /// Unifies the variable with a result.
    Let(Variable, Operation),
    /// Gives the last of `keys` each value that it can have under `node`.
    Key {
        node: NodeId,
        keys: Vec<Shape>,
    },
    /// It can give no variable a value, other than the results of its own parts.
    Not(Vec<Goal>),
    /// A body that must have no solution.
    Never(Vec<Goal>),
    Every {
        from: Shape,
        key: Variable,
        value: Variable,
        body: Vec<Goal>,
    },
    With(Vec<Change<Shape>>, Vec<Goal>),
    /// Stands for a call that cannot run, which might have given these values.
    Fail(Vec<Shape>),
}

#[derive(Clone)]
pub(super) enum Operation {
    Fields(Shape, Vec<&'static str>),
    /// It is a loop if the key has a variable without a value.
    Get(Shape, Shape),
    /// The same in the data that was given.
    Stored(Shape, Shape),
    Call(Callee, Vec<Shape>),
    Document(NodeId, Vec<Shape>),
    Collect(Collection, Query),
}

/// A body, and what its solutions give: keys, and then a value.
#[derive(Clone)]
pub(super) struct Query {
    pub(super) goals: Vec<Goal>,
    pub(super) results: Vec<Shape>,
    pub(super) at: usize,
}

impl Shape {
    pub(super) fn constant(&self) -> Option<Value<'static>> {
        if let Self::Constant(value) = self { Some(*value) } else { None }
    }

    pub(super) fn variables(&self, found: &mut Vec<Variable>) {
        match self {
            Self::Variable(variable) => found.push(*variable),
            Self::Collection(_, items) => items.iter().for_each(|it| it.variables(found)),
            Self::Constant(_) | Self::Input => {}
        }
    }
}

/// The variables of a body, and if `is_deep` those of the bodies that it encloses too.
pub(super) fn variables(goals: &[Goal], results: &[Shape], is_deep: bool) -> Vec<Variable> {
    let mut found = Vec::new();
    goals.iter().for_each(|goal| goal.variables(is_deep, &mut found));
    results.iter().for_each(|shape| shape.variables(&mut found));
    found
}

impl Goal {
    fn variables(&self, is_deep: bool, found: &mut Vec<Variable>) {
        use Operation::{Call, Collect, Document, Fields, Get, Stored};
        let (shapes, goals): (Vec<&Shape>, &[Self]) = match self {
            Self::All(goals) | Self::Not(goals) => (Vec::new(), goals),
            Self::Unify(a, b) | Self::Compare(_, a, b) | Self::Let(_, Get(a, b) | Stored(a, b)) => {
                (vec![a, b], &[])
            }
            Self::Holds(shape) | Self::Let(_, Fields(shape, _)) => (vec![shape], &[]),
            Self::Let(_, Call(_, shapes) | Document(_, shapes))
            | Self::Key { keys: shapes, .. }
            | Self::Fail(shapes) => (shapes.iter().collect(), &[]),
            Self::Let(_, Collect(..)) | Self::Never(_) if !is_deep => return,
            Self::Let(_, Collect(_, query)) => (query.results.iter().collect(), &query.goals),
            Self::Never(goals) => (Vec::new(), goals),
            Self::Every { from, body, .. } => (vec![from], if is_deep { body } else { &[] }),
            Self::With(changes, goals) => {
                let values = changes.iter().filter_map(|change| match change {
                    Change::Input(_, it) | Change::Data(_, it) | Change::Result(_, it) => Some(it),
                    Change::Function(..) => None,
                });
                (values.collect(), goals)
            }
        };
        shapes.into_iter().for_each(|shape| shape.variables(found));
        goals.iter().for_each(|goal| goal.variables(is_deep, found));
    }
}
