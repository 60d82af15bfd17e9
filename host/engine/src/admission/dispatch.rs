//! The order in which the API server calls webhooks, and what their answers add up to.
//!
//! ```text
//! mutating routes, one after another ──▶ once more, if needed ──▶ validating routes
//! ```
//!
//! `check`, `test`, `diff`, `serve` and the operator all run this code. It is `async` only so that
//! a server can wait for facts and for its queue inside [`Webhook::call`]; it needs no runtime.

use std::collections::HashSet;

use futures::future::{join, join_all};
use plimsoll_contract::admission::{
    Answer, FailurePolicy, Phase, ReinvocationPolicy, Route, inspect::Inspection,
};
use plimsoll_manifests::{Admission, Change, Cluster, Object, Rejection, Server};
use plimsoll_runtime::{Fault, Mode};
use serde::Serialize;
use serde_json::{Value, json};

/// One module, as the API server sees it while it handles one request.
pub trait Webhook {
    /// The JSON of an AdmissionRequest.
    type Request: From<String>;
    /// Why a call has no answer.
    type Error: From<Fault>;

    /// Whether all calls for a request share one deadline, so that there may be no time to repeat one.
    const HAS_DEADLINE: bool = false;

    /// The module's name, which orders its mutations among those of other modules.
    fn name(&self) -> &str;

    /// The module's routes of `phase` that the request matches.
    fn routes(&self, phase: Phase) -> Vec<&Route>;

    /// Runs the policies of `call` in one sandbox.
    fn call(
        &self,
        call: &Call,
        request: &Self::Request,
    ) -> impl Future<Output = Result<Answer, Self::Error>>;

    /// The answer of [`Self::call`], if it can be had at once. `None` has no effect.
    fn call_briefly(&self, _call: &Call, _request: &Self::Request) -> Option<Answer> {
        None
    }

    /// Whether `error` came from the policies, so that fewer of them may succeed.
    fn is_module_fault(_error: &Self::Error) -> bool {
        true
    }
}

/// The policies that run in one sandbox.
#[derive(Clone, Debug)]
pub struct Call {
    /// Whether they mutate or validate.
    pub phase: Phase,
    /// The strictest failure policy among them.
    pub failure_policy: FailurePolicy,
    /// Their names.
    pub policies: Vec<String>,
}

impl Call {
    fn of(phase: Phase, routes: &[&Route]) -> Self {
        let failure_policy = routes.iter().map(|it| it.failure_policy).min().unwrap_or_default();
        let policies = routes.iter().flat_map(|route| route.policies.clone()).collect();
        Self { phase, failure_policy, policies }
    }
}

/// What one module says about one request. It is empty if no route matches.
pub struct ModuleResult<E = Fault> {
    /// The answers, in the order of the calls.
    pub answers: Vec<(Phase, Answer)>,
    /// The calls that have no answer.
    pub faults: Vec<(Call, E)>,
    /// Whether the answers and faults take effect.
    pub mode: Mode,
    /// Offline, the call and the inspection that belong to each of the answers.
    pub(super) inspections: Vec<(Call, Inspection)>,
    /// The violations and mutations of earlier mutating answers, as JSON.
    reported: HashSet<String>,
}

/// What the mutate phase did.
#[derive(Default)]
pub(super) struct Mutation {
    /// The object before the first patch, if there was one.
    pub(super) before: Option<Value>,
    /// All patches that were applied, as one JSON Patch.
    pub(super) patch: Vec<Value>,
    /// Set if one of the API server's own admission plugins rejected the mutated object.
    pub(super) rejection: Option<Rejection>,
}

impl<E> ModuleResult<E> {
    /// The result of a module that has not been called yet.
    pub fn new(mode: Mode) -> Self {
        let (answers, faults, inspections, reported) = Default::default();
        Self { answers, faults, mode, inspections, reported }
    }

    /// Whether the module would allow the request if it were enforced.
    pub fn is_allowed(&self) -> bool {
        self.answers.iter().all(|(_, answer)| answer.allowed)
            && self.faults.iter().all(|(call, _)| call.failure_policy == FailurePolicy::Ignore)
    }

    /// Whether the request passes this module, given its mode.
    pub fn admits(&self) -> bool {
        self.mode == Mode::Monitor || self.is_allowed()
    }

    /// Whether the request matched none of the module's routes.
    pub fn is_unmatched(&self) -> bool {
        self.answers.is_empty() && self.faults.is_empty()
    }

