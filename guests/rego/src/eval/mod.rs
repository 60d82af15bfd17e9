//! Runs steps.

mod documents;
mod rules;
mod with;

use self::with::World;
use crate::{
    Arena, List, Program, RuleName, Value,
    builtins::Context,
    code::{Branch, Callee, Comparison, Node, Operand, Operands, Step, Steps},
    syntax::Collection,
};

/// Called for each solution of a body. `true` ends the search.
type Found<'f, 'a> = &'f mut dyn FnMut(&mut Evaluation<'a>) -> bool;

/// A program with an input and data. It evaluates each rule at most once.
pub struct Evaluation<'a> {
    nodes: &'a [Node],
    context: Context<'a>,
    world: World<'a>,
    /// The frames of the running rules, which end at `top`.
    stack: Vec<Value<'a>>,
    top: usize,
    /// How many rules and functions are running.
    depth: usize,
    /// The first error. Whatever is computed after it is discarded.
    error: Option<String>,
}

impl<'a> Evaluation<'a> {
    /// `data` is an object. Every value that the rules make is put in `arena`.
    pub fn new(program: &'a Program, arena: &'a Arena, input: Value<'a>, data: Value<'a>) -> Self {
        Self {
            nodes: &program.nodes,
            context: Context { arena, patterns: &program.patterns, now: None },
            world: World::new(input, data),
            stack: Vec::with_capacity(64),
            top: 0,
            depth: 0,
            error: None,
        }
    }

