//! Compiles the parser's tree to a [`Program`].

mod calls;
mod macros;
mod names;
mod typed;

use cel::{
    IdedExpr,
    common::ast::{EntryExpr, Expr, IdedEntryExpr, LiteralValue},
};

use crate::{
    CompileError, Env, Program, Scope, Value, Variable, library,
    node::{Call, HostCall, Item, Key, Node, Step},
    syntax,
};

/// How deep evaluation may recurse, defined variables included. It is twice what the API
/// server allows one expression, and fits the sandbox's stacks with room to spare.
const MAX_DEPTH: usize = 500;

pub(crate) fn compile(env: &Env, source: &str) -> Result<Program, CompileError> {
    let tree = syntax::parse(source)?;
    let (locals, typed_locals, typed_variables, reads, calls) = Default::default();
    let mut compiler =
        Compiler { env, locals, typed_locals, typed_variables, level: 0, depth: 0, reads, calls };
    match compiler.node(&tree) {
        Ok(root) => {
            let (typed, Compiler { depth, reads, calls, .. }) = (compiler.typed(&root), compiler);
            Ok(Program { root, name: String::new(), depth, reads, typed, calls })
        }
        Err(failure) => {
            let mut offset = failure.id.map_or(0, |id| syntax::offset_of(source, id));
            // The parser places a call at its bracket, and a field at its dot.
            if !failure.word.is_empty() && source[..offset].ends_with(&failure.word) {
                offset -= failure.word.len();
            } else if source[offset..].starts_with('.') {
                offset += 1;
            }
            if failure.id.is_none() {
                // Dropping a tree this deep would overflow the stack.
                std::mem::forget(tree);
            }
            Err(CompileError { message: failure.message, offset, help: failure.help })
        }
    }
}

struct Failure {
    /// The node that caused the error, or `None` when the tree is too deep.
    id: Option<u64>,
    /// The name that caused the error, if any.
    word: String,
    message: String,
    help: Option<String>,
}

type Compiled<T = Node> = Result<T, Box<Failure>>;

fn refuse<T>(at: &IdedExpr, word: &str, message: String, help: Option<String>) -> Compiled<T> {
    Err(Box::new(Failure { id: Some(at.id), word: word.into(), message, help }))
}

struct Compiler<'e> {
    env: &'e Env,
    locals: Vec<String>,
    /// For each of `locals`, how many levels of its type the API server knows.
    typed_locals: Vec<u8>,
    /// The variables that are declared with their fields.
    typed_variables: Vec<Variable>,
    level: usize,
    depth: usize,
    reads: Vec<Variable>,
    calls: Vec<HostCall>,
}

