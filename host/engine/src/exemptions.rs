//! The requests that no webhook receives, so that a cluster can always recover.
//!
//! Exemptions are part of the webhook configurations, because they must also hold while the
//! operator is down. The offline commands evaluate the same conditions.

use std::collections::BTreeSet;

use plimsoll_contract::admission::{Rule, Target};
use serde_json::{Value, json};

/// Busy namespaced resources, by group, that no condition below exempts. Their webhooks get no
/// `matchConditions`, because the API server converts the whole object to evaluate one.
const NEVER_EXEMPT: [(&str, &[&str]); 3] = [
    ("", &["pods", "podtemplates", "replicationcontrollers", "secrets", "configmaps"]),
    ("apps", &["*", "daemonsets", "deployments", "replicasets", "statefulsets"]),
    ("batch", &["*", "cronjobs", "jobs"]),
];

/// The CustomResourceDefinitions that the operator applies when it starts.
pub const DEFINITIONS: [&str; 8] = [
    "modules.plimsoll.dev",
    "blobs.plimsoll.dev",
    "inventories.plimsoll.dev",
    "machinestatuses.plimsoll.dev",
    "migrations.plimsoll.dev",
    "nodeconfigs.plimsoll.dev",
    "nodeconfigtemplates.plimsoll.dev",
    "sites.plimsoll.dev",
];

/// Why a request reaches no module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Exemption {
    /// One of a closed set, such as `namespace` or `leases`.
    pub name: &'static str,
    /// An explanation that continues the words "the operator exempts".
    pub why: &'static str,
}

const NAMESPACE: Exemption =
    Exemption { name: "namespace", why: "this namespace, so that the cluster can recover" };
/// The API server itself applies this exemption.
const CONFIGURATION: Exemption = Exemption {
    name: "admission-configuration",
    why: "webhook configurations and admission policies, which no webhook is sent",
};

/// A condition on a request. The API server evaluates it as CEL, and this process directly.
#[derive(Clone, Debug)]
enum Condition {
    Group(&'static [&'static str]),
    Resource(&'static [&'static str]),
    Name(&'static [&'static str]),
    User(&'static str),
    MemberOf(Vec<String>),
    NoNamespace,
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

struct Request<'a> {
    target: &'a Target<'a>,
    name: &'a str,
    user: &'a str,
    groups: &'a [String],
}

impl Condition {
    fn cel(&self) -> String {
        let joined = |conditions: &[Self], operator| {
            conditions
                .iter()
                .map(|condition| format!("({})", condition.cel()))
                .collect::<Vec<_>>()
                .join(operator)
        };
        match self {
            Self::Group(names) => format!("request.resource.group in {}", json!(names)),
            Self::Resource(names) => format!("request.resource.resource in {}", json!(names)),
            Self::Name(names) => format!("has(request.name) && request.name in {}", json!(names)),
            Self::User(name) => {
                format!("has(request.userInfo.username) && request.userInfo.username == '{name}'")
            }
            Self::MemberOf(groups) => format!(
                "has(request.userInfo.groups) && request.userInfo.groups.exists(g, g in {})",
                json!(groups)
            ),
            Self::NoNamespace => "!has(request.namespace) || request.namespace == ''".into(),
            Self::All(conditions) => joined(conditions, " && "),
            Self::Any(conditions) => joined(conditions, " || "),
        }
    }

    /// Whether the condition can hold for any request that `rule` matches.
    fn may_hold(&self, rule: &Rule) -> bool {
        let overlaps = |entries: &[String], names: &[&str]| {
            let mut firsts = entries.iter().filter_map(|entry| entry.split('/').next());
            firsts.any(|first| first == "*" || names.contains(&first))
        };
        match self {
            Self::Group(names) => overlaps(&rule.api_groups, names),
            Self::Resource(names) => overlaps(&rule.resources, names),
            Self::All(conditions) => conditions.iter().all(|condition| condition.may_hold(rule)),
            Self::Any(conditions) => conditions.iter().any(|condition| condition.may_hold(rule)),
            Self::Name(_) | Self::User(_) | Self::MemberOf(_) | Self::NoNamespace => true,
        }
    }

    fn holds(&self, request: &Request<'_>) -> bool {
        match self {
            Self::Group(names) => names.contains(&request.target.group),
            Self::Resource(names) => names.contains(&request.target.resource),
            Self::Name(names) => names.contains(&request.name),
            Self::User(name) => request.user == *name,
            Self::MemberOf(groups) => request.groups.iter().any(|group| groups.contains(group)),
            // A request about a Namespace is in that namespace.
            Self::NoNamespace => {
                request.target.namespace.is_empty() && !request.target.is_namespace()
            }
            Self::All(conditions) => conditions.iter().all(|condition| condition.holds(request)),
            Self::Any(conditions) => conditions.iter().any(|condition| condition.holds(request)),
        }
    }
}

/// The requests that the operator's webhooks leave out.
#[derive(Clone, Debug)]
pub struct Exemptions {
    namespaces: BTreeSet<String>,
    conditions: Vec<(Exemption, Condition)>,
}

impl Default for Exemptions {
    fn default() -> Self {
        Self::new(&Self::DEFAULT_NAMESPACES.map(String::from).into())
    }
}

impl Exemptions {
    /// The exempt namespaces of a default installation.
    pub const DEFAULT_NAMESPACES: [&str; 2] = ["kube-system", "plimsoll-system"];

