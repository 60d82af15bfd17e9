//! Compiles and evaluates the CEL in rule files, with JSON values in and out.

use std::collections::{BTreeMap, BTreeSet};

use plimsoll_cel::{Arena, CompileError, Env, Program, Scope, Value as Cel, Variable};
use serde_json::Value;

const NAMES: [&str; 20] = [
    "self",
    "settings",
    "kind",
    "syntax",
    "document",
    "version",
    "minor",
    "join",
    "flags",
    "occurrences",
    "config",
    "hasConfig",
    "configEnabled",
    "effective",
    "resolved",
    "gates",
    "kubeadm",
    "labels",
    "output",
    "products",
];

/// Values for some of the variables in [`NAMES`].
pub(crate) type Bindings<'v> = [(&'static str, &'v Value)];

pub(crate) struct Expressions {
    env: Env,
    variables: BTreeMap<&'static str, Variable>,
    programs: BTreeMap<String, Program>,
    /// Each `NAME` that an expression reads as `gates.NAME`.
    gates: BTreeSet<String>,
}

impl Expressions {
    pub(crate) fn new() -> Self {
        let mut env = Env::new();
        let declare = |name| (name, env.variable(name));
        let variables = NAMES.map(declare).into();
        Self { env, variables, programs: BTreeMap::new(), gates: BTreeSet::new() }
    }

    pub(crate) fn define(&mut self, name: &str, source: &str) -> Result<(), CompileError> {
        let program = self.compile_new(source)?;
        self.env.define(&format!("variables.{name}"), program);
        Ok(())
    }

    pub(crate) fn compile(&mut self, source: &str) -> Result<(), CompileError> {
        if !self.programs.contains_key(source) {
            let program = self.compile_new(source)?;
            self.programs.insert(source.into(), program);
        }
        Ok(())
    }

    fn compile_new(&mut self, source: &str) -> Result<Program, CompileError> {
        let rests = source.split("gates.").skip(1);
        let names = rests.filter_map(|rest| rest.split(|c: char| !c.is_alphanumeric()).next());
        self.gates.extend(names.map(Into::into));
        self.env.compile(source)
    }

    /// The gates that expressions read. A release has hundreds, so only these are worked out.
    pub(crate) fn gates(&self) -> impl Iterator<Item = &String> {
        self.gates.iter()
    }

    /// Whether `source` mentions `name`, or a variable that could.
    pub(crate) fn may_read(source: &str, name: &str) -> bool {
        source.contains(name) || source.contains("variables")
    }

    /// The value of `source`, which was compiled at load. An error quotes no value.
    pub(crate) fn eval(&self, source: &str, bindings: &Bindings<'_>) -> Result<Value, String> {
        // A document or a command line can be large, and an expression reads few of the names.
        let read = bindings.iter().filter(|(name, _)| Self::may_read(source, name));
        self.with_values(&read.copied().collect::<Vec<_>>(), |eval| eval(source))
    }

    /// Gives `run` a function like [`Self::eval`], for which `bindings` are converted only once.
    pub(crate) fn with_values<T>(
        &self,
        bindings: &Bindings<'_>,
        run: impl FnOnce(&mut dyn FnMut(&str) -> Result<Value, String>) -> T,
    ) -> T {
        let arena = Arena::new();
        let mut scope = Scope::new(&self.env, &arena);
        for (name, value) in bindings {
            if let Some(variable) = self.variables.get(name) {
                scope.set(*variable, to_cel(&arena, value));
            }
        }
        run(&mut |source| {
            let program = self.programs.get(source).ok_or("the expression was never compiled")?;
            to_json(&arena, scope.eval(program).map_err(|error| error.to_string())?)
        })
    }

    /// Evaluates a condition. An absent one is true.
    pub(crate) fn is_true(
        &self,
        source: Option<&str>,
        bindings: &Bindings<'_>,
    ) -> Result<bool, String> {
        let Some(source) = source else { return Ok(true) };
        self.eval(source, bindings)?
            .as_bool()
            .ok_or_else(|| "the condition is not a boolean".into())
    }
}

fn to_cel<'a>(arena: &'a Arena, value: &'a Value) -> Cel<'a> {
    match value {
        Value::Null => Cel::Null,
        Value::Bool(value) => Cel::Bool(*value),
        Value::Number(number) => (number.as_i64().map(Cel::Int))
            .or(number.as_u64().map(Cel::Uint))
            .unwrap_or(Cel::Double(number.as_f64().unwrap_or_default())),
        Value::String(text) => Cel::Str(text),
        Value::Array(items) => {
            Cel::list(arena, items.iter().map(|item| to_cel(arena, item)).collect::<Vec<_>>())
        }
        Value::Object(map) => {
            // Drop nulls, so that `has()` and `orValue()` treat them as absent.
            let present = map.iter().filter(|(_, value)| !value.is_null());
            let fields = present.map(|(key, value)| (key.as_str(), to_cel(arena, value)));
            Cel::record(arena, fields.collect::<Vec<_>>())
        }
    }
}

fn to_json<'a>(arena: &'a Arena, value: Cel<'a>) -> Result<Value, String> {
    Ok(match value {
        Cel::Null | Cel::Optional(None) => Value::Null,
        Cel::Optional(Some(value)) => to_json(arena, *value)?,
        Cel::Bool(value) => value.into(),
        Cel::Int(number) => number.into(),
        Cel::Uint(number) => number.into(),
        Cel::Double(number) => number.into(),
        Cel::Str(text) => text.into(),
        Cel::List(items) => {
            items.iter().map(|item| to_json(arena, *item)).collect::<Result<_, _>>()?
        }
        Cel::Map(map) => {
            let entry = |&(key, value): &(Cel<'a>, Cel<'a>)| {
                let key = key.as_str().ok_or("a map's keys must be strings")?;
                Ok((key.to_owned(), to_json(arena, value)?))
            };
            Value::Object(map.sorted(arena).iter().map(entry).collect::<Result<_, String>>()?)
        }
        other => return Err(format!("a value of type `{}` cannot be written", other.type_name())),
    })
}
