//! Quotes text for a shell, systemd, YAML and JSON, so that the tags and placeholders in it can
//! still be filled in.

use std::{
    fmt::Write,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
};

use serde_json::{Value, json};

use super::{
    jinja::{self, Kind, Piece},
    variables,
};
use crate::{
    input::words,
    rules::{Rules, Scalar, Type},
    types,
};

/// The only key of a map that stands for a scalar without quotes.
const BARE: &str = "\0bare";
/// Jinja's filters that escape a value for double quotes. They have no quote or backslash of their
/// own, so that the data is YAML before it is filled in as well.
const ESCAPE: &str =
    r"string | replace('\x5c', '\x5c\x5c') | replace('\x22', '\x5c\x22') | replace('\n', '\x5cn')";

/// Who reads a YAML document first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reader {
    /// A program, or a writer that will put the document into another.
    Other,
    /// Jinja, from which the text must be protected.
    Jinja,
}

/// Applies `escape` to all of `text` but its tags.
fn around_tags(rules: &Rules, text: &str, escape: impl Fn(&str) -> String) -> String {
    let piece = |it: Piece<'_>| if it.is_tag() { it.source.into() } else { escape(it.source) };
    jinja::scan(rules, text).into_iter().map(piece).collect()
}

/// One word for a shell. A tag is always inside single quotes.
pub(super) fn shell(rules: &Rules, text: &str) -> String {
    if !jinja::has_tags(rules, text) {
        return words::quote(text);
    }
    format!("'{}'", around_tags(rules, text, |text| text.replace('\'', r"'\''")))
}

fn without_quotes(quoted: &str) -> String {
    quoted[1..quoted.len() - 1].into()
}

/// One word of a systemd `ExecStart=`.
pub(super) fn systemd(rules: &Rules, text: &str) -> String {
    let escape = |text: &str| without_quotes(&words::systemd(text));
    let kept = |text: &str| variables::rewrite(text, |_, source| Some(source.into()), escape);
    format!("\"{}\"", around_tags(rules, text, kept))
}

/// Marks the placeholders that stand for anything but text, which must get no quotes.
pub(super) fn unquote(rules: &Rules, of: &Type, value: &mut Value) {
    match value {
        Value::Object(map) => {
            for (key, value) in map {
                let name = of.fields.as_ref().and_then(|it| it.get(key)).or(of.values.as_ref());
                name.into_iter().for_each(|name| unquote(rules, rules.type_named(name), value));
            }
        }
        Value::Array(items) => {
            for (item, name) in items.iter_mut().zip(of.items.iter().cycle()) {
                unquote(rules, rules.type_named(name), item);
            }
        }
        Value::String(text) if of.scalar != Scalar::Any && !types::is_text(of) => {
            let is_one_line = !text.contains(['\n', '#']) && !text.contains(": ");
            if is_one_line && (text.starts_with("${") || jinja::has_tags(rules, text)) {
                *value = json!({BARE: text});
            }
        }
        _ => {}
    }
}

/// A document in which the strings that need care are replaced by numbered tokens, so that an
/// ordinary printer can lay it out.
struct Masked<'v> {
    prefix: String,
    /// Each text, and whether it is bare.
    texts: Vec<(&'v str, bool)>,
}

impl<'v> Masked<'v> {
    fn print(
        value: &'v Value,
        needs_care: &dyn Fn(&str) -> bool,
        printer: impl Fn(&Value) -> String,
        write: impl Fn(&mut String, (&str, bool), &str) -> usize,
    ) -> String {
        // A document does not hold its own hash, so none of its text is taken for a token.
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(value);
        let mut masked = Self { prefix: format!("Z{hash:016x}Z"), texts: Vec::new() };
        let printed = printer(&masked.mask(value, needs_care));
        let mut parts = printed.split(&masked.prefix);
        let mut out = parts.next().unwrap_or_default().to_owned();
        for (number, rest) in parts.filter_map(|part| part.split_once('z')) {
            let text = number.parse().ok().and_then(|at: usize| masked.texts.get(at));
            let used = text.map_or(0, |text| write(&mut out, *text, rest));
            out += &rest[used..];
        }
        out
    }

