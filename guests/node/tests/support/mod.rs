//! Loads the built-in modules from their sources, and calls them without a sandbox.

#![allow(dead_code, reason = "each test program uses some of these")]

use std::{fs, path::Path};

use plimsoll_node::Node;
use plimsoll_sdk::{
    Facts,
    node::{Answer, Configurator, File, Options, Outcome, Request},
};
use serde_json::{Value, json};

pub(crate) fn module(name: &str) -> Node {
    module_with(name, &json!({}))
}

/// The module, with `overrides` in place of those settings' defaults.
pub(crate) fn module_with(name: &str, overrides: &Value) -> Node {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../policies").join(name);
    let mut files = Vec::new();
    for folder in ["base", "rules"] {
        for entry in fs::read_dir(root.join(folder)).into_iter().flatten().flatten() {
            let name = format!("{folder}/{}", entry.file_name().display());
            files.push((name, fs::read(entry.path()).unwrap()));
        }
    }
    let settings = plimsoll_yaml::read_one(&fs::read(root.join("values.yaml")).unwrap());
    let mut settings = settings.unwrap().unwrap().value;
    settings.as_object_mut().unwrap().extend(overrides.as_object().unwrap().clone());
    Node::load(files.into_iter().collect(), settings).unwrap().0
}

pub(crate) fn call(node: &Node, request: Request, inputs: &[&str]) -> Answer {
    call_with(node, request, Options::default(), inputs).answer
}

pub(crate) fn call_with(
    node: &Node,
    request: Request,
    options: Options,
    inputs: &[&str],
) -> Outcome {
    let file = |text: &&str| File { path: "input".into(), content: text.as_bytes().into() };
    let files = inputs.iter().map(file).collect();
    let outcome = node.configure_with(request, options, files, &Facts::default());
    outcome.unwrap_or_else(|stop| panic!("{stop:?}\n{inputs:#?}"))
}
