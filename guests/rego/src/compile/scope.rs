//! What the names in one rule stand for.

use std::collections::{BTreeMap, BTreeSet};

use super::goal::Variable;
use crate::{
    Arena, Problem, Uses, Value,
    code::{Node, NodeId, ROOT},
    problem::Source,
    syntax::{Form, Module, Term},
};

/// A file, and what its rules can see.
#[derive(Clone, Copy)]
pub(super) struct Surroundings<'c> {
    pub(super) arena: &'static Arena,
    pub(super) source: &'c Source,
    pub(super) module: &'c Module,
    pub(super) nodes: &'c [Node],
    /// The first names of the package's rules, in all its files.
    pub(super) siblings: &'c BTreeSet<&'static str>,
}

/// Turns the terms and the statements of one rule into goals.
pub(super) struct Resolver<'c> {
    pub(super) around: Surroundings<'c>,
    pub(super) uses: &'c mut Uses,
    pub(super) problems: &'c mut Vec<Problem>,
    /// Where the rule starts.
    pub(super) at: usize,
    /// The name of each variable and where it first is. The name of an intermediate result is empty.
    pub(super) variables: Vec<(&'static str, usize)>,
    /// The declared variables of each open body. The outermost has a function's arguments.
    pub(super) scopes: Vec<BTreeMap<&'static str, Variable>>,
    /// The variables that are used without a declaration, which Rego allows.
    pub(super) implied: BTreeMap<&'static str, Variable>,
}

/// A path that a name stands for.
pub(super) enum Global {
    Input(Vec<&'static str>),
    /// The flag says that it is written as `data` or imported, and so is not a rule of the package.
    Data(Vec<&'static str>, bool),
}

impl Surroundings<'_> {
    pub(super) fn find(&self, path: &[Value<'_>]) -> Option<NodeId> {
        path.iter().try_fold(ROOT, |node, key| self.nodes[node].child(key))
    }

    pub(super) fn global(&self, name: &'static str) -> Option<Global> {
        let imported = self.module.imports.iter().rfind(|(alias, _)| *alias == name);
        if imported.is_none() && self.siblings.contains(name) {
            return Some(Global::Data([&self.module.package[..], &[name]].concat(), false));
        }
        match imported.map_or(&[name][..], |(_, path)| path) {
            ["input", path @ ..] => Some(Global::Input(path.into())),
            ["data", path @ ..] => Some(Global::Data(path.into(), true)),
            _ => None,
        }
    }
}

impl Resolver<'_> {
    pub(super) fn refuse(&mut self, at: usize, message: impl Into<String>) {
        self.problems.push(self.around.source.problem(at, message));
    }

    pub(super) fn fresh(&mut self, name: &'static str, at: usize) -> Variable {
        self.variables.push((name, at));
        self.variables.len() - 1
    }

    pub(super) fn temporary(&mut self) -> Variable {
        self.fresh("", self.at)
    }

    pub(super) fn declared(&self, name: &str) -> Option<Variable> {
        self.scopes.iter().rev().find_map(|scope| scope.get(name).copied())
    }

    /// What `name` stands for, unless it is a variable.
    pub(super) fn global(&self, name: &'static str) -> Option<Global> {
        self.around.global(name).filter(|_| self.declared(name).is_none())
    }

    pub(super) fn variable(&mut self, name: &'static str, at: usize) -> Variable {
        self.declared(name).or_else(|| self.implied.get(name).copied()).unwrap_or_else(|| {
            let variable = self.fresh(name, at);
            if name != "_" {
                self.implied.insert(name, variable);
            }
            variable
        })
    }

    /// Runs `resolve` in a scope of its own.
    pub(super) fn scoped<T>(&mut self, resolve: impl FnOnce(&mut Self) -> T) -> T {
        self.scopes.push(BTreeMap::new());
        let resolved = resolve(self);
        self.scopes.pop();
        resolved
    }

    /// Declares the variables in `patterns`, within which a name may be repeated.
    pub(super) fn declare<'t>(&mut self, patterns: impl IntoIterator<Item = &'t Term>) {
        let (first_new, mut rest) = (self.variables.len(), Vec::from_iter(patterns));
        while let Some(pattern) = rest.pop() {
            match &pattern.form {
                Form::Name("_") => {}
                Form::Name(name) => {
                    let variable = self.fresh(name, pattern.at);
                    let earlier = self.scopes.last_mut().and_then(|it| it.insert(name, variable));
                    if earlier.is_some_and(|it| it < first_new) {
                        self.refuse(pattern.at, format!("variable `{name}` is declared twice"));
                    }
                }
                Form::Array(items) => rest.extend(items),
                Form::Object(entries) => rest.extend(entries.iter().map(|(_, value)| value)),
                _ => {}
            }
        }
    }
}
