//! The one reader and matcher of AdmissionRequests that every entry point uses.

use serde::Deserialize;

use super::{MatchPolicy, Phase, Route, Target};

/// The fields of an AdmissionRequest that the host reads. The objects are left to the guest.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RequestInfo {
    /// Identifies the request to the API server.
    pub uid: Option<String>,
    /// `CREATE`, `UPDATE`, `DELETE` or `CONNECT`.
    pub operation: String,
    /// The kind of the objects.
    pub kind: Option<RequestKind>,
    /// The resource that the API server converted the request to.
    pub resource: Resource,
    /// The subresource that the API server converted the request to.
    pub sub_resource: Option<String>,
    /// The resource that the client used.
    pub request_resource: Option<Resource>,
    /// The subresource that the client used.
    pub request_sub_resource: Option<String>,
    /// The object's namespace, or a Namespace's own name.
    pub namespace: Option<String>,
    /// The object's name, unless it is still to be generated.
    pub name: Option<String>,
    /// Who sent the request.
    pub user_info: Option<UserInfo>,
    /// Whether the request is a dry run.
    pub dry_run: Option<bool>,
}

/// A request's `kind`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct RequestKind {
    /// Such as `Deployment`.
    pub kind: String,
}

/// Kubernetes' `GroupVersionResource`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
pub struct Resource {
    /// Empty for the core group.
    #[serde(default)]
    pub group: String,
    /// Such as `v1`.
    pub version: String,
    /// Such as `deployments`.
    pub resource: String,
}

/// A request's `userInfo`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
pub struct UserInfo {
    /// The authenticated user.
    pub username: Option<String>,
}

impl RequestInfo {
    /// Whether the API server would send this request to `route`.
    ///
    /// `Exact` matches only what the client sent. `Equivalent` also matches the converted resource.
    pub fn matches(&self, route: &Route) -> bool {
        let converted = || route.matches(&self.target());
        let Some(original) = &self.request_resource else { return converted() };
        let subresource = self.request_sub_resource.as_ref().or(self.sub_resource.as_ref());
        route.matches(&self.target_of(original, subresource))
            || (route.match_policy == MatchPolicy::Equivalent && converted())
    }

    /// What the request is about, after the API server has converted it for the webhook.
    pub fn target(&self) -> Target<'_> {
        self.target_of(&self.resource, self.sub_resource.as_ref())
    }

    fn target_of<'a>(&'a self, of: &'a Resource, subresource: Option<&'a String>) -> Target<'a> {
        Target {
            operation: &self.operation,
            group: &of.group,
            version: &of.version,
            resource: &of.resource,
            subresource: subresource.map_or("", String::as_str),
            namespace: self.namespace.as_deref().unwrap_or_default(),
        }
    }

    /// The routes of `phase` that this request is sent to, in their order.
    pub fn routes<'r>(&self, routes: &'r [Route], phase: Phase) -> Vec<&'r Route> {
        routes.iter().filter(|route| route.phase == phase && self.matches(route)).collect()
    }
}

impl From<Target<'_>> for RequestInfo {
    fn from(target: Target<'_>) -> Self {
        let [group, version, resource] =
            [target.group, target.version, target.resource].map(String::from);
        Self {
            operation: target.operation.into(),
            resource: Resource { group, version, resource },
            sub_resource: Some(target.subresource.into()),
            namespace: Some(target.namespace.into()),
            ..Self::default()
        }
    }
}
