//! A module's permissions.

use plimsoll_contract::{
    Diagnostic,
    facts::{Query, Want, group},
};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::Kind;

/// A module's permissions. By default it has none.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Grants {
    /// The objects that the module may read. An admission module may always read Namespaces.
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "drop_empty_namespaces")]
    pub read: Vec<ReadGrant>,
    /// Whether the module may make access reviews, for any user.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub access_reviews: bool,
    /// Whether the module may look up DNS names.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub dns: bool,
    /// Whether the module may patch the objects that it admits.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub mutate: bool,
    /// The signers whose requests the module may decide: a name, `DOMAIN/*`, or `*` for all.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub signers: Vec<String>,
    /// The objects that the module may deploy as a component.
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "drop_empty_namespaces")]
    pub apply: Vec<ApplyGrant>,
}

/// Drops each grant that has `namespaces: []`. Once parsed, it would equal a grant that omits the
/// field, which allows far more.
fn drop_empty_namespaces<'de, D: Deserializer<'de>, G: DeserializeOwned>(
    deserializer: D,
) -> Result<Vec<G>, D::Error> {
    let grants = Vec::<Value>::deserialize(deserializer)?.into_iter();
    grants
        .filter(|grant| !grant["namespaces"].as_array().is_some_and(Vec::is_empty))
        .map(|grant| G::deserialize(grant).map_err(serde::de::Error::custom))
        .collect()
}

/// Permission to deploy objects of one kind.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ApplyGrant {
    /// Empty for the core group, or `*` for every group.
    #[serde(default)]
    pub api_group: String,
    /// Such as `Deployment`, or `*` for every kind.
    pub kind: String,
    /// Only in these namespaces; a final `*` matches any ending. Leave it out for the
    /// namespace that is rendered for, and for a cluster-scoped kind. An empty list grants nothing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub namespaces: Vec<String>,
}

impl ApplyGrant {
    /// `default` is the namespace that is being rendered for.
    fn covers(&self, group: &str, kind: &str, namespace: Option<&str>, default: &str) -> bool {
        let matches = |pattern: &String, name: &str| match pattern.strip_suffix('*') {
            Some(start) => name.starts_with(start),
            None => pattern == name,
        };
        (self.api_group == "*" || self.api_group == group)
            && (self.kind == "*" || self.kind == kind)
            && match namespace {
                _ if self.namespaces.is_empty() => namespace.is_none_or(|name| name == default),
                Some(name) => self.namespaces.iter().any(|pattern| matches(pattern, name)),
                None => false,
            }
    }
}

/// Permission to read objects of one kind.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReadGrant {
    /// Empty for the core group, or `*` for every group.
    #[serde(default)]
    pub api_group: String,
    /// Such as `ConfigMap`, or `*` for every kind.
    pub kind: String,
    /// Only in these namespaces. Leave it out for all, and for a cluster-scoped kind. An empty
    /// list grants nothing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub namespaces: Vec<String>,
}

impl ReadGrant {
    /// Whether this grant covers the kind, ignoring namespaces.
    pub fn names(&self, api_version: &str, kind: &str) -> bool {
        (self.api_group == "*" || self.api_group == group(api_version))
            && (self.kind == "*" || self.kind == kind)
    }

    fn covers_namespace(&self, namespace: Option<&str>) -> bool {
        self.namespaces.is_empty() || self.namespaces.iter().any(|n| Some(n.as_str()) == namespace)
    }
}

impl Grants {
    /// Grants everything. Suitable when the user who runs the module also supplies the facts.
    pub fn unrestricted() -> Self {
        let apply = |namespaces| ApplyGrant { api_group: "*".into(), kind: "*".into(), namespaces };
        Self {
            read: vec![ReadGrant { api_group: "*".into(), kind: "*".into(), namespaces: vec![] }],
            access_reviews: true,
            dns: true,
            mutate: true,
            signers: vec!["*".into()],
            apply: vec![apply(vec![]), apply(vec!["*".into()])],
        }
    }

