//! A forward proxy, such as a company has between its machines and the internet.

use std::{
    io,
    net::SocketAddr,
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use base64::{Engine, engine::general_purpose::STANDARD};
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
    sync::mpsc,
    task::JoinHandle,
    time::Instant,
};
use tokio_rustls::TlsAcceptor;

use crate::{Credentials, block_on};

/// Speaks HTTP's `CONNECT` and SOCKS 5, and requires [`Proxy::USER`] for both. Every tunnel ends at
/// one server, whichever the client asked for.
pub struct Proxy {
    /// Where it listens.
    pub address: SocketAddr,
    state: Arc<State>,
    task: JoinHandle<()>,
}

struct State {
    upstream: SocketAddr,
    targets: Mutex<Vec<String>>,
    /// How many tunnels, counted from the first, drop all traffic.
    silenced: AtomicUsize,
    /// How late the server's answers arrive.
    latency: Mutex<Duration>,
}

const LOGIN: &str = "me:hunter2@";

impl Proxy {
    /// The credentials that it takes, as a URL has them.
    pub const USER: &str = "me:hunter2%40";

    /// Starts a proxy to `upstream`. With `tls`, it is an `https` proxy.
    pub fn start(upstream: SocketAddr, tls: Option<Credentials>) -> Self {
        let tls = tls.map(|credentials| TlsAcceptor::from(credentials.server_config()));
        let state = Arc::new(State {
            upstream,
            targets: Mutex::default(),
            silenced: 0.into(),
            latency: Mutex::default(),
        });
        let listener = block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let (address, shared) = (listener.local_addr().unwrap(), state.clone());
        let accept = async move {
            while let Ok((client, _)) = listener.accept().await {
                let (state, tls) = (shared.clone(), tls.clone());
                tokio::spawn(async move {
                    client.set_nodelay(true)?;
                    match tls {
                        Some(tls) => state.serve(tls.accept(client).await?).await,
                        None => state.serve(client).await,
                    }
                });
            }
        };
        block_on(async { Self { address, state, task: tokio::spawn(accept) } })
    }

    /// Its URL, with the credentials.
    pub fn url(&self, scheme: &str) -> String {
        format!("{scheme}://{}@{}", Self::USER, self.address)
    }

    /// The `HOST:PORT` that each tunnel so far asked for.
    pub fn tunnels(&self) -> Vec<String> {
        self.state.targets.lock().unwrap().clone()
    }

    /// Everything that the server sends arrives this much later from now on.
    pub fn delay(&self, latency: Duration) {
        *self.state.latency.lock().unwrap() = latency;
    }

    /// The open tunnels drop all traffic from now on, and stay open. New tunnels work.
    pub fn silence(&self) {
        self.state.silenced.store(self.tunnels().len(), Ordering::SeqCst);
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl State {
    async fn serve(&self, client: impl AsyncRead + AsyncWrite + Unpin) -> io::Result<()> {
        let mut client = BufReader::new(client);
        let target = match client.fill_buf().await?.first() {
            Some(5) => socks(&mut client).await?,
            _ => connect(&mut client).await?,
        };
        client.flush().await?;
        let Some(target) = target else { return Ok(()) };
        let number = {
            let mut targets = self.targets.lock().unwrap();
            targets.push(target);
            targets.len()
        };
        let server = TcpStream::connect(self.upstream).await?;
        server.set_nodelay(true)?;
        let ((requests, to_client), (answers, to_server)) =
            (tokio::io::split(client), server.into_split());
        let (late_answers, delayed) = tokio::io::duplex(64 << 10);
        let (up, down) =
            (self.pipe(number, requests, to_server), self.pipe(number, late_answers, to_client));
        tokio::try_join!(up, self.delay(answers, delayed), down).map(drop)
    }

    /// Delays each byte, without slowing the stream down.
    async fn delay(
        &self,
        mut from: impl AsyncRead + Unpin,
        mut to: impl AsyncWrite + Unpin,
    ) -> io::Result<()> {
        let (sender, mut chunks) = mpsc::channel(1024);
        let read = async move {
            let mut chunk = Vec::with_capacity(16 << 10);
            while from.read_buf(&mut chunk).await? > 0 {
                let latency = *self.latency.lock().unwrap();
                let due = (!latency.is_zero()).then(|| Instant::now() + latency);
                let _ = sender.send((due, chunk.split_off(0))).await;
            }
            Ok(())
        };
        let write = async {
            while let Some((due, chunk)) = chunks.recv().await {
                if let Some(due) = due {
                    tokio::time::sleep_until(due).await;
                }
                to.write_all(&chunk).await?;
            }
            to.shutdown().await
        };
        tokio::try_join!(read, write).map(drop)
    }

    async fn pipe(
        &self,
        number: usize,
        mut from: impl AsyncRead + Unpin,
        mut to: impl AsyncWrite + Unpin,
    ) -> io::Result<()> {
        let mut buffer = vec![0; 16 << 10];
        loop {
            let length = from.read(&mut buffer).await?;
            let is_silent = number <= self.silenced.load(Ordering::SeqCst);
            match (length, is_silent) {
                (0, true) => return Ok(()),
                (0, false) => return to.shutdown().await,
                (_, true) => {}
                (_, false) => {
                    to.write_all(&buffer[..length]).await?;
                    to.flush().await?;
                }
            }
        }
    }
}

/// Returns the target, if the client's credentials are accepted.
async fn connect(
    client: &mut BufReader<impl AsyncRead + AsyncWrite + Unpin>,
) -> io::Result<Option<String>> {
    let mut head = String::new();
    while client.read_line(&mut head).await? > 2 {}
    let is_known = head.contains(&format!(": Basic {}\r\n", STANDARD.encode(LOGIN)));
    let status = if is_known { "200 OK" } else { "407 Proxy Authentication Required" };
    client.write_all(format!("HTTP/1.1 {status}\r\n\r\n").as_bytes()).await?;
    Ok(head.split(' ').nth(1).filter(|_| is_known).map(String::from))
}

/// RFC 1928 and 1929, for an IPv4 address or a name.
async fn socks(client: &mut (impl AsyncRead + AsyncWrite + Unpin)) -> io::Result<Option<String>> {
    client.read_u8().await?;
    counted(client).await?;
    client.write_all(&[5, 2]).await?;
    client.read_u8().await?;
    let (user, password) = (counted(client).await?, counted(client).await?);
    let is_known = format!("{user}:{password}") == LOGIN;
    client.write_all(&[1, u8::from(!is_known)]).await?;
    if !is_known {
        return Ok(None);
    }
    let host = match client.read_u32().await?.to_be_bytes() {
        [.., 1] => std::net::Ipv4Addr::from(client.read_u32().await?).to_string(),
        _ => counted(client).await?,
    };
    let port = client.read_u16().await?;
    client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).await?;
    Ok(Some(format!("{host}:{port}")))
}

/// Reads a byte that gives a length, and then that many bytes.
async fn counted(client: &mut (impl AsyncRead + Unpin)) -> io::Result<String> {
    let mut bytes = vec![0; client.read_u8().await?.into()];
    client.read_exact(&mut bytes).await?;
    Ok(String::from_utf8_lossy(&bytes).into())
}
