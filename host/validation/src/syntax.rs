//! Kubernetes' rules for names and other short text. Each returns the rule that the text breaks.

use std::net::IpAddr;

use plimsoll_cel::names;

type Checked = Result<(), &'static str>;

pub(crate) fn ensure(holds: bool, rule: &'static str) -> Checked {
    if holds { Ok(()) } else { Err(rule) }
}

pub(crate) fn dns_label(text: &str) -> Checked {
    ensure(
        names::dns1123_label(text).is_empty(),
        "must be an RFC 1123 label: at most 63 lowercase letters, digits and `-`, with no `-` at either end",
    )
}

pub(crate) fn dns_subdomain(text: &str) -> Checked {
    ensure(
        names::dns1123_subdomain(text).is_empty(),
        "must be an RFC 1123 subdomain: at most 253 lowercase letters, digits, `-` and `.`, with a letter or digit at each end and beside each `.`",
    )
}

pub(crate) fn dns_1035_label(text: &str) -> Checked {
    ensure(
        names::dns1035_label(text).is_empty(),
        "must be a DNS-1035 label: at most 63 lowercase letters, digits and `-`, starting with a letter and not ending with `-`",
    )
}

/// The syntax of a label's key.
pub(crate) fn qualified_name(text: &str) -> Checked {
    ensure(
        names::qualified_name(text).is_empty(),
        "must be a qualified name: an optional DNS subdomain and `/`, then 1 to 63 letters, digits, `-`, `_` and `.`, with a letter or digit at each end",
    )
}

pub(crate) fn label_value(text: &str) -> Checked {
    ensure(
        names::label_value(text).is_empty(),
        "a label's value must be at most 63 letters, digits, `-`, `_` and `.`, with a letter or digit at each end",
    )
}

/// The least that any object's name must satisfy, since it becomes part of a URL.
pub(crate) fn path_segment(text: &str) -> Checked {
    ensure(!matches!(text, "." | ".."), "may not be `.` or `..`")?;
    ensure(!text.contains(['/', '%']), "may not contain `/` or `%`")
}

/// Parses an address as the older fields do, which allow leading zeros.
pub(crate) fn parse_legacy_ip(text: &str) -> Option<IpAddr> {
    let unpadded = |part: &str| match part.trim_start_matches('0') {
        "" if !part.is_empty() => "0".to_owned(),
        digits => digits.to_owned(),
    };
    let groups =
        text.split(':').map(|it| it.split('.').map(unpadded).collect::<Vec<_>>().join("."));
    groups.collect::<Vec<_>>().join(":").parse().ok().map(|ip: IpAddr| ip.to_canonical())
}

pub(crate) fn ip(text: &str) -> Checked {
    ensure(
        parse_legacy_ip(text).is_some(),
        "must be an IP address, such as 10.9.8.7 or 2001:db8::1",
    )
}
