//! Tells JSON from what only a YAML parser would take for it.

use plimsoll_sdk::{Diagnostic, Position};

/// Checks that `text`, which starts on `line` of `file`, is JSON.
pub(super) fn check(text: &str, file: &str, line: u32) -> Result<(), Diagnostic> {
    let Err(error) = serde_json::from_str::<serde_json::Value>(text) else { return Ok(()) };
    let said = error.to_string();
    let (cause, help) = match said.split(" at line ").next().unwrap_or_default() {
        "trailing comma" => ("a comma follows the last entry", "remove that comma"),
        cause => (cause, "JSON has no comments, and needs double quotes around keys and text"),
    };
    let before = text.split('\n').nth(error.line().saturating_sub(1)).unwrap_or_default();
    let column = before.char_indices().take_while(|(at, _)| *at < error.column()).count();
    let at = Position::new(file, line + error.line().saturating_sub(1) as u32, column as u32);
    let message = format!("the node reads this as JSON, which it is not: {cause}");
    Err(Diagnostic::new(message).at(at).with_help(help))
}
