//! One HTTP exchange, with its redirects and its limits.

use std::{io::Read, sync::OnceLock, time::Duration};

use rustls::{
    CertificateError,
    pki_types::{CertificateDer, pem::PemObject},
};
use ureq::{
    Agent, Proxy, ProxyProtocol,
    http::{self, HeaderMap, Uri},
    unversioned::{
        resolver::DefaultResolver,
        transport::{ConnectProxyConnector, Connector, SocksConnector, TcpConnector},
    },
};

use crate::{
    Cause, Error,
    error::{Attempt, AttemptError, Result, bail},
    manifest::MAX_MANIFEST,
    network::{self, Protocol, Proxies},
    tls::TlsConnector,
    url::{follow, origin},
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const STALL_TIMEOUT: Duration = Duration::from_secs(20);
/// Enough for the largest module at a megabit a second.
const TRANSFER_TIMEOUT: Duration = Duration::from_secs(600);
const MAX_REDIRECTS: usize = 5;
const MAX_ERROR_BODY_BYTES: usize = 64 << 10;

/// Certificate authorities to trust beside the system's.
#[derive(Clone, Debug, Default)]
pub struct Authorities(Vec<CertificateDer<'static>>);

impl Authorities {
    /// Adds every certificate in `pem`.
    pub fn add(&mut self, pem: &str) -> Result<(), String> {
        let read: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem.as_bytes()).collect();
        let read =
            read.ok().filter(|read| !read.is_empty()).ok_or("it holds no PEM certificate")?;
        self.0.extend(read);
        Ok(())
    }
}

pub(crate) struct Http {
    tls: TlsConnector,
    proxies: Proxies,
    direct: Agent,
    /// One agent is enough: only loopback is reached without TLS, and never through a proxy.
    proxied: OnceLock<Agent>,
}

pub(crate) struct Request<'a> {
    pub(crate) method: &'a str,
    pub(crate) url: String,
    pub(crate) headers: Vec<(&'a str, String)>,
    pub(crate) body: &'a [u8],
    /// The largest response body, in bytes.
    pub(crate) limit: usize,
    /// Whether the body holds a credential, and so must not be redirected to another server.
    pub(crate) is_secret: bool,
}

pub(crate) struct Response {
    /// The URL that answered, after any redirects.
    pub(crate) url: String,
    pub(crate) status: u16,
    headers: HeaderMap,
    pub(crate) body: Vec<u8>,
}

impl Response {
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The `WWW-Authenticate` headers.
    pub(crate) fn challenges(&self) -> impl Iterator<Item = &str> {
        self.headers.get_all("www-authenticate").iter().filter_map(|value| value.to_str().ok())
    }

    pub(crate) fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }
}

impl<'a> Request<'a> {
    pub(crate) fn new(method: &'a str, url: String) -> Self {
        Self { method, url, headers: Vec::new(), body: &[], limit: MAX_MANIFEST, is_secret: false }
    }

    pub(crate) fn with(mut self, name: &'a str, value: impl Into<String>) -> Self {
        self.headers.push((name, value.into()));
        self
    }

    pub(crate) fn with_body(self, content_type: &str, body: &'a [u8]) -> Self {
        Self { body, ..self.with("content-type", content_type) }
    }
}

impl Http {
    pub(crate) fn new(authorities: &Authorities) -> Self {
        let tls = TlsConnector::new(network::system_roots().iter().chain(&authorities.0).cloned());
        let direct = agent(&tls, None);
        Self { tls, proxies: Proxies::from_env(), direct, proxied: OnceLock::new() }
    }

    /// Sends `request`, following redirects. Only the original server gets `auth`, the value of the
    /// `Authorization` header.
    pub(crate) fn send(&self, request: &Request<'_>, auth: Option<&str>) -> Attempt<Response> {
        let (server, mut url) = (origin(&request.url), request.url.clone());
        for _ in 0..=MAX_REDIRECTS {
            let target = origin(&url);
            if request.is_secret && target != server {
                bail!(Denied, "{server} redirects a login to {target}, which gets no credentials");
            }
            let response = self.exchange(request, &url, auth.filter(|_| target == server))?;
            match (response.status, response.header("location")) {
                (301..=303 | 307 | 308, Some(location)) => url = follow(&url, location)?,
                _ => return Ok(response),
            }
        }
        bail!(Invalid, "{server} redirects more than {MAX_REDIRECTS} times")
    }

