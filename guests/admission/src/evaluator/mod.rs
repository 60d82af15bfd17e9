//! Evaluates policies on a request, in the API server's order and with its messages.

mod kyverno;
mod rego;
mod rules;

use std::collections::{BTreeMap, BTreeSet};

use plimsoll_cel::Value;
use plimsoll_sdk::{
    Missing, Position,
    admission::{
        Action, Answer, EnforcementPoint, Evaluated, Exempted, FailurePolicy, Mutated, Phase,
        ReinvocationPolicy, Violation,
        inspect::{Conclusion, Inspection},
    },
};

use crate::{
    exemption::{self, ExemptionMatch},
    host::PolicyHost,
    inspect::{Explainer, Inspector},
    mutate::MutatedObject,
    params::Unresolved,
    policy::{Binding, Dialect, Expression, Params, Policy},
    request::Request,
};

pub(crate) struct Evaluator<'r, 'a> {
    request: &'r Request<'a>,
    violations: Vec<Violation>,
    annotations: BTreeMap<String, Vec<&'a str>>,
    mutated: MutatedObject<'a>,
    mutations: Vec<Mutated>,
    exemptions: Vec<Exempted>,
    warnings: Vec<String>,
    trace: Option<BTreeSet<Evaluated>>,
    inspector: Option<Inspector<'r, 'a>>,
    /// An expression to evaluate in place of a policy's own, whatever the policy matches.
    trial: Option<&'r Expression>,
}

impl<'r, 'a> Evaluator<'r, 'a> {
    pub(crate) fn new(
        request: &'r Request<'a>,
        trace: bool,
        inspector: Option<Inspector<'r, 'a>>,
    ) -> Self {
        Self {
            request,
            violations: Vec::new(),
            annotations: BTreeMap::new(),
            mutated: MutatedObject::new(request),
            mutations: Vec::new(),
            exemptions: Vec::new(),
            warnings: Vec::new(),
            trace: trace.then(BTreeSet::new),
            inspector,
            trial: None,
        }
    }

    pub(crate) fn finish(self) -> (Answer, Option<Inspection>) {
        let answer = Answer {
            allowed: self.violations.iter().all(|violation| violation.action != Action::Deny),
            violations: self.violations,
            audit_annotations: self
                .annotations
                .into_iter()
                .map(|(key, mut values)| {
                    let mut seen = BTreeSet::new();
                    values.retain(|value| seen.insert(*value));
                    (key, values.join(", "))
                })
                .collect(),
            patch: self.mutated.patch_since(&MutatedObject::new(self.request), self.request),
            mutations: self.mutations,
            exemptions: self.exemptions,
            trace: self.trace.into_iter().flatten().collect(),
            warnings: self.warnings,
        };
        (answer, self.inspector.map(Inspector::finish))
    }

    pub(crate) fn evaluate(&mut self, policies: impl Iterator<Item = &'r Policy>) {
        let is_hidden = self.request.is_exempt_resource();
        for policy in policies {
            match is_hidden && policy.is_native() {
                true => self.explain(|it| it.hidden_from(policy)),
                false => self.evaluate_policy(policy),
            }
        }
    }

    /// Evaluates `expression` once for each of the policy's bindings and parameter objects.
    pub(crate) fn try_expression(&mut self, policy: &'r Policy, expression: &'r Expression) {
        self.trial = Some(expression);
        self.explain(|it| it.start_policy(policy));
        self.run_bindings(policy);
    }

    #[inline(always)]
    fn explain(&mut self, tell: impl FnOnce(&mut Explainer<'r, 'a>)) {
        if let Some(explainer) = self.inspector.as_mut().and_then(Inspector::explainer) {
            tell(explainer);
        }
    }

    /// Runs `policy`, and again if it is `IfNeeded` and changed the object: the API server
    /// reinvokes a policy for its own change, but not a webhook. If a built-in plugin is sure to
    /// change the object next, the API server calls the webhook again anyway, so the second run
    /// waits for that.
    fn evaluate_policy(&mut self, policy: &'r Policy) {
        let earlier = self.mutations.len();
        self.invoke(policy);
        if policy.reinvocation == ReinvocationPolicy::IfNeeded
            && policy.is_native()
            && self.mutations.len() > earlier
            && !self.mutated.needs_token_mount(self.request)
        {
            self.invoke(policy);
        }
    }

