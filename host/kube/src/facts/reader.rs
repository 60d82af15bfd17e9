//! Live reads of any kind of fact.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use kube::{
    Api, Client,
    api::{DynamicObject, ListParams, ObjectMeta},
};
use plimsoll_contract::{
    chart,
    facts::{self, Query},
    fields::FieldFilter,
    selector::LabelSelector,
};
use plimsoll_engine::site::is_dns_subdomain;
use plimsoll_runtime::LookupError;
use serde_json::{json, value::to_raw_value};

use super::{access, capabilities::KnownKinds, dns::Resolver, schema::Schemas};
use crate::{
    api::{self, ApiError, RawObject},
    discovery::{Discovery, Served, is_api_version, is_segment},
};

/// Leaves time to name the failed lookup within a module's default time limit.
pub(super) const READ_TIMEOUT: Duration = Duration::from_secs(5);
const PAGE: u32 = 500;

/// A fact as JSON, or `None` if it is absent.
pub(super) type Found = Option<Arc<str>>;
/// What a module gets for a query. An error means that the fact is unknown.
pub(super) type Reply = Result<Found, LookupError>;

impl Served {
    /// The reply to [`Query::Kind`].
    pub(super) fn reply(&self) -> Arc<str> {
        json!(facts::Served { resource: self.resource.plural.clone(), namespaced: self.namespaced })
            .to_string()
            .into()
    }

    /// Whether this is the kind `kind` of the core group.
    pub(super) fn is(&self, kind: &str) -> bool {
        self.resource.api_version == "v1" && self.resource.kind == kind
    }

    /// An object as guests see it, whether it came from a list, a watch or a read. Its content
    /// stays unparsed, so it may nest to any depth.
    pub(super) fn entry(&self, object: RawObject<DynamicObject>) -> (Key, Entry) {
        let json = || {
            let own = [
                ("apiVersion", to_raw_value(&self.resource.api_version).ok()?),
                ("kind", to_raw_value(&self.resource.kind).ok()?),
                // This drops `managedFields`, which is often half of an object and which no rule
                // reads.
                ("metadata", to_raw_value(&object.metadata).ok()?),
            ];
            let mut members = object.members();
            members.extend(own.iter().map(|(key, value)| ((*key).into(), &**value)));
            serde_json::to_string(&members).ok().map(Arc::from)
        };
        let json = json();
        Entry::new(object.metadata, json)
    }
}

/// An object's namespace, which is empty if it is cluster-scoped, and its name.
pub(super) type Key = (String, String);

#[derive(Debug)]
pub(super) struct Entry {
    labels: BTreeMap<String, String>,
    pub(super) version: String,
    /// `None` if only the object's metadata is watched.
    pub(super) json: Option<Arc<str>>,
}

impl Entry {
    pub(super) fn new(metadata: ObjectMeta, json: Option<Arc<str>>) -> (Key, Self) {
        let key = (metadata.namespace.unwrap_or_default(), metadata.name.unwrap_or_default());
        let version = metadata.resource_version.unwrap_or_default();
        (key, Self { labels: metadata.labels.unwrap_or_default(), version, json })
    }
}

/// The reply to [`Query::List`]. `None` if the content of a selected entry is not cached.
pub(super) fn select<'a>(
    entries: impl Iterator<Item = &'a Entry>,
    selector: &LabelSelector,
) -> Option<Arc<str>> {
    let selected =
        entries.filter(|entry| selector.matches(|key| entry.labels.get(key).map(String::as_str)));
    let objects: Vec<_> = selected.map(|entry| entry.json.as_deref()).collect::<Option<_>>()?;
    Some(format!("[{}]", objects.join(",")).into())
}

/// The terms of `selector` that the API server is sure to accept, so that it sends fewer objects.
fn server_side_terms(selector: &LabelSelector) -> String {
    let is_edge = |c: char| c.is_ascii_alphanumeric();
    let is_name = |text: &str| {
        text.len() <= 63
            && text.starts_with(is_edge)
            && text.ends_with(is_edge)
            && text.chars().all(|c| is_edge(c) || "-_.".contains(c))
    };
    let mut terms = Vec::new();
    for (key, value) in &selector.match_labels {
        let is_key = match key.split_once('/') {
            Some((domain, name)) => is_dns_subdomain(domain) && is_name(name),
            None => is_name(key),
        };
        if is_key && is_name(value) {
            terms.push(format!("{key}={value}"));
        }
    }
    terms.join(",")
}

#[derive(Clone)]
pub(super) struct Reader {
    pub(super) discovery: Discovery,
    resolver: Resolver,
    schemas: Schemas,
    kinds: KnownKinds,
}

impl Reader {
    pub(super) fn new(client: Client) -> Self {
        Self {
            discovery: Discovery::new(client),
            resolver: Resolver::default(),
            schemas: Schemas::default(),
            kinds: KnownKinds::default(),
        }
    }

    /// `None` if no object of the kind can be in `namespace`.
    pub(super) fn api(
        &self,
        resource: &Served,
        namespace: Option<&str>,
    ) -> Option<Api<DynamicObject>> {
        let is_possible = namespace.is_none_or(|name| resource.namespaced && is_segment(name));
        is_possible.then(|| resource.api(&self.discovery.client, namespace.unwrap_or_default()))
    }