    /// Records the outcome of `call`, and returns the patch to apply, which may be empty.
    fn add(&mut self, call: Call, outcome: Result<Answer, E>) -> Vec<Value> {
        let phase = call.phase;
        let Ok(mut answer) = outcome.map_err(|error| self.faults.push((call, error))) else {
            return Vec::new();
        };
        if phase == Phase::Mutate {
            self.drop_repeats(&mut answer.violations);
            self.drop_repeats(&mut answer.mutations);
        }
        let applies = self.mode == Mode::Enforce && answer.allowed;
        let patch = if applies { answer.patch.clone() } else { Vec::new() };
        self.answers.push((phase, answer));
        patch
    }

    /// Drops what a reinvoked route has already reported.
    fn drop_repeats<T: Serialize>(&mut self, items: &mut Vec<T>) {
        let json = |item: &T| serde_json::to_string(item).unwrap_or_default();
        items.retain(|item| !self.reported.contains(&json(item)));
        self.reported.extend(items.iter().map(json));
    }
}

/// Calls one route on its own, as the API server calls one webhook. Returns the patch to apply.
async fn call_route<W: Webhook>(
    webhook: &W,
    route: &Route,
    request: &W::Request,
    result: &mut ModuleResult<W::Error>,
) -> Vec<Value> {
    let call = Call::of(route.phase, &[route]);
    let outcome = webhook.call(&call, request).await;
    result.add(call, outcome)
}

/// Runs the validating routes of one module.
///
/// Each route has its own limits and failure policy. One call for several routes is faster and
/// gives the same answer if it succeeds, so that is tried first. Under a deadline `Ignore` routes
/// share only a brief call, so that a slow one leaves the others their time.
pub async fn validate<W: Webhook>(
    webhook: &W,
    request: &W::Request,
    result: &mut ModuleResult<W::Error>,
) {
    let mut shared = webhook.routes(Phase::Validate);
    let is_apart = |it: &mut &Route| W::HAS_DEADLINE && it.failure_policy == FailurePolicy::Ignore;
    let apart: Vec<_> = shared.extract_if(.., is_apart).collect();
    let (first, rest) =
        join(call_together(webhook, &shared, request), call_apart(webhook, &apart, request)).await;
    first.into_iter().chain(rest).for_each(|(call, outcome)| drop(result.add(call, outcome)));
}

type Outcomes<W> = Vec<(Call, Result<Answer, <W as Webhook>::Error>)>;

async fn call_together<W: Webhook>(
    webhook: &W,
    routes: &[&Route],
    request: &W::Request,
) -> Outcomes<W> {
    if routes.is_empty() {
        return Vec::new();
    }
    let call = Call::of(Phase::Validate, routes);
    let outcome = webhook.call(&call, request).await;
    if routes.len() == 1 || !outcome.as_ref().is_err_and(W::is_module_fault) {
        return vec![(call, outcome)];
    }
    call_each(webhook, routes, request).await
}

async fn call_apart<W: Webhook>(
    webhook: &W,
    routes: &[&Route],
    request: &W::Request,
) -> Outcomes<W> {
    if routes.len() > 1 {
        let call = Call::of(Phase::Validate, routes);
        if let Some(answer) = webhook.call_briefly(&call, request) {
            return vec![(call, Ok(answer))];
        }
    }
    call_each(webhook, routes, request).await
}

async fn call_each<W: Webhook>(
    webhook: &W,
    routes: &[&Route],
    request: &W::Request,
) -> Outcomes<W> {
    let calls: Vec<_> = routes.iter().map(|route| Call::of(Phase::Validate, &[route])).collect();
    let outcomes = join_all(calls.iter().map(|call| webhook.call(call, request))).await;
    calls.into_iter().zip(outcomes).collect()
}

/// Runs the mutate phase on an AdmissionRequest, which `json` is the text of, and returns one JSON
/// Patch for all routes. `results` has one entry for each of `webhooks`.
pub async fn mutate_request<W: Webhook>(
    webhooks: &[W],
    request: &W::Request,
    json: &str,
    results: &mut [ModuleResult<W::Error>],
) -> Result<Vec<Value>, Rejection> {
    let mut routes = Vec::new();
    for (index, webhook) in webhooks.iter().enumerate() {
        routes.extend(webhook.routes(Phase::Mutate).into_iter().map(|route| (index, route)));
    }
    // With one route nothing needs the patched object, so the request is not even parsed.
    match routes[..] {
        [] => return Ok(Vec::new()),
        [(at, route)] => {
            return Ok(call_route(&webhooks[at], route, request, &mut results[at]).await);
        }
        _ => {}
    }
    let parsed: Value =
        serde_json::from_str(json).map_err(|_| "the request nests too deeply".to_owned())?;
    let review =
        json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": parsed});
    let (review, cluster) = (Object::new("".into(), 0, &review)?, Cluster::default());
    let server = Server::new(&cluster);
    let mut admission = server.take_as_written(&review, Change::create(""))?;
    Ok(mutate(webhooks, &mut admission, results).await.patch)
}

