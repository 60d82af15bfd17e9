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
    error::{AttemptError, Result},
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
        Self {
            method,
            url,
            headers: Vec::new(),
            body: &[],
            limit: crate::manifest::MAX_MANIFEST,
            is_secret: false,
        }
    }

    pub(crate) fn with(mut self, name: &'a str, value: impl Into<String>) -> Self {
        self.headers.push((name, value.into()));
        self
    }
}

impl Http {
    pub(crate) fn new(authorities: &Authorities) -> Self {
        let tls = TlsConnector::new(network::system_roots().iter().chain(&authorities.0).cloned());
        let direct = agent(&tls, None);
        Self { tls, proxies: Proxies::from_env(), direct, proxied: OnceLock::new() }
    }

    /// Sends `request`, following redirects. `authorization` is sent only to the original server.
    pub(crate) fn send(
        &self,
        request: &Request<'_>,
        authorization: Option<&str>,
    ) -> Result<Response, AttemptError> {
        let (server, mut url) = (origin(&request.url), request.url.clone());
        for _ in 0..=MAX_REDIRECTS {
            let is_same = origin(&url) == server;
            if request.is_secret && !is_same {
                return Err(Cause::Denied
                    .because(format!(
                        "{server} redirects a login to {}, which gets no credentials",
                        origin(&url)
                    ))
                    .into());
            }
            let response = self.exchange(request, &url, authorization.filter(|_| is_same))?;
            match response
                .header("location")
                .filter(|_| matches!(response.status, 301..=303 | 307 | 308))
            {
                Some(location) => url = follow(&url, location)?,
                None => return Ok(response),
            }
        }
        Err(Cause::Invalid
            .because(format!("{server} redirects more than {MAX_REDIRECTS} times"))
            .into())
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

    fn exchange(
        &self,
        request: &Request<'_>,
        url: &str,
        authorization: Option<&str>,
    ) -> Result<Response, AttemptError> {
        let (server, mut builder) =
            (origin(url), http::Request::builder().method(request.method).uri(url));
        let headers = request.headers.iter().map(|(name, value)| (*name, value.as_str()));
        for (name, value) in headers.chain(authorization.map(|value| ("authorization", value))) {
            builder = builder.header(name, value);
        }
        let (agent, proxy) = self.route(url)?;
        let response = match request.method {
            "GET" | "HEAD" => agent.run(builder.body(()).map_err(|_| malformed())?),
            _ => agent.run(builder.body(request.body).map_err(|_| malformed())?),
        };
        let (head, body) = response
            .map_err(|error| {
                attempt_error(connection_error(&server, proxy.as_ref(), &error), &error)
            })?
            .into_parts();
        let (is_success, mut bytes) = (head.status.is_success(), Vec::new());
        let limit = if is_success { request.limit } else { MAX_ERROR_BODY_BYTES };
        match body.into_reader().take(limit as u64 + 1).read_to_end(&mut bytes) {
            Err(error) if is_success => {
                let message = format!(
                    "the download from {server} was cut short after {} bytes: {error}",
                    bytes.len()
                );
                Err(attempt_error(Cause::Unavailable.because(message), &error.into()))
            }
            Ok(length) if is_success && length > limit => Err(Cause::Invalid
                .because(format!(
                    "{server} sent more than the {limit} bytes that were expected at most"
                ))
                .into()),
            _ => Ok(Response {
                url: url.into(),
                status: head.status.as_u16(),
                headers: head.headers,
                body: bytes,
            }),
        }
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
        ureq::Error::Io(error) => {
            (error.to_string(), error.get_ref().and_then(|inner| inner.downcast_ref()))
        }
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
