//! The client that a node uses to reach the endpoint through the API server's service proxy.

use std::time::Duration;

use axum::http::{Method, Request, header};
use plimsoll_kube::api::{ApiError, Backoff};
use serde_json::{Value, json};
use tokio::time::Instant;

use super::Machine;
use crate::shared::token::{NODE_NAME_RULE, is_node_name};

pub use crate::shared::compat::MACHINE_ENDPOINT as DEFAULT_ENDPOINT;

/// An entry is at most 1 MiB, and escaping can lengthen it.
const MAX_ANSWER_BYTES: usize = 8 << 20;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_QUOTED_CHARS: usize = 300;

/// A response's status code and body.
type Response = (u16, Vec<u8>);

/// Why there is no usable Machine.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The endpoint reports that the Machine does not exist. No other error means it was deleted.
    #[error("there is no Machine `{0}`")]
    Absent(String),
    /// The Machine is for another Kubernetes version than the node.
    #[error("Machine `{name}` has {}, not `{wanted}`", match .found {
        Some(found) => format!("Kubernetes version `{found}`"),
        None => "no Kubernetes version".into(),
    })]
    OtherVersion {
        /// The Machine's name.
        name: String,
        /// The Machine's version.
        found: Option<String>,
        /// The node's version.
        wanted: String,
    },
    /// The request cannot be made.
    #[error("{0}")]
    Invalid(String),
    /// The API server does not know the credentials.
    #[error("the API server does not accept the credentials")]
    Unauthorized,
    /// The credentials may not use the proxy.
    #[error("the API server refuses the request: {0}")]
    Forbidden(String),
    /// A server in front of the endpoint answered, such as the proxy for a missing Service.
    #[error("cannot reach the Machine endpoint: {0}")]
    Unreachable(String),
    /// The endpoint answered, but not with a Machine.
    #[error("the Machine endpoint failed: {0}")]
    Failed(String),
}

/// A connection to the endpoint.
pub struct Machines {
    client: kube::Client,
    endpoint: String,
}

impl Machines {
    /// `endpoint` is a path on the API server, such as [`DEFAULT_ENDPOINT`].
    pub fn new(client: kube::Client, endpoint: &str) -> Self {
        Self { client, endpoint: endpoint.trim_end_matches('/').into() }
    }

    /// Reads a Machine.
    pub async fn get(&self, name: &str) -> Result<Machine, Error> {
        let (code, body) = self.send(Method::GET, name, String::new()).await?;
        parse_response(name, code, &body)
    }

    /// Returns the Machine if it has the Kubernetes version of `wanted`. Otherwise it first sends
    /// the goal of `wanted`, which the endpoint may ignore.
    pub async fn ensure(&self, name: &str, wanted: &Machine) -> Result<Machine, Error> {
        let Some(version) = wanted.kubernetes_version() else {
            return Err(Error::Invalid("the goal has no Kubernetes version".into()));
        };
        match self.get(name).await {
            Ok(found) if found.kubernetes_version() == Some(version) => return Ok(found),
            Ok(_) | Err(Error::Absent(_)) => {}
            Err(error) => return Err(error),
        }
        let goal = json!({"properties": {"kubernetes": wanted.goal()}}).to_string();
        let found = match self.send(Method::PUT, name, goal).await? {
            (403 | 405, _) => self.get(name).await?,
            (200..300, body) if body.trim_ascii().is_empty() => self.get(name).await?,
            (code, body) => parse_response(name, code, &body)?,
        };
        match found.kubernetes_version() {
            Some(same) if same == version => Ok(found),
            other => Err(Error::OtherVersion {
                name: name.into(),
                found: other.map(String::from),
                wanted: version.into(),
            }),
        }
    }

