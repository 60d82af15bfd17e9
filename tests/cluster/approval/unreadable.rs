//! A request that nests too deeply holds up no other.

use serde_json::json;

use super::{request::*, support::*};
use crate::support::{await_words, too_deep_managers};

#[test]
fn a_request_with_deep_managed_fields_is_decided_and_so_is_the_next() {
    let stage = ApprovalStage::new();
    let node = stage.node("n1");
    let ask = || submit(&node, &Request::serving("n1", &["n1"]));
    let deep = format!("{REQUESTS}/{}", ask());
    let patch = json!({"metadata": {"managedFields": too_deep_managers("certificates.k8s.io/v1")}});
    assert!(stage.patch(&deep, &patch).text.contains(r#"{"f:a":{"f:a":"#));

    let _operator = stage.operator(&[]);
    stage.give_roles("kubelet-serving");
    let rule = json!({"name": "all", "condition": "true", "decision": "deny", "message": "no"});
    stage.activate(&stage.write_module("strict", SERVING, json!({"rules": [rule]})));
    stage.await_verdict(&ask(), "Denied", "all");
    await_words(&stage, &deep, &["Denied"]);
    assert!(stage.delete(&deep).is_success());
}
