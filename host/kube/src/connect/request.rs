//! Sends one request, and retries it where client-go would.

use std::{error::Error as _, sync::Arc, time::Duration};

use http_body_util::{BodyExt, Full, combinators::BoxBody};
use hyper::{
    Method, Request, Response, StatusCode, Uri,
    body::{Body as _, Bytes},
    header::{AUTHORIZATION, HOST, HeaderValue, PROXY_AUTHORIZATION, RETRY_AFTER},
};
use serde_json::{Map, Value};
use tower::BoxError;

use super::{
    credentials::TokenFile,
    pool::{Connection, Payload, Pool},
};

/// The most retries after a lost connection.
const MAX_RESENDS: usize = 5;
/// The most retries after an answer with `Retry-After`.
const MAX_RETRIES: usize = 10;
/// A longer `Retry-After` is not honoured, and the answer is returned.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(32);
/// A list response above this size must have items, so it is not checked.
const MAX_EMPTY_LIST: usize = 16 << 10;

type Reply = Response<BoxBody<Bytes, hyper::Error>>;

pub(super) struct Sender {
    pub(super) pool: Pool,
    pub(super) token_file: Option<TokenFile>,
    /// Whether to honour `Retry-After`.
    pub(super) retries: bool,
}

impl Sender {
    pub(super) async fn send(
        self: Arc<Self>,
        request: Request<kube::client::Body>,
    ) -> Result<Reply, BoxError> {
        let (mut head, body) = request.into_parts();
        if let Some(file) = &self.token_file {
            head.headers.insert(AUTHORIZATION, file.header());
        }
        // kube labels each request with the name of the method that made it.
        let label = head.extensions.get::<&'static str>().copied();
        let request = Request::from_parts(head, Full::new(body.collect_bytes().await?));

        let mut reply = self.deliver(&request).await?;
        for _ in 0..MAX_RETRIES {
            let Some(pause) = retry_after(&reply).filter(|_| self.retries) else { break };
            drop(reply);
            tokio::time::sleep(pause).await;
            reply = self.deliver(&request).await?;
        }
        let is_list = matches!(label, Some("list" | "list_metadata" | "delete_collection"));
        if !is_list || !reply.status().is_success() {
            return Ok(reply);
        }
        let (head, body) = reply.into_parts();
        let list = with_items(body.collect().await?.to_bytes());
        Ok(Response::from_parts(head, Full::new(list).map_err(|never| match never {}).boxed()))
    }

    /// A request is repeated if the server cannot have acted on it, or if it only reads.
    async fn deliver(&self, request: &Request<Payload>) -> Result<Reply, BoxError> {
        let mut resends = 0;
        loop {
            // Flatten the error: callers show only the root cause, and anyhow's box would hide it.
            let connection =
                self.pool.connection().await.map_err(|error| error.root_cause().to_string())?;
            let mut failure = match connection {
                Connection::Http1(mut sender) => {
                    let sent = sender.try_send_request(self.for_http1(request.clone())?).await;
                    self.pool.release(sender);
                    match sent {
                        Ok(reply) => return Ok(reply.map(BodyExt::boxed)),
                        Err(failure) => failure,
                    }
                }
                Connection::Http2(mut sender, slot) => {
                    match sender.try_send_request(request.clone()).await {
                        Ok(reply) => {
                            let hold = move |frame| {
                                let _held = &slot;
                                frame
                            };
                            return Ok(reply.map(|body| body.map_frame(hold).boxed()));
                        }
                        Err(failure) => failure,
                    }
                }
            };
            let is_safe = request.method() == Method::GET
                || failure.take_message().is_some()
                // The request was cancelled before its body was sent.
                || (failure.error().is_canceled() && !request.body().is_end_stream())
                || was_refused(failure.error());
            if !is_safe || resends == MAX_RESENDS {
                return Err(failure.into_error().into());
            }
            resends += 1;
        }
    }

    /// HTTP/1.1 has the host in a header, and the whole URL only for a proxy.
    fn for_http1(&self, mut request: Request<Payload>) -> Result<Request<Payload>, BoxError> {
        let (dialer, url) = (&self.pool.dialer, request.uri().clone());
        let host = HeaderValue::from_str(url.authority().map_or("", |it| it.as_str()))?;
        request.headers_mut().insert(HOST, host);
        if !dialer.is_forwarded() {
            *request.uri_mut() = url.path_and_query().cloned().map(Uri::from).unwrap_or_default();
        } else if let Some(header) = dialer.proxy_authorization() {
            request.headers_mut().insert(PROXY_AUTHORIZATION, header);
        }
        Ok(request)
    }
}

/// Whether an HTTP/2 server refused the request without processing it. API servers do that when
/// they shut down, and to rebalance their clients (`--goaway-chance`).
fn was_refused(error: &hyper::Error) -> bool {
    let cause = error.source().and_then(|cause| cause.downcast_ref::<h2::Error>());
    cause.filter(|cause| cause.is_remote()).is_some_and(|cause| match cause.reason() {
        Some(h2::Reason::NO_ERROR) => cause.is_go_away(),
        reason => reason == Some(h2::Reason::REFUSED_STREAM),
    })
}

/// A 503 without `Retry-After` is final: an aggregated API that is down stays down for a while.
fn retry_after(reply: &Reply) -> Option<Duration> {
    let status = reply.status();
    let is_busy = status == StatusCode::TOO_MANY_REQUESTS || status.is_server_error();
    let seconds = reply.headers().get(RETRY_AFTER)?.to_str().ok()?.parse().ok()?;
    Some(Duration::from_secs(seconds)).filter(|pause| is_busy && *pause <= MAX_RETRY_AFTER)
}

/// Adds `items` to an empty list. Some servers leave it out, and kube requires it.
fn with_items(body: Bytes) -> Bytes {
    let is_list = |kind: &Value| kind.as_str().is_some_and(|kind| kind.ends_with("List"));
    if body.len() <= MAX_EMPTY_LIST
        && let Ok(mut list) = serde_json::from_slice::<Map<String, Value>>(&body)
        && !list.contains_key("items")
        && list.get("kind").is_none_or(is_list)
    {
        list.insert("items".into(), Value::Array(Vec::new()));
        return Value::Object(list).to_string().into();
    }
    body
}
