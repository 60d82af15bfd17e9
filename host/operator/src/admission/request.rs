//! Runs modules on one request with the engine's dispatcher, and adds deadlines, metrics and logs.

use std::{sync::Arc, time::Duration};

use axum::http::StatusCode;
use futures::future::join_all;
use plimsoll_contract::admission::{Action, Answer, FailurePolicy, Options, Phase, Route};
use plimsoll_engine::admission::dispatch::{self, Call, ModuleResult, Webhook};
use plimsoll_runtime::{Admission, Mode};
use tokio::time::Instant;

use super::{
    call::{self, CallError, ModuleCall},
    response::AdmissionResponse,
    review::{Rejection, Review},
};
use crate::shared::{
    metrics::Metrics,
    registry::{Hook, Version, mode_name, phase_name},
};

/// Time for the response to reach the API server before it gives up.
const RESPONSE_MARGIN: Duration = Duration::from_millis(500);
/// How many policies a fault's message names.
const MAX_NAMED: usize = 5;

/// One request that has arrived at the webhook.
pub(super) struct AdmissionCall<'a> {
    pub(super) phase: Phase,
    pub(super) review: &'a Arc<Review>,
    pub(super) arrived: Instant,
    pub(super) metrics: &'a Metrics,
}

/// A module whose calls go through its queue.
struct QueuedWebhook<'a> {
    incoming: &'a AdmissionCall<'a>,
    version: &'a Arc<Version>,
    routes: Vec<&'a Route>,
}

/// The request as it arrived, or as mutations have changed it.
struct RequestJson(Arc<dyn AsRef<str> + Send + Sync>);

impl From<String> for RequestJson {
    fn from(json: String) -> Self {
        Self(Arc::new(json))
    }
}

impl QueuedWebhook<'_> {
    fn admission(&self, call: &Call, RequestJson(json): &RequestJson) -> Admission {
        let options = Options { policies: Some(call.policies.clone()), ..Options::default() };
        Admission::new(self.version.loaded.clone(), json.clone(), call.phase, options)
    }
}

impl Webhook for QueuedWebhook<'_> {
    type Request = RequestJson;
    type Error = CallError;
    const HAS_DEADLINE: bool = true;

    fn name(&self) -> &str {
        &self.version.name
    }

    fn routes(&self, _: Phase) -> Vec<&Route> {
        self.routes.clone()
    }

    async fn call(&self, call: &Call, json: &RequestJson) -> Result<Answer, CallError> {
        let (version, AdmissionCall { arrived, metrics, .. }) = (self.version, self.incoming);
        let timeout = version.hooks.first().map_or(RESPONSE_MARGIN, Hook::timeout);
        let deadline = *arrived + timeout - RESPONSE_MARGIN;
        let admission = self.admission(call, json);
        let (policy, size) = (call.failure_policy, (*json.0).as_ref().len());
        let call = ModuleCall { version, policy, deadline, size, metrics, reservation: None };
        let outcome = tokio::time::timeout_at(deadline, call.run(admission)).await;
        outcome.unwrap_or(Err(CallError::Timeout(timeout.as_secs())))
    }

    fn call_briefly(&self, call: &Call, json: &RequestJson) -> Option<Answer> {
        let attempt = || call::run_briefly(self.version, self.admission(call, json));
        self.version.queue.try_together(attempt)
    }

    fn is_module_fault(error: &CallError) -> bool {
        matches!(error, CallError::Fault(_))
    }
}

