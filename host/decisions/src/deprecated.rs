//! Former names, kept so that programs written against them still compile.

use plimsoll_runtime::{Call, Kind, Output};

/// The former name of [`crate::DiffSummary`].
#[deprecated(note = "renamed to `DiffSummary`")]
pub type Tally = crate::DiffSummary;

/// The former name of [`crate::default_answer`].
#[deprecated(note = "renamed to `default_answer`")]
pub fn silence(kind: Kind) -> Output {
    crate::default_answer(kind)
}

/// The former name of [`Call::estimated_bytes`].
#[deprecated(note = "use `Call::estimated_bytes`")]
pub fn weight(call: &Call) -> usize {
    call.estimated_bytes()
}
