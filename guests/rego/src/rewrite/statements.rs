//! Writes the statements of a body.

use regorus::unstable::{
    AssignOp, BoolOp, Expr, Literal, LiteralStmt, Query, Ref, Span, WithModifier,
};

use super::{
    Writer, field, mark,
    order::{Order, order},
    path,
};
use crate::{builtins::operators::COLLECTION, syntax};

impl<'m> Writer<'m> {
    pub(super) fn statements(&mut self, query: &'m Query) -> Vec<String> {
        self.order(query, &[]).statements.into_iter().flat_map(|it| self.statement(it)).collect()
    }

    pub(super) fn order(&mut self, query: &'m Query, collects: &[&'m Ref<Expr>]) -> Order<'m> {
        let order = order(query, collects, |name| self.scopes.is_known(name));
        // A head or a collected term can bind it too, so a use outside the body gives no certainty.
        let is_only_here = |variable: &&Span| {
            let is_use =
                |it: &Expr| matches!(it, Expr::Var { span, .. } if span.text() == variable.text());
            let mut outside = 0;
            syntax::walk(self.rule, &mut |it| outside += i32::from(is_use(it)));
            syntax::query(query, &mut |it| outside -= i32::from(is_use(it)));
            outside == 0
        };
        if let Some(variable) = order.only_negated.filter(is_only_here) {
            self.scopes
                .mistake
                .get_or_insert((variable, "is unsafe: `not` cannot give it a value"));
        }
        order
    }

    /// Joins `statements` so that they run in this order. regorus keeps the written order of a body
    /// that it cannot sort, as one is that reads a variable which nothing binds.
    pub(super) fn body(&mut self, statements: Vec<String>) -> String {
        let unbound = (statements.len() > 1).then(|| self.scopes.generate("unbound"));
        let first = unbound.map(|name| format!("some {name}; not {name}"));
        Vec::from_iter(first.into_iter().chain(statements)).join("; ")
    }

    pub(super) fn statement(&mut self, statement: &'m LiteralStmt) -> Vec<String> {
        let modifiers = String::from_iter(statement.with_mods.iter().map(|it| self.modifier(it)));
        let mut all = Vec::new();
        let last = match &statement.literal {
            // A name of its own is declaration enough, and regorus refuses `some` within a loop.
            Literal::SomeVars { vars, .. } => {
                vars.iter().for_each(|it| _ = self.scopes.declare(it));
                return all;
            }
            Literal::SomeIn { key, value, collection, .. } => {
                let collection = self.collection(collection);
                let patterns = Vec::from_iter(key.iter().chain([value]).map(|it| self.pattern(it)));
                format!("some {} in {collection}", patterns.join(", "))
            }
            Literal::Every { key, value, domain, query, .. } => {
                // An undefined domain must end the body before the loop is reached.
                let (domain, name) = (self.collection(domain), self.scopes.generate("domain"));
                all.push(format!("{name} = {domain}"));
                self.scopes.enter();
                let names =
                    Vec::from_iter(key.iter().chain([value]).map(|it| self.scopes.declare(it)));
                let statements = self.statements(query);
                let body = self.body(statements);
                self.scopes.leave();
                format!("every {} in {name} {{ {body} }}", names.join(", "))
            }
            Literal::Expr { expr, .. } => self.positive(expr),
            Literal::NotExpr { expr, .. } => format!("not {}", self.negated(expr, &mut all)),
        };
        all.push(last);
        all.into_iter().map(|it| mark(&statement.span) + &it + &modifiers).collect()
    }

    /// regorus finds what `with` replaces only by its full path.
    fn modifier(&mut self, modifier: &'m WithModifier) -> String {
        let names = syntax::names(&modifier.refr);
        let target = match names.first().and_then(|first| self.paths.get(first)) {
            Some(root) => root.clone() + &String::from_iter(names[1..].iter().map(|it| field(it))),
            None => path(&modifier.refr),
        };
        format!(" with {target} as {}", self.expression(&modifier.r#as))
    }

    fn pattern(&mut self, pattern: &'m Expr) -> String {
        self.scopes.declare_pattern(pattern);
        self.expression(pattern)
    }

    /// What a loop goes over, which is undefined if it is not a collection.
    fn collection(&mut self, expr: &'m Expr) -> String {
        let is_sure = matches!(
            expr,
            Expr::Array { .. }
                | Expr::Set { .. }
                | Expr::Object { .. }
                | Expr::ArrayCompr { .. }
                | Expr::SetCompr { .. }
        );
        if is_sure {
            self.expression(expr)
        } else {
            format!("{COLLECTION}({})", self.expression(expr))
        }
    }

    fn positive(&mut self, expr: &'m Expr) -> String {
        match expr {
            // The variables have names of their own, and regorus refuses some correct uses of `:=`.
            Expr::AssignExpr { op: AssignOp::ColEq, lhs, rhs, .. } => {
                let value = self.expression(rhs);
                format!("{} = {value}", self.pattern(lhs))
            }
            _ => self.operation(expr, &mut Self::expression),
        }
    }

    /// What follows `not`. As OPA's compiler does, this moves operands into the statements `before`.
    /// Only a chain that stands alone or in an equation stays, and so may be undefined.
    fn negated(&mut self, expr: &'m Expr, before: &mut Vec<String>) -> String {
        match expr {
            Expr::BoolExpr { op: BoolOp::Eq, .. } | Expr::AssignExpr { .. } => {
                self.operation(expr, &mut |writer, side| writer.chain_of_variables(side, before))
            }
            Expr::Var { .. } | Expr::RefDot { .. } | Expr::RefBrack { .. } => {
                self.chain_of_variables(expr, before)
            }
            _ => self.operation(expr, &mut |writer, operand| writer.variable_for(operand, before)),
        }
    }

    fn chain_of_variables(&mut self, expr: &'m Expr, before: &mut Vec<String>) -> String {
        match expr {
            Expr::Var { .. } => self.expression(expr),
            Expr::RefDot { refr, field: name, .. } => {
                self.chain_of_variables(refr, before) + &field(name.0.text())
            }
            Expr::RefBrack { refr, index, .. } => {
                format!(
                    "{}[{}]",
                    self.chain_of_variables(refr, before),
                    self.variable_for(index, before)
                )
            }
            _ => self.variable_for(expr, before),
        }
    }

    /// `expr` with a new variable for each part that can be undefined.
    fn variable_for(&mut self, expr: &'m Expr, before: &mut Vec<String>) -> String {
        let mut each = |writer: &mut Self, item: &'m Ref<Expr>| writer.variable_for(item, before);
        match expr {
            Expr::Var { span, .. } if !self.scopes.is_document(span.text()) => {
                self.expression(expr)
            }
            Expr::String { .. }
            | Expr::RawString { .. }
            | Expr::Number { .. }
            | Expr::Bool { .. }
            | Expr::Null { .. } => self.expression(expr),
            Expr::Array { items, .. } => {
                format!("[{}]", Vec::from_iter(items.iter().map(|it| each(self, it))).join(", "))
            }
            Expr::Object { fields, .. } => {
                let fields = fields
                    .iter()
                    .map(|(_, key, value)| format!("{}: {}", each(self, key), each(self, value)));
                format!("{{{}}}", Vec::from_iter(fields).join(", "))
            }
            _ => {
                let (value, name) = (self.expression(expr), self.scopes.generate("operand"));
                before.push(format!("{name} = {value}"));
                name
            }
        }
    }
}
