//! Tests of the runtime, with guests in the WebAssembly text format.

#![cfg(test)]

mod cache;
mod contract;
mod facts;
mod format;
mod isolation;
mod limits;
mod settings;
#[path = "../../../../tests/wat/mod.rs"]
mod wat;

use std::sync::LazyLock;

use plimsoll_contract::admission::{Answer, Options, Phase};
use plimsoll_runtime::{Config, Fault, LoadError, Loaded, Module, NoFacts, Runtime, Setup, Source};

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    Runtime::new(Config { cache_dir: None, concurrency: 8, ..Config::default() }).unwrap()
});

const ORDINARY: &str = "{}";
const PROVOKING: &str = r#"{"name":"!"}"#;

fn source(kind: &str, files: &[(&str, &str)]) -> Source {
    let manifest =
        ("module.yaml".into(), format!("name: test\nversion: 1.0.0\nkind: {kind}\n").into());
    let files = files.iter().map(|(path, text)| (path.to_string(), text.as_bytes().to_vec()));
    Source::new(files.chain([manifest])).unwrap()
}

fn module(guest: &[u8]) -> Module {
    Module::build(guest, &source("admission", &[])).unwrap()
}

fn load(guest: wat::Guest, setup: &Setup) -> Result<Loaded, LoadError> {
    RUNTIME.load(&module(&guest.build()), setup)
}

fn admit(loaded: &Loaded, request: &str) -> Result<Answer, Fault> {
    loaded.admit(request, Phase::Validate, &Options::default(), &NoFacts)
}

/// Makes `loaded` fault, and checks that it still answers afterwards.
fn expect_fault(loaded: &Loaded) -> Fault {
    let fault = admit(loaded, PROVOKING).unwrap_err();
    assert_eq!(admit(loaded, ORDINARY), Ok(Answer::allow()), "after {fault}");
    fault
}
