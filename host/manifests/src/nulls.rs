//! Removes `null` from a built-in object, as the API server does.
//!
//! Templates often leave a key without a value. The server decodes into typed fields, so no policy
//! ever sees such a key, and `has()` must be false for it offline too.

use serde_json::Value;

/// Maps of strings, in which `null` is decoded as the empty string.
const TEXT_MAPS: [&str; 8] = [
    "annotations",
    "binaryData",
    "data",
    "labels",
    "matchLabels",
    "nodeSelector",
    "selector",
    "stringData",
];

/// `object` without its nulls, or `None` if it has none.
pub(crate) fn without_nulls(object: &Value) -> Option<Value> {
    has_null(object).then(|| {
        let mut object = object.clone();
        // A CRD's schema has properties with any name, and only its metadata has maps of strings.
        let is_definition = object["kind"] == "CustomResourceDefinition";
        if let Some(metadata) = object.get_mut("metadata") {
            prune(metadata, &TEXT_MAPS, false);
        }
        prune(&mut object, if is_definition { &[] } else { &TEXT_MAPS }, false);
        object
    })
}

fn has_null(value: &Value) -> bool {
    match value {
        Value::Object(map) => map.values().any(|value| value.is_null() || has_null(value)),
        Value::Array(items) => items.iter().any(has_null),
        _ => false,
    }
}

fn prune(value: &mut Value, text_maps: &[&str], holds_text: bool) {
    match value {
        Value::Object(map) => map.retain(|key, value| {
            // A Service's selector is a map of strings, but the other selectors have these fields.
            let is_selector_field =
                matches!(&**key, "matchLabels" | "matchExpressions" | "nodeSelectorTerms");
            if value.is_null() && holds_text && !is_selector_field {
                *value = "".into();
            }
            prune(value, text_maps, text_maps.contains(&key.as_str()));
            !value.is_null()
        }),
        Value::Array(items) => items.iter_mut().for_each(|item| prune(item, text_maps, false)),
        _ => {}
    }
}
