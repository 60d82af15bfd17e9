//! The condition `Archived`, while Blobs are lost or damaged.

use std::collections::BTreeMap;

use plimsoll_harness::await_value;
use serde_json::{Value, json};

use crate::support::*;

const BLOBS: &str = "/apis/plimsoll.dev/v1alpha1/blobs";

fn blobs(stage: &Stage) -> BTreeMap<String, Value> {
    let entry =
        |blob: &Value| (blob["metadata"]["name"].as_str().unwrap().into(), blob["gzip"].clone());
    stage.get(BLOBS).success()["items"].as_array().unwrap().iter().map(entry).collect()
}

#[test]
fn the_archive_is_repaired_where_it_can_be_and_the_condition_says_where_it_cannot() {
    let stage = Stage::of_its_own();
    let operator = stage.operator(&[]);
    stage.install("rules", &[forbid("a")], json!({}));
    let mut module =
        stage.install("rules", &[forbid("a")], json!({"limits": {"timeoutSeconds": 5}}));
    let previous = module["status"]["previous"]["archive"].take();
    let previous = format!("{BLOBS}/{}", previous.as_str().unwrap());
    let whole = blobs(&stage);
    let await_whole = || await_value("every Blob", || blobs(&stage) == whole, |it| *it);
    let await_archived = |reason| stage.await_condition(&module_path("rules"), "Archived", reason);

    stage.delete(BLOBS).success();
    await_whole();
    stage.patch(&previous, &json!({"gzip": "AAAA"})).success();
    await_whole();

    let quota = policy("no-blobs", &[rule("plimsoll.dev", "blobs", "CREATE")], "false", "no room");
    let binding = stage.path(&stage.apply(&binding("no-blobs", "Deny")));
    stage.apply(&quota);
    let trial = json!({"apiVersion": "plimsoll.dev/v1alpha1", "kind": "Blob", "metadata": {"name": "trial"}});
    stage.await_refusal(&trial, "no room");
    stage.delete(BLOBS).success();
    assert_contains(&condition(&await_archived("StoreFailed"), "Archived")["message"], "no room");
    stage.delete(&binding).success();
    await_archived("Stored");
    await_whole();

    // A new process can store the active version again, but not the previous one.
    operator.stop();
    stage.delete(&previous).success();
    let _operator = stage.operator(&[]);
    assert_eq!(condition(&await_archived("PreviousLost"), "Archived")["status"], "False");
}