    /// The `apply` grant, as YAML, that is missing for an object in `namespace`, if any.
    /// `default_namespace` is the namespace that is being rendered for.
    pub fn lacks_apply(
        &self,
        group: &str,
        kind: &str,
        namespace: Option<&str>,
        default_namespace: &str,
    ) -> Option<String> {
        if self.apply.iter().any(|grant| grant.covers(group, kind, namespace, default_namespace)) {
            return None;
        }
        let other = namespace.filter(|name| *name != default_namespace);
        let namespaces = other.map(|name| format!(", namespaces: [{name}]")).unwrap_or_default();
        Some(format!("{{apiGroup: \"{group}\", kind: {kind}{namespaces}}}"))
    }

    /// These grants, plus those that every module of `kind` has.
    pub(crate) fn for_kind(&self, kind: Kind) -> Self {
        let mut grants = self.clone();
        let implied = match kind {
            // Namespace selectors are part of request matching, which needs no grant.
            Kind::Admission => Some("Namespace"),
            // Only the Nodes say whose name a kubelet asks for.
            Kind::Csr if Self::covers_signer(&self.signers, "kubernetes.io/kubelet-serving") => {
                Some("Node")
            }
            _ => None,
        };
        grants.read.extend(implied.map(|kind| ReadGrant {
            api_group: String::new(),
            kind: kind.into(),
            namespaces: vec![],
        }));
        grants
    }

    pub(crate) fn allows(&self, query: &Query) -> bool {
        match query {
            Query::Object { api_version, kind, namespace, .. }
            | Query::List { api_version, kind, namespace, .. } => self.read.iter().any(|grant| {
                grant.names(api_version, kind) && grant.covers_namespace(namespace.as_deref())
            }),
            // Discovery and OpenAPI are open to every user of a cluster.
            Query::Kind { .. } | Query::Schema { .. } => true,
            Query::AccessReview { .. } => self.access_reviews,
            Query::Dns { .. } => self.dns,
        }
    }

    /// A diagnostic if the module may not mutate objects.
    pub(crate) fn lacks_mutation(&self) -> Option<Diagnostic> {
        require_flag(self.mutate, "mutates objects", "mutate")
    }

    /// Whether `granted`, a list such as [`Self::signers`], includes `signer`.
    pub fn covers_signer(granted: &[String], signer: &str) -> bool {
        let domain = signer.split_once('/').map(|(domain, _)| format!("{domain}/*"));
        granted.iter().any(|it| it == "*" || it == signer || Some(it) == domain.as_ref())
    }

    /// A diagnostic if the module may not decide requests for `signer`.
    pub(crate) fn lacks_signer(&self, signer: &str) -> Option<Diagnostic> {
        let help = || format!("add `{signer}` to `spec.grants.signers`");
        (!Self::covers_signer(&self.signers, signer))
            .then(|| not_granted(&format!("claims the signer `{signer}`"), help()))
    }

    /// A diagnostic that names the grant which `want` needs, if it is missing. A namespace that
    /// depends on the input is checked later, with each query.
    pub fn lacks(&self, want: &Want) -> Option<Diagnostic> {
        let (api_version, kind, namespace) = match want {
            Want::Objects { api_version, kind, namespace } => (api_version, kind, namespace),
            Want::AccessReviews => {
                let action = "asks for access reviews";
                return require_flag(self.access_reviews, action, "accessReviews");
            }
            Want::Dns => return require_flag(self.dns, "asks for DNS answers", "dns"),
        };
        let covers = |grant: &ReadGrant| {
            grant.names(api_version, kind)
                && (namespace.is_none() || grant.covers_namespace(namespace.as_deref()))
        };
        if self.read.iter().any(covers) {
            return None;
        }
        let (place, namespaces) = match namespace {
            Some(name) => (format!(" in namespace `{name}`"), format!(", namespaces: [{name}]")),
            None => Default::default(),
        };
        let grant = format!("{{apiGroup: \"{}\", kind: {kind}{namespaces}}}", group(api_version));
        let help = format!("add `{grant}` to `spec.grants.read`");
        Some(not_granted(&format!("reads {kind} objects{place}"), help))
    }
}

fn not_granted(action: &str, help: String) -> Diagnostic {
    Diagnostic::new(format!("the module {action}, which it is not granted")).with_help(help)
}

fn require_flag(is_set: bool, action: &str, field: &str) -> Option<Diagnostic> {
    (!is_set).then(|| not_granted(action, format!("set `spec.grants.{field}` to `true`")))
}
