//! The types of operators, functions and methods.

use std::borrow::Cow;

use cel::{
    IdedExpr,
    common::ast::{CallExpr, Expr, LiteralValue, operators},
};

use super::{
    checker::{Checker, UNWRAP, unknown},
    declarations::Dialect,
    parsed::Place,
    signatures::{self, ESCAPE_KEY, NAMESPACES, Overload, QUANTITY, STORED_ONLY},
    tree::{Call, Form, Node, Selection},
    types::Type,
};
use crate::{Value, did_you_mean, library};

/// Advice lists a function's signatures only if it has at most this many.
const MAX_LISTED: usize = 4;

impl<'t> Checker<'_, 't> {
    #[inline(never)]
    pub(super) fn call(&mut self, id: u64, call: &'t CallExpr) -> Node<'t> {
        let (name, mut target) = (call.func_name.trim_start_matches('.'), call.target.as_deref());
        if let (operators::OPT_SELECT, [operand, field]) = (name, &call.args[..])
            && let Expr::Literal(LiteralValue::String(field)) = &field.expr
        {
            return self.select(id, operand, field.inner(), Selection::Optional);
        }
        let mut name = Cow::Borrowed(name);
        if let Some(full) = target.and_then(|target| qualified(target, &name)) {
            (name, target) = (full.into(), None);
        }
        self.check_availability(id, &name);
        if let Some(node) = target.and_then(|target| self.extended_macro(id, call, target)) {
            return node;
        }
        // The API server checks the receiver last, which can change what is inferred.
        let mut children = Vec::with_capacity(call.args.len() + 1);
        for argument in call.args.iter().chain(target) {
            children.push(self.node(argument));
        }
        children.rotate_right(usize::from(target.is_some()));
        self.apply(id, Call { name, is_method: target.is_some(), overloads: Vec::new() }, children)
    }

    #[inline(never)]
    fn check_availability(&mut self, id: u64, name: &str) {
        let at = Place::Callee(id, name);
        if self.declared.dialect == Dialect::New && STORED_ONLY.contains(&name) {
            let help = "Kubernetes 1.35 is the first to take it";
            self.error(
                at,
                format!("`{name}` cannot be used in a new expression"),
                Some(help.into()),
            );
        } else if name == ESCAPE_KEY && !self.declared.has_patches {
            self.error(at, format!("only a mutation can use `{name}`"), None);
        }
    }

    #[inline(never)]
    fn apply(&mut self, id: u64, mut call: Call<'t>, children: Vec<Node<'t>>) -> Node<'t> {
        let of = match (&*call.name, &children[..]) {
            (operators::LOGICAL_AND | operators::LOGICAL_OR, operands) => {
                operands.iter().for_each(|operand| self.expect(operand, &Type::Bool));
                Type::Bool
            }
            (name @ (operators::INDEX | operators::OPT_INDEX), [operand, key])
                if self.is_lenient()
                    && is_struct(&operand.of)
                    && let Some(Value::Str(field)) = key.literal() =>
            {
                let is_plain = name == operators::INDEX;
                let how = if is_plain { Selection::Plain } else { Selection::Optional };
                self.selected(operand, field, how)
            }
            (name, _) => {
                let overloads = signatures::overloads(name, call.is_method);
                let arguments: Vec<_> = children.iter().map(|child| &child.of).collect();
                // These only pass their operands on, so the operands may have different types.
                self.types.widens = self.is_lenient()
                    && matches!(name, operators::CONDITIONAL | operators::ADD | "or" | "orValue");
                let result = self.resolve(overloads, &arguments, &mut call.overloads);
                self.types.widens = false;
                match result {
                    Some(of) => of,
                    None => return self.mismatch(id, &call, &children),
                }
            }
        };
        Node::new(id, of, Form::Call(call), children)
    }

    /// The result of the overloads that `arguments` fit, which are added to `matched`.
    pub(super) fn resolve(
        &mut self,
        overloads: &'static [Overload],
        arguments: &[&Type],
        matched: &mut Vec<&'static Overload>,
    ) -> Option<Type> {
        let (mut result, mut expected) = (None, Vec::with_capacity(arguments.len()));
        for overload in overloads.iter().filter(|it| it.0.len() == arguments.len()) {
            let mut parameters = [None, None];
            let mut parameter = |index: usize| {
                Type::clone(parameters[index].get_or_insert_with(|| self.types.parameter()))
            };
            expected.clear();
            expected.extend(overload.0.iter().map(|pattern| pattern.instance(&mut parameter)));
            let gives = overload.1.instance(&mut parameter);
            if self.types.fit(arguments.iter().copied().zip(&expected)) {
                let gives = self.types.resolve(&gives);
                result = Some(if result.is_none_or(|it| it == gives) { gives } else { Type::Dyn });
                matched.push(overload);
            }
        }
        result
    }

    /// Reports a call that no overload fits.
    #[cold]
    fn mismatch(&mut self, id: u64, call: &Call<'_>, children: &[Node<'_>]) -> Node<'t> {
        let types: Vec<_> = children.iter().map(|child| self.types.finish(&child.of)).collect();
        let (message, help) = match (&*call.name, children) {
            (operators::CONDITIONAL, [test, ..]) if !self.types.fit([(&test.of, &Type::Bool)]) => {
                self.expect(test, &Type::Bool);
                return unknown(id);
            }
            (name, _) if name.starts_with(|c: char| c.is_ascii_alphabetic()) => {
                function_mismatch(name, call.is_method, &types)
            }
            (name, _) => operator_mismatch(name, &types),
        };
        self.error(Place::Callee(id, &call.name), message, help);
        unknown(id)
    }
}

