//! The OpenAPI schemas that the API server publishes, which define how a kind's lists merge.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Mutex},
    time::Duration,
};

use hyper::http::{HeaderValue, Request, StatusCode, header};
use kube::{Client, client::Body};
use plimsoll_contract::facts::split_api_version;
use serde_json::{Value, json, value::RawValue};
use tokio::time::Instant;

use crate::api::{self, ApiError, locked};

/// How long a reply is cached before its document is checked for changes.
const LIFETIME: Duration = Duration::from_secs(1);
const MAX_KINDS: usize = 256;

#[derive(Clone, Default)]
struct Cached {
    reply: Option<Arc<str>>,
    /// The document's ETag. A document can take megabytes, so it is fetched again only if it
    /// changed.
    etag: Option<HeaderValue>,
}

/// A reply and its expiry. The holder of the lock fetches it for all who wait.
type CacheEntry = Arc<tokio::sync::Mutex<Option<(Cached, Instant)>>>;

/// A cache of schemas. Clones share it.
#[derive(Clone, Default)]
pub(super) struct Schemas(Arc<Mutex<HashMap<(String, String), CacheEntry>>>);

impl Schemas {
    /// The reply to a schema query. The caller must check that `api_version` is safe in a URL.
    pub(super) async fn get(
        &self,
        client: &Client,
        api_version: &str,
        kind: &str,
    ) -> Result<Option<Arc<str>>, ApiError> {
        let entry = self.entry(api_version, kind);
        let mut entry = entry.lock().await;
        let known = match &*entry {
            Some((known, expiry)) if Instant::now() < *expiry => return Ok(known.reply.clone()),
            Some((known, _)) => known.clone(),
            None => Cached::default(),
        };
        let known = read(client, api_version, kind, known).await?;
        *entry = Some((known.clone(), Instant::now() + LIFETIME));
        Ok(known.reply)
    }

    fn entry(&self, api_version: &str, kind: &str) -> CacheEntry {
        let mut all = locked(&self.0);
        if all.len() > MAX_KINDS {
            all.clear();
        }
        all.entry((api_version.into(), kind.into())).or_default().clone()
    }
}

async fn read(
    client: &Client,
    api_version: &str,
    kind: &str,
    known: Cached,
) -> Result<Cached, ApiError> {
    let (group, version) = split_api_version(api_version);
    let root = if group.is_empty() { "api" } else { "apis" };
    let mut request = Request::get(format!("/openapi/v3/{root}/{api_version}"))
        .header(header::ACCEPT, "application/json");
    if let Some(etag) = &known.etag {
        request = request.header(header::IF_NONE_MATCH, etag);
    }
    let Ok(request) = request.body(Body::empty()) else { return Ok(Cached::default()) };
    let (head, body) = api::call(client.send(request)).await?.into_parts();
    match head.status {
        StatusCode::OK => {}
        StatusCode::NOT_MODIFIED => return Ok(known),
        StatusCode::NOT_FOUND => return Ok(Cached::default()),
        other => {
            let message = format!("the API server answered {other} for its OpenAPI document");
            return Err(ApiError { code: Some(other.as_u16()), ..ApiError::new(message) });
        }
    }
    let document = api::call(body.collect_bytes()).await?;
    let wanted = json!({"group": group, "version": version, "kind": kind});
    let found = tokio::task::spawn_blocking(move || find(&document, &wanted)).await;
    let reply = found
        .ok()
        .and_then(Result::ok)
        .ok_or_else(|| ApiError::new("the API server's OpenAPI document is not readable"))?;
    Ok(Cached { reply, etag: head.headers.get(header::ETAG).cloned() })
}

/// Parses only the schema of `wanted`, so that another schema that nests too deeply does no harm.
fn find(document: &[u8], wanted: &Value) -> serde_json::Result<Option<Arc<str>>> {
    type Members<'a> = BTreeMap<String, &'a RawValue>;
    fn members(json: Option<&RawValue>) -> serde_json::Result<Members<'_>> {
        serde_json::from_str(json.map_or("{}", RawValue::get))
    }
    let components = members(serde_json::from_slice::<Members<'_>>(document)?.remove("components"));
    for schema in members(components?.remove("schemas"))?.into_values() {
        let kinds = members(Some(schema))?.remove("x-kubernetes-group-version-kind");
        let kinds: Vec<Value> = serde_json::from_str(kinds.map_or("[]", RawValue::get))?;
        if kinds.contains(wanted) {
            let mut schema = serde_json::from_str(schema.get())?;
            remove_descriptions(&mut schema);
            return Ok(Some(schema.to_string().into()));
        }
    }
    Ok(None)
}

/// Removes descriptions. They are most of a schema, and every call would have to parse them.
fn remove_descriptions(schema: &mut Value) {
    let Some(schema) = schema.as_object_mut() else { return };
    schema.remove("description");
    for (keyword, value) in schema {
        match (keyword.as_str(), value) {
            ("properties", Value::Object(fields)) => {
                fields.values_mut().for_each(remove_descriptions)
            }
            ("items" | "additionalProperties", inner) => remove_descriptions(inner),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_schema_loses_its_descriptions_but_not_a_field_of_that_name() {
        let kind = |kind| json!({"group": "example.com", "version": "v1", "kind": kind});
        let schema = |name, mut field: Value| {
            field["default"] = json!({"description": "kept"});
            json!({"x-kubernetes-group-version-kind": [kind(name)], "properties": {"description": field}})
        };
        let described = || json!({"description": "long", "items": {"description": "longer"}});
        let schemas = json!({"a": schema("List", described()), "b": schema("Thing", described())});
        let document = json!({"components": {"schemas": schemas}}).to_string().into_bytes();
        let found = find(&document, &kind("Thing")).unwrap().unwrap();
        let found: Value = serde_json::from_str(&found).unwrap();
        assert_eq!(found, schema("Thing", json!({"items": {}})));
        assert_eq!(find(&document, &kind("Other")).unwrap(), None);
    }
}
