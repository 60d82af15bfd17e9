//! How a component stands, in the terms of its condition.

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
    ReconcileError,
    ImmutableField,
    Conflict,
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

    /// Whether someone has to act.
    pub(crate) fn is_failure(self) -> bool {
        self > Self::Paused
    }

    pub(crate) fn because(self, message: impl Into<String>) -> Outcome {
        Outcome { reason: self, message: message.into() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Outcome {
    pub(crate) reason: Reason,
    pub(crate) message: String,
}

impl Outcome {
    /// The worse of two, or the first if they are alike.
    pub(crate) fn and(self, other: Self) -> Self {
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

/// Why a pass over a set ended early.
#[derive(Debug)]
pub(crate) enum Stop {
    /// Someone else wrote first. That is no news, and the pass is repeated.
    Raced,
    Because(Outcome),
}

impl From<Outcome> for Stop {
    fn from(outcome: Outcome) -> Self {
        Self::Because(outcome)
    }
}

impl Stop {
    /// Converts the error of a request whose purpose was to `verb` the object `subject`.
    pub(crate) fn failed(verb: &str, subject: &impl Display) -> impl Fn(ApiError) -> Self {
        move |error| match error.is_conflict() {
            true => Self::Raced,
            false => {
                Reason::ReconcileError.because(format!("cannot {verb} {subject}: {error}")).into()
            }
        }
    }
}
