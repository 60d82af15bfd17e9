//! A ConfigMap that nests too deeply hides no Machine.

use serde_json::json;

use super::support::{ABSENT, NAMED, Store, tagged};
use crate::support::too_deep_managers;

#[test]
fn config_maps_with_deep_managed_fields_are_read_like_any_other() {
    let store = Store::new("machine-deep");
    for (name, entry) in [(NAMED, "n1.json"), ("more", "n2.json")] {
        store.fill(name, &[(entry, &tagged(name))]);
        let patch = json!({"metadata": {"managedFields": too_deep_managers("v1")}});
        assert!(store.patch(&store.config_map(name), &patch).text.contains(r#"{"f:a":{"f:a":"#));
    }
    let (_operator, endpoint) = store.serve();
    endpoint.await_without_404("n1", NAMED);
    endpoint.await_without_404("n2", "more");
    endpoint.await_outcome("n3", ABSENT);
}
