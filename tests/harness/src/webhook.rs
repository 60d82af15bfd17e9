//! A connection to one of the operator's webhooks, as the API server keeps one.

use std::{
    io::{Read, Write},
    net::{SocketAddr, TcpStream},
};

use base64::{Engine, engine::general_purpose::STANDARD};
use rustls::{ClientConnection, StreamOwned};
use serde_json::Value;

use crate::{
    TIMEOUT,
    http::trusting,
    load::{post, whole_body},
};

/// It blocks and uses no other thread, so that it adds little to the time of a call.
#[derive(Debug)]
pub struct WebhookClient {
    stream: StreamOwned<ClientConnection, TcpStream>,
    path: String,
}

impl WebhookClient {
    /// Connects to `webhook`, an entry of a webhook configuration whose URL is on loopback.
    pub fn connect(webhook: &Value) -> Self {
        let [url, bundle] =
            ["url", "caBundle"].map(|it| webhook["clientConfig"][it].as_str().unwrap());
        let (address, path) = url.trim_start_matches("https://").split_once('/').unwrap();
        let address: SocketAddr = address.parse().unwrap();
        assert!(address.ip().is_loopback());
        let trusted = trusting(&String::from_utf8(STANDARD.decode(bundle).unwrap()).unwrap());
        let tls = ClientConnection::new(trusted.unwrap(), address.ip().into()).unwrap();
        let stream = TcpStream::connect(address).unwrap();
        stream.set_nodelay(true).unwrap();
        stream.set_read_timeout(Some(TIMEOUT)).unwrap();
        Self { stream: StreamOwned::new(tls, stream), path: format!("/{path}") }
    }

    /// Sends an AdmissionReview, and returns the body of the response.
    pub fn call(&mut self, review: &str) -> String {
        self.stream.write_all(post(&self.path, review).as_bytes()).unwrap();
        let (mut response, mut chunk) = (Vec::new(), [0; 4096]);
        loop {
            let size = self.stream.read(&mut chunk).unwrap();
            assert!(size > 0, "the webhook closed the connection");
            response.extend_from_slice(&chunk[..size]);
            if let Some(body) = whole_body(&response) {
                return body.into();
            }
        }
    }
}
