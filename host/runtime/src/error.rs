//! The errors of loading a module and of rendering.

use plimsoll_contract::Diagnostic;

use crate::{Fault, fault::one_line};

/// Why a module cannot be read, built or loaded.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", one_line(.diagnostics))]
pub struct LoadError {
    /// The step that failed.
    pub failure: LoadFailure,
    /// The problems; never empty. Their positions are relative to the source's folder.
    pub diagnostics: Vec<Diagnostic>,
}

/// The step at which a module failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoadFailure {
    /// The module's files cannot be found or read.
    Unreadable,
    /// The file is not a module, or its guest does not implement the contract.
    Invalid,
    /// The settings or the limits are invalid.
    Settings,
    /// The module needs facts or signers that it is not granted.
    NotGranted,
    /// The guest reported errors in the source or the settings.
    Refused,
    /// The guest trapped or exceeded a limit.
    Fault,
}

impl LoadFailure {
    /// The `reason` to put in a status condition.
    pub fn reason(self) -> &'static str {
        match self {
            Self::Unreadable => "SourceUnreadable",
            Self::Invalid => "InvalidModule",
            Self::Settings => "InvalidSettings",
            Self::NotGranted => "NotGranted",
            Self::Refused => "LoadRefused",
            Self::Fault => "LoadFault",
        }
    }

    /// The error for this step, with one diagnostic.
    pub fn because(self, diagnostic: Diagnostic) -> LoadError {
        self.with(vec![diagnostic])
    }

    pub(crate) fn with(self, mut diagnostics: Vec<Diagnostic>) -> LoadError {
        if diagnostics.is_empty() {
            diagnostics.push(Diagnostic::new("the guest refused to load, and gave no reason"));
        }
        LoadError { failure: self, diagnostics }
    }
}

impl LoadError {
    pub(crate) fn invalid(diagnostic: Diagnostic) -> Self {
        LoadFailure::Invalid.because(diagnostic)
    }
}

impl From<Fault> for LoadError {
    fn from(fault: Fault) -> Self {
        LoadFailure::Fault.because(Diagnostic::new(format!("while loading, the module {fault}")))
    }
}

/// Why [`crate::Loaded::render`] produced no objects.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RenderError {
    /// The merged values do not match the module's schema.
    #[error("{}", one_line(.0))]
    Values(Vec<Diagnostic>),
    /// The call failed.
    #[error("the module {0}")]
    Fault(#[from] Fault),
}