    fn token(&mut self, text: &'v str, is_bare: bool) -> String {
        self.texts.push((text, is_bare));
        format!("{}{}z", self.prefix, self.texts.len() - 1)
    }

    fn mask(&mut self, value: &'v Value, needs_care: &dyn Fn(&str) -> bool) -> Value {
        match (value, value[BARE].as_str()) {
            (_, Some(text)) => self.token(text, true).into(),
            (Value::String(text), _) if needs_care(text) => self.token(text, false).into(),
            (Value::Array(items), _) => items.iter().map(|it| self.mask(it, needs_care)).collect(),
            (Value::Object(map), _) => (map.iter())
                .map(|(key, value)| {
                    let key = if needs_care(key) { self.token(key, false) } else { key.clone() };
                    (key, self.mask(value, needs_care))
                })
                .collect(),
            _ => value.clone(),
        }
    }
}

/// JSON, laid out by `printer`, with a line end.
pub(super) fn json(rules: &Rules, value: &Value, printer: impl Fn(&Value) -> String) -> String {
    let needs_care =
        |text: &str| variables::quoted_default(text).is_some() || jinja::has_tags(rules, text);
    let write = |out: &mut String, (text, is_bare): (&str, bool), _: &str| {
        if is_bare {
            out.pop();
            *out += text;
        } else if variables::quoted_default(text).is_some() {
            *out += &text.replace('"', "");
        } else {
            *out += &around_tags(rules, text, |text| without_quotes(&json!(text).to_string()));
        }
        usize::from(is_bare)
    };
    Masked::print(value, &needs_care, printer, write) + "\n"
}

pub(super) fn pretty_json(rules: &Rules, value: &Value) -> String {
    json(rules, value, |value| format!("{value:#}"))
}

/// YAML in ASCII, since some versions of cloud-init corrupt other text as it passes through MIME.
pub(super) fn yaml(rules: &Rules, value: &Value, reader: Reader) -> String {
    let needs_care =
        |text: &str| !text.is_ascii() || text.contains("${") || jinja::has_opener(text);
    let write = |out: &mut String, (text, is_bare): (&str, bool), after: &str| {
        let line = &out[out.rfind('\n').map_or(0, |at| at + 1)..];
        let column = line.len() - line.trim_start_matches([' ', '-']).len();
        let indent = if column == line.len() { column } else { column + 2 };
        let is_plain = is_bare
            || (variables::quoted_default(text).is_some()
                && ![": ", " #", "\n"].iter().any(|it| text.contains(it))
                && !jinja::has_opener(text));
        let indent = (!after.starts_with(':')).then_some(indent);
        *out += &if is_plain { text.into() } else { scalar(rules, text, indent, reader) };
        0
    };
    Masked::print(value, &needs_care, plimsoll_yaml::to_string, write)
}

/// A YAML string in the simplest style that suits it. `indent` is that of a block's lines, and
/// `None` for a key, which cannot be a block.
fn scalar(rules: &Rules, text: &str, indent: Option<usize>, reader: Reader) -> String {
    let mut pieces = jinja::scan(rules, text);
    jinja::trim(&mut pieces);
    pieces.retain(|piece| piece.kind != Kind::Marker || reader != Reader::Jinja);
    let is_simple = |piece: &Piece<'_>| match piece.kind {
        // These decide where lines end, which a block's layout cannot follow.
        Kind::Statement | Kind::Marker => false,
        Kind::Value if piece.source.contains(['\\', '\n']) => false,
        _ => piece.source.bytes().all(|byte| matches!(byte, b' '..=b'~' | b'\n' | b'\t')),
    };
    if pieces.iter().all(is_simple) {
        let value = |piece: &Piece<'_>| format!("{{{{ {} }}}}", piece.inside());
        let simple = join(&pieces, str::to_owned, value, reader, '"');
        if !simple.contains(['\n', '\'']) {
            return format!("'{simple}'");
        }
        if let Some(indent) = indent {
            return block(&simple, indent);
        }
    }
    let tag = |piece: &Piece<'_>| {
        let mut inside = piece.inside().replace(['\n', '\r'], " ");
        if !inside.contains(['\'', '\\']) {
            inside = inside.replace('"', "'");
        }
        match piece.kind {
            Kind::Value => format!("{{{{ ({inside}) | {ESCAPE} }}}}"),
            _ if piece.source.starts_with("{#") => String::new(),
            _ => format!("{{% {inside} %}}"),
        }
    };
    format!("\"{}\"", join(&pieces, escape_yaml, tag, reader, '\''))
}

