//! Helpers for the installation tests.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use plimsoll_harness::ControlPlane;
use serde_json::{Value, json};

use crate::support::plimsoll;

pub(crate) fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path).canonicalize().unwrap()
}

/// Runs a command that must exit with `code`, and returns its stdout and stderr.
#[track_caller]
pub(crate) fn run(command: &mut Command, code: i32) -> (String, String) {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let [stdout, stderr] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    assert_eq!(output.status.code(), Some(code), "{command:?}\n{stdout}{stderr}");
    (stdout, stderr)
}

/// The objects that a command prints.
#[track_caller]
pub(crate) fn objects(command: &mut Command) -> Vec<Value> {
    let documents = plimsoll_yaml::read_all(run(command, 0).0.as_bytes()).unwrap();
    documents.into_iter().map(|document| document.value).collect()
}

#[track_caller]
pub(crate) fn printed(flags: &[&str]) -> Vec<Value> {
    objects(plimsoll().args(["install", "--print"]).args(flags))
}

#[track_caller]
pub(crate) fn find<'a>(objects: &'a [Value], kind: &str, name: &str) -> &'a Value {
    let found = objects.iter().find(|it| it["kind"] == kind && it["metadata"]["name"] == name);
    found.unwrap_or_else(|| panic!("there is no {kind} {name}"))
}

#[track_caller]
pub(crate) fn assert_says(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}

pub(crate) use crate::support::against;

/// `plimsoll` with the words of `line`, as an administrator of `plane`.
pub(crate) fn cli(plane: &ControlPlane, line: &str) -> Command {
    let mut command = against(plane, plimsoll());
    command.args(line.split_whitespace()).current_dir(repository(""));
    command
}

/// Reports every Pod in `namespace` as ready, once, as a kubelet would.
pub(crate) fn start_pods(plane: &ControlPlane, namespace: &str) {
    let ready = json!({"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}});
    let pods = plane.get(&format!("/api/v1/namespaces/{namespace}/pods")).success();
    for pod in
        pods["items"].as_array().unwrap().iter().filter(|pod| pod["status"]["phase"] != "Running")
    {
        let name = pod["metadata"]["name"].as_str().unwrap();
        plane.patch(&format!("/api/v1/namespaces/{namespace}/pods/{name}/status"), &ready);
    }
}
