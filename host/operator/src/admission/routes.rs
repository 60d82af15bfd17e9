//! The webhook's paths.

use std::{sync::Arc, time::Duration};

use axum::{
    Router,
    body::Body,
    extract::{Path, State},
    http::{StatusCode, Uri},
    response::Response,
    routing::post,
};
use kube::{Api, api::DynamicObject};
use plimsoll_contract::admission::{Answer, FailurePolicy, Options, Phase};
use plimsoll_kube::api;
use plimsoll_runtime::{Call, Input, Mode, Output};
use tokio::time::Instant;

use super::{
    request::AdmissionCall,
    response::AdmissionResponse,
    review::{Rejection, Review},
    shadow::Shadows,
};
use crate::shared::{
    metrics::Metrics,
    overload,
    registry::{LoadState, ModuleEntry, Registry, Version, WaitBudget, named_phase, phase_name},
};

const PHASES: [Phase; 2] = [Phase::Mutate, Phase::Validate];
/// The API server's default, for a caller that does not say how long it will wait.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

/// `/validate` and `/mutate`, for a fixed set of modules.
pub(crate) fn standalone(versions: Vec<(Arc<Version>, Mode)>, metrics: Metrics) -> Router {
    let state = Arc::new((versions, metrics));
    PHASES.into_iter().fold(Router::new(), |router, phase| {
        let state = state.clone();
        let handle = move |body: Body| async move {
            let (arrived, (versions, metrics)) = (Instant::now(), &*state);
            let review = &Arc::new(Review::read(body).await?);
            let response =
                AdmissionCall { phase, review, arrived, metrics }.run(versions, None).await?;
            Ok::<_, Rejection>(response.respond(review.uid()))
        };
        router.route(&format!("/{}", phase_name(phase)), post(handle))
    })
}

struct WebhookState {
    registry: Registry,
    modules: Api<DynamicObject>,
    shadows: Shadows,
    metrics: Metrics,
    /// Limits the requests that wait for a module to load.
    waiting: WaitBudget,
}

/// The paths that the operator registers.
pub(crate) fn registered(
    registry: Registry,
    modules: Api<DynamicObject>,
    shadows: Shadows,
    metrics: Metrics,
) -> Router {
    let state =
        WebhookState { registry, modules, shadows, metrics, waiting: WaitBudget::default() };
    Router::new()
        .route("/{phase}/{module}/{id}/{failure}", post(admit))
        .route("/shadow/{phase}/{module}", post(shadow))
        .with_state(Arc::new(state))
}

fn not_found() -> Rejection {
    (StatusCode::NOT_FOUND, "there is no such webhook\n".into())
}

/// Allows a request that only a candidate matches, and queues it for the candidate.
async fn shadow(
    State(state): State<Arc<WebhookState>>,
    Path((phase, module)): Path<(String, String)>,
    body: Body,
) -> Result<Response, Rejection> {
    let phase = named_phase(&phase).ok_or_else(not_found)?;
    let review = Review::read(body).await?;
    // Skip requests that the active version matches: its webhook forwards them.
    let is_forwarded = |entry: &ModuleEntry| {
        entry
            .active
            .iter()
            .flat_map(|it| &it.hooks)
            .any(|it| it.route.phase == phase && review.info.matches(&it.route))
    };
    if state.registry.read(&module, is_forwarded) == Some(false) {
        let input = Input::Admission {
            request: review.request().into(),
            phase,
            options: Options::default(),
        };
        state.shadows.offer(
            &module,
            Call { input, facts: Vec::new(), outcome: Ok(Output::Admission(Answer::allow())) },
        );
    }
    Ok(AdmissionResponse::default().respond(review.uid()))
}

async fn admit(
    State(state): State<Arc<WebhookState>>,
    Path((phase, module, id, failure)): Path<(String, String, String, String)>,
    uri: Uri,
    body: Body,
) -> Result<Response, Rejection> {
    let arrived = Instant::now();
    let phase = named_phase(&phase).ok_or_else(not_found)?;
    let failure_policy = match failure.as_str() {
        "fail" => FailurePolicy::Fail,
        "ignore" => FailurePolicy::Ignore,
        _ => return Err(not_found()),
    };
    let review = &Arc::new(Review::read(body).await?);
    let uid = review.uid();

    if state.registry.read(&module, ModuleEntry::has_loaded_or_failed) != Some(true) {
        let deadline = arrived + caller_timeout(&uri).saturating_sub(Duration::from_secs(1));
        if tokio::time::timeout_at(deadline, state.is_deleted(&module, review)).await == Ok(true) {
            return Ok(AdmissionResponse::default().respond(uid));
        }
    }
    let found = state.registry.read(&module, |entry| {
        let version = entry.active.clone().ok_or_else(|| match &entry.state {
            LoadState::Failed(problem) => problem.message.clone(),
            _ => "it is still loading".into(),
        });
        (entry.mode(), version)
    });
    let call = AdmissionCall { phase, review, arrived, metrics: &state.metrics };
    let response = match found {
        Some((mode, Ok(version))) => call.run(&[(version, mode)], Some(&id)).await?,
        Some((mode, Err(cause))) => call.not_loaded(&module, mode, failure_policy, cause),
        // The mode is unknown too, so fail the call and let the webhook's failure policy decide.
        None => {
            overload::refused("unknown-module");
            let message = format!("module `{module}` has not reached this replica yet\n");
            return Err((StatusCode::SERVICE_UNAVAILABLE, message));
        }
    };
    Ok(response.respond(uid))
}

impl WebhookState {
    /// Waits until `module` has loaded here, or turns out to be deleted. The webhook configuration
    /// can be ahead of this replica or behind it, and only the API server can tell which.
    async fn is_deleted(&self, module: &str, review: &Review) -> bool {
        let Some(_place) = self.waiting.reserve(review.request().len()) else { return false };
        let mut known = self.registry.read(module, |_| ()).is_some();
        if !known
            && let Ok(found) = api::call(api::raw_metadata(&self.modules).get_opt(module)).await
            && found.is_none_or(|found| found.metadata.deletion_timestamp.is_some())
        {
            return true;
        }
        let mut deleted = false;
        self.registry
            .until(|entries| {
                let entry = entries.get(module);
                deleted = known && entry.is_none();
                known |= entry.is_some();
                deleted || entry.is_some_and(ModuleEntry::has_loaded_or_failed)
            })
            .await;
        deleted
    }
}

/// The API server adds `?timeout=10s` to the path.
fn caller_timeout(uri: &Uri) -> Duration {
    let seconds = uri
        .query()
        .and_then(|query| query.strip_prefix("timeout=")?.strip_suffix('s')?.parse().ok());
    seconds.map_or(DEFAULT_TIMEOUT, |seconds: u64| Duration::from_secs(seconds.min(30)))
}
