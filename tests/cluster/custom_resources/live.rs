//! `check --live` takes CRDs from the cluster.

use plimsoll_harness::{ControlPlane, await_value};
use serde_json::json;

use crate::support::Stage;

#[test]
fn a_crd_comes_from_the_cluster_even_for_a_user_who_cannot_read_it() {
    let stage = Stage::new();
    let rules = json!([{"rule": "self.size != 13", "message": "unlucky"}]);
    let size = json!({"type": "integer", "maximum": 20});
    stage.define(
        "Mould",
        json!({"type": "object", "properties": {"size": size}, "x-kubernetes-validations": rules}),
    );
    let mould = |size| json!({"apiVersion": "tests.example/v1", "kind": "Mould", "metadata": {"name": "a"}, "spec": {"size": size}});
    let published = || stage.get("/openapi/v3/apis/tests.example/v1").text.contains("Mould");
    await_value("the published schema", published, |found| *found);
    let guest = ControlPlane::kubeconfig(&stage, "guest", "guests");
    let guest = format!(" --kubeconfig={}", guest.display());
    for (flags, note) in [(String::new(), ""), (guest, "its published schema stands in")] {
        for (size, code, message) in
            [(1, 0, ""), (13, 1, "spec: Invalid value: unlucky"), (21, 1, "must be at most 20")]
        {
            stage.files.write("mould.json", mould(size).to_string());
            let (found, out, errors) = stage.run(&format!("check mould.json --live{flags}"));
            assert_eq!(found, Some(code), "{out}{errors}");
            assert!(out.contains(message) && errors.contains(note), "{out}{errors}");
            assert!(!errors.contains("only metadata"), "{errors}");
        }
    }
    stage.files.write("mould.json", mould(1).to_string().replace("/v1", "/v2"));
    let (_, out, errors) = stage.run("check mould.json --live");
    assert!(out.contains("does not serve `tests.example/v2`"), "{out}{errors}");
}
