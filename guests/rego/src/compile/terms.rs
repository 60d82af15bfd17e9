//! Takes terms apart into goals.

use super::{
    goal::{Goal, Operation, Query, Shape},
    metadata,
    scope::{Global, Resolver},
};
use crate::{
    Reference, Value, builtins,
    code::{Callee, Kind, Node, NodeId, ROOT},
    syntax::{Body, Collection, Form, Term},
};

/// The goals that compute the operands of a statement. As in OPA, the calls come first and each
/// waits for its own variables, while the chains wait together with the statement.
#[derive(Default)]
pub(super) struct Operands {
    pub(super) calls: Vec<Goal>,
    pub(super) chains: Vec<Goal>,
}

impl Operands {
    /// All the goals, with the statement's `own` last.
    pub(super) fn before(mut self, own: impl IntoIterator<Item = Goal>) -> Vec<Goal> {
        self.chains.extend(own);
        self.calls.push(Goal::All(self.chains));
        self.calls
    }
}

/// What the name in a call stands for.
pub(super) enum Function {
    Callable(Callee, usize),
    /// A rule can be called without arguments.
    Rule(NodeId),
    Unknown,
}

impl Resolver<'_> {
    pub(super) fn shape(&mut self, term: &Term, operands: &mut Operands) -> Shape {
        let mut own = Vec::new();
        let shape = self.chain(term, operands, &mut own);
        operands.chains.append(&mut own);
        shape
    }

    pub(super) fn shapes<'t>(
        &mut self,
        terms: impl IntoIterator<Item = &'t Term>,
        operands: &mut Operands,
    ) -> Vec<Shape> {
        terms.into_iter().map(|term| self.shape(term, operands)).collect()
    }

    /// [`Self::shape`], except that if `term` is a chain, the goals that follow it go to `own`.
    pub(super) fn chain(
        &mut self,
        term: &Term,
        operands: &mut Operands,
        own: &mut Vec<Goal>,
    ) -> Shape {
        let (start, keys) = match &term.form {
            Form::Chain(start, keys) => (&**start, &keys[..]),
            _ => (term, &[][..]),
        };
        let global = if let Form::Name(name) = start.form { self.global(name) } else { None };
        let Some(global) = global else {
            let (from, keys) = (self.plain(start, operands), self.shapes(keys, operands));
            return self.follow(from, &keys, Operation::Get, own);
        };
        let (Global::Input(path) | Global::Data(path, _)) = &global;
        let mut all = Vec::from_iter(path.iter().map(|name| Shape::Constant((*name).into())));
        all.extend(self.shapes(keys, operands));
        let Global::Data(_, is_foreign) = global else {
            return self.follow(Shape::Input, &all, Operation::Get, own);
        };
        if is_foreign {
            self.note_reference(all.iter().map(|key| key.constant()?.text()), term.at);
        }
        self.document(&all, own)
    }

    fn note_reference<'k>(&mut self, keys: impl Iterator<Item = Option<&'k str>>, at: usize) {
        let keys = keys.map(|key| key.map(String::from)).collect();
        self.uses.data.push(Reference { keys, place: self.around.source.place(at) });
    }

    pub(super) fn result(&mut self, operation: Operation, goals: &mut Vec<Goal>) -> Shape {
        let variable = self.temporary();
        goals.push(Goal::Let(variable, operation));
        Shape::Variable(variable)
    }

    /// What is under `keys` of `from`.
    fn follow(
        &mut self,
        mut from: Shape,
        mut keys: &[Shape],
        get: fn(Shape, Shape) -> Operation,
        goals: &mut Vec<Goal>,
    ) -> Shape {
        while let Some(first) = keys.first() {
            let names = Vec::from_iter(keys.iter().map_while(|key| key.constant()?.text()));
            keys = &keys[names.len().max(1)..];
            let operation = match names.is_empty() {
                true => get(from, first.clone()),
                false => Operation::Fields(from, names),
            };
            from = self.result(operation, goals);
        }
        from
    }

    /// What is under `keys` of `data`. Only the rules that the keys lead to are evaluated.
    fn document(&mut self, mut keys: &[Shape], goals: &mut Vec<Goal>) -> Shape {
        let (nodes, mut node) = (self.around.nodes, ROOT);
        while nodes[node].kind == Kind::Namespace
            && let Some(child) = keys.first().and_then(|key| nodes[node].child(&key.constant()?))
        {
            (node, keys) = (child, &keys[1..]);
        }
        let (among_rules, within_value) = keys.split_at(reach(nodes, node, keys));
        for (index, key) in among_rules.iter().enumerate() {
            if key.constant().is_none() {
                goals.push(Goal::Key { node, keys: among_rules[..=index].into() });
            }
        }
        let found = self.result(Operation::Document(node, among_rules.into()), goals);
        let is_given = nodes[node].kind == Kind::Namespace
            && among_rules.iter().all(|key| key.constant().is_some());
        self.follow(
            found,
            within_value,
            if is_given { Operation::Stored } else { Operation::Get },
            goals,
        )
    }

    fn plain(&mut self, term: &Term, operands: &mut Operands) -> Shape {
        let (collection, items) = match &term.form {
            Form::Constant(value) => return Shape::Constant(*value),
            Form::Name(name) => return Shape::Variable(self.variable(name, term.at)),
            Form::Chain(..) => return self.shape(term, operands),
            Form::Call(..) | Form::Operator(..) => {
                let (mut inner, mut own) = (Operands::default(), Vec::new());
                let result = self.call(term, &mut inner, &mut own);
                operands.calls.extend(inner.before(own));
                return result;
            }
            Form::Comprehension(collection, results, body) => {
                let query = self.query(body, results, term.at);
                return self.result(Operation::Collect(*collection, query), &mut operands.chains);
            }
            Form::Array(items) => (Collection::Array, self.shapes(items, operands)),
            Form::Set(items) => (Collection::Set, self.shapes(items, operands)),
            Form::Object(entries) => {
                let parts = entries.iter().flat_map(|(key, value)| [key, value]);
                (Collection::Object, self.shapes(parts, operands))
            }
        };
        Shape::Collection(collection, items)
    }

    pub(super) fn query<'t>(
        &mut self,
        body: &Body,
        results: impl IntoIterator<Item = &'t Term>,
        at: usize,
    ) -> Query {
        self.scoped(|resolver| {
            let (mut goals, mut operands) = (resolver.body(body), Operands::default());
            let results = resolver.shapes(results, &mut operands);
            goals.extend(operands.calls.into_iter().chain(operands.chains));
            Query { goals, results, at }
        })
    }

    pub(super) fn function(&self, names: &[&'static str]) -> Function {
        let node = match self.around.global(names[0]) {
            Some(Global::Data(path, _)) => {
                let path = path.iter().chain(&names[1..]).map(|name| Value::Str(name));
                self.around.find(&Vec::from_iter(path))
            }
            _ => None,
        };
        match (node.map(|it| (it, self.around.nodes[it].kind)), builtins::find(&names.join("."))) {
            (Some((node, Kind::Function(count))), _) => {
                Function::Callable(Callee::Function(node), count)
            }
            (_, Some(builtin)) => Function::Callable(Callee::Builtin(builtin), builtin.1.into()),
            (Some((node, Kind::Single)), _) => Function::Rule(node),
            _ => Function::Unknown,
        }
    }

    /// The result of a call or an operator. It is `true` if one more argument receives the result.
    pub(super) fn call(
        &mut self,
        term: &Term,
        operands: &mut Operands,
        own: &mut Vec<Goal>,
    ) -> Shape {
        let truth = Shape::Constant(true.into());
        let (name, function, arguments) = match &term.form {
            Form::Operator(name, arguments) => {
                let callable = |it| Function::Callable(Callee::Builtin(it), arguments.len());
                (
                    (*name).into(),
                    builtins::find(name).map_or(Function::Unknown, callable),
                    arguments,
                )
            }
            Form::Call(names, arguments) => {
                if let Some(Global::Data(path, true)) = self.around.global(names[0]) {
                    self.note_reference(path.iter().chain(&names[1..]).copied().map(Some), term.at);
                }
                (names.join("."), self.function(names), arguments)
            }
            _ => return self.chain(term, operands, own),
        };
        if let (Function::Unknown, "print") = (&function, &*name) {
            // Nothing is printed, but a mistake in an argument is still one.
            self.shapes(arguments, &mut Operands::default());
            return truth;
        }
        let mut arguments = self.shapes(arguments, operands);
        let count = match function {
            Function::Callable(_, count) => count,
            Function::Rule(_) => 0,
            Function::Unknown if name == "rego.metadata.rule" => 0,
            Function::Unknown => {
                self.missing(&name, term.at);
                own.push(Goal::Fail(arguments));
                return truth;
            }
        };
        let receiver = if arguments.len() == count + 1 { arguments.pop() } else { None };
        if arguments.len() != count {
            self.refuse(
                term.at,
                format!("`{name}` takes {count} arguments, not {}", arguments.len()),
            );
            own.push(Goal::Fail(arguments));
            return truth;
        }
        let result = match function {
            Function::Callable(callee, _) => self.apply(callee, arguments, own),
            Function::Rule(node) => self.result(Operation::Document(node, Vec::new()), own),
            Function::Unknown => {
                let annotations = metadata::of(&self.around.source.text[..self.at]);
                Shape::Constant(Value::from_json(self.around.arena, &annotations))
            }
        };
        let Some(receiver) = receiver else { return result };
        own.push(Goal::Unify(receiver, result));
        truth
    }

    fn apply(&mut self, callee: Callee, arguments: Vec<Shape>, goals: &mut Vec<Goal>) -> Shape {
        let result = self.result(Operation::Call(callee, arguments), goals);
        self.uses.time |= matches!(callee, Callee::Builtin(("time.now_ns", ..)));
        if !matches!(callee, Callee::Builtin(("walk", ..))) {
            return result;
        }
        // It gives all its results at once.
        let index = Shape::Variable(self.temporary());
        self.result(Operation::Get(result, index), goals)
    }

    fn missing(&mut self, name: &str, at: usize) {
        match builtins::unavailable(name) {
            Some(help) => {
                let problem = self.around.source.problem(at, format!("calls `{name}`"));
                self.uses.unavailable.push(problem.help(help));
            }
            None => self.refuse(at, format!("undefined function `{name}`")),
        }
    }
}

/// How many of `keys` can choose among the nodes under `node`.
fn reach(nodes: &[Node], node: NodeId, keys: &[Shape]) -> usize {
    let Some((key, rest)) = keys.split_first() else { return 0 };
    let fitting =
        nodes[node].children.iter().filter(|it| key.constant().is_none_or(|key| key == *it.0));
    let deepest = fitting.map(|(_, child)| 1 + reach(nodes, *child, rest)).max();
    deepest.unwrap_or(usize::from(!nodes[node].children.is_empty()))
}
