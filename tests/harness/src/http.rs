//! Single HTTP requests, each on a connection of its own.

use std::{error::Error, net::SocketAddr, sync::Arc};

use http_body_util::{BodyExt, Full};
use hyper::{Request, body::Bytes, http::response::Parts};
use hyper_util::rt::TokioIo;
use rustls::{
    ClientConfig, RootCertStore,
    pki_types::{CertificateDer, pem::PemObject},
};
use serde_json::Value;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpStream,
};
use tokio_rustls::TlsConnector;

use crate::{TIMEOUT, block_on};

/// A response.
#[derive(Clone, Debug)]
pub struct Reply {
    /// The HTTP status.
    pub code: u16,
    /// The body.
    pub text: String,
    /// The `Warning` headers.
    pub warnings: Vec<String>,
}

impl Reply {
    pub(crate) fn new(head: &Parts, body: &[u8]) -> Self {
        let warnings = head.headers.get_all("warning").iter();
        Self {
            code: head.status.as_u16(),
            text: String::from_utf8_lossy(body).into_owned(),
            warnings: warnings
                .map(|text| String::from_utf8_lossy(text.as_bytes()).into())
                .collect(),
        }
    }

    /// Whether the status is 2xx.
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.code)
    }

    /// The body as JSON.
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    /// The body of a response that must be a success.
    #[track_caller]
    pub fn success(&self) -> Value {
        assert!(self.is_success(), "{self:?}");
        self.json()
    }

    /// The message of the Kubernetes Status in a refusal, and otherwise `None`.
    pub fn refusal(&self) -> Option<String> {
        (!self.is_success()).then(|| self.json()["message"].as_str().unwrap_or_default().into())
    }
}

/// Sends one request; with `trusted`, over TLS that trusts those PEM certificates alone.
pub fn send(
    address: SocketAddr,
    trusted: Option<&str>,
    method: &str,
    path: &str,
    body: impl Into<Bytes>,
) -> Result<Reply, Box<dyn Error>> {
    let request = Request::builder()
        .method(method)
        .uri(path)
        .header("host", address.to_string())
        .header("content-type", "application/json")
        .body(Full::new(body.into()))?;
    let attempt = async {
        let stream = TcpStream::connect(address).await?;
        let Some(trusted) = trusted else { return exchange(stream, request).await };
        let stream = TlsConnector::from(trusting(trusted)?).connect(address.ip().into(), stream);
        exchange(stream.await?, request).await
    };
    block_on(async { tokio::time::timeout(TIMEOUT, attempt).await? })
}

/// A client's settings that trust these PEM certificates alone.
pub(crate) fn trusting(certificates: &str) -> Result<Arc<ClientConfig>, Box<dyn Error>> {
    let mut roots = RootCertStore::empty();
    for certificate in CertificateDer::pem_slice_iter(certificates.as_bytes()) {
        roots.add(certificate?)?;
    }
    #[expect(deprecated, reason = "the same provider as the servers under test")]
    let config = ClientConfig::builder().with_root_certificates(roots).with_no_client_auth();
    Ok(Arc::new(config))
}

async fn exchange(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    request: Request<Full<Bytes>>,
) -> Result<Reply, Box<dyn Error>> {
    let (mut sender, connection) =
        hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
    tokio::spawn(connection);
    let (head, body) = sender.send_request(request).await?.into_parts();
    Ok(Reply::new(&head, &body.collect().await?.to_bytes()))
}
