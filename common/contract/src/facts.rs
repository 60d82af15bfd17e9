//! Facts: the data outside its input that a module can ask the host for.

use std::{collections::BTreeMap, fmt};

use serde::{Deserialize, Serialize};

use crate::selector::LabelSelector;

/// A request to the host for one fact.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Query {
    /// One object. Absent if there is none, or its kind is not served.
    Object {
        /// Such as `v1` or `apps/v1`.
        api_version: String,
        /// Such as `ConfigMap`.
        kind: String,
        /// `None` for a cluster-scoped kind.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        namespace: Option<String>,
        /// The object's name.
        name: String,
    },
    /// An array of objects, sorted by namespace and name. Absent if the kind is not served.
    List {
        /// Such as `v1` or `apps/v1`.
        api_version: String,
        /// Such as `ConfigMap`.
        kind: String,
        /// `None` for every namespace, or for a cluster-scoped kind.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        namespace: Option<String>,
        /// Which objects to include.
        #[serde(default, skip_serializing_if = "LabelSelector::is_empty")]
        label_selector: LabelSelector,
    },
    /// How a kind is served, as a [`Served`]. Absent if it is not.
    Kind {
        /// Such as `v1` or `apps/v1`.
        api_version: String,
        /// Such as `ConfigMap`. It may also be a resource, such as `configmaps`; the reply then has
        /// the further field `kind`.
        kind: String,
    },
    /// A kind's OpenAPI v3 schema, such as a CustomResourceDefinition's `openAPIV3Schema`.
    /// References stay unresolved, and descriptions may be left out. Absent if there is none.
    Schema {
        /// Such as `example.com/v1`.
        api_version: String,
        /// Such as `Widget`.
        kind: String,
    },
    /// Whether a user may do something, as an [`Access`]. Never absent.
    AccessReview {
        /// The user and the action.
        spec: Box<AccessReview>,
    },
    /// A name's IPv4 and IPv6 addresses, as a sorted array of strings. Absent if there is
    /// no such name or it has no address; any other failure is unknown.
    Dns {
        /// The name to resolve.
        name: String,
    },
}

impl Query {
    /// The query for the Namespace called `name`.
    pub fn namespace(name: impl Into<String>) -> Self {
        Self::Object {
            api_version: "v1".into(),
            kind: "Namespace".into(),
            namespace: None,
            name: name.into(),
        }
    }
}

impl fmt::Display for Query {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Object { kind, namespace: Some(namespace), name, .. } => {
                write!(f, "{kind} `{namespace}/{name}`")
            }
            Self::Object { kind, name, .. } => write!(f, "{kind} `{name}`"),
            Self::List { kind, namespace: Some(namespace), .. } => {
                write!(f, "the {kind} objects in namespace `{namespace}`")
            }
            Self::List { kind, .. } => write!(f, "the {kind} objects"),
            Self::Kind { api_version, kind } => write!(f, "the kind `{kind}` of `{api_version}`"),
            Self::Schema { api_version, kind } => {
                write!(f, "the schema of kind `{kind}` of `{api_version}`")
            }
            Self::AccessReview { spec } => write!(f, "an access review of `{}`", spec.user),
            Self::Dns { name } => write!(f, "the DNS name `{name}`"),
        }
    }
}

/// The reply to [`Query::Kind`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Served {
    /// The plural name in URLs and rules, such as `configmaps`.
    pub resource: String,
    /// Whether its objects live in namespaces.
    pub namespaced: bool,
}

impl Served {
    /// The reply to a [`Query::Kind`] that named the resource of `kind`.
    pub fn with_kind(&self, kind: &str) -> String {
        let Self { resource, namespaced } = self;
        serde_json::json!({"resource": resource, "namespaced": namespaced, "kind": kind})
            .to_string()
    }
}

/// Whether the `kind` of a [`Query::Kind`] is the name of a resource.
pub fn is_resource(kind: &str) -> bool {
    !kind.contains(|letter: char| letter.is_ascii_uppercase())
}

/// The `spec` of an `authorization.k8s.io/v1` SubjectAccessReview, in the same JSON.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AccessReview {
    /// The user's name.
    pub user: String,
    /// The user's UID.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub uid: String,
    /// All of the user's groups. None is added implicitly.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<String>,
    /// Extra attributes from the authenticator.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub extra: BTreeMap<String, Vec<String>>,
    /// A request for a resource. Exactly one of the two kinds of attributes is set.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resource_attributes: Option<ResourceAttributes>,
    /// A request for a non-resource URL.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub non_resource_attributes: Option<NonResourceAttributes>,
}

/// A request for a resource.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ResourceAttributes {
    /// Such as `create`.
    pub verb: String,
    /// Empty for the core group.
    pub group: String,
    /// Empty for any.
    pub version: String,
    /// Such as `certificatesigningrequests`.
    pub resource: String,
    /// Such as `nodeclient`, or empty.
    pub subresource: String,
    /// Empty for every namespace, or for a cluster-scoped resource.
    pub namespace: String,
    /// Empty for every object.
    pub name: String,
    /// The fields by which the request is narrowed. RBAC ignores it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field_selector: Option<RawSelector>,
    /// The labels by which the request is narrowed. RBAC ignores it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label_selector: Option<RawSelector>,
}

/// A selector in the syntax of a URL's query.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RawSelector {
    /// Such as `spec.nodeName=a`.
    pub raw_selector: String,
}

/// A request for a non-resource URL.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct NonResourceAttributes {
    /// Such as `get`.
    pub verb: String,
    /// Such as `/healthz`.
    pub path: String,
}

/// The reply to [`Query::AccessReview`]. The authorizer's own reason is left out, since
/// it would differ between a cluster and its manifests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Access {
    /// Whether the request would be authorized.
    pub allowed: bool,
}

/// A kind of fact that a module declares, at load, that it may ask for.
///
/// The host checks it against the grants at load, rather than at the first request.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Want {
    /// Objects or lists of one kind.
    Objects {
        /// Such as `v1` or `apps/v1`.
        api_version: String,
        /// Such as `ConfigMap`.
        kind: String,
        /// `None` for a cluster-scoped kind, or when it depends on the input.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        namespace: Option<String>,
    },
    /// Access reviews.
    AccessReviews,
    /// DNS answers.
    Dns,
}

/// The group of an `apiVersion`, which is empty for `v1`.
pub fn group(api_version: &str) -> &str {
    split_api_version(api_version).0
}

/// The group and the version of an `apiVersion`.
pub fn split_api_version(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}
