//! The HTTP server: limits on connections, health, metrics and draining.
//!
//! It speaks HTTP/1.1 alone, as the API server does to webhooks, so that a
//! connection carries one request at a time and a Service can balance them.

use std::{
    net::SocketAddr,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use anyhow::Context;
use axum::{
    Router,
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
    routing::get,
};
use hyper_util::{
    rt::{TokioExecutor, TokioIo, TokioTimer},
    server::conn::auto::Builder,
    service::TowerToHyperService,
};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpSocket},
    signal::unix::{Signal, SignalKind, signal},
};
use tokio_rustls::TlsAcceptor;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::shared::{
    metrics::{self, Metrics},
    overload,
};

/// Enough for several API servers, each at its limit of requests in flight.
const MAX_CONNECTIONS: usize = 4096;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// This also closes idle connections. It exceeds the API server's own 90 s, because the API server
/// does not retry a request that it sent just as the connection closed.
const HEADER_TIMEOUT: Duration = Duration::from_secs(100);
const MAX_HEADER_BYTES: usize = 64 << 10;
/// The longest timeout that a webhook can have.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(30);

/// The process's readiness and shutdown state. Clones share it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Lifecycle {
    ready: Arc<AtomicBool>,
    /// Cancelled when shutdown begins. Serving continues while the Service moves traffic away.
    pub(crate) shutdown_started: CancellationToken,
    /// Cancelled when the servers stop accepting, and finish the requests in flight.
    pub(crate) stop_accepting: CancellationToken,
    /// Other servers, which the process waits for before it exits.
    pub(crate) draining: TaskTracker,
}

impl Lifecycle {
    pub(crate) fn set_ready(&self) {
        self.ready.store(true, Ordering::Release);
        tracing::info!("ready");
    }

    fn readiness(&self) -> (StatusCode, &'static str) {
        match (self.shutdown_started.is_cancelled(), self.ready.load(Ordering::Acquire)) {
            (true, _) => (StatusCode::SERVICE_UNAVAILABLE, "shutting down\n"),
            (false, true) => (StatusCode::OK, "ok\n"),
            (false, false) => (StatusCode::SERVICE_UNAVAILABLE, "starting\n"),
        }
    }

    /// Cancels `shutdown_started` at the first signal, and `stop_accepting` after `delay` or at a
    /// second signal.
    pub(crate) fn stop_on_signal(&self, delay: Duration) -> anyhow::Result<()> {
        async fn next([terminate, interrupt]: &mut [Signal; 2]) {
            tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
        }
        let listen = |kind| signal(kind).context("cannot listen for signals");
        let mut signals = [listen(SignalKind::terminate())?, listen(SignalKind::interrupt())?];
        let this = self.clone();
        tokio::spawn(async move {
            next(&mut signals).await;
            tracing::info!("shutting down");
            this.shutdown_started.cancel();
            let _ = tokio::time::timeout(delay, next(&mut signals)).await;
            this.stop_accepting.cancel();
        });
        Ok(())
    }
}

/// `/healthz`, `/readyz` and `/metrics`.
pub(crate) fn health_routes(lifecycle: &Lifecycle, metrics: &Metrics) -> Router {
    let (lifecycle, metrics) = (lifecycle.clone(), metrics.clone());
    let scrape = move || async move {
        match metrics.encode() {
            Ok(page) => ([(header::CONTENT_TYPE, metrics::CONTENT_TYPE)], page).into_response(),
            Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
        }
    };
    Router::new()
        .route("/healthz", get(|| async { "ok\n" }))
        .route("/readyz", get(move || async move { lifecycle.readiness() }))
        .route("/metrics", get(scrape))
}

pub(crate) async fn bind(purpose: &str, address: SocketAddr) -> anyhow::Result<TcpListener> {
    let listen = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        // With the default backlog of 128, the rest of a burst would wait a second or more.
        socket.listen(MAX_CONNECTIONS.try_into().unwrap_or(u32::MAX))
    };
    let listener = listen().with_context(|| format!("cannot listen on `{address}`"))?;
    tracing::info!(purpose, address = %listener.local_addr()?, "listening");
    Ok(listener)
}

/// Serves until `stop_accepting` is cancelled, and then until the last request is answered.
pub(crate) async fn run(
    listener: TcpListener,
    tls: Option<TlsAcceptor>,
    routes: Router,
    lifecycle: Lifecycle,
) {
    // Ask clients to close their connections: closing them here could lose a request.
    let shutdown_started = lifecycle.shutdown_started.clone();
    let routes = routes.layer(axum::middleware::map_response(move |mut response: Response| {
        if shutdown_started.is_cancelled() {
            response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
        }
        std::future::ready(response)
    }));

    let connections = TaskTracker::new();
    while let Some(accepted) = lifecycle.stop_accepting.run_until_cancelled(listener.accept()).await
    {
        let accepted =
            accepted.inspect_err(|error| tracing::warn!(%error, "cannot accept a connection"));
        let Ok((stream, peer)) = accepted else {
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        if connections.len() >= MAX_CONNECTIONS {
            overload::refused("connections");
            continue;
        }
        // If this fails, responses are only slower.
        let _ = stream.set_nodelay(true);
        let (tls, routes, stop_accepting) =
            (tls.clone(), routes.clone(), lifecycle.stop_accepting.clone());
        connections.spawn(async move {
            let Some(tls) = tls else {
                return serve_connection(stream, routes, stop_accepting).await;
            };
            match tokio::time::timeout(HANDSHAKE_TIMEOUT, tls.accept(stream)).await {
                Ok(Ok(stream)) => serve_connection(stream, routes, stop_accepting).await,
                Ok(Err(error)) => tracing::debug!(%peer, %error, "the TLS handshake failed"),
                Err(_) => tracing::debug!(%peer, "the TLS handshake timed out"),
            }
        });
    }
    drop(listener);
    connections.close();
    if tokio::time::timeout(DRAIN_TIMEOUT, connections.wait()).await.is_err() {
        tracing::warn!(connections = connections.len(), "gave up draining");
    }
}

async fn serve_connection(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    routes: Router,
    stop_accepting: CancellationToken,
) {
    let mut builder = Builder::new(TokioExecutor::new()).http1_only();
    let mut http = builder.http1();
    http.timer(TokioTimer::new()).header_read_timeout(HEADER_TIMEOUT);
    http.max_buf_size(MAX_HEADER_BYTES);
    let service = TowerToHyperService::new(routes);
    let mut connection = std::pin::pin!(builder.serve_connection(TokioIo::new(stream), service));
    let ended = match stop_accepting.run_until_cancelled(connection.as_mut()).await {
        Some(ended) => ended,
        None => {
            connection.as_mut().graceful_shutdown();
            connection.await
        }
    };
    if let Err(error) = ended {
        tracing::debug!(%error, "a connection broke");
    }
}
