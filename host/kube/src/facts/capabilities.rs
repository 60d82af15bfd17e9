//! The version and the kinds of a cluster, as a Helm chart sees them.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use plimsoll_contract::chart::Capabilities;
use serde_json::json;

use crate::{
    api::{self, ApiError, locked},
    discovery::Discovery,
};

/// The kinds that each `apiVersion` had when it last answered. Clones share them.
#[derive(Clone, Default)]
pub(super) struct KnownKinds(Arc<Mutex<HashMap<String, Vec<String>>>>);

impl KnownKinds {
    pub(super) async fn capabilities(&self, discovery: &Discovery) -> Result<Arc<str>, ApiError> {
        let mut found = Capabilities::default();
        found.kubernetes_version =
            api::call(discovery.client.apiserver_version()).await?.git_version;
        let versions = discovery.api_versions().await?;
        let lists =
            futures::future::join_all(versions.iter().map(|it| discovery.resources(it))).await;
        let mut known = locked(&self.0);
        known.retain(|version, _| versions.contains(version));
        for (version, list) in versions.into_iter().zip(lists) {
            match list {
                Ok(list) => drop(
                    known.insert(version.clone(), list.into_iter().map(|it| it.kind).collect()),
                ),
                // An aggregated API that is down must not make charts drop their objects of its kinds.
                Err(error)
                    if known.contains_key(&version) || matches!(error.code, Some(404 | 503)) => {}
                Err(error) => return Err(error),
            }
            let kinds = known.get(&version).into_iter().flatten();
            found.api_versions.extend(kinds.map(|kind| format!("{version}/{kind}")));
            found.api_versions.push(version);
        }
        found.api_versions.sort();
        found.is_discovered = true;
        Ok(json!(found).to_string().into())
    }
}
