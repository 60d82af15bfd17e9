//! The types of `wit/`. The worlds differ only in the signature of one function, so one generic set
//! serves all four; wasmtime checks it against each guest at load.

use std::sync::Arc;

use plimsoll_contract as contract;
use wasmtime::component::{ComponentType, Lift, Lower};

#[derive(ComponentType, Lift, Lower)]
#[component(record)]
pub(crate) struct File {
    pub(crate) path: String,
    pub(crate) content: Vec<u8>,
}

/// A [`File`] that is only sent.
#[derive(ComponentType, Lower)]
#[component(record)]
pub(crate) struct FileRef<'a> {
    pub(crate) path: &'a str,
    pub(crate) content: &'a [u8],
}

#[derive(ComponentType, Lift)]
#[component(record)]
pub(crate) struct Position {
    file: String,
    line: u32,
    column: u32,
}

#[derive(ComponentType, Lift)]
#[component(record)]
pub(crate) struct Diagnostic {
    message: String,
    position: Option<Position>,
    help: Option<String>,
}

#[derive(ComponentType, Lower)]
#[component(record)]
pub(crate) struct Fact {
    pub(crate) query: String,
    pub(crate) value: Option<Arc<str>>,
}

#[derive(Clone, Copy, ComponentType, Lower)]
#[component(enum)]
#[repr(u8)]
pub(crate) enum Phase {
    #[component(name = "mutate")]
    Mutate,
    #[component(name = "validate")]
    Validate,
}

#[derive(Clone, Copy, ComponentType, Lift)]
#[component(enum)]
#[repr(u8)]
#[expect(dead_code, reason = "wasmtime makes these from their numbers")]
pub(crate) enum Decision {
    #[component(name = "approve")]
    Approve,
    #[component(name = "deny")]
    Deny,
    #[component(name = "ignore")]
    Ignore,
    #[component(name = "wait")]
    Wait,
}

#[derive(ComponentType, Lift)]
#[component(record)]
pub(crate) struct Verdict {
    pub(crate) decision: Decision,
    pub(crate) reason: String,
    pub(crate) message: String,
    pub(crate) details: String,
}

#[derive(ComponentType, Lift)]
#[component(record)]
pub(crate) struct Product {
    pub(crate) details: String,
    pub(crate) files: Vec<File>,
}

#[derive(ComponentType, Lift)]
#[component(variant)]
pub(crate) enum Outcome<A> {
    #[component(name = "answer")]
    Answer(A),
    #[component(name = "need")]
    Need(Vec<String>),
    #[component(name = "error")]
    Error(Vec<Diagnostic>),
}

/// What `load` returns.
pub(crate) type Loaded = Result<String, Vec<Diagnostic>>;

impl From<contract::admission::Phase> for Phase {
    fn from(phase: contract::admission::Phase) -> Self {
        match phase {
            contract::admission::Phase::Mutate => Self::Mutate,
            contract::admission::Phase::Validate => Self::Validate,
        }
    }
}

impl From<Decision> for contract::csr::Decision {
    fn from(decision: Decision) -> Self {
        match decision {
            Decision::Approve => Self::Approve,
            Decision::Deny => Self::Deny,
            Decision::Ignore => Self::Ignore,
            Decision::Wait => Self::Wait,
        }
    }
}

pub(crate) fn lift(diagnostics: Vec<Diagnostic>) -> Vec<contract::Diagnostic> {
    let lift = |Diagnostic { message, position, help }| {
        let position = position.map(|at| contract::Position::new(at.file, at.line, at.column));
        contract::Diagnostic { message, position, help }
    };
    diagnostics.into_iter().map(lift).collect()
}

/// The bytes that count against the limit on output.
pub(crate) trait Size {
    fn size(&self) -> usize;
}

impl Size for String {
    fn size(&self) -> usize {
        self.len()
    }
}

impl<T: Size> Size for Vec<T> {
    fn size(&self) -> usize {
        self.iter().map(|item| size_of::<T>() + item.size()).sum()
    }
}

impl Size for Diagnostic {
    fn size(&self) -> usize {
        self.message.len()
            + self.position.as_ref().map_or(0, |position| position.file.len())
            + self.help.as_ref().map_or(0, String::len)
    }
}

impl Size for File {
    fn size(&self) -> usize {
        self.path.len() + self.content.len()
    }
}

impl Size for Verdict {
    fn size(&self) -> usize {
        self.reason.len() + self.message.len() + self.details.len()
    }
}

impl Size for Product {
    fn size(&self) -> usize {
        self.details.len() + self.files.size()
    }
}

impl Size for Loaded {
    fn size(&self) -> usize {
        self.as_ref().map_or_else(Size::size, Size::size)
    }
}

impl<A: Size> Size for Outcome<A> {
    fn size(&self) -> usize {
        match self {
            Self::Answer(answer) => answer.size(),
            Self::Need(queries) => queries.size(),
            Self::Error(diagnostics) => diagnostics.size(),
        }
    }
}