/// The full name, if `target.name(...)` calls a function such as `sets.contains`.
fn qualified(target: &IdedExpr, name: &str) -> Option<String> {
    let Expr::Ident(root) = &target.expr else { return None };
    let root = Some(root.trim_start_matches('.')).filter(|root| NAMESPACES.contains(root))?;
    Some(format!("{root}.{name}")).filter(|full| !signatures::overloads(full, false).is_empty())
}

fn is_struct(of: &Type) -> bool {
    match of {
        Type::Optional(value) => is_struct(value),
        _ => matches!(of, Type::Struct(_)),
    }
}

fn has_optional(types: &[Type]) -> bool {
    types.iter().any(|of| matches!(of, Type::Optional(_)))
}

fn operator_mismatch(name: &str, types: &[Type]) -> (String, Option<String>) {
    let symbol = name.trim_matches(['_', '@']);
    let message = match (name, types) {
        (operators::CONDITIONAL, [_, a, b]) => {
            format!("the branches have different types, `{a}` and `{b}`")
        }
        (operators::EQUALS | operators::NOT_EQUALS, [a, b]) => {
            format!("`{a}` is compared with `{b}`")
        }
        (operators::INDEX | operators::OPT_INDEX, [a, b]) => {
            format!("`{a}` cannot be indexed by `{b}`")
        }
        (_, [a, b]) => format!("`{symbol}` does not apply to `{a}` and `{b}`"),
        _ => format!("`{symbol}` does not apply to `{}`", list(types)),
    };
    let help = match types {
        _ if name == operators::CONDITIONAL => Some("wrap one of them in `dyn(...)`"),
        [Type::Struct(_), _] if name.contains('[') => Some("select the field with `.`"),
        _ if name.contains('[') => None,
        _ if has_optional(types) => Some(UNWRAP),
        [Type::Null, _] | [_, Type::Null] => Some("test for a field with `has(...)`"),
        [of, _] if *of == QUANTITY.plain() => {
            Some("a quantity has `isLessThan`, `isGreaterThan`, `compareTo`, `add` and `sub`")
        }
        [a, b] if a.is_number() && b.is_number() => {
            Some("convert one of them with `int(...)` or `double(...)`")
        }
        [Type::String, other] | [other, Type::String] if other.is_number() => {
            Some("convert one of them with `string(...)`, `int(...)` or `quantity(...)`")
        }
        _ => None,
    };
    (message, help.map(String::from))
}

fn function_mismatch(name: &str, is_method: bool, types: &[Type]) -> (String, Option<String>) {
    let signature = |is_method, types: &[Type]| match types {
        [receiver, rest @ ..] if is_method => format!("`{receiver}.{name}({})`", list(rest)),
        _ => format!("`{name}({})`", list(types)),
    };
    let mut known = Vec::new();
    for is_method in [is_method, !is_method] {
        for (patterns, _) in signatures::overloads(name, is_method) {
            known.push(signature(is_method, &Vec::from_iter(patterns.iter().map(|it| it.plain()))));
        }
    }
    if known.is_empty() {
        let help = did_you_mean(name, library::overloads().map(|it| it.name));
        return (format!("undeclared function `{name}`"), help);
    }
    let help = match known.len() {
        _ if has_optional(types) && !known[0].contains("optional") => Some(UNWRAP.into()),
        ..=MAX_LISTED => Some(format!("there is {}", known.join(" and "))),
        _ => None,
    };
    (format!("there is no function {}", signature(is_method, types)), help)
}

fn list(types: &[Type]) -> String {
    types.iter().map(Type::to_string).collect::<Vec<_>>().join(", ")
}
