//! Go's `text/template` language, with the option `missingkey=zero`.
//!
//! ```text
//! text --lex--> tokens --parse--> pipelines --compile--> instructions --execute--> text
//! ```
//!
//! [`Templates`] holds compiled templates by name, and an [`Executor`] runs them. A [`Library`]
//! adds functions to the built-in ones. Text is bytes, as in Go, and need not be UTF-8.
//!
//! Templates call each other on a stack of the executor's own, so recursion cannot overflow the
//! sandbox's. No [`Error`] of this crate quotes a value, since any value may be a secret.

mod builtins;
mod code;
mod compile;
mod error;
mod execute;
pub mod format;
mod lex;
mod library;
pub mod literal;
mod parse;
mod select;
mod value;

pub use code::{File, Template, Templates};
pub use compile::compile;
pub use error::{Error, Place};
pub use execute::{Caller, Executor, Origin, Rendered};
pub use library::{Args, Filter, Library, Outcome, Param, Run, Signature};
pub use value::{Element, List, Map, Str, Stringer, Struct, Type, Value, types};

/// How deep blocks and parentheses may nest in a template's text.
pub const MAX_NESTING: usize = 200;
/// How deep templates may call each other. Helm stops at 1,000 calls of one name.
pub const MAX_CALL_DEPTH: usize = 2_000;
/// How deep maps and lists may nest when they are printed, copied or compared.
pub const MAX_VALUE_DEPTH: usize = 200;
/// The most text that one template or function may produce.
pub const MAX_TEXT_BYTES: usize = 32 << 20;
/// The work of one [`Executor`]: a step for each instruction, and more for large values.
pub const MAX_STEPS: u64 = 30_000_000;
