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
    judge::Case,
    review::{Rejection, Review},
    shadow::Shadows,
    verdict::Verdict,
};
use crate::shared::{
    metrics::Metrics,
    overload,
    registry::{Progress, Registry, Slot, Version, WaitBudget, named_phase, phase_name},
};

const PHASES: [Phase; 2] = [Phase::Mutate, Phase::Validate];
/// The API server's default, for a caller that does not say how long it will wait.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

/// `/validate` and `/mutate`, for a fixed set of modules.
pub(crate) fn standalone(versions: Vec<Arc<Version>>, metrics: Metrics) -> Router {
    let state = Arc::new((versions, metrics));
    PHASES.into_iter().fold(Router::new(), |router, phase| {
        let state = state.clone();
        let handle = move |body: Body| async move {
            let (arrived, (versions, metrics)) = (Instant::now(), &*state);
            let review = &Arc::new(Review::read(body).await?);
            let mut cases = Vec::new();
            for version in versions {
                let case = Case {
                    module: &version.name,
                    mode: version.mode,
                    phase,
                    review,
                    arrived,
                    metrics,
                };
                cases.push(async move { case.judge(version, None).await });
            }
            let mut verdict = Verdict::default();
            for part in futures::future::join_all(cases).await {
                verdict.merge(part);
            }
            Ok::<_, Rejection>(verdict.respond(&review.about.uid))
        };
        router.route(&format!("/{}", phase_name(phase)), post(handle))
    })
}

struct Registered {
    registry: Registry,
    modules: Api<DynamicObject>,
    shadows: Shadows,
    metrics: Metrics,
    /// For the requests that wait for a module to load.
    waiting: WaitBudget,
}

/// The paths that the operator registers.
pub(crate) fn registered(
    registry: Registry,
    modules: Api<DynamicObject>,
    shadows: Shadows,
    metrics: Metrics,
) -> Router {
    let state = Registered { registry, modules, shadows, metrics, waiting: WaitBudget::default() };
    Router::new()
        .route("/{phase}/{module}/{id}/{failure}", post(admit))
        .route("/shadow/{phase}/{module}", post(shadow))
        .with_state(Arc::new(state))
}

fn no_path() -> Rejection {
    (StatusCode::NOT_FOUND, "there is no such webhook\n".into())
}

/// Allows at once what only a candidate wants, which then gets it in its own time.
async fn shadow(
    State(state): State<Arc<Registered>>,
    Path((phase, module)): Path<(String, String)>,
    body: Body,
) -> Result<Response, Rejection> {
    let phase = named_phase(&phase).ok_or_else(no_path)?;
    let review = Review::read(body).await?;
    // What the active version is sent too gets to the candidate from there.
    let is_sent = |slot: &Slot| {
        slot.active
            .iter()
            .flat_map(|it| &it.hooks)
            .any(|it| it.route.phase == phase && review.matches(&it.route))
    };
    if state.registry.read(&module, is_sent) == Some(false) {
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
    Ok(Verdict::default().respond(&review.about.uid))
}

async fn admit(
    State(state): State<Arc<Registered>>,
    Path((phase, module, id, failure)): Path<(String, String, String, String)>,
    uri: Uri,
    body: Body,
) -> Result<Response, Rejection> {
    let arrived = Instant::now();
    let phase = named_phase(&phase).ok_or_else(no_path)?;
    let failure_policy = match failure.as_str() {
        "fail" => FailurePolicy::Fail,
        "ignore" => FailurePolicy::Ignore,
        _ => return Err(no_path()),
    };
    let review = &Arc::new(Review::read(body).await?);
    let uid = &review.about.uid;

    if state.registry.read(&module, Slot::is_settled) != Some(true) {
        let deadline = arrived + caller_timeout(&uri).saturating_sub(Duration::from_secs(1));
        if tokio::time::timeout_at(deadline, state.is_deleted(&module, review)).await == Ok(true) {
            return Ok(Verdict::default().respond(uid));
        }
    }
    let found = state.registry.read(&module, |slot| {
        let version = slot.active.clone().ok_or_else(|| match &slot.progress {
            Progress::Failed(problem) => problem.message.clone(),
            _ => "it is still loading".into(),
        });
        (slot.mode(), version)
    });
    let case = |mode: Mode| Case {
        module: &module,
        mode,
        phase,
        review,
        arrived,
        metrics: &state.metrics,
    };
    let verdict = match found {
        Some((mode, Ok(version))) => case(mode).judge(&version, Some(&id)).await,
        Some((mode, Err(cause))) => case(mode).unloaded(failure_policy, &cause),
        // Its mode is unknown too. An error leaves the outcome to the registration, which knows.
        None => {
            overload::refused("unknown-module");
            let message = format!("module `{module}` has not reached this replica yet\n");
            return Err((StatusCode::SERVICE_UNAVAILABLE, message));
        }
    };
    Ok(verdict.respond(uid))
}

impl Registered {
    /// Waits for a module that is not settled here. The registration can be ahead of
    /// this replica or behind it, and only the API server can tell which.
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
            .until(|slots| {
                let slot = slots.get(module);
                deleted = known && slot.is_none();
                known |= slot.is_some();
                deleted || slot.is_some_and(Slot::is_settled)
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
