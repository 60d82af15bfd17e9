//! The order in which the statements of a body can be evaluated.
//!
//! As in OPA it is the written order, except that a statement waits for the variables that it reads.

use std::collections::BTreeSet;

use regorus::unstable::{AssignOp, Expr, Literal, LiteralStmt, Query, Ref, Span};

use crate::syntax;

pub(super) struct Order<'m> {
    pub(super) statements: Vec<&'m LiteralStmt>,
    /// How many come before the terms that a comprehension collects, since `list[i]` binds a variable.
    pub(super) before_terms: usize,
    /// A variable that only negations have, and that nothing binds for that reason.
    pub(super) only_negated: Option<&'m Span>,
}

/// `is_known` says whether a name has a value outside the body.
pub(super) fn order<'m>(
    body: &'m Query,
    collects: &[&'m Ref<Expr>],
    is_known: impl Fn(&str) -> bool,
) -> Order<'m> {
    let mut unbound = BTreeSet::new();
    for statement in &body.stmts {
        unbound.extend(
            variables(statement).into_iter().map(Span::text).filter(|name| !is_known(name)),
        );
        // These hide what is outside.
        if let Literal::SomeVars { vars, .. } = &statement.literal {
            unbound.extend(vars.iter().map(|it| it.text()));
        }
    }
    unbound.remove("_");
    let (mut waiting, mut ordered) = (Vec::from_iter(&body.stmts), Vec::new());
    let (mut before_terms, mut only_negated) = (None, None);
    while !waiting.is_empty() {
        let ready = waiting.iter().position(|it| Trial(unbound.clone()).can_run(it));
        if ready.is_none() {
            let mut trial = Trial(unbound.clone());
            if collects.iter().all(|term| trial.reads(term)) && trial.0 != unbound {
                (unbound, before_terms) = (trial.0, Some(ordered.len()));
                continue;
            }
        }
        // If none is sure to be ready, one has a form that binds in another way, or is unsafe.
        let can_bind = |it: &&LiteralStmt| !matches!(it.literal, Literal::NotExpr { .. });
        let chosen = ready.or_else(|| waiting.iter().position(can_bind));
        let next = waiting.remove(chosen.unwrap_or(0));
        for variable in variables(next) {
            if unbound.remove(variable.text()) && chosen.is_none() {
                only_negated.get_or_insert(variable);
            }
        }
        ordered.push(next);
    }
    let before_terms = before_terms.unwrap_or(ordered.len());
    Order { statements: ordered, before_terms, only_negated }
}

/// The names in `statement`, without those in the bodies that it encloses.
fn variables(statement: &LiteralStmt) -> Vec<&Span> {
    fn add<'m>(expr: &'m Expr, names: &mut Vec<&'m Span>) {
        match expr {
            Expr::Var { span, .. } => names.push(span),
            _ => syntax::operands(expr).into_iter().for_each(|operand| add(operand, names)),
        }
    }
    let mut names = Vec::new();
    match &statement.literal {
        Literal::SomeVars { .. } => {}
        Literal::SomeIn { key, value, collection, .. } => {
            key.iter().chain([value, collection]).for_each(|part| add(part, &mut names));
        }
        Literal::Expr { expr, .. }
        | Literal::NotExpr { expr, .. }
        | Literal::Every { domain: expr, .. } => {
            add(expr, &mut names);
        }
    }
    names
}

/// The variables that are still unbound, while one statement is tried.
#[derive(Clone)]
struct Trial<'m>(BTreeSet<&'m str>);

impl<'m> Trial<'m> {
    fn can_run(mut self, statement: &'m LiteralStmt) -> bool {
        statement.with_mods.iter().all(|it| self.reads(&it.r#as))
            && match &statement.literal {
                Literal::SomeVars { .. } => true,
                Literal::SomeIn { collection, .. } => self.reads(collection),
                Literal::Every { domain, query, .. } => {
                    self.reads(domain) && self.has_all(|visit| syntax::query(query, visit))
                }
                Literal::NotExpr { expr, .. } => {
                    self.has_all(|visit| syntax::expression(expr, visit))
                }
                Literal::Expr { expr, .. } => match &**expr {
                    Expr::AssignExpr { op: AssignOp::ColEq, rhs, .. } => self.reads(rhs),
                    Expr::AssignExpr { lhs, rhs, .. } => {
                        [(lhs, rhs), (rhs, lhs)].iter().any(|(from, to)| {
                            let mut trial = self.clone();
                            trial.reads(from) && trial.binds(to)
                        })
                    }
                    other => self.reads(other),
                },
            }
    }

    /// Whether every variable is bound in the expressions that `walk` visits.
    fn has_all(&self, walk: impl FnOnce(&mut dyn FnMut(&'m Expr))) -> bool {
        let mut has_all = true;
        walk(&mut |expr| {
            has_all &= syntax::reference(expr).is_none_or(|(name, _)| !self.0.contains(name))
        });
        has_all
    }

    /// Whether `expr` can be evaluated. That binds the variables which are its keys.
    fn reads(&mut self, expr: &'m Expr) -> bool {
        match expr {
            Expr::Var { span, .. } => !self.0.contains(span.text()),
            Expr::RefBrack { refr, index, .. } => self.reads(refr) && self.binds(index),
            Expr::ArrayCompr { .. } | Expr::SetCompr { .. } | Expr::ObjectCompr { .. } => {
                self.has_all(|visit| syntax::expression(expr, visit))
            }
            _ => syntax::operands(expr).into_iter().all(|operand| self.reads(operand)),
        }
    }

    /// Whether `pattern` can be unified with a value.
    fn binds(&mut self, pattern: &'m Expr) -> bool {
        match pattern {
            Expr::Var { span, .. } => {
                self.0.remove(span.text());
                true
            }
            Expr::Array { .. } | Expr::Object { .. } => {
                syntax::operands(pattern).into_iter().all(|it| self.binds(it))
            }
            _ => self.reads(pattern),
        }
    }
}
