//! Shortens lists for messages and statuses.

/// The first `limit` of `all`, followed by a count of the rest.
pub(crate) fn first_lines(all: impl ExactSizeIterator<Item = String>, limit: usize) -> Vec<String> {
    let more = all.len().saturating_sub(limit);
    all.take(limit).chain((more > 0).then(|| format!("and {more} more"))).collect()
}

/// The same as [`first_lines`], as one phrase.
pub(crate) fn first_names(all: &[String], limit: usize) -> String {
    let shown = all[..all.len().min(limit)].join(", ");
    match all.len().saturating_sub(limit) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}
