//! The order in which the statements of a body can be evaluated.
//!
//! As in OPA it is the written order, except that a statement waits for the variables that it reads.

use std::collections::BTreeSet;

use regorus::unstable::{AssignOp, Expr, Literal, LiteralStmt, Query, Ref};

use crate::syntax;

/// The statements of `body`, and how many of them come before the terms that it `collects`. A term
/// such as `list[i]` binds a variable too. `is_known` says whether a name has a value outside.
pub(super) fn order<'m>(
    body: &'m Query,
    collects: &[&'m Ref<Expr>],
    is_known: impl Fn(&str) -> bool,
) -> (Vec<&'m LiteralStmt>, usize) {
    let mut unbound = BTreeSet::new();
    for statement in &body.stmts {
        unbound.extend(variables(statement).into_iter().filter(|name| !is_known(name)));
        // These hide what is outside.
        if let Literal::SomeVars { vars, .. } = &statement.literal {
            unbound.extend(vars.iter().map(|it| it.text()));
        }
    }
    unbound.remove("_");
    let (mut waiting, mut ordered) = (Vec::from_iter(&body.stmts), Vec::new());
    let mut before_terms = None;
    while !waiting.is_empty() {
        let ready = waiting.iter().position(|it| Trial(unbound.clone()).is_ready(it));
        if ready.is_none() {
            let mut trial = Trial(unbound.clone());
            if collects.iter().all(|term| trial.reads(term)) && trial.0 != unbound {
                (unbound, before_terms) = (trial.0, Some(ordered.len()));
                continue;
            }
        }
        // If none is sure to be ready, the first has a form that binds in another way, or is unsafe.
        let next = waiting.remove(ready.unwrap_or(0));
        variables(next).iter().for_each(|name| _ = unbound.remove(name));
        ordered.push(next);
    }
    (ordered, before_terms.unwrap_or(body.stmts.len()))
}

/// The names in `statement`, without those in the bodies that it encloses.
fn variables(statement: &LiteralStmt) -> Vec<&str> {
    fn add<'m>(expr: &'m Expr, names: &mut Vec<&'m str>) {
        match expr {
            Expr::Var { span, .. } => names.push(span.text()),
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
    fn is_ready(mut self, statement: &'m LiteralStmt) -> bool {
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
