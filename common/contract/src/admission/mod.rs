//! The `admission` world.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use self::point::EnforcementPoint;
pub use self::request::{RequestInfo, RequestKind, Resource, UserInfo};
pub use self::trace::{Check, Evaluated, Exempted, Mutated, PolicyInfo, RuleOutcome};
use crate::{Diagnostic, Position, facts::Want};

pub mod inspect;
mod point;
mod request;
mod trace;

/// A field of a request, which is `true` if a manifest is judged as written and names no namespace.
/// The object has the default namespace all the same.
pub const NAMESPACE_OMITTED: &str = "namespaceOmitted";

/// What `load` returns.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Description {
    /// The requests that the module wants. No other request reaches it.
    ///
    /// Mutating routes run in this order, each on what the one before has left.
    pub routes: Vec<Route>,
    /// The policies that can have an effect, if the guest lists them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub policies: Vec<PolicyInfo>,
    /// The kinds of fact that the module may ask for.
    pub facts: Vec<Want>,
    /// What loads, but is probably not what the author meant.
    pub warnings: Vec<Diagnostic>,
}

/// Policies that want the same requests and fail the same way.
///
/// Each route is one webhook: merging two would change which version an object
/// is converted to, or what a fault means.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Route {
    /// When the policies run.
    pub phase: Phase,
    /// A request must match one of these.
    pub rules: Vec<Rule>,
    /// Whether other versions of the same resources match too.
    pub match_policy: MatchPolicy,
    /// What a fault means for the request.
    pub failure_policy: FailurePolicy,
    /// Whether a mutating route is called once more if the object changes after it.
    #[serde(skip_serializing_if = "ReinvocationPolicy::is_never")]
    pub reinvocation_policy: ReinvocationPolicy,
    /// The names that the host passes back in [`Options::policies`].
    pub policies: Vec<String>,
}

/// Kubernetes runs every mutation before any validation.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    /// The answer may carry a patch.
    Mutate,
    /// The object is final.
    #[default]
    Validate,
}

/// Whether a rule matches other versions of its resources.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub enum MatchPolicy {
    /// Only the listed versions.
    Exact,
    /// Any version, which the API server converts to a listed one.
    #[default]
    Equivalent,
}

/// What happens to a request that a module could not answer.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub enum FailurePolicy {
    /// It is refused.
    #[default]
    Fail,
    /// It is let through.
    Ignore,
}

/// Whether a mutation is repeated after later ones.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub enum ReinvocationPolicy {
    /// It runs once.
    #[default]
    Never,
    /// It runs again, after all others, if any of them changed the object.
    IfNeeded,
}

impl ReinvocationPolicy {
    fn is_never(&self) -> bool {
        *self == Self::Never
    }
}

/// Where a rule's resources live.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub enum Scope {
    /// Anywhere.
    #[default]
    #[serde(rename = "*")]
    Any,
    /// Outside namespaces, as Namespaces themselves do.
    Cluster,
    /// In a namespace.
    Namespaced,
}

/// Kubernetes' `RuleWithOperations`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Rule {
    /// `CREATE`, `UPDATE`, `DELETE`, `CONNECT` or `*`.
    pub operations: Vec<String>,
    /// The empty string is the core group, and `*` is every group.
    pub api_groups: Vec<String>,
    /// `*` is every version.
    pub api_versions: Vec<String>,
    /// `resource` or `resource/subresource`; either part may be `*`.
    pub resources: Vec<String>,
    /// Where the resources live.
    pub scope: Scope,
}

/// The parts of a request that rules look at.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Target<'a> {
    /// `CREATE`, `UPDATE`, `DELETE` or `CONNECT`.
    pub operation: &'a str,
    /// The resource's group.
    pub group: &'a str,
    /// The resource's version.
    pub version: &'a str,
    /// The resource's plural name.
    pub resource: &'a str,
    /// Empty for the resource itself.
    pub subresource: &'a str,
    /// The request's `namespace`, which for a Namespace is its own name.
    pub namespace: &'a str,
}

impl Target<'_> {
    /// Whether the request is about a Namespace.
    pub fn is_namespace(&self) -> bool {
        self.group.is_empty() && self.resource == "namespaces"
    }

    /// Whether the request's object lives in a namespace.
    pub fn is_namespaced(&self) -> bool {
        !self.namespace.is_empty() && !self.is_namespace()
    }
}

impl Rule {
    /// Whether the rule names the request's resource in the request's own version.
    pub fn matches(&self, target: &Target<'_>) -> bool {
        lists(&self.api_versions, target.version) && self.matches_any_version(target)
    }

    /// Whether the rule names the request's resource in some version.
    pub fn matches_any_version(&self, target: &Target<'_>) -> bool {
        let names = |entry: &String| {
            let (resource, subresource) = entry.split_once('/').unwrap_or((entry, ""));
            (resource == "*" || resource == target.resource)
                && (subresource == "*" || subresource == target.subresource)
        };
        let in_scope = match self.scope {
            Scope::Any => true,
            Scope::Cluster => !target.is_namespaced(),
            Scope::Namespaced => target.is_namespaced(),
        };
        in_scope
            && lists(&self.operations, target.operation)
            && lists(&self.api_groups, target.group)
            && self.resources.iter().any(names)
    }
}

