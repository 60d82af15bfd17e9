//! CEL as Kubernetes 1.34 has it, with every library that needs no fact.
//!
//! At load, declare names in an [`Env`] and compile each expression to a
//! [`Program`]. For each call, make an [`Arena`], read the input into it with
//! [`json::parse`], and evaluate programs in a [`Scope`].
//!
//! ```
//! use plimsoll_cel::{Arena, Env, Scope, Value, json};
//!
//! let mut env = Env::new();
//! let object = env.variable("object");
//! env.define("variables.names", env.compile("object.containers.map(c, c.name)")?);
//! let program = env.compile("'web' in variables.names")?;
//!
//! let arena = Arena::new();
//! let mut scope = Scope::new(&env, &arena);
//! scope.set(object, json::parse(&arena, r#"{"containers": [{"name": "web"}]}"#)?);
//! assert_eq!(scope.eval(&program), Ok(Value::Bool(true)));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A guest extends the language in four ways:
//!
//! | To add | Declare it with | Supply it with |
//! |---|---|---|
//! | a variable | [`Env::variable`] | [`Scope::set`], or [`Host::variable`] on first use |
//! | a lazy variable written in CEL | [`Env::define`] | nothing |
//! | a function or method | [`Env::function`], [`Env::method`] | [`Host::call`] |
//! | a type such as `JSONPatch{...}` | [`Env::structure`] | nothing: it yields a [`Value::Object`] |
//!
//! Compiling leaks its constants, since a module's programs live as long as it does.

pub mod check;
mod compile;
mod env;
mod error;
mod eval;
pub mod json;
mod library;
mod map;
pub mod names;
mod node;
mod operators;
mod syntax;
pub mod trace;
mod value;

/// Holds every value of one call, and frees them all at once.
pub use bumpalo::Bump as Arena;
pub use env::{Env, Fields, Function, Variable};
pub use error::{CompileError, Error};
pub use eval::{Host, Scope};
pub use map::Map;
pub use node::{HostCall, Program};
pub use plimsoll_contract::suggest::{closest, did_you_mean};
pub use value::{Object, Outcome, Value};
