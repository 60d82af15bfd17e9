//! Proxy URLs, and the variables `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`.

use std::{fmt, net::IpAddr};

use ipnet::IpNet;
use percent_encoding::percent_decode_str;
use ureq::http::Uri;

/// How to talk to a proxy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    /// HTTP.
    Http,
    /// HTTP inside TLS.
    Https,
    /// SOCKS 5. The proxy resolves names.
    Socks5,
}

/// A proxy. `Display` and `Debug` omit its credentials.
#[derive(Clone, PartialEq, Eq)]
pub struct Proxy {
    protocol: Protocol,
    host: String,
    port: u16,
    credentials: Option<(String, String)>,
}

/// A setting that is not a valid proxy URL. Its value is not quoted, since it can hold a password.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{setting}` is not the URL of an `http`, `https` or `socks5` proxy")]
pub struct InvalidProxy {
    setting: &'static str,
}

impl InvalidProxy {
    /// The error for the variable or field called `setting`.
    pub fn new(setting: &'static str) -> Self {
        Self { setting }
    }
}

impl Proxy {
    /// Reads `[SCHEME://][USER[:PASSWORD]@]HOST[:PORT]`.
    pub fn parse(text: &str) -> Option<Self> {
        let (scheme, rest) = text.trim().split_once("://").unwrap_or(("http", text.trim()));
        let (protocol, default_port) = match scheme.to_ascii_lowercase().as_str() {
            "http" => (Protocol::Http, 80),
            "https" => (Protocol::Https, 443),
            "socks5" | "socks5h" => (Protocol::Socks5, 1080),
            _ => return None,
        };
        // Split at the last `@`, so that no part of a password with a `/` is mistaken for the host.
        let (user, address) =
            rest.rsplit_once('@').map_or((None, rest), |(user, address)| (Some(user), address));
        let (host, port) = split_port(address.split('/').next()?);
        let port = if port.is_empty() { default_port } else { port.parse().ok()? };
        let host = format!("http://{host}").parse::<Uri>().ok()?.host()?.to_owned();
        let credentials = user.map(|user| {
            let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
            let (name, password) = user.split_once(':').unwrap_or((user, ""));
            (decode(name), decode(password))
        });
        Some(Self { protocol, host, port, credentials })
    }

    /// The proxy's protocol.
    pub fn protocol(&self) -> Protocol {
        self.protocol
    }

    /// The proxy's name or address. An IPv6 address is in brackets.
    pub fn host(&self) -> &str {
        &self.host
    }

    /// The port in the URL, or else the protocol's default.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// The user and the password, decoded.
    pub fn credentials(&self) -> Option<(&str, &str)> {
        self.credentials.as_ref().map(|(user, password)| (user.as_str(), password.as_str()))
    }
}

impl fmt::Display for Proxy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scheme = match self.protocol {
            Protocol::Http => "http",
            Protocol::Https => "https",
            Protocol::Socks5 => "socks5",
        };
        write!(f, "{scheme}://{}:{}", self.host, self.port)
    }
}

impl fmt::Debug for Proxy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// The proxies that the environment names, and the hosts that it exempts.
#[derive(Clone, Debug)]
pub struct Proxies {
    https: Option<Result<Proxy, InvalidProxy>>,
    http: Option<Result<Proxy, InvalidProxy>>,
    no_proxy: String,
}

impl Proxies {
    /// Reads the process's variables.
    pub fn from_env() -> Self {
        Self::read(|name| std::env::var(name).ok())
    }

    fn read(variable: impl Fn(&str) -> Option<String>) -> Self {
        let first = |names: [&'static str; 2]| {
            let value = |name| variable(name).filter(|value| !value.is_empty());
            names.into_iter().find_map(|name| Some((name, value(name)?)))
        };
        let proxy = |names| {
            first(names).map(|(name, value)| Proxy::parse(&value).ok_or(InvalidProxy::new(name)))
        };
        Self {
            https: proxy(["HTTPS_PROXY", "https_proxy"]),
            http: proxy(["HTTP_PROXY", "http_proxy"]),
            no_proxy: first(["NO_PROXY", "no_proxy"]).unwrap_or_default().1.to_ascii_lowercase(),
        }
    }

    /// The proxy for `url`, if any. An invalid setting is an error only if `url` would use it.
    pub fn for_url(&self, url: &Uri) -> Result<Option<Proxy>, InvalidProxy> {
        let (proxy, default_port) = match url.scheme_str() {
            Some("http") => (&self.http, 80),
            _ => (&self.https, 443),
        };
        let host = url.host().unwrap_or_default().to_ascii_lowercase();
        let port = url.port_u16().unwrap_or(default_port);
        let is_exempt = is_loopback(&host)
            || self.no_proxy.split(',').any(|entry| covers(entry.trim(), &host, port));
        proxy.clone().filter(|_| !is_exempt).transpose()
    }
}