    /// `namespaces` are the operator's own and those of `--exempt-namespace`.
    pub fn new(namespaces: &BTreeSet<String>) -> Self {
        use Condition::{All, Any, Group, MemberOf, Name, NoNamespace, Resource, User};
        let accounts =
            namespaces.iter().map(|name| format!("system:serviceaccounts:{name}")).collect();
        let conditions = [
            (
                "leases",
                "Leases, for leader elections and node heartbeats",
                All(vec![Group(&["coordination.k8s.io"]), Resource(&["leases"])]),
            ),
            (
                "reviews",
                "token and access reviews, on which other components depend",
                Group(&["authentication.k8s.io", "authorization.k8s.io"]),
            ),
            (
                "modules",
                "Modules and their Blobs, so that a broken one can be mended",
                All(vec![Group(&["plimsoll.dev"]), Resource(&["modules", "blobs"])]),
            ),
            (
                "module-definition",
                "its own definitions, so that it can start and a broken Module can be mended",
                All(vec![Group(&["apiextensions.k8s.io"]), Name(&DEFINITIONS)]),
            ),
            (
                "api-server",
                "the API server itself, which keeps the `kubernetes` Service and the built-in roles",
                User("system:apiserver"),
            ),
            (
                "joining-nodes",
                "what a node writes in order to join",
                All(vec![
                    Resource(&["nodes", "csinodes", "certificatesigningrequests"]),
                    MemberOf(vec!["system:nodes".into(), "system:bootstrappers".into()]),
                ]),
            ),
            // These controllers sign certificates, remove taints and manage the network's resources.
            (
                "system-controllers",
                "cluster-scoped requests by the controller manager and from exempt namespaces",
                All(vec![
                    NoNamespace,
                    Any(vec![User("system:kube-controller-manager"), MemberOf(accounts)]),
                ]),
            ),
        ];
        let conditions =
            conditions.map(|(name, why, condition)| (Exemption { name, why }, condition)).into();
        Self { namespaces: namespaces.clone(), conditions }
    }

    /// The exemption, if any, that covers a request by `user` for the object called `name`.
    pub fn reason(
        &self,
        target: &Target<'_>,
        name: &str,
        user: &str,
        groups: &[String],
    ) -> Option<Exemption> {
        if target.group == "admissionregistration.k8s.io" {
            return Some(CONFIGURATION);
        }
        if self.namespaces.contains(if target.is_namespace() { name } else { target.namespace }) {
            return Some(NAMESPACE);
        }
        if is_never_exempt(target.group, target.resource) {
            return None;
        }
        let request = Request { target, name, user, groups };
        self.conditions
            .iter()
            .find(|(_, condition)| condition.holds(&request))
            .map(|(exemption, _)| *exemption)
    }

    /// The `namespaceSelector` of every webhook.
    pub fn namespace_selector(&self) -> Value {
        json!({"matchExpressions": [
            {"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": self.namespaces},
        ]})
    }

    /// Whether a webhook for `resource`, as a rule names it, needs [`Self::conditions`].
    pub fn has_conditions(group: &str, resource: &str) -> bool {
        !is_never_exempt(group, resource)
    }

    /// The `matchConditions` of a webhook with `rules`; null if it needs none.
    pub fn conditions(&self, rules: &[Rule]) -> Value {
        let none_exempt = rules.iter().all(|rule| {
            rule.api_groups
                .iter()
                .all(|group| rule.resources.iter().all(|r| is_never_exempt(group, r)))
        });
        let to_json = |(Exemption { name, .. }, condition): &(Exemption, Condition)| json!({"name": format!("exempt-{name}"), "expression": format!("!({})", condition.cel())});
        // The API server compiles each condition of each webhook.
        let needed = self
            .conditions
            .iter()
            .filter(|(_, condition)| rules.iter().any(|rule| condition.may_hold(rule)));
        if none_exempt { Value::Null } else { needed.map(to_json).collect() }
    }
}

fn is_never_exempt(group: &str, resource: &str) -> bool {
    let resource = resource.split_once('/').map_or(resource, |(resource, _)| resource);
    NEVER_EXEMPT.iter().any(|(known, resources)| *known == group && resources.contains(&resource))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_rules_for_never_exempt_resources_have_no_conditions() {
        let exemptions = Exemptions::default();
        for (group, resource, conditions) in [
            ("", "pods/exec", false),
            ("apps", "*", false),
            ("", "*", true),
            ("", "services", true),
            ("*", "pods", true),
            ("example.com", "pods", true),
        ] {
            let rule = Rule {
                api_groups: vec![group.into()],
                resources: vec![resource.into()],
                ..Rule::default()
            };
            assert_eq!(exemptions.conditions(&[rule]).is_array(), conditions, "{group}/{resource}");
        }
    }

    #[test]
    fn says_why_a_request_is_exempt() {
        let agent = "system:serviceaccounts:kube-system";
        for ((group, resource, namespace, name), member_of, expected) in [
            (("", "pods", "kube-system", "a"), "", Some("namespace")),
            (("", "pods", "default", "kube-system"), agent, None),
            (("", "namespaces", "", "plimsoll-system"), "", Some("namespace")),
            (("", "namespaces", "shop", "shop"), agent, None),
            (("coordination.k8s.io", "leases", "default", "a"), "", Some("leases")),
            (("example.com", "leases", "default", "a"), "", None),
            (("plimsoll.dev", "modules", "", "a"), "", Some("modules")),
            (("plimsoll.dev", "sites", "", "a"), "", None),
            (("", "nodes", "", "a"), "system:nodes", Some("joining-nodes")),
            (("", "nodes", "", "a"), agent, Some("system-controllers")),
            (("", "nodes", "", "a"), "", None),
        ] {
            let target = Target { group, resource, namespace, ..Target::default() };
            let found = Exemptions::default().reason(&target, name, "someone", &[member_of.into()]);
            assert_eq!(found.map(|it| it.name), expected, "{resource} {name} by {member_of}");
        }
    }
}
