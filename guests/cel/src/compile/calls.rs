//! Operators, functions and methods.

use cel::{
    IdedExpr,
    common::ast::{CallExpr, Expr, LiteralValue, operators},
};
use plimsoll_goregex::Regex;

use super::{Compiled, Compiler, names::split, refuse, select};
use crate::{
    Value, did_you_mean,
    library::{self, Search},
    node::{Call, HostCall, Key, Node, Pattern},
    operators::Operator,
};

impl Compiler<'_> {
    #[inline(never)]
    pub(super) fn call(&mut self, tree: &IdedExpr, call: &CallExpr) -> Compiled {
        let name = call.func_name.as_str();
        if let Some(target) = &call.target {
            return self.method(tree, name, target, &call.args);
        }
        if let (Some(operator), [left, right]) = (Operator::named(name), &call.args[..]) {
            check_comparison(tree, operator, left, right)?;
            let operands = self.pair(left, right)?;
            if let host @ Some(_) = self.env.find_function(name, false, 2) {
                let (name, arguments) = (self.text(name), Vec::from(*operands));
                let call = Call { name, method: false, overloads: Vec::new(), host, arguments };
                return Ok(Node::Call(Box::new(call)));
            }
            let is_known = self.has_known_overload(operator, &operands);
            return Ok(Node::Binary(operator, operands, is_known));
        }
        match (name, &call.args[..]) {
            (operators::LOGICAL_AND, operands) => self.logic(false, operands),
            (operators::LOGICAL_OR, operands) => self.logic(true, operands),
            (operators::LOGICAL_NOT, [operand]) => Ok(Node::Not(Box::new(self.node(operand)?))),
            (operators::CONDITIONAL, [test, yes, no]) => self.conditional(test, yes, no),
            (operators::INDEX, [operand, key]) => self.index(operand, key, false),
            (operators::OPT_INDEX | operators::OPT_SELECT, [operand, key]) => {
                self.index(operand, key, true)
            }
            ("dyn", [operand]) => self.node(operand),
            _ => self.function(tree, name.trim_start_matches('.'), None, &call.args),
        }
    }

    fn pair(&mut self, left: &IdedExpr, right: &IdedExpr) -> Compiled<Box<[Node; 2]>> {
        Ok(Box::new([self.node(left)?, self.node(right)?]))
    }

    #[inline(never)]
    fn conditional(&mut self, test: &IdedExpr, yes: &IdedExpr, no: &IdedExpr) -> Compiled {
        Ok(Node::Conditional(Box::new([self.node(test)?, self.node(yes)?, self.node(no)?])))
    }

    #[inline(never)]
    fn logic(&mut self, short_circuit: bool, operands: &[IdedExpr]) -> Compiled {
        let mut flat = Vec::with_capacity(operands.len());
        for operand in operands {
            match self.node(operand)? {
                Node::Logic(same, inner) if same == short_circuit => flat.extend(inner),
                node => flat.push(node),
            }
        }
        Ok(Node::Logic(short_circuit, flat))
    }

    #[inline(never)]
    fn index(&mut self, operand: &IdedExpr, key: &IdedExpr, optional: bool) -> Compiled {
        let operand = match &key.expr {
            Expr::Literal(LiteralValue::String(field)) => {
                self.operand_for(operand, field.inner())?
            }
            _ => self.node(operand)?,
        };
        let key = match self.node(key)? {
            Node::Constant(Value::Str(field)) => Key::Field(field),
            key => Key::Computed(key),
        };
        Ok(select(operand, key, optional))
    }

    #[inline(never)]
    fn method(
        &mut self,
        tree: &IdedExpr,
        name: &str,
        target: &IdedExpr,
        arguments: &[IdedExpr],
    ) -> Compiled {
        if let Some(full) = self.qualified(target, name) {
            if let ("cel.bind", true, [variable, value, body]) =
                (full.as_str(), self.env.has_bind, arguments)
            {
                return self.bind_macro(variable, value, body);
            }
            return self.function(tree, &full, None, arguments);
        }
        if let Some(node) = self.extended_macro(name, target, arguments)? {
            return Ok(node);
        }
        match (name, arguments) {
            ("or" | "orValue", [other]) => {
                Ok(Node::Or(self.pair(target, other)?, name == "orValue"))
            }
            _ => self.function(tree, name, Some(target), arguments),
        }
    }

    /// The qualified name, if `target.name(...)` calls a function such as `sets.contains`.
    #[inline(never)]
    fn qualified(&self, target: &IdedExpr, name: &str) -> Option<String> {
        let (root, fields) = split(target);
        let Expr::Ident(root) = &root.expr else { return None };
        let root = root.trim_start_matches('.');
        let prefix = fields.iter().fold(format!("{root}."), |full, (_, field)| full + field + ".");
        let full = format!("{prefix}{name}");
        let is_variable =
            self.locals.iter().any(|local| local == root) || self.env.names.contains_key(root);
        let means_function =
            |known: &str| known == full || !is_variable && known.starts_with(&prefix);
        let is_other_extension = !is_variable && OTHER_EXTENSIONS.contains(&root);
        (is_other_extension || self.signatures().any(|(known, ..)| means_function(known)))
            .then_some(full)
    }

    fn signatures(&self) -> impl Iterator<Item = (&str, bool, usize)> {
        let declared = self.env.functions.iter().map(|s| (s.name.as_str(), s.method, s.arity));
        library::overloads().map(|o| (o.name, o.method, o.arity)).chain(declared)
    }

    #[inline(never)]
    fn function(
        &mut self,
        tree: &IdedExpr,
        name: &str,
        target: Option<&IdedExpr>,
        arguments: &[IdedExpr],
    ) -> Compiled {
        let operands: Vec<_> = target.into_iter().chain(arguments).collect();
        // Check the name first: the arguments of a misspelt macro use an undeclared variable.
        let signature = (name, target.is_some(), operands.len());
        if !self.signatures().any(|known| known == signature) {
            // An error in the receiver comes first in the text, and may be the cause.
            self.nodes(target)?;
            return self.unknown_function(tree, name, target.is_some(), operands.len());
        }
        let nodes = self.nodes(operands.iter().copied())?;
        self.bind(tree, name, target.is_some(), nodes, &operands)
    }

    #[inline(never)]
    fn bind(
        &mut self,
        tree: &IdedExpr,
        name: &str,
        method: bool,
        mut nodes: Vec<Node>,
        operands: &[&IdedExpr],
    ) -> Compiled {
        let arity = nodes.len();
        let overloads: Vec<_> = library::overloads()
            .filter(|o| o.name == name && o.method == method && o.arity == arity)
            .collect();
        let host = self.env.find_function(name, method, arity);

        // The API server checks literal arguments at load, and computed ones only at run time.
        let literal = |index: usize| {
            operands.get(index).copied().filter(|at| matches!(at.expr, Expr::Literal(_)))
        };
        let values = nodes.iter().enumerate().map(|(index, node)| match node {
            Node::Constant(value) if *value != Value::Null => literal(index).map(|_| *value),
            _ => None,
        });
        if let (Some(values), None) = (values.collect::<Option<Vec<_>>>(), host)
            && name != "lists.range"
            && overloads.iter().all(|o| (o.run)(self.env.constants, &values).is_none())
        {
            let types: Vec<_> = values.iter().map(Value::type_name).collect();
            return refuse(
                tree,
                name,
                format!("`{name}` does not apply to ({})", types.join(", ")),
                None,
            );
        }
        if let (Some(search), Some(Value::Str(pattern))) =
            (Search::named(name), nodes.get(1).and_then(Node::constant))
        {
            match (Regex::new(pattern), literal(1)) {
                (Ok(regex), _) => {
                    let pattern = Pattern { regex, source: nodes.remove(1), method };
                    return Ok(Node::Search(search, Box::new(pattern), nodes));
                }
                (Err(reason), Some(at)) => {
                    let help = "patterns are RE2, which has no lookaround or backreferences";
                    return refuse(
                        at,
                        "",
                        format!("invalid regular expression: {reason}"),
                        Some(help.into()),
                    );
                }
                (Err(_), None) => {}
            }
        }
        if let ("duration" | "timestamp", false, [Node::Constant(value @ Value::Str(text))]) =
            (name, method, &nodes[..])
            && let Some(at) = literal(0)
            && overloads
                .iter()
                .any(|o| matches!((o.run)(self.env.constants, &[*value]), Some(Err(_))))
        {
            let help = match name {
                "duration" => "write it like `1h30m`; the largest unit is `h`",
                _ => "write it like `2026-01-31T12:00:00Z`",
            };
            return refuse(
                at,
                "",
                format!("invalid {name} `{}`", text.escape_debug()),
                Some(help.into()),
            );
        }
        let arguments = || nodes.iter().map(Node::constant).collect();
        self.calls.extend(host.map(|function| HostCall { function, arguments: arguments() }));
        let name = self.text(name);
        Ok(Node::Call(Box::new(Call { name, method, overloads, host, arguments: nodes })))
    }

    #[inline(never)]
    fn unknown_function(
        &self,
        tree: &IdedExpr,
        name: &str,
        method: bool,
        arity: usize,
    ) -> Compiled {
        let word = name.rsplit('.').next().unwrap_or(name);
        let known = || self.signatures().chain(super::macros::SIGNATURES.iter().copied());
        let mut signatures: Vec<String> = known()
            .filter(|known| known.0 == name)
            .map(|(_, method, arity)| signature_text(name, method, arity))
            .collect();
        signatures.sort();
        signatures.dedup();
        if !signatures.is_empty() {
            let message = format!("there is no function {}", signature_text(name, method, arity));
            return refuse(tree, word, message, Some(format!("write {}", signatures.join(" or "))));
        }
        let help = match name.split_once('.') {
            Some((library, _)) if OTHER_EXTENSIONS.contains(&library) && !self.env.has_bind => {
                Some(format!("Kubernetes does not have CEL's `{library}` extension"))
            }
            _ => did_you_mean(name, known().map(|known| known.0)),
        };
        refuse(tree, word, format!("undeclared function `{name}`"), help)
    }
}

