//! What user data holds besides its objects, in the form in which `diff` compares it.

use std::collections::BTreeMap;

use super::{bootstrap::Call, mime::Part};
use crate::report;

const SCRIPT: &str = "script";

/// The headers that change what cloud-init does with a part.
const HEADERS: [&str; 3] = ["merge-type:", "x-merge-type:", "launch-index:"];

/// Each script or other part: what kind it is, and its content.
#[derive(Default)]
pub(crate) struct Remainder(Vec<(String, Vec<u8>)>);

impl Remainder {
    /// Adds a part, or with `None` user data that is one script.
    pub(super) fn add(&mut self, part: Option<&Part>, is_script: bool, content: &[u8]) {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "/.+-".contains(c);
        let kind = match part.map_or("", |part| &part.media_type) {
            "text/x-shellscript" => SCRIPT.into(),
            "" | "text/plain" | "text/jinja2" if is_script => SCRIPT.into(),
            name if name.contains('/') && name.chars().all(is_plain) && report::may_show(name) => {
                format!("{name} part")
            }
            _ => "part".into(),
        };
        let headers = part.into_iter().flat_map(|part| &part.other_headers);
        let headers = headers.filter(|line| HEADERS.iter().any(|name| line.starts_with(name)));
        let lines = content.trim_ascii_end().split(|byte| *byte == b'\n');
        let lines = lines.map(|line| line.strip_suffix(b"\r").unwrap_or(line));
        self.0
            .push((kind, Vec::from_iter(headers.map(String::as_bytes).chain(lines)).join(&b'\n')));
    }

    /// Each content, named by its kind and its number among those of that kind.
    pub(crate) fn named(&self) -> impl Iterator<Item = (String, &[u8])> {
        let mut counts = BTreeMap::<&str, usize>::new();
        self.0.iter().map(move |(kind, content)| {
            let count = counts.entry(kind).and_modify(|count| *count += 1).or_insert(1);
            (format!("{kind} #{count}"), &content[..])
        })
    }
}

/// `script` without the arguments of its `calls`, which are compared by their meaning. What is
/// known only at boot has none yet, and so it stays.
pub(super) fn without_arguments(script: &str, calls: &[Call]) -> Vec<u8> {
    let text = script.as_bytes();
    let mut is_kept = vec![None; text.len()];
    let mut last = None;
    for letter in calls.iter().flat_map(|call| &call.letters) {
        // The letters of one expansion share their spans, which can be long.
        let spans = Some((&letter.span, &letter.reference));
        if std::mem::replace(&mut last, spans) != spans {
            for at in letter.span.clone().chain(letter.reference.clone().unwrap_or_default()) {
                is_kept[at] = Some(letter.is_late || is_kept[at] == Some(true));
            }
        }
    }
    // The quotes and gaps between the arguments go too.
    for call in calls {
        for at in call.start..text.len() {
            match text[at] {
                _ if is_kept[at].is_some() => {}
                b' ' | b'\t' | b'"' | b'\'' | b'\\' => is_kept[at] = Some(false),
                b'\n' if text[at - 1] == b'\\' => is_kept[at] = Some(false),
                b'\n' | b';' | b'|' | b'&' | b'#' => break,
                _ => {}
            }
        }
    }
    text.iter().zip(is_kept).filter(|(_, it)| *it != Some(false)).map(|(byte, _)| *byte).collect()
}
