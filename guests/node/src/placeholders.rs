//! Text that something else fills in later: a shell's `${NAME}`, `$NAME` and `$(command)`, Jinja's
//! `{{ name }}`, and the `@@NAME@@` that templates for Flatcar replace with `sed`.

use serde_json::Value;

pub(crate) fn is_placeholder(text: &str) -> bool {
    let is_variable =
        |rest: &str| rest.starts_with(|c: char| c.is_ascii_uppercase() || "{(".contains(c));
    text.split('$').skip(1).any(is_variable)
        || text.contains("{{")
        || text.contains("{%")
        || text.matches("@@").count() > 1
}

/// Whether any key or string in `value` has a placeholder.
pub(crate) fn occur_in(value: &Value) -> bool {
    match value {
        Value::String(text) => is_placeholder(text),
        Value::Array(items) => items.iter().any(occur_in),
        Value::Object(map) => map.iter().any(|(key, value)| is_placeholder(key) || occur_in(value)),
        _ => false,
    }
}

/// Splits `text` at each `separator` that is not inside a placeholder.
pub(crate) fn split<'t>(text: &'t str, separator: &str) -> Vec<&'t str> {
    if separator.is_empty() || !is_placeholder(text) {
        return text.split(separator).collect();
    }
    let (mut parts, mut start, mut depth) = (Vec::new(), 0, 0_usize);
    for (at, letter) in text.char_indices() {
        match letter {
            '{' => depth += 1,
            '}' => depth = depth.saturating_sub(1),
            _ if depth == 0 && at >= start && text[at..].starts_with(separator) => {
                parts.push(&text[start..at]);
                start = at + separator.len();
            }
            _ => {}
        }
    }
    parts.push(&text[start..]);
    parts
}
