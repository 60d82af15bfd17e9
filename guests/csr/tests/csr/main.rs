//! The guest, run natively. The files in `requests/` were made with OpenSSL.

#![cfg(test)]

mod loading;
mod parsing;
mod rules;

use base64::{Engine, prelude::BASE64_STANDARD};
use plimsoll_csr::Rules;
use plimsoll_sdk::{
    Facts, Stop,
    csr::{Approver, Description, Options, Verdict},
};
use serde_json::{Value, json};

/// Loads `rules.yaml`, or gives its problems one to a line.
fn load_file(file: &str, settings: Value) -> Result<(Rules, Description), String> {
    Rules::load([("rules.yaml", file)].into_iter().collect(), settings).map_err(|all| lines(&all))
}

/// Loads a file whose first line names the test signer, followed by `rest`.
fn load(rest: &str) -> Result<(Rules, Description), String> {
    load_file(&format!("signers: [example.com/test]\n{rest}"), json!({"limit": 2}))
}

fn lines(all: &[impl ToString]) -> String {
    all.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n")
}

fn pem(name: &str) -> String {
    let folder = env!("CARGO_MANIFEST_DIR");
    std::fs::read_to_string(format!("{folder}/tests/csr/requests/{name}.csr")).unwrap()
}

fn request(pem: &str) -> Value {
    json!({"metadata": {"name": "csr-1"}, "spec": {
        "signerName": "example.com/test",
        "username": "ann",
        "groups": ["ops"],
        "request": BASE64_STANDARD.encode(pem),
    }})
}

fn decide(rules: &Rules, request: &Value, facts: &Facts) -> Result<Verdict, String> {
    let verdict = rules.decide(&request.to_string(), "2030-01-01T00:00:00Z", &Options {}, facts);
    verdict.map_err(|stop| match stop {
        Stop::Missing => lines(&facts.take_missed()),
        Stop::Error(all) => lines(&all),
    })
}

/// Rules whose message is the value of `expression`, after the lines in `before`.
fn showing(before: &str, expression: &str) -> Rules {
    let message = json!(format!("'%s'.format([{expression}])"));
    load(&format!("{before}rules: [{{name: show, decision: wait, messageExpression: {message}}}]"))
        .unwrap()
        .0
}

fn show(expression: &str, pem: &str) -> String {
    decide(&showing("", expression), &request(pem), &Facts::default()).unwrap().message
}
