//! What the operator gives each of its controllers.

use std::sync::{Arc, Mutex};

use axum::Router;
use base64::{Engine, engine::general_purpose::STANDARD};
use kube::Client;
use plimsoll_kube::api::locked;
use plimsoll_runtime::Runtime;
use serde_json::Value;

use crate::shared::{
    endpoint::Endpoint, events::Events, leader::Leadership, metrics::Metrics, registry::Registry,
    scores::Scores, server::Lifecycle, sources::Sources, tls::secret::Certificates,
};

/// The state that all controllers share. It is cheap to clone.
#[derive(Clone)]
pub(crate) struct Context {
    pub(crate) client: Client,
    /// The namespace that the operator runs in.
    pub(crate) namespace: String,
    pub(crate) registry: Registry,
    pub(crate) leadership: Leadership,
    pub(crate) metrics: Metrics,
    pub(crate) lifecycle: Lifecycle,
    pub(crate) events: Events,
    pub(crate) webhooks: Webhooks,
    pub(crate) scores: Scores,
    pub(crate) runtime: Runtime,
    pub(crate) sources: Sources,
}

/// The webhook server, to which a controller can add routes.
#[derive(Clone)]
pub(crate) struct Webhooks {
    endpoint: Endpoint,
    namespace: String,
    pub(crate) certificates: Certificates,
    routes: Arc<Mutex<Router>>,
}

impl Webhooks {
    pub(crate) fn new(endpoint: Endpoint, namespace: String, certificates: Certificates) -> Self {
        Self { endpoint, namespace, certificates, routes: Arc::default() }
    }

    /// Adds `routes`. It has an effect only while the controllers are starting.
    pub(crate) fn add(&self, routes: Router) {
        let mut all = locked(&self.routes);
        *all = std::mem::take(&mut *all).merge(routes);
    }

    pub(crate) fn routes(&self) -> Router {
        locked(&self.routes).clone()
    }

    /// A webhook's `clientConfig` for `path`, with the current CA bundle.
    pub(crate) fn client_config(&self, path: &str) -> Value {
        let bundle = STANDARD.encode(self.certificates.bundle());
        self.endpoint.client_config(&self.namespace, path, &bundle)
    }

    /// Waits until [`Self::client_config`] may have changed.
    pub(crate) async fn changed(&mut self) {
        self.certificates.changed().await;
    }
}
