//! The operator's own definitions, which a later release may have extended.

use kube::CustomResourceExt;
use plimsoll_engine::{json::items, site::ObjectKey};
use plimsoll_kube::{
    api::{self, ApiError},
    objects::{Remote, Run},
};
use serde_json::{Value, json};

use super::{Severity, compare::KEEP_UNKNOWN, losses};

/// Applies `definition`, keeping the fields and versions that only the live CRD has, so that a
/// downgrade prunes nothing. It fails with a conflict if the live CRD changes meanwhile.
pub(crate) async fn apply_own(client: kube::Client, definition: &Value) -> Result<Value, ApiError> {
    let (remote, key) = (Remote::new(client, api::FIELD_MANAGER), ObjectKey::of(definition));
    let handle = remote.by_plural("apiextensions.k8s.io/v1", "customresourcedefinitions", &key);
    let mut desired = definition.clone();
    if let Some(live) = handle.get_by_listing().await? {
        if let Some(loss) =
            losses(&live, definition).first().filter(|it| it.harm > Severity::Relaxes)
        {
            let (definition, otherwise) = (&key.name, &loss.what);
            tracing::info!(definition, otherwise, "merging a definition with the live one");
            extend(&mut desired["spec"], &live["spec"]);
        }
        desired["metadata"]["resourceVersion"] = live["metadata"]["resourceVersion"].clone();
    }
    handle.apply(&desired, Run::Real).await
}

fn extend(spec: &mut Value, live: &Value) {
    let mut versions = items(&spec["versions"]).to_vec();
    for theirs in items(&live["versions"]) {
        let schema = &theirs["schema"]["openAPIV3Schema"];
        match versions.iter_mut().find(|it| it["name"] == theirs["name"]) {
            Some(ours) => extend_schema(&mut ours["schema"]["openAPIV3Schema"], schema),
            None => {
                if theirs["storage"] == true {
                    versions.iter_mut().for_each(|it| it["storage"] = false.into());
                }
                versions.push(theirs.clone());
            }
        }
    }
    spec["versions"] = versions.into();
}

fn extend_schema(ours: &mut Value, theirs: &Value) {
    if !ours.is_object() || ours["type"] != theirs["type"] {
        return;
    }
    for switch in [KEEP_UNKNOWN, "nullable"].into_iter().filter(|it| theirs[*it] == true) {
        ours[switch] = true.into();
    }
    let known = items(&ours["enum"]).to_vec();
    if !known.is_empty() {
        let more = items(&theirs["enum"]).iter().filter(|it| !known.contains(it));
        ours["enum"] = json!(known.iter().chain(more).collect::<Vec<_>>());
    }
    // A schema cannot have both `properties` and `additionalProperties`.
    if ours["additionalProperties"].is_null() {
        for (name, schema) in theirs["properties"].as_object().into_iter().flatten() {
            match &mut ours["properties"][name] {
                absent @ Value::Null => *absent = schema.clone(),
                present => extend_schema(present, schema),
            }
        }
    }
    for part in ["items", "additionalProperties"] {
        if let Some(inner) = ours.get_mut(part) {
            extend_schema(inner, &theirs[part]);
        }
    }
}

/// Parses definitions from YAML, and adds the operator's labels.
pub(crate) fn read_definitions(texts: &[&str]) -> Vec<Value> {
    let read = |yaml: &&str| {
        let mut definition = plimsoll_yaml::read_one(yaml.as_bytes()).ok()??.value;
        for (name, value) in api::labels() {
            definition["metadata"]["labels"][name] = value.into();
        }
        Some(definition)
    };
    texts.iter().filter_map(read).collect()
}

/// The definition of `K` with the operator's labels. `edit` completes its schema.
pub(crate) fn generated<K: CustomResourceExt>(
    max_name_length: Option<usize>,
    edit: impl FnOnce(&mut Value),
) -> Value {
    let mut definition = json!(K::crd());
    definition["metadata"]["labels"] = json!(api::labels());
    let schema = &mut definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
    use_known_formats(schema);
    if let Some(length) = max_name_length {
        let name = json!({"type": "string", "maxLength": length});
        schema["properties"]["metadata"] = json!({"type": "object", "properties": {"name": name}});
    }
    edit(schema);
    definition
}

/// The API server warns about integer formats other than its own two.
fn use_known_formats(schema: &mut Value) {
    if schema["format"].as_str().is_some_and(|format| format.starts_with("uint")) {
        schema["format"] = "int64".into();
    }
    schema.as_object_mut().into_iter().flat_map(|map| map.values_mut()).for_each(use_known_formats);
}
