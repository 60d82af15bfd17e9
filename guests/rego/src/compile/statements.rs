//! Takes statements apart into goals.

use std::cmp::Ordering::{Greater, Less};

use super::{
    goal::{Goal, Operation, Shape},
    scope::{Global, Resolver},
    terms::{Function, Operands},
};
use crate::{
    Value, builtins,
    code::{Callee, Change, Comparison, Kind},
    syntax::{Body, Claim, Form, Loop, Statement, Term},
};

fn comparison(function: &str) -> Option<Comparison> {
    Some(match function {
        "equal" => Comparison::Equal,
        "neq" => Comparison::Unequal,
        "lt" => Comparison::Is(Less),
        "gt" => Comparison::Is(Greater),
        "lte" => Comparison::IsNot(Greater),
        "gte" => Comparison::IsNot(Less),
        _ => return None,
    })
}

impl Resolver<'_> {
    pub(super) fn body(&mut self, body: &Body) -> Vec<Goal> {
        body.iter().flat_map(|statement| self.statement(statement)).collect()
    }

    fn statement(&mut self, statement: &Statement) -> Vec<Goal> {
        let mut values = Operands::default();
        let changes = statement.changes.iter().filter_map(|it| self.change(it, &mut values));
        let changes = Vec::from_iter(changes);
        let mut operands = Operands::default();
        let own = self.claim(&statement.claim, &mut operands);
        match changes.is_empty() {
            true => operands.before(own),
            false => values.before([Goal::With(changes, operands.before(own))]),
        }
    }

    /// The goals that a `not` would negate. As in OPA, the operands are evaluated before that, and
    /// must be defined. The exception is a chain that stands alone or is one side of an equation.
    fn claim(&mut self, claim: &Claim, operands: &mut Operands) -> Vec<Goal> {
        let mut own = Vec::new();
        let last = match claim {
            Claim::Holds(term) => self.holds(term, operands, &mut own),
            Claim::Unify(left, right) => {
                let [left, right] = [left, right].map(|it| self.chain(it, operands, &mut own));
                Goal::Unify(left, right)
            }
            Claim::Assign(pattern, value) => {
                if !matches!(pattern.form, Form::Name(_) | Form::Array(_) | Form::Object(_)) {
                    self.refuse(
                        pattern.at,
                        "`:=` needs a variable, an array or an object before it",
                    );
                }
                let value = self.shape(value, operands);
                self.declare([pattern]);
                Goal::Unify(self.shape(pattern, operands), value)
            }
            Claim::Not(claim) => Goal::Not(self.claim(claim, operands)),
            Claim::Never(body) => Goal::Never(self.scoped(|resolver| resolver.body(body))),
            Claim::Declare(names) => {
                self.declare(names);
                return own;
            }
            Claim::Some(Loop { key, value, collection }) => {
                let from = self.shape(collection, operands);
                self.declare(key.iter().chain([value]));
                let key = match key {
                    Some(key) => self.shape(key, operands),
                    None => Shape::Variable(self.temporary()),
                };
                let found = self.result(Operation::Get(from, key), &mut own);
                Goal::Unify(self.shape(value, operands), found)
            }
            Claim::Every(over, body) => self.every(over, body, operands),
        };
        own.push(last);
        own
    }

    fn holds(&mut self, term: &Term, operands: &mut Operands, own: &mut Vec<Goal>) -> Goal {
        if let Form::Operator(function, sides) = &term.form
            && let Some(comparison) = comparison(function)
        {
            let [left, right] = [&sides[0], &sides[1]].map(|side| match comparison {
                Comparison::Equal => self.chain(side, operands, own),
                _ => self.shape(side, operands),
            });
            return Goal::Compare(comparison, left, right);
        }
        Goal::Holds(self.call(term, operands, own))
    }

    fn every(&mut self, over: &Loop, body: &Body, operands: &mut Operands) -> Goal {
        let from = self.shape(&over.collection, operands);
        self.scoped(|resolver| {
            resolver.declare(over.key.iter().chain([&over.value]));
            let [key, value] = [over.key.as_ref(), Some(&over.value)].map(|term| match term {
                Some(Term { form: Form::Name(name), at }) => resolver.variable(name, *at),
                Some(other) => {
                    resolver.refuse(other.at, "`every` needs a variable here");
                    resolver.temporary()
                }
                None => resolver.temporary(),
            });
            Goal::Every { from, key, value, body: resolver.scoped(|it| it.body(body)) }
        })
    }

    /// `None` has been reported, or replaces a function whose every call is.
    fn change(
        &mut self,
        (target, value): &(Term, Term),
        operands: &mut Operands,
    ) -> Option<Change<Shape>> {
        let names = target.names().unwrap_or_default();
        if let Some((old, count)) = self.callable(target) {
            let Some((new, own_count)) = self.callable(value) else {
                return Some(Change::Result(old, self.shape(value, operands)));
            };
            if own_count != count {
                self.refuse(value.at, format!("the replacement must take {count} arguments"));
            }
            self.uses.time |= matches!(new, Callee::Builtin(("time.now_ns", ..)));
            return Some(Change::Function(old, new));
        }
        let (start, keys) = match &target.form {
            Form::Chain(start, keys) => (&**start, &keys[..]),
            _ => (target, &[][..]),
        };
        let global =
            if let Form::Name(name) = start.form { self.around.global(name) } else { None };
        let keys = keys.iter().map(Term::constant).collect::<Option<Vec<_>>>();
        let Some((global, keys)) = global.zip(keys) else {
            if builtins::unavailable(&names.join(".")).is_none() {
                self.refuse(
                    target.at,
                    "`with` needs a function, or a path under `input` or `data`",
                );
            }
            return None;
        };
        let (Global::Input(start) | Global::Data(start, _)) = &global;
        let path = Vec::from_iter(start.iter().map(|name| Value::Str(name)).chain(keys));
        let (path, value) =
            (&*self.around.arena.alloc_slice_copy(&path), self.shape(value, operands));
        if let Global::Input(_) = global {
            return Some(Change::Input(path, value));
        }
        let mut above = (0..path.len()).filter_map(|length| self.around.find(&path[..length]));
        if self.around.find(path).is_none()
            && above.any(|node| self.around.nodes[node].kind != Kind::Namespace)
        {
            self.refuse(target.at, "`with` cannot replace a part of a rule's value");
        }
        Some(Change::Data(path, value))
    }

    /// The function that `term` names, and its number of arguments.
    fn callable(&self, term: &Term) -> Option<(Callee, usize)> {
        let names = term.names().filter(|names| self.declared(names[0]).is_none())?;
        match self.function(&names) {
            Function::Callable(Callee::Builtin(_), _) if self.global(names[0]).is_some() => None,
            Function::Callable(callee, count) => Some((callee, count)),
            _ => None,
        }
    }
}
