//! A request that nests too deeply holds up no other.

use serde_json::json;

use super::{request::*, support::*};
use crate::support::{await_words, too_deep_managers};

#[test]
fn a_request_with_deep_managed_fields_is_decided_and_so_is_the_next() {
    let office = Office::new();
    let node = office.node("n1");
    let ask = || submit(&node, &Request::serving("n1", &["n1"]));
    let deep = format!("{REQUESTS}/{}", ask());
    let patch = json!({"metadata": {"managedFields": too_deep_managers("certificates.k8s.io/v1")}});
    assert!(office.patch(&deep, &patch).text.contains(r#"{"f:a":{"f:a":"#));

    let _operator = office.operator(&[]);
    office.give_roles("kubelet-serving");
    let rule = json!({"name": "all", "condition": "true", "decision": "deny", "message": "no"});
    office.appoint(&office.author("strict", SERVING, json!({"rules": [rule]})));
    office.await_verdict(&ask(), "Denied", "all");
    await_words(&office, &deep, &["Denied"]);
    assert!(office.delete(&deep).is_success());
}