    /// The value of `rule`, or `None` if it is undefined. `now` is in seconds since 1970.
    pub fn value(
        &mut self,
        rule: &RuleName,
        now: Option<i64>,
    ) -> Result<Option<Value<'a>>, String> {
        self.context.now = now;
        let value = self.document(rule.node, &[]);
        let Some(error) = self.error.take() else { return Ok(value) };
        self.world.known.clear();
        Err(error)
    }

    #[cold]
    fn fail(&mut self, branch: &Branch, message: &str) {
        let (file, line) = branch.origin;
        self.error.get_or_insert_with(|| format!("{file}:{line}: {message}"));
    }

    #[inline(always)]
    fn read<'s>(&'s self, operand: &'s Operand, frame: usize) -> &'s Value<'a> {
        match operand {
            Operand::Slot(slot) => &self.stack[frame + slot],
            Operand::Constant(value) => value,
            Operand::Input => &self.world.input,
        }
    }

    fn read_all(&self, operands: Operands, frame: usize) -> &'a [Value<'a>] {
        self.context.arena.alloc_slice_fill_iter(operands.iter().map(|it| *self.read(it, frame)))
    }

    /// Calls `found` for each solution of `steps`. Returns whether that has ended the search.
    fn run(&mut self, mut steps: Steps, frame: usize, found: Found<'_, 'a>) -> bool {
        macro_rules! or_fail {
            ($result:expr) => {
                match $result {
                    Some(value) => value,
                    None => return false,
                }
            };
        }
        while let Some((step, rest)) = steps.split_first() {
            steps = rest;
            match step {
                Step::Fields { from, names, to } => {
                    let mut value = self.read(from, frame);
                    for name in *names {
                        value = or_fail!(value.field(name));
                    }
                    self.stack[frame + to] = *value;
                }
                Step::Get { from, key, to } => {
                    let value = self.read(from, frame).get(self.read(key, frame));
                    self.stack[frame + to] = *or_fail!(value);
                }
                Step::Each { from, to } => {
                    let (collection, mut index) = (*self.read(from, frame), 0);
                    loop {
                        (self.stack[frame + to], self.stack[frame + to + 1]) =
                            or_fail!(collection.element(index));
                        if self.run(rest, frame, found) {
                            return true;
                        }
                        index += 1;
                    }
                }
                Step::Holds(value) => {
                    if let Value::Bool(false) = self.read(value, frame) {
                        return false;
                    }
                }
                Step::Compare(comparison, left, right) => {
                    let (left, right) = (self.read(left, frame), self.read(right, frame));
                    let holds = match comparison {
                        Comparison::Equal => left == right,
                        Comparison::Unequal => left != right,
                        Comparison::Is(order) => left.cmp(right) == *order,
                        Comparison::IsNot(order) => left.cmp(right) != *order,
                    };
                    if !holds {
                        return false;
                    }
                }
                Step::Call { callee, arguments, to } => {
                    self.stack[frame + to] = or_fail!(self.call(*callee, arguments, frame));
                }
                Step::Not(body) => {
                    if self.run(body, frame, &mut |_| true) {
                        return false;
                    }
                }
                Step::With { changes, body } => {
                    return self.with(changes, body, rest, frame, found);
                }
                _ => or_fail!(self.rarer(step, frame)),
            }
        }
        found(self)
    }

    /// The other steps are kept out of [`Self::run`], so that entering it is cheap.
    #[inline(never)]
    fn rarer(&mut self, step: &Step, frame: usize) -> Option<()> {
        let (to, value) = match *step {
            Step::Fits { ref value, like, size } => {
                let value = self.read(value, frame);
                return (value.kind().0 == like.kind().0 && value.size()? == size).then_some(());
            }
            Step::Every { ref from, to, body } => {
                let collection = *self.read(from, frame);
                collection.size()?;
                return collection.elements().try_for_each(|element| {
                    (self.stack[frame + to], self.stack[frame + to + 1]) = element;
                    self.run(body, frame, &mut |_| true).then_some(())
                });
            }
            Step::Stored { ref from, ref key, to } => {
                (to, documents::stored(*self.read(from, frame), self.read(key, frame))?)
            }
            Step::Build { collection, items, to } => {
                let items = items.iter().map(|it| *self.read(it, frame));
                (to, build(self.context.arena, collection, items))
            }
            Step::Document { node, keys, to } => {
                (to, self.document(node, self.read_all(keys, frame))?)
            }
            Step::Keys { node, keys, to } => (to, self.keys(node, self.read_all(keys, frame))?),
            Step::Collect { collection, body, to } => (to, self.collect(collection, body, frame)),
            _ => return None,
        };
        self.stack[frame + to] = value;
        Some(())
    }

    #[inline(never)]
    fn call(&mut self, callee: Callee, arguments: Operands, frame: usize) -> Option<Value<'a>> {
        // They go where the frame of a function starts.
        self.reserve(arguments.len());
        for (index, argument) in arguments.iter().enumerate() {
            self.stack[self.top + index] = *self.read(argument, frame);
        }
        if self.world.functions.is_empty() {
            self.enter(callee)
        } else {
            self.enter_replaced(callee)
        }
    }

    /// Runs a function whose arguments are at the top of the stack.
    #[inline(always)]
    fn enter(&mut self, callee: Callee) -> Option<Value<'a>> {
        match callee {
            Callee::Builtin((_, _, run)) => run(&self.context, &self.stack[self.top..]),
            Callee::Function(node) => self.single(&self.nodes[node]),
        }
    }

    /// Makes room for `slots` above the running frames.
    #[inline(always)]
    fn reserve(&mut self, slots: usize) {
        if self.stack.len() < self.top + slots {
            self.stack.resize(self.top + slots, Value::Null);
        }
    }

    fn collect(
        &mut self,
        collection: Collection,
        body: &'static Branch,
        frame: usize,
    ) -> Value<'a> {
        if let Collection::Object = collection {
            let mut leaves = List::new_in(self.context.arena);
            self.gather(body, false, frame, &mut leaves);
            return self.nest(&mut leaves, 0);
        }
        let mut items = List::new_in(self.context.arena);
        self.push_values(body, frame, &mut items);
        match (collection, &items[..]) {
            (Collection::Set, _) => Value::set_of(items),
            (Collection::Part, []) => "<undefined>".into(),
            (Collection::Part, [first, others @ ..]) => {
                if others.iter().any(|it| it != first) {
                    self.fail(body, "an expression in a template string has several values");
                }
                *first
            }
            _ => Value::Array(items.into_bump_slice()),
        }
    }

    fn push_values(&mut self, body: &Branch, frame: usize, values: &mut List<'a, Value<'a>>) {
        self.run(body.steps, frame, &mut |it| {
            values.push(*it.read(&body.value, frame));
            false
        });
    }
}

/// A collection of `items`. An object's keys and values alternate.
pub(crate) fn build<'a>(
    arena: &'a Arena,
    collection: Collection,
    mut items: impl ExactSizeIterator<Item = Value<'a>>,
) -> Value<'a> {
    match collection {
        Collection::Array | Collection::Part => Value::Array(arena.alloc_slice_fill_iter(items)),
        Collection::Set => Value::set(arena, items),
        Collection::Object => {
            Value::object_of(arena.alloc_slice_fill_with(items.len() / 2, |_| {
                items.next().zip(items.next()).unwrap_or((Value::Null, Value::Null))
            }))
        }
    }
}