fn block(text: &str, indent: usize) -> String {
    let (lines, ending) = match text.strip_suffix('\n') {
        Some(lines) if lines.is_empty() || lines.ends_with('\n') => (lines, "+"),
        Some(lines) => (lines, ""),
        None => (text, "-"),
    };
    let mut out =
        format!("|{}{ending}", if text.starts_with([' ', '\t', '\n']) { "2" } else { "" });
    for line in lines.split('\n') {
        _ = write!(out, "\n{:1$}{line}", "", if line.is_empty() { 0 } else { indent });
    }
    out
}

fn escape_yaml(text: &str) -> String {
    let escape = |letter: char| match letter {
        '"' | '\\' => format!("\\{letter}"),
        '\n' => r"\n".into(),
        ' '..='~' => letter.into(),
        '\0'..='\u{ffff}' => format!("\\u{:04X}", letter as u32),
        _ => format!("\\U{:08X}", letter as u32),
    };
    text.chars().map(escape).collect()
}

/// Joins the pieces. The strings that protect text from Jinja are written with `quote`.
fn join(
    pieces: &[Piece<'_>],
    escape: impl Fn(&str) -> String,
    tag: impl Fn(&Piece<'_>) -> String,
    reader: Reader,
    quote: char,
) -> String {
    let mut out = String::new();
    for run in pieces.chunk_by(|a, b| !a.is_tag() && !b.is_tag()) {
        if run[0].is_tag() {
            push_tag(&mut out, &tag(&run[0]), quote);
            continue;
        }
        let text = escape(&run.iter().map(|piece| piece.source).collect::<String>());
        match reader {
            Reader::Jinja => protect(&mut out, &text, quote),
            Reader::Other => out += &text,
        }
    }
    out
}

/// Appends a tag. A brace just before it would become a part of its opener.
fn push_tag(out: &mut String, tag: &str, quote: char) {
    let braces = out.len() - out.trim_end_matches('{').len();
    if braces > 0 {
        let text = out.split_off(out.len() - braces);
        _ = write!(out, "{{{{ {quote}{text}{quote} }}}}");
    }
    *out += tag;
}

/// Appends `text` in a form that Jinja turns back into it.
fn protect(out: &mut String, mut text: &str, quote: char) {
    let is_opener = |pair: &[u8]| matches!(pair, b"{{" | b"{%" | b"{#");
    while let Some(at) = text.as_bytes().windows(2).position(is_opener) {
        let (before, rest) = text.split_at(at);
        let end = rest[1..].find(['{', '}', '\n']).filter(|end| rest[end + 1..].starts_with('}'));
        // clusterctl may yet read `${#NAME}`, so it stays in one piece.
        if let Some(end) = end.filter(|_| before.ends_with('$') && rest.starts_with("{#")) {
            let start = before.trim_end_matches('$').len();
            *out += &text[..start];
            let variable = &text[start..at + end + 2];
            // The empty string keeps `trim_blocks` from the line's end.
            let tag = format!("{{% raw %}}{variable}{{% endraw %}}{{{{ {quote}{quote} }}}}");
            push_tag(out, &tag, quote);
            text = &rest[end + 2..];
        } else {
            *out += before;
            let length = if rest.starts_with("{{%") || rest.starts_with("{{#") { 3 } else { 2 };
            push_tag(out, &format!("{{{{ {quote}{}{quote} }}}}", &rest[..length]), quote);
            text = &rest[length..];
        }
    }
    *out += text;
}
