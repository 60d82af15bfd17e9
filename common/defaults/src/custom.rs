//! Pruning and defaulting by a CustomResourceDefinition's structural schema.

use serde_json::Value;

use crate::{
    Malformed, UnknownField,
    decode::{Decoder, Path},
    tree::entries,
    types,
};

/// Prunes and defaults `object` by an `openAPIV3Schema`, and returns the unknown
/// fields that it dropped. Only `metadata` can be malformed: nothing is validated.
pub(crate) fn apply_schema(
    schema: &Value,
    object: &mut Value,
    prune: bool,
) -> Result<Vec<UnknownField>, Malformed> {
    let mut decoder = Decoder::default();
    visit(&mut decoder, schema, Keep { unknown: false, all: !prune }, object, &Path::Root)?;
    Ok(decoder.unknown)
}

#[derive(Clone, Copy)]
struct Keep {
    /// True for the items of a list that preserves unknown fields.
    unknown: bool,
    /// Whether to fill in defaults only.
    all: bool,
}

fn visit(
    decoder: &mut Decoder,
    schema: &Value,
    keep: Keep,
    value: &mut Value,
    at: &Path<'_>,
) -> Result<(), Malformed> {
    if value.is_null() && schema["nullable"] != true {
        *value = schema["default"].clone();
    }
    let preserve =
        keep.unknown || keep.all || schema["x-kubernetes-preserve-unknown-fields"] == true;
    let map = match value {
        Value::Object(map) => map,
        Value::Array(items) => {
            return items.iter_mut().enumerate().try_for_each(|(index, item)| {
                visit(
                    decoder,
                    &schema["items"],
                    Keep { unknown: preserve, ..keep },
                    item,
                    &Path::Index(at, index),
                )
            });
        }
        _ => return Ok(()),
    };
    for (key, property) in entries(&schema["properties"]) {
        if !property["default"].is_null() && !map.contains_key(key) {
            map.insert(key.clone(), property["default"].clone());
        }
    }
    let is_resource = matches!(at, Path::Root) || schema["x-kubernetes-embedded-resource"] == true;
    let mut result = Ok(());
    map.retain(|key, value| {
        let at = Path::Key(at, key);
        let property = schema["properties"].get(key).or(schema.get("additionalProperties"));
        let visited = match (key.as_str(), property) {
            ("apiVersion" | "kind", _) if is_resource => return true,
            ("metadata", _) if is_resource => types::find("meta/v1.ObjectMeta")
                .map_or(Ok(()), |metadata| decoder.structure(metadata, value, &at)),
            (_, Some(property)) => {
                visit(decoder, property, Keep { unknown: false, ..keep }, value, &at)
            }
            (_, None) if preserve => return true,
            // `kubectl apply` drops it, and tools write `creationTimestamp: null` in templates.
            (_, None) if value.is_null() => return false,
            (_, None) => {
                decoder.drop_unknown(
                    &at,
                    key,
                    entries(&schema["properties"]).map(|(key, _)| &**key),
                );
                return false;
            }
        };
        if result.is_ok() {
            result = visited;
        }
        // `additionalProperties: true` is not a schema, so it allows `null`.
        keep.all
            || !value.is_null()
            || property.is_some_and(|p| !p.is_object() || p["nullable"] == true)
    });
    result
}
