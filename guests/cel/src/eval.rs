//! Evaluation. Its depth is bounded when a program is compiled.

use bumpalo::collections::Vec as ArenaVec;

use crate::{
    Arena, Env, Error, Function, Map, Object, Outcome, Program, Value, Variable,
    library::{self, Search},
    node::{Call, Fold, Item, Key, Loop, Node, Step},
    regex::Regex,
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
        let outer = std::mem::replace(&mut self.frame, self.locals.len());
        let outcome = self.node(&program.root);
        self.frame = outer;
        outcome
    }

    pub(crate) fn node(&mut self, node: &Node) -> Outcome<'a> {
        match node {
            Node::Constant(value) => Ok(*value),
            Node::Local(index) => Ok(self.locals[self.frame + index]),
            Node::Variable(variable) => self.variable(*variable, None),
            Node::Defined(variable, program) => self.variable(*variable, Some(program)),
            Node::Path(root, steps) => self.path(root, steps),
            Node::Has(operand, field) => has(self.operand(operand)?, field),
            Node::Not(operand) => Ok(Value::Bool(!self.test(operand)?)),
            Node::Logic(short_circuit, operands) => self.logic(*short_circuit, operands),
            Node::Conditional(parts) => {
                let branch = if self.test(&parts[0])? { &parts[1] } else { &parts[2] };
                self.node(branch)
            }
            Node::Binary(operator, operands) => {
                let left = self.operand(&operands[0])?;
                operator.apply(self.arena, left, self.operand(&operands[1])?)
            }
            Node::Or(operands, unwrap) => match self.node(&operands[0])? {
                Value::Optional(None) => self.operand(&operands[1]),
                Value::Optional(Some(value)) if *unwrap => Ok(*value),
                other => Ok(other),
            },
            Node::Call(call) => self.call(call),
            Node::Search(search, regex, arguments) => self.search(*search, regex, arguments),
            Node::List(items) => self.list(items),
            Node::Map(type_name, entries) => self.map(*type_name, entries),
            Node::Loop(each) => self.comprehension(each),
            Node::OptMap(operands, flat) => self.opt_map(operands, *flat),
        }
    }

    /// [`Self::node`], with the most common nodes inlined.
    #[inline(always)]
    fn operand(&mut self, node: &Node) -> Outcome<'a> {
        match node {
            Node::Constant(value) => Ok(*value),
            Node::Local(index) => Ok(self.locals[self.frame + index]),
            Node::Path(root, steps) => self.path(root, steps),
            _ => self.node(node),
        }
    }

    #[inline(always)]
    fn test(&mut self, node: &Node) -> Result<bool, Error<'a>> {
        match self.node(node)? {
            Value::Bool(value) => Ok(value),
            _ => Err(Error::NO_OVERLOAD),
        }
    }

    fn variable(&mut self, variable: Variable, program: Option<&Program>) -> Outcome<'a> {
        if let Some(Some(known)) = self.variables.get(variable.0) {
            return *known;
        }
        let outcome = match program {
            Some(program) => {
                self.eval(program).map_err(|error| self.failed_variable(program, error))
            }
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
    fn logic(&mut self, short_circuit: bool, operands: &[Node]) -> Outcome<'a> {
        let mut failure = None;
        for operand in operands {
            match self.test(operand) {
                Ok(value) if value == short_circuit => return Ok(Value::Bool(short_circuit)),
                Ok(_) => {}
                Err(error) => failure = failure.or(Some(error)),
            }
        }
        failure.map_or(Ok(Value::Bool(!short_circuit)), Err)
    }

    /// From the first optional on, a missing key gives an empty optional instead of an error.
    #[inline(never)]
    fn path(&mut self, root: &Node, steps: &[Step]) -> Outcome<'a> {
        let (mut value, mut optional) = match self.operand(root)? {
            none @ Value::Optional(None) => return Ok(none),
            Value::Optional(Some(value)) => (*value, true),
            value => (value, false),
        };
        for step in steps {
            optional |= step.optional;
            let found = match (&step.key, value) {
                (Key::Field(name), Value::Map(map)) => map.field(name),
                (Key::Field(name), _) => index(value, Value::Str(name))?,
                (Key::Computed(key), _) => index(value, self.operand(key)?)?,
            };
            value = match found {
                Some(found) => found,
                None if optional => return Ok(Value::Optional(None)),
                None => return Err(self.missing(value, &step.key)),
            };
        }
        Ok(if optional { Value::optional(self.arena, Some(value)) } else { value })
    }

    /// The error for a missing key. It quotes only a literal key: a computed one may be secret.
    #[cold]
    #[inline(never)]
    fn missing(&self, container: Value<'a>, key: &Key) -> Error<'a> {
        let problem =
            if let Value::List(_) = container { "index out of bounds" } else { "no such key" };
        match key {
            Key::Field(name) => Error::format(self.arena, format_args!("{problem}: {name}")),
            Key::Computed(Node::Constant(Value::Int(index))) => {
                Error::format(self.arena, format_args!("{problem}: {index}"))
            }
            Key::Computed(Node::Constant(Value::Bool(key))) => {
                Error::format(self.arena, format_args!("{problem}: {key}"))
            }
            Key::Computed(_) => Error(problem),
        }
    }

    #[inline(never)]
    fn call(&mut self, call: &Call) -> Outcome<'a> {
        let mut inline_arguments = [Value::Null; 4];
        let arguments = match inline_arguments.get_mut(..call.arguments.len()) {
            Some(inline_arguments) => inline_arguments,
            None => self.arena.alloc_slice_fill_copy(call.arguments.len(), Value::Null),
        };
        for (value, argument) in arguments.iter_mut().zip(&call.arguments) {
            *value = self.operand(argument)?;
        }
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
    fn search(&mut self, search: Search, regex: &Regex, arguments: &[Node]) -> Outcome<'a> {
        let text = self.operand(&arguments[0])?;
        match (text, arguments.get(1).map_or(Ok(Value::Int(-1)), |limit| self.node(limit))?) {
            (Value::Str(text), Value::Int(limit)) => Ok(search.run(self.arena, regex, text, limit)),
            _ => Err(Error::NO_OVERLOAD),
        }
    }

    fn item(&mut self, item: &Item) -> Result<Option<Value<'a>>, Error<'a>> {
        match self.node(&item.value)? {
            value if !item.optional => Ok(Some(value)),
            Value::Optional(value) => Ok(value.copied()),
            _ => Err(Error("cannot initialize an optional entry from a non-optional value")),
        }
    }

    #[inline(never)]
    fn list(&mut self, items: &[Item]) -> Outcome<'a> {
        let mut list = ArenaVec::with_capacity_in(items.len(), self.arena);
        for item in items {
            list.extend(self.item(item)?);
        }
        Ok(Value::List(list.into_bump_slice()))
    }

    #[inline(never)]
    fn map(&mut self, type_name: Option<&'static str>, entries: &[(Node, Item)]) -> Outcome<'a> {
        let mut map = ArenaVec::with_capacity_in(entries.len(), self.arena);
        for (key, item) in entries {
            let key = self.node(key)?;
            match self.item(item)? {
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

    #[inline(never)]
    fn opt_map(&mut self, [target, body]: &[Node; 2], flat: bool) -> Outcome<'a> {
        let Value::Optional(target) = self.node(target)? else { return Err(Error::NO_OVERLOAD) };
        let Some(value) = target else { return Ok(Value::Optional(None)) };
        self.locals.push(*value);
        let outcome = self.node(body);
        self.locals.pop();
        outcome.map(|value| if flat { value } else { Value::optional(self.arena, Some(value)) })
    }

    #[inline(never)]
    fn comprehension(&mut self, each: &Loop) -> Outcome<'a> {
        let range = match self.node(&each.range)? {
            Value::List(items) => Range::List(items),
            Value::Map(map) if each.fold != Fold::SortBy => Range::Map(map.sorted(self.arena)),
            other => return Err(not_iterable(self.arena, other)),
        };
        let first = self.locals.len();
        self.locals.resize(first + 1 + usize::from(each.pairs), Value::Null);
        let outcome = match each.fold {
            Fold::All | Fold::Exists => self.all_or_exists(each, range, first),
            _ => self.collect_results(each, range, first),
        };
        self.locals.truncate(first);
        outcome
    }

    /// Binds the loop's variables to element `index`, and returns its index or key.
    #[inline(always)]
    fn bind(
        &mut self,
        each: &Loop,
        range: Range<'a>,
        first: usize,
        index: usize,
    ) -> Option<Value<'a>> {
        let (key, value) = match range {
            Range::List(items) => (Value::Int(index as i64), *items.get(index)?),
            Range::Map(entries) => *entries.get(index)?,
        };
        if each.pairs {
            self.locals[first + 1] = value;
        }
        self.locals[first] = if each.pairs || matches!(range, Range::Map(_)) { key } else { value };
        Some(key)
    }

    fn all_or_exists(&mut self, each: &Loop, range: Range<'a>, first: usize) -> Outcome<'a> {
        let short_circuit = each.fold == Fold::Exists;
        let (mut failure, mut index) = (None, 0);
        while self.bind(each, range, first, index).is_some() {
            index += 1;
            match self.test(&each.body) {
                Ok(value) if value == short_circuit => return Ok(Value::Bool(short_circuit)),
                Ok(_) => {}
                Err(error) => failure = failure.or(Some(error)),
            }
        }
        failure.map_or(Ok(Value::Bool(!short_circuit)), Err)
    }

    #[inline(never)]
    fn collect_results(&mut self, each: &Loop, range: Range<'a>, first: usize) -> Outcome<'a> {
        let mut items = ArenaVec::new_in(self.arena);
        let mut entries = ArenaVec::new_in(self.arena);
        let (mut matches, mut index, mut failure) = (0, 0, None);
        while let Some(key) = self.bind(each, range, first, index) {
            index += 1;
            let value = match each.filter.as_ref().map_or(Ok(true), |filter| self.test(filter)) {
                Ok(true) => self.operand(&each.body),
                Ok(false) => continue,
                Err(error) => Err(error),
            };
            match (each.fold, value) {
                // Continue, so that the host learns of all the loop's missing facts in one round.
                (_, Err(error)) => failure = failure.or(Some(error)),
                (Fold::ExistsOne, Ok(Value::Bool(holds))) => matches += usize::from(holds),
                (Fold::List, Ok(value)) => items.push(value),
                (Fold::Map, Ok(value)) => entries.push((key, value)),
                (Fold::MapEntries, Ok(Value::Map(map))) => {
                    entries.extend_from_slice(map.sorted(self.arena))
                }
                (Fold::SortBy, Ok(key)) => entries.push((key, self.locals[first])),
                _ => return Err(failure.unwrap_or(Error::NO_OVERLOAD)),
            }
        }
        if let Some(error) = failure {
            return Err(error);
        }
        let entries = entries.into_bump_slice_mut();
        match each.fold {
            Fold::ExistsOne => Ok(Value::Bool(matches == 1)),
            Fold::List => Ok(Value::List(items.into_bump_slice())),
            Fold::SortBy => library::sort_by_keys(self.arena, entries),
            _ => match (entries.len(), Map::from_slice(entries)) {
                (count, map) if count == map.len() => Ok(Value::Map(map)),
                _ => Err(Error("insert failed: key already exists")),
            },
        }
    }
}

#[derive(Clone, Copy)]
enum Range<'a> {
    List(&'a [Value<'a>]),
    Map(&'a [(Value<'a>, Value<'a>)]),
}

#[cold]
fn not_iterable<'a>(arena: &'a Arena, value: Value<'a>) -> Error<'a> {
    let go_type = match value {
        Value::Null => "types.Null",
        Value::Bool(_) => "types.Bool",
        Value::Int(_) => "types.Int",
        Value::Double(_) => "types.Double",
        Value::Str(_) => "types.String",
        Value::Optional(_) => "*types.Optional",
        other => other.type_name(),
    };
    Error::format(arena, format_args!("got '{go_type}', expected iterable type"))
}

fn has<'a>(operand: Value<'a>, field: &'a str) -> Outcome<'a> {
    let found = match operand {
        Value::Map(map) => map.field(field),
        Value::Optional(Some(value)) => index(*value, Value::Str(field))?,
        _ => index(operand, Value::Str(field))?,
    };
    Ok(Value::Bool(found.is_some()))
}

/// `container[key]`. A value that is not a container has no keys.
#[inline(never)]
fn index<'a>(container: Value<'a>, key: Value<'a>) -> Result<Option<Value<'a>>, Error<'a>> {
    let position = match (container, key) {
        (Value::List(_), Value::Int(index)) => usize::try_from(index).ok(),
        (Value::List(_), Value::Uint(index)) => usize::try_from(index).ok(),
        (Value::List(_), Value::Double(index)) if index.fract() == 0.0 => {
            (index >= 0.0).then_some(index as usize)
        }
        (Value::List(_), Value::Str(_)) => {
            return Err(Error("unsupported index type 'string' in list"));
        }
        (Value::List(_), _) => return Err(Error("unsupported index value in list")),
        (_, Value::Str(_) | Value::Int(_) | Value::Uint(_) | Value::Bool(_) | Value::Double(_)) => {
            None
        }
        _ => return Err(Error("invalid qualifier type")),
    };
    Ok(match container {
        Value::List(items) => position.and_then(|position| items.get(position)).copied(),
        Value::Map(map) => map.get(&key),
        Value::Object(object) => object.fields.get(&key),
        _ => None,
    })
}
