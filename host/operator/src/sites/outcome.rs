//! The result of reconciling a component, as its condition reports it.

use std::fmt::Display;

use plimsoll_engine::site::{PlanError, PlanErrorKind};
use plimsoll_kube::api::ApiError;

/// The reason of a condition, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
pub(crate) enum Reason {
    Disabled,
    Reconciled,
    Progressing,
    Paused,
    DefinitionKept,
    RolloutFailed,
    HookFailed,
    ReconcileError,
    ImmutableField,
    Conflict,
    DependencyMissing,
    DependencyCycle,
    ModuleNotReady,
    NotGranted,
    InvalidObject,
    EmptyRender,
    RenderFault,
    RenderFailed,
    InvalidValues,
}

impl Reason {
    pub(crate) fn as_str(self) -> &'static str {
        self.into()
    }

    pub(crate) fn is_ready(self) -> bool {
        self <= Self::Reconciled
    }

    /// Whether a user has to fix something.
    pub(crate) fn is_failure(self) -> bool {
        self > Self::Paused
    }

    /// Whether it is a failure that retrying does not mend.
    pub(crate) fn needs_a_change(self) -> bool {
        matches!(self, Self::RolloutFailed | Self::HookFailed | Self::ImmutableField)
            || (self >= Self::NotGranted && self != Self::RenderFault)
    }

    pub(crate) fn because(self, message: impl Into<String>) -> Outcome {
        Outcome { reason: self, message: message.into() }
    }

    /// Ends the reconciliation with this reason.
    pub(crate) fn stop<T>(self, message: String) -> Result<T> {
        Err(self.because(message).into())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Outcome {
    pub(crate) reason: Reason,
    pub(crate) message: String,
}

impl Outcome {
    pub(crate) fn applying() -> Self {
        Reason::Progressing.because("being applied")
    }

    /// Returns the outcome with the worse reason, or `self` if the reasons are equal.
    pub(crate) fn worst(self, other: Self) -> Self {
        if other.reason > self.reason { other } else { self }
    }
}

impl From<PlanError> for Outcome {
    fn from(error: PlanError) -> Self {
        let reason = match error.kind() {
            PlanErrorKind::InvalidValues => Reason::InvalidValues,
            PlanErrorKind::RenderFailed => Reason::RenderFailed,
            PlanErrorKind::RenderFault => Reason::RenderFault,
            PlanErrorKind::EmptyRender => Reason::EmptyRender,
            PlanErrorKind::InvalidObject => Reason::InvalidObject,
            PlanErrorKind::NotGranted => Reason::NotGranted,
            PlanErrorKind::Conflict => Reason::Conflict,
        };
        reason.because(error.to_string())
    }
}

/// Why the reconciliation of a set ended early.
#[derive(Debug)]
pub(crate) enum Stop {
    /// Another client wrote first. This is not reported, and the reconciliation is retried.
    Raced,
    Outcome(Outcome),
}

pub(crate) type Result<T, E = Stop> = std::result::Result<T, E>;

impl From<Outcome> for Stop {
    fn from(outcome: Outcome) -> Self {
        Self::Outcome(outcome)
    }
}

impl Stop {
    /// Converts the error of a request whose purpose was to `verb` the object `subject`.
    pub(crate) fn failed(verb: &str, subject: &impl Display) -> impl Fn(ApiError) -> Self {
        move |error| {
            let outcome =
                Reason::ReconcileError.because(format!("cannot {verb} {subject}: {error}"));
            if error.is_conflict() { Self::Raced } else { outcome.into() }
        }
    }
}