    /// A match that lacks a fact counts as a match. The answer is then discarded, and the facts
    /// that the policy needs next are requested in the same round.
    fn invoke(&mut self, policy: &'r Policy) {
        let request = self.request;
        self.explain(|it| it.start_policy(policy));
        let variant = policy.variant_for(request);
        if !self.takes_object(variant) || !policy.is_native() && !self.applies_here(policy) {
            return;
        }
        let cover = match &policy.exemptions[..] {
            [] => Ok(ExemptionMatch::None),
            exemptions => exemption::cover(exemptions, &policy.name, request),
        };
        let ended = match cover {
            Ok(ExemptionMatch::None) => None,
            Ok(ExemptionMatch::Ended(warning)) => Some(warning),
            Ok(ExemptionMatch::Exempt(exemption)) => {
                self.explain(|it| it.exempt(exemption));
                let (policy, reason) = (policy.name.clone(), exemption.reason.clone());
                return self.exemptions.push(Exempted { policy, reason });
            }
            // An exempt request must not need the policy's facts.
            Err(Missing) => return,
        };
        if !self.takes_namespace(policy, variant) {
            return;
        }
        self.explain(|it| it.matched(variant, ended.as_deref()));
        let earlier = self.violations.len();
        self.run_bindings(policy);
        if let Some(warning) = ended
            && self.violations[earlier..].iter().any(|it| it.action != Action::Audit)
        {
            self.warnings.push(warning);
        }
    }

    /// Checks all but a namespace selector, which may need a fact.
    fn takes_object(&mut self, policy: &Policy) -> bool {
        let request = self.request;
        let is_routed = || policy.constraints.matches_object(request) != Ok(false);
        let mismatch = match &policy.dialect {
            Dialect::Gatekeeper(matching) => matching.mismatch(request),
            _ => None,
        };
        // Gatekeeper's suites bypass its webhook, whose rules these are.
        let skips_rules = request.point == EnforcementPoint::Test
            && matches!(policy.dialect, Dialect::Gatekeeper(_));
        match mismatch {
            Some(reason) => {
                self.explain(|it| it.decide(Conclusion::Unmatched, vec![reason.into()]))
            }
            None if skips_rules || is_routed() => return true,
            None => self.explain(|it| it.unmatched(&policy.constraints)),
        }
        false
    }

    fn applies_here(&mut self, policy: &Policy) -> bool {
        let point = self.request.point;
        let applies = policy.bindings.iter().any(|binding| binding.applies_at(point));
        let reason = match point {
            _ if applies => return true,
            EnforcementPoint::Audit => "the policy is turned off for audits",
            EnforcementPoint::Test => "the policy is turned off for test suites",
            _ => "the policy is turned off for admission",
        };
        self.explain(|it| it.decide(Conclusion::Unmatched, vec![reason.into()]));
        false
    }

    fn takes_namespace(&mut self, policy: &Policy, variant: &Policy) -> bool {
        let (request, matcher) = (self.request, &variant.constraints);
        let is_constraint = matches!(policy.dialect, Dialect::Gatekeeper(_));
        if is_constraint && matcher.needs_namespace() && request.lacks_namespace() {
            let message = "unable to match constraints: namespace selector for namespace-scoped object but missing Namespace";
            self.explain(|it| it.decide(Conclusion::Error, vec![message.into()]));
            for binding in policy.bindings.iter().filter(|it| it.applies_at(request.point)) {
                let found = violation(policy, binding, message.into(), &policy.source);
                self.report(&binding.actions, &found);
            }
            return false;
        }
        let matches = matcher.matches_namespace(request) != Ok(false);
        if !matches {
            self.explain(|it| it.unmatched(matcher));
        }
        matches
    }

