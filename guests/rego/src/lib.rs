//! Rego as OPA 1.17 has it.
//!
//! At load, compile modules to a [`Program`]. For each call, make an [`Arena`], put the input in it,
//! and ask an [`Evaluation`] for the values of rules.
//!
//! ```
//! use plimsoll_rego::{Arena, Evaluation, File, Program, Value};
//!
//! let text = "package main\ngreeting := concat(\" \", [\"hello\", input.name])";
//! let program = Program::compile(&[File { name: "main.rego", text, version: None }]).unwrap();
//!
//! let arena = Arena::new();
//! let input = Value::record(&arena, [("name", "web".into())]);
//! let mut evaluation = Evaluation::new(&program, &arena, input, Value::EMPTY);
//! assert_eq!(evaluation.value(&program.outline().rules()[0], None), Ok(Some("hello web".into())));
//! ```
//!
//! Compiling leaks the code and its constants, since a module's programs live as long as it does.

mod builtins;
mod code;
mod compile;
mod eval;
mod outline;
mod problem;
mod syntax;
mod value;

/// Holds every value of one call, and frees them all at once.
pub use bumpalo::Bump as Arena;
use bumpalo::collections::Vec as List;

use self::{builtins::Patterns, code::Node, problem::Source};
pub use self::{
    eval::Evaluation,
    outline::{Outline, Reference, RuleName, Uses},
    problem::{Place, Problem},
    value::{Entry, Value},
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
    /// Its name in the errors of an evaluation.
    pub name: &'a str,
    /// Its text.
    pub text: &'a str,
    /// `None` takes either version.
    pub version: Option<Version>,
}

/// Modules that are compiled together.
pub struct Program {
    arena: &'static Arena,
    nodes: Vec<Node>,
    patterns: Patterns,
    outline: Outline,
}

impl Program {
    /// Compiles `files`. It fails where OPA's compiler does, except for types and recursion.
    pub fn compile(files: &[File<'_>]) -> Result<Self, Vec<Problem>> {
        let arena = &*Box::leak(Box::<Arena>::default());
        let (mut modules, mut problems) = (Vec::new(), Vec::new());
        for (index, file) in files.iter().enumerate() {
            let source = Source::new(index, arena.alloc_str(file.name), arena.alloc_str(file.text));
            match syntax::parse(arena, &source, file.version) {
                Ok(module) => modules.push((source, module)),
                Err(problem) => problems.push(problem),
            }
        }
        if problems.is_empty() { compile::compile(arena, &modules) } else { Err(problems) }
    }

    /// Its packages and rules, and what they use.
    pub fn outline(&self) -> &Outline {
        &self.outline
    }

    /// A value that many evaluations will get, as input or as data. If the program computes regular
    /// expressions, the strings in it are compiled now, so that no call has to.
    pub fn constant(&self, json: &serde_json::Value) -> Value<'static> {
        let value = Value::from_json(self.arena, json);
        self.patterns.expect_among(value);
        value
    }
}

impl std::fmt::Debug for Program {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.outline.fmt(f)
    }
}
