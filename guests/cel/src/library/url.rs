//! URLs, read as Go's `net/url` reads them: nothing is normalized but the scheme.

use std::{collections::BTreeMap, fmt::Write};

use crate::{Arena, Error, Value, Value::*};

overloads! { arena;
    function "url"(Str(text)) => {
        let url = Parts::parse(arena, text).and_then(|_| {
            let (text, fragment) = text.split_once('#').unwrap_or((text, ""));
            unescape(fragment)?;
            Some(Parts { fragment, ..Parts::parse_reference(arena, text, false)? })
        });
        Ok(Url(arena.alloc(url.ok_or(Error("URL parse error during conversion from string"))?)))
    };
    function "isURL"(Str(text)) => Ok(Bool(Parts::parse(arena, text).is_some()));
    method "getScheme"(Url(url)) => Ok(Str(url.scheme));
    method "getHost"(Url(url)) => Ok(Str(url.host));
    method "getHostname"(Url(url)) => {
        let name = split_port(url.host).0;
        Ok(Str(name.strip_prefix('[').and_then(|name| name.strip_suffix(']')).unwrap_or(name)))
    };
    method "getPort"(Url(url)) => Ok(Str(split_port(url.host).1));
    method "getEscapedPath"(Url(url)) => Ok(Value::string(arena, &escaped_path(url.path)));
    method "getQuery"(Url(url)) => Ok(query(arena, url.query));
}

/// An absolute URL, or an absolute path.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Parts<'a> {
    scheme: &'a str,
    opaque: &'a str,
    user: &'a str,
    host: &'a str,
    path: &'a str,
    query: &'a str,
    fragment: &'a str,
}

/// Leaves out the user, which may hold a password.
impl std::fmt::Display for Parts<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { scheme, opaque, host, path, query, fragment, .. } = *self;
        let parts = [("", scheme, ":"), ("", opaque, ""), ("//", host, ""), ("", path, "")];
        (parts.into_iter().chain([("?", query, ""), ("#", fragment, "")]))
            .filter(|(_, part, _)| !part.is_empty())
            .try_for_each(|(before, part, after)| write!(f, "{before}{part}{after}"))
    }
}

impl<'a> Parts<'a> {
    /// Go's `ParseRequestURI`.
    pub(super) fn parse(arena: &'a Arena, text: &'a str) -> Option<Self> {
        Self::parse_reference(arena, text, true)
    }

    fn parse_reference(arena: &'a Arena, text: &'a str, request: bool) -> Option<Self> {
        if text == "*" {
            return Some(Self { path: text, ..Self::default() });
        }
        (!text.contains(|c: char| c.is_ascii_control())).then_some(())?;
        let is_scheme = |scheme: &str| {
            scheme.starts_with(|c: char| c.is_ascii_alphabetic())
                && scheme.bytes().all(|b| is_among(b, "+-."))
        };
        let (scheme, rest) =
            text.split_once(':').filter(|(scheme, _)| is_scheme(scheme)).unwrap_or(("", text));
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let mut url = Self {
            scheme: arena.alloc_str(&scheme.to_ascii_lowercase()),
            query,
            ..Self::default()
        };
        if !rest.starts_with('/') {
            return (!scheme.is_empty()).then_some(Self { opaque: rest, ..url });
        }
        url.path = rest;
        if let Some(rest) = rest.strip_prefix("//")
            && (!scheme.is_empty() || !request && !rest.starts_with('/'))
        {
            let authority;
            (authority, url.path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
            let (user, host) = authority.rsplit_once('@').unwrap_or(("", authority));
            user.bytes()
                .all(|byte| is_among(byte, "-._:~!$&'()*+,;=%@"))
                .then(|| unescape(user))??;
            is_host(host).then_some(())?;
            (url.user, url.host) =
                (user, arena.alloc_str(&String::from_utf8_lossy(&unescape(host)?)));
        }
        unescape(url.path).map(|_| url)
    }
}

fn is_among(byte: u8, marks: &str) -> bool {
    byte.is_ascii_alphanumeric() || marks.as_bytes().contains(&byte)
}

fn is_host(host: &str) -> bool {
    let name = split_port(host).0;
    let well_formed = match name.strip_prefix('[') {
        Some(inner) => inner.strip_suffix(']').is_some_and(|inner| {
            inner.split("%25").next().is_some_and(|ip| ip.parse::<std::net::Ipv6Addr>().is_ok())
        }),
        None => name.len() < host.len() || !host.contains(':'),
    };
    // Only bytes outside ASCII, and the `%` of a zone, may be escaped.
    let may_escape =
        |rest: &str| rest.starts_with("25") || !rest.starts_with(|c| matches!(c, '0'..='7'));
    well_formed
        && host.bytes().all(|byte| !byte.is_ascii() || is_among(byte, "-._~!$&'()*+,;=:[]<>\"%"))
        && host.split('%').skip(1).all(may_escape)
}

fn split_port(host: &str) -> (&str, &str) {
    host.rsplit_once(':')
        .filter(|(_, port)| port.bytes().all(|byte| byte.is_ascii_digit()))
        .unwrap_or((host, ""))
}

fn unescape(text: &str) -> Option<Vec<u8>> {
    let mut pieces = text.split('%');
    let mut bytes = pieces.next()?.as_bytes().to_vec();
    for piece in pieces {
        let (hex, rest) = piece.split_at_checked(2).filter(|(hex, _)| !hex.starts_with('+'))?;
        bytes.push(u8::from_str_radix(hex, 16).ok()?);
        bytes.extend(rest.bytes());
    }
    Some(bytes)
}

/// The path as written if that is a valid encoding, and otherwise encoded again.
fn escaped_path(path: &str) -> String {
    if path.bytes().all(|byte| is_among(byte, "-._~$&+,/:;=@!'()*[]%")) {
        return path.into();
    }
    let mut escaped = String::new();
    for byte in unescape(path).unwrap_or_default() {
        let _ = match is_among(byte, "-._~$&+,/:;=@") {
            true => write!(escaped, "{}", char::from(byte)),
            false => write!(escaped, "%{byte:02X}"),
        };
    }
    escaped
}

/// Malformed pairs are dropped, as Go drops them.
fn query<'a>(arena: &'a Arena, query: &str) -> Value<'a> {
    let decode = |text: &str| {
        Some(&*arena.alloc_str(&String::from_utf8_lossy(&unescape(&text.replace('+', " "))?)))
    };
    let mut values = BTreeMap::<_, Vec<_>>::new();
    for pair in query.split('&').filter(|pair| !pair.is_empty() && !pair.contains(';')) {
        let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
        if let (Some(key), Some(value)) = (decode(key), decode(value)) {
            values.entry(key).or_default().push(Str(value));
        }
    }
    Value::record(arena, values.into_iter().map(|(key, values)| (key, Value::list(arena, values))))
}
