//! Writes YAML that means the same to YAML 1.1 and 1.2 readers.

use std::fmt::Write;

use serde_json::{Number, Value};

/// YAML allows 1,024 characters before a key's colon.
const MAX_SIMPLE_KEY: usize = 1000;

/// Writes one block-style document with sorted keys, laid out as kubectl does.
pub fn to_string(value: &Value) -> String {
    let mut out = String::new();
    match value {
        // Readers disagree about the indentation of a block scalar at the root.
        Value::String(text) => {
            inline(&mut out, text);
            out.push('\n');
        }
        _ => node(&mut out, value, 0),
    }
    out
}

/// Writes `value` from the current column, its further lines at `indent`.
fn node(out: &mut String, value: &Value, indent: usize) {
    match value {
        Value::Object(map) if !map.is_empty() => {
            for (index, (key, value)) in map.iter().enumerate() {
                pad(out, if index == 0 { 0 } else { indent });
                entry(out, key, value, indent);
            }
        }
        Value::Array(items) if !items.is_empty() => {
            for (index, item) in items.iter().enumerate() {
                pad(out, if index == 0 { 0 } else { indent });
                out.push_str("- ");
                node(out, item, indent + 2);
            }
        }
        Value::String(text) if fits_literal(text) => literal(out, text, indent),
        _ => {
            match value {
                Value::String(text) => inline(out, text),
                Value::Number(value) => number(out, value),
                _ => out.push_str(&value.to_string()),
            }
            out.push('\n');
        }
    }
}

fn entry(out: &mut String, key: &str, value: &Value, indent: usize) {
    let start = out.len();
    inline(out, key);
    if out.len() - start > MAX_SIMPLE_KEY {
        out.insert_str(start, "? ");
        out.push('\n');
        pad(out, indent);
    }
    out.push(':');
    let below = match value {
        Value::Object(map) if !map.is_empty() => indent + 2,
        Value::Array(items) if !items.is_empty() => indent,
        _ => {
            out.push(' ');
            return node(out, value, indent + 2);
        }
    };
    out.push('\n');
    pad(out, below);
    node(out, value, below);
}

fn pad(out: &mut String, width: usize) {
    const SPACES: &str = "                                                                ";
    (0..width / SPACES.len()).for_each(|_| out.push_str(SPACES));
    out.push_str(&SPACES[..width % SPACES.len()]);
}

/// YAML 1.1 requires a dot in every float, and a sign on its exponent.
fn number(out: &mut String, number: &Number) {
    let text = number.to_string();
    let Some((digits, power)) = text.split_once('e') else { return out.push_str(&text) };
    let dot = if digits.contains('.') { "" } else { ".0" };
    let sign = if power.starts_with(['+', '-']) { "" } else { "+" };
    out.extend([digits, dot, "e", sign, power]);
}

fn needs_escape(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

/// Whether `test` holds for any byte. Unlike `any`, this is vectorized.
fn has_byte(text: &str, test: impl Fn(u8) -> bool) -> bool {
    text.bytes().fold(false, |any, byte| any | test(byte))
}

/// Whether any character needs an escape, apart from line breaks and tabs in a `block`.
fn has_escapes(text: &str, in_block: bool) -> bool {
    let is_allowed = |byte| in_block & matches!(byte, b'\n' | b'\t');
    has_byte(text, |byte| !matches!(byte, b' '..=b'~') & !is_allowed(byte))
        && text.chars().any(|it| needs_escape(it) && !u8::try_from(it).is_ok_and(is_allowed))
}

/// Editors strip trailing blanks and readers guess indentation from the first line,
/// so text that depends on either is quoted instead.
fn fits_literal(text: &str) -> bool {
    text.contains('\n')
        && !text.starts_with([' ', '\t', '\n'])
        && !text.ends_with("\n\n")
        && !has_escapes(text, true)
        && !text.split('\n').any(|line| line.ends_with([' ', '\t']))
}

fn literal(out: &mut String, text: &str, indent: usize) {
    out.push_str(if text.ends_with('\n') { "|\n" } else { "|-\n" });
    for line in text.lines() {
        pad(out, if line.is_empty() { 0 } else { indent });
        out.push_str(line);
        out.push('\n');
    }
}

fn inline(out: &mut String, text: &str) {
    if fits_plain(text) {
        return out.push_str(text);
    }
    out.push('"');
    for character in text.chars() {
        match character {
            '"' => out.push_str("\\\""),
            '\\' => out.push_str("\\\\"),
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            _ if needs_escape(character) => _ = write!(out, "\\u{:04X}", character as u32),
            _ => out.push(character),
        }
    }
    out.push('"');
}

fn fits_plain(text: &str) -> bool {
    const WORDS: [&str; 15] =
        ["", "~", "=", "<<", "-", "y", "n", "yes", "no", "on", "off", "true", "false", "null", "_"];
    let is_indicator = |c: char| c.is_whitespace() || "?:,[]{}#&*!|>'\"%@`".contains(c);
    !((text.len() <= 5 && WORDS.iter().any(|word| text.eq_ignore_ascii_case(word)))
        || text.starts_with(|c: char| !c.is_ascii_alphanumeric() && is_indicator(c))
        || ["- ", "---", "..."].iter().any(|start| text.starts_with(start))
        || text.ends_with(|c: char| c.is_whitespace() || c == ':')
        || (has_byte(text, |it| matches!(it, b':' | b'#'))
            && (text.contains(": ") || text.contains(" #")))
        || has_escapes(text, false)
        || resembles_number(text))
}

/// Whether any reader might see a number, a sexagesimal or a date.
fn resembles_number(text: &str) -> bool {
    if !text.starts_with(|c| matches!(c, '0'..='9' | '+' | '-' | '.' | '_')) {
        return false;
    }
    let text = text.replace('_', "").to_ascii_lowercase();
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(&text);
    let only =
        |text: &str, others: &str| text.chars().all(|c| c.is_ascii_digit() || others.contains(c));
    match unsigned.as_bytes() {
        b".inf" | b".nan" => true,
        [b'0', b'x' | b'o' | b'b', ..] => only(&unsigned[2..], "abcdef+-."),
        [_, _, _, _, b'-', b'0'..=b'9', ..] if only(unsigned, "-:.+tz ") => true,
        [b'0'..=b'9' | b'.', ..] | [] => only(unsigned, ".:,e+-"),
        _ => false,
    }
}
