//! Checks a component's values when a Site is admitted.
//!
//! It is a courtesy, since the controller checks them again. So it fails open, and
//! never refuses an update for values that the update leaves as they were.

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
use plimsoll_kube::api::{self, ApiError, Backoff};
use plimsoll_runtime::{Kind, Scope, suggest};
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use super::state::{DEBOUNCE, Module, SharedState};
use crate::shared::{
    context::Context,
    crd::covers,
    registry::{Registry, Slots},
};

const NAME: &str = "sites.plimsoll.dev";
const PATH: &str = "/sites";
/// A Site and its old version, at the most that etcd takes.
const MAX_BYTES: usize = 4 << 20;
const TIMEOUT: Duration = Duration::from_secs(5);
static REVIEWS: Semaphore = Semaphore::const_new(32);

pub(super) fn routes(registry: Registry) -> Router {
    Router::new().route(PATH, post(admit)).with_state(registry)
}

async fn admit(State(mut registry): State<Registry>, body: Body) -> Result<Response, StatusCode> {
    let arriving = async { (REVIEWS.acquire().await, axum::body::to_bytes(body, MAX_BYTES).await) };
    let (permit, bytes) =
        tokio::time::timeout(TIMEOUT, arriving).await.map_err(|_| StatusCode::REQUEST_TIMEOUT)?;
    let bytes = bytes.map_err(|_| StatusCode::PAYLOAD_TOO_LARGE)?;
    let slots = registry.snapshot().ok_or(StatusCode::SERVICE_UNAVAILABLE)?;
    let answer = move || {
        let _permit = permit;
        let review: Value = serde_json::from_slice(&bytes).ok()?;
        review["request"]["uid"].is_string().then(|| respond(&review["request"], &slots))
    };
    let response =
        tokio::task::spawn_blocking(answer).await.ok().flatten().ok_or(StatusCode::BAD_REQUEST)?;
    let review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response});
    Ok(([(CONTENT_TYPE, "application/json")], review.to_string()).into_response())
}

fn respond(request: &Value, slots: &Slots) -> Value {
    let (site, old) = (Site::new(&request["object"]), Site::new(&request["oldObject"]));
    let (mut problems, mut warnings) = (Vec::new(), Vec::new());
    let is_new =
        |(name, entry): &(&String, &Value)| old.view()["spec"]["components"][name] != **entry;
    for (name, entry) in
        site.components().filter(is_new).filter(|_| !is_terminating(&request["object"]))
    {
        let Some(slot) = slots.get(name) else {
            // It may well be on its way, in the same `kubectl apply`.
            if entry["enabled"] == true {
                let advice = suggest::advice(name, slots.keys().map(String::as_str));
                let advice = advice.map(|advice| format!(" ({advice})")).unwrap_or_default();
                warnings.push(format!("there is no Module `{}`{advice}", name.escape_debug()));
            }
            continue;
        };
        let Some(loaded) = slot.active.as_ref().map(|version| &version.loaded) else { continue };
        let manifest = loaded.module().manifest();
        // Another Site may give a singleton what this one leaves out.
        let values = site
            .values(name, manifest.scope)
            .filter(|it| manifest.scope == Scope::PerSite || !it.is_empty());
        if let Some(Err(found)) =
            values.filter(|_| manifest.kind == Kind::Render).map(|it| loaded.values(&it))
        {
            let refusal = PlanError::from(plimsoll_runtime::RenderError::Values(found));
            problems.push(format!("component `{name}`: {refusal}"));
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
    let api = Api::all_with(
        context.client.clone(),
        &ApiResource::erase::<ValidatingWebhookConfiguration>(&()),
    );
    let mut mirror = api::mirror_named(api.clone(), NAME);
    let (mut snapshots, mut webhooks) = (shared.snapshot.clone(), context.webhooks.clone());
    let mut backoff = Backoff::default();
    loop {
        let snapshot = snapshots.borrow_and_update().clone();
        let live = mirror.borrow_and_update().as_ref().map(|all| all.get(NAME).cloned());
        let served = shared.served.borrow().clone();
        let mut failed = false;
        if let (Some(live), Some(served), Some(_)) = (live, served, &snapshot.sites) {
            let is = |wanted: fn(&Module) -> bool| snapshot.modules.values().any(wanted);
            let hook = is(|it| matches!(it, Module::Active { .. })).then(|| {
                let ApiResource { group, version, plural, .. } = served.resource;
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
            let is_undecided = hook.is_none() && is(|it| *it == Module::Loading);
            if !is_undecided && let Err(error) = sync(&api, live.as_deref(), hook).await {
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

async fn sync(
    api: &Api<DynamicObject>,
    live: Option<&DynamicObject>,
    hook: Option<Value>,
) -> Result<(), ApiError> {
    let hooks = json!([hook]);
    match (live, hook) {
        (None, None) => Ok(()),
        (Some(_), None) => api::call(api.delete(NAME, &DeleteParams::default())).await.map(drop),
        (Some(live), Some(_)) if covers(&live.data["webhooks"], &hooks) => Ok(()),
        (Some(live), Some(_)) => {
            let object = live.clone().data(json!({"webhooks": hooks}));
            api::call(api.replace(NAME, &api::post_params(), &object)).await.map(drop)
        }
        (None, Some(_)) => {
            let resource = ApiResource::erase::<ValidatingWebhookConfiguration>(&());
            let mut object = DynamicObject::new(NAME, &resource).data(json!({"webhooks": hooks}));
            object.metadata.labels = Some(api::labels());
            api::call(api.create(&api::post_params(), &object)).await.map(drop)
        }
    }
}
