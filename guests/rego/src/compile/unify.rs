//! Turns shapes into operands, and unification into assignments and comparisons.

use super::{
    goal::{Goal, Shape, variables},
    order::{Planned, Planner},
};
use crate::{
    Value,
    code::{Comparison, Operand, Operands, Step},
    eval::build,
    syntax::Collection,
};

impl Planner<'_> {
    /// Whether all its variables have values.
    pub(super) fn is_ground(&self, shape: &Shape) -> bool {
        match shape {
            Shape::Variable(variable) => self.values[*variable].is_some(),
            Shape::Collection(_, items) => items.iter().all(|it| self.is_ground(it)),
            Shape::Constant(_) | Shape::Input => true,
        }
    }

    pub(super) fn operand(&mut self, shape: &Shape) -> Planned<Operand> {
        Ok(match shape {
            Shape::Variable(variable) => self.values[*variable].ok_or(*variable)?,
            Shape::Constant(value) => Operand::Constant(*value),
            Shape::Input => Operand::Input,
            &Shape::Collection(collection, ref items) => {
                let items = self.operand_list(items)?;
                match items.iter().map(Operand::constant).collect::<Option<Vec<_>>>() {
                    Some(all) => Operand::Constant(build(self.arena, collection, all.into_iter())),
                    None => {
                        let items = self.arena.alloc_slice_copy(&items);
                        self.compute(|to| Step::Build { collection, items, to })
                    }
                }
            }
        })
    }

    fn operand_list(&mut self, shapes: &[Shape]) -> Planned<Vec<Operand>> {
        shapes.iter().map(|shape| self.operand(shape)).collect()
    }

    pub(super) fn operands(&mut self, shapes: &[Shape]) -> Planned<Operands> {
        Ok(self.arena.alloc_slice_copy(&self.operand_list(shapes)?))
    }

    /// Adds a step that always fails. The steps after it may then read the variables in `shapes`.
    pub(super) fn fail(&mut self, shapes: &[Shape]) {
        self.steps.push(Step::Holds(Operand::Constant(false.into())));
        for variable in variables(&[], shapes, false) {
            if self.values[variable].is_none() {
                self.bind(variable, Operand::Constant(Value::Null));
            }
        }
    }

    pub(super) fn unify(&mut self, one: &Shape, other: &Shape) -> Planned {
        let (known, pattern) = if self.is_ground(one) { (one, other) } else { (other, one) };
        if !self.is_ground(known)
            && let Some(parts) = self.pairs(one, other)
        {
            return self.all(&parts);
        }
        let value = self.operand(known)?;
        self.unify_with(pattern, value)
    }

    /// The goals that unify two collections part by part, as in `[x, 1] = [2, y]`.
    fn pairs(&self, one: &Shape, other: &Shape) -> Option<Vec<Goal>> {
        use Collection::{Array, Object};
        let (Shape::Collection(first, a), Shape::Collection(second, b)) = (one, other) else {
            return None;
        };
        let pair = |a: &Shape, b: &Shape| Goal::Unify(a.clone(), b.clone());
        let key = |shape: &Shape| match shape {
            Shape::Variable(variable) => self.values[*variable],
            _ => shape.constant().map(Operand::Constant),
        };
        match (first, second) {
            _ if a.len() != b.len() => None,
            (Array, Array) => Some(a.iter().zip(b).map(|(a, b)| pair(a, b)).collect()),
            (Object, Object) => {
                let partner = |own: &[Shape]| {
                    let wanted = key(&own[0])?;
                    b.chunks(2)
                        .find(|it| key(&it[0]) == Some(wanted))
                        .map(|it| pair(&own[1], &it[1]))
                };
                a.chunks(2).map(partner).collect()
            }
            _ => None,
        }
    }

    pub(super) fn unify_with(&mut self, pattern: &Shape, value: Operand) -> Planned {
        let is_open = !self.is_ground(pattern);
        let (like, parts) = match pattern {
            Shape::Variable(variable) if is_open => {
                // The variable must keep its value where `with` changes the input.
                let value = match value {
                    Operand::Input => {
                        self.compute(|to| Step::Fields { from: value, names: &[], to })
                    }
                    _ => value,
                };
                self.bind(*variable, value);
                return Ok(());
            }
            Shape::Collection(Collection::Array, items) if is_open => {
                let keys = (0..items.len()).map(|index| Shape::Constant(index.into()));
                (Value::Array(&[]), Vec::from_iter(keys.zip(items)))
            }
            Shape::Collection(Collection::Object, items) if is_open => {
                (Value::EMPTY, Vec::from_iter(items.chunks(2).map(|it| (it[0].clone(), &it[1]))))
            }
            _ => {
                let own = self.operand(pattern)?;
                self.steps.push(Step::Compare(Comparison::Equal, own, value));
                return Ok(());
            }
        };
        self.steps.push(Step::Fits { value, like, size: parts.len() });
        for (key, part) in parts {
            let key = self.operand(&key)?;
            let found = self.compute(|to| Step::Get { from: value, key, to });
            self.unify_with(part, found)?;
        }
        Ok(())
    }
}
