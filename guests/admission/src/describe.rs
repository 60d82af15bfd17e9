//! Builds the description that `load` returns: routes, policies and required facts.

use std::collections::{BTreeMap, BTreeSet};

use plimsoll_sdk::{
    Diagnostic,
    admission::{
        Action, Check, Description, EnforcementPoint, FailurePolicy, Phase, PolicyInfo,
        ReinvocationPolicy, Route, Rule,
    },
    contract::facts::Want,
};

use crate::policy::{Dialect, Expression, Params, Policy};

/// A rule without a message is summarized by this many characters of its expression.
const SUMMARY_CHARS: usize = 100;

pub(crate) fn describe(policies: &[Policy], warnings: Vec<Diagnostic>) -> Description {
    let mut routes = Vec::<Route>::new();
    // The index in `routes` of the latest route with each key.
    let mut latest = BTreeMap::new();
    for phase in [Phase::Mutate, Phase::Validate] {
        for policy in policies.iter().filter(|policy| policy.phase == phase) {
            let Some(own) = route(policy) else { continue };
            // Mutations must keep their order, and a reinvoked policy needs a webhook of its own.
            let first = match (phase, policy.reinvocation) {
                (Phase::Validate, _) => 0,
                (_, ReinvocationPolicy::Never) => routes.len().saturating_sub(1),
                (_, ReinvocationPolicy::IfNeeded) => routes.len(),
            };
            let key = (
                phase,
                own.rules.clone(),
                own.match_policy,
                own.failure_policy,
                own.reinvocation_policy,
            );
            match latest.get(&key).copied().filter(|at: &usize| *at >= first) {
                Some(at) => routes[at].policies.extend(own.policies),
                None => {
                    latest.insert(key, routes.len());
                    routes.push(own);
                }
            }
        }
    }
    let facts: BTreeSet<Want> = policies.iter().flat_map(required_facts).collect();
    let policies = policies.iter().map(info).collect();
    Description { routes, policies, facts: Vec::from_iter(facts), warnings }
}

/// A policy that is only for audits has a route too, since routes choose the objects to audit.
fn route(policy: &Policy) -> Option<Route> {
    let variants = [policy].into_iter().chain(&policy.generated);
    let rules = variants.flat_map(|it| &it.constraints.rules).map(|it| it.rule.clone());
    // Kyverno takes a rule that has an empty list, but the API server would refuse its webhook.
    let is_whole = |it: &Rule| {
        [&it.operations, &it.api_groups, &it.api_versions, &it.resources]
            .iter()
            .all(|it| !it.is_empty())
    };
    let rules = Vec::from_iter(BTreeSet::from_iter(rules.filter(is_whole)));
    let applies_at = |point| policy.bindings.iter().any(|it| it.applies_at(point));
    let is_used = applies_at(EnforcementPoint::Admission) || applies_at(EnforcementPoint::Audit);
    (is_used && !rules.is_empty()).then(|| Route {
        phase: policy.phase,
        rules,
        match_policy: policy.constraints.match_policy,
        failure_policy: failure_policy(policy),
        reinvocation_policy: policy.reinvocation,
        policies: vec![policy.name.clone()],
    })
}

fn info(policy: &Policy) -> PolicyInfo {
    let check = |expression: &Expression, message: Option<&String>| {
        let words = || expression.text.split_whitespace().collect::<Vec<_>>().join(" ");
        let summary =
            message.cloned().unwrap_or_else(|| words().chars().take(SUMMARY_CHARS).collect());
        Check { source: Some(expression.site.clone()), summary }
    };
    let validations = policy.validations.iter().map(|it| check(&it.test, it.message.as_ref()));
    PolicyInfo {
        name: policy.name.clone(),
        phase: policy.phase,
        source: Some(policy.source.clone()),
        rules: validations
            .chain(policy.mutations.iter().map(|it| check(&it.expression, None)))
            .chain(policy.rego.iter().map(|it| it.check().clone()))
            .collect(),
    }
}

/// The errors of a policy that only warns or audits do not deny, so a fault must not either.
fn failure_policy(policy: &Policy) -> FailurePolicy {
    let mut bindings =
        policy.bindings.iter().filter(|it| it.applies_at(EnforcementPoint::Admission));
    match &policy.dialect {
        _ if !bindings.any(|it| it.actions.contains(&Action::Deny)) => FailurePolicy::Ignore,
        Dialect::Gatekeeper(matching) => matching.failure_policy,
        _ => policy.failure_policy,
    }
}

fn required_facts(policy: &Policy) -> Vec<Want> {
    let mut facts = Vec::from_iter(policy.reads_authorizer().then_some(Want::AccessReviews));
    facts.extend(policy.wants.iter().cloned());
    let mut matchers =
        policy.bindings.iter().map(|binding| &binding.resources).chain([&policy.constraints]);
    if matchers.any(|matcher| matcher.needs_namespace()) || policy.reads_namespace() {
        facts.push(namespaces());
    }
    for binding in &policy.bindings {
        if let (Some(kind), Params::Referenced(reference)) = (&policy.param_kind, &binding.params) {
            facts.push(Want::Objects {
                api_version: kind.api_version.clone(),
                kind: kind.kind.clone(),
                namespace: reference.namespace.clone(),
            });
        }
    }
    facts
}

/// What a policy wants if it reads the request's Namespace.
pub(crate) fn namespaces() -> Want {
    Want::Objects { api_version: "v1".into(), kind: "Namespace".into(), namespace: None }
}
