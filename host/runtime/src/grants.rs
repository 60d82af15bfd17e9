//! What a module may know about the world, and do to it.

use plimsoll_contract::{
    Diagnostic,
    facts::{Query, Want, group},
};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::Kind;

/// What a module may ask for. By default, nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Grants {
    /// The objects that it may read. An admission module may always read Namespaces.
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "with_a_reach")]
    pub read: Vec<ReadGrant>,
    /// Whether it may ask what any user is allowed to do.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub access_reviews: bool,
    /// Whether it may look up DNS names.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub dns: bool,
    /// Whether it may patch the objects that it admits.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub mutate: bool,
    /// The signers whose requests it may decide: a name, `DOMAIN/*`, or `*` for all.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub signers: Vec<String>,
    /// The objects that it may deploy as a component.
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "with_a_reach")]
    pub apply: Vec<ApplyGrant>,
}

/// Drops each grant that has `namespaces: []`. Once parsed, it would look like one that leaves
/// the field out, which grants far more.
fn with_a_reach<'de, D: Deserializer<'de>, G: DeserializeOwned>(
    deserializer: D,
) -> Result<Vec<G>, D::Error> {
    let grants = Vec::<Value>::deserialize(deserializer)?.into_iter();
    grants
        .filter(|grant| !grant["namespaces"].as_array().is_some_and(Vec::is_empty))
        .map(|grant| G::deserialize(grant).map_err(serde::de::Error::custom))
        .collect()
}

/// The grants that a module was loaded with, and any later ones that bind it as well.
#[derive(Clone, Debug)]
pub(crate) struct Permissions {
    pub(crate) own: Grants,
    pub(crate) later: Option<Grants>,
}

impl Permissions {
    /// A module may do what each of these allows.
    pub(crate) fn all(&self) -> impl Iterator<Item = &Grants> {
        std::iter::once(&self.own).chain(&self.later)
    }
}

/// Leave to deploy objects of one kind.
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
    fn covers(&self, group: &str, kind: &str, namespace: Option<&str>, home: &str) -> bool {
        let matches = |pattern: &String, name: &str| match pattern.strip_suffix('*') {
            Some(start) => name.starts_with(start),
            None => pattern == name,
        };
        (self.api_group == "*" || self.api_group == group)
            && (self.kind == "*" || self.kind == kind)
            && match namespace {
                _ if self.namespaces.is_empty() => namespace.is_none_or(|name| name == home),
                Some(name) => self.namespaces.iter().any(|pattern| matches(pattern, name)),
                None => false,
            }
    }
}

/// Leave to read objects of one kind.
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
    /// Whether this is about the kind, in whichever namespaces.
    pub fn names(&self, api_version: &str, kind: &str) -> bool {
        (self.api_group == "*" || self.api_group == group(api_version))
            && (self.kind == "*" || self.kind == kind)
    }

    fn reaches(&self, namespace: Option<&str>) -> bool {
        self.namespaces.is_empty() || self.namespaces.iter().any(|n| Some(n.as_str()) == namespace)
    }
}

impl Grants {
    /// Everything: for facts that whoever runs the module has supplied themselves.
    pub fn unrestricted() -> Self {
        Self {
            read: vec![ReadGrant { api_group: "*".into(), kind: "*".into(), namespaces: vec![] }],
            access_reviews: true,
            dns: true,
            mutate: true,
            signers: vec!["*".into()],
            apply: [vec![], vec!["*".into()]]
                .map(|namespaces| ApplyGrant {
                    api_group: "*".into(),
                    kind: "*".into(),
                    namespaces,
                })
                .into(),
        }
    }

    /// The entry that `apply` lacks for an object in `namespace`, when rendering for `home`.
    pub fn lacks_apply(
        &self,
        group: &str,
        kind: &str,
        namespace: Option<&str>,
        home: &str,
    ) -> Option<String> {
        if self.apply.iter().any(|grant| grant.covers(group, kind, namespace, home)) {
            return None;
        }
        let elsewhere = namespace.filter(|name| *name != home);
        let namespaces =
            elsewhere.map(|name| format!(", namespaces: [{name}]")).unwrap_or_default();
        Some(format!("{{apiGroup: \"{group}\", kind: {kind}{namespaces}}}"))
    }

    /// These grants, and what every module of `kind` has.
    pub(crate) fn for_kind(&self, kind: Kind) -> Self {
        let mut grants = self.clone();
        if kind == Kind::Admission {
            // Selectors are part of matching, which no policy asks leave for.
            let (api_group, kind) = (String::new(), "Namespace".into());
            grants.read.push(ReadGrant { api_group, kind, namespaces: vec![] });
        }
        grants
    }

    pub(crate) fn allows(&self, query: &Query) -> bool {
        match query {
            Query::Object { api_version, kind, namespace, .. }
            | Query::List { api_version, kind, namespace, .. } => self
                .read
                .iter()
                .any(|grant| grant.names(api_version, kind) && grant.reaches(namespace.as_deref())),
            // Discovery and OpenAPI are open to every user of a cluster.
            Query::Kind { .. } | Query::Schema { .. } => true,
            Query::AccessReview { .. } => self.access_reviews,
            Query::Dns { .. } => self.dns,
        }
    }

    /// Says so if the module may not patch.
    pub(crate) fn lacks_mutation(&self) -> Option<Diagnostic> {
        (!self.mutate).then(|| {
            Diagnostic::new("the module mutates objects, which it is not granted")
                .with_help("set `spec.grants.mutate` to `true`")
        })
    }

    /// Says so if the module may not decide for `signer`.
    pub(crate) fn lacks_signer(&self, signer: &str) -> Option<Diagnostic> {
        let domain = signer.split_once('/').map(|(domain, _)| format!("{domain}/*"));
        let covers =
            |grant: &String| grant == "*" || grant == signer || Some(grant) == domain.as_ref();
        (!self.signers.iter().any(covers)).then(|| {
            Diagnostic::new(format!(
                "the module claims the signer `{signer}`, which it is not granted"
            ))
            .with_help(format!("add `{signer}` to `spec.grants.signers`"))
        })
    }

    /// Says which grant `want` lacks. Where the namespace depends on the input,
    /// only the query itself can be checked against it.
    pub fn lacks(&self, want: &Want) -> Option<Diagnostic> {
        let switch = |granted: bool, what: &str, field: &str| {
            (!granted).then(|| {
                Diagnostic::new(format!("the module asks for {what}, which it is not granted"))
                    .with_help(format!("set `spec.grants.{field}` to `true`"))
            })
        };
        let (api_version, kind, namespace) = match want {
            Want::Objects { api_version, kind, namespace } => (api_version, kind, namespace),
            Want::AccessReviews => {
                return switch(self.access_reviews, "access reviews", "accessReviews");
            }
            Want::Dns => return switch(self.dns, "DNS answers", "dns"),
        };
        let covers = |grant: &ReadGrant| {
            grant.names(api_version, kind)
                && (namespace.is_none() || grant.reaches(namespace.as_deref()))
        };
        if self.read.iter().any(covers) {
            return None;
        }
        let (place, namespaces) = match namespace {
            Some(name) => (format!(" in namespace `{name}`"), format!(", namespaces: [{name}]")),
            None => Default::default(),
        };
        let group = group(api_version);
        Some(
            Diagnostic::new(format!(
                "the module reads {kind} objects{place}, which it is not granted"
            ))
            .with_help(format!(
                "add `{{apiGroup: \"{group}\", kind: {kind}{namespaces}}}` to `spec.grants.read`"
            )),
        )
    }
}
