//! The string formats that the server checks. It ignores all others, such as `int32`.

use std::net::Ipv6Addr;

use plimsoll_cel::{Arena, Value};

use super::programs;
use crate::syntax::parse_legacy_ip;

/// How text of a format is recognized.
#[derive(Clone, Copy)]
pub(super) enum Format {
    Function(fn(&str) -> bool),
    Pattern(&'static str),
    /// A CEL expression over `self`, for the formats that CEL's libraries know.
    Expression(&'static str),
}

impl Format {
    /// Dashes in a format's name do not count.
    pub(super) fn named(name: &str) -> Option<Self> {
        if name.is_empty() {
            return None;
        }
        Some(match &*name.replace('-', "") {
            "bsonobjectid" => Self::Pattern("^[[:xdigit:]]{24}$"),
            "byte" => Self::Expression("!format.byte().validate(self).hasValue()"),
            "cidr" => Self::Function(is_cidr),
            "creditcard" => Self::Function(is_credit_card),
            "date" => Self::Function(is_date),
            "datetime" => Self::Function(is_date_time),
            "duration" => Self::Function(|text| duration(text).is_some()),
            "email" => Self::Function(is_email),
            "hexcolor" => Self::Pattern("^#?([[:xdigit:]]{3}){1,2}$"),
            "hostname" => Self::Function(is_hostname),
            "ipv4" => Self::Function(|text| text.contains('.') && parse_legacy_ip(text).is_some()),
            "ipv6" => Self::Function(|text| text.parse::<Ipv6Addr>().is_ok()),
            "isbn" => Self::Function(|text| is_isbn(text, 10) || is_isbn(text, 13)),
            "isbn10" => Self::Function(|text| is_isbn(text, 10)),
            "isbn13" => Self::Function(|text| is_isbn(text, 13)),
            "mac" => Self::Function(is_mac),
            "password" => Self::Function(|_| true),
            "rgbcolor" => Self::Function(is_rgb_color),
            "ssn" => Self::Pattern(r"^\d{3}[- ]\d\d[- ]\d{4}$"),
            "uri" => Self::Expression("isURL(self)"),
            "uuid" => Self::Function(|text| is_uuid(text, None)),
            "uuid3" => Self::Function(|text| is_uuid(text, Some(b'3'))),
            "uuid4" => Self::Function(|text| is_uuid(text, Some(b'4'))),
            "uuid5" => Self::Function(|text| is_uuid(text, Some(b'5'))),
            _ => return None,
        })
    }

    pub(super) fn allows(self, text: &str) -> bool {
        match self {
            Self::Function(allows) => allows(text),
            Self::Pattern(pattern) => matches(pattern, text),
            Self::Expression(source) => programs::holds(source, text),
        }
    }
}

fn matches(pattern: &str, text: &str) -> bool {
    programs::matches(pattern, text) == Ok(true)
}

/// The nanoseconds of a duration in Go's form, or in words such as `3 days`.
pub(super) fn duration(text: &str) -> Option<i64> {
    const SECOND: i64 = 1_000_000_000;
    // The last name of each unit may be followed by more letters.
    const UNITS: [(&[&str], &str, i64); 8] = [
        (&["ns"], "nano", 1),
        (&["us", "µs"], "micro", 1_000),
        (&["ms"], "milli", 1_000_000),
        (&["s"], "sec", SECOND),
        (&["m"], "min", 60 * SECOND),
        (&["h", "hr"], "hour", 3600 * SECOND),
        (&["d"], "day", 86_400 * SECOND),
        (&["w", "wk"], "week", 604_800 * SECOND),
    ];
    let arena = Arena::new();
    if let Ok(Value::Duration(nanos)) = programs::apply(&arena, "duration(self)", Value::Str(text))
    {
        return Some(nanos);
    }
    // Whatever is not a number followed by a unit is skipped.
    let (mut total, mut rest) = (None::<i64>, text);
    while let Some(start) = rest.find(|c: char| c.is_ascii_digit()) {
        let after = rest[start..].trim_start_matches(|c: char| c.is_ascii_digit());
        let digits = &rest[start..rest.len() - after.len()];
        let word = after.trim_ascii_start();
        rest = word.trim_start_matches(|c: char| c.is_ascii_alphabetic() || c == 'µ');
        let word = word[..word.len() - rest.len()].to_ascii_lowercase();
        let unit = UNITS.iter().find(|unit| unit.0.contains(&&*word) || word.starts_with(unit.1));
        if let Some((.., nanos)) = unit {
            let part = digits.parse::<i64>().ok()?.wrapping_mul(*nanos);
            total = Some(total.unwrap_or(0).wrapping_add(part));
        }
    }
    total
}

fn is_date(text: &str) -> bool {
    programs::holds("!format.date().validate(self).hasValue()", text)
}

fn is_date_time(text: &str) -> bool {
    let mut parts = text.split(['T', 't']);
    let clock = r"^([01]\d|2[0-3])(:[0-5]\d){2}(.\d+)?([Zz]|[-+]\d\d:\d\d)$";
    parts.next().is_some_and(is_date) && parts.next().is_some_and(|time| matches(clock, time))
}

fn is_cidr(text: &str) -> bool {
    text.split_once('/').is_some_and(|(address, length)| {
        let bits = if address.contains(':') { 128 } else { 32 };
        let fits =
            !length.starts_with('+') && length.parse().is_ok_and(|length: u8| length <= bits);
        fits && parse_legacy_ip(address).is_some()
    })
}

fn is_mac(text: &str) -> bool {
    [(':', 2), ('-', 2), ('.', 4)].into_iter().any(|(separator, width)| {
        let is_group = |it: &str| it.len() == width && it.bytes().all(|b| b.is_ascii_hexdigit());
        let bytes = text.split(separator).count() * width / 2;
        text.split(separator).all(is_group) && matches!(bytes, 6 | 8 | 20)
    })
}

fn is_uuid(text: &str, version: Option<u8>) -> bool {
    let digits = text.replace('-', "").into_bytes();
    programs::holds("!format.uuid().validate(self).hasValue()", text)
        && version.is_none_or(|version| {
            digits[12] == version && (version == b'3' || b"89abAB".contains(&digits[16]))
        })
}

/// Names with symbols are allowed, and a name without dots may have a dash only in second place.
fn is_hostname(text: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "$+<=>^`|~".contains(c) || !c.is_ascii();
    let is_label = |label: &str| {
        label.starts_with(is_plain)
            && label.ends_with(is_plain)
            && label.chars().all(|c| is_plain(c) || c == '-')
    };
    let has_form = match text.rsplit_once('.') {
        Some((labels, top)) => {
            labels.split('.').all(is_label) && top.len() > 1 && top.chars().all(char::is_alphabetic)
        }
        None => {
            let is_allowed = |(index, c)| is_plain(c) || (index, c) == (1, '-');
            !text.is_empty() && text.chars().enumerate().all(is_allowed)
        }
    };
    has_form && text.len() <= 255 && text.split('.').all(|label| label.len() <= 63)
}

/// A plain address is checked fully. One with a name, a comment or quotes only needs an `@`.
fn is_email(text: &str) -> bool {
    let is_atom = |atom: &str| {
        !atom.is_empty()
            && !atom
                .contains(|c: char| c.is_ascii() && !c.is_ascii_graphic() || ")>]@,;\\".contains(c))
    };
    text.split_once('@').is_some_and(|(user, domain)| {
        let parts = [user.trim_ascii_start(), domain.trim_ascii()];
        text.contains(['<', '(', '"', '[', ':'])
            || parts.iter().all(|it| it.split('.').all(is_atom))
    })
}

fn is_isbn(text: &str, length: usize) -> bool {
    let marks: Vec<_> = text.chars().filter(|c| !c.is_ascii_whitespace() && *c != '-').collect();
    let weighted = marks.iter().zip(1..=13).map(|(mark, place)| match (length, place, mark) {
        (10, 10, 'X') => Some(100),
        (10, ..) => Some(mark.to_digit(10)? * place),
        _ => Some(mark.to_digit(10)? * if place % 2 == 0 { 3 } else { 1 }),
    });
    let divisor = if length == 10 { 11 } else { 10 };
    marks.len() == length && weighted.sum::<Option<u32>>().is_some_and(|sum| sum % divisor == 0)
}

/// Checks the length and the check digit, but not the issuer.
fn is_credit_card(text: &str) -> bool {
    let digits = text.chars().rev().filter_map(|c| c.to_digit(10));
    let luhn = |(place, digit)| if place % 2 == 1 { digit * 2 % 10 + digit / 5 } else { digit };
    (13..=16).contains(&digits.clone().count())
        && digits.enumerate().map(luhn).sum::<u32>() % 10 == 0
}

fn is_rgb_color(text: &str) -> bool {
    let is_byte = |part: &str| {
        let part = part.trim_ascii();
        part.parse::<u8>().is_ok_and(|byte| byte.to_string() == part)
    };
    let parts = text.strip_prefix("rgb(").and_then(|rest| rest.strip_suffix(')'));
    parts.is_some_and(|parts| parts.split(',').count() == 3 && parts.split(',').all(is_byte))
}
