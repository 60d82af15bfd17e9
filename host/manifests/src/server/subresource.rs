//! The subresources whose requests hold a different kind than the resource itself.

use serde_json::{Value, json};

use crate::request::RequestAttributes;

/// Converts the new and old objects to what a client would send to the subresource.
pub(super) fn convert(head: &mut RequestAttributes, objects: &mut [Value; 2]) {
    let target = head.target();
    let (group, kind) = match (target.resource, target.subresource) {
        (_, "scale") => ("autoscaling", "Scale"),
        ("pods", "eviction") => ("policy", "Eviction"),
        ("pods", "attach") => ("", "PodAttachOptions"),
        ("pods", "exec") => ("", "PodExecOptions"),
        ("pods", "portforward") => ("", "PodPortForwardOptions"),
        ("pods", "proxy") => ("", "PodProxyOptions"),
        _ => return,
    };
    head.set_object_kind(group, kind);
    for object in objects.iter_mut().filter(|object| !object.is_null()) {
        let mut converted = json!({"apiVersion": head.object_type().0, "kind": kind});
        if !group.is_empty() {
            let metadata = &object["metadata"];
            converted["metadata"] =
                json!({"name": metadata["name"], "namespace": metadata["namespace"]});
        }
        if kind == "Scale" {
            converted["spec"] =
                json!({"replicas": object["spec"]["replicas"].as_i64().unwrap_or(1)});
        }
        *object = converted;
    }
}
