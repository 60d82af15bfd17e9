//! The conditions of a status.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use plimsoll_runtime::redact;

/// A status stays small however much there is to say.
const MAX_MESSAGE_CHARS: usize = 5000;

/// `text` as any status may hold it: redacted, and then cut to size.
pub(crate) fn message(text: &str) -> String {
    redact::message(text).chars().take(MAX_MESSAGE_CHARS).collect()
}

/// Sets whether a condition holds, its reason and its message. Its time moves with the first only.
pub(crate) fn set(
    all: &mut Vec<Condition>,
    generation: Option<i64>,
    type_: &str,
    (holds, reason, message): (bool, &str, &str),
) {
    let status = if holds { "True" } else { "False" };
    let place = all.iter().position(|old| old.type_ == type_);
    let unchanged = place.map(|at| &all[at]).filter(|old| old.status == status);
    let new = Condition {
        type_: type_.into(),
        status: status.into(),
        reason: reason.into(),
        message: self::message(message),
        observed_generation: generation,
        last_transition_time: unchanged
            .map_or_else(|| Time(Timestamp::now()), |old| old.last_transition_time.clone()),
    };
    match place {
        Some(at) => all[at] = new,
        None => all.push(new),
    }
}
