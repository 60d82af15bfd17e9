//! Writes expressions.

use regorus::unstable::{ArithOp, BinOp, BoolOp, Expr, Query, Ref};
use serde_json::Value as Json;

use super::{Writer, field, metadata, path};
use crate::{
    builtins::{self, operators},
    syntax,
};

type Operand<'w, 'm> = &'w mut dyn FnMut(&mut Writer<'m>, &'m Expr) -> String;

impl<'m> Writer<'m> {
    pub(super) fn list(&mut self, items: &'m [Ref<Expr>]) -> String {
        Vec::from_iter(items.iter().map(|item| self.expression(item))).join(", ")
    }

    pub(super) fn expression(&mut self, expr: &'m Expr) -> String {
        match expr {
            Expr::String { .. } | Expr::RawString { .. } => {
                Json::from(syntax::literal(expr)).to_string()
            }
            Expr::Number { value, .. } | Expr::Bool { value, .. } | Expr::Null { value, .. } => {
                value.to_string()
            }
            Expr::Var { span, .. } => self.scopes.resolve(span),
            Expr::Array { items, .. } => format!("[{}]", self.list(items)),
            Expr::Set { items, .. } if items.is_empty() => "set()".into(),
            Expr::Set { items, .. } => format!("{{{}}}", self.list(items)),
            Expr::Object { fields, .. } => {
                let field = |(_, key, value): &'m (_, Ref<Expr>, Ref<Expr>)| {
                    format!("{}: {}", self.expression(key), self.expression(value))
                };
                format!("{{{}}}", Vec::from_iter(fields.iter().map(field)).join(", "))
            }
            Expr::ArrayCompr { term, query, .. } => {
                format!("[{}]", self.comprehension(&[term], query))
            }
            Expr::SetCompr { term, query, .. } => {
                format!("{{{}}}", self.comprehension(&[term], query))
            }
            Expr::ObjectCompr { key, value, query, .. } => {
                format!("{{{}}}", self.comprehension(&[key, value], query))
            }
            Expr::RefDot { refr, field: name, .. } => self.expression(refr) + &field(name.0.text()),
            Expr::RefBrack { refr, index, .. } => {
                format!("{}[{}]", self.expression(refr), self.expression(index))
            }
            Expr::BoolExpr { .. } | Expr::Membership { .. } | Expr::AssignExpr { .. } => {
                format!("({})", self.operation(expr, &mut Self::expression))
            }
            Expr::Call { .. }
            | Expr::ArithExpr { .. }
            | Expr::BinExpr { .. }
            | Expr::UnaryExpr { .. } => self.operation(expr, &mut Self::expression),
        }
    }

    fn comprehension(&mut self, terms: &[&'m Ref<Expr>], query: &'m Query) -> String {
        self.scopes.enter();
        let order = self.order(query, terms);
        let (before, after) = order.statements.split_at(order.before_terms);
        let body = before.iter().flat_map(|it| self.statement(it)).collect();
        let outer = std::mem::replace(&mut self.results, body);
        let terms = Vec::from_iter(terms.iter().map(|term| self.result(term)));
        let mut statements = std::mem::replace(&mut self.results, outer);
        statements.extend(after.iter().flat_map(|it| self.statement(it)));
        let body = self.body(statements);
        self.scopes.leave();
        format!("{} | {body}", terms.join(": "))
    }

    /// A call or an operator without brackets around it. `operand` writes its operands.
    pub(super) fn operation(&mut self, expr: &'m Expr, operand: Operand<'_, 'm>) -> String {
        let mut pair = |left: &'m Expr, between: &str, right: &'m Expr| {
            format!("{}{between}{}", operand(self, left), operand(self, right))
        };
        match expr {
            Expr::AssignExpr { lhs, rhs, .. } => pair(lhs, " = ", rhs),
            Expr::BoolExpr { op, lhs, rhs, .. } => {
                let symbol = match op {
                    BoolOp::Lt => " < ",
                    BoolOp::Le => " <= ",
                    BoolOp::Eq => " == ",
                    BoolOp::Ge => " >= ",
                    BoolOp::Gt => " > ",
                    BoolOp::Ne => " != ",
                };
                pair(lhs, symbol, rhs)
            }
            Expr::ArithExpr { op, lhs, rhs, .. } => {
                let function = match op {
                    ArithOp::Add => operators::PLUS,
                    ArithOp::Sub => operators::MINUS,
                    ArithOp::Mul => operators::TIMES,
                    ArithOp::Div => operators::DIVIDE,
                    ArithOp::Mod => operators::REMAINDER,
                };
                format!("{function}({})", pair(lhs, ", ", rhs))
            }
            Expr::BinExpr { op: BinOp::Union, lhs, rhs, .. } => {
                format!("{}({})", operators::OR, pair(lhs, ", ", rhs))
            }
            Expr::BinExpr { lhs, rhs, .. } => {
                format!("{}({})", operators::AND, pair(lhs, ", ", rhs))
            }
            Expr::UnaryExpr { expr, .. } => {
                format!("{}(0, {})", operators::MINUS, operand(self, expr))
            }
            Expr::Membership { key, value, collection, .. } => {
                let member = pair(value, " in ", collection);
                key.as_ref()
                    .map_or(member.clone(), |key| format!("{}, {member}", operand(self, key)))
            }
            Expr::Call { fcn, params, .. } => {
                let arguments = Vec::from_iter(params.iter().map(|it| operand(self, it)));
                self.call(&path(fcn), &arguments)
            }
            other => self.expression(other),
        }
    }

    fn call(&self, name: &str, arguments: &[String]) -> String {
        let is_builtin = !self.scopes.is_document(name.split(['.', '[']).next().unwrap_or(name));
        match (name, arguments) {
            _ if !is_builtin => format!("{name}({})", arguments.join(", ")),
            ("rego.metadata.rule", []) => metadata::of(self.rule, self.text).to_string(),
            ("walk", [value]) => format!("{}({value})[_]", operators::WALK),
            ("walk", [value, result]) => format!("{result} = {}({value})[_]", operators::WALK),
            (_, [inputs @ .., result]) if builtins::arguments(name) == Some(inputs.len()) => {
                format!("{result} = {name}({})", inputs.join(", "))
            }
            _ => format!("{name}({})", arguments.join(", ")),
        }
    }
}
