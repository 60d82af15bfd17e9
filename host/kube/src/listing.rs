//! Lists the objects in a cluster that a set of admission routes would validate.

use std::time::Duration;

use futures::{Stream, stream};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::APIResource;
use kube::{
    Client, Resource,
    api::{DynamicObject, ListParams},
};
use plimsoll_contract::{
    admission::{Phase, Route, Rule, Target},
    facts::group,
};
use plimsoll_engine::admission::audit::REPORT_GROUP;
use plimsoll_manifests::Object;
use serde_json::json;

use crate::{
    api::{self, ApiError, RawObject},
    discovery::{Discovery, Served},
};

/// The API server's own limit for a request.
const PAGE_TIMEOUT: Duration = Duration::from_secs(60);
const EVENTS_GROUP: &str = "events.k8s.io";

/// The kinds that some routes validate.
#[derive(Default)]
pub struct MatchedKinds {
    /// Each kind once, in the first version that a rule names, or else in the preferred one.
    pub kinds: Vec<Served>,
    /// The API versions that could not be read.
    pub errors: Vec<(String, ApiError)>,
}

/// Finds each kind that can be listed and whose creation one of `routes` validates.
pub async fn matched_kinds(client: Client, routes: Vec<&Route>) -> Result<MatchedKinds, ApiError> {
    Ok(Catalog::read(client, &routes).await?.matched(&routes))
}

/// The resources of some API groups. One reading serves several sets of routes.
pub struct Catalog(Vec<(String, Result<Vec<APIResource>, ApiError>)>);

impl Catalog {
    /// Reads every version of the groups that the validating ones among `routes` name.
    pub async fn read(client: Client, routes: &[&Route]) -> Result<Self, ApiError> {
        let mut discovery = Discovery::new(client);
        discovery.timeout = PAGE_TIMEOUT;
        let mut versions = Vec::new();
        for api_version in discovery.api_versions().await? {
            if names_group(routes, &api_version) {
                let resources = discovery.resources(&api_version).await;
                versions.push((api_version, resources));
            }
        }
        Ok(Self(versions))
    }

    /// [`matched_kinds`], for some of the routes that this was read for.
    pub fn matched(&self, routes: &[&Route]) -> MatchedKinds {
        // Each kind, and whether a rule names that version.
        let (mut found, mut errors) = (Vec::<(Served, bool)>::new(), Vec::new());
        for (api_version, resources) in self.0.iter().filter(|it| names_group(routes, &it.0)) {
            errors.extend(resources.as_ref().err().map(|it| (api_version.clone(), it.clone())));
            for it in resources.iter().flatten() {
                let kind = Served::new(api_version, &it.kind, &it.name, it.namespaced);
                let target = creation(&kind, "any");
                let has = |verb| it.verbs.iter().any(|known| known == verb);
                if !has("list") || !has("create") || !is_wanted(routes, &target) {
                    continue;
                }
                let is_named = rules(routes).any(|rule| rule.matches(&target));
                let is_same = |(known, _): &(Served, bool)| storage(known) == storage(&kind);
                let mut same = found.iter().filter(|it| is_same(it));
                if same.all(|(_, was_named)| is_named && !was_named) {
                    found.retain(|it| !is_same(it));
                    found.push((kind, is_named));
                }
            }
        }
        MatchedKinds { kinds: found.into_iter().map(|(kind, _)| kind).collect(), errors }
    }
}

fn validating<'a>(routes: &[&'a Route]) -> impl Iterator<Item = &'a Route> {
    routes.iter().copied().filter(|route| route.phase == Phase::Validate)
}

fn rules<'a>(routes: &[&'a Route]) -> impl Iterator<Item = &'a Rule> {
    validating(routes).flat_map(|route| &route.rules)
}

fn names_group(routes: &[&Route], api_version: &str) -> bool {
    let mut named = rules(routes).flat_map(|rule| &rule.api_groups);
    named.any(|name| name == "*" || name == group(api_version))
}

/// Events and Kyverno's reports are many and only describe other objects, so wildcards skip them.
fn is_wanted(routes: &[&Route], target: &Target<'_>) -> bool {
    let is_noise = matches!((target.group, target.resource), ("" | EVENTS_GROUP, "events"))
        || ["wgpolicyk8s.io", "reports.kyverno.io"].contains(&target.group);
    let spells_out = |rule: &Rule| {
        rule.matches_any_version(target) && rule.resources.iter().any(|it| it == target.resource)
    };
    validating(routes).any(|it| it.matches(target)) && (!is_noise || rules(routes).any(spells_out))
}

/// The group and resource under which objects are stored. Two groups serve the same Events.
fn storage(kind: &Served) -> (&str, &str) {
    let group = kind.resource.group.as_str();
    (if group == EVENTS_GROUP { "" } else { group }, &kind.resource.plural)
}

/// The request that creates an object of `kind`. A cluster-scoped kind ignores `namespace`.
pub fn creation<'a>(kind: &'a Served, namespace: &'a str) -> Target<'a> {
    Target {
        operation: "CREATE",
        group: &kind.resource.group,
        version: &kind.resource.version,
        resource: &kind.resource.plural,
        subresource: "",
        namespace: if kind.namespaced { namespace } else { "" },
    }
}

