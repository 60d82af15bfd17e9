//! Finds the CustomResourceDefinition that governs an object.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
};

use plimsoll_contract::facts::{Query, split_api_version};
use plimsoll_defaults::{Schema, tree};
use plimsoll_validation::Definition;
use serde_json::{Value, json};

use super::lookup::{Lookup, Rejection};
use crate::{Object, definitions, kinds::guess_resource};

type Found = Option<Arc<Definition>>;

/// The CRDs that were read from a live cluster, by `apiVersion` and kind.
#[derive(Default)]
pub(super) struct LiveDefinitions(Mutex<HashMap<(String, String), Found>>);

impl LiveDefinitions {
    /// The CRD of the kind of `object`, from the manifests or else from a live cluster.
    pub(super) fn find(&self, lookup: &Lookup<'_>, object: &Object) -> Result<Found, Rejection> {
        if let Some(definition) = from_manifests(lookup, object) {
            return Ok(Some(definition));
        }
        if lookup.live.is_none() {
            return Ok(None);
        }
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (object.api_version.clone(), object.kind.clone());
        if let Some(definition) = known.get(&key) {
            return Ok(definition.clone());
        }
        Ok(known.entry(key).or_insert(from_cluster(lookup, object)?).clone())
    }
}

/// A repository can hold different CRDs of one kind, for different clusters. Among the nearest, the
/// one that fits the object best is taken, so that it is refused only if all of them refuse it.
fn from_manifests(lookup: &Lookup<'_>, object: &Object) -> Found {
    let (all, kind) = (&lookup.cluster.definitions, &object.kind);
    if all.all(object.group(), kind).nth(1).is_some() {
        lookup.assume(format!(
            "the manifests have different CRDs for {kind} of `{}`, so each object is judged by the nearest; choose one with `--facts`",
            object.group()
        ));
    }
    let mistakes = |definition: &Arc<Definition>| {
        let version = definition.serve(&object.api_version).ok()?;
        let mut value = object.value();
        let unknown = Schema::Custom(&version.schema).decode(&mut value).ok()?;
        if version.has_status {
            tree::take(&mut value, "status");
        }
        Some(unknown.len() + version.validate(&value, &Value::Null).errors.len())
    };
    match all.nearest(object) {
        mut only if only.len() <= 1 => only.pop(),
        rivals => rivals.into_iter().min_by_key(|it| mistakes(it).unwrap_or(usize::MAX)),
    }
}

/// A user who may not read CRDs can still read the schemas that the server publishes.
fn from_cluster(lookup: &Lookup<'_>, object: &Object) -> Result<Found, Rejection> {
    let served = lookup.served(object)?;
    // Discovery does not list a version that the CRD does not serve.
    let resource =
        served.as_ref().map_or_else(|| guess_resource(&object.kind), |it| it.resource.clone());
    let (group, version) = split_api_version(&object.api_version);
    let crd = Query::Object {
        api_version: "apiextensions.k8s.io/v1".into(),
        kind: "CustomResourceDefinition".into(),
        namespace: None,
        name: format!("{resource}.{group}"),
    };
    // A kind without a CRD belongs to an extension server, which has rules of its own.
    if let Ok(found) = lookup.query_live(&crd) {
        return Ok(found.and_then(definitions::read).filter(|crd| crd.kind == object.kind));
    }
    let (api_version, kind) = (object.api_version.clone(), object.kind.clone());
    let schema = lookup.query_live(&Query::Schema { api_version, kind })?;
    let Some(schema) = schema.filter(is_self_contained) else { return Ok(None) };
    lookup.assume(format!(
        "the CRD `{resource}.{group}` cannot be read, so its published schema stands in, and `status` is taken to be a subresource"
    ));
    let version = json!({
        "name": version, "served": true,
        "schema": {"openAPIV3Schema": schema}, "subresources": {"status": {}},
    });
    Ok(definitions::read(json!({"spec": {
        "group": group,
        "names": {"kind": object.kind, "plural": resource},
        "scope": if served.is_none_or(|it| it.namespaced) { "Namespaced" } else { "Cluster" },
        "versions": [version],
    }})))
}

/// The published schema of a CRD refers to other schemas only for metadata.
fn is_self_contained(schema: &Value) -> bool {
    let refers = |field: &Value| field.get("$ref").or(field["allOf"][0].get("$ref")).is_some();
    !tree::entries(&schema["properties"]).any(|(name, field)| name != "metadata" && refers(field))
}
