//! Sprig's `urlParse` and `urlJoin`, which follow Go's `net/url` rather than the URL standard.

use bstr::ByteSlice;
use percent_encoding::percent_decode_str;
use plimsoll_gotemplate::{
    Map,
    Param::{Dict, Text},
    Value,
};

use super::{Function, Result, pure};

/// What needs no escape in each part, beside letters, digits and `-_.~`.
const IN_USER: &str = "$&+,;=";
const IN_HOST: &str = "!$&'()*+,;=:[]<>\"";
const IN_PATH: &str = "$&+,/:;=@";
const IN_FRAGMENT: &str = "$&+,/:;=?@!()*";

pub(super) static ALL: &[Function] = &[
    pure("urlParse", &[Text], |args| {
        Ok(parse(&args.text(0).to_str_lossy()).ok_or("the text is not a URL")?.into())
    }),
    pure("urlJoin", &[Dict], |args| join(&args.map(0))),
];

fn is_plain(byte: u8, allowed: &str) -> bool {
    byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte) || allowed.as_bytes().contains(&byte)
}

fn escape(text: &[u8], allowed: &str) -> String {
    let show = |byte: &u8| match is_plain(*byte, allowed) {
        true => char::from(*byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    text.iter().map(show).collect()
}

fn unescape(text: &str) -> Option<Vec<u8>> {
    let is_escape = |after: &str| after.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
    text.split('%').skip(1).all(is_escape).then(|| percent_decode_str(text).collect())
}

/// A user and a password, escaped as Go escapes them.
fn user_info(text: &str) -> Option<String> {
    let parts = text.splitn(2, ':').map(|part| Some(escape(&unescape(part)?, IN_USER)));
    let is_valid = text.bytes().all(|byte| is_plain(byte, ":!$&'()*+,;=%@"));
    parts.collect::<Option<Vec<_>>>().filter(|_| is_valid).map(|parts| parts.join(":"))
}

fn host_name(host: &str) -> Option<&str> {
    let (name, port) = match host.strip_prefix('[') {
        Some(rest) => {
            rest.split_once(']').filter(|it| it.0.parse::<std::net::Ipv6Addr>().is_ok())?
        }
        None if host.contains('[') => return None,
        None => host.split_at(host.rfind(':').unwrap_or(host.len())),
    };
    let is_port = port.is_empty() || port.strip_prefix(':')?.bytes().all(|it| it.is_ascii_digit());
    (is_port && host.bytes().all(|it| !it.is_ascii() || is_plain(it, IN_HOST))).then_some(name)
}

fn parse(text: &str) -> Option<Map> {
    let (text, fragment) = text.split_once('#').unwrap_or((text, ""));
    let is_scheme = |it: &str| {
        it.starts_with(|first: char| first.is_ascii_alphabetic())
            && it.chars().all(|it| it.is_ascii_alphanumeric() || "+-.".contains(it))
    };
    let (scheme, rest) = text.split_once(':').filter(|it| is_scheme(it.0)).unwrap_or(("", text));
    let (mut path, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (mut opaque, mut authority) = ("", "");
    if text.contains(|it: char| it.is_ascii_control()) {
        return None;
    } else if !path.starts_with('/') && !scheme.is_empty() {
        (opaque, path) = (path, "");
    } else if path.split('/').next().is_some_and(|first| first.contains(':')) {
        return None;
    } else if let Some(rest) = path.strip_prefix("//")
        && !(scheme.is_empty() && rest.starts_with('/'))
    {
        (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    }
    let (user, host) = authority.rsplit_once('@').unwrap_or(("", authority));
    let url = Map::default();
    url.set("scheme", scheme.to_ascii_lowercase());
    url.set("userinfo", user_info(user)?);
    url.set("host", host);
    url.set("hostname", host_name(host)?);
    url.set("path", unescape(path)?);
    url.set("opaque", opaque);
    url.set("query", query);
    url.set("fragment", unescape(fragment)?);
    Some(url)
}

fn join(url: &Map) -> Result {
    let part = |key: &str| match url.get(key) {
        None => Ok(String::new()),
        Some(Value::Str(text)) => Ok(text.to_str_lossy().into_owned()),
        Some(_) => Err(format!("`{key}` must be a string")),
    };
    let around = |before: &str, text: String, after: &str| match text.is_empty() {
        true => text,
        false => [before, &text, after].concat(),
    };
    let scheme = around("", part("scheme")?, ":");
    let user = around("", user_info(&part("userinfo")?).ok_or("`userinfo` is invalid")?, "@");
    let host = escape(part("host")?.as_bytes(), IN_HOST);
    let path =
        Some(part("path")?).map(|it| if it == "*" { it } else { escape(it.as_bytes(), IN_PATH) });
    let (path, opaque) = (path.unwrap_or_default(), part("opaque")?);
    let has_authority =
        !(user.is_empty() && host.is_empty() && (scheme.is_empty() || path.is_empty()));
    let slash =
        if !host.is_empty() && !path.is_empty() && !path.starts_with('/') { "/" } else { "" };
    let middle = match path.split('/').next().is_some_and(|first| first.contains(':')) {
        _ if !opaque.is_empty() => opaque,
        _ if has_authority => format!("//{user}{host}{slash}{path}"),
        true => format!("./{path}"),
        false => path,
    };
    let fragment = around("#", escape(part("fragment")?.as_bytes(), IN_FRAGMENT), "");
    Ok([scheme, middle, around("?", part("query")?, ""), fragment].concat().into())
}
