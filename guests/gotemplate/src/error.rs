//! Why a template cannot be compiled or run, and where.

/// A place in a template's text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// The name that was given to [`crate::compile`].
    pub file: String,
    /// From 1.
    pub line: u32,
    /// In characters, from 1.
    pub column: u32,
}

/// Why a template cannot be compiled or run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    /// What went wrong.
    pub message: String,
    /// Where it went wrong, and then each call that led there, the latest first.
    pub places: Vec<Place>,
}

/// A mistake in a template's text, at a byte offset.
pub(crate) struct Syntax {
    pub(crate) message: String,
    pub(crate) at: usize,
}

impl Syntax {
    pub(crate) fn at<T>(at: usize, message: impl Into<String>) -> Result<T, Self> {
        Err(Self { message: message.into(), at })
    }
}
