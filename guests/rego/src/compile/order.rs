//! Puts goals in order and turns them into steps.
//!
//! As in OPA the order is the written one, except that a goal waits for the variables that it reads.
//! Whether a goal can run is found by compiling it, and undoing that if it cannot.

use std::{collections::BTreeSet, mem};

use super::goal::{Goal, Operation, Query, Shape, Variable, variables};
use crate::{
    Arena, Problem, Value,
    builtins::Patterns,
    code::{Branch, Callee, Operand, Operands, Slot, Step, Steps},
    problem::Source,
};

/// A goal needs a variable that has no value.
#[derive(Clone, Copy)]
pub(super) struct Unbound {
    pub(super) variable: Variable,
    is_negated: bool,
    /// Nothing that runs later can give it one.
    is_final: bool,
}

impl From<Variable> for Unbound {
    fn from(variable: Variable) -> Self {
        Self { variable, is_negated: false, is_final: false }
    }
}

pub(super) type Planned<T = ()> = Result<T, Unbound>;

pub(super) struct Planner<'c> {
    pub(super) arena: &'static Arena,
    source: &'c Source,
    names: &'c [(&'static str, usize)],
    patterns: &'c Patterns,
    /// Where the value of each variable is, if it has one at this point.
    pub(super) values: Vec<Option<Operand>>,
    /// The variables that have one, in the order in which they got it.
    bound: Vec<Variable>,
    /// The variables of the open bodies. Any other belongs to the body that it is found in.
    shared: BTreeSet<Variable>,
    pub(super) steps: Vec<Step>,
    pub(super) slots: usize,
}

