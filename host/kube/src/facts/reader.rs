//! Live reads of any kind of fact.

use std::{collections::BTreeMap, sync::Arc};

use kube::{
    Api, Client,
    api::{ApiResource, DynamicObject, ListParams, ObjectMeta},
};
use plimsoll_contract::{
    facts::{Query, Served, split_api_version},
    selector::LabelSelector,
};
use serde_json::{json, value::to_raw_value};

use super::{access, dns::Resolver, schema::Schemas};
use crate::api::{self, ApiError, RawObject};

const PAGE: u32 = 500;

/// A kind that the API server serves.
#[derive(Clone, Debug)]
pub(super) struct Resource {
    api: ApiResource,
    pub(super) namespaced: bool,
}

impl Resource {
    /// The reply to [`Query::Kind`].
    pub(super) fn served(&self) -> Arc<str> {
        json!(Served { resource: self.api.plural.clone(), namespaced: self.namespaced })
            .to_string()
            .into()
    }

    pub(super) fn is_secret(&self) -> bool {
        self.api.group.is_empty() && self.api.kind == "Secret"
    }

    pub(super) fn is_namespace(&self) -> bool {
        self.api.group.is_empty() && self.api.kind == "Namespace"
    }

    /// An object as guests see it, whether it came from a list, a watch or a read. Its content
    /// is passed on as text, so the host can hold one of any depth.
    pub(super) fn entry(&self, object: RawObject<DynamicObject>) -> (Key, Entry) {
        let json = || {
            let own = [
                ("apiVersion", to_raw_value(&self.api.api_version).ok()?),
                ("kind", to_raw_value(&self.api.kind).ok()?),
                // Without `managedFields`: often half of an object, and nothing that a rule reads.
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

/// A namespace, which is empty outside of any, and a name.
pub(super) type Key = (String, String);

#[derive(Debug)]
pub(super) struct Entry {
    labels: BTreeMap<String, String>,
    pub(super) version: String,
    /// `None` where only the object's existence is followed.
    pub(super) json: Option<Arc<str>>,
}

impl Entry {
    pub(super) fn new(metadata: ObjectMeta, json: Option<Arc<str>>) -> (Key, Self) {
        let key = (metadata.namespace.unwrap_or_default(), metadata.name.unwrap_or_default());
        let version = metadata.resource_version.unwrap_or_default();
        (key, Self { labels: metadata.labels.unwrap_or_default(), version, json })
    }
}

/// The reply to [`Query::List`], unless the content of a selected entry is not at hand.
pub(super) fn select<'a>(
    entries: impl Iterator<Item = &'a Entry>,
    selector: &LabelSelector,
) -> Option<Arc<str>> {
    let selected =
        entries.filter(|entry| selector.matches(|key| entry.labels.get(key).map(String::as_str)));
    let objects: Vec<_> = selected.map(|entry| entry.json.as_deref()).collect::<Option<_>>()?;
    Some(format!("[{}]", objects.join(",")).into())
}

/// The part of `selector` that the API server is sure to accept, which spares it sending the rest.
fn narrowing(selector: &LabelSelector) -> String {
    let is_word = |text: &str, allowed: fn(char) -> bool| {
        let is_edge = |c: char| c.is_ascii_alphanumeric();
        text.len() <= 63
            && text.starts_with(is_edge)
            && text.ends_with(is_edge)
            && text.chars().all(allowed)
    };
    let is_name = |text| is_word(text, |c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    let is_domain = |text: &str| {
        let allowed = |c| matches!(c, 'a'..='z' | '0'..='9' | '-');
        text.len() <= 253 && text.split('.').all(|label| is_word(label, allowed))
    };
    let mut terms = Vec::new();
    for (key, value) in &selector.match_labels {
        let is_key = match key.split_once('/') {
            Some((domain, name)) => is_domain(domain) && is_name(name),
            None => is_name(key),
        };
        if is_key && is_name(value) {
            terms.push(format!("{key}={value}"));
        }
    }
    terms.join(",")
}

/// Whether the API server could know anything by this name. A guest's text must not shape a URL.
fn is_segment(text: &str) -> bool {
    !matches!(text, "" | "." | "..") && !text.contains(['/', '%'])
}

fn is_api_version(text: &str) -> bool {
    let is_name = |part: &str| {
        is_segment(part)
            && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-".contains(&byte))
    };
    text.splitn(2, '/').all(is_name)
}

#[derive(Clone)]
pub(super) struct Reader {
    pub(super) client: Client,
    resolver: Resolver,
    schemas: Schemas,
}

impl Reader {
    pub(super) fn new(client: Client) -> Self {
        Self { client, resolver: Resolver::default(), schemas: Schemas::default() }
    }

    /// `None` if the kind is not served.
    pub(super) async fn discover(
        &self,
        api_version: &str,
        kind: &str,
    ) -> Result<Option<Resource>, ApiError> {
        if !is_api_version(api_version) {
            return Ok(None);
        }
        let (group, version) = split_api_version(api_version);
        let listed = match group {
            "" => api::call(self.client.list_core_api_resources(version)).await,
            _ => api::call(self.client.list_api_group_resources(api_version)).await,
        };
        let mut resources = match listed {
            Err(error) if error.is_not_found() => return Ok(None),
            listed => listed?.resources.into_iter(),
        };
        let found =
            resources.find(|resource| resource.kind == kind && !resource.name.contains('/'));
        Ok(found.map(|found| Resource {
            namespaced: found.namespaced,
            api: ApiResource {
                group: group.into(),
                version: version.into(),
                api_version: api_version.into(),
                kind: found.kind,
                plural: found.name,
            },
        }))
    }

    /// `None` if no object of the kind can be in `namespace`.
    pub(super) fn api(
        &self,
        resource: &Resource,
        namespace: Option<&str>,
    ) -> Option<Api<DynamicObject>> {
        match namespace {
            None => Some(Api::all_with(self.client.clone(), &resource.api)),
            Some(namespace) => (resource.namespaced && is_segment(namespace))
                .then(|| Api::namespaced_with(self.client.clone(), namespace, &resource.api)),
        }
    }

    /// `known` saves asking how the query's kind is served.
    pub(super) async fn read(
        &self,
        query: &Query,
        known: Option<Resource>,
    ) -> Result<Option<Arc<str>>, ApiError> {
        let (api_version, kind) = match query {
            Query::AccessReview { spec } => {
                return access::review(&self.client, spec).await.map(Some);
            }
            Query::Schema { api_version, .. } if !is_api_version(api_version) => return Ok(None),
            Query::Schema { api_version, kind } => {
                return self.schemas.get(&self.client, api_version, kind).await;
            }
            Query::Dns { name } => return self.resolver.resolve(name).await,
            Query::Object { api_version, kind, .. }
            | Query::List { api_version, kind, .. }
            | Query::Kind { api_version, kind } => (api_version, kind),
        };
        let resource = match known {
            Some(known) => Some(known),
            None => self.discover(api_version, kind).await?,
        };
        let Some(resource) = resource else { return Ok(None) };
        match query {
            Query::Object { namespace, name, .. } => {
                self.get(&resource, namespace.as_deref(), name).await
            }
            Query::List { namespace, label_selector, .. } => {
                self.list(&resource, namespace.as_deref(), label_selector).await
            }
            _ => Ok(Some(resource.served())),
        }
    }

    async fn get(
        &self,
        resource: &Resource,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<Option<Arc<str>>, ApiError> {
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
        resource: &Resource,
        namespace: Option<&str>,
        selector: &LabelSelector,
    ) -> Result<Option<Arc<str>>, ApiError> {
        let mut entries = BTreeMap::new();
        if let Some(api) = self.api(resource, namespace).as_ref().map(api::raw) {
            let mut params = ListParams::default().limit(PAGE);
            params.label_selector = Some(narrowing(selector)).filter(|terms| !terms.is_empty());
            loop {
                let page = api::call(api.list(&params)).await?;
                entries.extend(page.items.into_iter().map(|object| resource.entry(object)));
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
        assert_eq!(narrowing(&selector), "plimsoll.dev/machines=true,tier=Web_1");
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
