//! Opens one byte stream to the API server: TCP, perhaps a proxy's tunnel, and TLS.

use std::{future::ready, sync::Arc, time::Duration};

use anyhow::{Context, anyhow};
use base64::{Engine, prelude::BASE64_STANDARD};
use futures::{FutureExt, TryFutureExt, future::BoxFuture};
use hyper::{Uri, header::HeaderValue};
use hyper_util::{
    client::legacy::connect::{
        HttpConnector,
        proxy::{SocksV5, Tunnel},
    },
    rt::TokioIo,
};
use kube::Config;
use plimsoll_registry::network::{Protocol, Proxy};
use rustls::{ClientConfig, pki_types::ServerName};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    time::timeout,
};
use tokio_rustls::TlsConnector;
use tower::{ServiceExt, service_fn};

use super::{Error, tls};

/// The default timeout for TCP and a proxy's tunnel, as in client-go.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// The timeout for a TLS or HTTP/2 handshake, as in client-go.
pub(super) const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// Keeps firewalls from dropping an idle HTTP/1.1 connection.
const TCP_KEEPALIVE: Duration = Duration::from_secs(30);
const HTTP2: &[u8] = b"h2";

pub(super) trait Io: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Io for T {}

pub(super) type Stream = Box<dyn Io>;

/// A stream to the server, with the protocol that was negotiated.
pub(super) enum Dialed {
    Http1(Stream),
    Http2(Stream),
}

pub(super) struct Dialer {
    server: Uri,
    /// `None` for an `http` server.
    tls: Option<(TlsConnector, ServerName<'static>)>,
    proxy: Option<Proxy>,
    /// Set only for an `https` proxy.
    proxy_tls: Option<TlsConnector>,
    connect_timeout: Duration,
}

impl Dialer {
    pub(super) fn new(
        config: &Config,
        proxy: Option<Proxy>,
        mut tls: ClientConfig,
    ) -> Result<Self, Error> {
        let is_secure = proxy.as_ref().is_some_and(|proxy| proxy.protocol() == Protocol::Https);
        let proxy_tls = is_secure.then(|| Arc::new(tls::for_proxy(config, tls.clone())).into());
        // client-go has this switch, for a middlebox that offers HTTP/2 and then breaks it.
        if std::env::var_os("DISABLE_HTTP2").is_none_or(|value| value.is_empty()) {
            tls.alpn_protocols = vec![HTTP2.into(), b"http/1.1".into()];
        }
        let server = config.cluster_url.clone();
        let (field, name) = match config.tls_server_name.as_deref() {
            Some(name) if !name.is_empty() => ("tls-server-name", name),
            _ => ("server", server.host().unwrap_or_default()),
        };
        let tls = match server.scheme_str() {
            Some("http") => None,
            _ => Some((Arc::new(tls).into(), server_name(name).ok_or(Error::Server(field))?)),
        };
        let connect_timeout = config.connect_timeout.unwrap_or(CONNECT_TIMEOUT);
        Ok(Self { server, tls, proxy, proxy_tls, connect_timeout })
    }

    /// Whether the proxy forwards requests instead of tunnelling them, as for an `http` server.
    pub(super) fn is_forwarded(&self) -> bool {
        self.tls.is_none()
            && self.proxy.as_ref().is_some_and(|it| it.protocol() != Protocol::Socks5)
    }

    /// The `Proxy-Authorization` header.
    pub(super) fn proxy_authorization(&self) -> Option<HeaderValue> {
        let (user, password) = self.proxy.as_ref()?.credentials()?;
        let encoded = BASE64_STANDARD.encode(format!("{user}:{password}"));
        let mut header = HeaderValue::try_from(format!("Basic {encoded}")).ok()?;
        header.set_sensitive(true);
        Some(header)
    }

    pub(super) async fn dial(&self) -> anyhow::Result<Dialed> {
        let stream = match &self.proxy {
            None => within(self.connect_timeout, tcp(self.server.clone())).await?,
            // One line, because callers show only an error's root cause.
            Some(proxy) => within(self.connect_timeout, self.through(proxy))
                .await
                .map_err(|error| anyhow!("the proxy {proxy} failed: {}", error.root_cause()))?,
        };
        let Some((tls, name)) = &self.tls else { return Ok(Dialed::Http1(stream)) };
        let stream = within(HANDSHAKE_TIMEOUT, tls.connect(name.clone(), stream)).await?;
        Ok(match stream.get_ref().1.alpn_protocol() {
            Some(HTTP2) => Dialed::Http2(Box::new(stream)),
            _ => Dialed::Http1(Box::new(stream)),
        })
    }

    async fn through(&self, proxy: &Proxy) -> anyhow::Result<Stream> {
        let address: Uri = proxy.to_string().parse()?;
        let mut stream = tcp(address.clone()).await?;
        if let Some(tls) = &self.proxy_tls {
            let name = server_name(proxy.host()).context("its name is not valid")?;
            stream = Box::new(tls.connect(name, stream).await?);
        }
        if self.is_forwarded() {
            return Ok(stream);
        }
        Ok(self.tunnel(proxy, address, stream).await?.into_inner())
    }

    /// This is not an `async fn`, because the compiler could not prove those services `Send` in
    /// one.
    fn tunnel(
        &self,
        proxy: &Proxy,
        address: Uri,
        stream: Stream,
    ) -> BoxFuture<'static, anyhow::Result<TokioIo<Stream>>> {
        let mut stream = Some(TokioIo::new(stream));
        let opened = service_fn(move |_: Uri| ready(stream.take().ok_or("it is in use")));
        if proxy.protocol() == Protocol::Socks5 {
            let mut socks = SocksV5::new(address, opened);
            if let Some((user, password)) = proxy.credentials() {
                socks = socks.with_auth(user.into(), password.into());
            }
            return socks.oneshot(self.server.clone()).err_into().boxed();
        }
        let mut tunnel = Tunnel::new(address, opened);
        if let Some(header) = self.proxy_authorization() {
            tunnel = tunnel.with_auth(header);
        }
        tunnel.oneshot(self.server.clone()).err_into().boxed()
    }
}

fn server_name(host: &str) -> Option<ServerName<'static>> {
    host.trim_matches(['[', ']']).to_owned().try_into().ok()
}

async fn tcp(to: Uri) -> anyhow::Result<Stream> {
    let mut connector = HttpConnector::new();
    connector.enforce_http(false);
    connector.set_nodelay(true);
    connector.set_keepalive(Some(TCP_KEEPALIVE));
    connector.set_keepalive_interval(Some(TCP_KEEPALIVE));
    Ok(Box::new(connector.oneshot(to).await?.into_inner()))
}

pub(super) async fn within<T, E: Into<anyhow::Error>>(
    limit: Duration,
    step: impl Future<Output = Result<T, E>>,
) -> anyhow::Result<T> {
    let timed_out = |_| anyhow!("it did not answer in {} seconds", limit.as_secs());
    timeout(limit, step).await.map_err(timed_out)?.map_err(Into::into)
}
