//! The conditions of a status.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use plimsoll_runtime::redact;

/// Keeps the status small, however long a message is.
const MAX_MESSAGE_CHARS: usize = 5000;

/// Redacts and truncates `text` for a status.
pub(crate) fn message(text: &str) -> String {
    redact::message(text).chars().take(MAX_MESSAGE_CHARS).collect()
}

/// Replaces or adds a condition. Its transition time changes only with its status.
pub(crate) fn set(
    all: &mut Vec<Condition>,
    generation: Option<i64>,
    type_: &str,
    (is_true, reason, message): (bool, &str, &str),
) {
    let status = if is_true { "True" } else { "False" };
    let old = all.iter_mut().find(|old| old.type_ == type_);
    let unchanged = old.as_ref().filter(|old| old.status == status);
    let since = unchanged.map(|old| old.last_transition_time.clone());
    let new = Condition {
        type_: type_.into(),
        status: status.into(),
        reason: reason.into(),
        message: self::message(message),
        observed_generation: generation,
        last_transition_time: since.unwrap_or_else(|| Time(Timestamp::now())),
    };
    match old {
        Some(old) => *old = new,
        None => all.push(new),
    }
}
