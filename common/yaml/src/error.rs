//! The error for a file that cannot be read.

use std::fmt;

use plimsoll_contract::{Diagnostic, Position};

use crate::Location;

/// Why a file cannot be read, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    /// One lowercase line that quotes no value.
    pub message: String,
    /// The line, from 1, or 0 if the error concerns the whole file.
    pub line: u32,
    /// The column, in characters from 1, or 0 if the error concerns the whole file.
    pub column: u32,
    /// Advice on how to fix it.
    pub help: Option<String>,
}

impl Error {
    /// An error at a location.
    pub fn new(message: impl Into<String>, at: Location) -> Self {
        Self { message: message.into(), line: at.line, column: at.column, help: None }
    }

    /// Adds advice on how to fix the error.
    #[must_use]
    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// The error as a diagnostic in `file`.
    pub fn diagnostic(&self, file: &str) -> Diagnostic {
        Diagnostic {
            message: self.message.clone(),
            position: Some(Position::new(file, self.line, self.column)),
            help: self.help.clone(),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.line > 0 {
            write!(f, "line {}, column {}: ", self.line, self.column)?;
        }
        f.write_str(&self.message)?;
        match &self.help {
            Some(help) => write!(f, " ({help})"),
            None => Ok(()),
        }
    }
}

impl std::error::Error for Error {}
