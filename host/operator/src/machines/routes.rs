//! The HTTP routes, which are compatible with aks-flex-controller.

use std::{sync::Arc, time::Duration};

use axum::{
    Router,
    body::{Body, Bytes},
    extract::{Request, State},
    http::{Method, StatusCode, header},
    response::{IntoResponse, Response},
};
use futures::StreamExt;
use prometheus_client::metrics::counter::Counter;
use serde_json::json;

use super::{reports::ReportQueue, shard::Lookup, status::Report, store::Store};
use crate::shared::{
    metrics::{Family, Metrics},
    overload::Throttle,
};

/// The largest status report. A real one is a few hundred bytes.
const MAX_BODY_BYTES: usize = 64 << 10;
/// A larger body is still drained, since a proxy that cannot finish sending may drop the response.
const MAX_DISCARDED_BYTES: usize = 4 << 20;
const BODY_TIMEOUT: Duration = Duration::from_secs(10);
/// The shortest interval between warnings about a failing store, which any caller can trigger.
const WARNING_INTERVAL: Duration = Duration::from_secs(10);

struct Endpoint {
    store: Arc<Store>,
    queue: Arc<ReportQueue>,
    requests: Family<Counter, 1>,
    lookups: Family<Counter, 1>,
    warnings: Throttle,
}

pub(super) fn routes(store: Arc<Store>, queue: Arc<ReportQueue>, metrics: &Metrics) -> Router {
    // No label's value may come from a request.
    let counter = |name, help, label| metrics.family(name, help, [label], Counter::default);
    let requests = counter("machine_requests", "Requests to the Machine endpoint", "code");
    let lookups = counter("machine_lookups", "Lookups of a Machine", "source");
    let endpoint = Endpoint { store, queue, requests, lookups, warnings: Throttle::new() };
    Router::new().fallback(handle).with_state(Arc::new(endpoint))
}

#[derive(Debug, PartialEq, Eq)]
enum Route<'a> {
    Health,
    Machine(&'a str),
    Status(&'a str),
    BadName,
    Unknown,
}

fn route(path: &str) -> Route<'_> {
    let is_name = |name: &str| !matches!(name, "" | "." | "..");
    match path.trim_end_matches('/').split('/').collect::<Vec<_>>()[..] {
        ["", "healthz" | "readyz"] => Route::Health,
        ["", "machines", name] if is_name(name) => Route::Machine(name),
        ["", "machines", name, "status"] if is_name(name) => Route::Status(name),
        ["", "machines", ..] => Route::BadName,
        _ => Route::Unknown,
    }
}

fn percent_decoded(path: &str) -> String {
    percent_encoding::percent_decode_str(path).decode_utf8_lossy().into_owned()
}

async fn handle(State(endpoint): State<Arc<Endpoint>>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let body = tokio::time::timeout(BODY_TIMEOUT, read_body(body)).await.ok().flatten();
    let response = match (route(&percent_decoded(head.uri.path())), head.method) {
        (Route::Health, _) => return "ok\n".into_response(),
        (Route::Machine(name), Method::GET | Method::HEAD | Method::PUT | Method::POST) => {
            endpoint.machine(name).await
        }
        (Route::Status(name), Method::PATCH) => endpoint.report(name, body).await,
        (Route::Machine(_), _) => not_allowed("GET, HEAD, POST, PUT"),
        (Route::Status(_), _) => not_allowed("PATCH"),
        (Route::BadName, _) => {
            let message = "expected `/machines/NAME` or `/machines/NAME/status`";
            error(StatusCode::BAD_REQUEST, "InvalidMachineName", message)
        }
        // Agents treat a 404 that is not a Status as a deleted Machine, even for a mistyped path.
        (Route::Unknown, _) => {
            let status = json!({
                "apiVersion": "v1", "kind": "Status", "status": "Failure", "code": 404,
                "reason": "NotFound", "message": "the Machine endpoint has no such path",
            });
            json_response(StatusCode::NOT_FOUND, format!("{status}\n").into())
        }
    };
    endpoint.requests.with([response.status().as_str()]).inc();
    response
}

/// Returns `None` if the body is too large or incomplete.
async fn read_body(body: Body) -> Option<Vec<u8>> {
    let (mut chunks, mut kept, mut size) = (body.into_data_stream(), Vec::new(), 0);
    while let Some(chunk) = chunks.next().await.filter(|_| size <= MAX_DISCARDED_BYTES) {
        let chunk = chunk.ok()?;
        size += chunk.len();
        if size <= MAX_BODY_BYTES {
            kept.extend_from_slice(&chunk);
        }
    }
    (size <= MAX_BODY_BYTES).then_some(kept)
}

impl Endpoint {
    async fn find(&self, name: &str) -> Lookup {
        if let Some(found) = self.store.watched(name) {
            self.lookups.with(["watch"]).inc();
            return found;
        }
        self.lookups.with(["live"]).inc();
        self.store.lookup_in(&*self.store.snapshot().await, name)
    }

    async fn machine(&self, name: &str) -> Response {
        match self.find(name).await {
            Lookup::Found(document) => return json_response(StatusCode::OK, document),
            Lookup::Absent => {
                let message = format!("there is no Machine `{name}`");
                return error(StatusCode::NOT_FOUND, "NotFound", &message);
            }
            Lookup::Malformed => {}
            Lookup::Unknown(error) => {
                if self.warnings.should_log_every(WARNING_INTERVAL).is_some() {
                    tracing::warn!(error, "cannot tell whether a Machine exists");
                }
            }
        }
        let message = "cannot read the Machine; the endpoint's log says why";
        error(StatusCode::SERVICE_UNAVAILABLE, "MachineStoreUnavailable", message)
    }

    /// Never fails, since an agent whose report is refused applies no new goal.
    async fn report(&self, name: &str, body: Option<Vec<u8>>) -> Response {
        let is_known = async || {
            self.store.has_seen(name)
                || matches!(self.find(name).await, Lookup::Found(_) | Lookup::Malformed)
        };
        match body.map(|body| Report::parse(&body)) {
            None => self.queue.count("too-large"),
            Some(None) => self.queue.count("malformed"),
            Some(Some(report)) if is_known().await => self.queue.put(name, report),
            Some(Some(_)) => self.queue.count("unknown-machine"),
        }
        StatusCode::NO_CONTENT.into_response()
    }
}

fn not_allowed(allowed: &'static str) -> Response {
    let message = format!("this path takes only {allowed}");
    let refusal = error(StatusCode::METHOD_NOT_ALLOWED, "MethodNotAllowed", &message);
    ([(header::ALLOW, allowed)], refusal).into_response()
}

fn error(status: StatusCode, code: &str, message: &str) -> Response {
    let body = json!({"error": {"code": code, "message": message}});
    json_response(status, format!("{body}\n").into())
}

fn json_response(status: StatusCode, body: Bytes) -> Response {
    (status, [(header::CONTENT_TYPE, "application/json")], body).into_response()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_decoded_once_and_then_routed() {
        assert_eq!(percent_decoded("/n%2d1%252F%zz%é%"), "/n-1%2F%zz%é%");
        assert_eq!(route("/machines/status"), Route::Machine("status"));
        assert_eq!(route("/machines/n1/status/"), Route::Status("n1"));
        for path in ["/machines", "/machines//n1", "/machines/..", "/machines/n1/status/x"] {
            assert_eq!(route(path), Route::BadName, "{path}");
        }
        assert_eq!(route("/machinesn1"), Route::Unknown);
    }
}
