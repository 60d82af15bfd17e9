//! Roles and their bindings.

use serde_json::Value;

use super::selectors::label_selector;
use crate::{
    field::Field,
    syntax::{dns_subdomain, path_segment},
};

const GROUP: &str = "rbac.authorization.k8s.io";

fn is_namespaced(object: Field<'_>) -> bool {
    !object.get("kind").text().starts_with("Cluster")
}

pub(super) fn role(role: Field<'_>, _old: &Value) {
    for rule in role.get("rules").items() {
        rule.require_all(&["verbs"]);
        match rule.optional("nonResourceURLs") {
            Some(urls) if is_namespaced(role) => urls.invalid("only a ClusterRole may have it"),
            Some(urls)
                if ["apiGroups", "resources", "resourceNames"].iter().any(|it| rule.has(it)) =>
            {
                urls.invalid("a rule is about either resources or URLs");
            }
            Some(_) => {}
            None => rule.require_all(&["apiGroups", "resources"]),
        }
    }
    let selectors =
        role.optional("aggregationRule").and_then(|it| it.get("clusterRoleSelectors").require());
    selectors.into_iter().flat_map(Field::items).for_each(label_selector);
}

pub(super) fn binding(binding: Field<'_>, old: &Value) {
    let role = binding.get("roleRef");
    role.get("apiGroup").one_of(&[GROUP]);
    role.get("kind").one_of(if is_namespaced(binding) {
        &["ClusterRole", "Role"]
    } else {
        &["ClusterRole"]
    });
    role.get("name").require_matching(path_segment);
    if !old.is_null() {
        role.immutable(&old["roleRef"]);
    }
    for subject in binding.get("subjects").items() {
        let [kind, group, name] = ["kind", "apiGroup", "name"].map(|name| subject.get(name));
        kind.one_of(&["Group", "ServiceAccount", "User"]);
        name.require();
        match kind.text() {
            "ServiceAccount" => {
                name.empty_or_matches(dns_subdomain);
                if group.is_set() {
                    group.invalid("a ServiceAccount is in the core group; leave it out");
                }
                if !is_namespaced(binding) {
                    subject.require_all(&["namespace"]);
                }
            }
            "Group" | "User" => group.one_of(&[GROUP]),
            _ => {}
        }
    }
}
