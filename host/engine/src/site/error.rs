//! Why a component cannot be planned.

use std::fmt;

use plimsoll_contract::Diagnostic;
use plimsoll_runtime::{Fault, RenderError};

/// The step of planning that failed. The operator reports it as the reason of a condition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PlanErrorKind {
    /// The values break the module's schema.
    InvalidValues,
    /// A template reported an error.
    RenderFailed,
    /// The guest trapped or exhausted a limit.
    RenderFault,
    /// The module rendered no object.
    EmptyRender,
    /// A rendered object cannot be applied.
    InvalidObject,
    /// The module's grants do not cover a rendered object.
    NotGranted,
    /// Two Sites disagree about an object or a value.
    Conflict,
}

/// Why a component cannot be planned. Nothing of it is then applied or pruned.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PlanError {
    pub(super) kind: PlanErrorKind,
    /// At least one problem.
    pub diagnostics: Vec<Diagnostic>,
}

impl PlanError {
    pub(super) fn new(kind: PlanErrorKind, diagnostic: Diagnostic) -> Self {
        Self { kind, diagnostics: vec![diagnostic] }
    }

    pub(super) fn unless_empty(
        kind: PlanErrorKind,
        diagnostics: Vec<Diagnostic>,
    ) -> Result<(), Self> {
        if diagnostics.is_empty() { Ok(()) } else { Err(Self { kind, diagnostics }) }
    }

    /// The step that failed.
    pub fn kind(&self) -> PlanErrorKind {
        self.kind
    }
}

impl fmt::Display for PlanError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = |problem: &Diagnostic| {
            let bare = Diagnostic { help: None, ..problem.clone() };
            problem.help.as_ref().map_or_else(|| bare.to_string(), |it| format!("{bare} ({it})"))
        };
        f.write_str(&self.diagnostics.iter().map(line).collect::<Vec<_>>().join("; "))
    }
}

impl From<RenderError> for PlanError {
    fn from(error: RenderError) -> Self {
        match error {
            RenderError::Values(diagnostics) => {
                Self { kind: PlanErrorKind::InvalidValues, diagnostics }
            }
            RenderError::Fault(Fault::Error(diagnostics)) if !diagnostics.is_empty() => {
                Self { kind: PlanErrorKind::RenderFailed, diagnostics }
            }
            error => Self::new(PlanErrorKind::RenderFault, Diagnostic::new(error.to_string())),
        }
    }
}
