//! What the API server would make of modules' webhooks, without an API server.
//!
//! ```text
//! manifest ──defaults──▶ mutating routes, in turn ──▶ again, if needed ──▶ validating routes
//! ```

use std::collections::HashSet;

use plimsoll_contract::admission::{
    Answer, FailurePolicy, Options, Phase, ReinvocationPolicy, Route,
};
use plimsoll_manifests::{Admission, Change, Head, Object, Rejection, Request, Server};
use plimsoll_runtime::{Facts, Fault, Loaded, Mode};
use serde::Serialize;
use serde_json::Value;

use crate::modules::Running;

/// A module as the API server knows it.
#[derive(Clone, Copy)]
pub(crate) struct Judge<'a> {
    pub(crate) name: &'a str,
    pub(crate) loaded: &'a Loaded,
    pub(crate) mode: Mode,
}

impl<'a> From<&'a Running> for Judge<'a> {
    fn from(Running { named, loaded }: &'a Running) -> Self {
        Self { name: &named.name, loaded, mode: named.mode }
    }
}

/// What one module says about one request.
#[derive(Default)]
pub(crate) struct Verdict {
    /// Empty, with no fault, if the request matches none of the module's rules.
    pub(crate) answers: Vec<Answer>,
    pub(crate) faults: Vec<(Fault, FailurePolicy)>,
    /// How many of the answers, from the first, are of the mutate phase.
    pub(crate) mutating: usize,
    pub(crate) mode: Mode,
    said: Said,
}

/// The violations and mutations of earlier answers, as JSON.
#[derive(Default)]
struct Said(HashSet<String>);

impl Said {
    fn drop_repeats<T: Serialize>(&mut self, items: &mut Vec<T>) {
        let json = |item: &T| serde_json::to_string(item).unwrap_or_default();
        items.retain(|item| !self.0.contains(&json(item)));
        self.0.extend(items.iter().map(json));
    }
}

/// What becomes of one request.
pub(crate) struct Judgement {
    /// As validation sees it.
    pub(crate) request: Request,
    /// One for each module, in the order that they were given in.
    pub(crate) verdicts: Vec<Verdict>,
    /// The API server's own admission plugin that refuses it, and why.
    pub(crate) refusal: Option<(&'static str, String)>,
    /// What the API server itself would warn of.
    pub(crate) warnings: Vec<String>,
    /// The object before and after the mutate phase, if that changed it.
    pub(crate) mutation: Option<(Value, Value)>,
}

/// The way from a manifest to its verdict.
pub(crate) struct Pipeline<'a> {
    pub(crate) server: &'a Server<'a>,
    pub(crate) facts: &'a dyn Facts,
    /// Whether objects are judged as they are stored: with nothing added, and not mutated.
    pub(crate) stored: bool,
    /// Whether answers are to say how each rule went.
    pub(crate) trace: bool,
}

/// A mutating route.
struct Hook<'a> {
    module: usize,
    route: &'a Route,
    /// Whether it has run and asks to run again after a change.
    watching: bool,
    /// Whether the object has changed since.
    due: bool,
}