/// The objects of `kind` that an audit judges, in pages of `size`. `namespace` is empty for all.
pub fn audited(
    client: &Client,
    kind: &Served,
    namespace: &str,
    size: u32,
) -> impl Stream<Item = Result<Page, ApiError>> + use<> {
    let mut params = ListParams::default().limit(size);
    // Otherwise each audit could add a report on each report of the audit before.
    if kind.resource.group == REPORT_GROUP {
        params = params.labels("app.kubernetes.io/managed-by!=plimsoll");
    }
    pages_of(api::raw(&kind.api(client, namespace)), params)
}

/// Parses a listed object and adds its type, which a list leaves out of its items.
pub fn complete(kind: &Served, listed: &RawObject<DynamicObject>) -> Result<Object, String> {
    let mut value = json!(listed.parse().ok_or("it nests too deeply")?);
    (value["apiVersion"], value["kind"]) =
        (json!(kind.resource.api_version), json!(kind.resource.kind));
    Object::new("".into(), 0, &value)
}

/// Some objects, and about how many follow them.
pub type Page = (Vec<RawObject<DynamicObject>>, usize);

/// Lists `api` in pages of `size` objects. An error ends the stream.
pub fn pages(
    api: &kube::Api<DynamicObject>,
    size: u32,
) -> impl Stream<Item = Result<Page, ApiError>> + use<> {
    pages_of(api::raw(api), ListParams::default().limit(size))
}

/// [`pages`], for the objects that `params` select, in pages of its `limit`.
pub fn pages_of<K: Resource>(
    api: kube::Api<RawObject<K>>,
    params: ListParams,
) -> impl Stream<Item = Result<(Vec<RawObject<K>>, usize), ApiError>> {
    stream::try_unfold((api, Some(params)), |(api, params)| async move {
        let Some(params) = params else { return Ok(None) };
        let listed = tokio::time::timeout(PAGE_TIMEOUT, api.list(&params)).await;
        let (items, metadata) = match listed.map_err(|_| ApiError::timeout())? {
            Ok(list) => (list.items, list.metadata),
            // A long listing outlives its snapshot. The server then offers the rest as it is now.
            Err(kube::Error::Api(status))
                if status.code == 410
                    && status
                        .metadata
                        .as_ref()
                        .and_then(|it| it.continue_.as_ref())
                        .is_some_and(|it| !it.is_empty()) =>
            {
                (Vec::new(), status.metadata.unwrap_or_default())
            }
            Err(error) => return Err(error.into()),
        };
        let next =
            metadata.continue_.filter(|it| !it.is_empty()).map(|it| params.continue_token(&it));
        let remaining =
            metadata.remaining_item_count.unwrap_or_default().try_into().unwrap_or_default();
        Ok(Some(((items, remaining), (api, next))))
    })
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use futures::TryStreamExt;
    use hyper::{Request, Response};
    use kube::{ResourceExt, client::Body};

    use super::*;

    /// The kinds that a rule about `resource` in `group` matches.
    fn matched(group: &str, resource: &str) -> Vec<String> {
        let served = [
            ("v1", "events"),
            ("v1", "pods"),
            ("autoscaling/v2", "horizontalpodautoscalers"),
            ("autoscaling/v1", "horizontalpodautoscalers"),
            ("events.k8s.io/v1", "events"),
            ("wgpolicyk8s.io/v1alpha2", "policyreports"),
        ];
        let version = |(api_version, name): (&str, &str)| {
            let verbs = vec!["create".into(), "list".into()];
            let resource = APIResource { name: name.into(), verbs, ..APIResource::default() };
            (api_version.into(), Ok(vec![resource]))
        };
        let rule = json!({"operations": ["*"], "apiGroups": [group], "apiVersions": ["*"], "resources": [resource]});
        let route = serde_json::from_value(json!({"rules": [rule]})).unwrap();
        let found = Catalog(served.map(version).into()).matched(&[&route]).kinds;
        found
            .iter()
            .map(|it| format!("{} {}", it.resource.api_version, it.resource.plural))
            .collect()
    }

    #[test]
    fn a_wildcard_matches_each_kind_once_and_no_events_or_reports() {
        assert_eq!(matched("*", "*"), ["v1 pods", "autoscaling/v2 horizontalpodautoscalers"]);
    }

    #[test]
    fn events_and_reports_match_once_where_a_rule_names_them() {
        assert_eq!(matched("*", "events"), ["v1 events"]);
        assert_eq!(matched("events.k8s.io", "events"), ["events.k8s.io/v1 events"]);
        assert_eq!(matched("*", "policyreports"), ["wgpolicyk8s.io/v1alpha2 policyreports"]);
    }

    #[tokio::test]
    async fn a_list_goes_on_after_its_token_has_expired() {
        let answer = async |request: Request<Body>| {
            let page = |name: &str, next: &str| json!({"metadata": {"continue": next}, "items": [{"metadata": {"name": name}}]});
            let (code, body) = match request.uri().query().unwrap().split_once("continue=") {
                None => (200, page("first", "old")),
                Some((_, "old")) => (
                    410,
                    json!({"status": "Failure", "code": 410, "metadata": {"continue": "new"}}),
                ),
                Some(_) => (200, page("second", "")),
            };
            let body = Body::from(body.to_string().into_bytes());
            Ok::<_, Infallible>(Response::builder().status(code).body(body).unwrap())
        };
        let client = Client::new(tower::service_fn(answer), "default");
        let api = Served::new("v1", "Pod", "pods", true).api(&client, "");
        let all: Vec<_> = pages(&api, 1).try_collect().await.unwrap();
        let names = Vec::from_iter(all.iter().flat_map(|it| &it.0).map(ResourceExt::name_any));
        assert_eq!(names, ["first", "second"]);
    }
}