    async fn send(&self, method: Method, name: &str, body: String) -> Result<Response, Error> {
        if !is_node_name(name) {
            return Err(Error::Invalid(format!("`{name}` is not a node's name: {NODE_NAME_RULE}")));
        }
        let endpoint = &self.endpoint;
        let request = Request::builder()
            .method(method)
            .uri(format!("{endpoint}/machines/{name}"))
            .header(header::ACCEPT, "application/json")
            .header(header::CONTENT_TYPE, "application/json")
            .body(body.into_bytes().into())
            .ok()
            .filter(|request| request.uri().path().starts_with(&format!("{endpoint}/")))
            .ok_or(Error::Invalid(format!("`{endpoint}` is not a path on the API server")))?;
        let exchange = async {
            let (head, body) = self.client.send(request).await?.into_parts();
            let body = axum::body::to_bytes(axum::body::Body::new(body), MAX_ANSWER_BYTES).await;
            let broken = |error| ApiError::new(format!("cannot read the answer: {error}"));
            Ok((head.status.as_u16(), body.map_err(broken)?.into()))
        };
        let outcome = tokio::time::timeout(REQUEST_TIMEOUT, exchange).await;
        let outcome = outcome.unwrap_or_else(|_| Err(ApiError::timeout()));
        outcome.map_err(|error| Error::Unreachable(error.message))
    }
}

/// Repeats `attempt` until it succeeds or `timeout` has passed.
///
/// A denied request is retried too: a new node's token may not be in the API server's cache yet.
pub async fn retry(
    timeout: Duration,
    attempt: impl AsyncFn() -> Result<Machine, Error>,
) -> Result<Machine, Error> {
    let (deadline, mut backoff) = (Instant::now() + timeout, Backoff::default());
    loop {
        match attempt().await {
            Err(error) if !matches!(error, Error::Invalid(_)) && Instant::now() < deadline => {
                tokio::time::sleep_until(deadline.min(Instant::now() + backoff.next_delay())).await;
            }
            outcome => return outcome,
        }
    }
}

fn parse_response(name: &str, code: u16, body: &[u8]) -> Result<Machine, Error> {
    if (200..300).contains(&code) {
        return Machine::parse(body)
            .map_err(|problem| Error::Failed(format!("its answer is no Machine: {problem}")));
    }
    let answer: Value = serde_json::from_slice(body).unwrap_or_default();
    let own = answer["error"]["code"].as_str().filter(|_| answer["kind"] != "Status");
    let message = [&answer["error"], &answer].into_iter().find_map(|part| part["message"].as_str());
    let message = message.unwrap_or("no explanation").chars().take(MAX_QUOTED_CHARS);
    let message = format!("{} ({code})", message.collect::<String>());
    Err(match (code, own) {
        // This is stricter than agents, which take a load balancer's 404 page for a deletion.
        (404, Some("NotFound")) => Error::Absent(name.into()),
        (_, Some(_)) => Error::Failed(message),
        (401, None) => Error::Unauthorized,
        (403, None) => Error::Forbidden(message),
        (_, None) => Error::Unreachable(message),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_endpoints_own_404_means_that_the_machine_is_gone() {
        let error = |code, body: &str| parse_response("n1", code, body.as_bytes()).unwrap_err();
        assert_eq!(error(404, r#"{"error":{"code":"NotFound"}}"#), Error::Absent("n1".into()));
        let proxy = r#"{"kind":"Status","reason":"NotFound","message":"no Service"}"#;
        assert_eq!(error(404, proxy), Error::Unreachable("no Service (404)".into()));
        for page in ["", "<h1>Not Found</h1>", "[]"] {
            assert_eq!(error(404, page), Error::Unreachable("no explanation (404)".into()));
        }
        let failed = r#"{"error":{"code":"NotFound","message":"later"}}"#;
        assert_eq!(error(503, failed), Error::Failed("later (503)".into()));
        let page = Error::Failed("its answer is no Machine: it is not JSON, at 1:1".into());
        assert_eq!(error(200, "<html>"), page);
    }
}
