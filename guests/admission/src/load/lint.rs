//! Warnings about policies that load, but probably do not do what their author meant.

use plimsoll_cel::Value;
use plimsoll_sdk::{
    Diagnostic,
    admission::{Phase, Target},
};

use super::reader::Reader;
use crate::policy::{Params, Policy};

const ADVICE: &str = Diagnostic::ADVICE;

pub(super) fn lint(object: &Reader<'_>, policy: &Policy) {
    let spec = object.get("spec");
    let name = &policy.name;

    let matches = |operation, subresource| {
        let target = Target {
            operation,
            group: "",
            version: "v1",
            resource: "pods",
            subresource,
            namespace: "a",
        };
        policy.constraints.rules.iter().any(|named| named.rule.matches(&target))
    };
    let expressions = ["variables", "validations"]
        .into_iter()
        .filter_map(|list| spec.value[list].as_array())
        .flatten();
    let mut texts = expressions.filter_map(|item| item["expression"].as_str());
    let is_about_containers = |text: &str| {
        [".containers", ".?containers", "ephemeralContainers"]
            .iter()
            .any(|field| text.contains(field))
    };
    if policy.phase == Phase::Validate
        && matches("CREATE", "")
        && !matches("UPDATE", "ephemeralcontainers")
        && texts.any(is_about_containers)
    {
        spec.get("matchConstraints").get("resourceRules").warn(
            format!("policy `{name}` inspects containers, but never sees those that `kubectl debug` adds"),
            &format!("{ADVICE}match UPDATE of `pods/ephemeralcontainers`, and inspect `spec.ephemeralContainers`"),
        );
    }

    let lacks_params = policy
        .bindings
        .iter()
        .any(|b| b.name.is_none() && matches!(b.params, Params::Fixed(Value::Null)));
    if policy.param_kind.is_some() && lacks_params {
        spec.get("paramKind").warn(
            format!("policy `{name}` has no binding, so its `params` is null"),
            &format!(
                "{ADVICE}add a binding with a `paramRef`, or the setting `policies.{name}.params`"
            ),
        );
    }
}
