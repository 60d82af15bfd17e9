//! The types of macros.

use cel::{
    IdedExpr,
    common::ast::{CallExpr, ComprehensionExpr, Expr, LiteralValue},
};

use super::{
    checker::{Checker, UNWRAP, place, unknown},
    parsed::Place,
    signatures::SORT_BY,
    tree::{Form, Node, Variables},
    types::Type,
};
use crate::node::Fold;

/// The API server keeps this name for a macro's result.
const ACCUMULATOR: &str = "__result__";

/// What a macro is applied to, and what it does with each item.
struct Parts<'t> {
    fold: Fold,
    range: &'t IdedExpr,
    variables: Variables<'t>,
    filter: Option<&'t IdedExpr>,
    body: &'t IdedExpr,
}

impl<'t> Checker<'_, 't> {
    /// Checks a macro that the parser has expanded.
    #[inline(never)]
    pub(super) fn standard_macro(&mut self, id: u64, expansion: &'t ComprehensionExpr) -> Node<'t> {
        let Some(parts) = recover(expansion) else { return unknown(id) };
        // The parser gives both spellings the same expansion, so only the text tells them apart.
        let at = Place::Callee(id, "existsOne");
        if parts.fold == Fold::ExistsOne
            && !self.is_lenient()
            && self.parsed.source.contains("existsOne")
            && self.parsed.source[self.parsed.offset(at)..].starts_with("existsOne")
        {
            let help = "with one variable, write `exists_one`";
            self.error(at, "`existsOne` needs two variables".into(), Some(help.into()));
        }
        self.fold(id, &parts)
    }

    /// Checks a macro that the parser leaves as a call, if `call` is one.
    #[inline(never)]
    pub(super) fn extended_macro(
        &mut self,
        id: u64,
        call: &'t CallExpr,
        range: &'t IdedExpr,
    ) -> Option<Node<'t>> {
        let (fold, count) = match (call.func_name.as_str(), &call.args[..]) {
            (name @ ("optMap" | "optFlatMap"), [variable, body]) => {
                let variable = self.variable(variable);
                return Some(self.optional_map(id, range, variable, body, name == "optFlatMap"));
            }
            ("sortBy", [_, _]) => (Fold::SortBy, 1),
            ("all", [_, _, _]) => (Fold::All, 2),
            ("exists", [_, _, _]) => (Fold::Exists, 2),
            ("existsOne" | "exists_one", [_, _, _]) => (Fold::ExistsOne, 2),
            ("transformList", [_, _, _] | [_, _, _, _]) => (Fold::List, 2),
            ("transformMap", [_, _, _] | [_, _, _, _]) => (Fold::Map, 2),
            ("transformMapEntry", [_, _, _] | [_, _, _, _]) => (Fold::MapEntries, 2),
            _ => return None,
        };
        let (names, rest) = call.args.split_at(count);
        let (body, filter) = rest.split_last()?;
        let variables = (self.variable(&names[0]), names.get(1).map(|name| self.variable(name)));
        if variables.1 == Some(variables.0) {
            let message = format!("both variables are called `{}`", variables.0);
            self.error(Place::Node(names[1].id), message, None);
        }
        Some(self.fold(id, &Parts { fold, range, variables, filter: filter.first(), body }))
    }

    fn variable(&mut self, tree: &'t IdedExpr) -> &'t str {
        if let Expr::Ident(name) = &tree.expr {
            return name;
        }
        self.error(Place::Node(tree.id), "a macro's variable must be a simple name".into(), None);
        ""
    }

    fn fold(&mut self, id: u64, parts: &Parts<'t>) -> Node<'t> {
        let (mut children, outer) = (vec![self.node(parts.range)], self.locals.len());
        let first = self.declare(&children[0], parts.variables);
        for tree in parts.filter.into_iter().chain([parts.body]) {
            children.push(self.node(tree));
        }
        self.locals.truncate(outer);
        let of = self.folded(parts.fold, first, &children);
        Node::new(id, self.types.resolve(&of), Form::Loop(parts.fold, parts.variables), children)
    }

    /// Declares a macro's variables, and gives the type of the first.
    #[inline(never)]
    fn declare(&mut self, range: &Node<'_>, (first, second): Variables<'t>) -> Type {
        if !self.is_lenient() && (first == ACCUMULATOR || second == Some(ACCUMULATOR)) {
            self.error(place(range), format!("a variable cannot be called `{ACCUMULATOR}`"), None);
        }
        let (key, value) = match self.types.resolve(&range.of) {
            Type::List(item) if second.is_none() => (Type::clone(&item), Type::Dyn),
            Type::List(item) => (Type::Int, Type::clone(&item)),
            Type::Map(key, value) => (Type::clone(&key), Type::clone(&value)),
            Type::Struct(_) if self.is_lenient() => (Type::String, Type::Dyn),
            Type::Null if self.is_lenient() => (Type::Null, Type::Null),
            open @ (Type::Dyn | Type::Unknown | Type::Parameter(_)) => {
                self.types.fit([(&Type::Dyn, &open)]);
                (Type::Dyn, Type::Dyn)
            }
            other => {
                let message = format!("a macro needs a list or a map, but found `{other}`");
                let help = matches!(other, Type::Optional(_)).then(|| UNWRAP.into());
                (self.error(place(range), message, help), Type::Unknown)
            }
        };
        self.locals.push((first, key.clone()));
        self.locals.extend(second.map(|second| (second, value)));
        key
    }

    #[inline(never)]
    fn folded(&mut self, fold: Fold, key: Type, children: &[Node<'_>]) -> Type {
        let [range, filter @ .., body] = children else { return Type::Unknown };
        filter.iter().for_each(|filter| self.expect(filter, &Type::Bool));
        match fold {
            Fold::All | Fold::Exists | Fold::ExistsOne => {
                self.expect(body, &Type::Bool);
                Type::Bool
            }
            Fold::List => Type::list(body.of.clone()),
            Fold::Map => Type::map(key, body.of.clone()),
            Fold::MapEntries => {
                let entries = Type::map(self.types.parameter(), self.types.parameter());
                self.expect(body, &entries);
                entries
            }
            Fold::SortBy => {
                let arguments = [&range.of, &Type::list(body.of.clone())];
                self.resolve(SORT_BY, &arguments, &mut Vec::new()).unwrap_or_else(|| {
                    let message = format!("`{}` cannot be sorted by `{}`", range.of, body.of);
                    self.error(place(body), message, None)
                })
            }
        }
    }

    #[inline(never)]
    fn optional_map(
        &mut self,
        id: u64,
        optional: &'t IdedExpr,
        variable: &'t str,
        body: &'t IdedExpr,
        is_flat: bool,
    ) -> Node<'t> {
        let (optional, value) = (self.node(optional), self.types.parameter());
        self.expect(&optional, &Type::optional(value.clone()));
        self.locals.push((variable, self.types.resolve(&value)));
        let body = self.node(body);
        self.locals.pop();
        // The result is that of `optional.hasValue() ? present : optional.none()`.
        let present = if is_flat { body.of.clone() } else { Type::optional(body.of.clone()) };
        let (absent, of) = (Type::optional(self.types.parameter()), self.types.parameter());
        if !self.types.fit([(&present, &of), (&absent, &of)]) {
            self.expect(&body, &absent);
        }
        let form = Form::OptMap(variable, is_flat);
        Node::new(id, self.types.resolve(&of), form, vec![optional, body])
    }
}

/// The macro that the parser turned into `expansion`, which its first value and its step tell.
fn recover(expansion: &ComprehensionExpr) -> Option<Parts<'_>> {
    fn operands(tree: &IdedExpr) -> &[IdedExpr] {
        match &tree.expr {
            Expr::Call(call) => &call.args,
            Expr::List(list) => &list.elements,
            _ => &[],
        }
    }
    let (fold, filter, body) = match (&expansion.accu_init.expr, operands(&expansion.loop_step)) {
        (Expr::Literal(LiteralValue::Boolean(start)), [_, body]) => {
            (if *start.inner() { Fold::All } else { Fold::Exists }, None, body)
        }
        (Expr::Literal(_), [body, ..]) => (Fold::ExistsOne, None, body),
        (_, [_, appended]) => (Fold::List, None, operands(appended).first()?),
        (_, [filter, step, _]) => {
            (Fold::List, Some(filter), operands(operands(step).last()?).first()?)
        }
        _ => return None,
    };
    let (range, variables) = (&expansion.iter_range, (expansion.iter_var.as_str(), None));
    Some(Parts { fold, range, variables, filter, body })
}
