//! Load on a loopback server, which ends by itself.

use std::{
    borrow::Cow,
    collections::BTreeMap,
    io,
    net::SocketAddr,
    sync::Arc,
    time::{Duration, Instant},
};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    task::JoinSet,
};

/// Connections that each send a request as soon as their last is answered.
#[derive(Clone, Debug)]
pub struct Load<'a> {
    /// The address of a plain HTTP server.
    pub address: SocketAddr,
    /// Where to POST.
    pub path: &'a str,
    /// The request bodies, which are sent in turn.
    pub bodies: &'a [String],
    /// The number of connections.
    pub connections: usize,
    /// No request is sent after this time.
    pub duration: Duration,
}

/// The results of a [`Load`].
#[derive(Debug, Default)]
pub struct Served {
    /// By the index of a body and the response to it: how long each took, in order.
    pub responses: BTreeMap<(usize, String), Vec<Duration>>,
    /// The time from the first request to the last response.
    pub took: Duration,
}

impl Load<'_> {
    /// Panics if a connection breaks.
    pub fn run(&self) -> Served {
        assert!(self.address.ip().is_loopback());
        let requests: Arc<[String]> = self.bodies.iter().map(|it| post(self.path, it)).collect();
        // One thread, so that the server has the other cores.
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(async {
            let mut streams = Vec::new();
            for _ in 0..self.connections {
                streams.push(TcpStream::connect(self.address).await.unwrap());
            }
            let (started, mut clients) = (Instant::now(), JoinSet::new());
            for (first, stream) in streams.into_iter().enumerate() {
                clients.spawn(converse(stream, requests.clone(), first, started + self.duration));
            }
            let all = clients.join_all().await;
            let mut served = Served { took: started.elapsed(), ..Served::default() };
            for (response, mut times) in all.into_iter().flat_map(Result::unwrap) {
                served.responses.entry(response).or_default().append(&mut times);
            }
            served.responses.values_mut().for_each(|times| times.sort_unstable());
            served
        })
    }
}

type Responses = BTreeMap<(usize, String), Vec<Duration>>;

async fn converse(
    mut stream: TcpStream,
    requests: Arc<[String]>,
    first: usize,
    end: Instant,
) -> io::Result<Responses> {
    stream.set_nodelay(true)?;
    let (mut responses, mut buffer) = (Responses::new(), Vec::with_capacity(4096));
    for index in (0..requests.len()).cycle().skip(first) {
        let sent = Instant::now();
        if sent >= end {
            break;
        }
        stream.write_all(requests[index].as_bytes()).await?;
        buffer.clear();
        let body = loop {
            if stream.read_buf(&mut buffer).await? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            if let Some(body) = whole_body(&buffer) {
                break body;
            }
        };
        responses.entry((index, body.into())).or_default().push(sent.elapsed());
    }
    Ok(responses)
}

/// The text of a request that sends the JSON `body` to `path`.
pub(crate) fn post(path: &str, body: &str) -> String {
    let head = format!("POST {path} HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json");
    format!("{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len())
}

pub(crate) fn whole_body(response: &[u8]) -> Option<Cow<'_, str>> {
    let (head, body) = str::from_utf8(response).ok()?.split_once("\r\n\r\n")?;
    let Some((_, length)) = head.split_once("ength: ") else { return chunks(body).map(Cow::Owned) };
    (length.lines().next()?.parse() == Ok(body.len())).then_some(body.into())
}

/// Go sends a long body in chunks.
fn chunks(mut rest: &str) -> Option<String> {
    let mut body = String::new();
    while rest != "0\r\n\r\n" {
        let (size, after) = rest.split_once("\r\n")?;
        let size = usize::from_str_radix(size, 16).expect("a response with a length or chunks");
        body += after.get(..size)?;
        rest = after.get(size + 2..)?;
    }
    Some(body)
}

impl Served {
    /// How long the responses that have `text` took, in order.
    pub fn times(&self, text: &str) -> Vec<Duration> {
        let with = self.responses.iter().filter(|((_, body), _)| body.contains(text));
        let mut all: Vec<_> = with.flat_map(|(_, times)| times).copied().collect();
        all.sort_unstable();
        all
    }

    /// Responses a second.
    pub fn rate(&self) -> f64 {
        self.responses.values().map(Vec::len).sum::<usize>() as f64 / self.took.as_secs_f64()
    }

    /// The 99th percentile of the responses that have `text`.
    pub fn p99(&self, text: &str) -> Duration {
        let times = self.times(text);
        times[times.len() * 99 / 100]
    }
}