fn lists(entries: &[String], wanted: &str) -> bool {
    entries.iter().any(|entry| entry == "*" || entry == wanted)
}

impl Route {
    /// Whether the API server would send this request down the route.
    pub fn matches(&self, target: &Target<'_>) -> bool {
        self.rules.iter().any(|rule| match self.match_policy {
            MatchPolicy::Exact => rule.matches(target),
            MatchPolicy::Equivalent => rule.matches_any_version(target),
        })
    }
}

/// What `admit` is given beside the request.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    /// The policies to run, or `None` for all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policies: Option<Vec<String>>,
    /// Whether to fill [`Answer::trace`].
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub trace: bool,
}

/// What `admit` answers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Answer {
    /// False exactly when a violation's action is `deny`.
    pub allowed: bool,
    /// Every violation, in the order of policy, binding, parameter and rule.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub violations: Vec<Violation>,
    /// For whoever sent the request, beside the violations whose action is `warn`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// For the audit log, keyed `policy/key`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub audit_annotations: BTreeMap<String, String>,
    /// A JSON Patch, in the mutate phase only.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub patch: Vec<serde_json::Value>,
    /// The mutations that changed the object, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mutations: Vec<Mutated>,
    /// The policies that the settings kept from a request that they match.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub exemptions: Vec<Exempted>,
    /// What became of each rule that was reached, if [`Options::trace`] asks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub trace: Vec<Evaluated>,
}

impl Answer {
    /// The answer of a module that has nothing to say.
    pub fn allow() -> Self {
        Self {
            allowed: true,
            violations: Vec::new(),
            warnings: Vec::new(),
            audit_annotations: BTreeMap::new(),
            patch: Vec::new(),
            mutations: Vec::new(),
            exemptions: Vec::new(),
            trace: Vec::new(),
        }
    }
}

/// One rule that a request breaks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Violation {
    /// The policy's name.
    pub policy: String,
    /// The binding's name, unless the policy has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub binding: Option<String>,
    /// What follows. A binding with two actions yields two violations.
    pub action: Action,
    /// The policy's own message, without the API server's preamble.
    pub message: String,
    /// A Kubernetes status reason; `None` means `Invalid`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The index among the policy's validations, unless the policy failed as a whole.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub validation: Option<u32>,
    /// The index among the policy's mutations, if one of those failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mutation: Option<u32>,
    /// Where the rule is, in the module's source.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Position>,
}

impl Violation {
    /// A violation of the policy as a whole.
    pub fn new(policy: impl Into<String>, action: Action, message: impl Into<String>) -> Self {
        Self {
            policy: policy.into(),
            binding: None,
            action,
            message: message.into(),
            reason: None,
            validation: None,
            mutation: None,
            source: None,
        }
    }
}

/// What follows from a violation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    /// The request is refused.
    Deny,
    /// Whoever sent the request is told.
    Warn,
    /// The audit log is told.
    Audit,
}

impl Action {
    /// The name in JSON, reports and metrics.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Deny => "deny",
            Self::Warn => "warn",
            Self::Audit => "audit",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const POD: Target<'_> = Target {
        operation: "CREATE",
        group: "",
        version: "v1",
        resource: "pods",
        subresource: "",
        namespace: "default",
    };

    fn rule(resource: &str) -> Rule {
        Rule {
            operations: vec!["*".into()],
            api_groups: vec![String::new()],
            api_versions: vec!["v1".into()],
            resources: vec![resource.into()],
            scope: Scope::Any,
        }
    }

    #[test]
    fn a_star_alone_leaves_out_subresources() {
        let exec = Target { subresource: "exec", ..POD };
        for (resource, pod, subresource) in [
            ("pods", true, false),
            ("*", true, false),
            ("pods/*", true, true),
            ("*/*", true, true),
            ("*/exec", false, true),
            ("services/*", false, false),
        ] {
            assert_eq!(rule(resource).matches(&POD), pod, "{resource}");
            assert_eq!(rule(resource).matches(&exec), subresource, "{resource}");
        }
    }

    #[test]
    fn a_namespace_is_cluster_scoped_although_its_request_names_one() {
        let namespace = Target { resource: "namespaces", ..POD };
        let scoped = |scope| Rule { scope, ..rule("*") };
        assert!(scoped(Scope::Cluster).matches(&namespace));
        assert!(!scoped(Scope::Namespaced).matches(&namespace));
        assert!(scoped(Scope::Namespaced).matches(&POD));
    }

    #[test]
    fn only_an_equivalent_route_takes_other_versions() {
        let other = Target { version: "v2", ..POD };
        let route =
            |match_policy| Route { rules: vec![rule("pods")], match_policy, ..Route::default() };
        assert!(route(MatchPolicy::Equivalent).matches(&other));
        assert!(!route(MatchPolicy::Exact).matches(&other));
    }
}
