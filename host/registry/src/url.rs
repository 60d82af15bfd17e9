//! Comparing URLs, and following the ones that a server gives.

use ureq::http::Uri;

use crate::{Cause, error::Result, network};

pub(crate) fn is_loopback(url: &str) -> bool {
    url.parse::<Uri>().is_ok_and(|url| url.host().is_some_and(network::is_loopback))
}

/// The normalized scheme, host and port. The rest of a URL can hold a token.
pub(crate) fn origin(url: &str) -> String {
    let url = url.parse::<Uri>().unwrap_or_default();
    let (scheme, host) = (url.scheme_str().unwrap_or_default(), url.host().unwrap_or_default());
    let port = match (scheme, url.port_u16()) {
        (_, None) | ("https", Some(443)) | ("http", Some(80)) => String::new(),
        (_, Some(port)) => format!(":{port}"),
    };
    format!("{scheme}://{}{port}", host.to_ascii_lowercase())
}

/// Resolves a `location` that the server at `from` sent. It must use TLS and not be on this
/// machine, unless both URLs are on loopback.
pub(crate) fn follow(from: &str, location: &str) -> Result<String> {
    let location = location.split('#').next().unwrap_or_default();
    let url = resolve(from, location).unwrap_or_else(|| location.into());
    let is_allowed = match is_loopback(&url) {
        true => is_loopback(from),
        false => origin(&url).starts_with("https://"),
    };
    let problem = || "the registry refers to another server without TLS, or to this machine";
    is_allowed.then_some(url).ok_or_else(|| Cause::Denied.because(problem()))
}

/// Resolves `reference` against `base`, as in RFC 3986. The query is copied unparsed, since
/// servers put characters in it that the RFC does not allow.
fn resolve(base: &str, reference: &str) -> Option<String> {
    let base = fluent_uri::Uri::parse(base.split('?').next()?).ok()?;
    let (path, query) = reference.split_at(reference.find('?').unwrap_or(reference.len()));
    Some(format!("{}{query}", fluent_uri::UriRef::parse(path).ok()?.resolve_against(&base).ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_registry_can_refer_neither_to_plain_http_nor_to_this_machine() {
        let (remote, local) = ("https://a.example/v2/", "http://127.0.0.1:1/v2/");
        for (from, to, is_allowed) in [
            (remote, "https://b.example/", true),
            (remote, "http://b.example/", false),
            (remote, "https://localhost/", false),
            (remote, "https://LOCALHOST/", false),
            (remote, "//[::ffff:127.0.0.1]/", false),
            (remote, "http://[::1]:8080/", false),
            (local, "http://localhost:2/", true),
            (local, "http://127.0.0.1.example/", false),
            (local, "http://127.0.0.1@b.example/", false),
        ] {
            let cause = follow(from, to).err().map(|error| error.cause);
            assert_eq!(cause, (!is_allowed).then_some(Cause::Denied), "{to}");
        }
    }

    #[test]
    fn a_location_may_be_relative() {
        for (location, url) in [
            ("/b?c", "https://a.example/b?c"),
            ("/b?c=[d|e]", "https://a.example/b?c=[d|e]"),
            ("//b.example/c", "https://b.example/c"),
            ("new?to=https://b/", "https://a.example/v2/uploads/new?to=https://b/"),
            ("../new#part", "https://a.example/v2/new"),
            ("?state=2", "https://a.example/v2/uploads/old?state=2"),
        ] {
            assert_eq!(follow("https://a.example/v2/uploads/old?state=1", location).unwrap(), url);
        }
    }

    #[test]
    fn an_origin_is_its_scheme_host_and_effective_port() {
        for same in ["https://a.example:443/v2/", "HTTPS://A.Example?b", "https://me:pw@a.example"]
        {
            assert_eq!(origin(same), "https://a.example");
        }
        for other in ["https://a.example:80", "http://a.example:443", "https://a.example@b.example"]
        {
            assert_ne!(origin(other), "https://a.example");
        }
    }
}
