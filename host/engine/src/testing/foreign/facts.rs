//! The cluster that a suite describes.

use std::sync::Arc;

use plimsoll_contract::facts::{Query, Served, group};
use plimsoll_manifests::{builtin_kind, guess_resource};
use plimsoll_runtime::{Facts, LookupError, system_clock};
use serde_json::{Value, json};

/// Serves objects as they are written, to a query for their kind in any version.
pub(super) struct WrittenFacts<'a>(pub(super) &'a [Value]);

impl Facts for WrittenFacts<'_> {
    fn resolve(&self, query: &Query) -> Result<Option<Arc<str>>, LookupError> {
        let within = |kind: &str, namespace: &Option<String>, object: &Value| {
            object["kind"] == kind
                && namespace.as_ref().is_none_or(|it| object["metadata"]["namespace"] == **it)
        };
        let reply = match query {
            Query::Object { kind, namespace, name, .. } => {
                let is_wanted =
                    |it: &&Value| within(kind, namespace, it) && it["metadata"]["name"] == **name;
                self.0.iter().find(is_wanted).map(Value::to_string)
            }
            Query::List { kind, namespace, label_selector, .. } => {
                let is_selected = |it: &&Value| {
                    label_selector.matches(|key| it["metadata"]["labels"][key].as_str())
                };
                let found =
                    self.0.iter().filter(|it| within(kind, namespace, it)).filter(is_selected);
                Some(json!(Vec::from_iter(found)).to_string())
            }
            Query::Kind { api_version, kind } => {
                system_clock().reply(query).or_else(|| self.kind(api_version, kind))
            }
            Query::Schema { .. } => None,
            Query::AccessReview { .. } | Query::Dns { .. } => {
                return Err(LookupError("a suite has no cluster to ask".into()));
            }
        };
        Ok(reply.map(Arc::from))
    }
}

impl WrittenFacts<'_> {
    /// `name` is a kind or a resource.
    fn kind(&self, api_version: &str, name: &str) -> Option<String> {
        let written = self.0.iter().find_map(|object| {
            let (kind, namespaced) =
                (object["kind"].as_str()?, object["metadata"]["namespace"].is_string());
            let served = builtin_kind(group(api_version), kind);
            let served =
                served.unwrap_or_else(|| Served { resource: guess_resource(kind), namespaced });
            (kind == name || served.resource == name).then(|| served.with_kind(kind))
        });
        written.or_else(|| Some(builtin_kind(group(api_version), name)?.with_kind(name)))
    }
}