/// `a.?b == 'x'` is never true. The API server's type checker refuses it, and so does this.
#[inline(never)]
fn check_comparison(
    tree: &IdedExpr,
    operator: Operator,
    left: &IdedExpr,
    right: &IdedExpr,
) -> Compiled<()> {
    let is_plain = |tree: &IdedExpr| matches!(&tree.expr, Expr::Literal(value) if *value != LiteralValue::Null);
    if matches!(operator, Operator::Equal | Operator::NotEqual)
        && (is_plain(right) && is_optional(left) || is_plain(left) && is_optional(right))
    {
        let help = "unwrap it with `.orValue(...)`, or compare it with `optional.of(...)`";
        return refuse(
            tree,
            "",
            "an optional is compared with a plain value".into(),
            Some(help.into()),
        );
    }
    Ok(())
}

/// Whether this is a chain of selections with a `.?` or `[?]` in it.
fn is_optional(mut tree: &IdedExpr) -> bool {
    loop {
        let Expr::Call(call) = &split(tree).0.expr else { return false };
        match (call.func_name.as_str(), call.args.first()) {
            (operators::INDEX, Some(operand)) => tree = operand,
            (name, _) => return matches!(name, operators::OPT_INDEX | operators::OPT_SELECT),
        }
    }
}

/// CEL extensions that Kubernetes does not enable.
const OTHER_EXTENSIONS: &[&str] = &["base64", "cel", "math", "regex"];

/// A signature for messages, such as `_.split(_)`.
fn signature_text(name: &str, method: bool, arity: usize) -> String {
    let arguments = vec!["_"; arity - usize::from(method)].join(", ");
    format!("`{}{name}({arguments})`", if method { "_." } else { "" })
}
