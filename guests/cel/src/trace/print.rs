//! Writes a part of a compiled expression as CEL, on one line.

use crate::{
    Env, Value,
    env::Name,
    node::{Fold, Item, Key, Loop, Node},
    operators::Operator,
};

/// Longer text is cut, and ends in an ellipsis.
const MAX_BYTES: usize = 120;

/// How tightly a node binds its operands.
const CONDITIONAL: u8 = 0;
const UNARY: u8 = 6;
const PRIMARY: u8 = 7;

/// `locals` are the names of the macro variables around `node`.
pub(super) fn print(node: &Node, env: &Env, locals: &[&'static str]) -> String {
    let mut printer = Printer { env, locals: locals.to_vec(), text: String::new() };
    printer.node(node, CONDITIONAL);
    let mut text = printer.text;
    if text.len() > MAX_BYTES {
        text.truncate(text.floor_char_boundary(MAX_BYTES));
        text.push('…');
    }
    text
}

struct Printer<'e> {
    env: &'e Env,
    locals: Vec<&'static str>,
    text: String,
}

impl Printer<'_> {
    fn put(&mut self, parts: &[&str]) {
        self.text.extend(parts.iter().copied());
    }

    fn each<T>(&mut self, items: &[T], between: &str, mut write: impl FnMut(&mut Self, &T)) {
        for (index, item) in items.iter().enumerate() {
            if self.text.len() > MAX_BYTES {
                return;
            }
            self.put(&[if index == 0 { "" } else { between }]);
            write(self, item);
        }
    }

    /// Adds brackets if the node binds less tightly than `least`.
    fn node(&mut self, node: &Node, least: u8) {
        let node = node.unfolded();
        if self.text.len() > MAX_BYTES {
            return;
        }
        let own = precedence(node);
        self.put(&[if own < least { "(" } else { "" }]);
        self.bare(node, own);
        self.put(&[if own < least { ")" } else { "" }]);
    }

    fn bare(&mut self, node: &Node, own: u8) {
        match node {
            Node::Constant(value) => self.literal(*value),
            Node::Folded(folded) => self.literal(folded.value),
            Node::Local(index) => self.put(&[self.locals.get(*index).copied().unwrap_or("_")]),
            Node::Variable(wanted) | Node::Defined(wanted, _) => {
                let is_wanted = |name: &Name| matches!(name, Name::Variable(it, _) | Name::Defined(it, _) if it == wanted);
                let found = self.env.names.iter().find(|(_, name)| is_wanted(name));
                self.put(&[found.map_or("_", |(name, _)| name)]);
            }
            Node::Path(root, steps) => {
                self.selected(root);
                self.each(steps, "", |this, step| this.step(&step.key, step.optional));
            }
            Node::Has(operand, field) => {
                self.put(&["has("]);
                self.selected(operand);
                self.put(&[".", field, ")"]);
            }
            Node::Not(operand) => {
                self.put(&["!"]);
                self.node(operand, UNARY);
            }
            Node::Logic(is_or, operands) => {
                let between = if *is_or { " || " } else { " && " };
                self.each(operands, between, |this, operand| this.node(operand, own + 1));
            }
            Node::Conditional(parts) => {
                for (part, (least, after)) in parts.iter().zip([(1, " ? "), (1, " : "), (0, "")]) {
                    self.node(part, least);
                    self.put(&[after]);
                }
            }
            Node::Binary(operator, operands, _) => {
                self.node(&operands[0], own);
                self.put(&[" ", operator.symbol(), " "]);
                self.node(&operands[1], own + 1);
            }
            Node::Or(operands, unwrap) => {
                self.call(if *unwrap { "orValue" } else { "or" }, true, &operands.each_ref());
            }
            Node::Call(call) if call.name == "-_" => {
                self.put(&["-"]);
                self.each(&call.arguments, "", |this, operand| this.node(operand, UNARY));
            }
            Node::Call(call) => self.call(call.name, call.method, &Vec::from_iter(&call.arguments)),
            Node::Search(search, pattern, arguments) => {
                let mut arguments = Vec::from_iter(arguments);
                arguments.insert(1, &pattern.source);
                self.call(search.name(), pattern.method, &arguments);
            }
            Node::List(items) => {
                self.put(&["["]);
                self.each(items, ", ", |this, item| this.item(None, item));
                self.put(&["]"]);
            }
            Node::Map(type_name, entries) => {
                self.put(&[type_name.unwrap_or_default(), "{"]);
                self.each(entries, ", ", |this, (key, item)| this.item(Some(key), item));
                self.put(&["}"]);
            }
            Node::Loop(each) => {
                let name = macro_name(each, self.locals.len());
                let body = (name != "filter").then_some(&each.body);
                let parts = Vec::from_iter(each.filter.iter().chain(body));
                self.binder(&each.range, name, &each.names, &parts);
            }
            Node::OptMap(operands, flat, variable) => {
                let name = if *flat { "optFlatMap" } else { "optMap" };
                self.binder(&operands[0], name, &[variable], &[&operands[1]]);
            }
        }
    }

    /// What a field is selected from. The map that stands for a group is written as the group.
    fn selected(&mut self, node: &Node) {
        let start = self.text.len();
        self.node(node.only_member().unwrap_or(node), PRIMARY);
        if let Some(dot) = node.only_member().and_then(|_| self.text[start..].rfind('.')) {
            self.text.truncate(start + dot);
        }
    }

    fn step(&mut self, key: &Key, optional: bool) {
        let mark = if optional { "?" } else { "" };
        match key {
            Key::Field(name) if is_identifier(name) => return self.put(&[".", mark, name]),
            _ => self.put(&["[", mark]),
        }
        match key {
            Key::Field(name) => self.literal(Value::Str(name)),
            Key::Computed(key) => self.node(key, CONDITIONAL),
        }
        self.put(&["]"]);
    }

    fn call(&mut self, name: &str, method: bool, mut arguments: &[&Node]) {
        if let (true, [receiver, rest @ ..]) = (method, arguments) {
            self.node(receiver, PRIMARY);
            self.put(&["."]);
            arguments = rest;
        }
        self.put(&[name, "("]);
        self.each(arguments, ", ", |this, argument| this.node(argument, CONDITIONAL));
        self.put(&[")"]);
    }

    fn item(&mut self, key: Option<&Node>, item: &Item) {
        self.put(&[if item.optional { "?" } else { "" }]);
        if let Some(key) = key {
            self.node(key, CONDITIONAL);
            self.put(&[": "]);
        }
        self.node(&item.value, CONDITIONAL);
    }

    fn binder(&mut self, target: &Node, name: &str, variables: &[&'static str], parts: &[&Node]) {
        self.node(target, PRIMARY);
        self.put(&[".", name, "(", &variables.join(", "), ", "]);
        self.locals.extend(variables);
        self.each(parts, ", ", |this, part| this.node(part, CONDITIONAL));
        self.locals.truncate(self.locals.len() - variables.len());
        self.put(&[")"]);
    }

    fn literal(&mut self, value: Value<'_>) {
        let text = value.to_text().unwrap_or_default();
        match value {
            Value::Str(_) => {
                self.put(&["'", &text.escape_debug().to_string().replace("\\\"", "\""), "'"]);
            }
            Value::List(items) => {
                self.put(&["["]);
                self.each(items, ", ", |this, item| this.literal(*item));
                self.put(&["]"]);
            }
            Value::Map(map) => {
                self.put(&["{"]);
                self.each(map.entries(), ", ", |this, (key, value)| {
                    this.literal(*key);
                    this.put(&[": "]);
                    this.literal(*value);
                });
                self.put(&["}"]);
            }
            Value::Double(number) => self.put(&[&format!("{number:?}")]),
            Value::Uint(_) => self.put(&[&text, "u"]),
            Value::Bytes(_) => self.put(&["b'", &text, "'"]),
            Value::Duration(_) => self.put(&["duration('", &text, "')"]),
            Value::Timestamp(..) => self.put(&["timestamp('", &text, "')"]),
            _ => self.put(&[&text]),
        }
    }
}

fn precedence(node: &Node) -> u8 {
    match node {
        Node::Conditional(_) => CONDITIONAL,
        Node::Logic(is_or, _) => 2 - u8::from(*is_or),
        Node::Binary(operator, ..) if operator.returns_bool() => 3,
        Node::Binary(Operator::Add | Operator::Subtract, ..) => 4,
        Node::Binary(..) => 5,
        Node::Not(_) => UNARY,
        Node::Call(call) if call.name == "-_" => UNARY,
        _ => PRIMARY,
    }
}

/// `own` is the index of the loop's first variable.
fn macro_name(each: &Loop, own: usize) -> &'static str {
    match each.fold {
        Fold::All => "all",
        Fold::Exists => "exists",
        Fold::ExistsOne => "exists_one",
        Fold::List if each.pairs => "transformList",
        Fold::List
            if each.filter.is_some() && matches!(each.body, Node::Local(it) if it == own) =>
        {
            "filter"
        }
        Fold::List => "map",
        Fold::Map => "transformMap",
        Fold::MapEntries => "transformMapEntry",
        Fold::SortBy => "sortBy",
    }
}

fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}
