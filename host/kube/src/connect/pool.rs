//! The open connections to one API server.
//!
//! Requests share an HTTP/2 connection up to the server's limit on streams, and then another is
//! opened. hyper's own pool would queue them instead, behind watches that last for minutes.

use std::{
    future::poll_fn,
    pin::Pin,
    sync::{Arc, Mutex},
    task::Poll,
    time::Duration,
};

use anyhow::{anyhow, bail};
use http_body_util::Full;
use hyper::{
    body::Bytes,
    client::conn::{http1, http2},
};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use tokio::time::{Instant, sleep};

use super::dial::{Dialed, Dialer, HANDSHAKE_TIMEOUT, Stream, within};
use crate::api::locked;

/// A connection that is idle for this long is pinged. If no answer comes in as long again, the
/// connection is closed and its requests fail.
const IDLE_TIMEOUT: Duration = Duration::from_secs(15);
/// The most streams on one connection, even if the server allows more.
const MAX_STREAMS: usize = 250;
/// Flow-control windows. The connection's window exceeds the sum of its streams' windows, so that
/// an unread watch cannot block the others.
const STREAM_WINDOW: u32 = 2 << 20;
const CONNECTION_WINDOW: u32 = 1 << 30;
const MAX_HEADERS: u32 = 1 << 20;
/// hyper does not signal the arrival of the server's settings, so they are polled.
const SETTINGS_POLL: Duration = Duration::from_millis(2);

pub(super) type Payload = Full<Bytes>;
type Driver = http2::Connection<TokioIo<Stream>, Payload, TokioExecutor>;

pub(super) struct Pool {
    pub(super) dialer: Dialer,
    state: Arc<Mutex<State>>,
    /// Held while dialing, so that a burst of requests opens one connection. It stores the latest
    /// failure, which is returned to every request that was already waiting.
    dialing: tokio::sync::Mutex<Option<(Instant, String)>>,
}

#[derive(Default)]
struct State {
    shared: Vec<Http2Connection>,
    /// HTTP/1.1 connections between requests, the most recently used last.
    idle: Vec<(http1::SendRequest<Payload>, Instant)>,
    /// Whether the latest connection was HTTP/1.1. Those are not shared, so requests dial in
    /// parallel.
    is_http1: bool,
}

/// An HTTP/2 connection.
struct Http2Connection {
    sender: http2::SendRequest<Payload>,
    /// Holds the server's current stream limit. `None` once the connection has ended.
    driver: Arc<Mutex<Option<Driver>>>,
    streams: Slot,
}

/// Counts as one stream of its connection for as long as it exists.
pub(super) type Slot = Arc<()>;

/// A connection with capacity for one request.
pub(super) enum Connection {
    Http1(http1::SendRequest<Payload>),
    Http2(http2::SendRequest<Payload>, Slot),
}

impl Pool {
    pub(super) fn new(dialer: Dialer) -> Self {
        Self { dialer, state: Arc::default(), dialing: tokio::sync::Mutex::default() }
    }

    pub(super) async fn connection(&self) -> anyhow::Result<Connection> {
        let asked = Instant::now();
        if let Some(connection) = self.reuse() {
            return Ok(connection);
        }
        let mut failure = self.dialing.lock().await;
        if let Some(connection) = self.reuse() {
            return Ok(connection);
        }
        if locked(&self.state).is_http1 {
            drop(failure);
            return self.open().await;
        }
        if let Some((_, cause)) = failure.as_ref().filter(|(at, _)| *at > asked) {
            bail!("{cause}");
        }
        let opened = self.open().await;
        opened
            .inspect_err(|error| *failure = Some((Instant::now(), error.root_cause().to_string())))
    }

    /// Takes an HTTP/1.1 connection back, once its response has been read to the end.
    pub(super) fn release(&self, mut sender: http1::SendRequest<Payload>) {
        let state = Arc::downgrade(&self.state);
        tokio::spawn(async move {
            if sender.ready().await.is_ok()
                && let Some(state) = state.upgrade()
            {
                locked(&state).idle.push((sender, Instant::now()));
            }
        });
    }

    fn reuse(&self) -> Option<Connection> {
        let mut state = locked(&self.state);
        state.shared.retain(|shared| !shared.sender.is_closed());
        // HTTP/1.1 has no ping, so a connection that has been idle for long is dropped.
        state.idle.retain(|(sender, since)| !sender.is_closed() && since.elapsed() < IDLE_TIMEOUT);
        let shared =
            state.shared.iter().find(|shared| shared.has_room()).map(Http2Connection::connection);
        shared.or_else(|| state.idle.pop().map(|(sender, _)| Connection::Http1(sender)))
    }

    async fn open(&self) -> anyhow::Result<Connection> {
        match self.dialer.dial().await? {
            Dialed::Http1(stream) => {
                let (mut sender, driver) = http1::handshake(TokioIo::new(stream)).await?;
                tokio::spawn(driver);
                sender.ready().await?;
                locked(&self.state).is_http1 = true;
                Ok(Connection::Http1(sender))
            }
            Dialed::Http2(stream) => {
                let shared = within(HANDSHAKE_TIMEOUT, Http2Connection::start(stream)).await?;
                let (connection, mut state) = (shared.connection(), locked(&self.state));
                state.is_http1 = false;
                state.shared.push(shared);
                Ok(connection)
            }
        }
    }
}

impl Http2Connection {
    /// Returns once the server has sent its stream limit.
    async fn start(stream: Stream) -> anyhow::Result<Self> {
        let mut builder = http2::Builder::new(TokioExecutor::new());
        builder
            .timer(TokioTimer::new())
            .keep_alive_interval(IDLE_TIMEOUT)
            .keep_alive_timeout(IDLE_TIMEOUT)
            .keep_alive_while_idle(true)
            .initial_max_send_streams(0)
            .initial_stream_window_size(STREAM_WINDOW)
            .initial_connection_window_size(CONNECTION_WINDOW)
            .max_header_list_size(MAX_HEADERS);
        let (sender, mut driver): (_, Driver) = builder.handshake(TokioIo::new(stream)).await?;
        while driver.current_max_send_streams() == 0 {
            tokio::select! {
                ended = &mut driver => {
                    return Err(ended.map_or_else(Into::into, |()| anyhow!("it closed the connection")));
                }
                () = sleep(SETTINGS_POLL) => {}
            }
        }
        let driver = Arc::new(Mutex::new(Some(driver)));
        let driven = driver.clone();
        tokio::spawn(poll_fn(move |context| {
            let mut driver = locked(&driven);
            if driver.as_mut().is_some_and(|driver| Pin::new(driver).poll(context).is_pending()) {
                return Poll::Pending;
            }
            *driver = None;
            Poll::Ready(())
        }));
        Ok(Self { sender, driver, streams: Slot::default() })
    }

    fn has_room(&self) -> bool {
        let allowed = locked(&self.driver).as_ref().map_or(0, Driver::current_max_send_streams);
        Arc::strong_count(&self.streams) - 1 < allowed.min(MAX_STREAMS)
    }

    fn connection(&self) -> Connection {
        Connection::Http2(self.sender.clone(), self.streams.clone())
    }
}
