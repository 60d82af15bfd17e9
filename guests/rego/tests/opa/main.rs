//! Compares with the real `opa`: on written modules, and on generated calls and statements.

#![expect(clippy::unwrap_used, clippy::expect_used, reason = "a test fails by panicking")]

mod calls;
mod modules;
mod statements;

use std::{fs, process::Command};

use plimsoll_rego::{Arena, Evaluation, File, Program, Value, Version};
use serde_json::Value as Json;

fn number(variable: &str, usual: u64) -> u64 {
    std::env::var(variable).map_or(usual, |text| text.parse().unwrap())
}

/// What `opa eval` gives for `query`, or its complaint.
fn opa(modules: &[String], version: Version, input: &Json, query: &str) -> Result<Json, String> {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new("opa");
    command.current_dir(&folder).args(["eval", "--format=json", "--input=input.json", query]);
    command.args((version == Version::V0).then_some("--v0-compatible"));
    fs::write(folder.path().join("input.json"), input.to_string()).unwrap();
    for (index, text) in modules.iter().enumerate() {
        fs::write(folder.path().join(format!("{index}.rego")), text).unwrap();
        command.arg(format!("--data={index}.rego"));
    }
    let output = command.output().expect("`opa` is not on the PATH; `./dev` provides it");
    let mut printed: Json = serde_json::from_slice(&output.stdout)
        .map_err(|_| String::from_utf8_lossy(&output.stderr).into_owned())?;
    match output.status.success() {
        true => Ok(printed
            .pointer_mut("/result/0/expressions/0/value")
            .map(Json::take)
            .unwrap_or_default()),
        false => Err(printed["errors"].to_string()),
    }
}

/// The defined rules of the first module, by name, or why there is no result.
fn ours(modules: &[String], version: Version, input: &Json) -> Result<Json, String> {
    let names = Vec::from_iter((0..modules.len()).map(|index| format!("{index}.rego")));
    let file = |(name, text)| File { name, text, version: Some(version) };
    let files = Vec::from_iter(
        names.iter().map(String::as_str).zip(modules.iter().map(String::as_str)).map(file),
    );
    let program = Program::compile(&files).map_err(|problems| format!("{problems:?}"))?;
    let (arena, mut values) = (Arena::new(), serde_json::Map::new());
    let mut evaluation =
        Evaluation::new(&program, &arena, Value::from_json(&arena, input), Value::EMPTY);
    for rule in program.outline().rules().iter().filter(|rule| rule.place.file == 0) {
        values.extend(evaluation.value(rule, None)?.map(|it| (rule.name.clone(), it.to_json())));
    }
    Ok(values.into())
}

/// Equality in which `1.0` is `1`, and numbers may differ in their last digits.
fn same(one: &Json, other: &Json) -> bool {
    match (one, other) {
        (Json::Array(a), Json::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b))
        }
        (Json::Object(a), Json::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| same(a, b)))
        }
        _ if one.is_f64() || other.is_f64() => {
            one.as_f64().zip(other.as_f64()).is_some_and(|(a, b)| (a - b).abs() <= a.abs() * 1e-12)
        }
        _ => one == other,
    }
}
