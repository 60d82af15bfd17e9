//! Reading a policy of Kubernetes.

use plimsoll_sdk::admission::{Phase, ReinvocationPolicy};

use super::{
    expressions::{
        annotations, conditions, failure_policy, mutations, validation, variables,
        without_variables,
    },
    language::{AUTHORIZERS, Language},
    needs,
    reader::Reader,
    resources,
};
use crate::{
    anchors,
    policy::{ParamKind, Policy},
};

/// Reads the policy called `name`, which has no bindings or exemptions yet.
pub(super) fn read(object: &Reader<'_>, name: &str, phase: Phase, language: &Language) -> Policy {
    let mut policy = language.policy(name, phase, object.position().unwrap_or_default());
    let spec = object.get("spec");
    let common = ["matchConstraints", "matchConditions", "paramKind", "variables", "failurePolicy"];
    let own = match phase {
        Phase::Mutate => ["mutations", "reinvocationPolicy"],
        Phase::Validate => ["validations", "auditAnnotations"],
    };
    spec.only(&[&common[..], &own].concat());
    let constraints = spec.require("matchConstraints");
    if constraints.is_set() {
        constraints.require("resourceRules");
    }
    policy.param_kind = param_kind(&spec.get("paramKind"));
    if policy.param_kind.is_none() {
        policy.env.unavailable(
            "params",
            "undeclared name `params`",
            "give the policy a `spec.paramKind`",
        );
    }
    policy.conditions = conditions(&spec.get("matchConditions"), &without_variables(&policy.env));
    policy.variables = variables(&spec.get("variables"), &mut policy.env);
    policy.failure_policy = failure_policy(&spec.get("failurePolicy")).unwrap_or_default();
    policy.constraints = resources::matcher(&constraints);
    match phase {
        Phase::Mutate => read_mutating(&spec, &mut policy),
        Phase::Validate => read_validating(&spec, &mut policy),
    }
    anchors::place_expressions(&spec, &mut policy);
    needs::collect(&mut policy, object.diagnostics);
    policy
}

fn read_validating(spec: &Reader<'_>, policy: &mut Policy) {
    if !spec.get("auditAnnotations").is_filled() {
        spec.require("validations");
    }
    let mut message_env = policy.env.clone();
    for name in AUTHORIZERS {
        let help = "messages and audit annotations cannot use it";
        message_env.unavailable(name, "undeclared name `authorizer`", help);
    }
    let items = spec.get("validations").items();
    policy.validations =
        items.iter().filter_map(|it| validation(it, &policy.env, &message_env)).collect();
    policy.annotations = annotations(&spec.get("auditAnnotations"), &message_env);
}

fn read_mutating(spec: &Reader<'_>, policy: &mut Policy) {
    policy.reinvocation = reinvocation(&spec.require("reinvocationPolicy"));
    let constraints = spec.get("matchConstraints");
    if policy
        .constraints
        .rules
        .iter()
        .any(|it| it.rule.operations.iter().any(|name| name == "DELETE"))
    {
        constraints
            .get("resourceRules")
            .invalid("cannot list `DELETE`, which has no object to mutate");
    }
    mutations(spec, policy);
}

pub(super) fn reinvocation(field: &Reader<'_>) -> ReinvocationPolicy {
    let choices =
        [("Never", ReinvocationPolicy::Never), ("IfNeeded", ReinvocationPolicy::IfNeeded)];
    field.one_of(&choices).unwrap_or_default()
}

fn param_kind(field: &Reader<'_>) -> Option<ParamKind> {
    field.only(&["apiVersion", "kind"]).is_set().then(|| {
        let text = |key| field.require(key).text().unwrap_or_default().into();
        ParamKind { api_version: text("apiVersion"), kind: text("kind") }
    })
}
