//! Infers the type of each part of an expression. This file has names and literals.

use std::borrow::Cow;

use cel::{
    IdedExpr,
    common::ast::{EntryExpr, Expr, IdedEntryExpr, ListExpr, LiteralValue, operators},
};

use super::{
    declarations::{Declarations, Dialect},
    inputs,
    parsed::{Parsed, Place},
    signatures::{CIDR, IP},
    tree::{Form, Node, Selection},
    types::Type,
    unify::Unifier,
};
use crate::{CompileError, Value, did_you_mean};

/// Later errors in one expression are left out.
const MAX_ERRORS: usize = 10;
/// The API server's limit on operators, selections and methods within each other.
const MAX_OPERATIONS: usize = 250;
/// The limit on all nodes within each other, which bounds the checker's stack.
const MAX_LEVELS: usize = 500;
/// `google.protobuf.NullValue.NULL_VALUE` is the longest name.
const MAX_NAME_PARTS: usize = 4;

pub(super) struct Checker<'d, 't> {
    pub(super) declared: &'d Declarations,
    pub(super) parsed: &'t Parsed<'t>,
    pub(super) types: Unifier,
    /// The variables of the enclosing macros, outermost first.
    pub(super) locals: Vec<(&'t str, Type)>,
    pub(super) errors: Vec<CompileError>,
    levels: usize,
    operations: usize,
}

impl<'d, 't> Checker<'d, 't> {
    pub(super) fn new(declared: &'d Declarations, parsed: &'t Parsed<'t>) -> Self {
        let mut types = Unifier::default();
        types.is_lenient = declared.dialect == Dialect::Lenient;
        let (locals, errors) = Default::default();
        Self { declared, parsed, types, locals, errors, levels: 0, operations: 0 }
    }

    pub(super) fn is_lenient(&self) -> bool {
        self.types.is_lenient
    }

    pub(super) fn has_room(&self) -> bool {
        self.errors.len() < MAX_ERRORS
    }

    /// Records an error, and gives the type to carry on with.
    #[cold]
    pub(super) fn error(&mut self, at: Place<'_>, message: String, help: Option<String>) -> Type {
        if self.has_room() {
            self.errors.push(CompileError { message, offset: self.parsed.offset(at), help });
        }
        Type::Unknown
    }

    /// Records an error unless `node` fits the type `expected`.
    pub(super) fn expect(&mut self, node: &Node<'_>, expected: &Type) {
        if !self.types.fit([(&node.of, expected)]) {
            let found = self.types.finish(&node.of);
            let help = matches!(found, Type::Optional(_)).then(|| UNWRAP.into());
            self.error(place(node), format!("expected `{expected}`, but found `{found}`"), help);
        }
    }

    /// Gives every node the type that was inferred for it in the end.
    pub(super) fn finish(&self, node: &mut Node<'_>) {
        node.of = self.types.finish(&node.of);
        node.children.iter_mut().for_each(|child| self.finish(child));
    }

    pub(super) fn node(&mut self, tree: &'t IdedExpr) -> Node<'t> {
        let operations = usize::from(!self.is_lenient() && is_operation(&tree.expr));
        if self.levels == MAX_LEVELS || self.operations + operations > MAX_OPERATIONS {
            return self.too_deep(tree.id);
        }
        (self.levels, self.operations) = (self.levels + 1, self.operations + operations);
        let node = match &tree.expr {
            Expr::Literal(value) => literal(tree.id, value),
            Expr::Ident(name) => self.name(tree.id, name),
            Expr::Select(select) => self.qualified_name(tree).unwrap_or_else(|| {
                let selection = if select.test { Selection::Test } else { Selection::Plain };
                self.select(tree.id, &select.operand, &select.field, selection)
            }),
            Expr::Call(call) => self.call(tree.id, call),
            Expr::Comprehension(expansion) => self.standard_macro(tree.id, expansion),
            Expr::List(list) => self.list(tree.id, list),
            Expr::Map(map) => self.map(tree.id, &map.entries),
            Expr::Struct(it) => self.structure(tree.id, &it.type_name, &it.entries),
            Expr::Unspecified => unknown(tree.id),
        };
        (self.levels, self.operations) = (self.levels - 1, self.operations - operations);
        node
    }

    #[cold]
    fn too_deep(&mut self, id: u64) -> Node<'t> {
        let message = format!("operations nest deeper than {MAX_OPERATIONS} levels");
        if !self.is_lenient() && self.errors.iter().all(|error| error.message != message) {
            self.error(Place::Node(id), message, Some("move parts into variables".into()));
        }
        unknown(id)
    }

