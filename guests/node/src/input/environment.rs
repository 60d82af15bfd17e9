//! Environment files: systemd's, a shell's, or the assignments in front of a legacy command.

use std::ops::Range;

use serde_json::Value;

use super::words;

pub(crate) struct Assignment {
    pub(crate) name: String,
    pub(crate) value: String,
    /// The value as it was written.
    pub(crate) span: Range<usize>,
}

/// The name that `word` assigns to, if it does.
fn assigned(word: &str) -> Option<&str> {
    let (name, _) = word.split_once('=')?;
    let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_name.then_some(name)
}

/// Whether `text`, whose first line of content is `first`, is an environment file, or a command
/// that assigns one of the `known` variables.
pub(super) fn is_meant(text: &str, first: &str, known: impl Fn(&str) -> bool) -> bool {
    let is_program = |word: &str| {
        word.starts_with(|c: char| c.is_ascii_alphabetic() || c == '/') && !word.contains(':')
    };
    assigned(first.strip_prefix("export ").unwrap_or(first)).is_some()
        || (first.split_whitespace().next().is_some_and(is_program)
            && read(text).is_ok_and(|all| all.iter().any(|it| known(&it.name))))
}

/// The assignments in `text`. An error is the offset of a quote that is never closed.
pub(super) fn read(text: &str) -> Result<Vec<Assignment>, usize> {
    let (mut all, mut may_continue) = (Vec::<Assignment>::new(), false);
    for word in words::split(text)? {
        may_continue &= !word.starts_line;
        match (assigned(&text[word.span.clone()]), all.last_mut()) {
            (Some(name), _) => {
                let value = word.text[name.len() + 1..].to_owned();
                let span = word.span.start + name.len() + 1..word.span.end;
                may_continue = text[span.clone()].starts_with('-');
                all.push(Assignment { name: name.into(), value, span });
            }
            // systemd takes the rest of the line, where a shell would need quotes.
            (None, Some(last)) if may_continue => {
                last.value.extend([" ", &words::quote_if_split(&word.text)]);
                last.span.end = word.span.end;
            }
            _ => {}
        }
    }
    Ok(all)
}

/// `text`, with the variables that differ in `values` written again.
pub(super) fn write(text: &str, values: &Value) -> String {
    let (mut edits, mut seen) = (Vec::new(), std::collections::BTreeSet::new());
    // If a name is assigned twice, only the last assignment was read.
    for Assignment { name, value, span } in read(text).unwrap_or_default().into_iter().rev() {
        let new = values[&name].as_str().filter(|new| *new != value);
        if let (true, Some(new)) = (seen.insert(name), new) {
            let was_bare = text[span.clone()] == value && value.contains(' ');
            // `$OTHER` stays as it was, for the shell that reads the file to expand.
            let expands = !text[span.clone()].contains(['\'', '\\']);
            let written = match words::double_quote(new) {
                _ if was_bare => new.to_owned(),
                quoted if expands => quoted.replace("\\$", "$"),
                quoted => quoted,
            };
            edits.push((span, written));
        }
    }
    let (mut out, mut done) = (String::new(), 0);
    for (span, written) in edits.iter().rev() {
        out.extend([&text[done..span.start], written.as_str()]);
        done = span.end;
    }
    out + &text[done..]
}
