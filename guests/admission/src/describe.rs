//! Builds the description that `load` returns: routes, policies and required facts.

use std::collections::{BTreeMap, BTreeSet};

use plimsoll_sdk::{
    Diagnostic,
    admission::{
        Action, Check, Description, FailurePolicy, Phase, PolicyInfo, ReinvocationPolicy, Route,
    },
    contract::facts::Want,
};

use crate::policy::{Expression, Params, Policy};

/// A rule without a message is summarized by this many characters of its expression.
const SUMMARY_CHARS: usize = 100;

pub(crate) fn describe(policies: &[Policy], warnings: Vec<Diagnostic>) -> Description {
    let mut routes = Vec::<Route>::new();
    // The index in `routes` of the latest route with each key.
    let mut latest = BTreeMap::new();
    for phase in [Phase::Mutate, Phase::Validate] {
        for policy in policies.iter().filter(|policy| policy.phase == phase) {
            let own = route(policy);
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

fn route(policy: &Policy) -> Route {
    let rules: BTreeSet<_> = policy.constraints.rules.iter().map(|it| it.rule.clone()).collect();
    Route {
        phase: policy.phase,
        rules: Vec::from_iter(rules),
        match_policy: policy.constraints.match_policy,
        failure_policy: failure_policy(policy),
        reinvocation_policy: policy.reinvocation,
        policies: vec![policy.name.clone()],
    }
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
            .collect(),
    }
}

/// The errors of a policy that only warns or audits do not deny, so a fault must not either.
fn failure_policy(policy: &Policy) -> FailurePolicy {
    let denies = policy.bindings.iter().any(|binding| binding.actions.contains(&Action::Deny));
    if denies { policy.failure_policy } else { FailurePolicy::Ignore }
}

fn required_facts(policy: &Policy) -> Vec<Want> {
    let mut facts = Vec::from_iter(policy.reads_authorizer().then_some(Want::AccessReviews));
    let mut matchers =
        policy.bindings.iter().map(|binding| &binding.resources).chain([&policy.constraints]);
    if matchers.any(|matcher| matcher.needs_namespace()) || policy.reads_namespace() {
        facts.push(Want::Objects {
            api_version: "v1".into(),
            kind: "Namespace".into(),
            namespace: None,
        });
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
