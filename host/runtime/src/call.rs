//! A call to any kind of module as a value, which can be logged, compared and replayed.

use plimsoll_contract::{Diagnostic, admission, csr, node, render};
use serde_json::Value;

use crate::{Fact, Fault, Kind, settings::Settings};

/// The arguments of a call. It has no `Debug`, because it may hold secrets.
#[derive(Clone, PartialEq)]
#[expect(missing_docs, reason = "the fields are the arguments of the methods named")]
pub enum Input {
    /// For [`crate::Loaded::admit`].
    Admission { request: String, phase: admission::Phase, options: admission::Options },
    /// For [`crate::Loaded::decide`].
    Csr { request: String, now: String },
    /// For [`crate::Loaded::configure`].
    Node { request: Box<node::Request>, files: Vec<node::File> },
    /// For [`crate::Loaded::render`].
    Render { namespace: String, cluster: render::Cluster, site: Option<Value>, overrides: Settings },
}

impl Input {
    /// The kind of module that takes this input.
    pub fn kind(&self) -> Kind {
        match self {
            Self::Admission { .. } => Kind::Admission,
            Self::Csr { .. } => Kind::Csr,
            Self::Node { .. } => Kind::Node,
            Self::Render { .. } => Kind::Render,
        }
    }
}

/// A module's answer.
#[derive(Clone, PartialEq)]
pub enum Output {
    /// From [`crate::Loaded::admit`].
    Admission(admission::Answer),
    /// From [`crate::Loaded::decide`].
    Csr(csr::Verdict),
    /// From [`crate::Loaded::configure`].
    Node(node::Answer),
    /// From [`crate::Loaded::render`].
    Render(render::Answer),
    /// From [`crate::Loaded::render`], when the values do not match the module's schema.
    Unfit(Vec<Diagnostic>),
}

/// A finished call, as an [`crate::Observer`] receives it.
#[derive(Clone)]
pub struct Call {
    /// The arguments.
    pub input: Input,
    /// The module's queries in order, with the replies as the guest saw them.
    pub facts: Vec<Fact>,
    /// The answer, or why there is none.
    pub outcome: Result<Output, Fault>,
}

impl Call {
    /// Estimates the memory that the call holds, so that a queue of calls can be bounded.
    pub fn estimated_bytes(&self) -> usize {
        // Charged to every call, which also bounds how many small calls fit in a queue.
        const OVERHEAD: usize = 4 << 10;
        let input = match &self.input {
            Input::Admission { request, .. } | Input::Csr { request, .. } => request.len(),
            Input::Node { files, .. } => {
                16 * OVERHEAD + files.iter().map(|f| f.content.len()).sum::<usize>()
            }
            // The rendered objects take most of the memory, and are costly to measure.
            Input::Render { .. } => 16 * OVERHEAD,
        };
        let facts = self.facts.iter().filter_map(|(_, value)| value.as_deref());
        OVERHEAD + input + facts.map(str::len).sum::<usize>()
    }
}
