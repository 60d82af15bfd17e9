//! Compile errors and evaluation errors.

use std::{fmt, fmt::Write};

use crate::Arena;

/// Why an expression has no value.
///
/// It is worded as the API server words it, except that it never quotes a value:
/// the input may be a Secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Error<'a>(pub &'a str);

impl<'a> Error<'a> {
    /// An operator or function was given types that it does not take.
    pub const NO_OVERLOAD: Self = Self("no such overload");

    /// An error whose message is built in `arena`.
    #[cold]
    pub fn format(arena: &'a Arena, message: fmt::Arguments<'_>) -> Self {
        let mut text = bumpalo::collections::String::new_in(arena);
        // Writing to a string cannot fail.
        let _ = text.write_fmt(message);
        Self(text.into_bump_str())
    }
}

impl fmt::Display for Error<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

/// Why an expression is refused at load.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CompileError {
    /// One lowercase line.
    pub message: String,
    /// In bytes from the start of the expression.
    pub offset: usize,
    /// Advice on how to fix it.
    pub help: Option<String>,
}

impl fmt::Display for CompileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.help.iter().try_for_each(|help| write!(f, " ({help})"))
    }
}

impl std::error::Error for CompileError {}
