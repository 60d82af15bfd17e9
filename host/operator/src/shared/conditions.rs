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

/// Whether a condition is true, its reason and its message.
type State<'a> = (bool, &'a str, &'a str);

/// The condition that follows `old`. Its transition time changes only with its status.
pub(crate) fn new(
    old: Option<&Condition>,
    generation: Option<i64>,
    type_: &str,
    (is_true, reason, message): State<'_>,
) -> Condition {
    let status = if is_true { "True" } else { "False" };
    let since = old.filter(|old| old.status == status).map(|old| old.last_transition_time.clone());
    Condition {
        type_: type_.into(),
        status: status.into(),
        reason: reason.into(),
        message: self::message(message),
        observed_generation: generation,
        last_transition_time: since.unwrap_or_else(|| Time(Timestamp::now())),
    }
}

/// Replaces or adds a condition.
pub(crate) fn set(
    all: &mut Vec<Condition>,
    generation: Option<i64>,
    type_: &str,
    state: State<'_>,
) {
    match all.iter_mut().find(|old| old.type_ == type_) {
        Some(old) => *old = new(Some(old), generation, type_, state),
        None => all.push(new(None, generation, type_, state)),
    }
}