impl AdmissionCall<'_> {
    /// Runs the webhook called `id` of each of `modules`. If a module has none, as in `serve`
    /// or when the request was sent for another version, it runs every route that matches.
    pub(super) async fn run(
        &self,
        modules: &[(Arc<Version>, Mode)],
        id: Option<&str>,
    ) -> Result<AdmissionResponse, Rejection> {
        let (mut webhooks, mut results) = (Vec::new(), Vec::new());
        for (version, mode) in modules {
            let is_named = |it: &&Hook| it.route.phase == self.phase && Some(it.id.as_str()) == id;
            let routes = match version.hooks.iter().find(is_named) {
                Some(hook) => hook.routes(&self.review.info),
                None => self.review.info.routes(version.loaded.description().routes(), self.phase),
            };
            webhooks.push(QueuedWebhook { incoming: self, version, routes });
            results.push(ModuleResult::new(*mode));
        }
        let (request, mut response) =
            (RequestJson(self.review.clone()), AdmissionResponse::default());
        if self.phase == Phase::Validate {
            let each = webhooks.iter().zip(&mut results);
            join_all(each.map(|(it, result)| dispatch::validate(it, &request, result))).await;
        } else {
            let patch =
                dispatch::mutate_request(&webhooks, &request, self.review.request(), &mut results);
            response.patch =
                patch.await.map_err(|it| (StatusCode::BAD_REQUEST, format!("{it}\n")))?;
        }
        for ((version, _), result) in modules.iter().zip(results) {
            response.merge(self.finish(&version.name, Some(version), result));
        }
        Ok(response)
    }

    /// The response for a module that has no version to run.
    pub(super) fn not_loaded(
        &self,
        module: &str,
        mode: Mode,
        failure_policy: FailurePolicy,
        cause: String,
    ) -> AdmissionResponse {
        let mut result = ModuleResult::new(mode);
        let call = Call { phase: self.phase, failure_policy, policies: Vec::new() };
        result.faults.push((call, CallError::NotLoaded(cause)));
        self.finish(module, None, result)
    }

    /// Counts and logs a module's result, and turns it into its part of the response.
    fn finish(
        &self,
        module: &str,
        version: Option<&Version>,
        result: ModuleResult<CallError>,
    ) -> AdmissionResponse {
        let (mode, mut response) = (result.mode, AdmissionResponse::default());
        let outcome = match result.is_allowed() {
            _ if !result.faults.is_empty() => "fault",
            true => "allow",
            false => "deny",
        };
        for (_, answer) in result.answers {
            version.inspect(|version| self.log_answer(version, mode, &answer));
            response.add_answer(answer);
        }
        for (call, error) in &result.faults {
            let message = self.log_fault(module, version, mode, call, error);
            response.add_fault(call.failure_policy, message);
        }
        let labels = [phase_name(self.phase), mode_name(mode), outcome];
        self.metrics.count_request(module, labels, self.arrived.elapsed());
        if mode == Mode::Monitor { response.monitored() } else { response }
    }

    /// Counts and logs that `call` has no answer, and returns the message for the user.
    fn log_fault(
        &self,
        module: &str,
        version: Option<&Version>,
        mode: Mode,
        call: &Call,
        failure: &CallError,
    ) -> String {
        let (info, reason) = (&self.review.info, failure.label());
        self.metrics.count_fault(module, reason);
        let error = format!("module `{module}` {failure}{}", policy_list(&call.policies));
        if call.failure_policy == FailurePolicy::Ignore && mode == Mode::Enforce {
            self.metrics.count_unchecked(module, reason);
            // Log every such request, so that users can find what was admitted unchecked.
            tracing::warn!(
                module,
                uid = info.uid,
                reason,
                error,
                operation = info.operation,
                resource = info.resource.resource,
                namespace = info.namespace,
                name = info.name,
                admitted_unchecked = true,
                "fault"
            );
        } else if !matches!(failure, CallError::Overloaded) {
            tracing::warn!(module, uid = info.uid, reason, error, "fault");
        } else if let Some(count) = version.and_then(|it| it.queue.shed_lines.should_log()) {
            tracing::warn!(module, reason, error, count, "fault");
        }
        error
    }

    /// Counts violations and logs denials. Messages are not logged, since they can quote a Secret.
    fn log_answer(&self, version: &Version, mode: Mode, answer: &Answer) {
        let mut policies = Vec::new();
        for violation in &answer.violations {
            let policy = version.policy_label(&violation.policy);
            self.metrics.count_violation(&version.name, policy, violation.action.as_str());
            if violation.action == Action::Deny && !policies.contains(&policy) {
                policies.push(policy);
            }
        }
        if !policies.is_empty() {
            let info = &self.review.info;
            tracing::info!(
                module = version.name,
                policies = policies.join(","),
                uid = info.uid,
                operation = info.operation,
                resource = info.resource.resource,
                namespace = info.namespace,
                name = info.name,
                user = info.user_info.as_ref().and_then(|user| user.username.as_deref()),
                dry_run = info.dry_run,
                "{}",
                if mode == Mode::Monitor { "would deny" } else { "denied" }
            );
        }
    }
}

fn policy_list(policies: &[String]) -> String {
    let names: Vec<_> = policies.iter().take(MAX_NAMED).map(|name| format!("`{name}`")).collect();
    match (names.join(", "), policies.len()) {
        (_, 0) => String::new(),
        (name, 1) => format!(", for policy {name}"),
        (names, ..=MAX_NAMED) => format!(", for policies {names}"),
        (names, count) => format!(", for policies {names} and {} more", count - MAX_NAMED),
    }
}