    #[inline(never)]
    fn name(&mut self, id: u64, name: &'t str) -> Node<'t> {
        let local = self.locals.iter().rfind(|local| local.0 == name).map(|it| it.1.clone());
        let of = local.or_else(|| self.global(name)).unwrap_or_else(|| {
            let declared = self.declared.variables.keys().map(String::as_str);
            let help = did_you_mean(name, declared.chain(self.locals.iter().map(|it| it.0)));
            self.error(Place::Node(id), format!("undeclared name `{name}`"), help)
        });
        Node::new(id, of, Form::Name(name.into()), Vec::new())
    }

    /// The variable or type that `a.b.c` names as a whole, if there is one.
    #[inline(never)]
    fn qualified_name(&self, tree: &IdedExpr) -> Option<Node<'t>> {
        let (mut parts, mut first, mut rest) = ([""; MAX_NAME_PARTS], MAX_NAME_PARTS, &tree.expr);
        let root = loop {
            first = first.checked_sub(1)?;
            match rest {
                Expr::Select(select) if !select.test => {
                    (parts[first], rest) = (&select.field, &select.operand.expr);
                }
                Expr::Ident(root) => break root.trim_start_matches('.'),
                _ => return None,
            }
        };
        if !matches!(root, "google" | "net" | "Object") && !self.declared.has_group(root) {
            return None;
        }
        parts[first] = root;
        let name = parts[first..].join(".");
        Some(Node::new(tree.id, self.global(&name)?, Form::Name(Cow::Owned(name)), Vec::new()))
    }

    fn global(&self, name: &str) -> Option<Type> {
        let name = name.trim_start_matches('.');
        if let Some(of) = self.declared.variables.get(name) {
            return Some(of.clone());
        }
        let named = match name {
            "bool" => Type::Bool,
            "bytes" => Type::Bytes,
            "double" => Type::Double,
            "int" => Type::Int,
            "uint" => Type::Uint,
            "string" => Type::String,
            "null_type" => Type::Null,
            "list" => Type::list(Type::Dyn),
            "map" => Type::map(Type::Dyn, Type::Dyn),
            "type" => Type::Library("type"),
            "optional_type" => Type::Library("optional_type"),
            "net.IP" => IP.plain(),
            "net.CIDR" => CIDR.plain(),
            "google.protobuf.Duration" => Type::Duration,
            "google.protobuf.Timestamp" => Type::Timestamp,
            "google.protobuf.NullValue.NULL_VALUE" => return Some(Type::Int),
            _ => self.constructed(name)?,
        };
        Some(Type::Meta(named.into()))
    }

    /// The type of the literal `name{...}`.
    fn constructed(&self, name: &str) -> Option<Type> {
        match name.strip_prefix("google.protobuf.") {
            Some("Duration") => Some(Type::Duration),
            Some("Timestamp") => Some(Type::Timestamp),
            // Protobuf's wrappers are left unchecked.
            Some(wrapper) if !wrapper.contains('.') => Some(Type::Unknown),
            _ if self.declared.has_patches => inputs::patch_type(name),
            _ => None,
        }
    }

    /// An item of a literal, and the type that it adds to the literal.
    fn item(&mut self, tree: &'t IdedExpr, is_optional: bool) -> (Node<'t>, Type) {
        let node = Node { is_optional, ..self.node(tree) };
        let of = match &node.of {
            Type::Optional(value) if is_optional => Type::clone(value),
            Type::Dyn | Type::Unknown => node.of.clone(),
            other if is_optional => {
                let message = format!("`?` needs an optional, but found `{other}`");
                self.error(place(&node), message, None)
            }
            other => other.clone(),
        };
        (node, of)
    }

    fn join(&mut self, earlier: &mut Option<Type>, next: Type) {
        *earlier = Some(match earlier {
            Some(earlier) => self.types.join(earlier, &next),
            None => next,
        });
    }

    /// The type of the items of an empty literal.
    fn no_items(&mut self) -> Type {
        if self.is_lenient() { Type::Null } else { self.types.parameter() }
    }