    /// Reads one fact. If the query's kind is `known`, discovery is skipped.
    pub(super) async fn read(
        &self,
        query: &Query,
        known: Option<Served>,
    ) -> Result<Found, ApiError> {
        let (api_version, kind) = match query {
            _ if chart::Fact::of(query) == Some(chart::Fact::Capabilities) => {
                return self.kinds.capabilities(&self.discovery).await.map(Some);
            }
            Query::AccessReview { spec } => {
                return access::review(&self.discovery.client, spec).await.map(Some);
            }
            Query::Schema { api_version, .. } if !is_api_version(api_version) => return Ok(None),
            Query::Schema { api_version, kind } => {
                return self.schemas.get(&self.discovery.client, api_version, kind).await;
            }
            Query::Dns { name } => return self.resolver.resolve(name).await,
            Query::Object { api_version, kind, .. }
            | Query::List { api_version, kind, .. }
            | Query::Kind { api_version, kind } => (api_version, kind),
        };
        let resource = match known {
            Some(known) => Some(known),
            None => self.discovery.refresh(api_version, kind).await?,
        };
        let Some(resource) = resource else {
            let names_resource = matches!(query, Query::Kind { .. }) && facts::is_resource(kind);
            return if names_resource {
                self.kind_of_resource(api_version, kind).await
            } else {
                Ok(None)
            };
        };
        match query {
            Query::Object { namespace, name, .. } => {
                self.get(&resource, namespace.as_deref(), name).await
            }
            Query::List { namespace, label_selector, .. } => {
                self.list(&resource, namespace.as_deref(), label_selector).await
            }
            _ => Ok(Some(resource.reply())),
        }
    }

    async fn kind_of_resource(&self, api_version: &str, resource: &str) -> Result<Found, ApiError> {
        let all = match is_api_version(api_version) {
            true => self.discovery.resources(api_version).await,
            false => Ok(Vec::new()),
        };
        let all =
            all.or_else(|error| if error.is_not_found() { Ok(Vec::new()) } else { Err(error) })?;
        Ok(all.into_iter().find(|it| it.name == resource).map(|it| {
            facts::Served { resource: it.name, namespaced: it.namespaced }
                .with_kind(&it.kind)
                .into()
        }))
    }

    async fn get(
        &self,
        resource: &Served,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<Found, ApiError> {
        let possible = is_segment(name) && namespace.is_some() == resource.namespaced;
        let Some(api) = self.api(resource, namespace).filter(|_| possible) else {
            return Ok(None);
        };
        match api::call(api::raw(&api).get(name)).await {
            Err(error) if error.is_not_found() => Ok(None),
            found => Ok(resource.entry(found?).1.json),
        }
    }

    async fn list(
        &self,
        resource: &Served,
        namespace: Option<&str>,
        selector: &LabelSelector,
    ) -> Result<Found, ApiError> {
        let mut entries = BTreeMap::new();
        if let Some(api) = self.api(resource, namespace).as_ref().map(api::raw) {
            let mut params = ListParams::default().limit(PAGE);
            params.label_selector =
                Some(server_side_terms(selector)).filter(|terms| !terms.is_empty());
            loop {
                let page = api::call(api.list(&params)).await?;
                let listed = page.items.into_iter().map(|object| resource.entry(object));
                entries.extend(listed.filter(|(_, entry)| {
                    FieldFilter::of(selector)
                        .zip(entry.json.as_ref())
                        .is_none_or(|(it, json)| it.matches(json))
                }));
                params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
                if params.continue_token.is_none() {
                    break;
                }
            }
        }
        Ok(select(entries.values(), selector))
    }
}

/// The `apiVersion` and the kind that a query is about.
pub(super) fn kind_of(query: &Query) -> Option<(&str, &str)> {
    match query {
        Query::Object { api_version, kind, .. }
        | Query::List { api_version, kind, .. }
        | Query::Kind { api_version, kind } => Some((api_version, kind)),
        Query::Schema { .. } | Query::AccessReview { .. } | Query::Dns { .. } => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_well_formed_labels_reach_the_server() {
        let labels = [
            ("plimsoll.dev/machines", "true"),
            ("tier", "Web_1"),
            ("a", "b,c=d"),
            ("a b", "c"),
            ("Example.com/a", "b"),
            ("a/b/c", "d"),
            ("empty", ""),
        ];
        let match_labels = labels.map(|(key, value)| (key.into(), value.into())).into();
        let selector = LabelSelector { match_labels, ..LabelSelector::default() };
        assert_eq!(server_side_terms(&selector), "plimsoll.dev/machines=true,tier=Web_1");
    }

    #[test]
    fn no_query_reaches_another_path() {
        assert!(is_api_version("v1") && is_api_version("kubescape.io/v1beta1"));
        for text in ["", "/v1", "apps/", "../v1", "apps/v1/deployments", "v1?watch=true"] {
            assert!(!is_api_version(text), "{text}");
        }
        assert!(is_segment("system:node"));
        for text in ["", "..", "a/exec", "a%2Fexec"] {
            assert!(!is_segment(text), "{text}");
        }
    }
}
