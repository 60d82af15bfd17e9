//! Evaluation. Its depth is bounded when a program is compiled.
//!
//! Every method takes an observer, and is compiled twice: for `()`, where observing leaves no
//! code, and for a [`Tracer`].

mod loops;
mod select;

use bumpalo::collections::Vec as ArenaVec;

use self::select::has;
pub(crate) use self::select::index;
use crate::{
    Arena, Env, Error, Function, Map, Object, Outcome, Program, Value, Variable,
    library::{self, Search},
    node::{Call, Item, Node, Pattern},
    trace::{Observer, Traced, Tracer, cost},
};

/// What a guest supplies while an expression is evaluated.
///
/// `||`, `&&` and `?:` can discard an error, so a host that lacks a fact must also record that
/// itself.
pub trait Host<'a> {
    /// The value of a variable that was not set. Each scope asks at most once.
    fn variable(&self, _variable: Variable, _arena: &'a Arena) -> Outcome<'a> {
        Err(Error("no such attribute"))
    }

    /// The result of a declared function. A method's receiver is the first argument.
    fn call(
        &self,
        _function: Function,
        _arguments: &[Value<'a>],
        _arena: &'a Arena,
    ) -> Outcome<'a> {
        Err(Error::NO_OVERLOAD)
    }
}

impl Host<'_> for () {}

/// The variables' values for one input. Programs evaluated in it share lazy variables.
pub struct Scope<'a, 'h> {
    arena: &'a Arena,
    host: &'h dyn Host<'a>,
    variables: &'a mut [Option<Outcome<'a>>],
    locals: ArenaVec<'a, Value<'a>>,
    /// Where the running program's locals start.
    frame: usize,
}

impl<'a, 'h> Scope<'a, 'h> {
    /// A scope for the programs that `env` has compiled.
    pub fn new(env: &Env, arena: &'a Arena) -> Self {
        Self::with_host(env, arena, &())
    }

    /// A scope that asks `host` for declared functions and for variables that are not set.
    pub fn with_host(env: &Env, arena: &'a Arena, host: &'h dyn Host<'a>) -> Self {
        let variables = arena.alloc_slice_fill_copy(env.slots, None);
        Self { arena, host, variables, locals: ArenaVec::new_in(arena), frame: 0 }
    }

    /// A scope without variable slots, which would stay in `arena` for each folded constant.
    pub(crate) fn for_constants(arena: &'a Arena) -> Self {
        let variables = arena.alloc_slice_fill_copy(0, None);
        Self { arena, host: &(), variables, locals: ArenaVec::new_in(arena), frame: 0 }
    }

    /// Gives a variable its value.
    pub fn set(&mut self, variable: Variable, value: Value<'a>) {
        if let Some(slot) = self.variables.get_mut(variable.0) {
            *slot = Some(Ok(value));
        }
    }

