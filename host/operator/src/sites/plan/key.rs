//! The names of objects, and of the sets that they belong to.

use std::fmt;

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use plimsoll_contract::facts::group;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::sha256;
use crate::sites::json::text;

pub(crate) const COMPONENT_LABEL: &str = "plimsoll.dev/component";
pub(crate) const SITE_LABEL: &str = "plimsoll.dev/site";
/// On the members of an ApplySet, and on its parent.
pub(crate) const PART_OF_LABEL: &str = "applyset.kubernetes.io/part-of";
pub(crate) const ID_LABEL: &str = "applyset.kubernetes.io/id";

/// An object's identity. The version is no part of it: it is only a way to look at one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub(crate) group: String,
    pub(crate) kind: String,
    /// Empty for a cluster-scoped object.
    pub(crate) namespace: String,
    pub(crate) name: String,
}

impl Key {
    pub(crate) fn new(group: &str, kind: &str, namespace: &str, name: &str) -> Self {
        let [group, kind, namespace, name] = [group, kind, namespace, name].map(String::from);
        Self { group, kind, namespace, name }
    }

    pub(crate) fn of(object: &Value) -> Self {
        let (metadata, group) = (&object["metadata"], group(text(&object["apiVersion"])));
        Self::new(
            group,
            text(&object["kind"]),
            text(&metadata["namespace"]),
            text(&metadata["name"]),
        )
    }

    /// The key as a relative path, such as `apps/Deployment/shop/web`.
    pub fn path(&self) -> String {
        let parts = [&self.group, &self.kind, &self.namespace, &self.name].map(String::as_str);
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("/")
    }

    pub(crate) fn namespace(&self) -> Option<&str> {
        Some(self.namespace.as_str()).filter(|name| !name.is_empty())
    }

    pub(crate) fn group_kind(&self) -> (&str, &str) {
        (&self.group, &self.kind)
    }

    pub(crate) fn is_definition(&self) -> bool {
        self.group_kind() == ("apiextensions.k8s.io", "CustomResourceDefinition")
    }

    pub(crate) fn is_namespace(&self) -> bool {
        self.group_kind() == ("", "Namespace")
    }

    /// Whether Kubernetes itself has no such kind.
    pub(crate) fn is_custom(&self) -> bool {
        plimsoll_manifests::builtin_kind(&self.group, &self.kind).is_none()
    }

    pub(crate) fn is_config(&self) -> bool {
        matches!(self.group_kind(), ("", "ConfigMap" | "Secret"))
    }

    pub(crate) fn is_secret(&self) -> bool {
        self.group_kind() == ("", "Secret")
    }

    pub(crate) fn is_workload(&self) -> bool {
        self.stage() == 4
    }

    /// Whether it makes the API server call a backend.
    pub(crate) fn is_registration(&self) -> bool {
        self.stage() == 6 && (self.kind == "APIService" || self.kind.ends_with("Configuration"))
    }

    /// Its place in the order of applying.
    pub(crate) fn stage(&self) -> u8 {
        const RBAC: &str = "rbac.authorization.k8s.io";
        match self.group_kind() {
            _ if self.is_definition() => 0,
            ("", "Namespace") | (RBAC, "ClusterRole") => 0,
            (group, kind) if group.ends_with(".k8s.io") && kind.ends_with("Class") => 1,
            ("", "Service") => 3,
            ("", "Pod" | "ReplicationController") | ("apps" | "batch", _) => 4,
            ("" | RBAC, _) => 2,
            ("admissionregistration.k8s.io" | "apiregistration.k8s.io", _) => 6,
            _ => 5,
        }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace() {
            Some(namespace) => write!(f, "{} `{namespace}/{}`", self.kind, self.name),
            None => write!(f, "{} `{}`", self.kind, self.name),
        }
    }
}

/// Objects that are applied and pruned together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum SetName {
    /// A component's `crds/`. They are never pruned, and so have no inventory.
    Definitions(String),
    /// A singleton, or what the Sites of a component share.
    Common(String),
    /// A component's objects for one Site.
    Site(String, String),
}

impl SetName {
    pub(crate) fn component(&self) -> &str {
        let (Self::Definitions(name) | Self::Common(name) | Self::Site(name, _)) = self;
        name
    }

    /// The name of its Inventory. A component's name has no dot, so no two are alike.
    pub(crate) fn inventory(&self) -> String {
        match self {
            Self::Definitions(component) => format!("{component}/crds"),
            Self::Common(component) => component.clone(),
            Self::Site(component, site) => format!("{component}.{}", shortened(site, 189)),
        }
    }

    pub(crate) fn id(&self) -> String {
        apply_set_id(&self.inventory(), "", "Inventory", "plimsoll.dev")
    }

    /// Marks `object` as a member.
    pub(crate) fn label(&self, object: &mut Value) {
        let labels = &mut object["metadata"]["labels"];
        labels[COMPONENT_LABEL] = self.component().into();
        labels[PART_OF_LABEL] = self.id().into();
        if let Self::Site(_, site) = self {
            labels[SITE_LABEL] = shortened(site, 63).into();
        }
    }
}

fn apply_set_id(name: &str, namespace: &str, kind: &str, group: &str) -> String {
    let hash = Sha256::digest(format!("{name}.{namespace}.{kind}.{group}"));
    format!("applyset-{}-v1", URL_SAFE_NO_PAD.encode(hash))
}

/// `name`, or its start and a hash of the whole if it is longer than `most`.
fn shortened(name: &str, most: usize) -> String {
    match name.get(..most - 11).filter(|_| name.len() > most) {
        Some(start) => format!("{}-{}", start.trim_end_matches(['.', '-']), &sha256(name)[..10]),
        None => name.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_apply_sets_id_is_the_one_that_kubectl_computes() {
        assert_eq!(
            apply_set_id("test-foo", "test-ns", "Foo", "foo.bar"),
            "applyset-f9Rk5tKHoB72oV1tU2iFKxDwL8MBZTjMHFQ8V9WNNlA-v1"
        );
    }

    #[test]
    fn the_longest_names_still_give_distinct_inventories() {
        let [a, b] =
            ["a", "b"].map(|end| SetName::Site("c".repeat(63), "s".repeat(252) + end).inventory());
        assert_eq!((a.len(), b.len()), (253, 253));
        assert_ne!(a, b);
    }
}