impl<'c> Planner<'c> {
    /// The first variables are the function's `arguments`.
    pub(super) fn new(
        arena: &'static Arena,
        source: &'c Source,
        names: &'c [(&'static str, usize)],
        arguments: usize,
        patterns: &'c Patterns,
    ) -> Self {
        let values =
            (0..names.len()).map(|it| (it < arguments).then_some(Operand::Slot(it))).collect();
        let (bound, shared, steps) = Default::default();
        Self { arena, source, names, patterns, values, bound, shared, steps, slots: arguments }
    }

    pub(super) fn problem(&self, unbound: Unbound) -> Problem {
        let (name, at) = self.names[unbound.variable];
        let reason = match unbound.is_negated {
            true => "`not` cannot give it a value",
            false => "nothing in the rule's body gives it a value",
        };
        self.source.problem(at, format!("variable `{name}` is unsafe: {reason}"))
    }

    pub(super) fn bind(&mut self, variable: Variable, value: Operand) {
        self.values[variable] = Some(value);
        self.bound.push(variable);
    }

    fn unbind_after(&mut self, count: usize) {
        self.bound.drain(count..).for_each(|variable| self.values[variable] = None);
    }

    /// Adds a step that writes to a new slot.
    pub(super) fn compute(&mut self, step: impl FnOnce(Slot) -> Step) -> Operand {
        self.steps.push(step(self.slots));
        self.slots += 1;
        Operand::Slot(self.slots - 1)
    }

    /// The slot for the key of a loop, and the key and the value as operands.
    fn loop_slots(&mut self) -> (Slot, [Operand; 2]) {
        self.slots += 2;
        (self.slots - 2, [self.slots - 2, self.slots - 1].map(Operand::Slot))
    }

    /// Adds a loop whose keys must match `pattern`, and gives its value.
    fn each(&mut self, from: Operand, pattern: &Shape) -> Planned<Operand> {
        let (to, [key, value]) = self.loop_slots();
        self.steps.push(Step::Each { from, to });
        self.unify_with(pattern, key).map(|()| value)
    }

    /// Runs `plan`, and undoes it if it fails.
    pub(super) fn attempt(&mut self, plan: impl FnOnce(&mut Self) -> Planned) -> Planned {
        let (steps, bound, slots) = (self.steps.len(), self.bound.len(), self.slots);
        plan(self).inspect_err(|_| {
            self.steps.truncate(steps);
            self.unbind_after(bound);
            self.slots = slots;
        })
    }

    pub(super) fn all(&mut self, goals: &[Goal]) -> Planned {
        let mut waiting = Vec::from_iter(goals);
        loop {
            let (count, mut reasons) = (waiting.len(), Vec::new());
            for goal in mem::take(&mut waiting) {
                match self.attempt(|planner| planner.goal(goal)) {
                    Ok(()) => {}
                    Err(unbound) if unbound.is_final => return Err(unbound),
                    Err(unbound) => {
                        reasons.push(unbound);
                        waiting.push(goal);
                    }
                }
            }
            // An intermediate result lacks a value only because some variable does.
            match reasons.iter().min_by_key(|it| self.names[it.variable].0.is_empty()) {
                None => return Ok(()),
                Some(unbound) if waiting.len() == count => return Err(*unbound),
                Some(_) => {}
            }
        }
    }

    /// The steps that `plan` adds, apart from those so far.
    fn apart<T>(&mut self, plan: impl FnOnce(&mut Self) -> Planned<T>) -> Planned<(Steps, T)> {
        let outer = mem::take(&mut self.steps);
        let planned = plan(self);
        let own = mem::replace(&mut self.steps, outer);
        planned.map(|result| (&*self.arena.alloc_slice_copy(&own), result))
    }

    /// A body with variables of its own. It waits for those that it shares with the bodies around it.
    fn enclosed(&mut self, goals: &[Goal], results: &[Shape]) -> Planned<(Steps, Operands)> {
        let is_awaited = |it: &Variable| self.shared.contains(it) && self.values[*it].is_none();
        if let Some(variable) = variables(goals, results, true).into_iter().find(is_awaited) {
            return Err(variable.into());
        }
        let (outer, bound) = (self.shared.clone(), self.bound.len());
        self.shared.extend(variables(goals, results, false));
        let planned = self.apart(|it| it.all(goals).and_then(|()| it.operands(results)));
        self.shared = outer;
        self.unbind_after(bound);
        planned.map_err(|unbound| Unbound { is_final: true, ..unbound })
    }

    pub(super) fn branch(&mut self, query: &Query) -> Planned<Branch> {
        let (steps, results) = self.enclosed(&query.goals, &query.results)?;
        let (keys, value) = (&results[..results.len() - 1], results[results.len() - 1]);
        let origin = (self.source.name, self.source.place(query.at).line);
        Ok(Branch { steps, keys, value, origin })
    }

    fn goal(&mut self, goal: &Goal) -> Planned {
        let step = match goal {
            Goal::All(goals) => return self.all(goals),
            Goal::Unify(one, other) => return self.unify(one, other),
            Goal::Let(variable, operation) => {
                let result = self.operation(operation)?;
                return self.unify_with(&Shape::Variable(*variable), result);
            }
            Goal::Key { node, keys } => {
                let (before, key) = (&keys[..keys.len() - 1], &keys[keys.len() - 1]);
                let keys = self.operands(before)?;
                if !self.is_ground(key) {
                    let from = self.compute(|to| Step::Keys { node: *node, keys, to });
                    self.each(from, key)?;
                }
                return Ok(());
            }
            Goal::Fail(shapes) => {
                self.fail(shapes);
                return Ok(());
            }
            Goal::Holds(shape) => match self.operand(shape)? {
                Operand::Constant(value) if value != Value::Bool(false) => return Ok(()),
                operand => Step::Holds(operand),
            },
            Goal::Compare(comparison, left, right) => {
                Step::Compare(*comparison, self.operand(left)?, self.operand(right)?)
            }
            Goal::Not(goals) => Step::Not(self.negated(goals)?),
            Goal::Never(goals) => Step::Not(self.enclosed(goals, &[])?.0),
            Goal::Every { from, key, value, body } => {
                let (from, (to, slots)) = (self.operand(from)?, self.loop_slots());
                self.bind(*key, slots[0]);
                self.bind(*value, slots[1]);
                Step::Every { from, to, body: self.enclosed(body, &[])?.0 }
            }
            Goal::With(changes, goals) => {
                let changes = changes.iter().map(|change| change.map(|it| self.operand(it)));
                let changes = changes.collect::<Planned<Vec<_>>>()?;
                let (body, ()) = self.apart(|planner| planner.all(goals))?;
                Step::With { changes: self.arena.alloc_slice_copy(&changes), body }
            }
        };
        self.steps.push(step);
        Ok(())
    }

    fn negated(&mut self, goals: &[Goal]) -> Planned<Steps> {
        let is_own =
            |it: &Variable| goals.iter().any(|goal| matches!(goal, Goal::Let(own, _) if own == it));
        let mut read = variables(goals, &[], false).into_iter();
        if let Some(variable) = read.find(|it| self.values[*it].is_none() && !is_own(it)) {
            return Err(Unbound { is_negated: true, ..variable.into() });
        }
        Ok(self.apart(|planner| planner.all(goals))?.0)
    }

    fn operation(&mut self, operation: &Operation) -> Planned<Operand> {
        Ok(match operation {
            Operation::Fields(from, names) => {
                let (from, names) = (self.operand(from)?, self.arena.alloc_slice_copy(names));
                self.compute(|to| Step::Fields { from, names, to })
            }
            Operation::Get(from, key) if self.is_ground(key) => {
                let (from, key) = (self.operand(from)?, self.operand(key)?);
                self.compute(|to| Step::Get { from, key, to })
            }
            Operation::Stored(from, key) if self.is_ground(key) => {
                let (from, key) = (self.operand(from)?, self.operand(key)?);
                self.compute(|to| Step::Stored { from, key, to })
            }
            Operation::Get(from, key) | Operation::Stored(from, key) => {
                let from = self.operand(from)?;
                self.each(from, key)?
            }
            Operation::Call(callee, arguments) => {
                let arguments = self.operands(arguments)?;
                if let Callee::Builtin((name, ..)) = callee {
                    self.patterns.expect_call(name, arguments);
                }
                self.compute(|to| Step::Call { callee: *callee, arguments, to })
            }
            Operation::Document(node, keys) => {
                let keys = self.operands(keys)?;
                self.compute(|to| Step::Document { node: *node, keys, to })
            }
            Operation::Collect(collection, query) => {
                let body = self.arena.alloc(self.branch(query)?);
                self.compute(|to| Step::Collect { collection: *collection, body, to })
            }
        })
    }
}
