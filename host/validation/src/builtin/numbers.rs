//! Ports, percentages and other numbers that many kinds have.

use crate::{field::Field, syntax::port_name};

pub(super) const PROTOCOLS: &[&str] = &["SCTP", "TCP", "UDP"];
pub(super) const MAX_INT32: i64 = i32::MAX as i64;

pub(super) fn port(port: Field<'_>) {
    port.within(1..=65535);
}

pub(super) fn port_or_name(field: Field<'_>) {
    if field.value.is_string() { field.matches(port_name) } else { port(field) }
}

/// The number in a count, or in a percentage such as `25%`; zero for anything else.
pub(super) fn number_in(field: Field<'_>) -> i64 {
    let percent = || field.text().strip_suffix('%')?.parse().ok();
    field.value.as_i64().or_else(percent).unwrap_or(0)
}

pub(super) fn count_or_percent(field: Field<'_>) {
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|it| it.is_ascii_digit());
    match field.value.as_str() {
        Some(text) if text.strip_suffix('%').is_some_and(is_digits) => {}
        Some(_) => field.invalid("must be a number without quotes, or a percentage such as `25%`"),
        None => field.at_least(0),
    }
}

/// [`count_or_percent`], for a part of a whole.
pub(super) fn count_or_percent_to_100(field: Field<'_>) {
    count_or_percent(field);
    if field.value.is_string() && number_in(field) > 100 {
        field.invalid("may not be more than 100%");
    }
}