/// Whether `host`, as a URL has it, is this machine.
pub(crate) fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost") || address(host).is_some_and(|it| it.is_loopback())
}

fn address(host: &str) -> Option<IpAddr> {
    host.trim_matches(['[', ']']).parse::<IpAddr>().ok().map(|address| address.to_canonical())
}

/// Splits `HOST:PORT`. The port is empty if there is none, as after a bare IPv6 address.
pub(crate) fn split_port(text: &str) -> (&str, &str) {
    let split = text.rsplit_once(':');
    split.filter(|(host, _)| host.ends_with(']') || !host.contains(':')).unwrap_or((text, ""))
}

/// Whether one entry of `NO_PROXY` exempts a server.
fn covers(entry: &str, host: &str, port: u16) -> bool {
    if entry == "*" {
        return true;
    }
    if let Ok(network) = entry.parse::<IpNet>() {
        return address(host).is_some_and(|address| network.contains(&address));
    }
    let (name, only_port) = split_port(entry);
    if name.is_empty() || !(only_port.is_empty() || only_port.parse() == Ok(port)) {
        return false;
    }
    if address(name).is_some() || address(host).is_some() {
        return address(name) == address(host);
    }
    match name.strip_prefix("*.").or(name.strip_prefix('.')) {
        Some(domain) => host.ends_with(&format!(".{domain}")),
        None => host == name || host.ends_with(&format!(".{name}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(variables: &[(&str, &str)], url: &str) -> Result<Option<String>, InvalidProxy> {
        let variable = |name: &str| variables.iter().find(|it| it.0 == name).map(|it| it.1.into());
        let proxy = Proxies::read(variable).for_url(&url.parse().unwrap())?;
        Ok(proxy.map(|proxy| proxy.to_string()))
    }

    #[test]
    fn no_proxy_covers_subdomains_networks_and_ports() {
        for (no_proxy, server, is_direct) in [
            ("", "a.example", false),
            ("", "localhost:6443", true),
            ("", "127.0.0.2", true),
            ("", "[::1]", true),
            ("*", "a.example", true),
            ("b.example , A.Example", "a.EXAMPLE", true),
            ("a.example", "x.y.a.example", true),
            ("a.example", "ba.example", false),
            (".a.example", "a.example", false),
            (".a.example", "x.a.example", true),
            ("*.a.example", "x.a.example", true),
            ("a.example:443", "a.example", true),
            ("a.example:443", "a.example:6443", false),
            ("192.0.2.0/24", "192.0.2.7:6443", true),
            ("192.0.2.0/25", "192.0.2.200", false),
            ("192.0.2.7:6443", "192.0.2.7:6443", true),
            ("2.7", "192.0.2.7", false),
            ("2001:db8::/32", "[2001:db8::1]", true),
            ("2001:db8:0::1", "[2001:db8::1]:6443", true),
            ("[2001:db8::1]:443", "[2001:db8::1]:6443", false),
            (",:443,", "a.example", false),
        ] {
            let variables = [("HTTPS_PROXY", "p.example"), ("no_proxy", no_proxy)];
            let proxy = chosen(&variables, &format!("https://{server}/")).unwrap();
            assert_eq!(proxy.is_none(), is_direct, "`{no_proxy}` and {server}");
        }
    }

    #[test]
    fn each_scheme_has_its_own_variable_and_upper_case_wins_unless_it_is_empty() {
        let secure = |variables: &[_]| chosen(variables, "https://a.example").unwrap();
        assert_eq!(secure(&[("HTTP_PROXY", "p:1"), ("ALL_PROXY", "p:2")]), None);
        for (upper, proxy) in [("p:2", "http://p:2"), ("", "http://p:1")] {
            assert_eq!(secure(&[("https_proxy", "p:1"), ("HTTPS_PROXY", upper)]).unwrap(), proxy);
        }
        let variables = [("HTTPS_PROXY", "p:1"), ("http_proxy", "socks5h://[2001:db8::1]/")];
        let plain = chosen(&variables, "http://a.example").unwrap();
        assert_eq!(plain.unwrap(), "socks5://[2001:db8::1]:1080");
    }

    #[test]
    fn a_password_is_decoded_and_never_shown() {
        let proxy = Proxy::parse("https://me%40corp:hunter2/%3A@p.example").unwrap();
        assert_eq!(proxy.credentials(), Some(("me@corp", "hunter2/:")));
        assert_eq!(format!("{proxy:?}"), "https://p.example:443");
        for broken in ["ftp://me:hunter2@p", "http://me:hunter2", "me:hunter2@"] {
            let error = chosen(&[("https_proxy", broken)], "https://a.example").unwrap_err();
            assert_eq!(error, InvalidProxy::new("https_proxy"));
            assert_eq!(chosen(&[("https_proxy", broken)], "https://localhost"), Ok(None));
        }
    }
}
