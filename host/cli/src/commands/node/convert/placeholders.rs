//! clusterctl's placeholders. It fills them in before it parses, so a template need not be YAML.

use serde_json::Value;

/// Private-use characters from here on stand for ASCII inside a placeholder.
const HIDDEN: u32 = 0xF700;
const SYNTAX: &str = "{}[],:#'\"\\ ";

/// Hides YAML's syntax inside each `${...}`, one character for another. Returns `None` if that
/// could not be undone.
pub(super) fn hide(text: &str) -> Option<String> {
    if reveal(text) != text {
        return None;
    }
    let (mut hidden, mut rest) = (String::new(), text);
    while let Some(start) = rest.find("${") {
        let (before, braces) = rest.split_at(start + 1);
        let mut depth = 0;
        let end = braces.find(|c| {
            depth += i32::from(c == '{') - i32::from(c == '}');
            depth == 0 || c == '\n'
        });
        let (inside, after) = braces.split_at(end.map_or(braces.len(), |end| end + 1));
        hidden.push_str(before);
        hidden.extend(inside.chars().map(|c| match depth == 0 && SYNTAX.contains(c) {
            true => char::from_u32(HIDDEN + u32::from(c)).unwrap_or(c),
            false => c,
        }));
        rest = after;
    }
    Some(hidden + rest)
}

/// Undoes [`hide`].
pub(super) fn reveal(text: &str) -> String {
    text.chars().map(|c| original(c).unwrap_or(c)).collect()
}

/// `value` as JSON, with its placeholders as they were written.
pub(super) fn reveal_json(value: &Value) -> String {
    let escaped = |c| original(c).map_or(c.to_string(), |it| format!("\\u{:04x}", u32::from(it)));
    value.to_string().chars().map(escaped).collect()
}

fn original(hidden: char) -> Option<char> {
    char::from_u32(u32::from(hidden).checked_sub(HIDDEN)?).filter(|it| SYNTAX.contains(*it))
}

pub(super) fn is_in(text: &str) -> bool {
    reveal(text).contains("${")
}

pub(super) fn is_anywhere_in(value: &Value) -> bool {
    is_in(&value.to_string())
}
