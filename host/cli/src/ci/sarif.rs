//! SARIF 2.1.0, within what GitHub code scanning takes.

use std::{collections::BTreeMap, path::Path};

use plimsoll_contract::{Diagnostic, Position};
use plimsoll_engine::Level;
use plimsoll_runtime::Digest;
use serde_json::{Value, json};

use super::{Annotation, INPUT_RULE, Run, repository::relative, without_position};
use crate::output::plain;

/// GitHub refuses a whole run that has more.
const MAX_RESULTS: usize = 25_000;
/// GitHub's limit for a rule's descriptions.
const MAX_DESCRIPTION: usize = 1024;
const FINGERPRINT: &str = "plimsoll/v1";

pub(crate) fn log(run: Run<'_>, mut found: Vec<Annotation<'_>>, has_faults: bool) -> Value {
    let mut rules = BTreeMap::new();
    let (mut results, mut notifications) = (Vec::new(), Vec::new());
    let mut notify = |level, text: String| {
        notifications.push(json!({"level": level, "message": message(&[text])}));
    };
    for problem in run.problems {
        notify("error", problem.to_string());
        // GitHub refuses a result that has no location.
        if let Some(result) = unreadable(problem) {
            rules.insert(
                INPUT_RULE.to_owned(),
                "A file cannot be read, so it is not checked.".into(),
            );
            results.push(result);
        }
    }
    run.all_notes().for_each(|note| notify("note", note));

    let room = MAX_RESULTS.saturating_sub(results.len());
    if found.len() > room {
        let all = found.len();
        notify("warning", format!("of {all} results, only the {room} most severe are listed"));
        found.sort_by_key(|it| it.severity);
    }
    for annotation in found.iter().take(room) {
        rules.entry(annotation.rule.clone()).or_insert_with(&annotation.describe);
        results.push(result(annotation));
    }
    results.truncate(MAX_RESULTS);
    add_line_hashes(&mut results);

    let whole = run.problems.is_empty() && !has_faults;
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "Plimsoll",
                "semanticVersion": env!("CARGO_PKG_VERSION"),
                "rules": rules.iter().map(|(id, about)| rule(id, about)).collect::<Value>(),
            }},
            "invocations": [{"executionSuccessful": whole, "toolExecutionNotifications": notifications}],
            "columnKind": "unicodeCodePoints",
            "results": results,
        }],
    })
}

/// Adds `primaryLocationLineHash`, the only fingerprint that code scanning reads. As in GitHub's
/// own hashes, a counter distinguishes identical results in one file.
fn add_line_hashes(results: &mut [Value]) {
    let mut counts = BTreeMap::new();
    for result in results {
        let identity = result["partialFingerprints"][FINGERPRINT].as_str().unwrap_or_default();
        let hash: String = identity.chars().take(16).collect();
        let file = result["locations"][0]["physicalLocation"]["artifactLocation"].to_string();
        let count =
            *counts.entry((file, hash.clone())).and_modify(|count| *count += 1).or_insert(1);
        result["partialFingerprints"]["primaryLocationLineHash"] = format!("{hash}:{count}").into();
    }
}

fn rule(id: &str, about: &str) -> Value {
    let cut = |text: &str| message(&[text.chars().take(MAX_DESCRIPTION / 2).collect()]);
    json!({"id": id, "shortDescription": cut(id), "fullDescription": cut(about), "help": cut(about)})
}

fn unreadable(problem: &Diagnostic) -> Option<Value> {
    Some(json!({
        "ruleId": INPUT_RULE,
        "level": "error",
        "message": message(&[without_position(problem)]),
        "locations": [{"physicalLocation": location(problem.position.as_ref()?)}],
        "partialFingerprints": {FINGERPRINT: Digest::of(problem.message.as_bytes()).hex()},
    }))
}

fn result(found: &Annotation<'_>) -> Value {
    let Annotation { severity, rule, subject, text, lines, place, .. } = found;
    let level = match severity {
        Level::Error => "error",
        Level::Warning => "warning",
        Level::Note => "note",
    };
    // The identity has no line number, so that an alert survives edits above its object.
    let identity = Digest::of(json!([subject, rule, text]).to_string().as_bytes());
    let mut result = json!({
        "ruleId": rule,
        "level": level,
        "message": message(lines),
        "locations": [{
            "physicalLocation": location(&place.clone().unwrap_or_default()),
            "logicalLocations": [{"kind": "resource", "fullyQualifiedName": subject}],
        }],
        "partialFingerprints": {FINGERPRINT: identity.hex()},
    });
    // A rule inside a built module is in no file that a viewer could open.
    if let Some(source) = found.source
        && Path::new(&source.file).is_file()
    {
        result["relatedLocations"] = json!([{"id": 1, "physicalLocation": location(source), "message": {"text": "the rule"}}]);
    }
    result
}

fn location(Position { file, line, column }: &Position) -> Value {
    let path = relative(file);
    let mut uri = String::from(if path.starts_with('/') { "file://" } else { "" });
    for byte in path.bytes() {
        match byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) {
            true => uri.push(byte.into()),
            false => uri += &format!("%{byte:02X}"),
        }
    }
    let region = json!({"startLine": line.max(&1), "startColumn": column.max(&1)});
    json!({"artifactLocation": {"uri": uri}, "region": region})
}

/// In SARIF's plain text, `[a](b)` is a link and `{0}` is a placeholder. Many viewers do not
/// unescape, so text is escaped only if it contains one of the two.
fn message(lines: &[String]) -> Value {
    let mut text = lines.iter().map(|line| plain(line)).collect::<Vec<_>>().join("\n");
    if text.contains("](") {
        text = text.replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]");
    }
    if text.as_bytes().array_windows().any(|[a, b]| *a == b'{' && b.is_ascii_digit()) {
        text = text.replace('{', "{{").replace('}', "}}");
    }
    json!({"text": text})
}
