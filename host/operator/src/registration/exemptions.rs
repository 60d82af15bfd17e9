//! What a cluster needs in order to recover, which no webhook may stand in the way of.
//!
//! All of it is part of the registration: an exemption inside the operator is of
//! no use while the operator is down. The offline commands read the same tests.

use std::collections::BTreeSet;

use plimsoll_contract::admission::{Rule, Target};
use serde_json::{Value, json};

/// Namespaced resources, by group, that no condition below is about. The API server
/// converts a whole object to evaluate any condition, so the busiest requests are spared.
const ORDINARY: [(&str, &[&str]); 3] = [
    ("", &["pods", "podtemplates", "replicationcontrollers", "secrets", "configmaps"]),
    ("apps", &["*", "daemonsets", "deployments", "replicasets", "statefulsets"]),
    ("batch", &["*", "cronjobs", "jobs"]),
];

/// The CustomResourceDefinitions that the operator applies when it starts.
const DEFINITIONS: [&str; 8] = [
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
    /// It continues the words "the operator exempts".
    pub why: &'static str,
}

const NAMESPACE: Exemption =
    Exemption { name: "namespace", why: "this namespace, so that the cluster can recover" };
/// The API server's own doing.
const CONFIGURATION: Exemption = Exemption {
    name: "admission-configuration",
    why: "webhook configurations and admission policies, which no webhook is sent",
};

/// A test of a request, which both the API server and this process can make.
#[derive(Clone, Debug)]
enum Test {
    Group(&'static [&'static str]),
    Resource(&'static [&'static str]),
    Name(&'static [&'static str]),
    User(&'static str),
    MemberOf(Vec<String>),
    NoNamespace,
    All(Vec<Test>),
    Any(Vec<Test>),
}

struct Request<'a> {
    target: &'a Target<'a>,
    name: &'a str,
    user: &'a str,
    groups: &'a [String],
}

impl Test {
    fn cel(&self) -> String {
        let joined = |tests: &[Self], operator| {
            tests.iter().map(|test| format!("({})", test.cel())).collect::<Vec<_>>().join(operator)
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
            Self::All(tests) => joined(tests, " && "),
            Self::Any(tests) => joined(tests, " || "),
        }
    }

    /// Whether it can hold for any request that `rule` matches.
    fn may_hold(&self, rule: &Rule) -> bool {
        let overlaps = |entries: &[String], names: &[&str]| {
            let mut firsts = entries.iter().filter_map(|entry| entry.split('/').next());
            firsts.any(|first| first == "*" || names.contains(&first))
        };
        match self {
            Self::Group(names) => overlaps(&rule.api_groups, names),
            Self::Resource(names) => overlaps(&rule.resources, names),
            Self::All(tests) => tests.iter().all(|test| test.may_hold(rule)),
            Self::Any(tests) => tests.iter().any(|test| test.may_hold(rule)),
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
            Self::All(tests) => tests.iter().all(|test| test.holds(request)),
            Self::Any(tests) => tests.iter().any(|test| test.holds(request)),
        }
    }
}

/// The requests that the operator's webhooks leave out.
#[derive(Clone, Debug)]
pub struct Exemptions {
    namespaces: BTreeSet<String>,
    tests: Vec<(Exemption, Test)>,
}

impl Default for Exemptions {
    fn default() -> Self {
        Self::new(&Self::DEFAULT_NAMESPACES.map(String::from).into())
    }
}

impl Exemptions {
    /// What is exempt under an operator that is installed without options.
    pub const DEFAULT_NAMESPACES: [&str; 2] = ["kube-system", "plimsoll-system"];

    /// `namespaces` are the operator's own and those of `--exempt-namespace`.
    pub fn new(namespaces: &BTreeSet<String>) -> Self {
        use Test::{All, Any, Group, MemberOf, Name, NoNamespace, Resource, User};
        let accounts =
            namespaces.iter().map(|name| format!("system:serviceaccounts:{name}")).collect();
        let tests = [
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
            // They sign certificates, lift taints and keep a network's own resources.
            (
                "system-controllers",
                "cluster-scoped requests by the controller manager and from exempt namespaces",
                All(vec![
                    NoNamespace,
                    Any(vec![User("system:kube-controller-manager"), MemberOf(accounts)]),
                ]),
            ),
        ];
        let tests = tests.map(|(name, why, test)| (Exemption { name, why }, test)).into();
        Self { namespaces: namespaces.clone(), tests }
    }

    /// Why no webhook of the operator gets a request by `user` about the object called `name`,
    /// whatever the webhook's rules are.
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
        if is_ordinary(target.group, target.resource) {
            return None;
        }
        let request = Request { target, name, user, groups };
        self.tests.iter().find(|(_, test)| test.holds(&request)).map(|(exemption, _)| *exemption)
    }

    pub(super) fn namespace_selector(&self) -> Value {
        json!({"matchExpressions": [
            {"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": self.namespaces},
        ]})
    }

    /// The `matchConditions` of a webhook with `rules`; null if it needs none.
    pub(super) fn conditions(&self, rules: &[Rule]) -> Value {
        let all_ordinary = rules.iter().all(|rule| {
            rule.api_groups.iter().all(|group| rule.resources.iter().all(|r| is_ordinary(group, r)))
        });
        let condition = |(Exemption { name, .. }, test): &(Exemption, Test)| json!({"name": format!("exempt-{name}"), "expression": format!("!({})", test.cel())});
        // The API server compiles each condition of each webhook.
        let needed =
            self.tests.iter().filter(|(_, test)| rules.iter().any(|rule| test.may_hold(rule)));
        if all_ordinary { Value::Null } else { needed.map(condition).collect() }
    }
}

fn is_ordinary(group: &str, resource: &str) -> bool {
    let resource = resource.split_once('/').map_or(resource, |(resource, _)| resource);
    ORDINARY.iter().any(|(known, resources)| *known == group && resources.contains(&resource))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_rules_about_ordinary_resources_go_without_conditions() {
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
    fn every_definition_of_the_operator_is_exempt() {
        let all = crate::definitions();
        let names: BTreeSet<_> =
            all.iter().filter_map(|it| it["metadata"]["name"].as_str()).collect();
        assert_eq!(names, DEFINITIONS.into());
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
