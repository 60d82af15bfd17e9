//! Kubernetes' rules for names and other short text. Each returns the rule that the text breaks.

use std::net::IpAddr;

use ipnet::IpNet;
use plimsoll_cel::names;

pub(crate) type Checked = Result<(), &'static str>;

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

/// Parses a network as the older fields do, into its address and the length of its prefix.
pub(crate) fn parse_legacy_cidr(text: &str) -> Option<IpNet> {
    let (address, length) = text.split_once('/')?;
    let length: u8 = length.parse().ok().filter(|_| !length.starts_with('+'))?;
    let ip = parse_legacy_ip(address)?;
    let mapped_bits = if ip.is_ipv4() && address.contains(':') { 96 } else { 0 };
    IpNet::new(ip, length.saturating_sub(mapped_bits)).ok()
}

pub(crate) fn cidr(text: &str) -> Checked {
    ensure(
        parse_legacy_cidr(text).is_some(),
        "must be a CIDR, such as 10.9.8.0/24 or 2001:db8::/64",
    )
}

/// An address that other machines can reach.
pub(crate) fn routable_ip(text: &str) -> Checked {
    ip(text)?;
    let is_special = parse_legacy_ip(text).is_some_and(|ip| match ip {
        _ if ip.is_unspecified() || ip.is_loopback() => true,
        IpAddr::V4(ip) => ip.is_link_local() || ip.octets().starts_with(&[224, 0, 0]),
        IpAddr::V6(ip) => ip.is_unicast_link_local() || ip.segments()[0] & 0xff0f == 0xff02,
    });
    ensure(!is_special, "may not be an unspecified, loopback or link-local address")
}

/// The name of a container's port, as in RFC 6335.
pub(crate) fn port_name(text: &str) -> Checked {
    let has_letter = text.contains(|c: char| c.is_ascii_lowercase());
    ensure(
        text.len() <= 15 && dns_label(text).is_ok() && has_letter && !text.contains("--"),
        "a port's name must be at most 15 lowercase letters, digits and single inner `-`, with at least one letter; a number must have no quotes",
    )
}

/// A key of a ConfigMap or a Secret, which becomes a file's name.
pub(crate) fn data_key(text: &str) -> Checked {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.');
    ensure(
        (1..=253).contains(&text.len()) && text.chars().all(is_allowed),
        "a key must be 1 to 253 letters, digits, `-`, `_` and `.`",
    )?;
    ensure(text != "." && !text.starts_with(".."), "a key may not be `.` or start with `..`")
}

pub(crate) fn no_parent_steps(path: &str) -> Checked {
    ensure(path.split('/').all(|step| step != ".."), "may not contain `..`")
}

/// A path that stays inside the folder that it starts from.
pub(crate) fn descending_path(path: &str) -> Checked {
    ensure(!path.starts_with('/'), "must be a relative path")?;
    no_parent_steps(path)
}

/// A name such as `example.com/widgets`.
pub(crate) fn domain_prefixed_path(text: &str) -> Checked {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "/-._~%!$&'()*+,;=:".contains(c);
    let is_valid = text.split_once('/').is_some_and(|(domain, path)| {
        dns_subdomain(domain).is_ok() && !path.is_empty() && path.chars().all(is_allowed)
    });
    ensure(is_valid, "must be a domain, `/` and a path, such as `example.com/name`")
}

pub(crate) fn csi_driver_name(text: &str) -> Checked {
    ensure(text.len() <= 63, "may have at most 63 characters")?;
    dns_subdomain(&text.to_lowercase())
}

/// `text` as the API server checks the start of a name, which may end in a dash. The server then
/// ignores the character before the dash too.
pub(crate) fn complete_prefix(text: &str) -> String {
    match text.strip_suffix('-').filter(|rest| !rest.is_empty()) {
        Some(rest) => format!("{}a", &rest[..rest.floor_char_boundary(rest.len() - 1)]),
        None => text.into(),
    }
}
