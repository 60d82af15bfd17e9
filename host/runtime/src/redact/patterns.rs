//! Finds secrets in text of any format, by the names that they are given.

use std::{ops::Range, sync::LazyLock};

use regex::bytes::Regex;

use super::{
    compile, forms,
    names::{HINTS, Name, is_harmless},
    quoting,
};

/// How much of a value is read to judge it. This keeps the search linear.
const GLANCE_BYTES: usize = 1024;
/// Less base64 than this has no room for a name and a value.
const SHORTEST_ENCODED: usize = 20;

/// What sort of text is searched.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Genre {
    /// A file or a command, in which whatever follows `password:` is one.
    Data,
    /// A message, in which `cannot read the Secret: forbidden` has to stay as it is.
    Prose,
}

/// How a value is joined to the name before it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Link {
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

/// Each starts where the name ends, and ends where the value starts. `Q` is a closing quote.
static LINKS: LazyLock<[(Link, Regex); 7]> = LazyLock::new(|| {
    [
        (Link::Pair, r"Q[,\s]*(?:\\+n\s*)?Q(?i:value)Q\s*[:=][ \t]*"),
        (
            Link::Element,
            r#"(?:</\w+>\s*<(?:value|string)|["']| [^<>]{1,100})?>(?:\s*<!\[CDATA\[)?"#,
        ),
        (Link::Assignment, r#"(?:Q\]?[ \t]*(?:=>|:?=)|\\*["'][ \t]*:)[ \t]*"#),
        (Link::Colon, r"[ \t]*:[ \t]*"),
        (Link::Flag, r"Q(?:,\s*|\r?\n\s*- +|(?:[ \t]|\\\r?\n)+)"),
        (Link::Assignment, r#"["'], *"#),
        (Link::Space, r"[ \t]+"),
    ]
    .map(|(link, pattern)| (link, compile(&format!("^{}", pattern.replace('Q', r#"\\*["']?"#)))))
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

/// The places in `text` that hold a secret. They may overlap.
pub(super) fn find(text: &str, genre: Genre) -> Vec<Range<usize>> {
    let (mut places, mut done) = (Vec::new(), 0);
    forms::find(text, genre, &mut places);
    for hint in HINTS.find_iter(text) {
        if hint.start() < done {
            continue;
        }
        let is_part = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '-');
        let start = text[..hint.start()].trim_end_matches(is_part).len();
        done = text.len() - text[hint.end()..].trim_start_matches(is_part).len();
        if let Some(place) = named(text, start..done, genre) {
            done = place.end;
            places.push(place);
        }
    }
    if genre == Genre::Data && done > 0 {
        values_before_names(text, &mut places);
        manifests(text, &mut places);
    }
    encoded_files(text, &mut places);
    places
}

/// The secret that follows the name at `place`.
fn named(text: &str, place: Range<usize>, genre: Genre) -> Option<Range<usize>> {
    let (before, word) = (&text[..place.start], &text[place.clone()]);
    let name = Some(Name::of(word)).filter(|name| *name != Name::Innocent)?;
    let is_flag = word.starts_with('-');
    // After `secret` or `token` and a space comes a name or a verb far more often than a value.
    let lowercase = word.to_ascii_lowercase();
    let is_directive =
        word == "masterauth" || lowercase.contains("pass") || before.ends_with("ENV ");
    // As in `Splunk_Token …`, where the value has to look the part.
    let is_option = genre == Genre::Data
        && (before.is_empty() || starts_line(before) || lowercase.ends_with("key"));
    let (link, start) = LINKS.iter().find_map(|(link, pattern)| {
        let found = pattern.find(&text.as_bytes()[place.end..])?;
        let fits = match link {
            Link::Element => before.ends_with(['<', '>', ':', '"', '\'']),
            Link::Flag => is_flag,
            Link::Space => is_directive || is_option,
            _ if found.as_bytes().contains(&b',') && *link == Link::Assignment => {
                before.ends_with("('") || before.ends_with("(\"")
            }
            _ => true,
        };
        fits.then_some((*link, place.end + found.end()))
    })?;
    let to_line_end = genre == Genre::Data && !is_flag && link != Link::Space;
    let read = |text: &str| match link {
        Link::Element => element(text, start),
        _ => value(text, start, to_line_end),
    };
    let glimpse = read(&text[..text.floor_char_boundary(start + GLANCE_BYTES)])?;
    let (is_quoted, seen) = (glimpse.start > start, &text[glimpse]);
    let first = seen.split([' ', '&', ';', ',']).next().unwrap_or_default();
    let is_certain = match (link, genre) {
        _ if !is_quoted && !first.is_empty() && is_harmless(first) => return None,
        // The next flag, a comparison, or a URL whose scheme is the name.
        (Link::Flag, _) if seen.starts_with('-') => return None,
        (Link::Assignment, _) if !is_quoted && seen.starts_with('=') => return None,
        (Link::Colon, _) if seen.starts_with("//") => return None,
        // As in `cannot use "my-secret": not found`.
        (Link::Assignment, Genre::Prose) => is_quoted || text[place.end..start].contains('='),
        (Link::Pair | Link::Element | Link::Assignment, _) => true,
        (Link::Colon | Link::Flag, Genre::Data) => true,
        (Link::Space, Genre::Data) => {
            matches!(word, "requirepass" | "masterauth")
                || (is_directive && (is_quoted || starts_line(before)))
        }
        (_, Genre::Prose) => false,
    };
    // In a sentence, a field's path or an image is no password.
    let is_path = !is_certain && !is_quoted && seen.contains(['[', '/', '`']);
    let is_secret = match is_certain && name == Name::Secret {
        true => name.covers(seen),
        false => !is_path && Name::Doubtful.covers(first),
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

/// How far it is to the closing quote, which has as many backslashes as the opening one had.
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

/// The lines from `start` on that are indented as far as the first of them, if that is at all.
fn block(text: &str, start: usize) -> Range<usize> {
    let (mut depth, mut at, mut place) = (None, start, start..start);
    for line in text[start..].split_inclusive('\n') {
        let indent = line.len() - line.trim_start_matches([' ', '\t']).len();
        if !line.trim().is_empty() {
            if depth.is_none() {
                place = at + indent..at + indent;
            }
            if indent < *depth.get_or_insert(indent.max(1)) {
                break;
            }
            place.end = at + line.trim_end().len();
        }
        at += line.len();
    }
    place
}

/// Base64 of text that has a secret, such as a kubeconfig or a machine's user data.
fn encoded_files(text: &str, places: &mut Vec<Range<usize>>) {
    let mut start = 0;
    for word in text.as_bytes().split(|c| !c.is_ascii_alphanumeric() && !matches!(c, b'+' | b'/')) {
        if word.len() >= SHORTEST_ENCODED
            && let Some(bytes) = quoting::base64(word)
            && str::from_utf8(&bytes).is_ok_and(|file| !find(file, Genre::Data).is_empty())
        {
            let rest = text[start + word.len()..].trim_start_matches('=');
            places.push(start..text.len() - rest.len());
        }
        start += word.len() + 1;
    }
}

fn values_before_names(text: &str, places: &mut Vec<Range<usize>>) {
    for found in VALUE_FIRST.captures_iter(text.as_bytes()) {
        if let (Some(value), Some(name)) = (found.get(1).or(found.get(2)), found.get(3))
            && let (Some(secret), Some(name)) = (text.get(value.range()), text.get(name.range()))
            && Name::of(name).covers(secret)
        {
            places.push(value.range());
        }
    }
}

/// The data of a Secret whose manifest is text in YAML, as in an add-on's ConfigMap.
fn manifests(text: &str, places: &mut Vec<Range<usize>>) {
    let mut start = 0;
    for document in text.split_inclusive("\n---") {
        let (bytes, mut done) = (document.as_bytes(), 0);
        let is_secret = SECRET_KIND.is_match(bytes);
        while let Some(found) = SECRET_DATA.captures_at(bytes, done).filter(|_| is_secret) {
            let end = found.get(0).map_or(bytes.len(), |all| all.end());
            let data = found.get(1).map_or_else(|| block(document, end), |flow| flow.range());
            done = data.end.max(end);
            if Name::Secret.covers(&document[data.clone()]) {
                places.push(start + data.start..start + data.end);
            }
        }
        start += document.len();
    }
}
