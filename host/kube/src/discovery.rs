//! API discovery: which kinds the API server serves, and at which paths.
//!
//! kube's `Discovery` reads every group at once, so one aggregated API that is down would fail it.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::APIResource;
use kube::{
    Api, Client,
    api::{ApiResource, DynamicObject, GroupVersionKind},
};
use plimsoll_contract::facts::{group, split_api_version};

use crate::api::{self, ApiError, locked};

/// A kind, as the API server serves it in one version.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Served {
    /// Its group, version, kind and plural.
    pub resource: ApiResource,
    /// Whether its objects are in namespaces.
    pub namespaced: bool,
}

impl Served {
    /// A kind whose plural and scope are known.
    pub fn new(api_version: &str, kind: &str, plural: &str, namespaced: bool) -> Self {
        let (group, version) = split_api_version(api_version);
        let kind = GroupVersionKind::gvk(group, version, kind);
        Self { resource: ApiResource::from_gvk_with_plural(&kind, plural), namespaced }
    }

    /// Its objects in `namespace`, or all of them if that is empty or the kind is cluster-scoped.
    pub fn api(&self, client: &Client, namespace: &str) -> Api<DynamicObject> {
        match self.namespaced && !namespace.is_empty() {
            true => Api::namespaced_with(client.clone(), namespace, &self.resource),
            false => Api::all_with(client.clone(), &self.resource),
        }
    }
}

/// Looks up kinds. Clones share one cache.
///
/// Only kinds that were found are cached, because a missing one may be installed at any time.
#[derive(Clone)]
pub struct Discovery {
    /// The connection to the cluster.
    pub client: Client,
    /// The limit for each request.
    pub(crate) timeout: Duration,
    cache: Arc<Mutex<HashMap<(String, String), Served>>>,
}

impl Discovery {
    /// Starts with an empty cache.
    pub fn new(client: Client) -> Self {
        Self { client, timeout: api::REQUEST_TIMEOUT, cache: Arc::default() }
    }

    /// Every `apiVersion`. The versions of a group are in the server's order of preference.
    pub async fn api_versions(&self) -> Result<Vec<String>, ApiError> {
        let groups = api::call_within(self.timeout, self.client.list_api_groups()).await?.groups;
        let versions = groups.into_iter().flat_map(|it| it.versions).map(|it| it.group_version);
        Ok(["v1".to_owned()].into_iter().chain(versions).collect())
    }

    /// The resources of `api_version`, without subresources. It is not cached.
    pub async fn resources(&self, api_version: &str) -> Result<Vec<APIResource>, ApiError> {
        let list = match group(api_version) {
            "" => {
                api::call_within(self.timeout, self.client.list_core_api_resources(api_version))
                    .await?
            }
            _ => {
                api::call_within(self.timeout, self.client.list_api_group_resources(api_version))
                    .await?
            }
        };
        Ok(list.resources.into_iter().filter(|it| !it.name.contains('/')).collect())
    }

    /// Asks the API server, and updates the cache. `None` means that the kind is not served.
    pub async fn refresh(&self, api_version: &str, kind: &str) -> Result<Option<Served>, ApiError> {
        if !is_api_version(api_version) {
            return Ok(None);
        }
        let found = match self.resources(api_version).await {
            Err(error) if error.is_not_found() => None,
            resources => resources?.into_iter().find(|it| it.kind == kind),
        };
        let found = found.map(|it| Served::new(api_version, kind, &it.name, it.namespaced));
        let (mut cache, key) = (locked(&self.cache), (api_version.into(), kind.into()));
        cache.remove(&key);
        cache.extend(found.clone().map(|served| (key, served)));
        Ok(found)
    }

    /// Like [`Self::refresh`], but answers from the cache if it can.
    pub async fn find(&self, api_version: &str, kind: &str) -> Result<Option<Served>, ApiError> {
        let cached = locked(&self.cache).get(&(api_version.into(), kind.into())).cloned();
        if cached.is_some() { Ok(cached) } else { self.refresh(api_version, kind).await }
    }

    /// Finds the kind in `api_version`, or else in any other version of the same group.
    pub async fn find_any(
        &self,
        api_version: &str,
        kind: &str,
    ) -> Result<Option<Served>, ApiError> {
        if let Some(served) = self.find(api_version, kind).await? {
            return Ok(Some(served));
        }
        for other in self.api_versions().await? {
            if group(&other) == group(api_version)
                && let Some(served) = self.find(&other, kind).await?
            {
                return Ok(Some(served));
            }
        }
        Ok(None)
    }

    /// Drops `kind` from the cache, after a request has shown that it is no longer served.
    pub(crate) fn forget(&self, kind: &str) {
        locked(&self.cache).retain(|(_, cached), _| cached != kind);
    }
}

/// Whether `text` stays one segment of a URL. Text from a guest must not reach another path.
pub(crate) fn is_segment(text: &str) -> bool {
    !matches!(text, "" | "." | "..") && !text.contains(['/', '%'])
}

/// Whether `text` has the form of an `apiVersion`.
pub(crate) fn is_api_version(text: &str) -> bool {
    let is_name = |part: &str| {
        is_segment(part)
            && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-".contains(&byte))
    };
    text.splitn(2, '/').all(is_name)
}