    /// The agent for `url`, and its proxy.
    fn route(&self, url: &str) -> Result<(&Agent, Option<network::Proxy>)> {
        let proxy = self.proxies.for_url(&url.parse::<Uri>().map_err(|_| malformed())?);
        let Some(proxy) = proxy.map_err(|error| Cause::Invalid.because(error.to_string()))? else {
            return Ok((&self.direct, None));
        };
        let protocol = match proxy.protocol() {
            Protocol::Http => ProxyProtocol::Http,
            Protocol::Https => ProxyProtocol::Https,
            Protocol::Socks5 => ProxyProtocol::Socks5h,
        };
        let mut builder = Proxy::builder(protocol).host(proxy.host()).port(proxy.port());
        if let Some((user, password)) = proxy.credentials() {
            builder = builder.username(user).password(password);
        }
        let unusable = |_| Cause::Invalid.because(format!("cannot use the proxy {proxy}"));
        let built = builder.build().map_err(unusable)?;
        Ok((self.proxied.get_or_init(|| agent(&self.tls, Some(built))), Some(proxy)))
    }

    fn exchange(&self, request: &Request<'_>, url: &str, auth: Option<&str>) -> Attempt<Response> {
        let server = origin(url);
        let mut builder = http::Request::builder().method(request.method).uri(url);
        let headers = request.headers.iter().map(|(name, value)| (*name, value.as_str()));
        for (name, value) in headers.chain(auth.map(|value| ("authorization", value))) {
            builder = builder.header(name, value);
        }
        let (agent, proxy) = self.route(url)?;
        let response = match request.method {
            "GET" | "HEAD" => agent.run(builder.body(()).map_err(|_| malformed())?),
            _ => agent.run(builder.body(request.body).map_err(|_| malformed())?),
        };
        let failed =
            |error| attempt_error(connection_error(&server, proxy.as_ref(), &error), &error);
        let (head, body) = response.map_err(failed)?.into_parts();
        let (is_success, mut bytes) = (head.status.is_success(), Vec::new());
        let limit = if is_success { request.limit } else { MAX_ERROR_BODY_BYTES };
        let read = body.into_reader().take(limit as u64 + 1).read_to_end(&mut bytes);
        let length = bytes.len();
        if is_success && let Err(error) = read {
            let message =
                format!("the download from {server} was cut short after {length} bytes: {error}");
            return Err(attempt_error(Cause::Unavailable.because(message), &error.into()));
        }
        if is_success && length > limit {
            bail!(Invalid, "{server} sent more than the {limit} bytes that were expected at most");
        }
        let (status, headers) = (head.status.as_u16(), head.headers);
        Ok(Response { url: url.into(), status, headers, body: bytes })
    }
}

fn agent(tls: &TlsConnector, proxy: Option<Proxy>) -> Agent {
    let config = Agent::config_builder()
        .proxy(proxy)
        .http_status_as_error(false)
        .max_redirects(0)
        .user_agent(concat!("plimsoll/", env!("CARGO_PKG_VERSION")))
        .timeout_resolve(Some(CONNECT_TIMEOUT))
        .timeout_connect(Some(CONNECT_TIMEOUT))
        .timeout_per_read(Some(STALL_TIMEOUT))
        .timeout_per_write(Some(STALL_TIMEOUT))
        .timeout_global(Some(TRANSFER_TIMEOUT));
    let connector =
        ().chain(SocksConnector::default())
            .chain(ConnectProxyConnector::default())
            .chain(TcpConnector::default())
            .chain(tls.clone());
    Agent::with_parts(config.build(), connector, DefaultResolver::default())
}

fn malformed() -> Error {
    Cause::Invalid.because("a URL or a token from the registry is malformed")
}

/// A timeout is not retried, because it has already taken at least 10 s.
fn attempt_error(error: Error, source: &ureq::Error) -> AttemptError {
    match source {
        ureq::Error::Timeout(_) => AttemptError { error, is_retryable: false },
        _ => error.into(),
    }
}

fn connection_error(server: &str, proxy: Option<&network::Proxy>, error: &ureq::Error) -> Error {
    let route = proxy.map(|proxy| format!(" through the proxy {proxy}")).unwrap_or_default();
    let (cause, tls) = match error {
        ureq::Error::Io(io) => (io.to_string(), io.get_ref().and_then(|it| it.downcast_ref())),
        other => (other.to_string(), None),
    };
    let Some(rustls::Error::InvalidCertificate(problem)) = tls else {
        return Cause::Unavailable.because(format!("cannot reach {server}{route}: {cause}"));
    };
    let advice = match problem {
        CertificateError::UnknownIssuer | CertificateError::BadSignature => {
            "; a private CA, or the server's own certificate, goes in `--registry-ca`"
        }
        _ => "",
    };
    Cause::Denied.because(format!("cannot trust {server}{route}: {cause}{advice}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_timeout_is_recognized_by_its_type_and_not_by_the_message() {
        let error = || Cause::Unavailable.because("cannot reach https://timeout.example");
        let stalled_body = ureq::Error::Timeout(ureq::Timeout::PerRead).into_io();
        assert!(!attempt_error(error(), &stalled_body.into()).is_retryable);
        assert!(attempt_error(error(), &ureq::Error::ConnectionFailed).is_retryable);
    }
}
