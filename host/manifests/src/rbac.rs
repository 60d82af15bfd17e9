//! Access reviews, answered from manifests as Kubernetes' RBAC authorizer answers them.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::OnceLock,
};

use plimsoll_contract::{Diagnostic, facts::AccessReview, selector::LabelSelector};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Object;

const GROUP: &str = "rbac.authorization.k8s.io";

/// A namespace, or `None` for the whole cluster.
type Scope = Option<String>;

/// A role's scope and name.
type RoleKey = (Scope, String);

/// The roles and bindings among the facts. None may be added after the first review.
#[derive(Debug)]
pub(crate) struct Rbac {
    roles: BTreeMap<RoleKey, Role>,
    has_bindings: bool,
    /// The roles that each subject has in each scope.
    granted: BTreeMap<(Subject, Scope), BTreeSet<RoleKey>>,
    /// The subjects that are bound, anywhere, to a role that is not among the facts.
    unresolved: OnceLock<BTreeSet<Subject>>,
}

/// A ServiceAccount is a user.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Subject {
    User(String),
    Group(String),
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Role {
    metadata: Metadata,
    rules: Vec<Rule>,
    aggregation_rule: Option<Aggregation>,
    /// The ClusterRoles that `aggregation_rule` selects.
    #[serde(skip)]
    aggregated: OnceLock<Vec<RoleKey>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Metadata {
    labels: BTreeMap<String, String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Aggregation {
    cluster_role_selectors: Vec<LabelSelector>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Rule {
    verbs: Vec<String>,
    api_groups: Vec<String>,
    resources: Vec<String>,
    resource_names: Vec<String>,
    #[serde(rename = "nonResourceURLs")]
    non_resource_urls: Vec<String>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Binding {
    #[serde(default)]
    subjects: Vec<Reference>,
    role_ref: Reference,
}

#[derive(Debug, Deserialize)]
struct Reference {
    kind: String,
    name: String,
    #[serde(default)]
    namespace: String,
}

/// Starts with the built-in roles that node bootstrap binds to, which manifests leave out.
impl Default for Rbac {
    fn default() -> Self {
        let role = |name: &str, rule: Value| {
            let rules = serde_json::from_value(json!([rule])).unwrap_or_default();
            ((None, name.to_owned()), Role { rules, ..Role::default() })
        };
        let node = |subresource: &str| {
            let name =
                format!("system:certificates.k8s.io:certificatesigningrequests:{subresource}");
            let rule = json!({
                "verbs": ["create"],
                "apiGroups": ["certificates.k8s.io"],
                "resources": [format!("certificatesigningrequests/{subresource}")],
            });
            role(&name, rule)
        };
        let all = json!({"verbs": ["*"], "apiGroups": ["*"], "resources": ["*"], "nonResourceURLs": ["*"]});
        let roles = [node("nodeclient"), node("selfnodeclient"), role("cluster-admin", all)];
        let (granted, unresolved) = Default::default();
        Self { roles: roles.into(), has_bindings: false, granted, unresolved }
    }
}

impl Rbac {
    /// Adds `object`, which is in `scope`, if it is a role or a binding.
    pub(crate) fn add(&mut self, object: &Object, scope: Scope) -> Result<(), Diagnostic> {
        let (kind, name) = (object.kind.as_str(), &object.name);
        let added = match (object.group(), kind) {
            (GROUP, "Role" | "ClusterRole") => serde_json::from_value(object.value())
                .map(|role| drop(self.roles.insert((scope, name.clone()), role))),
            (GROUP, "RoleBinding" | "ClusterRoleBinding") => {
                serde_json::from_value(object.value()).map(|binding| self.bind(&scope, &binding))
            }
            _ => Ok(()),
        };
        added.map_err(|_| {
            let fields = if kind.ends_with("Role") { "`rules`" } else { "`subjects` or `roleRef`" };
            Diagnostic::new(format!("{kind} `{name}` has malformed {fields}")).at(object.position())
        })
    }

    fn bind(&mut self, scope: &Scope, Binding { subjects, role_ref }: &Binding) {
        self.has_bindings = true;
        let role_scope = match role_ref.kind.as_str() {
            "ClusterRole" => None,
            "Role" if scope.is_some() => scope.clone(),
            _ => return,
        };
        for subject in subjects.iter().filter_map(|subject| subject.resolve(scope)) {
            let roles = self.granted.entry((subject, scope.clone())).or_default();
            roles.insert((role_scope.clone(), role_ref.name.clone()));
        }
    }

    /// Whether the answer is reliable, rather than a denial caused by missing bindings or roles.
    pub(crate) fn can_answer(&self, review: &AccessReview) -> bool {
        let unresolved = self.unresolved.get_or_init(|| {
            (self.granted.iter())
                .filter(|(_, roles)| roles.iter().any(|role| !self.roles.contains_key(role)))
                .map(|((subject, _), _)| subject.clone())
                .collect()
        });
        self.has_bindings && !subjects(review).any(|it| unresolved.contains(&it))
            || self.allows(review)
    }

    pub(crate) fn allows(&self, review: &AccessReview) -> bool {
        // This group bypasses every authorizer.
        if review.groups.iter().any(|group| group == "system:masters") {
            return true;
        }
        let namespace = review.resource_attributes.as_ref().map(|attrs| attrs.namespace.clone());
        let mut seen: BTreeSet<_> = subjects(review)
            .flat_map(|subject| [(subject.clone(), None), (subject, namespace.clone())])
            .filter_map(|key| self.granted.get(&key))
            .flatten()
            .collect();
        let mut pending = Vec::from_iter(seen.iter().copied());
        while let Some(key) = pending.pop() {
            let Some(role) = self.roles.get(key) else { continue };
            match &role.aggregation_rule {
                // A controller replaces such a role's rules with those of the roles that it selects.
                Some(aggregation) if key.0.is_none() => {
                    let aggregated = role.aggregated.get_or_init(|| self.selected(aggregation));
                    pending.extend(aggregated.iter().filter(|key| seen.insert(*key)));
                }
                _ if role.rules.iter().any(|rule| rule.allows(review)) => return true,
                _ => {}
            }
        }
        false
    }

    fn selected(&self, aggregation: &Aggregation) -> Vec<RoleKey> {
        let cluster_roles = self.roles.iter().take_while(|((scope, _), _)| scope.is_none());
        let selected = cluster_roles.filter(|(_, role)| {
            let label = |key: &str| role.metadata.labels.get(key).map(String::as_str);
            aggregation.cluster_role_selectors.iter().any(|selector| selector.matches(label))
        });
        selected.map(|(key, _)| key.clone()).collect()
    }
}

fn subjects(review: &AccessReview) -> impl Iterator<Item = Subject> {
    let groups = review.groups.iter().cloned().map(Subject::Group);
    groups.chain([Subject::User(review.user.clone())])
}

impl Reference {
    /// The subject that this refers to, in a binding with `scope`.
    fn resolve(&self, scope: &Scope) -> Option<Subject> {
        match self.kind.as_str() {
            "User" => Some(Subject::User(self.name.clone())),
            "Group" => Some(Subject::Group(self.name.clone())),
            "ServiceAccount" => {
                let own = Some(&self.namespace).filter(|own| !own.is_empty());
                let namespace = own.or(scope.as_ref())?;
                Some(Subject::User(format!("system:serviceaccount:{namespace}:{}", self.name)))
            }
            _ => None,
        }
    }
}

impl Rule {
    fn allows(&self, review: &AccessReview) -> bool {
        let has =
            |list: &[String], wanted: &str| list.iter().any(|item| item == "*" || item == wanted);
        if let Some(attrs) = &review.resource_attributes {
            let resource = match attrs.subresource.as_str() {
                "" => has(&self.resources, &attrs.resource),
                part => [&*attrs.resource, "*"]
                    .iter()
                    .any(|r| has(&self.resources, &format!("{r}/{part}"))),
            };
            return resource
                && has(&self.verbs, &attrs.verb)
                && has(&self.api_groups, &attrs.group)
                && (self.resource_names.is_empty() || self.resource_names.contains(&attrs.name));
        }
        review.non_resource_attributes.as_ref().is_some_and(|attrs| {
            let covers = |url: &String| {
                *url == attrs.path
                    || url.ends_with('*') && attrs.path.starts_with(url.trim_end_matches('*'))
            };
            has(&self.verbs, &attrs.verb) && self.non_resource_urls.iter().any(covers)
        })
    }
}
