//! Checks a component's values when a Site is admitted.
//!
//! The controller checks the values again, so this webhook only gives early feedback. It fails
//! open, and never refuses an update for values that the update does not change.

use std::time::Duration;

use axum::{
    Router,
    body::Body,
    extract::State,
    http::{StatusCode, header::CONTENT_TYPE},
    response::{IntoResponse, Response},
    routing::post,
};
use k8s_openapi::api::admissionregistration::v1::ValidatingWebhookConfiguration;
use kube::{
    Api,
    api::{ApiResource, DeleteParams, DynamicObject},
};
use plimsoll_engine::{
    json::is_terminating,
    site::{PlanError, Site},
};
use plimsoll_kube::api::{self, Backoff};
use plimsoll_runtime::{Kind, RenderError, Scope, suggest};
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use super::state::{DEBOUNCE, Module, SharedState};
use crate::shared::{
    context::Context,
    crd::covers,
    registry::{ModuleEntries, Registry},
};

const NAME: &str = "sites.plimsoll.dev";
const PATH: &str = "/sites";
/// Room for a Site and its old version, each at etcd's size limit.
const MAX_BYTES: usize = 4 << 20;
const TIMEOUT: Duration = Duration::from_secs(5);
static REVIEW_PERMITS: Semaphore = Semaphore::const_new(32);

pub(super) fn routes(registry: Registry) -> Router {
    Router::new().route(PATH, post(admit)).with_state(registry)
}

async fn admit(State(mut registry): State<Registry>, body: Body) -> Result<Response, StatusCode> {
    let receive =
        async { (REVIEW_PERMITS.acquire().await, axum::body::to_bytes(body, MAX_BYTES).await) };
    let (permit, bytes) =
        tokio::time::timeout(TIMEOUT, receive).await.map_err(|_| StatusCode::REQUEST_TIMEOUT)?;
    let bytes = bytes.map_err(|_| StatusCode::PAYLOAD_TOO_LARGE)?;
    let entries = registry.snapshot().ok_or(StatusCode::SERVICE_UNAVAILABLE)?;
    let answer = move || {
        let _permit = permit;
        let review: Value = serde_json::from_slice(&bytes).ok()?;
        review["request"]["uid"].is_string().then(|| respond(&review["request"], &entries))
    };
    let response =
        tokio::task::spawn_blocking(answer).await.ok().flatten().ok_or(StatusCode::BAD_REQUEST)?;
    let review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response});
    Ok(([(CONTENT_TYPE, "application/json")], review.to_string()).into_response())
}

fn respond(request: &Value, entries: &ModuleEntries) -> Value {
    let (site, old) = (Site::new(&request["object"]), Site::new(&request["oldObject"]));
    let (mut problems, mut warnings) = (Vec::new(), Vec::new());
    let changed =
        site.components().filter(|(name, it)| old.view()["spec"]["components"][name] != **it);
    for (name, entry) in changed.filter(|_| !is_terminating(&request["object"])) {
        let Some(entry) = entries.get(name) else {
            // Only warn: the Module may be part of the same `kubectl apply`.
            if entry["enabled"] == true {
                let advice = suggest::advice(name, entries.keys().map(String::as_str));
                let advice = advice.map(|advice| format!(" ({advice})")).unwrap_or_default();
                warnings.push(format!("there is no Module `{}`{advice}", name.escape_debug()));
            }
            continue;
        };
        // During a rollout, the values must suit the version that this Site runs.
        let versions = entry.site_versions();
        let Some(version) = versions.as_ref().and_then(|it| it.get(site.name())) else { continue };
        let (loaded, scope) = (&version.loaded, version.scope());
        let kind = loaded.module().manifest().kind;
        let Some(values) = site.values(name, scope) else { continue };
        // Another Site may set the values of a singleton for which this one sets none.
        let is_checked = kind == Kind::Render && (scope == Scope::PerSite || !values.is_empty());
        if is_checked && let Err(found) = loaded.values(&values) {
            let error = PlanError::from(RenderError::Values(found));
            problems.push(format!("component `{name}`: {error}"));
        }
    }
    let mut response =
        json!({"uid": request["uid"], "allowed": problems.is_empty(), "warnings": warnings});
    if !problems.is_empty() {
        response["status"] =
            json!({"code": 422, "reason": "Invalid", "message": problems.join("; ")});
    }
    response
}

/// Keeps the webhook registered for as long as there is a component.
pub(super) async fn register(shared: &SharedState, context: &Context) {
    let resource = ApiResource::erase::<ValidatingWebhookConfiguration>(&());
    let api = Api::<DynamicObject>::all_with(context.client.clone(), &resource);
    let mut empty = DynamicObject::new(NAME, &resource);
    empty.metadata.labels = Some(api::labels());
    let mut mirror = api::mirror_named(api.clone(), NAME);
    let (mut snapshots, mut webhooks) = (shared.snapshot.subscribe(), context.webhooks.clone());
    let mut backoff = Backoff::default();
    loop {
        let snapshot = snapshots.borrow_and_update().clone();
        let live = mirror.borrow_and_update().as_ref().map(|all| all.get(NAME).cloned());
        let mut failed = false;
        if let (Some(live), Some(served), Some(_)) = (live, shared.served.get(), &snapshot.sites) {
            let hook = snapshot.components().next().map(|_| {
                let ApiResource { group, version, plural, .. } = &served.resource;
                json!({
                    "name": format!("values.{NAME}"),
                    "clientConfig": webhooks.client_config(PATH),
                    "rules": [{"apiGroups": [group], "apiVersions": [version], "resources": [plural], "operations": ["CREATE", "UPDATE"]}],
                    "failurePolicy": "Ignore",
                    "sideEffects": "None",
                    "timeoutSeconds": TIMEOUT.as_secs(),
                    "admissionReviewVersions": ["v1"],
                })
            });
            let is_loading = snapshot.modules.values().any(|it| *it == Module::Loading);
            let written = match (live.as_deref(), hook.map(|hook| json!([hook]))) {
                (Some(_), None) if !is_loading => {
                    api::call(api.delete(NAME, &DeleteParams::default())).await.map(drop)
                }
                (_, None) => Ok(()),
                (Some(live), Some(hooks)) if covers(&live.data["webhooks"], &hooks) => Ok(()),
                (Some(live), Some(hooks)) => {
                    let object = live.clone().data(json!({"webhooks": hooks}));
                    api::call(api.replace(NAME, &api::post_params(), &object)).await.map(drop)
                }
                (None, Some(hooks)) => {
                    let object = empty.clone().data(json!({"webhooks": hooks}));
                    api::call(api.create(&api::post_params(), &object)).await.map(drop)
                }
            };
            if let Err(error) = written {
                failed = true;
                if !error.is_conflict() && !error.is_not_found() {
                    tracing::warn!(%error, "cannot register the webhook for Sites");
                }
            }
        }
        tokio::select! {
            () = api::changed(&mut snapshots) => {}
            () = api::changed(&mut mirror) => {}
            () = webhooks.changed() => {}
            () = backoff.wait(), if failed => {}
        }
        tokio::time::sleep(DEBOUNCE).await;
    }
}
