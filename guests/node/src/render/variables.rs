//! `${NAME}`, which clusterctl, Afterburn and the shell all write.

use std::ops::Range;

/// The longest variable with its default, in bytes. It bounds the search for the closing brace.
const MAX_VARIABLE: usize = 2000;

pub(super) struct Variable<'t> {
    /// From the first `$` to the closing brace.
    pub(super) span: Range<usize>,
    pub(super) name: &'t str,
    /// Written `$${NAME}`, which clusterctl turns into `${NAME}`.
    pub(super) is_escaped: bool,
    /// Whether it has no default and no operator.
    pub(super) is_plain: bool,
}

impl Variable<'_> {
    /// Whether Afterburn sets it, on a machine that boots with Ignition.
    pub(super) fn is_afterburn(&self) -> bool {
        self.name.starts_with("COREOS_") || self.name.starts_with("AFTERBURN_")
    }

    /// Whether clusterctl would fill it in.
    pub(super) fn is_placeholder(&self) -> bool {
        !self.is_escaped && !self.is_afterburn()
    }
}

/// The outermost variables in `text`.
pub(super) fn find(text: &str) -> Vec<Variable<'_>> {
    let (mut found, mut at) = (Vec::new(), 0);
    while let Some(start) = text[at..].find("${").map(|next| at + next) {
        let dollars = text[at..start].len() - text[at..start].trim_end_matches('$').len();
        at = start + 2;
        let inside = text[at..].strip_prefix('#').unwrap_or(&text[at..]);
        let length = inside.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let name = &inside[..length.unwrap_or(0)];
        let mut depth = 1;
        let closes = |byte: u8| {
            depth += i32::from(byte == b'{') - i32::from(byte == b'}');
            depth == 0
        };
        if name.is_empty() {
            continue;
        }
        let Some(end) = text[at..].bytes().take(MAX_VARIABLE).position(closes) else { continue };
        let is_escaped = dollars % 2 == 1;
        at += end + 1;
        let span = start - usize::from(is_escaped)..at;
        found.push(Variable { span, name, is_escaped, is_plain: end == name.len() });
    }
    found
}

/// Rewrites `text`, with `variable` for the variables that it takes and `other` for all else.
pub(super) fn rewrite(
    text: &str,
    mut variable: impl FnMut(&Variable<'_>, &str) -> Option<String>,
    other: impl Fn(&str) -> String,
) -> String {
    let (mut out, mut done) = (String::new(), 0);
    for found in find(text) {
        if let Some(new) = variable(&found, &text[found.span.clone()]) {
            out += &(other(&text[done..found.span.start]) + &new);
            done = found.span.end;
        }
    }
    out + &other(&text[done..])
}

/// The default of a text that is one placeholder, if it has the quotes that only an unquoted YAML
/// scalar needs, as in `${KEY:=""}`.
pub(super) fn quoted_default(text: &str) -> Option<&str> {
    let [only] = &find(text)[..] else { return None };
    let rest = text.get(only.name.len() + 2..).filter(|_| only.span == (0..text.len()))?;
    let default = rest.trim_start_matches([':', '=', '-']).strip_suffix('}')?;
    default.strip_prefix('"')?.strip_suffix('"').filter(|_| only.is_placeholder())
}
