//! Identifiers and field selections.

use cel::{IdedExpr, common::ast::Expr};

use super::{Compiled, Compiler, refuse, select};
use crate::{
    Fields, Value, did_you_mean,
    env::Name,
    node::{Item, Key, Node},
};

/// How many names to search for a suggestion. There may be as many errors as names.
const MAX_CANDIDATES: usize = 200;

/// Fields beyond this many in one chain count towards the depth limit. A chain is evaluated in a
/// loop, but the parser's tree of it is dropped recursively.
const MAX_FREE_FIELDS: usize = 250;

const TYPES: &[&str] = &[
    "bool",
    "bytes",
    "double",
    "google.protobuf.Duration",
    "google.protobuf.Timestamp",
    "int",
    "list",
    "map",
    "net.CIDR",
    "net.IP",
    "null_type",
    "optional_type",
    "string",
    "type",
    "uint",
];

/// `a.b.c` as its root and its fields, each with its node.
pub(super) fn split(mut tree: &IdedExpr) -> (&IdedExpr, Vec<(&IdedExpr, &str)>) {
    let mut fields = Vec::new();
    while let Expr::Select(select) = &tree.expr
        && !select.test
    {
        fields.push((tree, select.field.as_str()));
        tree = &select.operand;
    }
    fields.reverse();
    (tree, fields)
}

impl Compiler<'_> {
    #[inline(never)]
    pub(super) fn name(&mut self, tree: &IdedExpr) -> Compiled {
        if let Expr::Select(test) = &tree.expr
            && test.test
        {
            let operand = self.operand_for(&test.operand, &test.field)?;
            return Ok(Node::Has(Box::new(operand), self.text(&test.field)));
        }
        let (root, fields) = split(tree);
        self.check_depth(fields.len().saturating_sub(MAX_FREE_FIELDS))?;
        let (mut node, used) = match &root.expr {
            Expr::Ident(name) => self.resolve(root, name, &fields)?,
            _ => (self.node(root)?, 0),
        };
        for (_, field) in &fields[used..] {
            node = select(node, Key::Field(self.text(field)), false);
        }
        Ok(node)
    }

    /// The operand of `has(operand.field)` or `operand.?field`.
    ///
    /// For a group such as `variables`, the operand holds only that field, so the others stay lazy.
    pub(super) fn operand_for(&mut self, operand: &IdedExpr, field: &str) -> Compiled {
        match &operand.expr {
            Expr::Ident(group)
                if !self.locals.contains(group) && self.members(group).next().is_some() =>
            {
                let (node, used) = self.resolve(operand, group, &[(operand, field)])?;
                Ok(if used == 0 { node } else { Node::Map(None, vec![self.member(field, node)]) })
            }
            _ => self.node(operand),
        }
    }

    /// Resolves `name` with as many of `fields` as possible, and returns how many it used.
    #[inline(never)]
    fn resolve(
        &mut self,
        root: &IdedExpr,
        name: &str,
        fields: &[(&IdedExpr, &str)],
    ) -> Compiled<(Node, usize)> {
        if let Some(index) = self.locals.iter().rposition(|local| local == name) {
            return Ok((Node::Local(index), 0));
        }
        let (env, name) = (self.env, name.trim_start_matches('.'));
        // No declared name has more parts than this.
        for used in (0..=fields.len().min(4)).rev() {
            let full =
                fields[..used].iter().fold(name.to_owned(), |full, (_, field)| full + "." + field);
            if let Some(declared) = env.names.get(&full) {
                return Ok((self.declared(root, &full, declared, &fields[used..])?, used));
            }
            if full == "google.protobuf.NullValue.NULL_VALUE" {
                return Ok((Node::Constant(Value::Int(0)), used));
            }
            if let Some(name) = TYPES.iter().find(|name| **name == full) {
                return Ok((Node::Constant(Value::Type(name)), used));
            }
        }
        let limit = if fields.is_empty() { usize::MAX } else { MAX_CANDIDATES };
        let members: Vec<String> = self.members(name).take(limit).map(str::to_owned).collect();
        match fields.first() {
            _ if members.is_empty() => {
                let roots =
                    env.names.iter().filter(|(_, name)| !matches!(name, Name::Unavailable(..)));
                let roots =
                    roots.filter_map(|(name, _)| name.split('.').next()).take(MAX_CANDIDATES);
                let help = did_you_mean(name, roots.chain(self.locals.iter().map(String::as_str)));
                refuse(root, "", format!("undeclared name `{name}`"), help)
            }
            Some((at, field)) => {
                let help = did_you_mean(field, members.iter().map(String::as_str))
                    .unwrap_or_else(|| "a variable must be declared before it is used".into());
                refuse(at, "", format!("undeclared name `{name}.{field}`"), Some(help))
            }
            None => {
                let mut entries = Vec::new();
                for member in &members {
                    let (node, _) = self.resolve(root, name, &[(root, member)])?;
                    entries.push(self.member(member, node));
                }
                Ok((Node::Map(None, entries), 0))
            }
        }
    }

    fn declared(
        &mut self,
        root: &IdedExpr,
        name: &str,
        declared: &Name,
        fields: &[(&IdedExpr, &str)],
    ) -> Compiled {
        match declared {
            Name::Unavailable(message, help) => {
                refuse(root, "", message.clone(), Some(help.clone()))
            }
            Name::Variable(variable, known) => {
                check_fields(name, *known, fields)?;
                self.record_reads(&[*variable]);
                if !known.0.is_empty() && !self.typed_variables.contains(variable) {
                    self.typed_variables.push(*variable);
                }
                Ok(Node::Variable(*variable))
            }
            Name::Defined(variable, program) => {
                self.check_depth(program.depth)?;
                self.record_reads(&program.reads);
                let node = Node::Defined(*variable, program.clone());
                Ok(match program.root.constant() {
                    Some(value) => Node::folded(value, node),
                    None => node,
                })
            }
        }
    }

    fn record_reads(&mut self, variables: &[crate::Variable]) {
        for variable in variables {
            if !self.reads.contains(variable) {
                self.reads.push(*variable);
            }
        }
    }

    fn members<'s>(&'s self, group: &'s str) -> impl Iterator<Item = &'s str> {
        let from = self.env.names.range(format!("{group}.")..);
        from.map_while(move |(name, _)| name.strip_prefix(group)?.strip_prefix('.'))
    }

    fn member(&self, name: &str, value: Node) -> (Node, Item) {
        (Node::Constant(Value::Str(self.text(name))), Item { value, optional: false })
    }
}

fn check_fields(name: &str, mut known: Fields, fields: &[(&IdedExpr, &str)]) -> Compiled<()> {
    let mut path = name.to_owned();
    for (at, field) in fields {
        match known.0.iter().find(|(name, _)| name == field) {
            Some((_, inner)) => known = *inner,
            None if known.0.is_empty() => break,
            None => {
                let help = did_you_mean(field, known.0.iter().map(|(name, _)| *name));
                return refuse(at, "", format!("`{path}` has no field `{field}`"), help);
            }
        }
        path = path + "." + field;
    }
    Ok(())
}
