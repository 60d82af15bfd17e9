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
    /// While a rule's head is written: the depth of its scope.
    head: Option<usize>,
    /// The first variable for which OPA would refuse the rule, and why.
    pub(super) mistake: Option<(&'m Span, &'static str)>,
}

impl<'m> Scopes<'m> {
    pub(super) fn new(globals: &'m BTreeSet<&'m str>) -> Self {
        Self { globals, stack: vec![Scope::default()], generated: 0, head: None, mistake: None }
    }

    pub(super) fn enter(&mut self) {
        self.stack.push(Scope::default());
    }

    pub(super) fn leave(&mut self) {
        self.stack.pop();
    }

    /// Says whether a rule's head is being written, in which a variable that is new is unsafe.
    pub(super) fn set_in_head(&mut self, is_in_head: bool) {
        self.head = is_in_head.then_some(self.stack.len());
    }

    /// A name that no other variable of the rule has.
    pub(super) fn generate(&mut self, stem: &str) -> String {
        self.generated += 1;
        format!("{stem}__{}", self.generated)
    }

    /// Declares a variable in the innermost scope, and returns a name that is its alone.
    pub(super) fn declare(&mut self, span: &'m Span) -> String {
        let name = span.text();
        if name == "_" {
            return name.into();
        }
        let written = self.generate(name);
        let earlier =
            self.stack.last_mut().and_then(|it| it.declared.insert(name, written.clone()));
        if earlier.is_some() {
            self.mistake.get_or_insert((span, "is declared twice"));
        }
        written
    }

    /// Declares the variables in an argument of a function's head, where a name may be repeated.
    pub(super) fn declare_argument(&mut self, pattern: &'m Expr) {
        if !matches!(pattern, Expr::Var { span, .. } if self.stack[0].declared.contains_key(span.text()))
        {
            self.declare_pattern(pattern);
        }
    }

    /// Declares the variables in the left side of `:=` or `in`.
    pub(super) fn declare_pattern(&mut self, pattern: &'m Expr) {
        match pattern {
            Expr::Var { span, .. } => _ = self.declare(span),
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
            if self.head == Some(self.stack.len()) {
                self.mistake.get_or_insert((
                    span,
                    "is unsafe: nothing in the rule's body gives it a value",
                ));
            }
            self.stack.last_mut().map(|it| it.implied.insert(name));
        }
        if is_keyword(name) { format!("{name}__") } else { name.into() }
    }

    /// Whether `name` stands for a rule or a document here, which may be undefined.
    pub(super) fn is_document(&self, name: &str) -> bool {
        self.is_global(name) && !self.stack.iter().any(|it| it.declared.contains_key(name))
    }

    /// Whether `name` has a meaning already.
    pub(super) fn is_known(&self, name: &str) -> bool {
        self.is_global(name)
            || self
                .stack
                .iter()
                .any(|it| it.declared.contains_key(name) || it.implied.contains(name))
    }

    fn is_global(&self, name: &str) -> bool {
        matches!(name, "input" | "data") || self.globals.contains(name)
    }
}
