//! Compiled CEL expressions, and the parts of CEL's libraries that schemas also need.
//!
//! A program cannot move between threads and is never freed, so each thread compiles an expression
//! when it first needs it, and keeps it.

use std::{cell::RefCell, collections::HashMap, fmt::Write, rc::Rc};

use plimsoll_cel::{Arena, CompileError, Env, Error, Outcome, Program, Scope, Value, Variable};

pub(super) type Compiled = Rc<Result<Program, CompileError>>;

/// Compiles expressions over `self` and `oldSelf`.
pub(super) struct Programs {
    pub(super) env: Env,
    pub(super) new: Variable,
    pub(super) old: Variable,
    compiled: RefCell<HashMap<String, Compiled>>,
}

thread_local! {
    static STANDARD: Programs = Programs::new(Env::new());
    /// By pattern rather than by source.
    static PATTERNS: Programs = Programs::new(Env::new());
}

impl Programs {
    pub(super) fn new(mut env: Env) -> Self {
        let (new, old) = (env.variable("self"), env.variable("oldSelf"));
        Self { env, new, old, compiled: RefCell::default() }
    }

    pub(super) fn get(&self, source: &str) -> Compiled {
        self.get_or_compile(source, || source.into())
    }

    fn get_or_compile(&self, key: &str, source: impl FnOnce() -> String) -> Compiled {
        let mut all = self.compiled.borrow_mut();
        if let Some(compiled) = all.get(key) {
            return compiled.clone();
        }
        all.entry(key.into()).or_insert(Rc::new(self.env.compile(&source()))).clone()
    }

    fn run<'a>(&self, arena: &'a Arena, program: &Program, values: [Value<'a>; 2]) -> Outcome<'a> {
        let mut scope = Scope::new(&self.env, arena);
        scope.set(self.new, values[0]);
        scope.set(self.old, values[1]);
        scope.eval(program)
    }
}

/// Evaluates one of this crate's own expressions, with `values` as `self` and `oldSelf`.
pub(super) fn combine<'a>(arena: &'a Arena, source: &str, values: [Value<'a>; 2]) -> Outcome<'a> {
    STANDARD.with(|programs| match &*programs.get(source) {
        Ok(program) => programs.run(arena, program, values),
        Err(_) => Err(Error::NO_OVERLOAD),
    })
}

/// [`combine`] for an expression over `self` alone.
pub(super) fn apply<'a>(arena: &'a Arena, source: &str, value: Value<'a>) -> Outcome<'a> {
    combine(arena, source, [value, Value::Null])
}

/// Whether one of this crate's own expressions is true of `text`.
pub(crate) fn holds(source: &str, text: &str) -> bool {
    apply(&Arena::new(), source, Value::Str(text)) == Ok(Value::Bool(true))
}

/// Whether Go's regular expression `pattern` is found in `text`, or why it does not compile.
pub(crate) fn matches(pattern: &str, text: &str) -> Result<bool, String> {
    let source = || {
        let mut source = "self.matches('".to_owned();
        for c in pattern.chars() {
            let _ = match c {
                '\'' | '\\' | '\n' | '\r' => write!(source, "\\u{:04x}", u32::from(c)),
                _ => source.write_char(c),
            };
        }
        source + "')"
    };
    PATTERNS.with(|programs| match &*programs.get_or_compile(pattern, source) {
        Ok(program) => {
            let values = [Value::Str(text), Value::Null];
            Ok(programs.run(&Arena::new(), program, values) == Ok(Value::Bool(true)))
        }
        Err(error) => Err(error.message.clone()),
    })
}
