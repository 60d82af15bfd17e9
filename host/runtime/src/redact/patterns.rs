//! Finds secrets in text of any format, by the names that precede them.

use std::{ops::Range, sync::LazyLock};

use regex::bytes::Regex;

use super::{
    formats,
    names::{KEYWORDS, Sensitivity, is_placeholder},
    quoting,
    text::{TextKind, compile},
};

/// How much of a value is inspected. The limit keeps the search linear.
const MAX_INSPECTED_BYTES: usize = 1024;
/// Less base64 than this has no room for a name and a value.
const MIN_BASE64_BYTES: usize = 20;

/// How a value is joined to the name before it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Separator {
    /// `name: DB_PASSWORD` and then `value: …`, in YAML, JSON, XML or Go.
    Pair,
    /// `<password>…</password>`.
    Element,
    /// `password=…`, `"password": …` or `define('PASSWORD', …)`.
    Assignment,
    /// `password: …`.
    Colon,
    /// `--password …`, on one line or as two items of a list.
    Flag,
    /// `requirepass …`.
    Space,
}

/// Each pattern spans from the end of the name to the start of the value. `Q` is a closing quote.
static SEPARATORS: LazyLock<[(Separator, Regex); 7]> = LazyLock::new(|| {
    [
        (Separator::Pair, r"Q[,\s]*(?:\\+n\s*)?Q(?i:value)Q\s*[:=][ \t]*"),
        (
            Separator::Element,
            r#"(?:</\w+>\s*<(?:value|string)|["']| [^<>]{1,100})?>(?:\s*<!\[CDATA\[)?"#,
        ),
        (Separator::Assignment, r#"(?:Q\]?[ \t]*(?:=>|:?=)|\\*["'][ \t]*:)[ \t]*"#),
        (Separator::Colon, r"[ \t]*:[ \t]*"),
        (Separator::Flag, r"Q(?:,\s*|\r?\n\s*- +|(?:[ \t]|\\\r?\n)+)"),
        (Separator::Assignment, r#"["'], *"#),
        (Separator::Space, r"[ \t]+"),
    ]
    .map(|(separator, pattern)| {
        (separator, compile(&format!("^{}", pattern.replace('Q', r#"\\*["']?"#))))
    })
});
/// A pair whose value comes first.
static VALUE_FIRST: LazyLock<Regex> = LazyLock::new(|| {
    compile(concat!(
        r#"(?:- value:[ \t]*["']?([^\r\n]*?)["']?\r?\n[ \t]*name:[ \t]*["']?"#,
        r#"|\bvalue"?(?:=|: ?)"([^"]*)",?\s*"?(?:name|key)"?(?:=|: ?)")([\w.-]+)"#,
    ))
});
static SECRET_KIND: LazyLock<Regex> = LazyLock::new(|| compile(r#"kind: *["']?Secret\b"#));
static SECRET_DATA: LazyLock<Regex> =
    LazyLock::new(|| compile(r"(?m)^[ \t-]*(?:data|stringData):[ \t]*(?:(\{.*)|\r?\n)"));

/// The ranges of `text` that hold a secret. They may overlap.
pub(super) fn find(text: &str, text_kind: TextKind) -> Vec<Range<usize>> {
    let (mut ranges, mut done) = (Vec::new(), 0);
    formats::find(text, text_kind, &mut ranges);
    for keyword in KEYWORDS.find_iter(text) {
        if keyword.start() < done {
            continue;
        }
        let is_part = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '-');
        let start = text[..keyword.start()].trim_end_matches(is_part).len();
        done = text.len() - text[keyword.end()..].trim_start_matches(is_part).len();
        if let Some(range) = value_after_name(text, start..done, text_kind) {
            done = range.end;
            ranges.push(range);
        }
    }
    if text_kind == TextKind::Data && done > 0 {
        values_before_names(text, &mut ranges);
        manifests(text, &mut ranges);
    }
    encoded_files(text, &mut ranges);
    ranges
}

/// The secret that follows the name at `range`.
fn value_after_name(text: &str, range: Range<usize>, text_kind: TextKind) -> Option<Range<usize>> {
    let (before, word) = (&text[..range.start], &text[range.clone()]);
    let name = Some(Sensitivity::of(word)).filter(|name| *name != Sensitivity::Public)?;
    let is_flag = word.starts_with('-');
    // After `secret` or `token` and a space comes a name or a verb far more often than a value.
    let lowercase = word.to_ascii_lowercase();
    let is_directive =
        word == "masterauth" || lowercase.contains("pass") || before.ends_with("ENV ");
    // As in `Splunk_Token …`, where the value must look like a secret.
    let is_option = text_kind == TextKind::Data
        && (before.is_empty() || starts_line(before) || lowercase.ends_with("key"));
    let (separator, start) = SEPARATORS.iter().find_map(|(separator, pattern)| {
        let found = pattern.find(&text.as_bytes()[range.end..])?;
        let fits = match separator {
            Separator::Element => before.ends_with(['<', '>', ':', '"', '\'']),
            Separator::Flag => is_flag,
            Separator::Space => is_directive || is_option,
            _ if found.as_bytes().contains(&b',') && *separator == Separator::Assignment => {
                before.ends_with("('") || before.ends_with("(\"")
            }
            _ => true,
        };
        fits.then_some((*separator, range.end + found.end()))
    })?;
    let to_line_end = text_kind == TextKind::Data && !is_flag && separator != Separator::Space;
    let read = |text: &str| match separator {
        Separator::Element => element(text, start),
        _ => value(text, start, to_line_end),
    };
    let inspected = read(&text[..text.floor_char_boundary(start + MAX_INSPECTED_BYTES)])?;
    let (is_quoted, seen) = (inspected.start > start, &text[inspected]);
    let first = seen.split([' ', '&', ';', ',']).next().unwrap_or_default();
    let is_certain = match (separator, text_kind) {
        _ if !is_quoted && !first.is_empty() && is_placeholder(first) => return None,
        // The next flag, a comparison, or a URL whose scheme is the name.
        (Separator::Flag, _) if seen.starts_with('-') => return None,
        (Separator::Assignment, _) if !is_quoted && seen.starts_with('=') => return None,
        (Separator::Colon, _) if seen.starts_with("//") => return None,
        // As in `cannot use "my-secret": not found`.
        (Separator::Assignment, TextKind::Message) => {
            is_quoted || text[range.end..start].contains('=')
        }
        (Separator::Pair | Separator::Element | Separator::Assignment, _) => true,
        (Separator::Colon | Separator::Flag, TextKind::Data) => true,
        (Separator::Space, TextKind::Data) => {
            matches!(word, "requirepass" | "masterauth")
                || (is_directive && (is_quoted || starts_line(before)))
        }
        (_, TextKind::Message) => false,
    };
    // In a sentence, a field's path or an image is no password.
    let is_path = !is_certain && !is_quoted && seen.contains(['[', '/', '`']);
    let is_secret = match is_certain && name == Sensitivity::Secret {
        true => name.covers(seen),
        false => !is_path && Sensitivity::Ambiguous.covers(first),
    };
    is_secret.then(|| read(text)).flatten()
}

fn starts_line(before: &str) -> bool {
    let before = before.trim_end_matches([' ', '\t']);
    before.ends_with('\n') || before.ends_with("ENV")
}

/// The content of an XML element, which starts at `start`.
fn element(text: &str, start: usize) -> Option<Range<usize>> {
    let rest = &text[start..];
    let length = match text[..start].ends_with("[CDATA[") {
        true => rest.find("]]>")?,
        false => rest.find('<').filter(|at| rest[*at..].starts_with("</"))?,
    };
    Some(start..start + length).filter(|_| !rest[..length].trim().is_empty())
}

/// The value that starts at `start`, without its quotes.
fn value(text: &str, start: usize, to_line_end: bool) -> Option<Range<usize>> {
    let rest = &text[start..];
    if let Some(inner) = rest.strip_prefix(r#"""""#).or_else(|| rest.strip_prefix("'''")) {
        return Some(start + 3..start + 3 + inner.find(&rest[..3]).unwrap_or(inner.len()));
    }
    let escapes = rest.len() - rest.trim_start_matches('\\').len();
    if let Some(quote @ (b'"' | b'\'')) = rest.as_bytes().get(escapes).copied() {
        let start = start + escapes + 1;
        return Some(start..start + quoted(&text.as_bytes()[start..], quote, escapes));
    }
    if rest.starts_with(['{', '[']) {
        // A list of values or Spring's `{cipher}…`, and not a map or a template.
        let line = rest.split('\n').next().unwrap_or_default().trim_end();
        let is_value = line.len() > 3 && !line.starts_with("{{") && !line.contains([':', '=']);
        return (to_line_end && is_value).then_some(start..start + line.len());
    }
    if !to_line_end {
        let is_end = |c: char| c.is_whitespace() || matches!(c, '"' | '\'' | '`');
        let word = rest.split(is_end).next().unwrap_or_default();
        let is_variable = word.starts_with('$');
        let trimmed = word.trim_end_matches([',', ';', '.', ':', ')', ']', '}', '\\']);
        return Some(start..start + if is_variable { word.len() } else { trimmed.len() });
    }
    let line = rest.split('\n').next().unwrap_or_default();
    let next = (start + line.len() + 1).min(text.len());
    match line.trim_end() {
        // YAML's value may stand alone on the next line.
        "" => Some(block(text, next)).filter(|it| !text[it.clone()].contains([':', ' ', '\n'])),
        line if is_block_header(line) => Some(block(text, next)),
        line => Some(start..start + line.len()),
    }
}

fn is_block_header(line: &str) -> bool {
    let rest = line.strip_prefix(['|', '>']);
    rest.is_some_and(|rest| rest.bytes().all(|c| c.is_ascii_digit() || c == b'+' || c == b'-'))
}

/// The distance to the closing quote, which has as many backslashes as the opening one.
fn quoted(rest: &[u8], quote: u8, escapes: usize) -> usize {
    let mut run = 0;
    for (at, byte) in rest.iter().enumerate() {
        // Each level of quoting doubles the value's own backslashes.
        if *byte == quote && run % (2 * escapes + 2) == escapes {
            return at - escapes;
        }
        run = if *byte == b'\\' { run + 1 } else { 0 };
    }
    rest.len()
}

/// The indented block at `start`: the lines that are indented at least as far as its first.
fn block(text: &str, start: usize) -> Range<usize> {
    let (mut depth, mut at, mut range) = (None, start, start..start);
    for line in text[start..].split_inclusive('\n') {
        let indent = line.len() - line.trim_start_matches([' ', '\t']).len();
        if !line.trim().is_empty() {
            if depth.is_none() {
                range = at + indent..at + indent;
            }
            if indent < *depth.get_or_insert(indent.max(1)) {
                break;
            }
            range.end = at + line.trim_end().len();
        }
        at += line.len();
    }
    range
}

/// Finds base64 of text that holds a secret, such as a kubeconfig or a machine's user data.
fn encoded_files(text: &str, ranges: &mut Vec<Range<usize>>) {
    let mut start = 0;
    for word in text.as_bytes().split(|c| !c.is_ascii_alphanumeric() && !matches!(c, b'+' | b'/')) {
        if word.len() >= MIN_BASE64_BYTES
            && let Some(bytes) = quoting::base64(word)
            && str::from_utf8(&bytes).is_ok_and(|file| !find(file, TextKind::Data).is_empty())
        {
            let rest = text[start + word.len()..].trim_start_matches('=');
            ranges.push(start..text.len() - rest.len());
        }
        start += word.len() + 1;
    }
}

fn values_before_names(text: &str, ranges: &mut Vec<Range<usize>>) {
    for found in VALUE_FIRST.captures_iter(text.as_bytes()) {
        if let (Some(value), Some(name)) = (found.get(1).or(found.get(2)), found.get(3))
            && let (Some(secret), Some(name)) = (text.get(value.range()), text.get(name.range()))
            && Sensitivity::of(name).covers(secret)
        {
            ranges.push(value.range());
        }
    }
}

/// Finds the data of a Secret whose YAML is embedded as text, as in an add-on's ConfigMap.
fn manifests(text: &str, ranges: &mut Vec<Range<usize>>) {
    let mut start = 0;
    for document in text.split_inclusive("\n---") {
        let (bytes, mut done) = (document.as_bytes(), 0);
        let is_secret = SECRET_KIND.is_match(bytes);
        while let Some(found) = SECRET_DATA.captures_at(bytes, done).filter(|_| is_secret) {
            let end = found.get(0).map_or(bytes.len(), |all| all.end());
            let data = found.get(1).map_or_else(|| block(document, end), |flow| flow.range());
            done = data.end.max(end);
            if Sensitivity::Secret.covers(&document[data.clone()]) {
                ranges.push(start + data.start..start + data.end);
            }
        }
        start += document.len();
    }
}