    #[inline(never)]
    fn list(&mut self, id: u64, list: &'t ListExpr) -> Node<'t> {
        let (mut children, mut items) = (Vec::with_capacity(list.elements.len()), None);
        for (index, tree) in list.elements.iter().enumerate() {
            let (node, of) = self.item(tree, list.optional_indices.binary_search(&index).is_ok());
            self.join(&mut items, of);
            children.push(node);
        }
        Node::new(id, Type::list(items.unwrap_or_else(|| self.no_items())), Form::List, children)
    }

    #[inline(never)]
    fn map(&mut self, id: u64, entries: &'t [IdedEntryExpr]) -> Node<'t> {
        let (mut children, mut keys, mut values) = (Vec::new(), None, None);
        for entry in entries {
            let EntryExpr::MapEntry(entry) = &entry.expr else { continue };
            let key = self.node(&entry.key);
            self.join(&mut keys, key.of.clone());
            let (value, of) = self.item(&entry.value, entry.optional);
            self.join(&mut values, of);
            children.extend([key, value]);
        }
        let [keys, values] = [keys, values].map(|of| of.unwrap_or_else(|| self.no_items()));
        Node::new(id, Type::map(keys, values), Form::Map, children)
    }

    #[inline(never)]
    fn structure(&mut self, id: u64, name: &str, entries: &'t [IdedEntryExpr]) -> Node<'t> {
        let name = name.trim_start_matches('.');
        let of = self.constructed(name).unwrap_or_else(|| {
            self.error(Place::Callee(id, name), format!("undeclared type `{name}`"), None)
        });
        let fields = self.part_of_object(name).unwrap_or_else(|| of.clone());
        let mut children = Vec::new();
        for entry in entries {
            let EntryExpr::StructField(field) = &entry.expr else { continue };
            let (mut value, given) = self.item(&field.value, field.optional);
            // The API server notices an unknown field only if its value has a known type.
            if let (Type::Struct(fields), true) = (&fields, self.is_lenient() || given != Type::Dyn)
            {
                let expected =
                    self.field(fields, &field.field, Place::Callee(entry.id, &field.field));
                let written = std::mem::replace(&mut value.of, given);
                if !self.is_lenient() || name == inputs::JSON_PATCH {
                    self.expect(&value, &expected);
                }
                value.of = written;
            }
            children.push(value);
        }
        Node::new(id, of, Form::Struct, children)
    }

    /// The struct that `Object.a.b{...}` is merged into, if the type of `object` tells.
    fn part_of_object(&self, name: &str) -> Option<Type> {
        let mut path = name.strip_prefix(inputs::OBJECT)?.split('.').skip(1);
        let found = path.try_fold(self.declared.variables.get("object")?.clone(), |of, field| {
            let Type::Struct(of) = of else { return None };
            Some(match of.field(field)? {
                Type::List(item) => Type::clone(&item),
                other => other,
            })
        });
        found.filter(|of| matches!(of, Type::Struct(_)))
    }
}

pub(super) const UNWRAP: &str = "unwrap the optional with `.orValue(...)`";

/// Where an error about `node` is shown.
pub(super) fn place<'n>(node: &'n Node<'_>) -> Place<'n> {
    match (&node.form, node.children.first()) {
        (Form::Select(field, _), Some(operand)) => Place::Field(operand.id, field),
        (Form::Call(call), _) => Place::Callee(node.id, &call.name),
        _ => Place::Node(node.id),
    }
}

pub(super) fn unknown<'t>(id: u64) -> Node<'t> {
    Node::new(id, Type::Unknown, Form::Struct, Vec::new())
}

fn literal(id: u64, literal: &LiteralValue) -> Node<'_> {
    let (of, value) = match literal {
        LiteralValue::Null => (Type::Null, Value::Null),
        LiteralValue::Boolean(value) => (Type::Bool, Value::Bool(*value.inner())),
        LiteralValue::Int(value) => (Type::Int, Value::Int(*value.inner())),
        LiteralValue::UInt(value) => (Type::Uint, Value::Uint(*value.inner())),
        LiteralValue::Double(value) => (Type::Double, Value::Double(*value.inner())),
        LiteralValue::String(value) => (Type::String, Value::Str(value.inner())),
        LiteralValue::Bytes(value) => (Type::Bytes, Value::Bytes(value.inner())),
    };
    Node::new(id, of, Form::Literal(value), Vec::new())
}

/// Whether the API server's parser counts this towards [`MAX_OPERATIONS`].
fn is_operation(expression: &Expr) -> bool {
    match expression {
        Expr::Select(_) | Expr::Comprehension(_) => true,
        Expr::Call(call) => match call.func_name.as_str() {
            operators::LOGICAL_AND | operators::LOGICAL_OR => false,
            name => call.target.is_some() || name.starts_with(['_', '@']),
        },
        _ => false,
    }
}
