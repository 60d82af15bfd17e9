//! Lists the objects in a cluster that a set of admission routes would validate.

use std::time::Duration;

use futures::{Stream, stream};
use kube::{
    Client,
    api::{DynamicObject, ListParams},
};
use plimsoll_contract::{
    admission::{Phase, Route, Target},
    facts::split_api_version,
};

use crate::{
    api::{self, ApiError, RawObject},
    discovery::{Discovery, Served},
};

/// The API server's own limit for a request.
const PAGE_TIMEOUT: Duration = Duration::from_secs(60);

/// The kinds that some routes validate.
#[derive(Default)]
pub struct MatchedKinds {
    /// Each kind once, in the first version that a rule names, or else in the preferred one.
    pub kinds: Vec<Served>,
    /// The API versions that could not be read.
    pub errors: Vec<(String, ApiError)>,
}

/// Finds each kind that can be listed and whose creation one of `routes` validates.
pub async fn matched_kinds(
    client: Client,
    mut routes: Vec<&Route>,
) -> Result<MatchedKinds, ApiError> {
    routes.retain(|route| route.phase == Phase::Validate);
    let rules = || routes.iter().flat_map(|route| &route.rules);
    let mut discovery = Discovery::new(client);
    discovery.timeout = PAGE_TIMEOUT;
    // Each kind, and whether a rule names that version.
    let (mut found, mut errors) = (Vec::<(Served, bool)>::new(), Vec::new());
    for api_version in discovery.api_versions().await? {
        let (group, version) = split_api_version(&api_version);
        if !rules().flat_map(|rule| &rule.api_groups).any(|name| name == "*" || name == group) {
            continue;
        }
        let listed = discovery.resources(&api_version).await;
        for it in
            listed.map_err(|error| errors.push((api_version.clone(), error))).into_iter().flatten()
        {
            let (resource, namespace) = (&it.name, if it.namespaced { "any" } else { "" });
            let target = Target {
                operation: "CREATE",
                group,
                version,
                resource,
                subresource: "",
                namespace,
            };
            let has = |verb| it.verbs.iter().any(|known| known == verb);
            if !has("list") || !has("create") || !routes.iter().any(|it| it.matches(&target)) {
                continue;
            }
            let is_named = rules().any(|rule| rule.matches(&target));
            let is_same = |(known, _): &(Served, bool)| {
                known.resource.plural == it.name && known.resource.group == group
            };
            if found.iter().filter(|it| is_same(it)).all(|(_, was_named)| is_named && !was_named) {
                found.retain(|it| !is_same(it));
                found
                    .push((Served::new(&api_version, &it.kind, &it.name, it.namespaced), is_named));
            }
        }
    }
    Ok(MatchedKinds { kinds: found.into_iter().map(|(kind, _)| kind).collect(), errors })
}

/// Some objects, and about how many follow them.
pub type Page = (Vec<RawObject<DynamicObject>>, usize);

/// Lists `api` in pages of `size` objects. An error ends the stream.
pub fn pages(
    api: &kube::Api<DynamicObject>,
    size: u32,
) -> impl Stream<Item = Result<Page, ApiError>> + use<> {
    stream::try_unfold(
        (api::raw(api), Some(ListParams::default().limit(size))),
        |(api, params)| async move {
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
        },
    )
}