impl Compiler<'_> {
    fn node(&mut self, tree: &IdedExpr) -> Compiled {
        self.level += 1;
        self.check_depth(0)?;
        let node = match &tree.expr {
            Expr::Literal(literal) => Ok(Node::Constant(self.literal(literal))),
            Expr::Ident(_) | Expr::Select(_) => self.name(tree),
            Expr::Call(call) => self.call(tree, call),
            Expr::Comprehension(expansion) => self.standard_macro(tree, expansion),
            Expr::List(list) => self.list(&list.elements, &list.optional_indices),
            Expr::Map(map) => self.map(None, &map.entries),
            Expr::Struct(literal) => self.structure(tree, &literal.type_name, &literal.entries),
            Expr::Unspecified => refuse(tree, "", "the expression is empty".into(), None),
        };
        self.level -= 1;
        node.map(|node| self.fold(node))
    }

    fn nodes<'t>(&mut self, trees: impl IntoIterator<Item = &'t IdedExpr>) -> Compiled<Vec<Node>> {
        let mut nodes = Vec::new();
        for tree in trees {
            nodes.push(self.node(tree)?);
        }
        nodes.shrink_to_fit();
        Ok(nodes)
    }

    /// Records that evaluation goes `further` levels below the current one, and checks the limit.
    fn check_depth(&mut self, further: usize) -> Compiled<()> {
        self.depth = self.depth.max(self.level + further);
        if self.depth <= MAX_DEPTH {
            return Ok(());
        }
        Err(Box::new(Failure {
            id: None,
            word: String::new(),
            message: format!(
                "the expression and its variables nest deeper than {MAX_DEPTH} levels"
            ),
            help: None,
        }))
    }

    fn text(&self, text: &str) -> &'static str {
        self.env.constants.alloc_str(text)
    }

    fn literal(&self, literal: &LiteralValue) -> Value<'static> {
        match literal {
            LiteralValue::Null => Value::Null,
            LiteralValue::Boolean(value) => Value::Bool(*value.inner()),
            LiteralValue::Int(value) => Value::Int(*value.inner()),
            LiteralValue::UInt(value) => Value::Uint(*value.inner()),
            LiteralValue::Double(value) => Value::Double(*value.inner()),
            LiteralValue::String(value) => Value::Str(self.text(value.inner())),
            LiteralValue::Bytes(value) => {
                Value::Bytes(self.env.constants.alloc_slice_copy(value.inner()))
            }
        }
    }

    #[inline(never)]
    fn list(&mut self, elements: &[IdedExpr], optional: &[usize]) -> Compiled {
        let item = |(index, value)| Item { value, optional: optional.contains(&index) };
        Ok(Node::List(self.nodes(elements)?.into_iter().enumerate().map(item).collect()))
    }

    #[inline(never)]
    fn map(&mut self, type_name: Option<&'static str>, entries: &[IdedEntryExpr]) -> Compiled {
        let mut compiled = Vec::with_capacity(entries.len());
        for entry in entries {
            let (key, value, optional) = match &entry.expr {
                EntryExpr::MapEntry(entry) => {
                    (self.node(&entry.key)?, &entry.value, entry.optional)
                }
                EntryExpr::StructField(field) => (
                    Node::Constant(Value::Str(self.text(&field.field))),
                    &field.value,
                    field.optional,
                ),
            };
            compiled.push((key, Item { value: self.node(value)?, optional }));
        }
        Ok(Node::Map(type_name, compiled))
    }

    #[inline(never)]
    fn structure(&mut self, tree: &IdedExpr, name: &str, entries: &[IdedEntryExpr]) -> Compiled {
        let name = name.trim_start_matches('.');
        if let Some(zero) = name.strip_prefix("google.protobuf.").and_then(wrapped_zero) {
            match entries {
                [] => return Ok(Node::Constant(zero)),
                [IdedEntryExpr { expr: EntryExpr::StructField(field), .. }] => {
                    return self.node(&field.value);
                }
                _ => {}
            }
        }
        if let Some(overload) =
            library::overloads().find(|o| o.name.strip_suffix("{}") == Some(name))
        {
            let (overloads, arguments) = (vec![overload], vec![self.map(None, entries)?]);
            return Ok(Node::Call(Box::new(Call {
                name: overload.name,
                method: false,
                overloads,
                host: None,
                arguments,
            })));
        }
        let root = name.split('.').next().unwrap_or(name);
        if !self.env.structures.iter().any(|known| known == root || known == name) {
            let help = crate::did_you_mean(root, self.env.structures.iter().map(String::as_str));
            return refuse(tree, name, format!("undeclared type `{name}`"), help);
        }
        self.map(Some(self.text(name)), entries)
    }

    /// Folds a constant expression. One that fails is left to fail at run time.
    #[inline(never)]
    fn fold(&self, node: Node) -> Node {
        let constant = |nodes: &[Node]| nodes.iter().all(Node::is_constant);
        let foldable = match &node {
            Node::Not(operand) | Node::Has(operand, _) => operand.is_constant(),
            Node::Binary(_, operands, _) | Node::Or(operands, _) => constant(&**operands),
            Node::Logic(_, operands) | Node::Search(_, _, operands) => constant(operands),
            // A range may be far larger than its source, and would stay in every snapshot.
            Node::Call(call) => {
                call.host.is_none() && call.name != "lists.range" && constant(&call.arguments)
            }
            Node::List(items) => items.iter().all(|item| item.value.is_constant()),
            Node::Map(_, entries) => {
                entries.iter().all(|(key, item)| key.is_constant() && item.value.is_constant())
            }
            _ => false,
        };
        if !foldable {
            return node;
        }
        match Scope::for_constants(self.env.constants).node(&node, &mut ()) {
            Ok(value) if api_server_folds(&node) => Node::Constant(value),
            Ok(value) => Node::folded(value, node),
            Err(_) => node,
        }
    }
}

/// The API server folds only lists, maps and conversions of constants.
fn api_server_folds(node: &Node) -> bool {
    const CONVERSIONS: [&str; 9] =
        ["bool", "bytes", "double", "duration", "int", "string", "timestamp", "type", "uint"];
    let is_plain = |node: &Node| matches!(node, Node::Constant(_));
    match node {
        Node::List(items) => items.iter().all(|item| is_plain(&item.value)),
        Node::Map(None, entries) => {
            entries.iter().all(|(key, item)| is_plain(key) && is_plain(&item.value))
        }
        Node::Call(call) => CONVERSIONS.contains(&call.name) && call.arguments.iter().all(is_plain),
        _ => false,
    }
}

/// Appends a step, keeping a chain of selections in one node.
fn select(operand: Node, key: Key, optional: bool) -> Node {
    let (root, mut steps) = match operand {
        Node::Path(root, steps) => (root, steps),
        root => (Box::new(root), Vec::new()),
    };
    steps.reserve_exact(1);
    steps.push(Step { key, optional });
    Node::Path(root, steps)
}

/// The value of an empty protobuf wrapper, such as `google.protobuf.Int64Value{}`.
fn wrapped_zero(name: &str) -> Option<Value<'static>> {
    Some(match name {
        "BoolValue" => Value::Bool(false),
        "BytesValue" => Value::Bytes(&[]),
        "DoubleValue" | "FloatValue" => Value::Double(0.0),
        "Int32Value" | "Int64Value" => Value::Int(0),
        "UInt32Value" | "UInt64Value" => Value::Uint(0),
        "StringValue" => Value::Str(""),
        "Value" => Value::Null,
        "ListValue" => Value::List(&[]),
        "Struct" | "Empty" => Value::Map(crate::Map::default()),
        _ => return None,
    })
}
