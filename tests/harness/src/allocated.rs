//! The values that the API server allocates for each object, which no other program can predict.

use serde_json::Value;

const TOKEN_VOLUME: &str = "kube-api-access-";

/// `object` with a fixed word in place of each name, address, port and time that was allocated.
pub fn without_allocations(mut object: Value) -> Value {
    if let Some(metadata) = object["metadata"].as_object_mut() {
        for field in ["uid", "creationTimestamp", "resourceVersion", "managedFields"] {
            metadata.remove(field);
        }
        if metadata.contains_key("generateName") {
            metadata["name"] = "allocated".into();
        }
    }
    blank("", &mut object);
    object
}

fn blank(key: &str, value: &mut Value) {
    let is_allocated = key.ends_with("controller-uid")
        || key.ends_with("TransitionTime")
        || ["clusterIP", "clusterIPs", "nodePort", "healthCheckNodePort"].contains(&key);
    match value {
        Value::Object(fields) => fields.iter_mut().for_each(|(key, value)| blank(key, value)),
        Value::Array(items) => items.iter_mut().for_each(|item| blank(key, item)),
        Value::String(text) if text.starts_with(TOKEN_VOLUME) => *text = TOKEN_VOLUME.into(),
        _ if is_allocated && *value != "None" => *value = "allocated".into(),
        _ => {}
    }
}
