//! Rego as OPA 1.17 has it, on the interpreter regorus.
//!
//! Where the two differ, OPA is right. So this crate replaces built-in functions, adds missing ones,
//! rewrites what regorus would evaluate differently, and refuses at load what OPA refuses when it compiles.

mod builtins;
mod lexical;
mod outline;
mod parse;
mod problem;
mod rewrite;
mod syntax;

use std::cell::RefCell;

use regorus::Engine;
pub use regorus::Value;

pub use self::{
    outline::{Outline, Reference, RuleName, Uses},
    problem::{Place, Problem},
};

/// A version of the language.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    /// Before OPA 1.0: `deny[msg] { ... }`.
    V0,
    /// `deny contains msg if { ... }`.
    V1,
}

/// A module of Rego.
#[derive(Clone, Copy, Debug)]
pub struct File<'a> {
    /// Its name in the errors of an evaluation. No two files may share one.
    pub name: &'a str,
    /// Its text.
    pub text: &'a str,
    /// `None` takes either version.
    pub version: Option<Version>,
}

/// Modules that are compiled together.
pub struct Program {
    engine: RefCell<Engine>,
    outline: Outline,
}

impl Program {
    /// Compiles `files`.
    pub fn compile(files: &[File<'_>]) -> Result<Self, Vec<Problem>> {
        let parsed = files
            .iter()
            .enumerate()
            .map(|(index, file)| parse::parse(file).map_err(|it| it.in_file(index)));
        let (modules, texts): (Vec<_>, Vec<_>) = all(parsed)?.into_iter().unzip();
        let outline = Outline::of(&modules)?;

        let mut engine = parse::new_engine();
        builtins::register(&mut engine);
        // Only lines are the same in the rewritten text.
        let problem = |error: String| Problem::read(&error, files).without_column();
        all(modules.iter().zip(&texts).enumerate().map(|(index, (module, text))| {
            let package = syntax::names(&module.package.refr);
            let siblings = modules.iter().filter(|it| syntax::names(&it.package.refr) == package);
            let siblings = siblings
                .flat_map(|it| &it.policy)
                .filter_map(|it| Some(syntax::reference(syntax::head(it).0)?.0));
            let rewritten = rewrite::rewrite(module, &siblings.collect(), text)
                .map_err(|it| it.in_file(index))?;
            engine
                .add_policy(files[index].name.into(), rewritten)
                .map_err(|error| problem(error.to_string()))
        }))?;
        analyse(&mut engine).map_err(|error| vec![problem(error)])?;
        Ok(Self { engine: engine.into(), outline })
    }

    /// Its packages and rules, and what they use.
    pub fn outline(&self) -> &Outline {
        &self.outline
    }

    /// Replaces what is under `data`. The modules are then analysed again, which takes time.
    pub fn set_data(&self, data: Value) -> Result<(), String> {
        let mut engine = self.engine.borrow_mut();
        engine.clear_data();
        engine.add_data(data).map_err(|error| error.to_string())
    }

    /// Does that analysis now, so that the next evaluation need not.
    pub fn prepare(&self) {
        // An evaluation would give the same error.
        let _ = analyse(&mut self.engine.borrow_mut());
    }

    /// The value of `rule`, which may be [`Value::Undefined`]. `now` is in seconds since 1970.
    pub fn eval(&self, rule: &RuleName, input: &Value, now: Option<i64>) -> Result<Value, String> {
        builtins::set_time(now);
        let mut engine = self.engine.borrow_mut();
        engine.set_input(input.clone());
        engine.eval_rule(rule.path.clone()).map_err(|error| problem::one_line(&error.to_string()))
    }
}

impl std::fmt::Debug for Program {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.outline.fmt(f)
    }
}

fn analyse(engine: &mut Engine) -> Result<(), String> {
    engine.eval_query("true".into(), false).map(drop).map_err(|error| error.to_string())
}

/// All the values, or else all the problems.
fn all<T>(results: impl Iterator<Item = Result<T, Problem>>) -> Result<Vec<T>, Vec<Problem>> {
    let mut problems = Vec::new();
    let values =
        results.filter_map(|it| it.map_err(|problem| problems.push(problem)).ok()).collect();
    if problems.is_empty() { Ok(values) } else { Err(problems) }
}
