//! Evaluates the rules of one node of a schema, within the server's cost limits.

use plimsoll_cel::{
    Arena, Env, Error, Function, Host, Outcome, Scope, Value,
    trace::{EVALUATION_LIMIT, EXPRESSION_LIMIT, Tracer},
};
use serde_json::Value as Json;

use super::{
    operators::Operators,
    programs::{self, Programs},
    schema::{RULES, Schema},
    values::Converter,
};

/// The longest message that a `messageExpression` may give, in bytes.
const MAX_MESSAGE: usize = 5 << 10;

/// What became of one rule.
pub(super) enum Verdict {
    /// It is true, or does not apply.
    Holds,
    Fails {
        is_transition: bool,
        computed_message: Option<String>,
    },
    /// Its evaluation fails, in the server too.
    Error(String),
    /// Only the server can tell, for this reason.
    Unknown(String),
}

/// What the rules of one object have used so far.
#[derive(Default)]
pub(super) struct Budget {
    /// In the server's units. It is never more than the server counts.
    cost: u64,
    /// The steps of [`Operators`].
    steps: usize,
    /// Whether a cost limit was passed, after which the server evaluates no more rules.
    is_spent: bool,
}

/// The rules' programs, in which some operators are calls to [`Calls`].
struct Compiler {
    programs: Programs,
    operators: [Function; 4],
}

thread_local! {
    static COMPILER: Compiler = {
        let mut env = Env::new();
        let operators = ["_==_", "_!=_", "@in", "_+_"].map(|name| env.function(name, 2));
        Compiler { programs: Programs::new(env), operators }
    };
}

struct Calls<'a> {
    functions: [Function; 4],
    operators: Operators<'a>,
}

impl<'a> Host<'a> for Calls<'a> {
    fn call(&self, function: Function, arguments: &[Value<'a>], arena: &'a Arena) -> Outcome<'a> {
        let (&[left, right], operators) = (arguments, &self.operators) else {
            return Err(Error::NO_OVERLOAD);
        };
        if operators.is_exhausted() {
            return Err(Error("too much work"));
        }
        let [equal, unequal, is_in, _] = self.functions;
        match right {
            _ if function == equal => Ok(Value::Bool(operators.equal(arena, left, right))),
            _ if function == unequal => Ok(Value::Bool(!operators.equal(arena, left, right))),
            Value::List(items) if function == is_in => {
                Ok(Value::Bool(items.iter().any(|item| operators.equal(arena, *item, left))))
            }
            _ if function == is_in => programs::combine(arena, "self in oldSelf", [left, right]),
            _ => operators.add(arena, left, right),
        }
    }
}

/// Whether a rule that compiles reads `oldSelf`.
pub(crate) fn is_transition(source: &str) -> bool {
    let reads_old = |Compiler { programs, .. }: &Compiler| {
        (*programs.get(source)).as_ref().is_ok_and(|program| program.reads(programs.old))
    };
    source.contains("oldSelf") && COMPILER.with(reads_old)
}

/// The verdict of each rule of `schema` on `new`, which replaces `old`.
pub(super) fn evaluate(
    schema: Schema<'_>,
    new: &Json,
    old: Option<&Json>,
    budget: &mut Budget,
) -> Vec<Verdict> {
    COMPILER.with(|Compiler { programs, operators }| {
        let arena = Arena::new();
        let calls = Calls { functions: *operators, operators: Operators::after(budget.steps) };
        let converter = Converter { arena: &arena, operators: &calls.operators };
        let new = converter.value(new, schema);
        let old = old.map(|old| converter.value(old, schema));
        let mut node = Node { programs, arena: &arena, calls: &calls, new, old, budget };
        let verdicts = schema.list(RULES).iter().map(|rule| node.judge(Schema(rule))).collect();
        budget.steps = calls.operators.steps();
        verdicts
    })
}

struct Node<'a, 'n> {
    programs: &'n Programs,
    arena: &'a Arena,
    calls: &'n Calls<'a>,
    new: Value<'a>,
    old: Option<Value<'a>>,
    budget: &'n mut Budget,
}

impl<'a> Node<'a, '_> {
    fn judge(&mut self, rule: Schema<'_>) -> Verdict {
        let (source, is_optional) = (rule.text("rule"), rule.is("optionalOldSelf"));
        let is_transition = is_transition(source);
        if self.budget.is_spent || is_transition && self.old.is_none() && !is_optional {
            return Verdict::Holds;
        }
        let old = if is_optional { Some(Value::optional(self.arena, self.old)) } else { self.old };
        match self.run(source, old) {
            Err(reason) => Verdict::Unknown(reason),
            Ok(_) if self.budget.is_spent => Verdict::Error("the cost limit is exceeded".into()),
            Ok(Ok(Value::Bool(true))) => Verdict::Holds,
            Ok(Err(error)) => Verdict::Error(error.to_string()),
            Ok(Ok(_)) => Verdict::Fails { is_transition, computed_message: self.message(rule) },
        }
    }

    /// The result of the rule's `messageExpression`, if it has one that gives a usable message.
    fn message(&mut self, rule: Schema<'_>) -> Option<String> {
        let source = Some(rule.text("messageExpression")).filter(|it| !it.is_empty())?;
        let message = self.run(source, self.old).ok()?.ok()?.as_str()?.trim();
        let is_usable = (1..=MAX_MESSAGE).contains(&message.len()) && !message.contains('\n');
        is_usable.then(|| message.into())
    }

    /// The outcome of an expression, or why it cannot be found here.
    fn run(&mut self, source: &str, old: Option<Value<'a>>) -> Result<Outcome<'a>, String> {
        let compiled = self.programs.get(source);
        let program =
            (*compiled).as_ref().map_err(|it| format!("does not compile: {}", it.message))?;
        let mut scope = Scope::with_host(&self.programs.env, self.arena, self.calls);
        scope.set(self.programs.new, self.new);
        old.into_iter().for_each(|old| scope.set(self.programs.old, old));
        let traced = scope.trace(program, &mut Tracer::counting().stopping_above(EXPRESSION_LIMIT));
        self.budget.cost += traced.cost.min(EVALUATION_LIMIT);
        self.budget.is_spent |=
            traced.cost > EXPRESSION_LIMIT || self.budget.cost > EVALUATION_LIMIT;
        match self.calls.operators.is_exhausted() {
            true => Err("takes too much work on these objects".into()),
            false => Ok(traced.outcome),
        }
    }
}