impl Pipeline<'_> {
    /// Fails if the API server could not read the request, or a fact about it is unknown.
    pub(crate) fn run(
        &self,
        judges: &[Judge<'_>],
        object: &Object,
        change: Change<'_>,
    ) -> Result<Judgement, Rejection> {
        let verdict = |judge: &Judge<'_>| Verdict { mode: judge.mode, ..Verdict::default() };
        let mut verdicts: Vec<_> = judges.iter().map(verdict).collect();
        let received = match self.stored {
            true => self.server.take_as_written(object, change),
            false => self.server.receive(object, change),
        };
        let (mut admission, mut refusal) = match received {
            Ok(admission) => (admission, None),
            Err(rejection) => {
                let refusal = Some(as_refusal(rejection)?);
                // Reports still have to say what was refused.
                let request = self.server.take_as_written(object, change)?.finish();
                let warnings = Vec::new();
                return Ok(Judgement { request, verdicts, refusal, warnings, mutation: None });
            }
        };
        let mut before = None;
        if !self.stored
            && let Err(rejection) = self.mutate(judges, &mut admission, &mut verdicts, &mut before)
        {
            refusal = Some(as_refusal(rejection)?);
        }
        let before = before.filter(|before| before != admission.object());
        let mutation = before.map(|before| (before, admission.object().clone()));
        let warnings = admission.warnings().to_vec();
        let request = admission.finish();
        let mut judgement = Judgement { request, verdicts, refusal, warnings, mutation };
        if judgement.is_allowed() {
            for (judge, verdict) in judges.iter().zip(&mut judgement.verdicts) {
                self.validate(judge.loaded, &judgement.request, verdict);
            }
        }
        Ok(judgement)
    }

    /// Whether the API server would send the request down `route`.
    fn reaches(&self, head: &Head, route: &Route) -> bool {
        let target = head.target();
        let reaches = route.matches(&target);
        if reaches && !route.rules.iter().any(|rule| rule.matches(&target)) {
            self.server.assume(format!(
                "a rule wants {} in another version than `{}`; a cluster converts the object, but here it is not",
                head.kind, target.version
            ));
        }
        reaches
    }

    fn call(&self, module: &Loaded, routes: &[&Route], request: &Request) -> Result<Answer, Fault> {
        let policies = routes.iter().flat_map(|route| route.policies.clone()).collect();
        let options = Options { policies: Some(policies), trace: self.trace };
        let phase = routes.first().map_or(Phase::Validate, |route| route.phase);
        module.admit(&request.json, phase, &options, self.facts)
    }

    /// Leaves in `before` the object that the first patch met.
    fn mutate(
        &self,
        judges: &[Judge<'_>],
        admission: &mut Admission<'_>,
        verdicts: &mut [Verdict],
        before: &mut Option<Value>,
    ) -> Result<(), Rejection> {
        let mut hooks = Vec::new();
        for (module, judge) in judges.iter().enumerate() {
            let hook = |route| Hook { module, route, watching: false, due: false };
            hooks.extend(routes(judge.loaded, Phase::Mutate).map(hook));
        }
        // The API server goes by the names of the Modules' webhook configurations.
        let name = |hook: &Hook<'_>| judges[hook.module].name.bytes().chain(*b".modules.");
        hooks.sort_by(|a, b| name(a).cmp(name(b)));
        let outdate = |hooks: &mut [Hook<'_>]| hooks.iter_mut().for_each(|h| h.due |= h.watching);

        let mut changed = false;
        for again in [false, true] {
            if again && changed && admission.reinvoke()? {
                outdate(&mut hooks);
            }
            for index in 0..hooks.len() {
                let Hook { module, route, due, .. } = hooks[index];
                if (again && !due) || !self.reaches(admission.head(), route) {
                    continue;
                }
                let verdict = &mut verdicts[module];
                let outcome = self.call(judges[module].loaded, &[route], &admission.request());
                if let Some(patch) = verdict.add_mutating(outcome, route) {
                    before.get_or_insert_with(|| admission.object().clone());
                    match admission.patch(&patch) {
                        Ok(false) => {}
                        Ok(true) => {
                            changed = true;
                            outdate(&mut hooks);
                        }
                        // The API server fails such a request whatever the failure policy is.
                        Err(problem) => {
                            let fault =
                                Fault::Malformed(format!("its patch is refused: {problem}"));
                            verdict.faults.push((fault, FailurePolicy::Fail));
                        }
                    }
                }
                if !verdict.lets_through() {
                    return Ok(());
                }
                hooks[index].watching = route.reinvocation_policy == ReinvocationPolicy::IfNeeded;
            }
        }
        Ok(())
    }

    fn validate(&self, module: &Loaded, request: &Request, verdict: &mut Verdict) {
        let routes: Vec<_> = routes(module, Phase::Validate)
            .filter(|route| self.reaches(&request.head, route))
            .collect();
        // One call serves all routes, unless it fails: a cluster calls each on its own,
        // with its own limits and failure policy.
        if routes.len() > 1
            && let Ok(answer) = self.call(module, &routes, request)
        {
            return verdict.answers.push(answer);
        }
        for route in routes {
            match self.call(module, &[route], request) {
                Ok(answer) => verdict.answers.push(answer),
                Err(fault) => verdict.faults.push((fault, route.failure_policy)),
            }
        }
    }
}

fn routes(module: &Loaded, phase: Phase) -> impl Iterator<Item = &Route> {
    module.description().routes().iter().filter(move |route| route.phase == phase)
}

fn as_refusal(rejection: Rejection) -> Result<(&'static str, String), Rejection> {
    match rejection {
        Rejection::Forbidden { plugin, message } => Ok((plugin, message)),
        other => Err(other),
    }
}

impl Verdict {
    /// Returns the patch that is to be applied.
    fn add_mutating(
        &mut self,
        outcome: Result<Answer, Fault>,
        route: &Route,
    ) -> Option<Vec<Value>> {
        let failed = |fault| self.faults.push((fault, route.failure_policy));
        let mut answer = outcome.map_err(failed).ok()?;
        // A route that runs twice says the same twice.
        self.said.drop_repeats(&mut answer.violations);
        self.said.drop_repeats(&mut answer.mutations);
        let applies = self.mode == Mode::Enforce && answer.allowed && !answer.patch.is_empty();
        let patch = applies.then(|| answer.patch.clone());
        self.answers.push(answer);
        self.mutating += 1;
        patch
    }

    /// What the module says, whatever its mode.
    pub(crate) fn is_allowed(&self) -> bool {
        self.answers.iter().all(|answer| answer.allowed)
            && self.faults.iter().all(|(_, policy)| *policy == FailurePolicy::Ignore)
    }

    fn lets_through(&self) -> bool {
        self.mode == Mode::Monitor || self.is_allowed()
    }

    pub(crate) fn is_unmatched(&self) -> bool {
        self.answers.is_empty() && self.faults.is_empty()
    }
}

impl Judgement {
    pub(crate) fn is_allowed(&self) -> bool {
        self.refusal.is_none() && self.verdicts.iter().all(Verdict::lets_through)
    }

    pub(crate) fn is_unmatched(&self) -> bool {
        self.verdicts.iter().all(Verdict::is_unmatched)
    }

    /// The final object; none for a deletion.
    pub(crate) fn object(&self) -> Option<Value> {
        Some(self.request.object()).filter(|object| !object.is_null())
    }
}
