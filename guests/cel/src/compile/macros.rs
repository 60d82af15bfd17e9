//! Macros, which become loops that need no accumulator.

use cel::{
    IdedExpr,
    common::ast::{ComprehensionExpr, Expr, LiteralValue, operators},
};

use super::{Compiled, Compiler, refuse};
use crate::{
    library,
    node::{Call, Fold, Loop, Node},
};

/// For suggestions: the name, whether it is a method, and its arity with the receiver.
pub(super) const SIGNATURES: &[(&str, bool, usize)] = &[
    ("all", true, 3),
    ("dyn", false, 1),
    ("exists", true, 3),
    ("existsOne", true, 3),
    ("exists_one", true, 3),
    ("filter", true, 3),
    ("has", false, 1),
    ("map", true, 3),
    ("optFlatMap", true, 3),
    ("optMap", true, 3),
    ("or", true, 2),
    ("orValue", true, 2),
    ("sortBy", true, 3),
    ("transformList", true, 4),
    ("transformMap", true, 4),
    ("transformMapEntry", true, 4),
];

impl Compiler<'_> {
    /// Recovers `all`, `exists`, `exists_one`, `map` or `filter` from the parser's expansion.
    #[inline(never)]
    pub(super) fn standard_macro(
        &mut self,
        tree: &IdedExpr,
        expansion: &ComprehensionExpr,
    ) -> Compiled {
        let parts = match (&expansion.accu_init.expr, operation(&expansion.loop_step)) {
            (_, Some((operators::LOGICAL_AND, [_, test]))) => Some((Fold::All, None, test)),
            (_, Some((operators::LOGICAL_OR, [_, test]))) => Some((Fold::Exists, None, test)),
            (Expr::Literal(LiteralValue::Int(_)), Some((_, [test, _, _]))) => {
                Some((Fold::ExistsOne, None, test))
            }
            (_, Some((_, [test, step, _]))) => {
                appended(step).map(|item| (Fold::List, Some(test), item))
            }
            _ => appended(&expansion.loop_step).map(|item| (Fold::List, None, item)),
        };
        let Some((fold, filter, body)) = parts else {
            return refuse(tree, "", "this macro is not supported".into(), None);
        };
        self.comprehension(fold, &expansion.iter_range, &[&expansion.iter_var], filter, body)
    }

    /// Compiles the macros that the parser leaves as calls.
    #[inline(never)]
    pub(super) fn extended_macro(
        &mut self,
        name: &str,
        target: &IdedExpr,
        arguments: &[IdedExpr],
    ) -> Compiled<Option<Node>> {
        let fold = match (name, arguments) {
            ("optMap" | "optFlatMap", [variable, body]) => {
                let target = self.node(target)?;
                return self.opt_map(target, variable, body, name == "optFlatMap").map(Some);
            }
            ("sortBy", [variable, key]) => {
                return self
                    .comprehension(Fold::SortBy, target, &[identifier(variable)?], None, key)
                    .map(Some);
            }
            ("all", [_, _, _]) => Fold::All,
            ("exists", [_, _, _]) => Fold::Exists,
            ("existsOne" | "exists_one", [_, _, _]) => Fold::ExistsOne,
            ("transformList", [_, _, _] | [_, _, _, _]) => Fold::List,
            ("transformMap", [_, _, _] | [_, _, _, _]) => Fold::Map,
            ("transformMapEntry", [_, _, _] | [_, _, _, _]) => Fold::MapEntries,
            _ => return Ok(None),
        };
        let [first, second, filter @ .., body] = arguments else { return Ok(None) };
        let variables = [identifier(first)?, identifier(second)?];
        if variables[0] == variables[1] {
            return refuse(
                second,
                "",
                format!("both variables are called `{}`", variables[0]),
                None,
            );
        }
        self.comprehension(fold, target, &variables, filter.first(), body).map(Some)
    }

    /// `cel.bind(x, value, body)` is `optional.of(value).optFlatMap(x, body)` with a body of any type.
    #[inline(never)]
    pub(super) fn bind_macro(
        &mut self,
        variable: &IdedExpr,
        value: &IdedExpr,
        body: &IdedExpr,
    ) -> Compiled {
        let name = "optional.of";
        let overloads = library::overloads().filter(|it| it.name == name).collect();
        let arguments = vec![self.node(value)?];
        let wrapped = Call { name, method: false, overloads, host: None, arguments };
        self.opt_map(Node::Call(Box::new(wrapped)), variable, body, true)
    }

    fn opt_map(
        &mut self,
        target: Node,
        variable: &IdedExpr,
        body: &IdedExpr,
        is_flat: bool,
    ) -> Compiled {
        let variable = self.text(identifier(variable)?);
        self.locals.push(variable.into());
        self.typed_locals.push(self.typed(&target));
        let operands = Box::new([target, self.node(body)?]);
        self.locals.pop();
        self.typed_locals.pop();
        Ok(Node::OptMap(operands, is_flat, variable))
    }

    fn comprehension(
        &mut self,
        fold: Fold,
        range: &IdedExpr,
        variables: &[&str],
        filter: Option<&IdedExpr>,
        body: &IdedExpr,
    ) -> Compiled {
        let range = self.node(range)?;
        let outer = self.locals.len();
        self.locals.extend(variables.iter().map(|name| (*name).to_owned()));
        self.typed_locals.resize(self.locals.len(), self.typed(&range).saturating_sub(1));
        let filter = filter.map(|filter| self.node(filter)).transpose()?;
        let body = self.node(body)?;
        let (pairs, typed) = (variables.len() == 2, self.typed(&body));
        self.locals.truncate(outer);
        self.typed_locals.truncate(outer);
        let names = variables.iter().map(|name| self.text(name)).collect();
        Ok(Node::Loop(Box::new(Loop { fold, range, pairs, names, filter, body, typed })))
    }
}

fn operation(tree: &IdedExpr) -> Option<(&str, &[IdedExpr])> {
    let Expr::Call(call) = &tree.expr else { return None };
    Some((&call.func_name, &call.args))
}

/// The `item` of `accumulator + [item]`.
fn appended(step: &IdedExpr) -> Option<&IdedExpr> {
    match operation(step)? {
        (operators::ADD, [_, IdedExpr { expr: Expr::List(list), .. }]) => list.elements.first(),
        _ => None,
    }
}

fn identifier(tree: &IdedExpr) -> Compiled<&str> {
    match &tree.expr {
        Expr::Ident(name) => Ok(name),
        _ => refuse(tree, "", "a macro's variable must be a simple name".into(), None),
    }
}