    /// Evaluates `program`.
    pub fn eval(&mut self, program: &Program) -> Outcome<'a> {
        self.program(program, &mut ())
    }

    /// [`Self::eval`], with the same outcome, while `tracer` counts or records.
    ///
    /// A variable is traced only where it is first read, so give a scope one tracer from its start.
    pub fn trace<'p>(&mut self, program: &'p Program, tracer: &mut Tracer<'a, 'p>) -> Traced<'a> {
        let started = tracer.start_program();
        let outcome = self.program(program, tracer);
        tracer.end_program(started, outcome)
    }

    fn program<'p>(
        &mut self,
        program: &'p Program,
        observer: &mut impl Observer<'a, 'p>,
    ) -> Outcome<'a> {
        let outer = std::mem::replace(&mut self.frame, self.locals.len());
        let outcome = self.node(&program.root, observer);
        self.frame = outer;
        outcome
    }

    #[inline(always)]
    pub(crate) fn node<'p>(
        &mut self,
        node: &'p Node,
        observer: &mut impl Observer<'a, 'p>,
    ) -> Outcome<'a> {
        match observer.tracer() {
            Some(tracer) => self.traced_node(node.unfolded(), tracer),
            None => self.compute(node, observer),
        }
    }

    fn traced_node<'p>(&mut self, node: &'p Node, tracer: &mut Tracer<'a, 'p>) -> Outcome<'a> {
        tracer.enter(node)?;
        let outcome = self.compute(node, tracer);
        tracer.leave(&outcome);
        outcome
    }

    fn compute<'p>(&mut self, node: &'p Node, observer: &mut impl Observer<'a, 'p>) -> Outcome<'a> {
        match node {
            Node::Constant(value) => Ok(*value),
            Node::Folded(folded) => Ok(folded.value),
            Node::Local(index) => Ok(self.locals[self.frame + index]),
            Node::Variable(variable) => self.variable(*variable, None, observer),
            Node::Defined(variable, program) => self.variable(*variable, Some(program), observer),
            Node::Path(root, steps) => self.path(root, steps, observer),
            Node::Has(operand, field) => has(self.joined(operand, observer)?, field),
            Node::Not(operand) => Ok(Value::Bool(!self.test(operand, observer)?)),
            Node::Logic(short_circuit, operands) => self.logic(*short_circuit, operands, observer),
            Node::Conditional(parts) => {
                let branch = if self.test(&parts[0], observer)? { &parts[1] } else { &parts[2] };
                self.joined(branch, observer)
            }
            Node::Binary(operator, operands, is_known) => {
                let left = self.operand(&operands[0], observer)?;
                let right = self.operand(&operands[1], observer)?;
                observer.charge(|| cost::binary(*operator, *is_known, &operands[1], left, right));
                match operator.shortcut(&left, &right) {
                    Some(holds) => Ok(Value::Bool(holds)),
                    None => operator.apply(self.arena, left, right),
                }
            }
            Node::Or(operands, unwrap) => match self.operand(&operands[0], observer)? {
                Value::Optional(None) => self.operand(&operands[1], observer),
                Value::Optional(Some(value)) if *unwrap => Ok(*value),
                other => Ok(other),
            },
            Node::Call(call) => self.call(call, observer),
            Node::Search(search, pattern, arguments) => {
                self.search(*search, pattern, arguments, observer)
            }
            Node::List(items) => self.list(items, observer),
            Node::Map(type_name, entries) => self.map(*type_name, entries, observer),
            Node::Loop(each) => self.comprehension(each, observer),
            Node::OptMap(operands, flat, _) => self.opt_map(operands, *flat, observer),
        }
    }

    /// [`Self::node`], with the most common nodes inlined.
    #[inline(always)]
    fn operand<'p>(&mut self, node: &'p Node, observer: &mut impl Observer<'a, 'p>) -> Outcome<'a> {
        match node {
            _ if observer.tracer().is_some() => self.node(node, observer),
            Node::Constant(value) => Ok(*value),
            Node::Local(index) => Ok(self.locals[self.frame + index]),
            Node::Path(root, steps) => self.path(root, steps, observer),
            _ => self.node(node, observer),
        }
    }

    /// [`Self::operand`], for a node that the API server makes a part of the selection around it.
    #[inline(always)]
    fn joined<'p>(&mut self, node: &'p Node, observer: &mut impl Observer<'a, 'p>) -> Outcome<'a> {
        let Some(tracer) = observer.tracer() else { return self.operand(node, observer) };
        let outcome = self.node(node, tracer);
        tracer.refund(node);
        outcome
    }

    #[inline(always)]
    fn test<'p>(
        &mut self,
        node: &'p Node,
        observer: &mut impl Observer<'a, 'p>,
    ) -> Result<bool, Error<'a>> {
        match self.node(node, observer)? {
            Value::Bool(value) => Ok(value),
            _ => Err(Error::NO_OVERLOAD),
        }
    }

    #[inline(always)]
    fn variable<'p>(
        &mut self,
        variable: Variable,
        program: Option<&'p Program>,
        observer: &mut impl Observer<'a, 'p>,
    ) -> Outcome<'a> {
        match self.variables.get(variable.0) {
            Some(Some(known)) => *known,
            _ => self.first_read(variable, program, observer),
        }
    }

    #[inline(never)]
    fn first_read<'p>(
        &mut self,
        variable: Variable,
        program: Option<&'p Program>,
        observer: &mut impl Observer<'a, 'p>,
    ) -> Outcome<'a> {
        let outcome = match program {
            Some(program) => match observer.tracer() {
                Some(tracer) => {
                    let traced = self.trace(program, tracer);
                    tracer.define(variable, program, traced);
                    traced.outcome
                }
                None => self.eval(program),
            }
            .map_err(|error| self.failed_variable(program, error)),
            None => self.host.variable(variable, self.arena),
        };
        if let Some(slot) = self.variables.get_mut(variable.0) {
            *slot = Some(outcome);
        }
        outcome
    }

    #[cold]
    fn failed_variable(&self, program: &Program, error: Error<'a>) -> Error<'a> {
        let name = &program.name;
        Error::format(
            self.arena,
            format_args!("composited variable \"{name}\" fails to evaluate: {error}"),
        )
    }

    /// `&&` or `||`. The first error is returned only if no operand decides the result.
    fn logic<'p>(
        &mut self,
        short_circuit: bool,
        operands: &'p [Node],
        observer: &mut impl Observer<'a, 'p>,
    ) -> Outcome<'a> {
        let mut failure = None;
        for operand in operands {
            match self.test(operand, observer) {
                Ok(value) if value == short_circuit => return Ok(Value::Bool(short_circuit)),
                Ok(_) => {}
                Err(error) => failure = failure.or(Some(error)),
            }
        }
        failure.map_or(Ok(Value::Bool(!short_circuit)), Err)
    }

    #[inline(never)]
    fn call<'p>(&mut self, call: &'p Call, observer: &mut impl Observer<'a, 'p>) -> Outcome<'a> {
        let mut inline_arguments = [Value::Null; 4];
        let arguments = match inline_arguments.get_mut(..call.arguments.len()) {
            Some(inline_arguments) => inline_arguments,
            None => self.arena.alloc_slice_fill_copy(call.arguments.len(), Value::Null),
        };
        for (value, argument) in arguments.iter_mut().zip(&call.arguments) {
            *value = self.operand(argument, observer)?;
        }
        // Returning at once saves copying the outcome.
        if observer.tracer().is_none() {
            return self.dispatch(call, arguments);
        }
        let outcome = self.dispatch(call, arguments);
        observer.charge(|| cost::call(call.name, call.method, arguments, &outcome));
        outcome
    }

    #[inline(always)]
    fn dispatch(&self, call: &Call, arguments: &[Value<'a>]) -> Outcome<'a> {
        for overload in &call.overloads {
            if let Some(outcome) = (overload.run)(self.arena, arguments) {
                return outcome;
            }
        }
        match call.host {
            Some(function) => self.host.call(function, arguments, self.arena),
            None => Err(library::no_overload(self.arena, call.name, arguments)),
        }
    }

    #[inline(never)]
    fn search<'p>(
        &mut self,
        search: Search,
        pattern: &'p Pattern,
        arguments: &'p [Node],
        observer: &mut impl Observer<'a, 'p>,
    ) -> Outcome<'a> {
        let text = self.operand(&arguments[0], observer)?;
        if let Some(tracer) = observer.tracer() {
            let arguments = [text, self.node(&pattern.source, tracer)?];
            tracer.charge(|| cost::call(search.name(), pattern.method, &arguments, &Ok(text)));
        }
        let limit = arguments.get(1).map_or(Ok(Value::Int(-1)), |it| self.node(it, observer))?;
        match (text, limit) {
            (Value::Str(text), Value::Int(limit)) => {
                Ok(search.run(self.arena, &pattern.regex, text, limit))
            }
            _ => Err(Error::NO_OVERLOAD),
        }
    }

    fn item<'p>(
        &mut self,
        item: &'p Item,
        observer: &mut impl Observer<'a, 'p>,
    ) -> Result<Option<Value<'a>>, Error<'a>> {
        match self.operand(&item.value, observer)? {
            value if !item.optional => Ok(Some(value)),
            Value::Optional(value) => Ok(value.copied()),
            _ => Err(Error("cannot initialize an optional entry from a non-optional value")),
        }
    }

    #[inline(never)]
    fn list<'p>(&mut self, items: &'p [Item], observer: &mut impl Observer<'a, 'p>) -> Outcome<'a> {
        let mut list = ArenaVec::with_capacity_in(items.len(), self.arena);
        for item in items {
            list.extend(self.item(item, observer)?);
        }
        Ok(Value::List(list.into_bump_slice()))
    }

    #[inline(never)]
    fn map<'p>(
        &mut self,
        type_name: Option<&'static str>,
        entries: &'p [(Node, Item)],
        observer: &mut impl Observer<'a, 'p>,
    ) -> Outcome<'a> {
        let mut map = ArenaVec::with_capacity_in(entries.len(), self.arena);
        for (key, item) in entries {
            let key = self.node(key, observer)?;
            match self.item(item, observer)? {
                Some(value) => map.push((key, value)),
                None => map.retain(|entry| entry.0 != key),
            }
        }
        let fields = Map::from_slice(map.into_bump_slice_mut());
        Ok(match type_name {
            Some(type_name) => Value::Object(self.arena.alloc(Object { type_name, fields })),
            None => Value::Map(fields),
        })
    }
}