/// A mutating route's place in the chain.
struct Step<'a> {
    module: usize,
    route: &'a Route,
    /// Whether the route has run, and has `reinvocationPolicy: IfNeeded`.
    may_reinvoke: bool,
    /// Whether the object has changed since then.
    must_reinvoke: bool,
}

/// Runs the mutating routes of all modules, each on the object that the one before it left.
/// It stops at the first denial.
pub(super) async fn mutate<W: Webhook>(
    webhooks: &[W],
    admission: &mut Admission<'_>,
    results: &mut [ModuleResult<W::Error>],
) -> Mutation {
    let mut steps = Vec::new();
    for (module, webhook) in webhooks.iter().enumerate() {
        let step = |route| Step { module, route, may_reinvoke: false, must_reinvoke: false };
        steps.extend(webhook.routes(Phase::Mutate).into_iter().map(step));
    }
    // The API server sorts by the name of the webhook configuration, `NAME.modules.plimsoll.dev`.
    let name = |step: &Step<'_>| webhooks[step.module].name().bytes().chain(*b".modules.");
    steps.sort_by(|a, b| name(a).cmp(name(b)));
    let mark_changed = |steps: &mut [Step<'_>]| {
        steps.iter_mut().for_each(|step| step.must_reinvoke |= step.may_reinvoke);
    };

    let (mut mutation, mut has_changed) = (Mutation::default(), false);
    for is_reinvocation in [false, true] {
        if is_reinvocation && has_changed {
            match admission.reinvoke() {
                Ok(true) => mark_changed(&mut steps),
                Ok(false) => {}
                Err(rejection) => return Mutation { rejection: Some(rejection), ..mutation },
            }
        }
        for index in 0..steps.len() {
            let Step { module, route, must_reinvoke, .. } = steps[index];
            if is_reinvocation && !must_reinvoke {
                continue;
            }
            let (request, result) = (admission.request().json.into(), &mut results[module]);
            let patch = call_route(&webhooks[module], route, &request, result).await;
            if !patch.is_empty() {
                mutation.before.get_or_insert_with(|| admission.object().clone());
                match admission.patch(&patch) {
                    Ok(false) => {}
                    Ok(true) => {
                        has_changed = true;
                        mutation.patch.extend(patch);
                        mark_changed(&mut steps);
                    }
                    // The API server fails such a request whatever the failure policy is.
                    Err(problem) => {
                        let fault = Fault::Malformed(format!("its patch is refused: {problem}"));
                        let mut call = Call::of(Phase::Mutate, &[route]);
                        call.failure_policy = FailurePolicy::Fail;
                        result.faults.push((call, fault.into()));
                    }
                }
            }
            if !result.admits() {
                return mutation;
            }
            steps[index].may_reinvoke = route.reinvocation_policy == ReinvocationPolicy::IfNeeded;
        }
    }
    mutation
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;
    use plimsoll_contract::admission::{Action, Violation};

    use super::*;

    /// A server on which the policy `slow` uses up the whole deadline, and `deny` denies.
    struct Timed(Vec<Route>);

    impl Webhook for Timed {
        type Request = String;
        type Error = Fault;
        const HAS_DEADLINE: bool = true;

        fn name(&self) -> &str {
            "timed"
        }

        fn routes(&self, _: Phase) -> Vec<&Route> {
            self.0.iter().collect()
        }

        async fn call(&self, call: &Call, _: &String) -> Result<Answer, Fault> {
            let runs = |name: &str| call.policies.iter().any(|it| it == name);
            let denial = runs("deny").then(|| Violation::new("deny", Action::Deny, "no"));
            let answer = Answer {
                allowed: denial.is_none(),
                violations: Vec::from_iter(denial),
                ..Answer::allow()
            };
            if runs("slow") { Err(Fault::Malformed("timeout".into())) } else { Ok(answer) }
        }

        fn is_module_fault(_: &Fault) -> bool {
            false
        }
    }

    #[test]
    fn an_ignore_route_that_times_out_does_not_change_another_routes_answer() {
        use FailurePolicy::{Fail, Ignore};
        let route = |name: &str, failure_policy| Route {
            policies: vec![name.into()],
            failure_policy,
            ..Route::default()
        };
        for (other, is_allowed) in [(route("allow", Fail), true), (route("deny", Ignore), false)] {
            let webhook = Timed(vec![route("slow", Ignore), other]);
            let mut result = ModuleResult::new(Mode::Enforce);
            validate(&webhook, &String::new(), &mut result).now_or_never().unwrap();
            assert_eq!(result.is_allowed(), is_allowed);
            assert_eq!(
                Vec::from_iter(result.faults.iter().flat_map(|it| &it.0.policies)),
                ["slow"]
            );
        }
    }
}
