//! The variables of one rule, and the names that they are written with.

use std::collections::{BTreeMap, BTreeSet};

use regorus::unstable::{Expr, Span};

use crate::syntax::is_keyword;

#[derive(Default)]
struct Scope<'m> {
    declared: BTreeMap<&'m str, String>,
    /// The variables that are used without a declaration, which Rego allows.
    implied: BTreeSet<&'m str>,
}

pub(super) struct Scopes<'m> {
    /// The names of the package's rules and of the module's imports.
    globals: &'m BTreeSet<&'m str>,
    /// The outermost has a function's arguments.
    stack: Vec<Scope<'m>>,
    generated: usize,
    /// While a rule's head is written: the depth of its scope, and its first variable that is new.
    head: Option<(usize, Option<&'m Span>)>,
}

impl<'m> Scopes<'m> {
    pub(super) fn new(globals: &'m BTreeSet<&'m str>) -> Self {
        Self { globals, stack: vec![Scope::default()], generated: 0, head: None }
    }

    pub(super) fn enter(&mut self) {
        self.stack.push(Scope::default());
    }

    pub(super) fn leave(&mut self) {
        self.stack.pop();
    }

    pub(super) fn start_head(&mut self) {
        self.head = Some((self.stack.len(), None));
    }

    /// The first variable of the head that the body does not have.
    pub(super) fn end_head(&mut self) -> Option<&'m Span> {
        self.head.take()?.1
    }

    /// A name that no other variable of the rule has.
    pub(super) fn generate(&mut self, stem: &str) -> String {
        self.generated += 1;
        format!("{stem}__{}", self.generated)
    }

    /// Declares a variable in the innermost scope, and returns its name.
    pub(super) fn declare(&mut self, name: &'m str) -> String {
        let Some((_, outer)) = self.stack.split_last() else { return name.into() };
        let is_outer =
            outer.iter().any(|it| it.declared.contains_key(name) || it.implied.contains(name));
        let hides = name != "_" && (is_outer || self.is_global(name) || is_keyword(name));
        let written = if hides { self.generate(name) } else { name.into() };
        // A second declaration keeps the name, so that regorus refuses it as OPA does.
        let innermost = self.stack.last_mut().filter(|_| name != "_");
        innermost.map_or(written.clone(), |it| it.declared.entry(name).or_insert(written).clone())
    }

    /// Declares the variables in the left side of `:=`, or in an argument of a function's head.
    pub(super) fn declare_pattern(&mut self, pattern: &'m Expr) {
        match pattern {
            Expr::Var { span, .. } => _ = self.declare(span.text()),
            Expr::Array { items, .. } => items.iter().for_each(|item| self.declare_pattern(item)),
            Expr::Object { fields, .. } => {
                fields.iter().for_each(|field| self.declare_pattern(&field.2))
            }
            _ => {}
        }
    }

    /// The name to write for a use of a variable or a rule.
    pub(super) fn resolve(&mut self, span: &'m Span) -> String {
        let name = span.text();
        if let Some(written) = self.stack.iter().rev().find_map(|it| it.declared.get(name)) {
            return written.clone();
        }
        if name == "_" || self.is_global(name) {
            return name.into();
        }
        if !self.stack.iter().any(|it| it.implied.contains(name)) {
            if let Some((_, unbound)) = self.head.as_mut().filter(|head| head.0 == self.stack.len())
            {
                unbound.get_or_insert(span);
            }
            self.stack.last_mut().map(|it| it.implied.insert(name));
        }
        if is_keyword(name) { format!("{name}__") } else { name.into() }
    }

    /// Whether `name` stands for a rule or a document here, which may be undefined.
    pub(super) fn is_document(&self, name: &str) -> bool {
        self.is_global(name) && !self.stack.iter().any(|it| it.declared.contains_key(name))
    }

    fn is_global(&self, name: &str) -> bool {
        matches!(name, "input" | "data") || self.globals.contains(name)
    }
}
