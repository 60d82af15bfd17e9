//! The result of `rego.metadata.rule()`, which is known at load.

use serde_json::{Value as Json, json};

/// The annotations in the comment `# METADATA` that ends `text`, which is what comes before a rule.
pub(super) fn of(text: &str) -> Json {
    let before = text.lines().rev().map(str::trim_start);
    let comments = before.skip_while(|line| line.is_empty()).map_while(|it| it.strip_prefix('#'));
    let mut lines = Vec::from_iter(comments);
    let Some(count) = lines.iter().position(|line| line.trim() == "METADATA") else {
        return json!({});
    };
    lines.truncate(count);
    lines.reverse();
    let document = plimsoll_yaml::read_all_utf8(lines.join("\n").as_bytes()).ok();
    let mut annotations = json!({"scope": "rule"});
    let written = document.and_then(|mut all| all.pop()).map(|it| it.value).unwrap_or_default();
    for (key, value) in written.as_object().into_iter().flatten() {
        annotations[key] = value.clone();
    }
    annotations
}
