//! The names of objects, and of the sets that they belong to.

use std::fmt;

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use plimsoll_contract::facts::group;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::json::text;

/// Names the component that an object belongs to.
pub const COMPONENT_LABEL: &str = "plimsoll.dev/component";
/// Names the Site that an object belongs to.
pub const SITE_LABEL: &str = "plimsoll.dev/site";
/// Names the ApplySet that an object is a member of.
pub const PART_OF_LABEL: &str = "applyset.kubernetes.io/part-of";
/// Identifies an ApplySet, on its parent object.
pub const ID_LABEL: &str = "applyset.kubernetes.io/id";

/// An object's identity. It has no version, since every version shows the same object.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectKey {
    /// The API group; empty for the core group.
    pub group: String,
    /// Such as `Deployment`.
    pub kind: String,
    /// Empty for a cluster-scoped object.
    pub namespace: String,
    /// The `metadata.name`.
    pub name: String,
}

impl ObjectKey {
    /// The key with these parts.
    pub fn new(group: &str, kind: &str, namespace: &str, name: &str) -> Self {
        let [group, kind, namespace, name] = [group, kind, namespace, name].map(String::from);
        Self { group, kind, namespace, name }
    }

    /// The key of `object`.
    pub fn of(object: &Value) -> Self {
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

    /// The namespace, unless the object is cluster-scoped.
    pub fn namespace(&self) -> Option<&str> {
        Some(self.namespace.as_str()).filter(|name| !name.is_empty())
    }

    /// The group and the kind, for matching on both.
    pub fn group_kind(&self) -> (&str, &str) {
        (&self.group, &self.kind)
    }

    /// Whether the object is a CustomResourceDefinition.
    pub fn is_definition(&self) -> bool {
        self.group_kind() == ("apiextensions.k8s.io", "CustomResourceDefinition")
    }

    /// Whether the object is a Namespace.
    pub fn is_namespace(&self) -> bool {
        self.group_kind() == ("", "Namespace")
    }

    /// Whether the kind is a custom resource.
    pub fn is_custom(&self) -> bool {
        plimsoll_manifests::builtin_kind(&self.group, &self.kind).is_none()
    }

    /// Whether the object is a ConfigMap or a Secret.
    pub fn is_config(&self) -> bool {
        matches!(self.group_kind(), ("", "ConfigMap" | "Secret"))
    }

    /// Whether the object is a Secret.
    pub fn is_secret(&self) -> bool {
        self.group_kind() == ("", "Secret")
    }

    /// Whether the object is a Pod or runs Pods.
    pub fn is_workload(&self) -> bool {
        self.stage() == 4
    }

    /// Whether the object is a webhook configuration or an APIService.
    pub fn is_registration(&self) -> bool {
        self.stage() == 6 && (self.kind == "APIService" || self.kind.ends_with("Configuration"))
    }

    /// Objects are applied in ascending order of their stage.
    pub fn stage(&self) -> u8 {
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

impl fmt::Display for ObjectKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace() {
            Some(namespace) => write!(f, "{} `{namespace}/{}`", self.kind, self.name),
            None => write!(f, "{} `{}`", self.kind, self.name),
        }
    }
}

/// Objects that are applied and pruned together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SetName {
    /// A component's `crds/`. They are never pruned, and so have no inventory.
    Definitions(String),
    /// A singleton, or what the Sites of a component share.
    Common(String),
    /// A component's objects for one Site.
    Site(String, String),
}

impl SetName {
    /// The component that the set belongs to.
    pub fn component(&self) -> &str {
        let (Self::Definitions(name) | Self::Common(name) | Self::Site(name, _)) = self;
        name
    }

    /// The name of the Inventory. Names are unique because a component's name has no dot.
    pub fn inventory(&self) -> String {
        match self {
            Self::Definitions(component) => format!("{component}/crds"),
            Self::Common(component) => component.clone(),
            Self::Site(component, site) => format!("{component}.{}", shortened(site, 189)),
        }
    }

    /// The Secret that has the set's release, if the component is a chart.
    pub fn release_secret(&self, operator_namespace: &str) -> ObjectKey {
        let name = shortened(&format!("plimsoll-release-{}", self.inventory()), 253);
        ObjectKey::new("", "Secret", operator_namespace, &name)
    }

    /// The set's ApplySet id.
    pub fn id(&self) -> String {
        apply_set_id(&self.inventory(), "", "Inventory", "plimsoll.dev")
    }

    /// Marks `object` as a member.
    pub fn label(&self, object: &mut Value) {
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

/// Whether `name` is a DNS subdomain, as the names of most kinds of object must be.
pub fn is_dns_subdomain(name: &str) -> bool {
    let is_edge = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_label = |label: &str| {
        label.starts_with(is_edge)
            && label.ends_with(is_edge)
            && label.chars().all(|c| is_edge(c) || c == '-')
    };
    name.len() <= 253 && name.split('.').all(is_label)
}

/// The SHA-256 of `bytes`, in hexadecimal.
pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    plimsoll_runtime::Digest::of(bytes.as_ref()).hex()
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
