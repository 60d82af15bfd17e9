//! The annotations by which Helm tells its hooks and its releases' objects.

use serde_json::Value;

/// Whether a rendered or live object is a hook.
pub(super) fn is_hook(object: &Value) -> bool {
    object["metadata"]["annotations"]["helm.sh/hook"].is_string()
}

/// Whether Helm has deployed `live` as an ordinary object of that release.
pub(super) fn is_in_helm_release(live: &Value, name: &str, namespace: &str) -> bool {
    let annotations = &live["metadata"]["annotations"];
    annotations["meta.helm.sh/release-name"] == name
        && annotations["meta.helm.sh/release-namespace"] == namespace
}
