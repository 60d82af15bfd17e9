//! A proxy in front of a plain HTTP server, with which a test adds TLS, passwords or failures.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{SocketAddr, TcpListener, TcpStream},
    sync::{Arc, Mutex, Weak},
    thread,
};

use rustls::{ServerConnection, StreamOwned};

use crate::{Credentials, process::free_address};

type Handler = Arc<dyn Fn(&Exchange) -> Vec<u8> + Send + Sync>;

/// Forwards every request until a handler is set. Each connection carries one request.
pub struct Gateway {
    /// Where it listens.
    pub address: SocketAddr,
    handler: Arc<Mutex<Handler>>,
}

/// One request. A handler returns the bytes of the response, or no bytes to close the connection.
pub struct Exchange {
    /// Such as `GET`.
    pub method: String,
    /// The path, with its query.
    pub path: String,
    headers: Vec<(String, String)>,
    /// The body; empty if there is none.
    pub body: Vec<u8>,
    upstream: SocketAddr,
}

impl Gateway {
    /// Starts a gateway to `upstream`. With `tls`, it serves only HTTPS.
    pub fn start(upstream: SocketAddr, tls: Option<Credentials>) -> Self {
        let tls = tls.map(|credentials| credentials.server_config());
        let this = Self {
            address: free_address(),
            handler: Arc::new(Mutex::new(Arc::new(Exchange::pass))),
        };
        let (listener, handler): (_, Weak<Mutex<Handler>>) =
            (TcpListener::bind(this.address).unwrap(), Arc::downgrade(&this.handler));
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let Some(handler) = handler.upgrade() else { return };
                let (handler, tls) = (handler.lock().unwrap().clone(), tls.clone());
                // A client that disconnects is no error here.
                thread::spawn(move || match tls {
                    Some(tls) => serve(
                        StreamOwned::new(ServerConnection::new(tls).unwrap(), stream),
                        upstream,
                        &handler,
                    ),
                    None => serve(stream, upstream, &handler),
                });
            }
        });
        this
    }

    /// Makes `handler` answer from now on.
    pub fn handle(&self, handler: impl Fn(&Exchange) -> Vec<u8> + Send + Sync + 'static) {
        *self.handler.lock().unwrap() = Arc::new(handler);
    }

    /// From now on, passes each response that is larger than any manifest through `damage`.
    pub fn damage_layers(&self, damage: fn(&mut Vec<u8>)) {
        self.handle(move |exchange| {
            let mut response = exchange.pass();
            if response.len() > 100_000 {
                damage(&mut response);
            }
            response
        });
    }
}

fn serve(stream: impl Read + Write, upstream: SocketAddr, handler: &Handler) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    let head: Vec<_> =
        stream.by_ref().lines().map_while(|line| line.ok().filter(|it| !it.is_empty())).collect();
    let Some([method, path, _]) =
        head.first().and_then(|line| <[&str; 3]>::try_from(Vec::from_iter(line.split(' '))).ok())
    else {
        return Ok(());
    };
    let headers = head
        .iter()
        .filter_map(|line| line.split_once(": "))
        .map(|(name, value)| (name.to_lowercase(), value.into()));
    let mut exchange = Exchange {
        method: method.into(),
        path: path.into(),
        headers: headers.collect(),
        body: Vec::new(),
        upstream,
    };
    exchange.body.resize(exchange.header("content-length").parse().unwrap_or(0), 0);
    stream.read_exact(&mut exchange.body)?;
    stream.get_mut().write_all(&handler(&exchange))?;
    stream.get_mut().flush()
}

impl Exchange {
    /// The header with this lowercase name, or else the empty string.
    pub fn header(&self, name: &str) -> &str {
        self.headers.iter().find(|(known, _)| known == name).map_or("", |(_, value)| value)
    }

    /// Forwards the request, and returns the upstream server's response.
    pub fn pass(&self) -> Vec<u8> {
        self.pass_to(&self.path)
    }

    /// Like [`Self::pass`], but for another path.
    pub fn pass_to(&self, path: &str) -> Vec<u8> {
        let headers: String =
            self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let (mut server, mut response) = (TcpStream::connect(self.upstream).unwrap(), Vec::new());
        // With HTTP/1.0, the server neither sends chunks nor keeps the connection.
        write!(server, "{} {path} HTTP/1.0\r\n{headers}\r\n", self.method).unwrap();
        server.write_all(&self.body).unwrap();
        server.read_to_end(&mut response).unwrap();
        response
    }

    /// A response with one header, such as `retry-after: 1`.
    pub fn reply(status: u16, header: &str, body: &str) -> Vec<u8> {
        format!(
            "HTTP/1.0 {status} Whatever\r\n{header}\r\ncontent-length: {}\r\n\r\n{body}",
            body.len()
        )
        .into()
    }
}