    fn run_bindings(&mut self, policy: &'r Policy) {
        let request = self.request;
        // If `paramKind` is not served, the API server fails the policy before it reads any
        // binding.
        let mut namespaced = Ok(true);
        if let (Some(kind), Some(binding)) =
            (&policy.param_kind, policy.bindings.iter().find(|b| b.needs_param_kind()))
        {
            let Some(served) = kind.is_namespaced(request).transpose() else {
                let message = format!("failed to configure policy: {}", kind.not_served());
                self.explain(|it| it.start_run(binding, Value::Null));
                let whole = Violation {
                    binding: None,
                    ..violation(policy, binding, message, &policy.source)
                };
                return self.report_misconfigured(policy, binding, whole);
            };
            namespaced = served;
        }
        for binding in policy.bindings.iter().filter(|it| it.applies_at(request.point)) {
            if self.trial.is_none()
                && (binding.resources.matches_object(request) == Ok(false)
                    || binding.resources.matches_namespace(request) == Ok(false))
            {
                self.explain(|it| it.unmatched_binding(binding));
                continue;
            }
            let found = match (&policy.param_kind, &binding.params, namespaced) {
                (_, Params::Fixed(params), _) => Ok(std::slice::from_ref(params)),
                (None, ..) => Ok(&[Value::Null][..]),
                (Some(kind), Params::Referenced(reference), Ok(namespaced)) => {
                    reference.resolve(kind, namespaced, request)
                }
                (.., Err(missing)) => Err(missing.into()),
            };
            match found {
                Ok([]) => self.explain(|it| it.without_params(policy, binding, None)),
                Ok(objects) => objects.iter().for_each(|params| self.run(policy, binding, *params)),
                Err(Unresolved::Misconfigured(problem)) => {
                    let message = format!("failed to configure binding: {problem}");
                    self.explain(|it| it.without_params(policy, binding, Some(problem)));
                    self.report_misconfigured(
                        policy,
                        binding,
                        violation(policy, binding, message, &binding.source),
                    );
                }
                Err(Unresolved::Missing)
                    if request.target.is_namespaced() && policy.reads_namespace() =>
                {
                    // Request the Namespace now, to save a round.
                    let _ = request.namespace();
                }
                Err(Unresolved::Missing) => {}
            }
        }
    }

    fn run(&mut self, policy: &'r Policy, binding: &Binding, params: Value<'a>) {
        let host = PolicyHost { request: self.request, policy, has_authorizer: true };
        self.explain(|it| it.start_run(binding, params));
        if let Some(expression) = self.trial {
            self.evaluate_trial(&host, expression, params);
        } else if let Some(rego) = &policy.rego {
            self.run_rego(policy, &**rego, binding);
        } else if policy.kyverno().is_some() {
            self.run_kyverno(
                &PolicyHost { policy: policy.variant_for(self.request), ..host },
                binding,
            );
        } else if policy.conditions.is_empty() || self.conditions_match(&host, binding, params) {
            self.explain(|it| it.conclude(Conclusion::Passed, None));
            match policy.phase {
                Phase::Mutate => self.mutate(&host, binding, params),
                Phase::Validate => self.validate(&host, binding, params),
            }
        }
    }

    /// Reports a configuration error. Under `Fail`, the API server denies the request whatever the
    /// binding's actions are.
    fn report_misconfigured(&mut self, policy: &Policy, binding: &Binding, violation: Violation) {
        self.explain(|it| it.error(policy, Some(&violation.message)));
        if policy.failure_policy == FailurePolicy::Fail {
            self.report(
                if binding.set_by_settings { &binding.actions } else { &[Action::Deny] },
                &violation,
            );
        }
    }

    fn report(&mut self, actions: &[Action], violation: &Violation) {
        self.violations
            .extend(actions.iter().map(|&action| Violation { action, ..violation.clone() }));
    }
}

fn violation(policy: &Policy, binding: &Binding, message: String, source: &Position) -> Violation {
    Violation {
        binding: binding.name.clone(),
        source: Some(source.clone()),
        reason: matches!(policy.dialect, Dialect::Gatekeeper(_)).then(|| "Forbidden".into()),
        ..Violation::new(&policy.name, Action::Deny, message)
    }
}
