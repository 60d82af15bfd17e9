//! The ways in which a call can fail.

use plimsoll_contract::{Diagnostic, facts::Query};

use crate::LookupError;

/// Why a call ended without an answer. A denial is an answer, not a fault.
///
/// `Display` gives a phrase to follow the words "the module", such as "overflowed its stack".
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each message shows what its fields are")]
pub enum Fault {
    /// The guest ran more instructions than `limits.fuel`.
    #[error("ran out of fuel (the limit is {limit})")]
    OutOfFuel { limit: u64 },
    /// The guest needed more memory than `limits.memoryMiB`.
    #[error("ran out of memory (the limit is {limit_mib} MiB)")]
    OutOfMemory { limit_mib: u32 },
    /// The call took longer than `limits.timeoutSeconds`.
    #[error("ran out of time (the limit is {limit_seconds} s)")]
    Deadline { limit_seconds: u32 },
    /// The guest recursed too deeply.
    #[error("overflowed its stack")]
    StackOverflow,
    /// The answer is larger than `limits.outputMiB`.
    #[error("gave too large an answer (the limit is {limit_mib} MiB)")]
    OutputTooLarge { limit_mib: u32 },
    /// The guest panicked, or did something that WebAssembly forbids.
    #[error("trapped: {0}")]
    Trap(String),
    /// The answer breaks the contract.
    #[error("gave a malformed answer: {0}")]
    Malformed(String),
    /// The guest returned an error.
    #[error("failed: {}", one_line(.0))]
    Error(Vec<Diagnostic>),
    /// The guest asked for a fact outside its grants.
    #[error("asked for {0}, which it is not granted")]
    NotGranted(Box<Query>),
    /// A query could not be answered.
    #[error("needs {query}, which could not be looked up: {cause}")]
    Lookup { query: Box<Query>, cause: LookupError },
    /// The guest made too many queries, or needed too many rounds of them.
    #[error("asked for too many facts (the limit is {limit} {unit})")]
    TooManyFacts { limit: usize, unit: &'static str },
    /// No sandbox became free before the call's deadline.
    #[error("could not start, because every sandbox is busy")]
    Busy,
}

impl Fault {
    /// A short name from a fixed set, for metric labels and JSON.
    pub fn label(&self) -> &'static str {
        match self {
            Self::OutOfFuel { .. } => "fuel",
            Self::OutOfMemory { .. } => "memory",
            Self::Deadline { .. } => "timeout",
            Self::StackOverflow => "stack",
            Self::OutputTooLarge { .. } => "output",
            Self::Trap(_) => "trap",
            Self::Malformed(_) => "malformed",
            Self::Error(_) => "error",
            Self::NotGranted(_) => "not-granted",
            Self::Lookup { .. } => "lookup",
            Self::TooManyFacts { .. } => "too-many-facts",
            Self::Busy => "busy",
        }
    }

    /// The fault for a guest's JSON that breaks the contract. Only the position is kept, because
    /// the parser's message can quote the JSON, and so a Secret.
    pub(crate) fn unreadable(what: &str, error: &serde_json::Error) -> Self {
        let problem = if error.is_data() { "has the wrong shape" } else { "is not JSON" };
        Self::Malformed(format!("{what} {problem} at {}:{}", error.line(), error.column()))
    }
}

/// The first few diagnostics, short enough for a log line or a status condition.
pub(crate) fn one_line(diagnostics: &[Diagnostic]) -> String {
    const SHOWN: usize = 5;
    const MAX_BYTES: usize = 4096;
    let shown: Vec<_> = diagnostics.iter().take(SHOWN).map(ToString::to_string).collect();
    let mut line = shown.join("; ").replace(char::is_control, " ");
    if line.len() > MAX_BYTES {
        line.truncate(line.floor_char_boundary(MAX_BYTES));
        line.push('…');
    }
    match diagnostics.len().saturating_sub(SHOWN) {
        0 => line,
        more => format!("{line}; and {more} more"),
    }
}
