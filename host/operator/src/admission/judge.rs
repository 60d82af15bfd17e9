//! Runs a module's policies over one request.

use std::{sync::Arc, time::Duration};

use plimsoll_contract::admission::{Action, Answer, FailurePolicy, Options, Phase};
use plimsoll_runtime::{Admission, Mode};
use tokio::time::Instant;

use super::{
    call::{Call, Failure},
    review::Review,
    verdict::Verdict,
};
use crate::shared::{
    metrics::Metrics,
    registry::{Hook, Version, mode_name, phase_name},
};

/// Time for the response to reach the API server before it gives up.
const RETURN_TRIP: Duration = Duration::from_millis(500);
/// How many policies a fault names.
const NAMED: usize = 5;

/// A request before one module.
pub(super) struct Case<'a> {
    pub(super) module: &'a str,
    pub(super) mode: Mode,
    pub(super) phase: Phase,
    pub(super) review: &'a Arc<Review>,
    pub(super) arrived: Instant,
    pub(super) metrics: &'a Metrics,
}

impl Case<'_> {
    /// Runs the route called `id`. If the version has none such, because the request was
    /// sent for another version or to no route at all, it runs every route that matches.
    pub(super) async fn judge(&self, version: &Arc<Version>, id: Option<&str>) -> Verdict {
        let of_phase = || version.hooks.iter().filter(|hook| hook.route.phase == self.phase);
        let hooks: Vec<_> = match of_phase().find(|hook| Some(hook.id.as_str()) == id) {
            Some(hook) => vec![hook],
            None => of_phase().filter(|hook| self.review.matches(&hook.route)).collect(),
        };
        let (mut strict, mut lenient): (Vec<_>, Vec<_>) =
            hooks.iter().partition(|hook| hook.route.failure_policy == FailurePolicy::Fail);
        // Two patches against the same object do not add up, so mutations share one call.
        if self.phase == Phase::Mutate && !strict.is_empty() {
            (strict, lenient) = (hooks, Vec::new());
        }
        let outcomes = tokio::join!(
            self.call(version, FailurePolicy::Fail, &strict),
            self.call(version, FailurePolicy::Ignore, &lenient)
        );
        let calls = [(strict, outcomes.0), (lenient, outcomes.1)];

        let (mut verdict, mut denied, mut faulted) = (Verdict::default(), false, false);
        for (policy, (hooks, outcome)) in
            [FailurePolicy::Fail, FailurePolicy::Ignore].into_iter().zip(calls)
        {
            match outcome {
                None => {}
                Some(Ok(answer)) => {
                    denied |= !answer.allowed;
                    self.note(version, &answer);
                    verdict.add_answer(answer);
                }
                Some(Err(failure)) => {
                    faulted = true;
                    let message = self.report(Some(version), policy, &failure, &hooks);
                    verdict.add_fault(policy, message);
                }
            }
        }
        let outcome = match (faulted, denied) {
            (true, _) => "fault",
            (false, true) => "deny",
            (false, false) => "allow",
        };
        self.close(verdict, outcome)
    }

    /// The verdict when there is no version to run.
    pub(super) fn unloaded(&self, policy: FailurePolicy, cause: &str) -> Verdict {
        let mut verdict = Verdict::default();
        let failure = Failure::NotLoaded(cause.into());
        verdict.add_fault(policy, self.report(None, policy, &failure, &[]));
        self.close(verdict, "fault")
    }

    async fn call(
        &self,
        version: &Arc<Version>,
        policy: FailurePolicy,
        hooks: &[&Hook],
    ) -> Option<Result<Answer, Failure>> {
        let timeout = hooks.first()?.timeout();
        let deadline = self.arrived + timeout - RETURN_TRIP;
        let options =
            Options { policies: Some(policies(hooks).cloned().collect()), ..Options::default() };
        let admission =
            Admission::new(version.loaded.clone(), self.review.clone(), self.phase, options);
        let size = self.review.request().len();
        let call = Call { version, policy, deadline, size, metrics: self.metrics, place: None };
        let outcome = tokio::time::timeout_at(deadline, call.run(admission)).await;
        Some(outcome.unwrap_or(Err(Failure::Timeout(timeout.as_secs()))))
    }

    /// Counts and logs that `hooks` have no answer, and returns the words for the user.
    fn report(
        &self,
        version: Option<&Version>,
        policy: FailurePolicy,
        failure: &Failure,
        hooks: &[&Hook],
    ) -> String {
        let (module, about, reason) = (self.module, &self.review.about, failure.label());
        self.metrics.count_fault(module, reason);
        let error = format!("module `{module}` {failure}{}", naming(hooks));
        if policy == FailurePolicy::Ignore && self.mode == Mode::Enforce {
            self.metrics.count_unchecked(module, reason);
            // Each gets a line, since this is how to find out what got in.
            tracing::warn!(
                module,
                uid = about.uid,
                reason,
                error,
                operation = about.operation,
                resource = about.resource.resource,
                namespace = about.namespace,
                name = about.name,
                admitted_unchecked = true,
                "fault"
            );
        } else if !matches!(failure, Failure::Overloaded) {
            tracing::warn!(module, uid = about.uid, reason, error, "fault");
        } else if let Some(count) = version.and_then(|it| it.queue.shed_lines.due()) {
            tracing::warn!(module, reason, error, count, "fault");
        }
        error
    }

    /// Logs no message of a policy, since one can be made of a Secret's data.
    fn note(&self, version: &Version, answer: &Answer) {
        let mut policies = Vec::new();
        for violation in &answer.violations {
            let declared =
                version.hooks.iter().any(|hook| hook.route.policies.contains(&violation.policy));
            let policy = if declared { violation.policy.as_str() } else { "other" };
            self.metrics.count_violation(self.module, policy, violation.action.as_str());
            if violation.action == Action::Deny && !policies.contains(&policy) {
                policies.push(policy);
            }
        }
        if !policies.is_empty() {
            let about = &self.review.about;
            tracing::info!(
                module = self.module,
                policies = policies.join(","),
                uid = about.uid,
                operation = about.operation,
                resource = about.resource.resource,
                namespace = about.namespace,
                name = about.name,
                user = about.user_info.as_ref().and_then(|user| user.username.as_deref()),
                dry_run = about.dry_run,
                "{}",
                if self.mode == Mode::Monitor { "would deny" } else { "denied" }
            );
        }
    }

    fn close(&self, verdict: Verdict, outcome: &'static str) -> Verdict {
        let labels = [phase_name(self.phase), mode_name(self.mode), outcome];
        self.metrics.count_request(self.module, labels, self.arrived.elapsed());
        if self.mode == Mode::Monitor { verdict.monitored() } else { verdict }
    }
}

fn policies<'a>(hooks: &[&'a Hook]) -> impl Iterator<Item = &'a String> {
    hooks.iter().flat_map(|hook| &hook.route.policies)
}

fn naming(hooks: &[&Hook]) -> String {
    let names: Vec<_> = policies(hooks).take(NAMED).map(|name| format!("`{name}`")).collect();
    match (names.join(", "), policies(hooks).count()) {
        (_, 0) => String::new(),
        (name, 1) => format!(", for policy {name}"),
        (names, ..=NAMED) => format!(", for policies {names}"),
        (names, count) => format!(", for policies {names} and {} more", count - NAMED),
    }
}
